"""Find what is dead, redundant, mistyped, undefined, contradictory or not monotonic in a base."""

import difflib
import re
import typing
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product

import numpy as np

from mofn.engine.data.evidence import read_evidence
from mofn.engine.data.names import variable_name
from mofn.engine.deadline import Deadline
from mofn.engine.queries.monotonic import Monotonicity
from mofn.engine.solver.clash import unsatisfiable_core
from mofn.engine.solver.facts import Row, Wording, body_signature, brief, origins, rule_gates
from mofn.engine.solver.solver import Solver
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Gate, Kind, circuit_of
from mofn.kb.decisions import decided
from mofn.kb.errors import LimitError, listed
from mofn.kb.formula import Connective, Formula, Literal, Threshold, negation, normal_form
from mofn.kb.spelling import spell_name
from mofn.kb.statements import Prefer, Require, Rule
from mofn.kb.variables import Number, Output, Variable, YesNo

FindingKind = (
    typing.Literal["typo", "undefined", "unused", "repeated", "redundant", "subsumed"]
    | typing.Literal["case", "clash", "never", "always", "monotonic", "unknown"]
)

_TYPO_LIKENESS = 0.8
_MOST_UNUSED = 20


@dataclass(frozen=True)
class Finding:
    """One item of what `check` returns.

    Attributes:
        kind: what sort of fault it is, as docs/queries.md lists them; "unknown" if a search was
            cut short.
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
        "typos": checker.names,
        "repeats": checker.repeats,
        "clashes": checker.clashes,
        "cuts out of range": checker.ranges,
        "rules that never or always fire": checker.constants,
        "subsumed rules": checker.subsumed,
        "redundant literals": checker.redundant,
    }
    for topic, stage in stages.items():
        try:
            for finding in stage():
                findings.append(_as_written(kb, finding))
                if finding.kind == "clash":  # where no world is left, all else is vacuous
                    return findings
        except LimitError:
            message = f"Time ran out in the search for {topic}, so there may be more to find."
            return [*findings, Finding("unknown", message, ())]
    return findings


def _as_written(kb: KnowledgeBase, finding: Finding) -> Finding:
    """The finding with the base's own rules, not those that `decide` or grades are read as."""

    def written(rule: Rule) -> tuple[Rule, ...]:
        output = kb.variable_of(rule.key)
        if isinstance(output, Output) and output.ordered:
            return kb[output.name]
        return (rule,) if rule in kb else kb[rule.key]

    each = (written(s) if isinstance(s, Rule) else [s] for s in finding.statements)
    return replace(finding, statements=tuple(own for part in each for own in part))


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
        self._circuit = circuit_of(decided(kb))
        self._wording = Wording(kb, self._circuit)
        self._required = dict.fromkeys(self._circuit.requirements, True)
        ordered = (output for output in kb.output_variables if output.ordered)
        self._grades = {self._circuit.nodes[atom] for output in ordered for atom in output.atoms}
        self._rules = rule_gates(self._circuit, self._circuit.gates)
        self._constant: set[int] = set()
        self._users: list[Rule | Prefer | Require] = [*kb.rules, *kb.constraints]
        self._declared = {s.name for s in kb.statements if isinstance(s, Variable)}

    def names(self) -> Iterator[Finding]:
        """Typos, names that lack a rule or a declaration, and inputs that nothing reads."""
        kb, typos = self._kb, dict(self._typos())
        yield from typos.values()
        read = {variable_name(kb, atom) for atom in {a for s in self._users for a in s.atoms}}
        read |= {variable.name for variable in kb.profiled_inputs}
        bare = [v.name for v in kb.input_variables if v.name not in self._declared]
        stated = [v for v in kb.input_variables if v.name in self._declared]
        # A learnt base declares every column, whether or not the fit had a use for it.
        unused = [v.name for v in stated if v.name not in read and not kb.figures]
        # A yes/no input needs no declaration, so a bare name stands out only if the rest have one.
        # A tick box does need one, and so shows no such habit.
        is_habit = any(isinstance(v, YesNo) and not v.attributes.blank for v in stated)
        if len(stated) > len(bare) and (unused or is_habit):
            for name in (name for name in bare if name not in typos):
                message = f"{spell_name(name)} has no rule, and is not declared as an input."
                yield Finding("undefined", message, self._users_of(name))
        if unused:
            yield Finding("unused", f"No rule reads {listed(unused, _MOST_UNUSED)}.", ())

    def _users_of(self, name: str) -> tuple[Rule | Prefer | Require, ...]:
        return tuple(statement for statement in self._users if name in statement.atoms)

    def _typos(self) -> Iterator[tuple[str, Finding]]:
        """Undeclared names that are close to a declared one, or to one that is used more."""
        kb = self._kb
        uses = Counter(atom for statement in self._users for atom in statement.atoms)
        sure = self._declared | {rule.key for rule in kb}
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
                yield name, Finding("typo", message, self._users_of(name))

    def repeats(self) -> Iterator[Finding]:
        first: dict[Hashable, Rule | Prefer | Require] = {}
        for statement in self._users:
            body = normal_form(statement.formula)
            output = self._kb.variable_of(statement.key) if isinstance(statement, Rule) else None
            key: Hashable = type(statement).__name__, output, body_signature(body)
            key = key, *getattr(statement, "steps", {}).values()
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

    def ranges(self) -> Iterator[Finding]:
        """Comparisons that the `min` and `max` of their number decide."""
        for number in (v for v in self._kb.input_variables if isinstance(v, Number)):
            low, high = number.attributes.min, number.attributes.max
            for cut, atom in zip(number.cuts, number.atoms, strict=False):
                if high is not None and cut > high:
                    message = f"{self._kb.spell(atom)} never holds, since the max is {high:g}."
                    yield Finding("never", message, self._users_of(atom))
                elif low is not None and cut <= low and not number.has_missing:
                    message = f"{self._kb.spell(atom)} always holds, since the min is {low:g}."
                    yield Finding("always", message, self._users_of(atom))

    def constants(self) -> Iterator[Finding]:
        circuit = self._circuit
        values = [circuit.gates[node] for output in circuit.outputs for node in output.nodes]
        preferred = [circuit.gates[node] for _, node in circuit.preferences]
        for gate in dict.fromkeys(self._rules + values + preferred):
            is_step = gate.kind is not Kind.SCORE and gate.node in circuit.group_of
            if (when := self._constancy(gate)) and not is_step:  # its values say it better
                if gate.kind is Kind.SCORE or gate.node in self._grades:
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
            group = self._circuit.group_of.get(gate.node)
            steps = group.nodes if group and gate.kind is not Kind.SCORE else [gate.node]
            if gate.node in self._grades or gate.node != steps[0]:
                continue
            is_judged = gate.node in whole or gate.node in self._constant
            if not is_judged and (when := self._constancy(gate)):
                message = f"{self._wording.text(gate.node)} {when} holds."
                yield Finding("redundant", message, origins([gate]))
            if self._constant.issuperset(steps) and gate.kind is not Kind.SCORE:
                self._constant.update(set(gate.sources.tolist()) - self._wording.keys.keys())
            elif gate.kind is not Kind.SCORE:
                yield from self._redundant_members(gate, gate.origin, steps)

    def _redundant_members(self, gate: Gate, rule: Rule, steps: Sequence[int]) -> Iterator[Finding]:
        """The members that no step needs. A body that is not the rule's own text is quoted."""
        body = gate.formula or rule.formula
        if isinstance(body, Connective) and body.operator == "~":
            body = normal_form(body)
        each = ({*self._irrelevant_members(self._circuit.gates[step]).items()} for step in steps)
        irrelevant = {(int(gate.sources[i]), holds) for i, holds in set.intersection(*each)}
        parts = self._wording.parts(gate)
        uses = Counter(node for part in parts for node in part.nodes)
        for part, holds in product(parts, (True, False)):
            if any((node, holds) not in irrelevant or uses[node] > 1 for node in part.nodes):
                continue
            if negation(part.formula) in normal_form(body).members:
                continue  # what is left of two members that offset each other
            message = f"{self._wording.spell(part.formula)} can be left out"
            if body is not rule.formula:
                message += f" of {brief(self._kb.spell(body))}"
            if isinstance(body, Threshold) and not holds:
                message += f", with M lowered by {part.weight}"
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
                        is_met = world[gate.sources] == positive
                        decides |= (weights >= weight) & (is_met == holds)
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
