"""Intervals, thresholds, subgroups, drift, changes and certificates, each against a peer."""

import runpy

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import metrics

import mofn
from mofn.engine.learning.certificate import guarantee
from mofn.engine.measures.change import changes

pytestmark = pytest.mark.filterwarnings("error")
TEXT = """input age at {40: 0.667, 60: 0.333}, a: 0.5, b: 0.5
output y in {no, yes}
1: y=yes <-> 4 of {age>=40, age>=60, 2*a, b}
"""
KB = mofn.loads(TEXT)


def people(count, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(0, 2, (count, 2)), columns=["a", "b"])
    table["age"] = rng.integers(20, 80, count)
    ill = rng.random(count) < mofn.infer_table(KB, table)["y=yes"]
    return table.assign(y=np.where(ill, "yes", "no"))


@pytest.fixture(scope="module")
def table():
    return people(600)


def test_intervals_agree_with_wilsons_and_with_the_bootstrap(table):
    score, ill = mofn.score(KB, table), (table.y == "yes").to_numpy()
    wilson = stats.binomtest(round(score.accuracy * 600), 600).proportion_ci(method="wilson")
    assert score.intervals["accuracy"] == pytest.approx(tuple(wilson))
    pair = 1.0 * ill, mofn.infer_table(KB, table)["y=yes"].to_numpy()
    figures = {
        "auc": lambda y, p: (
            stats.rankdata(p)[y > 0].mean() / (1 - y).sum() - (y.sum() + 1) / 2 / (1 - y).sum()
        ),
        "log_loss": lambda y, p: -np.log(np.where(y, p, 1 - p)).mean(),
    }
    for name, figure in figures.items():
        drawn = stats.bootstrap(pair, figure, paired=True, n_resamples=1000, random_state=0)
        assert score.intervals[name] == pytest.approx(tuple(drawn.confidence_interval), abs=0.006)


def test_copies_within_a_group_do_not_narrow_an_interval(table):
    copied = table.assign(person=range(600)).loc[table.index.repeat(5)]
    grouped, single = mofn.score(KB, copied, groups="person"), mofn.score(KB, table)
    for name in ("accuracy", "auc", "log_loss", "calibration_slope", "precision", "recall of no"):
        assert grouped.intervals[name] == pytest.approx(single.intervals[name], abs=0.001)


@pytest.mark.slow
@pytest.mark.parametrize("setting", ["500 rows, 5% positive", "60 people, 20 rows each"])
def test_intervals_cover_as_stated(root, setting):
    simulate = runpy.run_path(root / "benchmarks" / "intervals.py")["interval_coverage"]
    coverage = simulate(setting, 200, 300_000)
    assert len(coverage) == 8
    assert min(coverage.values()) >= 0.9  # three standard errors below 0.95
    assert np.median(list(coverage.values())) <= 0.98


def test_each_line_of_the_table_of_thresholds_is_what_deciding_there_gives(table):
    lines = mofn.score(KB, table).thresholds
    assert len(lines) == 6
    for line in lines.itertuples():
        kb = mofn.loads(f"{TEXT}decide y=yes at {line.threshold}")
        said, ill, score = mofn.predict(kb, table) == "yes", table.y == "yes", mofn.score(kb, table)
        peer = metrics.recall_score(ill, said), np.mean(~said[~ill]), np.mean(ill[said])
        assert (line.sensitivity, line.specificity, line.precision) == pytest.approx(peer)
        assert (score.sensitivity, score.specificity, score.precision) == pytest.approx(peer)


def test_a_subgroup_scores_as_its_rows_alone_and_an_input_stays_an_input(table, run, tmp_path):
    by = mofn.score(KB, table.assign(b=table.b.mask(table.index < 9)), by="b").by
    own = table[9:].query("b == 1")
    assert by["?"].rows == 9
    chances = mofn.infer_table(KB, table).loc[own.index]
    assert by[1].log_loss == pytest.approx(metrics.log_loss(own.y, chances))
    table.to_csv(tmp_path / "t.csv", index=False)
    mofn.save(KB, tmp_path / "k.rules")
    command = ["score", tmp_path / "k.rules", tmp_path / "t.csv", "--by", "a"]
    assert run(*command, "--json").json["by"]["1"]["rows"] == table.a.sum()
    assert f"a=1, on {table.a.sum()} rows" in run(*command).out


def test_drift_is_the_population_stability_index_and_gross_drift_is_a_warning(table):
    older = table.assign(age=table.age + 10)
    now, then = np.bincount(np.digitize(older.age, [40, 60])) / 600, np.array([0.333, 0.334, 0.333])
    drift = mofn.score(KB, older).drift
    assert drift["age"] == pytest.approx(stats.entropy(now, then) + stats.entropy(then, now))
    assert drift["a"] < 0.01
    with pytest.warns(mofn.MofnWarning, match="far from the priors in 'age'"):
        mofn.score(KB, table.assign(age=table.age / 100))
    assert mofn.score(mofn.loads("y <-> a & b"), table).drift == {}


