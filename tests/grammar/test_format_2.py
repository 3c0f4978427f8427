"""Profiles and the state of being missing, as they are written, saved and combined."""

import pickle

import pytest

import mofn
from mofn.grammar.linking import parse_file

from reference import marginals, random_base, random_evidence

TIED = "input a, b, c, d\nh <-> a\ng <-> d\nprofile 0.5 {a: 0.9, b: 0.9}\nprofile 0.5 {b: 0.1}"


def reloaded(kb, format, tmp_path):
    path = tmp_path / f"base.{format}"
    path.write_text(mofn.export(kb, format), encoding="utf-8")
    return mofn.import_rules(path)


@pytest.mark.parametrize("format", ["rules", "json", "csv"])
def test_random_bases_come_back_the_same(format, tmp_path):
    for seed in range(60):
        kb = random_base(seed, awkward=True, gaps=seed % 3 > 0, profiles=seed % 3 < 2)
        assert reloaded(kb, format, tmp_path) == kb == pickle.loads(pickle.dumps(kb)), seed


@pytest.mark.parametrize("format", ["rules", "json", "csv"])
def test_the_frozen_samples_still_load_and_mean_the_same(format, root):
    path = root / "tests" / "fixtures" / f"language-2.{format}"
    kb = mofn.import_rules(path)
    assert mofn.export(kb, format) == path.read_text(encoding="utf-8")
    assert kb == mofn.load(path.with_suffix(".rules"))
    # By hand: the prior of job=? is 0.6, 0.25 and 0.25, and that of fever 0.9, 0.2 and 0.5.
    assert mofn.infer(kb, {"job": "?"})["fever"] == pytest.approx(0.19125 / 0.3375)


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ('format 2\ninput c in {a, "?"}\nprofile <-> c="?"', 1),
        ("input c in {a, ?}", 2),
        ("input a\nPROFILE 1 {a: 0.2,}", 2),
    ],
)
def test_format_2_is_written_only_where_it_is_used(text, version):
    kb = mofn.loads(text)
    assert mofn.dumps(kb).startswith(f"format {version}\n")
    assert f'"version": {version},' in mofn.export(kb, "json")


def test_negations_are_printed_as_comparisons():
    head = "format 1\ninput age at {-5, 45}\ninput colour in {red, *}\n"
    text = head + "h <-> 2 of {2*age<45, age<-5, colour!=red}\n"
    assert mofn.dumps(mofn.loads(head + "h <-> 2 of {2*~age>=45, ~age>=-5, ~colour=red}")) == text
    assert parse_file(text, "", fast=False) == mofn.loads(text)


