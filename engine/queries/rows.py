"""The probabilities of complete rows, for questions that a solver cannot express.

A gate sees its inputs only through their weighted sum, so rows with the same sums at every gate
are alike. Dynamic programming over the inputs keeps one row for each distinct vector of sums,
and these are far fewer than the rows.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mofn.engine.data.evidence import read_evidence
from mofn.engine.deadline import Deadline
from mofn.engine.inference.forward.plan import Plan
from mofn.engine.inference.forward.propagation import Propagation
from mofn.engine.inference.options import Options
from mofn.engine.inference.query import Router
from mofn.engine.inference.response import Numbers, chunks, read_as, tied_nodes
from mofn.engine.numeric import Floats, Indices
from mofn.engine.solver.facts import Row, inputs_among, row_of
from mofn.engine.solver.propagation import Values
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Group, Kind
from mofn.kb.errors import ImpossibleEvidenceError
from mofn.kb.formula import Formula, Literal

Hashes = NDArray[np.int64]
Costs = NDArray[np.int64]

MOST_ROWS = 500_000
_MOST_CELLS = 10_000_000
_CHUNK_LITERALS = 200_000  # rows times literals between two looks at the clock


class Choices(NamedTuple):
    """Some states of one input, with what each adds to a row's hash and to its cost."""

    states: Indices
    hashes: Hashes
    costs: Costs


