"""What the queries share: a formula and evidence in terms of a circuit, and its probability."""

import typing
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mofn.engine.data.evidence import Facts, read_evidence
from mofn.engine.deadline import Deadline
from mofn.engine.inference.options import Options
from mofn.engine.inference.query import Router
from mofn.engine.inference.result import Inference
from mofn.engine.solver.clash import clash_error
from mofn.engine.solver.facts import Row, all_certainties, inputs_among, row_of
from mofn.engine.solver.propagation import Values, World
from mofn.engine.solver.solver import Solver
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Group, circuit_of
from mofn.kb.decisions import chosen, decided
from mofn.kb.errors import MofnError
from mofn.kb.formula import Formula, Literal, atoms
from mofn.kb.variables import Output

Verdict = typing.Literal["always", "never", "sometimes", "unknown"]
Target = Formula | Output  # an output stands for the value that it has

_EXTRA_SHARE = 0.2
_PRECISION = 0.02  # a standard error, should it come to sampling


@dataclass(frozen=True)
class Graded:
    """The probability of a conclusion, beside its verdict by logic.

    Attributes:
        confidence: the probability, under the priors and the rules' confidences.
        method, exact: the method of inference, and whether its answer is exact.
        disagrees: whether the probabilities lead to another decision than logic does.
        assumed: the unknown inputs on which it rests, and for which the base states no prior.
    """

    confidence: float
    method: str
    exact: bool
    disagrees: bool
    assumed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Case:
    """A formula under some evidence, and its value by logic (None if that is not settled).

    A case that logic ran out of time on has no `seconds` for inference either.
    """

    kb: KnowledgeBase
    formula: Formula
    evidence: Facts
    value: bool | None
    seconds: float

    @cached_property
    def inference(self) -> Inference | None:
        """The confidence of the formula's atoms, and of all those that they rest on."""
        circuit = circuit_of(self.kb)
        keys = [key for atom in atoms(self.formula) for key in self.kb.keys_for(atom)]
        keys += _values_beside(self.kb, self.formula)
        cone = set(circuit.cone(map(circuit.nodes.__getitem__, keys)))
        return self._infer([key for key, node in circuit.nodes.items() if node in cone], "auto")

    def graded(self) -> Graded | None:
        if isinstance(self.formula, Literal):
            return self._of_literal(self.formula, self.inference) if self.inference else None
        if (result := self._infer([self.formula], "best")) is None:
            return None
        (own,) = result.values()
        return Graded(own, result.method, result.exact, self._is_against(own - 0.5))

    def _infer(self, targets: Iterable[str | Formula], method: str) -> Inference | None:
        """None if a prior of 0 is in the way, or there is no time for a usable estimate."""
        with suppress(MofnError):
            if self.seconds:
                options = Options(method, precision=_PRECISION, time_limit=self.seconds)
                evidence = read_evidence(self.kb, self.evidence)
                result = Router(self.kb, targets, options).answer(evidence)
                return result if result.converged else None
        return None

    def _of_literal(self, literal: Literal, result: Inference) -> Graded:
        """What is decided need not pass one half: it may only beat its rivals, or a threshold."""
        output, own = self.kb.variable_of(literal.atom), result[literal.atom]
        lead = own - 0.5
        if isinstance(output, Output):
            value = _decision(self.kb, output, result)
            is_chosen = literal.atom in (output.atoms[value], *output.steps[:value])
            is_tied = not is_chosen and not output.ordered and own == result[output.atoms[value]]
            lead = 0 if is_tied else is_chosen - 0.5
        elif any(decision.key == literal.atom for decision in self.kb.decisions):
            lead = int(chosen(self.kb, literal.atom, np.array([own]))[0]) - 0.5
        confidence, lead = (own, lead) if literal.positive else (1 - own, -lead)
        return Graded(confidence, result.method, result.exact, self._is_against(lead))

    def _is_against(self, lead: float) -> bool:
        return self.value is not None and (lead < 0 if self.value else lead > 0)


