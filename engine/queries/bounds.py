"""The lowest and highest confidence that an atom can reach, however the open inputs turn out."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mofn.engine.data.evidence import Facts, read_evidence
from mofn.engine.deadline import Deadline
from mofn.engine.inference.options import Options
from mofn.engine.inference.query import Router
from mofn.engine.inference.response import chance, read_as
from mofn.engine.numeric import Array, Indices, sigmoid
from mofn.engine.queries.rows import RowSpace
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Circuit, Gate, Group, Kind
from mofn.kb.errors import ImpossibleEvidenceError, LimitError
from mofn.kb.formula import Formula

_MOST_COMPLETIONS = 2**16
HELPS, HINDERS = 1, 2
OPPOSITE = np.array([0, HINDERS, HELPS, HELPS | HINDERS])

_States = dict[Group, Indices]
_GRID = 513


@dataclass(frozen=True)
class Bounds:
    """What `bounds` returns: a range that a probability cannot leave.

    Attributes:
        low, high: its ends.
        tight: whether both ends can be reached.
    """

    low: float
    high: float
    tight: bool


def formula_bounds(
    kb: KnowledgeBase, formula: Formula, evidence: Facts | None, hard: bool, deadline: Deadline
) -> Bounds:
    """The range of a formula's true probability over all ways to complete the evidence."""
    options = Options("exact", hard)
    known = read_evidence(kb := options.reading(kb), evidence)
    space = RowSpace(kb, [formula], options, known.conditions, as_logic=False)
    circuit, (node,) = space.circuit, space.nodes
    states = {group: np.flatnonzero(known.allowed(group)) for group in space.groups}
    ends = (_extremes(circuit, node, states, upward) for upward in (False, True))
    try:
        sides = [states] if space.is_tied else list(ends)
        if max(math.prod(map(len, side.values())) for side in sides) > _MOST_COMPLETIONS:
            raise LimitError
        chunks = (rows for side in sides for rows in space.all_rows(side))
        found = np.vstack([p for rows in chunks for p in space.probabilities(rows, deadline)])
    except LimitError:
        if space.is_tied:
            return Bounds(0.0, 1.0, tight=False)
        gates = circuit.gates.keys() & circuit.cone([node])
        is_direct = len(gates) == 1 and node not in circuit.group_of
        return Bounds(*confidence_interval(circuit, node, states, options.hard), tight=is_direct)
    if np.isnan(found).all():
        Router(kb, [formula], options).answer(known)  # raises, naming what clashes
        raise ImpossibleEvidenceError("No way to complete the evidence is possible.")
    return Bounds(float(np.nanmin(found)), float(np.nanmax(found)), tight=True)


def _extremes(circuit: Circuit, target: int, states: _States, upward: bool) -> _States:
    """Of each input's states, those that no other beats at moving the target the wanted way."""
    effects = path_signs(circuit, target)
    kept, alike = {}, {}
    for group, allowed in states.items():
        truth, effect = group.variable.truth[:, allowed], effects[group.nodes]
        if (shape := (truth.tobytes(), effect.tobytes())) not in alike:
            good, bad = (effect & HELPS) > 0, (effect & HINDERS) > 0
            merits = np.vstack([truth[good], ~truth[bad]]) == upward
            merits, first = np.unique(merits, axis=1, return_index=True)
            lacks = (~merits.T).astype(float) @ merits  # [a, b]: how many of b's merits a lacks
            alike[shape] = first[(lacks == 0).sum(axis=0) == 1]
        kept[group] = allowed[alike[shape]]
    return kept


def path_signs(circuit: Circuit, target: int) -> Indices:
    """For each node, whether its being true can help the target, hinder it, or both."""
    effects = np.zeros(circuit.size, dtype=np.intp)
    effects[target] = HELPS
    for node in reversed(circuit.cone([target])):
        if gate := circuit.gates.get(node):
            effect = effects[node]
            if gate.kind is Kind.SCORE:
                rivals = [rival for rival in circuit.group_of[node].nodes if rival != node]
                effect |= OPPOSITE[np.bitwise_or.reduce(effects[rivals])]
            elif gate.kind is Kind.EQUAL:
                effect |= OPPOSITE[effect]
            effects[gate.sources] |= np.where(gate.weights > 0, effect, OPPOSITE[effect])
    return effects


class _Side(NamedTuple):
    """The worst case of a sum: it is at least a number in [low, high] whose mean is `mean`."""

    low: float
    mean: float
    high: float


