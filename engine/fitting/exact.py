"""Finding the plain form of a concept that nested members capture exactly.

Stepwise regression follows the slope of the loss, which says nothing once the loss is gone.
"""

import math

import numpy as np
from scipy.special import entr

from mofn.engine.fitting.counts import Counts
from mofn.engine.fitting.dataset import Dataset
from mofn.engine.fitting.objective import Objective

_RESTARTS = 10


def restarted(
    best: Counts, data: Dataset, objective: Objective, rng: np.random.Generator
) -> Counts:
    """The cheapest of these counts and others that are grown afresh."""
    for _ in range(_RESTARTS):
        other = Counts.blank(best.heads)
        for share in (0.25, 0.5, 1, 1, 1):
            other = other.resized(data, objective, math.ceil(share * best.literals), rng)
        best = min(best, other, key=lambda own: own.cost)
    return best


def exact_core(counts: Counts, data: Dataset, objective: Objective) -> Counts | None:
    """A part of one count that gets every label right, and is too short to do so by chance.

    The other members then only follow the teacher's mistakes. Short means that naming its literals
    takes under half of the information in the labels (minimum description length).
    """
    given = np.flatnonzero(~data.made_up)
    data, core = data.take(given, data.weights[given]), None
    labels = data.targets[0] > 0.5
    while counts.literals:
        counts = counts.pruned(data, objective)
        scores = counts.scores(data)[0]
        if scores[labels].min(initial=np.inf) <= scores[~labels].max(initial=-np.inf):
            break
        core = counts
    share = np.average(labels, weights=data.weights)
    affordable = data.total * entr([share, 1 - share]).sum() / 2 / math.log(2 * len(data.atoms))
    return core if core and core.literals < affordable else None
