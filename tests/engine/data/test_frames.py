from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import mofn
from mofn.engine.data.rows import atom_matrix

KB = mofn.loads("input sky in {blue, grey}\ninput age at {40}\nh <-> a & ~b & sky=blue & age>=40")
CELLS = {
    "age": [50, 50, None, 30],
    "b": [False, True, False, None],
    "sky": ["blue", "blue", None, "grey"],
    "a": [1.0, 0.0, 1.0, 0.5],
}
FRAMES = {
    "polars": lambda: pytest.importorskip("polars").DataFrame(CELLS),
    "lazy polars": lambda: pytest.importorskip("polars").LazyFrame(CELLS),
    "arrow": lambda: pytest.importorskip("pyarrow").table(CELLS),
    "record batch": lambda: pytest.importorskip("pyarrow").record_batch(CELLS),
    "dask": lambda: pytest.importorskip("dask.dataframe").from_pandas(pd.DataFrame(CELLS), 2),
    "duckdb": lambda: pytest.importorskip("duckdb").from_df(pd.DataFrame(CELLS)),
    "records": lambda: pd.DataFrame(CELLS).to_records(index=False),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_every_frame_is_matched_by_name(kind):
    assert mofn.infer_table(KB, FRAMES[kind]())["h"].tolist() == [1, 0, 0.25, 0]


@pytest.mark.parametrize("kind", FRAMES)
def test_a_network_matches_every_frame_by_name(kind):
    network = mofn.Network([mofn.Layer([[1.0], [0.01]], [0.0], "relu")], inputs=["a", "age"])
    assert network.forward(FRAMES[kind]())[-1][:2, 0] == pytest.approx([1.5, 0.5])


def test_the_estimator_knows_the_names_of_any_frame():
    rows, lazy = pd.DataFrame({"a": [0, 1] * 9, "b": 1}), pytest.importorskip("polars").LazyFrame
    model = mofn.MofNClassifier(profiles=0).fit(lazy(rows.to_dict("list")), rows["a"])
    assert model.kb_.rules[0].atoms == ("a",)
    with pytest.raises(mofn.MofnError, match="same order"):
        model.predict(lazy({"b": [1], "a": [0]}))


@pytest.mark.parametrize("library", ["pandas", "pyarrow", "polars", "duckdb"])
def test_a_decimal_on_a_cut_reaches_it(library):
    arrow = pytest.importorskip("pyarrow")
    cuts = [Decimal(n) / 100 for n in range(1, 100)]
    table = arrow.table({"rate": arrow.array(cuts, arrow.decimal128(18, 6))})
    other = pytest.importorskip(library)
    rows = (
        table.to_pandas() if other is pd else table if other is arrow else other.from_arrow(table)
    )
    number = mofn.Number("rate", list(map(float, cuts)))
    assert atom_matrix([number], rows).sum(axis=1).tolist() == list(range(1, 100))


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.coo_array])
def test_a_sparse_matrix_is_an_array(kind):
    rows = kind(np.array([[1, 0], [0, 1]]))
    assert mofn.predict(mofn.loads("h <-> a & ~b"), rows).tolist() == [True, False]


@pytest.mark.filterwarnings("error")
def test_cells_that_could_be_numbers_or_confidences_get_a_warning():
    kb = mofn.loads("input x at {0.7}\nh <-> x>=0.7")
    assert mofn.predict(kb, [[0], [1]]).tolist() == [False, True]
    with pytest.warns(mofn.MofnWarning, match="confidence in 'x>=0.7'.*DataFrame"):
        assert mofn.infer_table(kb, [[0.6]])["h"].tolist() == pytest.approx([0.6])
    with pytest.raises(mofn.MofnError, match="confidence in 'x>=0.7'.*DataFrame"):
        mofn.predict(kb, [[0.6], [2.5]])


@pytest.mark.usefixtures("linear_fit")
def test_rules_about_a_number_with_two_values_take_the_raw_array_row_by_row():
    rows = np.tile([[1, 0], [2, 1], [1, 1], [2, 0]], (20, 1))
    kb = mofn.extract(lambda x: x[:, 0] == 2, rows)
    assert [mofn.predict(kb, [row])[0] for row in rows[:2]] == ["0", "1"]


@pytest.mark.usefixtures("linear_fit")
def test_rules_from_sparse_fractions_still_take_the_raw_array():
    random = np.random.default_rng(0)
    rows = random.uniform(0.3, 0.6, (400, 2)) * (random.random((400, 2)) < 0.1)
    kb = mofn.extract(lambda x: x[:, 0] > 0, rows, max_literals=1)
    assert mofn.infer_table(kb, rows)["class=1"].round(1).tolist() == (rows[:, 0] > 0).tolist()


@pytest.mark.usefixtures("linear_fit")
def test_a_sparse_matrix_can_be_learnt_from():
    rows = sparse.csr_matrix(np.random.default_rng(0).integers(0, 2, (100, 2))[:, [0, 1, 1]])
    assert mofn.learn(rows, "x2").rules[0].atoms == ("x1",)


def test_booleans_beside_numbers_are_numbers():
    kb = mofn.loads("h <-> a & b")
    rows = pd.DataFrame({"a": [True, True], "b": [0, 1]})
    assert atom_matrix(kb.input_variables, rows).dtype.kind == "i"
    assert mofn.predict(kb, rows).tolist() == [False, True]


@pytest.mark.usefixtures("linear_fit")
def test_a_polars_enum_is_an_ordered_category():
    polars = pytest.importorskip("polars")
    grades = polars.Series(
        ["low", "mid", "high", None] * 20, dtype=polars.Enum(["low", "mid", "high"])
    )
    table = polars.DataFrame({"grade": grades, "y": ["no", "yes", "yes", "no"] * 20})
    grade = mofn.learn(table, "y", profiles=0).variables["grade"]
    assert (grade.values, grade.ordered) == (("low", "mid", "high"), True)
