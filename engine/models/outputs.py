"""What a model's outputs are (probabilities, logits or labels), and the scores that they give."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from mofn.engine.data.columns import cell_text
from mofn.engine.networks.readers.chain import RegressionError
from mofn.engine.numeric import AnyArray, Floats
from mofn.kb.errors import MofnError, listed

LEAST_PROBABILITY = 1e-7  # a forest says 0, whose logarithm no loss can use
SLACK = 0.01  # on a sum of probabilities, which may have been rounded
MOST_CLASSES = 100  # more different whole numbers than this are quantities


@dataclass(frozen=True)
class Outputs:
    """How to read a model's outputs.

    Attributes:
        size: the number of classes, or of labels.
        multilabel: whether each column is a label of its own, rather than a competing class.
        values: for a model that gives only its answer, the answers that it gives.
    """

    form: Literal["probabilities", "logits", "answers"]
    size: int
    multilabel: bool = False
    values: tuple[str, ...] | None = None

    def scores(self, outputs: AnyArray) -> Floats:
        """Of shape (rows, size): log-probabilities of classes, or log-odds of labels."""
        columns = as_columns(outputs)
        if self.values is not None:
            columns = _texts(columns[:, 0])[:, None] == np.array(self.values)
        columns = columns.astype(np.float64)
        if not np.isfinite(np.maximum(columns, -1)).all():  # a logit may be minus infinity
            raise MofnError("The model gives NaN or infinity for some rows.")
        if self.form == "logits":
            no, yes = np.zeros_like(columns), np.maximum(columns, np.finfo(np.float32).min)
        else:
            no, yes = np.log(np.clip([1 - columns, columns], LEAST_PROBABILITY, 1))
        if self.multilabel:
            return np.asarray(yes - no)
        logits = np.hstack([no, yes]) if columns.shape[1] < self.size else yes
        return np.asarray(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))


def read_outputs(
    outputs: AnyArray, classes: tuple[str, ...] | None, *, multilabel: bool | None, logits: bool
) -> Outputs:
    """Tell from a model's outputs on typical rows what they are.

    Numbers from 0 to 1 are probabilities unless they are known to be `logits`. Probabilities that
    do not add up to 1 are those of independent labels, unless `multilabel` says otherwise.

    >>> read_outputs(np.array([[0.9, 0.8], [0.1, 0.3]]), None, multilabel=None, logits=False)
    Outputs(form='probabilities', size=2, multilabel=True, values=None)
    """
    columns = as_columns(outputs)
    width = columns.shape[1]
    if width == 1 and not multilabel and _are_answers(columns, classes):
        return _answers(columns[:, 0], classes)
    if columns.dtype.kind not in "biuf":
        raise MofnError(f"The model must give probabilities, not {listed(columns[0], 3)}.")
    size = width if multilabel else max(width, 2)
    if logits or (columns < -SLACK).any() or (columns > 1 + SLACK).any():
        return Outputs("logits", size, bool(multilabel))
    if multilabel is None:
        multilabel = width > 1 and not np.allclose(columns.sum(axis=1), 1, atol=SLACK)
    return Outputs("probabilities", size, multilabel)


def as_columns(outputs: AnyArray) -> AnyArray:
    """The outputs with the shape (rows, columns)."""
    if sum(length > 1 for length in outputs.shape[1:]) > 1:
        raise MofnError(
            f"The model gives outputs of shape {outputs.shape[1:]} for each row, so it has several "
            "heads. Pass a function that calls it and returns the one to explain."
        )
    return outputs.reshape(len(outputs), -1)


def _are_answers(columns: AnyArray, classes: tuple[str, ...] | None) -> bool:
    if columns.dtype.kind != "f":
        return columns.dtype.kind != "b"
    if not np.isfinite(columns).all() or (columns % 1).any():
        return False
    # XGBoost gives its classes as floats, counted from 0; some may be absent from these rows.
    are_codes = columns.min() >= 0 and 1 < columns.max() <= 2 * len(np.unique(columns))
    return bool(are_codes) or (classes is not None and set(_texts(columns[:, 0])) <= set(classes))


def _answers(answers: AnyArray, classes: tuple[str, ...] | None) -> Outputs:
    seen = tuple(map(cell_text, np.unique(answers)))
    values = classes if classes and set(seen) <= set(classes) else seen
    if set(values) < {"0", "1"}:
        values = ("0", "1")
    if len(values) > MOST_CLASSES and answers.dtype.kind in "iuf":
        raise RegressionError
    if len(values) < 2:
        raise MofnError(f"The model answers {listed(values)} for every row.")
    return Outputs("answers", len(values), values=values)


def _texts(answers: AnyArray) -> AnyArray:
    codes, distinct = pd.factorize(answers, use_na_sentinel=False)
    return np.array([cell_text(value) for value in distinct])[codes]
