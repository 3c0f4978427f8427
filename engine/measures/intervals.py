"""95% intervals, from how far each row, or each group of rows, moves a figure.

That is the infinitesimal jackknife: what resampling the rows or the groups would find, in one pass
and with no seed. A row's influence is its share of the weight times the figure's derivative by it.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from mofn.engine.numeric import Flags, Floats, Indices, totals
from mofn.kb.score import Score

RECALL = "recall of "
_UPPER = 0.975


class Estimate(NamedTuple):
    """A figure and its interval, whose ends are infinite if the rows cannot give one."""

    value: float
    low: float
    high: float


Estimates = dict[str, Estimate | None]  # by the names of a score's figures


class Sampling:
    """Weighted rows that were drawn one by one, or in groups."""

    def __init__(self, weights: Floats, groups: Indices | None = None) -> None:
        self._weights, self.shares = weights, weights / weights.sum()
        self._groups = None if groups is None else np.unique(groups, return_inverse=True)[1]

    def share(self, hits: Flags | Floats, among: Flags | bool = True) -> Estimate:
        """Wilson's interval, for as many independent rows as would be this precise."""
        weights = self._weights * among
        value, shares = float(np.average(hits, weights=weights)), weights / weights.sum()
        units = self._by_unit(shares)
        spread = self.spread(shares * (hits - value))
        count = value * (1 - value) / spread**2 if spread > 1e-12 else 1 / (units @ units)
        z = ndtri(_UPPER) if self._groups is None else _t(self.count(among) - 1)
        return wilson(value, min(float(count), 1 / float(shares @ shares)), z)

    def mean(self, values: Floats) -> Estimate:
        value = float(self.shares @ values)
        return self.around(value, self.shares * (values - value))

    def size(self, values: Floats, scale: Floats | None = None) -> Estimate:
        """The mean error, or its ratio to the mean `scale`. It is skewed, so taken by its log."""
        scale = np.ones(len(values)) if scale is None else scale
        value = float(self.shares @ values / (self.shares @ scale))
        influence = self.shares * (values - value * scale) / (self.shares @ scale)
        factor = math.exp(min(self.margin(influence) / (value or 1), 700))
        return Estimate(value, value / factor, value * factor if factor < 1e6 else math.inf)

    def r2(self, answers: Floats, truths: Floats) -> Estimate | None:
        """The share of the truths' variance that the answers explain; None if they have none."""
        if not np.ptp(truths):
            return None
        left = self.size((truths - answers) ** 2, (truths - self.shares @ truths) ** 2)
        return Estimate(1 - left.value, 1 - left.high, 1 - left.low)

    def around(self, value: float, influence: Floats) -> Estimate:
        margin = self.margin(influence)
        return Estimate(value, value - margin, value + margin)

    def margin(self, influence: Floats) -> float:
        """Half a t interval. It is wider (Satterthwaite) if few rows carry the variance."""
        squares = self._by_unit(influence) ** 2
        count, variance = len(squares), float(squares.sum())
        if count < 2 or not variance:
            return math.inf if count < 2 else 0.0
        freedom = min(2 / max(count * np.var(squares / variance), 1e-12), count - 1)
        return _t(freedom) * math.sqrt(variance * count / (count - 1))

    def spread(self, influence: Floats) -> float:
        """The standard error."""
        return float(np.linalg.norm(self._by_unit(influence)))

    def count(self, among: Flags | bool = True) -> int:
        """How many independent rows or groups there are."""
        return int(np.count_nonzero(self._by_unit(self.shares * among)))

    def _by_unit(self, amounts: Floats) -> Floats:
        return amounts if self._groups is None else totals(self._groups, amounts)


def wilson(share: float, count: float, z: float = 1.959964) -> Estimate:
    """The score interval for a share of so many rows."""
    if math.isinf(z):
        return Estimate(share, 0, 1)
    room = z * z / count
    middle, half = share + room / 2, math.sqrt(room * share * (1 - share) + room**2 / 4)
    low, high = (middle - half) / (1 + room), (middle + half) / (1 + room)
    return Estimate(share, max(low, 0), min(high, 1))


def with_estimates(score: Score, estimates: Estimates) -> Score:
    """The score with these figures and their intervals. `recall of CLASS` goes under `recall`."""
    known = {name: own for name, own in estimates.items() if own is not None}
    intervals = score.intervals | {
        name: (float(min(low, value)), float(max(high, value)))
        for name, (value, low, high) in known.items()
        if math.isfinite(high - low)
    }
    fields: dict[str, Any] = {name: own.value for name, own in known.items()}
    recall = {n.removeprefix(RECALL): fields.pop(n) for n in known if n.startswith(RECALL)}
    return replace(score, intervals=intervals, recall=recall or score.recall, **fields)


def _t(freedom: float) -> float:
    return float(stdtrit(freedom, _UPPER)) if freedom > 0 else math.inf
