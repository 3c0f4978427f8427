"""Comparisons, ordered values, attributes and `decide`, as text and as what they mean."""

import math
import pickle

import numpy as np
import pytest
from sympy import Symbol, symbols

import mofn
from mofn.engine.solver.propagation import evaluate
from mofn.grammar.linking import parse_file
from mofn.kb.circuit import circuit_of
from mofn.kb.decisions import chosen, decided

import reference

CURB = """
output site in {home < ward < icu}
site <-> {ward: 2, icu: 3} of {confusion, urea>7, rr>=30, sbp<90 | dbp<=60, age>=65}
"""
RATING = "input rating in {poor: 0.5 < fair: 0.3 < good: 0.2}\n"
GRADE = "output y in {a < b < c}\n"
ALL = {"format3": True, "ordered": True, "decide": True}


@pytest.mark.parametrize("format", ["rules", "json", "csv"])
def test_random_bases_come_back_the_same(format, tmp_path):
    path = tmp_path / f"base.{format}"
    for seed in range(50):
        kb = reference.random_base(seed, awkward=seed % 2, gaps=True, profiles=seed % 3 == 0, **ALL)
        path.write_text(mofn.export(kb, format), encoding="utf-8")
        assert mofn.import_rules(path) == kb == pickle.loads(pickle.dumps(kb)), seed


@pytest.mark.parametrize("format", ["rules", "json", "csv"])
def test_the_frozen_samples_still_load_and_mean_the_same(format, root):
    path = root / "tests" / "fixtures" / f"language-3.{format}"
    kb = mofn.import_rules(path)
    assert mofn.export(kb, format) == path.read_text(encoding="utf-8")
    assert kb == mofn.load(path.with_suffix(".rules"))

    keys = ["rings>=2.5", "rings=7", "outcome=injury", "include", "site=ward", "site=icu"]
    first = {"temp": 38.5, "months": -1.5, "bread": "", "rating": "fair", "height": 170}
    second = {"temp": 38, "months": -9, "bread": "x", "rating": "refused"}
    for row, log_odds, site, hard in [
        (first, [0.7 * 3.5, 0.7 * 1.5, 0.9 * -1.5, 1.5 * -0.5], [1, 0], [1, 1, 0, 0]),
        (second, [0.7 * -0.5, 0.7 * -2.5, 0.9 * 0.5, 1.5 * 0.5], [0, 1], [1, 1, 1, 0]),
    ]:
        chances = [1 / (1 + math.exp(-odds)) for odds in log_odds]
        assert list(mofn.infer(kb, row, atoms=keys).values()) == pytest.approx(chances + site)
        assert list(mofn.infer(kb, row, hard=True, atoms=keys).values()) == hard + site
    assert mofn.infer(kb)["temp>38"] == pytest.approx(0.25)
    with pytest.raises(mofn.MofnError, match="from 20 to 46"):
        mofn.infer(kb, {"temp": 101})


def test_lists_read_alike_as_one_token_and_one_by_one():
    text = "input m at {1, ?}\nh <-> 2 of {2*a>1, ~b<=-2.5, c<3, ~d>=4, m<=1, 3*~m<1}"
    assert parse_file(text, "") == parse_file(text, "", fast=False)


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("h <-> age>=45", 1),
        ("include <-> decide & at", 1),
        ("input age or ?\nh <-> age<45", 2),
        ("h <-> age<=45", 3),
        ("input a [fixed]", 3),
        (RATING, 3),
        ("h <-> a\ndecide h at 0.2", 3),
    ],
)
def test_format_3_is_written_only_where_it_is_needed(text, version):
    saved = mofn.dumps(mofn.loads(text))
    assert saved.startswith(f"format {version}\n") and mofn.loads(saved) == mofn.loads(text)


def test_a_published_score_is_saved_as_it_was_written():
    assert mofn.dumps(mofn.loads("# CURB-65" + CURB)).splitlines()[2:] == [
        "output site in {home < ward < icu}",
        "input urea at {>7}",
        "input rr at {30}",
        "input sbp at {90}",
        "input dbp at {>60}",
        "input age at {65}",
        CURB.splitlines()[-1],
    ]


