"""Summing over a family of unknowns by sweeping them one at a time.

All that the swept unknowns pass on to the rest is each open gate's count so far. So the sweep keeps
a table of the distinct vectors of counts, clipped once a gate is decided, and their weights. A pass
back over the same steps gives every marginal. Weights are logs, so nothing underflows.

The joint state of the family's parents, its *context*, stays in the table as one more column, and
so does the state of each member that other families read.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import networkx as nx
import numpy as np

from mofn.engine.inference.exact.families import Family
from mofn.engine.inference.options import Budget
from mofn.engine.inference.residual import ContradictionError, Unknown
from mofn.engine.inference.response import (
    Numbers,
    contributions,
    log_chances,
    log_sum,
    read_as,
    row_keys,
)
from mofn.engine.numeric import Array, Flags, Indices, softmax
from mofn.kb.circuit import Kind
from mofn.kb.errors import LimitError

_WORKING_BYTES = 80  # for each branch of the step in hand: keys, their order, weights
_FACTOR_BYTES = 16  # for each cell of a factor, and of its posterior
_CONTEXT = -1  # its column's key, beside the gates' indices and the members that are shown
_FEW_ROWS = 4096  # for each context; past this, a search for a better order pays
_MOST_TRIES = 40
_ROWS_WORTH_A_TRY = 6000  # of table, for each unknown; a try then costs a tenth of the sweep


class _Step(NamedTuple):
    """Each branch leads from a row of one table, by a state of the unknown, to one of the next."""

    unknown: Unknown
    forward: Array  # the log weight of each row before the step
    log_chances: Array  # (states, rows or 1)
    next_row: Numbers  # (states, rows); -1 where the branch is impossible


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
        incidence = _Incidence(family, hard, budget.check)
        first = _greedy(incidence, 0.0, budget.check)
        table = self._run(incidence, first.indices, _FEW_ROWS * contexts)
        if table is None:
            if 2 ** len(family.shown) > _FEW_ROWS:
                raise LimitError("These heads are not the states of one variable after all.")
            table = self._run(incidence, _refined_order(incidence, first, budget.check).indices)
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
            yield step.unknown, np.asarray(softmax(log_sum(onward + step.forward, axis=1)))
            backward = log_sum(onward)
            backward -= backward.max()

    def _run(
        self, incidence: _Incidence, order: list[int], most_rows: float = math.inf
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


class _Table:
    """The distinct vectors of the open gates' excess so far, one column a gate."""

    def __init__(
        self, family: Family, parents: list[Sweep], incidence: _Incidence, hard: bool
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

    def _doomed(self, gate: int, excess: Numbers) -> Flags | bool:
        """The branches in which a gate can no longer take the value that it must."""
        log_weights = self.incidence.unknowns[self.incidence.owner[gate]].log_weights
        if len(log_weights) > 2:
            return False
        if self.incidence.can_fail[gate] and log_weights[0] == -np.inf:
            return excess < -int(self.left[gate])
        if self.incidence.gates[gate].kind is Kind.HARD and log_weights[1] == -np.inf:
            return excess >= 0
        return False

    def _merge(self, columns: dict[int | Unknown, Numbers], weights: Array) -> Numbers:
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


class _Incidence:
    """Which unknown adds what to which gate, as one entry per pair.

    Each contribution is shifted to start at 0, so a gate's excess only rises from its `floor`. It
    can rise by `total`, of which `left` comes from the family's members and the rest from what the
    family is given.
    """

    def __init__(self, family: Family, hard: bool, check_time: Callable[[], None]) -> None:
        self.unknowns = unknowns = family.members
        self.gates = [gate for unknown in unknowns for gate in unknown.gates]
        self.owner = np.array([i for i, u in enumerate(unknowns) for _ in u.gates], dtype=np.intp)
        self.floor = np.array([-gate.m for gate in self.gates], dtype=np.int64)
        self.total = np.zeros_like(self.floor)
        sources = [*unknowns, *family.given]
        index_of = {node: i for i, unknown in enumerate(sources) for node in unknown.nodes}
        pairs, self.added = [], []
        self.added_by_given: list[list[tuple[Unknown, Numbers]]] = [[] for _ in self.gates]
        for column, gate in enumerate(self.gates):
            check_time()
            for source in dict.fromkeys(map(index_of.__getitem__, gate.sources.tolist())):
                added = contributions(gate, sources[source].nodes, sources[source].truth)
                self.floor[column] += (least := added.min())
                self.total[column] += added.max() - least
                if source < len(unknowns):
                    self.added.append(added - least)
                    pairs.append((source, column))
                else:
                    self.added_by_given[column].append((sources[source], added - least))
        self.source, self.reader = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        self.span = np.array([added.max() for added in self.added], dtype=np.int64)
        self.left = np.zeros_like(self.floor)
        np.add.at(self.left, self.reader, self.span)
        kinds = [read_as(gate.kind, hard) for gate in self.gates]
        # Past these, a higher (or lower) excess makes no difference to the gate.
        ceilings = {Kind.HARD: 0, Kind.EQUAL: 1}
        self.ceiling = np.array([ceilings.get(kind, 2**62) for kind in kinds], dtype=np.int64)
        self.can_fail = np.array([k not in (Kind.GRADED, Kind.SCORE) for k in kinds], dtype=bool)

    def limits(self, gates: Numbers, left: Numbers) -> tuple[Numbers, Numbers]:
        """The range that matters of the excess so far, while `left` can still be added."""
        floor, ceiling = self.floor[gates], self.ceiling[gates]
        low = np.where(self.can_fail[gates], np.maximum(floor, -left - 1), floor).clip(max=ceiling)
        return low, np.clip(floor + self.total[gates] - left, low, ceiling)

    def log_width(self, gates: Indices, left: Numbers, seen: Array) -> Array:
        """The log of how many values the excess can have, once `seen` sources are swept."""
        low, high = self.limits(gates, left)
        return np.asarray(np.minimum(np.log1p(high - low), seen * np.log(2)))


class _Order(NamedTuple):
    cost: float  # a bound on the rows of all its tables
    indices: list[int]


def _refined_order(incidence: _Incidence, first: _Order, check_time: Callable[[], None]) -> _Order:
    """The best of a few orders; the larger the tables, the more orders are worth trying."""
    rng, count = np.random.default_rng(0), len(incidence.unknowns)
    best = min(first, _greedy(incidence, 1e6 * _depth_first_ranks(incidence), check_time))
    for tries in range(1, _MOST_TRIES):
        hopeless = best.cost > 1e15
        if hopeless or best.cost < tries * count * _ROWS_WORTH_A_TRY:
            break
        # Favouring the last order's early picks, with some noise, refines it rather than restarts.
        lean = np.argsort(best.indices) / count * rng.uniform(0, 2) + rng.normal(0, 0.2, count)
        best = min(best, _greedy(incidence, lean, check_time))
    return best


def _depth_first_ranks(incidence: _Incidence) -> Array:
    """Each unknown's place if every gate is finished before the next is begun, as suits a chain."""
    reads: nx.DiGraph[int] = nx.DiGraph()
    reads.add_nodes_from(reversed(range(len(incidence.unknowns))))
    pairs = zip(incidence.owner[incidence.reader].tolist(), incidence.source.tolist(), strict=True)
    reads.add_edges_from(sorted(pairs, reverse=True))  # derived sources before inputs
    return np.argsort(list(nx.dfs_postorder_nodes(reads))).astype(np.float64)


def _greedy(incidence: _Incidence, lean: Array | float, check_time: Callable[[], None]) -> _Order:
    """Take a derived unknown as soon as it is ready, else the input that widens the table least."""
    if (count := len(incidence.unknowns)) == 1:
        return _Order(1, [0])
    left, seen = incidence.left.copy(), np.zeros(len(incidence.gates))
    waits_for = np.bincount(incidence.owner[incidence.reader], minlength=count).astype(np.float64)
    is_derived = np.array([bool(unknown.gates) for unknown in incidence.unknowns])
    is_open, every_gate = np.ones(len(incidence.gates), dtype=bool), np.arange(len(incidence.gates))
    order: list[int] = []
    cost = 0.0
    while len(order) < count:
        check_time()
        ready = np.flatnonzero(is_derived & (waits_for == 0))
        if not ready.size:
            now = incidence.log_width(every_gate, left, seen)
            cost += float(np.exp(min(now[is_open].sum(), 0.7 * len(order), 100)))
            reader = incidence.reader
            after = incidence.log_width(reader, left[reader] - incidence.span, seen[reader] + 1)
            # Among equals, go on with the gates that are nearest to closing.
            nearness = (seen[reader] > 0) * incidence.span / np.maximum(left[reader], 1)
            growth = np.bincount(incidence.source, after - now[reader] - nearness / 2, count) + lean
            ready = np.array([np.where(waits_for == 0, growth, np.inf).argmin()])
        order += ready.tolist()
        waits_for[ready] = np.inf
        is_open &= np.isfinite(waits_for[incidence.owner])
        pairs = np.isin(incidence.source, ready, kind="table")
        np.subtract.at(left, incidence.reader[pairs], incidence.span[pairs])
        np.add.at(seen, incidence.reader[pairs], 1)
        np.subtract.at(waits_for, incidence.owner[incidence.reader[pairs]], 1)
    return _Order(cost, order)
