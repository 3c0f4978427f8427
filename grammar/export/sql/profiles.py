"""Profiles in SQL: the rules run within each, and the results are mixed by the row's evidence."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mofn.grammar.export.sql.cells import Cell
from mofn.grammar.export.sql.query import Query, case, chained
from mofn.kb.base import KnowledgeBase
from mofn.kb.priors import Array
from mofn.kb.variables import Input, Number, YesNo

_UNKNOWN = -1
_NEVER = -1e9  # the logarithm of 0, which the engines refuse to take


def share_missing(prior: Array) -> float:
    """For a yes/no input with the state `?`, how likely that is if it is not yes."""
    return float(prior[-1] / (prior[0] + prior[-1])) if prior[0] + prior[-1] else 0.5


class Profiles:
    """Evidence on an input weighs a profile by its prior there, over its overall prior."""

    def __init__(self, kb: KnowledgeBase, query: Query, cells: dict[Input, Cell]) -> None:
        self._kb, self._cells, self._query = kb, cells, query
        self._add, self._sql = query.add, query.dialect
        self._states = {variable: self._state(variable) for variable in kb.profiled_inputs}
        self._ratios: dict[Input, Array] = {}
        for variable in kb.profiled_inputs:
            within, overall = kb.profile_priors(variable), kb.prior(variable)[:, None]
            # Evidence outweighs a prior that is declared as 0, and then favours no profile.
            unseen = np.tile(1.0 * (variable.distribution[:, None] == 0), within.shape[1])
            self._ratios[variable] = np.divide(within, overall, out=unseen, where=overall > 0)

    def __iter__(self) -> Iterator[tuple[dict[Input, Cell], dict[Input, Array]]]:
        """The cells and the priors, within each profile."""
        for profile in range(len(self._kb.profile_weights)):
            cells = {v: self._within(v, cell, profile) for v, cell in self._cells.items()}
            yield cells, {v: self._kb.profile_priors(v)[:, profile] for v in cells}

    def weights(self) -> list[str]:
        """The probability of each profile; NULL if the row is impossible in all."""
        logs = [
            self._add(
                f"profile {k + 1} log",
                chained("+", [self._log(prior), *(self._evidence(v, k) for v in self._states)]),
            )
            for k, prior in enumerate(self._kb.profile_weights)
        ]
        top, _ = self._query.top("profile", logs)
        odds = [self._sql.exp(f"{log} - {top}") for log in logs]
        total = self._add("total", case([(f"{top} > {_NEVER / 2:.0f}", chained("+", odds))]))
        return [self._add(f"profile {k}", f"{own} / {total}") for k, own in enumerate(odds, 1)]

    def are_idle(self, inputs: Sequence[Input]) -> str:
        """Whether these inputs are all certain, so that every profile gives the same answer."""
        states = [self._states[variable] for variable in inputs if variable in self._states]
        tests = (f"({state} = 0 OR {state} >= 1)" for state in states)
        return self._add("is complete", chained("AND", tests))

    def _state(self, variable: Input) -> str:
        """The position of the cell's state; for a yes/no input also a fraction between two."""
        cell = self._cells[variable]
        terms = cell.truths
        if not isinstance(variable, YesNo | Number):
            terms = [f"{at} * {truth}" for at, truth in enumerate(terms)]
        arms = [(cell.unknown(variable), _UNKNOWN), (cell.blank, len(variable.distribution) - 1)]
        state = case(arms[: 1 + variable.has_missing], chained("+", terms))
        return self._add(f"{variable.name} state", state)

    def _evidence(self, variable: Input, profile: int) -> str:
        state, ratios = self._states[variable], self._ratios[variable][:, profile]
        soft = None
        if self._cells[variable].has_fractions:
            sides = self._sides(variable, profile)
            soft = f"LN({self._blend(state, sides)})" if any(sides) else self._log(0)
        return case([(_UNKNOWN, 0), *enumerate(map(self._log, ratios))], soft, of=state)

    def _within(self, variable: Input, cell: Cell, profile: int) -> Cell:
        """A profile moves a fraction, and leaves what is certain."""
        if not (cell.has_fractions and variable in self._ratios):
            return cell
        [given], sides = cell.truths, self._sides(variable, profile)
        if not any(sides):
            return cell
        moved = f"{self._sql.double(sides[1])} * {given} / ({self._blend(given, sides)})"
        return cell._replace(truths=[case([(f"{given} > 0 AND {given} < 1", moved)], given)])

    def _sides(self, variable: Input, profile: int) -> tuple[float, float]:
        """The ratios of not yes, which may be `?`, and of yes."""
        ratios = self._ratios[variable][:, profile]
        share = share_missing(self._kb.prior(variable)) if variable.has_missing else 0
        return (1 - share) * ratios[0] + share * ratios[-1], ratios[1]

    def _blend(self, fraction: str, sides: tuple[float, float]) -> str:
        no, yes = map(self._sql.double, sides)
        return f"{no} * (1 - {fraction}) + {yes} * {fraction}"

    def _log(self, number: float) -> str:
        return self._sql.double(math.log(number) if number > 0 else _NEVER)
