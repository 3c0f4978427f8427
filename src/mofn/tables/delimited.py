"""Text in which a character separates the cells: CSV, TSV and their relatives."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from mofn.kb.spelling import is_number
from mofn.tables.grid import Row, frames, tidy
from mofn.tables.layout import NOT_DATA, Body, find_table
from mofn.tables.source import TableFile

# On a tie the earlier wins: a comma may be a decimal mark, and the others are rare in cells.
_SEPARATORS = "\t;|,"
_SAMPLE_LINES = 200
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[+-]?\d+(,\d+)?")
_R_HEADER = re.compile(r'"[^"]*"( "[^"]*")+\s*')
_AS_TEXT: Any = {"dtype": object, "na_filter": False, "skip_blank_lines": False}
_PLAIN = re.compile("[!-~]*")
_WORD = re.compile(r'"(?:[^"\n]|"")*+\S*|\S+', re.ASCII)


def delimited_frames(
    source: TableFile, blocks: Iterator[str], *, whole: bool
) -> Iterator[pd.DataFrame]:
    """Frames of a text. The separator, if the user gave none, is found and left in `source`.

    Unless the `whole` table is wanted, columns may come as categoricals, which are quicker.
    """
    lines = _Lines(source, blocks)
    sample = list(islice(lines, source.skip_rows or 0, (source.skip_rows or 0) + _SAMPLE_LINES))
    if sample and (hint := _EXCEL_HINT.fullmatch(sample[0])):
        source.separator = source.separator or hint[1]
        sample[0] = "\n"
    separator = source.separator = source.separator or _guess_separator(sample, source.suffix)
    if source.header is not False:
        _complete_header(sample, separator)
    lines.put_back(sample)
    body, start = find_table(source, lines.rows(separator, to_the_end=True), ragged=False)
    yield from frames(source, body.names, body.cells(chain(start, lines.rows(separator))))
    for block in blocks:
        lines.count += block.count("\n") + (not block.endswith("\n"))
        if (frame := _parsed_if_clean(block, separator, body)) is not None:
            yield frame.astype(object) if whole else frame
        else:
            lines.put_back(list(io.StringIO(block)))
            yield from frames(source, body.names, body.cells(lines.rows(separator)))
    body.note_skipped()


def _parsed_if_clean(block: str, separator: str, body: Body) -> pd.DataFrame | None:
    """A block of full rows of data, through pandas, which is far quicker than a row at a time."""
    width, mark, data = len(body.names), re.escape(separator), block.encode()
    if not 1 < width == len(body.header) or separator == " " or not separator.isascii():
        return None
    if '"' in block:
        cell = rf'(?:(?:"[^"\0]*+")++|[^{mark}"\n\0]*+)'
        is_clean = bool(re.fullmatch(rf"(?:{cell}(?:{mark}{cell}){{{width - 1}}}+\n)*+", block))
    else:
        row = f"{separator * (width - 1)}\n".encode()
        skeleton = data.translate(None, bytes(set(range(1, 256)) - set(row)))
        is_clean = skeleton == row * (len(skeleton) // width) and block.endswith("\n")
    if not is_clean:
        return None
    table = pd.read_csv(io.BytesIO(data), sep=separator, names=body.names, **_AS_TEXT)
    frame = pd.DataFrame({name: _tidy_categorical(column) for name, column in table.items()})
    return frame if body.is_all_data(frame) else None


def _tidy_categorical(column: "pd.Series[Any]") -> "pd.Categorical[Any]":
    codes, cells = pd.factorize(column.to_numpy())
    if not _PLAIN.fullmatch("".join(cells)):
        merged, cells = pd.factorize(np.array([tidy(cell) for cell in cells], object))
        codes = merged[codes]
    return pd.Categorical.from_codes(codes, pd.Index(cells, dtype=object))


class _Lines(Iterator[str]):
    """The lines of a text, counted. It takes a new block only when it has no line left."""

    def __init__(self, source: TableFile, blocks: Iterator[str]) -> None:
        self._source, self._blocks, self._ahead, self.count = source, blocks, deque[str](), 0

    def __next__(self) -> str:
        if not self._ahead:
            self._ahead.extend(io.StringIO(next(self._blocks)))
        self.count += 1
        return self._ahead.popleft()

    def put_back(self, lines: list[str]) -> None:
        self._ahead.extendleft(reversed(lines))
        self.count -= len(lines)

    def rows(self, separator: str, *, to_the_end: bool = False) -> Iterator[Row]:
        """The rows up to the end of the block, or of the text."""
        first = 0
        # A row runs on past its first line only inside quotes.
        lines = (_unpadded(line, separator, in_quotes=self.count > first) for line in self)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            while self._ahead or to_the_end:
                first = self.count + 1
                if (cells := next(reader, None)) is None:
                    return
                yield first, cells
        except csv.Error as error:
            long = f"a cell is past the limit of {csv.field_size_limit():,} characters, or "
            raise self._source.error(
                f"{long if 'limit' in str(error) else ''}a quote does not close at the end of its "
                "cell. Inside a quoted cell, write a quote twice.",
                first,
            ) from None


def _unpadded(line: str, separator: str, *, in_quotes: bool = False) -> str:
    """A line without the spaces between its cells that a strict reader would stop at."""
    if in_quotes:
        return _unpadded(f'"{line}', separator)[1:]
    if separator == " ":
        return " ".join(_WORD.findall(line)) + "\n"
    if '" ' not in line:
        return line
    return re.sub(rf'((?<![^{re.escape(separator)}]) *"(?:[^"]|"")*+"?) *', r"\1", line)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    """The rows of a sample, up to the first that cannot be read."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        unpadded = (_unpadded(line, separator) for line in lines)
        rows.extend(csv.reader(unpadded, delimiter=separator, skipinitialspace=True))
    return rows


