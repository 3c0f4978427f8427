import numpy as np
import pandas as pd
import pytest

import mofn

import reference


@pytest.mark.parametrize("method", ["layered", "mean-field", "exact"])
@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("known", [0.6, 1])
def test_each_row_gets_the_answer_of_a_single_query(kernel, method, hard, known):
    for seed in range(8 if method == "exact" else 20):
        kb = reference.random_base(seed)
        rows = [reference.random_evidence(row, kb, known=known) for row in range(25)]
        table = pd.DataFrame(rows, columns=[variable.name for variable in kb.input_variables])
        result = mofn.infer_table(kb, table, method, hard, atoms=kb.atoms)
        singles = [mofn.infer(kb, row, method, hard) for row in rows[:6]]
        np.testing.assert_allclose(result[:6], [list(r.values()) for r in singles], atol=1e-12)
        first = mofn.infer_table(kb, table[:1], method, hard, atoms=kb.atoms)
        assert first.attrs["exact"] == singles[0].exact
        assert all(r.exact for r in singles) or not result.attrs["exact"]


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32, np.int64])
def test_mean_field_is_a_forward_pass(kernel, dtype):
    rng = np.random.default_rng(0)
    weights, m = rng.integers(-3, 4, (200, 6)), rng.integers(140, 200, 6)
    lines = ["input " + ", ".join(f"x{i}" for i in range(200))]
    for unit in range(6):
        members = [
            f"{abs(w)}*{'~' * (w < 0)}x{i}" for i, w in enumerate(weights[:, unit].tolist()) if w
        ]
        lines.append(f"0.1: h{unit} <-> {m[unit]} of {{{', '.join(members)}}}")
    kb = mofn.loads("\n".join([*lines, "2: y <-> 3 of {h0, 2*h1, ~h2, h3, h4, h5}"]))
    rows = rng.random((2500, 200)) < 0.5
    hidden = 1 / (1 + np.exp(-0.1 * (rows @ weights - weights.clip(max=0).sum(axis=0) - m + 0.5)))
    expected = 1 / (1 + np.exp(-2 * (hidden @ [1, 2, -1, 1, 1, 1] + 1 - 2.5)))
    np.testing.assert_allclose(
        mofn.infer_table(kb, rows.astype(dtype), "mean-field")["y"], expected
    )


def test_raw_columns_atom_columns_and_arrays_agree():
    kb = mofn.loads(
        "input c in {r: 0.1, g: 0.2, *}, n at {1, 5}\n2: h <-> 2 of {c=*, n>=5, c=r, a}"
    )
    raw = pd.DataFrame({"a": ["y", "n", "?"], "n": [7, 2, None], "c": ["r", "teal", None]})
    array = [[1, 0, 1, 1, 1], [0, 0, 1, 0, 0], [np.nan] * 5]
    for rows in (array, pd.DataFrame(array, columns=kb.inputs).iloc[:, ::-1]):
        pd.testing.assert_frame_equal(mofn.infer_table(kb, rows), mofn.infer_table(kb, raw))


def test_a_label_is_evidence_only_on_request(flu):
    table = pd.DataFrame({"cough": [1, None], "flu": ["no", "yes"]}, index=["ann", "bob"])
    assert mofn.infer_table(flu, table).loc["ann", "flu"] == pytest.approx(0.153285, abs=1e-6)
    causes = mofn.infer_table(flu, table, atoms="fever", given="flu")
    assert causes.loc["bob", "fever"] == pytest.approx(0.862188, abs=1e-6)
    assert causes.attrs == {"method": "exact", "exact": True, "note": None}


def test_undeclared_values_are_unknown_with_one_warning(flu):
    with pytest.warns(mofn.MofnWarning, match=r"season=spring.*2") as warned:
        result = mofn.infer_table(flu, pd.DataFrame({"season": ["spring", "spring", None]}))
    assert len(warned) == 1
    assert result["flu"].nunique() == 1


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (pd.DataFrame({"x": [1]}), "None of the table's columns"),
        (pd.DataFrame({"fever": ["y", "perhaps"]}), "Row 1: 'fever' takes yes, no"),
        (np.full((1, 6), 1.0000001), "not 1.0000001"),
        (pd.DataFrame({"season": ["winter"], "season=winter": [0]}), "Row 0: .* contradicts"),
        (np.zeros((2, 3)), r"\(rows, 6\)"),
        (np.full((2, 6), 255), "divide them by 255"),
        ([[0, 0, 0, 0, 1, 0], [0, 0, 0, 0, 1, 1]], "Row 1: 'season' takes exactly one value"),
    ],
)
def test_bad_rows_are_named(flu, rows, message):
    with pytest.raises(mofn.MofnError, match=message):
        mofn.infer_table(flu, rows)


