"""A base as scorecards: points by input, and what each total gives.

This is the data. `scorecard.py` renders it as text, and a page can render the same cards.
"""

import enum
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Gate, Group, Kind, circuit_of
from mofn.kb.spelling import spell_number
from mofn.kb.statements import Rule
from mofn.kb.variables import OTHER, Number, Output, Variable, YesNo

MOST_TOTALS = 100
_FEW_VALUES = 3  # that share their points are still listed one by one

_Points = NDArray[np.int64]  # (columns, states)


class Special(enum.Enum):
    """A row that is not a value or an interval."""

    NO = "no"
    YES = "yes"
    OTHER = "anything else"
    MISSING = "missing"


@dataclass(frozen=True)
class Interval:
    """From `low`, included, up to `high`, not included. An open end is infinite."""

    low: float
    high: float

    def __str__(self) -> str:
        low, high = spell_number(self.low), spell_number(self.high)
        if math.isinf(self.high):
            return "any number" if math.isinf(self.low) else f"{low} or more"
        return f"below {high}" if math.isinf(self.low) else f"{low} to below {high}"


Answer = str | Interval | Special
_LAST: dict[Answer, int] = {Special.NO: 1, Special.OTHER: 2, Special.MISSING: 3}


@dataclass(frozen=True)
class Item:
    """An input or a sub-score, with the points of each answer in each column. The least is 0."""

    name: str
    is_subscore: bool
    points: dict[Answer, tuple[int, ...]]
    answers: list[Answer]  # for each state


@dataclass(frozen=True)
class Column:
    """What one total decides: a yes/no conclusion, or the score of one value of an output.

    Attributes:
        threshold: the total from which the rule's body holds.
        slope: the log-odds, or the score, that a point adds; 0 for a hard rule.
        totals: those that the points can add up to; a selection if `is_sampled`.
    """

    name: str
    kind: Kind
    threshold: int
    slope: float
    totals: tuple[int, ...]
    is_sampled: bool

    def holds(self, total: int) -> bool:
        """The hard reading of a yes/no conclusion."""
        return total == self.threshold if self.kind is Kind.EQUAL else total >= self.threshold

    def score(self, total: int) -> float:
        return self.slope * (total - self.threshold + 0.5)


@dataclass(frozen=True)
class Card:
    """The points behind one head, output or nested formula.

    Attributes:
        columns: one, or for an output one for each value that has a rule.
        others: the values of an output that have no rule, and so score 0.
        values: all the values of an output, in declared order, which decides ties.
        is_subscore: whether another card reads it.
        is_graded: whether its outcome is a matter of chance once all inputs are known.
    """

    name: str
    items: tuple[Item, ...]
    columns: tuple[Column, ...]
    values: tuple[str, ...]
    is_subscore: bool
    is_graded: bool

    @property
    def others(self) -> tuple[str, ...]:
        ruled = {column.name for column in self.columns}
        return tuple(value for value in self.values if value not in ruled)

    def probability(self, total: int) -> float:
        """The probability for a total, on a card with one column."""
        (column,) = self.columns
        if not column.slope or (column.kind is Kind.IMPLIED and not column.holds(total)):
            return float(column.holds(total))
        rivals = len(self.others) if self.values else 1
        if not rivals:
            return 1.0
        return float(np.exp(-np.logaddexp(0, math.log(rivals) - column.score(total))))


@dataclass(frozen=True)
class AnyOf:
    """A head with several rules. It holds if any of these cards does, each independently."""

    name: str
    parts: tuple[str, ...]
    is_subscore: bool
    is_graded: bool


def scorecards(kb: KnowledgeBase) -> list[Card | AnyOf]:
    """A card for each head and output, after the cards that it reads."""
    return list(_Builder(kb).cards())


