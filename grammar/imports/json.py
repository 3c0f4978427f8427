"""A base from the JSON that `mofn export` writes."""

import json
from typing import Any

from mofn.grammar.builder import FORMATS
from mofn.grammar.errors import ParseError
from mofn.grammar.export.json import FORMAT
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import LimitError, MofnError, quoted
from mofn.kb.protocol import Statement, checked_field


def from_json(text: str, source: str) -> KnowledgeBase:
    document = _document(text.removeprefix("\ufeff"), source)
    statements = []
    for index, record in enumerate(checked_field(document.get("statements"), list, "statements")):
        try:
            statements.append(Statement.from_record(record))
        except MofnError as error:
            raise type(error)(f"{source}: statements[{index}]: {error}") from None
    kb = KnowledgeBase(statements)
    if kb.format > document["version"]:
        raise MofnError(f'What {source} says needs "version": {kb.format}.')
    return kb


def _document(text: str, source: str) -> dict[str, Any]:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise ParseError.at(error.pos, text, source, f"This is not JSON: {error.msg}.") from None
    except (RecursionError, ValueError):
        raise LimitError(f"{source} is nested too deeply, or has an endless number.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise MofnError(f'{source} is JSON, but not a base: it lacks "format": "{FORMAT}".')
    if document.get("version") not in FORMATS:
        version = quoted(document.get("version"))
        raise MofnError(f"This mofn reads JSON versions 1 to 3, not {version}.")
    return document
