import numpy as np
import pandas as pd
import pytest

import mofn
from mofn.engine.data.dummies import dummy_atoms

pytestmark = pytest.mark.usefixtures("linear_fit")

RANDOM = np.random.default_rng(0)
RAW = pd.DataFrame(
    {
        "cap_shape": RANDOM.choice(["bell", "flat", "sunken"], 300),
        "cap_colour": RANDOM.choice(["dark_red", "grey", "white"], 300),
    }
)


@pytest.mark.parametrize("options", [{}, {"drop_first": True, "dtype": int}])
def test_dummies_are_found_by_their_names_and_their_cells(options):
    found = dummy_atoms(pd.get_dummies(RAW, **options))
    assert list(found.values()) == list(pd.get_dummies(RAW, prefix_sep="=", **options))


def test_flags_that_share_a_prefix_are_no_category():
    common = pd.DataFrame(RANDOM.integers(0, 2, (300, 2)), columns=["has_car", "has_pet"])
    rare = pd.DataFrame(np.eye(300)[:, :2], columns=["owns_boat", "owns_plane"])
    assert dummy_atoms(common.join(rare)) == {}


@pytest.mark.parametrize(
    ("labels", "name"), [("BellShape FlatShape SunkenShape", "Shape"), ("bell flat low", "one_of")]
)
@pytest.mark.parametrize("width", [2, 3])
def test_columns_that_are_never_on_together_are_one_category_whatever_their_names(
    labels, name, width
):
    labels = labels.split()[:width]
    dummies = pd.get_dummies(RAW["cap_shape"]).iloc[:, :width].set_axis(labels, axis=1)
    stray = pd.Series(False, dummies.index, name="stray").mask(
        lambda s: s.index == dummies.sum(axis=1).argmin(), True
    )
    table = pd.concat([stray, dummies], axis=1).assign(coin=RANDOM.random(300) < 0.5)
    assert dummy_atoms(table) == {label: f"{name}={label}" for label in labels}
    assert dummy_atoms(table, apart=labels[:1]) == {}
    kb = mofn.learn(table.assign(y=table[labels[1]]), "y", profiles=0)
    case = dict.fromkeys(labels, False) | {labels[0]: True}
    assert mofn.counterfactual(kb, "y", case).changes == {labels[0]: False, labels[1]: True}


def test_independent_flags_and_tiny_tables_make_no_category():
    for share in (0.01, 0.05, 0.15, 0.5):
        assert dummy_atoms(pd.DataFrame(RANDOM.random((300, 400)) < share).add_prefix("item")) == {}
    assert dummy_atoms(pd.DataFrame({"wet": [1, 1, 0, 0], "sunny": [0, 0, 1, 1]})) == {}


def test_a_base_reads_dummies_unless_the_raw_column_is_there():
    kb = mofn.loads("input job in {clerk, other}\nh <-> job=other")
    assert mofn.predict(kb, {"job_other": [1, 0], "job_clerk": [0, 1]}).tolist() == [True, False]
    assert mofn.predict(kb, {"job": ["other"], "job_other": ["pilot"]}).tolist() == [True]


def test_rare_dummies_are_recognised_behind_others():
    rare = pd.Series(["a"] * 296 + ["b", "c"] * 2)
    dummies = pd.get_dummies(RAW.assign(ring=rare), drop_first=True)
    assert dummy_atoms(dummies)["ring_c"] == "ring=c"
    assert "ring_c" not in dummy_atoms(dummies.astype({"ring_b": int, "ring_c": int}))


def is_edible(dummies):
    return dummies["cap_shape_flat"] & ~dummies["cap_colour_white"]


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("learning", [False, True])
def test_a_row_of_dummies_is_evidence_and_its_counterfactual_is_such_a_row(drop_first, learning):
    dummies = pd.get_dummies(RAW, drop_first=drop_first)
    if learning:
        kb = mofn.learn(dummies.assign(**{"class": is_edible}), "class", profiles=0)
    else:
        kb = mofn.extract(is_edible, dummies, profiles=0)
    assert [variable.name for variable in kb.input_variables] == list(RAW)
    possible = dummies.drop_duplicates().to_dict("records")
    for row in possible:
        changed = row | mofn.counterfactual(kb, "class", row).changes
        assert changed in possible
        assert is_edible(pd.DataFrame([row, changed])).nunique() == 2
    assert mofn.infer(kb, {"cap_shape_flat": True})["cap_shape_sunken"] == 0


def test_the_estimator_predicts_from_dummies():
    dummies = pd.get_dummies(RAW)
    model = mofn.MofNClassifier(profiles=0).fit(dummies, is_edible(dummies))
    assert model.score(dummies, is_edible(dummies)) == 1


def test_the_target_is_no_value_of_an_input_and_named_dummies_stay_apart():
    network = mofn.train(pd.get_dummies(RAW), "cap_shape_flat", ignore="cap_colour_grey", epochs=1)
    assert network.inputs == (
        *("cap_shape=bell", "cap_shape=sunken"),
        *("cap_colour_dark_red", "cap_colour_white"),
    )


def test_dummies_are_recognised_in_a_file(tmp_path):
    pd.get_dummies(RAW, drop_first=True).to_csv(tmp_path / "rows.csv", index=False)
    rows = mofn.read_table(tmp_path / "rows.csv")
    kb = mofn.extract(lambda t: t["cap_shape_flat"].astype(str) == "True", rows, profiles=0)
    assert kb.rules[0].atoms == ("cap_shape=flat",)
    assert [variable.name for variable in mofn.train(rows, epochs=1).variables] == list(RAW)


@pytest.mark.parametrize("atom", ["cap_shape=flat", "cap_shape_flat"])
def test_a_theory_may_speak_of_the_category_or_of_its_dummies(atom):
    rows = pd.get_dummies(RAW).assign(edible=is_edible)
    declared = "input cap_shape in {flat, *}\n" if "=" in atom else ""
    kb = mofn.learn(rows, "edible", theory=mofn.loads(f"{declared}edible <-> {atom}"), profiles=0)
    assert atom in kb.inputs
    assert mofn.score(kb, rows).accuracy == 1
