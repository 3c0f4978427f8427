"""What the gaps in a column mean, and filling them for a network, which cannot take them."""

import numpy as np
from scipy.special import chdtri

from mofn.engine.data.cuts import log_likelihood
from mofn.engine.numeric import Flags, Floats, Indices, totals

_CHANCE = 1e-4
_LEAST_SHARE = 0.002  # of the target's entropy: on a long table, any trifle is beyond chance


def gap_tells(blank: Flags, labels: Indices, weights: Floats) -> bool:
    """Whether rows with a gap clearly differ from the others in their classes, by a G-test."""
    classes = int(labels.max(initial=0)) + 1
    counts = totals(blank * classes + labels, weights, 2 * classes).reshape(2, classes)
    counts *= min(1, len(labels) / counts.sum())
    entropy = -log_likelihood(counts.sum(axis=0))
    gain = log_likelihood(counts).sum() + entropy
    return bool(gain > max(chdtri(max(classes - 1, 1), _CHANCE) / 2, _LEAST_SHARE * entropy))


def impute_mean(inputs: Floats) -> Floats:
    """The inputs with each gap at its column's mean, which is how a network is told of one."""
    gaps = np.isnan(inputs)
    if not gaps.any():
        return inputs
    known = (~gaps).sum(axis=0)
    means = np.where(known, np.nansum(inputs, axis=0) / np.maximum(known, 1), 0.5)
    return np.where(gaps, means.astype(inputs.dtype), inputs)
