"""The lowest and highest confidence that an atom can reach, however the open inputs turn out."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from mofn.engine.data.evidence import Facts, read_evidence
from mofn.engine.deadline import Deadline
from mofn.engine.inference.options import Options
from mofn.engine.inference.router import Router
from mofn.engine.numeric import Indices
from mofn.engine.queries.intervals import confidence_interval
from mofn.engine.queries.rows import RowSpace
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Circuit, Group, Kind
from mofn.kb.errors import ImpossibleEvidenceError, LimitError
from mofn.kb.formula import Formula

_MOST_COMPLETIONS = 2**16
HELPS, HINDERS = 1, 2
OPPOSITE = np.array([0, HINDERS, HELPS, HELPS | HINDERS])

_States = dict[Group, Indices]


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
    known, options = read_evidence(kb, evidence), Options("exact", hard)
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
