"""HTML for notebooks. All text is escaped, and no colour assumes a light theme."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import groupby, islice

from mofn.kb.protocol import Statement, Vocabulary, lead_and_body
from mofn.kb.spelling import split_key

_MOST_ROWS = 30
_LONGEST_CELL = 400
_CELL = 'style="text-align:left;vertical-align:top"'


def code_html(text: str) -> str:
    """Text in a code element, which also keeps MathJax away from dollar signs."""
    return f'<code style="white-space:pre-wrap;background:none;color:inherit">{escape(text)}</code>'


def statements_html(caption: str, statements: Sequence[Statement], base: Vocabulary) -> str:
    titles = ["head", "body", "notes"][: 2 + any(statement.notes for statement in statements)]
    rows = (map(_cell, _columns(statement, base)[: len(titles)]) for statement in statements)
    return _table(caption, titles, rows, len(statements))


def confidences_html(
    caption: str, confidences: Mapping[str, float], stderr: Mapping[str, float] | None
) -> str:
    """A bar for each atom: the conclusions first, and a variable's atoms in their own order."""
    variables = groupby(confidences.items(), key=lambda item: split_key(item[0])[0])
    rows = (
        [_cell(key), _cell(f"{p:.6g}" + (f" ± {stderr[key]:.1g}" if stderr else "")), _bar(p)]
        for atoms in reversed([list(atoms) for _, atoms in variables])
        for key, p in atoms
    )
    return _table(caption, ["atom", "confidence", ""], rows, len(confidences))


def _columns(statement: Statement, base: Vocabulary) -> list[str]:
    lead, body = lead_and_body(statement, base)
    return [lead, " ".join(body), ", ".join(f"{k}={note}" for k, note in statement.notes.items())]


def _cell(text: str) -> str:
    return code_html(text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + " ...")


def _bar(confidence: float) -> str:
    filled = f'<div style="width:{confidence:.1%};height:0.8em;background:#16a07f"></div>'
    return f'<div style="width:10em;margin-top:0.3em;background:#8883">{filled}</div>'


def _table(caption: str, titles: Sequence[str], rows: Iterable[Iterable[str]], count: int) -> str:
    """The first of `count` rows of HTML cells, under a caption."""
    head = "".join(f"<th {_CELL}>{title}</th>" for title in titles)
    lines = ("".join(f"<td {_CELL}>{cell}</td>" for cell in row) for row in rows)
    body = "".join(f"<tr>{line}</tr>" for line in islice(lines, _MOST_ROWS))
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>" if count else ""
    rest = f"<p>... and {count - _MOST_ROWS:,} more</p>" if count > _MOST_ROWS else ""
    return f"<div><p>{escape(caption)}</p>{table}{rest}</div>"
