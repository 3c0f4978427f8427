"""The questions on bases as people write them: cases, names, grades, ranges and `decide`."""

import random
from itertools import product

import pandas as pd
import pytest
import sympy

import mofn

CURB = """
input urea [min=0], age [fixed], confusion
output site in {home < ward < icu}
2: site <-> {ward: 2, icu: 3} of {confusion, urea>7, rr>=30, sbp<90 | dbp<=60, age>=65}
"""
PATIENT = {"confusion": False, "urea": 9, "rr": 20, "sbp": 120, "dbp": 80, "age": 70}
RATED = "input rating in {poor < fair < good < fine}\nok <-> 2 of {rating>=fair, a, b}"


def kinds(text):
    return [(finding.kind, finding.message) for finding in mofn.check(mofn.loads(text))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("input a, b, n at {5}\nh <-> a & b & low", ["undefined", "unused"]),
        ("input n at {5}, m at {1}\nh <-> n>=5 & m>=1 & bare", []),
        ("input a\nh <-> a & b & c", []),
        ("input a, b\nh <-> a\nprofile 0.5 {a: 0.1, b: 0.1}\nprofile 0.5 {b: 0.9}", []),
        ("input a, fever\nh <-> a & fever & fevre", ["typo"]),
        ("input a [blank=no], n at {5}\nh <-> a & n>=5 & bare", []),
        ("input n [min=0, max=9]\nf <-> n>=0\ng <-> n>9\nh <-> n>=9", ["always", "never"]),
        (CURB, []),
        (RATED, []),
    ],
)
def test_names_that_are_undefined_or_unread(text, expected):
    assert [kind for kind, _ in kinds(text)] == expected


def test_grades_and_comparisons_are_checked_as_they_are_written():
    text = "output y in {a < b < c}\ny <-> {b: 2, c: 9} of {2*p, q}"
    assert kinds(text) == [("never", "y=c never wins."), ("redundant", "q can be left out.")]
    rated = "input r in {a < b < c}\nh <-> 2 of {2*p, r>=b}"
    assert kinds(rated) == [("redundant", "r>=b can be left out.")]
    assert kinds("1: h <-> a\ndecide h at 0.99")[0] == ("never", "This rule never fires.")
    assert not mofn.check(mofn.loads(CURB), increasing=["age", "urea"], decreasing="sbp")
    assert not mofn.check(mofn.loads(RATED), increasing="rating")
    assert mofn.check(mofn.loads(RATED), decreasing="rating")[0].kind == "monotonic"


def test_each_failed_case_is_named_with_its_reason():
    rows = pd.DataFrame([PATIENT] * 5, index=list("abcde")).assign(note="frail")
    rows["site"] = ["Ward", "icu", "unknown", "ward", None]
    rows.loc["d", "rr"] = None
    messages = [finding.message for finding in mofn.check(mofn.loads(CURB), cases=rows)]
    assert [message.split(".")[0] for message in messages] == [
        "Row b ('frail'): site is ward, but should be icu",
        "Row c ('frail'): site is ward, but should be not settled",
        "Row d ('frail'): site is not settled, but should be ward",
    ]
    assert "urea>7" in messages[0] and "'rr'" in messages[2]


def test_a_case_that_breaks_a_requirement_fails():
    kb = mofn.loads("h <-> a\nrequire a -> b")
    (finding,) = mofn.check(kb, cases={"a": [1], "b": [0], "h": ["yes"]})
    assert finding.kind == "case" and "impossible" in finding.message


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ({"a": [1], "hh": [1]}, "a column for a conclusion"),
        ({"a": [1], "h": [0.5]}, "Row 0"),
        ({"a": [1], "h": [None]}, "expect nothing"),
    ],
)
def test_cases_that_test_nothing_are_refused(cases, message):
    with pytest.raises(mofn.MofnError, match=message):
        mofn.check(mofn.loads("h <-> a"), cases=cases)


def test_a_failed_case_fails_the_command(run, tmp_path):
    (rules := tmp_path / "h.rules").write_text("h <-> a & b")
    (cases := tmp_path / "h.csv").write_text("a,b,h\nyes,yes,yes\nyes,,unknown\nno,,no\n")
    assert run("check", rules, "--cases", cases).status == 0
    rules.write_text("h <-> a | ~a & b")
    outcome = run("check", rules, "--cases", cases)
    assert outcome.status == 1 and "Row 2: h is yes" in outcome.out and "Row 3" in outcome.out


def test_why_speaks_of_comparisons():
    found = mofn.why(mofn.loads(RATED), "ok", {"rating>=fair": True, "a": True, "b": False})
    assert found.reason == {"rating>=fair": True, "a": True}
    assert [(m.text, m.holds) for m in found.steps[0].members] == [
        ("rating>=fair", True),
        ("a", True),
    ]
    assert found.steps[0].count == (2, 2) and found.steps[0].holds


