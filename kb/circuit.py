"""A base as integer arrays behind a name table: the one form that every engine works on.

Each atom and each nested formula is a numbered node. The input atoms come first; every other
node is a gate over lower-numbered nodes. A gate sees its sources only through its *excess*,
S - M in the language's terms, which is `weights @ values[sources] - m`.
"""

from __future__ import annotations

import enum
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mofn.kb.base import KnowledgeBase, once_per_base
from mofn.kb.formula import Connective, Formula, Literal, Threshold, negation, normal_form
from mofn.kb.statements import Constraint, Prefer, Rule
from mofn.kb.variables import Category, Number, Output, Variable


class Kind(enum.Enum):
    """How a gate answers to its excess e, with c its confidence."""

    HARD = "true when e >= 0"
    EQUAL = "true when e == 0; this is how <-> nests"
    GRADED = "true with probability sigmoid(c * (e + 1/2)); read hard, when e >= 0"
    IMPLIED = "as GRADED where e >= 0, and false elsewhere"
    SCORE = "a value of an output, which competes with the score c * (e + 1/2)"


@dataclass(frozen=True, eq=False)
class Gate:
    """A node computed from distinct `sources`. A negated member has a negative weight."""

    node: int
    kind: Kind
    sources: NDArray[np.int64]
    weights: NDArray[np.int64]
    m: int
    confidence: float = 0.0  # 0 for hard gates, and for an output's value without a rule
    origin: Rule | Constraint | None = None
    formula: Formula | None = None  # of a nested member or a constraint

    def score(self, excess: int) -> float:
        """The log-odds of a graded rule, or what a value competes with; ties turn on this float."""
        return self.confidence * (excess + 0.5)

    @cached_property
    def lowest(self) -> int:
        """The excess when every source is against the gate."""
        return int(self.weights.clip(max=0).sum()) - self.m

    @cached_property
    def highest(self) -> int:
        """The excess when every source is for the gate."""
        return int(self.weights.clip(min=0).sum()) - self.m

    @property
    def members(self) -> list[tuple[int, bool, int]]:
        """As M of N again, with `-lowest` for M: each node, whether it is unnegated, its weight."""
        pairs = zip(self.sources.tolist(), self.weights.tolist(), strict=True)
        return [(node, weight > 0, abs(weight)) for node, weight in pairs]

    @property
    def needs_all(self) -> bool:
        """Whether the count reaches M only if every member holds."""
        return 0 <= self.highest < min(abs(self.weights), default=1)

    @property
    def needs_one(self) -> bool:
        """Whether the count reaches M exactly if some member holds."""
        return 0 < -self.lowest <= min(abs(self.weights), default=1)


@dataclass(frozen=True, eq=False)
class Group:
    """The nodes of one variable's atoms, which are consecutive."""

    variable: Variable
    nodes: range