def test_changes_count_the_decisions_and_pair_the_losses(table):
    new = mofn.loads(TEXT.replace("4 of", "2 of"))
    found = changes(KB, new, table)
    differs = mofn.predict(KB, table) != mofn.predict(new, table)
    assert (found.changed, found.moves) == (differs.mean(), {("no", "yes"): differs.sum()})
    own = [
        mofn.infer_table(kb, table).to_numpy()[range(600), 1 * (table.y == "yes")]
        for kb in (KB, new)
    ]
    peer = stats.ttest_rel(*np.log(own)).confidence_interval()
    assert found.interval == pytest.approx(tuple(peer), abs=1e-4)
    assert "worse" in list(found.lines())[-1]
    assert changes(KB, new, table.drop(columns="y")).log_loss_change is None


def test_a_guarantee_takes_as_many_rows_as_clopper_and_pearson_ask_for():
    assert guarantee(np.full(298, 0.9), np.zeros(298, bool), 0.99, 0.95) == (None, 0)
    assert guarantee(np.full(299, 0.9), np.zeros(299, bool), 0.99, 0.95)[1] == 1
    for errors in range(8):
        bound = stats.binomtest(1000 - errors, 1000, alternative="greater").proportion_ci().low
        found = guarantee(np.full(1000, 0.9), np.arange(1000) < errors, 0.99, 0.95)
        assert found[1] == (bound >= 0.99)


def test_a_guarantee_fails_no_more_often_than_it_says_and_survives_an_early_error():
    rng, least = np.random.default_rng(0), []
    for _ in range(400):  # from c up, such rows agree (1 + c) / 2 of the time
        confidences = rng.uniform(0.5, 1, 3000)
        least.append(guarantee(confidences, rng.random(3000) > confidences, 0.9, 0.95)[0])
    assert np.mean(np.array(least) < 0.8) <= 0.05 + 2 * 0.011
    assert np.median(least) < 0.84
    assert guarantee(np.linspace(1, 0.9, 5000), np.arange(5000) == 0, 0.99, 0.95)[1] == 1


def test_a_certificate_is_about_the_model_and_finds_where_the_rules_differ():
    rows = people(3000)

    def model(table):
        odd = (table["age"] < 40) & (table["a"] == 1) & (table["b"] == 1)
        return np.where((mofn.predict(KB, table) == "yes") | odd, "yes", "no")

    found = mofn.certify(KB, rows, network=model)
    differs, sure = model(rows) != mofn.predict(KB, rows), mofn.infer_table(KB, rows).max(axis=1)
    assert found.coverage == (sure >= found.min_confidence).mean() == (sure > 0.7).mean()
    assert found.classes["differ"].to_dict() == {"no": 0, "yes": differs.sum()}
    assert list(mofn.predict(found.differences, rows) == "yes") == list(differs)
    assert (mofn.certify(KB, rows).min_confidence, mofn.certify(KB, rows).coverage) == (None, 0)


def test_the_command_states_the_guarantee_and_its_assumption(table, run, tmp_path):
    table.to_csv(tmp_path / "t.csv", index=False)
    mofn.save(KB, tmp_path / "k.rules")
    command = ["certify", tmp_path / "k.rules", tmp_path / "t.csv"]
    found = mofn.certify(KB, table, agreement=0.8)
    assert run(*command, "--agreement", 0.8, "--json").json["coverage"] == found.coverage > 0
    assert "the fit never saw them" in run(*command, "--agreement", 0.8).out
    assert "That takes 299" in run(*command).out


def test_a_sparse_matrix_is_scored_as_its_array():
    kb = mofn.loads("input a: 0.5, b: 0.5\n2: y <-> a & b")
    rows = np.random.default_rng(0).integers(0, 2, (200, 2))
    options = {"target": rows[:, 0], "sample_weight": rows[:, 1] + 1}
    dense, thin = (mofn.score(kb, own, **options) for own in (rows, sparse.coo_matrix(rows)))
    assert (thin.log_loss, thin.drift) == (dense.log_loss, dense.drift)
    assert mofn.infer_table(kb, sparse.csr_matrix(rows)).equals(mofn.infer_table(kb, rows))


def test_differences_that_fall_anywhere_get_no_rule(table):
    flipped = np.random.default_rng(1).random(600) < 0.3
    labels = np.where((mofn.predict(KB, table) == "yes") ^ flipped, "yes", "no")
    assert mofn.certify(KB, table.assign(y=labels)).differences is None
