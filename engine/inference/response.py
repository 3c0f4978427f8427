"""The arithmetic that all methods share; above all, how gates answer to their excess, S - M."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mofn.engine.numeric import Array, Flags, sigmoid, softmax
from mofn.kb.circuit import Circuit, Gate, Group, Kind
from mofn.kb.variables import YesNo

Numbers = NDArray[Any]
_HEAD = YesNo("head")


def group_at(circuit: Circuit, node: int) -> Group:
    """The variable that a node is an atom of. A gate on its own counts as a yes/no variable."""
    return circuit.group_of.get(node) or Group(_HEAD, range(node, node + 1))


def tied_nodes(circuit: Circuit, conditions: Iterable[int] = ()) -> list[int]:
    """The nodes that reweight worlds: those of the conditions, and of the base's constraints."""
    return [*conditions, *circuit.requirements, *(node for _, node in circuit.preferences)]


def chunks(count: int, size: int) -> list[slice]:
    """Slices of at most `size` that together cover `count` items."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def read_as(kind: Kind, hard: bool) -> Kind:
    """The kind that a gate acts as. Outputs compete either way."""
    return Kind.HARD if hard and kind in (Kind.GRADED, Kind.IMPLIED) else kind


def score(confidence: Array | float, excess: Numbers) -> Array:
    """The log-odds of a graded rule, or the score of an output's value."""
    return confidence * (excess + 0.5)


def chance(kind: Kind, confidence: Array | float, excess: Numbers, value: bool = True) -> Array:
    """The probability that a gate takes `value`. Neither side is found as 1 minus the other."""
    if kind in (Kind.HARD, Kind.EQUAL):
        fires = excess == 0 if kind is Kind.EQUAL else excess >= 0
        return np.asarray(fires == value, dtype=np.float64)
    graded = sigmoid(score(confidence if value else -confidence, excess))
    return graded if kind is Kind.GRADED else np.where(excess >= 0, graded, float(not value))


def is_fraction(confidences: Numbers) -> Flags:
    return (confidences > 0) & (confidences < 1)


def contributions(gate: Gate, nodes: range, truth: Numbers) -> NDArray[np.int64]:
    """What a variable or head adds to a gate's count in each of its states."""
    own = (gate.sources >= nodes.start) & (gate.sources < nodes.stop)
    return np.asarray(gate.weights[own] @ truth[gate.sources[own] - nodes.start])


def winners(scores: Array, hard: bool) -> Array:
    """The probability of each of an output's values, from scores of shape (values, rows)."""
    if hard:
        return np.asarray(np.arange(len(scores))[:, None] == scores.argmax(axis=0), np.float64)
    return np.asarray(softmax(scores, axis=0))


def log_odds(kind: Kind, confidence: Array, excess: Numbers) -> Array:
    """The log-odds that a gate fires; infinite where it has no choice."""
    if kind is Kind.GRADED:
        return score(confidence, excess)
    holds = excess == 0 if kind is Kind.EQUAL else excess >= 0
    return np.where(holds, score(confidence, excess) if kind is Kind.IMPLIED else np.inf, -np.inf)


def log_chances(gates: Sequence[Gate], excess: Numbers, hard: bool) -> Array:
    """The log probability (states, rows) of a gate's no and yes, or of an output's values.

    The gates of an ordered output are its steps.
    """
    kind = read_as(gates[0].kind, hard)
    confidence = np.array([[gate.confidence] for gate in gates])
    if kind is not Kind.SCORE:
        odds = log_odds(kind, confidence, excess)
        no, yes = -np.logaddexp(0.0, odds), -np.logaddexp(0.0, -odds)
        # sigmoid(a) - sigmoid(b) = sigmoid(a) * sigmoid(-b) * (1 - exp(b - a))
        gaps = np.diff([[gate.m] for gate in gates], axis=0) * confidence[1:]
        apart = np.log(-np.expm1(-gaps)) if kind is Kind.GRADED else 0
        return np.concatenate([no[:1], yes[:-1] + no[1:] + apart, yes[-1:]])
    scores = score(confidence, excess)
    return np.where(winners(scores, hard), 0.0, -np.inf) if hard else scores - log_sum(scores)


def turning_points(gates: Sequence[Gate]) -> Numbers:
    """The excess (gates, points) of gates that share a count, at its ends and at each one's M."""
    first, ahead = gates[0], np.array([gate.m - gates[0].m for gate in gates])
    points = np.clip([first.lowest, *ahead, first.highest], first.lowest, first.highest)
    return np.asarray(points - ahead[:, None])


def log_sum(logs: Array, axis: int = 0) -> Array:
    """The log of the sum of the exponentials; -inf where all are -inf."""
    top = np.max(logs, axis=axis, keepdims=True, initial=-np.finfo(np.float64).max)
    with np.errstate(divide="ignore"):
        total: Array = np.log(np.exp(logs - top).sum(axis=axis)) + top.squeeze(axis)
    return total


def row_keys(columns: Iterable[Numbers], shape: tuple[int, ...]) -> NDArray[np.int64]:
    """One integer for each row, equal exactly where all the columns are."""
    keys, span = np.zeros(shape, np.int64), 1
    for column in columns:
        low = int(column.min())
        width = int(column.max()) - low + 1
        if width > 2**31:
            column, low, width = _ranks(column), 0, column.size
        if span * width >= 2**62:
            keys, span = _ranks(keys), keys.size
        keys *= width
        keys += column
        keys -= low
        span *= width
    return keys


def _ranks(numbers: Numbers) -> NDArray[np.int64]:
    return np.unique(numbers, return_inverse=True)[1].reshape(numbers.shape)