class Circuit:
    """The nodes of a base. Get it from `circuit_of`, and treat it as read-only.

    Attributes:
        nodes: the node of each atom, by key.
        inputs, outputs: the groups of the inputs, and of the outputs whose values compete.
        ladders: the groups of the ordered outputs' steps. These gates differ only in M and share
            one draw of chance, so each group's variable is a number that stands for that noisy
            count. The output's values are hard gates over the steps, and are in no group.
        group_of: the group of each node that is in one.
        gates: by node, in an order in which they can be evaluated. A head with several rules is
            a hard 1-of-N gate over one gate a rule.
        requirements: the nodes that must be true.
        preferences: pairs of a weight and the node that earns it.
    """

    def __init__(self, kb: KnowledgeBase) -> None:
        self.size = 0
        self.nodes: dict[str, int] = {}
        self.inputs: list[Group] = []
        self.outputs: list[Group] = []
        self.ladders: list[Group] = []
        self.group_of: dict[int, Group] = {}
        self.gates: dict[int, Gate] = {}
        self.requirements: list[int] = []
        self.preferences: list[tuple[float, int]] = []
        ordered = (v for v in kb.variables.values() if isinstance(v, Category | Output))
        self._compared = {key: variable for variable in ordered for key in variable.comparisons}
        for variable in kb.input_variables:
            self.inputs.append(self._add_group(variable))
            self.size += len(variable.atoms)
        self.input_size = self.size
        for head in kb.atoms[self.input_size :]:
            output = kb.variable_of(head)
            if head in self.nodes:
                continue
            if not isinstance(output, Output) or (output.ordered and head not in self._compared):
                self.nodes[head] = self._add_head(kb[head])
            elif output.ordered:
                self._add_ladder(output, [kb[step][0] for step in output.steps])
            else:
                self._add_output(output, [kb[atom] for atom in output.atoms])
        for constraint in kb.constraints:
            node = self._add_formula(constraint.formula, constraint)
            if isinstance(constraint, Prefer):
                self.preferences.append((constraint.weight, node))
            else:
                self.requirements.append(node)

    def with_formula(self, formula: Formula) -> tuple[Circuit, int]:
        """A circuit that also computes a formula over the base's atoms, and the formula's node."""
        if isinstance(formula, Literal) and formula.positive and formula.atom in self.nodes:
            return self, self.nodes[formula.atom]
        extended = self._copy()
        return extended, extended._add_formula(formula, None)

    def flattened(self) -> Circuit:
        """The same nodes, with no gate reading a nested formula that is about a single input.

        Such a member, say `x>=1 & x<5`, is a signed sum of that input's atoms. So the count is the
        same, and the input reaches it along one path.
        """
        flat, named = self._copy(), set(self.nodes.values())
        sums: dict[int, tuple[dict[int, int], int]] = {}
        for node, gate in self.gates.items():
            if sums and not sums.keys().isdisjoint(gate.sources.tolist()):
                gate = flat.gates[node] = _substituted(gate, sums)
            group = self.group_of.get(int(gate.sources[0])) if len(gate.sources) else None
            if group and group.nodes[0] < self.input_size and gate.kind is Kind.HARD:
                own = gate.sources - group.nodes[0]
                if node not in named and own.min() >= 0 and own.max() < len(group.nodes):
                    sums[node] = _as_sum(group, gate.weights @ group.variable.truth[own] >= gate.m)
        return flat

    def cone(self, nodes: Iterable[int]) -> list[int]:
        """These nodes and all that they need, in order; the gates of a group need each other."""
        needed: set[int] = set()
        waiting = set(nodes)
        while waiting:
            node = waiting.pop()
            needed.add(node)
            if gate := self.gates.get(node):
                rivals = self.group_of[node].nodes if node in self.group_of else ()
                waiting |= {*gate.sources.tolist(), *rivals} - needed
        return sorted(needed)

    def _copy(self) -> Circuit:
        other = copy(self)
        other.gates = dict(self.gates)
        return other

    def _add_group(self, variable: Variable, keys: Sequence[str] = ()) -> Group:
        group = Group(variable, range(self.size, self.size + len(variable.atoms)))
        self.nodes.update(zip(keys or variable.atoms, group.nodes, strict=True))
        self.group_of.update(dict.fromkeys(group.nodes, group))
        return group

    def _add_head(self, rules: Sequence[Rule]) -> int:
        nodes = [
            self._add_gate(_kind(rule), *self._linear(rule.normal, rule), rule) for rule in rules
        ]
        if len(nodes) == 1:
            return nodes[0]
        return self._add_gate(Kind.HARD, dict.fromkeys(nodes, 1), 1, None)

    def _add_output(self, output: Output, rules: Sequence[Sequence[Rule]]) -> None:
        # Nested members go first, so that the values get consecutive nodes.
        bodies = [
            (*self._linear(its[0].normal, its[0]), its[0]) if its else ({}, 0, None)
            for its in rules
        ]
        self.outputs.append(self._add_group(output))
        for weights, m, rule in bodies:
            self._add_gate(Kind.SCORE, weights, m, rule)

    def _add_ladder(self, output: Output, rules: Sequence[Rule]) -> None:
        weights, m = self._linear(rules[0].normal, rules[0])
        count = Number(output.name, range(1, len(rules) + 1))
        self.ladders.append(self._add_group(count, output.steps))
        first = self.gates[self._add_gate(_kind(rules[0]), weights, m, rules[0])]
        for node, rule in zip(self.ladders[-1].nodes[1:], rules[1:], strict=True):
            self.gates[node] = replace(first, node=node, m=m + rule.m - rules[0].m, origin=rule)
            self.size += 1

    def _add_formula(self, formula: Formula, origin: Rule | Constraint | None) -> int:
        kind, body = Kind.HARD, None
        if isinstance(formula, Connective) and formula.operator in ("->", "<->"):
            kind = Kind.HARD if formula.operator == "->" else Kind.EQUAL
            body = Threshold(1, (negation(formula.members[0]), formula.members[1]), (1, 1))
        weights, m = self._linear(body or normal_form(formula), origin)
        return self._add_gate(kind, weights, m, origin, formula)

    def _linear(
        self, body: Threshold, origin: Rule | Constraint | None
    ) -> tuple[dict[int, int], int]:
        """The signed weight of each source, and M with the negations moved into it."""
        weights: dict[int, int] = {}
        m = body.m
        for member, weight in zip(body.members, body.weights, strict=True):
            if isinstance(member, Literal):
                positive, node = member.positive, self.nodes.get(member.atom, -1)
            else:
                positive = not (isinstance(member, Connective) and member.operator == "~")
                node = self._add_formula(member if positive else negation(member), origin)
            signed, m = (weight, m) if positive else (-weight, m - weight)
            if node >= 0:
                weights[node] = weights.get(node, 0) + signed
            elif isinstance(member, Literal):  # a comparison: at most one of its terms holds
                for term in self._compared[member.atom].terms(member.atom):
                    weights[self.nodes[term]] = weights.get(self.nodes[term], 0) + signed
        return {node: weight for node, weight in weights.items() if weight}, m

    def _add_gate(
        self,
        kind: Kind,
        weights: dict[int, int],
        m: int,
        origin: Rule | Constraint | None,
        formula: Formula | None = None,
    ) -> int:
        graded = kind not in (Kind.HARD, Kind.EQUAL) and isinstance(origin, Rule)
        confidence = getattr(origin, "confidence", 0.0) if graded else 0.0
        sources, signed = (np.fromiter(part, np.int64) for part in (weights, weights.values()))
        self.gates[self.size] = Gate(
            self.size, kind, sources, signed, m, confidence, origin, formula
        )
        self.size += 1
        return self.size - 1


