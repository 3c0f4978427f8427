"""`extract` with the options that say on which rows it is measured, and where it decides."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import mofn

pytestmark = pytest.mark.filterwarnings("error")
QUICK = {"profiles": 0, "max_literals": 6}


def signs(count, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(0, 2, (count, 4)), columns=list("abcd"))
    return table.assign(y=(table @ [2, 1.5, 1, 0.5] - 4 + rng.logistic(size=count) > 0) * 1)


@pytest.fixture(scope="module")
def model():
    table = signs(2000, 0)
    return LogisticRegression().fit(table.drop(columns="y"), table.y)


def test_a_sensitivity_is_of_the_labels_and_the_figures_are_the_saved_rules_score(model):
    later = signs(1000, 2)
    kb = mofn.extract(model, signs(600, 1), target="y", validation=later, sensitivity=0.9, **QUICK)
    score, said = mofn.score(kb, later, network=model), mofn.predict(kb, later) == "1"
    assert kb.figures.sensitivity == pytest.approx(said[later.y == 1].mean())
    assert kb.figures.sensitivity >= 0.9
    assert kb.figures.fidelity == pytest.approx(np.mean(said == model.predict(later.iloc[:, :4])))
    assert kb.figures.intervals["fidelity"] == pytest.approx(score.intervals["fidelity"])


def test_folds_measure_every_row_and_a_threshold_is_written(model):
    kb = mofn.extract(model, signs(200, 1).iloc[:, :4], folds=2, threshold=0.25, **QUICK)
    assert (kb.figures.rows, kb.decisions) == (200, (mofn.Decide("class=1", 0.25),))


def test_rules_that_learn_a_models_patients_by_heart_are_not_called_faithful():
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.normal(size=(30, 8))).add_prefix("x")
    model = KNeighborsClassifier(1).fit(people, rng.integers(0, 2, 30))
    rows = people.loc[people.index.repeat(20)] + rng.normal(0, 0.01, (600, 8))
    by_row = mofn.extract(model, rows, profiles=0).figures
    by_person = mofn.extract(model, rows.reset_index(), groups="index", profiles=0).figures
    assert by_person.rows % 20 == 0
    assert by_person.intervals["fidelity"][0] < 0.6 < 0.8 < by_row.intervals["fidelity"][0]
