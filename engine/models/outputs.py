"""What a model's outputs are (probabilities, logits, labels or a number), and their scores."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from mofn.engine.data.columns import cell_text
from mofn.engine.networks.running import as_columns
from mofn.engine.numeric import AnyArray, Floats, Indices, roundest
from mofn.kb.errors import MofnError, listed

LEAST_PROBABILITY = 1e-7  # a forest says 0, whose logarithm no loss can use
SLACK = 0.01  # on a sum of probabilities, which may have been rounded
TIE = 1e-4  # between two scores that float32 arithmetic could put either way
MOST_CLASSES = 100  # more different whole numbers than this are quantities


@dataclass(frozen=True)
class Outputs:
    """How to read a model's outputs.

    Attributes:
        size: the number of classes or labels; a number has none.
        multilabel: whether each column is a label of its own, rather than a competing class.
        values: the classes, where the model's own answers show them.
        order: the column of each class, if they come in another order.
        threshold: the probability from which it answers the second of two classes, if not a half.
    """

    form: Literal["probabilities", "logits", "answers", "number"]
    size: int
    multilabel: bool = False
    values: tuple[str, ...] | None = None
    order: tuple[int, ...] | None = None
    threshold: float | None = None

    def scores(self, outputs: AnyArray) -> Floats:
        """Of shape (rows, size): log-probabilities of classes, log-odds of labels, or a number."""
        columns = as_columns(outputs)
        if self.form == "answers":
            columns = self.codes(columns)[:, None] == np.arange(self.size)
        columns = columns.astype(np.float64)
        if not np.isfinite(np.maximum(columns, -1)).all():  # a logit may be minus infinity
            raise MofnError("The model gives NaN or infinity for some rows.")
        if self.form == "number":  # a network holds its one linear unit beside a unit of zeros
            return columns[:, -1:]
        if self.form == "logits":
            no, yes = np.zeros_like(columns), np.maximum(columns, np.finfo(np.float32).min)
        else:
            no, yes = np.log(np.clip([1 - columns, columns], LEAST_PROBABILITY, 1))
        if self.multilabel:
            return np.asarray(yes - no)
        logits = np.hstack([no, yes]) if columns.shape[1] < self.size else yes
        logits = logits[:, self.order] if self.order else logits
        return np.asarray(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))

    def codes(self, labels: AnyArray) -> Indices:
        """Each label's place among `values`, or -1."""
        codes, distinct = pd.factorize(labels.ravel(), use_na_sentinel=False)
        return pd.Index(self.values or ()).get_indexer(pd.Index(map(cell_text, distinct)))[codes]

    def decided(self, scores: Floats) -> Indices:
        """The class that these scores stand for; of independent labels, whether each holds."""
        if self.multilabel:
            return (scores > 0).astype(np.intp)
        if self.threshold is None:
            return np.asarray(scores.argmax(axis=1))
        return (_chances(scores) >= self.threshold).astype(np.intp)

    def reproduces(self, outputs: AnyArray, labels: AnyArray) -> float:
        """The share of the model's own labels that this reading of its outputs gives."""
        theirs = as_columns(labels) if self.multilabel else self.codes(labels)
        return float(np.mean(self.decided(self.scores(outputs)) == theirs))

    def lifted(self, outputs: AnyArray, labels: AnyArray) -> Floats:
        """The scores of classes, with that of the model's own label raised until it is the top."""
        scores = self.scores(outputs)
        is_label = self.codes(labels)[:, None] == np.arange(self.size)
        best_other = np.where(is_label, -np.inf, scores).max(axis=1, keepdims=True)
        return np.where(is_label, np.maximum(scores, best_other + TIE), scores)


NUMBER = Outputs("number", 0)


