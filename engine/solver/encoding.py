"""A circuit as a system of inequalities, built only as far as the questions asked need it."""

import math
from bisect import bisect_left
from collections.abc import Callable
from fractions import Fraction
from itertools import pairwise

import numpy as np

from mofn.engine.solver.propagation import Values, World, evaluate, excess_in, propagate
from mofn.engine.solver.system import TRUE, Assignment, System, Terms, is_true
from mofn.kb.circuit import Circuit, Gate, Group, Kind
from mofn.kb.priors import ladder_literals
from mofn.kb.variables import Category, Number, Output, YesNo

# Up to this many excesses, dominance cuts alone soon describe a comparison in full.
_FEW_EXCESSES = 500
_ROUNDING = Fraction(1, 2**52)
_UNDERFLOW = Fraction(1, 2**1073)


class Encoding:
    """The worlds in which `facts` hold. A node without a gate is an input.

    What propagation settles becomes a constant. A gate is constrained only in the direction in
    which it is used, so a model is trusted for its inputs alone: `world` computes the rest.

    Attributes:
        nodes: the nodes that are looked after, in order; all, unless a cone is given.
        signs: what the facts settle by propagation.
    """

    def __init__(self, circuit: Circuit, facts: Values, cone: list[int] | None = None) -> None:
        self.circuit = circuit
        self.nodes = range(circuit.size) if cone is None else cone
        self.signs = propagate(circuit, facts, self.nodes)
        self._system = System()
        self._argmax = ArgmaxConstraints(self._system, self._terms)
        self._variables: dict[int, int] = {}
        self._inputs: list[int] = []
        self._defined: set[int] = set()
        self._waiting: list[tuple[int, Gate]] = []
        self._default = self._default_inputs()
        for node in sorted(facts.keys() & circuit.gates.keys()):
            self._system.add_clause([self.literal(node, facts[node])])

    @property
    def system(self) -> System:
        """The system, with every literal handed out so far defined."""
        while self._waiting:  # a loop, since chains of rules can be too long for recursion
            self._define(*self._waiting.pop())
        return self._system

    def literal(self, node: int, value: bool) -> int:
        """A literal that implies that the node has this value; for an input, it says no more."""
        sign = 1 if value else -1
        if settled := int(self.signs[node]):
            return TRUE * sign * settled
        gate = self.circuit.gates.get(node)
        if node not in self._variables:
            if gate:
                self._variables[node] = self._system.variable()
            else:
                self._add_input(node)
        literal = sign * self._variables[node]
        if gate and literal not in self._defined:
            self._defined.add(literal)
            self._waiting.append((literal, gate))
        return literal

    def all_of(self, values: Values) -> int:
        """A literal that implies that these nodes have these values."""
        literals = [self.literal(node, value) for node, value in values.items()]
        if len(literals) == 1:
            return literals[0]
        return self._system.at_least(len(literals), ((literal, 1) for literal in literals))

    def excess_within(self, gate: Gate, low: int, high: int) -> int:
        """A literal that implies that a gate's excess lies from `low` to `high`."""
        guard = self._system.at_least(gate.m + low, self._terms(gate, 1))
        self._system.imply(guard, -gate.m - high, self._terms(gate, -1))
        return guard

    def world(self, model: Assignment = ()) -> World:
        """The world with a model's inputs; without a model, just any that has the known inputs."""
        world = self._default.copy()
        if model:
            world[self._inputs] = [self._variables[node] in model for node in self._inputs]
        return evaluate(self.circuit, world, self.nodes)

    def refine(self, model: Assignment, world: World) -> bool:
        """Rule out a model that is wrong about an output; say whether this one was."""
        return self._argmax.refine(lambda literal: is_true(literal, model), world)

    def _default_inputs(self) -> World:
        world = self.signs > 0
        for group in (*self.circuit.inputs, *self.circuit.outputs):
            if type(group.variable) in (Category, Output):
                world[group.nodes[np.argmax(self.signs[group.nodes])]] = True
        return world

    def _add_input(self, node: int) -> None:
        group = self.circuit.group_of.get(node)
        for atom in group.nodes if group else [node]:
            if not self.signs[atom]:
                self._variables[atom] = self._system.variable()
                self._inputs.append(atom)
        if group:
            self._add_one_state(group)

    def _add_one_state(self, group: Group) -> None:
        atoms = [self.literal(node, True) for node in group.nodes]
        if isinstance(group.variable, Number | YesNo):
            for lower, higher in pairwise(ladder_literals(group.variable, atoms)):
                self._system.add_clause([-higher, lower])
        else:
            self._system.add_clause(atoms)
            self._system.imply(TRUE, -1, ((atom, -1) for atom in atoms))

    def _define(self, literal: int, gate: Gate) -> None:
        system, m = self._system, gate.m
        if gate.kind is Kind.SCORE:
            values = self.circuit.group_of[gate.node].nodes
            rivals = [self.circuit.gates[value] for value in values if value != gate.node]
            if literal > 0:
                for rival in rivals:
                    system.add_clause([-literal, self._argmax.beats(gate, rival)])
            else:
                threats = [rival for rival in rivals if self.signs[rival.node] >= 0]
                system.add_clause([-literal, *(self._argmax.beats(t, gate) for t in threats)])
        elif gate.kind is not Kind.EQUAL:
            sign = 1 if literal > 0 else -1
            system.imply(literal, m if literal > 0 else 1 - m, self._terms(gate, sign))
        elif literal > 0:
            system.add_clause([-literal, self.excess_within(gate, 0, 0)])
        else:
            above = system.at_least(m + 1, self._terms(gate, 1))
            below = system.at_least(1 - m, self._terms(gate, -1))
            system.add_clause([-literal, above, below])

    def _terms(self, gate: Gate, factor: int) -> Terms:
        """`factor` times a gate's weighted sum, for use where that must be large enough."""
        weights = [factor * weight for weight in gate.weights.tolist()]
        return [
            (self.literal(source, True) if weight > 0 else -self.literal(source, False), weight)
            for source, weight in zip(gate.sources.tolist(), weights, strict=True)
        ]


