"""The steps and confidence of an ordered rule, against brute force and against the truth."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import mofn
from mofn.engine.fitting.grades import graded_rule
from mofn.kb.bands import quantiles

BODY = mofn.loads("y <-> 1 of {3*a, 2*b, 2*c, d, e}").rules[0].normal
GRADES = mofn.Output("y", ["low", "fair", "good", "top"], ordered=True)


def signs(count, rng):
    table = pd.DataFrame(rng.integers(0, 2, (count, 5)), columns=list("abcde"))
    return table, (table @ [3.0, 2, 2, 1, 1]).to_numpy()


@pytest.mark.parametrize("seed", range(4))
def test_the_steps_are_the_likeliest_of_all_that_rise(seed):
    rng = np.random.default_rng(seed)
    counts, weights = signs(300, rng)[1], rng.uniform(0.5, 2, 300)
    labels = np.digitize(counts + rng.logistic(size=300), np.sort(rng.uniform(1, 8, 3)))
    rule = graded_rule(GRADES, False, counts, labels, weights, BODY)[1]

    def likelihood(ms):
        reached = expit(rule.confidence * (counts[:, None] - np.array(ms) + 0.5))
        return weights @ np.log(-np.diff(reached, prepend=1, append=0)[range(300), labels])

    assert tuple(rule.steps.values()) == max(combinations(range(-1, 12), 3), key=likelihood)


def test_a_rule_is_recovered_from_its_own_rows():
    rng = np.random.default_rng(0)
    counts = signs(5000, rng)[1]
    labels = np.digitize(counts + 0.5 + rng.logistic(size=5000) / 1.3, [3, 4, 8])
    rule = graded_rule(GRADES, False, counts, labels, np.ones(5000), BODY)[1]
    assert list(rule.steps.values()) == [3, 4, 8]
    assert rule.confidence == pytest.approx(1.3, rel=0.05)


@pytest.mark.parametrize("noise", [0.3, 3])
def test_a_measurement_gets_a_few_values_with_the_right_mean_and_range(noise):
    rng = np.random.default_rng(0)
    table, counts = signs(5000, rng)
    numbers = 1e6 + np.exp((counts + noise * rng.normal(size=5000)) / 8)
    labels = pd.qcut(numbers, 32, labels=False)
    fine = mofn.Output("y", list(map(str, pd.Series(numbers).groupby(labels).mean())), ordered=True)
    output, rule = graded_rule(fine, True, counts, labels, np.ones(5000), BODY)
    chances = mofn.infer_table(mofn.KnowledgeBase([output, rule]), table).to_numpy()
    best = pd.Series(numbers).groupby(counts).transform("mean")
    assert len(output.values) <= 12
    assert np.mean((chances @ output.numbers - best) ** 2) < 0.01 * numbers.var()
    low, high = quantiles(output.numbers, chances.T)
    assert 0.75 < np.mean((low <= numbers) & (numbers <= high)) < 0.9


@pytest.mark.parametrize("measurement", [False, True])
def test_a_count_that_tells_nothing_gives_the_shares_and_one_that_tells_all_the_values(measurement):
    output, labels = mofn.Output("y", ["5", "60", "700"], ordered=True), np.repeat([0, 1, 1, 2], 50)
    rows = {"a": 1 * (labels > 0), "b": 1 * (labels > 1), "c": 0, "d": 0, "e": 0}

    def means(counts, rows):
        found = graded_rule(output, measurement, counts, labels, np.ones(200), BODY)
        return mofn.infer_table(mofn.KnowledgeBase(found), rows) @ found[0].numbers

    numbers = np.array(output.numbers)[labels]
    assert means(np.zeros(200), np.zeros((1, 5)))[0] == pytest.approx(numbers.mean(), rel=0.03)
    assert np.abs(means(3.0 * rows["a"] + 2 * rows["b"], rows) - numbers).max() < 0.02 * 700
