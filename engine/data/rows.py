"""Tables and arrays of rows as matrices of input atoms."""

from __future__ import annotations

import math
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike, NDArray

from mofn.engine.data.cells import (
    OutOfRangeError,
    UndeclaredValueError,
    atom_values,
    plain_numbers,
    with_gaps,
)
from mofn.engine.data.frames import to_pandas
from mofn.engine.data.names import Names
from mofn.kb.errors import MofnError, MofnWarning, counted, listed, quoted, suggestion
from mofn.kb.spelling import spell_number, split_key
from mofn.kb.variables import (
    OTHER,
    Category,
    Input,
    Number,
    Variable,
    YesNo,
    column_atoms,
    in_precision_of,
)

if TYPE_CHECKING:
    Column = pd.Series[Any]

Rows = pd.DataFrame | ArrayLike
Undeclared = Counter[tuple[str, str]]
Gaps = str | Mapping[str, str]

GAP_READINGS = ("auto", "unknown", "value", "no")

_MOST_UNDECLARED = 1_000
_OUTSIDE = "is not a number "  # stands, with the valid range, for the value in `Undeclared`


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
) -> NDArray[Any]:
    """The confidences of shape (rows, atoms without `*`), with NaN for what is unknown.

    An array is returned as it is, without a pass over its numbers: see `check_range`. Values that
    were never declared or are out of range count as unknown, and are added to `undeclared`, or else
    warned of. Columns that bear one of the `others` names are never taken for an input's. For
    `gaps`, see `gap_readings`.
    """
    found: Undeclared = Counter() if undeclared is None else undeclared
    matrix = _matrix(variables, rows, found, others, dtype, gap_readings(variables, gaps))
    if undeclared is None:
        warn_of_undeclared(found)
    return matrix


def _matrix(
    variables: Sequence[Input],
    rows: Rows,
    found: Undeclared,
    others: Sequence[str],
    dtype: DTypeLike,
    readings: Mapping[str, str],
) -> NDArray[Any]:
    atoms = [atom for variable in variables for atom in column_atoms(variable)]
    table = as_table(rows)
    if table is None or table.columns.equals(pd.RangeIndex(table.shape[1])):
        table = _numbered(variables, rows if table is None else table, table)
    if table is None:
        return _from_array(variables, _as_array(rows), readings, found)
    if list(table.columns) == atoms and all(map(_is_plain_number, set(table.dtypes))):
        common = np.result_type(bool, *set(table.dtypes))  # pandas would mix these as objects
        return _with_blanks(variables, table.to_numpy(common), readings)
    columns = match_columns([n for v in variables for n in (v.name, *v.atoms)], table, others)
    if variables and not columns:
        if table.columns.equals(pd.RangeIndex(table.shape[1])):
            return _from_array(variables, _as_array(table), readings, found)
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


def _numbered(
    variables: Sequence[Input], rows: Any, table: pd.DataFrame | None
) -> pd.DataFrame | None:
    """Rows without names as the columns x0, x1, ..., if those are the inputs and atoms cannot fit.

    Otherwise `table` as it is.
    """
    if hasattr(rows, "toarray") or not any(isinstance(v, Category) for v in variables):
        return table
    cells = rows if table is not None else np.asarray(rows, getattr(rows, "dtype", object))
    names = {f"x{place}" for place in range(cells.shape[1] if cells.ndim == 2 else 0)}
    if not names.issuperset(variable.name for variable in variables):
        return table
    frame = pd.DataFrame(cells).infer_objects().add_prefix("x")
    widths = sum(_raw_sizes(variables)), sum(len(column_atoms(v)) for v in variables)
    return table if len(names) in widths and all(map(_is_plain_number, frame.dtypes)) else frame


def gap_readings(variables: Sequence[Input], gaps: Gaps) -> dict[str, str]:
    """How to read the blank cells of each input, where that is not as it was declared.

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
            readings = {v.name: reading for v in variables if _can_read(v, reading)}
        elif (name := names.find(label)) is None:
            nearest = suggestion(str(label), by_name)
            raise MofnError(f"gaps names {quoted(label)}, which is no input.{nearest}")
        elif not _can_read(by_name[name], reading):
            lack = "is no yes/no input" if reading == "no" else "is declared without the state ?"
            raise MofnError(f"gaps cannot be {quoted(reading)} for {quoted(name)}, which {lack}.")
        else:
            readings[name] = reading
    return {
        name: reading
        for name, reading in readings.items()
        if reading == "no" or (reading == "unknown" and _reads_blanks(by_name[name]))
    }


def _reads_blanks(variable: Input) -> bool:
    return variable.has_missing or bool(variable.attributes.blank)


def _can_read(variable: Input, reading: str) -> bool:
    return {"no": isinstance(variable, YesNo), "value": variable.has_missing}.get(reading, True)


def _with_gaps_as(reading: str, variable: Variable, values: NDArray[Any]) -> NDArray[Any]:
    """A variable's confidences (atoms, rows), with the blank cells read another way."""
    if reading not in ("unknown", "no"):
        return values
    is_blank = values[-1] == 1 if variable.has_missing else np.isnan(values[0])
    return np.where(is_blank, np.nan if reading == "unknown" else 0.0, values)


