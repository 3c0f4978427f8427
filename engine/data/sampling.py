"""Choosing rows: setting some aside, dealing folds, and sampling a long table."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from mofn.engine.data.encoder import States
from mofn.engine.data.frames import OwnRows
from mofn.engine.data.splits import Splitter
from mofn.engine.numeric import AnyArray, Floats, Indices, totals

MOST_ROWS = 60_000
MOST_CELLS = 60_000_000  # rows times atoms

_FOLDS = 4
_ENOUGH_VALIDATION = 1200  # observations
_FEW_PATTERNS = 64
_ANYHOW = Splitter()


class Split(NamedTuple):
    """The weight that each row has in training, and in validation."""

    train: Floats
    validation: Floats


@dataclass(frozen=True, eq=False)
class Sample:
    """Weighted rows, both as states and in the form that a model takes.

    Attributes:
        rows: an array, or the user's own cells.
        owners: the variable of each of its columns, or -1.
        labels: each row's class.
        splitter: which rows must stay together in its folds, or come after which.
    """

    states: States
    weights: Floats
    labels: Indices
    rows: AnyArray | OwnRows
    owners: Indices
    splitter: Splitter = _ANYHOW

    @classmethod
    def of_states(
        cls, states: States, weights: Floats, labels: Indices, splitter: Splitter = _ANYHOW
    ) -> Sample:
        """A sample for a model that takes the states themselves."""
        return cls(states, weights, labels, states, np.arange(states.shape[1]), splitter)

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, which: Indices) -> Sample:
        arrays = self.states[which], self.weights[which], self.labels[which]
        rows = self.rows.take(which, axis=0)
        return Sample(*arrays, rows, self.owners, self.splitter.take(which))

    def reweighted(self, weights: Floats) -> Sample:
        """The rows to which these weights give any."""
        return replace(self, weights=weights).take(np.flatnonzero(weights > 0))

    def merged(self) -> Sample:
        """Each distinct row once, in a fixed order, weighing as many observations as it is.

        So a row given twice is the same as a row with the weight 2. Where chance would not repeat
        rows, repeats and weights tell what matters but add no evidence, and the mean weight is 1.
        """
        keys = [self.states, self.labels.astype(np.int16)]
        if (units := self.splitter.units) is not None:
            keys.append(units[:, None].astype(np.int64).view(np.int16))
        first, group = _distinct(np.column_stack(keys))
        merged = replace(self.take(first), weights=totals(group, self.weights))
        mean = merged.weights.mean()
        unit = min(mean, 1) if merged._are_counts else mean
        return replace(merged, weights=merged.weights / unit)

    def expanded(self) -> Sample:
        """Merged rows as repeated ones again, for a method that counts rows."""
        scaled = self.weights * min(MOST_ROWS / self.weights.sum(), 1)
        copies = np.maximum(scaled.round(), 1).astype(np.intp)
        which = np.arange(len(self)).repeat(copies)
        return replace(self, weights=self.weights / copies).take(which)

    def with_class_weights(self, by_class: Floats) -> Sample:
        """The rows weighted by their classes too, and counting for as much in all as before."""
        weights = self.weights * by_class.take(self.labels, mode="clip")
        return self.reweighted(weights * (self.weights.sum() / weights.sum()))

    def capped(self, atoms: int, rng: np.random.Generator) -> Sample:
        """At most as many rows as a fit can use, with more than their share of the rare classes."""
        most = min(MOST_ROWS, MOST_CELLS // atoms)
        if len(self) <= most:
            return self
        sizes = np.bincount(self.labels, self.weights)
        which, chances = importance_sample(self.weights / np.sqrt(sizes[self.labels]), most, rng)
        weights = self.weights[which] / chances
        return replace(self.take(which), weights=weights * (len(which) / weights.sum()))

    def folds(self, rng: np.random.Generator) -> list[Split]:
        """Stratified folds: one for a long table, else as many as give enough validation rows."""
        evidence, places = self.weights.sum(), np.arange(len(self))
        if self.splitter.times is not None:
            shares = np.isin(places, self.splitter.set_aside(self.labels, 1 / _FOLDS, rng)[1])[None]
        elif self.splitter.groups is not None:
            parts = self.splitter.folds(self.labels, _FOLDS, rng)
            shares = np.array([np.isin(places, unseen) for _, unseen in parts])
            evidence = len(np.unique(self.splitter.groups))
        elif self._are_counts:
            copies = np.maximum(self.weights.round(), 1).astype(np.int64)
            order = np.lexsort([rng.random(len(self)), self.labels])
            ends = np.empty_like(copies)
            ends[order] = copies[order].cumsum()
            dealt = [(ends + k) // _FOLDS - (ends - copies + k) // _FOLDS for k in range(_FOLDS)]
            shares = np.array(dealt) / copies
        else:
            first, pattern = _distinct(self.states)
            order = np.lexsort([rng.random(len(first)), self.labels[first]])
            shares = np.arange(_FOLDS)[:, None] == (np.argsort(order) % _FOLDS)[pattern]
        needed = math.ceil(_FOLDS * _ENOUGH_VALIDATION / evidence)
        splits = [Split(self.weights * (1.0 - s), self.weights * s) for s in shares[:needed]]
        usable = [split for split in splits if split.train.any() and split.validation.any()]
        return usable or [Split(self.weights, self.weights)]

    @property
    def _are_counts(self) -> bool:
        """Whether so few rows are possible that chance repeats them."""
        possible = sum(math.log(len(pd.unique(column))) for column in self.states.T)
        few = len(self) < _FEW_PATTERNS and self.splitter.groups is None
        return few or possible < math.log(_FOLDS * len(self))


def importance_sample(need: Floats, count: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """About `count` rows, drawn in proportion to their need, and the chance that each had."""
    chances = need / need.sum()
    for _ in range(4):  # what a certain row cannot use goes to the others
        chances = np.minimum(chances * (count / chances.sum()), 1)
    rows = np.flatnonzero(rng.random(len(need)) < chances)
    return rows, chances[rows]


def _distinct(matrix: States) -> tuple[Indices, Indices]:
    """The first of each set of equal rows, in sorted order, and the set that each row is in."""
    keys = np.ascontiguousarray(matrix).view(f"V{matrix.itemsize * matrix.shape[1]}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True)[1:]