def test_an_impossible_row_is_named():
    with pytest.raises(mofn.ImpossibleEvidenceError, match=r"(?s)Row 1: .*require a \| b"):
        mofn.infer_table(mofn.loads("require a | b\nh <-> a"), [[1, 0], [0, 0]])


def test_an_empty_table_gives_an_empty_table(flu):
    assert mofn.infer_table(flu, np.empty((0, 6))).shape == (0, 1)


def test_predict_gives_values_as_declared_and_the_first_on_a_tie():
    kb = mofn.loads("output y in {07, b, c}\n1: y=b <-> p\n1: y=c <-> q")
    rows = [[0, 0], [1, 0], [0, 1], [1, 1]]
    assert mofn.predict(kb, rows, hard=True).tolist() == ["07", "b", "c", "b"]
    assert mofn.predict(mofn.loads("h <-> p & q"), rows).tolist() == [False, False, False, True]


def test_a_label_does_not_pass_for_an_input_with_a_like_name():
    kb = mofn.loads("B <-> a & b")
    with pytest.warns(mofn.MofnWarning, match="'B' is no input"):
        assert list(mofn.infer_table(kb, {"a": [1, 1], "B": [1, 0]})["B"]) == [0.5, 0.5]


def test_masked_cells_and_numbered_columns_are_read_as_arrays():
    kb, rows = mofn.loads("h <-> a & b"), np.array([[1.0, np.nan], [1.0, 1.0]])
    for form in (np.ma.array(np.ones((2, 2), int), mask=np.isnan(rows)), pd.DataFrame(rows)):
        assert list(mofn.infer_table(kb, form)["h"]) == [0.5, 1]


def test_an_atoms_column_fills_the_gaps_of_the_raw_one():
    kb = mofn.loads("input age at {45}\nold <-> age>=45")
    assert list(mofn.infer_table(kb, {"age": [30, None], "age>=45": [None, 1]})["old"]) == [0, 1]


@pytest.mark.parametrize("column", ["sky", "skyblue"])
def test_a_column_that_looks_like_an_absent_input_is_pointed_out(column):
    with pytest.warns(mofn.MofnWarning, match="Did you mean 'sky=blue'"):
        mofn.infer_table(mofn.loads('h <-> a & "sky=blue"'), {"a": [1], column: [1]})


@pytest.mark.parametrize(
    ("options", "message"), [({"hard": "exact"}, "True or False"), ({"target": "season"}, "input")]
)
def test_predict_refuses_misplaced_options(flu, options, message):
    with pytest.raises(mofn.MofnError, match=message):
        mofn.predict(flu, {"fever": [1]}, **options)


@pytest.mark.parametrize(
    "row", [[0, 1, 0, 1, 0], [1, 0, 1, 1, 0], [0, 0, 0, 1, 1], [1, 1, 1, 0, 0]]
)
def test_a_complete_row_must_put_each_input_in_one_state(row):
    kb = mofn.loads("input n at {1, 5, ?}, c in {r, g, *}\nh <-> n>=5 & c=*")
    assert mofn.infer_table(kb, [[1, 1, 0, 0, 0], [0, 0, 1, 1, 0]])["h"].tolist() == [1, 0]
    with pytest.raises(mofn.ImpossibleEvidenceError, match="Row 1"):
        mofn.infer_table(kb, [[1, 1, 0, 0, 0], row])


def test_scoring_warns_of_an_input_in_other_units():
    kb, ages = mofn.loads("input age at {30: 0.7, 50: 0.3}\nh <-> age>=50"), np.arange(15, 65, 0.1)
    mofn.predict(kb, {"age": ages})
    for score in (mofn.predict, mofn.decide):
        with pytest.warns(mofn.MofnWarning, match="far from the priors in 'age'"):
            score(kb, {"age": ages / 100})