class ArgmaxConstraints:
    """Which of two values of an output has the higher score, by lazy constraint generation.

    Scores are rounded products, so no single inequality decides between them, and an output of 300
    values has 90,000 pairs. A claim that one value beats another therefore starts out with no
    constraint at all, and gains exact ones each time that a solver makes it falsely. `terms` gives
    a multiple of a gate's weighted sum.
    """

    def __init__(self, system: System, terms: Callable[[Gate, int], Terms]) -> None:
        self._system = system
        self._terms = terms
        self._claims: dict[tuple[Gate, Gate], int] = {}
        self._bounded: set[int] = set()
        self._levels: dict[tuple[Gate, int], dict[int, int]] = {}

    def beats(self, winner: Gate, loser: Gate) -> int:
        """The literal that claims that one value comes before the other."""
        if (winner, loser) not in self._claims:
            self._claims[winner, loser] = self._system.variable()
        return self._claims[winner, loser]

    def refine(self, claimed: Callable[[int], bool], world: World) -> bool:
        """Constrain each claim that is false in this world; say whether there was one."""
        mistaken = False
        for (winner, loser), claim in self._claims.items():
            if claimed(claim):
                to_beat = excess_in(world, loser)
                if not _beats(winner, excess_in(world, winner), loser, to_beat):
                    self._add_linear_cut(claim, winner, loser)
                    self._add_dominance_cut(claim, winner, loser, to_beat)
                    mistaken = True
        return mistaken

    def _add_dominance_cut(self, claim: int, winner: Gate, loser: Gate, to_beat: int) -> None:
        """Either the winner has enough to beat this excess, or the loser has less."""
        enough = _least(winner, lambda excess: _beats(winner, excess, loser, to_beat))
        too_much = _least(loser, lambda excess: not _beats(winner, enough - 1, loser, excess))
        high, low = self._level(winner, 1, enough), self._level(loser, -1, 1 - too_much)
        self._system.add_clause([-claim, high, low])

    def _level(self, gate: Gate, sign: int, least: int) -> int:
        """A literal that implies `sign * excess >= least`."""
        levels = self._levels.setdefault((gate, sign), {})
        if least not in levels:
            levels[least] = self._system.at_least(least + sign * gate.m, self._terms(gate, sign))
        return levels[least]

    def _add_linear_cut(self, claim: int, winner: Gate, loser: Gate) -> None:
        """Compare the scores in one inequality that is exact but for ties and rounding."""
        if claim in self._bounded or not (winner.confidence and loser.confidence):
            return
        self._bounded.add(claim)
        p, q, margin = _linear_cut(winner, loser)
        m = margin + p * (2 * winner.m - 1) - q * (2 * loser.m - 1)
        terms = [*self._terms(winner, 2 * p), *self._terms(loser, -2 * q)]
        few = min(gate.highest - gate.lowest for gate in (winner, loser)) <= _FEW_EXCESSES
        self._system.imply(claim, m, terms, redundant=few)


def _beats(winner: Gate, excess: int, loser: Gate, to_beat: int) -> bool:
    return (winner.score(excess), -winner.node) > (loser.score(to_beat), -loser.node)


def _least(gate: Gate, suffices: Callable[[int], bool]) -> int:
    """The least excess of a gate that suffices, or one more than it can reach."""
    return gate.lowest + bisect_left(range(gate.lowest, gate.highest + 1), True, key=suffices)


def _linear_cut(winner: Gate, loser: Gate) -> tuple[int, int, int]:
    """Small p and q, and a margin, such that winning implies p*(2e + 1) - q*(2e' + 1) >= margin."""
    size, other_size = (2 * max(gate.highest, -gate.lowest) + 1 for gate in (winner, loser))
    ratio = Fraction(winner.confidence) / Fraction(loser.confidence)
    near = ratio.limit_denominator(2 * size)
    error = _ROUNDING * (ratio * size + other_size) + _UNDERFLOW / Fraction(loser.confidence)
    if ratio == 1 and error < 1:  # equal excesses tie exactly, and only they
        return 1, 1, int(winner.node > loser.node)
    slack = near.denominator * (error + abs(near - ratio) * size)
    return near.numerator, near.denominator, -math.floor(slack)
