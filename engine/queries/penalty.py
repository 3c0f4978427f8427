"""Penalty logic: the worlds that break the least weight of preferences, found by MaxSAT."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from mofn.engine.data.priors import mixture_of
from mofn.engine.deadline import Deadline, interruptibly
from mofn.engine.numeric import Array
from mofn.engine.queries.question import Question
from mofn.engine.solver.clash import clash_error, premises_of
from mofn.engine.solver.facts import Row, merged, row_of, state_formula
from mofn.engine.solver.propagation import Signs, Values, World, propagate
from mofn.engine.solver.sat import SOLVER, add_padding, load
from mofn.engine.solver.solver import Solver
from mofn.engine.solver.system import Assignment
from mofn.kb.circuit import Circuit, Group
from mofn.kb.errors import LimitError
from mofn.kb.statements import Prefer
from mofn.kb.variables import Output

# Logarithms of priors are rounded, so sums of them that are this close count as tied.
_PRIOR_DIGITS = 13
_PRIOR_TIE = Fraction(1, 10**9)

_FEW_PREFERENCES = 50

Preferences = Sequence[tuple[float, int]]

_States = tuple[int, ...]


@dataclass(frozen=True)
class Worlds:
    """What `most_probable` returns.

    Attributes:
        worlds: those of least penalty, each as values by name.
        penalty: the weight that they break; None if time ran out before the first was found.
        broken: for each world, the preferences that it breaks.
        complete: whether these are all the worlds that tie.
    """

    worlds: tuple[Row, ...]
    penalty: float | None
    broken: tuple[tuple[Prefer, ...], ...]
    complete: bool


class Optimiser(Solver):
    """A solver that sees only the worlds of least penalty.

    The goals of a search stay in force, and the first search sets the penalty that later ones
    have to match.
    """

    def __init__(
        self,
        circuit: Circuit,
        facts: Values,
        deadline: Deadline,
        preferences: Preferences,
        tie: Fraction = Fraction(0),
    ) -> None:
        super().__init__(circuit, facts, deadline)
        # Weights count as the decimals that were written, so that 0.1 + 0.2 ties with 0.3.
        self._wishes = [(abs(Fraction(repr(w))), node, w > 0) for w, node in preferences if w]
        self._soft: Counter[int] = Counter()
        unit = math.lcm(*(weight.denominator for weight, _, _ in self._wishes))
        for weight, node, wanted in self._wishes:
            if not self.signs[node]:
                self._soft[self.literal(node, wanted)] += int(weight * unit)
        self._tie = tie
        self._loaded = 0
        self.least: Fraction | None = None

    @classmethod
    def of(cls, question: Question) -> Optimiser:
        circuit = question.circuit
        return cls(circuit, question.known, question.deadline, circuit.preferences)

    def solve(self, literals: Sequence[int]) -> World | None:
        for literal in literals:
            self.system.add_clause([literal])
        world = super().solve([])
        if world is None:
            return None
        penalty = sum((w for w, node, wanted in self._wishes if world[node] != wanted), Fraction())
        self.least = penalty if self.least is None else self.least
        return world if penalty <= self.least + self._tie else None

    @cached_property
    def _maxsat(self) -> Any:
        from pysat.examples.rc2 import RC2Stratified
        from pysat.formula import WCNF

        wishes = WCNF()
        for literal, weight in self._soft.items():
            wishes.append([literal], weight=weight)
        maxsat = RC2Stratified(
            wishes, solver=SOLVER, adapt=True, exhaust=True, minz=True, nohard=True
        )
        if len(self._soft) > _FEW_PREFERENCES:
            add_padding(self.system, maxsat.add_clause)
        return maxsat

    def _model(self, assumptions: list[int]) -> Assignment | None:
        # Whether any world is left is a question for the solver that can also count.
        model = super()._model(assumptions)
        if model is None or not self._soft:
            return model
        maxsat = self._maxsat
        fresh = self.system.rows[self._loaded :]
        load(fresh, self.system, maxsat.add_clause, lambda *at_most: maxsat.add_clause(at_most))
        self._loaded = len(self.system.rows)
        best = interruptibly(
            lambda: maxsat.compute(expect_interrupt=True), maxsat.interrupt, self.deadline.left()
        )
        self.deadline.left()
        return {literal for literal in best if literal > 0}


def best_worlds(question: Question, limit: int, *, priors: bool) -> Worlds:
    def describe(world: World) -> tuple[Row, tuple[Prefer, ...]]:
        return _described(question, world, tied), _broken(question.circuit, world)

    penalty: float | Fraction | None
    tied = tied_inputs(question)
    if priors and question.kb.profiles:
        search = _LikeliestWorlds(question, tied)
        tied = search.inputs
        try:
            worlds, penalty, complete = search.find(limit)
        except LimitError:
            worlds, penalty, complete = [], None, False
        found = list(map(describe, worlds))
    else:
        solver, tied = _with_priors(question) if priors else (Optimiser.of(question), tied)
        found, complete = solver.worlds({}, tied, limit, describe)
        penalty = solver.least
    if complete and not found:
        kb, evidence = question.kb, question.evidence
        raise clash_error(kb, evidence, question.deadline, hard=True, priors=priors)
    rows, broken = zip(*found, strict=True) if found else ((), ())
    return Worlds(rows, None if penalty is None else float(penalty), broken, complete)


def tied_inputs(question: Question) -> list[Group]:
    """The unknown inputs that the question, the constraints and the conditions depend on."""
    preferred = question.circuit.cone(node for _, node in question.circuit.preferences)
    return question.unknown_inputs(question.cone + preferred)


def _with_priors(question: Question) -> tuple[Optimiser, list[Group]]:
    """Each state of an input costs the log of how much less likely it is than the likeliest."""
    circuit, premises = premises_of(question.kb, question.evidence, priors=True)
    facts = merged(circuit, (premise.values for premise in premises))
    preferences = list(circuit.preferences)
    unknown = question.unknown_inputs(range(circuit.input_size))
    for group in unknown:
        chances = question.evidence.distribution(group)
        for state in np.flatnonzero((chances > 0) & (chances < chances.max())).tolist():
            circuit, node = circuit.with_formula(state_formula(group, state))
            weight = round(math.log(chances[state] / chances.max()), _PRIOR_DIGITS)
            preferences.append((weight, node))
    return Optimiser(circuit, facts, question.deadline, preferences, _PRIOR_TIE), unknown


def _described(question: Question, world: World, tied: list[Group]) -> Row:
    """The inputs that are known or tied to a constraint, and all that follows from them."""
    circuit = question.circuit
    values = question.known | {node: world[node] for group in tied for node in group.nodes}
    settled = propagate(circuit, values, range(circuit.size), question.evidence.conditions) != 0
    row: Row = {}
    for key, node in circuit.nodes.items():
        group, variable = circuit.group_of.get(node), question.kb.variable_of(key)
        if variable is None and settled[node]:
            row[key] = bool(world[node])
        elif isinstance(variable, Output):
            if key in variable.atoms and settled[node] and world[node]:
                row[variable.name] = variable.values[variable.atoms.index(key)]
        elif group and node == group.nodes[0] and settled[group.nodes].all():
            row |= row_of(world, [group], question.evidence.facts)
    return row


def _broken(circuit: Circuit, world: World) -> tuple[Prefer, ...]:
    gates = (circuit.gates[n] for w, n in circuit.preferences if w and world[n] != (w > 0))
    return tuple(gate.origin for gate in gates if isinstance(gate.origin, Prefer))


class _LikeliestWorlds:
    """Branch and bound over the unknown inputs, of which the constraints read the `tied` ones.

    With profiles, a world's prior is a sum, which MaxSAT cannot express. The bound lets each
    profile choose the open inputs as suits it best.
    """

    def __init__(self, question: Question, tied: Sequence[Group]) -> None:
        self._question, self._circuit = question, question.circuit
        mixture, evidence = mixture_of(question.kb), question.evidence
        possible, weights = mixture.possible(evidence.confidences)
        within = {
            group: mixture.states_within(group, evidence.distribution(group), possible)
            for group in question.unknown_inputs(range(self._circuit.input_size))
        }
        # Inputs on which the profiles disagree come early, since they tighten the bound.
        slack = {g: p.max(axis=0) @ weights - (p @ weights).max() for g, p in within.items()}
        self.inputs = sorted(within, key=lambda group: (group not in tied, -slack[group]))
        self._tied = len(tied)
        with np.errstate(divide="ignore"):
            self._logs = [np.log(within[group]) for group in self.inputs]
        best = [np.zeros(len(possible)), *(logs.max(axis=0) for logs in reversed(self._logs))]
        self._best_from = np.cumsum(best, axis=0)[::-1]
        self._log_weights = np.log(weights)

    def find(self, limit: int) -> tuple[list[World], float, bool]:
        """The best worlds, their penalty, and whether no further one ties with them.

        The penalty is the weight of the broken preferences, plus the log of how much less likely
        the inputs are than the likeliest ones.
        """
        found, score = self._search(self._penalty, limit)
        top = self._search(lambda _: 0.0, 0)[1] if self._tied else score + self._penalty(())
        penalty = round(max(0.0, top - score), 12) if found else np.inf
        return [self._signs(states) > 0 for states in found[:limit]], penalty, len(found) <= limit

    def _search(
        self, penalty_of: Callable[[_States], float], limit: int
    ) -> tuple[list[_States], float]:
        found: list[_States] = []
        best = -np.inf
        waiting: list[tuple[float, _States, Array, float]] = [(np.inf, (), self._log_weights, 0.0)]
        while waiting:
            bound, states, logs, penalty = waiting.pop()
            depth, enough = len(states), best + (_PRIOR_TIE if len(found) > limit else -_PRIOR_TIE)
            if bound <= enough:
                continue
            self._question.deadline.left()
            penalty = penalty_of(states) if depth <= self._tied else penalty
            if depth < len(self.inputs):
                onward = logs + self._logs[depth]
                bounds = np.logaddexp.reduce(onward + self._best_from[depth + 1], axis=1) - penalty
                waiting += ((bounds[s], (*states, s), onward[s], penalty) for s in bounds.argsort())
            elif (score := float(np.logaddexp.reduce(logs)) - penalty) > best + _PRIOR_TIE:
                found, best = [states], score
            elif score > enough:
                found.append(states)
        return found, best

    def _penalty(self, states: _States) -> float:
        """The weight of the preferences that these first inputs break; inf if they break more."""
        known = self._question.known
        signs = self._signs(states)
        if any(signs[node] == (-1 if value else 1) for node, value in known.items()):
            return np.inf
        return sum(abs(w) for w, node in self._circuit.preferences if w * signs[node] < 0)

    def _signs(self, states: _States) -> Signs:
        """What the evidence and the states of the first inputs settle."""
        values = dict(self._question.known)
        for group, state in zip(self.inputs, states, strict=False):
            values.update(zip(group.nodes, group.variable.truth[:, state].tolist(), strict=True))
        return propagate(self._circuit, values, range(self._circuit.size))
