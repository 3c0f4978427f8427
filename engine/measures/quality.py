"""How good answers are: accuracy, log-loss, AUC, recall, calibration and errors, with intervals."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mofn.engine.data.splits import midpoints
from mofn.engine.measures.intervals import (
    RECALL,
    Estimate,
    Estimates,
    Sampling,
    wilson,
    with_estimates,
)
from mofn.engine.measures.thresholds import threshold_table
from mofn.engine.numeric import Flags, Floats, Indices, softmax, totals
from mofn.kb.score import Quality, Score
from mofn.kb.variables import Output

LEAST_CHANCE = 1e-6
_BINS = 10
_ROWS_IN_A_BIN = 30


@dataclass(frozen=True, eq=False)
class Results:
    """What rules, or a network, say of some labelled rows.

    Attributes:
        labels, answers, hard: indices of the output's values. Below 0 is none of them.
        chances: of shape (rows, values). None for a measurement, whose values are only bands.
        positive, event: the atom that a decision is about, and the values that make it true.
        numbers: for a numeric output, each row's label, mean and answer, as three columns.
        theirs: the answers of a model.
    """

    output: Output
    labels: Indices
    weights: Floats
    chances: Floats | None
    answers: Indices
    hard: Indices | None = None
    positive: str | None = None
    event: tuple[int, ...] = ()
    numbers: Floats | None = None
    groups: Indices | None = None
    theirs: Indices | None = None

    @classmethod
    def pooled(cls, parts: Sequence[Results]) -> Results:
        """The rows of all the folds."""
        names = [name for name, x in vars(parts[0]).items() if isinstance(x, np.ndarray)]
        arrays = {name: [getattr(part, name) for part in parts] for name in names}
        joined: dict[str, Any] = {
            name: None if any(x is None for x in own) else np.concatenate(own)
            for name, own in arrays.items()
        }
        return replace(parts[0], **joined)

    def take(self, rows: Indices | Flags) -> Results:
        arrays: dict[str, Any] = {n: x for n, x in vars(self).items() if isinstance(x, np.ndarray)}
        return replace(self, **{name: array[rows] for name, array in arrays.items()})

    @property
    def outcomes(self) -> tuple[Floats, Flags]:
        """The probability of the positive atom on each row, and whether it was true."""
        assert self.chances is not None
        return self.chances[:, list(self.event)].sum(axis=1), np.isin(self.labels, self.event)

    def score(self, literals: int, frequencies: Floats | None = None) -> Score:
        """The figures. The baseline answers with `frequencies`; by default with these rows' own."""
        labels, classes, weights = self.labels, self.output.values, self.weights
        score = Score(len(labels), len(labels), literals, positive=self.positive)
        sampling = Sampling(weights, self.groups)
        found: Estimates = {"mae": sampling.size(self.errors) if self.output.ordered else None}
        if self.numbers is not None:
            found["r2"] = sampling.r2(self.numbers[:, 1], self.numbers[:, 0])
        if self.chances is None:
            return with_estimates(score, found)
        if frequencies is None:
            frequencies = totals(labels.clip(0), weights * (labels >= 0), len(classes))
        guesses = np.broadcast_to(frequencies / (frequencies.sum() or 1), self.chances.shape)
        guessed = _quality(guesses, guesses.argmax(axis=1), labels, sampling, classes)
        usual = vars(with_estimates(replace(score, recall={}), guessed))
        score = replace(score, baseline=Quality(*map(usual.__getitem__, Quality.__match_args__)))
        found |= _quality(self.chances, self.answers, labels, sampling, classes)
        for name, answers in (("hard_accuracy", self.hard), ("network_accuracy", self.theirs)):
            found[name] = None if answers is None else sampling.share(_same(answers, labels))
        if self.event:
            (stated, happened), said = self.outcomes, np.isin(self.answers, self.event)
            among = {"sensitivity": happened, "specificity": ~happened, "precision": said}
            found |= {n: sampling.share(said == happened, x) for n, x in among.items() if x.any()}
            if happened.any():
                score = replace(score, thresholds=threshold_table(stated, happened, weights))
        return with_estimates(score, found)

    @property
    def errors(self) -> Floats:
        """How far off each answer of an ordered output is; in steps, unless it is a number."""
        if self.numbers is not None:
            return np.asarray(abs(self.numbers[:, 0] - self.numbers[:, 2]))
        known, worst = (self.labels >= 0) & (self.answers >= 0), len(self.output.values) - 1.0
        return np.where(known, abs(self.labels - self.answers), worst)


def losses(chances: Floats, labels: Indices) -> Floats:
    """Each row's log-loss."""
    own = np.where(labels >= 0, chances[np.arange(len(labels)), labels.clip(0)], 0)
    return np.asarray(-np.log(np.clip(own, LEAST_CHANCE, 1, dtype=np.float64)))


