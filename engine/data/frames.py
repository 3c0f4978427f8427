"""Other libraries' frames (polars, Arrow, Dask, DuckDB) as pandas, and back, through narwhals."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd


def to_pandas(rows: Any) -> pd.DataFrame | None:
    """Any frame with named columns as a DataFrame, or else None. A lazy frame is computed.

    >>> to_pandas(np.array([(1, 0.5)], dtype=[("a", int), ("b", float)])).to_dict("list")
    {'a': [1], 'b': [0.5]}
    """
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
        table: pd.DataFrame = frame.to_pandas()
        return table
    # Column by column, since polars needs pyarrow to convert a whole frame.
    return pd.DataFrame({column.name: _cells(column) for column in frame.iter_columns()})


def select(rows: Any, places: Sequence[int]) -> Any:
    """The columns at these places: of a polars or Arrow frame as such, and else as a DataFrame."""
    if (frame := _columnar(rows)) is not None:
        return frame[:, list(places)].to_native()
    table = to_pandas(rows)
    return (pd.DataFrame(rows) if table is None else table).iloc[:, list(places)]


def from_pandas_like(rows: object) -> Callable[[pd.DataFrame], Any]:
    """A function that gives a DataFrame the library and dtypes of `rows`, if polars or Arrow."""
    if (frame := _columnar(rows)) is None:
        return lambda table: table
    schema, backend = frame.collect_schema(), frame.implementation

    def convert(table: pd.DataFrame) -> Any:
        cells = table.astype(object).where(table.notna(), None)
        columns = nw.from_dict({str(n): c.tolist() for n, c in cells.items()}, backend=backend)
        return columns.select(nw.col(n).cast(schema[n]) for n in columns.columns).to_native()

    return convert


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
    if column.dtype in (nw.Categorical, nw.Enum):
        return pd.Categorical(column.cast(nw.String).to_numpy())
    return column.cast(nw.Float64).to_numpy() if column.dtype == nw.Decimal else column.to_numpy()
