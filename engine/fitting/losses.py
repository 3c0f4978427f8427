"""Cross-entropy between the scores of rules and target probabilities.

Scores have the shape (heads, ..., rows), and targets broadcast against them.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mofn.engine.numeric import Floats, softmax

# Beyond this a probability would be a denormal number, and those are very slow.
_MOST_LOG_ODDS = 25


class Loss(Protocol):
    def probabilities(self, scores: Floats) -> Floats:
        """The targets that these scores would fit perfectly."""

    def value(self, scores: Floats, targets: Floats) -> Floats:
        """The loss of each row."""

    def gradient(self, scores: Floats, targets: Floats) -> Floats:
        """The loss's derivative by each score."""

    def hessian(self, scores: Floats) -> Floats:
        """Its second derivative by each score alone."""


def logistic(z: Floats) -> Floats:
    """The sigmoid by way of tanh: fast, and exactly 0 or 1 in the tails."""
    half: Floats = np.tanh(0.5 * z)
    half += 1
    half *= 0.5
    return half


@dataclass(frozen=True)
class Logistic:
    """Each score is the log-odds of its own yes or no."""

    def probabilities(self, scores: Floats) -> Floats:
        return logistic(scores)

    def value(self, scores: Floats, targets: Floats) -> Floats:
        losses = np.log(1 + np.exp(-np.minimum(np.abs(scores), _MOST_LOG_ODDS)))
        losses += np.maximum(scores, 0) - targets * scores
        total: Floats = losses.sum(axis=0)
        return total

    def gradient(self, scores: Floats, targets: Floats) -> Floats:
        return logistic(scores) - targets

    def hessian(self, scores: Floats) -> Floats:
        chances = logistic(scores)
        return chances * (1 - chances)


@dataclass(frozen=True)
class Softmax:
    """The scores compete.

    Adding a number to all the scores changes no probability, but it decides whose bodies hold.
    A rule is misread where a winner's score is below 0 or a loser's is above.

    Attributes:
        misreading: the cost of each such score. It has no gradient, so it serves the search.
        sign_penalty: its smooth stand-in, which weighs the squares of those scores.
    """

    sign_penalty: float = 0.0
    misreading: float = 0.0

    def probabilities(self, scores: Floats) -> Floats:
        return softmax(scores, 0, -_MOST_LOG_ODDS)

    def value(self, scores: Floats, targets: Floats) -> Floats:
        behind = scores - scores.max(axis=0)
        losses: Floats = np.log(np.exp(np.maximum(behind, -_MOST_LOG_ODDS)).sum(axis=0))
        behind *= targets
        losses -= behind.sum(axis=0)
        if self.sign_penalty:
            losses += self.sign_penalty / 2 * np.square(_wrong_side(scores)).sum(axis=0)
        if self.misreading:
            losses += self.misreading * (_wrong_side(scores) != 0).sum(axis=0, dtype=np.float32)
        return losses

    def gradient(self, scores: Floats, targets: Floats) -> Floats:
        return self.probabilities(scores) - targets + self.sign_penalty * _wrong_side(scores)

    def hessian(self, scores: Floats) -> Floats:
        chances = self.probabilities(scores)
        wrong = _wrong_side(scores) != 0
        hessian: Floats = chances * (1 - chances) + wrong * scores.dtype.type(self.sign_penalty)
        return hessian


def _wrong_side(scores: Floats) -> Floats:
    """The scores whose sign says otherwise than their rank; 0 for the others."""
    wrong: Floats = scores * ((scores > 0) != (scores == scores.max(axis=0)))
    return wrong


@dataclass(frozen=True)
class WithConcepts:
    """The first `count` heads are hidden rules that must go on meaning what they are named."""

    outputs: Loss
    count: int
    weight: float

    def probabilities(self, scores: Floats) -> Floats:
        concepts, outputs = scores[: self.count], scores[self.count :]
        return np.concatenate([logistic(concepts), self.outputs.probabilities(outputs)])

    def value(self, scores: Floats, targets: Floats) -> Floats:
        own = self.weight * Logistic().value(scores[: self.count], targets[: self.count])
        return own + self.outputs.value(scores[self.count :], targets[self.count :])

    def gradient(self, scores: Floats, targets: Floats) -> Floats:
        own = self.weight * Logistic().gradient(scores[: self.count], targets[: self.count])
        rest = self.outputs.gradient(scores[self.count :], targets[self.count :])
        return np.concatenate([own, rest])

    def hessian(self, scores: Floats) -> Floats:
        own = self.weight * Logistic().hessian(scores[: self.count])
        return np.concatenate([own, self.outputs.hessian(scores[self.count :])])