def _as_sum(group: Group, holds: NDArray[np.bool_]) -> tuple[dict[int, int], int]:
    """The weights of an input's nodes, and a constant, that add up to `holds` in each state."""
    variable, wanted = group.variable, holds.astype(int)
    if isinstance(variable, Category):
        return dict(zip(group.nodes, wanted.tolist(), strict=True)), 0
    own = variable.truth.argmax(axis=1)  # the first state of each atom; none holds in state 0
    below = np.where(own == len(own), 0, own - 1) if variable.has_missing else own - 1
    weights = wanted[own] - wanted[below]
    return dict(zip(group.nodes, weights.tolist(), strict=True)), int(wanted[0])


def _substituted(gate: Gate, sums: Mapping[int, tuple[dict[int, int], int]]) -> Gate:
    weights: Counter[int] = Counter()
    m = gate.m
    for source, weight in zip(gate.sources.tolist(), gate.weights.tolist(), strict=True):
        terms, constant = sums.get(source, ({source: 1}, 0))
        weights.update({node: weight * factor for node, factor in terms.items()})
        m -= weight * constant
    sources, signed = np.array([p for p in weights.items() if p[1]], np.int64).reshape(-1, 2).T
    return replace(gate, sources=sources, weights=signed, m=m)


def _kind(rule: Rule) -> Kind:
    if rule.confidence is None:
        return Kind.HARD
    return Kind.GRADED if rule.biconditional else Kind.IMPLIED


@once_per_base
def circuit_of(kb: KnowledgeBase) -> Circuit:
    """The circuit of a base, built on first use."""
    return Circuit(kb)
