"""The file of means and scales that `--preprocess` takes."""

from __future__ import annotations

import json
from typing import Any

import pandas as pd

import mofn
from mofn.engine.data.cells import as_number, fold
from mofn.kb.errors import MofnError, quoted
from mofn.kb.files import reading

_WORDS = {
    "mean": ("mean", "means", "centre", "center"),
    "scale": ("scale", "scales", "std", "stds", "sd", "stdev", "stddev"),
}


def read_scaling(path: str) -> dict[Any, tuple[float, float]]:
    """Each column's mean and scale, by its name or, if the file has no names, by its place.

    The file is a table or JSON, with the columns down the side or along the top.
    """
    is_json = path.lower().endswith(".json")
    table = _with_names(_from_json(path) if is_json else mofn.read_table(path, header=True))
    for lines in (table, table.T):
        means, scales = (_column(lines, words) for words in _WORDS.values())
        if means is not None and scales is not None and len(lines):
            if not lines.index.is_unique:
                twice = lines.index[lines.index.duplicated()][0]
                raise MofnError(f"{path} gives the column {quoted(twice)} twice.")
            cells = zip(lines.index, means, scales, strict=True)
            return {name: (_number(path, name, m), _number(path, name, s)) for name, m, s in cells}
    raise MofnError(
        f"{path} does not give a mean and a scale for each column. Write it with the header "
        "column,mean,scale and then a line for each, such as age,38.5,13.2."
    )


def _from_json(path: str) -> pd.DataFrame:
    with reading(path) as file:
        try:
            return pd.DataFrame(json.load(file))
        except (ValueError, RecursionError) as error:
            raise MofnError(f"{path} is not JSON of means and scales: {error}.") from None


def _with_names(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its first column of text, if it has one, as its index."""
    for label, column in table.items():
        is_figure = any(_word(label) in words for words in _WORDS.values())
        if not is_figure and any(isinstance(cell, str) for cell in column):
            return table.set_index(label)
    return table


def _column(table: pd.DataFrame, words: tuple[str, ...]) -> pd.Series[Any] | None:
    """The column that bears the first of these words that any bears."""
    columns = {_word(label): column for label, column in table.items()}
    return next((columns[word] for word in words if word in columns), None)


def _word(label: object) -> str:
    return fold(str(label)).rstrip("_")  # scikit-learn's are mean_ and scale_


def _number(path: str, name: object, cell: object) -> float:
    if (number := as_number(cell)) is None:
        raise MofnError(f"{path}: {quoted(name)} needs a mean and a scale, not {quoted(cell)}.")
    return number
