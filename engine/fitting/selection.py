"""Judging candidates on validation rows: which to take, and how sure its rules should be."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar

from mofn.engine.fitting.config import FitConfig
from mofn.engine.fitting.counts import Counts
from mofn.engine.fitting.dataset import Dataset, Fold
from mofn.engine.fitting.heads import Heads
from mofn.engine.fitting.model import RuleNetwork
from mofn.engine.numeric import Floats

log = logging.getLogger(__name__)

Model = Counts | RuleNetwork


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model of one size for every fold.

    Attributes:
        trust: what the made-up rows' weights were multiplied by.
        scores: of the outputs, on all the folds' validation rows.
        loss: the mean on those rows.
    """

    size: int
    trust: float
    models: Sequence[Model]
    scores: Floats
    loss: float


class Validator:
    """Holds the validation rows of all the folds, side by side.

    Args:
        thrift: scales the price of a literal.
    """

    def __init__(
        self, folds: Sequence[Fold], heads: Heads, config: FitConfig, thrift: float
    ) -> None:
        self.folds, self._config, self._thrift = folds, config, thrift
        self._outputs = slice(len(heads.concepts), None)
        self._heads = replace(heads, concepts=())
        # Bodies that hold where they should are worth literals, but must not sway the temperature.
        self._loss = heads.loss(config)
        self._output_loss = self._heads.loss(replace(config, reading_weight=0))
        self._weights = weights = np.concatenate([fold.validation.weights for fold in folds])
        self._shares = weights / weights.sum()
        self._targets = np.hstack([fold.validation.targets for fold in folds])
        self._truth = np.hstack([fold.validation.truth[self._outputs] for fold in folds])
        self._baseline: float | None = None

    def judge(self, size: int, trust: float, models: Sequence[Model]) -> Candidate:
        """Run each fold's model on its validation rows, and keep the result."""
        pairs = zip(models, self.folds, strict=True)
        scores = np.hstack([model.scores(fold.validation) for model, fold in pairs])
        losses = self._losses(scores, self._targets, self._weights)
        judged = Candidate(size, trust, models, scores[self._outputs], float(losses @ self._shares))
        self._baseline = self._baseline or judged.loss
        log.debug("%s of %d at trust %g: %.4f", type(models[0]).__name__, size, trust, judged.loss)
        return judged

    def gain(self, candidate: Candidate) -> float:
        """The loss that it saves on the first candidate, which has no literals."""
        return (self._baseline or 0) - candidate.loss

    def choose(self, candidates: Sequence[Candidate]) -> Candidate:
        """The least loss, once length is charged a share of the gain, or what luck would give."""
        config, gain = self._config, max(0, *map(self.gain, candidates))
        rows = float(self._weights.sum())
        price = max(config.literal_share * gain, config.luck / rows)

        def cost(candidate: Candidate) -> float:
            doublings = config.doubling_share * gain * math.log2(max(candidate.size, 1))
            doubt = config.doubt * (candidate.trust != config.trusts[0]) / rows
            return candidate.loss + self._thrift * (price * candidate.size + doublings) + doubt

        return min(candidates, key=cost)

    def temperature(self, candidate: Candidate, model: RuleNetwork, data: Dataset) -> float:
        """What a candidate's final confidences should be multiplied by: temperature scaling.

        One factor fits them to their own rows, and one undoes the optimism that the folds showed.
        """
        scores, data = model.scores(data)[self._outputs], data.trusting(candidate.trust)
        unseen = self._best_factor(candidate.scores, self._truth, self._weights)
        own = self._best_factor(scores, data.truth[self._outputs], data.weights)
        return own * math.pow(unseen, self._config.optimism)

    def _losses(self, scores: Floats, targets: Floats, weights: Floats) -> Floats:
        """Calibration comes last, so a model must not lose for being too sure or too unsure."""
        scaled, outputs = scores.copy(), self._outputs
        scaled[outputs] *= self._best_factor(scores[outputs], targets[outputs], weights)
        return self._loss.matched(scaled, targets, weights).value(scaled, targets)

    def _best_factor(self, scores: Floats, targets: Floats, weights: Floats) -> float:
        """The likeliest, under a prior that is near 1 but gives way to a class without errors."""

        def cost(log_factor: float) -> float:
            prior = 2 * math.log1p((log_factor / self._config.calibration_spread) ** 2 / 3)
            scaled = scores * math.exp(log_factor)
            losses = self._output_loss.matched(scaled, targets, weights).value(scaled, targets)
            return float(losses @ weights) + prior

        return math.exp(minimize_scalar(cost, bounds=(-3, 2), options={"xatol": 0.01}).x)
