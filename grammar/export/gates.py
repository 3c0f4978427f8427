"""What the exports that compute with a base's gates have in common."""

from typing import NamedTuple

from mofn.kb.circuit import Circuit, Gate, Group, Kind
from mofn.kb.errors import LimitError, quoted

MAX_SCORES = 1_000_000


class Member(NamedTuple):
    node: int
    positive: bool
    weight: int


class Score(NamedTuple):
    """The score of an output's value, known by its node, at one excess."""

    score: float
    node: int
    excess: int


def members(gate: Gate) -> tuple[list[Member], int]:
    """A gate as M of N again: its members, all of positive weight, and M."""
    pairs = zip(gate.sources.tolist(), gate.weights.tolist(), strict=True)
    return [Member(node, weight > 0, abs(weight)) for node, weight in pairs], -gate.lowest


def heads(circuit: Circuit) -> list[Gate]:
    """The gates of the atoms that follow from their own counts, and compete with none."""
    gates = filter(None, map(circuit.gates.get, circuit.nodes.values()))
    return [gate for gate in gates if gate.kind is not Kind.SCORE]


def needs_all(gate: Gate) -> bool:
    """Whether the count reaches M only if every member holds."""
    return 0 <= gate.highest < min(abs(gate.weights), default=1)


def needs_one(gate: Gate) -> bool:
    """Whether the count reaches M exactly if some member holds."""
    return 0 < -gate.lowest <= min(abs(gate.weights), default=1)


def ranked_scores(output: Group, circuit: Circuit) -> list[Score]:
    """Every score that an output's values can have, so ordered that the first one reached wins.

    Solvers have no floating point, yet must break near ties as float64 does.
    """
    scores: list[Score] = []
    for gate in map(circuit.gates.__getitem__, output.nodes):
        excesses = {gate.lowest}
        for weight in abs(gate.weights).tolist():
            excesses |= {excess + weight for excess in excesses}
            if len(scores) + len(excesses) > MAX_SCORES:
                raise LimitError(
                    f"The rules for {quoted(output.variable.name)} have more than the limit of "
                    f"{MAX_SCORES:,} different scores to compare; use smaller member weights."
                )
        scores += (Score(gate.score(e), gate.node, e) for e in excesses)
    return sorted(scores, key=lambda entry: (-entry.score, entry.node, -entry.excess))
