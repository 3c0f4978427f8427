"""A network's input names as `input` declarations, in the network's order."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from mofn.engine.numeric import Flags, Floats
from mofn.kb.errors import MAX_VALUES
from mofn.kb.spelling import is_number, split_key
from mofn.kb.variables import OTHER, Category, Input, Number, YesNo

SLACK = 1e-4  # what float32 arithmetic may have added to a 0 or a 1
# Columns whose fractions hold less than this share of their variance, as grey pixels do, are
# yes/no inputs with some doubt. The others are measurements that happen to lie in [0, 1].
MOST_DOUBT = 1 / 3


def declare(names: Sequence[str], inputs: Floats | None = None) -> tuple[Input, ...]:
    """Declarations for these inputs, in order and without priors.

    Neighbours named `a=v` become a category and those named `a>=n` a number, unless the rows
    contradict that. `inputs` has shape (rows, names), with NaN for gaps.

    >>> [variable.atoms for variable in declare(["fever", "age>=30", "age>=45", "sky=blue"])]
    [('fever',), ('age>=30', 'age>=45'), ('sky=blue', 'sky=*')]
    """
    inputs = np.empty((0, len(names))) if inputs is None else inputs
    parts = [split_key(name) if "=" in name else (name, "", "") for name in names]
    runs = [list(run) for _, run in groupby(range(len(names)), key=lambda i: parts[i][:2])]
    # A variable in several pieces could not keep the order of the network's inputs.
    pieces = Counter(parts[run[0]][0] for run in runs)
    variables: list[Input] = []
    for run in runs:
        name, sign, _ = parts[run[0]]
        grouped: Input | None = None
        if name and sign and pieces[name] == 1 and len(run) < MAX_VALUES:
            group = _category if sign == "=" else _number
            grouped = group(name, [parts[i][2] for i in run], inputs[:, run])
        variables += [grouped] if grouped else [YesNo(names[i]) for i in run]
    return tuple(variables)


def numeric_columns(names: Sequence[str], inputs: Floats) -> Flags:
    """Which columns hold measurements, which rules can only see through cuts."""
    inputs = np.nan_to_num(inputs) if np.isnan(inputs).any() else inputs
    outside = outside_unit_range(inputs)
    mean = inputs.mean(axis=0, dtype=np.float64)
    doubt = mean - np.einsum("ij,ij->j", inputs, inputs, dtype=np.float64) / len(inputs)
    fractional = ~outside & (doubt > SLACK) & ["=" not in name for name in names]
    doubtful = doubt[fractional].sum() > MOST_DOUBT * (mean * (1 - mean))[fractional].sum()
    return np.logical_or(outside, fractional) if doubtful or outside.any() else outside


def outside_unit_range(inputs: Floats) -> Flags:
    """Which columns hold a value that cannot be a confidence."""
    return np.asarray((np.fmin.reduce(inputs) < -SLACK) | (np.fmax.reduce(inputs) > 1 + SLACK))


def _category(name: str, values: list[str], columns: Floats) -> Category | None:
    if OTHER in values or "" in values or (np.nansum(columns, axis=1) > 1 + SLACK).any():
        return None
    return Category(name, [*values, OTHER])


def _number(name: str, texts: list[str], columns: Floats) -> Number | None:
    cuts = [float(text) for text in texts if is_number(text)]
    if len(set(cuts)) < len(texts) or not np.isfinite(cuts).all():
        return None
    rises = (np.diff(columns[:, np.argsort(cuts)], axis=1) > SLACK).any()
    return None if rises else Number(name, cuts)
