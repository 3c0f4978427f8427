"""Array types, small functions on arrays, and numbers that read well."""

import math
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
AnyArray = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
_Floats = TypeVar("_Floats", bound=Floats)

DIGITS = 3


def sigmoid(z: _Floats) -> _Floats:
    """In the precision of `z`; a tiny probability is kept, not rounded to 0."""
    with np.errstate(over="ignore"):
        return cast("_Floats", 1 / (1 + np.exp(-z)))


def softmax(z: Floats, axis: int = -1, floor: float = -math.inf) -> Floats:
    """Along one axis, with no score further than `floor` behind the greatest."""
    powers: Floats = np.exp(np.maximum(z - z.max(axis, keepdims=True), floor))
    powers /= powers.sum(axis, keepdims=True)
    return powers


def totals(groups: NDArray[np.integer[Any]], weights: Floats, count: int = 0) -> Floats:
    """The sum of the weights in each group, of which there are at least `count`."""
    return np.asarray(np.bincount(groups, weights, count), np.float64)


def impute_mean(inputs: Floats) -> Floats:
    """The inputs with each gap at its column's mean, which is how a network is told of one."""
    gaps = np.isnan(inputs)
    if not gaps.any():
        return inputs
    known = (~gaps).sum(axis=0)
    means = np.where(known, np.nansum(inputs, axis=0) / np.maximum(known, 1), 0.5)
    return np.where(gaps, means.astype(inputs.dtype), inputs)


def rounded(number: float) -> float:
    """A number with as many digits as a reader can use.

    >>> rounded(2.71828), rounded(0.00012345)
    (2.72, 0.000123)
    """
    return float(f"{number:.{DIGITS}g}")


def rounded_prior(share: float) -> float:
    """A share rounded so that one that is nearly 1 does not become certain."""
    share = min(max(share, 0.0), 1.0)
    return rounded(share) if share < 0.999 else round(1 - float(f"{1 - share:.1g}"), 12)


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low` and at most `high`.

    >>> roundest(43.2, 47.9), roundest(0.113, 0.138), roundest(44, 45), roundest(-3, 8)
    (45.0, 0.13, 45.0, 0.0)
    """
    low, high = float(str(low)), float(str(high))  # float32's 0.3 is 0.3, not 0.30000001
    if low < 0 <= high:
        return 0.0
    top = math.floor(math.log10(max(abs(low), abs(high)))) + 1
    for power in range(top, top - 17, -1):
        for grain in (10, 5):
            near = round((low + high) / 2 / (grain * 10.0**power))
            for multiple in (near, near + 1):
                number = float(f"{multiple * grain}e{power}")
                if low < number <= high:
                    return number
    return high
