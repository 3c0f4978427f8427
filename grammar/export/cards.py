"""A base as scorecards: points by input, and what each total gives.

A card's total is its rule's count. `scorecard.py` writes cards as text, and the page shows them.
"""

import enum
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mofn.grammar.export.words import Words
from mofn.kb.bands import quantiles
from mofn.kb.decisions import chosen, decided
from mofn.kb.formula import Connective, Formula, Literal, atoms, negation, normal_form
from mofn.kb.priors import Array
from mofn.kb.spelling import cut_parts, spell_number
from mofn.kb.statements import Rule
from mofn.kb.variables import OTHER, Number, Output, Variable, YesNo

MOST_TOTALS = 100
_FEW_VALUES = 3  # that share their points are still listed one by one


class Special(enum.Enum):
    """A row that is not a value or an interval."""

    YES = "yes"
    NO = "no"
    OTHER = "anything else"
    MISSING = "missing"


class Interval(NamedTuple):
    """The numbers that reach one cut and not another. An open end is None."""

    low: float | None
    high: float | None

    def __str__(self) -> str:
        (above, low), (below, high) = (cut_parts(0.0 if end is None else end) for end in self)
        start = f"{'above ' * (above == '>')}{spell_number(low)}"
        end = f"{'below ' * (below == '>=')}{spell_number(high)}"
        if self.high is None:
            return "any number" if self.low is None else start + " or more" * (above == ">=")
        if self.low is None:
            return end + " or less" * (below == ">")
        return f"exactly {start}" if start == end else f"{start} to {end}"


Answer = str | Interval | Special
_LAST: dict[Answer, int] = {Special.NO: 1, Special.OTHER: 2, Special.MISSING: 3}


class Item(NamedTuple):
    """An input, a sub-score or a formula over several, with each answer's points by column."""

    source: Variable | Formula
    name: str
    points: dict[Answer, tuple[int, ...]]
    answers: list[Answer]  # for each state


