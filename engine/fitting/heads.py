"""What the rules must conclude: competing classes or independent labels, and named concepts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mofn.engine.fitting.config import FitConfig
from mofn.engine.fitting.losses import Logistic, Loss, Softmax, WithConcepts, logistic
from mofn.engine.numeric import Floats, Indices
from mofn.kb.variables import Output


@dataclass(frozen=True)
class Heads:
    """The units that have targets: first the concepts, then the outputs.

    Attributes:
        output: the classes, if they compete.
        positive: of two classes, the one that gets the only rule; the other scores 0.
        labels: independent yes/no conclusions, if there is no output.
        concepts: hidden rules that keep a name and its meaning, each with its depth from 0.
        threshold: the probability from which the teacher answers the second of two classes.
    """

    output: Output | None = None
    positive: int | None = None
    labels: tuple[str, ...] = ()
    concepts: tuple[tuple[str, int], ...] = ()
    threshold: float | None = None

    @property
    def output_keys(self) -> tuple[str, ...]:
        if self.output is None:
            return self.labels
        return self.output.atoms if self.positive is None else (self.output.atoms[self.positive],)

    @property
    def compete(self) -> bool:
        """Whether several rules compete."""
        return self.output is not None and self.positive is None

    def loss(self, config: FitConfig) -> Loss:
        outputs = Softmax(config.reading_weight) if self.compete else Logistic()
        if not self.concepts:
            return outputs
        return WithConcepts(outputs, len(self.concepts), config.concept_weight)

    def of_scores(self, scores: Floats) -> Floats:
        """A teacher's scores (rows, concepts + classes or labels) as targets (heads, rows)."""
        concepts, outputs = np.split(np.clip(scores.T, -1e9, 1e9), [len(self.concepts)])
        chances = logistic(outputs) if self.output is None else Softmax().probabilities(outputs)
        return np.vstack([logistic(concepts), self._with_rules(chances)], dtype=np.float32)

    def of_labels(self, labels: Indices) -> Floats:
        """Each row's class, or whether it has the one label, as targets."""
        if self.output is None:
            return labels[None].astype(np.float32)
        is_class = np.arange(len(self.output.values))[:, None] == labels
        return self._with_rules(is_class.astype(np.float32))

    def decided(self, chances: Floats) -> Floats:
        """Targets that are sure of what these make likeliest."""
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
