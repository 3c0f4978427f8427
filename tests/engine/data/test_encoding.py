"""How columns become declarations."""

import numpy as np
import pandas as pd
import pytest

import mofn
from mofn import Category, Number, YesNo
from mofn.engine.data.cuts import choose_cuts
from mofn.engine.data.encoder import UNKNOWN, Encoder
from mofn.engine.data.encoding import fewest_atoms
from mofn.engine.learning.examples import prepare

pytestmark = pytest.mark.filterwarnings("error")

ROWS = 200
RANDOM = np.random.default_rng(0)
COIN = RANDOM.integers(2, size=ROWS)


def reading(cells, name="x", target=COIN, **options):
    """How a column is read when these cells are repeated to fill it."""
    column = cells if len(cells) == ROWS else pd.Series(cells * ROWS)[:ROWS]
    table = pd.DataFrame({name: column, "other": np.arange(ROWS) % 2, "y": target})
    return prepare(table, "y", holdout=0, **options).columns[0]


@pytest.mark.parametrize(
    "cells",
    [
        ["y", "n", "n", "n", "?"],
        [" Yes", "NO", "false", "0", None],
        ["T", "f", "F", "f", "NA"],
        [1, 0, 0, 0, np.nan],
        [True, False, False, False, None],
        ["yes", "no", "0%", "0.0", "None"],
    ],
)
def test_yes_and_no_have_many_spellings(cells):
    found = reading(cells)
    assert (found.variable, found.gaps) == (YesNo("x", 0.25), ROWS / 5)


def test_confidences_may_stand_among_yes_and_no():
    assert reading(["yes", "no", "70%", "0.3"]).variable == YesNo("x", 0.5)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["f", "m"], "f m"),
        (["f", "n", "y"], "f n y"),
        (["yes", "no", "maybe"], "maybe no yes"),
        (["none", "half", "full", "NA", "?"], "full half none"),
        (["+", "-"], "+ -"),
        (["red"] * 97 + [" Red", "RED.", "blue"], "blue red"),
        (["red", " red", "red.", "blue"], "blue red"),
        (["AA"] * 40 + ["Aa"] * 9 + ["aa"], "AA Aa aa"),
        ([b"clerk", b"caf\xe9", b"caf\xe8", b"?"], r"caf\xe8 caf\xe9 clerk"),
        (["é", "e\u0301", "e"], "e é"),
        (["2", "10", "more"], "2 10 more"),
        (["3.1", "3.10", "3.9", "4", "4.0"], "3.1 3.10 3.9 4"),
    ],
)
def test_a_category_lists_each_value_once(cells, values):
    assert reading(cells).variable.values == tuple(values.split())


@pytest.mark.parametrize("cells", [[3, 1, 2.0, None], ["1", "2", "3", "-"]])
def test_small_counts_are_numbers(cells):
    assert reading(cells).variable.cuts == (2, 3)


def test_merged_spellings_are_reported():
    assert reading(["red"] * 98 + ["Red", "blue"]).remark == "'Red' read as 'red'"
    assert reading(["red", "Red", "blue"]).remark.startswith("'Red', 'red' kept apart")


@pytest.mark.usefixtures("linear_fit")
@pytest.mark.parametrize("spell", [str, str.encode], ids=["text", "bytes"])
def test_genotypes_stay_apart_as_inputs_and_as_classes(spell):
    genotypes = np.array([spell(text) for text in ("AA", "Aa", "aa")], object)
    table = pd.DataFrame(
        {"x": genotypes[np.arange(ROWS) % 3], "y": genotypes[np.arange(1, ROWS + 1) % 3]}
    )
    kb = mofn.learn(table, "y", profiles=0)
    assert mofn.predict(kb, table[:3]).tolist() == ["Aa", "aa", "AA"]
    assert mofn.score(kb, table).accuracy == 1


def test_a_categorical_column_is_taken_at_its_word():
    cells = pd.Categorical(["aa", "Aa", "NA", "10"] * 50, ["NA", "aa", "Aa", "10", "unused"])
    assert reading(cells).variable.values == ("NA", "aa", "Aa", "10")


