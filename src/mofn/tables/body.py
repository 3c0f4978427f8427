"""The rows below a header, without the empty ones, comments, repeated headers and totals."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from mofn.tables.grid import Cell, Row, filled, tidy
from mofn.tables.numbers import rough_number
from mofn.tables.source import TableFile

NOT_DATA = ("#", "```")

_TOTALS = frozenset(
    word + colon
    for word in ("total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal")
    for colon in ("", ":")
)
_BLANK, _EMPTY = "blank", "an empty row (see --empty-rows)"
_NAME_ALL = "Give every column a name."
_FILL = "Fill the row and quote cells that hold the separator, or see --separator and --skip-rows."


@dataclass
class Body:
    """Picks out the data of a table.

    Attributes:
        header: a cell for every column of the sheet; all are empty if there is no header.
        span: the columns that hold the table.
        ragged: whether rows may leave out their last cells.
    """

    source: TableFile
    header: list[Cell]
    span: slice
    ragged: bool

    def __post_init__(self) -> None:
        names = (" ".join(str(cell).split()) for cell in self.header[self.span])
        self.names = [name or f"c{i}" for i, name in enumerate(names, start=1)]
        self._width = len(self.names) if len(self.names) == len(self.header) else -1
        # Only a row that starts with one of these needs a closer look.
        self._suspects = {"", str(self.header[0]).lower(), *_TOTALS}
        self._skipped: dict[str, tuple[int, int]] = {}  # by kind: the first line, and how many
        self._held: Sequence[Cell] | None = None  # totals, unless more data follows
        self._last_line, self._total_is_a_value = 0, False

    def cells(self, rows: Iterable[Row]) -> Iterator[Sequence[Cell]]:
        """The cells of each row of data among the next rows."""
        width, suspects = self._width, self._suspects
        for line, cells in rows:
            if len(cells) != width or str(cells[0]).strip().lower() in suspects or self._held:
                if kind := self._kind_if_not_data(cells):
                    first, count = self._skipped.get(kind, (line, 0))
                    self._skipped[kind] = first, count + 1
                    continue
                cells = self._within_span(line, cells)
                if self._held:
                    yield self._held
                    self._held, self._total_is_a_value = None, True
                if not self._total_is_a_value and _looks_like_totals(cells):
                    self._held, self._last_line = cells, line
                    continue
            self._last_line = line
            yield cells

    def is_all_data(self, frame: pd.DataFrame) -> bool:
        """Whether `cells` would pass these next rows as they are."""
        first = frame.iloc[:, 0]
        suspects = [cell for cell in first.unique().tolist() if cell.lower() in self._suspects]
        rows = frame[first.isin(suspects)].to_numpy().tolist() if suspects else []
        return not (
            self._held or any(self._kind_if_not_data(r) or _looks_like_totals(r) for r in rows)
        )

    def note_skipped(self) -> None:
        """A sheet often ends in empty rows, but in a text they may have been written as data."""
        if self._held:
            self.source.note(f"line {self._last_line} was skipped as a row of totals")
        for kind, (line, count) in self._skipped.items():
            if kind != _BLANK and not (kind == _EMPTY and self.ragged and line > self._last_line):
                others = f" and {count - 1:,} more were" if count > 1 else " was"
                self.source.note(f"line {line}{others} skipped as {kind}")

    def _kind_if_not_data(self, cells: Sequence[Cell]) -> str | None:
        start, width = self.span.start, len(self.header)
        first = tidy(cells[start]) if len(cells) > start else ""
        if first == "":
            if filled(cells):
                return None
            has_cells = len(cells) >= width or width == 1
            return _BLANK if not has_cells else None if self.source.empty_rows else _EMPTY
        if width - start == 1:
            return None
        if first == self.header[start] and filled(cells) == filled(self.header):
            return None if rough_number(first) is not None else "a repeat of the header"
        if self.ragged or len(cells) == width or not isinstance(first, str):
            return None
        is_comment = first.startswith(NOT_DATA) or (len(cells) == 1 and " " in first)
        return "a comment" if is_comment else None

    def _within_span(self, line: int, cells: Sequence[Cell]) -> Sequence[Cell]:
        start, stop = self.span.start, self.span.stop
        if not start and len(cells) == stop:
            return cells
        if (0 < len(cells) < stop and not self.ragged) or filled([*cells[:start], *cells[stop:]]):
            fault = f"the table has {stop} columns, but this row has {len(cells)}"
            raise self.source.error(f"{fault}. {_NAME_ALL if self.ragged else _FILL}", line)
        return [*cells, *[""] * (stop - len(cells))][self.span]


def _looks_like_totals(cells: Sequence[Cell]) -> bool:
    if str(tidy(cells[0])).lower() not in _TOTALS:
        return False
    sums = filled(cells[1:])
    return bool(sums) and all(rough_number(cell) is not None for cell in sums)
