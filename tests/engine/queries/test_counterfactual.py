import math
import random
from collections import Counter
from itertools import product

import numpy as np
import pytest
from brute_logic import (
    WHOLE_NUMBERS,
    as_states,
    chances_of,
    hard_worlds,
    random_classifier,
    random_questions,
    raw_values,
    values_under,
)

import mofn
from mofn.kb.formula import Literal, threshold

from reference import holds, marginals, worlds


def changed_inputs(kb, evidence, row, world):
    """The inputs on which a world contradicts the evidence."""
    by_value = {name for name in row if name in evidence and name not in kb}
    by_atom = [atom for atom in kb.layers[0] if evidence.get(atom, 0.5) in (0, 1)]
    return {name for name in by_value if row[name] != evidence[name]} | {
        kb.variable_of(atom).name for atom in by_atom if world[atom] != evidence[atom]
    }


def test_changes_turn_the_conclusion_and_no_fewer_would():
    sizes = set()
    for index, (kb, formula, evidence) in enumerate(random_questions(400, known=0.9)):
        now = values_under(kb, formula, evidence)
        if not now:
            continue
        wanted, fixed = now != {True}, {kb.input_variables[0].name} if index % 4 == 0 else set()
        ways = [
            changed_inputs(kb, evidence, row, world)
            for row, world in hard_worlds(kb)
            if holds(formula, world) == wanted
        ]
        fewest = min((len(way) for way in ways if not way & fixed), default=None)
        found = mofn.counterfactual(kb, formula, evidence, fixed=fixed)
        assert found.verdict == ("impossible" if fewest is None else "possible")
        if fewest is not None:
            assert found.minimal and len(found.changes) == fewest
            assert fixed.isdisjoint(found.changes)
            assert values_under(kb, formula, found.evidence) == {wanted}
        sizes.add(fewest)
    assert sizes >= {None, 0, 1, 2, 3}


def sizes_of(kb, row, changes):
    """The size of some changes, as the manual defines it."""
    size = 0
    for name, value in changes.items():
        if isinstance(variable := kb.variables[name], mofn.Number) and row[name] != "?":
            marks = [0, row[name], *variable.cuts]
            size += abs(value - row[name]) / (max(marks) - min(marks))
        else:
            size += 2 if value in ("*", "?") else 1
    return size


def random_limits(rng, kb):
    """`fixed` and `ranges`, and every value that they allow, with each whole number among them."""
    fixed, ranges, allowed = [], {}, {}
    for variable in kb.input_variables:
        name, is_number = variable.name, isinstance(variable, mofn.Number)
        values = WHOLE_NUMBERS if is_number else [v for v in raw_values(variable) if v != "?"]
        if (dice := rng.random()) < 0.15:
            fixed.append(name)
            values = []
        elif dice < 0.5 and is_number:
            low, high = sorted(rng.choices(WHOLE_NUMBERS, k=2))
            ranges[name], values = (low, high), range(low, high + 1)
        elif dice < 0.5:
            ranges[name] = values = rng.sample(raw_values(variable), 2)
        allowed[name] = values
    return fixed, ranges, allowed


@pytest.mark.parametrize("graded", [False, True], ids=["hard", "with a confidence"])
def test_answers_within_ranges_are_the_fewest_and_smallest_by_brute_force(graded):
    seen = Counter()
    for seed in range(60):
        rng, (kb, target) = random.Random(seed), random_classifier(seed)
        row = {v.name: rng.choice(raw_values(v)) for v in kb.input_variables}
        fixed, ranges, allowed = random_limits(rng, kb)
        confidence = rng.choice([0.31, 0.62, 0.83, 0.94]) if graded else None
        chance = chances_of(kb, target, hard=not graded)
        if (now := chance(row)) is None:
            continue
        least, ways = confidence or 0.5, []
        for values in product(*({row[name], *allowed[name]} for name in row)):
            changed = dict(zip(row, values, strict=True))
            if (p := chance(changed)) is not None and (1 - p if now >= least else p) >= least:
                ways.append({name: v for name, v in changed.items() if v != row[name]})
        found = mofn.counterfactual(
            kb, target, row, fixed=fixed, ranges=ranges, confidence=confidence, alternatives=2
        )
        assert found.complete and found.verdict == ("possible" if ways else "impossible")
        answers = [found, *found.alternatives] if ways else []
        for answer in answers:
            assert answer.minimal and answer.changes in ways
            assert answer.evidence == row | answer.changes
            fewest, smallest = min((len(way), sizes_of(kb, row, way)) for way in ways)
            assert len(answer.changes) == fewest
            assert sizes_of(kb, row, answer.changes) == pytest.approx(smallest, abs=1e-5)
            assert not graded or answer.graded.confidence >= confidence
            ways = [way for way in ways if not way.keys() >= answer.changes.keys()]
        assert len(answers) == 3 or not ways
        seen[len(answers)] += 1
    assert min(seen[count] for count in range(4)) >= 2


