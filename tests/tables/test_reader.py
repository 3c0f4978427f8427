"""Each kind of mess gives the clean table, or a message that names the cause and the fix."""

import gzip
import io
import json
import random
import sys
import warnings

import numpy as np
import pandas as pd
import pytest

import mofn
from mofn.tables import grid, reader, source

pytestmark = pytest.mark.filterwarnings("error")

HEADER = ["größe", "town", "smoker", "income"]
ROWS = [
    ["1.75", "Köln", "yes", "1234.5"],
    ["1.6", "New York", "no", "980"],
    ["1.82", "Köln", "no", "?"],
    ["1.7", "New York", "yes", "25000.25"],
]
CLEAN = pd.DataFrame(
    {
        "größe": [1.75, 1.6, 1.82, 1.7],
        "town": ["Köln", "New York", "Köln", "New York"],
        "smoker": ["yes", "no", "no", "yes"],
        "income": [1234.5, 980, np.nan, 25000.25],
    }
)


def text(separator=",", cell="{}", rows=(HEADER, *ROWS)):
    return "".join(separator.join(map(cell.format, row)) + "\n" for row in rows)


def with_line(line, at):
    lines = text().splitlines(keepends=True)
    return "".join([*lines[:at], line + "\n", *lines[at:]])


@pytest.fixture
def read(tmp_path):
    def read_content(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return mofn.read_table(tmp_path / name, **options)

    return read_content


SAME = {
    "semicolons": text(";"),
    "tabs": text("\t"),
    "bars": text("|"),
    "spaces around cells": text(" , "),
    "quotes": text(cell='"{}"'),
    "spaces around quotes": text(" , ", cell='"{}"'),
    "decimal commas": text(";").replace(".", ","),
    "quoted decimal commas": text(cell='"{}"').replace(".", ","),
    "thousands commas": text().replace("1234.5", '"1,234.5"').replace("25000.25", '"25,000.25"'),
    "thousands points": text(";").replace(".", ",").replace("1234", "1.234"),
    "thousands spaces": text(";").replace(".", ",").replace("25000", "25\u00a0000"),
    "full-width digits": text().replace("980", "９８０"),
    "a hint for Excel": "sep=;\n" + text(";"),
    "CRLF": text().replace("\n", "\r\n"),
    "CR": text().replace("\n", "\r"),
    "no last line end": text().rstrip(),
    "a DOS end mark": text() + "\x1a",
    "blank lines": "\n" + with_line("  \n", 2) + "\n\n",
    "a separator at each line's end": text().replace("\n", ",\n"),
    "an empty margin": text(rows=[["", *row] for row in (HEADER, *ROWS)]),
    "NA among numbers": text().replace("?", "NA"),
    "a spreadsheet error": text().replace("?", "#DIV/0!"),
    "gzip": gzip.compress(text().encode(), mtime=0),
    **{name: text().encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")},
}


@pytest.mark.parametrize("mess", SAME)
def test_a_mess_gives_the_clean_table_without_a_word(read, mess):
    pd.testing.assert_frame_equal(read(SAME[mess]), CLEAN)


NOTED = {
    "below 'Survey'": "Survey\n\n" + text(),
    "below 'Survey, 2024'": '"Survey, 2024",,,\n,,,\n' + text(),
    "below '# Exported'": "# Exported\n# by a, b\n" + text(),
    "below 'Person'": "Person,,Habits,\n" + text(),
    "below 'Date:'": "Date:,2024-01-02\nBy:,Ann\n" + text(),
    "line 2 was skipped as a row of units": with_line("m,,,EUR", 1),
    "line 6 was skipped as a row of totals": text() + "Total,,,27214.75\n",
    "line 4 was skipped as a repeat of the header": with_line(",".join(HEADER), 3),
    "line 3 was skipped as an empty row": with_line(",,,", 2),
    "line 6 and 1 more were skipped as an empty row": text() + ",,,\n,,,\n",
    "line 6 was skipped as a comment": text() + "Source: our survey\n",
    "Windows-1252": text().encode("cp1252"),
}


@pytest.mark.parametrize("note", NOTED)
def test_what_is_skipped_or_assumed_is_said_once(read, note):
    with pytest.warns(mofn.MofnWarning, match=note) as caught:
        pd.testing.assert_frame_equal(read(NOTED[note]), CLEAN)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (with_line("1.5,Bonn,no", 3), "line 4: the table has 4 columns, but this row has 3"),
        (with_line("1,5,Bonn,no,3", 3), "line 4: the table has 4 columns, but this row has 5"),
        (with_line('1.5,Bonn,no,"3', 3), "line 4: a quote does not close"),
        ("a,b,a\n1,2,3\n", "2 columns are named 'a'.*In Python: header="),
        ('a,b\n"1,234",x\n7,y\n', "'1,234' in column 'a' could be 1234 or 1.234.*--decimal"),
        ("a;b\n1.234;x\n7;y\n", "'1.234' in column 'a' could be 1.234 or 1234.*--decimal"),
        ("x,1,2,3\n" + "1,1,2,3\n" * 5, "line 1: .*--header or --no-header"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "Save it as .xlsx"),
        (bytes(range(256)) * 4, "not a table"),
        (gzip.compress(text().encode(), mtime=0)[:-12], "damaged"),
        ("город,улица\nЯлта,Мира\n".encode("utf-16-le"), "--encoding utf-16-le"),
        (b"a,b\n\x81\x8d,1\n", "--encoding"),
    ],
)
def test_what_is_broken_or_ambiguous_is_refused(read, content, message):
    with pytest.raises(mofn.MofnError, match=message):
        read(content)


