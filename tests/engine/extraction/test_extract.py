import numpy as np
import pandas as pd
import pytest

import mofn
from mofn import Category, Layer, MofnError, Network, Number, YesNo
from mofn.engine.data.declarations import declare, numeric_columns
from mofn.engine.networks.inputs import network_inputs
from mofn.engine.numeric import rounded_prior

METHODS = ("conjunctive", "m-of-n", "fit")
NAMES = ("fever", "sky=blue", "sky=grey", "age>=30", "age>=45")
TABLE = pd.DataFrame(
    {
        "age": [20, 35, 50, None],
        "fever": ["yes", "no", "?", "no"],
        "sky": ["blue", "grey", "red", "blue"],
    }
)
MATRIX = np.array(
    [[1, 1, 0, 0, 0], [0, 0, 1, 1, 0], [np.nan, 0, 0, 1, 1], [0, 1, 0, np.nan, np.nan]]
)


def rbm(inputs):
    width = inputs if isinstance(inputs, int) else len(inputs)
    weights = np.random.default_rng(0).normal(size=(width, 3))
    return Network(
        [Layer(weights, -weights.sum(axis=0) / 2)], inputs=None if width == inputs else inputs
    )


def test_names_are_grouped_into_variables():
    assert declare(NAMES, MATRIX) == (
        YesNo("fever"),
        Category("sky", ["blue", "grey", "*"]),
        Number("age", [30, 45]),
    )


@pytest.mark.usefixtures("linear_fit")
def test_one_gap_does_not_change_how_the_other_columns_of_a_matrix_are_read():
    random = np.random.default_rng(0)
    grey = random.choice([0, 0.9, 1], 200)
    rows = np.column_stack([random.integers(0, 2, 200), grey, np.zeros(200)])
    for first in (1, np.nan):
        rows[0, 0] = first
        kb = mofn.extract(lambda x: x[:, 1] > 0.5, rows, max_literals=1, profiles=0)
        assert kb.inputs == ("x0", "x1", "x2")


@pytest.mark.parametrize(
    ("names", "rows"),
    [
        (["tag=a", "tag=b"], [[1, 1]]),
        (["age>=30", "age>=45"], [[0, 1]]),
        (["sky=blue", "fever", "sky=grey"], None),
        (["sky", "sky=blue"], None),
        (["age=1", "age>=2"], None),
        (["age>=old"], None),
        (["age>=1", "age>=1.0"], None),
        (["sky=*"], None),
        (["=", "a="], None),
    ],
)
@pytest.mark.parametrize("method", ["m-of-n", "fit"])
def test_inputs_that_cannot_be_one_variable_stay_yes_no_and_in_order(names, rows, method):
    kb = mofn.extract(rbm(names), rows, method)
    assert kb.inputs == tuple(names)
    assert all(isinstance(variable, YesNo) for variable in kb.input_variables)
    assert mofn.loads(mofn.dumps(kb)) == kb


@pytest.mark.parametrize("method", METHODS)
def test_a_name_splits_at_its_first_sign_and_cuts_keep_their_order(method):
    network = rbm(["size=>=5", "age>=45.0", "age>=30"])
    kb = mofn.extract(network, method=method)
    assert kb.inputs == ("size=>=5", "age>=45", "age>=30")
    assert kb.variables["size"].values == (">=5", "*")
    assert (
        mofn.score(kb, [[1, 0, 1]], network=network, measures=True).rules.probability.notna().all()
    )


def test_rounding_never_makes_a_prior_certain():
    assert [rounded_prior(p) for p in (0.99996, 0.00004, 1, 0)] == [0.99996, 0.00004, 1, 0]


@pytest.mark.parametrize("method", METHODS)
def test_raw_columns_atom_columns_and_an_array_give_the_same_base(method):
    network = rbm(NAMES)
    by_atom = pd.DataFrame(MATRIX, columns=NAMES).iloc[:, ::-1]
    texts = {mofn.dumps(mofn.extract(network, rows, method)) for rows in (TABLE, by_atom, MATRIX)}
    assert len(texts) == 1
    assert mofn.loads(texts.pop()).inputs == NAMES


