"""Weighted particles on independent islands, and the estimate that they give together.

The spread between islands is the standard error: it shows bad mixing as well as bad luck.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mofn.engine.inference.response import log_sum
from mofn.engine.numeric import Array, Indices

ISLANDS = 32  # in a round
_LEAST_GOOD_ISLANDS = 24


class Estimate(NamedTuple):
    marginals: Array
    stderr: Array
    converged: bool
    note: str


class Island(NamedTuple):
    means: Array
    log_weight: float
    effective_size: float
    is_guided: bool


def islands_of(values: Array, log_weights: Array, is_guided: bool = False) -> list[Island]:
    """Sum up values (nodes, particles) by their log weights (islands, particles on each)."""
    by_island = values.reshape(len(values), *log_weights.shape)
    islands = []
    for index, logs in enumerate(log_weights):
        if np.isfinite(total := float(log_sum(logs))):
            weights = np.exp(logs - total)
            means, size = by_island[:, index] @ weights, 1 / (weights**2).sum()
            islands.append(Island(means, total, size, is_guided))
    return islands


class Pool(NamedTuple):
    """Islands averaged by their weights. `good_islands` is how many equal ones they are worth."""

    means: Array
    stderr: Array
    good_islands: float
    log_mean_weight: float

    @classmethod
    def of(cls, islands: Sequence[Island]) -> Pool:
        each, log_weights, sizes, _ = map(np.array, zip(*islands, strict=True))
        total = float(log_sum(log_weights))
        shares = np.exp(log_weights - total)
        means, good = (shares @ each).clip(0, 1), float(1 / (shares**2).sum())
        variance = shares**2 @ (each - means) ** 2 * (1 + 1 / good)
        # An event that was never seen has no spread, yet it is only known to about one sample.
        one_sample = (shares**2 / sizes).sum()
        return cls(means, np.sqrt(variance + one_sample**2), good, total - np.log(len(islands)))

    @property
    def doubt(self) -> str | None:
        are_few = self.good_islands < _LEAST_GOOD_ISLANDS
        return "a few samples carry nearly all the weight" if are_few else None

    def estimate(self, precision: float, doubt: str | None) -> Estimate:
        # Under doubt, the measured spread would promise what nothing backs.
        stderr = np.full_like(self.stderr, 0.5) if doubt else self.stderr
        converged = not doubt and self.is_within(precision)
        note = f"standard errors up to {stderr.max(initial=0):.2g}"
        if not converged:
            note = f"has not converged: {doubt or 'time ran out with ' + note}"
        return Estimate(self.means, stderr, converged, note)

    def is_within(self, precision: float) -> bool:
        return self.good_islands >= _LEAST_GOOD_ISLANDS and bool((self.stderr <= precision).all())


def resampled(log_weights: Array, rng: np.random.Generator) -> tuple[Indices, Array]:
    """The survivors of systematic resampling within each island, and its log mean weight."""
    totals, size = log_sum(log_weights, axis=1)[:, None], log_weights.shape[1]
    reached = np.cumsum(np.exp(log_weights - totals), axis=1)
    places = reached / reached[:, -1:] * size + rng.random((ISLANDS, 1))
    copies = np.diff(np.floor(places), axis=1, prepend=0).astype(np.intp)
    return np.repeat(np.arange(log_weights.size), copies.ravel()), totals - np.log(size)


def effective_share(log_weights: Array) -> float:
    """The effective sample size of these weights, as a share of their number."""
    total = log_sum(log_weights.ravel())
    if total == -np.inf:
        return 0.0
    return float(np.exp(2 * total - log_sum(2 * log_weights.ravel()))) / log_weights.size
