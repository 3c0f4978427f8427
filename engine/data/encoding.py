"""Deciding what each column of a table is: a yes/no input, a category, a number, or nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from mofn.engine.data.cells import as_confidence, value_index
from mofn.engine.data.columns import FEW_VALUES, Cells
from mofn.engine.data.cuts import choose_cuts, cuts_each, gap_tells, order_misleads, quartile_cuts
from mofn.engine.data.encoder import Encoder, States
from mofn.engine.numeric import Flags, Floats, Indices
from mofn.kb.errors import MofnError, quoted
from mofn.kb.variables import OTHER, Category, Input, Number, YesNo

Kind = Literal["yes/no", "category", "number", "ignored"]

MOST_VALUES = 100
RARE = 3  # in a category of many values, one that occurs less often than this goes under `*`

_GLANCE_ROWS, _SURE_CUTS = 200, 3
_KINDS: dict[type, Kind] = {YesNo: "yes/no", Category: "category", Number: "number"}


@dataclass(frozen=True)
class ColumnEncoding:
    """How a column was read. It has no variable if it is ignored, and the remark says why.

    Attributes:
        gaps: how many of its cells are blank.
        gap_reading: what they stand for: `unknown`, `value` or `no`.
        is_guess: whether its kind was guessed where the user might well want another.
        is_respelled: whether some of its cells count as another value, or as a gap.
    """

    column: str
    variable: Input | None
    gaps: int = 0
    remark: str = ""
    gap_reading: str = "unknown"
    is_guess: bool = False
    is_respelled: bool = False


@dataclass(frozen=True)
class EncodingHints:
    """What steers the encoding besides the cells. The mappings are by column.

    Attributes:
        training: the rows that may be learnt from.
        labels, weights: of those rows. The labels are all 0 if there is no target.
        declared: variables whose kind and atoms must be kept.
        quartiles: whether to cut numbers there alone, and not at many places to choose from.
        grouped: variables that are given by a column for each atom, which bears its name.
        for_arrays: whether an array's width must tell raw numbers from their atoms.
    """

    training: Indices
    labels: Indices
    weights: Floats
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    cuts: Mapping[str, Sequence[float]] = field(default_factory=dict)
    gaps: Mapping[str, str] = field(default_factory=dict)
    declared: Mapping[str, Input] = field(default_factory=dict)
    quartiles: bool = False
    grouped: Sequence[Input] = ()
    for_arrays: bool = False


def encode_table(
    columns: Sequence[Cells], hints: EncodingHints, unseen: Sequence[Input] = ()
) -> tuple[Encoder, States, list[ColumnEncoding]]:
    """An encoder with the training rows' priors, the rows' states, and how each column was read.

    Args:
        unseen: further variables, which no column gives.

    Raises:
        MofnError: a column cannot be read as the user said, or none can be learnt from.
    """
    atoms = {atom for variable in hints.grouped for atom in variable.atoms}
    given = {cells.name: cells for cells in columns}
    plain = [
        cells.read_as(hints.declared[name]) if name in hints.declared else cells
        for name, cells in given.items()
        if name not in atoms
    ]
    kinds = [_kind(cells, hints, alone=len(columns) == 1) for cells in plain]
    most_cuts = cuts_each(sum(kind == "number" for kind, _ in kinds))
    by_column = {
        cells.name: _encoding(cells, kind, remark, hints, most_cuts)
        for cells, (kind, remark) in zip(plain, kinds, strict=True)
    }
    numbers = [e.variable for e in by_column.values() if isinstance(e.variable, Number)]
    free = [number for number in numbers if number.name not in hints.cuts]
    if hints.for_arrays and free and all(len(number.cuts) == 1 for number in numbers):
        wider = free[0].with_cuts([2 * abs(free[0].cuts[0]) + 1])
        by_column[wider.name] = replace(by_column[wider.name], variable=wider)
    used = [(own.variable, given[name]) for name, own in by_column.items() if own.variable]
    for variable in hints.grouped:
        variable = _described(variable, given[variable.atoms[0]], None)
        by_column[variable.atoms[0]] = ColumnEncoding(variable.name, variable, remark="by dummies")
    encodings = [by_column[cells.name] for cells in columns if cells.name in by_column]
    if not used and not atoms:
        reasons = "; ".join(f"{quoted(e.column)}: {e.remark}" for e in encodings[:4])
        raise MofnError(f"The table has no column to learn from ({reasons or 'only the target'}).")
    proposed = frozenset(variable.name for variable, cells in used if cells.name not in hints.cuts)
    found = (*(e.variable for e in encodings if e.variable), *unseen)
    encoder = Encoder(found, proposed, stepped=not hints.declared)  # a theory is wired by its atoms
    table = {cells.name: cells.column for cells in columns if cells.name in atoms}
    table |= {variable.name: cells.column for variable, cells in used}
    states = encoder.read_table(pd.DataFrame(table, copy=False))
    encoder = encoder.with_priors(states[hints.training], hints.weights)
    variables = iter(encoder.variables)
    return encoder, states, [replace(e, variable=e.variable and next(variables)) for e in encodings]


def fewest_atoms(table: pd.DataFrame) -> int:
    """About the fewest atoms that a table can make, from a glance that is quick on a wide one."""
    plain = table.iloc[:_GLANCE_ROWS].select_dtypes(["number", "bool"], "timedelta")
    steps = np.diff(np.sort(plain.to_numpy(float, na_value=np.nan), axis=0), axis=0) > 0
    return int(steps.sum(axis=0).clip(max=_SURE_CUTS).sum()) + table.shape[1] - plain.shape[1]


def _kind(cells: Cells, hints: EncodingHints, *, alone: bool) -> tuple[Kind, str]:
    """What a column is, and what the user should know about that choice."""
    if declared := hints.declared.get(cells.name):
        return _KINDS[type(declared)], ""
    if asked := hints.kinds.get(cells.name):
        return asked, "as asked" if asked == "ignored" else ""
    if cells.is_time:
        return "ignored", "dates or times"
    if cells.is_yes_no or cells.is_tick_box:
        return "yes/no", ""
    if not cells.is_numeric:
        cells.refuse_broken_numbers()
        names_rows = cells.is_named_as_id and len(cells.values) > MOST_VALUES
        if cells.is_declared_category or not (names_rows or _is_free_text(cells.values)):
            return "category", ""
        return "ignored", f"ids or free text, such as {quoted(next(iter(cells.values)))}"
    if cells.is_id and not alone:
        return "ignored", "ids"
    numbers = cells.numbers[hints.training]
    if cells.may_be_codes and order_misleads(numbers, hints.labels, hints.weights):
        return "category", "taken for codes"
    return "number", ""


def _encoding(
    cells: Cells, kind: Kind, remark: str, hints: EncodingHints, most_cuts: int
) -> ColumnEncoding:
    name, is_guess = cells.name, bool(remark) and cells.name not in hints.kinds
    if kind == "ignored":
        return ColumnEncoding(name, None, remark=remark, is_guess=is_guess and not cells.is_time)
    declared, blank = hints.declared.get(name), _blanks(cells, kind)
    reading = _gap_reading(cells, kind, blank, hints)
    remarks = [remark] if remark else []
    variable: Input | None
    if kind == "number":
        variable = _number(cells, hints, most_cuts, missing=reading == "value")
    elif kind == "yes/no":
        variable = _yes_no(cells, declared, reading, remarks)
    else:
        variable = _category(cells, declared, reading == "value", remarks)
    if variable is None:
        variable, remarks = declared, [_why_left_out(cells, bool(blank.any()))]
    else:
        variable = _described(variable, cells, declared)
    respellings = cells.respellings if kind == "category" or variable is None else []
    remark = "; ".join([*remarks, *respellings])
    gaps = int(blank.sum()) if variable else 0
    return ColumnEncoding(name, variable, gaps, remark, reading, is_guess, bool(respellings))


def _described(variable: Input, cells: Cells, declared: Input | None) -> Input:
    """The variable with what its file says of the column, and what a theory says above that."""
    said = cells.attributes | (declared.attributes.said if declared else {})
    codes = [*cells.attributes.get("missing", ()), *said.get("missing", ())]
    return variable.with_attributes(**said | {"missing": codes}) if said else variable


def _blanks(cells: Cells, kind: Kind) -> Flags:
    if kind == "number":
        return np.asarray(np.isnan(cells.numbers))
    if kind == "category":
        return cells.value_indices < 0
    return np.append(np.isnan(_confidences(cells)), True)[cells.value_indices]


def _gap_reading(cells: Cells, kind: Kind, blank: Flags, hints: EncodingHints) -> str:
    asked, declared = hints.gaps.get(cells.name, "auto"), hints.declared.get(cells.name)
    if declared and declared.has_missing:
        return "value"
    if declared and declared.attributes.blank:
        return "no"
    if not blank.any() or (asked == "no" and kind != "yes/no"):
        return "unknown"
    if asked != "auto":
        return asked
    if kind == "yes/no" and cells.is_tick_box:
        return "no"
    tells = not declared and gap_tells(blank[hints.training], hints.labels, hints.weights)
    return "value" if tells else "unknown"


def _confidences(cells: Cells) -> Floats:
    return np.array([as_confidence(value, cells.name) for value in cells.values])


def _yes_no(cells: Cells, declared: Input | None, reading: str, remarks: list[str]) -> YesNo | None:
    confidences = {c for c in _confidences(cells).tolist() if not np.isnan(c)}
    if len(confidences | {"no": {0.0}, "value": {np.nan}}.get(reading, set())) < 2:
        return None
    if not confidences <= {0, 1}:
        remarks.append("with confidences")
    attributes = {"blank": "no"} if reading == "no" else None
    return YesNo((declared or cells).name, missing=reading == "value", attributes=attributes)


def _category(
    cells: Cells, declared: Input | None, missing: bool, remarks: list[str]
) -> Category | None:
    values = [value for value in _common(cells.values) if value != OTHER]
    if len(cells.values) + missing < 2 or not values:
        return None
    if isinstance(declared, Category) and declared.ordered:
        return declared
    if declared is None and len(cells.levels) > 1 and OTHER not in cells.levels:
        return Category(cells.name, cells.levels, missing=missing, ordered=True)
    if isinstance(declared, Category):
        values = _with_declared_values(declared, values)
    closed = Category(cells.name, [*values, OTHER])
    pooled = sum(value_index(closed, value) == len(values) for value in cells.values)
    if pooled:
        remarks.append(f"* stands for {pooled:,} rarer")
    if pooled or (isinstance(declared, Category) and OTHER in declared.values):
        values.append(OTHER)
    return Category((declared or cells).name, values, missing=missing)


def _with_declared_values(declared: Category, values: list[str]) -> list[str]:
    """The declared values, spelled as declared, then the others unless `*` stands for them."""
    own = [value for value in declared.values if value != OTHER]
    if OTHER in declared.values:
        return own
    closed = Category(declared.name, [*own, OTHER])
    return own + [value for value in values if value_index(closed, value) in (None, len(own))]


def _number(cells: Cells, hints: EncodingHints, most_cuts: int, *, missing: bool) -> Number | None:
    if cells.words:
        raise MofnError(
            f"The column {quoted(cells.name)} cannot be a number: it holds "
            f"{quoted(next(iter(cells.words)))}. Correct that, or name it as a gap with "
            "read_table's missing= (--missing)."
        )
    declared, numbers = hints.declared.get(cells.name), cells.numbers[hints.training]
    cuts = hints.cuts.get(cells.name)
    if not cuts and hints.quartiles:
        cuts = quartile_cuts(numbers, hints.weights)
    elif not cuts:
        cuts = choose_cuts(numbers, hints.labels, hints.weights, most_cuts)
    if not cuts and missing and cells.number_count:
        cuts = [float(np.nanmin(cells.numbers))]
    if not cuts:
        return None
    kept = declared.cuts if isinstance(declared, Number) else ()
    return Number((declared or cells).name, sorted({*cuts, *kept}), missing=missing)


def _why_left_out(cells: Cells, has_gaps: bool) -> str:
    if not cells.values:
        return "empty"
    if not _common(cells.values):
        return "no value occurs often enough"
    commonest = max(cells.values, key=cells.values.__getitem__)
    always = f"{'nearly always' if len(cells.values) > 1 else 'always'} {quoted(commonest)}"
    return f"{always} or a gap, which gaps='value' (--gaps value) would use" if has_gaps else always


def _is_free_text(counts: Mapping[str, int]) -> bool:
    total = sum(counts.values())
    if len(counts) <= FEW_VALUES:
        return len(counts) >= max(5, 0.9 * total)
    return sum(counts[value] for value in _common(counts)) < total / 4


def _common(counts: Mapping[str, int]) -> list[str]:
    """The values that get an atom of their own."""
    if len(counts) <= FEW_VALUES:
        return list(counts)
    kept = set(sorted(counts, key=lambda value: -counts[value])[:MOST_VALUES])
    return [value for value in counts if value in kept and counts[value] >= RARE]