def test_unnamed_inputs_take_the_names_of_a_tables_columns():
    rows = pd.DataFrame({"h1_0": [0, 1], "b": [1, 1]})
    kb = mofn.extract(rbm(2), rows, "m-of-n")
    assert (kb.inputs, kb.rules[0].key) == (("h1_0", "b"), "hh1_0")
    for given in (rows, rows.iloc[:, ::-1], rows.to_numpy()):
        assert len(mofn.score(kb, given, network=rbm(2)).layers) == 1
    assert mofn.extract(rbm(2), pd.DataFrame(rows.to_numpy()), "m-of-n").inputs == ("x0", "x1")


def test_grey_pixels_are_confidences_but_scaled_measurements_are_numbers():
    random = np.random.default_rng(0)
    pixels = random.choice([0, 0.1, 0.9, 1], (200, 2), p=[0.5, 0.1, 0.1, 0.3])
    assert not numeric_columns("ab", pixels).any()
    mixed = np.column_stack([random.random(200), random.integers(0, 2, 200)])
    assert numeric_columns("ab", mixed).tolist() == [True, False]


@pytest.mark.parametrize("method", METHODS)
def test_unscaled_pixels_are_refused_with_the_way_to_scale_them(method):
    pixels = np.random.default_rng(0).integers(0, 2, (40, 9), dtype=np.uint8) * 255
    with pytest.raises(MofnError, match="0 to 255.*Divide them by 255"):
        mofn.extract(rbm(9), pixels, method)
    assert mofn.extract(rbm(9), pixels, method, scale=255) == mofn.extract(
        rbm(9), pixels > 0, method
    )


def test_a_network_that_was_trained_on_raw_pixels_takes_them():
    pixels = np.random.default_rng(0).integers(0, 256, (40, 9))
    gentle = Network([Layer(rbm(9).layers[0].weights / 255, np.zeros(3))])
    assert (network_inputs(gentle, pixels) == pixels).all()
    assert (network_inputs(rbm(9), pixels, scale=1) == pixels).all()


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (None, {"method": "mofn"}, "Did you mean 'm-of-n'"),
        (None, {"method": ["fit"]}, "no method"),
        (None, {"max_literals": 0}, "max_literals must be a whole number, at least 1"),
        (None, {"max_weight": 1.5}, "max_weight must be a whole number"),
        (None, {"seed": -1}, "seed must be"),
        (None, {"method": "m-of-n", "max_literals": 5}, "takes no limit"),
        (MATRIX, {"scale": 0}, "scale must be"),
        (MATRIX[:, :4], {}, r"shape \(rows, 5\)"),
        (MATRIX[:0], {}, "no rows"),
        (TABLE[:0], {}, "no rows"),
        (MATRIX + np.inf, {}, "infinite"),
        (MATRIX * 1e300, {}, "too large"),
        (MATRIX * 7, {"method": "conjunctive"}, "Use the fit method"),
        (TABLE.drop(columns="sky"), {}, "no column for the input 'sky'"),
        (TABLE.assign(fever="perhaps"), {}, "'fever' takes .* not 'perhaps'"),
        ("table.csv", {}, "table.csv"),
        (7, {}, "Rows must be"),
    ],
)
def test_bad_rows_and_options_get_a_message(rows, options, message):
    with pytest.raises(MofnError, match=message):
        mofn.extract(rbm(NAMES), rows, **options)


def test_notes_hold_the_measures_and_survive_saving():
    network = Network([Layer(np.ones((3, 1)), np.zeros(1))])
    kb = mofn.extract(network, np.eye(3), "conjunctive", notes=True)
    assert mofn.loads(mofn.dumps(kb)).rules[0].notes == {
        "agreement": 0,
        "missed_firings": 1,
        "probability": 0.327,
        "row_probability": 0.269,
        "least_input": 3,
        "greatest_input": 2,
        "exact": False,
    }