def test_options_settle_what_is_ambiguous(read):
    assert list(read('a,b\n"1,234",x\n7,y\n', decimal=".").a) == [1234, 7]
    assert list(read('a,b\n"1,234",x\n7,y\n', decimal=",").a) == [1.234, 7]
    assert list(read("город,b\nЯлта,1\n".encode("cp1251"), encoding="cp1251").город) == ["Ялта"]
    assert list(read("a,b\nc,d\n", header=False).c1) == ["a", "c"]
    assert list(read("1,2\n1,2\n", header=True).columns) == ["1", "2"]
    assert list(read('x,"y\na:b\n1:2\n', skip_rows=1, separator=":").b) == [2]
    assert read("a,b\n-999,Unknown\n4,x\n", missing=[-999, "unknown"]).iloc[0].isna().all()


@pytest.mark.parametrize(
    "options",
    [
        {"separator": "ab"},
        {"decimal": ";"},
        {"encoding": "rot13"},
        {"skip_rows": -1},
        {"header": 0},
    ],
)
def test_a_bad_option_is_refused(read, options):
    with pytest.raises(mofn.MofnError, match="must be|no text encoding"):
        read(text(), **options)


def test_one_column_settles_the_decimal_mark_of_another(read):
    assert list(read("a;b\n1.234;0,5\n7;1\n").a) == [1234, 7]
    assert list(read('a,b\n"1,234",0.5\n7,1\n').a) == [1234, 7]
    assert list(read("a\n1,5\n2,25\n").a) == [1.5, 2.25]


@pytest.mark.parametrize(
    "content",
    [
        "y,n,?,left\nn,n,y,right\ny,y,y,left\nn,y,n,right\n",
        ",2.5,,a\n1,2.1,7,b\n2,3.3,8,a\n3,1.9,7,b\n",
        "  0 1  2 data_1\n  1 1  1 data_2\n  0 2 11 data_3\n  1 2  2 data_4\n",
    ],
)
def test_a_first_row_like_the_others_is_data(read, content):
    with pytest.warns(mofn.MofnWarning, match="line 1 looks like data"):
        table = read(content, "table.data")
    assert list(table.columns) == ["c1", "c2", "c3", "c4"]
    assert len(table) == 4


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("x,y,label\nn,y,a\ny,n,a\nn,y,b\ny,n,b\n", "x y label"),
        ("0,1,2\n0,1,1\n1,0,0\n", "0 1 2"),
        ("town,2019,2020\nBonn,3,4\nUlm,5,6\n", "town 2019 2020"),
        (",a,b\n0,x,1\n1,y,2\n", "c1 a b"),
        ('"a","b"\n"1","x",1\n"2","y",2\n', "c1 a b"),
        ("a,b,c\n,,1\n,,0\n", "a b c"),
        ("a,b\n", "a b"),
    ],
)
def test_odd_headers_are_headers(read, content, names):
    table = read(content)
    assert list(table.columns) == names.split()
    assert len(table) == content.count("\n") - 1


def test_cells_that_only_look_like_something_else_survive(read):
    table = read(
        "kind,zip,card,word\ntotal,007,12345678901234567891,none\npart,010,2,NA\n#3,011,3,x\n"
        'total,012,4,"two\nlines"\n'
    )
    assert list(table.kind) == ["total", "part", "#3", "total"]
    assert list(table.zip) == ["007", "010", "011", "012"]
    assert table.card[0] == "12345678901234567891"
    assert list(table.word) == ["none", "NA", "x", "two\nlines"]
    assert len(read("kind,n\ntotal,1\npart,2\ntotal,3\n")) == 3


def test_a_long_file_is_the_same_however_it_is_cut_into_frames(read, monkeypatch):
    content = "n;word\n" + "1;a\n" * 20_000 + "2,5;ö\n"
    monkeypatch.setattr(grid, "_CHUNK_CELLS", 2_000)
    with pytest.warns(mofn.MofnWarning, match="Windows-1252"):
        table = read(content.encode("cp1252"))
    assert (len(table), table.n.sum(), table.word.iloc[-1]) == (20_001, 20_002.5, "ö")


