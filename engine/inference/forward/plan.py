"""The plan that propagation follows: a base's gates in batches that NumPy can take at once.

A gate's count is a sum of independent *terms*, one for each variable or head that it reads. A term
adds one of a few *shifts* to the count, and the probability of each is a row of the *pool*:

    [ P(node) for each node | P(not node) for each node | 0 | 1 | sums of a variable's states ]
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import chain, groupby, product
from typing import Any, NamedTuple

import numpy as np

from mofn.engine.inference.response import (
    Numbers,
    chance,
    contributions,
    group_at,
    log_chances,
    row_keys,
    score,
)
from mofn.engine.numeric import Array, Flags, Indices
from mofn.kb.base import KnowledgeBase, once_per_base
from mofn.kb.circuit import Circuit, Gate, Group, Kind, circuit_of
from mofn.kb.errors import quoted
from mofn.kb.priors import state_distribution
from mofn.kb.statements import Rule

# A count with a longer range is kept as a list of the values that it can reach, row by row.
WIDEST_DENSE_COUNT = 4096

_MOST_ROWS = 2048
_MOST_CELLS = 2**23
_CACHED_CELLS = 2**21  # worth keeping to, while that leaves a quarter of the most rows

_Term = dict[int, int]  # the pool row of each shift, in rising order


class Terms(NamedTuple):
    """Terms that share their shifts. A gate with fewer is padded with terms that add nothing."""

    shifts: tuple[int, ...]
    rows: Indices  # (terms, shifts, gates)


class Ragged(NamedTuple):
    """Terms without padding, for plain loops.

    Gate g has the terms from `outer[g]` to `outer[g + 1]`, and term t has the entries from
    `inner[t]` to `inner[t + 1]`. An entry is a shift, in rising order, and its pool row.
    """

    outer: Indices
    inner: Indices
    shifts: Indices
    rows: Indices


@dataclass(frozen=True, eq=False)
class Batch:
    """Gates of one kind and depth, or the values of one output.

    For an ordered output, `nodes` are all its `steps`, but `gates` has only the first, since they
    share its count. Its `sides` are then the output's values.
    """

    kind: Kind
    gates: tuple[Gate, ...]
    nodes: Indices
    confidence: Array  # (gates, 1)
    floor: Numbers  # (gates, 1): the excess at a count of 0
    top: int  # the highest count
    terms: tuple[Terms, ...]
    reads_inputs: bool
    reads_logic: bool  # only inputs and hard rules over them, which a complete row settles
    is_logic: bool
    is_read: bool
    sides: Indices  # (gates, 2): the pool rows of each one's yes and no
    ragged: Ragged
    steps: tuple[Gate, ...]
    _answers: dict[Kind, Array] = field(default_factory=dict)

    def chances(self, kind: Kind, excess: Numbers, gates: slice = slice(None)) -> Iterator[Array]:
        """The probability of each side in turn, at an excess of shape (..., gates, rows)."""
        if not self.steps:
            return (chance(kind, self.confidence[gates], excess, side) for side in (True, False))
        each = excess.ravel() - np.array([[step.m - self.steps[0].m] for step in self.steps])
        logs = log_chances(self.steps, each, kind is Kind.HARD)
        return iter(np.exp(logs).reshape(-1, *excess.shape))

    def answers(self, kind: Kind) -> Array:
        """The probability (gates, sides, counts) of each side, for gates that act as `kind`."""
        if kind not in self._answers:
            sides = self.chances(kind, self.floor + np.arange(self.top + 1))
            self._answers[kind] = np.stack(list(sides), axis=1)
        return self._answers[kind]

    @cached_property
    def needed_sides(self) -> Indices:
        return self.sides if self.is_read or self.steps else self.sides[:, :1].copy()

    @cached_property
    def scores(self) -> Array:
        """The score (values, counts) of an output's values."""
        highest = np.array([[gate.highest] for gate in self.gates])
        return score(self.confidence, np.minimum(self.floor + np.arange(self.top + 1), highest))

    @cached_property
    def cost(self) -> int:
        """The multiplications that its counts' distributions take, for one row."""
        return len(self.ragged.rows) * (self.top + 1) // 2


