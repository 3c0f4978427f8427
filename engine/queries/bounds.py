"""The lowest and highest confidence that an atom can reach, however the open inputs turn out."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mofn.engine.data.evidence import Evidence, Facts, read_evidence
from mofn.engine.inference.forward.plan import planner
from mofn.engine.inference.forward.propagation import Propagation
from mofn.engine.inference.forward.sharing import approximation
from mofn.engine.inference.options import Budget, Options
from mofn.engine.inference.query import answer
from mofn.engine.queries.intervals import confidence_interval
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Circuit, Group, Kind, circuit_of
from mofn.kb.errors import ImpossibleEvidenceError, LimitError

_MOST_COMPLETIONS = 2**16
HELPS, HINDERS = 1, 2

_States = dict[Group, NDArray[np.intp]]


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


def atom_bounds(
    kb: KnowledgeBase, key: str, evidence: Facts | None, *, hard: bool, time_limit: float
) -> Bounds:
    """The range of an atom's true probability over all ways to complete the evidence."""
    options = Options("exact", hard, time_limit=time_limit)
    deadline, circuit = options.deadline(), circuit_of(kb)
    known, node = read_evidence(kb, evidence), circuit.nodes[key]
    tilted = [*known.conditions, *circuit.requirements, *(n for _, n in circuit.preferences)]
    needed = circuit.cone([node, *tilted])
    groups = dict.fromkeys(circuit.group_of[n] for n in needed if n < circuit.input_size)
    states = {group: np.flatnonzero(known.allowed(group)) for group in groups}
    sides = [states] if tilted else [_extremes(circuit, node, states, up) for up in (False, True)]
    try:
        found = [p for side in sides for p in _each(kb, key, known, side, options, deadline)]
    except LimitError:
        if tilted:
            return Bounds(0.0, 1.0, tight=False)
        is_direct = sum(n in circuit.gates for n in needed) == 1 and node not in circuit.group_of
        return Bounds(*confidence_interval(circuit, node, states, options.hard), tight=is_direct)
    if not found:
        answer(kb, circuit, {key: node}, known, options)  # raises, naming what clashes
        raise ImpossibleEvidenceError("No way to complete the evidence is possible.")
    return Bounds(min(found), max(found), tight=True)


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


def path_signs(circuit: Circuit, target: int) -> NDArray[np.intp]:
    """For each node, whether its being true can help the target, hinder it, or both."""
    effects = np.zeros(circuit.size, dtype=np.intp)
    effects[target] = HELPS
    opposite = np.array([0, HINDERS, HELPS, HELPS | HINDERS])
    for node in reversed(circuit.cone([target])):
        if gate := circuit.gates.get(node):
            effect = effects[node]
            if gate.kind is Kind.SCORE:
                rivals = [rival for rival in circuit.group_of[node].nodes if rival != node]
                effect |= opposite[np.bitwise_or.reduce(effects[rivals])]
            elif gate.kind is Kind.EQUAL:
                effect |= opposite[effect]
            effects[gate.sources] |= np.where(gate.weights > 0, effect, opposite[effect])
    return effects


def _each(
    kb: KnowledgeBase, key: str, known: Evidence, states: _States, options: Options, deadline: float
) -> Iterator[float]:
    """The true confidence under each combination of states that is possible."""
    if (count := math.prod(map(len, states.values()))) > _MOST_COMPLETIONS:
        raise LimitError
    circuit = circuit_of(kb)
    nodes = {key: circuit.nodes[key]}
    plan = planner(kb)((nodes[key],))
    size, budget = plan.rows_at_once, Budget(deadline, options.memory_limit)
    for start in range(0, count, size):
        numbers = np.arange(start, min(start + size, count))
        inputs = np.tile(known.confidences[:, None], len(numbers))
        for group, own in states.items():
            numbers, digits = np.divmod(numbers, len(own))
            inputs[group.nodes] = group.variable.truth[:, own[digits]]
        run = Propagation(plan, inputs.astype(np.uint8), "layered", options.hard, budget.check)
        if not (known.conditions or kb.constraints or approximation(run)):
            yield from run.confidences(np.array([nodes[key]]))[0].tolist()
            continue
        for column in inputs.T:
            if (seconds := deadline - time.monotonic()) <= 0:
                raise LimitError
            completed = replace(known, given=column, confidences=column)
            try:
                limited = replace(options, time_limit=seconds)
                yield answer(kb, circuit, nodes, completed, limited)[key]
            except ImpossibleEvidenceError:
                continue
