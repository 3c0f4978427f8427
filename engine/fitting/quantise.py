"""Turning real weights into a confidence times small whole numbers."""

from __future__ import annotations

import numpy as np

from mofn.engine.fitting.dataset import Dataset
from mofn.engine.fitting.model import Pass, RuleNetwork
from mofn.engine.fitting.objective import Objective
from mofn.engine.fitting.optimise import optimise
from mofn.engine.fitting.search import Versions
from mofn.engine.numeric import Floats

_SCALES, _SHORTLIST, _GROUPS = 256, 10, 8


def quantise(model: RuleNetwork, data: Dataset, objective: Objective) -> RuleNetwork:
    """Round a few units at a time, from the outputs down, while the others make up for it."""
    model, config = model.copy(), objective.config
    waiting = np.flatnonzero(~model.quantised)[::-1]
    for group in np.array_split(waiting, min(_GROUPS, len(waiting)) or 1):
        forward = Pass(model, data)
        curvature = forward.hessian()
        for unit in group.tolist():
            round_unit(forward, unit, curvature[unit], objective)
            forward.update()
        optimise(model, data, objective, config.steps)
    return model


def round_unit(forward: Pass, unit: int, curvature: Floats, objective: Objective) -> None:
    """Give a unit the best of its roundings at a range of scales, in place."""
    model, members = forward.model, forward.model.members(unit)
    scaled = np.vstack([forward.sources(members), np.ones_like(curvature)]) * np.sqrt(curvature)
    hessian = (scaled @ scaled.T).astype(np.float64)
    hessian += np.diag(objective.ridge(model)[unit] + 1e-4 * hessian.diagonal())
    real = np.append(model.weights[unit, members], model.bias[unit])
    low, high = model.low[unit, members], model.high[unit, members]
    largest = np.abs(real[:-1]).max(initial=0) or max(abs(real[-1]), 1e-3)
    heaviest = max(-low.min(initial=-1), high.max(initial=1))
    scales = np.geomspace(1.5 * largest, largest / (2 * heaviest + 1), _SCALES)
    points = _nearest_planes(real, hessian, scales, low, high)
    if not objective.ordered:
        points[:, -1] = np.floor(points[:, -1]) + 0.5
    if objective.compete and unit >= model.hidden and len(members):  # M must be within reach
        reached = np.floor((points[:, :-1] @ forward.sources(members)).max(axis=1) + 0.01)
        points[:, -1] = np.maximum(points[:, -1], 0.5 - reached)
    points = np.unique(points.round(1), axis=0)
    along, squares = points @ hessian @ real, np.einsum("vi,vi->v", points @ hessian, points)
    confidence = (along / squares).clip(*objective.confidence_bounds(unit))
    weights = np.zeros((len(points), model.weights.shape[1]))
    weights[:, members] = points[:, :-1]
    # The quadratic makes a shortlist, and the loss itself decides.
    estimates = confidence * (confidence * squares / 2 - along)
    estimates += objective.price * objective.member_lengths(unit, weights).sum(axis=1)
    best = np.argsort(estimates, kind="stable")[:_SHORTLIST]
    model.quantised[unit] = True
    versions = Versions(unit, weights[best], points[best, -1], confidence[best])
    versions.apply(model, int(versions.costs(forward, objective).argmin()))


def _nearest_planes(
    real: Floats, hessian: Floats, scales: Floats, low: Floats, high: Floats
) -> Floats:
    """Babai's rounding at each scale: the lighter weights make up for the heavier ones' errors.

    The last coordinate is the bias, which is left real.
    """
    order = np.append(np.argsort(-np.abs(real[:-1]), kind="stable"), len(real) - 1)
    carry = np.linalg.cholesky(np.linalg.inv(hessian[np.ix_(order, order)]))
    points = real[order] / scales[:, None]
    for i, member in enumerate(order[:-1]):
        nearest = np.clip(np.rint(points[:, i]), low[member], high[member])
        points -= ((points[:, i] - nearest) / carry[i, i])[:, None] * carry[:, i]
        points[:, i] = nearest + 0.0  # not -0.0
    return np.asarray(points[:, np.argsort(order)])
