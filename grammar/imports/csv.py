"""A base from the table that `mofn export` writes, also after a spreadsheet has saved it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

from mofn.grammar.export.csv import COLUMNS
from mofn.grammar.export.text import unguard_cell
from mofn.grammar.linking import parse_file
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MAX_TEXT_BYTES, MofnError, listed, quoted
from mofn.kb.protocol import KINDS, filled

_HEADER = re.compile(  # a line with the title "kind", and its first separator
    r'^(?=.*?(?<![^,;|\t\n])[ "]*+kind[ "]*+(?:[,;|\t]|$)).*?([,;|\t])',
    re.IGNORECASE | re.MULTILINE,
)
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')


def from_csv(text: str, source: str) -> KnowledgeBase:
    """Each row becomes that line of a rule file, so that the parser's errors name the row."""
    header = _HEADER.search(text)
    rows = _rows(text[header.start() :], header[1], source) if header else iter([[]])
    titles = [title if title[:1] == "[" else title.lower() for title in next(rows)]
    if header is None or not {*COLUMNS} - {"comment"} <= {*titles}:
        raise MofnError(
            f"{source} is not a table of rules, which has the columns {listed(COLUMNS)}. "
            "For a table of examples, use mofn learn."
        )
    if stray := [title for title in titles if title not in ("", *COLUMNS) and title[0] != "["]:
        raise MofnError(f"{source} has the column {quoted(stray[0])}; a note's is titled [name].")
    lines = [""] * (1 + text.count("\n", 0, header.start()))
    above = len(lines)
    for row in rows:
        try:
            lines.append(_line(titles, row, decimal_comma=header[1] != ","))
        except MofnError as error:
            raise MofnError(f"{source}, row {len(lines) + 1}: {error}") from None
    kb = parse_file("\n".join(lines), source, includes=False)
    return KnowledgeBase(kb.statements[above:])


def _rows(text: str, separator: str, source: str) -> Iterator[list[str]]:
    usual = csv.field_size_limit(MAX_TEXT_BYTES)  # a long rule passes Python's own limit
    try:
        rows = list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise MofnError(f"{source} is not a CSV file: {error}.") from None
    finally:
        csv.field_size_limit(usual)
    return ([unguard_cell(cell.strip()).replace("\n", " ") for cell in row] for row in rows)


def _line(titles: Sequence[str], row: Sequence[str], *, decimal_comma: bool) -> str:
    if any(cell and (at >= len(titles) or not titles[at]) for at, cell in enumerate(row)):
        raise MofnError("A cell stands under no column; is a body with commas not in quotes?")
    pairs = [(title, cell) for title, cell in zip(titles, row, strict=False) if cell]
    notes = [f"{t[1:-1]}={_plain(cell, decimal_comma)}" for t, cell in pairs if t[0] == "["]
    cells = dict.fromkeys(COLUMNS, "") | {title: cell for title, cell in pairs if title[0] != "["}
    kind, comment = cells.pop("kind").lower() or "comment", cells.pop("comment")
    templates = {statement.keyword: statement.template for statement in KINDS.values()}
    if kind not in templates:
        raise MofnError(f"The kind is {quoted(kind)}, and not one of {listed(templates)}.")
    cells["number"] = _plain(cells["number"], decimal_comma)
    cells["notes"] = f"[{', '.join(notes)}]" if notes else ""
    for column, cell in cells.items():
        if cell and f"{{{column}}}" not in templates[kind]:
            raise MofnError(f"A row of the kind {kind} has no {column}, but it is {quoted(cell)}.")
        if "#" in _QUOTED.sub("", cell):  # as in #DIV/0!, it would make a comment of the rest
            raise MofnError(f"The {column} is {quoted(cell)}, but only a comment may hold a #.")
    statement = filled(templates[kind], cells)
    return f"{statement} {'#' * (comment[:1] not in ('', '#'))}{comment}".strip()


def _plain(cell: str, decimal_comma: bool) -> str:
    """A number or a truth value as a spreadsheet may have respelled it."""
    if decimal_comma and re.fullmatch(r"[-+]?\d+,\d+([eE][-+]?\d+)?", cell):
        return cell.replace(",", ".")
    return cell.lower() if cell.lower() in ("true", "false") else cell
