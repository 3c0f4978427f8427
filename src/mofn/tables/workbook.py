"""Excel workbooks, through openpyxl."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, BinaryIO

import pandas as pd

from mofn.kb.errors import MofnError, listed, quoted
from mofn.tables.grid import Cell, Row, as_cell, frames
from mofn.tables.layout import find_table
from mofn.tables.source import MAX_DOCUMENT_BYTES, TableFile

_SheetRow = tuple[int, list[Cell]]

_MOST_SHEET_ROWS = 2**20  # Excel's own limit
_GLANCE_ROWS = 100
_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:\s*<v>([^<]*))?'
)
_MERGED = re.compile(rb'<mergeCell ref="([A-Z]{1,3})(\d{1,7}):\1(\d{1,7})"')


def workbook_frames(source: TableFile, stream: BinaryIO) -> Iterator[pd.DataFrame]:
    """Frames of the sheet that the user named, or else of the one that holds a table."""
    openpyxl = source.library("openpyxl", "excel")
    data = io.BytesIO(stream.read(MAX_DOCUMENT_BYTES + 1))
    with _as_workbook(source):
        archive = _checked_archive(source, data)
        book = openpyxl.load_workbook(data, read_only=True, data_only=True, keep_links=False)
        sheet = _chosen_sheet(source, book.worksheets)
        xml = archive.read(sheet._worksheet_path)
        settings = archive.read("xl/workbook.xml")
    # openpyxl says nothing of formulas that were never calculated, nor of merged cells.
    if cell := _uncalculated_cell(xml, settings):
        raise source.error(
            f"the formula in {cell} was saved without its value. Open the workbook in a "
            "spreadsheet program, recalculate it and save it again."
        )
    merged: dict[int, dict[int, int]] = {}  # by first row and column, the last row
    for letters, top, bottom in _MERGED.findall(xml):
        column = openpyxl.utils.column_index_from_string(letters.decode()) - 1
        merged.setdefault(int(top), {})[column] = int(bottom)
    rows = islice(_unmerged(_rows(source, sheet), merged), source.skip_rows, None)
    body, start = find_table(source, rows, ragged=True)
    yield from frames(source, body.names, body.cells(chain(start, rows)))
    body.note_skipped()


def _uncalculated_cell(sheet: bytes, settings: bytes) -> str | None:
    """A formula's cell that has no value, or the 0 that XlsxWriter puts in place of one."""
    formulas = _FORMULA.findall(sheet)
    asks_for_calculation = re.search(rb'fullCalcOnLoad="(1|true)"', settings)
    calculated = {column for column, _, value in formulas if value != b"0"}
    for column, row, value in formulas:
        if not value or (asks_for_calculation and column not in calculated):
            return str((column + row).decode())
    return None


@contextmanager
def _as_workbook(source: TableFile) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            yield
    except MofnError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        raise source.error(
            f"it is not an .xlsx workbook, or is damaged ({quoted(error)}). "
            "Save it as .xlsx or CSV, without zipping it."
        ) from error


def _checked_archive(source: TableFile, data: io.BytesIO) -> zipfile.ZipFile:
    """The archive, if it is small enough. `zipfile` holds each member to its stated size."""
    if data.getbuffer().nbytes <= MAX_DOCUMENT_BYTES:
        archive = zipfile.ZipFile(data)
        if sum(member.file_size for member in archive.infolist()) <= MAX_DOCUMENT_BYTES:
            return archive
    raise source.past_limit(f"{MAX_DOCUMENT_BYTES >> 20} MiB unpacked; save it as CSV or Parquet")


def _chosen_sheet(source: TableFile, sheets: list[Any]) -> Any:
    if source.sheet is not None:
        by_key = {str(number): sheet for number, sheet in enumerate(sheets, start=1)}
        by_key |= {sheet.title.casefold(): sheet for sheet in sheets}
        if (wanted := str(source.sheet).casefold()) not in by_key:
            titles = listed(sheet.title for sheet in sheets)
            raise source.error(f"it has no sheet {quoted(source.sheet)}, only {titles}.")
        return by_key[wanted]
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    tables = visible if len(visible) == 1 else [s for s in visible if _holds_a_table(source, s)]
    if len(tables) > 1:
        titles = listed(sheet.title for sheet in tables)
        raise source.error(f"the sheets {titles} each hold a table. Choose one with --sheet.")
    return (tables or visible)[0]


def _holds_a_table(source: TableFile, sheet: Any) -> bool:
    glance = islice(_rows(source, sheet), _GLANCE_ROWS)
    return sum(len(cells) - cells.count("") > 1 for _, cells in glance) > 1


def _rows(source: TableFile, sheet: Any) -> Iterator[_SheetRow]:
    sheet.reset_dimensions()  # some programs state the wrong size
    rows = enumerate(sheet.iter_rows(values_only=True), start=1)
    while True:
        with _as_workbook(source):
            batch = list(islice(rows, _GLANCE_ROWS))
        if not batch:
            return
        if batch[-1][0] > _MOST_SHEET_ROWS:
            raise source.past_limit(f"{_MOST_SHEET_ROWS:,} rows in a sheet")
        yield from ((line, list(map(as_cell, values))) for line, values in batch)


def _unmerged(rows: Iterator[_SheetRow], merged: dict[int, dict[int, int]]) -> Iterator[Row]:
    """Rows in which a cell that was merged downwards holds its value in each of them."""
    held: dict[int, tuple[int, Cell]] = {}
    for line, cells in rows:
        held = {column: kept for column, kept in held.items() if kept[0] >= line}
        for column, (_, value) in held.items():
            cells += [""] * (column + 1 - len(cells))
            cells[column] = value
        for column, bottom in merged.get(line, {}).items():
            held[column] = (bottom, cells[column] if column < len(cells) else "")
        yield line, cells
