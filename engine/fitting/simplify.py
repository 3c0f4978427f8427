"""Rewriting a network more plainly, without changing what it computes as logic."""

from __future__ import annotations

import numpy as np

from mofn.engine.data.encoder import Encoder
from mofn.engine.fitting.dataset import Dataset
from mofn.engine.fitting.losses import logistic
from mofn.engine.fitting.model import Pass, RuleNetwork
from mofn.engine.numeric import Flags, Floats


def simplify(model: RuleNetwork, encoder: Encoder) -> RuleNetwork:
    """A quantised network with as few literals, and then as few negations, as rewriting gives."""
    model = shorten_categories(without_idle_units(model.copy()), encoder)
    for unit in np.flatnonzero(~model.kept).tolist():
        if np.sign(model.weights[unit]).sum() + np.sign(model.links[:, unit]).sum() < 0:
            negate(model, unit)
    return shorten_categories(model, encoder)


def lighten(model: RuleNetwork, data: Dataset, units: Flags) -> RuleNetwork:
    """Lower the weights of these units wherever they still fire on the same rows."""
    model = model.copy()
    for unit in np.flatnonzero(units & (np.abs(model.weights) > 1).any(axis=1)).tolist():
        members = model.members(unit)
        sources = Pass(model, data).sources(members).round()
        fires = model.weights[unit, members] @ sources + model.bias[unit] > 0
        for kept in (np.zeros(len(members)), *(1 - np.eye(len(members)))):  # all at once, then each
            own = model.weights[unit, members]
            lighter = np.where(kept, own, np.sign(own))
            counts = lighter @ sources
            if fires.any() and counts[~fires].max(initial=-np.inf) < counts[fires].min():
                model.weights[unit, members], model.bias[unit] = lighter, 0.5 - counts[fires].min()
                model.confidence[unit] *= np.abs(own).sum() / np.abs(lighter).sum()
    return model


def negate(model: RuleNetwork, unit: int) -> None:
    """Make a hidden unit fire where it did not, and its users count it negated, in place."""
    model.weights[unit] *= -1
    model.bias[unit] *= -1
    model.bias += model.links[:, unit]
    model.links[:, unit] *= -1


def without_idle_units(model: RuleNetwork) -> RuleNetwork:
    """Delete hidden units that are unused or constant, and bypass those with one member."""
    for unit in np.flatnonzero(~model.kept).tolist():
        if len(model.members(unit)) <= 1:
            _bypass(model, unit)
    return model.only(model.alive)


def _bypass(model: RuleNetwork, unit: int) -> None:
    """Feed a unit's users from its only source instead, unless a weight would grow too heavy."""
    source = int(np.abs(model.weights[unit]).argmax())
    ends = model.bias[unit] + np.array([0, model.weights[unit, source]])
    off, on = 1.0 * (ends > 0) if model.quantised[unit] else logistic(ends)
    uses = model.links[:, unit]
    merged = model.weights[:, source] + uses * (on - off)
    beyond = (merged < model.low[:, source]) | (merged > model.high[:, source])
    if not (beyond & model.quantised).any():
        model.weights[:, source] = merged
        model.bias += uses * off
        uses[:] = 0


def shorten_categories(model: RuleNetwork, encoder: Encoder) -> RuleNetwork:
    """Write most values of a category as the negated rest, in place.

    Exactly one value holds, so any number can move from all their weights into the bias.
    """
    for atoms in encoder.partitions:
        for unit in np.flatnonzero(model.weights[:, atoms].any(axis=1)):
            own, low, high = (a[unit, atoms] for a in (model.weights, model.low, model.high))
            shifts = [s for s in (0, *own) if ((low <= own - s) & (own - s <= high)).all()]
            shift = shifts[min(range(len(shifts)), key=lambda i: _plainness(own - shifts[i]))]
            model.weights[unit, atoms] -= shift
            model.bias[unit] += shift
    return model


def _plainness(weights: Floats) -> tuple[int, float, int]:
    return int(np.count_nonzero(weights)), float(np.abs(weights).sum()), int((weights < 0).sum())
