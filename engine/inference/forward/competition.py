"""Which value of an output wins, when each value's score is uncertain and independent.

A softmax is the chance of having the top score once Gumbel noise is added to each. So for both
readings, P(value i) sums over levels u: i stands at u, and every rival stands below it.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from mofn.engine.inference.response import chunks, winners
from mofn.engine.numeric import Array

# On this grid the trapezoid rule integrates a Gumbel density to within 1e-13.
_STEP = 0.3
_BELOW, _ABOVE = 4.5, 42.0
_EVEN_ABOVE, _WIDENING = 3.0, 3.8  # past the top score the steps grow, to cover _ABOVE in few
_LARGEST_GAP = 800.0  # exp(-800) is 0, so wider gaps between scores all act alike
_BLOCK_CELLS = 2**20

# Arrays (values, levels, rows): at the level, below it, and below or at it.
_Standing = tuple[Array, Array, Array]


def compete(scores: Sequence[Array], chances: Sequence[Array], hard: bool) -> Array:
    """The probability (values, rows) of each value.

    Value i has the rising scores `scores[i]`, with the probabilities `chances[i]` (scores, rows).
    """
    possible = [chance.any(axis=1) for chance in chances]
    scores = [score[kept] for score, kept in zip(scores, possible, strict=True)]
    chances = [chance[kept] for chance, kept in zip(chances, possible, strict=True)]
    if len(varying := [i for i, score in enumerate(scores) if len(score) > 1]) == 1:
        wins = winners(np.array(np.broadcast_arrays(*scores)), hard) @ chances[varying[0]]
        return np.asarray(wins / wins.sum(axis=0))
    wins = np.zeros((len(scores), chances[0].shape[1]))
    for at, below, not_above in (_ranked if hard else _with_noise)(scores, chances):
        # On a tie the first declared wins, so earlier rivals must stand strictly below.
        earlier, later = np.ones_like(at[0]), np.ones_like(at[0])
        for first, last in zip(range(len(at)), reversed(range(len(at))), strict=True):
            at[first] *= earlier
            at[last] *= later
            earlier *= below[first]
            later *= not_above[last]
        wins += at.sum(axis=1)
    return np.asarray(wins / wins.sum(axis=0))


def standings(scores: Array) -> Array | None:
    """For scores (values, counts), the density of each noisy score at each level, and the chance
    that it is below: (values, levels, counts, 2). None if there are too many levels.
    """
    blocks = _with_noise(list(scores), [np.eye(scores.shape[1])] * len(scores))
    at, below, _ = next(blocks)
    return None if next(blocks, None) else np.stack([at, below], axis=-1)


def _ranked(scores: Sequence[Array], chances: Sequence[Array]) -> Iterator[_Standing]:
    running = [np.cumsum(np.vstack([0 * chance[:1], chance]), axis=0) for chance in chances]
    for levels in _blocks(np.unique(np.concatenate(scores)), chances):
        left = [np.searchsorted(score, levels, "left") for score in scores]
        right = [np.searchsorted(score, levels, "right") for score in scores]
        at = [
            chance[np.minimum(low, len(chance) - 1)] * (high > low)[:, None]
            for chance, low, high in zip(chances, left, right, strict=True)
        ]
        below, not_above = (
            np.array([total[index] for total, index in zip(running, side, strict=True)])
            for side in (left, right)
        )
        yield np.array(at), below, not_above


def _with_noise(scores: Sequence[Array], chances: Sequence[Array]) -> Iterator[_Standing]:
    distinct = np.unique(np.concatenate(scores))
    places = np.cumsum(np.minimum(np.diff(distinct, prepend=distinct[0]), _LARGEST_GAP))
    centres = np.unique(np.round(places / _STEP))
    window = np.arange(-round(_BELOW / _STEP), round(_ABOVE / _STEP))
    even = _STEP * np.unique(np.add.outer(centres, window))
    knee = places[-1] + _EVEN_ABOVE
    for block in _blocks(even[even < knee + _WIDENING], chances):
        stretch = np.exp(block - knee)
        levels = block + stretch
        at, below = np.empty((2, len(scores), len(levels), chances[0].shape[1]))
        for value, (score, chance) in enumerate(zip(scores, chances, strict=True)):
            lead = places[np.searchsorted(distinct, score)] - levels[:, None]
            hazard = np.exp(np.minimum(lead, 50.0))
            survival = np.exp(-hazard)
            at[value], below[value] = (hazard * survival) @ chance, survival @ chance
        yield at * (1 + stretch[:, None]), below, below


def _blocks(levels: Array, chances: Sequence[Array]) -> Iterator[Array]:
    cells = max(len(chances) * chances[0].shape[1], *map(len, chances))
    return (levels[part] for part in chunks(len(levels), max(1, _BLOCK_CELLS // cells)))
