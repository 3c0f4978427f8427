"""A cell means the same to every command, and however the file is cut into pieces."""

import csv
import io
import random
import re
import sys
import warnings

import pandas as pd
import pytest

import mofn
from mofn import streaming
from mofn.tables import delimited, source

BASE = """
input version in {"3.1", "3.10", "007", "7", NA, *}, options in {"1,2", "1", "1.2", *}
input dose in {0.5, 1.5, 1000}, price at {1.5, 1000}, smoker
bad <-> 3 of {version="3.10", version=NA, options="1,2", dose=0.5, dose=1000, price>=1000, smoker}
"""
KB = mofn.loads(BASE)
# What each cell means, and how it is written under a decimal point and under a decimal comma.
CELLS = {
    "version": [(code, code, code) for code in ("3.1", "3.10", "007", "7", "NA", "3.2")],
    "options": [(code, code, code) for code in ("1,2", "1", "1.2", "2,3", "1,2,3")],
    "dose": [("0.5", "0.50", "0,5"), ("1.5", "1.5", "1,5"), ("1000", "1,000", "1.000")],
    "price": [(1234, "1,234", "1.234"), (1.234, "1.234", "1,234"), (2.5, "2.5", "2,5")],
    "smoker": [(1, "Yes", "TRUE"), (0, "0", "n"), (0.7, "70%", "0,7"), (None, "", "n/a")],
}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(source, "_FIRST_BLOCK", 10)
    monkeypatch.setattr(source, "_BLOCK", 60)
    monkeypatch.setattr(delimited, "_SAMPLE_LINES", 4)
    monkeypatch.setattr("mofn.tables.layout._SAMPLE_ROWS", 2)


