"""An order in which to sweep the unknowns that keeps few counts open at a time."""

from collections.abc import Callable
from typing import NamedTuple

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from mofn.engine.inference.exact.families import Family
from mofn.engine.inference.residual import Unknown
from mofn.engine.inference.response import Numbers, read_as
from mofn.engine.numeric import Array
from mofn.kb.circuit import Gate, Kind

_MOST_TRIES = 40
_ROWS_WORTH_A_TRY = 6000  # of table, for each unknown; a try then costs a tenth of the sweep


def contributions(gate: Gate, source: Unknown) -> NDArray[np.int64]:
    """What a source adds to a gate's count in each of its states."""
    own = (gate.sources >= source.nodes.start) & (gate.sources < source.nodes.stop)
    added: NDArray[np.int64] = gate.weights[own] @ source.truth[gate.sources[own] - source.nodes[0]]
    return added


class Incidence:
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
                added = contributions(gate, sources[source])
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
        low = np.minimum(
            np.where(self.can_fail[gates], np.maximum(floor, -left - 1), floor), ceiling
        )
        return low, np.clip(floor + self.total[gates] - left, low, ceiling)


class Order(NamedTuple):
    cost: float  # a bound on the rows of all its tables
    indices: list[int]


def first_order(incidence: Incidence, check_time: Callable[[], None]) -> Order:
    """One greedy order, which is enough for most families."""
    if len(incidence.unknowns) == 1:
        return Order(1, [0])
    return _greedy(incidence, np.zeros(len(incidence.unknowns)), check_time)


def refined_order(incidence: Incidence, first: Order, check_time: Callable[[], None]) -> Order:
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


def _depth_first_ranks(incidence: Incidence) -> Array:
    """Each unknown's place if every gate is finished before the next is begun, as suits a chain."""
    reads: nx.DiGraph[int] = nx.DiGraph()
    reads.add_nodes_from(reversed(range(len(incidence.unknowns))))
    pairs = zip(incidence.owner[incidence.reader].tolist(), incidence.source.tolist(), strict=True)
    reads.add_edges_from(sorted(pairs, reverse=True))  # derived sources before inputs
    return np.argsort(list(nx.dfs_postorder_nodes(reads))).astype(np.float64)


def _greedy(incidence: Incidence, lean: Array, check_time: Callable[[], None]) -> Order:
    """Take a derived unknown as soon as it is ready, else the input that widens the table least."""
    count = len(incidence.unknowns)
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
            now = _log_width(incidence, every_gate, left, seen)
            cost += float(np.exp(min(now[is_open].sum(), 0.7 * len(order), 100)))
            reader = incidence.reader
            after = _log_width(incidence, reader, left[reader] - incidence.span, seen[reader] + 1)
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
    return Order(cost, order)


def _log_width(
    incidence: Incidence, gates: NDArray[np.intp], left: NDArray[np.int64], seen: Array
) -> Array:
    low, high = incidence.limits(gates, left)
    widths: Array = np.minimum(np.log1p(high - low), seen * np.log(2))
    return widths
