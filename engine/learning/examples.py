"""A table made ready for learning: its target, weights, encoding, and the rows set aside."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, cast

import numpy as np
import pandas as pd

from mofn.engine.data.augmentation import without_telling_gaps
from mofn.engine.data.cells import one_or_several
from mofn.engine.data.columns import Cells
from mofn.engine.data.controls import ClassWeight, Cuts, class_weights, given_cuts, given_gaps
from mofn.engine.data.declarations import declare
from mofn.engine.data.dummies import dummy_atoms
from mofn.engine.data.encoder import Encoder, States
from mofn.engine.data.encoding import ColumnEncoding, EncodingHints, Kind, encode_table
from mofn.engine.data.labelled import Column, Weights, is_name, labelled_rows
from mofn.engine.data.names import Names, columns_named
from mofn.engine.data.rows import Gaps, Rows, as_table
from mofn.engine.data.sampling import Sample, set_aside
from mofn.engine.learning.task import Task
from mofn.engine.numeric import Floats, Indices
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import (
    LimitError,
    MofnError,
    MofnWarning,
    check_whole,
    listed,
    quoted,
    suggestion,
)
from mofn.kb.spelling import split_key
from mofn.kb.variables import Input, Output

Columns = str | int | Iterable[str | int]

ALL = "all"
HOLDOUT = 0.2
FEWEST_ROWS = 50  # below this, rows set aside would be missed more than they would tell
MAX_ATOMS = 50_000


@dataclass(frozen=True, eq=False)
class Examples:
    """The rows of a table as an encoder's states.

    Attributes:
        table: the cells, in those columns that are read.
        task: None if there is no target.
        weights: each row's sample weight.
        by_class: the class weights.
        training, aside: the rows to learn from and those to measure on.
    """

    table: pd.DataFrame
    encoder: Encoder
    states: States
    columns: list[ColumnEncoding]
    task: Task | None
    weights: Floats
    by_class: Floats
    training: Indices
    aside: Indices
    seed: int

    @property
    def labels(self) -> Indices:
        return self.task.labels if self.task else np.zeros(len(self.weights), np.intp)

    def rows(self, which: Indices) -> Sample:
        """These rows with their sample weights."""
        return Sample.of_states(self.states[which], self.weights[which], self.labels[which])

    @cached_property
    def distinct(self) -> Sample:
        """Each distinct training row once, with the sample weight of all its copies."""
        return self.rows(self.training).merged()

    @cached_property
    def sample(self) -> Sample:
        """What is learnt from: those rows weighted by class too, or as many as a fit can use."""
        rng = np.random.default_rng(self.seed)
        weighted = self.distinct.with_class_weights(self.by_class)
        return without_telling_gaps(weighted.capped(len(self.encoder.keys), rng), rng)


def prepare(
    rows: Rows,
    target: Column | None,
    *,
    categories: Columns = (),
    numbers: Columns = (),
    ignore: Columns = (),
    cuts: Cuts | None = None,
    gaps: Gaps = "auto",
    sample_weight: Weights | None = None,
    class_weight: ClassWeight | None = None,
    holdout: float | None = None,
    theory: KnowledgeBase | None = None,
    seed: int = 0,
) -> Examples:
    """Split a table and encode its columns. No label of a row set aside steers the encoding."""
    check_whole(seed, "seed", 0)
    whole = _frame(rows)
    if target is not None and not is_name(target):
        whole, target = _with_labels(whole, labelled_rows(whole, target).label_column)
    given = labelled_rows(whole, None, sample_weight)
    table = cast("pd.DataFrame", given.rows)
    name = None if target is None else str(labelled_rows(table, target).label_column.name)
    kept = (given.weights > 0) & table.notna().any(axis=1).to_numpy()
    table, weights = (table if kept.all() else table[kept]), given.weights[kept]
    columns = _columns(table := table.reset_index(drop=True))
    own_cuts = given_cuts(cuts, columns)
    numeric = [*one_or_several(() if numbers is None else numbers), *own_cuts]
    named, rest = _asked_kinds(
        columns, {"category": categories, "number": numeric, "ignored": ignore}
    )
    columns |= {n: replace(columns[n], as_written=True) for n in named if named[n] == "category"}
    asked_gaps = given_gaps(columns, gaps)
    task = None if name is None else Task.of(columns.pop(name))
    output, labels = (task.output, task.labels) if task else (None, np.zeros(len(table), np.intp))
    share = 0 if output is None else _share_aside(holdout, labels)
    training, aside = set_aside(labels, share, np.random.default_rng(seed))
    asked = {*rest, *named, *(() if isinstance(gaps, str) else asked_gaps)}
    atoms = _dummies(table, columns.keys() - asked - {*(theory.atoms if theory else ())})
    grouped = declare(list(atoms.values()))
    names = [*(name for name in columns if name not in atoms), *(v.name for v in grouped)]
    declared, concepts = ({}, []) if theory is None else _in_theory(theory, names)
    seen = {variable.name for variable in declared.values()}
    unseen = [v for v in theory.input_variables if v.name not in seen] if theory else []
    hints = EncodingHints(
        training, labels[training], weights[training], rest | named, own_cuts, asked_gaps, declared
    )
    hints = replace(hints, quartiles=output is None)  # finer cuts would crowd a theme
    inputs = [replace(c, name=atoms[n]) if n in atoms else c for n, c in columns.items()]
    inputs = [cells for cells in inputs if cells.name not in concepts]
    encoder, states, encodings = encode_table(inputs, replace(hints, grouped=grouped), unseen)
    encodings += [ColumnEncoding(name, None, remark="the theory derives it") for name in concepts]
    _check(encoder, output, encodings, {} if isinstance(gaps, str) else asked_gaps)
    by_class = class_weights(class_weight, output, labels[training], weights[training])
    unread = {own.column for own in encodings if own.variable is None} | {name}
    table = table.loc[:, [str(label) not in unread for label in table.columns]]
    return Examples(
        table, encoder, states, encodings, task, weights, by_class, training, aside, seed
    )


def _frame(rows: Any) -> pd.DataFrame:
    if (frame := as_table(rows)) is not None:
        return frame
    try:
        return pd.DataFrame(rows.toarray() if hasattr(rows, "toarray") else rows).add_prefix("x")
    except (TypeError, ValueError):
        raise MofnError(f"Expected a DataFrame, an array or a path, not {quoted(rows)}.") from None


def _with_labels(table: pd.DataFrame, labels: pd.Series[Any]) -> tuple[pd.DataFrame, str]:
    """The table with the labels as a last column, and the name of that."""
    name = labels.name if isinstance(labels.name, str) else "class"
    while name in table.columns:
        name += "_"
    return table.assign(**{name: labels.array}), name


def _columns(table: pd.DataFrame) -> dict[str, Cells]:
    names = [str(label) for label in table.columns]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise MofnError(f"The table has two columns named {quoted(twice)}.")
    if len(table) < 2:
        raise MofnError(f"Learning needs at least two rows, and the table has {len(table)}.")
    return {
        name: Cells(name, column) for name, (_, column) in zip(names, table.items(), strict=True)
    }


def _dummies(table: pd.DataFrame, free: Collection[str]) -> dict[str, str]:
    """The atom of each dummy column, but for the sets of which an option names any column."""
    atoms = dummy_atoms(table)
    spoken_for = {split_key(atom)[0] for column, atom in atoms.items() if column not in free}
    return {column: atom for column, atom in atoms.items() if split_key(atom)[0] not in spoken_for}


def _asked_kinds(
    columns: Mapping[str, Cells], asked: Mapping[Kind, object]
) -> tuple[dict[str, Kind], dict[str, Kind]]:
    """The kinds of the columns that were named, and those that `all` gives."""
    kinds: dict[str, Kind] = {}
    rest: dict[str, Kind] = {}
    for kind, wanted in asked.items():
        for label in one_or_several(() if wanted is None else wanted):
            if label == ALL and ALL not in columns:
                rest = dict.fromkeys(columns, kind)
                continue
            for name in columns_named(columns, label):
                if kinds.setdefault(name, kind) != kind:
                    raise MofnError(f"{quoted(name)} cannot be both {kinds[name]} and {kind}.")
    return kinds, rest


def _share_aside(holdout: float | None, labels: Indices) -> float:
    if holdout is None:
        return HOLDOUT if (labels >= 0).sum() >= FEWEST_ROWS else 0
    if not isinstance(holdout, Real) or not 0 <= float(holdout) < 1:
        raise MofnError(f"holdout must be a share from 0 to below 1, not {quoted(holdout)}.")
    return float(holdout)


def _in_theory(theory: KnowledgeBase, names: Iterable[str]) -> tuple[dict[str, Input], list[str]]:
    """The theory's input for each column that names one, and the columns that it derives."""
    inputs = {variable.name: variable for variable in theory.input_variables}
    known = Names([*theory.variables, *(rule.key for rule in theory.rules)])
    found = {name: key for name in names if (key := known.find(name)) is not None}
    declared = {name: inputs[key] for name, key in found.items() if key in inputs}
    if not declared:
        raise MofnError(f"None of the theory's inputs ({listed(inputs, 4)}) is in the table.")
    if absent := [name for name in inputs if name not in found.values()]:
        nearest = suggestion(absent[0], (name for name in names if name not in found))
        message = f"No column gives the theory's {listed(absent)}, so it stays unknown.{nearest}"
        warnings.warn(message, MofnWarning, stacklevel=4)
    return declared, [name for name in found if name not in declared]


def _check(
    encoder: Encoder,
    output: Output | None,
    encodings: Sequence[ColumnEncoding],
    gaps: Mapping[str, str],
) -> None:
    KnowledgeBase([*encoder.variables, *([output] if output else [])])  # refuses atoms that clash
    if len(encoder.keys) > MAX_ATOMS:
        raise LimitError(f"The columns make more than the limit of {MAX_ATOMS:,} atoms.")
    for own in encodings:
        if own.gaps and gaps.get(own.column) == "no" and own.gap_reading != "no":
            raise MofnError(f"gaps cannot be 'no' for {quoted(own.column)}, which is not yes/no.")
