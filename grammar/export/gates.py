"""What the exports to solvers have in common."""

from typing import NamedTuple

from mofn.kb.circuit import Circuit, Gate, Group, Kind
from mofn.kb.errors import LimitError, quoted

MAX_SCORES = 1_000_000


class Score(NamedTuple):
    """The score of an output's value, known by its node, at one excess."""

    score: float
    node: int
    excess: int


def heads(circuit: Circuit) -> list[Gate]:
    """The gates of the atoms that follow from their own counts, and compete with none."""
    gates = filter(None, map(circuit.gates.get, circuit.nodes.values()))
    return [gate for gate in gates if gate.kind is not Kind.SCORE]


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
