"""On any cell of any type, each engine gives the answer of infer_table, or NULL.

For a longer run, set MOFN_FUZZ_ROUNDS.
"""

import math
import os
import random
import unicodedata
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import mofn
from mofn.kb.formula import Literal

pytestmark = pytest.mark.filterwarnings("ignore::mofn.MofnWarning")

ROUNDS = int(os.environ.get("MOFN_FUZZ_ROUNDS", "400"))
CUTS = [-1.5, 0, 0.1, 0.7, 0.70000001, 4, 1000, 16777217, 1e22]
INPUTS = {
    "yes/no": lambda missing: mofn.YesNo("x", 0.3, missing=missing),
    "number": lambda missing: mofn.Number("x", CUTS, missing=missing),
    "strict": lambda missing: mofn.Number(
        "x",
        [f">{cut}" for cut in CUTS[:6]],
        missing=missing,
        attributes={"min": -1.5, "max": 3.1, "missing": [7, 0.25, "30d"]},
    ),
    "tick box": lambda _: mofn.YesNo("x", 0.3, attributes={"blank": "no", "missing": [4, "Köln"]}),
    "coded": lambda missing: mofn.Category(
        "x", ["4", "Köln", "*"], missing=missing, attributes={"missing": [7, "Blue"]}
    ),
    **{
        name: lambda missing, values=values: mofn.Category("x", values, missing=missing)
        for name, values in {
            "places": ["Zürich", "New York", "Straße", "Οδός", "Київ", "が", "it's", "izmir", "*"],
            "twins": ["Red", "RED", "none", "Inc.", "a\\b", "", "5-9"],
            "codes": ["4", "3.1", "3.10", "1,2", "007", "0.7", "12345678901234567890", "*"],
            "votes": ["y", "n"],
        }.items()
    },
}
WORDS = [
    *["yes", "No", "t", "FALSE", "0", "1", "1.00", "0.25", "70%", "?", "NA", "n/a", "-", "."],
    *["nan", "inf", "1e", "E1", "--5", "1 234", "1,5", "30d", "98F", "0x10", "1_0", "5.", "+.5e1"],
    *["1e999", "1e-999", "1e-300", "4e000", "9" * 400, "Köln", "Москва", "東京", "blue", "İzmir"],
    *["x", "✓", "✔", "☑", "✔\ufe0f", "✗", "naXnan"],
    *map(str, CUTS),
]
EDITS = [
    *[str.upper, str.lower, str.title, lambda text: unicodedata.normalize("NFD", text)],
    *[lambda text, form=form: form.format(text) for form in [" {}", "{}\t", "{}\r\n", "{}\xa0"]],
    *[lambda text, form=form: form.format(text) for form in ["{}.", "0{}", "{}0", "-{}", "{}e1"]],
    *[lambda text, p=p: text.replace(*p) for p in [(" ", " \t "), ("'", "’"), ("-", "–"), "4４"]],
]
NUMBERS = [*CUTS, 1, 3.1, 1.2, 7, 0.25, -0.0, 1e-30, 5e-324, math.inf, math.nan]
NUMBERS += [
    np.nextafter(kind(cut), kind(-9)).item() for cut in CUTS for kind in (float, np.float32)
]
COLUMNS = {
    "DOUBLE PRECISION": pd.Series(NUMBERS),
    "REAL": pd.Series(NUMBERS, dtype="float32"),
    "BIGINT": pd.Series([-2, 0, 1, 4, 7, 999, 1000, 16777216, 16777217, 2**62]),
    "DECIMAL(9, 2)": pd.Series(map(Decimal, ["0.69", "0.70", "1.00", "3.10", "4.00"])),
    "BOOLEAN": pd.Series([True, False]),
}


def showing(variable):
    """A base whose outputs are the input's atoms."""
    rules = (mofn.Rule(f"h{at}", Literal(atom)) for at, atom in enumerate(variable.atoms))
    return mofn.KnowledgeBase([variable, *rules])


def messy(variable, seed):
    rng, cells = random.Random(seed), {None: None}
    words = [*getattr(variable, "values", [])] * 6 + WORDS
    for _ in range(ROUNDS):
        cell = rng.choice(words)
        for edit in rng.sample(EDITS, rng.choice([0, 1, 1, 2, 3])):
            cell = edit(cell)
        cells[cell] = None
    return pd.Series(cells.keys(), dtype=object)


def by_mofn(kb, rows):
    """Its answers; NaN for the rows that it refuses."""
    try:
        return mofn.infer_table(kb, rows, method="mean-field").to_numpy()
    except mofn.MofnError:
        if len(rows) == 1:
            return np.full((1, len(kb.outputs)), np.nan)
        return np.vstack([by_mofn(kb, rows.iloc[[at]]) for at in range(len(rows))])


def compare(database, kb, cells, sql_type, **options):
    """The share of the cells that mofn reads to which SQL gives confidences too."""
    rows = pd.DataFrame({"x": cells})
    expected = by_mofn(kb, rows)
    hard = database.select(kb, rows, types={"x": sql_type}, **options).to_numpy(float)
    graded = database.query(kb, confidences=True, **options).to_numpy(float)
    for found in (hard, graded):
        wrong = (~np.isnan(found) & ~(abs(found - expected) < 1e-9)).any(axis=1)
        assert not wrong.any(), (sql_type, list(cells[wrong]), found[wrong], expected[wrong])
    readable = ~np.isnan(expected[:, 0])
    return np.mean(~np.isnan(graded[readable, 0])) if readable.any() else 1


