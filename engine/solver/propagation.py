"""The hard reading of a circuit: on a whole world, and by intervals on a partly known one."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from mofn.kb.circuit import Circuit, Gate, Kind

World = NDArray[np.bool_]
Signs = NDArray[np.int8]  # for each node: 1 if it is true, -1 if it is false, 0 if it is open
Values = Mapping[int, bool]  # of some nodes


def excess_in(world: World, gate: Gate) -> int:
    return int(gate.weights @ world[gate.sources]) - gate.m


def evaluate(circuit: Circuit, world: World, nodes: Iterable[int]) -> World:
    """Fill in the gates among `nodes`, which must come after all that they need."""
    for gate in filter(None, map(circuit.gates.get, nodes)):
        if gate.kind is not Kind.SCORE:
            excess = excess_in(world, gate)
            world[gate.node] = excess == 0 if gate.kind is Kind.EQUAL else excess >= 0
        elif gate.node == (values := circuit.group_of[gate.node].nodes)[0]:
            rivals = [circuit.gates[value] for value in values]
            scores = [rival.score(excess_in(world, rival)) for rival in rivals]
            world[values] = np.arange(len(values)) == np.argmax(scores)
    return world


def excess_range(signs: Signs, gate: Gate) -> tuple[int, int]:
    """The least and the greatest excess that the open sources leave possible."""
    signed = gate.weights * signs[gate.sources]
    net, known = int(signed.sum()), int(np.abs(signed).sum())
    return gate.lowest + (known + net) // 2, gate.highest - (known - net) // 2


def propagate(
    circuit: Circuit, values: Values, nodes: Iterable[int], observed: Values | None = None
) -> Signs:
    """What the inputs among `values` settle, taking each gate's sources as independent.

    Gates that are `observed` take those values.
    """
    signs = np.zeros(circuit.size, np.int8)
    signs[np.fromiter(values, np.intp)] = 2 * np.fromiter(values.values(), np.int8) - 1
    signs[list(values.keys() & circuit.gates.keys())] = 0
    for gate in filter(None, map(circuit.gates.get, nodes)):
        if gate.kind is not Kind.SCORE:
            low, high = excess_range(signs, gate)
            if gate.kind is Kind.EQUAL:
                signs[gate.node] = (low == high == 0) - (low > 0 or high < 0)
            else:
                signs[gate.node] = (low >= 0) - (high < 0)
        elif gate.node == (group := circuit.group_of[gate.node].nodes)[0]:
            signs[group] = _argmax_signs([circuit.gates[value] for value in group], signs)
        if observed and gate.node in observed:
            signs[gate.node] = 1 if observed[gate.node] else -1
    return signs


def _argmax_signs(values: list[Gate], signs: Signs) -> list[int]:
    """A value is out if at its best it loses to another at its worst; the last one in wins."""
    ranks = [
        [(gate.score(excess), -gate.node) for excess in excess_range(signs, gate)]
        for gate in values
    ]
    best_floor = max(worst for worst, _ in ranks)
    still_in = [best >= best_floor for _, best in ranks]
    sign = int(sum(still_in) == 1)
    return [sign if is_in else -1 for is_in in still_in]
