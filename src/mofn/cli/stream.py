"""`decide` and `infer --rows`: a table of any length in, and a row out for each of its rows."""

from __future__ import annotations

import json
import re
import sys
import warnings
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from io import BufferedReader
from pathlib import Path
from typing import Any, cast

import click
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mofn.cli import options as flags
from mofn.cli.options import COUNT, option
from mofn.cli.output import note
from mofn.engine.data.names import names_of
from mofn.engine.data.rows import Rows
from mofn.engine.queries.decide import Decider
from mofn.grammar.export.text import guard_cell
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError, MofnWarning, listed, quoted
from mofn.kb.files import writing
from mofn.streaming import decide_file, decide_rows

_NEEDS_QUOTES = re.compile('[,;\t"\r\n]')


@click.command()
@flags.rules_argument
@click.argument("table", required=False)
@option("--rows TABLE", "The same as TABLE, as in mofn infer.")
@option("--target NAME", "The output or head, if there are several.")
@option("--reasons N", "How many reasons to give.", COUNT, default=Decider.reasons)
@option("--min-confidence P", "Give no decision that is less probable.", click.FloatRange(0, 1))
@option("--keep COLUMN ...", "Carry a column through.")
@flags.gaps_option("Read blanks as unknown, even where there is a state ?, or as no.")
@flags.json_option
@flags.output_option("Write to a file.")
@flags.table_options
def decide_command(kb: KnowledgeBase, as_json: bool, output: str | None, **options: Any) -> None:
    """Give each row's decision, with its probability and reasons.

    Without a TABLE it reads standard input. JSON objects that arrive there, one a line, are each
    answered at once by a line of JSON.

    \b
      mofn decide loans.rules applicants.csv --keep id
      echo '{"income": 52, "employed": true}' | mofn decide loans.rules
    """
    path, *others = [*filter(None, map(options.pop, ("table", "rows")))] or ["-"]
    if others or (path == "-" and sys.stdin.isatty()):
        raise click.UsageError("Give one table, or pipe rows in.")
    keep = options.pop("keep")
    decider, stdin = Decider(kb, **options), cast("BufferedReader", sys.stdin.buffer)
    if path != "-" or not stdin.peek().removeprefix(BOM_UTF8).lstrip().startswith(b"{"):
        how = {**flags.table_flags(), "progress": shows_progress(output)}
        frames = decide_file(decider, path, keep, **how)
        write_rows(map(_with_whole_points, frames), output, as_json)
    elif output in (None, "-"):
        for line in filter(bytes.strip, stdin):
            click.echo(json.dumps(_answer_to(line, decider, keep)))
    else:
        raise click.UsageError("Lines of JSON are answered on standard output, not by --output.")


def _with_whole_points(decisions: pd.DataFrame) -> pd.DataFrame:
    return decisions.astype({"points": "Int64"})


def _answer_to(line: bytes, decider: Decider, keep: Sequence[str]) -> dict[str, Any]:
    """The kept keys, and then the decision and any warnings, or the error."""
    answer: dict[Any, Any] = {}
    try:
        pairs = json.loads(line, object_pairs_hook=tuple)  # a dict would hide a repeated key
        if not isinstance(pairs, tuple):
            raise MofnError("Each line must hold one JSON object.")
        whole = json.loads(line, parse_constant=lambda _: None)  # JSON has no NaN to answer with
        find = names_of(decider.kb).find
        kept = (key for keys in keep for key in ([keys] if keys in whole else keys.split(",")))
        answer = {key: whole.get(key) for key in kept}
        for key, value in pairs:
            if isinstance(value, tuple | list) and find(key):
                raise MofnError(f"{quoted(key)} must be a number, a text, true, false or null.")
        plain = [(key, value) for key, value in pairs if not isinstance(value, tuple | list)]
        row: Rows = pd.DataFrame([[x for _, x in plain]], [1], [key for key, _ in plain], object)
        if not any(names_of(decider.kb).find_columns(list(whole))):
            if strange := [key for key in whole if key not in answer]:
                raise MofnError(f"None of the keys ({listed(strange, 4)}) is an input.")
            row = np.full((1, len(decider.kb.inputs)), np.nan)  # nothing is known
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", MofnWarning)
            found = _with_whole_points(decide_rows(decider, row)).astype(object).iloc[0]
    except (MofnError, ValueError, RecursionError) as error:
        cause = "" if isinstance(error, MofnError) else "This line is not valid JSON: "
        return answer | {"error": cause + str(error).removeprefix("Row 1: ")}
    answer |= found.where(found.notna(), None).to_dict()
    return answer | ({"warnings": [str(warning.message) for warning in caught]} if caught else {})


def shows_progress(output: str | None) -> bool:
    """Rows that appear on the terminal are their own progress."""
    return output not in (None, "-") or not sys.stdout.isatty()


def write_rows(frames: Iterable[pd.DataFrame], output: str | None, as_json: bool) -> None:
    """Write results as CSV or JSON, to a file or to standard output."""
    output = None if output == "-" else output
    suffix = Path(output or "").suffix.lower()
    if suffix in (".xlsx", ".xls", ".parquet", ".arff", ".gz"):
        raise MofnError(f"Results are written as .csv, .tsv or .json, not as {suffix}.")
    attrs: dict[Any, Any] = {}

    def results() -> Iterator[pd.DataFrame]:
        for frame in frames:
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
        advice = "; infer --method best avoids that" * (attrs["method"] == "layered")
        note(f"Method {attrs['method']}, approximate: {reason}{advice}.")


def _csv(results: Iterable[pd.DataFrame], separator: str) -> Iterator[str]:
    for number, frame in enumerate(results):
        if not number:
            yield separator.join(map(_csv_cell, frame.columns)) + "\n"
        ends = [separator] * (frame.shape[1] - 1) + ["\n"]
        pairs = zip(frame.items(), ends, strict=True)
        columns = [_texts(column, _csv_cell, "", end) for (_, column), end in pairs]
        yield "".join(np.column_stack(columns).ravel().tolist())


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
