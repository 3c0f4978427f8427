"""The fewest changes to the inputs that give another conclusion, and of those the smallest."""

import typing
from abc import ABC, abstractmethod
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from mofn.engine.data.cells import as_confidence
from mofn.engine.data.evidence import Facts
from mofn.engine.data.names import names_of, variable_name
from mofn.engine.deadline import Deadline
from mofn.engine.numeric import Indices
from mofn.engine.queries.ask import sufficient_reason, verdict_of
from mofn.engine.queries.moves import Moves, Permissions, Ranges, bans_on
from mofn.engine.queries.question import Question, WithGraded
from mofn.engine.queries.rows import RowSpace
from mofn.engine.queries.searches import HardSearch, ProbabilitySearch, changed_in, world_of
from mofn.engine.solver.facts import Row, inputs_among, merged, values_in
from mofn.engine.solver.solver import minimal_subset
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import LimitError, MofnError, check_whole, quoted
from mofn.kb.formula import Formula, Literal, negation
from mofn.kb.variables import OTHER, Category, Input, Output


@dataclass(frozen=True)
class Counterfactual(WithGraded):
    """What `counterfactual` returns: changes to the known inputs under which `conclusion` holds.

    Attributes:
        conclusion: what the changes bring about, as text.
        verdict: "possible", "impossible", or "unknown" if the search was cut short.
        changes: the new value of each input that changes.
        assuming: the values that unknown inputs must have as well.
        evidence: the evidence on the inputs, with both applied.
        minimal: whether it was proved that no fewer changes will do, and no smaller ones.
        alternatives: further answers, if they were asked for, the best first.
        complete: whether these are as many as were asked for, or all that there are.
        plausible: False if the profiles make the changed case implausible; no other was found.
        graded: the conclusion's probability under the new evidence.
    """

    conclusion: str
    verdict: typing.Literal["possible", "impossible", "unknown"]
    changes: Row | None = None
    assuming: Row | None = None
    evidence: Row | None = None
    minimal: bool = False
    alternatives: tuple["Counterfactual", ...] = ()
    complete: bool = False
    plausible: bool = True


def fewest_changes(
    question: Question,
    *,
    fixed: object,
    ranges: Ranges | None,
    confidence: float | None,
    alternatives: int,
) -> Counterfactual:
    check_whole(alternatives, "alternatives", 0)
    if confidence is not None and not (isinstance(confidence, Real) and 0 < confidence <= 1):
        raise MofnError(
            f"confidence must be a probability above 0, such as 0.9, not {quoted(confidence)}."
        )
    permissions = Permissions(question, fixed, ranges)
    verdict, _ = verdict_of(question)

    def search(bans: list[Formula]) -> Counterfactual:
        if confidence is None:
            goal: _Goal = _HardGoal(question, verdict == "always", permissions, bans)
        else:
            goal = _ProbabilityGoal(question, confidence, permissions, bans)
        return _answers(question, goal, verdict, alternatives)

    # Most answers are plausible, so bans are added only as they are broken.
    bans: list[Formula] = []
    first = found = search(bans)
    while broken := _broken_bans(question, [found, *found.alternatives]):
        found = search(bans := bans + broken)
    if found.changes is not None or first.changes is None:
        return found
    plausible = not _broken_bans(question, [first])
    return replace(first, alternatives=(), complete=False, plausible=plausible)


def _broken_bans(question: Question, answers: list[Counterfactual]) -> list[Formula]:
    rows = (answer.evidence for answer in answers if answer.evidence)
    return list(dict.fromkeys(ban for row in rows for ban in bans_on(question, row)))


def _answers(question: Question, goal: "_Goal", verdict: str, alternatives: int) -> Counterfactual:
    answers: list[Counterfactual] = []
    earlier: list[list[int]] = []
    proved = False
    # An answer that changes nothing leaves no room for another.
    while verdict != "unknown" and len(answers) <= alternatives and all(earlier):
        row, proved = None, False
        with suppress(LimitError):
            # While more answers are wanted, one may take only half of the time that is left.
            share = 1 if len(answers) == alternatives else 0.5
            for found in goal.search(earlier, Deadline(share * question.deadline.left())):
                row = found
            proved = True
        if row is None:
            break
        answers.append(replace(goal.describe(goal.commonest(row)), minimal=proved, complete=True))
        earlier.append(changed_in(goal.moves, row))
    if not answers:
        text, no_case = question.kb.spell(goal.formula), question.case("unknown")
        if proved:
            return Counterfactual(text, "impossible", complete=True, _case=no_case)
        return Counterfactual(text, "unknown", _case=no_case)
    complete = proved or len(answers) > alternatives or not all(earlier)
    return replace(answers[0], alternatives=tuple(answers[1:]), complete=complete)


def worded_like(evidence: Facts, found: Counterfactual, kb: KnowledgeBase) -> Counterfactual:
    """The answer with changes that can be laid over the evidence, even a row of dummies."""
    changes = found.changes and _as_dummies(kb, found.changes, evidence)
    others = tuple(worded_like(evidence, other, kb) for other in found.alternatives)
    return replace(found, changes=changes, alternatives=others)


def _as_dummies(kb: KnowledgeBase, changes: Row, evidence: Facts) -> Row:
    """Changes of inputs, each as the dummies that flip if the evidence gives it by dummies."""
    dummies: dict[str, dict[str, str]] = defaultdict(dict)
    for label in evidence.keys():  # noqa: SIM118 (a Series iterates over its values)
        if atom := names_of(kb).find_dummy(label):
            dummies[variable_name(kb, atom)][label] = atom
    flips = {}
    for name, value in changes.items():
        cells = {label: atom == f"{name}={value}" for label, atom in dummies[name].items()}
        if not cells or not (any(cells.values()) or value == OTHER):
            flips[name] = value
        flips |= {c: on for c, on in cells.items() if on != as_confidence(evidence[c], str(c))}
    return flips


