"""Tables and arrays of rows as matrices of input atoms."""

from __future__ import annotations

import math
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike

from mofn.engine.data.cells import (
    UndeclaredValueError,
    blank_is_no,
    plain_numbers,
    read_cell,
    with_gaps,
)
from mofn.engine.data.columns import distinct_cells
from mofn.engine.data.frames import to_pandas
from mofn.engine.data.names import Names
from mofn.engine.numeric import AnyArray, Array
from mofn.kb.errors import MofnError, MofnWarning, counted, listed, quoted, suggestion
from mofn.kb.spelling import spell_number, split_key
from mofn.kb.variables import OTHER, Input, Number, Variable, YesNo, column_atoms, in_precision_of

Rows = pd.DataFrame | ArrayLike
Undeclared = Counter[tuple[str, str]]
Gaps = str | Mapping[str, str]
Readings = Mapping[str, str]  # by input, one of `GAP_READINGS`

GAP_READINGS = ("auto", "unknown", "value", "no")

_MOST_UNDECLARED = 1_000
_UNDECLARED = -1  # in place of the index of a value
_OUTSIDE = "is not a number "  # stands, with the valid range, for the value in `Undeclared`


class _ShapeError(MofnError):
    """The rows are no array of numbers of a width that fits."""


def as_table(rows: Rows) -> pd.DataFrame | None:
    """The rows as a DataFrame if their columns have names; None for a plain array."""
    if isinstance(rows, pd.DataFrame):
        return rows
    if isinstance(rows, dict):
        try:
            return pd.DataFrame(rows)
        except ValueError as error:
            raise MofnError(f"These rows are not a table: {error}.") from None
    if isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows):
        return pd.DataFrame(rows)
    return to_pandas(rows)


def atom_matrix(
    variables: Sequence[Input],
    rows: Rows,
    undeclared: Undeclared | None = None,
    *,
    others: Sequence[str] = (),
    dtype: DTypeLike = np.float64,
    gaps: Gaps = "auto",
) -> AnyArray:
    """The confidences of shape (rows, atoms without `*`), with NaN for what is unknown.

    An array is returned as it is, without a pass over its numbers: see `check_range`. Values that
    were never declared or are out of range count as unknown, and are added to `undeclared`, or else
    warned of. Columns that bear one of the `others` names are never taken for an input's. For
    `gaps`, see `gap_readings`.
    """
    found: Undeclared = Counter() if undeclared is None else undeclared
    readings = gap_readings(variables, gaps)
    table = as_table(rows)
    if table is None or table.columns.equals(pd.RangeIndex(table.shape[1])):
        matrix = _from_unnamed(variables, rows if table is None else table, readings, found)
    else:
        matrix = _from_table(variables, table, readings, found, others, dtype)
    if undeclared is None:
        warn_of_undeclared(found)
    return matrix


def _from_table(
    variables: Sequence[Input],
    table: pd.DataFrame,
    readings: Readings,
    found: Undeclared,
    others: Sequence[str] = (),
    dtype: DTypeLike = np.float64,
) -> AnyArray:
    atoms = [atom for variable in variables for atom in column_atoms(variable)]
    if list(table.columns) == atoms and all(map(_is_plain_number, set(table.dtypes))):
        common = np.result_type(bool, *set(table.dtypes))  # pandas would mix these as objects
        return _with_blanks(variables, table.to_numpy(common), readings)
    columns = match_columns([n for v in variables for n in (v.name, *v.atoms)], table, others)
    if variables and not columns:
        raise no_input_column(variables, table)
    matrix = np.full((len(atoms), len(table)), np.nan, dtype)
    row_of = {atom: index for index, atom in enumerate(atoms)}
    for variable in variables:
        reading = readings.get(variable.name, "auto")
        for atom, values in read_variable(variable, columns, found, reading).items():
            if atom in row_of:
                matrix[row_of[atom]] = values
    warn_of_near_misses(variables, table, columns)
    return matrix.T


