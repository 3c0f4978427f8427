"""The figures of quality against scikit-learn's."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import mofn
from mofn.engine.measures.quality import Results


def quality(chances, labels, weights, classes, **options):
    output = mofn.Output("y", list(classes))
    return Results(output, labels, weights, chances, chances.argmax(axis=1), **options).score(0)


@pytest.mark.parametrize("classes", [2, 4])
def test_weighted_figures_match_scikit_learns(classes):
    rng = np.random.default_rng(classes)
    scores, weights = rng.integers(-2, 3, (500, classes)), rng.uniform(0.5, 2, 500)
    chances = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    labels = (scores / 2 + rng.gumbel(size=scores.shape)).argmax(axis=1)
    found, answers = quality(chances, labels, weights, "abcd"[:classes]), chances.argmax(axis=1)
    given = {"sample_weight": weights}
    areas = [metrics.roc_auc_score(labels == k, chances[:, k], **given) for k in range(classes)]
    assert found.auc == pytest.approx(np.mean(areas), abs=0.002)
    assert found.log_loss == pytest.approx(metrics.log_loss(labels, chances, **given))
    assert found.accuracy == pytest.approx(metrics.accuracy_score(labels, answers, **given))
    recalls = metrics.recall_score(labels, answers, average=None, **given)
    assert list(found.recall.values()) == pytest.approx(recalls)
    assert found.calibration_slope == pytest.approx(0.5, abs=0.15)
    if classes == 2:
        peer = LogisticRegression(C=1e9, tol=1e-9).fit(np.diff(scores), labels, **given)
        assert found.calibration_slope == pytest.approx(peer.coef_[0, 0], rel=1e-3)


def test_calibration_error_is_the_gap_between_what_is_said_and_what_happens():
    chances = np.repeat([[0.9, 0.1], [0.2, 0.8]], 100, axis=0)
    labels = np.repeat([1, 0, 1, 0], [30, 70, 80, 20])
    assert quality(chances, labels, np.ones(200), "ab").calibration_error == pytest.approx(0.1)
