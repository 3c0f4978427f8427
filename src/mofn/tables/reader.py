"""Reading a table file, whole or a frame at a time."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from mofn.engine.data.cells import one_or_several
from mofn.engine.data.columns import ATTRIBUTES, ColumnAttributes
from mofn.engine.data.names import columns_named
from mofn.kb.base import KnowledgeBase
from mofn.kb.files import StrPath
from mofn.kb.variables import Category, Output
from mofn.tables.arff import arff_frames, looks_like_arff
from mofn.tables.delimited import delimited_frames
from mofn.tables.grid import without_codes
from mofn.tables.json_rows import json_frames, looks_like_json
from mofn.tables.numbers import DecimalMarks, typed
from mofn.tables.parquet import parquet_frames
from mofn.tables.source import MAX_CELLS, TableFile
from mofn.tables.statistical import statistical_frames, statistical_kind
from mofn.tables.workbook import workbook_frames

_PARQUET_MARK, _ZIP_MARK, _OLD_OFFICE_MARK = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_table(
    path: StrPath,
    *,
    kb: KnowledgeBase | None = None,
    categories: str | int | Iterable[str | int] = (),
    numbers: str | int | Iterable[str | int] = (),
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    skip_rows: int | None = None,
    missing: str | float | Iterable[str | float] = (),
    empty_rows: bool = False,
) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx, Parquet, ARFF, JSON, SAS, Stata or SPSS file, as the commands do.

    The format and every option left at None are worked out from the content. What was skipped or
    assumed is said in one `MofnWarning`.

    Args:
        path: a file, which may be gzipped; a folder of Parquet files; or `-` for standard input.
        kb: the base that the rows are for. The cells of its categories stay as they are written,
            and the missing codes of its inputs are gaps.
        categories: columns of codes, in which `3.10` and `1,2` must stay as they are; or `all`.
        numbers: columns that `categories="all"` does not cover.
        header: whether the first row names the columns. If not, they are `c1`, `c2`, ...
        separator: the character between cells, or `tab`, or `space` for any run of spaces.
        decimal: `.` or `,`.
        encoding: of a text file, by Python's name for it.
        sheet: of a workbook, by name or by number from 1.
        skip_rows: how many lines stand above the table.
        missing: further cells that stand for a gap, such as `-999` or `unknown`. The table
            remembers them in its `attrs`, and rules that are learnt from it declare them.
        empty_rows: whether a row of blank cells is one in which nothing is known, and is kept.

    Returns:
        Columns of numbers as numbers where that loses nothing, and the others as text, with NaN
        for a blank or `?`.

    Raises:
        MofnError: the file cannot be read, is no table, or could be read in two ways.
        LimitError: it is too large to hold in memory.

    Example:
        >>> import pathlib, tempfile
        >>> path = pathlib.Path(tempfile.mkdtemp(), "doses.csv")
        >>> _ = path.write_text("dose;tag\\n0,5;1,2\\n")
        >>> read_table(path, categories="tag").to_dict("list")
        {'dose': [0.5], 'tag': ['1,2']}
    """
    source = TableFile(
        path=path,
        header=header,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
        skip_rows=skip_rows,
        missing=missing,
        empty_rows=empty_rows,
        kb=kb,
    )
    parts, cells = [], 0
    for part in table_frames(source, whole=True):
        if (cells := cells + part.size) > MAX_CELLS:
            raise source.past_limit(f"{MAX_CELLS:,} cells")
        parts.append(part)
    table = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    parts.clear()
    table = _interpreted(source, table, _codes(table, categories, numbers))
    if source.missing or source.attributes:
        said = {name: _attributes(source, name) for name in table.columns}
        table.attrs[ATTRIBUTES] = ColumnAttributes(said)
    source.warn_of_notes()
    return table


def _attributes(source: TableFile, name: str) -> dict[str, Any]:
    """What rules that are learnt from a column should remember of it."""
    said = source.attributes.get(name, {})
    said = said | {"missing": [*said.get("missing", ()), *source.missing]}
    return {key: value for key, value in said.items() if value and value != name}


def _interpreted(source: TableFile, table: pd.DataFrame, codes: list[str]) -> pd.DataFrame:
    """Cells as written, read as the base or the user says, and only otherwise as they look."""
    known = source.variables(table)
    marks, rest = DecimalMarks(source), table.drop(columns=[n for n in codes if n not in known])
    rest = marks.respell(rest, known)
    others = {n: None for n in rest.columns if n not in known and rest[n].dtype == object}
    rest = marks.respell(rest, others, strict=source.kb is None)  # a base reads none of these
    columns = dict(table.items()) | dict(rest.items())
    for name, column in columns.items():
        if isinstance(variable := known.get(str(name)), Category | Output):
            columns[name] = column.mask(column.isin({"", "?"} - set(variable.values)))
        elif column.dtype == object:
            columns[name] = typed(column, codes=name in codes)
    return pd.DataFrame(columns)


def _codes(table: pd.DataFrame, categories: object, numbers: object) -> list[str]:
    wanted, others = (one_or_several(() if it is None else it) for it in (categories, numbers))
    if "all" in wanted and "all" not in table:
        left_out = columns_named(table, [label for label in others if label != "all"])
        return [name for name in table.columns if name not in left_out]
    return columns_named(table, [label for label in wanted if label is not None])


def table_frames(source: TableFile, *, whole: bool = False) -> Iterator[pd.DataFrame]:
    """The table in frames of bounded size, at least one, with text cells as they were written."""
    for frame in _frames_by_format(source, whole=whole):
        known = source.variables(frame)
        for name in frame.columns:
            if codes := source.codes(known.get(name)):
                frame[name] = without_codes(frame[name], codes)
        yield frame


def _frames_by_format(source: TableFile, *, whole: bool) -> Iterator[pd.DataFrame]:
    if source.path and Path(source.path).is_dir():
        yield from parquet_frames(source, whole=whole)
        return
    with source.opened() as stream:
        head = stream.peek(32)
        if head.startswith(_PARQUET_MARK) and b"\0" in head:
            yield from parquet_frames(source, whole=whole)
        elif head.startswith(_ZIP_MARK):
            yield from workbook_frames(source, stream)
        elif kind := statistical_kind(head):
            yield from statistical_frames(source, stream, kind)
        elif head.startswith(_OLD_OFFICE_MARK):
            raise source.error("it is an old .xls or a locked workbook. Save it as .xlsx or CSV.")
        else:
            yield from _text_frames(source, source.blocks(stream), whole=whole)


def _text_frames(
    source: TableFile, blocks: Iterator[str], *, whole: bool
) -> Iterator[pd.DataFrame]:
    start = next(blocks, "\n")
    if source.encoding is None and start.count("\n\0") > 1 and "\0\0" not in start:
        raise source.error("it looks like UTF-16. Give --encoding utf-16-le or utf-16-be.")
    controls = sum(map(start.count, map(chr, range(1, 8))))
    if controls > len(start) / 200 or start.count("\0") > len(start) / 2:
        raise source.error(
            "it is not a table in CSV, xlsx, Parquet, ARFF, JSON, SAS, Stata or SPSS."
        )
    blocks = chain([start], blocks)
    lines = chain.from_iterable(map(io.StringIO, blocks))
    if source.suffix == ".arff" or looks_like_arff(start):
        return arff_frames(source, lines)
    if source.suffix in (".json", ".jsonl", ".ndjson") or looks_like_json(start):
        return json_frames(source, lines)
    return delimited_frames(source, blocks, whole=whole)