def read_outputs(
    outputs: AnyArray,
    classes: tuple[str, ...] | None,
    multilabel: bool | None,
    *,
    logits: bool = False,
) -> Outputs:
    """Tell from a model's outputs on typical rows what they are.

    Numbers from 0 to 1 are probabilities unless they are known to be `logits`. Probabilities that
    do not add up to 1 are those of independent labels, unless `multilabel` says otherwise.

    >>> read_outputs(np.array([[0.9, 0.8], [0.1, 0.3]]), None, None).multilabel
    True
    """
    columns = as_columns(outputs)
    width = columns.shape[1]
    if width == 1 and not (multilabel or logits) and _are_answers(columns, classes):
        values = _values(columns, classes)
        if len(values) > MOST_CLASSES and columns.dtype.kind in "iuf" and values != classes:
            return NUMBER
        if len(values) < 2:
            raise MofnError(f"The model answers {listed(values)} for every row.")
        return Outputs("answers", len(values), values=values)
    if columns.dtype.kind not in "biuf":
        raise MofnError(f"The model must give probabilities, not {listed(columns[0], 3)}.")
    size = width if multilabel else max(width, 2)
    if logits or (columns < -SLACK).any() or (columns > 1 + SLACK).any():
        return Outputs("logits", size, bool(multilabel))
    if multilabel is None:
        multilabel = width > 1 and not np.allclose(columns.sum(axis=1), 1, atol=SLACK)
    return Outputs("probabilities", size, multilabel)


def matched(
    reading: Outputs,
    outputs: AnyArray,
    labels: AnyArray,
    classes: tuple[str, ...] | None,
    threshold: float | None,
) -> Outputs:
    """The reading with the classes, order and threshold that best give the model's own labels.

    The `classes` and the `threshold` that the model states count only where its labels agree.

    >>> chances, labels = np.array([0.1, 0.3, 0.9]), np.array(["no", "yes", "yes"])
    >>> matched(Outputs("probabilities", 2), chances, labels, None, None).threshold
    0.2
    """
    counted = tuple(map(str, range(reading.size)))
    values = _values(labels, classes if classes and len(classes) == reading.size else counted)
    if len(values) != reading.size:
        return reading
    reading = replace(reading, values=values)
    codes, scores = reading.codes(labels), reading.scores(outputs)
    behind = scores.max(axis=1) - scores[np.arange(len(codes)), codes]
    if behind.max() < TIE or len(np.unique(codes)) < reading.size:
        return reading
    means = np.array([np.exp(scores[codes == code]).mean(axis=0) for code in range(reading.size)])
    order = tuple((means - means.mean(axis=0)).argmax(axis=1).tolist())
    if sorted(order) == list(range(reading.size)) != list(order):
        reading = replace(reading, order=order)
    if reading.size > 2 or reading.reproduces(outputs, labels) == 1:
        return reading
    chances = _chances(reading.scores(outputs))
    low, high = chances[codes == 0].max(), chances[codes == 1].min()
    if threshold is None or not low < threshold <= high:
        threshold = roundest(low, high) if low < high else None
    return replace(reading, threshold=threshold)


def _chances(scores: Floats) -> Floats:
    """Of the second class, without what the logarithm added to a round probability."""
    return np.asarray(np.exp(scores[:, 1]).round(12))


def _are_answers(columns: AnyArray, classes: tuple[str, ...] | None) -> bool:
    if columns.dtype.kind != "f":
        return columns.dtype.kind != "b" or classes is not None
    if not np.isfinite(columns).all() or (columns % 1).any():
        return False
    # Classes as floats are counted from 0, 1 or -1; some may be absent from these rows.
    low, high, count = columns.min(), columns.max(), len(np.unique(columns))
    are_codes = low >= -1 and high <= 2 * count and (low < 0 or high > 1)
    return bool(are_codes) or (classes is not None and _values(columns, classes) == classes)


def _values(labels: AnyArray, classes: tuple[str, ...] | None) -> tuple[str, ...]:
    """The stated classes if the labels are among them, and else those that occur."""
    if pd.isna(labels).any():
        raise MofnError("The model gives no answer for some rows.")
    seen = tuple(map(cell_text, np.sort(pd.unique(labels.ravel()))))
    stated = (values for values in (classes, ("0", "1")) if values and set(seen) <= set(values))
    return next(stated, seen)