def test_a_confidence_is_reached_with_the_fewest_changes_over_the_whole_language():
    counts = set()
    for kb, formula, evidence in random_questions(45, known=0.8, huge=False):
        if isinstance(formula, Literal) and not kb.constraints:
            formula = threshold(1, [formula])  # a formula gets its true probability
        if not hard_worlds(kb, evidence) or marginals(kb, evidence) is None:
            continue

        def chance(facts, kb=kb, formula=formula):
            found = list(worlds(kb, as_states(kb, facts)))
            return sum(w for _, x, w in found if holds(formula, x)) / sum(w for *_, w in found)

        turn = chance(evidence) >= 0.77
        ways = [
            changed_inputs(kb, evidence, row, world)
            for row, world in hard_worlds(kb)
            if abs(turn - chance(row)) >= 0.77
        ]
        found = mofn.counterfactual(kb, formula, evidence, confidence=0.77)
        assert found.verdict == ("possible" if ways else "impossible")
        if ways:
            assert len(found.changes) == min(map(len, ways))
            assert abs(turn - chance(found.evidence)) >= 0.77
            counts.add(len(found.changes))
    assert counts >= {0, 1, 2}


@pytest.mark.parametrize(
    ("cuts", "target", "now", "nearest"),
    [
        ("18, 30, 45, 60", "x>=45", 70, 44),
        ("18, 30, 45, 60", "x>=45", 5, 45),
        ("30, 50", "x<50", "52", 49),
        ("30, 50", "x<50", 52.5, 49.99),
        ("0.2", "x<0.2", 0.21, 0.199),
        ("0.2", "x<0.2", float(np.float32(0.21)), 0.199),
        ("0.3", "x>=0.3", 1, 0.29),
        ("-5", "x<-5", 3, -6),
        ("1e30", "x<1e30", 2e30, math.nextafter(1e30, 0)),
        ("30, 50", "x<30 | x>=50", 45, 50),
        ("30, 50", "x<30 | x>=50", 35, 29),
    ],
)
def test_a_number_moves_no_further_than_it_must(cuts, target, now, nearest):
    kb = mofn.loads(f"input x at {{{cuts}}}")
    assert mofn.counterfactual(kb, target, {"x": now}).changes == {"x": nearest}


def test_a_confidence_can_strengthen_a_conclusion_that_already_holds():
    kb, row = mofn.loads("1: ok <-> 1 of {a, b, c}"), {"a": True, "b": False, "c": False}
    assert mofn.counterfactual(kb, "ok", row, fixed="c", confidence=0.8).changes == {"b": True}
    assert mofn.counterfactual(kb, "ok", row, confidence=0.6).changes == {"a": False}
    assert mofn.counterfactual(kb, "ok", row, confidence=0.95).verdict == "impossible"


def test_with_a_confidence_an_output_gets_another_value_and_little_is_assumed():
    kb = mofn.loads("output y in {p, q, r}\n4: y=q <-> 2 of {a, b, d}\n1: y=r <-> c")
    found = mofn.counterfactual(kb, "y", dict.fromkeys("abc", False), confidence=0.9)
    assert (found.conclusion, found.changes) == ("y=q", {"a": True, "b": True})
    assert found.assuming == {} and found.graded.confidence >= 0.9


def test_ranges_also_bind_what_is_assumed():
    kb = mofn.loads("input age at {30, 50}, job in {clerk, *}\nok <-> age<50 & job!=clerk")
    found = mofn.counterfactual(kb, "ok", ranges={"age": (35, math.inf), "Job": "farmer"})
    assert found.assuming == {"age": 35, "job": "farmer"}


def test_withholding_a_value_is_offered_only_on_request():
    kb = mofn.loads("format 2\ninput income at {30, ?}, job in {clerk, ?}\nok <-> job=? | income=?")
    row = {"income": 40, "job": "clerk"}
    assert mofn.counterfactual(kb, "ok", row).verdict == "impossible"
    assert mofn.counterfactual(kb, "ok", row, ranges={"job": ["?"]}).changes == {"job": "?"}
    assert mofn.counterfactual(kb, "income=?", row).changes == {"income": "?"}
    assert mofn.counterfactual(kb, "income>=30", {"income": None}).changes == {"income": 30}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ranges": ["age"]}, "ranges must be a dict"),
        ({"ranges": {"aeg": (1, 2)}}, "Did you mean 'age'"),
        ({"ranges": {"age": 5}}, "'age' takes two numbers"),
        ({"ranges": {"age": (1, math.nan)}}, "'age' takes two numbers"),
        ({"ranges": {"age": (2, 1)}}, "low end of 'age' is above"),
        ({"ranges": {"age>=30": [True]}}, "takes the input 'age'"),
        ({"ranges": {"job": ["clark"]}}, "Did you mean 'clerk'"),
        ({"ranges": {"owner": [0.5]}}, "0.5 is no value of 'owner'"),
        ({"ranges": {"ok": [True]}}, "only inputs can have ranges"),
        ({"ranges": {"age": (1, 2)}, "fixed": "age"}, "both in fixed and in ranges"),
        ({"confidence": 90}, "confidence must be a probability"),
        ({"alternatives": -1}, "alternatives must be a whole number"),
    ],
)
def test_a_bad_option_is_named(options, message):
    kb = mofn.loads("input age at {30}, job in {clerk, farmer}\nok <-> age>=30 & owner")
    with pytest.raises(mofn.MofnError, match=message):
        mofn.counterfactual(kb, "ok", **options)


