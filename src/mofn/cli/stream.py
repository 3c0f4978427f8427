"""`mofn infer --rows`: a table of any length in, a row of confidences out for each of its rows."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import mofn
from mofn.cli.output import note
from mofn.grammar.export.text import guard_cell
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError
from mofn.kb.files import writing

_NEEDS_QUOTES = re.compile('[,;\t"\r\n]')


def stream_rows(
    kb: KnowledgeBase,
    path: str,
    reading: Mapping[str, Any],
    *,
    output: str | None = None,
    as_json: bool = False,
    **options: Any,
) -> None:
    """Write the results of `infer_file` as CSV or JSON, to a file or to standard output."""
    output = None if output == "-" else output
    suffix = Path(output or "").suffix.lower()
    if suffix in (".xlsx", ".xls", ".parquet", ".arff", ".gz"):
        raise MofnError(f"Results are written as .csv, .tsv or .json, not as {suffix}.")
    watched = output is not None or not sys.stdout.isatty()  # or the rows are the progress
    attrs: dict[Any, Any] = {}

    def results() -> Iterator[pd.DataFrame]:
        for frame in mofn.infer_file(kb, path, progress=watched, **reading, **options):
            attrs.update(frame.attrs)
            yield frame

    if as_json or suffix == ".json":
        texts = _json(results(), attrs)
    else:
        texts = _csv(results(), "\t" if suffix == ".tsv" else ",")
    with nullcontext(sys.stdout.buffer) if output is None else writing(output) as file:
        for text in texts:
            file.write(text.encode(errors="backslashreplace"))
        file.flush()
    if not attrs["exact"]:
        error = attrs.get("stderr")
        reason = attrs["note"] if error is None else f"standard error up to {error:.2g}"
        advice = "; --method best avoids that" * (attrs["method"] == "layered")
        note(f"Method {attrs['method']}, approximate: {reason}{advice}.")


def _csv(results: Iterable[pd.DataFrame], separator: str) -> Iterator[str]:
    for number, frame in enumerate(results):
        if not number:
            yield separator.join(map(_csv_cell, frame.columns)) + "\n"
        ends = [separator] * (frame.shape[1] - 1) + ["\n"]
        columns = (
            _texts(c, _csv_cell, "", end) for (_, c), end in zip(frame.items(), ends, strict=True)
        )
        yield "".join(np.column_stack(list(columns)).ravel().tolist())


def _json(results: Iterable[pd.DataFrame], attrs: Mapping[str, Any]) -> Iterator[str]:
    """One object; how the rows were answered comes last, since only then is it known."""
    opening = '{"rows": [\n'
    for frame in filter(len, results):
        keys = [f"{json.dumps(name)}: " for name in frame.columns]
        columns = [_texts(column, _json_cell, "null") for _, column in frame.items()]
        rows = (", ".join(map(str.__add__, keys, row)) for row in zip(*columns, strict=True))
        yield opening + ",\n".join(f"{{{row}}}" for row in rows)
        opening = ",\n"
    how = {name: attrs[name] for name in ("method", "exact", "note", "stderr") if name in attrs}
    yield f"{opening.removeprefix(',')}], {json.dumps(how)[1:]}\n"


def _texts(
    column: pd.Series[Any], spell: Callable[[Any], str], gap: str, end: str = ""
) -> NDArray[np.object_]:
    """A column as text; each distinct cell is spelled once."""
    codes, cells = pd.factorize(column)
    spell = repr if column.dtype.kind == "f" and np.isfinite(cells).all() else spell
    return np.array([text + end for text in (*map(spell, cells.tolist()), gap)], object)[codes]


def _csv_cell(cell: object) -> str:
    text = str(cell)
    if text.isalnum():
        return text
    text = guard_cell(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _json_cell(cell: object) -> str:
    return json.dumps(cell if isinstance(cell, int | str) else str(cell))
