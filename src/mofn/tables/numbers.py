"""Numbers as a table writes them: `1,234.5` or `1.234,5`. One cell cannot tell; a column can."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Container, Mapping
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mofn.engine.data.cells import fold, plain_numbers, spelled, spelled_as_code
from mofn.kb.errors import quoted
from mofn.kb.spelling import is_number, spell_number
from mofn.kb.variables import Category, Output, Variable
from mofn.kb.words import GAPS, MISSING, NO, YES
from mofn.tables.grid import Cell
from mofn.tables.source import TableFile

_PATTERNS = {
    mark: re.compile(
        rf"[+-]?(\d*|[1-9]\d{{0,2}}([{group} '’]\d{{3}})+)([{mark}]\d+)?(?<=\d)([eE][+-]?\d+)? ?%?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_PLAIN_WORDS = MISSING | YES | NO
_ENOUGH_EXAMPLES = 2_000
_EXACT_DIGITS = 15
_LONG_OR_PADDED = re.compile(rf"0\d+|\d{{{_EXACT_DIGITS + 1},}}")
_NOT_PLAIN = re.compile(r"[^0-9.eE+-]")
_LIST = re.compile(r"\d+(,\d+){2,}")  # the answers to a question that allows several


def is_gap(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.casefold() in GAPS


def rough_number(cell: Cell) -> float | None:
    """A cell's number under either decimal mark, for telling numbers from words."""
    if not isinstance(cell, str):
        return cell
    text = next(iter(_readings(cell).values()), cell).removesuffix("%")
    return float(text) if is_number(text) else None


class DecimalMarks:
    """Rewrites a table's numbers with a decimal point and no grouping, frame after frame."""

    def __init__(self, source: TableFile) -> None:
        self.source = source
        self._evident: dict[str, str] = {}  # by column, the mark that its own cells show
        self._doubtful: dict[str, str] = {}  # a cell with two readings
        self._used: dict[str, str] = {}  # the mark that such cells were read under

    def respell(
        self, frame: pd.DataFrame, columns: Mapping[str, Variable | None], *, strict: bool = True
    ) -> pd.DataFrame:
        """The frame with plain numbers in these columns, each with its variable if that is known.

        Raises:
            MofnError: nothing says whether `1,234` is above a thousand. If not `strict`, that is
                noted instead, and the column stays as it is.
        """
        marked = {name: _marked_cells(frame[name], variable) for name, variable in columns.items()}
        for name, cells in marked.items():
            if name in self._evident or not cells:
                continue
            if mark := self.source.decimal or _evident_mark(cells):
                self._evident[name] = mark
            elif cell := next((c for c in cells if len(set(_readings(c).values())) > 1), None):
                self._doubtful.setdefault(name, cell)
        frame = frame.copy(deep=False)
        for name, cells in marked.items():
            mark = self._mark(name, frame, columns)
            # Rows that are gone were read under the earlier mark, which later ones may belie.
            if name in self._doubtful and (not mark or self._used.setdefault(name, mark) != mark):
                point, comma = _readings(cell := self._doubtful[name]).values()
                doubt = f"{quoted(cell)} in column {quoted(name)} could be {point} or {comma}"
                if strict:
                    advice = "Give the decimal mark with --decimal . or --decimal ,"
                    raise self.source.error(f"{doubt}. {advice}")
                self.source.note(f"{doubt}, so that column stays text (see --decimal)")
            elif cells and (mark == "," or _NOT_PLAIN.search("".join(cells))):
                plain = {cell: _readings(cell).get(mark or ".", cell) for cell in cells}
                if gaps := self.source.codes(columns[name]):  # `-9,0` is the code -9 too
                    plain |= {cell: "" for cell, text in plain.items() if spelled(text) in gaps}
                codes, distinct = pd.factorize(frame[name], use_na_sentinel=False)
                respelled = np.array([plain.get(cell, cell) for cell in distinct], object)
                frame[name] = pd.Series(respelled[codes], frame.index, object)
        return frame

    def _mark(self, name: str, frame: pd.DataFrame, columns: Container[str]) -> str | None:
        """A column's own mark, or that of the others, or else the separator's usual one."""
        if name in self._evident or name not in self._doubtful:
            return self._evident.get(name)
        has_comma, separator = "," in self._doubtful[name], self.source.separator
        if not self._evident and (has_comma or separator != ","):
            unread = {str(n): _marked_cells(c, None) for n, c in frame.items() if n not in columns}
            self._evident = {n: m for n, cells in unread.items() if (m := _evident_mark(cells))}
        others = set(self._evident.values())
        if others == {"."} or (others == {","} and separator != ","):
            return others.pop()
        return None if others or has_comma or separator == ";" else "."