class Card:
    """The points behind one head or output, in a column for each of its rules.

    A head with several rules has a card for each, and a last one of which they are the `parts`.
    """

    def __init__(
        self, words: Words, head: str, rules: Sequence[Rule], parts: Sequence["Card"] = ()
    ) -> None:
        self.words, self.kb, self.head, self.parts = words, words.kb, head, parts
        self.name = words.name(head)
        output = self.kb.variables.get(head)
        self.output = output if isinstance(output, Output) else None
        self.rules = tuple(rules)
        self.keys = {*self.output.atoms, *self.output.comparisons} if self.output else {head}
        self.decisions = [decision for decision in self.kb.decisions if decision.key in self.keys]
        self.is_subscore = False  # whether another card reads it
        self.is_graded = False  # whether it is a matter of chance once all inputs are known
        self.is_rounded = False  # whether it takes such a sub-score as certain

    @property
    def columns(self) -> list[str]:
        """The value of an unordered output that each rule is for."""
        return [rule.key.removeprefix(f"{self.head}=") for rule in self.rules]

    @property
    def others(self) -> list[str]:
        """The values that have no rule, and so score 0."""
        return [v for v in self.output.values if v not in self.columns] if self.output else []

    @property
    def competes(self) -> bool:
        """Whether the outcome takes a comparison of scores, and not just one total."""
        if self.output is None or self.output.ordered:
            return False
        return len(self.rules) != 1 or not self.others

    @cached_property
    def items(self) -> list[Item]:
        points: dict[Variable | Formula, NDArray[np.int64]] = {}
        for column, rule in enumerate(self.rules):
            for member, weight in zip(rule.normal.members, rule.weights, strict=True):
                source, truth = self._source(member)
                own = points.setdefault(source, np.zeros((len(truth), len(self.rules)), np.int64))
                own[:, column] += weight * truth
        inputs_first = sorted(points, key=lambda source: not isinstance(source, Variable))
        return [self._item(own, list(map(tuple, points[own].tolist()))) for own in inputs_first]

    def totals(self, column: int = 0) -> tuple[list[int], bool]:
        """The totals that can be reached or, with True, evenly spaced ones of too many."""
        totals, (low, top) = {0}, self._ends(column)
        for item in self.items:
            totals = {total + points[column] for total in totals for points in item.points.values()}
            if len(totals) > MOST_TOTALS:
                return [*range(low, top, math.ceil(2 * (top - low) / MOST_TOTALS)), top], True
        return sorted(totals), False

    def by_total(self) -> list[list[str]] | None:
        """What each total gives, under headings; None unless one graded rule decides."""
        if self.competes or self.parts or not self.rules[0].confidence:
            return None
        totals, output, show = self.totals()[0], self.output, self.words.show
        reached = self._reached(np.array(totals))
        columns: list[list[str]] = [["total", *map(str, totals)]]
        if output is None or not output.ordered:
            value = show(self.columns[0]) if output else "yes"
            columns.append([f"probability of {value}", *map(_percent, reached[0])])
        else:
            chances = -np.diff(reached, axis=0, prepend=1, append=0)
            outcomes = (show(output.values[i]) for i in chosen(self.kb, self.head, chances))
            title = "typical value" if output.numbers else "outcome"
            columns.append([title + self._unit(output), *outcomes])
            if output.numbers:
                form = f".{max(0, 2 - math.floor(math.log10(np.ptp(output.numbers))))}f"
                ends = quantiles(output.numbers, chances).T
                columns.append(["80% range", *(f"{a:{form}} to {b:{form}}" for a, b in ends)])
            else:
                shares = zip(output.values, chances, strict=True)
                columns += ([show(value), *map(_percent, own)] for value, own in shares)
        return list(map(list, zip(*columns, strict=True)))

    def instructions(self, count: str = "total") -> str:
        """How the outcome follows from the totals."""
        words, show = self.words, self.words.show
        said = [*map(words.decision, self.decisions), *self.never()]
        if self.decisions and (self.parts or self.competes):
            return " ".join(said)
        if self.parts:
            parts = "; ".join(part.name for part in self.parts)
            return f"The outcome is yes if it is yes on any of: {parts}."
        if self.competes:
            first = "The value with the highest score is the outcome; on a tie, the first listed."
            if self.others and all(rule.weights for rule in self.rules):
                first += f" So it is {show(self.others[0])} if no score is above 0."
            return " ".join([first, *said])
        rule = decided(self.kb)[self.head][0] if self.decisions else self.rules[0]
        if self.output and self.output.numbers and rule.confidence and not self.decisions:
            first = "Look up the total for the typical value, and the range that is 80% likely."
        elif rule.steps:
            first = f"The outcome is {words.grades(rule, count)}."
        else:
            yes = show(self.columns[0]) if self.output else "yes"
            no = f", and otherwise {show(self.others[0])}" if self.output else ""
            first = f"The outcome is {yes} if the {count} is at least {rule.m}{no}."
        return " ".join([first, *said])

    def never(self) -> Iterator[str]:
        """A sentence for each value that, at its best, loses to another at its worst."""
        if self.output is None or self.output.ordered or self.decisions:
            return
        scores = dict.fromkeys(self.output.values, (0.0, 0.0))
        for column, (value, rule) in enumerate(zip(self.columns, self.rules, strict=True)):
            low, high = (score_of(rule, total) for total in self._ends(column))
            scores[value] = low, high
        bar = max((low, -place) for place, (low, _) in enumerate(scores.values()))
        for place, (value, (_, high)) in enumerate(scores.items()):
            if (high, -place) < bar:
                yield f"The outcome is never {self.words.show(value)}: another always beats it."

    def _unit(self, variable: Variable) -> str:
        return f" ({self.words.show(unit)})" if (unit := variable.attributes.unit) else ""

    def _ends(self, column: int) -> tuple[int, int]:
        options = [[points[column] for points in item.points.values()] for item in self.items]
        return sum(map(min, options)), sum(map(max, options))

    def _reached(self, totals: NDArray[np.int64]) -> Array:
        """The probability (steps, totals) that the one rule fires, or each of its steps."""
        [rule] = self.rules
        rises = np.array([*rule.steps.values()] or [rule.m])[:, None] - rule.m
        rivals = len(self.others) if self.output and not rule.steps else 1
        chances: Array = np.exp(-np.logaddexp(0, math.log(rivals) - score_of(rule, totals - rises)))
        return chances if rule.biconditional else chances * (totals >= rule.m)

    def _source(self, member: Formula) -> tuple[Variable | Formula, NDArray[np.bool_]]:
        """The one variable that a member reads, or else itself; and its truth in each state."""
        variables = {self.kb.variable_of(atom) or YesNo(atom) for atom in atoms(member)}
        if len(variables) == 1:
            return (variable := variables.pop()), _truth(member, variable)
        is_negated = isinstance(member, Connective) and member.operator == "~"
        return negation(member) if is_negated else member, np.array([is_negated, not is_negated])

    def _item(self, source: Variable | Formula, points: list[tuple[int, ...]]) -> Item:
        """Neighbouring intervals, and many values, share a row if they have the same points."""
        variable = source if isinstance(source, Variable) else YesNo("")
        if isinstance(source, Variable):
            name = self.words.name(source.name) + self._unit(source)
        else:
            name = self.words.formula(source)
        answers = answers_of(variable)
        recorded = range(len(answers) - variable.has_missing)
        if isinstance(variable, Number):
            edges = [None, *sorted(variable.cuts), None]
            for _, run in groupby(recorded, key=points.__getitem__):
                first, *_ = states = list(run)
                merged = Interval(edges[first], edges[states[-1] + 1])
                answers[first : states[-1] + 1] = [merged] * len(states)
        elif not isinstance(variable, YesNo):
            rest, times = Counter(points[: len(recorded)]).most_common(1)[0]
            if Special.OTHER in answers:
                rest, times = points[answers.index(Special.OTHER)], _FEW_VALUES + 1
            for state in recorded:
                if points[state] == rest and times > _FEW_VALUES:
                    answers[state] = Special.OTHER
        rows = sorted(zip(answers, points, strict=True), key=lambda row: _LAST.get(row[0], 0))
        return Item(source, name, dict(rows), answers)


