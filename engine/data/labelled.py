"""The one reader of rows, target and weights, for every function that fits or measures."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mofn.engine.data.columns import Cells
from mofn.engine.data.frames import select
from mofn.engine.data.names import columns_named
from mofn.engine.data.rows import Rows, as_table
from mofn.engine.data.splits import Splitter, group_numbers, patterns, repeat_by_chance, time_ranks
from mofn.engine.numeric import Flags, Floats, Indices
from mofn.kb.errors import MofnError, MofnWarning, listed, quoted

Column = str | int | ArrayLike  # a name, a number from 1, `first` or `last`; or the cells
Weights = str | ArrayLike

MOST_WEIGHT = 1e12
_MOST_SUBGROUPS = 200
_MOST_WRITTEN_OUT = 200_000  # beyond this many rows, each one stands for several


@dataclass(frozen=True, eq=False)
class Labelled:
    """Rows in the user's own form, and what was said about them or taken from their columns.

    Attributes:
        named: the column that each option named, in the order of the table as it was given.
    """

    rows: Rows
    labels: pd.DataFrame | None
    weights: Floats
    splitter: Splitter
    named: Mapping[str, pd.Series[Any]]

    @property
    def label_column(self) -> pd.Series[Any]:
        """The labels, where there may be only one for each row."""
        assert self.labels is not None
        if self.labels.shape[1] != 1:
            raise MofnError(f"Expected one column as the target, not {listed(self.labels)}.")
        return self.labels.iloc[:, 0]

    def take(self, which: Indices) -> Labelled:
        rows, weights = take_rows(self.rows, which), self.weights[which]
        labels = None if self.labels is None else self.labels.iloc[which]
        return Labelled(rows, labels, weights, self.splitter.take(which), self.named)

    def subgroups(self) -> Iterator[tuple[Any, Flags]]:
        """Each value of the column `by` as it stands there, or `?`, and the rows that have it."""
        if (column := self.named.get("by")) is None:
            return
        places = Cells(str(column.name), column).value_indices
        found, firsts = np.unique(places, return_index=True)
        if len(found) > _MOST_SUBGROUPS:
            raise MofnError(
                f"by has {len(found):,} values, and may have {_MOST_SUBGROUPS} at most."
            )
        for place, value in zip(found, column.iloc[firsts].tolist(), strict=True):
            yield "?" if place < 0 else value, places == place

    def copies(self) -> Indices | None:
        """For a table of counts, each line's number as often as it counts; else None.

        Such a table has whole weights and no line twice, though chance would repeat its rows.
        """
        weights, table, units = self.weights, as_table(self.rows), self.splitter.units
        if weights.max(initial=0) <= 1 or (weights % 1).any() or self.labels is None:
            return None
        every = np.arange(len(weights))
        if table is None:
            table = pd.DataFrame(take_rows(self.rows, every).reshape(len(every), -1))
        labels = patterns(self.labels)
        lines = pd.DataFrame({"row": patterns(table), "label": labels, "unit": units})
        if lines.duplicated().any() or not repeat_by_chance(table, labels):
            return None
        counts = np.ceil(weights * min(_MOST_WRITTEN_OUT / weights.sum(), 1))
        return every.repeat(counts.astype(np.intp))

    def written_out(self) -> Labelled:
        """A table of counts as the rows that it stands for; any other as it is."""
        if (copies := self.copies()) is None:
            return self
        rows = self.take(copies)
        return replace(rows, weights=rows.weights / np.bincount(copies)[copies])

    def alike(self, rows: Rows) -> Labelled:
        """Other rows with labels like these, and with weights and groups if they have those."""
        named = {option: str(column.name) for option, column in self.named.items()}
        has, inputs = _column_names(rows), _column_names(self.rows)
        target = None if self.labels is None else str(self.label_column.name)
        weights = named["sample_weight"] if named.get("sample_weight") in has else None
        groups = named["groups"] if named.get("groups") in has else None
        ignore = set(named.values()) - inputs
        found = labelled_rows(rows, target, weights, groups=groups, ignore=ignore, keep=inputs)
        if groups is not None and found.named["groups"].isin(self.named["groups"]).any():
            message = f"Some values of {quoted(groups)} are among the training rows too."
            warnings.warn(f"{message} The figures may be optimistic.", MofnWarning, stacklevel=2)
        return found


def labelled_rows(
    rows: Rows,
    target: Column | None,
    sample_weight: Weights | None = None,
    *,
    groups: Column | None = None,
    time: Column | None = None,
    by: Column | None = None,
    ignore: Collection[str] = (),
    keep: Collection[str] = (),
) -> Labelled:
    """Take the weights, the target (which may be several columns) and the others out of the rows.

    Args:
        keep: columns that stay among the rows though `groups`, `time` or `by` names them.
    """
    columns, named = _Columns(rows), {}
    if is_name(sample_weight):
        sample_weight = named["sample_weight"] = columns.one(sample_weight, "sample_weight")
        columns.drop([sample_weight.name])
    weights = checked_weights(sample_weight, columns.length)
    labels = None if target is None else columns.find(target, "target")
    for option, wanted in {"groups": groups, "time": time, "by": by}.items():
        if wanted is not None:
            named[option] = columns.one(wanted, option)
    columns.drop([*ignore, *columns.found.pop("target", ())])
    columns.drop(name for names in columns.found.values() for name in names if name not in keep)
    splitter = Splitter(
        group_numbers(named["groups"]) if "groups" in named else None,
        time_ranks(named["time"]) if "time" in named else None,
    )
    return Labelled(columns.rest(), labels, weights, splitter, named)


def take_rows(rows: Any, which: Indices) -> Any:
    """Some rows of a table, or of a dense or sparse array."""
    if (table := as_table(rows)) is not None:
        return table.iloc[which]
    return rows.tocsr()[which].toarray() if hasattr(rows, "tocsr") else np.asanyarray(rows)[which]


def checked_weights(sample_weight: ArrayLike | None, rows: int) -> Floats:
    """One weight for each row, scaled up if need be so that a row is at least one on the mean."""
    if sample_weight is None:
        return np.ones(rows)
    try:
        weights = np.array(sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise MofnError(f"sample_weight must be numbers: {error}.") from None
    if weights.shape != (rows,):
        raise MofnError(f"sample_weight has the shape {weights.shape}, for {rows:,} rows.")
    if (bad := ~((weights >= 0) & (weights <= MOST_WEIGHT))).any():
        weight, row = weights[bad][0], bad.argmax() + 1
        advice = " Divide all the weights by one number." if MOST_WEIGHT < weight < np.inf else ""
        raise MofnError(
            f"sample_weight must be 0 or more and at most {MOST_WEIGHT:g}, but is {weight:g} on "
            f"row {row:,}.{advice}"
        )
    if not weights.any():
        raise MofnError("sample_weight must not be zero on all the rows.")
    return weights / min(float(weights[weights > 0].mean()), 1)


def _column_names(rows: Rows) -> set[str]:
    return set() if (table := as_table(rows)) is None else set(map(str, table.columns))


class _Columns:
    """The columns of some rows, to be taken out one by one. An array's are `x0`, `x1`..."""

    def __init__(self, rows: Any) -> None:
        self._rows, self._table = rows, as_table(rows)
        self._is_array = self._table is None and isinstance(rows, np.ndarray) and rows.ndim == 2
        if self._is_array:
            self._table = pd.DataFrame(rows, copy=False).rename(columns="x{}".format)
        self._left = {} if self._table is None else dict(enumerate(map(str, self._table.columns)))
        shape = getattr(rows if self._table is None else self._table, "shape", None)
        self.length: int = shape[0] if shape else len(rows) if isinstance(rows, Sized) else 0
        self.found: dict[str, list[str]] = {}

    def one(self, wanted: Any, option: str) -> pd.Series[Any]:
        if (table := self.find(wanted, option)).shape[1] != 1:
            raise MofnError(f"{option} must be one column, not {listed(table)}.")
        return table.iloc[:, 0]

    def find(self, wanted: Any, option: str) -> pd.DataFrame:
        """The columns that `wanted` names, or else its own cells."""
        are_names = isinstance(wanted, list | tuple) and all(isinstance(n, str) for n in wanted)
        if not (is_name(wanted) or (are_names and set(self._left.values()).issuperset(wanted))):
            return self._given(wanted, option)
        if self._table is None:
            raise MofnError(f"{option} names a column, but the rows' columns have no names.")
        names = self.found[option] = columns_named(self._left.values(), wanted)
        places = [place for name in names for place, own in self._left.items() if own == name]
        if len(places) > len(names):
            raise MofnError(f"The table has two columns named {listed(names)}.")
        return self._table.iloc[:, places]

    def drop(self, labels: Iterable[object]) -> None:
        names = set(map(str, labels))
        self._left = {place: name for place, name in self._left.items() if name not in names}

    def rest(self) -> Any:
        places = list(self._left)
        if self._table is None or len(places) == self._table.shape[1]:
            return self._rows
        if self._rows is self._table:
            return self._table.iloc[:, places]
        return self._rows[:, places] if self._is_array else select(self._rows, places)

    def _given(self, cells: Any, option: str) -> pd.DataFrame:
        is_column = isinstance(cells, pd.Series | pd.Categorical)
        if (table := pd.DataFrame(cells) if is_column else as_table(cells)) is None:
            array = np.asarray(cells, object if isinstance(cells, list | tuple) else None)
            if array.ndim not in (1, 2):
                raise MofnError(f"{option} must be a column's name, or one value for each row.")
            name = getattr(cells, "name", None)
            table = pd.DataFrame(array, columns=[name] if isinstance(name, str) else None)
        if len(table) != self.length:
            what = "labels" if option == "target" else f"values of {option}"
            raise MofnError(f"There are {len(table):,} {what} for {self.length:,} rows.")
        return table.infer_objects()


def is_name(column: object) -> bool:
    """Whether this names a column, rather than lists its cells."""
    return isinstance(column, str | Integral)
