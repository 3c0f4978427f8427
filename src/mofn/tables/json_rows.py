"""Rows as JSON: a list of objects, one object a line, a single object, or an object of columns."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pandas as pd

from mofn.kb.errors import quoted
from mofn.tables.grid import as_cell, chunk_rows, frames
from mofn.tables.source import MAX_CELLS, MAX_DOCUMENT_BYTES, TableFile

Record = dict[str, Any]


def looks_like_json(text: str) -> bool:
    return re.match(r'\s*(\[\s*)?\{\s*["}]', text) is not None


def json_frames(source: TableFile, lines: Iterator[str]) -> Iterator[pd.DataFrame]:
    """Frames of the rows. Each has the keys seen so far; a key that a row lacks is a gap."""
    records = _records(source, lines)
    names: dict[str, None] = {}
    while chunk := list(islice(records, chunk_rows(max(50, len(names))))):
        for record in chunk:
            if not isinstance(record, dict):
                raise source.error(f"each row must be a JSON object, not {quoted(record)}.")
            names.update(dict.fromkeys(record))
        if len(names) * len(chunk) > MAX_CELLS:
            raise source.past_limit(f"{MAX_CELLS:,} cells")
        if names:
            rows = ([as_cell(record.get(name)) for name in names] for record in chunk)
            yield from frames(source, [name.strip() for name in names], rows)
    if not names:
        raise source.error("the table is empty.")


def _records(source: TableFile, lines: Iterator[str]) -> Iterator[Record]:
    """One object a line, if the first of several lines holds a whole one; else one document."""
    numbered = ((line, text) for line, text in enumerate(lines, start=1) if text.strip())
    first = list(islice(numbered, 2))
    if len(first) == 2 and re.fullmatch(r"\s*\{.*\}\s*", first[0][1]):
        yield from (_parsed(source, text, line) for line, text in chain(first, numbered))
    elif first:
        document = io.StringIO()
        for text in chain((text for _, text in first), lines):
            document.write(text)
            if document.tell() > MAX_DOCUMENT_BYTES:
                limit = f"{MAX_DOCUMENT_BYTES >> 20} MiB for one JSON document"
                raise source.past_limit(f"{limit}; write one row a line")
        yield from _rows_in(source, _parsed(source, document.getvalue(), first[0][0]))


def _parsed(source: TableFile, text: str, line: int) -> Any:
    def record(pairs: list[tuple[str, Any]]) -> Record:
        if len(merged := dict(pairs)) < len(pairs):
            [(twice, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise source.error(f"an object has the key {quoted(twice)} twice.")
        return merged

    try:
        return json.loads(text.rstrip(), object_pairs_hook=record)
    except json.JSONDecodeError as error:
        raise source.error(f"not valid JSON ({error.msg}).", line + error.lineno - 1) from None
    except (RecursionError, ValueError):
        raise source.past_limit("Python's JSON reader for nesting or digits") from None


def _rows_in(source: TableFile, document: Any) -> Iterable[Record]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    tables = [rows for rows in lists.values() if rows and isinstance(rows[0], dict)]
    if len(tables) == 1:
        return tables[0]
    if document and len(lists) == len(document) and not tables:
        if len(set(map(len, lists.values()))) > 1:
            raise source.error("its columns differ in length. Write a list of objects, one a row.")
        return (dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True))
    if document and all(isinstance(value, dict | list) for value in document.values()):
        raise source.error(
            "its rows cannot be told from its columns. Write a list of objects, one a row "
            "(in pandas, orient='records')."
        )
    return [document]