@pytest.mark.parametrize(
    ("value", "expected"), [(37.9, (0, 0, 1, 1)), (38, (0, 1, 1, 0)), (38.000001, (1, 1, 0, 0))]
)
def test_each_sign_holds_where_it_says(value, expected):
    kb = mofn.loads("gt <-> t>38\nge <-> t≥38\nle <-> t≤38\nlt <-> t<38")
    result = mofn.infer(kb, {"t": value})
    assert tuple(result[head] for head in ("gt", "ge", "le", "lt")) == expected


def test_a_missing_number_is_neither_above_nor_at_most():
    kb = mofn.loads("le <-> t<=38\nnot_above <-> ~t>38\ninput t or ?")
    result = mofn.infer(kb, {"t": None})
    assert (result["le"], result["not_above"]) == (0, 1)
    assert mofn.dumps(kb).splitlines()[1:3] == ["le <-> t<=38", "not_above <-> ~t>38"]


def test_a_new_cut_halves_the_prior_of_its_interval_and_states_none():
    kb = mofn.loads("input age at {30: 0.8, 60: 0.2}\nh <-> age>45 | age>=80 | b")
    assert kb.prior(kb.variables["age"]) == pytest.approx([0.2, 0.3, 0.3, 0.1, 0.1])
    assert "input age at {30: 0.8, >45, 60: 0.2, 80}" in mofn.dumps(kb)
    assert kb.inputs_without_prior == ("b",)


def test_an_older_name_that_looks_like_a_strict_cut_stays_a_name():
    with pytest.warns(mofn.MofnWarning, match="no declared cut"):
        kb = mofn.loads('format 1\ninput x at {3}\nh <-> "x>3" & x>=3')
    assert (kb.format, kb.variables["x>3"]) == (1, mofn.YesNo("x>3"))


def test_a_number_that_nothing_compares_takes_evidence_and_has_no_atoms():
    kb = mofn.loads('input temp [unit="°C", max=45]\nh <-> a')
    assert kb.atoms == ("a", "h") and mofn.loads(mofn.dumps(kb)) == kb
    assert mofn.infer(kb, {"temp": 39, "a": True})["h"] == 1
    with pytest.raises(mofn.MofnError, match="up to 45"):
        mofn.infer(kb, {"temp": 102})


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        *[("rating>=fair", 0.5), ("rating>fair", 0.2), ("rating<=fair", 0.8), ("rating<fair", 0.5)],
        *[("rating>=poor", 1), ("rating>good", 0), ("2 of {rating>=fair, rating<good}", 0.3)],
    ],
)
def test_ordered_values_compare(formula, expected):
    result = mofn.infer(mofn.loads(f"{RATING}h <-> {formula}"), method="layered")
    assert result["h"] == pytest.approx(expected) and result.exact
    assert float(mofn.probability(mofn.loads(RATING), formula)) == pytest.approx(expected)


def test_negative_values_may_be_ordered_without_spaces():
    kb = mofn.loads("input n in {-2<-1<0, ?}\nh <-> n<-1")
    assert [mofn.infer(kb, {"n": n})["h"] for n in (-2, -1, None)] == [1, 0, 0]


@pytest.mark.parametrize("seed", range(30))
def test_random_inputs_mean_what_the_oracle_says(seed):
    kb = reference.random_base(seed, format3=True, gaps=seed % 2, profiles=seed % 3 == 0)
    evidence = reference.random_evidence(seed, kb, known=0.4, fractions=True)
    expected = reference.marginals(kb, evidence)
    assert dict(mofn.infer(kb, evidence, "exact")) == pytest.approx(expected, abs=1e-9)


def test_an_ordered_output_is_a_cumulative_logit():
    kb = mofn.loads(CURB.replace("site <->", "0.8: site <->"))
    row = {"confusion": 1, "urea": 7, "rr": 30, "sbp": 120, "dbp": 80, "age": 50}
    result = mofn.infer(kb, row, "layered", atoms=["site>=ward", "site>ward"])
    assert list(result.values()) == pytest.approx([1 / (1 + math.exp(x)) for x in (-0.4, 0.4)])
    assert (len(kb), kb.outputs) == (1, ("site=home", "site=ward", "site=icu"))