def test_an_ordered_categorical_keeps_its_order_and_all_its_levels():
    levels = ["poor", "fair", "unused", "good"]
    cells = pd.Categorical(["good", "poor", "fair", None] * 50, levels, ordered=True)
    found = reading(cells, gaps="value").variable
    assert (found.ordered, found.values, found.has_missing) == (True, tuple(levels), True)
    encoder = Encoder((found,), stepped=True)
    atoms = encoder.atoms(encoder.read_table(pd.DataFrame({"x": cells[:4]})))
    assert dict(
        zip(np.array(encoder.keys)[encoder.usable], atoms[encoder.usable].tolist(), strict=True)
    ) == {
        "x=?": [0, 0, 0, 1],
        "x>=fair": [1, 0, 1, 0],
        "x>=unused": [1, 0, 0, 0],
        "x>=good": [1, 0, 0, 0],
    }


@pytest.mark.usefixtures("linear_fit")
@pytest.mark.parametrize("way", ["learn", "extract", "train", "arrow", "parquet"])
def test_one_literal_covers_all_the_levels_from_one_up(way, tmp_path):
    levels = [*"zyxwvu", "top"]
    codes = np.arange(ROWS) % len(levels)
    rows = pd.DataFrame({"grade": pd.Categorical.from_codes(codes, levels, ordered=True)})
    table = rows.assign(y=np.where(codes >= 4, "yes", "no"))
    if way in ("arrow", "parquet"):
        arrow = pytest.importorskip("pyarrow")
        table.to_parquet(tmp_path / "t.parquet")
        table = arrow.table(table) if way == "arrow" else tmp_path / "t.parquet"
    if way == "extract":
        kb = mofn.extract(lambda t: t["grade"] >= "v", rows)
    else:
        kb = (
            mofn.extract(mofn.train(table, "y"), rows) if way == "train" else mofn.learn(table, "y")
        )
    assert kb.rules[0].atoms == ("grade>=v",)
    assert mofn.loads(mofn.dumps(kb)) == kb


def test_a_tick_box_says_that_its_blank_is_a_no_and_has_no_third_state():
    assert reading(["x", None, None, None]).variable == YesNo("x", 0.25, attributes={"blank": "no"})


def test_a_theory_keeps_its_attributes_and_they_steer_the_reading():
    theory = mofn.loads('input x at {>38} [label="Heat", max=45, missing={-9, "n.d."}]\ny <-> x>38')
    cells = [36, 37, 38, 39, "n.d.", -9, 99, 99]
    with pytest.warns(mofn.MofnWarning, match="45"):
        found = reading(cells, theory=theory)
    assert found.variable.attributes == theory.variables["x"].attributes
    assert found.variable.stated["x>38"] == 0.25
    assert 36 < min(found.variable.cuts) < max(found.variable.cuts) <= 39


def test_rare_values_go_under_the_star():
    found = reading(["a"] * 100 + ["b"] * 70 + [f"rare{i}" for i in range(30)])
    assert found.variable == Category("x", {"a": 0.5, "b": 0.35, "*": 0.15})


@pytest.mark.parametrize(
    ("name", "cells", "why"),
    [
        ("name", [f"n{i}" for i in range(ROWS)], "ids or free text"),
        ("n", list(range(1, ROWS + 1)), "ids"),
        ("PatientID", [i // 3 * 7 for i in range(ROWS)], "ids"),
        ("c1", list(RANDOM.integers(10**5, 10**7, ROWS)), "ids"),
        ("account", [100_000 + 7 * i for i in range(ROWS)], "ids"),
        ("invoice", [f"INV {i}" for i in range(ROWS)], "ids or free text"),
        ("day", pd.date_range("2024-01-01", periods=ROWS), "dates"),
        ("x", ["same"], "always 'same'"),
        ("x", [4.0, None], "always '4' or a gap"),
        ("x", [None], "empty"),
    ],
)
def test_a_column_that_cannot_help_is_left_out_with_a_reason(name, cells, why):
    found = reading(cells, name)
    assert found.variable is None
    assert found.remark.startswith(why)


@pytest.mark.parametrize("name", ["income", "lipid", "number of visits"])
def test_a_measurement_is_no_id_though_all_its_values_differ(name):
    assert isinstance(reading(RANDOM.permutation(ROWS) * 997, name).variable, Number)


def test_whole_numbers_are_codes_where_their_order_misleads():
    codes = RANDOM.integers(1, 10, ROWS)
    assert isinstance(reading(codes, target=codes % 2).variable, Category)
    assert isinstance(reading(codes, target=codes > 4).variable, Number)
    assert isinstance(reading(codes, target=abs(codes - 5) < 2).variable, Number)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("pulse", range(60, 76), Number),
        ("pulse", [60, 65, 66, 67, 70, 75, 76, 80], Number),
        ("ward", [1, 2, 3, 4, 5, 6, 7, 99], Category),
        ("ward_code", range(101, 109), Category),
    ],
)
def test_readings_stay_numbers_however_the_target_jumps(name, values, kind):
    which = np.arange(ROWS) % len(values)
    assert isinstance(reading(np.take(values, which), name, which % 2).variable, kind)


