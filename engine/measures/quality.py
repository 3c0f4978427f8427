"""How good predicted probabilities are: accuracy, log-loss, AUC, recall and calibration."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mofn.engine.numeric import Flags, Floats, Indices, softmax, totals
from mofn.kb.score import Quality, Score
from mofn.kb.variables import Output

_LEAST_CHANCE = 1e-6
_BINS = 10
_ROWS_IN_A_BIN = 30
_TITLES = {
    "accuracy": "accuracy",
    "hard_accuracy": "accuracy, read hard",
    "fidelity": "fidelity",
    "hard_fidelity": "fidelity, read hard",
    "log_loss": "log-loss",
    "auc": "AUC",
    "calibration_error": "calibration error",
    "calibration_slope": "calibration slope",
}


@dataclass(frozen=True, eq=False)
class Results:
    """What rules, or a network, say of some labelled rows.

    Attributes:
        labels, answers, hard: indices of the output's values. A label below 0 is none of them.
        chances: of shape (rows, values).
    """

    output: Output
    labels: Indices
    weights: Floats
    chances: Floats
    answers: Indices
    hard: Indices

    @property
    def never_given(self) -> tuple[str, ...]:
        """The values that some rows have, but that are the answer for none."""
        never = np.setdiff1d(self.labels[self.labels >= 0], self.answers)
        return tuple(self.output.values[index] for index in never)

    def take(self, rows: Indices | Flags) -> Results:
        arrays: dict[str, Any] = {
            name: x for name, x in vars(self).items() if isinstance(x, np.ndarray)
        }
        return replace(self, **{name: array[rows] for name, array in arrays.items()})

    def score(self, literals: int, frequencies: Floats | None = None) -> Score:
        """The figures. The baseline answers with `frequencies`; by default with these rows' own."""
        labels, weights, classes = self.labels, self.weights, self.output.values
        if frequencies is None:
            frequencies = totals(labels.clip(0), weights * (labels >= 0), len(classes))
        guesses = np.broadcast_to(frequencies / frequencies.sum(), self.chances.shape)
        return Score(
            len(labels),
            len(labels),
            literals,
            hard_accuracy=float(np.average(self.hard == labels, weights=weights)),
            baseline=quality(guesses, labels, weights, classes),
            **vars(quality(self.chances, labels, weights, classes)),
        )


def quality(chances: Floats, labels: Indices, weights: Floats, classes: Sequence[str]) -> Quality:
    """Measure probabilities of shape (rows, classes). A label below 0 is no class of theirs."""
    chances = np.maximum(np.asarray(chances, np.float64), 0)
    is_label, shares = labels[:, None] == np.arange(len(classes)), weights / weights.sum()
    right = chances.argmax(axis=1) == labels
    present = np.flatnonzero(is_label.any(axis=0)).tolist()
    areas = [
        _auc(chances[:, k], is_label[:, k], shares) for k in present if not is_label[:, k].all()
    ]
    stated, happened = (
        (chances[:, 1], labels == 1) if len(classes) == 2 else (chances.max(axis=1), right)
    )
    return Quality(
        accuracy=float(np.average(right, weights=weights)),
        log_loss=float(
            -np.log(np.maximum((chances * is_label).sum(axis=1), _LEAST_CHANCE)) @ shares
        ),
        auc=float(np.mean(areas)) if areas else None,
        calibration_error=_calibration_error(stated, happened, shares),
        calibration_slope=_calibration_slope(chances, is_label, shares),
        recall={
            classes[k]: float(np.average(right, weights=weights * is_label[:, k])) for k in present
        },
    )


def comparison(columns: Mapping[str, Quality | Score | None]) -> list[str]:
    """The lines of a table with a column for each of these, and a row for each known figure."""
    known = {title: own for title, own in columns.items() if own}
    figures = {
        title: [getattr(own, name, None) for own in known.values()]
        for name, title in _TITLES.items()
    }
    recalls = [own.recall or {} for own in known.values()]
    for label in sorted(recalls[0], key=recalls[0].__getitem__)[:_BINS]:
        figures[f"recall of {label}"] = [recall.get(label) for recall in recalls]
    texts = [
        [title, *("-" if x is None else f"{x:.3f}" for x in row)]
        for title, row in figures.items()
        if row[0] is not None
    ]
    return aligned([["", *known], *texts]) if texts else []


def aligned(table: list[list[str]]) -> list[str]:
    """The lines of a table of text, with all but the first column flush right."""
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return [
        "  ".join(["", name.ljust(first), *map(str.rjust, own, widths)]) for name, *own in table
    ]


def _auc(chances: Floats, is_class: Flags, shares: Floats) -> float:
    """The chance that a row of the class outranks one of another, a tie counting half."""
    rank = np.unique(chances, return_inverse=True)[1]
    inside, outside = (np.bincount(rank, shares * side) for side in (is_class, ~is_class))
    return float(inside @ (outside.cumsum() - outside / 2) / (inside.sum() * outside.sum()))


def calibration_bins(stated: Floats, shares: Floats) -> Indices:
    """The bin of each probability, among up to ten of equal weight. Equal values share a bin."""
    count = int(np.clip(len(stated) // _ROWS_IN_A_BIN, 2, _BINS))
    rank = np.unique(stated, return_inverse=True)[1]
    mass = np.bincount(rank, shares)
    return np.asarray(((mass.cumsum() - mass / 2) * count).astype(np.intp)[rank])


def _calibration_error(stated: Floats, happened: Flags, shares: Floats) -> float:
    bins = calibration_bins(stated, shares)
    return float(np.abs(np.bincount(bins, shares * (stated - happened))).sum())


def _calibration_slope(chances: Floats, is_label: Flags, shares: Floats) -> float | None:
    """Cox's slope: of a logistic regression of the labels on the log-odds, by Newton's method."""
    known = is_label.any(axis=1)
    logs, is_label, shares = (
        np.log(np.maximum(chances[known], _LEAST_CHANCE)),
        is_label[known],
        shares[known],
    )
    if not len(logs) or np.ptp(logs, axis=0).max() < 1e-9:
        return None
    slope, offsets = 0.0, np.zeros(logs.shape[1])
    for _ in range(25):
        fitted = softmax(slope * logs + offsets)
        centred = logs - (fitted * logs).sum(axis=1, keepdims=True)
        errors, mass = (is_label - fitted) * shares[:, None], fitted * shares[:, None]
        shared = (mass * centred).sum(axis=0)
        hessian = np.block(
            [
                [(mass * centred**2).sum(), shared],
                [shared[:, None], np.diag(mass.sum(axis=0)) - mass.T @ fitted],
            ]
        )
        gradient = np.append((errors * logs).sum(), errors.sum(axis=0))
        step = np.linalg.solve(hessian + 1e-12 * np.eye(len(hessian)), gradient)
        slope, offsets = slope + float(step[0]), offsets + step[1:]
        if math.isclose(step[0], 0, abs_tol=1e-6):
            return slope
    return None  # the classes are separated, so that no slope is steep enough