class RowSpace:
    """Complete rows of the inputs that bear on some targets. A row has a state for each group.

    Attributes:
        nodes: those of the targets.
        groups: the inputs that the targets and the constraints read.
        is_tied: whether there are constraints, or conditions on derived nodes.
        looks_back: whether one of those reads a graded atom, and so moves its probability.
    """

    def __init__(
        self,
        kb: KnowledgeBase,
        targets: Sequence[Formula],
        options: Options | None = None,
        conditions: Values | None = None,
        *,
        required: Sequence[Formula] = (),
        as_logic: bool = True,
    ) -> None:
        """With `as_logic`, a row must meet the requirements read hard, not just have a chance.

        `required` adds requirements on the inputs.
        """
        # As `infer` does, settle for `layered` on an atom of a base without constraints.
        is_plain = not kb.constraints and all(isinstance(t, Literal) for t in targets)
        self._router = Router(kb, targets, options or Options("auto" if is_plain else "exact"))
        circuit, hard = self._router.circuit, self._router.options.hard
        self._conditions = conditions or {}
        self._required = {**self._conditions, **dict.fromkeys(circuit.requirements, True)}
        for formula in required:
            circuit, node = circuit.with_formula(formula)
            self._required[node] = True
        self.circuit, self.nodes = circuit, self._router.nodes
        tied = circuit.cone(tied_nodes(circuit, self._required))
        cone = circuit.cone([*self.nodes, *tied])
        self.groups, self.is_tied = inputs_among(circuit, cone), bool(tied)
        kinds = {read_as(gate.kind, hard) for gate in filter(None, map(circuit.gates.get, tied))}
        self.looks_back = not kinds <= {Kind.HARD, Kind.EQUAL}
        self._required = self._required if as_logic or not self.looks_back else {}
        self._requirements = Plan(circuit, list(self._required))
        fitting = min(plan.rows_at_once for plan in (self._router.plan, self._requirements))
        quick = _CHUNK_LITERALS // max(kb.literal_count, circuit.size)
        self.rows_at_once = max(1, min(fitting, quick))
        self.random = np.random.default_rng(0)
        self._hashes = np.zeros(circuit.size, np.int64)
        self._hashes[self.nodes] = self.new_hashes(len(self.nodes))
        for gate in filter(None, map(circuit.gates.get, cone)):
            self._hashes[gate.sources] += gate.weights * self.new_hashes(1)

    def new_hashes(self, count: int) -> Hashes:
        """Random odd factors. Sums are hashed linearly, modulo 2^64."""
        return self.random.integers(2**63, size=count) | 1

    def choices(self, group: Group, costs: dict[int, int]) -> Choices:
        states = np.fromiter(costs, np.intp)
        hashes = self._hashes[group.nodes] @ group.variable.truth[:, states]
        return Choices(states, hashes, np.fromiter(costs.values(), np.int64))

    def distinct_rows(
        self, choices: Sequence[Choices], budget: int, deadline: Deadline, most: int = MOST_ROWS
    ) -> tuple[Indices, Costs, bool]:
        """The cheapest row for each hash, within a budget, in order of cost.

        Returns:
            The rows (rows, groups), their costs, and whether these are all. If there are too
            many, a random sample is kept.
        """
        most = min(most, _MOST_CELLS // max(1, len(choices)))
        hashes, costs = np.zeros(1, np.int64), np.zeros(1, np.int64)
        trail, complete = [], True
        for own in choices:
            deadline.left()
            parents = np.arange(len(costs))
            if len(parents) > (room := max(1, most // len(own.states))):
                parents, complete = np.sort(self.random.choice(parents, room, replace=False)), False
            hashes, costs = (
                np.add.outer(so_far[parents], added).ravel()
                for so_far, added in ((hashes, own.hashes), (costs, own.costs))
            )
            order = np.flatnonzero(costs <= budget)
            order = order[np.argsort(costs[order], kind="stable")]
            kept = order[np.sort(np.unique(hashes[order], return_index=True)[1])]
            hashes, costs = hashes[kept], costs[kept]
            parent, choice = np.divmod(kept, len(own.states))
            trail.append((parents[parent], own.states[choice]))
        rows, place = np.empty((len(costs), len(choices)), np.intp), np.arange(len(costs))
        for column, (parent, state) in reversed(list(enumerate(trail))):
            rows[:, column], place = state[place], parent[place]
        return rows, costs, complete

    def all_rows(self, states: Mapping[Group, Indices]) -> Iterator[Indices]:
        """Every combination of these states, a chunk of rows at a time."""
        count = math.prod(map(len, states.values()))
        for chunk in chunks(count, self.rows_at_once):
            numbers = np.arange(chunk.start, chunk.stop)
            rows = np.empty((len(numbers), len(self.groups)), np.intp)
            for column, own in enumerate(map(states.__getitem__, self.groups)):
                numbers, digits = np.divmod(numbers, len(own))
                rows[:, column] = own[digits]
            yield rows

    def probabilities(self, rows: Indices, deadline: Deadline) -> Iterator[Floats]:
        """For each row in turn, the targets' probabilities; NaN if it breaks a requirement.

        They come in blocks of shape (rows, targets), so that a caller can stop early.
        """
        wanted = np.array(list(self._required.values()), bool)[:, None]
        for chunk in chunks(len(rows), self.rows_at_once):
            deadline.left()
            inputs = self._inputs(rows[chunk])
            hard = Propagation(self._requirements, inputs, "layered", True)
            allowed = (hard.confidences() == wanted).all(axis=0)
            if not self.looks_back and (run := self._router.forward(inputs, deadline.left)):
                yield np.where(allowed, run.confidences, np.nan).T
                continue
            for row, is_allowed in zip(rows[chunk], allowed, strict=True):
                found = self._conditioned(row, deadline) if is_allowed else np.nan
                yield np.full((1, len(self.nodes)), found)

    def named(self, row: Indices) -> Row:
        """A row as evidence."""
        return row_of(self._inputs(row[None])[:, 0] == 1, self.groups)

    def _inputs(self, rows: Indices) -> Numbers:
        inputs = np.zeros((self.circuit.input_size, len(rows)), np.uint8)
        for group, states in zip(self.groups, rows.T, strict=True):
            inputs[group.nodes] = group.variable.truth[:, states]
        return inputs

    def _conditioned(self, row: Indices, deadline: Deadline) -> list[float] | float:
        router, known = self._router, self._conditions
        facts = {key: known[node] for key, node in self.circuit.nodes.items() if node in known}
        try:
            found = router.condition(read_evidence(router.kb, self.named(row) | facts), deadline)
        except ImpossibleEvidenceError:
            return np.nan
        return [found[key] for key in router.keys]
