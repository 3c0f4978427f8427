"""Cross-entropy between the scores of rules and target probabilities.

Scores have the shape (heads, ..., rows), and targets broadcast against them.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from mofn.engine.numeric import Floats, softmax

# Beyond this a probability would be a denormal number, and those are very slow.
_MOST_LOG_ODDS = 25
_BINS, _REACH = 64, 10  # of the scores, and in log-odds around them, to look for cuts in


class Loss(Protocol):
    def value(self, scores: Floats, targets: Floats) -> Floats:
        """The loss of each row."""

    def gradient(self, scores: Floats, targets: Floats) -> Floats:
        """The loss's derivative by each score."""

    def hessian(self, scores: Floats, targets: Floats) -> Floats:
        """Its second derivative by each score alone."""

    def rivalry(self, scores: Floats) -> Floats | None:
        """If scores interact, r such that the second derivative by two of them is -r[i] * r[j]."""
        return None

    def matched(self, scores: Floats, targets: Floats, weights: Floats) -> Loss:
        """The loss with any parameters of its own set to suit these rows."""
        return self

    def along(self, scores: Floats, targets: Floats, head: int, versions: Floats) -> Floats:
        """The loss of each row, but for a constant, with each version of one head's scores."""
        return self.value(versions[None], targets[[head], None])


def logistic(z: Floats) -> Floats:
    """The sigmoid by way of tanh: fast, and exactly 0 or 1 in the tails."""
    half: Floats = np.tanh(0.5 * z)
    half += 1
    half *= 0.5
    return half


@dataclass(frozen=True)
class Logistic(Loss):
    """Each score is the log-odds of its own yes or no."""

    def probabilities(self, scores: Floats) -> Floats:
        return logistic(scores)

    def value(self, scores: Floats, targets: Floats | int) -> Floats:
        losses = np.log(1 + np.exp(-np.minimum(np.abs(scores), _MOST_LOG_ODDS)))
        losses += np.maximum(scores, 0) - targets * scores
        total: Floats = losses.sum(axis=0)
        return total

    def gradient(self, scores: Floats, targets: Floats) -> Floats:
        return logistic(scores) - targets

    def hessian(self, scores: Floats, targets: Floats) -> Floats:
        chances = logistic(scores)
        return chances * (1 - chances)


@dataclass(frozen=True)
class Softmax(Loss):
    """The scores compete.

    Adding a number to all the scores changes no probability, but it decides whose bodies hold. So
    each score is also held to its own class against the rest, with the weight `reading`.

    Attributes:
        tie: the log-odds that a class has where it is level with its rival, and its score is to be
            0. They are below 0 if further classes have a chance there too.
    """

    reading: float = 0.0
    tie: float = 0.0

    def probabilities(self, scores: Floats) -> Floats:
        return softmax(scores, 0, -_MOST_LOG_ODDS)

    def value(self, scores: Floats, targets: Floats) -> Floats:
        losses: Floats = _log_sum_exp(scores) - (scores * targets).sum(axis=0)
        if self.reading:
            losses += self.reading * Logistic().value(self._alone(scores), targets)
        return losses

    def gradient(self, scores: Floats, targets: Floats) -> Floats:
        alone = 2 * self.reading * Logistic().gradient(self._alone(scores), targets)
        return self.probabilities(scores) - targets + alone

    def hessian(self, scores: Floats, targets: Floats) -> Floats:
        chances = self.probabilities(scores)
        alone = 4 * self.reading * Logistic().hessian(self._alone(scores), targets)
        return chances * (1 - chances) + alone

    def rivalry(self, scores: Floats) -> Floats:
        return self.probabilities(scores)

    def with_tie(self, scores: Floats, weights: Floats) -> Softmax:
        """With the tie of those rows on which the first two classes are close."""
        second, first = np.sort(self.probabilities(scores), axis=0)[-2:]
        level = np.average((first + second) / 2, weights=weights * second / first)
        return replace(self, tie=float(np.log(level / (1 - level))))

    def along(self, scores: Floats, targets: Floats, head: int, versions: Floats) -> Floats:
        ahead = versions - _log_sum_exp(np.delete(scores, head, axis=0))
        alone = Logistic().along(scores, targets, head, self._alone(versions))
        return Logistic().along(scores, targets, head, ahead) + self.reading * alone

    def _alone(self, scores: Floats) -> Floats:
        """A class's log-odds against the rest. Between two rivals they are twice its score."""
        return 2 * scores + self.tie


def _log_sum_exp(scores: Floats) -> Floats:
    top = scores.max(axis=0)
    return np.asarray(top + np.log(np.exp(np.maximum(scores - top, -_MOST_LOG_ODDS)).sum(axis=0)))


@dataclass(frozen=True, eq=False)
class Cumulative(Loss):
    """One score for ordered values: the value v or more has the log-odds `score - cuts[v - 1]`.

    A target is the place of its row's value.
    """

    cuts: Floats

    def value(self, scores: Floats, targets: Floats) -> Floats:
        low, high = self._band(targets)
        width: Floats = np.log(-np.expm1(low - high))[0]
        return Logistic().value(low - scores, 0) + Logistic().value(scores - high, 0) - width

    def gradient(self, scores: Floats, targets: Floats) -> Floats:
        low, high = self._band(targets)
        return logistic(scores - high) - logistic(low - scores)

    def hessian(self, scores: Floats, targets: Floats) -> Floats:
        low, high = (Logistic().hessian(scores - cut, targets) for cut in self._band(targets))
        return low + high

    def matched(self, scores: Floats, targets: Floats, weights: Floats) -> Cumulative:
        """With the cuts that give each value its share of the rows."""
        sizes = np.bincount(targets[0].round().astype(np.intp), weights, len(self.cuts) + 1) + 0.01
        masses, edges = np.histogram(scores[0], _BINS, weights=weights / weights.sum())
        cuts = np.linspace(edges[0] - _REACH, edges[-1] + _REACH, 2 * _BINS)
        below = logistic(cuts[:, None] - (edges[1:] + edges[:-1]) / 2) @ masses
        cuts = np.interp(sizes.cumsum()[:-1] / sizes.sum(), below, cuts)
        return Cumulative(cuts + 1e-3 * np.arange(len(cuts)))  # no band may be empty

    def _band(self, targets: Floats) -> tuple[Floats, Floats]:
        edges, places = np.r_[-1e4, self.cuts, 1e4].astype(np.float32), targets.round().astype(int)
        return edges[places], edges[places + 1]


@dataclass(frozen=True)
class WithConcepts(Loss):
    """The first `count` heads are hidden rules that must go on meaning what they are named."""

    outputs: Loss
    count: int
    weight: float

    def value(self, scores: Floats, targets: Floats) -> Floats:
        own = self.weight * Logistic().value(scores[: self.count], targets[: self.count])
        return own + self.outputs.value(scores[self.count :], targets[self.count :])

    def gradient(self, scores: Floats, targets: Floats) -> Floats:
        own = self.weight * Logistic().gradient(scores[: self.count], targets[: self.count])
        rest = self.outputs.gradient(scores[self.count :], targets[self.count :])
        return np.concatenate([own, rest])

    def hessian(self, scores: Floats, targets: Floats) -> Floats:
        own = self.weight * Logistic().hessian(scores[: self.count], targets)
        return np.concatenate([own, self.outputs.hessian(scores[self.count :], targets)])

    def along(self, scores: Floats, targets: Floats, head: int, versions: Floats) -> Floats:
        own = slice(self.count, None)
        return self.outputs.along(scores[own], targets[own], head - self.count, versions)
