"""The estimators as scikit-learn and its users expect them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import mofn


@parametrize_with_checks([mofn.MofNClassifier(), mofn.MofNRegressor()])
@pytest.mark.slow
def test_scikit_learns_checks_pass_on_the_default_fit(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "colour": pd.Categorical(random.choice(["red", "green", "blue"], 240)),
            "size": random.uniform(0, 10, 240).round(1),
            "ripe": random.choice(["yes", "no"], 240),
            "class": pd.array(random.integers(2, size=240), "Int64"),
        },
        index=random.permutation(240),
    )
    labels = sum([rows.colour == "red", rows["size"] >= 5, rows.ripe == "yes"]) >= 2
    return rows.mask(random.random(rows.shape) < 0.03), labels


@pytest.mark.filterwarnings("error")
def test_a_frame_with_categories_and_gaps_cross_validates(table):
    scores = cross_val_score(mofn.MofNClassifier(), *table, cv=2, error_score="raise")
    assert scores.min() > 0.9


def test_the_saved_base_is_the_whole_model_and_new_values_are_survived(table):
    rows, labels = table
    model = mofn.MofNClassifier(max_literals=5).fit(rows, labels)
    confidences = mofn.infer_table(mofn.loads(mofn.dumps(model.kb_)), rows)
    np.testing.assert_allclose(model.predict_proba(rows), confidences)
    assert model.predict(rows).dtype == bool
    assert model.kb_.literal_count <= 5
    with pytest.warns(mofn.MofnWarning, match="never declared"):
        strange = model.predict_proba(rows.assign(colour="pink", ripe="maybe"))
    np.testing.assert_allclose(strange, model.predict_proba(rows.assign(colour=None, ripe=None)))


def test_bad_data_is_an_error_of_both_families(table):
    with pytest.raises(mofn.MofnError, match="max_literals") as caught:
        mofn.MofNClassifier(max_literals=0, epochs=1).fit(*table)
    assert isinstance(caught.value, ValueError)
