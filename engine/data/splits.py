"""Dividing rows, so that a group stays on one side and no row is judged by a later one."""

from __future__ import annotations

import math
import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from mofn.engine.data.columns import Cells
from mofn.engine.numeric import Floats, Indices
from mofn.kb.errors import MofnError, quoted

Parts = tuple[Indices, Indices]  # the rows to learn from, and those to measure on

_MIXED = 1.1  # labels for each distinct row, from which repeats are separate observations
_CROWDED = 0.05  # the chance that a row has a twin, from which chance explains the twins


@dataclass(frozen=True, eq=False)
class Splitter:
    """How rows may be divided. A row with a label below 0 is on neither side.

    Attributes:
        groups: a number for each row. Rows that share one stay together.
        times: each row's rank in time. A group is as late as its first row.
    """

    groups: Indices | None = None
    times: Indices | None = None

    @property
    def units(self) -> Indices | None:
        """A number that is shared by the rows that stay together, and that rises with time."""
        if self.times is None or self.groups is None:
            return self.groups if self.times is None else self.times
        starts = pd.Series(self.times).groupby(self.groups).transform("min").to_numpy()
        return np.asarray(starts * (self.groups.max() + 1) + self.groups, np.intp)

    def take(self, rows: Indices) -> Splitter:
        return Splitter(*(x if x is None else x[rows] for x in (self.groups, self.times)))

    def set_aside(self, labels: Indices, share: float, rng: np.random.Generator) -> Parts:
        """The latest rows or else, of each class alike, some at random, but never all of one."""
        rows, places, strata = self._queue(labels, rng)
        if self.times is None:
            aside = np.diff(np.floor(np.arange(len(strata) + 1) * share + 1e-9)) > 0
            aside[np.unique(strata, return_index=True)[1]] = False
        else:
            aside = np.append(False, midpoints(np.bincount(places))[1:] > 1 - share)
        if share and self.units is not None and len(aside) > 1 and not aside.any():
            aside[-1] = True
        return rows[~aside[places]], rows[aside[places]]

    def folds(self, labels: Indices, count: int, rng: np.random.Generator) -> list[Parts]:
        """Up to `count` stratified folds. In time, each period is judged by all those before."""
        rows, places, _ = self._queue(labels, rng)
        if self.times is None:
            parts = [(rows[places % count != k], rows[places % count == k]) for k in range(count)]
        else:
            period = (midpoints(np.bincount(places)) * (count + 1)).astype(np.intp)[places]
            parts = [(rows[period < k], rows[period == k]) for k in range(1, count + 1)]
        return [(seen, unseen) for seen, unseen in parts if len(seen) and len(unseen)]

    def _queue(self, labels: Indices, rng: np.random.Generator) -> tuple[Indices, Indices, Indices]:
        """The labelled rows, the place of each one's unit in a queue, and the class at each place.

        Units queue by time, or else by their rarest class and then at random.
        """
        rows, units = np.flatnonzero(labels >= 0), self.units
        unit = np.unique(rows if units is None else units[rows], return_inverse=True)[1]
        by_rarity = np.argsort(np.bincount(labels[rows])[labels[rows]], kind="stable")
        strata = labels[rows][by_rarity[np.unique(unit[by_rarity], return_index=True)[1]]]
        if self.times is not None:
            return rows, unit, strata
        order = rng.permutation(len(strata))
        order = order[np.argsort(strata[order], kind="stable")]
        return rows, np.argsort(order)[unit], strata[order]


def midpoints(sizes: Floats | Indices) -> Floats:
    """How far through their total the middle of each of these sizes lies, from 0 to 1."""
    return np.asarray((sizes.cumsum() - sizes / 2) / sizes.sum())


def group_numbers(column: pd.Series[Any]) -> Indices:
    """The same number for the same value. A row with a blank is a group of its own."""
    values = Cells(str(column.name), column).value_indices
    return np.where(values < 0, values.max(initial=0) + np.cumsum(values < 0), values)


def time_ranks(column: pd.Series[Any]) -> Indices:
    """The order in time of numbers, dates, quarters such as 2024Q1, or ordered categories."""
    name, cells = quoted(column.name), Cells(str(column.name), column)
    if column.isna().any():
        raise MofnError(f"The time {name} is blank on row {column.isna().argmax() + 1:,}.")
    readings: list[Any] = [column]
    if column.dtype.kind not in "iufmM" and not getattr(column.dtype, "ordered", False):
        readings = _dates(column.astype(str).str.strip()) if cells.words else [cells.numbers]
    orders = [pd.factorize(reading, sort=True)[0] for reading in readings]
    if not orders or orders[0].min(initial=0) < 0:
        raise MofnError(f"The time {name} must hold numbers, or dates such as 2024-01-31.")
    if not np.array_equal(orders[0], orders[-1]):
        raise MofnError(
            f"The dates in {name} could have the day first or the month. Write them as 2024-01-31."
        )
    return np.asarray(orders[0])


def _dates(texts: pd.Series[str]) -> list[Any]:
    """Each way in which all the texts can be read."""
    if texts.str.fullmatch(r"\d{4}[- ]?Q[1-4]").all():
        return [texts.str[:4] + texts.str[-1]]
    with suppress(ValueError):
        return [pd.to_datetime(texts, format="ISO8601", utc=True)]
    with warnings.catch_warnings(action="ignore"):  # that the day comes first after all
        forms = {guess_datetime_format(texts.iloc[0], dayfirst=first) for first in (True, False)}
    dates = (pd.to_datetime(texts, "coerce", utc=True, format=form) for form in forms if form)
    return [own for own in dates if own.notna().all()]


def patterns(table: pd.DataFrame) -> Indices:
    """The same number for rows with the same cells."""
    return pd.factorize(pd.util.hash_pandas_object(table, index=False))[0]


def repeat_by_chance(table: pd.DataFrame, labels: Indices) -> bool:
    """Whether equal rows are separate observations, and not copies of one.

    They are if their labels often differ, or if the columns allow so few rows that some must meet.
    """
    rows = patterns(table)
    distinct = table.iloc[np.unique(rows, return_index=True)[1]]
    if len(pd.unique(rows + len(distinct) * labels)) > _MIXED * len(distinct):
        return True
    shares = (column.value_counts(normalize=True, dropna=False) for _, column in distinct.items())
    return len(distinct) * math.prod(float(own @ own) for own in shares) > _CROWDED
