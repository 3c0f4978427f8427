"""The labels that come with a model's rows: they name its output and its classes."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mofn.engine.data.cells import spelled
from mofn.engine.data.columns import FEW_VALUES, cell_text
from mofn.engine.data.rows import Rows, as_table
from mofn.engine.models.model import Model
from mofn.engine.models.outputs import NUMBER
from mofn.kb.errors import MofnError, MofnWarning, listed
from mofn.kb.spelling import split_key
from mofn.kb.words import NO, YES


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
    if model.is_regressor or _are_classes(values, model):
        return model
    if not model.names_classes and len(values) == len(model.classes):
        classes = tuple(map(cell_text, np.sort(values.to_numpy())))
        message = (
            f"The model does not name its classes, so they are taken to be {listed(classes)} in "
            "that order. If they are not, give their order as classes= (--classes)."
        )
        if not (spelled(classes[0]) in NO and spelled(classes[-1]) in YES):
            warnings.warn(message, MofnWarning, stacklevel=3)
        return replace(model, classes=classes)
    if values.dtype.kind in "iuf" and len(values) > max(FEW_VALUES, len(model.classes)):
        if model.has_one_number and model.outputs.form != "answers" and not model.names_classes:
            return replace(model, outputs=NUMBER, classes=())
        raise MofnError(
            f"The labels are {len(values):,} different numbers, but the model has "
            f"{len(model.classes)} classes."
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
    if table is None or model.multilabel or model.is_regressor:
        return None
    read |= {spelled(split_key(name)[0]) for name in map(str, model.rows.columns)}
    unread = [c for c in table.columns[::-1] if isinstance(c, str) and spelled(c) not in read]
    for label in sorted(unread, key=lambda label: label != model.output):
        values = table[label].dropna().map(cell_text).drop_duplicates()
        if len(values) > 1 and _are_classes(values, model):
            return table[[label]]
    return None


def _are_classes(values: pd.Series[Any], model: Model) -> bool:
    return set(map(spelled, values)) <= set(map(spelled, model.classes))