def scorecards(words: Words) -> list[Card]:
    """A card for each head and output, after the cards that it reads."""
    kb, cards = words.kb, list[Card]()
    read = {atom for rule in kb.rules for atom in rule.atoms}
    graded: set[str] = set()
    owners = ((kb.variable_of(key) or YesNo(key)).name for key in kb.atoms[len(kb.layers[0]) :])
    for head in dict.fromkeys(owners):
        rules, parts = kb[head], []
        if head not in kb.variables and len(rules) > 1:
            parts = [Card(words, head, [rule]) for rule in rules]
        for number, part in enumerate(parts, start=1):
            part.name, part.decisions = f"{part.name}, rule {number}", []
        card = Card(words, head, () if parts else rules, parts)
        card.is_subscore = not read.isdisjoint(card.keys)
        card.is_rounded = any(not graded.isdisjoint(rule.atoms) for rule in rules)
        card.is_graded = card.is_rounded or card.competes or any(r.confidence for r in rules)
        graded |= card.keys if card.is_graded else set()
        cards += [*parts, card]
    return cards


def answers_of(variable: Variable) -> list[Answer]:
    """What a person would answer in each of a variable's states."""
    answers: list[Answer]
    if isinstance(variable, YesNo):
        answers = [Special.NO, Special.YES]
    elif isinstance(variable, Number):
        cuts = sorted(variable.cuts)
        answers = list(map(Interval, [None, *cuts], [*cuts, None]))
    else:
        other = None if isinstance(variable, Output) else OTHER
        answers = [Special.OTHER if value == other else value for value in variable.values]
    return [*answers, Special.MISSING] if variable.has_missing else answers


def score_of(rule: Rule, total: Any) -> Any:
    """A graded rule's log-odds or score at a total, or at each of an array of them."""
    return (rule.confidence or 0) * (total - rule.m + 0.5)


def _truth(formula: Formula, variable: Variable) -> NDArray[np.bool_]:
    """Whether a formula about one variable holds in each of its states."""
    if isinstance(formula, Literal):
        if (start := variable.comparisons.get(formula.atom)) is None:
            truth = variable.truth[variable.atoms.index(formula.atom)]
        else:
            truth = variable.truth[start : len(variable.atoms) - variable.has_missing].any(axis=0)
        return np.asarray(truth == formula.positive)
    body = normal_form(formula)
    if isinstance(formula, Connective) and body.members == (formula,):  # an arrow, or its negation
        first, *others = (_truth(member, variable) for member in formula.members)
        if not others:
            return ~first
        return first <= others[0] if formula.operator == "->" else np.equal(first, others[0])
    counts = (w * _truth(m, variable) for m, w in zip(body.members, body.weights, strict=True))
    return sum(counts, np.zeros(len(answers_of(variable)), np.int64)) >= body.m


def _percent(probability: float) -> str:
    """Two decimals, without rounding a chance to none or to certainty."""
    if probability > 0.9999:
        return "over 99.99%"
    return "under 0.01%" if 0 < probability < 0.0001 else f"{probability:.2%}"
