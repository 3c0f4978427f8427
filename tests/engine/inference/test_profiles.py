"""Profiles and the state of being missing, under every method, against brute force."""

import math

import numpy as np
import pandas as pd
import pytest

import mofn
from mofn.engine.data.priors import Mixture

import reference

ILLNESS = """
input fever, cough
input season in {winter, other}
input age at {30, 45}
both <-> fever & cough
profile 0.3 {fever: 0.9, cough: 0.9, season in {winter: 0.7, other: 0.3}, age at {30: 0.9, 45: 0.6}}
profile 0.7 {fever: 0.2, cough: 0.2}
"""
GAPS = """
input income at {30: 0.6, ?: 0.1}, job in {clerk, farmer, ?: 0.2}, smokes: 0.3 or ?: 0.4, tick
h <-> income>=30 & job!=clerk & smokes
"""
TWINS = "profile 0.5 {a: 1, b: 1, c: 0.5}\nprofile 0.5 {a: 0, b: 0}\ninput a, b\nh <-> c"


def random_case(seed, *, constraints=False, derived=False, **sizes):
    kb = reference.random_base(seed, profiles=True, gaps=True, constraints=constraints, **sizes)
    return kb, reference.random_evidence(seed, kb, known=0.4, fractions=True, derived=derived)


@pytest.mark.parametrize("method", ["layered", "exact"])
@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        ({}, [0.41, 0.41, 0.271]),
        ({"fever": True}, [1, 0.660976, 0.660976]),
        ({"fever": 0.7}, [0.7, 0.533361, 0.462683]),
    ],
)
def test_one_fact_informs_another(method, evidence, expected):
    r = mofn.infer(mofn.loads(ILLNESS), evidence, method)
    assert r.exact
    assert [r["fever"], r["cough"], r["both"]] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("hard", [False, True])
def test_exact_agrees_with_brute_force(hard):
    for seed in range(80):
        kb, evidence = random_case(seed, constraints=seed % 3 > 0, derived=seed % 2)
        if (expected := reference.marginals(kb, evidence, hard=hard)) is None:
            with pytest.raises(mofn.ImpossibleEvidenceError):
                mofn.infer(kb, evidence, "exact", hard)
            continue
        assert dict(mofn.infer(kb, evidence, "exact", hard)) == pytest.approx(expected, abs=1e-9)
        atom = kb.atoms[seed % len(kb.atoms)]
        denied = mofn.probability(kb, f"~{kb.spell(atom)}", evidence, hard=hard)
        assert denied.value == pytest.approx(1 - expected[atom], abs=1e-9)


@pytest.mark.parametrize("method", ["layered", "mean-field"])
def test_propagation_is_exact_where_it_says_so(method):
    exact = 0
    for seed in range(80):
        kb, evidence = random_case(seed, heads=1, depth=1)
        if (r := mofn.infer(kb, evidence, method)).exact:
            exact += 1
            assert dict(r) == pytest.approx(reference.marginals(kb, evidence), abs=1e-9), seed
    assert exact > 15


def test_sampling_stays_within_its_error_bars():
    for seed in range(16):
        kb, evidence = random_case(seed, constraints=seed % 3 > 0, derived=seed % 2)
        if expected := reference.marginals(kb, evidence):
            r = mofn.infer(kb, evidence, "sample", seed=seed, precision=0.01)
            assert r.converged
            assert all(abs(r[a] - p) < 4.5 * r.stderr[a] + 1e-9 for a, p in expected.items()), seed


@pytest.mark.parametrize("method", ["auto", "exact"])
def test_each_row_of_a_table_agrees_with_brute_force(kernel, method):
    for seed in range(15):
        kb = reference.random_base(seed, profiles=True, gaps=True, heads=1, constraints=seed > 10)
        rows = [reference.random_evidence(row, kb, known=row / 5) for row in range(6)]
        rows = [{name: value for name, value in row.items() if value != "?"} for row in rows]
        expected = [reference.marginals(kb, row) for row in rows]
        if None not in expected:
            found = mofn.infer_table(kb, rows, method, atoms=kb.atoms, gaps="unknown")
            size = len(kb.atoms if found.attrs["exact"] else kb.layers[0])
            assert np.abs(found - pd.DataFrame(expected)).to_numpy()[:, :size].max() < 1e-9


