"""A base as a table, one statement a row. Cells are in the rule language, so it reads back."""

import csv
import io
from collections.abc import Iterator, Mapping

from mofn.grammar.export.text import guard_cell
from mofn.grammar.printer import comment_text
from mofn.kb.base import KnowledgeBase
from mofn.kb.protocol import Note, Statement
from mofn.kb.spelling import spell_name, spell_string

COLUMNS = ("kind", "name", "arrow", "body", "number", "comment")


def to_csv(kb: KnowledgeBase) -> str:
    note_keys: list[str] = []
    rows = [
        (cells, _placed(statement.notes, note_keys))
        for statement in kb.statements
        for cells in _rows(statement, kb)
    ]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*COLUMNS, *(f"[{spell_name(key)}]" for key in note_keys)])
    for cells, notes in rows:
        row = [cells.get(column, "") for column in COLUMNS]
        writer.writerow(map(guard_cell, row + [notes.get(at, "") for at in range(len(note_keys))]))
    return text.getvalue()


def _rows(statement: Statement, kb: KnowledgeBase) -> Iterator[dict[str, str]]:
    parts = statement.parts(kb)
    first, *further = comment_text(statement).split("\n")
    cells = parts._replace(body=" ".join(parts.body), number=parts.number.removesuffix(".0"))
    yield {"kind": statement.keyword, **cells._asdict(), "comment": first}
    yield from ({"kind": "comment", "comment": line} for line in further)


def _placed(notes: Mapping[str, Note], keys: list[str]) -> dict[int, str]:
    """A rule's notes by column. A key gets a further column if that keeps the notes in order."""
    placed: dict[int, str] = {}
    start = 0
    for key, note in notes.items():
        if key not in keys[start:]:
            keys.append(key)
        start = keys.index(key, start) + 1
        placed[start - 1] = spell_string(note) if isinstance(note, str) else repr(note).lower()
    return placed
