"""A network with a hidden layer, trained densely and pruned gradually. Its units become rules."""

from __future__ import annotations

from itertools import cycle, islice

import numpy as np

from mofn.engine.fitting.dataset import Dataset
from mofn.engine.fitting.heads import Heads
from mofn.engine.fitting.model import Pass, RuleNetwork
from mofn.engine.fitting.objective import Objective
from mofn.engine.fitting.simplify import without_idle_units
from mofn.engine.numeric import Floats, Indices

_BATCH = 256
_MEAN_RATE, _SQUARE_RATE = 0.1, 0.01  # Adam's 1 - beta
_FIRST_CUT, _LAST_CUT = 0.1, 0.75  # the shares of the steps between which it is pruned


def graded_network(
    data: Dataset, heads: Heads, objective: Objective, size: int, rng: np.random.Generator
) -> RuleNetwork:
    """Train under a lasso, while the weights that matter least go until `size` are left."""
    config, model = objective.config, _random(heads, objective, size, rng)
    steps = config.steps_per_literal * int(np.clip(size, 60, 1000))
    peak, lasso = config.rate * min(1, (300 / size) ** 0.5), config.lasso / max(size, 100)
    parts = np.array_split(rng.permutation(len(data)), -(-len(data) // _BATCH))
    batches = [data.take(rows, data.weights[rows] * (len(parts) / data.total)) for rows in parts]
    trainer = _Trainer(model, data)
    surplus = max(len(trainer.units) / size, 1)
    for step, batch in enumerate(islice(cycle(batches), steps), start=1):
        progress = step / steps
        rate = peak * min(1, step / 20, (1 - progress) / (1 - _LAST_CUT))
        trainer.descend(batch, rate, lasso * min(1, 8 * progress) * (progress < _LAST_CUT))
        if progress > _FIRST_CUT and step % (steps // 100) == 0:
            slack = surplus ** (max(_LAST_CUT - progress, 0) / (_LAST_CUT - _FIRST_CUT)) ** 2
            trainer.prune(slack * size, slack * objective.max_rule_literals)
    return without_idle_units(model)


class _Trainer:
    """Adam on the weights that are left, which are listed by their `units` and `sources`."""

    def __init__(self, model: RuleNetwork, data: Dataset) -> None:
        self._model, (self.units, self.sources) = model, np.nonzero(model.low < model.high)
        # Steps are taken as if the sources were centred, which frees the weights from the bias.
        self._centre = np.append(data.atoms @ data.weights / data.total, [0.5] * model.hidden)
        model.bias -= model.weights @ self._centre
        self._moments, self._steps = np.zeros((2, len(self.units) + len(model.bias))), 0

    def descend(self, batch: Dataset, rate: float, lasso: float) -> None:
        """One step, in which each weight w costs `lasso * log(1 + |w|)`."""
        model, units, sources, (mean, square) = self._model, self.units, self.sources, self._moments
        forward, count = Pass(model, batch), len(units)
        pushes = (errors := forward.gradient()).sum(axis=1)
        slopes = forward.times_sources(errors)[units, sources]
        slopes = np.append(slopes - pushes[units] * self._centre[sources], pushes)
        self._steps += 1
        mean += _MEAN_RATE * (slopes - mean)
        square += max(_SQUARE_RATE, 1 / self._steps) * (slopes**2 - square)
        reach = rate / np.sqrt(square + 1e-14)
        model.bias -= (reach * mean)[count:]
        weights = model.weights[units, sources] - (reach * mean)[:count]
        sizes = np.abs(weights) - lasso * reach[:count] / (1 + np.abs(weights))
        bounds = np.where(weights > 0, model.high[units, sources], model.low[units, sources])
        self._move(np.copysign(sizes.clip(min=0), weights) * (bounds != 0))

    def prune(self, literals: float, rule_literals: float) -> None:
        """Keep the weights that would be missed most. Adam's mean square stands for curvature."""
        weights, units = self._model.weights[self.units, self.sources], self.units
        harms = weights**2 * self._moments[1, : len(units)] * self._model.alive[units]
        harms[_ranks(harms, units) + 1 > rule_literals] = -1
        kept = (_ranks(harms, 0 * units) + 1 <= literals) & (harms >= 0)
        self._move(weights * kept)
        self.units, self.sources = units[kept], self.sources[kept]
        self._moments = self._moments[:, np.append(kept, np.ones(len(self._model.bias), bool))]

    def _move(self, weights: Floats) -> None:
        model, places = self._model, (self.units, self.sources)
        shifts = (weights - model.weights[places]) * self._centre[self.sources]
        model.weights[places] = weights
        model.bias -= np.bincount(self.units, shifts, len(model.bias))


def _random(heads: Heads, objective: Objective, size: int, rng: np.random.Generator) -> RuleNetwork:
    """Hidden units with random weights, then the concepts and the outputs."""
    width, outputs = int(np.clip(size // 8, 16, 96)), len(heads.output_keys)
    depths = [0] * width + [depth for _, depth in heads.concepts]
    depths += [1 + max(depths)] * outputs
    model = RuleNetwork.blank(
        depths, np.arange(len(depths)) >= width, objective.signs, objective.max_weight
    )
    model.weights[:width] = rng.normal(0, 2.5 / model.atoms**0.5, model.weights[:width].shape)
    model.links[-outputs:] = rng.normal(0, 0.5, (outputs, model.hidden))
    model.weights *= np.where(model.weights > 0, model.high, model.low) != 0
    return model


def _ranks(values: Floats, groups: Indices) -> Indices:
    """Each value's place in its group, from 0 for the greatest. The groups are in order."""
    return np.argsort(np.lexsort([-values, groups])) - groups.searchsorted(groups)