def test_rows_complete_in_what_the_rules_read_never_consult_the_profiles(monkeypatch):
    monkeypatch.setenv("MOFN_FAST_AFTER", "inf")
    kb, seen, posterior = mofn.loads(ILLNESS), [], Mixture.posterior
    monkeypatch.setattr(
        Mixture, "posterior", lambda m, x: seen.append(x.shape[1]) or posterior(m, x)
    )
    rows = pd.DataFrame({"fever": [1, 1, 0], "cough": [1, None, 1], "age": [None, None, 50]})
    assert mofn.infer_table(kb, rows)["both"].tolist() == pytest.approx([1, 0.660976, 0], abs=1e-6)
    assert seen == [1]


def test_dln_says_that_it_ignores_profiles():
    kb = mofn.loads(ILLNESS.replace("both", "2: both"))
    assert "ignore the profiles" in mofn.infer(kb, {"fever": True}, "dln").note


@pytest.mark.parametrize("method", ["layered", "exact", "sample"])
def test_evidence_that_no_profile_allows_is_refused(kernel, method):
    kb = mofn.loads(TWINS)
    assert mofn.infer(kb, {"a": True}, method)["b"] == 1
    with pytest.raises(mofn.ImpossibleEvidenceError, match="Row 1: .* every profile"):
        mofn.infer_table(kb, {"a": [1, 1], "b": [1, 0]}, method)


def test_logical_questions_ignore_profiles():
    kb = mofn.loads(TWINS)
    assert mofn.ask(kb, "b", {"a": True}).verdict == "sometimes"
    assert mofn.ask(kb, "h", {"a": True, "b": False}).verdict == "sometimes"
    assert mofn.bounds(kb, "b", {"a": True}).low == 0


def test_the_solver_knows_the_missing_state():
    for seed in range(40):
        kb = reference.random_base(seed, gaps=True)
        evidence = reference.random_evidence(seed, kb, known=0.3)
        worlds = [world for _, world, _ in reference.worlds(kb, evidence, hard=True)]
        for atom in kb.atoms[-3:]:
            verdict = {(True,): "always", (False,): "never"}.get(tuple({w[atom] for w in worlds}))
            answer = mofn.ask(kb, atom, evidence)
            assert answer.verdict == (verdict or "sometimes"), seed
            if answer.example:
                assert mofn.infer(kb, answer.example, hard=True)[atom] == 1


def test_the_most_probable_worlds_sum_over_the_profiles():
    for seed in range(60):
        kb, evidence = random_case(seed, constraints=seed % 2, derived=seed % 3 == 0)
        if not (worlds := list(reference.worlds(kb, evidence, hard=True))):
            with pytest.raises(mofn.ImpossibleEvidenceError):
                mofn.most_probable(kb, evidence, priors=True)
            continue
        top = max(weight for _, _, weight in worlds)
        expected = [[w[a] for a in kb.atoms] for _, w, p in worlds if p > top * (1 - 1e-9)]
        best = mofn.most_probable(kb, evidence, priors=True, limit=1000)
        found = [list(mofn.infer(kb, world, hard=True).values()) for world in best.worlds]
        assert best.complete and sorted(found) == sorted(expected), seed


def test_a_penalty_is_the_log_odds_against_the_likeliest_inputs():
    kb = mofn.loads(ILLNESS + "require both")
    best = mofn.most_probable(kb, {"season": "other", "age": 20}, priors=True)
    ill, well = 0.3 * 0.3 * 0.1, 0.7 / 2 / 3
    assert best.penalty == pytest.approx(
        math.log((ill * 0.01 + well * 0.64) / (ill * 0.81 + well * 0.04))
    )


