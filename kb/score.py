"""How good a base is, as data. `engine.measures` computes it, and a fitted base carries it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

USELESS = "The rules' probabilities are no better than the class frequencies; do not rely on them."
TITLES = {
    "accuracy": "accuracy",
    "hard_accuracy": "accuracy, read hard",
    "fidelity": "fidelity",
    "hard_fidelity": "fidelity, read hard",
    "log_loss": "log-loss",
    "auc": "AUC",
    "calibration_error": "calibration error",
    "calibration_slope": "calibration slope",
    "r2": "R²",
    "mae": "mean absolute error",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "precision": "precision",
}


def _no_table() -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame()


@dataclass(frozen=True)
class Quality:
    """Probabilities against labels. A figure that the rows do not settle is None.

    Attributes:
        accuracy: the share of rows whose answer is their label.
        log_loss: the mean of -ln(the probability of the label), which counts as at least 1e-6.
        auc: the area under the ROC curve; with more classes, the mean of each against the rest.
        calibration_error: the mean gap between stated probability and observed frequency, in up to
            ten bins of equal weight; with more than two classes, for the likeliest one.
        calibration_slope: what the log-odds should be multiplied by. Below 1 they are too sure.
        recall: for each class, the share of its rows that get it.

    Example:
        >>> import mofn
        >>> rows = {"fever": [1, 1, 0, 0], "flu": [1, 0, 0, 0]}
        >>> mofn.score(mofn.loads("2: flu <-> fever"), rows).baseline.recall
        {'no': 1.0, 'yes': 0.0}
    """

    accuracy: float
    log_loss: float
    auc: float | None
    calibration_error: float
    calibration_slope: float | None
    recall: dict[str, float]


@dataclass(frozen=True, eq=False)
class Score:
    """How well a base does on some rows. What could not be measured is None, or NaN in a table.

    Attributes:
        rows: how many rows there were.
        labelled: how many of them had a label.
        literals: the size of the base.
        accuracy, hard_accuracy, network_accuracy: the share of labelled rows on which the rules,
            the rules read hard, and the network give the label.
        log_loss, auc, calibration_error, calibration_slope, recall: as in `Quality`.
        baseline: the `Quality` of answering with the class frequencies of these rows.
        fidelity, hard_fidelity: the share of rows on which the rules give the network's answer;
            for a regressor, their R² against its numbers.
        layers: by layer of the network, how its units and their rules, read hard, fire together.
        rules: the same for each rule, and the paper's measures if they were asked for.
        measured_on: in `kb.figures`, which rows they were, such as `rows set aside`.
        warnings: in `kb.figures`, the fit's reasons to doubt the rules or these figures.
        sensitivity, specificity, precision: of the decision for the atom `positive`.
        thresholds: what those would be at other thresholds, and the share of rows `flagged`.
        r2: the share of a numeric output's variance that the rules' mean explains.
        mae: the mean absolute error of `predict`; in steps, if the values are no numbers.
        intervals: the 95% interval of each figure by its name, or as `recall of CLASS`.
        by: a `Score` for the rows with each value of the column `by`.
        drift: each input's population stability index against its stated priors.
    """

    rows: int
    labelled: int
    literals: int
    accuracy: float | None = None
    hard_accuracy: float | None = None
    network_accuracy: float | None = None
    fidelity: float | None = None
    hard_fidelity: float | None = None
    layers: pd.DataFrame = field(default_factory=_no_table, repr=False)
    rules: pd.DataFrame = field(default_factory=_no_table, repr=False)
    log_loss: float | None = None
    auc: float | None = None
    calibration_error: float | None = None
    calibration_slope: float | None = None
    recall: dict[str, float] | None = None
    baseline: Quality | None = field(default=None, repr=False)
    measured_on: str | None = None
    warnings: list[str] = field(default_factory=list, repr=False)
    positive: str | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    precision: float | None = None
    thresholds: pd.DataFrame = field(default_factory=_no_table, repr=False)
    r2: float | None = None
    mae: float | None = None
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict, repr=False)
    by: dict[Any, Score] = field(default_factory=dict, repr=False)
    drift: dict[str, float] = field(default_factory=dict, repr=False)


def is_useless(score: Score, *, reweighted: bool = False) -> bool:
    """Whether the rules save no more than a trifle of the baseline's loss.

    Reweighted probabilities are not meant to fit the rows, so they need only rank them.
    """
    if score.baseline is None or score.log_loss is None:
        return score.r2 is not None and score.r2 < 0.01
    if reweighted:
        return score.intervals.get("auc", (1, 1))[0] <= 0.5
    return score.log_loss > 0.99 * score.baseline.log_loss and score.baseline.auc is not None


def figure_text(figure: float | None, name: str = "") -> str:
    """Three decimals. An error is in the output's own unit, so a small one keeps three digits."""
    if figure is None or math.isnan(figure):
        return "-"
    if name == "mae" and 0 < figure < 0.1:
        return f"{figure:.3g}"
    return f"{figure:,.0f}" if abs(figure) >= 1000 else f"{figure:.3f}"


def interval_text(interval: tuple[float, float] | None, name: str = "") -> str:
    return "-" if interval is None else " to ".join(figure_text(end, name) for end in interval)
