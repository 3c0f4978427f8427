"""Derivatives against differences, and the optimiser and pruning against scikit-learn."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from mofn.engine.fitting.counts import Counts, _Regression
from mofn.engine.fitting.losses import Cumulative, Logistic, Softmax, WithConcepts
from mofn.engine.fitting.members import Member, Term, Values
from mofn.engine.fitting.model import Pass
from mofn.engine.fitting.optimise import optimise
from mofn.engine.numeric import softmax

LOSSES = [Logistic(), Softmax(), Softmax(0.3, -0.5), WithConcepts(Softmax(0.1), 1, 0.3)]


def randomised(model, seed):
    rng = np.random.default_rng(seed)
    model.weights[:] = rng.normal(0, 1, model.weights.shape) * (model.high > 0)
    model.bias[:] = rng.normal(0, 1, len(model.bias))
    return model


def by_scikit_learn(data, members, ridge):
    """Its regression on soft targets: each row once as yes and once as no."""
    rows, chances = np.tile(data.atoms[list(members)].T, (2, 1)), data.targets[0]
    weights = np.concatenate([chances * data.weights, (1 - chances) * data.weights])
    labels = np.repeat([1, 0], len(data))
    peer = LogisticRegression(C=1 / ridge, tol=1e-9).fit(rows.astype(float), labels, weights)
    loss = -weights @ peer.predict_log_proba(rows)[np.arange(len(rows)), labels]
    return peer, loss + ridge / 2 * (peer.coef_**2).sum()


@pytest.mark.parametrize("loss", LOSSES)
def test_a_losss_derivatives_match_its_differences(loss):
    scores, other = np.random.default_rng(0).normal(0, 2, (2, 4, 50))
    targets = softmax(other, 0)
    targets[1:] /= targets[1:].sum(axis=0) if isinstance(loss, WithConcepts) else 1
    for head, step in enumerate(1e-4 * np.eye(4)[:, :, None]):
        up, here, down = (loss.value(scores + k * step, targets) for k in (1, 0, -1))
        assert loss.gradient(scores, targets)[head] == pytest.approx((up - down) / 2e-4, abs=1e-5)
        assert loss.hessian(scores, targets)[head] == pytest.approx(
            (up - 2 * here + down) / 1e-8, abs=1e-4
        )


@pytest.mark.parametrize("loss", LOSSES)
def test_backpropagation_matches_differences_through_two_hidden_layers(problem, loss):
    model, data, _ = problem(0, depth=(0, 0, 1, 2, 2, 2), outputs=4, loss=loss)
    forward = Pass(randomised(model, 1), data)
    for unit, slope in enumerate(forward.gradient().sum(axis=1)):
        up, down = model.copy(), model.copy()
        up.bias[unit] += 0.004
        down.bias[unit] -= 0.004
        difference = (Pass(up, data).loss() - Pass(down, data).loss()) / 0.008
        assert slope == pytest.approx(difference, rel=0.02, abs=0.05)
        up.bias[unit] += 0.996
        here, moved = forward.losses_with(unit, forward.scores[unit] + np.float32([[0], [1]]))
        assert (moved - here).sum() == pytest.approx(
            Pass(up, data).loss() - forward.loss(), abs=0.01
        )


@pytest.mark.parametrize("seed", range(3))
def test_the_optimiser_finds_the_ridge_logistic_regression(problem, seed):
    model, data, objective = problem(seed)
    optimise(randomised(model, seed), data, objective, 50)
    peer, _ = by_scikit_learn(data, range(4), objective.config.ridge)
    assert model.weights[0] == pytest.approx(peer.coef_[0], abs=0.01)
    assert model.bias == pytest.approx(peer.intercept_, abs=0.01)


def grown(data, objective, sizes):
    counts, rng = Counts.blank(len(data.targets)), np.random.default_rng(0)
    for size in sizes:
        counts = counts.resized(data, objective, size, rng)
    return counts


@pytest.mark.parametrize("seed", range(5))
def test_growing_and_pruning_do_as_well_as_the_best_subset_of_atoms(problem, seed):
    _, data, objective = problem(seed, atoms=7)
    least = min(by_scikit_learn(data, own, 1)[1] for own in combinations(range(7), 3))
    counts = grown(data, objective, (1, 2, 3, 3))
    assert counts.literals == 3
    assert counts.cost <= least + 3 * objective.price + 0.05


def test_newtons_method_finds_the_multinomial_regression(problem):
    _, data, objective = problem(0, depth=(0, 0, 0), outputs=3, loss=Softmax())
    terms = [Term(head, Member(1, (2 * atom,))) for atom in range(4) for head in range(3)]
    start = Counts(3, [*Counts.blank(3).terms, *terms], np.zeros(15))
    ours = Softmax().probabilities(_Regression(start, data, objective).counts.scores(data))
    peer = LogisticRegression(tol=1e-9).fit(
        np.tile(data.atoms.T, (3, 1)),
        np.repeat(range(3), 300),
        (data.targets * data.weights).ravel(),
    )
    assert pytest.approx(peer.predict_proba(data.atoms.T), abs=0.005) == ours.T


@pytest.mark.parametrize(
    "planted", [Member(3, (0, 5, 8)), Member(1, (2, 7)), Member(2, (0, 4, 9, 10))]
)
def test_a_planted_member_is_found(problem, planted):
    _, data, objective = problem(0, atoms=7)
    count = sum(data.atoms[own // 2] != own % 2 for own in planted.literals)
    data = replace(data, targets=np.where(count >= planted.m, 0.95, 0.05)[None].astype(np.float32))
    objective = replace(objective, config=replace(objective.config, choosing_ridge=0.01))
    assert grown(data, objective, (2, 4, 6, 6)).terms[1:] == [Term(0, planted)]


def test_a_member_over_gaps_has_its_chance_of_holding():
    atoms = np.random.default_rng(0).random((4, 5), np.float32)
    for m in range(6):
        member, chances = Member(m, (0, 3, 4, 7)), 0
        for world in product([0, 1], repeat=4):
            chance = np.where(np.array(world)[:, None], atoms, 1 - atoms).prod(axis=0)
            chances += chance * (world[0] + 1 - world[1] + world[2] + 1 - world[3] >= m)
        assert Values(atoms)[member] == pytest.approx(chances, abs=1e-6)
        assert Values(atoms)[~member] == pytest.approx(1 - chances, abs=1e-6)


def test_a_sample_of_hard_rows_estimates_the_whole_loss_without_bias(problem):
    model, data, _ = problem(0)
    scores, rng = randomised(model, 0).scores(data), np.random.default_rng(0)
    losses = [Pass(model, data.hardest(scores, 60, rng)).loss() for _ in range(300)]
    assert np.mean(losses) == pytest.approx(Pass(model, data).loss(), rel=0.03)


def test_no_atom_lowers_a_score_that_it_may_only_raise(problem):
    def least_step(signs):
        _, data, objective = problem(0, signs=signs)
        worlds = np.array(list(product([0, 1], repeat=4)), np.float32).T
        scores = grown(data, objective, (2, 4, 8)).scores(replace(data, atoms=worlds))
        assert np.ptp(scores) > 0
        return min(np.diff(scores.reshape(2, 2, 2, 2), axis=atom).min() for atom in range(4))

    assert least_step(np.ones((2, 4), bool)) < -0.5
    assert least_step(np.array([[True] * 4, [False] * 4])) > -1e-6


def test_the_cumulative_loss_is_that_of_an_ordered_logit_and_has_its_derivatives():
    rng, cuts = np.random.default_rng(0), np.array([-1.0, 0.5, 3.0])
    scores, weights = rng.normal(1, 2, (1, 4000)), np.ones(4000)
    labels = (scores + rng.logistic(size=4000) > cuts[:, None]).sum(axis=0, keepdims=True)
    chances = -np.diff(1 / (1 + np.exp(cuts[:, None] - scores)), axis=0, prepend=1, append=0)
    loss = Cumulative(cuts)
    up, here, down = (loss.value(scores + step, labels) for step in (1e-3, 0, -1e-3))
    assert here == pytest.approx(-np.log(chances[labels[0], range(4000)]), abs=1e-5)
    assert loss.gradient(scores, labels)[0] == pytest.approx((up - down) / 2e-3, abs=1e-4)
    assert loss.hessian(scores, labels)[0] == pytest.approx((up - 2 * here + down) / 1e-6, abs=1e-4)
    assert Cumulative(0 * cuts).matched(scores, labels, weights).cuts == pytest.approx(
        cuts, abs=0.1
    )
