"""The range of a numeric output, each of whose values stands for the band around it."""

from collections.abc import Sequence

import numpy as np

from mofn.kb.priors import Array

RANGE = (0.1, 0.9)


def quantiles(numbers: Sequence[float], chances: Array, shares: Sequence[float] = RANGE) -> Array:
    """The points (shares, rows) below which these shares of the probability (values, rows) lie.

    A value's probability is spread evenly over its band. Bands meet halfway between values, and
    the outer two reach as far out as in. If no value is negative, as with a count, no point is.

    >>> quantiles([10, 20, 40], np.array([[0.2], [0.6], [0.2]]))[:, 0].round(6).tolist()
    [10.0, 40.0]
    >>> quantiles([0, 2], np.array([[0.8], [0.2]]))[:, 0].round(6).tolist()
    [0.0, 2.0]
    """
    order = np.argsort(numbers)
    padded = np.pad(np.array(numbers, float)[order], 1, "reflect", reflect_type="odd")
    widths, chances = (padded[2:] - padded[:-2]) / 2, chances[order]
    left = np.reshape(shares, (-1, 1, 1)) - (np.cumsum(chances, axis=0) - chances)
    covered = np.divide(left, chances, out=1.0 * (left > 0), where=chances != 0).clip(0, 1)
    points: Array = padded[:2].mean() + widths @ covered
    return points if min(numbers) < 0 else np.maximum(points, 0)