def test_the_next_question_has_the_mutual_information_of_every_unknown_input():
    for seed in range(30):
        kb, evidence = random_case(seed, constraints=seed % 3 == 0, heads=2)
        if not (worlds := list(reference.worlds(kb, evidence))):
            continue
        table = pd.DataFrame([{**row, "t": w[kb.atoms[-1]], "p": p} for row, w, p in worlds])
        table["p"] /= table["p"].sum()

        def entropy(*names, table=table):
            chances = table.groupby(list(names), sort=False)["p"].sum()
            return -(chances * np.log2(chances)).sum()

        gains = mofn.next_question(kb, kb.atoms[-1], evidence).gains
        for name in (variable.name for variable in kb.input_variables):
            expected = entropy(name) + entropy("t") - entropy(name, "t")
            assert gains.get(name, 0) == pytest.approx(expected, abs=1e-9), seed


def test_the_next_question_is_not_one_whose_answer_is_known():
    kb = mofn.loads(TWINS.replace("h <-> c", "h <-> b & c"))
    assert mofn.next_question(kb, "h").gains["a"] > 0.3
    assert list(mofn.next_question(kb, "h", {"a": True}).gains) == ["c"]


@pytest.mark.parametrize("blank", [None, np.nan, "", "?", "NA"])
def test_a_blank_is_the_missing_state_unless_gaps_are_unknown(blank):
    kb = mofn.loads(GAPS)
    row = dict.fromkeys(["income", "job", "smokes", "tick"], blank)
    asked = ["income=?", "job=?", "smokes=?", "income>=30", "smokes", "tick"]

    def confidences(rows, **options):
        return mofn.infer_table(kb, rows, atoms=asked, **options)[asked].iloc[0].tolist()

    assert [mofn.infer(kb, row)[atom] for atom in asked] == [1, 1, 1, 0, 0, 0.5]
    assert confidences([row]) == [1, 1, 1, 0, 0, 0.5]
    assert confidences([row], gaps="no") == [1, 1, 0, 0, 0, 0]
    priors = pytest.approx([0.1, 0.2, 0.4, 0.6, 0.3, 0.5])
    assert confidences([row], gaps="unknown") == priors == confidences([{"tick": blank}])
    assert confidences([row], gaps={"job": "unknown"}) == pytest.approx([1, 0.2, 1, 0, 0, 0.5])


def test_atoms_read_back_as_the_rows_that_they_came_from(kernel):
    kb = mofn.loads(GAPS)
    rows = pd.DataFrame(
        {"income": [None, 3], "job": ["clerk", None], "smokes": [None, 0], "tick": 1}
    )
    atoms = mofn.infer_table(kb, rows, atoms=kb.inputs)
    narrow = np.array([[np.nan, 1, 0, 0, np.nan, 1], [3, 0, 0, 1, 0, 1]])
    for same in (atoms, atoms.to_numpy(), atoms.iloc[:, ::-1], narrow):
        assert mofn.infer_table(kb, same, atoms=kb.inputs).equals(atoms)


def test_an_undeclared_value_is_unknown_and_not_missing():
    with pytest.warns(mofn.MofnWarning, match="job=vet"):
        found = mofn.infer_table(mofn.loads(GAPS), {"job": ["vet"]}, atoms="job=?")
    assert found.iloc[0, 0] == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("gaps", "message"),
    [
        ("skip", "must be one of"),
        ({"incme": "unknown"}, "Did you mean 'income'"),
        ({"tick": "value"}, "declared without the state"),
        ({"job": "no"}, "no yes/no input"),
    ],
)
def test_a_wrong_reading_of_gaps_is_refused(gaps, message):
    with pytest.raises(mofn.MofnError, match=message):
        mofn.predict(mofn.loads(GAPS), [{"tick": 1}], gaps=gaps)


@pytest.mark.parametrize("method", ["auto", "exact", "sample"])
def test_evidence_that_no_profile_allows_is_impossible_whatever_is_asked(method):
    kb = mofn.loads("h <-> a & b\nprofile 0.5 {a: 0, b: 0.9}\nprofile 0.5 {a: 0.9, b: 0}")
    with pytest.raises(mofn.ImpossibleEvidenceError, match="every profile"):
        mofn.infer(kb, {"a": True, "b": True}, method, atoms="h")
    with pytest.raises(mofn.ImpossibleEvidenceError, match="Row 1"):
        mofn.infer_table(kb, [[1, 0], [1, 1]], method)
