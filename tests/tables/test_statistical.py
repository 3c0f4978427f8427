"""The files of SAS, Stata and SPSS, and what a table remembers for the rules learnt from it."""

import gzip
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import mofn

readstat = pytest.importorskip("pyreadstat")
pytestmark = [
    pytest.mark.filterwarnings("error::mofn.MofnWarning"),
    pytest.mark.usefixtures("linear_fit"),
]

CODES = pd.DataFrame(
    {
        "health": [1.0, 2, 3, 9, 3] * 20,
        "income": [10.5, -9, 30, 997, 55] * 20,
        "town": ["Köln", "Ulm", "Ulm", "Bonn", "Ulm"] * 20,
        "sick": [1.0, 1, 0, 0, 0] * 20,
    }
)
HEALTH = {1: "poor", 2: "fair", 3: "good", 9: "refused"}


@pytest.fixture
def survey(tmp_path):
    readstat.write_sav(
        CODES,
        tmp_path / "survey.sav",
        column_labels={"health": "General health", "income": "Income, in thousands"},
        variable_value_labels={"health": HEALTH, "sick": {0: "no", 1: "yes"}},
        missing_ranges={"health": [9], "income": [-9, {"lo": 990, "hi": 999}]},
        variable_measure={"health": "ordinal"},
    )
    return tmp_path / "survey.sav"


def first_rows(table):
    return table[:5].astype(object).fillna("").to_dict("list")


def test_spss_gives_its_labels_its_order_and_gaps_for_its_missing_codes(survey):
    assert first_rows(mofn.read_table(survey)) == {
        "health": ["poor", "fair", "good", "", "good"],
        "income": [10.5, "", 30, "", 55],
        "town": ["Köln", "Ulm", "Ulm", "Bonn", "Ulm"],
        "sick": ["yes", "yes", "no", "no", "no"],
    }
    kb = mofn.learn(survey, "sick", profiles=0)
    health, income = kb.variables["health"], kb.variables["income"]
    assert (health.values, health.ordered) == (("poor", "fair", "good"), True)
    assert health.attributes.label == "General health"
    assert income.attributes.said == {"label": "Income, in thousands", "missing": ("-9",)}
    assert mofn.score(kb, survey).accuracy == 1
    assert len(pd.concat(mofn.infer_file(kb, survey))) == 100


def test_a_base_that_reads_a_coded_column_as_a_number_gets_the_codes(survey):
    kb = mofn.loads("well <-> health>=3")
    assert first_rows(mofn.read_table(survey, kb=kb))["health"] == [1, 2, 3, "", 3]


def test_a_base_that_knows_none_of_the_labels_gets_the_codes(tmp_path):
    table = pd.DataFrame({"job": [1, 2, 3], "smoker": [1, 0, 1]})
    labels = {"job": {1: "clerk", 2: "pilot", 3: "cook"}, "smoker": {0: "never", 1: "daily"}}
    readstat.write_sav(table, tmp_path / "t.sav", variable_value_labels=labels)
    kb = mofn.loads("input job in {1, *}\nh <-> job=1 & smoker")
    assert pd.concat(mofn.infer_file(kb, tmp_path / "t.sav"))["h"].tolist() == [1, 0, 0]


@pytest.mark.parametrize("said_by", ["the caller", "the base"])
def test_a_code_that_is_named_as_missing_is_a_gap_whatever_its_label(said_by, tmp_path):
    table = pd.DataFrame({"health": [1, 2, 9], "age": [20, 40, 9]})
    labels = {"health": HEALTH, "age": {9: "refused"}}
    readstat.write_sav(table, tmp_path / "t.sav", variable_value_labels=labels)
    kb = mofn.loads("input health in {poor, fair} [missing={9}], age at {30} [missing={9}]")
    options = {"missing": 9} if said_by == "the caller" else {"kb": kb}
    read = mofn.read_table(tmp_path / "t.sav", **options)
    assert first_rows(read) == {"health": ["poor", "fair", ""], "age": [20, 40, ""]}


@pytest.mark.parametrize("version", [114, 118])
def test_stata_keeps_a_top_coded_number_and_its_floats_on_their_cuts(version, tmp_path):
    table = pd.DataFrame({"age": [20, 40, 60, 90], "sex": [1, 2, 2, 3], "x": np.float32(0.7)})
    labels = {"age": {90: "90 or older"}, "sex": {1: "male", 2: "female"}}
    table.to_stata(tmp_path / "t", write_index=False, value_labels=labels, version=version)
    with pytest.warns(
        mofn.MofnWarning, match="'age' stays a number, though 90 means '90 or older'"
    ):
        found = mofn.read_table(tmp_path / "t")
    assert found["age"].tolist() == [20, 40, 60, 90]
    assert found["sex"].tolist() == ["male", "female", "female", "3"]
    assert mofn.predict(mofn.loads("h <-> x>=0.7"), found).all()


def test_statas_lettered_missing_values_are_gaps(tmp_path):
    table = pd.DataFrame({"x": pd.Series([1.5, "a", 2.5], dtype=object)})
    readstat.write_dta(table, tmp_path / "t.dta", missing_user_values={"x": ["a"]})
    assert first_rows(mofn.read_table(tmp_path / "t.dta")) == {"x": [1.5, "", 2.5]}


@pytest.mark.parametrize("version", [5, 8])
def test_a_sas_transport_file_may_be_gzipped(version, tmp_path):
    path, labels = tmp_path / "t.xpt", {"income": "Income"}
    readstat.write_xport(CODES, path, column_labels=labels, file_format_version=version)
    path.write_bytes(gzip.compress(path.read_bytes()))
    assert first_rows(mofn.read_table(path)) == first_rows(CODES)
    assert mofn.learn(path, "sick").variables["income"].attributes.label == "Income"


def test_a_damaged_file_and_a_missing_library_are_named(survey, monkeypatch):
    survey.write_bytes(survey.read_bytes()[:-300])
    with pytest.raises(mofn.MofnError, match="damaged SAS, Stata or SPSS"):
        mofn.read_table(survey)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(mofn.MofnError, match=r"mofn\[stats\]"):
        mofn.read_table(survey)


def test_sas_takes_its_value_labels_from_a_catalog_beside_it(survey, tmp_path, monkeypatch):
    """pyreadstat cannot write either file, so its readers give what it finds in the SPSS one."""
    table, meta = readstat.read_sav(survey)
    catalog = SimpleNamespace(value_labels=meta.value_labels)
    meta.value_labels = {}
    monkeypatch.setattr(readstat, "read_sas7bdat", lambda *_, **__: (table.copy(), meta))
    monkeypatch.setattr(readstat, "read_sas7bcat", lambda *_, **__: (None, catalog))
    (tmp_path / "t.sas7bdat").write_bytes(bytes(12) + b"\xc2\xea\x81\x60")
    assert mofn.read_table(tmp_path / "t.sas7bdat")["sick"][0] == 1
    (tmp_path / "formats.sas7bcat").touch()
    assert mofn.read_table(tmp_path / "t.sas7bdat")["sick"][0] == "yes"