def test_a_glance_finds_no_more_atoms_than_the_encoder_makes():
    cells = {"flag": COIN == 1, "same": 1.0, "size": RANDOM.random(ROWS), "word": ["a", "b"] * 100}
    table = pd.DataFrame(cells)
    assert fewest_atoms(table) == 5 <= len(prepare(table, None).encoder.keys)


def test_the_users_word_overrides_the_guess():
    assert reading([1, 2, 3], numbers="x").variable.cuts == (2, 3)
    assert reading([10, 25, 40], categories="all").variable.values == ("10", "25", "40")
    assert reading([1, 2, 3], categories="all", ignore=["X"]).variable is None
    with pytest.raises(mofn.MofnError, match="both"):
        reading([1, 2], categories="x,other", numbers="x")
    with pytest.raises(mofn.MofnError, match="cannot be a number: it holds 'b'"):
        reading([1, "b"], numbers="x")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*range(50), "about 5"], "also 'about 5'.*--missing"),
        ([f"{i} kg" for i in range(50)], "units, such as '0 kg'"),
        ([f"${i}" for i in range(50)], "signs or units"),
        ([f"USD {i}" for i in range(50)], "signs or units"),
        ([f"-R$ {i}" for i in range(50)], "signs or units"),
    ],
)
def test_numbers_with_a_slip_do_not_pass_for_a_category(cells, message):
    with pytest.raises(mofn.MofnError, match=message):
        reading(cells)


@pytest.mark.parametrize("threshold", [0.0037, -12.5, 45, 83_000])
def test_the_cut_that_the_target_needs_is_found_and_all_cuts_are_round(threshold):
    numbers = threshold + abs(threshold) * np.random.default_rng(1).uniform(-0.7, 1.1, 500)
    cuts = choose_cuts(numbers, (numbers >= threshold).astype(int), np.ones(500), 6)
    assert any(((numbers >= cut) == (numbers >= threshold)).all() for cut in cuts)
    assert len(cuts) == 6
    assert all(cut == float(f"{cut:.3g}") for cut in cuts)


def test_many_rows_do_not_make_cuts_less_round():
    numbers, noise = np.random.default_rng(2).normal(size=(2, 100_000))
    cuts = choose_cuts(numbers, (numbers > noise) * 1, np.ones(100_000), 8)
    assert all(cut == round(cut, 2) for cut in cuts)


def test_priors_are_the_shares_that_reach_each_cut():
    numbers = RANDOM.normal(size=ROWS).astype(np.float32).round(1)
    variable = reading(numbers).variable
    shares = [np.mean(numbers >= np.float32(cut)) for cut in variable.cuts]
    assert variable.priors == pytest.approx(shares, abs=5e-4)


def test_labels_set_aside_do_not_steer_the_cuts():
    table, days = pd.DataFrame({"x": RANDOM.normal(size=ROWS), "y": COIN}), np.arange(ROWS)
    first = prepare(table, "y", time=days)  # so that the split does not depend on the cells
    table.loc[first.division.aside, "x"] = np.where(COIN[first.division.aside], 9.0, -9.0)
    second = prepare(table, "y", time=days)
    assert len(second.division.aside) == ROWS / 5
    assert second.encoder.variables[0].cuts == first.encoder.variables[0].cuts


def test_a_theory_keeps_its_kinds_and_atoms_and_its_concepts_do_not_leak():
    theory = mofn.loads(
        "input age at {33.3}, size in {1, 9}, tone in {Red, *}, rare, absent\n"
        "old <-> age>=33.3 & size=9 & tone=Red & rare & absent"
    )
    table = pd.DataFrame(
        {"Age": np.arange(60), "size": [1, 5] * 30, "tone": ["red", "blue", "green"] * 20}
    ).assign(rare=0, old=COIN[:60], y=COIN[:60])
    with pytest.warns(mofn.MofnWarning, match="No column gives the theory's 'absent'"):
        examples = prepare(table, "y", theory=theory)
    assert set(theory.inputs) < set(examples.encoder.keys)
    assert {"size=5", "tone=Red"} <= set(examples.encoder.keys)
    assert "old" not in examples.encoder.keys
    assert (examples.states[:, -1] == UNKNOWN).all()