@dataclass(frozen=True)
class WithGraded:
    """An answer whose graded reading is worked out only if it is asked for."""

    _case: Case = field(repr=False, compare=False, kw_only=True)

    @cached_property
    def graded(self) -> Graded | None:
        """The same formula read with confidences and priors; None if they allow no answer."""
        case, found = self._case, self._case.graded()
        if not found or (found.exact and found.confidence in (0, 1)):  # whatever the priors are
            return found
        evidence = read_evidence(case.kb, case.evidence)
        return replace(found, assumed=Router(case.kb, [case.formula], Options()).assumed(evidence))


class Question:
    """One query's view of a base.

    Attributes:
        kb, graded_kb: the base to read hard, which obeys `decide`, and the base as written.
        formula, node: what is asked about.
        required: the nodes that the base's constraints fix.
        known: those, and the nodes that the evidence fixes.
        cone: the nodes that bear on the answer.
        extra_seconds: for each attribute that is worked out lazily, such as the graded reading.
    """

    def __init__(
        self, kb: KnowledgeBase, target: Target, evidence: Facts | None, time_limit: float
    ) -> None:
        self.deadline = Deadline(time_limit)
        self.extra_seconds = time_limit * _EXTRA_SHARE
        self.graded_kb, self.kb = kb, (kb := decided(kb))
        self.evidence = read_evidence(kb, evidence)
        self.target = target
        self.formula = Literal(target.atoms[0]) if isinstance(target, Output) else target
        self.circuit, self.node = circuit_of(kb).with_formula(self.formula)
        self.required = dict.fromkeys(self.circuit.requirements, True)
        self.known = all_certainties(kb, self.evidence) | self.required
        asked = [self.node, *map(self.circuit.nodes.__getitem__, _values_beside(kb, self.formula))]
        self.cone = self.circuit.cone([*asked, *self.required, *self.evidence.conditions])

    def solver(self) -> Solver:
        """A new search through the worlds that fit the evidence."""
        return Solver(self.circuit, self.known, self.deadline, self.cone)

    def some_world(self, solver: Solver) -> World:
        """A world that fits the evidence.

        If the target is an output, the question is from now on about its value in this world,
        which is the one that `predict` gives, or else the likeliest that it can have.

        Raises:
            ImpossibleEvidenceError: there is no such world.
        """
        for goals in self._candidates(solver):
            if (world := solver.find(goals)) is not None:
                return world
        raise clash_error(self.kb, self.evidence, self.deadline, hard=True, priors=False)

    def unknown_inputs(self, nodes: Iterable[int]) -> list[Group]:
        """The inputs among these nodes that the evidence does not fix entirely."""
        return inputs_among(self.circuit, (node for node in nodes if node not in self.known))

    def row(self, world: World) -> Row:
        """The value of every input in a world."""
        return row_of(world, self.circuit.inputs, self.evidence.facts)

    def case(
        self, verdict: str, formula: Formula | None = None, evidence: Facts | None = None
    ) -> Case:
        """This question, or a variant of it, to be read graded."""
        return Case(
            self.graded_kb,
            formula or self.formula,
            self.evidence.facts if evidence is None else evidence,
            {"always": True, "never": False}.get(verdict),
            0 if verdict == "unknown" else self.extra_seconds,
        )

    def _candidates(self, solver: Solver) -> Iterator[Values]:
        """Ask about each value that an output can still have, the one that is decided first."""
        if not isinstance(output := self.target, Output):
            yield {}
            return
        values = ((atom, self.circuit.nodes[atom]) for atom in output.atoms)
        candidates = [(atom, node) for atom, node in values if solver.signs[node] >= 0]
        if len(candidates) > 1 and (found := self.case("sometimes").inference):
            first = output.atoms[_decision(self.graded_kb, output, found)]
            candidates.sort(key=lambda pair: (pair[0] != first, -found[pair[0]]))
        for atom, node in candidates:
            self.formula, self.node = Literal(atom), node
            yield {node: True}


def _values_beside(kb: KnowledgeBase, formula: Formula) -> tuple[str, ...]:
    """If the formula is a value or a step of an output, all the output's values."""
    output = kb.variable_of(formula.atom) if isinstance(formula, Literal) else None
    return output.atoms if isinstance(output, Output) else ()


def _decision(kb: KnowledgeBase, output: Output, found: Inference) -> int:
    return int(chosen(kb, output.name, np.array([[found[atom]] for atom in output.atoms]))[0])
