"""The best real weights and confidences for a network's members."""

from __future__ import annotations

import numpy as np
from scipy.optimize import Bounds, minimize

from mofn.engine.fitting.dataset import Dataset
from mofn.engine.fitting.model import HARD, Pass, RuleNetwork
from mofn.engine.fitting.objective import Objective
from mofn.engine.numeric import Floats


def optimise(model: RuleNetwork, data: Dataset, objective: Objective, steps: int) -> float:
    """Lower the loss and the ridge by L-BFGS, in place, and return their sum.

    A quantised unit changes only its confidence, and no weight takes a forbidden sign.
    """
    real, ridge = ~model.quantised, objective.ridge(model)
    whole = np.flatnonzero(model.quantised & (model.confidence > 0) & (model.confidence < HARD))
    free = np.nonzero(model.weights * real[:, None])
    forward = Pass(model, data)
    # It converges far sooner on centred sources, and with each step scaled by its curvature.
    curvature = forward.hessian() + 1e-6
    totals = curvature.sum(axis=1)
    centres = np.zeros_like(model.weights)
    centres[free] = (forward.times_sources(curvature) / totals[:, None])[free]
    counts = forward.scores[whole] / model.confidence[whole, None]
    by_weight = (centres * (1 - centres) * totals[:, None] + ridge[:, None])[free]
    by_confidence = (curvature[whole] * counts**2).sum(axis=1)
    scales = np.concatenate([by_weight, totals[real], by_confidence]).clip(min=1) ** 0.5

    def cost(point: Floats) -> tuple[float, Floats]:
        parts = np.split(point / scales, [len(by_weight), len(scales) - len(whole)])
        model.weights[free], model.bias[real], model.confidence[whole] = parts
        model.bias -= np.einsum("us,us->u", model.weights, centres)
        forward.update()
        errors, squares = forward.gradient(), np.square(model.weights).sum(axis=1)
        pushes, confidence = errors.sum(axis=1), model.confidence
        slopes = ridge[:, None] * model.weights - pushes[:, None] * centres
        slopes[real] += forward.times_sources(errors[real])
        stretch = (errors * forward.scores).sum(axis=1) + ridge * confidence**2 * squares
        gradient = np.concatenate([slopes[free], pushes[real], stretch[whole] / confidence[whole]])
        return forward.loss() + float(ridge @ (confidence**2 * squares)) / 2, gradient / scales

    bias = (model.bias + np.einsum("us,us->u", model.weights, centres))[real]
    start = np.concatenate([model.weights[free], bias, model.confidence[whole]])
    signs = np.where([model.low[free] < 0, model.high[free] > 0], [[-np.inf], [np.inf]], 0)
    bounds = [*signs.T, *[(-np.inf, np.inf)] * len(bias)]
    bounds += map(objective.confidence_bounds, whole.tolist())
    if steps and len(start):
        scaled = Bounds(*np.transpose(bounds) * scales)
        start = (
            minimize(
                cost,
                start * scales,
                jac=True,
                bounds=scaled,
                options={"maxiter": steps, "ftol": 1e-6},
            ).x
            / scales
        )
    return cost(start * scales)[0]