class _Builder:
    def __init__(self, kb: KnowledgeBase) -> None:
        circuit = self._circuit = circuit_of(kb)
        self._names = {node: key for key, node in circuit.nodes.items()}
        self._gates = [circuit.gates[n] for n in circuit.cone(self._names) if n in circuit.gates]
        self._read = {source for gate in self._gates for source in gate.sources.tolist()}
        self._is_graded = np.zeros(circuit.size, bool)
        self._taken = {*kb.variables, *kb.atoms}
        self._rules: set[int] = set()
        for gate in self._gates:
            is_graded = gate.kind not in (Kind.HARD, Kind.EQUAL)
            self._is_graded[gate.node] = is_graded or self._is_graded[gate.sources].any()
            if gate.origin is None and gate.kind is Kind.HARD:  # a head with several rules
                for node in gate.sources.tolist():
                    self._rules.add(node)
                    self._name(node, f"{self._names[gate.node]}, rule")
        # An atom, or a nested formula about one variable, as its truth in that variable's states.
        self._truths: dict[int, tuple[Group, NDArray[np.bool_]]] = {}
        for group in (*circuit.inputs, *circuit.outputs):
            rows = zip(group.nodes, group.variable.truth, strict=True)
            self._truths |= {node: (group, truth) for node, truth in rows}

    def cards(self) -> Iterator[Card | AnyOf]:
        for gate in self._gates:
            if gate.kind is Kind.SCORE:
                if gate.node == (output := self._circuit.group_of[gate.node]).nodes[0]:
                    yield self._output_card(output)
                continue
            if gate.node not in self._names and self._fold(gate):
                continue
            if gate.node not in self._names:
                assert isinstance(gate.origin, Rule)
                self._name(gate.node, f"{gate.origin.key}, condition")
            name, is_graded = self._names[gate.node], bool(self._is_graded[gate.node])
            is_subscore = gate.node in self._read and gate.node not in self._rules
            if gate.origin is None:
                parts = tuple(map(self._names.__getitem__, gate.sources.tolist()))
                yield AnyOf(name, parts, is_subscore, is_graded)
            else:
                yield Card(name, *self._table([gate], [name]), (), is_subscore, is_graded)

    def _output_card(self, output: Group) -> Card:
        variable = output.variable
        assert not isinstance(variable, YesNo | Number)
        gates = dict(zip(variable.values, map(self._circuit.gates.get, output.nodes), strict=True))
        ruled = {value: gate for value, gate in gates.items() if gate and gate.origin}
        table = self._table(list(ruled.values()), list(ruled))
        return Card(
            variable.name, *table, variable.values, not self._read.isdisjoint(output.nodes), True
        )

    def _name(self, node: int, stem: str) -> None:
        names = (f"{stem} {number}" for number in count(1))
        self._names[node] = next(name for name in names if name not in self._taken)
        self._taken.add(self._names[node])

    def _fold(self, gate: Gate) -> bool:
        """Merge a nested formula into its variable's rows, if it reads only one variable."""
        points = self._points([gate])
        if len(points) != 1 or not isinstance(group := next(iter(points)), Group):
            return False
        excess = points[group][0] - gate.m
        self._truths[gate.node] = group, excess == 0 if gate.kind is Kind.EQUAL else excess >= 0
        return True

    def _points(self, gates: Sequence[Gate]) -> dict[Group | int, _Points]:
        """What each variable, or each other gate's node, adds to these gates' sums, by state."""
        points: dict[Group | int, _Points] = {}
        for column, gate in enumerate(gates):
            for node, weight in zip(gate.sources.tolist(), gate.weights.tolist(), strict=True):
                owner, truth = self._truths.get(node, (node, np.array([False, True])))
                if owner not in points:
                    points[owner] = np.zeros((len(gates), len(truth)), np.int64)
                points[owner][column] += weight * truth
        return points

    def _table(
        self, gates: Sequence[Gate], names: Sequence[str]
    ) -> tuple[tuple[Item, ...], tuple[Column, ...]]:
        items, thresholds = [], np.array([gate.m for gate in gates], np.int64)
        for owner, signed in self._points(gates).items():
            thresholds -= signed.min(axis=1)
            points = list(map(tuple, (signed.T - signed.min(axis=1)).tolist()))
            if isinstance(owner, Group):
                is_output = owner.nodes[0] >= self._circuit.input_size
                items.append(_item(owner.variable, is_output, points))
            else:
                items.append(_item(YesNo(self._names[owner]), True, points))
        columns = (
            Column(name, gate.kind, int(thresholds[i]), gate.confidence, *_totals(items, i))
            for i, (name, gate) in enumerate(zip(names, gates, strict=True))
        )
        return tuple(items), tuple(columns)


def answers_of(variable: Variable) -> list[Answer]:
    """What a person would answer in each of a variable's states."""
    answers: list[Answer]
    if isinstance(variable, YesNo):
        answers = [Special.NO, Special.YES]
    elif isinstance(variable, Number):
        answers = [*_intervals(variable)]
    else:
        other = None if isinstance(variable, Output) else OTHER
        answers = [Special.OTHER if value == other else value for value in variable.values]
    return [*answers, Special.MISSING] if variable.has_missing else answers


def _intervals(number: Number) -> list[Interval]:
    return [Interval(*ends) for ends in pairwise([-math.inf, *sorted(number.cuts), math.inf])]


def _item(variable: Variable, is_subscore: bool, points: list[tuple[int, ...]]) -> Item:
    """Neighbouring intervals, and many values, share a row if they have the same points."""
    answers = answers_of(variable)
    recorded = range(len(answers) - variable.has_missing)
    if isinstance(variable, Number):
        intervals = _intervals(variable)
        for _, run in groupby(recorded, key=points.__getitem__):
            states = list(run)
            merged = Interval(intervals[states[0]].low, intervals[states[-1]].high)
            answers[states[0] : states[-1] + 1] = [merged] * len(states)
    elif not isinstance(variable, YesNo):
        rest, times = Counter(points[: len(recorded)]).most_common(1)[0]
        if Special.OTHER in answers:
            rest, times = points[answers.index(Special.OTHER)], len(points)
        for state in recorded:
            if points[state] == rest and times > _FEW_VALUES:
                answers[state] = Special.OTHER
    rows = sorted(zip(answers, points, strict=True), key=lambda row: _LAST.get(row[0], 0))
    return Item(variable.name, is_subscore, dict(rows), answers)


def _totals(items: Sequence[Item], column: int) -> tuple[tuple[int, ...], bool]:
    """The totals that can be reached or, if there are too many, evenly spaced ones."""
    options = [{points[column] for points in item.points.values()} for item in items]
    totals = {0}
    for own in options:
        totals = {total + points for total in totals for points in own}
        if len(totals) > MOST_TOTALS:
            top = sum(map(max, options))
            return (*range(0, top, math.ceil(2 * top / MOST_TOTALS)), top), True
    return tuple(sorted(totals)), False
