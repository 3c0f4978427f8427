"""The hard reading as DIMACS CNF for SAT solvers, and with its preferences as WCNF for MaxSAT."""

import warnings
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cache
from itertools import pairwise

from mofn.grammar.export.gates import heads, ranked_scores
from mofn.grammar.export.text import readable
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Circuit, Gate, Group, Kind, circuit_of
from mofn.kb.clauses import Clauses
from mofn.kb.decisions import decided
from mofn.kb.errors import MofnWarning
from mofn.kb.priors import ladder_literals
from mofn.kb.variables import Number, YesNo

NAME_TABLE = "c The atoms of a mofn base, by variable:"
_MOST_WEIGHT = 2**62  # the format holds the sum of the soft weights below 2^63


def to_cnf(kb: KnowledgeBase) -> str:
    """Clauses with one model for each world that the rules, read hard, and `require` allow."""
    circuit = circuit_of(decided(kb))
    clauses = _Encoding(circuit).clauses
    header = f"p cnf {clauses.variables} {len(clauses.all)}"
    return "\n".join([*_comments(circuit), header, *map(_line, clauses.all)]) + "\n"


def to_wcnf(kb: KnowledgeBase) -> str:
    """As `to_cnf`, in the form of 2022, with a soft clause for each preference."""
    circuit = circuit_of(decided(kb))
    encoding = _Encoding(circuit)
    preferences = [(weight, node) for weight, node in circuit.preferences if weight]
    costs, note = _whole_costs([abs(weight) for weight, _ in preferences])
    soft = [
        f"{cost} {_line(encoding.clause(node) if weight > 0 else [-encoding.literal(node)])}"
        for cost, (weight, node) in zip(costs, preferences, strict=True)
    ]
    hard = ("h " + _line(clause) for clause in encoding.clauses.all)
    return "\n".join([f"c {note}", *_comments(circuit), *hard, *soft]) + "\n"


class _Encoding:
    """A circuit's clauses. Its atoms are the first variables, in the order of `circuit.nodes`."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self.clauses = Clauses(len(circuit.nodes))
        self._literals = {node: at for at, node in enumerate(circuit.nodes.values(), start=1)}
        for group in circuit.inputs:
            self._constrain_input(group)
        for group in circuit.outputs:
            self._define_winner(group)
        for gate in heads(circuit):
            self.clauses.equate(self.literal(gate.node), self._fires(gate))
        for node in circuit.requirements:
            self.clauses.add(*self.clause(node))

    def literal(self, node: int) -> int:
        if node not in self._literals:
            self._literals[node] = self._fires(self._circuit.gates[node])
        return self._literals[node]

    def clause(self, node: int) -> list[int]:
        """A clause that holds when a formula does: the formula itself, if it is one."""
        gate = self._circuit.gates[node]
        if gate.kind is Kind.HARD and gate.needs_one and len(gate.sources):
            return [literal for literal, _ in self._terms(gate)]
        return [self.literal(node)]

    def _terms(self, gate: Gate) -> list[tuple[int, int]]:
        return [(self.literal(n) if sign else -self.literal(n), w) for n, sign, w in gate.members]

    def _fires(self, gate: Gate) -> int:
        terms, clauses = self._terms(gate), self.clauses
        if gate.kind is Kind.EQUAL:
            bits = clauses.sum(terms)
            reached = clauses.at_least(bits, -gate.lowest)
            return clauses.all_of(reached, -clauses.at_least(bits, 1 - gate.lowest))
        if gate.needs_all:
            return clauses.all_of(*(literal for literal, _ in terms))
        if gate.needs_one:
            return clauses.any_of(*(literal for literal, _ in terms))
        return clauses.at_least(clauses.sum(terms), -gate.lowest)

    def _constrain_input(self, group: Group) -> None:
        literals = list(map(self.literal, group.nodes))
        if isinstance(group.variable, Number | YesNo):
            for lower, higher in pairwise(ladder_literals(group.variable, literals)):
                self.clauses.add(-higher, lower)
        else:
            self.clauses.exactly_one(literals)

    def _define_winner(self, output: Group) -> None:
        """Go down the scores, best first: the first that its rule reaches names the winner."""
        clauses, gates = self.clauses, self._circuit.gates
        bits = cache(lambda node: clauses.sum(self._terms(gates[node])))
        wins: dict[int, list[int]] = {node: [] for node in output.nodes}
        undecided = clauses.true
        for _, node, excess in ranked_scores(output, self._circuit):
            reached = clauses.at_least(bits(node), excess - gates[node].lowest)
            wins[node].append(clauses.all_of(undecided, reached))
            undecided = clauses.all_of(undecided, -reached)
            if undecided == -clauses.true:
                break
        for node, ways in wins.items():
            clauses.equate(self.literal(node), clauses.any_of(*ways))


def _comments(circuit: Circuit) -> list[str]:
    keys = enumerate(circuit.nodes, start=1)
    return [
        "c Rules are read hard, so priors play no part. Unnamed variables follow from the named.",
        NAME_TABLE,
        *(f"c {variable} {readable(key)}" for variable, key in keys),
    ]


def _line(clause: Iterable[int]) -> str:
    return " ".join(map(str, [*clause, 0]))


def _whole_costs(weights: Sequence[float]) -> tuple[list[int], str]:
    """Weights times the least power of ten that makes them whole, and a sentence that says so."""
    decimals = [Decimal(repr(weight)).normalize() for weight in weights]
    needed = power = max([0, *(-int(weight.as_tuple().exponent) for weight in decimals)])
    total = sum(decimals, Decimal())
    while total.scaleb(power) > _MOST_WEIGHT:
        power -= 1
    note = f"A world's cost is its penalty times 1e{power}"
    if power < needed:
        note += ", with each weight rounded to a whole number of at least 1"
        warnings.warn(f"{note}.", MofnWarning, stacklevel=4)
    return [max(1, round(weight.scaleb(power))) for weight in decimals], f"{note}."