@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize("kind", INPUTS)
def test_messy_text(database, kind, missing):
    variable = INPUTS[kind](missing)
    assert compare(database, showing(variable), messy(variable, kind + str(missing)), "TEXT") > 0.7


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("kind", ["yes/no", "number", "votes", "codes", "strict", "tick box"])
def test_columns_of_every_type(database, kind, typed):
    kb, shares = showing(INPUTS[kind](typed)), []
    for sql_type, cells in COLUMNS.items():
        if typed and (
            kind in ("codes", "tick box")
            or (kind in ("number", "strict") and sql_type == "BOOLEAN")
        ):
            cells, sql_type = pd.Series([4, 5, 1000]), "BIGINT"
        if database.name == "sqlite" and (cells.dtype == "float32" or "DECIMAL" in sql_type):
            continue  # it has neither
        shares.append(compare(database, kb, cells, sql_type, typed=typed))
    assert max(shares) == 1 and (typed or np.mean(shares) > 0.7)  # NULL is no way out


@pytest.mark.parametrize("typed", [False, True])
def test_a_float32_on_a_cut_reaches_it(database, typed):
    kb = showing(mofn.Number("x", [0.7]))
    rows = pd.DataFrame({"x": [0.6, 0.7, 0.8]})
    assert list(database.select(kb, rows, types={"x": "REAL"}, typed=typed)["h0"]) == [0, 1, 1]


@pytest.mark.parametrize("typed", [False, True])
def test_nan_is_a_gap(database, typed):
    kb = showing(mofn.Number("x", {1: 0.25}))
    database.select(kb, pd.DataFrame({"x": ["NaN"]}), types={"x": "DOUBLE PRECISION"})
    assert database.query(kb, typed=typed)["h0"][0] is None
    assert database.query(kb, typed=typed, confidences=True)["h0"][0] == 0.25


def test_case_spacing_and_accents_do_not_matter(database):
    kb = mofn.loads('input x in {Zürich, "New York", *}\nh <-> x=Zürich | x="New York"')
    same = ["ZÜRICH", "Zu\u0308rich", "New York\t", "New York\r", "new  york", "New York."]
    rows = pd.DataFrame({"x": [*same, "Zurich", "Köln", "東京", "Ｚürich"]})
    assert list(database.select(kb, rows)["h"]) == [1] * len(same) + [0, 0, 0, None]


def test_a_tick_is_yes(database):
    kb, ticks = showing(mofn.YesNo("x", 0.25)), pd.Series(["x", " X", "✓", "✔", "☑"], dtype=object)
    assert compare(database, kb, ticks, "TEXT") == 1
    assert list(database.query(kb)["h0"]) == [1] * len(ticks)


def test_what_only_looks_like_a_number_is_null(database):
    rows = pd.DataFrame({"x": ["1 234", "E1", "1e", "--5", "1e999", "5-9", "5.0.1", "+5e0"]})
    assert list(database.select(showing(mofn.Number("x", [1])), rows)["h0"]) == [None] * 7 + [1]


def test_a_cell_that_sql_cannot_read_does_not_get_the_prior(database):
    kb, rows = showing(mofn.YesNo("x", 0.25)), pd.DataFrame({"x": ["70%", "?"]})
    assert list(database.select(kb, rows, confidences=True)["h0"]) == [None, 0.25]


@pytest.mark.parametrize("typed", [False, True])
def test_a_columns_collation_does_not_merge_values(database, typed):
    collations = {"sqlite": "NOCASE", "duckdb": "NOCASE", "postgresql": "caseless"}
    if database.name == "postgresql":
        options = "provider = icu, locale = 'und-u-ks-level2', deterministic = false"
        database.run(f"CREATE COLLATION IF NOT EXISTS caseless ({options})")
    types = {"x": f"TEXT COLLATE {collations[database.name]}"} if database.name != "spark" else {}
    kb, rows = showing(mofn.Category("x", ["AA", "Aa", "aa"])), pd.DataFrame({"x": ["AA", "aa"]})
    assert list(database.select(kb, rows, types=types, typed=typed)["h2"]) == [0, 1]


@pytest.mark.parametrize("declared", ["x", "x in {1, 2, *}", "x in {1, 2, ?}", "x in {a, b}"])
def test_typed_takes_nan_for_a_gap_in_every_kind_of_input(database, declared):
    kb = showing(mofn.loads(f"format 2\ninput {declared}").variables["x"])
    database.select(kb, pd.DataFrame({"x": ["NaN"]}), types={"x": "DOUBLE PRECISION"})
    if database.name == "sqlite":  # it stores NaN as NULL
        database.run("UPDATE data SET x = NULL")
    found = database.query(kb, typed=True, confidences=True).to_numpy(float)
    assert found == pytest.approx(by_mofn(kb, pd.DataFrame({"x": [np.nan]})))


def test_typed_reads_a_decimal_as_its_number(database):
    kb = showing(mofn.Category("x", ["1", "0.7", "10", "*"]))
    rows = pd.DataFrame({"x": ["1.00", "0.70", "10.00", "100.00"]})
    found = database.select(kb, rows, types={"x": "DECIMAL(9, 2)"}, typed=True)
    assert found.to_numpy(int).tolist() == np.eye(4).tolist()
