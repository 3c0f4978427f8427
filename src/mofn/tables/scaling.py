"""The file of means and scales that `--preprocess` takes."""

import json
from typing import Any

import pandas as pd

from mofn.engine.data.cells import as_number, fold
from mofn.kb.errors import MofnError, quoted
from mofn.kb.files import reading
from mofn.tables.reader import read_table

_MEANS = ("mean", "means", "centre", "center")
_SCALES = ("scale", "scales", "std", "stds", "sd", "stdev", "stddev")


def read_scaling(path: str) -> dict[Any, tuple[float, float]]:
    """Each column's mean and scale, by its name or, if the file has no names, by its place.

    The file is a table or JSON, with the columns down the side or along the top.
    """

    def number(name: object, cell: object) -> float:
        if (found := as_number(cell)) is None:
            raise MofnError(f"{path}: {quoted(name)} needs a mean and a scale, not {quoted(cell)}.")
        return found

    table = _from_json(path) if path.lower().endswith(".json") else read_table(path, header=True)
    for label, column in table.items():  # the first column of text holds the names
        if _word(label) not in _MEANS + _SCALES and any(isinstance(cell, str) for cell in column):
            table = table.set_index(label)
            break
    for lines in (table, table.T):
        columns = {_word(label): column for label, column in lines.items()}
        means, scales = ([columns[w] for w in words if w in columns] for words in (_MEANS, _SCALES))
        if means and scales and len(lines):
            for twice in lines.index[lines.index.duplicated()]:
                raise MofnError(f"{path} gives the column {quoted(twice)} twice.")
            cells = zip(lines.index, means[0], scales[0], strict=True)
            return {name: (number(name, mean), number(name, scale)) for name, mean, scale in cells}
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


def _word(label: object) -> str:
    return fold(str(label)).rstrip("_")  # scikit-learn's are mean_ and scale_
