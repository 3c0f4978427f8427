"""What a user can ask of a fit: weights, directions, cuts, gaps and profiles; and `refit`."""

import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import mofn
from mofn.kb.formula import Literal

pytestmark = pytest.mark.filterwarnings("error")

QUICK = {"holdout": 0, "max_literals": 8, "profiles": 0}


def loans(count, seed=0):
    """The risk rises with debt but dips from 50 to 70, and the young are risky only if renting."""
    rng = np.random.default_rng(seed)
    debt, age, rents = (
        rng.integers(0, 100, count),
        rng.integers(20, 70, count),
        rng.random(count) < 0.5,
    )
    odds = -2.5 + 0.04 * debt - 2.5 * ((debt >= 50) & (debt < 70)) + 2.5 * ((age < 35) & rents)
    bad = rng.random(count) < 1 / (1 + np.exp(-odds))
    return pd.DataFrame(
        {"debt": debt, "age": age, "rents": rents, "loan": np.where(bad, "bad", "good")}
    )


def risk(kb, rows):
    return mofn.infer_table(kb, rows)["loan=bad"].to_numpy()


@pytest.mark.usefixtures("linear_fit")
def test_two_classes_get_one_rule_about_the_rarer_or_the_one_named():
    for positive, head in [(None, "loan=bad"), ("good", "loan=good")]:
        kb = mofn.learn(loans(300), "loan", positive=positive, **QUICK)
        assert [rule.key for rule in kb if "=" in rule.key] == [head]


def test_directions_hold_on_every_row_though_the_data_disagree():
    grid = pd.DataFrame(
        product(range(0, 100, 3), range(20, 70, 5), [0, 1]), columns=["debt", "age", "rents"]
    )

    def steps(kb):
        risks = risk(kb, grid).reshape(-1, 10, 2)
        return np.diff(risks, axis=0).min(), np.diff(risks, axis=1).max()

    assert steps(mofn.learn(loans(1500), "loan", **QUICK))[0] < -0.1
    kb = mofn.learn(loans(1500), "loan", increasing="debt", decreasing=["age"], **QUICK)
    assert any(not isinstance(member, Literal) for member in kb.rules[0].normal.members)
    assert steps(kb) == pytest.approx((0, 0), abs=1e-12)
    findings = mofn.check(kb, increasing=["debt"], decreasing=["age"], positive="loan=bad")
    assert "monotonic" not in {finding.kind for finding in findings}


@pytest.mark.usefixtures("linear_fit")
def test_the_users_cuts_are_the_only_ones(run, tmp_path):
    loans(300).to_csv(tmp_path / "t.csv", index=False)
    flags = ["--target", "loan", "--cuts", "debt=25,80", "--cuts", "age=35", "--profiles", "0"]
    kb = mofn.loads(run("learn", tmp_path / "t.csv", *flags).out)
    assert (kb.variables["debt"].cuts, kb.variables["age"].cuts) == ((25, 80), (35,))


@pytest.mark.usefixtures("linear_fit")
def test_a_column_of_counts_is_the_same_as_the_rows_that_it_counts():
    table = loans(900).assign(debt=lambda t: t.debt // 34, age=lambda t: t.age < 35)
    counted = table.value_counts().reset_index(name="n")
    assert mofn.learn(counted, "loan", sample_weight="n", **QUICK) == mofn.learn(
        table, "loan", **QUICK
    )


@pytest.mark.usefixtures("linear_fit")
def test_sample_weights_undo_a_biased_sample_and_class_weights_make_one():
    table, fresh = loans(3000), loans(2000, 1)
    biased = table[(table.loan == "bad") | (table.index % 4 == 0)]
    kb = mofn.learn(biased, "loan", sample_weight=np.where(biased.loan == "bad", 1, 4), **QUICK)
    assert risk(kb, fresh).mean() == pytest.approx((fresh.loan == "bad").mean(), abs=0.04)
    kb = mofn.learn(table, "loan", class_weight={"bad": 4}, **QUICK)
    assert risk(kb, biased).mean() == pytest.approx((biased.loan == "bad").mean(), abs=0.04)


def test_a_rare_event_is_ranked_and_calibrated():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(9000, 2)).round(2), columns=["owed", "noise"])
    true = 1 / (1 + np.exp(5.5 - 2.3 * table.owed))
    table["loan"] = np.where(rng.random(9000) < true, "bad", "good")
    ours, test = risk(mofn.learn(table[:6000], "loan", profiles=0), table[6000:]), table[6000:]
    assert (
        roc_auc_score(test.loan == "bad", ours)
        > roc_auc_score(test.loan == "bad", test.owed) - 0.02
    )
    assert ours.mean() == pytest.approx(true[6000:].mean(), rel=0.2)


