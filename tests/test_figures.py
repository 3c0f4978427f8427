"""What a base says about itself is true: splits, intervals, thresholds and the rows it is of."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import mofn
from mofn.engine.data.splits import time_ranks
from mofn.engine.learning.examples import prepare
from mofn.kb.figures import caveats

pytestmark = pytest.mark.filterwarnings("error")
QUICK = {"hidden": 4, "epochs": 20, "profiles": 0, "max_literals": 6}
BY_HAND = mofn.loads("output y in {no, yes}\n1: y=yes <-> 2 of {a, b, c, d}")


def signs(count, seed=0, offset=-4.0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(0, 2, (count, 4)), columns=list("abcd"))
    odds = table @ [2, 1.5, 1, 0.5] + offset + rng.logistic(size=count)
    return table.assign(y=np.where(odds > 0, "yes", "no"))


def visits(patients=60, each=10):
    """Each patient's label is a coin toss, so nothing can be learnt about new ones."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(50, 10, (patients, 6)), columns=list("abcdef"))
    table = table.assign(y=rng.choice(["ill", "well"], patients), patient_id=range(patients))
    table = table.loc[table.index.repeat(each)].reset_index(drop=True)
    table[list("abcdef")] += rng.normal(0, 0.3, (len(table), 6))
    return table.sample(frac=1, random_state=0).reset_index(drop=True)


def every_split(examples):
    """The rows of the outer splits, and the groups or times of the inner ones."""
    division, sample = examples.division, examples.sample
    units = division.given.splitter.units
    for seen, unseen in division.folds or [(division.training, division.aside)]:
        yield units[seen], units[unseen]
    for train, validation in sample.folds(np.random.default_rng(0)):
        yield sample.splitter.units[train > 0], sample.splitter.units[validation > 0]


@pytest.mark.parametrize("options", [{"groups": "patient_id"}, {}, {"folds": 3}])
def test_a_patient_is_on_one_side_of_every_split_asked_or_not(options):
    table = visits()
    examples = prepare(table, "y", **options)
    assert examples.division.given.splitter.groups.tolist() == table.patient_id.tolist()
    splits = list(every_split(examples))
    assert len(splits) > 4
    assert all(len(unseen) and set(seen).isdisjoint(unseen) for seen, unseen in splits)
    assert "patient_id" not in [variable.name for variable in examples.encoder.variables]


def test_coin_tosses_by_patient_are_not_said_to_be_predicted():
    with pytest.warns(mofn.MofnWarning, match="no better"):
        kb = mofn.learn(visits(), "y", **QUICK)
    low, high = kb.figures.intervals["accuracy"]
    assert low < 0.5 < high
    assert high - low > 0.35  # twelve patients, and not 120 rows
    assert "'patient_id' repeats" in mofn.dumps(kb)


def test_an_id_that_may_be_an_input_gets_a_warning_that_ignore_silences():
    table = visits(30).assign(patient_id=lambda t: "P" + t.patient_id.astype(str))
    assert "--groups" in prepare(table, "y").doubts[0]
    for option in ("ignore", "categories"):
        examples = prepare(table, "y", **{option: "patient_id"})
        assert (examples.doubts, examples.division.given.splitter.groups) == ((), None)


@pytest.mark.parametrize("options", [{}, {"folds": 3}])
def test_no_row_is_judged_by_a_later_one(options):
    days = np.random.default_rng(0).integers(0, 50, 300)
    dates = (pd.Timestamp("2023-12-01") + pd.to_timedelta(days, "D")).strftime("%d/%m/%Y")
    examples = prepare(signs(300).assign(day=dates), "y", time="day", **options)
    assert all(seen.max() < unseen.min() for seen, unseen in every_split(examples))
    for seen, unseen in examples.division.folds or [(examples.training, examples.aside)]:
        assert days[seen].max() < days[unseen].min()
        assert len(unseen) == pytest.approx(75 if options else 60, abs=8)


