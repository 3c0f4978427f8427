"""What rules are fitted to: weighted rows of atoms, with target probabilities."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from mofn.engine.data.sampling import importance_sample
from mofn.engine.fitting.losses import Loss
from mofn.engine.numeric import Flags, Floats, Indices


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows run along the last axis, so that the values of one atom are contiguous.

    Attributes:
        atoms: of shape (atoms, rows). A gap has its atom's prior.
        targets: of shape (heads, rows).
        truth: like the targets, but what the confidences are calibrated to: the labels or, without
            any, the teacher's probabilities.
        weights: how many observations each row counts as.
        gains: what the hidden units' scores are multiplied by on each row. A unit that serves at
            any gain passes on yes or no, as a rule does, and not a quantity.
    """

    atoms: Floats
    targets: Floats
    truth: Floats
    weights: Floats
    gains: Floats
    made_up: Flags
    loss: Loss

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def total(self) -> float:
        return float(self.weights.sum(dtype=np.float64))

    def take(self, rows: Indices, weights: Floats) -> Dataset:
        """These rows, with other weights."""
        return replace(
            self,
            atoms=self.atoms.take(rows, axis=1),
            targets=self.targets.take(rows, axis=1),
            truth=self.truth.take(rows, axis=1),
            weights=weights.astype(np.float32),
            gains=self.gains[rows],
            made_up=self.made_up[rows],
        )

    def trusting(self, trust: float) -> Dataset:
        """The rows, with the weights of the made-up ones multiplied by this."""
        return replace(self, weights=np.where(self.made_up, trust * self.weights, self.weights))

    def matched(self, scores: Floats) -> Dataset:
        return replace(self, loss=self.loss.matched(scores, self.targets, self.weights))

    def hardest(self, scores: Floats, count: int, rng: np.random.Generator) -> Dataset:
        """About `count` rows, mostly those that the scores miss or doubt, reweighted to match."""
        if len(self) <= count:
            return self
        loss = self.matched(scores).loss
        doubt = np.abs(loss.gradient(scores, self.targets)) + loss.hessian(scores / 2, self.targets)
        need = doubt.sum(axis=0) * self.weights
        need += self.weights * (need.sum() / self.total / 2 + 1e-9)
        rows, chances = importance_sample(need, count, rng)
        return self.take(rows, self.weights[rows] / chances)


class Fold(NamedTuple):
    train: Dataset
    validation: Dataset


def joined(first: Dataset, second: Dataset) -> Dataset:
    """The rows of both."""
    names = ("atoms", "targets", "truth", "weights", "gains", "made_up")
    arrays: dict[str, Any] = {n: np.hstack([getattr(first, n), getattr(second, n)]) for n in names}
    return replace(first, **arrays)