@pytest.mark.parametrize("body", ["age<45", "1 of {age<45}", "~(~age<45)", "age<-5 | age < 45"])
def test_a_missing_number_is_not_below_a_cut(body):
    kb = mofn.loads(f"below <-> {body}\nunreached <-> ~age>=45\ninput age at {{-5, 45, ?}}")
    rows = mofn.infer_table(kb, {"age": [20, 50, None]})
    assert rows.to_dict("list") == {"below": [1, 0, 0], "unreached": [1, 0, 1]}
    assert mofn.probability(kb, body, {"age": "?"}).value == 0
    assert "age<45" in mofn.dumps(kb.slice("below"))
    assert "~age>=45" in mofn.dumps(kb.slice("unreached"))
    assert mofn.loads(mofn.dumps(kb)) == kb


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        ("x or ?", [1 / 3, 1 / 3, 1 / 3]),
        ("x: 0.2 or ?", [0.4, 0.2, 0.4]),
        ("x at {30: 0.6, ?: 0.1}", [0.3, 0.6, 0.1]),
        ("x at {?: 0.4, 30, 50}", [0.2, 0.2, 0.2, 0.4]),
        ("x in {a: 0.5, ?, b}", [0.5, 0.25, 0.25]),
    ],
)
def test_priors_left_out_share_what_remains(declaration, expected):
    assert mofn.loads(f"input {declaration}").variables["x"].distribution == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format 1\ninput a\nprofile 1 {a: 0.1}", "A profile needs format 2"),
        ("format 1\ninput a or ?", r"state \? needs format 2"),
        ("input a\nprofile 0.5 {a: 0.1}\nprofile 0.3 {}", "add up to 0.8, not 1"),
        ("input a\nprofile 30 {}", "between 0 and 1"),
        ("input fever\nprofile 1 {fevr: 0.1}", "only inputs.*Did you mean 'fever'"),
        ("h <-> a\nprofile 1 {h: 0.1}", "only inputs"),
        ("input a\nprofile 1 {a}", "without a probability"),
        ("input a\nprofile 1 {a: 0.1, a: 0.2}", "twice"),
        ("input a\nprofile 1 {a: 0,7}", "decimals with a point"),
        ("input n at {1}\nprofile 1 {n at {2: 0.1}}", "'n>=2' is not declared"),
        ("input n at {1}\nprofile 1 {n: 0.1}", "not true or false by itself"),
        ("input n at {1, 2}\nprofile 1 {n at {1: 0.1, 2: 0.5}}", "cannot all hold"),
        ("input c in {x, y}\nprofile 1 {c in {x: 0.7, y: 0.7}}", "cannot all hold"),
        ("input c in {x, y}\nh <-> c=?", r"declared without \?"),
        ("input a\nh <-> a=?", r"declared without \?"),
        ('input c in {x, "?"}\nh <-> c=?', "an ordinary value"),
        ('input c in {x, ?}\nh <-> c="?"', "takes no quotes"),
        ('input c in {"?", ?}', "cannot have both"),
        ("input c in {x, ?, ?}", r"lists \? twice"),
        ("input n at {1: 0.8, ?: 0.3}", "add up to 1.1"),
        ("output o in {x, ?}", "no state"),
    ],
)
def test_errors_name_their_cause(text, message):
    with pytest.raises(mofn.ParseError, match=message):
        mofn.loads(text)


def test_a_slice_keeps_the_inputs_that_still_inform():
    kb = mofn.loads(TIED)
    assert list(kb.slice("h").variables) == ["a", "b"] and kb.slice("h").profiles == kb.profiles
    assert kb.slice("g") == mofn.loads("input d\ng <-> d")
    for seed in range(20):
        kb = random_base(seed, profiles=True, gaps=True, constraints=seed % 2)
        evidence, atom = random_evidence(seed, kb), kb.atoms[-2]
        if expected := marginals(kb, evidence):
            part = kb.slice(atom)
            kept = {name: value for name, value in evidence.items() if name in part.variables}
            assert mofn.infer(part, kept, "exact")[atom] == pytest.approx(expected[atom], abs=1e-9)


def test_a_merge_keeps_one_set_of_profiles():
    kb, plain = mofn.loads(TIED), mofn.loads("k <-> b & e")
    assert kb | kb == kb and (plain | kb).profiles == (kb | plain).profiles == kb.profiles
    with pytest.raises(mofn.MofnError, match="different profiles"):
        kb | mofn.loads("input x\nprofile 1 {x: 0.1}")


def test_compare_knows_the_missing_state():
    def verdict(first, second, declaration="input n at {1, ?}, c in {x, *, ?}, a or ?\n"):
        return mofn.compare(mofn.loads(declaration + first), mofn.loads(declaration + second))

    assert verdict("h <-> n<1", "h <-> ~n>=1").verdict == "different"
    assert verdict("h <-> c!=x", "h <-> c=* | c=?").verdict == "same"
    assert verdict("h <-> a", "h <-> a & a!=?").verdict == "same"
    gapped = mofn.loads("input n at {1, ?}\nh <-> n<1")
    assert mofn.compare(gapped, mofn.loads("input n at {1}\nh <-> n<1")).verdict == "same"
