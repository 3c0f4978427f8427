"""A quantised network as rules, spelled as a person would write them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count, product
from typing import NamedTuple

import numpy as np

from mofn.engine.data.encoder import Encoder
from mofn.engine.fitting.heads import Heads
from mofn.engine.fitting.members import Member
from mofn.engine.fitting.model import RuleNetwork
from mofn.engine.networks.units import constant_rule
from mofn.engine.numeric import Flags, rounded
from mofn.kb.formula import (
    Connective,
    Formula,
    Literal,
    Operator,
    Threshold,
    connect,
    negation,
    plainest,
    threshold,
)
from mofn.kb.statements import Rule
from mofn.kb.variables import Category, column_atoms


def to_rules(
    model: RuleNetwork, nested: Sequence[Member], encoder: Encoder, heads: Heads
) -> list[Rule]:
    """A rule for each unit that scores. Hidden ones that are no concepts are named `r1`, ..."""
    named = [*(name for name, _ in heads.concepts), *heads.output_keys]
    taken = {*named, *(variable.name for variable in encoder.variables)}
    taken |= {heads.output.name} if heads.output else set()
    fresh, given = (name for n in count(1) if (name := f"r{n}") not in taken), iter(named)
    names = [next(given if own else fresh) for own in model.supervised]
    writer, rules = _Writer(encoder, nested, names), []
    for name, weights, bias, c in zip(
        names, model.weights, model.bias, model.confidence, strict=True
    ):
        if weights.any():
            m = round(0.5 - bias - weights.clip(max=0).sum())
            rules.append(Rule(name, writer.body(m, weights.astype(int).tolist()), rounded(c)))
        elif c:
            rules.append(constant_rule(name, bias * c))
    return rules


class _Part(NamedTuple):
    """A member as it is written. One that speaks of a single variable has its `states`."""

    formula: Formula
    weight: int
    variable: int
    states: Flags | None = None
    literals: int = 1
    operator: Operator | None = None

    def joined(self, other: _Part) -> _Part | None:
        """Literals of one variable and weight are one idea if only one can hold, or one fail."""
        if self.states is None or other.states is None or self[1:3] != other[1:3]:
            return None
        both, either = self.states & other.states, self.states | other.states
        operator: Operator = "&" if both.any() else "|"
        if (both.any() and not either.all()) or self.operator not in (None, operator):
            return None
        formula, states = (
            connect(operator, [self.formula, other.formula]),
            both if both.any() else either,
        )
        return _Part(formula, self.weight, self.variable, states, self.literals + 1, operator)


def _absorbed(m: int, parts: list[_Part]) -> tuple[int, list[_Part]]:
    """`a` and `~a & b` count as `a | b` does, and `a` and `~a | b` as one more than `a & b`."""
    for nested, plain in product(parts, parts):
        formula, opposite = nested.formula, negation(plain.formula)
        if not isinstance(formula, Connective) or formula.operator not in ("&", "|"):
            continue
        if nested.weight == plain.weight and opposite in formula.members:
            is_or = formula.operator == "|"
            rest = connect(formula.operator, (own for own in formula.members if own != opposite))
            merged = nested._replace(formula=connect("&" if is_or else "|", [plain.formula, rest]))
            others = [part for part in parts if part is not nested and part is not plain]
            return _absorbed(m - plain.weight * is_or, [*others, merged])
    return m, parts


class _Writer:
    """Writes counts over the sources: the atoms, then the nested members, then the named units."""

    def __init__(self, encoder: Encoder, nested: Sequence[Member], names: Sequence[str]) -> None:
        self._encoder, self._nested, self._names = encoder, nested, names

    def body(self, m: int, weights: Sequence[int]) -> Formula:
        """The weightiest variable comes first, with its cuts rising, and the formulas last."""
        parts = [self._part(source, weights[source]) for source in self._order if weights[source]]
        parts += [
            self._part(source, weight)
            for source, weight in enumerate(weights)
            if weight and source >= len(self._order)
        ]
        m, parts = _absorbed(m, parts)
        owners = np.array([part.variable for part in parts])
        span = np.bincount(owners, [part.weight for part in parts])[owners]
        is_formula = np.array([not isinstance(part.formula, Literal) for part in parts])
        return self._count(m, [parts[i] for i in np.lexsort([owners, -span, is_formula])])

    def _count(self, m: int, parts: Sequence[_Part]) -> Formula:
        """M of these members, with the runs of one variable joined."""
        runs: list[_Part] = []
        for part in parts:
            joins = {place: run for place, own in enumerate(runs) if (run := own.joined(part))}
            place = min(joins, default=len(runs))
            runs[place : place + 1] = [joins.get(place, part)]
        needed = m - sum(run.weight * (run.literals - 1) for run in runs if run.operator == "&")
        joined = threshold(needed, map(self._affirmed, runs), [run.weight for run in runs])
        apart = threshold(m, map(self._affirmed, parts), [part.weight for part in parts])
        # `age>=30` counts beside `age>=45`; as a conjunction that would look like a slip.
        lone = [run.variable for run in runs if run.literals == 1]
        if len(set(lone)) < len(lone):
            return joined
        if len(runs) == 1 and joined.m == 1 == runs[0].weight and runs[0].states is not None:
            return joined.members[0]
        plain = (plainest(own.m, own.members, own.weights) for own in (joined, apart))
        return next((formula for formula in plain if not isinstance(formula, Threshold)), joined)

    def _affirmed(self, part: _Part) -> Formula:
        """A category's values that hold, unless it is shorter to name those that do not."""
        variable = None if part.states is None else self._encoder.variables[part.variable]
        if isinstance(variable, Category) and not variable.ordered and part.states is not None:
            atoms = [variable.atoms[state] for state in np.flatnonzero(part.states)]
            if 0 < len(atoms) <= part.literals and {*atoms} <= {*column_atoms(variable)}:
                return connect("|", map(Literal, atoms))
        return part.formula

    def _part(self, source: int, weight: int) -> _Part:
        encoder, beyond = self._encoder, source - len(self._order)
        if beyond < 0:
            owner = int(encoder.owners[source])
            alone = replace(encoder, variables=(variable := encoder.variables[owner],))
            by_state = alone.atoms(np.arange(len(variable.distribution), dtype=np.int16)[:, None])
            holds = by_state[source - encoder.owners.searchsorted(owner)] > 0
            literal = Literal(encoder.keys[source], weight > 0)
            return _Part(literal, abs(weight), owner, holds == (weight > 0))
        formula: Formula
        if beyond < len(self._nested):
            member = self._nested[beyond]
            formula = self._member(member if weight > 0 else ~member)
            beyond = sum(own.literals < member.literals for own in self._nested)  # by its columns
        else:
            formula = Literal(self._names[beyond - len(self._nested)], weight > 0)
        return _Part(formula, abs(weight), len(encoder.variables) + beyond)

    def _member(self, member: Member) -> Formula:
        m, literals = member
        if 1 < m < len(literals) < 2 * sum(literal & 1 for literal in literals):
            return negation(self._member(~member))  # one `~` in place of many
        ordered = sorted(literals, key=lambda literal: self._order.index(literal >> 1))
        return self._count(m, [self._part(own >> 1, -1 if own & 1 else 1) for own in ordered])

    @cached_property
    def _order(self) -> list[int]:
        """The atoms, with each number's cuts rising."""
        order = np.arange(len(self._encoder.keys))
        order[np.sort(self._encoder.ladder)] = self._encoder.ladder
        return list(order.tolist())