def _from_unnamed(
    variables: Sequence[Input], rows: Any, readings: Readings, found: Undeclared
) -> AnyArray:
    """An array or a frame without titles, by position; or by name, if the inputs are numbered.

    `extract` calls such columns x0, x1, ..., and one that is a category holds its values.
    """
    names = [variable.name for variable in variables]
    if isinstance(rows, pd.DataFrame) and (not names or match_columns(names, rows)):
        return _from_table(variables, rows, readings, found)
    try:
        return _from_array(variables, _as_array(rows), readings, found)
    except _ShapeError:
        cells = rows if isinstance(rows, pd.DataFrame | np.ndarray) else np.array(rows, object)
        numbered = {f"x{place}" for place in range(cells.shape[1] if cells.ndim == 2 else 0)}
        has_values = not all(isinstance(variable, Number | YesNo) for variable in variables)
        if not (has_values and numbered.issuperset(names)):
            raise
    return _from_table(variables, pd.DataFrame(cells).add_prefix("x"), readings, found)


def gap_readings(variables: Sequence[Input], gaps: Gaps) -> dict[str, str]:
    """How to read the blank cells of each input; one that is left out, as declared.

    As declared (`auto` or `value`), a blank is the state `?` or a no if the input says so, and else
    unknown. It can instead be `unknown` always, or `no` for a yes/no input. `gaps` is one of these
    words, or a dict of them by input.
    """
    by_name = {variable.name: variable for variable in variables}
    asked = gaps if isinstance(gaps, Mapping) else {None: gaps}
    readings, names = {}, Names(by_name)
    for label, reading in asked.items():
        if not isinstance(reading, str) or reading not in GAP_READINGS:
            raise MofnError(f"gaps must be one of {listed(GAP_READINGS)}, not {quoted(reading)}.")
        if label is None:
            asked_of = () if reading == "auto" else variables
            readings = {v.name: reading for v in asked_of if _can_read(v, reading)}
        elif (name := names.find(label)) is None:
            nearest = suggestion(str(label), by_name)
            raise MofnError(f"gaps names {quoted(label)}, which is no input.{nearest}")
        elif not _can_read(by_name[name], reading):
            lack = "is no yes/no input" if reading == "no" else "is declared without the state ?"
            raise MofnError(f"gaps cannot be {quoted(reading)} for {quoted(name)}, which {lack}.")
        else:
            readings[name] = reading
    return readings


def _can_read(variable: Input, reading: str) -> bool:
    return {"no": isinstance(variable, YesNo), "value": variable.has_missing}.get(reading, True)


def no_input_column(variables: Sequence[Input], table: pd.DataFrame) -> MofnError:
    return MofnError(
        f"None of the table's columns ({listed(table.columns, 4)}) is an input "
        f"({listed((variable.name for variable in variables), 4)}). Is its header missing?"
    )


def match_columns(
    names: Sequence[str], table: pd.DataFrame, others: Sequence[str] = ()
) -> dict[str, pd.Series[Any]]:
    """The table's columns that bear one of these names rather than another, under that name."""
    known, wanted = Names([*names, *others]), set(names)
    columns: dict[str, pd.Series[Any]] = {}
    labels = set(map(str, table.columns))
    for (label, column), name in zip(table.items(), known.find_columns(table.columns), strict=True):
        if name in wanted and (name == str(label) or name not in labels):
            if name in columns:
                raise MofnError(f"The table has two columns for {quoted(name)}.")
            columns[name] = column
    return columns


def read_variable(
    variable: Variable,
    columns: dict[str, pd.Series[Any]],
    undeclared: Undeclared,
    gaps: str = "auto",
) -> dict[str, Array]:
    """The confidences of a variable's atoms, from its raw column and from their own."""
    found = {}
    if variable.missing_atom in columns:
        gaps = "unknown"  # that column says which blanks are the state
    if variable.name in columns:
        values = _read_column(variable, columns[variable.name], undeclared, gaps)
        if isinstance(variable, YesNo) and variable.missing_atom in columns:
            values[-1] = np.nan  # the column holds an atom, which is false where it is missing
        found = dict(zip(variable.atoms, values, strict=True))
    for atom in (atom for atom in variable.atoms if atom in columns and atom != variable.name):
        own = _read_column(YesNo(atom), columns[atom], undeclared, "auto")[0]
        raw = found.get(atom, own)
        if (clashes := np.abs(raw - own) > 0).any():
            row = columns[atom].index[clashes][0]
            raise MofnError(f"Row {row}: {quoted(atom)} contradicts {quoted(variable.name)}.")
        found[atom] = np.where(np.isnan(raw), own, raw)
    if found.keys() - set(column_atoms(variable)) and len(found) < len(variable.atoms):
        raise MofnError(
            f"A column for {quoted(f'{variable.name}={OTHER}')} needs one for each other value too."
        )
    return found