def typed(column: pd.Series[Any], *, codes: bool = False) -> pd.Series[Any]:
    """A column of cells as numbers if that loses nothing, else as text, with NaN for gaps.

    Args:
        codes: whether the spelling of a number counts, so that 3.10 must not turn into 3.1.
    """
    places, distinct = pd.factorize(column.to_numpy(), use_na_sentinel=False)
    values = plain_numbers(distinct.tolist())
    is_numeric = all(is_gap(cell) or cell != cell for cell in distinct[np.isnan(values)])
    if is_numeric and not _has_codes(distinct[~np.isnan(values)], values[~np.isnan(values)], codes):
        whole = np.all(np.abs(values) < 10**_EXACT_DIGITS) and np.all(values == values.round())
        return pd.Series((values.astype(np.int64) if whole else values)[places])
    texts = [None if cell in ("", "?") or cell != cell else str(cell) for cell in distinct]
    return pd.Series(np.array(texts, dtype=object)[places])


def _has_codes(cells: NDArray[np.object_], values: NDArray[np.float64], codes: bool) -> bool:
    """Whether numbers would lose something: `007`, 16 digits, or `3.10` beside `3.1`."""
    if any(_LONG_OR_PADDED.fullmatch(str(cell)) for cell in cells[values % 1 == 0]):
        return True
    if codes:
        return any(re.sub(r"\.0+$", "", str(c)) != spell_number(float(c)) for c in cells)
    twins = [str(cell) for cell in cells[pd.Index(values).duplicated(keep=False)]]
    return len(set(map(spelled_as_code, twins))) > len(set(map(spelled, twins)))


def _marked_cells(column: pd.Series[Any], variable: Variable | None) -> list[str]:
    """The cells that may need rewriting. Without a variable, the column must be mostly numbers."""
    if column.dtype.kind != "O":
        return []
    if isinstance(variable, Category | Output):
        # A cell is its declared value; only otherwise may `0,5` be a way to write the value 0.5.
        numbers = {spelled(value) for value in variable.values if is_number(value)}
        cells = (c for c in column.unique() if isinstance(c, str)) if numbers else ()
        return [
            cell
            for cell in cells
            if cell not in variable.values
            and any(r != cell and spelled(r) in numbers for r in _readings(cell).values())
        ]
    texts = [cell for cell in column.unique().tolist() if isinstance(cell, str)]
    if variable is None:
        examples = list(islice((text for text in texts if fold(text) not in _PLAIN_WORDS), 50))
        words = [text for text in examples if rough_number(text) is None]
        if len(words) > 0.4 * len(examples) or any(map(_LIST.fullmatch, words)):
            return []
    return [t for t in texts if not (t.isascii() and (t.isdigit() or t.lower() in _PLAIN_WORDS))]


def _evident_mark(cells: list[str]) -> str | None:
    """The mark under which more of the cells are numbers."""
    readings = [_readings(cell) for cell in cells[:_ENOUGH_EXAMPLES]]
    points, commas = (sum(mark in reading for reading in readings) for mark in ".,")
    return None if points == commas else "." if points > commas else ","


def _readings(text: str) -> dict[str, str]:
    """The plain number that a text is under each decimal mark that fits it."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    return {
        mark: re.sub(rf"[^\d{mark}eE%+-]", "", text).replace(mark, ".")
        for mark, pattern in _PATTERNS.items()
        if pattern.fullmatch(text)
    }
