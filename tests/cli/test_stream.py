"""`mofn infer --rows`."""

import io
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import mofn
from mofn import streaming
from mofn.tables import grid, source

TABLE = "id,Fever,cough,aches,vaccinated,season\n007,yes,70%,n,0,Winter\n008,?,1,,TRUE,other\n"


@pytest.fixture
def score(run, root, tmp_path):
    def scored(content, *flags, name="rows.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return run("infer", root / "examples" / "flu.rules", "--rows", tmp_path / name, *flags)

    return scored


@pytest.fixture
def small_frames(monkeypatch):
    monkeypatch.setattr(grid, "_CHUNK_CELLS", 3_000)
    monkeypatch.setattr(source, "_FIRST_BLOCK", 5_000)
    monkeypatch.setattr(source, "_BLOCK", 20_000)
    monkeypatch.setattr(streaming, "_FEWEST_TO_GROUP", 100)
    monkeypatch.setattr(grid, "_FEWEST_CHUNK_ROWS", 1)


def test_each_row_gets_the_answer_of_a_single_query(score, flu):
    first = {"fever": 1, "cough": 0.7, "aches": 0, "vaccinated": 0, "season": "winter"}
    second = {"cough": 1, "vaccinated": 1, "season": "other"}
    outcome = score(TABLE, "--keep", "ID")
    result = pd.read_csv(io.StringIO(outcome.out), dtype={"id": str})
    assert list(result.id) == ["007", "008"]
    assert list(result.flu) == pytest.approx([mofn.infer(flu, e)["flu"] for e in (first, second)])
    assert "approximate" not in outcome.err
    assert "layered, approximate" in score(TABLE, "--method", "layered").err
    document = score(TABLE, "--keep", "id", "--json").json
    assert pd.DataFrame(document["rows"]).flu.tolist() == pytest.approx(list(result.flu))
    assert (document["method"], document["exact"]) == ("exact", True)


def test_other_ways_to_save_the_table_give_the_same_output(score):
    clean = score(TABLE).out
    assert score("Title\n\n" + TABLE.replace(",", ";").replace("70%", "0,7")).out == clean
    records = pd.read_csv(io.StringIO(TABLE)).to_json(orient="records", lines=True)
    assert score(records, name="rows.jsonl").out == clean


def test_parquet_gives_the_same_output(score, run, root, tmp_path):
    pd.read_csv(io.StringIO(TABLE)).to_parquet(tmp_path / "rows.parquet")
    outcome = run("infer", root / "examples" / "flu.rules", "--rows", tmp_path / "rows.parquet")
    assert outcome.out == score(TABLE).out


def test_evidence_on_the_command_line_holds_for_every_row(score, flu):
    outcome = score("cough\nyes\n", "flu=yes", "season=winter:0.7", "--atom", "fever")
    expected = mofn.infer(flu, {"cough": 1, "flu": True, "season=winter": 0.7})["fever"]
    assert float(outcome.out.split()[1]) == pytest.approx(expected)
    assert "no column for 'aches', 'vaccinated'" in outcome.err.replace("'fever', ", "")
    assert "both" in score("cough\nyes\n", "cough=no").err


def test_a_label_in_the_table_does_not_leak(score):
    assert score("fever,flu\nyes,no\n").out == score("fever\nyes\n").out


def test_a_table_without_rows_gives_a_result_without_rows(score):
    assert score("fever,cough\n").out == "flu\n"
    assert score("fever,cough\n", "--json").json["rows"] == []


def test_kept_cells_stay_text_in_a_spreadsheet(score):
    outcome = score('=name,fever\n=1+1,yes\n"a,""b""",no\n-5,no\n', "--keep", "=name")
    kept = pd.read_csv(io.StringIO(outcome.out)).iloc[:, 0]
    assert [kept.name, *kept] == ["'=name", "'=1+1", 'a,"b"', "-5"]


def test_the_whole_file_gets_one_warning(score, small_frames):
    outcome = score("fever,season\n" + "yes,winter\nyes,spring\n" * 2_000)
    assert outcome.out.count("\n") == 4_001
    assert outcome.err.count("never declared") == outcome.err.count("no column") == 1
    assert "season=spring (2,000)" in outcome.err


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("a,b\n1,2\n", [], "None of the table's columns ('a', 'b') is an input"),
        ("a,b\n1,2\n", ["fever=yes"], "None of the table's columns"),
        (TABLE, ["--keep", "ids"], "Did you mean 'id'"),
        ("fever,flu\nyes,no\n", ["--keep", "flu"], "name of a result"),
        (TABLE, ["-o", "out.xlsx"], "not as .xlsx"),
    ],
)
def test_a_mistake_is_an_error_and_no_page_of_priors(score, content, flags, message):
    outcome = score(content, *flags)
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err


def test_a_dash_is_standard_output(score):
    assert score(TABLE, "-o", "-").out == score(TABLE).out != ""


def test_results_never_replace_their_table(score, tmp_path):
    assert "would replace" in score(TABLE, "-o", tmp_path / "rows.csv").err
    assert (tmp_path / "rows.csv").read_text() == TABLE


def test_a_bad_row_far_down_is_named_and_leaves_the_old_file(score, small_frames, tmp_path):
    (tmp_path / "out.json").write_text("old")
    rows = "fever,season\n" + "yes,winter\n" * 4_000
    outcome = score(rows + "1.5,winter\n", "-o", tmp_path / "out.json")
    assert "Row 4001: 'fever' takes yes, no or a confidence" in outcome.err
    assert (tmp_path / "out.json").read_text() == "old"
    score(rows, "-o", tmp_path / "out.json")
    assert len(json.loads((tmp_path / "out.json").read_text())["rows"]) == 4_000


def test_memory_does_not_grow_with_the_rows(run, root, small_frames, tmp_path):
    def peak(count):
        (tmp_path / "rows.csv").write_text("fever,season\n" + "yes,winter\n" * count)
        tracemalloc.start()
        rules = root / "examples" / "flu.rules"
        run("infer", rules, "--rows", tmp_path / "rows.csv", "-o", tmp_path / "out.csv")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(60_000) < 1.3 * peak(6_000)


def test_a_closed_pipe_ends_it_quietly(root, tmp_path):
    fevers = np.random.default_rng(0).random(50_000)
    pd.DataFrame({"fever": fevers}).to_csv(tmp_path / "rows.csv", index=False)
    arguments = ["infer", root / "examples" / "flu.rules", "--rows", tmp_path / "rows.csv"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-m", "mofn", *arguments], **pipes) as process:
        assert process.stdout.readline() == b"flu\n"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_heads_column_is_evidence_only_when_it_is_given(score):
    table, flags = "cough,flu\n?,yes\n", ["--atom", "fever"]
    assert float(score(table, *flags).out.split()[1]) == pytest.approx(0.2)
    assert float(score(table, *flags, "--given", "flu").out.split()[1]) == pytest.approx(0.862188)