def test_lines_in_utf_8_and_in_windows_1252_may_be_mixed(read):
    cells = {"Zürich": "utf-8", "Köln": "cp1252", "Łódź": "utf-8", "„Gruß“": "cp1252"}
    content = b"word,n\n" + b"".join(f"{cell},1\n".encode(how) for cell, how in cells.items())
    with pytest.warns(mofn.MofnWarning, match="Windows-1252"):
        assert list(read(content).word) == list(cells)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_wide_text_needs_no_mark_whatever_it_starts_with(read, encoding):
    assert read("年齢,b\n31,2\n45,3\n".encode(encoding)).to_dict("list")["年齢"] == [31, 45]


def test_standard_input_is_a_table_too(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text().encode("utf-16"))))
    pd.testing.assert_frame_equal(mofn.read_table("-"), CLEAN)


def test_json_rows_come_in_several_shapes(read):
    records = json.loads(CLEAN.to_json(orient="records"))
    del records[2]["income"]
    shapes = [records, {"count": 4, "rows": records}, CLEAN.to_dict("list")]
    for content in [*map(json.dumps, shapes), "\n".join(map(json.dumps, records))]:
        pd.testing.assert_frame_equal(read(content, "rows.json"), CLEAN)
    assert read('{"a": true,\n "b": 0.5}', "-.txt").to_dict("list") == {"a": ["true"], "b": [0.5]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('\n[{"a": 1},\n {"a": }]', "line 3: not valid JSON"),
        ('{"a": 1}\n{"a": 1}\n{"a"\n', "line 3: not valid JSON"),
        ('[{"a": 1, "a": 2}]', "key 'a' twice"),
        ("[[1, 2]]", "must be a JSON object"),
        (CLEAN.to_json(), "orient='records'"),
        ("[" * 100_000, "limit"),
    ],
    ids=range(6),
)
def test_json_that_is_no_table_is_refused(read, content, message):
    with pytest.raises(mofn.MofnError, match=message):
        read(content, "rows.json")


ARFF = r"""% A comment
@RELATION r
@attribute 'body mass' real
@attribute code{3, 1, NA}   % not numbers
@attribute "note" string
@data
1.5, 1, 'it\'s 5%, or so'
?, NA, "b"
{0 2, 2 'c, d'}
"""


def test_arff_keeps_its_declarations(read):
    table = read(ARFF, "any.txt")
    np.testing.assert_array_equal(table["body mass"], [1.5, np.nan, 2])
    assert list(table.code.cat.categories) == ["3", "1", "NA"]
    assert list(table.code) == ["1", "NA", "3"]
    assert list(table.note) == ["it's 5%, or so", "b", "c, d"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARFF + "1,2,x", "'code' does not declare the value '2'"),
        (ARFF + "1,1", "line 10: this row has 2 values for 3"),
        (ARFF + "{7 1}", "index"),
        (ARFF.replace("string", "relational"), "'relational'"),
    ],
    ids=range(4),
)
def test_broken_arff_is_refused(read, content, message):
    with pytest.raises(mofn.MofnError, match=message):
        read(content, "table.arff")


@pytest.mark.parametrize("name", ["iris", "labor", "vote", "weather.numeric"])
def test_wekas_files_agree_with_scipy(data, name):
    from scipy.io import arff

    path = data / "formats" / "arff" / f"{name}.arff"
    table, (expected, _) = mofn.read_table(path), arff.loadarff(path)
    assert tuple(table.columns) == expected.dtype.names
    for label, column in table.items():
        if expected[label].dtype.kind == "f":
            np.testing.assert_array_equal(column, expected[label])
        else:
            theirs = [cell.decode().strip(" '") for cell in expected[label]]
            assert list(column.astype(object).fillna("?")) == theirs


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("house-votes-84.data", (435, 17)),
        ("breast-cancer-wisconsin.data", (699, 11)),
        ("monks-2.train", (169, 8)),
    ],
)
def test_ucis_files_are_read_as_they_are(data, name, shape):
    with pytest.warns(mofn.MofnWarning, match="looks like data"):
        assert mofn.read_table(data / "uci" / name).shape == shape