@pytest.mark.parametrize(
    "cells",
    [
        ["10", "9", "11"],
        ["2024-02-01", "2024-01-31T23:00:00+00:00", "2024-02-01 08:00"],
        ["1.2.2024", "31.1.2024", "1.3.2024"],
        ["2/1/2024", "1/31/2024", "3/1/2024"],
        ["2024Q1", "2023-Q4", "2024 Q2"],
        pd.Categorical(["spring", "winter", "summer"], ["winter", "spring", "summer"], True),
    ],
)
def test_times_are_ordered_as_times_and_not_as_text(cells):
    assert time_ranks(pd.Series(cells)).tolist() == [1, 0, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": ["1/2/2024", "2/1/2024"] * 50}, "day first or the month"),
        ({"time": ["soon", "later"] * 50}, "numbers, or dates"),
        ({"time": [1, None] * 50}, "blank on row 2"),
        ({"groups": [1] * 100}, "all of one group"),
        ({"groups": [1, 2]}, "2 values of groups for 100 rows"),
        ({"groups": "z"}, "no column 'z'"),
        ({"folds": 1}, "folds"),
        ({"folds": 3, "holdout": 0.1}, "give one"),
        ({"validation": signs(9).drop(columns="y")}, "no column 'y'"),
        ({"validation": signs(0)}, "no rows"),
        ({"threshold": 1}, "below 1"),
        ({"threshold": 0.1, "sensitivity": 0.9}, "only one"),
        ({"target": [1, 2, 3, 4] * 25, "threshold": 0.1}, "for two classes"),
        ({"sample_weight": [1e300] * 100}, "at most"),
    ],
)
def test_a_split_or_threshold_that_cannot_be_had_gets_a_message(options, message):
    with pytest.raises(mofn.MofnError, match=message):
        mofn.learn(signs(100), **{"target": "y"} | options)


def test_copies_stay_together_but_rows_that_meet_by_chance_do_not():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.integers(0, 2, (60, 25))).assign(y=rng.choice(["a", "b"], 60))
    examples = prepare(pd.concat([noise] * 6).assign(id=range(360)), "y")
    assert set(examples.training % 60).isdisjoint(examples.aside % 60)
    assert len(examples.aside) == 72
    assert prepare(signs(360), "y").division.given.splitter.groups is None


def test_a_table_of_counts_gives_what_its_rows_written_out_give():
    counts = signs(900).value_counts(sort=False).reset_index(name="n")
    rows = (
        counts.loc[counts.index.repeat(counts.n)].drop(columns="n").sample(frac=1, random_state=0)
    )
    for fit, options in ((partial(mofn.refit, BY_HAND), {"folds": 2}), (mofn.learn, QUICK)):
        short, long = fit(counts, "y", sample_weight="n", **options), fit(rows, "y", **options)
        assert short.rules == long.rules
        assert short.figures.intervals["auc"] == long.figures.intervals["auc"]
    peer = mofn.score(short, rows).intervals["log_loss"]
    assert mofn.score(short, counts, sample_weight="n").intervals["log_loss"] == pytest.approx(peer)


def test_the_figures_on_a_validation_table_are_its_score_even_after_class_weights(tmp_path):
    signs(300, 1).to_csv(path := tmp_path / "later.csv", index=False)
    kb = mofn.learn(signs(500), "y", validation=path, class_weight="balanced", **QUICK)
    score = mofn.score(kb, path)
    for name in ("rows", "accuracy", "log_loss", "auc", "precision", "calibration_error"):
        assert getattr(kb.figures, name) == pytest.approx(getattr(score, name))
    assert kb.figures.intervals["auc"] == pytest.approx(score.intervals["auc"])
    assert "class_weight balanced" in caveats(mofn.loads(mofn.dumps(kb)).rules)[0]
    assert not caveats(mofn.refit(kb, path, profiles=0).rules)


