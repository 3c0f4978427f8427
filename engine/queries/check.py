"""Find what is dead, repeated, redundant, mistyped, contradictory or not monotonic in a base."""

import difflib
import re
import typing
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from mofn.engine.data.evidence import read_evidence
from mofn.engine.deadline import Deadline
from mofn.engine.queries.monotonic import Monotonicity
from mofn.engine.solver.clash import unsatisfiable_core
from mofn.engine.solver.facts import Row, Wording, body_signature, brief, origins, rule_gates
from mofn.engine.solver.solver import Solver
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Gate, Kind, circuit_of
from mofn.kb.errors import LimitError
from mofn.kb.formula import Connective, Formula, Literal, Threshold, normal_form
from mofn.kb.spelling import spell_name
from mofn.kb.statements import Prefer, Require, Rule
from mofn.kb.variables import Variable

FindingKind = typing.Literal[
    "clash", "typo", "repeated", "never", "always", "subsumed", "redundant", "monotonic", "unknown"
]

_TYPO_LIKENESS = 0.8


@dataclass(frozen=True)
class Finding:
    """One item of what `check` returns.

    Attributes:
        kind: what sort of fault it is; "unknown" if a search was cut short.
        message: the fault in a sentence.
        statements: the rules and constraints that it is about.
        rows: for the kind "monotonic", two rows that differ in one input, its lower value first.
    """

    kind: FindingKind
    message: str
    statements: tuple[Rule | Prefer | Require, ...]
    rows: tuple[Row, ...] = ()


def find_faults(
    kb: KnowledgeBase, directions: dict[str, bool], positive: Formula | None, deadline: Deadline
) -> list[Finding]:
    """The findings on the `directions` that were asked about, then those on the rules."""
    checker = _Checker(kb, deadline)
    findings = [] if positive is None else _directions(kb, directions, positive, deadline)
    stages = {
        "typos": checker.typos,
        "repeats": checker.repeats,
        "clashes": checker.clashes,
        "rules that never or always fire": checker.constants,
        "subsumed rules": checker.subsumed,
        "redundant literals": checker.redundant,
    }
    for topic, stage in stages.items():
        try:
            for finding in stage():
                findings.append(finding)
                if finding.kind == "clash":  # where no world is left, all else is vacuous
                    return findings
        except LimitError:
            message = f"Time ran out in the search for {topic}, so there may be more to find."
            return [*findings, Finding("unknown", message, ())]
    return findings


def _directions(
    kb: KnowledgeBase, directions: dict[str, bool], positive: Formula, deadline: Deadline
) -> list[Finding]:
    """A finding for each input that is not proved monotonic."""
    test, target = Monotonicity(kb, positive), kb.spell(positive)
    doubtful = [name for name, up in directions.items() if not test.follows_from_signs(name, up)]
    findings = []
    for place, name in enumerate(doubtful):
        atoms, verb = set(kb.variables[name].atoms), "lower" if directions[name] else "raise"
        users = tuple(s for s in (*kb.rules, *kb.constraints) if not atoms.isdisjoint(s.atoms))
        claim = f"{spell_name(name)} can {verb} the probability of {target}"
        try:
            share = Deadline(deadline.left() / (len(doubtful) - place + 1))  # one for the rest
            found = test.violation(name, directions[name], share)
        except LimitError:
            message = f"It is undecided whether raising {claim}: not every row could be tried."
            findings.append(Finding("unknown", message, users))
            continue
        if found:
            before, after = _distinct_texts(*found.probabilities)
            message = f"Raising {claim}, as from {before} to {after}."
            findings.append(Finding("monotonic", message, users, found.rows))
    return findings


def _distinct_texts(*numbers: float) -> list[str]:
    """Three digits of each, or as many as it takes to tell them apart."""
    spellings = ([f"{number:.{digits}g}" for number in numbers] for digits in range(3, 18))
    return next(texts for texts in spellings if len(set(texts)) == len(texts))