def test_limits_stop_a_small_file_that_unpacks_without_end(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_LINE_CHARACTERS", 1_000)
    monkeypatch.setattr(reader, "MAX_CELLS", 1_000)
    with pytest.raises(mofn.LimitError, match="characters in a line"):
        read(gzip.compress(b"a" * 10**6, mtime=0))
    with pytest.raises(mofn.LimitError, match="1,000 cells"):
        read(gzip.compress(b"a,b\n" + b"1,2\n" * 1_000, mtime=0))


def test_too_many_columns_are_refused(read):
    with pytest.raises(mofn.LimitError, match="100,000 columns"):
        read("a," * 100_001 + "\n")


def test_a_path_that_is_no_table_is_refused(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path, "", None):
        with pytest.raises(mofn.MofnError):
            mofn.read_table(path)


def mutated(content, rng):
    pieces = [*",;\t \"'\n\r\0{}[]%#?:@.-e9é", "1e999", "Total", "\n\n", "9" * 400]
    for _ in range(rng.randint(1, 6)):
        at = rng.randrange(len(content) + 1)
        content = (
            content[:at] + rng.choice(["", *pieces]) + content[at + rng.choice([0, 1, 9, 60]) :]
        )
    return content


def test_damaged_text_raises_only_mofn_errors(read, rounds=250):
    rng, tables = random.Random(0), 0
    samples = [text(), text(";").replace(".", ","), ARFF, CLEAN.to_json(orient="records")]
    for _ in range(rounds):
        try:
            with warnings.catch_warnings(action="ignore", category=mofn.MofnWarning):
                tables += read(mutated(rng.choice(samples), rng), "fuzz").columns.is_unique
        except mofn.MofnError:
            continue
    assert 0 < tables < rounds


@pytest.mark.parametrize("columns", [["a"], ["a", "b"]])
def test_empty_rows_are_kept_on_request(read, columns):
    table = pd.DataFrame(dict.fromkeys(columns, (1.5, None, 0.5, None)))
    pd.testing.assert_frame_equal(read(table.to_csv(index=False), empty_rows=True), table)


@pytest.mark.parametrize(
    ("cells", "read_as"),
    [
        (["3.1", "3.10"], ["3.1", "3.10"]),
        (["3.10", "3.2"], [3.1, 3.2]),
        (["4", "4.0"], [4, 4]),
        (["1,2", "2", "3", "1,2,3"], ["1,2", "2", "3", "1,2,3"]),
    ],
)
def test_cells_become_numbers_unless_that_loses_a_distinction(read, cells, read_as):
    assert list(read("a;b\n" + "".join(f"{cell};x\n" for cell in cells)).a) == read_as


@pytest.mark.parametrize("separator", [",", " ", "\t"])
def test_the_inside_of_a_quoted_cell_is_left_alone(read, separator):
    cells = ['said "hi" , left', 'a\t"b"  \n  "c" \t d', 'x" ', "a  b"]
    table = pd.DataFrame({"n": range(4), "text": cells})
    content = table.to_csv(index=False, sep=separator)
    assert list(read(content, separator=separator).text) == [cell.strip() for cell in cells]


@pytest.mark.parametrize("name", ["table.txt", "table.csv"])
@pytest.mark.parametrize("separator", [" ", "\t", ","])
@pytest.mark.parametrize("rows", [["1", "2"], ["7", "3"], ["Mazda RX4", "Fiat 128"]])
def test_r_writes_no_header_above_its_row_names(read, name, separator, rows):
    lines = [['"a"', '"b"'], [f'"{rows[0]}"', "1", '"x y"'], [f'"{rows[1]}"', "3", "NA"]]
    table = read(text(separator, rows=lines), name)
    assert table.astype(str).to_dict("list") == {"c1": rows, "a": ["1", "3"], "b": ["x y", "NA"]}


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_numpy_writes_its_header_as_a_comment(read, separator):
    file = io.StringIO()
    np.savetxt(file, [[1, 2], [3, 4.5]], delimiter=separator, header=separator.join("ab"))
    assert read(file.getvalue(), "table.txt").to_dict("list") == {"a": [1, 3], "b": [2, 4.5]}
    assert list(read("# of rooms,price\n1,2\n3,4\n")) == ["# of rooms", "price"]


def test_arff_may_have_spaces_for_commas_and_weights(read):
    head = "@relation r\n@attribute a numeric\n@attribute b {x 'y z'}\n@data\n"
    expected = {"a": [1, 2], "b": ["x", "y z"]}
    assert read(head + "1 x\n2  'y z'\n").to_dict("list") == expected
    with pytest.warns(mofn.MofnWarning, match="weights were left out"):
        assert read(head + "1,x,{2}\n{0 2, 1 'y z'} {0.5}\n").to_dict("list") == expected


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("name", ["BMI ½", "°C", "a"])
def test_short_files_are_decoded_like_long_ones(read, tmp_path, encoding, name):
    assert list(read(f"{name},b\n1,é\n".encode(encoding), encoding=encoding).b) == ["é"]
    with warnings.catch_warnings(action="ignore", category=mofn.MofnWarning):
        assert list(read(f"{name},b\n1,é\n".encode(encoding))) == [name, "b"]
    (tmp_path / "base.rules").write_bytes(f'h <-> "{name}"'.encode(encoding))
    assert mofn.load(tmp_path / "base.rules").inputs == (name,)