def no_input_column(variables: Sequence[Input], table: pd.DataFrame) -> MofnError:
    return MofnError(
        f"None of the table's columns ({listed(table.columns, 4)}) is an input "
        f"({listed((variable.name for variable in variables), 4)}). Is its header missing?"
    )


def match_columns(
    names: Sequence[str], table: pd.DataFrame, others: Sequence[str] = ()
) -> dict[str, Column]:
    """The table's columns that bear one of these names rather than another, under that name."""
    known, wanted = Names([*names, *others]), set(names)
    columns: dict[str, Column] = {}
    labels = set(map(str, table.columns))
    for (label, column), name in zip(table.items(), known.find_columns(table.columns), strict=True):
        if name in wanted and (name == str(label) or name not in labels):
            if name in columns:
                raise MofnError(f"The table has two columns for {quoted(name)}.")
            columns[name] = column
    return columns


def read_variable(
    variable: Variable, columns: dict[str, Column], undeclared: Undeclared, gaps: str = "auto"
) -> dict[str, NDArray[np.float64]]:
    """The confidences of a variable's atoms, from its raw column and from their own."""
    found = {}
    if variable.missing_atom in columns:
        gaps = "unknown"  # that column says which blanks are the state
    if gaps == "unknown" and variable.attributes.blank:
        variable = variable.with_attributes(blank=None)
    if variable.name in columns:
        values = _read_column(variable, columns[variable.name], undeclared)
        values = _with_gaps_as(gaps, variable, values)
        if isinstance(variable, YesNo) and variable.missing_atom in columns:
            values[-1] = np.nan  # the column holds an atom, which is false where it is missing
        found = dict(zip(variable.atoms, values, strict=True))
    for atom in (atom for atom in variable.atoms if atom in columns and atom != variable.name):
        own = _read_column(YesNo(atom), columns[atom], undeclared)[0]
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


def check_range(matrix: NDArray[Any], atoms: Sequence[str]) -> None:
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


def _as_array(rows: Rows) -> NDArray[Any]:
    """An array of numbers, in which an image is a row of its pixels."""
    try:
        if isinstance(rows, np.ma.MaskedArray):
            rows = np.ma.filled(rows.astype(np.float64), np.nan)
        array = np.asarray(getattr(rows, "toarray", lambda: rows)())
        if not _is_plain_number(array.dtype):
            array = np.where(pd.isna(array), np.nan, array).astype(np.float64)
    except (TypeError, ValueError):
        raise MofnError(
            "Rows must be a DataFrame, or an array of numbers with one column per input atom."
        ) from None
    return array.reshape(len(array), math.prod(array.shape[1:])) if array.ndim > 2 else array


def _from_array(
    variables: Sequence[Input], array: NDArray[Any], readings: Mapping[str, str], found: Undeclared
) -> NDArray[Any]:
    """The atoms of an array that has a column for each or, if narrower, one for each number."""
    width = sum(len(column_atoms(variable)) for variable in variables)
    if array.ndim == 2 and any(isinstance(v, Number) or v.has_missing for v in variables):
        sizes = _raw_sizes(variables)
        if array.shape[1] == sum(sizes) < width:
            blocks = zip(variables, np.split(array, np.cumsum(sizes)[:-1], 1), strict=True)
            return np.hstack([_raw_block(v, block, readings, found) for v, block in blocks])
        if array.shape[1] == sum(sizes):
            _check_not_raw(variables, sizes, array)
    if array.ndim != 2 or array.shape[1] != width:
        raise MofnError(
            f"An array of rows needs the shape (rows, {width}), with one column per input atom, "
            f"not {array.shape}. A DataFrame is matched by its column names instead."
        )
    return _with_blanks(variables, array, readings)


def _raw_sizes(variables: Sequence[Input]) -> list[int]:
    return [1 if isinstance(v, Number | YesNo) else len(column_atoms(v)) for v in variables]


