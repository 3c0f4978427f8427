"""Warnings that a model is not being used as it was trained, which rules would copy faithfully."""

import warnings

import numpy as np
import pandas as pd

from mofn.engine.data.frames import OwnRows
from mofn.engine.models.model import Model, sample_of
from mofn.engine.models.preprocessing import scaler
from mofn.engine.networks.inputs import WHITE, as_numbers, saturates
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
    rows = sample_of(model.own)
    if len(rows) < FEWEST_ROWS or model.is_regressor:
        return
    scores = model(rows)
    symptom = _one_answer(model, scores)
    if symptom is None and model.source.is_neural and not model.multilabel:
        symptom = _better_if_standardised(model, rows, scores)
    is_logit = model.has_one_number and model.outputs.form == "logits" and not model.multilabel
    if is_logit and (symptom or _lead(scores) > SATURATED):
        low, high = np.quantile(scores[:, 1] - scores[:, 0], [0, 1])
        message = (
            f"The model's one output is read as log-odds, but runs from {low:.3g} to {high:.3g} on "
            f"these rows. If it is a regression model, give ordered=True (--ordered). {_REMEDY}"
        )
        warnings.warn(message, MofnWarning, stacklevel=3)
    elif symptom:
        warnings.warn(f"The model {symptom}. {_REMEDY}", MofnWarning, stacklevel=3)


def _one_answer(model: Model, scores: Floats) -> str | None:
    answers = model.outputs.decided(scores)
    if (answers != answers[0]).any():
        return None
    answer = "the same labels" if model.multilabel else quoted(model.classes[answers[0]])
    return f"answers {answer} for every row"


def _better_if_standardised(model: Model, rows: OwnRows, scores: Floats) -> str | None:
    cells = rows.cells()
    try:
        numbers = np.nan_to_num(as_numbers(cells).astype(float))
        if model.is_preprocessed or (numbers.min() >= 0 and numbers.max() <= 1):
            return None
        are_pixels = numbers.min() == 0 and numbers.max() == WHITE
        pixels = dict.fromkeys(range(numbers.shape[1]), (0, WHITE))
        rescale = scaler(pixels if are_pixels else "standardise", pd.DataFrame(numbers))
        standardised = model.outputs.scores(model.run(rescale(cells)))
    except MofnError:  # it takes words, or whole numbers only
        return None
    given, possible = (len(np.unique(s.argmax(axis=1))) for s in (scores, standardised))
    if given < possible:
        return f"gives {given} of its classes on these rows, but {possible} once they are scaled"
    network = model.source.network
    is_wild = network and len(network.input_names) == len(numbers.T) and saturates(network, numbers)
    if _lead(scores) > SATURATED and (_lead(standardised) < UNSATURATED or is_wild):
        return "is saturated by these rows, which lie far beyond the range that it seems made for"
    return None


def _lead(scores: Floats) -> float:
    """By how much a row's best class typically leads the next, in log-odds."""
    return float(np.median(np.diff(np.sort(scores, axis=1)[:, -2:])))
