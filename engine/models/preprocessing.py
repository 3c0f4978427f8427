"""What comes between the user's rows and a model: its columns, `preprocess=`, and filled gaps."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mofn.engine.data.frames import OwnRows, columnar, select, with_numbers
from mofn.engine.data.rows import as_table
from mofn.engine.models.sources import as_fitted
from mofn.engine.networks.inputs import as_numbers, flat, matching
from mofn.engine.networks.running import calling
from mofn.engine.numeric import AnyArray, Indices
from mofn.kb.errors import MofnError, MofnWarning, check_positive, finite, listed, quoted

_TRIAL_ROWS = 8  # with a gap in one column, to see whether a model takes it
STANDARDISE = ("standardise", "standardize")

Scaling = Mapping[Any, tuple[float, float]]  # each column's mean and scale, by name or by place


def own_rows(rows: Any, columns: Sequence[str] | None, scale: float | None) -> tuple[OwnRows, bool]:
    """These columns of the rows, or else all of them, and whether the rows are an array."""
    frame = columnar(rows)
    if (table := as_table(rows if frame is None else frame)) is None:
        cells = flat(rows)
        table = pd.DataFrame(cells, copy=False).infer_objects()
    elif table.columns.is_unique:
        is_whole = columns is None or _is_numbered(table)
        places = range(table.shape[1]) if is_whole else matching(columns or (), table)
        cells = select(table if frame is None else frame, places)
        table = table.iloc[:, list(places)].reset_index(drop=True)
    else:
        twice = table.columns[table.columns.duplicated()][0]
        raise MofnError(f"The table has two columns named {quoted(twice)}.")
    if not len(table):
        raise MofnError("There are no rows.")
    if _is_numbered(table) and columns is not None and len(columns) == table.shape[1]:
        table = table.set_axis(list(columns), axis=1)
        cells = cells if isinstance(cells, np.ndarray) else table
    elif _is_numbered(table):
        table = table.add_prefix("x")
    if scale is not None:
        check_positive(scale, "scale")
        with calling("scale"):
            table = table / scale
        cells = with_numbers(cells, range(table.shape[1]), table.to_numpy())
    return OwnRows.of(cells, table), isinstance(cells, np.ndarray)


def past_gaps(run: Callable[[Any], AnyArray], own: OwnRows) -> OwnRows:
    """The rows, in which the model gets a typical cell for each gap that it cannot take."""
    gaps = own.table.isna().to_numpy()
    trials = {int(i): np.flatnonzero(gaps[:, i])[:_TRIAL_ROWS] for i in np.flatnonzero(gaps.any(0))}
    if not trials or _takes(run, own.take(np.unique(np.concatenate(list(trials.values()))))):
        return own
    empty = [i for i in trials if gaps[:, i].all() and own.table.dtypes.iloc[i].kind == "f"]
    own = replace(own, given=with_numbers(own.given, empty, np.zeros((len(own), len(empty)), "f4")))
    typical = np.array([_typical(column) for _, column in own.table.items()])

    def filled(rows: Indices, places: set[int]) -> OwnRows:
        is_filled = gaps[rows] & np.isin(range(gaps.shape[1]), list(places))
        return own.mixed(np.where(is_filled, typical, rows[:, None]))

    run(filled(trials[min(trials)], {*trials}).cells())  # an error here is not about gaps
    # A column is at fault if the model fails while all the other columns are filled.
    tried = (i for i, rows in trials.items() if not _takes(run, filled(rows, trials.keys() - {i})))
    refused = {*tried, *empty} or {*trials}
    message = (
        f"The model cannot take the gaps in {listed(own.table.columns[sorted(refused)], 4)}, so it "
        "is given the median or the commonest value there. To fill them as you did in training, "
        "use preprocess=."
    )
    warnings.warn(message, MofnWarning, stacklevel=2)
    return replace(own, given=filled(np.arange(len(own)), refused).cells())


def _is_numbered(table: pd.DataFrame) -> bool:
    return table.columns.equals(pd.RangeIndex(table.shape[1]))


def _takes(run: Callable[[Any], AnyArray], rows: OwnRows) -> bool:
    try:
        return not pd.isna(run(rows.cells())).any()
    except MofnError:
        return False


def _typical(column: pd.Series[Any]) -> int:
    """A row that holds the median of numbers, or else the commonest value."""
    known = column.dropna()
    if not len(known):
        return 0
    usual = known.quantile(0.5, "lower") if known.dtype.kind in "iuf" else known.mode().iloc[0]
    return int((known == usual).idxmax())


def as_function(preprocess: Any) -> Callable[[Any], Any]:
    """A fitted transformer or a function, as a function."""
    if hasattr(preprocess, "transform"):
        return lambda rows: preprocess.transform(as_fitted(preprocess, rows))
    if not callable(preprocess):
        raise MofnError(
            "preprocess must be a fitted transformer, a function, a dict of (mean, scale) by "
            f"column, or 'standardise', not {quoted(preprocess)}."
        )
    function: Callable[[Any], Any] = preprocess
    return function


def is_scaling(preprocess: object) -> bool:
    is_word = isinstance(preprocess, str) and preprocess in STANDARDISE
    return is_word or isinstance(preprocess, Mapping)


def scaler(scaling: Scaling | str, table: pd.DataFrame) -> Callable[[Any], Any]:
    """What scales cells like `table`'s: by the given means and scales, or else by its own."""
    places = list(range(table.shape[1]))
    if isinstance(scaling, str):
        numbers = pd.DataFrame(as_numbers(table).astype(float))
        means, scales = numbers.mean().to_numpy(), numbers.std(ddof=0).replace(0, 1).to_numpy()
    else:
        places = places if list(scaling) == places else matching(list(map(str, scaling)), table)
        means, scales = np.array([_pair(*item) for item in scaling.items()]).reshape(-1, 2).T
    return lambda cells: with_numbers(
        cells, places, (as_numbers(select(cells, places)) - means) / scales
    )


def _pair(column: str, given: Any) -> tuple[float, float]:
    if np.shape(given) != (2,):
        raise MofnError(f"Give {quoted(column)} a pair (mean, scale), not {quoted(given)}.")
    mean, scale = (finite(number, f"The mean or scale of {quoted(column)}") for number in given)
    if scale <= 0:
        raise MofnError(f"The scale of {quoted(column)} must be above 0, not {scale:g}.")
    return mean, scale
