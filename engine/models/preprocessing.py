"""`preprocess=`: what turns the user's raw rows into those that the model was trained on."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mofn.engine.models.sources import as_fitted, matching
from mofn.engine.networks.inputs import as_numbers
from mofn.kb.errors import MofnError, quoted
from mofn.kb.variables import finite

STANDARDISE = ("standardise", "standardize")

Scaling = Mapping[Any, tuple[float, float]]  # each column's mean and scale, by name or by place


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


def scaler(scaling: Scaling | str, table: pd.DataFrame) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """What scales rows like `table`: by the given means and scales, or else by the table's own."""
    if isinstance(scaling, str):
        numbers = pd.DataFrame(as_numbers(table).astype(float))
        means, scales = numbers.mean().to_numpy(), numbers.std(ddof=0).replace(0, 1).to_numpy()
        labels = list(table.columns)
    else:
        by_place = list(scaling) == list(range(table.shape[1]))
        labels = list(table.columns) if by_place else matching(list(map(str, scaling)), table)
        means, scales = np.array([_pair(*item) for item in scaling.items()]).reshape(-1, 2).T

    def scaled(rows: pd.DataFrame) -> pd.DataFrame:
        numbers = pd.DataFrame((as_numbers(rows[labels]) - means) / scales, rows.index, labels)
        return pd.concat([rows.drop(columns=labels), numbers], axis=1)[rows.columns]

    return scaled


def _pair(column: str, given: Any) -> tuple[float, float]:
    if np.shape(given) != (2,):
        raise MofnError(f"Give {quoted(column)} a pair (mean, scale), not {quoted(given)}.")
    mean, scale = (finite(number, f"The mean or scale of {quoted(column)}") for number in given)
    if scale <= 0:
        raise MofnError(f"The scale of {quoted(column)} must be above 0, not {scale:g}.")
    return mean, scale
