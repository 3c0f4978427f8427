"""A table made ready for learning: its target, weights, encoding, and the rows set aside."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from mofn.engine.data.augmentation import without_telling_gaps
from mofn.engine.data.cells import one_or_several
from mofn.engine.data.columns import FEW_VALUES, Cells
from mofn.engine.data.controls import ClassWeight, Cuts, class_weights, given_cuts, given_gaps
from mofn.engine.data.declarations import declare
from mofn.engine.data.dummies import dummy_atoms
from mofn.engine.data.encoder import Encoder, States
from mofn.engine.data.encoding import (
    MOST_VALUES,
    ColumnEncoding,
    EncodingHints,
    Kind,
    encode_table,
    fewest_atoms,
)
from mofn.engine.data.labelled import Column, Labelled, Weights, is_name, labelled_rows
from mofn.engine.data.names import Names, columns_named
from mofn.engine.data.rows import Gaps, Rows, as_table
from mofn.engine.data.sampling import Sample
from mofn.engine.data.splits import group_numbers
from mofn.engine.learning.division import Division, Plan
from mofn.engine.learning.task import Ordered, Task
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
from mofn.kb.variables import Input, Output

Columns = str | int | Iterable[str | int]

ALL = "all"
MAX_ATOMS = 50_000
_TOO_MANY_ATOMS = f"The columns make more than the limit of {MAX_ATOMS:,} atoms."
_SUBJECT = re.compile(
    r"(patient|subject|participant|person|customer|client|user)\W?_?(no|nr|number)?", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Examples:
    """The rows of a table as an encoder's states.

    Attributes:
        task: None if there is no target.
        training: the rows to learn from.
        encoded: the same table, as other training rows would have it encoded.
        doubts: reasons to distrust figures that are measured on it.
    """

    division: Division
    encoder: Encoder
    states: States
    columns: list[ColumnEncoding]
    task: Task | None
    class_weight: ClassWeight | None
    training: Indices
    seed: int
    encoded: Callable[[Indices], Examples]
    doubts: tuple[str, ...]

    @property
    def labels(self) -> Indices:
        return self.task.labels if self.task else np.zeros(len(self.states), np.intp)

    @property
    def aside(self) -> Indices:
        return self.division.aside

    @property
    def weights(self) -> Floats:
        return self.division.given.weights

    @cached_property
    def distinct(self) -> Sample:
        """Each distinct training row once, with the sample weight of all its copies."""
        splitter = self.division.given.splitter
        rows = Sample.of_states(self.states, self.weights, self.labels, splitter)
        return rows.take(self.training).merged()

    @cached_property
    def sample(self) -> Sample:
        """What is learnt from: those rows weighted by class too, or as many as a fit can use."""
        rng = np.random.default_rng(self.seed)
        labels, weights = self.labels[self.training], self.weights[self.training]
        output = self.task.output if self.task else None
        by_class = class_weights(self.class_weight, output, labels, weights)
        weighted = self.distinct.with_class_weights(by_class)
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
    ordered: Ordered = None,
    groups: Column | None = None,
    time: Column | None = None,
    theory: KnowledgeBase | None = None,
    apart: Collection[str] = (),
    seed: int = 0,
    **plan: Any,
) -> Examples:
    """Split a table and encode its columns. No label of a row set aside steers the encoding.

    Args:
        apart: further columns that an option names, and that are therefore no dummies.
        plan: the keywords of `Plan`.
    """
    check_whole(seed, "seed", 0)
    if plan.get("validation") is not None:
        plan["validation"] = _frame(plan["validation"])
    whole, planned = _frame(rows), Plan(**plan if target is not None else {"holdout": 0})
    given = labelled_rows(whole, target, sample_weight, groups=groups, time=time)
    weighing = given.named.get("sample_weight")
    names = [str(label) for label in whole.columns if weighing is None or label != weighing.name]
    own_cuts, asked_gaps = given_cuts(cuts, names), given_gaps(names, gaps)
    numeric = [*one_or_several(() if numbers is None else numbers), *own_cuts]
    asked: dict[Kind, object] = {"category": categories, "number": numeric, "ignored": ignore}
    named, rest = _asked_kinds(names, asked)
    kept = (given.weights > 0) & (whole.notna().sum(axis=1).to_numpy() > (weighing is not None))
    given = (given if kept.all() else given.take(np.flatnonzero(kept))).written_out()
    table = cast("pd.DataFrame", given.rows).reset_index(drop=True)
    columns, kinds, task = _columns(table, named), rest | named, None
    if fewest_atoms(table.loc[:, [kinds.get(n) != "ignored" for n in columns]]) > MAX_ATOMS:
        raise LimitError(_TOO_MANY_ATOMS)
    inputs = table.loc[:, [_is_seen(cells, kinds.get(n)) for n, cells in columns.items()]]
    if target is not None:
        name = _target_name(given.label_column.name, is_name(target), columns)
        cells = Cells(name, given.label_column, as_written=named.get(name) == "category")
        ordered = True if ordered is None and named.get(name) == "number" else ordered
        task = Task.of(cells, _order_in(theory, name) if ordered is None else ordered, inputs)
        given = replace(given, labels=task.column)
    given, doubts = _grouped_by_id(given, [c for n, c in columns.items() if n not in kinds])
    labels = task.labels if task else np.zeros(len(table), np.intp)
    division = planned.divide(given, labels, inputs, seed)
    own_gaps = {} if isinstance(gaps, str) else asked_gaps
    atoms = dummy_atoms(table, {*kinds, *own_gaps, *apart, *(theory.atoms if theory else ())})

    def encoded(training: Indices) -> Examples:
        own = task and task.learnt_from(training, given.weights)
        known = (own.labels if own else labels)[training], given.weights[training]
        # Without a target, finer cuts than quartiles would crowd a theme.
        hints = EncodingHints(training, *known, kinds, own_cuts, asked_gaps, quartiles=not own)
        encoder, states, encodings = _encode(columns, atoms, hints, theory)
        _check(encoder, own, encodings, own_gaps)
        return Examples(
            division, encoder, states, encodings, own, class_weight, training, seed, encoded, doubts
        )

    return encoded(division.training)


def _encode(
    columns: Mapping[str, Cells],
    atoms: Mapping[str, str],
    hints: EncodingHints,
    theory: KnowledgeBase | None,
) -> tuple[Encoder, States, list[ColumnEncoding]]:
    """`encode_table`, with the dummy columns of these atoms and the theory's declarations."""
    grouped = declare(list(atoms.values()))
    names = [*(name for name in columns if name not in atoms), *(v.name for v in grouped)]
    declared, concepts = ({}, []) if theory is None else _in_theory(theory, names)
    seen = {variable.name for variable in declared.values()}
    unseen = [v for v in theory.input_variables if v.name not in seen] if theory else []
    inputs = [replace(c, name=atoms[n]) if n in atoms else c for n, c in columns.items()]
    inputs = [cells for cells in inputs if cells.name not in concepts]
    hints = replace(hints, grouped=grouped, declared=declared)
    encoder, states, encodings = encode_table(inputs, hints, unseen)
    encodings += [ColumnEncoding(name, None, remark="the theory derives it") for name in concepts]
    return encoder, states, encodings