def test_stripes_over_a_number_are_learnt_as_intervals():
    rows = pd.DataFrame(np.random.default_rng(0).integers(0, 100, (600, 2)), columns=["x", "z"])
    labels = np.where(rows.x // 20 % 2, "odd", "even")
    kb = mofn.learn(rows.assign(y=labels), "y", holdout=0, profiles=0)
    assert list(mofn.predict(kb, rows)) == list(labels)
    assert "y=odd <-> x>=20 & x<40 | x>=60 & x<80" in mofn.dumps(kb)
    assert kb.literal_count == 4


@pytest.mark.slow
def test_noise_columns_stay_out_of_the_rules():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((500, 80)) < 0.5).add_prefix("c")
    table["y"] = (table.iloc[:, :5].sum(axis=1) >= 3) ^ (rng.random(500) < 0.02)
    kb = mofn.learn(table, "y", profiles=0)
    assert {a for rule in kb for a in rule.atoms if a in kb.inputs} == set(table.columns[:5])


@pytest.mark.usefixtures("linear_fit")
def test_rules_that_know_nothing_get_a_warning_and_leaks_are_pointed_out():
    table = loans(200).assign(loan=np.random.default_rng(5).choice(["bad", "good"], 200))
    with pytest.warns(mofn.MofnWarning, match="no better than the class frequencies"):
        assert "Warning: " in mofn.dumps(mofn.learn(table, "loan", profiles=0))
    table = loans(200).assign(sued=lambda t: t.loan == "bad", week=np.arange(200) // 9)
    text = mofn.dumps(mofn.learn(table, "loan", **QUICK))
    assert "'sued' alone predicts" in text
    assert text.count("# Possible leak") == 1  # no rule reads the week
    late = table.drop(columns="sued").assign(loan=table.loan.where(table.week < 17, "bad"))
    assert "'week' follows the row order" in mofn.dumps(mofn.learn(late, "loan", **QUICK))


@pytest.mark.slow
def test_with_three_classes_a_body_holds_where_its_class_wins():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.random((600, 6)) < 0.5, columns=list("abcdef"))
    effects = np.array([[3, 2, 0], [2, 0, 0], [0, 3, 1], [0, 0, 3], [1, 2, 4], [0, 1, 1]])
    scores = rows.to_numpy(float) @ effects + [1, 0, 0] + rng.gumbel(size=(600, 3))
    kb = mofn.learn(rows.assign(y=scores.argmax(axis=1)), "y", holdout=0, profiles=0)
    wins = mofn.predict(kb, rows)
    for label, rule in enumerate(kb.rules[-3:]):
        probe = mofn.KnowledgeBase([*kb.statements, mofn.Rule("holds", rule.formula)])
        holds = mofn.infer_table(probe, rows, hard=True, atoms="holds")["holds"] > 0.5
        assert np.mean(holds == (wins == str(label))) > 0.85
        assert rule.notes["support"] == pytest.approx(holds.mean(), abs=0.006)
        right = np.mean(scores.argmax(axis=1)[holds] == label)
        assert rule.notes["precision"] == pytest.approx(right, abs=0.006)


@pytest.mark.usefixtures("linear_fit")
def test_a_gap_is_a_fact_only_where_it_tells_something():
    table = loans(400)
    table["collateral"] = np.where(table.loan == "good", table.age % 3, np.nan)
    table.loc[::5, "debt"] = np.nan
    kb = mofn.learn(table, "loan", **QUICK)
    assert [name for name, variable in kb.variables.items() if variable.has_missing] == [
        "collateral"
    ]
    assert list(mofn.predict(mofn.loads(mofn.dumps(kb)), table)) == list(table.loan)
    assert "unknown in 'debt'" in mofn.dumps(kb)
    kb = mofn.learn(table, "loan", gaps={"collateral": "unknown", "debt": "value"}, **QUICK)
    assert [name for name, variable in kb.variables.items() if variable.has_missing] == ["debt"]
    assert np.mean(mofn.predict(kb, table) == table.loan) > np.mean(table.loan == "good")


@pytest.mark.parametrize("tick", ["t", "X", 1.0, "✓"])
@pytest.mark.usefixtures("linear_fit")
@pytest.mark.slow
def test_a_blank_tick_box_is_no_in_the_rules_and_through_a_network_file(tick, tmp_path):
    ticks = pd.DataFrame(list(product([False, True], repeat=3)) * 9, columns=list("abc"))
    labels = np.where(ticks.sum(axis=1) >= 2, "big", "small")
    table = ticks.map(lambda ticked: tick if ticked else None).assign(y=labels)
    mofn.save_network(mofn.train(table, "y", holdout=0), tmp_path / "n.npz")
    for kb in (mofn.learn(table, "y", **QUICK), mofn.extract(tmp_path / "n.npz", table)):
        assert list(mofn.predict(kb, table)) == list(mofn.predict(kb, ticks)) == list(labels)


