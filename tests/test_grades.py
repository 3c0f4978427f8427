"""Ordered and numeric targets, from the table to the figures."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import mofn

pytestmark = pytest.mark.filterwarnings("error")
SITES = ["home", "ward", "icu"]
BODY = "{a, 2*b, c | d, age>=65}"


def patients(count, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(0, 2, (count, 4)), columns=list("abcd"))
    table["age"] = rng.integers(40, 90, count)
    total = table.a + 2 * table.b + (table.c | table.d) + (table.age >= 65) + 0.5
    total += rng.logistic(size=count) / 2
    return table.assign(site=np.array(SITES)[np.digitize(total, [2, 4])], days=total.round(2) * 3)


def test_refit_finds_the_steps_and_mae_counts_them():
    text = f"output site in {{home < ward < icu}}\nsite <-> {{ward: 1, icu: 2}} of {BODY}"
    table = patients(3000).drop(columns="days")
    kb = mofn.refit(mofn.loads(text), table, profiles=0)
    assert (kb.rules[0].steps, round(kb.rules[0].confidence)) == ({"ward": 2, "icu": 4}, 2)
    places = [list(map(SITES.index, own)) for own in (table.site, mofn.predict(kb, table))]
    assert (kb.figures.mae, kb.figures.r2) == (
        pytest.approx(metrics.mean_absolute_error(*places)),
        None,
    )
    assert mofn.loads(mofn.dumps(kb).replace("icu: 4", "icu: 5")).figures is None


def test_a_decision_on_a_step_has_a_sensitivity():
    text = f"output site in {{home < ward < icu}}\n2: site <-> {{ward: 2, icu: 4}} of {BODY}"
    kb, table = mofn.loads(f"{text}\ndecide site>=icu at 0.5"), patients(1000)
    kb = mofn.refit(kb, table, sensitivity=0.95, profiles=0)
    found = np.mean(mofn.predict(kb, table)[table.site == "icu"] == "icu")
    assert mofn.score(kb, table).sensitivity == pytest.approx(found)
    assert found >= 0.95


def test_r2_is_of_the_mean_and_mae_of_predict():
    kb = mofn.loads(f"output days in {{3 < 9 < 15}}\n1: days <-> {{9: 1, 15: 5}} of {BODY}")
    table = patients(500)
    better = mofn.refit(kb, table, profiles=0)
    score = mofn.score(better, table)
    means, medians = mofn.infer_table(better, table) @ [3, 9, 15], mofn.predict(better, table)
    assert score.r2 == pytest.approx(metrics.r2_score(table.days, means))
    assert score.mae == pytest.approx(metrics.mean_absolute_error(table.days, medians))
    assert (score.accuracy, set(score.intervals)) == (None, {"r2", "mae"})
    assert better.figures.r2 == pytest.approx(score.r2)
    assert score.intervals["r2"][0] > mofn.score(kb, table).r2
