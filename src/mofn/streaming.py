"""A table file of any length through a base, a piece at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import pandas as pd

from mofn.engine.data.names import (
    columns_named,
    derived_names,
    resolve,
    resolve_atoms,
    variable_name,
    variables_named,
    warn_of_absent_inputs,
)
from mofn.engine.data.rows import (
    Gaps,
    Undeclared,
    match_columns,
    no_input_column,
    warn_of_near_misses,
    warn_of_undeclared,
)
from mofn.engine.inference.batch import infer_rows
from mofn.engine.inference.options import Options
from mofn.engine.inference.row_evidence import distinct_rows
from mofn.engine.progress import progress_bar
from mofn.kb.base import KnowledgeBase, checked_base
from mofn.kb.errors import MofnError, quoted
from mofn.kb.files import StrPath
from mofn.tables.numbers import DecimalMarks
from mofn.tables.reader import table_frames
from mofn.tables.source import TableFile

_MOST_CELLS = 2**22  # of input atoms or results, at a time
_FEWEST_TO_GROUP = 5_000  # rows; among fewer, finding those that are alike costs more than it saves


def infer_file(
    kb: KnowledgeBase,
    path: StrPath,
    *,
    keep: str | Sequence[str] = (),
    evidence: Mapping[Any, Any] | None = None,
    atoms: str | Sequence[str] | None = None,
    given: str | Sequence[str] = (),
    gaps: Gaps = "auto",
    progress: bool = False,
    **options: Any,
) -> Iterator[pd.DataFrame]:
    """`infer_table` for a table file of any length, with only one piece of it in memory.

    Args:
        kb: the rule base.
        path: anything that `read_table` reads.
        keep: columns to carry into the result, with their cells as they are written.
        evidence: what holds for every row, besides its cells.
        atoms, given, gaps: as for `infer_table`.
        progress: whether to show a progress bar on a terminal.
        options: the other options of `infer_table`, such as `method` and `hard`, and those of
            `read_table` that say how the file is written, such as `separator` and `missing`.

    Returns:
        DataFrames, at least one, in the order of the file. Their index counts the rows from 1, and
        their `attrs` hold for all rows so far. Warnings about the whole file follow the last.

    Raises:
        MofnError: as `read_table` and `infer_table` do, once the piece at fault is reached.

    Example:
        >>> import mofn, pathlib, tempfile
        >>> path = pathlib.Path(tempfile.mkdtemp(), "ward.csv")
        >>> _ = path.write_text("id,fever,cough\\n007,yes,yes\\n008,no,yes\\n")
        >>> for piece in infer_file(mofn.loads("flu <-> fever & cough"), path, keep="id"):
        ...     print(piece)
            id  flu
        1  007  1.0
        2  008  0.0
    """
    keys = checked_base(kb).outputs if atoms is None else resolve_atoms(kb, atoms)
    if not keys:
        raise MofnError("The base has no rules and no output, so there is nothing to infer.")
    inference = Options(
        **{f.name: options.pop(f.name) for f in fields(Options) if f.name in options}
    )
    constants = _as_cells(kb, evidence or {})
    run = _Run(kb, inference, keys, keep, resolve_atoms(kb, given), gaps, constants)
    return run.results(TableFile(path=path, kb=kb, **options), progress)


def _as_cells(kb: KnowledgeBase, evidence: Mapping[Any, Any]) -> dict[str, Any]:
    """Evidence as the cells of a row: a dict of confidences has a column for each value."""
    cells: dict[str, Any] = {}
    for name, value in ((resolve(kb, name), value) for name, value in evidence.items()):
        if isinstance(value, Mapping):
            cells |= {resolve(kb, f"{name}={key}"): share for key, share in value.items()}
        else:
            cells[name] = value
    return cells


@dataclass
class _Run:
    kb: KnowledgeBase
    options: Options
    keys: Sequence[str]
    keep: str | Sequence[str]
    given: Sequence[str]
    gaps: Gaps
    constants: dict[str, Any]
    _attrs: dict[Any, Any] = field(default_factory=dict)
    _undeclared: Undeclared = field(default_factory=Counter)
    _supplied: set[str] = field(default_factory=set)

    def results(self, source: TableFile, progress: bool) -> Iterator[pd.DataFrame]:
        marks, count, percent = DecimalMarks(source), 0, 0
        size = max(256, _MOST_CELLS // len(self.keys))
        with progress_bar("Reading rows", 100, enabled=progress) as advance:
            for frame in table_frames(source):
                frame.index = pd.RangeIndex(count + 1, count + 1 + len(frame))
                kept = self._kept_columns(frame)
                rows = self._evidence(marks.respell(frame, variables_named(self.kb, frame.columns)))
                for start in range(0, len(rows) if count else max(1, len(rows)), size):
                    part = slice(start, start + size)
                    result = pd.concat([kept[part], self._infer(rows[part])], axis=1)
                    result.attrs = self._attrs
                    yield result
                count += len(frame)
                advance(int(100 * source.done()) - percent)
                percent = int(100 * source.done())
        source.warn_of_notes()
        warn_of_undeclared(self._undeclared)
        warn_of_absent_inputs(self.kb, self._supplied)

    def _infer(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The confidences, worked out once for all rows that are alike."""
        kb, inputs = self.kb, {variable.name for variable in self.kb.input_variables}
        forwards = not kb.constraints and inputs >= {variable_name(kb, n) for n in self.constants}
        if len(rows) < _FEWEST_TO_GROUP or not forwards or not inputs >= set(rows.columns):
            return self._infer_each(rows, self._undeclared)
        firsts, groups = distinct_rows(kb, rows, self.keys, self.gaps, self._undeclared)
        return self._infer_each(rows.iloc[firsts], Counter()).iloc[groups].set_axis(rows.index)

    def _infer_each(self, rows: pd.DataFrame, undeclared: Undeclared) -> pd.DataFrame:
        rows = pd.concat([rows, pd.DataFrame(self.constants, rows.index)], axis=1)
        asked: dict[str, Any] = {"atoms": self.keys, "given": [*self.given, *self.constants]}
        size, results = max(256, _MOST_CELLS // len(self.kb.inputs)), []
        for start in range(0, max(1, len(rows)), size):
            part = rows[start : start + size]
            results.append(
                infer_rows(self.kb, part, self.options, undeclared, gaps=self.gaps, **asked)
            )
            attrs = results[-1].attrs
            less_precise = attrs.get("stderr", 0) > self._attrs.get("stderr", 0)
            if less_precise or self._attrs.get("exact", True):
                self._attrs = self._attrs | attrs
        return pd.concat(results)

    def _kept_columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        names = columns_named(frame.columns, self.keep)
        for name in set(names).intersection(self.keys):
            raise MofnError(f"The column {quoted(name)} has the name of a result. Rename it.")
        repeating = frame[names].select_dtypes("category").columns
        return frame[names].astype(dict.fromkeys(repeating, object))

    def _evidence(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The columns that are evidence, under the base's names for them."""
        kb, variables = self.kb, self.kb.input_variables
        names = [name for variable in variables for name in (variable.name, *variable.atoms)]
        names += [name for key in self.given for name in (key, variable_name(kb, key))]
        if not (columns := match_columns(names, frame, derived_names(kb))):
            raise no_input_column(variables, frame)
        in_table = {variable_name(kb, name) for name in columns}
        for name in self.constants:
            if variable_name(kb, name) in in_table:
                raise MofnError(f"{quoted(name)} is given both as evidence and in the table.")
        if not self._supplied:
            warn_of_near_misses(variables, frame, columns)
        self._supplied.update(columns, self.constants)
        return frame[[column.name for column in columns.values()]].set_axis(list(columns), axis=1)