def _with_blanks(
    variables: Sequence[Input], array: NDArray[Any], readings: Mapping[str, str]
) -> NDArray[Any]:
    """An array of atoms, with the missing codes and the blanks of yes/no inputs read as asked."""
    yes_no = (variable for variable in variables if isinstance(variable, YesNo))
    own = [v for v in yes_no if v.name in readings or v.attributes.missing or v.attributes.blank]
    if own:
        array = array.astype(np.result_type(array, np.float32))
        places = {atom: i for i, atom in enumerate(a for v in variables for a in column_atoms(v))}
        for variable in own:
            column = _without_codes(variable, array[:, places[variable.name]])
            is_no = readings.get(variable.name, variable.attributes.blank) == "no"
            array[:, places[variable.name]] = np.where(np.isnan(column) & is_no, 0, column)
    return array


def _check_not_raw(variables: Sequence[Input], sizes: list[int], array: NDArray[Any]) -> None:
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


def _raw_block(
    variable: Input, block: NDArray[Any], readings: Mapping[str, str], found: Undeclared
) -> NDArray[Any]:
    """The confidences (rows, atoms) from a variable's columns, a number or yes/no having one."""
    if not isinstance(variable, Number | YesNo):
        return block
    reading = readings.get(variable.name, "auto")
    if reading == "unknown":
        variable = variable.with_attributes(blank=None)
    return _with_gaps_as(reading, variable, _read_numbers(variable, block[:, 0], found)).T


def _without_codes(variable: Variable, numbers: NDArray[Any]) -> NDArray[Any]:
    """The numbers with NaN for those that the input declares as missing."""
    if not variable.attributes.missing:
        return numbers
    codes = in_precision_of(numbers, plain_numbers(variable.attributes.missing).tolist())
    return np.where(np.isin(numbers, codes), np.nan, numbers)


def _plain_values(variable: Number | YesNo, numbers: NDArray[Any]) -> NDArray[np.float64]:
    """The confidences (atoms, rows) of numbers that are in range, or NaN for a gap."""
    if isinstance(variable, YesNo):
        return with_gaps(variable, numbers.astype(np.float64)[None])
    return with_gaps(variable, np.where(np.isnan(numbers), np.nan, variable.reached(numbers)))


def _read_numbers(
    variable: Number | YesNo, numbers: NDArray[Any], undeclared: Undeclared
) -> NDArray[np.float64]:
    numbers = _without_codes(variable, numbers)
    values = _plain_values(variable, numbers)
    if isinstance(variable, YesNo):
        check_range(numbers[:, None], variable.atoms)
    elif variable.attributes.range and (outside := variable.is_outside(numbers)).any():
        values[:, outside] = np.nan
        undeclared[variable.name, _OUTSIDE + variable.attributes.range] += int(outside.sum())
    return values


def _read_column(variable: Variable, column: Column, undeclared: Undeclared) -> NDArray[np.float64]:
    """The confidences (atoms, rows) that a raw column gives; each distinct cell is read once."""
    if _is_plain_number(column.dtype) and isinstance(variable, Number | YesNo):
        return _read_numbers(variable, column.to_numpy(), undeclared)
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:
        raise MofnError(f"The cells of {quoted(variable.name)} must be single values.") from None
    cells = list(distinct.to_numpy())
    if isinstance(variable, Number | YesNo):
        numbers = _without_codes(variable, plain_numbers([*cells, None]))
        values = _plain_values(variable, numbers)  # the last column is for the code -1, a blank
        is_odd = (numbers < 0) | (numbers > 1)
        is_odd = variable.is_outside(numbers) if isinstance(variable, Number) else is_odd
        unread = (np.isnan(numbers) | is_odd)[:-1]
    else:
        values = np.tile(atom_values(variable, None)[:, None], len(cells) + 1)
        unread = np.ones(len(cells), bool)
    counts = np.bincount(codes + 1)[1:]
    for code in np.flatnonzero(unread):
        cell = cells[code]
        try:
            values[:, code] = atom_values(variable, cell)
        except OutOfRangeError:
            values[:, code] = np.nan
            undeclared[variable.name, _OUTSIDE + variable.attributes.range] += int(counts[code])
        except UndeclaredValueError:
            values[:, code] = np.nan
            # A column of ids must not fill the memory of a long run.
            key = (variable.name, str(cell))
            room = key in undeclared or len(undeclared) < _MOST_UNDECLARED
            undeclared[key if room else (variable.name, "...")] += int(counts[code])
        except MofnError as error:
            raise MofnError(f"Row {column.index[codes == code][0]}: {error}") from None
    return values[:, codes]


def warn_of_near_misses(
    variables: Sequence[Input], table: pd.DataFrame, columns: dict[str, Column]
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
