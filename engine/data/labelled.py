"""The one reader of rows, target and weights, for every function that fits or measures."""

from __future__ import annotations

from collections.abc import Collection, Sized
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mofn.engine.data.frames import select
from mofn.engine.data.names import columns_named
from mofn.engine.data.rows import Rows, as_table
from mofn.engine.numeric import Floats
from mofn.kb.errors import MofnError, listed, quoted

Column = str | int | ArrayLike  # a name, a number from 1, `first` or `last`; or the cells
Weights = str | ArrayLike


@dataclass(frozen=True, eq=False)
class Labelled:
    """Rows in the user's own form, and what was said about them or taken from their columns."""

    rows: Rows
    labels: pd.DataFrame | None
    weights: Floats

    @property
    def label_column(self) -> pd.Series[Any]:
        """The labels, where there may be only one for each row."""
        assert self.labels is not None
        if self.labels.shape[1] != 1:
            raise MofnError(f"Expected one column as the target, not {listed(self.labels)}.")
        return self.labels.iloc[:, 0]


def labelled_rows(
    rows: Rows,
    target: Column | None,
    sample_weight: Weights | None = None,
    *,
    ignore: Collection[str] = (),
) -> Labelled:
    """Take the weights and then the target out of the rows. The target may be several columns."""
    columns = _Columns(rows)
    if is_name(sample_weight):
        sample_weight = columns.take(sample_weight, "sample_weight").iloc[:, 0]
    labels = None if target is None else columns.take(target, "target")
    return Labelled(columns.rest(ignore), labels, checked_weights(sample_weight, columns.length))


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
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise MofnError(
            f"sample_weight must be 0 or more on every row, but is {weights[bad][0]:g} on row "
            f"{bad.argmax() + 1:,}."
        )
    if not weights.any():
        raise MofnError("sample_weight must not be zero on all the rows.")
    return weights / min(float(weights[weights > 0].mean()), 1)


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

    def take(self, wanted: Any, option: str) -> pd.DataFrame:
        """The columns that `wanted` names, or else its own cells."""
        are_names = isinstance(wanted, list | tuple) and all(isinstance(n, str) for n in wanted)
        if not (is_name(wanted) or (are_names and set(self._left.values()).issuperset(wanted))):
            return self._given(wanted, option)
        if self._table is None:
            raise MofnError(f"{option} names a column, but the rows' columns have no names.")
        places = []
        for name in columns_named(self._left.values(), wanted):
            place, *others = (place for place, own in self._left.items() if own == name)
            if others:
                raise MofnError(f"The table has two columns named {quoted(name)}.")
            places.append(place)
            del self._left[place]
        return self._table.iloc[:, places]

    def rest(self, ignore: Collection[str]) -> Any:
        places = [place for place, name in self._left.items() if name not in ignore]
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
