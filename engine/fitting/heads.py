"""What the rules must conclude: competing classes or independent labels, and named concepts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mofn.engine.fitting.config import FitConfig
from mofn.engine.fitting.losses import Cumulative, Logistic, Loss, Softmax, WithConcepts, logistic
from mofn.engine.numeric import Floats, Indices, softmax, totals
from mofn.kb.errors import MofnError
from mofn.kb.spelling import spell_number
from mofn.kb.variables import Output

_BANDS = 32


@dataclass(frozen=True)
class Heads:
    """The units that have targets: first the concepts, then the outputs.

    Attributes:
        output: the classes, if they compete, or ordered values, which share one rule.
        positive: of two classes, the one that gets the only rule; the other scores 0.
        labels: independent yes/no conclusions, if there is no output.
        concepts: hidden rules that keep a name and its meaning, each with its depth from 0.
        threshold: the probability from which the teacher answers the second of two classes.
        measurement: whether an ordered output's values are only narrow bands of a number.
    """

    output: Output | None = None
    positive: int | None = None
    labels: tuple[str, ...] = ()
    concepts: tuple[tuple[str, int], ...] = ()
    threshold: float | None = None
    measurement: bool = False

    @classmethod
    def measuring(cls, name: str, numbers: Floats, weights: Floats) -> Heads:
        """For a teacher that gives these numbers: the means of bands of about equal size."""
        numbers, weights = numbers[weights > 0].astype(np.float64), weights[weights > 0]
        edges = np.quantile(numbers, np.linspace(0, 1, _BANDS + 1), method="lower")
        bands = np.unique(edges.searchsorted(numbers), return_inverse=True)[1]
        if not bands.any():
            raise MofnError("The model gives the same number for every row.")
        means = totals(bands, weights * numbers) / totals(bands, weights)
        return cls(Output(name, map(spell_number, means.tolist()), ordered=True), measurement=True)

    @property
    def ordered(self) -> bool:
        return self.output is not None and self.output.ordered

    @property
    def output_keys(self) -> tuple[str, ...]:
        if self.output is None:
            return self.labels
        if self.ordered:
            return (self.output.name,)
        return self.output.atoms if self.positive is None else (self.output.atoms[self.positive],)

    @property
    def compete(self) -> bool:
        """Whether several rules compete."""
        return self.output is not None and self.positive is None and not self.ordered

    def loss(self, config: FitConfig) -> Loss:
        if self.output and self.ordered:
            return Cumulative(np.arange(len(self.output.values) - 1.0))
        outputs = Softmax(config.reading_weight) if self.compete else Logistic()
        if not self.concepts:
            return outputs
        return WithConcepts(outputs, len(self.concepts), config.concept_weight)

    def of_scores(self, scores: Floats) -> Floats:
        """A teacher's scores (rows, concepts + classes or labels) as targets (heads, rows)."""
        if self.output and self.ordered:  # the band of a regressor's number, or else the median
            numbers = np.array(self.output.numbers or (), float)
            reached = softmax(scores).cumsum(axis=1) < 0.5
            if scores.shape[1] == 1:
                reached = scores > (numbers[1:] + numbers[:-1]) / 2
            return np.asarray(reached.sum(axis=1)[None], np.float32)
        concepts, outputs = np.split(np.clip(scores.T, -1e9, 1e9), [len(self.concepts)])
        chances = logistic(outputs) if self.output is None else Softmax().probabilities(outputs)
        return np.vstack([logistic(concepts), self._with_rules(chances)], dtype=np.float32)

    def of_labels(self, labels: Indices) -> Floats:
        """Each row's class, or whether it has the one label, as targets."""
        if self.output is None or self.ordered:
            return labels[None].astype(np.float32)
        is_class = np.arange(len(self.output.values))[:, None] == labels
        return self._with_rules(is_class.astype(np.float32))

    def decided(self, chances: Floats) -> Floats:
        """Targets that are sure of what these make likeliest."""
        if self.ordered:
            return chances
        sure = (chances > 0.5).astype(np.float32)
        if self.threshold is not None:
            second = chances[-1] if self.positive else 1 - chances[-1]
            sure[-1] = (second >= self.threshold) == self.positive
        if self.compete:
            outputs = chances[len(self.concepts) :]
            sure[len(self.concepts) :] = np.arange(len(outputs))[:, None] == outputs.argmax(axis=0)
        return sure

    def _with_rules(self, by_class: Floats) -> Floats:
        return by_class if self.positive is None else by_class[[self.positive]]