class Sums(NamedTuple):
    """Pool rows that each add up some states of one variable."""

    rows: list[int]
    states: Array  # (rows, states)


@dataclass(frozen=True)
class Fork:
    """A variable or a head, to be fixed in turn in each *class* of states that act alike.

    Attributes:
        labels: the class of each state.
        feeders, is_graded: of a head, the input nodes that reach it without passing another fork,
            and whether a graded rule does.
    """

    nodes: range
    group: Group = field(compare=False)
    labels: tuple[int, ...]
    feeders: tuple[int, ...] = ()
    is_graded: bool = False

    @classmethod
    def of(cls, group: Group, readers: Iterable[Gate] | None) -> Fork:
        """With a class for all the states that add the same to each of the readers."""
        nodes, truth = group.nodes, group.variable.truth
        if readers is None or len(nodes) == 1:
            return cls(nodes, group, tuple(range(truth.shape[1])))
        added = [contributions(gate, nodes, truth) for gate in readers]
        labels = np.unique(row_keys(added, truth.shape[1:]), return_inverse=True)[1]
        return cls(nodes, group, tuple(labels.tolist()))

    @cached_property
    def classes(self) -> Flags:
        """Whether each class (row) has each state (column)."""
        return np.equal.outer(np.arange(max(self.labels) + 1), self.labels)

    @cached_property
    def examples(self) -> Flags:
        """The truth of each node (row) in a state of each class (column)."""
        return self.group.variable.truth[:, self.classes.argmax(axis=1)]

    def states(self, confidences: Array) -> Array:
        """The probability (states, rows) of its states, from that of all nodes (nodes, rows)."""
        return state_distribution(self.group.variable, confidences[self.nodes])