def check_range(matrix: AnyArray, atoms: Sequence[str]) -> None:
    """Refuse confidences outside [0, 1] in a matrix of shape (rows, atoms)."""
    outside = (matrix < 0) | (matrix > 1)
    if outside.any():
        row, column = np.argwhere(outside)[0]
        pixels = np.nanmin(matrix) >= 0 and 16 < np.nanmax(matrix) <= 255
        raise MofnError(
            f"{quoted(atoms[column])} takes yes, no or a confidence from 0 to 1, not "
            f"{spell_number(float(str(matrix[row, column])))}."
            + (" If these are pixels, divide them by 255, or use rows > 127." if pixels else "")
        )


def warn_of_undeclared(undeclared: Undeclared) -> None:
    strays: list[str] = []
    for (name, value), rows in undeclared.most_common():
        if value.startswith(_OUTSIDE):
            message = f"In {counted(rows, 'row')}, {quoted(name)} {value}, and counts as unknown."
            warnings.warn(message, MofnWarning, stacklevel=4)
        else:
            strays.append(f"{name}={value} ({rows:,})")
    if strays:
        message = f"Values that were never declared count as unknown: {listed(strays)}."
        warnings.warn(message, MofnWarning, stacklevel=4)


def _is_plain_number(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _as_array(rows: Rows) -> AnyArray:
    """An array of numbers, in which an image is a row of its pixels."""
    try:
        if isinstance(rows, np.ma.MaskedArray):
            rows = np.ma.filled(rows.astype(np.float64), np.nan)
        array = np.asarray(getattr(rows, "toarray", lambda: rows)())
        if not _is_plain_number(array.dtype):
            array = np.where(pd.isna(array), np.nan, array).astype(np.float64)
    except (TypeError, ValueError):
        raise _ShapeError(
            "Rows must be a DataFrame, or an array of numbers with one column per input atom."
        ) from None
    return array.reshape(len(array), math.prod(array.shape[1:])) if array.ndim > 2 else array


def _from_array(
    variables: Sequence[Input], array: AnyArray, readings: Readings, found: Undeclared
) -> AnyArray:
    """The atoms of an array that has a column for each or, if narrower, one for each number."""
    width = sum(len(column_atoms(variable)) for variable in variables)
    if array.ndim == 2 and any(isinstance(v, Number) or v.has_missing for v in variables):
        sizes = [1 if isinstance(v, Number | YesNo) else len(column_atoms(v)) for v in variables]
        if array.shape[1] == sum(sizes) < width:
            blocks = np.split(array, np.cumsum(sizes)[:-1], axis=1)
            for i, v in enumerate(variables):
                if isinstance(v, Number | YesNo):
                    blocks[i] = _values(v, blocks[i][:, 0], found, readings.get(v.name, "auto")).T
            return np.hstack(blocks)
        if array.shape[1] == sum(sizes):
            _check_not_raw(variables, sizes, array)
    if array.ndim != 2 or array.shape[1] != width:
        raise _ShapeError(
            f"An array of rows needs the shape (rows, {width}), with one column per input atom, "
            f"not {array.shape}. A DataFrame is matched by its column names instead."
        )
    return _with_blanks(variables, array, readings)


def _with_blanks(variables: Sequence[Input], array: AnyArray, readings: Readings) -> AnyArray:
    """An array of atoms, with the missing codes and the blanks of yes/no inputs read as asked."""
    yes_no = [variable for variable in variables if isinstance(variable, YesNo)]
    ticks = {v.name for v in yes_no if blank_is_no(v, readings.get(v.name, "auto"))}
    coded = [variable for variable in yes_no if variable.attributes.missing]
    if ticks or coded:
        atoms = [atom for variable in variables for atom in column_atoms(variable)]
        array = array.astype(np.result_type(array, np.float32))
        for variable in coded:
            place = atoms.index(variable.name)
            array[:, place] = _without_codes(variable, array[:, place])
        array[np.isnan(array) & [atom in ticks for atom in atoms]] = 0
    return array


def _check_not_raw(variables: Sequence[Input], sizes: list[int], array: AnyArray) -> None:
    """Where every number has one cut, an array's width does not tell raw rows from atoms.

    Its cells must not decide either, or a row's answer would depend on the rows beside it.
    """
    ends = zip(variables, np.cumsum(sizes), strict=True)
    numbers = [(end - 1, variable) for variable, end in ends if isinstance(variable, Number)]
    cells = array[:, [place for place, _ in numbers]]
    outside = ((cells < 0) | (cells > 1)).any(axis=0)
    doubtful = outside if outside.any() else ((cells > 0) & (cells < 1)).any(axis=0)
    if doubtful.any():
        place, number = numbers[doubtful.argmax()]
        message = (
            f"Column {place} of the array is read as the confidence in {quoted(number.atoms[0])}, "
            f"from 0 to 1. If it holds the number {quoted(number.name)} itself, give a DataFrame "
            "with named columns."
        )
        if outside.any():
            raise MofnError(message)
        warnings.warn(message, MofnWarning, stacklevel=2)


def _without_codes(variable: Variable, numbers: AnyArray) -> AnyArray:
    """The numbers with NaN for those that the input declares as missing."""
    if not variable.attributes.missing:
        return numbers
    codes = in_precision_of(numbers, plain_numbers(variable.attributes.missing).tolist())
    return np.where(np.isin(numbers, codes), np.nan, numbers)


def _values(
    variable: Variable, read: AnyArray, found: Undeclared, gaps: str, counts: Any = 1
) -> Array:
    """The confidences (atoms, cells) from what `read_cell` gives; `counts` rows have each."""
    if isinstance(variable, YesNo):
        read = _without_codes(variable, read)
        check_range(read[:, None], variable.atoms)
        return with_gaps(variable, read.astype(np.float64)[None], gaps)
    if isinstance(variable, Number):
        read = _without_codes(variable, read)
        truths = variable.reached(read)
        is_void = variable.is_outside(read) if variable.attributes.range else np.False_
        if outside := int(np.sum(counts * is_void)):
            found[variable.name, _OUTSIDE + variable.attributes.range] += outside
    else:
        truths, is_void = np.arange(len(variable.values))[:, None] == read, read == _UNDECLARED
    values = with_gaps(variable, np.where(np.isnan(read), np.nan, truths), gaps)
    values[:, is_void] = np.nan
    return values


def _read_column(
    variable: Variable, column: pd.Series[Any], undeclared: Undeclared, gaps: str
) -> Array:
    """The confidences (atoms, rows) that a raw column gives; each distinct cell is read once."""
    is_numeric = isinstance(variable, Number | YesNo)
    if is_numeric and _is_plain_number(column.dtype):
        return _values(variable, column.to_numpy(), undeclared, gaps)
    codes, distinct = distinct_cells(column, variable.name)
    cells = [*distinct.to_numpy(), None]  # the last is for the code -1, a blank
    counts = np.bincount(codes + 1, minlength=len(cells) + 1)[1:]
    read = plain_numbers(cells) if is_numeric else np.full(len(cells), np.nan)
    is_read = (read >= 0) & (read <= 1) if isinstance(variable, YesNo) else ~np.isnan(read)
    for code in np.flatnonzero(~is_read[:-1]):
        try:
            read[code] = read_cell(variable, cells[code])
        except UndeclaredValueError:
            read[code] = _UNDECLARED
            # A column of ids must not fill the memory of a long run.
            key = (variable.name, str(cells[code]))
            room = key in undeclared or len(undeclared) < _MOST_UNDECLARED
            undeclared[key if room else (variable.name, "...")] += int(counts[code])
        except MofnError as error:
            raise MofnError(f"Row {column.index[codes == code][0]}: {error}") from None
    return _values(variable, read, undeclared, gaps, counts)[:, codes]


def warn_of_near_misses(
    variables: Sequence[Input], table: pd.DataFrame, columns: dict[str, pd.Series[Any]]
) -> None:
    """An input without a column is unknown, but beside a look-alike column it is likely a typo."""
    unseen = [v for v in variables if columns.keys().isdisjoint((v.name, *v.atoms))]
    absent = [name for variable in unseen for name in (variable.name, *variable.atoms)]
    by_stem = {split_key(name)[0]: name for name in absent}
    used = {str(column.name) for column in columns.values()}
    for label in (str(label) for label in table.columns[:200] if str(label) not in used):
        if nearest := suggestion(by_stem.get(label, label), absent, closeness=0.8):
            message = f"The column {quoted(label)} is no input and is ignored.{nearest}"
            warnings.warn(message, MofnWarning, stacklevel=5)
            return