def test_the_steps_of_an_ordered_output_are_ordinary_rules_and_terms():
    a, b, c = symbols("a b c")
    rule = mofn.Rule("y", mofn.MofN(1, a, b, ~c), 2.0, steps={"c": 3, "b": 1})
    kb = mofn.KnowledgeBase([mofn.Output("y", ["a", "b", "c"], ordered=True), rule])
    assert kb == mofn.loads(GRADE + "2: y <-> {b: 1, c: 3} of {a, b, ~c}")
    assert kb["y"] == (rule,) and rule in kb and kb.literal_count == 3
    assert kb["y>=c"][0].body == mofn.MofN(3, a, b, ~c)
    assert kb["y=b"][0].body == Symbol("y>=b") & ~Symbol("y>=c")
    assert kb.layers[1:] == (("y>=b", "y>=c"), ("y=a", "y=b", "y=c"))
    assert kb.graph.edges["c", "y>=c"] == {"sign": -1, "weight": 1}
    assert kb.to_frame().loc[0, "body"] == "{b: 1, c: 3} of {a, b, ~c}"


def test_slices_and_new_names_take_the_new_statements_along():
    kb = mofn.loads(
        f"{RATING}{GRADE}r <-> rating>fair\n1: y <-> {{b: 1, c: 2}} of {{r, x}}\n"
        "decide y>=b at 0.2\n1: h <-> z\ndecide h at 0.3"
    )
    assert kb.slice("y>=c").statements == kb.statements[:5]
    assert kb.slice("h").statements == kb.statements[5:]
    assert set(kb.graph.pred["r"]) == {"rating=good"}
    renamed = mofn.dumps(mofn.rename(kb, {"h": "k", "r": "top"}))
    assert "decide k at 0.3" in renamed and "{b: 1, c: 2} of {top, x}" in renamed


@pytest.mark.parametrize("seed", range(60))
def test_the_hard_reading_obeys_decide_as_the_oracle_does(seed):
    kb = reference.random_base(seed, heads=1 + seed % 3, **ALL | {"ordered": seed % 2})
    circuit = circuit_of(decided(kb))
    for _, world, _ in list(reference.worlds(kb, hard=True))[::3]:
        truths = np.zeros(circuit.size, bool)
        truths[: circuit.input_size] = [world[atom] for atom in kb.layers[0]]
        evaluate(circuit, truths, range(circuit.size))
        assert [truths[circuit.nodes[atom]] for atom in kb.atoms] == list(map(world.get, kb.atoms))


@pytest.mark.parametrize("threshold", [0.05, 0.4, 0.62, 0.8, 0.93, 0.999])
@pytest.mark.parametrize(
    ("text", "atom"),
    [
        ("output y in {p, q}\n0.7: y=p <-> 2 of {a, 2*b, c}\n1.1: y=q <-> 1 of {~b, d}", "y=q"),
        ("output y in {p, q}\n0.7: y=p <-> 2 of {a, 2*b, c}", "y=q"),
        ("output y in {p, q}\ninput a, b, c, d", "y=p"),
        ("output y in {p < q}\n0.9: y <-> {q: 2} of {a, 2*b, c}", "y=p"),
        ("0.5: y <- a | b\n1: y <- 1 of {c, 2*d}\n3: y <- a & c\ny <- a & b & ~d", "y"),
    ],
)
def test_several_rules_are_decided_by_their_joint_probability(text, atom, threshold):
    kb = mofn.loads(f"{text}\ndecide {atom} at {threshold}")
    own = list(kb.keys_for("y"))
    for row, _, _ in reference.worlds(kb, hard=True):
        chances = reference.marginals(kb, row)
        expected = chances[atom] >= threshold
        assert mofn.infer(decided(kb), row, "layered", hard=True)[atom] == expected
        column = np.array([[chances[key]] for key in own])
        [choice] = chosen(kb, "y", column[0] if atom == "y" else column)
        assert (choice == (1 if atom == "y" else own.index(atom))) == expected


