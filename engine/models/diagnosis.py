"""Warnings that a model is not being used as it was trained, which rules would copy faithfully."""

from __future__ import annotations

import warnings

import numpy as np
import pandas as pd

from mofn.engine.models.model import Model, sample_of
from mofn.engine.models.preprocessing import scaler
from mofn.engine.networks.inputs import WHITE, as_numbers
from mofn.engine.numeric import Floats
from mofn.kb.errors import MofnError, MofnWarning, quoted

FEWEST_ROWS = 20  # on fewer, one answer for all is no surprise
# Networks trained on standardised tables typically lead by 1 to 10 on those, and by 17 or far more
# on the raw ones, where the inputs of their first units are in the hundreds.
SATURATED, UNSATURATED = 15.0, 12.0

_REMEDY = (
    "If it was trained on scaled rows, give that scaling as preprocess= (--preprocess FILE), or "
    "try 'standardise' there. For pixels, give scale=255 (--scale 255)."
)


def warn_of_misuse(model: Model) -> None:
    """Warn if the model's answers on its rows suggest other units, or that it is no classifier."""
    rows = sample_of(model.rows)
    if len(rows) < FEWEST_ROWS:
        return
    scores = model(rows)
    symptom = _one_answer(model, scores)
    if symptom is None and model.source.is_neural and not model.multilabel:
        symptom = _better_if_standardised(model, rows, scores)
    if _is_one_number(model) and (symptom or np.median(_leads(scores)) > SATURATED):
        low, high = np.quantile(scores[:, 1] - scores[:, 0], [0, 1])
        message = (
            f"The model's one output is read as log-odds, but runs from {low:.3g} to {high:.3g} on "
            f"these rows. If it is a regression model, the rules mean nothing. {_REMEDY}"
        )
        warnings.warn(message, MofnWarning, stacklevel=3)
    elif symptom:
        warnings.warn(f"The model {symptom}. {_REMEDY}", MofnWarning, stacklevel=3)


def _is_one_number(model: Model) -> bool:
    is_logit = model.outputs.form == "logits" and model.run(model.rows.iloc[:2]).size == 2
    return not model.multilabel and (is_logit or model.source.is_linear)


def _one_answer(model: Model, scores: Floats) -> str | None:
    answers = scores > 0 if model.multilabel else scores.argmax(axis=1)
    if (answers != answers[0]).any():
        return None
    answer = "the same labels" if model.multilabel else quoted(model.classes[answers[0]])
    return f"answers {answer} for every row"


def _better_if_standardised(model: Model, rows: pd.DataFrame, scores: Floats) -> str | None:
    try:
        numbers = np.nan_to_num(as_numbers(rows).astype(float))
        if model.is_preprocessed or (numbers.min() >= 0 and numbers.max() <= 1):
            return None
        are_pixels = numbers.min() == 0 and numbers.max() == WHITE
        standardised = model(rows / WHITE if are_pixels else scaler("standardise", rows)(rows))
    except MofnError:  # it takes words, or whole numbers only
        return None
    given, possible = (len(np.unique(s.argmax(axis=1))) for s in (scores, standardised))
    if given < possible:
        return f"gives {given} of its classes on these rows, but {possible} once they are scaled"
    if np.median(_leads(scores)) > SATURATED and (
        np.median(_leads(standardised)) < UNSATURATED or _first_inputs(model, numbers) > SATURATED
    ):
        return "is saturated by these rows, which lie far beyond the range that it seems made for"
    return None


def _leads(scores: Floats) -> Floats:
    """By how much each row's best class leads the next, in log-odds."""
    ranked = np.sort(scores, axis=1)
    return np.asarray(ranked[:, -1] - ranked[:, -2])


def _first_inputs(model: Model, numbers: Floats) -> float:
    """The root mean square of the inputs of the first layer's units, if those are known."""
    network = model.source.network
    if network is None or numbers.shape[1] != len(network.input_names):
        return 0.0
    return float(np.sqrt(np.mean(network.layers[0].unit_inputs([numbers]) ** 2)))
