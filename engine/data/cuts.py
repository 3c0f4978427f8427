"""What a column tells of the target: where to cut it, and whether its order and gaps matter."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri, xlogy

from mofn.engine.numeric import Flags, Floats, Indices, roundest, totals

# A cut may move to a rounder place that explains the target worse by these nats, or by this share
# of what it explains or leaves unexplained, whichever is less.
_ROUNDING_LOSS, _ROUNDING_SHARE = 1.5, 0.05
_QUARTILE_SLACK = 0.15  # the share of its smaller side by which a quartile may move to be round
_MOST_PLACES = 4096
_CHANCE, _GAP_CHANCE = 0.001, 1e-4
_GAP_SHARE = 0.002  # of the target's entropy: on a long table, any trifle is beyond chance
_CUTS_IN_ALL, _FEWEST_CUTS, _MOST_CUTS = 800, 3, 19
_FEWEST_ROWS = 20  # in an interval that is cut though the target does not ask for it


@dataclass(frozen=True)
class _Interval:
    """Rising values in groups: each group's least and greatest value, and its rows by class."""

    lows: Floats
    highs: Floats
    counts: Floats

    def __getitem__(self, part: slice) -> "_Interval":
        return _Interval(self.lows[part], self.highs[part], self.counts[part])

    @cached_property
    def gains(self) -> Floats:
        """The log-likelihood of the target that a cut after each group but the last would add."""
        below, whole = self.counts.cumsum(axis=0)[:-1], self.counts.sum(axis=0)
        return log_likelihood(below) + log_likelihood(whole - below) - log_likelihood(whole)

    @cached_property
    def telling(self) -> float:
        """The best gain if it is more than chance would give, else 0."""
        freedom = max(1, int(np.count_nonzero(self.counts.sum(axis=0))) - 1)
        best = float(self.gains.max())
        return best if 2 * best > chdtri(freedom, _CHANCE) else 0.0

    def cut(self, *, for_target: bool) -> float:
        """The roundest number among the places that are about as good as the best."""
        if for_target:
            unexplained = -float(log_likelihood(self.counts.sum(axis=0))) - self.telling
            merit = self.gains
            slack = max(_ROUNDING_LOSS, _ROUNDING_SHARE * min(self.telling, unexplained))
        else:
            sizes = self.counts.sum(axis=1).cumsum()
            merit, slack = -np.abs(sizes[:-1] / sizes[-1] - 0.5), 0.1
        cut = self.roundest_within(merit, slack)
        if _digits(cut) > 2:  # a third digit has to earn more
            cut = min(cut, self.roundest_within(merit, 3 * slack), key=_digits)
        return cut

    def roundest_within(self, merit: Floats, slack: float) -> float:
        good = np.flatnonzero(merit >= merit.max() - slack)
        runs = np.split(good, np.flatnonzero(np.diff(good) > 1) + 1)
        runs.sort(key=lambda run: -merit[run].max())
        return min((roundest(self.highs[r[0]], self.lows[r[-1] + 1]) for r in runs), key=_digits)

    def split(self, cut: float) -> list["_Interval"]:
        """The parts on each side of a cut that could be cut again."""
        at = np.clip(self.lows.searchsorted(self.lows.dtype.type(cut)), 1, len(self.lows) - 1)
        return [part for part in (self[:at], self[at:]) if len(part.lows) > 1]