def test_a_validation_table_that_shares_groups_gets_a_warning():
    table = visits()
    with pytest.warns(mofn.MofnWarning, match="among the training rows too"):
        division = prepare(table[:400], "y", groups="patient_id", validation=table[400:]).division
    assert (len(division.training), division.validation.splitter.groups.max() > 50) == (400, True)


def test_folds_measure_every_row_and_count_the_inputs_chosen(run, tmp_path):
    signs(400).assign(e=[0, 1] * 200).to_csv(path := tmp_path / "t.csv", index=False)
    flags = ["--target", "y", "--folds", 3, "--max-literals", 2, "--epochs", 20, "--json"]
    found = run("learn", path, *flags).json
    assert found["rows"] == {"learnt_from": 400, "set_aside": 0}
    assert (found["figures"]["rows"], found["measures"]["chosen"]["a"]) == (400, 3)
    assert "e" not in found["measures"]["chosen"]
    assert "Chosen in 3 folds: 'a'" in found["text"]


@pytest.mark.parametrize("constraint", ["require a -> y=yes", "prefer 3.0: y=yes"])
def test_the_figures_are_those_of_the_base_with_its_constraints(constraint):
    table = signs(200)
    with pytest.warns(mofn.MofnWarning, match="no better"):
        kb = mofn.refit(mofn.loads(f"{mofn.dumps(BY_HAND)}{constraint}"), table, profiles=0)
    accuracy = np.mean(mofn.predict(kb, table) == table.y)
    assert kb.figures.accuracy == mofn.score(kb, table).accuracy == pytest.approx(accuracy)
    assert mofn.loads(mofn.dumps(kb).replace(constraint, "")).figures is None


def test_a_row_that_a_require_rules_out_is_a_miss():
    kb = mofn.loads("2: y <-> a\nrequire ~b")
    with pytest.warns(mofn.MofnWarning, match="contradicts 1 row"):
        assert mofn.score(kb, {"a": [1, 0], "b": [0, 1], "y": [1, 0]}).accuracy == 0.5


def test_rows_of_one_class_show_nothing():
    with pytest.warns(mofn.MofnWarning, match="only one class"):
        mofn.refit(BY_HAND, signs(30).assign(y="no"), profiles=0)


def test_a_sensitivity_writes_the_highest_threshold_that_reaches_it():
    later = signs(2000, 1, -5)
    kb = mofn.learn(signs(2000, 0, -5), "y", sensitivity=0.8, validation=later, **QUICK)
    stated, ill = mofn.infer_table(kb, later)["y=yes"], later.y == "yes"
    said = mofn.predict(kb, later) == "yes"
    assert said[ill].mean() == pytest.approx(kb.figures.sensitivity)
    assert said[ill].mean() >= 0.8 > (stated > stated[said].min())[ill].mean()
    assert kb.figures.precision == pytest.approx(metrics.precision_score(ill, said))
    assert "threshold was chosen" in mofn.export(kb, "scorecard")
    assert mofn.refit(kb, later, profiles=0).decisions == kb.decisions
    assert mofn.refit(kb, later, threshold=0.3).decisions == (mofn.Decide("y=yes", 0.3),)
    assert mofn.loads(mofn.dumps(kb).replace("y=yes at 0.", "y=yes at 0.0")).figures is None


def test_without_rows_set_aside_a_sensitivity_is_judged_by_folds():
    assert "5 folds" in mofn.refit(BY_HAND, signs(300), sensitivity=0.9).figures.measured_on


@pytest.mark.parametrize(("no", "yes"), [(0, 1), ("no", "yes"), (False, True)])
def test_a_direction_is_about_yes_though_that_is_the_commoner(no, yes):
    table = signs(400, offset=-1.5)
    kb = mofn.learn(
        table.assign(y=np.where(table.y == "yes", yes, no)), "y", increasing="a", **QUICK
    )
    assert (kb.rules[-1].key, "a" in kb.rules[-1].atoms) == (f"y={yes}", True)
    assert f"'a' can only raise 'y={yes}'" in mofn.dumps(kb)
