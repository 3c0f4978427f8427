"""The encoder: the variables that rules may speak of, and rows as their states and atoms."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mofn.engine.data.rows import Gaps, atom_matrix
from mofn.engine.numeric import Flags, Floats, Indices, rounded_prior
from mofn.kb.variables import Category, Input, Number, YesNo, column_atoms, with_priors

States = NDArray[np.int16]  # of shape (rows, variables): an index into each variable's states
UNKNOWN = -1

_QUARTILES = (0.25, 0.5, 0.75)
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Encoder:
    """Variables in order. Their atoms, `*` included, are the sources of the first rules.

    Attributes:
        proposed: the numbers whose cuts are only candidates, to be dropped if no rule uses them.
        measured: the numbers that a network takes as they are, and not as one input for each cut.
        unread: the variables that no rule may use, because the model to be copied ignores them.
        stepped: whether rules read an ordered category by its steps, such as `rating>=fair`.
            Those then follow its atoms, and have no columns.
    """

    variables: tuple[Input, ...]
    proposed: frozenset[str] = frozenset()
    measured: frozenset[str] = frozenset()
    unread: frozenset[str] = frozenset()
    stepped: bool = False

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return tuple(key for v in self.variables for key in (*v.atoms, *self._steps(v)))

    @cached_property
    def owners(self) -> Indices:
        """The variable of each atom."""
        sizes = [len(v.atoms) + len(self._steps(v)) for v in self.variables]
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def has_column(self) -> Flags:
        """Which atoms have a column in a matrix of rows: all but `*` and steps."""
        columns = {atom for variable in self.variables for atom in column_atoms(variable)}
        return np.array([key in columns for key in self.keys], bool)

    @cached_property
    def usable(self) -> Flags:
        """Which atoms a fitted rule may use: not `*`, a value that has steps, or `unread`."""
        usable = self.has_column.copy()
        for variable, own in self._with_atoms():
            if steps := len(self._steps(variable)):
                usable[own[: steps + 1]], usable[own[-steps:]] = False, True
            # Before `blank=no`, a tick box had the state `?` without a prior, and it meant no.
            if isinstance(variable, YesNo) and list(variable.stated) == [variable.name]:
                usable[own[1:]] = False
            usable[own] &= variable.name not in self.unread
        return usable

    @cached_property
    def input_owners(self) -> Indices:
        """The variable of each of a network's inputs."""
        widths = [1 if v.name in self.measured else len(column_atoms(v)) for v in self.variables]
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def ladder(self) -> Indices:
        """The atoms that are cuts or steps, by variable and then from the lowest up."""
        ladders = [
            own[np.argsort(v.cuts)] if isinstance(v, Number) else own[len(v.atoms) :]
            for v, own in self._with_atoms()
        ]
        return np.concatenate([np.empty(0, np.intp), *ladders])

    @cached_property
    def partitions(self) -> list[Indices]:
        """For each category, the atoms of the states that occur; exactly one of them holds."""
        categories = ((v, own) for v, own in self._with_atoms() if isinstance(v, Category))
        return [own[np.flatnonzero(v.distribution)] for v, own in categories]

    def source_owners(self, hidden: int) -> Indices:
        """`owners`, followed by so many hidden units that are each a variable of their own."""
        return np.append(self.owners, len(self.variables) + np.arange(hidden))

    def read_table(self, table: pd.DataFrame, gaps: Gaps = "auto") -> States:
        """The states of raw rows, read as inference reads them."""
        step = max(1, _CELLS_AT_ONCE // len(self.keys))
        parts = (table.iloc[start : start + step] for start in range(0, len(table), step))
        matrices = (atom_matrix(self.variables, p, dtype=np.float32, gaps=gaps) for p in parts)
        return np.concatenate(list(map(self.read, matrices)))

    def read(self, inputs: Floats) -> States:
        """The states of rows with a column for each atom; confidences give the likeliest."""
        blocks = np.split(inputs.T, np.flatnonzero(np.diff(self.owners[self.has_column])) + 1)
        states = np.empty((len(self.variables), len(inputs)), np.int16)
        for own, variable, block in zip(states, self.variables, blocks, strict=True):
            own[:] = _likeliest_states(variable, block)
            own[np.isnan(block).all(axis=0)] = UNKNOWN
        return np.ascontiguousarray(states.T)

    def atoms(self, states: States) -> Floats:
        """The atoms (first axis) of these rows. Those of an unknown variable have their priors."""
        atoms = np.empty((len(self.keys), len(states)), np.float32)
        for (variable, own), column in zip(self._with_atoms(), states.T, strict=True):
            truth = variable.truth
            if steps := len(self._steps(variable)):
                rank = np.arange(truth.shape[1])  # the state `?` comes last, and reaches no step
                truth = np.vstack([truth, (rank > rank[:steps, None]) & (rank <= steps)])
            table = np.column_stack([truth, truth @ variable.distribution])
            atoms[own] = table.astype(np.float32)[:, column]
        return atoms

    def columns(self, states: States) -> Floats:
        """The rows as a network over the atoms takes them: of shape (rows, atoms without `*`)."""
        return np.ascontiguousarray(self.atoms(states)[self.has_column].T)

    def evidence(self, states: States) -> Floats:
        """The rows as a base takes them: like `columns`, with NaN for what is unknown."""
        unknown = (states == UNKNOWN)[:, self.owners[self.has_column]]
        return np.where(unknown, np.nan, self.columns(states))

    def with_priors(self, states: States, weights: Floats) -> Encoder:
        """The encoder with the shares of these rows as priors, where they know the variable."""
        variables = []
        for variable, column in zip(self.variables, states.T, strict=True):
            counts = np.bincount(column + 1, weights, len(variable.distribution) + 1)[1:]
            if counts.any():
                shares = variable.truth @ counts / counts.sum()
                variable = with_priors(variable, map(rounded_prior, shares))
            variables.append(variable)
        return replace(self, variables=tuple(variables))

    def settled(self, used: Collection[str], states: States) -> tuple[Encoder, States]:
        """The encoder without the proposed cuts that no rule uses, and the rows in its states.

        The cuts nearest to the quartiles stay, so that any number can inform the other inputs.
        Some number keeps two if it can, so that an array's width tells raw rows from atoms.
        """
        variables, states = list(self.variables), states.copy()
        numbers = [v for v in self.variables if isinstance(v, Number) and v.name in self.proposed]
        if all(_cuts_kept(number, used).sum() == 1 for number in numbers):
            used = {*used, *next((v.atoms[:2] for v in numbers if len(v.cuts) > 1), ())}
        for index, variable in enumerate(self.variables):
            if isinstance(variable, Number) and variable.name in self.proposed:
                kept = _cuts_kept(variable, used)
                cuts = compress(zip(variable.cuts, variable.priors, strict=True), kept)
                variables[index] = variable.replace(cuts=dict(cuts))
                new_state = np.array([0, *np.cumsum(kept), kept.sum() + 1, UNKNOWN])
                states[:, index] = new_state[states[:, index]]
        return Encoder(tuple(variables), measured=self.measured), states

    def _steps(self, variable: Input) -> tuple[str, ...]:
        return variable.steps if self.stepped and isinstance(variable, Category) else ()

    def _with_atoms(self) -> Iterator[tuple[Input, Indices]]:
        ends = np.flatnonzero(np.diff(self.owners)) + 1
        return zip(self.variables, np.split(np.arange(len(self.keys)), ends), strict=True)


def _likeliest_states(variable: Input, confidences: Floats) -> Indices:
    """The state nearest to each column of confidences, which has the atoms without `*`."""
    if isinstance(variable, YesNo) and not variable.has_missing:  # as all pixels are
        return np.asarray(confidences[0] > 0.5, np.intp)
    truth = variable.truth[np.isin(variable.atoms, column_atoms(variable))]
    leanings = np.nan_to_num(confidences - 0.5).astype(np.float32)
    states: Indices = np.argmax(leanings.T @ truth.astype(np.float32), axis=1)
    return states


def _cuts_kept(number: Number, used: Collection[str]) -> Flags:
    kept = np.array([atom in used for atom in number.atoms[: len(number.cuts)]])
    reached = (number.truth @ number.distribution)[: len(number.cuts)]
    for quartile in _QUARTILES:
        distances = np.abs(reached - quartile)
        if not (distances[kept] < _QUARTILES[0] / 2).any():
            kept[distances.argmin()] = True
    return kept
