"""The user's rows as a model takes them: its columns, as numbers, in an array or a tensor."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mofn.engine.data.cells import as_confidence, as_number, unambiguous
from mofn.engine.data.columns import cell_text, distinct_cells
from mofn.engine.data.declarations import declare
from mofn.engine.data.names import Names
from mofn.engine.data.rows import Rows, as_table, atom_matrix, check_range, match_columns
from mofn.engine.networks.network import Network
from mofn.engine.networks.running import calling
from mofn.engine.numeric import AnyArray, Floats
from mofn.kb.errors import LimitError, MofnError, check_positive, listed, quoted
from mofn.kb.variables import YesNo

MAX_INPUT = 1e15  # its square, summed over many rows, still fits a float32
BRIGHT, WHITE = 240, 255
SATURATED = 15.0  # a typical input this large leaves a unit nothing to learn from


def named_by(network: Network, rows: Rows | None) -> Network:
    """The network; if its inputs have no names and the rows' columns do, with those."""
    table = None if rows is None else as_table(rows)
    if table is None or network.inputs or table.shape[1] != len(network.input_names):
        return network
    labels = tuple(table.columns)
    named = all(isinstance(label, str) for label in labels) and table.columns.is_unique
    if not named or len(match_columns(network.input_names, table)) == len(labels):
        return network
    return replace(network, inputs=labels)


def network_inputs(network: Network, rows: Rows, scale: float | None = None) -> Floats:
    """The rows as a matrix of shape (rows, inputs), divided by `scale`, with NaN for gaps.

    Raises:
        MofnError: an input has no column, a cell cannot be read, or pixels need scaling.
    """
    names, table = network.input_names, as_table(rows)
    if table is None:
        variables = network.variables or ()
        is_raw = isinstance(rows, np.ndarray) and rows.shape[-1:] == (len(variables),)
        if not (is_raw and 0 < len(variables) < len(names)):
            flags = {v.name: v for v in variables if isinstance(v, YesNo) and not v.has_missing}
            variables = tuple(flags.get(name) or YesNo(name) for name in names)
        matrix = atom_matrix(variables, rows)
    elif not network.inputs and table.columns.equals(pd.RangeIndex(len(names))):
        matrix = as_numbers(table)
    else:
        matrix = _by_name(network, table)
    if not len(matrix):
        raise MofnError("There are no rows.")
    matrix = np.asarray(matrix, np.result_type(matrix.dtype, np.float32))
    sizes = np.fmax(np.fmax.reduce(matrix), -np.fmin.reduce(matrix))
    if (huge := sizes > MAX_INPUT).any():
        raise LimitError(
            f"{quoted(names[huge.argmax()])} has a value that is infinite or too large: "
            f"the limit is {MAX_INPUT:g}."
        )
    if scale is None:
        _refuse_unscaled_pixels(network, matrix)
    else:
        check_positive(scale, "scale")
        matrix = matrix / scale
    if network.variables:
        check_range(matrix, names)
    return matrix


def _by_name(network: Network, table: pd.DataFrame) -> Floats:
    names = network.input_names
    variables = network.variables or declare(names)
    found = match_columns([*names, *(variable.name for variable in variables)], table)
    if not network.variables and found.keys() >= set(names):
        return np.column_stack([column_numbers(found[name]) for name in names])
    if absent := [v.name for v in variables if found.keys().isdisjoint((v.name, *v.atoms))]:
        advice = (
            f"Its columns are {listed(table.columns, 4)}."
            if network.inputs
            else f"The network's inputs have no names, so give just those {len(names):,} columns, "
            f"in its order, not {table.shape[1]:,}. If one holds the labels, name it as the target."
        )
        raise MofnError(f"The table has no column for the input {listed(absent, 4)}. {advice}")
    # A plain name that was not declared as yes/no may hold any number.
    plain = {} if network.variables else {v.name: v for v in variables if isinstance(v, YesNo)}
    is_plain = np.array([name in plain for name in names])
    matrix = np.empty((len(table), len(names)))
    matrix[:, ~is_plain] = atom_matrix([v for v in variables if v.name not in plain], table)
    for index in np.flatnonzero(is_plain):
        matrix[:, index] = column_numbers(found[names[index]])
    return matrix


