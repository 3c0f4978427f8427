"""The trainable rule network, and its forward and backward pass."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np

from mofn.engine.fitting.dataset import Dataset
from mofn.engine.fitting.losses import logistic
from mofn.engine.numeric import Flags, Floats, Indices

HARD = 1000.0  # the confidence of a unit that is written without one; it is never trained


@dataclass(eq=False)
class RuleNetwork:
    """Threshold units in order of depth; the deepest are the outputs.

    Unit u has the score `confidence[u] * (weights[u] @ sources + bias[u])`, where the sources are
    the atoms and then the hidden units. Once it is `quantised`, its weights are whole numbers and
    its bias is a half, so it is an M-of-N rule. A negative weight counts the negated source.

    Attributes:
        low, high: the bounds of each whole weight. They say which links exist, which sign a weight
            may have and how heavy it may be; where they are equal, it is fixed.
        supervised: which units have targets.
        kept: which units stay even if no other uses them.
    """

    weights: Floats
    bias: Floats
    confidence: Floats
    depth: Indices
    low: Floats
    high: Floats
    quantised: Flags
    supervised: Flags
    kept: Flags

    def __post_init__(self) -> None:
        starts = [0, *(np.flatnonzero(np.diff(self.depth)) + 1).tolist()]
        self.hidden_layers = [slice(*ends) for ends in pairwise(starts)]
        self.hidden: int = starts[-1]
        self.atoms: int = self.weights.shape[1] - self.hidden

    @classmethod
    def blank(
        cls, depth: Sequence[int], supervised: Flags, signs: Flags, max_weight: int
    ) -> RuleNetwork:
        """Units without members, each of which may use every atom and every shallower unit.

        Args:
            signs: whether each atom may raise the outputs (first row), and lower them (second).
        """
        depths, heads = np.array(depth, np.intp), supervised
        hidden = depths[depths < depths[-1]]
        # If no unit is ever negated, every path from an atom has the sign of its first link.
        of_units = np.array([[True], [(signs[0] == signs[1]).all()]]).repeat(len(hidden), axis=1)
        raises, lowers = np.hstack([signs, of_units])
        linked = np.append(np.full(signs.shape[1], -1), hidden) < depths[:, None]
        return cls(
            weights=np.zeros(linked.shape),
            bias=np.zeros(len(depths)),
            confidence=np.ones(len(depths)),
            depth=depths,
            low=-1.0 * max_weight * (linked & lowers),
            high=1.0 * max_weight * (linked & raises),
            quantised=np.zeros(len(depths), bool),
            supervised=heads,
            kept=heads.copy(),
        )

    def copy(self) -> RuleNetwork:
        return RuleNetwork(*(getattr(self, field.name).copy() for field in fields(self)))

    @property
    def links(self) -> Floats:
        """A view of the weights from hidden units."""
        return self.weights[:, self.atoms :]

    @property
    def alive(self) -> Flags:
        """Which units are kept, or are needed by one that is."""
        alive = self.kept.copy()
        for layer in reversed(self.hidden_layers):
            alive[layer] |= self.links[alive, layer].any(axis=0)
        return alive

    @property
    def literals(self) -> int:
        return int(np.count_nonzero(self.weights[self.alive]))

    def scores(self, data: Dataset) -> Floats:
        """Those of the units that have targets."""
        return Pass(self, data).scores[self.supervised]

    def members(self, unit: int) -> Indices:
        return np.flatnonzero(self.weights[unit])

    def only(self, units: Flags) -> RuleNetwork:
        """The network without the other hidden units."""
        sources = np.concatenate([np.ones(self.atoms, bool), units[: self.hidden]])
        arrays = (getattr(self, field.name)[units] for field in fields(self))
        return RuleNetwork(*(a.compress(sources, axis=1) if a.ndim == 2 else a for a in arrays))

    def relaxed(self) -> RuleNetwork:
        """The same function with real weights again."""
        model = self.copy()
        model.weights *= self.confidence[:, None]
        model.bias *= self.confidence
        model.confidence[:], model.quantised[:] = 1, False
        return model


class Pass:
    """A network's values on a dataset. Rows run along the last axis of every array.

    Attributes:
        scores: of every unit.
        active: the activations of the hidden units.
    """

    def __init__(self, model: RuleNetwork, data: Dataset) -> None:
        self.model, self.data = model, data
        self.used = np.flatnonzero(model.weights[:, : model.atoms].any(axis=0))
        self.inputs = data.atoms[self.used]
        self.update()

    def update(self) -> None:
        """Follow the model after a change that brought in no new atom."""
        model, confidence = self.model, self.model.confidence[:, None]
        self._links = (model.links * confidence).astype(np.float32)
        self.scores = (model.weights[:, self.used] * confidence).astype(np.float32) @ self.inputs
        self.scores += (model.bias[:, None] * confidence).astype(np.float32)
        self.active = np.empty((model.hidden, len(self.data)), np.float32)
        for layer in model.hidden_layers:
            self.active[layer] = logistic(self.scores[layer] * self.data.gains)
            self.scores[layer.stop :] += self._links[layer.stop :, layer] @ self.active[layer]

    def sources(self, which: Indices) -> Floats:
        """The values of these sources, which are in rising order."""
        first = which.searchsorted(self.model.atoms)
        return np.concatenate(
            [self.data.atoms[which[:first]], self.active[which[first:] - self.model.atoms]]
        )

    def times_sources(self, matrix: Floats) -> Floats:
        """`matrix @ sources.T`, for all the sources."""
        return np.hstack([matrix @ self.data.atoms.T, matrix @ self.active.T])

    def loss(self) -> float:
        """The weighted sum of the rows' losses, in nats."""
        losses = self.data.loss.value(self.scores[self.model.supervised], self.data.targets)
        return float((losses * self.data.weights).sum(dtype=np.float64))

    def gradient(self) -> Floats:
        """The loss's derivative by each unit's score, by backpropagation."""
        scores = self.scores[self.model.supervised]
        return self._backward(self.data.loss.gradient(scores, self.data.targets), 1)

    def hessian(self) -> Floats:
        """The diagonal Gauss-Newton curvature by each unit's score."""
        scores = self.scores[self.model.supervised]
        return self._backward(self.data.loss.hessian(scores, self.data.targets), 2)

    def _backward(self, at_heads: Floats, power: int) -> Floats:
        total = np.zeros_like(self.scores)
        total[self.model.supervised] = at_heads * self.data.weights
        for layer in reversed(self.model.hidden_layers):
            active = self.active[layer]
            above = (self._links[layer.stop :, layer].T ** power) @ total[layer.stop :]
            total[layer] += (active * (1 - active) * self.data.gains) ** power * above
        return total

    def losses_with(self, unit: int, versions: Floats) -> Floats:
        """Each row's weighted loss, but for a constant, with each version of one unit's scores."""
        data, heads = self.data, np.flatnonzero(self.model.supervised).tolist()
        if unit >= self.model.hidden and unit in heads:
            losses = data.loss.along(self.scores[heads], data.targets, heads.index(unit), versions)
            return losses * data.weights
        moved = {unit: versions - self.scores[unit]}
        for source in range(unit, self.model.hidden):
            if source in moved:
                change = logistic((self.scores[source] + moved[source]) * self.data.gains)
                change -= self.active[source]
                for user in np.flatnonzero(self._links[:, source]).tolist():
                    moved[user] = moved.get(user, 0) + self._links[user, source] * change
        scores = np.empty((len(heads), *versions.shape), np.float32)
        for row, head in zip(scores, heads, strict=True):
            np.add(self.scores[head], moved.get(head, 0), out=row)
        return data.loss.value(scores, data.targets[:, None]) * data.weights
