"""Whether a formula is always, never or sometimes true, in which cases, and for what reason."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from mofn.engine.deadline import Deadline
from mofn.engine.numeric import Array
from mofn.engine.queries.penalty import Optimiser, tied_inputs
from mofn.engine.queries.question import Question, Verdict, WithGraded
from mofn.engine.solver.facts import Row, inputs_among, merged, row_of, values_in
from mofn.engine.solver.propagation import Values, World, propagate
from mofn.engine.solver.solver import Solver, minimal_subset
from mofn.kb.circuit import Circuit, Kind
from mofn.kb.errors import LimitError


@dataclass(frozen=True)
class Answer(WithGraded):
    """What `ask` returns.

    Attributes:
        verdict: "always", "never", "sometimes", or "unknown" if time ran out.
        example, counterexample: a row of inputs that makes the formula true, or false; or None.
        true_if, false_if: a part of each that is enough, with the evidence.
        graded: the formula's probability.
    """

    verdict: Verdict
    example: Row | None
    counterexample: Row | None
    _implicant: Callable[[bool], Row | None] = field(repr=False, compare=False, kw_only=True)

    @cached_property
    def true_if(self) -> Row | None:
        """A part of the example that, with the evidence, is enough to make the formula true."""
        return self._implicant(True)

    @cached_property
    def false_if(self) -> Row | None:
        """A part of the counter-example that, with the evidence, is enough to make it false."""
        return self._implicant(False)


@dataclass(frozen=True)
class Cases:
    """What `cases` returns. It can be iterated, and its `len` counts the rows.

    Attributes:
        inputs: the unknown inputs that the formula and the constraints read.
        rows: the settings of them that make the formula true.
        complete: whether these are all.
    """

    inputs: tuple[str, ...]
    rows: tuple[Row, ...]
    complete: bool

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)


def verdict_of(
    question: Question, *, most_probable: bool = False
) -> tuple[Verdict, dict[bool, World]]:
    """The verdict, and a world for each value that the formula was seen to take."""
    seen: dict[bool, World] = {}
    solver = Optimiser.of(question) if most_probable else question.solver()
    try:
        world = question.some_world(solver)
        value = bool(world[question.node])
        seen[value] = world
        other = solver.find({question.node: not value})
    except LimitError:
        return "unknown", seen
    if other is None:
        return ("always" if value else "never"), seen
    return "sometimes", seen | {not value: other}


def answer(question: Question, *, most_probable: bool) -> Answer:
    verdict, seen = verdict_of(question, most_probable=most_probable)
    rows = {value: question.row(world) for value, world in seen.items()}
    implicant = partial(_implicant, question, seen, most_probable)
    case = question.case(verdict)
    return Answer(verdict, rows.get(True), rows.get(False), _implicant=implicant, _case=case)


def _implicant(
    question: Question, seen: dict[bool, World], most_probable: bool, value: bool
) -> Row | None:
    """The unknown inputs of a world, less those that counting shows the value not to need."""
    if value not in seen:
        return None
    world = seen[value]
    if most_probable:  # the others are what makes this world one of the best
        return row_of(world, tied_inputs(question))
    unknown, conclusion = question.unknown_inputs(question.cone), (question.node, value)
    facts, deadline = values_in(world, unknown), Deadline(question.extra_seconds)
    circuit, known = question.circuit, question.known
    needed, _ = sufficient_reason(circuit, facts, known, conclusion, deadline, by_solver=False)
    return row_of(world, (group for group in unknown if group.variable.name in needed))


def list_cases(question: Question, limit: int) -> Cases:
    groups = question.unknown_inputs(question.cone)
    describe = partial(row_of, groups=groups)
    rows, complete = question.solver().worlds({question.node: True}, groups, limit, describe)
    if complete and not rows:
        with suppress(LimitError):
            question.some_world(question.solver())  # or is it the evidence that cannot hold?
    return Cases(tuple(group.variable.name for group in groups), tuple(rows), complete)


def sufficient_reason(
    circuit: Circuit,
    facts: Mapping[str, Values],
    background: Values,
    conclusion: tuple[int, bool],
    deadline: Deadline,
    *,
    by_solver: bool = True,
) -> tuple[list[str], bool]:
    """The names of facts that, with the background, force a node's value, as all of them do.

    Propagation drops the facts that it can, the least helpful first, and a solver then tries the
    rest. The flag says whether it showed that none can be left out: they are a prime implicant.
    """
    node, value = conclusion
    derived = (n for values in (background, *facts.values()) for n in values if n in circuit.gates)
    cone = circuit.cone([node, *derived])

    def suffices(names: list[str]) -> list[str] | None:
        deadline.left()
        known = merged(circuit, [background, *map(facts.__getitem__, names)])
        return names if propagate(circuit, known, cone)[node] else None

    support = _influence(circuit, cone, node, value)
    bearing = {n for group in inputs_among(circuit, cone) for n in group.nodes}.union(cone)
    names = [name for name in facts if not bearing.isdisjoint(facts[name])]
    names.sort(key=lambda name: sum(support[n] * (2 * v - 1) for n, v in facts[name].items()))
    names, is_minimal = minimal_subset(names, suffices)[0], False
    if by_solver:
        solver = Solver(circuit, background, deadline, cone)
        solver.system.add_clause([solver.literal(node, not value)])
        names, is_minimal = solver.minimal_core({name: facts[name] for name in names})
    return list(filter(set(names).__contains__, facts)), is_minimal


def _influence(circuit: Circuit, cone: list[int], node: int, value: bool) -> Array:
    """Roughly how much each node's being true helps a conclusion, were all gates linear."""
    support = np.zeros(circuit.size)
    support[node] = 1 if value else -1
    for gate in filter(None, map(circuit.gates.get, reversed(cone))):
        share = support[gate.node] / max(1.0, float(np.linalg.norm(gate.weights)))
        if gate.kind is Kind.SCORE:
            values = circuit.group_of[gate.node].nodes
            share = (support[gate.node] - support[values].mean()) * gate.confidence
        support[gate.sources] += share * gate.weights
    return support