def column_numbers(column: pd.Series[Any]) -> AnyArray:
    """A column of numbers, yes/no words and gaps as numbers. Each distinct cell is read once."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy(np.float32 if column.dtype.kind == "b" else None)
    codes, cells = distinct_cells(column, column.name)
    numbers = np.full(len(cells) + 1, np.nan)
    for code, cell in enumerate(map(cell_text, cells)):
        try:
            numbers[code] = as_confidence(cell, "") if (n := as_number(cell)) is None else n
        except MofnError:
            raise MofnError(
                f"The model's input {quoted(column.name)} takes numbers, not {quoted(cell)}. Give "
                "the encoding that it was trained with as preprocess=, or if these are the labels, "
                "name the column as target=."
            ) from None
    return numbers[codes]


def as_numbers(rows: Any) -> Any:
    """Rows as an array, or each of several as one; a tensor stays as it is."""
    if isinstance(rows, Mapping):
        return {name: as_numbers(part) for name, part in rows.items()}
    if isinstance(rows, tuple):
        return tuple(map(as_numbers, rows))
    if (table := as_table(rows)) is not None:
        return np.column_stack([column_numbers(column) for _, column in table.items()])
    if hasattr(rows, "detach"):
        return rows
    return rows.toarray() if hasattr(rows, "toarray") else np.asarray(rows)


def matching(names: Sequence[str], table: pd.DataFrame) -> list[int]:
    """The place in the table of each of a model's columns."""
    places = {str(label): place for place, label in enumerate(table.columns)}
    plain = partial(re.sub, r"\W", "_")  # as converters and LightGBM write what they do not allow
    known, rewritten = Names(places), unambiguous((plain(t), i) for t, i in places.items())
    found = {n: places.get(known.find(n) or "", rewritten.get(plain(n), -1)) for n in names}
    if absent := [name for name, place in found.items() if place < 0]:
        raise MofnError(
            f"The table has no column for the input {listed(absent, 4)}. "
            f"Its columns are {listed(table.columns, 4)}."
        )
    return list(found.values())


def run_by_name(run: Callable[[Any], AnyArray], inputs: Sequence[str], rows: Any) -> AnyArray:
    """Run a model that takes one array or, if it has several inputs, a column for each."""
    table = None if isinstance(rows, Mapping) else as_table(rows)
    if table is None or len(inputs) < 2:
        return run(as_numbers(rows))
    columns = (table.iloc[:, [place]] for place in matching(inputs, table))
    return run({name: cells.to_numpy() for name, cells in zip(inputs, columns, strict=True)})


def flat(rows: Any) -> AnyArray:
    """An array with one row for each example, be that an image, from any kind of array."""
    with calling("NumPy", " Rows must be a DataFrame or an array."):
        dense = rows.toarray() if hasattr(rows, "toarray") else rows
        cells: AnyArray = np.asanyarray(dense.detach().cpu() if hasattr(dense, "detach") else dense)
    if cells.ndim < 2:
        raise MofnError(f"Rows must be a DataFrame, or an array (rows, inputs), not {cells.shape}.")
    if not cells.size:
        raise MofnError("There are no rows.")
    return cells.reshape(len(cells), -1)


def shaped_like(rows: Any, cells: AnyArray) -> Any:
    """Flat cells as the kind of array that the rows are."""
    if hasattr(rows, "toarray"):  # to XGBoost, a zero that is left out is a gap
        return type(rows)(cells)
    cells = cells.reshape(len(cells), *np.shape(rows[:1])[1:])
    if hasattr(rows, "new_tensor"):  # scaled, a tensor of whole numbers has fractions
        return (rows[:0] / 1 if cells.dtype.kind == "f" else rows).new_tensor(cells)
    return cells


def saturates(network: Network, inputs: Floats) -> bool:
    """Whether the inputs of the first layer's units are typically far beyond their range."""
    return bool(np.sqrt(np.mean(network.layers[0].unit_inputs([inputs]) ** 2)) > SATURATED)


def _refuse_unscaled_pixels(network: Network, inputs: Floats) -> None:
    if not BRIGHT <= np.fmax.reduce(inputs, axis=None) <= WHITE:
        return
    sample = np.nan_to_num(inputs[:: max(1, len(inputs) // 1000)])
    if sample.min() < 0 or (sample % 1).any():
        return
    first = network.layers[0]
    if saturates(network, sample) or first.visible_bias is not None or network.variables:
        raise MofnError(
            "These rows look like pixels from 0 to 255, but the network looks trained on 0 to 1. "
            "Divide them by 255 (scale=255, or --scale 255), or use rows > 127. "
            "If it was trained on them as they are, give a scale of 1."
        )
