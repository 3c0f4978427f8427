"""The counts of a batch of gates: their means, and their whole distributions."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mofn.engine.inference.forward.plan import WIDEST_DENSE_COUNT, Batch
from mofn.engine.inference.response import Numbers, chunks
from mofn.engine.numeric import Array

MOST_COUNT_VALUES = 2**16
_CACHE_CELLS = 2**16
_SPREAD_CELLS = 2**18
_LONG_RUN = 4200  # NumPy copies a broadcast operand whose runs are shorter than about this


class Spread(NamedTuple):
    """The distribution of the excess of some gates of a batch, as (values, gates, rows).

    If there is a `rest`, the distribution is the convolution of `chances` with it.
    """

    gates: slice
    excess: Numbers
    chances: Array
    rest: Array | None = None
    is_rounded: bool = False

    def mean_of(self, answers: Array) -> Array:
        """The expectation (gates, rows) of answers that are given for each value of the excess."""
        if self.rest is not None:
            sums = np.add.outer(np.arange(len(self.chances)), np.arange(len(self.rest)))
            by_sum = answers[:, :, 0].T.take(sums, axis=1)
            answers = (by_sum @ self.rest.swapaxes(0, 1)).swapaxes(0, 1)
        return np.asarray(np.einsum("k...,k...", self.chances, answers))


def mean_counts(batch: Batch, pool: Numbers) -> Numbers:
    """The expected count (gates, rows); from a pool of bits, the count itself in small integers."""
    dtype = pool.dtype if pool.dtype.kind == "f" else np.min_scalar_type(batch.top)
    counts = np.zeros((len(batch.gates), pool.shape[1]), dtype)
    for terms in batch.terms:
        for column, shift in enumerate(terms.shifts[1:], start=1):
            rows = terms.rows[:, column]
            if counts.size * len(rows) <= _CACHE_CELLS:
                part = pool[rows].sum(axis=0, dtype=dtype)
            else:
                part = np.zeros_like(counts)
                for term in rows:
                    part += pool[term]
            counts += part * dtype.type(shift)
    return counts


def single_spreads(batch: Batch, pool: Array) -> Iterator[dict[int, float]]:
    """For a single row, the probability of each of a gate's counts. On a few, NumPy is slower."""
    outer, inner, shifts = (numbers.tolist() for numbers in batch.ragged[:3])
    chances = pool[batch.ragged.rows, 0].tolist()
    for start, end in pairwise(outer):
        counts = {0: 1.0}
        for first, last in pairwise(inner[start : end + 1]):
            before, counts = counts, {}
            for entry in range(first, last):
                if chance := chances[entry]:
                    for count, so_far in before.items():
                        count += shifts[entry]
                        counts[count] = counts.get(count, 0.0) + so_far * chance
        yield counts


