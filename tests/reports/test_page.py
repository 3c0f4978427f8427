"""The report as text, and the data in it."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import mofn
from mofn.reports.pixels import pixel_grid

SHAPES = mofn.loads(
    "input colour in {red, blue}, size at {5}, secret\n"
    "output kind in {apple, berry}\n"
    "big <- size>=5\nbig <- heavy\n"
    "2: kind=apple <-> big & colour=red"
)
FRUIT = pd.DataFrame(
    {
        "colour": ["red", "red", "blue", "red"],
        "size": [7, 6, 1, None],
        "heavy": [0, 1, 0.25, 0],
        "secret": [1, 0, 1, 0],
        "kind": ["apple", "apple", "berry", "plum"],
    }
)


def model_in(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def figure(quality, name):
    return next(line["value"] for line in quality["figures"]["lines"] if line["name"] == name)


def inputs(names):
    return [mofn.YesNo(name) for name in names]


def test_the_page_is_ascii_and_refers_to_nothing_outside(flu):
    page = mofn.report(flu, title="Größe </title>")
    assert page.isascii() and page.count("</title>") == 1
    assert re.findall(r'(?:src|href)="([^"]*)|url\(|@import', page) == ["data:,"]


def test_each_rule_is_measured_on_the_rows_even_where_it_shares_its_head():
    table = model_in(mofn.report(SHAPES, FRUIT))["table"]
    assert (table["rows"], figure(table["quality"], "accuracy")) == (4, "75.0%")
    # A row counts as far as the body is likely to hold on it.
    assert [rule["support"] for rule in table["support"]["rules"]] == [0.62, 0.31, 0.62]
    assert [rule["precision"] for rule in table["support"]["rules"]] == [None, None, 0.8]


def test_the_figures_and_curves_are_scikit_learns(root):
    kb = mofn.loads(
        "input income at {30}\noutput approve in {no, yes}\n"
        "1: approve=no <-> 3 of {income<30, ~employed, 2*defaulted, ~homeowner}"
    )
    rows = mofn.read_table(root / "examples" / "loans.csv", kb=kb)
    found = model_in(mofn.report(kb, rows))["table"]["quality"]
    refused, stated = rows["approve"] == "no", mofn.infer_table(kb, rows)["approve=no"]
    confusion = metrics.confusion_matrix(rows["approve"], mofn.predict(kb, rows))
    assert [cell["rows"] for cell in found["confusion"]] == confusion.ravel().tolist()
    roc = np.column_stack(metrics.roc_curve(refused, stated, drop_intermediate=False)[:2])
    cutoffs = np.array(found["decision"]["cutoffs"])
    assert cutoffs[:, :0:-1] / cutoffs[-1, :0:-1] == pytest.approx(roc[1:])
    assert [(stated >= threshold).sum() for threshold in cutoffs[:, 0]] == cutoffs[:, 1:].sum(
        1
    ).tolist()
    assert figure(found, "auc") == f"{metrics.roc_auc_score(refused, stated):.3f}"
    gaps = [abs(own["stated"] - own["observed"]) * own["rows"] for own in found["calibration"]]
    assert sum(gaps) / len(rows) == pytest.approx(mofn.score(kb, rows).calibration_error)


def test_profiles_count_in_the_figures():
    kb = mofn.loads(
        "format 2\ninput b\nh <-> a\nprofile 0.4 {a: 0.9, b: 0.9}\nprofile 0.6 {a: 0.1, b: 0.1}"
    )
    table = model_in(mofn.report(kb, {"a": [None, 0], "b": [1, 0], "h": [1, 0]}))["table"]
    assert figure(table["quality"], "accuracy") == "100.0%"
    assert table["examples"][0]["entries"] == ["yes", ""]


def test_example_rows_hold_only_the_inputs_that_matter():
    examples = model_in(mofn.report(SHAPES, FRUIT))["table"]["examples"]
    assert [own["entries"] for own in examples[2:]] == [
        ["blue", "1", "", "0.25"],
        ["red", "", "", "no"],
    ]
    assert [own["label"] for own in examples[2:]] == [1, 2]


@pytest.mark.parametrize(("count", "rows"), [(0, []), (1, [4]), (2, [1, 4]), (9, [1, 2, 3, 4])])
def test_examples_start_with_a_mistake_and_can_be_left_out(count, rows):
    examples = model_in(mofn.report(SHAPES, FRUIT, examples=count))["table"]["examples"]
    assert [example["row"] for example in examples] == rows


def test_an_array_without_labels_is_measured_though_the_base_has_constraints():
    kb = mofn.loads("require b\nh <-> a & b")
    table = model_in(mofn.report(kb, np.array([[1, 1], [0, 1]])))["table"]
    assert (table["quality"], table["support"]["rules"][0]["support"]) == (None, 0.5)


@pytest.mark.parametrize(
    ("names", "size"),
    [
        ([f"x{i}" for i in range(784)], (28, 28)),
        ([f"pixel{i}" for i in range(1, 65)], (8, 8)),
        ([f"{r}x{c}" for r in range(1, 17) for c in range(1, 9)], (16, 8)),
        ([f"pixel_{r}_{c}" for r in range(8) for c in range(8)][1:], (8, 8)),
        ([f"x{i}" for i in range(12, 780) if i % 28], (28, 28)),
        ([f"x{i}" for i in range(49)], None),
        ([f"x{i}" for i in range(60)], None),
        ([f"x{i}" for i in range(100)], None),
        ([f"x{i}" for i in range(70)], None),
        ([f"{'ab'[i % 2]}{i}" for i in range(64)], None),
        ([], None),
    ],
    ids=range(11),
)
def test_an_image_is_guessed_from_the_inputs_names(names, size):
    grid = pixel_grid(inputs(names), None)
    assert (grid and grid[:2]) == size
    assert not grid or grid.places[-1] // grid.width == grid.height - 1


def test_grey_levels_share_one_scale_though_some_pixels_are_categories():
    kb = mofn.loads("input p0 at {4, 16}, p1 at {8}, p2 in {0, 4}, p3")
    image = model_in(mofn.report(kb, image=(2, 2)))["image"]
    assert image["shades"] == [[0, 0.25, 1], [0, 0.5], [0, 0.25], [0, 1]]


def test_a_given_size_places_inputs_by_their_numbers_or_else_in_order():
    assert pixel_grid(inputs(["x5", "x0"]), (2, 3)).places == [5, 0]
    assert pixel_grid(inputs("abcdef"), (2, 3)).places == list(range(6))
    assert pixel_grid(inputs(f"x{i}" for i in range(64)), False) is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"image": (3, 3)}, "needs 9 yes/no or numeric inputs"),
        ({"image": "28x28"}, r"must be \(height, width\)"),
        ({"image": True}, "do not show the image's size"),
        ({"image": (10**6, 10**6)}, "limit"),
        ({"examples": -1}, "whole number"),
        ({"target": "kind"}, "give the rows too"),
        ({"rows": FRUIT.drop(columns="kind"), "by": "colour"}, "need labels"),
        ({"rows": FRUIT, "target": "knd"}, "Did you mean 'kind'"),
        ({"rows": FRUIT[["size"]][:0]}, "no rows"),
        ({"rows": pd.DataFrame({"other": [1]})}, "None of the table's columns"),
    ],
)
@pytest.mark.filterwarnings("ignore:The table has no column")
def test_what_does_not_fit_is_refused(options, message):
    with pytest.raises(mofn.MofnError, match=message):
        mofn.report(SHAPES, **options)


def test_a_decision_on_a_head_with_several_rules_is_refused_by_name():
    with pytest.raises(mofn.MofnError, match="cannot show 'decide h at 0.2'"):
        mofn.report(mofn.loads("1: h <- a\n1: h <- b\ndecide h at 0.2"))