def test_a_named_value_is_offered_before_any_other():
    kb = mofn.loads("input c in {*, red, blue}\nstop <-> c=red")
    assert mofn.counterfactual(kb, "stop", {"c": "red"}).changes == {"c": "blue"}


def test_what_must_be_assumed_of_unknown_inputs_is_said():
    found = mofn.counterfactual(mofn.loads("h <-> a & (b | c & d)"), "h", {"a": False, "c": False})
    assert (found.changes, found.assuming) == ({"a": True}, {"b": True})


def test_an_output_gets_another_value():
    kb = mofn.loads("output y in {p, q, r}\n1: y=q <-> a & b\n1: y=r <-> c")
    evidence = {"a": False, "b": False, "c": False}
    found = mofn.counterfactual(kb, "y", evidence)
    assert (found.conclusion, found.changes) == ("y=r", {"c": True})
    assert mofn.counterfactual(kb, "y", evidence, fixed="c").conclusion == "y=q"
    assert mofn.counterfactual(kb, "y", evidence, fixed=["a", "c"]).verdict == "impossible"


def test_an_open_output_gets_another_value_than_its_likeliest():
    kb = mofn.loads("input a: 0.9, b\noutput y in {p, q}\n3: y=q <-> a & b")
    found = mofn.counterfactual(kb, "y", {"b": True})
    assert (found.conclusion, found.changes, found.assuming) == ("y=p", {}, {"a": False})


def test_only_inputs_can_be_held_fixed(flu):
    with pytest.raises(mofn.MofnError, match="only inputs can be held fixed"):
        mofn.counterfactual(flu, "flu", fixed="infection")


def test_an_input_that_is_held_fixed_stays_so_when_it_is_the_target(flu):
    found = mofn.counterfactual(flu, "fever", {"fever": False}, fixed="fever")
    assert found.verdict == "impossible"


@pytest.mark.parametrize("evidence", [{}, {"age": 5}])
def test_a_cut_or_a_value_can_be_the_target(evidence):
    kb = mofn.loads("input age at {18, 30, 45}, c in {red, blue}")
    assert mofn.counterfactual(kb, "age>=45", evidence).evidence == {"age": 45}
    assert mofn.counterfactual(kb, "c=blue", evidence).assuming == {"c": "blue"}


@pytest.mark.parametrize("confidence", [None, 0.8])
def test_advice_describes_someone_who_could_exist(confidence):
    kb = mofn.loads("""
        input role in {wife, husband, single}, male
        5: ok <-> role=wife
        profile 0.2 {role in {wife: 0.98, husband: 0.01, single: 0.01}, male: 0.01}
        profile 0.4 {role in {wife: 0.001, husband: 0.989, single: 0.01}, male: 0.99}
        profile 0.4 {role in {wife: 0.001, husband: 0.001, single: 0.998}, male: 0.5}""")

    def advice(case, **options):
        found = mofn.counterfactual(kb, "ok", case, confidence=confidence, **options)
        return found.changes, found.plausible

    assert advice({"role": "single", "male": False}) == ({"role": "wife"}, True)
    assert advice({"role": "single"}) == ({"role": "wife"}, True)
    assert advice({"role": "single", "male": True}) == ({"role": "wife", "male": False}, True)
    assert advice({"role": "single", "male": True}, fixed="male") == ({"role": "wife"}, False)
    assert advice({"role": "wife", "male": False}) == ({"role": "single"}, True)


@pytest.mark.parametrize("confidence", [None, 0.8])
def test_a_pair_that_the_profiles_blur_is_still_implausible(confidence):
    kb = mofn.loads("""
        input male
        5: ok <-> wife
        profile 0.25 {wife: 0.2, male: 0.2}
        profile 0.75 {wife: 0.001, male: 0.85}""")  # together 0.30 times as often as by chance
    found = mofn.counterfactual(kb, "ok", {"wife": False, "male": True}, confidence=confidence)
    assert found.changes == {"wife": True, "male": False}


@pytest.mark.parametrize("confidence", [None, 0.8])
def test_among_values_that_serve_alike_the_commonest_is_taken(confidence):
    kb = mofn.loads("""
        input job in {none: 0.5, pilot: 0.01, clerk: 0.4, judge: 0.09}
        5: ok <-> job!=none""")
    found = mofn.counterfactual(kb, "ok", {"job": "none"}, confidence=confidence)
    assert found.changes == {"job": "clerk"}
    assert mofn.counterfactual(kb, "ok", confidence=confidence).assuming == {"job": "clerk"}