def spreads(batch: Batch, pool: Array, *, shared_values: bool = False) -> Iterator[Spread]:
    """The distribution of each gate's excess, a few gates at a time so as to stay in the cache.

    Only uncertain terms cost anything, unless all rows must have `shared_values` of the excess.
    """
    if batch.top > WIDEST_DENSE_COUNT:
        yield from (_listed_spread(batch, pool, gate) for gate in range(len(batch.gates)))
        return
    rows = pool.shape[1]
    step = max(1, min(_LONG_RUN // rows + 1, _SPREAD_CELLS // ((batch.top + 1) * rows)))
    for gates in chunks(len(batch.gates), step):
        floor, uncertain = batch.floor[gates], []
        for terms in batch.terms:
            chances = pool[terms.rows[:, :, gates]]
            if not shared_values or rows == 1:
                settled, chances = _without_certain(terms.shifts, chances)
                floor = floor + settled
            uncertain.append((terms.shifts, chances))
        shape = len(floor), rows
        if shared_values or floor.shape[1] > 1 or rows < batch.top:
            chances = _convolve(uncertain, batch.top, shape)
            yield Spread(gates, floor + np.arange(len(chances))[:, None, None], chances)
            continue
        # Two halves take half the work of the whole, and one matrix product joins them.
        chances, rest = (
            _convolve([(shifts, part[half::2]) for shifts, part in uncertain], batch.top, shape)
            for half in (0, 1)
        )
        excess = floor + np.arange(len(chances) + len(rest) - 1)[:, None, None]
        yield Spread(gates, excess, chances, rest)


def _without_certain(shifts: tuple[int, ...], chances: Array) -> tuple[Numbers | int, Array]:
    """What the certain terms add, and the others moved to the front of a shorter array."""
    if chances[:, :, :, 0].all():  # a glance at one row saves the search in the usual dense case
        return 0, chances
    possible = chances > 0
    is_open = possible.sum(axis=1, dtype=np.uint16) > 1
    most = int(is_open.sum(axis=0).max())
    if most > 0.75 * len(chances):
        return 0, chances
    settled = sum(s * (possible[:, i] & ~is_open).sum(axis=0) for i, s in enumerate(shifts) if s)
    order = np.argsort(~is_open, axis=0, kind="stable")[:most, None]
    adds_nothing = (np.array(shifts) == 0)[:, None, None]
    kept = np.take_along_axis(is_open[:, None], order, axis=0)
    return settled, np.where(kept, np.take_along_axis(chances, order, axis=0), adds_nothing)


def _convolve(
    terms: list[tuple[tuple[int, ...], Array]], top: int, shape: tuple[int, int]
) -> Array:
    """The distribution of a sum of independent terms. Only sums and products: tails stay right."""
    width = 1 + min(top, sum(shifts[-1] * len(chances) for shifts, chances in terms))
    counts = np.zeros((width, *shape))
    # Starting from the chance that no term adds anything, and going on in odds against that, saves
    # a third of the work. It needs that chance to be far from underflow.
    nothing = math.prod((chances[:, 0].prod(axis=0) for _, chances in terms), start=np.ones(shape))
    in_odds = nothing.min() > 1e-50
    counts[0] = nothing if in_odds else 1.0
    reached = 1
    for shifts, chances in terms:
        for term in chances / chances[:, :1] if in_odds else chances:
            moves = [
                (shift, counts[: max(0, min(reached, width - shift))] * chance)
                for shift, chance in zip(shifts[1:], term[1:], strict=True)
            ]
            if not in_odds:
                counts[:reached] *= term[0]
            for shift, moved in moves:
                counts[shift : shift + len(moved)] += moved
            reached = min(reached + shifts[-1], width)
    return counts


def _listed_spread(batch: Batch, pool: Array, gate: int) -> Spread:
    """One gate on one row. If its count can take too many values, neighbours are merged."""
    values: Array = batch.floor[gate].astype(np.float64)
    chances: Numbers = np.ones(1)
    is_rounded = False
    for terms in batch.terms:
        shifts, rows = np.array(terms.shifts), pool[terms.rows[:, :, gate], 0]
        is_open = np.count_nonzero(rows, axis=1) > 1
        values = values + ((rows[~is_open] > 0) @ shifts).sum()
        for term in rows[is_open]:
            values, index = np.unique(np.add.outer(shifts, values).ravel(), return_inverse=True)
            chances = np.bincount(index, np.multiply.outer(term, chances).ravel()).astype(float)
            values, chances = values[chances > 0], chances[chances > 0]
            if len(values) > MOST_COUNT_VALUES:
                values, chances, is_rounded = *_merged(values, chances), True
    values, chances = values[:, None, None], chances[:, None, None]
    return Spread(slice(gate, gate + 1), values, chances, is_rounded=is_rounded)


def _merged(values: Array, chances: Array) -> tuple[Array, Array]:
    """The distribution in equal bins, each at its own mean."""
    bins = np.round((values - values[0]) / np.ptp(values) * (MOST_COUNT_VALUES // 8))
    starts = np.flatnonzero(np.diff(bins, prepend=-1))
    totals = np.add.reduceat(chances, starts)
    return np.round(np.add.reduceat(chances * values, starts) / totals), totals
