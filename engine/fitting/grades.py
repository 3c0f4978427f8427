"""The rule of an ordered output, given its count: a cumulative logit with whole thresholds."""

from __future__ import annotations

import math

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_expit

from mofn.engine.numeric import Floats, Indices, rounded, roundest, sigmoid, totals
from mofn.kb.formula import Threshold
from mofn.kb.spelling import spell_number
from mofn.kb.statements import Rule
from mofn.kb.variables import Output

_LEAST, _MOST = 0.01, 12.0  # confidence
_MOST_VALUES = 12  # of a measurement, so that they fit on a card
_TRIFLE = 1e-3  # of its variance: what a value must explain


def graded_rule(
    output: Output,
    measurement: bool,
    counts: Floats,
    labels: Indices,
    weights: Floats,
    body: Threshold,
) -> tuple[Output, Rule]:
    """The likeliest confidence and steps for rows with these counts of the body's members.

    The output of a measurement has many narrow bands, and comes back with a few of its own.
    """
    levels, level = np.unique(np.round(counts * 4.0) / 4, return_inverse=True)
    size = len(output.values)
    table = totals(level * size + labels, weights, len(levels) * size).reshape(-1, size)
    found = minimize_scalar(
        lambda log: -_free_likelihood(table, levels, math.exp(log)),
        bounds=(math.log(_LEAST), math.log(_MOST)),
    )
    confidence = rounded(math.exp(found.x))
    if measurement:
        ms, numbers = _bands(table, levels, confidence, np.array(output.numbers))
        output = output.replace(values=list(map(spell_number, numbers)))
    else:
        nearby = np.unique(np.clip(confidence * np.geomspace(0.2, 2, 50), _LEAST, _MOST))
        _, ms, confidence = max(_whole_steps(table, levels, rounded(c)) for c in nearby)
    steps = dict(zip(output.values[1:], ms, strict=True))
    return output, Rule(output.name, body, confidence, steps=steps)


def _thresholds(levels: Floats, confidence: float, spare: int = 0) -> Indices:
    """Every M from one that nearly all rows reach to one that nearly none does."""
    reach = math.ceil(8 / confidence) + spare
    return np.arange(math.floor(levels[0]) - reach, math.ceil(levels[-1]) + reach + 2)


def _shares_above(table: Floats, levels: Floats, confidence: float, ms: Floats | Indices) -> Floats:
    """The share of the rows that a step with each of these thresholds takes."""
    reached = sigmoid(confidence * (levels[:, None] - ms + 0.5))
    return np.asarray(table.sum(axis=1) @ reached / table.sum())


def _free_likelihood(table: Floats, levels: Floats, confidence: float) -> float:
    """With thresholds that need not be whole, and that give each value its share of the rows."""
    whole = _thresholds(levels, confidence)
    ms = np.linspace(float(whole[0]), float(whole[-1]), 400)
    below = table.sum(axis=0).cumsum()[:-1] / table.sum()
    ms = np.interp(below, 1 - _shares_above(table, levels, confidence, ms), ms)
    reached = sigmoid(confidence * (levels[:, None] - ms + 0.5))
    chances = -np.diff(reached, prepend=1, append=0)
    return float((table * np.log(np.maximum(chances, 1e-12))).sum()) - _penalty(confidence)


def _penalty(confidence: float) -> float:
    """Keeps a few rows that the count happens to sort perfectly from making the rule certain."""
    return (confidence / 10) ** 2 / 2


def _whole_steps(
    table: Floats, levels: Floats, confidence: float
) -> tuple[float, list[int], float]:
    """The best likelihood of strictly rising whole thresholds, those, and this confidence.

    A value between steps with the log-odds a and b has the probability
    sigmoid(a) * sigmoid(-b) * (1 - exp(b - a)), so the steps form a chain, as for Viterbi.
    """
    ms = _thresholds(levels, max(confidence, 0.05), table.shape[1])
    odds, gaps = confidence * (levels[:, None] - ms + 0.5), ms[:, None] - ms
    own = table.T[1:] @ log_expit(odds) + table.T[:-1] @ log_expit(-odds)
    between = np.log(-np.expm1(-confidence * np.maximum(gaps, 1)))
    best, before = own[0], []
    for step, size in zip(own[1:], table.sum(axis=0)[1:-1], strict=True):
        paths = np.where(gaps > 0, best + size * between, -np.inf)
        best = step + paths.max(axis=1)
        before.append(paths.argmax(axis=1))
    places = [best.argmax()]
    for earlier in reversed(before):
        places.append(earlier[places[-1]])
    return float(best.max()) - _penalty(confidence), ms[places[::-1]].tolist(), confidence


def _bands(
    table: Floats, levels: Floats, confidence: float, numbers: Floats
) -> tuple[list[int], list[float]]:
    """Steps, and the mean of each band that they make.

    Every whole M is a step at the quantile that it takes, so none is rounded. The bands are then
    merged by Ward's criterion.
    """
    ms, mass = _thresholds(levels, confidence), table.sum(axis=0) / table.sum()
    edges = np.r_[0, 1 - _shares_above(table, levels, confidence, ms), 1]
    centre = float(mass @ numbers)
    numbers = numbers - centre
    sums = np.asarray(
        np.interp(edges, np.r_[0, mass.cumsum()], np.r_[0, (mass * numbers).cumsum()])
    )
    while True:
        sizes = np.maximum(np.diff(edges), 1e-12)
        means = np.diff(sums) / sizes
        costs = np.diff(means) ** 2 / (1 / sizes[:-1] + 1 / sizes[1:])
        is_needed = len(means) <= _MOST_VALUES and costs.min() > _TRIFLE * mass @ numbers**2
        if is_needed or len(ms) == 1:
            break
        ms = np.delete(ms, step := costs.argmin())
        edges, sums = (np.delete(own, step + 1) for own in (edges, sums))
    gaps: Floats = np.diff(means, prepend=-np.inf, append=np.inf)
    room = np.minimum(gaps[:-1], gaps[1:]) / 100
    return ms.tolist(), list(map(roundest, centre + means - room, centre + means + room))