def _frame(rows: Any) -> pd.DataFrame:
    if (frame := as_table(rows)) is not None:
        return frame
    try:
        return pd.DataFrame(rows.toarray() if hasattr(rows, "toarray") else rows).add_prefix("x")
    except (TypeError, ValueError):
        raise MofnError(f"Expected a DataFrame, an array or a path, not {quoted(rows)}.") from None


def _target_name(label: object, is_column: bool, columns: Collection[str]) -> str:
    name = str(label) if is_column or isinstance(label, str) else "class"
    while name in columns:
        name += "_"
    return name


def _order_in(theory: KnowledgeBase | None, name: str) -> Ordered:
    output = theory.variables.get(name) if theory else None
    return (output.ordered and output.values) if isinstance(output, Output) else None


def _is_seen(cells: Cells, kind: Kind | None) -> bool:
    """Whether rules may come to read a column, as far as that shows without the labels."""
    if kind:
        return kind != "ignored"
    return not (cells.is_time or cells.is_named_as_id or (cells.is_numeric and cells.is_id))


def _grouped_by_id(given: Labelled, columns: Iterable[Cells]) -> tuple[Labelled, tuple[str, ...]]:
    """The rows grouped by an id that repeats. If it may be an input, that is left to the user."""
    for cells in columns if given.labels is not None and given.splitter.groups is None else ():
        if not (cells.is_named_as_id or _SUBJECT.fullmatch(cells.name)):
            continue
        if not FEW_VALUES // 2 <= len(cells.values) < 0.95 * sum(cells.values.values()):
            continue
        is_no_input = cells.is_id if cells.is_numeric else len(cells.values) > MOST_VALUES
        if cells.is_named_as_id and is_no_input:
            splitter = replace(given.splitter, groups=group_numbers(cells.column))
            named = {**given.named, "id": cells.column}
            return replace(given, splitter=splitter, named=named), ()
        return given, (
            f"{quoted(cells.name)} repeats. If its rows belong together, the figures are too good: "
            "name it in --groups (groups=). If not, name it in --categories or --ignore.",
        )
    return given, ()


def _columns(table: pd.DataFrame, kinds: Mapping[str, Kind]) -> dict[str, Cells]:
    names = [str(label) for label in table.columns]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise MofnError(f"The table has two columns named {quoted(twice)}.")
    if len(table) < 2:
        raise MofnError(f"Learning needs at least two rows, and the table has {len(table)}.")
    return {
        name: Cells(name, column, as_written=kinds.get(name) == "category")
        for name, (_, column) in zip(names, table.items(), strict=True)
    }


def _asked_kinds(
    columns: Collection[str], asked: Mapping[Kind, object]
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


def _in_theory(theory: KnowledgeBase, names: Iterable[str]) -> tuple[dict[str, Input], list[str]]:
    """The theory's input for each column that names one, and the columns that it derives."""
    inputs = {name: v for name, v in theory.variables.items() if isinstance(v, Input)}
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
    task: Task | None,
    encodings: Sequence[ColumnEncoding],
    gaps: Mapping[str, str],
) -> None:
    output = task.bare.statements if task else ()
    KnowledgeBase([*encoder.variables, *output])  # refuses atoms that clash
    if len(encoder.keys) > MAX_ATOMS:
        raise LimitError(_TOO_MANY_ATOMS)
    for own in encodings:
        if own.gaps and gaps.get(own.column) == "no" and own.gap_reading != "no":
            raise MofnError(f"gaps cannot be 'no' for {quoted(own.column)}, which is not yes/no.")