def test_the_questions_take_a_step_and_obey_decide():
    kb, cautious = mofn.loads(CURB), mofn.loads(CURB + "decide site>=icu at 0.2")
    assert mofn.why(kb, "site>=ward", PATIENT).reason == {"urea": 9, "age": 70}
    assert mofn.why(kb, "site", PATIENT).conclusion == "site=ward"
    found = mofn.why(cautious, "site", PATIENT)
    assert found.conclusion == "site=icu" and not found.graded.disagrees
    assert found.graded.confidence == pytest.approx(mofn.infer(kb, PATIENT)["site=icu"])
    assert mofn.next_question(kb, "site>=icu", {"age": 70}).gains["urea"] > 0
    assert mofn.most_probable(kb, PATIENT).worlds[0]["site"] == "ward"


def test_a_counterfactual_respects_fixed_ranges_and_strict_cuts():
    kb = mofn.loads(CURB)
    assert mofn.counterfactual(kb, "site>=ward", PATIENT).changes == {"urea": 7}
    assert mofn.counterfactual(kb, "site>=ward", PATIENT, fixed="urea").verdict == "impossible"
    found = mofn.counterfactual(kb, "site>=ward", PATIENT, fixed="urea", ranges={"age": (0, 99)})
    assert found.changes == {"age": 64}
    narrow = mofn.loads("input t [min=35.5]\nh <-> t>38 & t<39\ng <-> t<36")
    assert mofn.counterfactual(narrow, "h", {"t": 37}).changes == {"t": 38.5}
    assert mofn.ask(narrow, "g").example == {"t": 35.5}
    assert 38 < mofn.ask(narrow, "h").example["t"] < 39
    rated = mofn.counterfactual(mofn.loads(RATED), "ok", {"rating": "poor", "a": 1, "b": 0})
    assert rated.changes == {"rating": "fair"}


def test_a_counterfactual_proposes_no_code_for_a_missing_value():
    kb = mofn.loads("input n [missing={-1, -2, 99}]\nlow <-> n<0\nhigh <-> n>=99")
    assert mofn.counterfactual(kb, "low", {"n": 3}).changes == {"n": -3}
    assert mofn.counterfactual(kb, "high", {"n": 3}).changes == {"n": 100}


def test_a_comparison_of_ordered_values_is_a_key_of_the_result():
    kb = mofn.loads(RATED)
    assert mofn.infer(kb)["rating>=fair"] == 0.75 and mofn.infer(kb)["rating>fine"] == 0
    assert dict(mofn.infer(kb, atoms=["rating>fair", "a"])) == {"rating>fair": 0.5, "a": 0.5}
    found = mofn.infer(kb, {"ok": True}, "sample", atoms="rating>=fair")
    assert abs(found["rating>=fair"] - 0.9) < 4 * found.stderr["rating>=fair"]
    table = mofn.infer_table(kb, {"rating": ["poor", "fine", None]}, atoms="rating>=fair")
    assert table.to_dict("list") == {"rating>=fair": [0, 1, 0.75]}
    assert mofn.infer(mofn.loads(CURB), atoms="site>home").keys() == {"site>home"}


def test_why_under_a_threshold_speaks_of_no_tie_and_no_idle_rival():
    kb = mofn.loads("output y in {no, yes}\n1: y=yes <-> 2 of {a, b}\ndecide y=yes at 0.3")
    assert "tie" not in mofn.why(kb, "y", {"a": False, "b": False}).tree
    assert [step.text for step in mofn.why(kb, "y", {"a": True}).steps] == ["y=yes"]


def test_satisfiable_names_what_it_cannot_read():
    with pytest.raises(mofn.MofnError, match="^size > 1 is not"):
        mofn.satisfiable(sympy.Symbol("size") > 1)


def test_satisfiable_agrees_with_truth_tables():
    symbols = [*sympy.symbols("a b c"), sympy.Symbol("x>=1"), sympy.Symbol("y=a")]
    counts = set()
    for rng in map(random.Random, range(30)):
        sides = ([s if rng.random() < 0.5 else ~s for s in symbols] for _ in range(2))
        term = sympy.And(*(mofn.MofN(rng.randint(2, 4), *members) for members in sides))
        rows = (dict(zip(symbols, row, strict=True)) for row in product([False, True], repeat=5))
        expected = [row for row in rows if term.xreplace(row)]
        found = list(mofn.satisfiable(term, all_models=True))
        assert len(found) == max(1, len(expected)) and all(
            m in (expected or [False]) for m in found
        )
        counts.add(bool(expected))
    assert counts == {True, False}


def test_satisfiable_takes_large_nodes_and_constants():
    many = sympy.symbols("x:400")
    term = mofn.MofN(200, *many) & mofn.MofN(201, *(~symbol for symbol in many))
    assert mofn.satisfiable(term) is False
    assert sum(mofn.satisfiable(mofn.MofN(200, *many)).values()) >= 200
    assert (mofn.satisfiable(sympy.true), mofn.satisfiable(sympy.false)) == ({True: True}, False)


def test_why_shows_the_count_that_reaches_a_threshold(run, tmp_path):
    text = "output y in {no, yes}\n1: y=yes <-> 3 of {a, b, c}\ndecide y=yes at 0.3"
    (path := tmp_path / "y.rules").write_text(text)
    shown = run("why", path, "y", "a", "b", "~c").out
    assert "y=yes: yes (count 2, needs 2; confidence 0.378)" in shown
    assert "follows from: decide y=yes at 0.3" in shown