class _Goal(ABC):
    """The conclusion to be reached: how to search for it, and how to word a row that reaches it."""

    moves: list[Moves]
    search: HardSearch | ProbabilitySearch

    def __init__(self, question: Question, holds: bool) -> None:
        self._question = question
        self._wanted = not holds and not isinstance(question.target, Output)
        self.formula = question.formula if self._wanted else negation(question.formula)

    @abstractmethod
    def describe(self, row: Indices) -> Counterfactual: ...

    def commonest(self, row: Indices) -> Indices:
        """The row with each category at the likeliest value that costs the same and serves too."""
        with suppress(LimitError):
            for place, own in enumerate(self.moves):
                if not isinstance(variable := own.group.variable, Category):
                    continue
                order = np.argsort(-self._question.kb.prior(variable), kind="stable").tolist()
                for state in order[: order.index(row[place])]:
                    trial = np.where(np.arange(len(row)) == place, state, row)
                    is_tied = own.costs.get(state) == own.costs[row[place]]
                    if is_tied and self.search.reaches(trial, self._question.deadline):
                        row = trial
                        break
        return row

    def _settings(self, row: Indices) -> tuple[Row, Row]:
        """The values in a row of the inputs that change, and of those that are not quite known."""
        changes, unknown, known = {}, {}, self._question.known
        for own, state in zip(self.moves, row.tolist(), strict=True):
            if own.costs[state]:
                changes[own.group.variable.name] = own.values[state]
            elif not known.keys() >= {*own.group.nodes}:
                unknown[own.group.variable.name] = own.values[state]
        return changes, unknown

    def _updated(self, values: Row) -> Row:
        """Evidence on derived atoms describes the case as it is, so a change need not keep it."""
        kb, facts = self._question.kb, self._question.evidence.facts
        owners = {name: kb.variable_of(kb.keys_for(name)[0]) for name in facts}
        kept = [n for n, v in owners.items() if isinstance(v, Input) and v.name not in values]
        return {name: facts[name] for name in kept} | values

    def _answer(self, goal: Formula, verdict: str, changes: Row, assuming: Row) -> Counterfactual:
        evidence = self._updated(changes | assuming)
        case, text = self._question.case(verdict, goal, evidence), self._question.kb.spell(goal)
        return Counterfactual(text, "possible", changes, assuming, evidence, _case=case)


class _HardGoal(_Goal):
    def __init__(
        self, question: Question, holds: bool, permissions: Permissions, bans: list[Formula]
    ) -> None:
        super().__init__(question, holds)
        circuit, goals = question.circuit, question.required | {question.node: self._wanted}
        for ban in bans:
            circuit, node = circuit.with_formula(ban)
            goals[node] = True
        values = question.target.atoms if isinstance(question.target, Output) else ()
        self._circuit = circuit
        self._cone = circuit.cone([*goals, *map(circuit.nodes.__getitem__, values)])
        self.moves = list(map(permissions.moves, inputs_among(circuit, self._cone)))
        self.search = HardSearch(circuit, goals, self.moves)

    def describe(self, row: Indices) -> Counterfactual:
        question, circuit = self._question, self._circuit
        world = world_of(circuit, self.moves, row, self._cone)
        reached, conclusion = self.formula, (question.node, self._wanted)
        if isinstance(output := question.target, Output):
            winner = next(atom for atom in output.atoms if world[circuit.nodes[atom]])
            reached, conclusion = Literal(winner), (circuit.nodes[winner], True)
        changes, unknown = self._settings(row)
        if unknown:
            facts = values_in(world, (own.group for own in self.moves))
            now = {n: v for n, v in question.known.items() if n < circuit.input_size}
            background = merged(circuit, [now, *map(facts.__getitem__, changes), question.required])
            facts = {name: facts[name] for name in unknown}
            needed, _ = sufficient_reason(circuit, facts, background, conclusion, question.deadline)
            unknown = {name: unknown[name] for name in needed}
        return self._answer(reached, "always", changes, unknown)


class _ProbabilityGoal(_Goal):
    def __init__(
        self, question: Question, least: float, permissions: Permissions, bans: list[Formula]
    ) -> None:
        self._question, self._least = question, least
        super().__init__(question, self._reaches(question.formula, question.evidence.facts))
        self._targets = [self.formula]
        if isinstance(output := question.target, Output):
            self._targets = [v for v in map(Literal, output.atoms) if v != question.formula]
        self._space = RowSpace(question.graded_kb, self._targets, required=bans)
        self.moves = list(map(permissions.moves, self._space.groups))
        self.search = ProbabilitySearch(self._space, least, self.moves)

    def describe(self, row: Indices) -> Counterfactual:
        changes, unknown = self._settings(row)
        whole = self._updated(changes | unknown)
        chances = [self._probability(target, whole) for target in self._targets]
        reached = self._targets[int(np.argmax(chances))]

        def suffices(names: list[str]) -> list[str] | None:
            self._question.deadline.left()
            evidence = self._updated(changes | {name: unknown[name] for name in names})
            return names if self._reaches(reached, evidence) else None

        needed = list(unknown)
        with suppress(LimitError):
            needed = [] if suffices([]) is not None else minimal_subset(needed, suffices)[0]
        return self._answer(reached, "sometimes", changes, {name: unknown[name] for name in needed})

    def _probability(self, formula: Formula, evidence: Row) -> float:
        graded = self._question.case("sometimes", formula, evidence).graded()
        return graded.confidence if graded else 0.0

    def _reaches(self, formula: Formula, evidence: Row) -> bool:
        return self._probability(formula, evidence) >= self._least
