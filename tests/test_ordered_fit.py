"""Grades and measurements as targets of the fit, against planted rules."""

import numpy as np
import pandas as pd
import pytest

import mofn
from mofn.engine.learning.examples import prepare

pytestmark = pytest.mark.filterwarnings("error")

GRADES = ["home", "ward", "icu"]
SIGNS = ["confusion", "urea", "breathing", "pressure", "old"]
QUICK = {"holdout": 0, "profiles": 0}


def patients(count, seed=0):
    """2: site <-> {ward: 2, icu: 3} of the five signs."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.random((count, 7)) < 0.4, columns=[*SIGNS, "tall", "male"])
    latent = 2 * (table[SIGNS].sum(axis=1).to_numpy() + 0.5) + rng.logistic(size=count)
    return table.assign(site=np.array(GRADES)[np.digitize(latent, [4, 6])])


def test_planted_grades_come_back_as_one_rule():
    (rule,) = mofn.learn(patients(3000), "site", ordered=GRADES, **QUICK).rules
    assert (set(rule.atoms), rule.weights) == ({*SIGNS}, (1,) * 5)
    assert rule.steps == {"ward": 2, "icu": 3}
    assert rule.confidence == pytest.approx(2, rel=0.1)


def test_a_direction_holds_for_a_measurement_though_the_data_disagree():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0, 10, (600, 2)).round(1), columns=["dose", "age"])
    table["effect"] = table.dose * (14 - table.dose) + 2 * table.age + rng.normal(size=600)
    grid = pd.DataFrame({"dose": np.arange(0, 10, 0.1), "age": 5.0})

    def least_step(**options):
        kb = mofn.learn(table, "effect", **QUICK, **options)
        assert mofn.score(kb, table).r2 > 0.9
        with pytest.warns(mofn.MofnWarning, match="far from the priors in 'age'"):
            return np.diff(mofn.decide(kb, grid)["mean"]).min()

    assert least_step() < -1
    assert least_step(increasing="dose") >= 0


@pytest.mark.parametrize(
    "conclusion", ["output site in {home < ward < icu}\nsite <-> {ward: 1, icu: 4}", "site <-> 2"]
)
def test_a_theory_of_grades_is_corrected(conclusion):
    theory = mofn.loads(f"{conclusion} of {{confusion, urea, breathing, pressure, tall}}")
    kb = mofn.learn(patients(2000), "site", ordered=GRADES, theory=theory, **QUICK)
    (rule,) = kb.rules
    assert (list(rule.atoms), rule.steps) == (SIGNS, {"ward": 2, "icu": 3})
    assert "# site: dropped tall; added old; steps refitted" in mofn.dumps(kb)


def test_a_theory_of_a_measurement_gets_few_enough_values_for_a_card():
    table = patients(1000).drop(columns="site")
    table["days"] = 3 * table[SIGNS].sum(axis=1) + np.random.default_rng(0).normal(size=1000)
    theory = mofn.loads("days <-> 2 of {confusion, urea, breathing, pressure, tall}")
    kb = mofn.learn(table, "days", theory=theory, **QUICK)
    assert list(kb.rules[0].atoms) == SIGNS
    assert len(kb.output_variables[0].values) <= 12
    assert mofn.score(kb, table).r2 > 0.85


def test_a_count_with_many_zeros_is_a_measurement_and_numbered_classes_are_not():
    rng = np.random.default_rng(0)
    is_ill, kind = rng.random(1500) < 0.6, rng.integers(24, size=1500)
    visits = pd.DataFrame({"ill": is_ill, "y": is_ill * rng.geometric(0.2, 1500)})
    kinds = pd.DataFrame({"size": rng.permutation(24)[kind] + rng.random(1500), "y": kind})
    assert visits.y.nunique() > 20
    assert [prepare(table, "y").task.output.ordered for table in (visits, kinds)] == [True, False]
