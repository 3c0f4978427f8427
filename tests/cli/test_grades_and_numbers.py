"""What the commands print for ordered and numeric outputs."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Ridge

import mofn

SITE = "output site in {home < ward < icu}\n2: site <-> {ward: 1, icu: 3} of {a, b, c}\n"
DOSE = "output dose in {0.0001 < 0.0002 < 0.0003}\n2: dose <-> {0.0002: 1, 0.0003: 3} of {a, b, c}"


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(0, 2, (400, 3)), columns=list("abc"))
    latent = rows.sum(axis=1) + rng.logistic(size=400) / 2
    rows["site"] = np.array(["home", "ward", "icu"])[np.digitize(latent, [0.5, 2.5])]
    rows["dose"] = 0.0001 + latent / 15_000
    rows.to_csv("t.csv", index=False)
    mofn.save(mofn.loads(SITE), "site.rules")
    mofn.save(mofn.loads(DOSE), "dose.rules")
    return rows


def test_refit_sets_a_threshold_for_a_grade_and_prints_it(run, table):
    refit = ["refit", "site.rules", "t.csv", "-o", "new.rules", "--positive", "icu"]
    out = run(*refit, "--sensitivity", 0.9).out
    [decision] = (kb := mofn.load("new.rules")).decisions
    assert f"decide site>=icu at {decision.threshold}" in out
    assert (mofn.predict(kb, table)[table.site == "icu"] == "icu").mean() >= 0.9
    assert out.index("recall of home") < out.index("recall of ward") < out.index("recall of icu")
    assert "sensitivity for site>=icu" in out and "error, in steps" in out
    assert f"decide site>=icu at {decision.threshold}." in run("score", "new.rules", "t.csv").out
    assert "give one of them" in run(*refit).err


def test_a_small_error_keeps_its_digits(run, table):
    error = abs(mofn.predict(mofn.load("dose.rules"), table) - table.dose).mean()
    assert f"mean absolute error  {error:.3g}" in run("score", "dose.rules", "t.csv").out


def test_useless_numbers_are_compared_with_the_mean(run, table):
    table.assign(dose=table.dose.to_numpy()[::-1]).to_csv("t.csv", index=False)
    assert "no better than the mean" in run("score", "dose.rules", "t.csv").err


def test_infer_gives_a_numbers_mean_and_range(run, table):
    row = mofn.decide(mofn.load("dose.rules"), {"a": [1], "b": [1], "c": [0]}).iloc[0]
    out = run("infer", "dose.rules", "a", "b", "~c").out
    said = re.search(r"dose: mean (\S+), 80% range (\S+) to (\S+)", out).groups()
    assert list(map(float, said)) == pytest.approx([row["mean"], row.low, row.high], rel=1e-3)


def test_compare_judges_numbers_by_their_paired_errors(run, table):
    mofn.save(mofn.loads(DOSE.replace("0.0003: 3", "0.0003: 2")), "new.rules")
    bases = map(mofn.load, ["new.rules", "dose.rules"])
    errors = (abs(mofn.predict(kb, table) - table.dose) for kb in bases)
    low, high = stats.ttest_rel(*errors).confidence_interval()
    last = run("compare", "dose.rules", "new.rules", "--data", "t.csv").out.splitlines()[-1]
    assert last.startswith("The second's numbers are worse: the mean absolute error")
    ends = last.partition("interval ")[2].rstrip(").").split(" to ")
    assert list(map(float, ends)) == pytest.approx([low, high], rel=0.02)


def test_compare_counts_the_decisions_that_become_right_and_wrong(run, table):
    mofn.save(mofn.loads(SITE + "decide site>=icu at 0.2"), "new.rules")
    old, new = (mofn.predict(mofn.load(f"{n}.rules"), table) == table.site for n in ("site", "new"))
    out = run("compare", "site.rules", "new.rules", "--data", "t.csv").out
    assert f"{(new & ~old).sum()} become right and {(old & ~new).sum()} become wrong" in out


@pytest.mark.parametrize("flag", [["--ordered"], ["--ordered", "no"]])
def test_extract_is_told_whether_one_output_is_a_number(run, table, flag):
    np.savez("net.npz", W0=[[4.0], [2.0], [1.0]], b0=[-3.5], activations=["linear"])
    table[["a", "b", "c"]].to_csv("x.csv", index=False)
    kb = mofn.loads(run("extract", "net.npz", "--data", "x.csv", "--profiles", 0, *flag).out)
    assert bool(kb.output_variables[0].numbers) == (flag == ["--ordered"])


def test_a_regressor_of_tiny_numbers_is_followed(table):
    rows = table[["a", "b", "c"]]
    assert mofn.extract(Ridge().fit(rows, table.dose * 1e-6), rows).figures.fidelity > 0.9
