"""Local search over whole rules: add, drop, swap or reweight a member, or move M."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mofn.engine.fitting.dataset import Dataset
from mofn.engine.fitting.model import Pass, RuleNetwork
from mofn.engine.fitting.objective import Objective
from mofn.engine.numeric import Flags, Floats

_REACH = 3  # the furthest that one move shifts a row's count
_SHIFTS = np.arange(-_REACH, _REACH + 1)
_RESCALINGS = (0.5, 0.8, 1.25, 2.0)
_MUTE = 1e4  # in nats, for the rule of a rival class whose body holds on no row, or on all
_SHORTLIST, _SWAPS, _RESCALED = 4, 6, 3


@dataclass(frozen=True)
class Versions:
    """Other ways to write one quantised unit, along the first axis of each array."""

    unit: int
    weights: Floats
    bias: Floats
    confidence: Floats

    def costs(self, forward: Pass, objective: Objective) -> Floats:
        """The loss with each version, plus its penalties."""
        model, used = forward.model, np.flatnonzero(self.weights.any(axis=0))
        scaled = np.column_stack([self.weights[:, used], self.bias]) * self.confidence[:, None]
        scaled = scaled.astype(np.float32)
        scores = scaled[:, :-1] @ forward.sources(used) + scaled[:, -1:]
        losses: Floats = forward.losses_with(self.unit, scores).sum(axis=1, dtype=np.float64)
        if objective.compete and self.unit >= model.hidden and model.weights[self.unit].any():
            losses += _MUTE * ((scores.max(axis=1) < 0) | (scores.min(axis=1) > 0))
        parts = self.unit, self.weights, self.bias, self.confidence
        return losses + objective.penalties(model, *parts)

    def apply(self, model: RuleNetwork, index: int) -> RuleNetwork:
        """Put one version into the model, in place."""
        model.weights[self.unit] = self.weights[index]
        model.bias[self.unit], model.confidence[self.unit] = (
            self.bias[index],
            self.confidence[index],
        )
        return model


class Edit(NamedTuple):
    """A changed model, and by how much it lowers the objective."""

    saving: float
    model: RuleNetwork


Move = tuple[Floats, float]  # a unit's new weights, and what to add to its bias
Proposer = Callable[[Pass, int], Iterable[Edit]]


def search(
    model: RuleNetwork,
    data: Dataset,
    objective: Objective,
    units: Flags | bool = True,
    propose: Proposer | None = None,
) -> RuleNetwork:
    """Make the best edit of all until none pays, so that the rule at fault is the one mended.

    A unit is looked at again only while the saving that it last offered is the greatest.

    Args:
        units: those that may be edited.
        propose: further edits to a unit, to be weighed with the usual ones.
    """
    for _ in range(objective.config.passes):
        start, forward = model, Pass(model, data)
        least = objective.price / 20 + objective.config.least_saving * forward.loss() / max(
            model.literals, 50
        )
        offers = np.where(units & (model.confidence > 0), np.inf, 0)
        fresh: dict[int, Edit] = {}
        while (offers := np.where(model.alive, offers, 0)).max() > least:
            unit = int(offers.argmax())
            if unit in fresh:
                model, fresh = fresh[unit].model, {}
                forward = Pass(model, data)
                continue
            further = () if propose is None else propose(forward, unit)
            edits = [best_of(_moves(forward, unit, objective), forward, unit, objective), *further]
            fresh[unit] = max(edits, key=lambda edit: edit.saving)
            offers[unit] = fresh[unit].saving
        if model is start:
            break
    return model


def best_of(moves: Iterable[Move], forward: Pass, unit: int, objective: Objective) -> Edit:
    """The best of some moves of one unit, judged by the loss itself."""
    model = forward.model
    weights, lifts = map(np.array, zip((model.weights[unit], 0.0), *moves, strict=True))
    confidence = np.full(len(lifts), model.confidence[unit])
    versions = Versions(unit, weights, model.bias[unit] + lifts, confidence)
    knock_on = _knock_on(versions, model, objective)
    costs = versions.costs(forward, objective)
    now, costs = costs[0], costs + knock_on
    # Other weights want another confidence, so the best few are tried with that too.
    best = np.argsort(costs, kind="stable")[:_RESCALED].repeat(len(_RESCALINGS))
    others = np.clip(
        confidence[best] * np.resize(_RESCALINGS, len(best)), *objective.confidence_bounds(unit)
    )
    rescaled = Versions(unit, weights[best], versions.bias[best], others)
    choices = [(costs, versions), (rescaled.costs(forward, objective) + knock_on[best], rescaled)]
    costs, versions = min(choices, key=lambda choice: choice[0].min())
    return Edit(float(now - costs.min()), versions.apply(model.copy(), int(costs.argmin())))


def _knock_on(versions: Versions, model: RuleNetwork, objective: Objective) -> Floats:
    """The price of the units that each version brings into use or out of it; inf past a limit."""
    unit, alive, literals = versions.unit, model.alive, model.literals
    sizes, size = np.count_nonzero(versions.weights, axis=1), len(model.members(unit))
    added, prices = sizes - size, np.zeros(len(sizes))
    relinked = (versions.weights[:, model.atoms :] != 0) != (model.links[unit] != 0)
    for index in np.flatnonzero(relinked.any(axis=1)):
        edited = replace(model, weights=model.weights.copy())
        edited.weights[unit] = versions.weights[index]
        added[index], now = edited.literals - literals, edited.alive
        longer = objective.length(edited, now & ~alive) - objective.length(model, alive & ~now)
        prices[index] = objective.price * longer
    too_long = (added > max(objective.max_literals - literals, 0)) | (
        sizes > max(objective.max_rule_literals, size)
    )
    # A hidden unit goes when its user drops it, and must not stay behind as a constant.
    return np.where(too_long | ((sizes == 0) & ~model.kept[unit]), np.inf, prices)


def _moves(forward: Pass, unit: int, objective: Objective) -> Iterator[Move]:
    """The moves that look most promising, from a table of each row's loss under each shift."""
    model = forward.model
    weights, members = model.weights[unit], model.members(unit)
    shifts = np.arange(-2 * _REACH, 2 * _REACH + 1, dtype=np.float32)[:, None]
    table = forward.losses_with(
        unit, forward.scores[unit] + shifts * np.float32(model.confidence[unit])
    )
    table -= table[2 * _REACH].copy()
    prices = _StepPrices(forward, unit, objective)
    room = min(objective.max_literals - model.literals, objective.max_rule_literals - len(members))
    yield from ((weights, lift) for lift in (-1, 1))
    yield from prices.cheapest(weights, table[2 * _REACH + _SHIFTS], _SHORTLIST, add=room > 0)
    droppable = members[(model.low[unit, members] <= 0) & (model.high[unit, members] >= 0)]
    sources, drops = forward.sources(droppable), []
    for member, values in zip(droppable.tolist(), sources, strict=True):
        weight = int(weights[member])
        lifts = np.arange(min(weight, 0), max(weight, 0) + 1)
        on, off = (table.take(2 * _REACH + lifts - w, axis=0, mode="clip") for w in (weight, 0))
        costs = (on - off) @ values + off.sum(axis=1)
        drops.append((float(costs.min()), member, values, int(lifts[costs.argmin()])))
    drops.sort(key=lambda drop: drop[0])
    for rank, (_, member, values, lift) in enumerate(drops):
        without = weights * (np.arange(len(weights)) != member)
        if rank < _SHORTLIST or member >= model.atoms:
            yield without, lift
        if rank < _SWAPS:
            rows = 2 * _REACH + lift + _SHIFTS
            on, off = (table.take(rows - w, axis=0, mode="clip") for w in (int(weights[member]), 0))
            swaps = prices.cheapest(without, off + values * (on - off), 1, add=True, but=member)
            yield from ((swapped, lift + more) for swapped, more in swaps)


