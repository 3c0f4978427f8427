"""Quantising, searching and simplifying against enumeration."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import mofn
from mofn.engine.data.encoder import Encoder
from mofn.engine.fitting.heads import Heads
from mofn.engine.fitting.members import Member, Values
from mofn.engine.fitting.model import Pass
from mofn.engine.fitting.optimise import optimise
from mofn.engine.fitting.quantise import quantise
from mofn.engine.fitting.rules import to_rules
from mofn.engine.fitting.search import search
from mofn.engine.fitting.simplify import lighten, simplify

CONFIDENCES = np.geomspace(0.1, 6, 120)


def costs(data, objective, weights, bias, confidences):
    """The objective of one rule at each confidence, written out plainly."""
    scores = np.outer(confidences, weights @ data.atoms + bias)
    loss = (np.logaddexp(0, scores) - data.targets[0] * scores) @ data.weights
    sizes = np.abs(weights[weights != 0])
    return (
        loss
        + objective.config.ridge / 2 * confidences**2 * (sizes @ sizes)
        + objective.price * sizes.sum()
    )


def cost(data, objective, model):
    return costs(data, objective, model.weights[0], model.bias[0], model.confidence)[0]


@pytest.mark.parametrize("seed", range(6))
def test_rounding_and_search_come_close_to_the_best_of_all_rules(problem, seed):
    model, data, objective = problem(seed, atoms=3, price=1.0)
    rules = product(map(np.array, product(range(-2, 3), repeat=3)), np.arange(-6.5, 7))
    least = min(costs(data, objective, *rule, CONFIDENCES).min() for rule in rules)
    model.weights[:] = 0.1
    optimise(model, data, objective, 50)
    rounded = quantise(model, data, objective)
    searched = search(rounded, data, objective)
    assert set(rounded.weights[0]) <= set(range(-2, 3))
    assert rounded.bias % 1 == 0.5
    assert cost(data, objective, searched) <= cost(data, objective, rounded) <= least + 2.5
    assert cost(data, objective, searched) <= least + 1


@pytest.mark.parametrize("seed", range(6))
def test_the_search_ends_where_no_step_or_swap_pays_within_the_budget(problem, seed):
    model, data, objective = problem(seed, atoms=6, price=1.0, max_literals=2)
    objective = replace(objective, config=replace(objective.config, passes=20, least_saving=0))
    model.weights[0, 4:], model.bias[0], model.quantised[0] = 1, -0.5, True
    found = search(model, data, objective)
    assert found.literals <= 2
    reached = cost(data, objective, found)
    assert reached < cost(data, objective, model)
    for dropped, atom, weight, lift in product(range(6), range(6), (-1, 0, 1), (-1, 0, 1)):
        weights = found.weights[0].copy()
        weights[[dropped, atom]] = 0, weight
        if np.count_nonzero(weights) <= 2:
            other = costs(data, objective, weights, found.bias[0] + lift, found.confidence)
            assert other[0] > reached - 0.1


@pytest.mark.parametrize("seed", range(10))
def test_simplified_rules_say_what_the_network_did_on_every_row(problem, seed):
    encoder = Encoder((mofn.Category("sky", list("abcd")), mofn.YesNo("p"), mofn.YesNo("q")))
    states = np.array(list(product(range(4), range(2), range(2))), np.int16)
    model, data, _ = problem(seed, atoms=6, depth=(0, 0, 0, 1), max_weight=3)
    rng, sharp = np.random.default_rng(seed), np.full(16, 99, np.float32)
    data = replace(data.take(np.arange(16), sharp), atoms=encoder.atoms(states), gains=sharp)
    model.weights[:] = rng.integers(-2, 3, model.weights.shape) * (model.high > 0)
    model.weights[0] *= np.arange(9) == 4  # a hidden rule that only copies p
    model.bias[:], model.quantised[:] = rng.integers(-2, 2, 4) + 0.5, True
    simpler = simplify(lighten(model, data, ~model.supervised), encoder)
    rules = to_rules(simpler, [], encoder, Heads(labels=("y",)))
    kb = mofn.KnowledgeBase([*rules, *encoder.variables])
    holds = mofn.infer_table(kb, encoder.columns(states), hard=True, atoms="y")["y"]
    assert list(holds) == list(Pass(model, data).scores[-1] > 0)
    assert kb.literal_count <= model.literals


ENCODER = Encoder(
    (
        mofn.Category("sky", list("abcd")),
        mofn.Category("job", ["x", "y", "*"], missing=True),
        mofn.Number("age", [30, 45, 60], missing=True),
        mofn.YesNo("p"),
    )
)


def written(problem, weights, bias, nested=()):
    model, *_ = problem(0, atoms=len(weights))
    model.weights[0], model.bias[0] = weights, bias
    return to_rules(model, nested, ENCODER, Heads(labels=("y",)))[0]


@pytest.mark.parametrize("seed", range(40))
def test_a_written_rule_has_the_score_of_its_count_on_every_row(problem, seed):
    rng, usable = np.random.default_rng(seed), np.flatnonzero(ENCODER.usable)
    states = np.array(list(product(range(4), range(4), range(5), range(2))), np.int16)
    nested = [
        Member(
            int(rng.integers(1, n + 1)),
            tuple(2 * rng.choice(usable, n, False) + rng.integers(2, size=n)),
        )
        for n in (2, 3, 4)
    ]
    atoms = ENCODER.atoms(states)
    sources = np.vstack([atoms, Values(atoms).of(nested)])
    weights = rng.choice([-2, -1, -1, 1, 1], len(sources)) * (rng.random(len(sources)) < seed / 50)
    weights[rng.choice(usable)] = 1
    weights[: len(atoms)] *= ENCODER.usable
    bias = rng.integers(-2, 2) + 0.5
    kb = mofn.KnowledgeBase([written(problem, weights, bias, nested), *ENCODER.variables])
    ours = mofn.infer_table(mofn.loads(mofn.dumps(kb)), ENCODER.columns(states), atoms="y")["y"]
    assert list(ours) == pytest.approx(1 / (1 + np.exp(-(weights @ sources + bias))), abs=1e-6)
    assert kb.literal_count <= weights.astype(bool) @ ([1] * len(atoms) + [2, 3, 4])


@pytest.mark.parametrize(
    ("weights", "bias", "body"),
    [
        ({"sky=a": 1, "sky=c": 1, "p": 2}, -2.5, "3 of {sky=a | sky=c, 2*p}"),
        ({"sky=a": -1, "sky=c": -1, "p": 1}, -0.5, "(sky=b | sky=d) & p"),
        ({"job=x": -1, "job=y": -1, "p": 2}, 0.5, "1 of {job!=x & job!=y, 2*p}"),
        ({"sky=a": 1, "sky=c": 1}, -0.5, "sky=a | sky=c"),
        ({"age>=30": 1, "age>=60": -1, "p": 2}, -2.5, "3 of {age>=30 & ~age>=60, 2*p}"),
        ({"age>=30": 1, "age>=60": 1}, -1.5, "2 of {age>=30, age>=60}"),
    ],
)
def test_a_run_of_one_variable_is_one_member(problem, weights, bias, body):
    rule = written(problem, [weights.get(key, 0) for key in ENCODER.keys], bias)
    assert str(rule) == f"1.0: y <-> {body}"


@pytest.mark.parametrize(
    ("m", "body"),
    [(2, "2 of {2*age>=30, p | sky=a}"), (1, "1 of {2*age>=30, p & sky=a}")],
)
def test_a_literal_and_a_member_that_negates_it_are_one_member(problem, m, body):
    weights = [{"p": 1, "age>=30": 2}.get(key, 0) for key in ENCODER.keys]
    member = Member(m, (2 * ENCODER.keys.index("sky=a"), 2 * ENCODER.keys.index("p") + 1))
    assert str(written(problem, [*weights, 1], -1.5, [member])) == f"1.0: y <-> {body}"
