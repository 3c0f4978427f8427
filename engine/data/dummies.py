"""The columns that `pd.get_dummies` made of one category."""

from __future__ import annotations

from itertools import takewhile

import numpy as np
import pandas as pd

# So many rows would have two of the columns on, if they were independent flags; that none has is
# then a chance of one in a thousand.
_TELLING_OVERLAP = 7
_ON, _OFF = (1, "True", "true", "TRUE"), (0, "False", "false", "FALSE")  # as a CSV file has them


def dummy_atoms(table: pd.DataFrame) -> dict[str, str]:
    """The atom that each dummy column stands for.

    Dummies are neighbours with one prefix, of which just one is on in each row. With `drop_first`
    or gaps none may be, and then the rows must show that it is no chance that two never are,
    unless the columns follow other dummies of their dtype: pandas puts all of them last.

    >>> dummy_atoms(pd.get_dummies(pd.DataFrame({"eye_colour": ["blue", "dark_brown"]})))
    {'eye_colour_blue': 'eye_colour=blue', 'eye_colour_dark_brown': 'eye_colour=dark_brown'}
    """
    labels = [label if isinstance(label, str) else "" for label in table.columns]
    atoms: dict[str, str] = {}
    taken, dtypes, dummy_dtypes = set(labels), list(map(str, table.dtypes)), set()
    for start, label in enumerate(labels):
        for name in () if label in atoms else _prefixes(label):
            run = _run(labels[start:], f"{name}_")
            if len(run) > 1 and _are_one_hot(
                table.iloc[:, start : start + len(run)], expected=dtypes[start] in dummy_dtypes
            ):
                name = max((p for p in _prefixes(label) if _is_prefix(p, run)), key=len, default="")
                if name and name not in taken:
                    atoms |= {column: f"{name}={column[len(name) + 1 :]}" for column in run}
                    taken.add(name)
                    dummy_dtypes.add(dtypes[start])
                break
    return atoms


def _prefixes(label: str) -> list[str]:
    """What stands before each underscore, the shortest first."""
    is_atom = "=" in label
    return [] if is_atom else [label[:i] for i, letter in enumerate(label) if letter == "_" and i]


def _run(labels: list[str], prefix: str) -> list[str]:
    return list(takewhile(lambda label: label.startswith(prefix), labels))


def _is_prefix(name: str, labels: list[str]) -> bool:
    return all(label.startswith(f"{name}_") and label[len(name) + 1 :].strip() for label in labels)


def _are_one_hot(columns: pd.DataFrame, *, expected: bool) -> bool:
    taken, counts = np.zeros(len(columns), bool), np.zeros(columns.shape[1])
    for place, (_, column) in enumerate(columns.items()):
        on = column.isin(_ON).to_numpy()
        if (on & taken).any() or not column[~on].isin(_OFF).all():
            return False
        taken, counts[place] = taken | on, on.sum()
    overlap = (counts.sum() ** 2 - (counts**2).sum()) / (2 * len(taken))
    return bool(expected or taken.all() or overlap >= _TELLING_OVERLAP)
