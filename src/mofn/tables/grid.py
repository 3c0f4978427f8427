"""Rows of cells, gathered into frames of bounded size."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from mofn.engine.data.cells import spelled
from mofn.kb.errors import quoted
from mofn.tables.source import MAX_COLUMNS, TableFile

# Text, or a number where the format has numbers of its own. An empty cell is "".
Cell = str | int | float
Row = tuple[int, Sequence[Cell]]  # with its line number

_CHUNK_CELLS = 500_000
_FEWEST_CHUNK_ROWS = 1_000
_MOST_CHUNK_CELLS = 4_000_000


def as_cell(value: object) -> Cell:
    """A value of JSON or of a workbook. A long whole number becomes text, to keep its digits."""
    if value is None or value != value:
        return ""
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 2**53):
        return value
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value)


def tidy(cell: Cell) -> Cell:
    """A cell without the spaces and padding around it."""
    return cell.strip().strip("\0\x1a\u200b\ufeff").strip() if isinstance(cell, str) else cell


def filled(cells: Iterable[Cell]) -> list[Cell]:
    return [cell for cell in map(tidy, cells) if cell != ""]


def without_codes(column: "pd.Series[Any]", codes: set[str]) -> "pd.Series[Any]":
    """The column with gaps in place of these codes, which are then none of its categories."""
    gaps = [cell for cell in column.unique() if spelled(cell) in codes] if codes else []
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_categories(column.cat.categories.intersection(gaps))
    return column.mask(column.isin(gaps), "" if column.dtype == object else None)


def chunk_rows(width: int) -> int:
    """How many rows to handle at once: enough to spread the cost that each column has."""
    width = max(1, width)
    return max(_CHUNK_CELLS // width, min(_FEWEST_CHUNK_ROWS, _MOST_CHUNK_CELLS // width), 1)


def check_names(source: TableFile, names: Sequence[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise source.past_limit(f"{MAX_COLUMNS:,} columns")
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise source.error(
                f"{count} columns are named {quoted(name)}. Rename them, or use --no-header if "
                "the first row is data."
            )


def frames(
    source: TableFile, names: Sequence[str], rows: Iterable[Sequence[Cell]]
) -> Iterator[pd.DataFrame]:
    """Frames of tidy cells, at least one. Each row must have one cell for each name."""
    check_names(source, names)
    rows, size, width = iter(rows), chunk_rows(len(names)), len(names)
    while True:
        cells = np.array(list(chain.from_iterable(islice(rows, size))), dtype=object)
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        tidied = np.array([tidy(cell) for cell in distinct], dtype=object)
        yield pd.DataFrame(tidied[codes].reshape(-1, width), columns=list(names), dtype=object)
        if len(cells) < size * width:
            return
