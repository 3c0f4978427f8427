"""Wherever a function takes rows, it takes the path of a table file too."""

import os
from typing import Any

from mofn.engine.data.cells import one_or_several
from mofn.engine.data.rows import Rows
from mofn.kb.base import checked_base
from mofn.kb.files import StrPath
from mofn.tables.reader import read_table


def opened(rows: Rows | StrPath | None, target: object, kb: object = None, **reading: Any) -> Any:
    """The table in a file, with the target's cells as they are written; other rows as they are."""
    if not isinstance(rows, str | os.PathLike):
        return rows
    written: list[Any] = [*one_or_several(reading.pop("categories", None) or ())]
    written += [target] if isinstance(target, str | int) else []
    base = None if kb is None else checked_base(kb)
    return read_table(rows, kb=base, categories=written, **reading)
