"""Exact inference in a tiny base: list its worlds once, and weigh them anew for each query."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from mofn.engine.data.evidence import Evidence
from mofn.engine.inference.residual import ContradictionError
from mofn.engine.inference.response import group_at, log_chances
from mofn.engine.numeric import Array
from mofn.kb.base import KnowledgeBase, once_per_base
from mofn.kb.circuit import Circuit, Kind, circuit_of

_MOST_CELLS = 2**16  # worlds times nodes; listing that many takes about as long as one sweep


class WorldList:
    """Every world of a circuit, and its log weight but for the inputs' probabilities."""

    def __init__(self, circuit: Circuit, hard: bool) -> None:
        self._inputs = circuit.inputs
        sizes = [group.variable.truth.shape[1] for group in circuit.inputs]
        states = np.indices(sizes).reshape(len(sizes), math.prod(sizes))
        truth, logs = np.zeros((circuit.size, states.shape[1]), bool), np.zeros(states.shape[1])
        for group, state in zip(circuit.inputs, states, strict=True):
            truth[group.nodes] = group.variable.truth[:, state]
        for node in circuit.gates:
            if node == (group := group_at(circuit, node)).nodes[0]:
                gates = [circuit.gates[own] for own in group.nodes]
                excess = np.array([gate.weights @ truth[gate.sources] - gate.m for gate in gates])
                branches = logs + log_chances(gates, excess, hard)
                state, kept = np.nonzero(branches > -np.inf)
                states, truth, logs = states[:, kept], truth[:, kept], branches[state, kept]
                truth[group.nodes] = group.variable.truth[:, state]
        logs += sum(weight * truth[node] for weight, node in circuit.preferences)
        self._logs = np.where(truth[circuit.requirements].all(axis=0), logs, -np.inf)
        self._states = states + np.cumsum([0, *sizes])[:-1, None]  # among all inputs' states
        self._sides = np.array([~truth, truth], np.float64)

    def marginals(self, evidence: Evidence, nodes: Sequence[int]) -> Array:
        chances = np.concatenate([*map(evidence.distribution, self._inputs), []])
        with np.errstate(divide="ignore"):
            logs = self._logs + np.log(chances)[self._states].sum(axis=0)
        for node, value in evidence.conditions.items():
            logs[self._sides[1, node] != value] = -np.inf
        if (top := logs.max()) == -np.inf:
            raise ContradictionError
        no, yes = (self._sides @ np.exp(logs - top))[:, nodes]
        return np.asarray(yes / (yes + no))  # what is certain stays exactly so


@once_per_base
def worlds_of(kb: KnowledgeBase) -> Callable[[bool], WorldList | None]:
    """For the graded or the hard reading, the worlds of a base if they are few."""
    return cache(partial(_if_few, circuit_of(kb), bool(kb.profiles)))


def _if_few(circuit: Circuit, has_profiles: bool, hard: bool) -> WorldList | None:
    bits = sum(math.log2(group.variable.truth.shape[1]) for group in circuit.inputs)
    bits += sum(math.log2(len(group.nodes)) for group in circuit.outputs if not hard)
    bits += sum(g.kind in (Kind.GRADED, Kind.IMPLIED) for g in circuit.gates.values() if not hard)
    are_few = 2 ** min(bits, 64) * circuit.size <= _MOST_CELLS
    return WorldList(circuit, hard) if are_few and not has_profiles else None
