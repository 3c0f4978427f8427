"""Completing what is said about a variable's atoms with its prior."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mofn.kb.errors import ImpossibleEvidenceError, quoted
from mofn.kb.variables import SUM_TOLERANCE, Category, Input, Number, Variable, YesNo

Array = NDArray[np.float64]

_ROUNDING = 1e-15


def complete(variable: Input, given: Array, prior: Array | None = None) -> Array:
    """The confidence of each atom, from those that are `given` (atoms, rows; NaN where not).

    A given confidence stays, and the prior on each side of it is rescaled. `prior` replaces the
    variable's own distribution over its states.
    """
    prior = variable.distribution if prior is None else prior
    if isinstance(variable, Category):
        return _complete_category(variable, given, prior)
    if isinstance(variable, YesNo) and not variable.has_missing:
        return np.where(np.isnan(given), prior[1], given)
    return _complete_ladder(variable, given, prior)


def state_distribution(variable: Variable, confidences: Array) -> Array:
    """The probability of each state (states, ...), from that of each atom (atoms, ...)."""
    if not isinstance(variable, YesNo | Number):
        return confidences
    reached = ladder(variable, confidences)
    steps = reached[:-1] - reached[1:]
    if not variable.has_missing:
        return steps
    # Subtracting from 1 and back would leave a trace of probability in an impossible state.
    steps[0], steps[1] = confidences[-1], np.where(steps[1] > _ROUNDING, steps[1], 0)
    return np.roll(steps, -1, axis=0)


def atom_confidences(variable: Variable, distribution: Array) -> Array:
    """The inverse of `state_distribution`, without the product of a large identity."""
    return variable.truth @ distribution if isinstance(variable, YesNo | Number) else distribution


def ladder_literals(variable: YesNo | Number, atoms: Sequence[int]) -> list[int]:
    """From a signed number for each atom, literals of which each implies the one before."""
    rising = [atoms[index] for index in rungs(variable)]
    return [-rising[0], *rising[1:]] if variable.has_missing else rising


def rungs(variable: YesNo | Number) -> NDArray[np.intp]:
    """The indices of the atoms from the lowest cut to the highest, after that of `?`."""
    rising = variable.rising
    return np.append(len(rising), rising) if variable.has_missing else rising


def ladder(variable: YesNo | Number, confidences: Array) -> Array:
    """Confidences that can only fall: 1, "recorded" if there is a `?`, each cut in turn, 0."""
    edge = np.ones_like(confidences[:1])
    reached = np.concatenate([edge, confidences[rungs(variable)], 0 * edge])
    if variable.has_missing:
        reached[1] = 1 - reached[1]
    return reached


def _complete_category(variable: Category, given: Array, prior: Array) -> Array:
    open_ = np.isnan(given)
    fixed = np.where(open_, 0.0, given)
    total = fixed.sum(axis=0)
    wrong = (total > 1 + SUM_TOLERANCE) | (~open_.any(axis=0) & (total < 1 - SUM_TOLERANCE))
    if wrong.any():
        raise ImpossibleEvidenceError(
            f"{quoted(variable.name)} takes exactly one value, but the confidences given for its "
            f"values add up to {total[wrong][0]:g}."
        )
    shares = open_ * prior[:, None]
    shares = np.where(shares.any(axis=0), shares, open_)  # the evidence outweighs a prior of 0
    remainder = np.where(total < 1 - _ROUNDING, 1 - total, 0.0) * open_.any(axis=0)
    shares /= np.where(shares.any(axis=0), shares.sum(axis=0), 1.0)
    completed: Array = fixed / np.where(remainder > 0, 1.0, total) + remainder * shares
    return completed


def _complete_ladder(variable: YesNo | Number, given: Array, prior: Array) -> Array:
    order, reached = rungs(variable), ladder(variable, given)
    prior = np.roll(prior, int(variable.has_missing))
    known = ~np.isnan(reached)
    position = np.arange(len(reached))[:, None]
    below = np.maximum.accumulate(np.where(known, position, 0))
    above = np.minimum.accumulate(np.where(known, position, len(reached))[::-1])[::-1]
    tail = np.append(np.cumsum(prior[::-1])[::-1], 0.0)
    span = tail[below] - tail[above]
    evenly = (above - position) / np.maximum(above - below, 1)
    share = np.divide(tail[position] - tail[above], span, out=evenly, where=span > 0)
    high, low = np.take_along_axis(reached, below, 0), np.take_along_axis(reached, above, 0)
    reached = np.where(share == 1, high, low + (high - low) * share)
    if (rises := np.diff(reached, axis=0) > _ROUNDING).any():
        place, row = np.argwhere(rises)[0]
        ends = below[place, row], above[place + 1, row]
        lower, higher = (quoted(variable.atoms[order[end - 1]]) for end in ends)
        if variable.has_missing and ends[0] == 1:
            raise ImpossibleEvidenceError(
                f"{higher} and {lower} exclude each other, but together they are given more than 1."
            )
        raise ImpossibleEvidenceError(
            f"The evidence makes the higher cut {higher} more likely than {lower}."
        )
    completed: Array = np.minimum.accumulate(reached)[1:-1][np.argsort(order)]
    if variable.has_missing:
        completed[-1] = np.where(np.isnan(given[-1]), 1 - completed[-1], given[-1])
    return completed
