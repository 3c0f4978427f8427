"""The labels that come with a model's rows: they name its classes, and show how well it does."""

from __future__ import annotations

import warnings
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mofn.engine.data.cells import as_confidence, spelled
from mofn.engine.data.columns import FEW_VALUES, cell_text
from mofn.engine.data.rows import Rows, as_table
from mofn.engine.models.model import Model
from mofn.engine.numeric import Floats
from mofn.kb.errors import MofnError, MofnWarning, listed
from mofn.kb.spelling import split_key
from mofn.kb.words import NO, YES


class OwnAccuracy(NamedTuple):
    """How often a model gives the labels in some columns, and how often their commonest would."""

    model: float
    baseline: float
    columns: tuple[str, ...]


def named_after(model: Model, labels: pd.DataFrame) -> Model:
    """The model with its output named after the labels, and its classes too if they have none."""
    wanted = len(model.classes) if model.multilabel else 1
    if labels.shape != (len(model.rows), wanted):
        advice = " If they are independent labels, give multilabel=True (--multilabel)."
        raise MofnError(
            f"target needs the shape {(len(model.rows), wanted)}, with a column for each of the "
            f"model's outputs, not {labels.shape}."
            + (advice if wanted < labels.shape[1] == len(model.classes) else "")
        )
    names = tuple(name for name in labels.columns if isinstance(name, str))
    if model.multilabel:
        return replace(model, classes=names) if names and not model.names_classes else model
    model = replace(model, output=names[0]) if names else model
    values = labels.iloc[:, 0].dropna().drop_duplicates()
    if _are_classes(values, model):
        return model
    if not model.names_classes and len(values) == len(model.classes):
        classes = tuple(map(cell_text, np.sort(values.to_numpy())))
        message = (
            f"The model does not name its classes, so they are taken to be {listed(classes)} in "
            "that order. If they are not, give their order as classes=."
        )
        if not (spelled(classes[0]) in NO and spelled(classes[-1]) in YES):
            warnings.warn(message, MofnWarning, stacklevel=3)
        return replace(model, classes=classes)
    if values.dtype.kind in "iuf" and len(values) > max(FEW_VALUES, len(model.classes)):
        raise MofnError(
            f"The labels are {len(values):,} different numbers, but the model has "
            f"{len(model.classes)} classes. A regression model is not supported."
        )
    if set(map(spelled, values)).isdisjoint(map(spelled, model.classes)):
        raise MofnError(
            f"None of the labels ({listed(values, 4)}) is one of the model's classes "
            f"({listed(model.classes, 4)}). Give their names, in its order, as classes=."
        )
    return model


def unread_labels(model: Model, rows: Rows) -> pd.DataFrame | None:
    """A column that the model does not read and that holds its classes: the last, if several do."""
    table, read = as_table(rows), set(map(spelled, model.rows.columns))
    if table is None or model.multilabel:
        return None
    read |= {spelled(split_key(name)[0]) for name in map(str, model.rows.columns)}
    unread = [
        label
        for label in table.columns[::-1]
        if isinstance(label, str) and spelled(label) not in read
    ]
    for label in sorted(unread, key=lambda label: label != model.output):
        values = table[label].dropna().map(cell_text).drop_duplicates()
        if len(values) > 1 and _are_classes(values, model):
            return table[[label]]
    return None


def own_accuracy(model: Model, labels: pd.DataFrame, weights: Floats) -> OwnAccuracy | None:
    """Of independent labels, it is the mean over them. None if no row has its labels."""
    rows = np.flatnonzero(labels.notna().all(axis=1).to_numpy() & (weights > 0))
    if not len(rows):
        return None
    answers, cells, weights = model.answers[rows], labels.take(rows), weights[rows]
    if model.multilabel:
        truth = cells.map(cache(partial(as_confidence, name="target"))).to_numpy() > 0.5
    else:
        # Spellings count as one class, unless the model itself tells them apart.
        named = {spelled(name): name for name in model.classes} | {n: n for n in model.classes}
        read = cache(lambda text: named.get(text) or named.get(spelled(text), spelled(text)))
        truth = cells.map(cell_text).map(read).to_numpy()
        answers = np.array(model.classes, object)[answers, None]
    commonest = [np.bincount(pd.factorize(column)[0], weights).max() for column in truth.T]
    return OwnAccuracy(
        float(np.average((answers == truth).mean(axis=1), weights=weights)),
        float(np.mean(commonest) / weights.sum()),
        tuple(name for name in labels.columns if isinstance(name, str)),
    )


def _are_classes(values: pd.Series[Any], model: Model) -> bool:
    return set(map(spelled, values)) <= set(map(spelled, model.classes))