def confidence_interval(
    circuit: Circuit, target: int, states: _States, hard: bool
) -> tuple[float, float]:
    """Bounds on the target's confidence while each input is in one of its `states`.

    One pass, assuming no independence: a gate's excess is a random number whose range and mean are
    bounded by those of its sources. The least that a rising function of it can average is then
    that function's convex envelope at the least mean.
    """
    sums = _Sums(circuit, states)
    gates = list(filter(None, map(circuit.gates.get, circuit.cone([target]))))
    read = {target}.union(*(gate.sources.tolist() for gate in gates))  # and not mere rivals
    for gate in (gate for gate in gates if gate.node in read):
        sums.low[gate.node], sums.high[gate.node] = _gate_interval(gate, sums, hard)
    return float(sums.low[target]), float(sums.high[target])


class _Sums:
    def __init__(self, circuit: Circuit, states: _States) -> None:
        self.circuit = circuit
        self.low, self.high = np.zeros(circuit.size), np.ones(circuit.size)
        self._truth = {group: group.variable.truth[:, allowed] for group, allowed in states.items()}
        for group, truth in self._truth.items():
            self.low[group.nodes], self.high[group.nodes] = truth.all(axis=1), truth.any(axis=1)

    def worst(self, parts: list[tuple[float, Gate]], offset: float) -> _Side:
        """The worst case of `offset` plus some gates' excesses, each times a factor."""
        weight_of: dict[int, float] = defaultdict(float)
        for factor, gate in parts:
            offset -= factor * gate.m
            for node, weight in zip(gate.sources.tolist(), gate.weights.tolist(), strict=True):
                weight_of[node] += factor * weight
        inputs = [node for node in weight_of if node < self.circuit.input_size]
        for group in {self.circuit.group_of[node] for node in inputs}:
            weights = np.array([weight_of.pop(node, 0.0) for node in group.nodes])
            offset += (weights @ self._truth[group]).min()
        nodes, weights = list(weight_of), np.array(list(weight_of.values()))
        against = np.where(weights > 0, self.low[nodes], self.high[nodes])
        ends = weights * np.array([against == 1, against > 0])
        low, high = ends.min(axis=0).sum(), ends.max(axis=0).sum()
        return _Side(offset + low, offset + float(weights @ against), offset + high)


def _gate_interval(gate: Gate, sums: _Sums, hard: bool) -> tuple[float, float]:
    kind = read_as(gate.kind, hard)
    if kind is Kind.SCORE:
        return _value_interval(gate, sums, hard)
    rising, falling = sums.worst([(1, gate)], 0), sums.worst([(-1, gate)], 0)
    if kind is Kind.EQUAL:
        not_short, not_over = (_least(_above(-1), side, True) for side in (rising, falling))
        off = _least(_above(0), rising, True) + _least(_above(0), falling, True)
        return max(0.0, not_short + not_over - 1), max(0.0, 1 - off)
    low = _least(lambda e: chance(kind, gate.confidence, e), rising, True)
    return low, -_least(lambda e: -chance(kind, gate.confidence, -e), falling, True)


def _value_interval(gate: Gate, sums: _Sums, hard: bool) -> tuple[float, float]:
    """A value wins unless some rival beats it, and only if it beats each."""

    def surely_beats(first: Gate, second: Gate) -> float:
        c, d = first.confidence, second.confidence
        lead = sums.worst([(c, first), (-d, second)], (c - d) / 2)
        rounding = 1e-12 * (c * (abs(first.m) + 1) + d * (abs(second.m) + 1))
        return _least(_above(rounding) if hard else sigmoid, lead, False)

    nodes = sums.circuit.group_of[gate.node].nodes
    rivals = [sums.circuit.gates[node] for node in nodes if node != gate.node]
    low = 1 - sum(1 - surely_beats(gate, rival) for rival in rivals)
    return max(0.0, low), 1 - max((surely_beats(rival, gate) for rival in rivals), default=0.0)


def _above(level: float) -> Callable[[Array], Array]:
    return lambda numbers: np.where(numbers > level, 1.0, 0.0)


def _least(rising: Callable[[Array], Array], side: _Side, whole: bool) -> float:
    """The least mean of a rising function, over all distributions with this range and mean."""
    if side.low == side.high:
        return float(rising(np.array([side.low]))[0])
    if whole and side.high - side.low < _GRID:
        points = np.arange(side.low, side.high + 1)
        heights = rising(points)
    else:  # each point gets the height of the one before, which the function never falls below
        points = np.linspace(side.low, side.high, _GRID)
        heights = rising(np.append(side.low, points[:-1]))
    mean = np.clip(side.mean, side.low, side.high)
    left, right = points <= mean, points >= mean
    width = points[right] - points[left, None]
    share = np.divide(mean - points[left, None], width, out=np.zeros_like(width), where=width > 0)
    return float((heights[left, None] * (1 - share) + heights[right] * share).min())
