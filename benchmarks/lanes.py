"""`infer_table` with the kernel's 16-float vector type, against plain numba loops in its place.

Only the convolution, `kernels.expect`, is replaced. The plain loops run innermost over the same
16 rows, with unsigned indices, so that numba can vectorise them.
"""

import os
import time
from unittest import mock

import numba
import numpy as np
from speed import INPUTS, random_rules

import mofn
from mofn.engine.inference.forward import kernels
from mofn.engine.inference.forward.lanes import LANES

from common import print_table

compiled = numba.njit(nogil=True, _nrt=False, error_model="numpy", fastmath={"contract"})
index = np.uint64


@numba.njit(inline="always")
def is_possible(pool, row, column):
    count = 0
    for lane in range(LANES):
        count += pool[row, index(column + lane)] > 0
    return count > 0


@compiled
def convolve(terms, gate, pool, column, counts):
    """As `kernels._convolve`, for yes/no terms."""
    old, half, least, width = len(counts) // 4, len(counts) // 2, 0, 1
    new = old + half
    for lane in range(LANES):
        counts[old, lane] = 1.0
    for first in terms.inner[terms.outer[gate] : terms.outer[gate + 1]]:
        no, yes, span = terms.rows[first], terms.rows[first + 1], terms.shifts[first + 1]
        can_fail, can_hold = is_possible(pool, no, column), is_possible(pool, yes, column)
        if not (can_fail and can_hold):
            least += span * can_hold
            continue
        low, high = pool[no, column : column + LANES], pool[yes, column : column + LANES]
        for k in range(width, width + span):
            for lane in range(LANES):
                counts[index(old + k), lane] = 0.0
        for k in range(width + span):
            same, less = counts[index(old + k)], counts[index(old + k - span)]
            target = counts[index(new + k)]
            for lane in range(len(target)):
                target[lane] = same[lane] * low[lane] + less[lane] * high[lane]
        old, new, width = new, old, width + span
    return old, least, width


@compiled
def expect(terms, _needed, answers, targets, pool, room):
    for column in range(0, pool.shape[1], LANES):
        for gate in range(len(targets)):
            start, least, width = convolve(terms, gate, pool, column, room.counts)
            for side in range(targets.shape[1]):
                mean = pool[targets[gate, side], column : column + LANES]
                for lane in range(LANES):
                    mean[lane] = 0.0
                for k in range(width):
                    chances, answer = room.counts[index(start + k)], answers[gate, side, least + k]
                    for lane in range(len(mean)):
                        mean[lane] += chances[lane] * answer


def timed(kb: mofn.KnowledgeBase, rows: np.ndarray) -> tuple[float, np.ndarray]:
    times = []
    for _ in range(5):
        start = time.process_time()
        found = mofn.infer_table(kb, rows)
        times.append(time.process_time() - start)
    return min(times), found.to_numpy()


def compare(literals: int, count: int) -> list[str]:
    kb, rng = mofn.loads(random_rules(500, literals)), np.random.default_rng(0)
    priors = rng.uniform(0.1, 0.9, (count, INPUTS)).round(2).tolist()
    profiles = (mofn.Profile(1 / count, dict(zip(kb.inputs, p, strict=True))) for p in priors)
    kb = mofn.KnowledgeBase([*kb.statements, *profiles])
    rows = rng.choice([0, 1, np.nan, np.nan], (1000, INPUTS))
    ours, expected = timed(kb, rows)
    with mock.patch.object(kernels, "expect", expect):
        plain, found = timed(kb, rows)
    np.testing.assert_allclose(found, expected)
    return [str(literals), str(count), f"{plain / ours:.1f}"]


if __name__ == "__main__":
    os.environ["MOFN_FAST_AFTER"] = "0"
    print_table(
        ["literals in each of 500 rules", "profiles", "plain loops / lanes, half-hidden rows"],
        (compare(literals, count) for literals in (10, 30) for count in (0, 16)),
    )