@pytest.mark.parametrize(
    ("decisions", "expected"),
    [
        ("", [0, 1, 2]),
        ("decide y>=b at 0.2", [1, 1, 2]),
        ("decide y>=b at 0.9", [0, 0, 0]),
        ("decide y>=c at 0.1", [2, 2, 2]),
        ("decide y>=b at 0.9\ndecide y>=c at 0.3", [0, 2, 2]),
    ],
)
def test_an_ordered_choice_is_the_median_unless_a_step_is_decided(decisions, expected):
    kb = mofn.loads(f"{GRADE}1: y <-> {{b: 1, c: 2}} of {{p, q}}\n{decisions}")
    chances = np.array([[0.7, 0.2, 0.1], [0.4, 0.25, 0.35], [0.2, 0.2, 0.6]]).T
    assert chosen(kb, "y", chances).tolist() == expected


@pytest.mark.parametrize(
    ("text", "line", "reason"),
    [
        ("format 2\nh <-> t>38", 2, "> or <= needs format 3"),
        ("format 2\nh <-> t>=38", 2, "needs a declaration"),
        ("format 1\ninput a [fixed]", 2, "needs format 3, but the file says format 1"),
        ("input t: 0.2\nh <-> t>38", 2, "is a yes/no input"),
        ("h <-> t>38\nk <-> t", 2, "not true or false by itself"),
        ("h <-> t>38\nprofile 1 {t at {40: 0.1}}", 2, "'t>=40' is not declared"),
        ("input c in {a, b}\nh <-> c>=b", 2, "have no order"),
        ("h <-> c>=b", 1, r"input c in \{low < high\}"),
        (RATING + "h <-> rating>=fiar", 2, "Did you mean 'rating>=fair'"),
        ("input t at {1}\nh <-> t>high", 2, "not declared"),
        ("input c in {a < *}", 1, r"no \*"),
        ("input c in {1 < 1.0}", 1, "alike"),
        ("input a [lable=x]", 1, "Did you mean 'label'"),
        ("input a [unit=°C]", 1, "Attributes are written"),
        ("input a in {x < y, z}", 1, "An order is written"),
        ("input a in {x > y}", 1, "An order is written"),
        ("include vitals.rules", 1, 'written: include "'),
        ("h <-> a\ndecide h 0.1", 2, "written: decide"),
        ("input a [label]", 1, "must be text"),
        ("input a [min=low]", 1, "finite number"),
        ("input a [min=2, max=1]", 1, "above its max"),
        ("input a [fixed, fixed]", 1, "twice"),
        ("input a [blank=yes]", 1, "only blank=no"),
        ("input a [missing]", 1, "needs a value"),
        ("input a or ? [blank=no]", 1, "both a no and the state"),
        ("input a [blank=no]\nh <-> a>1", 1, "compares it as a number.*cannot have blank"),
        ("input a in {x, y} [min=0]", 1, "cannot have min"),
        ("output y in {a, b} [fixed]", 1, "cannot have fixed"),
        (GRADE, 1, "takes one rule"),
        (GRADE + "1: y=a <-> p", 2, "takes one rule"),
        (GRADE + "y <-> {b: 1} of {p}", 2, "each of 'b', 'c'"),
        (GRADE + "y <-> {b: 2, c: 1} of {p}", 2, "rising M"),
        (GRADE + "y <-> {b: 1, c: 1} of {p}", 2, "higher M"),
        (GRADE + "y <- {b: 1, c: 2} of {p}", 2, "takes one rule"),
        (GRADE + "y <-> {b: 1, c: 2} of {p, y>b}", 2, "cycle"),
        ("y <-> {b: 1} of {p}", 1, "needs an ordered output"),
        ("h <-> a\ndecide h at 1", 2, "between 0 and 1"),
        ("h <-> a\ndecide a at 0.1", 2, "'a' is none"),
        ("h <-> a\nk <-> h\ndecide h at 0.1", 3, "that of 'k' does"),
        ("output y in {a, b}\nk <-> y=a\ndecide y=b at 0.1", 3, "that of 'k' does"),
        ("output y in {a, b}\ndecide y=a at 0.1\ndecide y=b at 0.1", 3, "decided twice"),
        ("output y in {a, b, c}\ndecide y=a at 0.1", 2, "two-valued"),
        (GRADE + "y <-> {b: 1, c: 2} of {p}\ndecide y=c at 0.1", 3, "Did you mean 'y>=c'"),
    ],
)
def test_errors_name_their_line_and_cause(text, line, reason):
    with pytest.raises(mofn.ParseError, match=reason) as caught:
        mofn.loads(text)
    assert caught.value.line == line