def cuts_each(numbers: int) -> int:
    """How many cuts to propose for each of so many numbers."""
    return int(np.clip(_CUTS_IN_ALL // max(numbers, 1), _FEWEST_CUTS, _MOST_CUTS))


def choose_cuts(numbers: Floats, labels: Indices, weights: Floats, most: int) -> list[float]:
    """Up to `most` round cuts for numbers with gaps: where the class changes, and then evenly.

    Cuts that say nothing about the class alone are made too, since they may with other columns.

    >>> ages = np.arange(20.0, 70.0)
    >>> choose_cuts(ages, (ages >= 37).astype(int), np.ones(50), 3)
    [37.0, 50.0, 60.0]
    """
    whole = _grouped(numbers, labels, weights)
    open_, cuts = [whole] if len(whole.lows) > 1 else [], set[float]()
    while open_ and len(cuts) < most:
        index = max(range(len(open_)), key=lambda i: (open_[i].telling, open_[i].counts.sum()))
        interval = open_.pop(index)
        is_worth_a_cut = interval.telling or interval.counts.sum() >= _FEWEST_ROWS
        if len(cuts) >= _FEWEST_CUTS and not is_worth_a_cut:
            break
        cuts.add(cut := interval.cut(for_target=interval.telling > 0))
        open_ += interval.split(cut)
    return sorted(cuts)


def quartile_cuts(numbers: Floats, weights: Floats) -> list[float]:
    """Round cuts near the quartiles; fewer than three where one value has many of the rows.

    >>> quartile_cuts(np.arange(20.0, 60.0), np.ones(40))
    [30.0, 40.0, 50.0]
    >>> quartile_cuts(np.array([0.0] * 30 + [150, 900, 7000]), np.ones(33))
    [100.0]
    """
    whole = _grouped(numbers, np.zeros(len(numbers), np.intp), weights)
    below, cuts = whole.counts.cumsum()[:-1] / whole.counts.sum(), set()
    for quartile in (0.25, 0.5, 0.75) if len(below) else ():
        merit = -np.abs(below - quartile)
        best = below[merit.argmax()]
        cuts.add(whole.roundest_within(merit, _QUARTILE_SLACK * min(best, 1 - best)))
    return sorted(cuts)


def order_misleads(numbers: Floats, labels: Indices, weights: Floats) -> bool:
    """Whether the class jumps about from value to value, as it does over arbitrary codes."""
    whole = _grouped(numbers, labels, weights)
    if len(whole.lows) < 4:
        return False
    by_value = log_likelihood(whole.counts).sum() - log_likelihood(whole.counts.sum(axis=0))
    halves = whole.split(whole.lows[whole.gains.argmax() + 1])
    left = by_value - whole.gains.max() - max(half.gains.max() for half in halves)
    freedom = (len(whole.lows) - 3) * max(1, whole.counts.shape[1] - 1)
    return bool(2 * left > chdtri(freedom, _CHANCE) + by_value / 2)


def gap_tells(blank: Flags, labels: Indices, weights: Floats) -> bool:
    """Whether rows with a gap clearly differ from the others in their classes, by a G-test."""
    classes = int(labels.max(initial=0)) + 1
    counts = totals(blank * classes + labels, weights, 2 * classes).reshape(2, classes)
    counts *= min(1, len(labels) / counts.sum())
    entropy = -log_likelihood(counts.sum(axis=0))
    gain = log_likelihood(counts).sum() + entropy
    return bool(gain > max(chdtri(max(classes - 1, 1), _GAP_CHANCE) / 2, _GAP_SHARE * entropy))


def _digits(number: float) -> int:
    return len(f"{abs(number):e}".partition("e")[0].replace(".", "").rstrip("0"))


def _grouped(numbers: Floats, labels: Indices, weights: Floats) -> _Interval:
    known = ~np.isnan(numbers)
    values, groups = np.unique(numbers[known], return_inverse=True)
    step = -(-len(values) // _MOST_PLACES) or 1
    lows = values[::step]
    highs = values[np.minimum(np.arange(len(lows)) * step + step, len(values)) - 1]
    classes = int(labels.max(initial=0)) + 1
    counts = totals(groups // step * classes + labels[known], weights[known], len(lows) * classes)
    return _Interval(lows, highs, counts.reshape(-1, classes))


def log_likelihood(counts: Floats) -> Floats:
    """The log-likelihood of classes with these counts (last axis) under their own shares."""
    sizes = counts.sum(axis=-1)
    likelihood: Floats = xlogy(counts, counts).sum(axis=-1) - xlogy(sizes, sizes)
    return likelihood
