import numpy as np
import pandas as pd
import pytest

import mofn
from mofn import Layer, MofnError, Network

ROWS = pd.DataFrame({"a": [0, 0, 1, 1, 1], "b": [0, 1, 0, 1, 1]})
EITHER = Layer([[8.0], [8.0]], [-4.0])
CLASSIFIER = Network(
    [EITHER, Layer([[0.0, 8.0]], [0.0, -4.0], "softmax")],
    inputs=("a", "b"),
    classes=("low", "high"),
    output="risk",
)
BOTH = mofn.loads("output risk in {low, high}\n9: h1_0 <-> a & b\n9: risk=high <-> h1_0")
LABELS = ["low", "high", "low", "high", "low"]


def test_accuracy_fidelity_and_firings_match_a_count_by_hand():
    score = mofn.score(BOTH, ROWS.assign(risk=LABELS), network=CLASSIFIER)
    assert (score.rows, score.labelled, score.literals) == (5, 5, 3)
    assert (score.accuracy, score.hard_accuracy, score.network_accuracy) == (0.6, 0.6, 0.6)
    assert (score.fidelity, score.hard_fidelity) == (0.6, 0.6)
    assert score.layers.iloc[0].to_dict() == {
        "layer": 1,
        "rules": 1,
        "literals": 2,
        "agreement": 0.6,
        "missed_firings": 0.5,
        "false_firings": 0,
    }


def test_labels_come_from_the_outputs_column_a_named_column_or_a_list():
    scores = [
        mofn.score(BOTH, ROWS.assign(Risk=LABELS)),
        mofn.score(BOTH, ROWS.assign(truth=LABELS), target="truth"),
        mofn.score(BOTH, ROWS.to_numpy(), target=LABELS),
    ]
    assert {(score.accuracy, score.fidelity) for score in scores} == {(0.6, None)}


def test_a_gap_in_the_labels_is_skipped_and_an_undeclared_label_is_a_miss():
    score = mofn.score(BOTH, ROWS, target=["LOW", None, "?", "high", "extreme"])
    assert (score.rows, score.labelled, score.accuracy) == (5, 3, 2 / 3)


def test_numbers_and_yes_no_words_match_as_they_do_in_cells():
    digits = mofn.loads("output digit in {0, 1}\n9: digit=1 <-> a")
    assert mofn.score(digits, ROWS, target=ROWS.a.to_numpy(float)).accuracy == 1
    heads = mofn.loads("all <-> a & b\nsome <-> a | b")
    assert mofn.score(heads, ROWS.assign(some=["n", "Yes", "1", "TRUE", "no"])).accuracy == 0.8


def test_the_graded_and_the_hard_reading_are_scored_apart():
    kb = mofn.loads("0.1: weak <-> a\n0.1: other <-> b\n9: both <-> weak & other")
    score = mofn.score(kb, ROWS, target=ROWS.a & ROWS.b)
    assert (score.accuracy, score.hard_accuracy) == (0.6, 1)


def test_a_rule_that_never_fires_has_no_rate_of_false_firings():
    layer = mofn.score(
        mofn.loads("input a, b\nh1_0 <-> false"), ROWS, network=CLASSIFIER
    ).layers.iloc[0]
    assert layer.missed_firings == 1
    assert np.isnan(layer.false_firings)


def test_measures_are_left_out_for_a_rule_that_has_no_unit():
    kb = mofn.loads("h1_0 <-> a | b\nr1 <-> a")
    rules = mofn.score(kb, ROWS, network=Network([EITHER], inputs=("a", "b")), measures=True).rules
    assert rules.loc[0, ["least_input", "greatest_input", "exact"]].tolist() == [4, -4, True]
    assert rules.loc[1, "agreement":].isna().all()


@pytest.mark.parametrize(
    ("kb", "options", "message"),
    [
        (BOTH, {}, "no column is named 'risk'"),
        (BOTH, {"target": "aa"}, "no column 'aa'"),
        (BOTH, {"target": LABELS[:2]}, "2 labels for 5 rows"),
        (BOTH, {"target": [LABELS]}, "1 labels for 5 rows"),
        (BOTH, {"target": list("vwxyz")}, "None of the labels .* which has 'low', 'high'"),
        (BOTH, {"target": LABELS, "measures": True}, "give the network"),
        (mofn.loads("c <-> a\nd <-> b"), {"target": [1] * 5}, "not clear"),
        (mofn.loads("c <-> a"), {"network": Network([EITHER])}, "no column|nothing to compare"),
        ("model.rules", {}, "Expected a base"),
    ],
)
def test_what_cannot_be_scored_gets_a_message(kb, options, message):
    with pytest.raises(MofnError, match=message):
        mofn.score(kb, ROWS, **options)