class _StepPrices:
    """Prices a step of every size in every weight of a unit, with one matrix product."""

    def __init__(self, forward: Pass, unit: int, objective: Objective) -> None:
        self._forward, model = forward, forward.model
        steps = np.arange(-2 * _REACH, 2 * _REACH + 1)[:, None]
        after = model.weights[unit] + steps
        longer = objective.member_lengths(unit, after)
        longer -= objective.member_lengths(unit, model.weights[unit])
        barred = (after < model.low[unit]) | (after > model.high[unit]) | (steps == 0)
        barred[:, model.atoms :] |= ~model.weights[: model.hidden].any(axis=1)
        # By the shift of the rows on which the source holds, then by that of the others.
        self._prices = np.where(barred, np.inf, objective.price * longer)[
            _SHIFTS[:, None] - _SHIFTS + 2 * _REACH
        ]

    def cheapest(
        self, weights: Floats, table: Floats, count: int, *, add: bool, but: int | None = None
    ) -> Iterator[Move]:
        """The best steps, given each row's change in loss under each of the shifts."""
        holding = self._forward.times_sources(table)
        costs = holding[:, None] + (table.sum(axis=1, keepdims=True) - holding) + self._prices
        costs = costs.reshape(-1, len(weights))
        best = costs.min(axis=0)
        if not add:
            best[weights == 0] = np.inf
        if but is not None:
            best[but] = np.inf
        for source in np.argsort(best, kind="stable")[:count]:
            if np.isfinite(best[source]):
                on, off = _SHIFTS[list(divmod(int(costs[:, source].argmin()), len(_SHIFTS)))]
                stepped = weights.copy()
                stepped[source] += on - off
                yield stepped, float(off)