@pytest.mark.usefixtures("linear_fit")
def test_one_input_informs_another_unless_profiles_are_turned_off():
    table = loans(400).assign(owns=lambda t: t.rents ^ (t.index % 20 > 0))
    with_, without = (mofn.learn(table, "loan", max_literals=3, profiles=p) for p in ("auto", 0))
    assert mofn.infer(with_, {"owns": True})["rents"] < 0.15
    assert mofn.infer(without, {"owns": True})["rents"] == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": [1, 2]}, "for 60 rows"),
        ({"sample_weight": [-1] * 60}, "0 or more"),
        ({"sample_weight": "loan"}, "must be numbers"),
        ({"class_weight": "even"}, "'balanced' or a dict"),
        ({"class_weight": {"ugly": 2}}, "class_weight: 'ugly' is not a value"),
        ({"positive": "ugly"}, "positive: 'ugly' is not a value"),
        ({"increasing": "dept"}, "Did you mean 'debt'"),
        ({"increasing": "age", "decreasing": "age"}, "both"),
        ({"increasing": "rents", "categories": "rents"}, "is a category"),
        ({"cuts": {"age": ["old"]}}, "finite number"),
        ({"gaps": "zero"}, "gaps must be one of"),
        ({"profiles": -1}, "profiles"),
    ],
)
def test_a_control_that_cannot_be_followed_gets_a_message(options, message):
    with pytest.raises(mofn.MofnError, match=message):
        mofn.learn(loans(60), "loan", **options)


HAND_WRITTEN = """\
# From the credit manual.
input debt at {70}, age at {35}
exposed <-> ~age>=35 & rents
output loan in {bad, good}
9: loan=bad <-> 4 of {debt>=70, exposed}  # too strict
"""


def test_refit_keeps_the_members_and_finds_the_likeliest_numbers():
    table, before = loans(2000), mofn.loads(HAND_WRITTEN)
    kb = mofn.refit(before, table)
    assert [rule.atoms for rule in kb] == [rule.atoms for rule in before]
    assert kb["exposed"][0].confidence is None
    count = ((table.debt >= 70) * 1 + ((table.age < 35) & table.rents)).to_numpy()[:, None]
    bad = (table.loan == "bad").to_numpy(int)
    halves = np.full(2000, 0.5)  # doubles the penalty, whose keyword differs between versions
    fits = {
        m: LogisticRegression(fit_intercept=False).fit(count - m + 0.5, bad, halves)
        for m in range(4)
    }
    m = max(fits, key=lambda m: fits[m].predict_log_proba(count - m + 0.5)[range(2000), bad].sum())
    assert kb["loan=bad"][0].m == m
    assert kb["loan=bad"][0].confidence == pytest.approx(fits[m].coef_[0, 0], rel=0.02)
    assert kb.variables["rents"].prior == pytest.approx(table.rents.mean(), abs=0.01)
    assert all(said in mofn.dumps(kb) for said in ("credit manual", "too strict", "log-loss"))


def test_edited_rules_mark_their_figures_as_out_of_date_until_they_are_refitted(run, tmp_path):
    table = loans(300)
    table.to_csv(tmp_path / "t.csv", index=False)
    kb = mofn.refit(mofn.loads(HAND_WRITTEN), table)
    assert "OUT OF DATE" not in mofn.dumps(
        mofn.rename(mofn.loads(mofn.dumps(kb)), {"exposed": "e"})
    )
    (tmp_path / "r.rules").write_text(mofn.dumps(kb).replace("& rents", "& ~rents"))
    assert "OUT OF DATE" in run("show", tmp_path / "r.rules").out
    renewed = run("refit", tmp_path / "r.rules", tmp_path / "t.csv").out
    assert "OUT OF DATE" not in renewed
    assert renewed.count("log-loss") == 1


def test_refit_reaches_an_m_that_is_far_from_the_one_written():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 2, (400, 6)), columns=list("abcdef"))
    table["y"] = np.where(rng.random(400) < 0.15, "high", "low")
    before = mofn.loads("output y in {high, low}\n1: y=high <-> 1 of {a, b, c, d, e, f}")
    with warnings.catch_warnings(action="ignore"):  # the rule knows nothing, and is told so
        kb = mofn.refit(before, table, profiles=0)
    assert np.mean(mofn.predict(kb, table) == "low") > 0.97


@pytest.mark.slow
@pytest.mark.parametrize("seed", [2, 3, 4])
def test_a_small_class_that_one_flag_decides_wins_there_and_is_sure(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(3000, 3)).round(2), columns=list("abc"))
    labels = np.array(list("uvw"))[(table.to_numpy() + rng.gumbel(size=(3000, 3))).argmax(axis=1)]
    table["alarm"] = rng.random(3000) < 0.01
    kb = mofn.learn(table.assign(y=np.where(table.alarm, "rare", labels)), "y", profiles=0)
    assert kb["y=rare"][0].atoms == ("alarm",)
    assert mofn.infer_table(kb, table[table.alarm])["y=rare"].mean() > 0.9


def test_a_class_that_needs_no_member_has_no_rule():
    table = pd.DataFrame(list(product([False, True], repeat=3)) * 30, columns=list("abc"))
    table["y"] = np.select([table.a & table.b, ~table.a & table.c], ["ab", "c"], "rest")
    kb = mofn.learn(table, "y", max_literals=4, holdout=0, profiles=0)
    assert [rule.key for rule in kb] == ["y=ab", "y=c"]
    assert list(mofn.predict(kb, table)) == list(table.y)
