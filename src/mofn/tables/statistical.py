"""The files of SAS, Stata and SPSS, through pyreadstat."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from mofn.engine.data.cells import spelled
from mofn.engine.data.columns import cell_text
from mofn.kb.errors import quoted
from mofn.kb.variables import Number, Variable
from mofn.kb.words import NO, YES
from mofn.tables.grid import check_names, chunk_rows, without_codes
from mofn.tables.source import TableFile

_MARKS = {
    "sav": rb"\$FL[23]",
    "dta": rb"<stata_dta>|[h-s][\x01\x02]\x01\x00",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}


def statistical_kind(head: bytes) -> str | None:
    return next((kind for kind, mark in _MARKS.items() if re.match(mark, head)), None)


def statistical_frames(source: TableFile, stream: BinaryIO, kind: str) -> Iterator[pd.DataFrame]:
    """Frames with labels for coded values and gaps for missing codes. `source` gets the rest."""
    readstat = source.library("pyreadstat", "stats")
    options = {"encoding": source.encoding, "dates_as_pandas_datetime": True}
    options |= {"user_missing": True} if kind == "sav" else {}
    try:
        table, meta = getattr(readstat, f"read_{kind}")(io.BytesIO(stream.read()), **options)
        labels = meta.value_labels
        if kind == "sas7bdat" and (catalog := _catalog(Path(source.path))):
            labels = readstat.read_sas7bcat(catalog, encoding=source.encoding)[1].value_labels
    except (readstat.ReadstatError, readstat.PyreadstatError, ValueError) as error:
        raise source.error(
            f"it is a damaged SAS, Stata or SPSS file ({quoted(error)}), or needs --encoding."
        ) from None
    check_names(source, list(table.columns))
    known = source.variables(table)
    for name, column in table.items():
        ranges = meta.missing_ranges.get(name, [])
        for own in ranges:
            column = column.mask(column.between(own["lo"], own["hi"]))
        if meta.readstat_variable_types[name] == "float":  # or 0.7 would fall short of its cut
            column = column.astype("float32")
        codes = [cell_text(own["lo"]) for own in ranges if own["lo"] == own["hi"]]
        source.attributes[name] = {"label": meta.column_names_to_labels.get(name), "missing": codes}
        column = without_codes(column, source.codes(known.get(name)))
        named = labels.get(meta.variable_to_label.get(name), {})
        if _takes_labels(known.get(name), named):
            column = _labelled(source, column, named, meta.variable_measure.get(name) == "ordinal")
        table[name] = column
    step = chunk_rows(table.shape[1])
    for start in range(0, len(table) or 1, step):
        yield table.iloc[start : start + step].copy()


def _takes_labels(variable: Variable | None, labels: dict[Any, str]) -> bool:
    """A base that knows none of a column's labels was made for its codes."""
    if variable is None or isinstance(variable, Number):
        return variable is None
    values = getattr(variable, "values", YES | NO)
    return not set(map(spelled, values)).isdisjoint(map(spelled, labels.values()))


def _catalog(path: Path) -> Path | None:
    """SAS keeps value labels in a file of their own."""
    files = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    return next(filter(Path.is_file, files), None)


def _labelled(
    source: TableFile, column: "pd.Series[Any]", labels: dict[Any, str], is_ordered: bool
) -> "pd.Series[Any]":
    """A column as its labels if most of its values have one, in the order of their codes."""
    values = set(column.dropna().unique())
    named = sorted(values & labels.keys())
    if 2 * len(named) <= len(values):
        if named and column.dtype.kind != "O":  # such as an age of 99 for "Refused"
            code = f"{cell_text(named[-1])} means {quoted(labels[named[-1]])}"
            source.note(f"{quoted(column.name)} stays a number, though {code} (see --missing)")
        return column
    texts = {code: labels.get(code, "").strip() or cell_text(code) for code in sorted(values)}
    dtype = pd.CategoricalDtype(list(dict.fromkeys(texts.values())), is_ordered)
    return column.map(texts).astype(dtype)