def random_file(rng, path, count):
    """Write a table, and give the confidences that the meanings of its cells have."""
    separator, style = rng.choice(",;\t"), rng.choice([1, 2])
    # Some columns lack some cells, so that they look like numbers or hide their decimal mark.
    kinds = {name: rng.sample(cells, rng.randint(2, len(cells))) for name, cells in CELLS.items()}
    rows = [{name: rng.choice(cells) for name, cells in kinds.items()} for _ in range(count)]
    rows[0]["price"] = CELLS["price"][2]
    truth = [mofn.infer(KB, {name: cell[0] for name, cell in row.items()})["bad"] for row in rows]
    with path.open("w", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow([*CELLS, "bad"])
        for row, confidence in zip(rows, truth, strict=True):
            writer.writerow([*(cell[style] for cell in row.values()), confidence > 0.5])
    return truth, [] if (separator, style) != (",", 2) else ["--decimal", ","]


@pytest.mark.parametrize("seed", range(12))
def test_every_way_to_read_a_table_gives_what_its_cells_mean(run, tmp_path, small_blocks, seed):
    rules, table, rng = tmp_path / "base.rules", tmp_path / "rows.csv", random.Random(seed)
    rules.write_text(BASE)
    truth, flags = random_file(rng, table, 12)
    flags += ["--header", "--skip-rows", 0]
    options = {"decimal": "," if "--decimal" in flags else None, "header": True, "skip_rows": 0}

    whole = mofn.infer_table(KB, mofn.read_table(table, kb=KB, **options))
    assert list(whole.bad) == pytest.approx(truth)
    pieces = list(mofn.infer_file(KB, table, **options))
    assert len(pieces) > 2
    assert list(pd.concat(pieces).bad) == pytest.approx(truth)
    streamed = run("infer", rules, "--rows", table, *flags).out
    assert list(pd.read_csv(io.StringIO(streamed)).bad) == pytest.approx(truth)
    row = rng.randrange(len(truth))
    single = run("infer", rules, "--evidence", table, "--row", row + 1, "--json", *flags).json
    assert single["confidences"]["bad"] == pytest.approx(truth[row])
    assert run("score", rules, table, "--json", *flags).json["accuracy"] == 1
    page = run("report", rules, "--data", table, "-o", "-", *flags).out
    assert re.search(r'"name":"accuracy",[^{}]*"value":"100\.0%"', page)


@pytest.mark.parametrize(
    ("codes", "flags"),
    [
        (["3.1", "3.10", "3.9"], []),
        (["3.10", "3.20"], ["--categories", "all"]),
        (["1,2", "1,3", "2"], ["--categories", "code"]),
        (["1,2", "1,2,3", "2", "3"], []),
    ],
)
@pytest.mark.usefixtures("linear_fit")
def test_learning_keeps_codes_apart_and_its_rules_read_the_same_file(run, tmp_path, codes, flags):
    rules, table = tmp_path / "learnt.rules", tmp_path / "rows.csv"
    labels = ["1.10" if code == codes[1] else "1.1" for code in codes]
    pd.DataFrame({"code": codes * 20, "y": labels * 20}).to_csv(table, index=False)
    run("learn", table, "--target", "y", "-o", rules, *flags)
    kb = mofn.load(rules)
    assert (set(kb.variables["code"].values), kb.variables["y"].values) == (
        set(codes),
        ("1.1", "1.10"),
    )
    assert run("score", rules, table, "--json").json["accuracy"] == 1


def test_a_decimal_mark_that_shows_too_late_for_a_stream_is_an_error(tmp_path, small_blocks):
    path, kb = tmp_path / "rows.tsv", mofn.loads("input a at {1000}\nbig <-> a>=1000")
    path.write_text("a\tb\n" + "1.234\t1\n" * 30 + "1.234\t0,5\n")
    assert set(mofn.read_table(path, kb=kb).a) == {1234}
    with pytest.raises(mofn.MofnError, match="'1.234' in column 'a' could be.*decimal="):
        list(mofn.infer_file(kb, path))


def test_a_column_that_the_base_does_not_read_cannot_stop_it(tmp_path):
    (path := tmp_path / "rows.csv").write_text('a,other\nyes,"1,234"\n')
    with pytest.warns(mofn.MofnWarning, match="stays text"):
        assert list(mofn.read_table(path, kb=mofn.loads("h <-> a")).other) == ["1,234"]


def outcome_of(path):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            table = mofn.read_table(path, header=True, skip_rows=0)
            return table.fillna("").to_dict("list"), [str(each.message) for each in caught]
        except mofn.MofnError as error:
            return str(error)


def test_blocks_that_pandas_reads_equal_those_read_row_by_row(tmp_path, small_blocks, monkeypatch):
    rng, path, parse = random.Random(0), tmp_path / "rows.csv", delimited._parsed_if_clean
    odd = ["", " a ", '"a,""b"" "', '"a\nb"', '"a" ', ' "a"', 'a"b', "a\0", "\ufeffé", "NA", "a,b"]
    lines = ["", ",,", "Total,1,2", "p,q,r", "# a note", "a,b", '"a,b,c', '"a"b,c,d', " ,1,2"]
    parsed = []

    def counted(*arguments):
        parsed.append(parse(*arguments))
        return parsed[-1]

    for _ in range(60):
        rows = [
            [rng.choice(odd if rng.random() < 0.02 else "xyz") for _ in "pqr"] for _ in range(40)
        ]
        text = [rng.choice(lines) if rng.random() < 0.02 else ",".join(row) for row in rows]
        path.write_text("\n".join(["p,q,r", *text, *rng.sample(lines, 1), ""]), encoding="utf-8")
        monkeypatch.setattr(delimited, "_parsed_if_clean", counted)
        quick = outcome_of(path)
        monkeypatch.setattr(delimited, "_parsed_if_clean", lambda *_: None)
        assert outcome_of(path) == quick
    assert sum(frame is not None for frame in parsed) > len(parsed) / 3


def test_a_stream_takes_evidence_and_keeps_cells_as_written(tmp_path, flu):
    (path := tmp_path / "rows.csv").write_text("id;cough\n007;0,70\n")
    evidence = {"Fever": 1, "aches": 0, "vaccinated": 0, "season": {"winter": 0.7}}
    [piece] = mofn.infer_file(flu, path, keep="id,cough", evidence=evidence, method="exact")
    expected = mofn.infer(flu, evidence | {"cough": 0.7}, method="exact")["flu"]
    assert list(piece.loc[1]) == ["007", "0,70", pytest.approx(expected)]
    assert (piece.attrs["method"], piece.attrs["exact"]) == ("exact", True)


def test_standard_input_can_be_streamed(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a\nyes\nno\n")))
    assert list(pd.concat(mofn.infer_file(mofn.loads("h <-> a"), "-")).h) == [1, 0]
    assert not sys.stdin.closed


GROUPED = """format 2
input a, b, unread, absent, age at {30, 45, 60, ?}, job in {x, y, z, *}, town in {p, q, r}
h <-> 3 of {a, b, age>=45, job=x, town=p, town=q}
other <-> absent & age>=30
"""
PROFILES = """
profile 0.3 {a: 0.9, unread: 0.9, absent: 0.8, job in {x: 0.1, y: 0.7, z: 0.1, *: 0.1}}
profile 0.7 {a: 0.2, unread: 0.1, absent: 0.1, town in {p: 0.8, q: 0.1, r: 0.1}}
"""


@pytest.mark.parametrize("profiles", ["", PROFILES], ids=["independent", "profiles"])
@pytest.mark.parametrize("options", [{"atoms": "h"}, {}, {"atoms": "h", "gaps": "unknown"}])
def test_one_row_stands_for_those_that_are_alike(tmp_path, monkeypatch, profiles, options):
    monkeypatch.setattr(streaming, "_FEWEST_TO_GROUP", 1)
    monkeypatch.setattr(source, "_FIRST_BLOCK", 12_000)
    rng, kb = random.Random(0), mofn.loads(GROUPED + profiles)
    cells = dict.fromkeys(["a", "b", "unread"], ("y", "no", "1", "0.7", "?"))
    cells |= {
        "age": ("20", "31", "50", "70", ""),
        "job": "xyzw?",
        "town": ("p", " q", "R", "s", ""),
    }
    table = pd.DataFrame({name: rng.choices(values, k=2_000) for name, values in cells.items()})
    table.to_csv(tmp_path / "rows.csv", index=False)
    with pytest.warns(mofn.MofnWarning) as caught:
        streamed = pd.concat(mofn.infer_file(kb, tmp_path / "rows.csv", **options))
    assert f"town=s ({(table.town == 's').sum()})" in str(caught[0].message)
    with pytest.warns(mofn.MofnWarning, match="never declared"):
        expected = mofn.infer_table(kb, table, **options)
    assert streamed.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-12)


def test_typed_columns_with_gaps_are_grouped_like_text(tmp_path, monkeypatch):
    pytest.importorskip("pyarrow")
    monkeypatch.setattr(streaming, "_FEWEST_TO_GROUP", 1)
    kb = mofn.loads("input a, x at {1.6}, n in {1, 2}\nh <-> 2 of {a, x>=1.6, n=2}")
    cells = {"a": [None, True, False], "x": [1.6, None, 1, 2], "n": [2, 1, None, 2, 1]}
    table = pd.DataFrame({name: values * (60 // len(values)) for name, values in cells.items()})
    table.astype({"x": "float32", "n": "Int64"}).to_parquet(tmp_path / "rows.parquet")
    [piece] = mofn.infer_file(kb, tmp_path / "rows.parquet")
    assert list(piece.h) == pytest.approx(list(mofn.infer_table(kb, table).h))


@pytest.mark.usefixtures("linear_fit")
@pytest.mark.parametrize("code", ["-9", "-9,9", "n.d."])
def test_missing_codes_are_saved_with_the_rules_and_hold_without_the_flag(code, run, tmp_path):
    table, rules, network = (tmp_path / name for name in ("t.csv", "t.rules", "t.npz"))
    cells = [code if n % 7 == 0 else f"{n},5" for n in range(100)]
    lines = (f"{cell};{'bad' if n < 30 else 'good'}" for n, cell in enumerate(cells))
    table.write_text("\n".join(["months;y", *lines]))
    run("learn", table, "--target", "y", "--missing", code, "-o", rules)
    run("train", table, "--target", "y", "--missing", code, "--epochs", 1, "-o", network)
    kb = mofn.load(rules)
    for months in (kb.variables["months"], mofn.load_network(network).variables[0]):
        assert months.attributes.missing == (code,)
    assert mofn.read_table(table, kb=kb)["months"].isna().tolist() == [c == code for c in cells]
    for command in (["infer", rules, "--rows", table], ["score", rules, table]):
        without, flagged = run(*command), run(*command, "--missing", code)
        assert (without.status, without.out) == (0, flagged.out)


def test_a_missing_code_is_found_under_any_decimal_mark(tmp_path):
    (tmp_path / "t.csv").write_text("x;y\n-9,0;a\n1.000,5;b\n9.999,0;a\n")
    table = mofn.read_table(tmp_path / "t.csv", missing=[-9, 9999])
    assert table["x"].fillna(0).tolist() == [0, 1000.5, 0]


def sav(table, path):
    pytest.importorskip("pyreadstat").write_sav(table.fillna({"rating": ""}), path)


WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False, sep=";", decimal=","),
    "json": lambda table, path: table.to_json(path, orient="records"),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "parquet": lambda table, path: table.to_parquet(path),
    "sav": sav,
}


@pytest.mark.parametrize("kind", WRITERS)
def test_what_an_input_says_of_its_cells_holds_in_every_format(kind, tmp_path):
    pytest.importorskip({"xlsx": "openpyxl", "parquet": "pyarrow"}.get(kind, "pandas"))
    kb = mofn.loads("""
        input urea at {>7: 0.25} [max=100, missing={-9}], bread: 0.3 [blank=no]
        input rating in {poor: 0.5 < fair: 0.3 < good: 0.2} [missing={9}]
        high <-> urea>7
        bought <-> bread
        liked <-> rating>=fair
    """)
    table = pd.DataFrame({"urea": [7, 7.1, -9, 500], "bread": [1, None, 0, None]})
    WRITERS[kind](table.assign(rating=["poor", "good", "9", None]), path := tmp_path / f"t.{kind}")
    with pytest.warns(mofn.MofnWarning, match="In 1 row, 'urea' is not a number"):
        results = [mofn.infer_table(kb, mofn.read_table(path)), *mofn.infer_file(kb, path)]
    for result in results:
        assert result["high"].tolist() == [0, 1, 0.25, 0.25]
        assert result["bought"].tolist() == [1, 0, 0, 0]
        assert result["liked"].tolist() == pytest.approx([0, 1, 0.5, 0.5])
