"""Yes/no columns that are the values of one category, as `pd.get_dummies` makes them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from itertools import chain, count, takewhile
from operator import methodcaller
from os.path import commonprefix
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mofn.engine.data.columns import words_of
from mofn.engine.numeric import AnyArray

# So many rows would have two of the columns on, if they were independent flags; that none has is
# then a chance of one in a thousand. Without a hint from the names, every column is a candidate.
_TELLING_OVERLAP, _TELLING_WITHOUT_NAMES = 7, 20
_ON, _OFF = (1, "True", "true", "TRUE"), (0, "False", "false", "FALSE")  # as a CSV file has them
_NO_NAME = re.compile(r"[xc]?\d*|.*=.*")  # an array's columns, and those that are atoms already


class _Flag(NamedTuple):
    """A yes/no column, with a bit for each row in which it is on."""

    label: str
    bits: int
    dtype: object


def dummy_atoms(table: pd.DataFrame, apart: Collection[str] = ()) -> dict[str, str]:
    """The atom that each dummy column stands for, but for the sets with a column in `apart`.

    Dummies are neighbours of which just one is on in each row. With `drop_first` or gaps none may
    be, and then the rows must show that it is no chance that two never are. Names with one prefix
    need less proof, and none after other dummies of their dtype: pandas puts all of them last.

    >>> dummy_atoms(pd.get_dummies(pd.DataFrame({"eye_colour": ["blue", "dark_brown"]})))
    {'eye_colour_blue': 'eye_colour=blue', 'eye_colour_dark_brown': 'eye_colour=dark_brown'}
    >>> dummy_atoms(pd.DataFrame({"RoundShape": [0, 1] * 20, "OvalShape": [1, 0] * 20}))
    {'RoundShape': 'Shape=RoundShape', 'OvalShape': 'Shape=OvalShape'}
    """
    flags, labels = [_flag(*item) for item in table.items()], list(map(str, table.columns))
    atoms: dict[str, str] = {}
    taken, dtypes, start = set(labels), set[object](), 0
    while start < len(flags):
        run = _never_together(flags[i] for i in range(start, len(flags)))
        end = start + len(run)
        name, values = _by_prefix(run, labels[end : end + 1], len(table), dtypes)
        if not values or name in taken:
            values = _by_cells(run, len(table))
            name = _name(values, taken) if values else ""
        columns = labels[start : start + len(values)]
        if values:
            taken.add(name)
            dtypes.add(run[0].dtype)
        if set(columns).isdisjoint(apart):
            atoms |= {c: f"{name}={value}" for c, value in zip(columns, values, strict=True)}
        start += len(values) or 1
    return atoms


def _flag(label: object, column: pd.Series[Any]) -> _Flag | None:
    if not isinstance(label, str) or _NO_NAME.fullmatch(label):
        return None
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        cells = column.to_numpy()
        on, off = cells == 1, cells == 0
    elif column.iloc[:1].isin(_ON + _OFF).all():  # most columns of words end here
        on, off = column.isin(_ON).to_numpy(), column.isin(_OFF).to_numpy()
    else:
        return None
    bits = int.from_bytes(np.packbits(on).tobytes())
    return _Flag(label, bits, column.dtype) if (on | off).all() else None


def _never_together(flags: Iterable[_Flag | None]) -> list[_Flag]:
    """The first flags, for as long as no row has two of them on."""
    run, on = [], 0
    for flag in flags:
        if flag is None or flag.bits & on:
            break
        run.append(flag)
        on |= flag.bits
    return run


def _by_prefix(
    run: list[_Flag], following: list[str], rows: int, dtypes: set[object]
) -> tuple[str, list[str]]:
    """The name and the values of the category that the first flags' prefix shows, if any."""
    labels = [flag.label for flag in run]
    ends = [i for i, letter in enumerate(labels[0] if run else "") if letter == "_" and i]
    for end in ends:
        own = list(takewhile(methodcaller("startswith", labels[0][: end + 1]), labels + following))
        counts = np.array([flag.bits.bit_count() for flag in run[: len(own)]])
        is_proven = counts.sum() == rows or _overlaps(counts, rows).sum() / 2 >= _TELLING_OVERLAP
        if 1 < len(own) <= len(run) and (is_proven or run[0].dtype in dtypes):
            name = commonprefix([label.rstrip()[:-1] for label in own])  # noqa: RUF071
            name = name.rpartition("_")[0]
            return name, [label[len(name) + 1 :] for label in own if name]
    return "", []


def _by_cells(run: list[_Flag], rows: int) -> list[str]:
    """The first flags, as far as their cells alone show them to be one category."""
    counts = np.array([flag.bits.bit_count() for flag in run])
    if len(run) > 1 and counts[0] and _overlaps(counts, rows).sum() / 2 >= _TELLING_OVERLAP:
        for size in range(len(run), 1, -1):
            is_whole = counts[:size].sum() == rows and counts[size - 1]
            if is_whole or _overlaps(counts[:size], rows).min() >= _TELLING_WITHOUT_NAMES:
                return [flag.label for flag in run[:size]]
    return []


def _overlaps(counts: AnyArray, rows: int) -> AnyArray:
    """In how many rows each flag would meet one of the others, if they were independent."""
    return np.asarray(counts * (counts.sum() - counts) / rows)


def _name(labels: list[str], taken: set[str]) -> str:
    """A word that all the labels have, or else `one_of`; `Names` finds their columns by either."""
    words = (w for w in words_of(labels[0]) if all(w in words_of(c) and w != c for c in labels))
    names = chain((w for w in words if len(w) > 2), ["one_of"], (f"one_of_{i}" for i in count(2)))
    return next(name for name in names if name not in taken)
