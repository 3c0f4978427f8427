"""Why a conclusion holds, or does not, or is still open: a reason, and the derivation."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mofn.engine.data.names import variable_name
from mofn.engine.queries.ask import sufficient_reason, verdict_of
from mofn.engine.queries.question import Question, Verdict, WithGraded
from mofn.engine.solver.facts import Part, Row, Wording, brief, certainties, needed, rule_gates
from mofn.engine.solver.propagation import excess_range, propagate
from mofn.kb.circuit import Gate, Kind
from mofn.kb.formula import Literal, negation
from mofn.kb.statements import Rule

_WIDTH = 100
_DEEPEST_INDENT = 20
_WORDS = {True: "yes", False: "no", None: "open"}
_SIDES = {True: "met", False: "not met", None: "open"}


@dataclass(frozen=True)
class Member:
    """A member of a body, in a `Step`.

    Attributes:
        text, weight: the member, and what it adds to the count.
        holds: True, False, or None while it is open.
        step: the index of the step that explains it; None for an input.
    """

    text: str
    weight: int
    holds: bool | None
    step: int | None


@dataclass(frozen=True)
class Step:
    """One rule or nested formula in an `Explanation`.

    Attributes:
        text, rule: the head or formula, and the rule if it is one.
        holds: True, False, or None while it is open.
        confidence: the head's probability, where it could be worked out.
        count: the least and the most count that the evidence allows.
        m: the count that is needed; None for `a <-> b` and for an ordered output's value, which
            have no threshold. Under `decide`, it is the count that reaches the threshold.
        members: the `Member`s that mattered.
        given: whether the evidence states the outcome.
        score, rival: for a value of an output, the range of its score and the index of the step
            of its strongest rival.
    """

    text: str
    holds: bool | None
    confidence: float | None
    rule: Rule | None
    count: tuple[int, int]
    m: int | None
    members: tuple[Member, ...]
    given: bool
    score: tuple[float, float] | None = None
    rival: int | None = None


class Derivation:
    """The steps behind a question's formula, which comes first."""

    def __init__(self, question: Question) -> None:
        circuit = self._circuit = question.circuit
        cone = question.cone
        self._observed = question.evidence.conditions
        self._signs = propagate(circuit, question.known, cone, self._observed)
        self._wording = Wording(question.kb, circuit, question.formula)
        self._rules = {gate.node: gate.origin for gate in rule_gates(circuit, cone)}
        kb = question.graded_kb
        self._grades = {circuit.nodes[a] for y in kb.output_variables if y.ordered for a in y.atoms}
        self._decided = {key for d in kb.decisions for key in kb.keys_for(variable_name(kb, d.key))}
        self._places: dict[int, int] = {}
        self._gates: list[Gate] = []
        self._rivals: set[int] = set()
        formula = question.formula
        self._place(circuit.nodes[formula.atom] if isinstance(formula, Literal) else question.node)
        self._steps = [self._step(gate) for gate in self._gates]  # which grows meanwhile
        if not isinstance(formula, Literal):  # as it was asked, not in its normal form
            self._steps[0] = replace(self._steps[0], text=brief(question.kb.spell(formula)))

    def steps(self, confidences: Mapping[str, float]) -> tuple[Step, ...]:
        keys = (self._wording.keys.get(gate.node, "") for gate in self._gates)
        pairs = zip(self._steps, keys, strict=True)
        return tuple(replace(step, confidence=confidences.get(key)) for step, key in pairs)

    def awaited(self, nodes: list[int]) -> set[int]:
        """The open nodes that can be reached from these through open nodes."""
        found: set[int] = set()
        while fresh := {node for node in nodes if not self._signs[node]} - found:
            found |= fresh
            gates = filter(None, map(self._circuit.gates.get, fresh))
            nodes = [n for gate in gates for n in (*gate.sources.tolist(), *self._rivals_of(gate))]
        return found

    def _place(self, node: int) -> int | None:
        if node in self._circuit.gates and node not in self._places:
            self._places[node] = len(self._gates)
            self._gates.append(self._circuit.gates[node])
        return self._places.get(node)

    def _step(self, gate: Gate) -> Step:
        rule = origin if isinstance(origin := self._rules.get(gate.node), Rule) else None
        parts = self._wording.parts(gate)
        truths, needs = list(map(self._sign, parts)), needed(gate, parts)
        m, weights = rule.m if rule else needs, np.array([part.weight for part in parts], int)
        low, high = (int(weights @ np.greater(truths, bar)) - needs for bar in (0, -1))
        outcome = int(self._signs[gate.node])
        if gate.kind not in (Kind.SCORE, Kind.EQUAL):  # its members may know more than its sources
            outcome = outcome or (low >= 0) - (high < 0)
        step = Step(
            self._wording.text(gate.node),
            _truth(outcome),
            None,
            rule,
            (low + m, high + m),
            None if gate.kind is Kind.EQUAL or gate.node in self._grades else m,
            self._members(gate, outcome, parts, truths),
            gate.node in self._observed,
        )
        if gate.kind is not Kind.SCORE:
            return step
        if rule and rule.key in self._decided:  # its count meets a moved M, and scores play no part
            return step
        rival = None if gate.node in self._rivals else self._place_rival(gate, step.holds)
        return replace(step, score=(gate.score(low), gate.score(high)), rival=rival)

    def _place_rival(self, gate: Gate, holds: bool | None) -> int | None:
        end = 0 if holds is False else 1  # a loser is beaten by a lower bound, else see the upper

        def rival_score(node: int) -> float:
            rival = self._circuit.gates[node]
            return rival.score(excess_range(self._signs, rival)[end])

        strongest = max(self._rivals_of(gate), key=rival_score, default=None)
        if strongest is None:
            return None
        self._rivals.add(strongest)  # and its own rival is beside the point
        return self._place(strongest)

    def _rivals_of(self, gate: Gate) -> list[int]:
        values = self._circuit.group_of[gate.node].nodes if gate.kind is Kind.SCORE else ()
        return [node for node in values if node != gate.node]

    def _sign(self, part: Part) -> int:
        """1 if a member holds, -1 if it does not, and 0 while it is open."""
        sign = int(self._signs[part.nodes].max())
        if len(part.nodes) > 1 and part.nodes[0] in self._circuit.group_of:
            others = [n for n in self._circuit.group_of[part.nodes[0]].nodes if n not in part.nodes]
            sign = 1 if (self._signs[others] < 0).all() else sign
        return sign if part.positive else -sign

    def _members(
        self, gate: Gate, outcome: int, parts: list[Part], truths: list[int]
    ) -> tuple[Member, ...]:
        """Those on the side of the outcome; while that is open, all that do or may count."""
        if gate.kind is Kind.EQUAL and parts:  # held as "just one of ~a, b"
            parts[0], truths[0] = parts[0]._replace(formula=negation(parts[0].formula)), -truths[0]
        return tuple(
            Member(self._wording.spell(p.formula), p.weight, _truth(t), self._place(p.nodes[0]))
            for p, t in zip(parts, truths, strict=True)
            if gate.kind is Kind.EQUAL or (t == outcome if outcome else t >= 0)
        )


