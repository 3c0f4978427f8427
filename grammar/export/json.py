"""A base as versioned JSON, one statement a line. `mofn.load` reads it back."""

import json
from typing import Any

from mofn.kb.base import KnowledgeBase
from mofn.kb.spelling import printable_json

FORMAT = "mofn-rules"


def to_json(kb: KnowledgeBase) -> str:
    lines = ",\n".join(f"    {_dumped(statement.to_record())}" for statement in kb.statements)
    head = f'{{\n  "format": "{FORMAT}",\n  "version": {kb.format},\n  "statements": [\n'
    return f"{head}{lines}\n  ]\n}}\n"


def _dumped(record: dict[str, Any]) -> str:
    """JSON that is also safe inside a script element, with letters of any script left readable."""
    text = json.dumps(record, ensure_ascii=False).replace("</", "<\\/").replace("<!", "\\u003c!")
    return printable_json(text)