class _Checker:
    def __init__(self, kb: KnowledgeBase, deadline: Deadline) -> None:
        self._kb, self._deadline = kb, deadline
        self._circuit = circuit_of(kb)
        self._wording = Wording(kb, self._circuit)
        self._required = dict.fromkeys(self._circuit.requirements, True)
        self._rules = rule_gates(self._circuit, self._circuit.gates)
        self._constant: set[int] = set()

    def typos(self) -> Iterator[Finding]:
        """Undeclared names that are close to a declared one, or to one that is used more."""
        kb = self._kb
        users = [*kb.rules, *kb.constraints]
        uses = Counter(atom for statement in users for atom in statement.atoms)
        sure = {s.name for s in kb.statements if isinstance(s, Variable)} | {r.key for r in kb}
        # Names that differ only in their digits, as x1 and x2 do, are meant to.
        bare = [name for name in kb.variables if name not in sure]
        families = Counter(map(_without_digits, [*bare, *sure]))
        for name in (name for name in bare if families[_without_digits(name)] == 1):
            self._deadline.left()
            rivals = sorted(sure.union(other for other in bare if uses[other] > uses[name]))
            folded = {rival.casefold(): rival for rival in rivals}
            for near in difflib.get_close_matches(name.casefold(), folded, 1, _TYPO_LIKENESS):
                meant = spell_name(folded[near])
                message = f"{spell_name(name)} is not declared. Did you mean {meant}?"
                yield Finding("typo", message, tuple(s for s in users if name in s.atoms))

    def repeats(self) -> Iterator[Finding]:
        first: dict[Hashable, Rule | Prefer | Require] = {}
        for statement in (*self._kb.rules, *self._kb.constraints):
            body = normal_form(statement.formula)
            output = self._kb.variable_of(statement.key) if isinstance(statement, Rule) else None
            key: Hashable = type(statement).__name__, output, body_signature(body)
            if key in first and body.members:
                yield Finding("repeated", "These have the same body.", (first[key], statement))
            first.setdefault(key, statement)
            literals = {member for member in body.members if isinstance(member, Literal)}
            for atom in (a for a in statement.atoms if {(a, True), (a, False)} <= literals):
                text = self._kb.spell(atom)
                yield Finding("redundant", f"{text} and ~{text} offset each other.", (statement,))

    def clashes(self) -> Iterator[Finding]:
        if self._solver().find({}) is None:
            nothing = read_evidence(self._kb, {})
            core, _ = unsatisfiable_core(self._kb, nothing, self._deadline, hard=True, priors=False)
            statements = tuple(statement for member in core for statement in member.statements)
            yield Finding("clash", "No world meets all of these.", statements)

    def constants(self) -> Iterator[Finding]:
        circuit = self._circuit
        values = [circuit.gates[node] for output in circuit.outputs for node in output.nodes]
        preferred = [circuit.gates[node] for _, node in circuit.preferences]
        for gate in dict.fromkeys(self._rules + values + preferred):
            if when := self._constancy(gate):
                if gate.kind is Kind.SCORE:
                    message = f"{self._wording.text(gate.node)} {when} wins."
                else:
                    noun, verb = ("rule", "fires") if gate in self._rules else ("formula", "holds")
                    message = f"This {noun} {when} {verb}."
                yield Finding(when, message, origins([gate]))

    def subsumed(self) -> Iterator[Finding]:
        by_head: dict[str, list[Gate]] = {}
        for gate in self._rules:
            if isinstance(gate.origin, Rule) and gate.node not in self._constant:
                by_head.setdefault(gate.origin.key, []).append(gate)
        for gates in (gates for gates in by_head.values() if len(gates) > 1):
            solver = self._solver(*gates)
            subsumed: set[Gate] = set()
            for narrow, wide in permutations(reversed(gates), 2):
                if subsumed & {narrow, wide} or _same_body(narrow, wide):
                    continue
                if solver.find({narrow.node: True, wide.node: False}) is None:
                    subsumed.add(narrow)
                    message = "The first rule fires only where the second does too."
                    yield Finding("subsumed", message, origins([narrow, wide]))

    def redundant(self) -> Iterator[Finding]:
        whole = {gate.node for gate in self._rules}
        for gate in reversed(self._circuit.gates.values()):  # a rule before its nested members
            if not isinstance(gate.origin, Rule) or gate.kind is Kind.EQUAL:
                continue
            is_judged = gate.node in whole or gate.node in self._constant
            if not is_judged and (when := self._constancy(gate)):
                message = f"{self._wording.text(gate.node)} {when} holds."
                yield Finding("redundant", message, origins([gate]))
            if gate.node in self._constant and gate.kind is not Kind.SCORE:
                self._constant.update(set(gate.sources.tolist()) - self._wording.keys.keys())
            elif gate.kind is not Kind.SCORE:
                yield from self._redundant_members(gate, gate.origin, nested=gate.node not in whole)

    def _redundant_members(self, gate: Gate, rule: Rule, *, nested: bool) -> Iterator[Finding]:
        """The members that can be left out. A body that is not the rule's own text is quoted."""
        body = self._wording.formula(gate.node) if nested else rule.formula
        if isinstance(body, Connective) and body.operator == "~":
            body = rule.normal
        for index, holds in sorted(self._irrelevant_members(gate).items()):
            source, weight = int(gate.sources[index]), int(gate.weights[index])
            if self._wording.formula(source, weight < 0) in normal_form(body).members:
                continue  # what is left of two members that offset each other
            message = f"{self._wording.text(source, weight > 0)} can be left out"
            if body is not rule.formula:
                message += f" of {brief(self._kb.spell(body))}"
            if isinstance(body, Threshold) and not holds:
                message += f", with M lowered by {abs(weight)}"
            yield Finding("redundant", f"{message}.", (rule,))

    def _irrelevant_members(self, gate: Gate) -> dict[int, bool]:
        """The members, by place, that never decide the gate while they hold, or while they fail."""
        solver = self._solver(gate)
        weights, positive = np.abs(gate.weights), gate.weights > 0
        irrelevant: dict[int, bool] = {}
        for holds in (True, False):
            decides = np.zeros(len(weights), bool)
            for weight in np.unique(weights).tolist():
                edge = solver.excess_within(gate, *((0, weight - 1) if holds else (-weight, -1)))
                for index in np.flatnonzero(weights == weight).tolist():
                    if decides[index] or index in irrelevant:
                        continue
                    member = solver.literal(int(gate.sources[index]), positive[index] == holds)
                    if (world := solver.solve([edge, member])) is None:
                        irrelevant[index] = holds
                    else:  # this world is a witness for every member as heavy and on that side
                        decides |= (weights >= weight) & (
                            (world[gate.sources] == positive) == holds
                        )
        return irrelevant

    def _constancy(self, gate: Gate) -> typing.Literal["never", "always", ""]:
        solver = self._solver(gate)
        for value in (True, False):
            if solver.find({gate.node: value}) is None:
                self._constant.add(gate.node)
                return "never" if value else "always"
        return ""

    def _solver(self, *gates: Gate) -> Solver:
        cone = self._circuit.cone([*self._required, *(gate.node for gate in gates)])
        return Solver(self._circuit, self._required, self._deadline, cone)


def _same_body(*gates: Gate) -> bool:
    return len({body_signature(normal_form(rule.formula)) for rule in origins(gates)}) == 1


def _without_digits(name: str) -> str:
    return re.sub(r"\d+", "0", name)