def _truth(sign: int) -> bool | None:
    return bool(sign > 0) if sign else None


def tree_lines(steps: Sequence[Step]) -> Iterator[str]:
    """The steps as an indented tree. One that several others use is spelled out once."""
    seen: set[int] = set()
    waiting = [(0, 0)] if steps else []
    while waiting:
        place, depth = waiting.pop()
        if place in seen:
            continue
        seen.add(place)
        step, indent = steps[place], "  " * min(depth, _DEEPEST_INDENT)
        yield indent + _headline(step)
        for holds, side in _SIDES.items():
            if texts := [_weighted(member) for member in step.members if member.holds is holds]:
                items = [*(f"{text}," for text in texts[:-1]), texts[-1]]
                yield from wrapped(f"{indent}  {side}:", items)
        if step.rival is not None:
            waiting.append((step.rival, depth))
            ours, theirs = step.score, steps[step.rival].score
            if ours and theirs and len({*ours, *theirs}) == 1:
                yield f"{indent}  the scores tie, and a tie goes to the value declared first"
        waiting += [(m.step, depth + 1) for m in reversed(step.members) if m.step is not None]


def wrapped(label: str, items: Iterable[str]) -> list[str]:
    """A labelled list as lines that break between items, never within a name."""
    lines = [label]
    for item in items:
        if len(lines[-1]) + len(item) >= _WIDTH and len(lines[-1]) > len(label):
            lines.append(" " * len(label))
        lines[-1] += " " + item
    return lines


def _headline(step: Step) -> str:
    details = ["given"] * step.given + [_tally(step)]
    if step.confidence is not None:
        nearly_sure = 0.9995 <= step.confidence < 1
        details.append("confidence " + (">0.999" if nearly_sure else f"{step.confidence:.3g}"))
    return f"{step.text}: {_WORDS[step.holds]} ({'; '.join(details)})"


def _tally(step: Step) -> str:
    count = _span(*step.count, ",")
    if step.m is None:
        return "by its steps" if step.rule else "needs both sides alike"
    if step.score is None:
        return f"count {count}, needs {step.m:,}"
    if step.rule is None:
        return "score 0, as it has no rule"
    return f"score {_span(*step.score, '.4g')} from count {count} against {step.m:,}"


def _span(low: float, high: float, style: str) -> str:
    return f"{low:{style}}" if low == high else f"{low:{style}} to {high:{style}}"


def _weighted(member: Member) -> str:
    text = f"({member.text})" if member.step is not None and " " in member.text else member.text
    return text if member.weight == 1 else f"{member.weight}*{text}"


@dataclass(frozen=True)
class Explanation(WithGraded):
    """What `why` returns.

    Attributes:
        conclusion: what is explained, as text.
        verdict: "always", "never", "sometimes" while it is open, or "unknown" if time ran out.
        reason: the part of the evidence that forces the verdict; None if nothing is forced.
        minimal: whether there was time to show that no part of the reason can be left out.
        open: if nothing is forced, the unknown inputs that the undecided rules wait for.
        steps, tree: the derivation, as `Step`s and as text.
        graded: the conclusion's probability.
    """

    conclusion: str
    verdict: Verdict
    reason: Row | None
    minimal: bool
    open: tuple[str, ...]
    _derivation: Derivation = field(repr=False, compare=False, kw_only=True)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """The derivation. The conclusion comes first, and steps name others by their place."""
        return self._derivation.steps(self._case.inference or {})

    @property
    def tree(self) -> str:
        """The derivation as indented text."""
        return "\n".join(tree_lines(self.steps))


def explain(question: Question) -> Explanation:
    verdict, _ = verdict_of(question)
    derivation = Derivation(question)
    reason, minimal, awaited = None, False, []
    if verdict in ("always", "never"):
        conclusion = question.node, verdict == "always"
        facts = certainties(question.kb, question.evidence)
        names, minimal = sufficient_reason(
            question.circuit, facts, question.required, conclusion, question.deadline
        )
        reason = {name: question.evidence.facts[name] for name in names}
    else:
        awaited = question.unknown_inputs(derivation.awaited([question.node]))
    return Explanation(
        question.kb.spell(question.formula),
        verdict,
        reason,
        minimal,
        tuple(group.variable.name for group in awaited),
        _derivation=derivation,
        _case=question.case(verdict),
    )