class Plan:
    """The batches that compute some nodes of a circuit, in order.

    If it has `forks`, a pass conditions on those heads, and trusts that no other fork is open.
    """

    def __init__(
        self, circuit: Circuit, nodes: Sequence[int], forks: Sequence[Fork] | None = None
    ) -> None:
        self.circuit, self.forks = circuit, forks
        self.zero, self.one = 2 * circuit.size, 2 * circuit.size + 1
        self.pool_size = self.one + 1
        self._sum_rows: dict[Group, dict[bytes, int]] = defaultdict(dict)
        cone = circuit.cone(nodes)
        self.nodes = np.array(nodes, dtype=np.intp)
        read = dict.fromkeys(circuit.group_of[n] for n in cone if n < circuit.input_size)
        self.inputs = np.array([node for group in read for node in group.nodes], dtype=np.intp)
        self.gates = [circuit.gates[node] for node in cone if node in circuit.gates]
        self._read = np.zeros(circuit.size, dtype=bool)
        self._is_logic = np.arange(circuit.size) < circuit.input_size  # 0 or 1 in a complete row
        for gate in self.gates:
            self._read[gate.sources] = True
            is_logic = gate.kind in (Kind.HARD, Kind.EQUAL) and gate.node not in circuit.group_of
            self._is_logic[gate.node] = is_logic and self._is_logic[gate.sources].all()
        self.batches = [self._batch(gates) for gates in self._alike_gates()]
        self.sums = {
            group: Sums([*rows.values()], np.array([np.frombuffer(m, bool) for m in rows], float))
            for group, rows in self._sum_rows.items()
        }
        self.is_wide = any(batch.top > WIDEST_DENSE_COUNT for batch in self.batches)
        cached = max(_MOST_ROWS // 4, _CACHED_CELLS // self.pool_size)
        fitting = max(1, min(_MOST_ROWS, cached, _MOST_CELLS // self.pool_size))
        self.rows_at_once = 1 if self.is_wide else fitting

    @cached_property
    def can_share(self) -> bool:
        """Whether some variable or head may reach a gate along two paths."""
        size = self.circuit.input_size
        is_flat = all(g.kind is not Kind.SCORE and (g.sources < size).all() for g in self.gates)
        return not is_flat and self.forks is None and bool(shared_ancestor(self, self._read))

    def _alike_gates(self) -> list[list[Gate]]:
        depth = np.zeros(self.circuit.size, dtype=np.intp)
        alike: dict[tuple[int, int, str, int, bool], list[Gate]] = defaultdict(list)
        for gate in self.gates:
            nodes = group_at(self.circuit, gate.node).nodes
            is_output = gate.node in self.circuit.group_of
            if gate.node == nodes[0]:
                sources = np.concatenate([self.circuit.gates[node].sources for node in nodes])
                depth[list(nodes)] = 1 + depth[sources].max(initial=0)
            # Gates whose counts differ much in range would waste work on padding.
            shape = nodes[0] if is_output else (gate.highest - gate.lowest).bit_length()
            reads_inputs = int((gate.sources < self.circuit.input_size).any() and not is_output)
            is_logic = bool(self._is_logic[gate.node])
            alike[int(depth[gate.node]), shape, gate.kind.name, reads_inputs, is_logic].append(gate)
        return [alike[key] for key in sorted(alike)]

    def _batch(self, gates: list[Gate]) -> Batch:
        nodes = np.array([gate.node for gate in gates], dtype=np.intp)
        sides = np.add.outer(nodes, [0, self.circuit.size])
        steps: tuple[Gate, ...] = ()
        if (group := self.circuit.group_of.get(gates[0].node)) and group in self.circuit.ladders:
            gates, steps = gates[:1], tuple(gates)
            values = np.eye(len(steps) + 1, dtype=bool)
            sides = np.array([[self._sum_row(group, value) for value in values]], dtype=np.intp)
        floors, terms_of_gates = zip(*map(self._terms, gates), strict=True)
        return Batch(
            kind=gates[0].kind,
            gates=tuple(gates),
            nodes=nodes,
            confidence=np.array([[gate.confidence] for gate in gates]),
            floor=np.array(floors)[:, None],
            top=max(sum(map(max, terms)) for terms in terms_of_gates),
            terms=tuple(self._padded(terms_of_gates)),
            reads_inputs=any((g.sources < self.circuit.input_size).any() for g in gates),
            reads_logic=all(self._is_logic[g.sources].all() for g in gates),
            is_logic=bool(self._is_logic[nodes[0]]),
            is_read=bool(self._read[nodes].any()),
            sides=sides,
            ragged=_ragged(terms_of_gates),
            steps=steps,
        )

    def _terms(self, gate: Gate) -> tuple[int, list[_Term]]:
        """A gate's lowest excess, and the terms that add to it."""
        floor, terms = -gate.m, []
        by_variable: dict[Group, dict[int, int]] = defaultdict(dict)
        weight_of: dict[int, int] = {}
        for node, weight in zip(gate.sources.tolist(), gate.weights.tolist(), strict=True):
            group = self.circuit.group_of.get(node)
            (by_variable[group] if group and len(group.nodes) > 1 else weight_of)[node] = weight
        for group, weights in by_variable.items():
            if len(weights) == 1:
                weight_of.update(weights)
                continue
            counts = contributions(gate, group.nodes, group.variable.truth)
            floor += int(counts.min())
            shifts = counts - counts.min()
            if shifts.any():
                distinct = np.unique(shifts).tolist()
                terms.append({s: self._sum_row(group, shifts == s) for s in distinct})
        for node, weight in weight_of.items():
            yes, no = node, node + self.circuit.size
            terms.append({0: no, weight: yes} if weight > 0 else {0: yes, -weight: no})
            floor += min(weight, 0)
        return floor, terms

    def _sum_row(self, group: Group, states: Flags) -> int:
        row = self._sum_rows[group].setdefault(states.tobytes(), self.pool_size)
        self.pool_size += row == self.pool_size
        return row

    def _padded(self, terms_of_gates: Sequence[list[_Term]]) -> Iterator[Terms]:
        """The terms, grouped by how much they can add, so that little padding is needed."""
        alike: dict[Any, list[list[_Term]]] = defaultdict(lambda: [[] for _ in terms_of_gates])
        for gate, terms in enumerate(terms_of_gates):
            for term in terms:
                alike[max(term), len(term) > 2][gate].append(term)
        for _, by_gate in sorted(alike.items()):
            shifts = sorted({shift for terms in by_gate for term in terms for shift in term})
            rows = np.full((max(map(len, by_gate)), len(shifts), len(by_gate)), self.zero)
            rows[:, 0] = self.one
            for (gate, terms), (place, shift) in product(enumerate(by_gate), enumerate(shifts)):
                rows[: len(terms), place, gate] = [term.get(shift, self.zero) for term in terms]
            yield Terms(tuple(shifts), rows)


def counting_gates(circuit: Circuit, nodes: Iterable[int]) -> list[Gate]:
    """The gates among these nodes. The steps of an ordered output share the count of the first."""
    gates = filter(None, map(circuit.gates.get, nodes))
    return [g for g in gates if g.kind is Kind.SCORE or _first_node(circuit, g.node) == g.node]


def _ragged(terms_of_gates: Sequence[list[_Term]]) -> Ragged:
    terms = list(chain.from_iterable(terms_of_gates))
    return Ragged(
        np.cumsum([0, *map(len, terms_of_gates)], dtype=np.intp),
        np.cumsum([0, *map(len, terms)], dtype=np.intp),
        np.fromiter(chain.from_iterable(terms), np.intp),
        np.fromiter(chain.from_iterable(map(dict.values, terms)), np.intp),
    )


@once_per_base
def flat_circuit(kb: KnowledgeBase) -> Circuit:
    """The circuit of forward passes, in which a formula about one input is a part of its term."""
    return circuit_of(kb).flattened()


@once_per_base
def planner(kb: KnowledgeBase) -> Callable[[tuple[int, ...]], Plan]:
    """A function from nodes to their plan, which remembers the last few."""
    return lru_cache(maxsize=16)(partial(Plan, flat_circuit(kb)))


def shared_ancestor(plan: Plan, uncertain: Flags) -> str | None:
    """Say which uncertain variable or head first reaches a gate along two paths."""
    circuit = plan.circuit
    ancestors: dict[int, int] = {}  # for each variable or head, a bit for each of its ancestors
    gates = counting_gates(circuit, (gate.node for gate in plan.gates))
    for node, rivals in groupby(gates, key=lambda gate: _first_node(circuit, gate.node)):
        reached = 0
        for gate in rivals:
            sources = gate.sources[uncertain[gate.sources]].tolist()
            for source in {_first_node(circuit, source) for source in sources}:
                its_ancestors = ancestors.get(source, 0) | 1 << source
                if shared := reached & its_ancestors:
                    culprit = _name(circuit, shared.bit_length() - 1)
                    return f"{culprit} feeds {_name(circuit, node)} twice"
                reached |= its_ancestors
        ancestors[node] = reached
    return None


def _first_node(circuit: Circuit, node: int) -> int:
    return group_at(circuit, node).nodes[0]


def _name(circuit: Circuit, node: int) -> str:
    if node in circuit.group_of:
        return quoted(circuit.group_of[node].variable.name)
    rule = circuit.gates[node].origin
    key = rule.key if isinstance(rule, Rule) else None
    key = next((atom for atom, its_node in circuit.nodes.items() if its_node == node), key)
    return "a formula" if key is None else quoted(key)