def calibration_bins(stated: Floats, shares: Floats) -> Indices:
    """The bin of each probability, among up to ten of equal weight. Equal values share a bin."""
    count = int(np.clip(len(stated) // _ROWS_IN_A_BIN, 2, _BINS))
    rank = np.unique(stated, return_inverse=True)[1]
    return np.asarray((midpoints(totals(rank, shares)) * count).astype(np.intp)[rank])


def _same(answers: Indices, labels: Indices) -> Flags:
    return np.asarray((answers == labels) & (labels >= 0))


def _quality(
    chances: Floats, answers: Indices, labels: Indices, sampling: Sampling, classes: Sequence[str]
) -> Estimates:
    chances = np.maximum(np.asarray(chances, np.float64), 0)
    is_label, right = labels[:, None] == np.arange(len(classes)), _same(answers, labels)
    present = np.flatnonzero(is_label.any(axis=0)).tolist()
    likeliest = chances.max(axis=1), chances.argmax(axis=1) == labels
    stated, happened = (chances[:, 1], labels == 1) if len(classes) == 2 else likeliest
    loss = sampling.size(losses(chances, labels))
    # Sure rules may have made no mistake on these rows only by luck: allow for two more.
    mistake = float(sampling.shares @ -np.log(np.maximum(1 - likeliest[0], LEAST_CHANCE)))
    return {
        "accuracy": sampling.share(right),
        "log_loss": loss._replace(high=max(loss.high, loss.value + 2 * mistake / sampling.count())),
        "auc": _auc(chances, is_label, sampling),
        "calibration_error": _calibration_error(stated, happened, sampling),
        "calibration_slope": _calibration_slope(chances, is_label, sampling),
    } | {RECALL + classes[k]: sampling.share(right, is_label[:, k]) for k in present}


def _auc(chances: Floats, is_label: Flags, sampling: Sampling) -> Estimate | None:
    """The chance that a row of a class outranks one of another, with DeLong's variance."""
    mixed = np.flatnonzero(is_label.any(axis=0) & ~is_label.all(axis=0))
    if not len(mixed):
        return None
    area, influence = 0.0, np.zeros(len(chances))
    for own, is_class in zip(chances.T[mixed], is_label.T[mixed], strict=True):
        rank, shares = np.unique(own, return_inverse=True)[1], sampling.shares
        inside, outside = (totals(rank, shares * side) for side in (is_class, ~is_class))
        wins = np.where(is_class, midpoints(outside)[rank], 1 - midpoints(inside)[rank])
        shares = shares / np.where(is_class, inside.sum(), outside.sum())
        mean = float(np.average(wins, weights=shares * is_class))
        area, influence = area + mean, influence + shares * (wins - mean)
    area, margin = min(area / len(mixed), 1), sampling.margin(influence / len(mixed))
    if area * (1 - area) < 1e-12:
        counts = np.array(list(map(sampling.count, is_label.T[mixed])))  # all ranked alike
        return wilson(area, max(counts.min(), (len(counts) - 1) ** 2 / (1 / counts).sum()))
    return wilson(area, area * (1 - area), margin)


def _calibration_error(stated: Floats, happened: Flags, sampling: Sampling) -> Estimate:
    """Noise adds to every bin's gap, so the interval reaches down by that much more."""
    bins, errors = calibration_bins(stated, sampling.shares), stated - happened
    gaps = totals(bins, sampling.shares * errors)
    value, low, high = sampling.mean(np.where(gaps < 0, -1, 1)[bins] * errors)
    owns = (errors * (bins == number) for number in range(len(gaps)))
    noise = sum(sampling.spread(sampling.shares * (x - sampling.shares @ x)) for x in owns)
    high = max(high, value + 2 / sampling.count())
    return Estimate(abs(value), max(low - math.sqrt(2 / math.pi) * noise, 0), min(high, 1))


def _calibration_slope(chances: Floats, is_label: Flags, sampling: Sampling) -> Estimate | None:
    """Cox's slope: of a logistic regression of the labels on the log-odds, by Newton's method."""
    known, logs = is_label.any(axis=1), np.log(np.maximum(chances, LEAST_CHANCE))
    if not known.any() or np.ptp(logs[known], axis=0).max() < 1e-9:
        return None
    slope, offsets, shares = 0.0, np.zeros(logs.shape[1]), (sampling.shares * known)[:, None]
    for _ in range(25):
        fitted = softmax(slope * logs + offsets)
        centred = logs - (fitted * logs).sum(axis=1, keepdims=True)
        errors, mass = (is_label - fitted) * shares, fitted * shares
        shared = (mass * centred).sum(axis=0)
        among = np.diag(mass.sum(axis=0)) - mass.T @ fitted
        hessian = np.block([[(mass * centred**2).sum(), shared], [shared[:, None], among]])
        inverse = np.linalg.inv(hessian + 1e-12 * np.eye(len(hessian)))
        gradients = np.column_stack([(errors * logs).sum(axis=1), errors])
        step = inverse @ gradients.sum(axis=0)
        slope, offsets = slope + float(step[0]), offsets + step[1:]
        if math.isclose(step[0], 0, abs_tol=1e-6):
            return sampling.around(slope, gradients @ inverse[0])
    return None  # the classes are separated, so that no slope is steep enough
