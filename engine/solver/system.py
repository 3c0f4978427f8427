"""Linear inequalities over Boolean variables: the one language that every solver is given.

A literal is a variable's number, negated for its negation. Weights are Python integers, so
nothing here can overflow or round.
"""

import math
from collections.abc import Collection, Iterable
from typing import NamedTuple

TRUE, FALSE = 1, -1

Terms = Iterable[tuple[int, int]]  # pairs of a literal and its weight, of either sign
Assignment = Collection[int]  # the variables that are true


class Inequality(NamedTuple):
    """The positive weights of the true literals add up to at least `m`.

    A `redundant` row follows from others, so a solver that is slowed by it may skip it.
    """

    literals: list[int]
    weights: list[int]
    m: int
    redundant: bool = False

    def holds(self, model: Assignment) -> bool:
        terms = zip(self.literals, self.weights, strict=True)
        return sum(weight for literal, weight in terms if is_true(literal, model)) >= self.m


def is_true(literal: int, model: Assignment) -> bool:
    return (abs(literal) in model) == (literal > 0)


class System:
    """A list of rows that only grows, so that a solver can keep what it has learned."""

    def __init__(self) -> None:
        self.size = TRUE
        self.rows = [Inequality([TRUE], [1], 1)]

    def variable(self) -> int:
        self.size += 1
        return self.size

    def add_clause(self, literals: Iterable[int]) -> None:
        distinct = list(dict.fromkeys(literals))
        if TRUE not in distinct:
            self.rows.append(Inequality(distinct or [FALSE], [1] * (len(distinct) or 1), 1))

    def at_least(self, m: int, terms: Terms) -> int:
        """A new literal that implies that the terms add up to at least `m`."""
        guard = self.variable()
        self.imply(guard, m, terms)
        return guard

    def imply(self, guard: int, m: int, terms: Terms, *, redundant: bool = False) -> None:
        """Where `guard` is true, the terms add up to at least `m`."""
        m, weights = _normalised(m, terms)
        slack = sum(weights.values()) - m
        if slack < 0:
            self.add_clause([-guard])
            return
        # Solvers reason best with clauses, so what can be said in clauses is.
        for literal in [literal for literal, weight in weights.items() if weight > slack]:
            self.add_clause([-guard, literal])
            m -= weights.pop(literal)
        if m > 0:
            capped = [min(weight, m) for weight in weights.values()]
            unit = math.gcd(*capped)
            m = -(-m // unit)
            reduced = [weight // unit for weight in capped]
            self.rows.append(Inequality([*weights, -guard], [*reduced, m], m, redundant))


def _normalised(m: int, terms: Terms) -> tuple[int, dict[int, int]]:
    """The same inequality with each variable once, positive weights and no constants."""
    net: dict[int, int] = {}
    for literal, weight in terms:
        if literal < 0:
            literal, weight, m = -literal, -weight, m - weight
        net[literal] = net.get(literal, 0) + weight
    m -= net.pop(TRUE, 0)
    m -= sum(weight for weight in net.values() if weight < 0)
    return m, {v if weight > 0 else -v: abs(weight) for v, weight in net.items() if weight}
