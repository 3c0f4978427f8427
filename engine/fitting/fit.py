"""The method on one page.

Minimise `loss(targets, rules) + price * length(rules)` over small whole weights:

1. Grow a real-valued count of members for each head through every size, and shrink it again.
2. Judge each size on validation rows, and take the shortest that is about as good as the best.
   To follow a model, take a network with graded hidden rules instead, if that is clearly better.
3. Fit it to all the rows, round it to M-of-N rules, and improve them by local search.
4. Scale their confidences to be calibrated.

The logger `mofn.engine.fitting` shows each step at the level DEBUG.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mofn.engine.fitting.counts import Counts
from mofn.engine.fitting.dataset import Dataset, Fold
from mofn.engine.fitting.exact import exact_core, restarted
from mofn.engine.fitting.graded import graded_network
from mofn.engine.fitting.heads import Heads
from mofn.engine.fitting.losses import Logistic, Softmax
from mofn.engine.fitting.members import Member, with_members
from mofn.engine.fitting.model import Pass, RuleNetwork
from mofn.engine.fitting.objective import Objective
from mofn.engine.fitting.optimise import optimise
from mofn.engine.fitting.quantise import quantise
from mofn.engine.fitting.search import search
from mofn.engine.fitting.selection import Candidate, Model, Validator
from mofn.engine.fitting.simplify import lighten, simplify

_UP, _DOWN = 1.4, 0.92  # from one size of a path to the next
_PAYS = 0.005  # the share by which graded hidden rules must save more loss
_LONG = 500  # literals, past which a search of the hidden rules is too slow for what it gains
_EXACT = 0.05  # the share of the loss that rules leave if they are all but exact
_ROUNDS = 8  # of growing and pruning on all the rows, shared among the folds' models


def fit(
    data: Dataset,
    folds: Sequence[Fold],
    heads: Heads,
    objective: Objective,
    rng: np.random.Generator,
    advance: Callable[[float], None],
) -> tuple[RuleNetwork, list[Member]]:
    """Rules for `data`, with their size and confidences chosen on the folds.

    Returns:
        A quantised network, and the nested members that follow the atoms as its sources.
    """
    config, count, asked = objective.config, len(heads.output_keys), objective.max_literals
    size = config.literals_per_score * (count - heads.compete) if math.isinf(asked) else asked
    size = int(min(size, 4 * len(data.atoms) * count + 50))
    # An atom that never varies, such as one that is always a gap, would only serve as a bias.
    objective = replace(objective, signs=objective.signs & (np.ptp(data.atoms, axis=1) > 0))
    validator = Validator(folds, heads, config, 1 if math.isinf(asked) else config.budget_thrift)

    chosen = None if heads.concepts else _best_counts(count, size, objective, validator, rng)
    advance(40)
    size = chosen.size if chosen and math.isinf(asked) else size
    if config.graded and size and not heads.ordered:
        networks = [graded_network(fold.train, heads, objective, size, rng) for fold in folds]
        graded = validator.judge(size, 1, networks)
        if not chosen or chosen.loss - graded.loss > _PAYS * abs(validator.gain(chosen)):
            chosen = graded
    assert chosen is not None
    advance(30)

    objective = replace(objective, max_literals=chosen.size)
    rows = data.hardest(chosen.models[0].scores(data), 2 * config.rows_for(chosen.size), rng)
    if counts := [model for model in chosen.models if isinstance(model, Counts)]:
        trusted = rows.trusting(chosen.trust)
        for _ in range(_ROUNDS // len(counts)):
            counts = [own.resized(trusted, objective, chosen.size, rng) for own in counts]
        best = min(counts, key=lambda own: own.cost)
        if best.is_nested and chosen.loss < _EXACT * validator.gain(chosen):
            best = restarted(best, trusted, objective, rng)
        has_two_labels = config.label_share == 1 and isinstance(rows.loss, Logistic)
        if best.is_nested and has_two_labels and (core := exact_core(best, rows, objective)):
            best, objective = core, replace(objective, max_literals=core.literals)
        model, nested, objective = best.as_network(objective)
        data, rows = with_members(data, nested), with_members(rows, nested)
    else:
        networks.append(graded_network(data, heads, objective, chosen.size, rng))
        model, nested = min(networks, key=lambda own: Pass(own, rows).loss()), []
    scores = model.scores(rows)
    loss = data.loss.matched(scores, rows.targets, rows.weights)
    if isinstance(loss, Softmax):  # a body is to hold where its class wins, even at 40%
        loss = loss.with_tie(scores, rows.weights)
        model.bias[model.hidden :] -= loss.tie / 2
    data, rows = replace(data, loss=loss), replace(rows, loss=loss)
    # A teacher doubts a small class that the labels are sure of, so here it has least to say.
    model = _rounded(model, rows.trusting(min(config.trusts)), objective)
    objective = replace(objective, config=replace(config, ridge=config.last_ridge))
    optimise(model, data.trusting(min(config.trusts)), objective, config.steps)
    model.confidence[model.hidden :] *= validator.temperature(chosen, model, data)
    advance(30)
    return model, nested


def _best_counts(
    heads: int, budget: int, objective: Objective, validator: Validator, rng: np.random.Generator
) -> Candidate:
    """Up to the budget, or until two steps have brought little, and down again from the best."""
    config = objective.config

    def at(size: int, trust: float, models: Sequence[Model]) -> Candidate:
        resized = []
        for model, fold in zip(models, validator.folds, strict=True):
            assert isinstance(model, Counts)
            train = fold.train.trusting(trust)
            rows = train.hardest(model.scores(train), config.rows_for(size), rng)
            resized.append(model.resized(rows, objective, size, rng))
        return validator.judge(size, trust, resized)

    up = [best := at(0, config.trusts[0], [Counts.blank(heads)] * len(validator.folds))]
    for size in sorted(
        {math.ceil(budget / _UP**step) for step in range(2 * budget.bit_length() + 1)}
    ):
        # Long counts are slow to fit, so they only try another trust once they have stalled.
        is_long, last = size > config.literals_per_score, up[-1]
        trusts = [last.trust] if is_long and best is last else config.trusts
        up.append(validator.choose([at(size, trust, last.models) for trust in trusts]))
        if (best := validator.choose(up)) in up[:-2] and is_long:
            break
    down = [best]
    while down[-1].size > 1 and validator.choose(down) in down[-2:]:
        down.append(at(math.ceil(_DOWN * (down[-1].size - 1)), best.trust, down[-1].models))
    return validator.choose(down)


def _rounded(model: RuleNetwork, data: Dataset, objective: Objective) -> RuleNetwork:
    """The network with whole weights. A class that wins without a member is left to score 0."""
    winners = model.hidden + np.unique(Pass(model, data).scores[model.hidden :].argmax(axis=0))
    for unit in [u for u in winners if objective.compete and not model.weights[u].any()][:1]:
        model.bias[model.hidden :] -= model.bias[unit]
        model.confidence[unit], model.quantised[unit] = 0, True
    model = simplify(quantise(model, data, objective), objective.encoder)
    model = search(model, data, objective, model.supervised | (model.literals <= _LONG))
    return simplify(lighten(model, data, ~model.supervised), objective.encoder)
