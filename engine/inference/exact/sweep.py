"""Summing over a family of unknowns by sweeping them one at a time.

All that the swept unknowns pass on to the rest is each open gate's count so far. So the sweep keeps
a table of the distinct vectors of counts, clipped once a gate is decided, and their weights. A pass
back over the same steps gives every marginal. Weights are logs, so nothing underflows.

The joint state of the family's parents, its *context*, stays in the table as one more column, and
so does the state of each member that other families read.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mofn.engine.inference.exact.families import Family
from mofn.engine.inference.exact.ordering import Incidence, first_order, refined_order
from mofn.engine.inference.options import Budget
from mofn.engine.inference.residual import ContradictionError, Unknown
from mofn.engine.inference.response import Numbers, log_chances, log_sum, row_keys
from mofn.engine.numeric import Array
from mofn.kb.circuit import Kind
from mofn.kb.errors import LimitError

_WORKING_BYTES = 80  # for each branch of the step in hand: keys, their order, weights
_FACTOR_BYTES = 16  # for each cell of a factor, and of its posterior
_CONTEXT = -1  # its column's key, beside the gates' indices and the members that are shown
_FEW_ROWS = 4096  # for each context; past this, a search for a better order pays


class _Step(NamedTuple):
    """Each branch leads from a row of one table, by a state of the unknown, to one of the next."""

    unknown: Unknown
    forward: Array  # the log weight of each row before the step
    log_chances: Array  # (states, rows or 1)
    next_row: NDArray[np.int32]  # (states, rows); -1 where the branch is impossible


class Sweep:
    """A family, swept forwards. To other families it is one variable.

    Its states are the joint states of the members that it shows, and only those that can occur.

    Attributes:
        states: for each member that it shows, that member's state in each of the family's.
        scope: its parents and itself, leaving out any that have a single state.
        log_factor: the log weight of each joint state of the scope, an axis a family.
        nbytes: the memory that is kept for the pass back.
    """

    def __init__(
        self, family: Family, swept: Mapping[Family, Sweep], hard: bool, budget: Budget
    ) -> None:
        self._family, self._hard, self._budget = family, hard, budget
        self._parents = [swept[parent] for parent in family.parents]
        contexts = math.prod(parent.size for parent in self._parents)
        budget.check(contexts * _WORKING_BYTES)
        incidence = Incidence(family, hard, budget.check)
        first = first_order(incidence, budget.check)
        table = self._run(incidence, first.indices, _FEW_ROWS * contexts)
        if table is None:
            if 2 ** len(family.shown) > _FEW_ROWS:
                raise LimitError("These heads are not the states of one variable after all.")
            table = self._run(incidence, refined_order(incidence, first, budget.check).indices)
        assert table is not None
        shown = [table.columns[unknown] for unknown in family.shown]
        keys = row_keys(shown, table.log_weights.shape)
        _, firsts, own = np.unique(keys, return_index=True, return_inverse=True)
        self.size: int = len(firsts)
        self.states = {unknown: table.columns[unknown][firsts] for unknown in family.shown}
        self.scope = [sweep for sweep in [*self._parents, self] if sweep.size > 1]
        self.nbytes += contexts * self.size * _FACTOR_BYTES
        budget.check(self.nbytes)
        self._cells = table.columns.get(_CONTEXT, 0) * np.intp(self.size) + own
        self.log_factor = np.full([sweep.size for sweep in self.scope], -np.inf)
        self.log_factor.flat[self._cells] = table.log_weights

    def marginals(self, posterior: Array) -> Iterator[tuple[Unknown, Array]]:
        """The distribution of each member, given the true joint distribution of the scope."""
        with np.errstate(divide="ignore"):
            backward = np.log(posterior.ravel()[self._cells]) - self.log_factor.ravel()[self._cells]
        for step in reversed(self._steps):
            self._budget.check()
            onward = step.log_chances + np.append(backward, -np.inf)[step.next_row]
            yield step.unknown, _normalised(log_sum(onward + step.forward, axis=1))
            backward = log_sum(onward)
            backward -= backward.max()

    def _run(
        self, incidence: Incidence, order: list[int], most_rows: float = math.inf
    ) -> _Table | None:
        table = _Table(self._family, self._parents, incidence, self._hard)
        self._steps: list[_Step] = []
        self.nbytes = 0
        for index in order:
            if len(table.log_weights) > most_rows:
                return None
            self._budget.check(self.nbytes + table.bytes_to_sweep(index))
            self._steps.append(table.sweep(index))
            self.nbytes += sum(part.nbytes for part in self._steps[-1][1:])
        return table


def _normalised(logs: Array) -> Array:
    chances = np.exp(logs - logs.max())
    return np.asarray(chances / chances.sum())


class _Table:
    """The distinct vectors of the open gates' excess so far, one column a gate."""

    def __init__(
        self, family: Family, parents: list[Sweep], incidence: Incidence, hard: bool
    ) -> None:
        self.family, self.incidence, self.hard = family, incidence, hard
        self.given: dict[Unknown, tuple[Numbers, int]] = {}  # its states, and its parent's stride
        contexts = 1
        for parent in reversed(parents):
            self.given |= {unknown: (states, contexts) for unknown, states in parent.states.items()}
            contexts *= parent.size
        self.log_weights: Array = np.zeros(contexts)
        self.columns: dict[int | Unknown, Numbers] = {}
        if parents:
            self.columns[_CONTEXT] = np.arange(contexts, dtype=np.int32)
        self.left = incidence.left.copy()
        reach = int((np.abs(incidence.floor) + incidence.total).max(initial=0))
        self.dtype = np.min_scalar_type(-2 - reach)

    def bytes_to_sweep(self, index: int) -> int:
        branches = len(self.log_weights) * len(self.incidence.unknowns[index])
        columns = len(self.columns) + int((self.incidence.source == index).sum())
        return branches * (_WORKING_BYTES + 2 * columns * self.dtype.itemsize)

    def sweep(self, index: int) -> _Step:
        unknown, before = self.incidence.unknowns[index], self.log_weights
        logs = unknown.log_weights[:, None]
        if unknown.by_profile is not None:
            logs = unknown.by_profile[:, self._given_state(self.family.given[0])]
        if unknown.gates:
            own = np.flatnonzero(self.incidence.owner == index).tolist()
            logs = logs + log_chances(unknown.gates, np.array([*map(self._take, own)]), self.hard)
        weights = logs + before
        columns = {gate: np.broadcast_to(c, weights.shape) for gate, c in self.columns.items()}
        for pair in np.flatnonzero(self.incidence.source == index).tolist():
            gate = int(self.incidence.reader[pair])
            columns[gate] = self._advanced(gate, pair)
            weights[self._doomed(gate, columns[gate])] = -np.inf
        if unknown in self.family.shown:
            states = np.arange(len(unknown), dtype=np.min_scalar_type(-len(unknown)))
            columns[unknown] = np.broadcast_to(states[:, None], weights.shape)
        next_row = self._merge(columns, weights)
        return _Step(unknown, before, logs, next_row)

    def _take(self, gate: int) -> Numbers:
        if gate in self.columns:
            return self.columns.pop(gate)
        excess = np.full(len(self.log_weights), self.incidence.floor[gate])
        for unknown, added in self.incidence.added_by_given[gate]:
            excess += added[self._given_state(unknown)]
        return excess.astype(self.dtype)

    def _given_state(self, unknown: Unknown) -> Numbers:
        states, stride = self.given[unknown]
        return np.asarray(states[self.columns[_CONTEXT] // stride % len(states)])

    def _advanced(self, gate: int, pair: int) -> Numbers:
        self.left[gate] -= self.incidence.span[pair]
        low, high = self.incidence.limits(np.array(gate), self.left[gate])
        excess: Numbers = self._take(gate) + self.incidence.added[pair].astype(self.dtype)[:, None]
        return excess.clip(int(low), int(high))

    def _doomed(self, gate: int, excess: Numbers) -> NDArray[np.bool_] | bool:
        """The branches in which a gate can no longer take the value that it must."""
        log_weights = self.incidence.unknowns[self.incidence.owner[gate]].log_weights
        if self.incidence.can_fail[gate] and log_weights[0] == -np.inf:
            return excess < -int(self.left[gate])
        if self.incidence.gates[gate].kind is Kind.HARD and log_weights[1] == -np.inf:
            return excess >= 0
        return False

    def _merge(self, columns: dict[int | Unknown, Numbers], weights: Array) -> NDArray[np.int32]:
        """Make the table of the possible branches, adding up those with equal counts."""
        branches = np.flatnonzero(weights > -np.inf)
        if not branches.size:
            raise ContradictionError
        keys = row_keys(list(columns.values()), weights.shape).ravel()[branches]
        order = np.argsort(keys, kind="stable")  # each state's keys are nearly in order already
        branches, is_first = branches[order], np.diff(keys[order], prepend=-1) != 0
        row, starts = np.cumsum(is_first, dtype=np.int32) - 1, np.flatnonzero(is_first)
        logs = weights.ravel()[branches]
        top = np.maximum.reduceat(logs, starts)
        self.log_weights = top - top.max() + np.log(np.bincount(row, np.exp(logs - top[row])))
        firsts = branches[starts]
        self.columns = {gate: column.ravel()[firsts] for gate, column in columns.items()}
        next_row = np.full(weights.size, -1, np.int32)
        next_row[branches] = row
        return next_row.reshape(weights.shape)
