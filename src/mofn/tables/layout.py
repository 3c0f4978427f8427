"""Finding the table on a sheet: its header and data, without titles, units, comments and totals."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, islice, zip_longest

import pandas as pd

from mofn.kb.errors import quoted
from mofn.tables.grid import Cell, Row, filled, tidy
from mofn.tables.numbers import is_gap, rough_number
from mofn.tables.source import MAX_COLUMNS, TableFile

_SAMPLE_ROWS = 200
_SAMPLE_COLUMNS = 200
_MOST_TITLE_ROWS = 50
_UNIT = re.compile(r"[(\[].*[)\]]|-?")
NOT_DATA = ("#", "```")

_TOTAL_WORDS = ("total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal")
_TOTALS = {word + colon for word in _TOTAL_WORDS for colon in ("", ":")}
_BLANK, _EMPTY = "blank", "an empty row (see --empty-rows)"
_NAME_ALL = "Give every column a name."
_FILL = "Fill the row and quote cells that hold the separator, or see --separator and --skip-rows."


class Body:
    """Picks out the data of a table.

    Attributes:
        header: a cell for every column of the sheet; all are empty if there is no header.
        span: the columns that hold the table.
        ragged: whether rows may leave out their last cells.
    """

    def __init__(self, source: TableFile, header: list[Cell], span: slice, ragged: bool) -> None:
        self.source, self.header, self.span, self.ragged = source, header, span, ragged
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


def find_table(source: TableFile, rows: Iterator[Row], *, ragged: bool) -> tuple[Body, list[Row]]:
    """The table that starts in these rows, and those of its rows that had to be read to find it.

    Args:
        ragged: whether rows may leave out their last cells, as a workbook's do.
    """
    start = list(islice(dropwhile(lambda row: not filled(row[1]), rows), 2 * _SAMPLE_ROWS))
    tidied = ((line, [tidy(cell) for cell in cells]) for line, cells in start if filled(cells))
    sample: list[Row] = list(islice(tidied, _SAMPLE_ROWS))
    if not sample:
        raise source.error("the table is empty.")
    if max(len(cells) for _, cells in sample) > MAX_COLUMNS:
        raise source.past_limit(f"{MAX_COLUMNS:,} columns")
    if source.skip_rows is None:
        sample = _below_titles(source, sample)
    header: Sequence[Cell] = ()
    above = sample[0][0] - 1  # the last line before the data
    if _has_header(source, sample):
        (above, header), *sample = sample
        if _starts_with_units(sample):
            (above, _), *sample = sample
            source.note(f"line {above} was skipped as a row of units")
    body = [cells for _, cells in sample]
    if ragged:
        width = max(map(len, [header, *body]))
    else:
        width = len(header) or Counter(map(len, body)).most_common(1)[0][0]
    header = [*header, *[""] * (width - len(header))]
    span = _used_span([header, *body], width)
    return Body(source, header, span, ragged), [row for row in start if row[0] > above]


def _columns(rows: Sequence[Row]) -> Iterator[tuple[Cell, ...]]:
    return zip_longest(*(cells[:_SAMPLE_COLUMNS] for _, cells in rows), fillvalue="")


def _below_titles(source: TableFile, sample: list[Row]) -> list[Row]:
    """The sample without leading rows that are too sparse to be the header or the data."""
    counts = [len(filled(cells)) for _, cells in sample]
    usual = Counter(len(cells) for _, cells in sample[len(sample) // 2 :]).most_common(1)[0][0]
    fullest = min(max(counts), usual)
    start = 0
    for index, (_, cells) in enumerate(sample[:-1][:_MOST_TITLE_ROWS]):
        if str(cells[0]).startswith(NOT_DATA) and len(cells) != usual:
            start = index + 1
        elif counts[index] >= fullest or (counts[index] == fullest - 1 > 1):
            above = _evidence(sample[start:]) if start < index else (0, 0)
            for_header, for_data = _evidence(sample[index:])
            plain_titles = all(len(cells) == 1 for _, cells in sample[start:index])
            if plain_titles or (for_header > for_data and for_header >= above[0]):
                start = index
            elif not for_data and all(count == 1 for count in counts[start:index]):
                start = index if sample[start][1][0] != "" else start
            break
    if start:
        line, title = sample[start][0], filled(sample[0][1])[0]
        source.note(f"the table starts at line {line}, below {quoted(title)} (see --skip-rows)")
    return sample[start:]


def _evidence(sample: Sequence[Row]) -> tuple[int, int]:
    """How many columns say that the first row is a header, and how many that it is data."""
    for_header = for_data = 0
    if all(rough_number(cell) is None for cell in sample[0][1]):  # files joined end to end
        sample = [sample[0], *(row for row in sample if row[1] != sample[0][1])]
    for top, *below in _columns(sample):
        values = [cell for cell in below if not is_gap(cell)]
        if top == "" or not values:
            continue
        numbers = _numbers(values)
        if top in below or top == "?":
            for_data += 1
        elif numbers and (number := rough_number(top)) is not None:
            reach = 3 * max(max(numbers) - min(numbers), abs(max(numbers)), 1)
            near = min(numbers) - reach <= number <= max(numbers) + reach
            for_data, for_header = for_data + near, for_header + (not near)
        elif not is_gap(top) and (numbers or len(set(values)) <= len(values) / 2):
            for_header += 1
    return for_header, for_data


def _numbers(values: Sequence[Cell]) -> list[float]:
    """The numbers of a column, or none if much of it is not numbers."""
    numbers = [number for cell in values if (number := rough_number(cell)) is not None]
    return numbers if len(numbers) >= 0.8 * len(values) else []


def _has_header(source: TableFile, sample: list[Row]) -> bool:
    if source.header is not None:
        return source.header
    line = sample[0][0]
    for_header, for_data = _evidence(sample)
    if for_header >= for_data or _counts_the_columns(sample):
        return True
    named = any(
        _numbers(below) and not is_gap(top) and rough_number(top) is None
        for top, *below in _columns(sample)
    )
    if named or 3 * for_header > for_data:
        raise source.error(
            "this row could be the column names or data. Say which with --header or --no-header.",
            line,
        )
    source.note(f"line {line} looks like data, so the columns are c1, c2, ... (see --header)")
    return False


def _counts_the_columns(sample: list[Row]) -> bool:
    """Whether the first row is 0, 1, 2, ..., as pandas names the columns of an array."""
    columns = list(_columns(sample))
    numbered = [cells for cells in columns if rough_number(cells[0]) is not None]
    return (
        len(numbered) >= max(3, len(columns) - 2)
        and [rough_number(cells[0]) for cells in numbered] == list(range(len(numbered)))
        and numbered[-1][0] not in numbered[-1][1:]
    )


def _starts_with_units(sample: list[Row]) -> bool:
    """Whether the first row has words above numbers, and nothing above the rest."""
    has_unit = False
    for top, *below in _columns(sample):
        if _numbers([cell for cell in below if not is_gap(cell)]):
            if top != "" and (top in below or re.search(r"\d\d|\b\d", str(top))):
                return False
            has_unit |= top == "-" or not is_gap(top)
        elif not _UNIT.fullmatch(str(top)):
            return False
    return has_unit and len(sample[0][1]) > 1


def _used_span(rows: list[Sequence[Cell]], width: int) -> slice:
    """The columns between the empty margins. Without a header, only the right one is trimmed."""
    columns = islice(zip_longest(*rows, fillvalue=""), width)
    used = [index for index, cells in enumerate(columns) if any(cell != "" for cell in cells)]
    return slice(used[0] if filled(rows[0]) else 0, used[-1] + 1)


def _looks_like_totals(cells: Sequence[Cell]) -> bool:
    if str(tidy(cells[0])).lower() not in _TOTALS:
        return False
    sums = filled(cells[1:])
    return bool(sums) and all(rough_number(cell) is not None for cell in sums)
