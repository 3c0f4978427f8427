"""Decisions for a table, and a table file of any length through a base, a piece at a time."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import pandas as pd

from mofn.engine.data.drift import warn_of_drift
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
    Rows,
    Undeclared,
    as_table,
    match_columns,
    no_input_column,
    warn_of_near_misses,
    warn_of_undeclared,
)
from mofn.engine.inference.batch import infer_rows
from mofn.engine.inference.options import Options
from mofn.engine.inference.query import asked_keys
from mofn.engine.inference.response import chunks, tied_nodes
from mofn.engine.inference.row_evidence import distinct_rows
from mofn.engine.progress import progress_bar
from mofn.engine.queries.decide import Decider
from mofn.kb.base import KnowledgeBase, checked_base
from mofn.kb.circuit import circuit_of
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
    keys = checked_base(kb).outputs if atoms is None else asked_keys(kb, atoms)
    if not keys:
        raise MofnError("The base has no rules and no output, so there is nothing to infer.")
    own = {f.name: options.pop(f.name) for f in fields(Options) if f.name in options}
    inference, constants = Options(**own), _as_cells(kb, evidence or {})
    derived = resolve_atoms(kb, given)

    def answer(rows: pd.DataFrame, undeclared: Undeclared) -> pd.DataFrame:
        known = [*derived, *constants]
        return infer_rows(kb, rows, inference, undeclared, atoms=keys, given=known, gaps=gaps)

    run = _Run(kb, answer, resolve_atoms(kb, keys), keep, gaps, derived, constants)
    return run.results(TableFile(path=path, kb=kb, **options), progress)


def decide(
    kb: KnowledgeBase,
    rows: Rows | StrPath,
    *,
    target: str | None = None,
    reasons: int = 3,
    min_confidence: float | None = None,
    keep: str | Sequence[str] = (),
    gaps: Gaps = "auto",
) -> pd.DataFrame:
    """A decision for each row, with its probability and the reasons for it.

    Args:
        kb: the rule base.
        rows: as for `infer_table`, or the path of a table. Ids and labels may be left in.
        target: the output or head to decide, if there are several.
        reasons: how many reasons to give.
        min_confidence: give no decision that is less probable than this.
        keep: columns to carry into the result.
        gaps: as for `infer_table`.

    Returns:
        A DataFrame with the kept columns and these:

        - `decision`: as `predict`. It is missing below `min_confidence`, and where it is not
          settled and rests on priors that the base does not state.
        - `probability`: of that decision.
        - `settled`: True only if no values of the unknown inputs could change it.
        - `points`: the count, if there is a single rule and the row settles all its members.
        - `reason_1`...: the known inputs that contribute most to the decision, the strongest
          first. An input's contribution is its points less its mean points under the priors.
        - `mean`, `low`, `high`: of a numeric output, the mean and the 10% and 90% points.

    Raises:
        MofnError: as `infer_table` does, or the base has several conclusions and none is named.

    Example:
        >>> import mofn
        >>> kb = mofn.loads("3.0: flu <-> 3 of {cough, 2*temp>38, aches}")
        >>> mofn.decide(kb, {"temp": [39], "cough": [True], "aches": [False]}).round(2).T
                                    0
        decision                 True
        probability              0.82
        settled                  True
        points                    3.0
        reason_1     temp is above 38
        reason_2         cough is yes
        reason_3                 <NA>
    """
    decider = Decider(kb, target, reasons, min_confidence, gaps)
    if isinstance(rows, str | os.PathLike):
        pieces = list(decide_file(decider, rows, keep))
        result = pd.concat(pieces, ignore_index=True)
    else:
        pieces = [result := decide_rows(decider, rows)]
        if keep:
            table = as_table(rows)
            result = _beside(pd.DataFrame() if table is None else table, keep, result)
    result.attrs = pieces[-1].attrs
    return result


def decide_rows(decider: Decider, rows: Rows) -> pd.DataFrame:
    undeclared: Undeclared = Counter()
    result = decider(rows, undeclared)
    warn_of_undeclared(undeclared)
    warn_of_drift(decider.kb, rows, decider.gaps)
    return result


def decide_file(
    decider: Decider,
    path: StrPath,
    keep: str | Sequence[str],
    progress: bool = False,
    **reading: Any,
) -> Iterator[pd.DataFrame]:
    """As `infer_file`, for decisions."""
    run = _Run(decider.kb, decider, decider.keys, keep, decider.gaps)
    return run.results(TableFile(path=path, kb=decider.kb, **reading), progress)


def _beside(table: pd.DataFrame, keep: str | Sequence[str], result: pd.DataFrame) -> pd.DataFrame:
    """Some columns of a table, followed by its results."""
    kept = table[columns_named(table.columns, keep)]
    for name in kept.columns.intersection(result.columns):
        raise MofnError(f"The column {quoted(name)} has the name of a result. Rename it.")
    repeating = dict.fromkeys(kept.select_dtypes("category").columns, object)
    return pd.concat([kept.astype(repeating), result], axis=1)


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
    """A stream of rows through `answer`, whose results depend on what the atoms in `keys` do."""

    kb: KnowledgeBase
    answer: Callable[[pd.DataFrame, Undeclared], pd.DataFrame]
    keys: Sequence[str]
    keep: str | Sequence[str]
    gaps: Gaps
    given: Sequence[str] = ()
    constants: dict[str, Any] = field(default_factory=dict)
    _attrs: dict[Any, Any] = field(default_factory=dict)
    _undeclared: Undeclared = field(default_factory=Counter)
    _supplied: set[str] = field(default_factory=set)

    def results(self, source: TableFile, progress: bool) -> Iterator[pd.DataFrame]:
        marks, count, percent = DecimalMarks(source), 0, 0
        size = max(256, _MOST_CELLS // len(self.keys))
        with progress_bar("Reading rows", 100, enabled=progress) as advance:
            for frame in table_frames(source):
                frame.index = pd.RangeIndex(count + 1, count + 1 + len(frame))
                rows = self._evidence(marks.respell(frame, variables_named(self.kb, frame.columns)))
                for part in chunks(len(rows) if count else max(1, len(rows)), size):
                    result = _beside(frame[part], self.keep, self._infer(rows[part]))
                    result.attrs = self._attrs
                    yield result
                if not count and rows.columns.isin([*self.kb.variables, *self.kb.inputs]).any():
                    warn_of_drift(self.kb, rows, self.gaps)
                count += len(frame)
                advance(int(100 * source.done()) - percent)
                percent = int(100 * source.done())
        source.warn_of_notes()
        warn_of_undeclared(self._undeclared)
        warn_of_absent_inputs(self.kb, self._supplied | self._unread_inputs())

    def _unread_inputs(self) -> set[str]:
        """Those that no result depends on, so that nobody misses their columns."""
        circuit = circuit_of(self.kb)
        keys = resolve_atoms(self.kb, [*self.keys, *self.given, *self.constants])
        read = set(circuit.cone(tied_nodes(circuit, map(circuit.nodes.__getitem__, keys))))
        return {group.variable.name for group in circuit.inputs if read.isdisjoint(group.nodes)}

    def _infer(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The results, worked out once for all rows that are alike."""
        kb, inputs = self.kb, {variable.name for variable in self.kb.input_variables}
        forwards = not kb.constraints and inputs >= {variable_name(kb, n) for n in self.constants}
        if len(rows) < _FEWEST_TO_GROUP or not forwards or not inputs >= set(rows.columns):
            return self._infer_each(rows, self._undeclared)
        firsts, groups = distinct_rows(kb, rows, self.keys, self.gaps, self._undeclared)
        return self._infer_each(rows.iloc[firsts], Counter()).iloc[groups].set_axis(rows.index)

    def _infer_each(self, rows: pd.DataFrame, undeclared: Undeclared) -> pd.DataFrame:
        rows = pd.concat([rows, pd.DataFrame(self.constants, rows.index)], axis=1)
        size, results = max(256, _MOST_CELLS // len(self.kb.inputs)), []
        for part in chunks(max(1, len(rows)), size):
            results.append(self.answer(rows[part], undeclared))
            attrs = results[-1].attrs
            less_precise = attrs.get("stderr", 0) > self._attrs.get("stderr", 0)
            if less_precise or self._attrs.get("exact", True):
                self._attrs = self._attrs | attrs
        return pd.concat(results)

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
