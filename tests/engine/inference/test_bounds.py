import itertools

import pytest

import mofn
from mofn.engine.queries import bounds as bounds_module

import reference


def true_ranges(kb, evidence, hard):
    open_ = [v for v in kb.input_variables if v.name not in evidence]
    options = [[(v.name, state[0]) for state in reference.states(v)] for v in open_]
    found = [
        reference.marginals(kb, evidence | dict(rest), hard=hard)
        for rest in itertools.product(*options)
    ]
    found = [marginals for marginals in found if marginals]
    return {a: (min(m[a] for m in found), max(m[a] for m in found)) for a in kb.atoms if found}


@pytest.mark.parametrize("hard", [False, True])
def test_tight_bounds_match_enumeration(hard):
    for seed in range(45):
        kb = reference.random_base(seed, constraints=seed % 4 == 0)
        evidence = reference.random_evidence(seed, kb, derived=seed % 5 == 0)
        for atom, expected in list(true_ranges(kb, evidence, hard).items())[-3:]:
            result = mofn.bounds(kb, atom, evidence, hard=hard, time_limit=600)
            assert result.tight
            assert (result.low, result.high) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("hard", [False, True])
def test_bounds_without_enumeration_are_sound(hard, monkeypatch):
    monkeypatch.setattr(bounds_module, "_MOST_COMPLETIONS", 0)
    slack = []
    for seed in range(120):
        kb = reference.random_base(seed)
        evidence = reference.random_evidence(seed, kb)
        for atom, (low, high) in list(true_ranges(kb, evidence, hard).items())[-5:]:
            result = mofn.bounds(kb, atom, evidence, hard=hard)
            assert result.low - 1e-9 <= low <= high <= result.high + 1e-9
            slack.append((result.high - result.low) - (high - low))
            assert slack[-1] < 1e-9 or not result.tight
    assert sum(slack) / len(slack) < 0.15


def test_a_long_monotone_base_is_tight_without_enumeration():
    names = [f"x{i}" for i in range(200)]
    kb = mofn.loads(f"0.01: h <-> 100 of {{{', '.join(names)}}}\n4: g <-> h & x0")
    result = mofn.bounds(kb, "g")
    assert result.tight
    assert result.high == pytest.approx(mofn.infer(kb, dict.fromkeys(names, True))["g"])


def test_the_probability_of_a_formula_matches_brute_force():
    for seed in range(60):
        kb = reference.random_base(seed, constraints=seed % 2)
        formula = reference.random_formula(reference.random.Random(seed), list(kb.atoms))
        if worlds := list(reference.worlds(kb)):
            mass = sum(weight for _, world, weight in worlds if reference.holds(formula, world))
            result = mofn.probability(kb, kb.spell(formula))
            assert result.exact
            assert result.value == pytest.approx(mass / sum(w for *_, w in worlds), abs=1e-9)
