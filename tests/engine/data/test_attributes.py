"""What an input's declaration says of its cells holds in every reader."""

import numpy as np
import pandas as pd
import pytest

import mofn
from mofn.cli.evidence import parse_evidence

KB = mofn.loads("""
    input urea at {>7: 0.25, 20: 0.1} [min=0, max=100.1, missing={-9, "n.d."}]
    input months at {12: 0.5, ?: 0.1} [min=0, missing={-8}]
    input bread: 0.3 [blank=no, missing={9}], smoker: 0.2 [missing={9}]
    input rating in {poor: 0.4 < fair: 0.3 < good: 0.1, ?: 0.2} [missing={refused}]
""")
CELLS = [
    ("urea", "urea>7", [7, 7.1, 0, 100.1, -9, np.nan], [0, 1, 0, 1, 0.25, 0.25]),
    ("months", "months=?", [12, -8, np.nan], [0, 1, 1]),
    ("bread", "bread", [1, 0, np.nan, 9], [1, 0, 0, 0]),
    ("smoker", "smoker", [1, 9, np.nan], [1, 0.2, 0.2]),
]


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float64", "object", "str"])
@pytest.mark.parametrize(("name", "atom", "cells", "expected"), CELLS)
def test_a_column_of_any_type_is_read_as_declared(name, atom, cells, expected, dtype):
    table = pd.DataFrame({name: pd.Series(cells).astype(dtype)})
    assert mofn.infer_table(KB, table, atoms=atom)[atom].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(("name", "atom", "cells", "expected"), CELLS)
def test_evidence_and_arrays_are_read_alike(name, atom, cells, expected):
    assert [mofn.infer(KB, {name: cell})[atom] for cell in cells] == pytest.approx(expected)
    rows = mofn.infer_table(KB.slice(name), np.array(cells)[:, None], atoms=atom)
    assert np.ravel(rows).tolist() == pytest.approx(expected)


def test_codes_may_be_words_and_cells_bytes():
    table = pd.DataFrame({"urea": [" N.D. ", b"8", b"-9.0"], "rating": ["Refused", b"good", b"?"]})
    result = mofn.infer_table(KB, table, atoms=["urea>7", "rating=?"])
    assert result.to_numpy() == pytest.approx(np.array([[0.25, 1], [1, 0], [0.25, 1]]))


@pytest.mark.parametrize("dtype", ["int64", "str"])
def test_a_number_out_of_range_is_unknown_in_a_table_and_an_error_in_evidence(dtype):
    table = pd.DataFrame({"months": pd.Series([-1, 20, -1, -3]).astype(dtype)})
    with pytest.warns(mofn.MofnWarning, match="In 3 rows, 'months' is not a number from 0,"):
        result = mofn.infer_table(KB, table, atoms="months")
    assert result.loc[0].tolist() == pytest.approx([0.5, 0.1])
    with pytest.raises(mofn.MofnError, match=r"'urea' takes a number from 0 to 100\.1, not 700"):
        mofn.infer(KB, {"urea": 700})


def test_a_tick_box_is_unknown_if_it_is_left_out_or_the_caller_says_so():
    assert mofn.infer(KB)["bread"] == 0.3 and "bread=?" not in KB
    for rows in (pd.DataFrame({"bread": [None, "NA"]}), np.array([[np.nan], [9]])):
        result = mofn.infer_table(KB.slice("bread"), rows, atoms="bread", gaps="unknown")
        assert np.ravel(result).tolist() == [0.3, 0.3]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["rating>=fair"], [0, 0.75, 0.25, 0]),
        (["rating<=fair"], [4 / 7, 3 / 7, 0, 0]),
        (["~rating>poor"], [2 / 3, 0, 0, 1 / 3]),
        (["rating>poor", "rating<good"], [0, 1, 0, 0]),
        (["rating>=fair:0.8"], [0.2 * 2 / 3, 0.6, 0.2, 0.2 / 3]),
    ],
)
def test_evidence_may_compare_ordered_values(words, expected):
    result = mofn.infer(KB, parse_evidence(KB, words), atoms="rating")
    assert list(result.values()) == pytest.approx(expected)


def test_evidence_may_name_a_strict_cut():
    assert parse_evidence(KB, ["urea<=7.0"]) == {"urea>7": False}
    with pytest.raises(mofn.MofnError, match="Did you mean 'urea>7'"):
        parse_evidence(KB, ["urea<7"])


def test_rows_without_names_may_hold_a_category_as_x1():
    kb = mofn.loads("input x0 at {5}, x1 in {red, green, blue}\nh <-> x0>=5 & x1=red")
    for rows in ([[7, "red"], [7, "blue"]], pd.DataFrame([[7, "red"], [1, "red"]])):
        assert np.ravel(mofn.infer_table(kb, rows)).tolist() == [1, 0]


def test_dummy_columns_may_bear_their_values_alone():
    kb = mofn.loads("input one_of in {red, blue, *}\nh <-> one_of=red")
    table = pd.DataFrame({"red": [1, 0], "blue": [0, 1]})
    assert mofn.infer_table(kb, table)["h"].tolist() == [1, 0]


def test_a_number_in_percent_may_carry_its_sign():
    kb = mofn.loads('input share [unit="%"]\nh <-> share>10')
    table = pd.DataFrame({"share": ["12%", "12 %", "12", "9%"]})
    assert mofn.infer_table(kb, table)["h"].tolist() == [1, 1, 1, 0]
    assert mofn.infer(kb, {"share": "12%"})["h"] == 1
