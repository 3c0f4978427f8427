"""The user's rows in their own library, and as pandas for the rules.

Other libraries' frames (polars, Arrow, Dask, DuckDB) are reached through narwhals.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from mofn.engine.numeric import AnyArray, Floats, Indices


@dataclass(frozen=True, eq=False)
class OwnRows:
    """Rows made of the user's own cells, each known by the row that it comes from.

    A model gets the cells themselves, since a round trip through pandas would change some: None,
    NaN and null, or the values of a dictionary.

    Attributes:
        given: the user's rows: a pandas, polars or Arrow frame, or an array of two dimensions.
        table: the same rows as the rules read them.
        donors: of shape (rows, columns), or (rows, 1) for whole rows.
    """

    given: Any
    table: pd.DataFrame
    donors: Indices

    @classmethod
    def of(cls, given: Any, table: pd.DataFrame) -> OwnRows:
        return cls(given, table, np.arange(len(table))[:, None])

    def __len__(self) -> int:
        return len(self.donors)

    def __array__(self, *_: object, **__: object) -> AnyArray:
        return np.asarray(_gathered(self.table.to_numpy(), self.donors))

    @property
    def places(self) -> Indices | None:
        """Of each among the user's rows, unless they are made up."""
        return self.donors[:, 0] if self.donors.shape[1] == 1 else None

    def take(self, which: Indices, axis: int = 0) -> OwnRows:
        return replace(self, donors=self.donors.take(which, axis))

    def mixed(self, donors: Indices) -> OwnRows:
        """New rows, given the one among these that each of their cells comes from."""
        return replace(self, donors=np.take_along_axis(self.donors, donors, axis=0))

    def cells(self) -> Any:
        """A copy in the library and dtypes of `given`."""
        return _gathered(self.given, self.donors)


def to_pandas(rows: Any) -> pd.DataFrame | None:
    """Any frame with named columns as a DataFrame, or else None. A lazy frame is computed.

    >>> to_pandas(np.array([(1, 0.5)], dtype=[("a", int), ("b", float)])).to_dict("list")
    {'a': [1], 'b': [0.5]}
    """
    if isinstance(rows, OwnRows):
        return pd.DataFrame(_gathered(rows.table, rows.donors))
    if isinstance(rows, np.ndarray):
        return pd.DataFrame(rows) if rows.dtype.names else None
    if _is_dask(rows):
        return to_pandas(rows.compute())
    frame = _frame(rows)
    if frame is None:
        return None
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if frame.implementation.is_pandas_like():
        return frame.to_pandas()
    # Column by column, since polars needs pyarrow to convert a whole frame.
    return pd.DataFrame({column.name: _cells(column) for column in frame.iter_columns()})


def select(rows: Any, places: Sequence[int]) -> Any:
    """The columns at these places: of a polars or Arrow frame as such, and else as a DataFrame."""
    if (frame := _columnar(rows)) is not None:
        return frame[:, list(places)].to_native()
    table = to_pandas(rows)
    return (pd.DataFrame(rows) if table is None else table).iloc[:, list(places)]


def columnar(rows: Any) -> Any:
    """A polars or Arrow frame as one in memory; None for any other rows."""
    return None if (frame := _columnar(rows)) is None else frame.to_native()


def with_numbers(cells: Any, places: Sequence[int], numbers: Floats) -> Any:
    """A frame or an array with these numbers in place of some of its columns."""
    if not len(places):
        return cells
    if (frame := _columnar(cells)) is not None:
        new = partial(nw.new_series, backend=frame.implementation)
        columns = (new(frame.columns[i], c) for i, c in zip(places, numbers.T, strict=True))
        return frame.with_columns(column.fill_nan(None) for column in columns).to_native()
    if isinstance(cells, pd.DataFrame):
        cells = cells.copy(deep=False)
        cells.isetitem(list(places), numbers)
    else:
        cells = cells.astype(np.result_type(cells, numbers))
        cells[:, places] = numbers
    return cells


def _gathered(cells: Any, donors: Indices) -> Any:
    whole = donors[:, 0] if donors.shape[1] == 1 else None
    if isinstance(cells, np.ndarray):
        return np.take_along_axis(cells, donors, axis=0) if whole is None else cells[whole]
    if isinstance(cells, pd.DataFrame):
        if whole is not None:
            return cells.take(whole).reset_index(drop=True)
        pairs = zip(cells.items(), donors.T, strict=True)
        columns = [column.take(which).reset_index(drop=True) for (_, column), which in pairs]
        return pd.concat(columns, axis=1).set_axis(cells.columns, axis=1)
    frame = nw.from_native(cells, eager_only=True)
    if whole is not None:
        return frame[whole].to_native()
    by_column = zip(frame.columns, donors.T, strict=True)
    return nw.from_dict({name: frame[name][which] for name, which in by_column}).to_native()


def _columnar(rows: Any) -> nw.DataFrame[Any] | None:
    """A polars or Arrow frame, collected; None for any other rows."""
    frame = None if _is_dask(rows) or isinstance(rows, pd.DataFrame) else _frame(rows)
    if frame is None or not (frame.implementation.is_polars() or frame.implementation.is_pyarrow()):
        return None
    return frame.collect() if isinstance(frame, nw.LazyFrame) else frame


def _is_dask(rows: object) -> bool:
    """narwhals is giving up Dask."""
    return hasattr(rows, "__dask_graph__") and hasattr(rows, "columns")


def _frame(rows: Any) -> nw.DataFrame[Any] | nw.LazyFrame[Any] | None:
    frame = nw.from_native(rows, pass_through=True)
    if isinstance(frame, nw.DataFrame | nw.LazyFrame):
        return frame
    if hasattr(rows, "__arrow_c_stream__") and hasattr(rows, "schema"):  # such as a record batch
        return nw.from_arrow(rows, backend="pyarrow")
    return None


def _cells(column: Any) -> Any:
    if column.implementation.is_pyarrow() and nw.is_ordered_categorical(column):
        return column.to_native().to_pandas()
    if column.dtype in (nw.Categorical, nw.Enum):
        levels = getattr(column.dtype, "categories", None)  # an Enum has them, in order
        return pd.Categorical(column.cast(nw.String).to_numpy(), levels, levels is not None)
    if column.dtype == nw.Decimal:  # Arrow's direct cast is not correctly rounded
        return column.cast(nw.String).cast(nw.Float64).to_numpy()
    return column.to_numpy()
