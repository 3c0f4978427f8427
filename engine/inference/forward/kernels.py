"""The inner loops of propagation, for numba. `compiled.py` prepares their arguments.

A pool's columns are taken `LANES` at a time, so their number must be a multiple of that. A term
that is certain in all the lanes costs next to nothing, so a row's profiles lie side by side.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache

from mofn.engine.inference.forward.lanes import LANES, any_above, fill, get, load, put, store
from mofn.engine.inference.forward.plan import Ragged
from mofn.engine.inference.response import Numbers
from mofn.engine.numeric import Array, Floats, Indices

_Function = TypeVar("_Function", bound=Callable[..., Any])


class StateSets(NamedTuple):
    """Pool rows that each hold the probability of some states of one input."""

    rows: Indices
    inputs: Indices
    masks: Array  # (sets, states): 1 for the states that count


class _Cache(FunctionCache):  # type: ignore[misc]
    """Machine code on disk, which a full disk only keeps from being saved."""

    def save_overload(self, *signature_and_code: Any) -> None:
        with suppress(OSError):
            super().save_overload(*signature_and_code)


def _kernel(function: _Function) -> _Function:
    """Compile without reference counts, which cost more than a short rule; it cannot allocate."""
    compiled = numba.njit(function, nogil=True, _nrt=False, error_model="numpy")
    with suppress(RuntimeError):  # there may be no folder in which to keep the machine code
        compiled._cache = _Cache(function)
    return cast("_Function", compiled)


def aligned(new: Callable[[int], Array], rows: int, columns: int) -> Array:
    """A matrix from `np.zeros` or `np.empty` whose lanes do not straddle cache lines."""
    cells = new(rows * columns + LANES)
    start = -cells.ctypes.data // cells.itemsize % LANES
    return cells[start : start + rows * columns].reshape(rows, columns)


class Room(NamedTuple):
    """Where a count's distribution is worked out.

    The two halves of `counts` take turns. Each begins with as many zeros as the highest count.
    """

    counts: Array
    open_terms: Indices  # (terms, 2): the first and the last entry that is possible

    @classmethod
    def up_to(cls, top: int) -> "Room":
        return cls(aligned(np.zeros, 4 * top + 2, LANES), np.empty((top + 1, 2), np.intp))


@_kernel
def look_up(
    terms: Ragged, bits: Numbers, answers: Array, targets: Indices, pool: Array, counts: Numbers
) -> None:
    """From complete rows, set `pool[targets[gate, side]]` to `answers[gate, side, count]`."""
    for gate in range(len(targets)):
        for column in range(len(counts)):
            counts[column] = 0
        for entry in range(terms.inner[terms.outer[gate]], terms.inner[terms.outer[gate + 1]]):
            shift, holds = np.uint16(terms.shifts[entry]), bits[terms.rows[entry]]
            if shift:
                for column in range(len(counts)):
                    counts[column] += holds[column] * shift
        for side in range(targets.shape[1]):
            table, target = answers[gate, side], pool[targets[gate, side]]
            for column in range(len(counts)):
                target[column] = table[counts[column]]


@_kernel
def expect(
    terms: Ragged, needed: Indices, answers: Array, targets: Indices, pool: Array, room: Room
) -> None:
    """Set `pool[targets[gate, side]]` to the mean of `answers[gate, side, count]`.

    `needed` has the count at which a hard gate fires, and 0 for any other.
    """
    for column in range(0, pool.shape[1], LANES):
        for gate in range(len(targets)):
            start, least, width = _convolve(terms, gate, needed[gate], pool, column, room)
            total = fill(0.0)
            for side in range(targets.shape[1]):
                mean = fill(0.0)
                for k in range(width):
                    mean += get(room.counts, start + k) * fill(answers[gate, side, least + k])
                store(pool, targets[gate, side], column, mean)
                total += mean
            for side in range(targets.shape[1]):  # dividing keeps what is certain at exactly 1
                target = targets[gate, side]
                store(pool, target, column, load(pool, target, column) / total)


@_kernel
def compete(
    terms: Ragged, standings: Array, targets: Indices, pool: Array, room: Room, work: Array
) -> None:
    """Set `pool[targets[value]]` to the probability that the value wins.

    Args:
        standings: (values, levels, counts, 2): the density of a value's noisy score at a level, and
            the probability that it is below.
        work: (2 * values, levels * LANES), of any content.
    """
    values, levels = len(targets), standings.shape[1]
    at, below = work[:values], work[values:]
    for column in range(0, pool.shape[1], LANES):
        for value in range(values):
            start, least, width = _convolve(terms, value, 0, pool, column, room)
            for level in range(levels):
                here = lower = fill(0.0)
                for k in range(width):
                    chance = get(room.counts, start + k)
                    here += chance * fill(standings[value, level, least + k, 0])
                    lower += chance * fill(standings[value, level, least + k, 1])
                store(at, value, level * LANES, here)
                store(below, value, level * LANES, lower)
            store(pool, targets[value], column, fill(0.0))
        total = fill(0.0)
        for place in range(0, levels * LANES, LANES):
            earlier = later = fill(1.0)
            for value in range(values):
                store(at, value, place, load(at, value, place) * earlier)
                earlier = earlier * load(below, value, place)
            for value in range(values - 1, -1, -1):
                wins = load(at, value, place) * later
                store(pool, targets[value], column, load(pool, targets[value], column) + wins)
                later = later * load(below, value, place)
        for value in range(values):
            total += load(pool, targets[value], column)
        for value in range(values):
            store(pool, targets[value], column, load(pool, targets[value], column) / total)


@_kernel
def _convolve(
    terms: Ragged, gate: int, needed: int, pool: Array, column: int, room: Room
) -> tuple[int, int, int]:
    """A count's distribution: its first row in `room.counts`, its least value, and its length.

    If `needed` is above 0, all that matters is whether the count reaches it.
    """
    least, left, open_count = _find_open_terms(terms, gate, pool, column, room.open_terms)
    counts, width = room.counts, 1
    old, half = len(counts) // 4, len(counts) // 2
    new = old + half
    put(counts, old, fill(1.0))
    for term in range(open_count):
        first, last = room.open_terms[term, 0], room.open_terms[term, 1]
        span = terms.shifts[last] - terms.shifts[first]
        low, high = load(pool, terms.rows[first], column), load(pool, terms.rows[last], column)
        for k in range(width, width + span):
            put(counts, old + k, fill(0.0))
        for k in range(width + span):
            put(counts, new + k, get(counts, old + k) * low + get(counts, old + k - span) * high)
        for entry in range(first + 1, last):
            chance = load(pool, terms.rows[entry], column)
            moved = new + terms.shifts[entry] - terms.shifts[first]
            for k in range(width):
                put(counts, moved + k, get(counts, moved + k) + get(counts, old + k) * chance)
        old, new, width, left = new, (new + half) % len(counts), width + span, left - span
        while needed > 0 and width > 1 and least + width - 1 > needed:
            width -= 1
            put(counts, old + width - 1, get(counts, old + width - 1) + get(counts, old + width))
        while width > 1 and least + 1 + left < needed:
            put(counts, old + 1, get(counts, old) + get(counts, old + 1))
            put(counts, old, fill(0.0))
            old, least, width = old + 1, least + 1, width - 1
    return old, least, width


@_kernel
def _find_open_terms(
    terms: Ragged, gate: int, pool: Array, column: int, found: Indices
) -> tuple[int, int, int]:
    """The least count, the most that can be added, and how many terms are uncertain.

    For a yes/no term no branch depends on the data: the processor would guess half of them wrong.
    """
    least = left = count = 0
    for term in range(terms.outer[gate], terms.outer[gate + 1]):
        start, end = terms.inner[term], terms.inner[term + 1] - 1
        first = start + (not _is_possible(pool, terms.rows[start], column))
        last = end - (not _is_possible(pool, terms.rows[end], column))
        if end > start + 1:
            while first < last and not _is_possible(pool, terms.rows[first], column):
                first += 1
            while first < last and not _is_possible(pool, terms.rows[last], column):
                last -= 1
        first = min(first, last)  # in lanes past the last column, nothing is possible
        least += terms.shifts[first]
        left += terms.shifts[last] - terms.shifts[first]
        found[count, 0], found[count, 1] = first, last
        count += first < last
    return least, left, count


@_kernel
def _is_possible(pool: Array, row: int, column: int) -> bool:
    return bool(any_above(load(pool, row, column), fill(0.0)))


@_kernel
def weigh(states: Array, ratios: Array, likelihoods: Array, logs: Array) -> None:
    """Multiply `likelihoods * exp(logs)`, both (rows, profiles), by the evidence on some inputs.

    Args:
        states: (inputs, states, rows): the evidence.
        ratios: (inputs, states, profiles): each profile's prior over the overall prior.
    """
    for row in range(states.shape[2]):
        for first in range(0, ratios.shape[2], LANES):
            product = load(likelihoods, row, first)
            for variable in range(len(states)):
                mean, own = fill(0.0), ratios[variable]
                for state in range(states.shape[1]):
                    mean += fill(states[variable, state, row]) * load(own, state, first)
                product = product * mean
                if any_above(fill(1e-200), product) or any_above(product, fill(1e200)):
                    store(likelihoods, row, first, product)
                    for profile in range(first, first + LANES):
                        logs[row, profile] += np.log(likelihoods[row, profile])
                    product = fill(1.0)
            store(likelihoods, row, first, product)


@_kernel
def within(states: Array, ratios: Array, sets: StateSets, profiles: int, pool: Array) -> None:
    """Fill pool rows for each row within each profile, and up to `LANES` columns past the last.

    Args:
        states, ratios: as for `weigh`.
    """
    for index, variable in enumerate(sets.inputs):
        own = ratios[variable]
        for row in range(states.shape[2]):
            for first in range(0, profiles, LANES):
                part = whole = fill(0.0)
                for state in range(states.shape[1]):
                    chance = states[variable, state, row]
                    whole += fill(chance) * load(own, state, first)
                    part += fill(chance * sets.masks[index, state]) * load(own, state, first)
                store(pool, sets.rows[index], row * profiles + first, part / whole)


@_kernel
def mix(pool: Array, nodes: Indices, weights: Floats, means: Array) -> None:
    """Set `means` (nodes, rows) to the mean over the profiles, by weights (rows, profiles)."""
    rows, profiles = weights.shape
    for index in range(len(nodes)):
        each = pool[nodes[index]]
        for row in range(rows):
            part = whole = 0.0
            for profile in range(profiles):
                part += weights[row, profile] * each[row * profiles + profile]
                whole += weights[row, profile]
            means[index, row] = min(part / whole, 1.0)
