"""Ordered values, strict cuts and `decide` in every method, against brute force."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import mofn
from mofn.engine.inference.exact import worlds

import reference

CURB = mofn.loads("""
    output site in {home < ward < icu}
    2: site <-> {ward: 2, icu: 3} of {confusion, urea>7, rr>=30, sbp<90 | dbp<=60, age>=65}""")
PATIENT = {"confusion": True, "urea": 7, "rr": 30, "sbp": 120, "dbp": 80, "age": 40}


def cases(count, **options):
    for seed in range(count):
        kb = reference.random_base(
            seed, format3=True, ordered=seed % 4 > 0, decide=True, gaps=seed % 3 == 0, **options
        )
        yield seed, kb


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("method", ["auto", "layered", "mean-field"])
def test_a_forward_method_is_right_where_it_says_that_it_is_exact(method, hard):
    claims = 0
    for seed, kb in cases(50, profiles=hard):
        evidence = reference.random_evidence(seed, kb, known=0.6, fractions=True)
        atoms = kb.atoms if seed % 2 else kb.outputs
        if (found := mofn.infer(kb, evidence, method, hard, atoms=atoms)).exact:
            expected = reference.marginals(kb, evidence, hard=hard)
            assert dict(found) == pytest.approx({atom: expected[atom] for atom in atoms}, abs=1e-9)
            claims += 1
    assert claims == 50 if method == "auto" else claims > 1


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("way", ["worlds", "junction tree", "sample"])
def test_conditioning(way, hard, monkeypatch):
    monkeypatch.setattr(worlds, "_MOST_CELLS", 2**22 * (way == "worlds"))
    method, error = ("sample", 0.08) if way == "sample" else ("exact", 1e-9)
    for seed, kb in cases(12 if way == "sample" else 40, constraints=True):
        evidence = reference.random_evidence(seed, kb, known=0.3, derived=True)
        if (expected := reference.marginals(kb, evidence, hard=hard)) is None:
            with pytest.raises(mofn.ImpossibleEvidenceError):
                mofn.infer(kb, evidence, method, hard, precision=0.02)
        else:
            found = mofn.infer(kb, evidence, method, hard, precision=0.02)
            assert dict(found) == pytest.approx(expected, abs=error)


@pytest.mark.parametrize("known", [0.5, 1])
@pytest.mark.parametrize("method", ["auto", "layered", "mean-field"])
def test_a_table_gets_the_answers_of_single_queries(kernel, method, known):
    for seed, kb in cases(8, profiles=True):
        rows = [reference.random_evidence(row, kb, known=known) for row in range(30)]
        rows = [{name: value for name, value in row.items() if value != "?"} for row in rows]
        table = pd.DataFrame(rows, columns=[variable.name for variable in kb.input_variables])
        found = mofn.infer_table(kb, table, method, seed % 2, atoms=kb.atoms, gaps="unknown")
        singles = [[*mofn.infer(kb, row, method, seed % 2).values()] for row in rows[:4]]
        np.testing.assert_allclose(found[:4], singles, atol=1e-12)


def test_grades_are_a_cumulative_logit_and_layered_is_exact_for_them():
    found = mofn.infer(CURB, PATIENT, "layered")
    reached = expit([1, -1])
    assert [found[key] for key in ("site>=ward", "site>=icu")] == pytest.approx(reached)
    assert [found[atom] for atom in CURB.outputs] == pytest.approx(-np.diff([1, *reached, 0]))
    assert mofn.infer(CURB, {"age": 70}, "layered").exact


def test_a_tiny_probability_of_a_grade_is_kept():
    kb = mofn.loads("output y in {a < b < c}\n100: y <-> {b: 1, c: 2} of {p, q}")
    assert mofn.infer(kb, {"p": 1, "q": 1})["y=b"] == pytest.approx(np.exp(-50), rel=1e-9, abs=0)


def test_dln_refuses_an_ordered_output():
    with pytest.raises(mofn.MofnError, match="ordered output"):
        mofn.infer(CURB, method="dln")


@pytest.mark.parametrize("hard", [False, True])
def test_predict_gives_the_median_and_obeys_decide(hard):
    rows = pd.DataFrame([PATIENT])
    assert mofn.predict(CURB, rows, hard).tolist() == ["ward"]
    cautious = mofn.KnowledgeBase([*CURB.statements, mofn.Decide("site>=icu", 0.2)])
    assert mofn.predict(cautious, rows, hard).tolist() == ["icu"]
    numeric = mofn.loads("output y in {1 < 2.5 < 9}\n1: y <-> {2.5: 1, 9: 2} of {p, q}")
    assert mofn.predict(numeric, [[0, 0], [1, 0], [1, 1]], hard).tolist() == [1, 2.5, 9]