def _complete_header(lines: list[str], separator: str) -> None:
    """NumPy writes the header as a comment, and R writes nothing above its row names."""
    top = next((i for i, line in enumerate(lines[1:]) if not line.startswith("# ")), 0)
    header, *rows = [cells for cells in _split(lines[top:], separator) if cells] or [[]]
    if rows and re.match("# (?!of )", lines[top]):
        names = _split([lines[top][2:]], separator)[0]
        if len(names) == len(rows[0]) and all(map(is_number, rows[0])):
            lines[top] = lines[top][2:]
    elif rows and all(len(cells) == len(header) + 1 and cells[-1] for cells in rows):
        names = [cells[0] for cells in rows]
        quoted = all(line.startswith('"') for line in lines[top:] if line.strip())
        numbered = len(rows) > 1 and names == [str(i + 1) for i in range(len(rows))]
        if lines[top].strip() and (numbered or (quoted and len(set(names)) == len(rows))):
            lines[top] = f'""{separator}{lines[top]}'


def _guess_separator(sample: list[str], suffix: str) -> str:
    """The character that splits the most lines into the same number of cells."""
    lines = [line for line in sample if line.strip() and not line.startswith(NOT_DATA)]
    if lines and _R_HEADER.fullmatch(lines[0]):
        return " "
    is_one_column = len(lines) > 1 and set(lines[0]).isdisjoint(_SEPARATORS)
    if is_one_column and all(_DECIMAL_COMMA.fullmatch(line.strip()) for line in lines[1:]):
        return ";"
    shares = {separator: _regularity(lines, separator) for separator in _SEPARATORS}
    best = max(shares, key=shares.__getitem__)
    if shares[best] < 0.5 and suffix not in (".csv", ".tsv") and _regularity(lines, " ") > 0.9:
        return " "
    return best if shares[best] else ","


def _regularity(lines: list[str], separator: str) -> float:
    widths = [len(cells) for cells in _split(lines, separator)]
    counts = Counter(width for width in widths if width > 1)
    return max(counts.values()) / len(widths) if counts else 0.0
