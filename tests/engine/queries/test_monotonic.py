from collections import Counter
from itertools import combinations, product

import pytest
from brute_logic import as_states, chances_of, hard_worlds, random_classifier, raw_values

import mofn
from mofn.kb.formula import Literal, threshold

from reference import marginals, random_base, states


def verdict_on(kb, name, sign, **options):
    """The finding on one input's direction, or None."""
    options["increasing" if sign > 0 else "decreasing"] = name
    found = [f for f in mofn.check(kb, **options) if f.kind in ("monotonic", "unknown")]
    assert len(found) <= 1
    return found[0] if found else None


def agrees_with_brute_force(kb, target, name, sign, values, chance):
    """Check one input against every pair of rows, and say whether it is monotonic."""
    others = [other for other in values if other != name]
    ordered = [value for value in values[name] if value != "?"]

    def falls(lower, higher):
        before, after = chance(lower), chance(higher)
        return None not in (before, after) and sign * (before - after) > 1e-12

    rows = (dict(zip(others, row, strict=True)) for row in product(*map(values.get, others)))
    pairs = list(combinations(ordered, 2))
    expected = not any(falls(r | {name: a}, r | {name: b}) for r in rows for a, b in pairs)
    finding = verdict_on(kb, name, sign, positive=target)
    assert (finding is None) == expected
    if finding:
        anything = {other: values[other][0] for other in others}
        lower, higher = (anything | row for row in finding.rows)
        assert lower[name] < higher[name] and lower | {name: higher[name]} == higher
        assert finding.kind == "monotonic" and falls(lower, higher)
    return expected


def test_classifiers_with_hidden_rules_and_gaps_are_judged_as_by_brute_force():
    seen = Counter()
    for seed in range(24):
        kb, target = random_classifier(seed)
        values = {variable.name: raw_values(variable) for variable in kb.input_variables}
        for name in ("x", "w"):
            values[name] = [0, *kb.variables[name].cuts, *values[name][8:]]
        chance = chances_of(kb, target)
        for name, sign in product(("x", "a"), (1, -1)):
            seen[agrees_with_brute_force(kb, target, name, sign, values, chance)] += 1
    assert min(seen[True], seen[False]) > 20


@pytest.mark.slow
def test_the_whole_language_is_judged_as_by_brute_force():
    seen = Counter()
    for seed in range(40):
        kb = random_base(seed, inputs=3, constraints=seed % 2 == 0)
        values = {v.name: [state[0] for state in states(v)] for v in kb.input_variables}
        target, known = kb.atoms[-1], {}

        def chance(row, kb=kb, target=target, known=known):
            row = as_states(kb, row)
            if (key := frozenset(row.items())) not in known:
                known[key] = marginals(kb, row)[target] if hard_worlds(kb, row) else None
            return known[key]

        for variable in kb.input_variables:
            if not isinstance(variable, mofn.Category):
                formula = threshold(1, [Literal(target)])  # a formula gets its true probability
                seen[agrees_with_brute_force(kb, formula, variable.name, 1, values, chance)] += 1
    assert min(seen[True], seen[False]) > 8


def test_paths_of_both_signs_can_add_up_to_a_monotonic_whole():
    kb = mofn.loads("1: h <-> a & b\n2: y <-> 2 of {2*a, ~h, c}")
    assert verdict_on(kb, "a", 1) is None
    assert verdict_on(kb, "b", 1).rows[1]["b"] is True


def wide_base(rival_weight):
    """Too many distinct rows to try; `a` adds 2 to the score of `p`."""
    bodies = [
        ", ".join(f"{(i * i * factor) % 23 + 1}*x{i}" for i in range(40)) for factor in (1, 2, 5, 7)
    ]
    weights = (2, rival_weight, 1, 1)
    rules = (
        f"0.01: y={value} <-> 200 of {{{weight}*a, {body}}}"
        for value, weight, body in zip("pqrs", weights, bodies, strict=True)
    )
    return "output y in {p, q, r, s}\n" + "\n".join(rules)


def test_a_class_that_gains_more_than_each_rival_is_proved_to_rise():
    assert verdict_on(mofn.loads(wide_base(2)), "a", 1, positive="p") is None
    assert verdict_on(mofn.loads(wide_base(9)), "a", 1, positive="p").kind == "monotonic"


def test_what_cannot_be_settled_is_called_undecided(monkeypatch):
    monkeypatch.setattr("mofn.engine.queries.monotonic.MOST_ROWS", 100)
    kb = mofn.loads(wide_base(2) + "\nz <-> y=p & (a | ~a)")
    finding = verdict_on(kb, "a", 1, positive="z")
    assert finding.kind == "unknown" and "undecided whether raising a can lower" in finding.message


@pytest.mark.parametrize("positive", [None, "1", 1, True, "class=1", "~class=0"])
def test_the_positive_class_is_named_as_for_learn(positive):
    kb = mofn.loads("output class in {0, 1}\n2: class=1 <-> a & ~b")
    assert mofn.check(kb, increasing="a", decreasing=["b"], positive=positive) == []
    assert verdict_on(kb, "b", 1, positive=positive).kind == "monotonic"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"increasing": "c", "positive": "h"}, "ordered or yes/no, and 'c' is not"),
        ({"decreasing": "h", "positive": "h"}, "decreasing takes inputs"),
        ({"increasing": "a", "decreasing": "a"}, "both in increasing and in decreasing"),
        ({"increasing": "a"}, "Say with positive"),
        ({"increasing": "a", "positive": "z"}, "nothing named 'z'"),
        ({"positive": "h"}, "positive goes with increasing"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(mofn.MofnError, match=message):
        mofn.check(mofn.loads("input c in {p, q}\nh <-> a & c=p\ng <-> a"), **options)
