import io
import pickle
import random
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest

import mofn
from mofn import Category, Layer, MofnError, Network, Number, YesNo
from mofn.engine.networks.inputs import network_inputs


def sample_network():
    """It uses every part of the format, and tests/fixtures/network-format-1.npz is a copy."""
    weights = np.arange(10, dtype=np.float32).reshape(5, 2) / 4 - 1
    return Network(
        [
            Layer(weights, [0.5, -0.5], names=["größe", 'a"b'], visible_bias=np.ones(5)),
            Layer([[1.0], [-2.0]], [0.1], "leaky_relu", slope=0.2, skip=np.full((5, 1), 1 / 3)),
            Layer([[1.0, -1.0]], [0.0, 0.25], "softmax"),
        ],
        classes=["low", "high"],
        output="risk",
        variables=[
            YesNo("fever", 0.2),
            Category("season", {"winter": 0.25, "4": None, "*": 0.5}),
            Number("petal width (cm)", {1.6: 0.35, 30: None}),
        ],
    )


def network_with_missing_states():
    """tests/fixtures/network-format-2.npz is a copy."""
    variables = [
        YesNo("fever", 0.2, missing=0.1),
        Category("season", {"winter": 0.25, "*": None}, missing=True),
        Number("age", {30: 0.6}, missing=0.05),
        YesNo("cough"),
    ]
    weights = np.arange(14).reshape(7, 2) / 4 - 1
    return Network([Layer(weights, [0.5, -0.5], "softmax")], variables=variables)


def rbm_with_softmax_visible_units():
    """tests/fixtures/network-format-2-rbm.npz is a copy."""
    layer = Layer([[2.0], [-1.0], [0.5]], [-0.25], visible_bias=[0.5, 0.0, -1.0])
    variables = [Category("sky", ["blue", "grey"]), YesNo("wind")]
    return Network([layer], variables=variables, softmax_visible=True)


def network_with_attributes():
    """tests/fixtures/network-format-3.npz is a copy."""
    said = {"label": "Temperature", "unit": "°C", "min": 30, "max": 45, "missing": [-9, "n.d."]}
    variables = [
        YesNo("bread", 0.2, attributes={"blank": "no"}),
        Category("rating", {"poor": 0.25, "good": None}, ordered=True, attributes={"fixed": True}),
        Number("temp", {36: 0.9, ">38": 0.1}, missing=0.05, attributes=said),
    ]
    weights = np.arange(12).reshape(6, 2) ** 2 / 40 - 1
    return Network([Layer(weights, [0.5, -0.5], "softmax")], variables=variables)


def contents(network):
    layers = [
        {
            key: (item.dtype, item.tolist()) if hasattr(item, "dtype") else item
            for key, item in fields
        }
        for fields in (vars(layer).items() for layer in network.layers)
    ]
    return vars(network) | {"layers": layers}


def test_saving_loses_nothing_and_always_gives_the_same_bytes(tmp_path):
    for name in ("first", "second"):
        mofn.save_network(sample_network(), tmp_path / name)
    assert contents(mofn.load_network(tmp_path / "first")) == contents(sample_network())
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    assert np.load(tmp_path / "first")["W0"].shape == (5, 2)


def test_a_file_of_the_first_format_still_loads(root):
    frozen = mofn.load_network(root / "tests" / "fixtures" / "network-format-1.npz")
    assert contents(frozen) == contents(sample_network())


def test_a_file_of_the_second_format_still_loads(root):
    frozen = mofn.load_network(root / "tests" / "fixtures" / "network-format-2.npz")
    assert contents(frozen) == contents(network_with_missing_states())
    assert frozen.input_names[:6] == (
        *("fever", "fever=?"),
        *("season=winter", "season=?"),
        *("age>=30", "age=?"),
    )


def test_an_rbm_of_the_second_format_still_loads(root):
    frozen = mofn.load_network(root / "tests" / "fixtures" / "network-format-2-rbm.npz")
    assert contents(frozen) == contents(rbm_with_softmax_visible_units())


def test_a_file_of_the_third_format_still_loads(root):
    frozen = mofn.load_network(root / "tests" / "fixtures" / "network-format-3.npz")
    assert contents(frozen) == contents(network_with_attributes())
    assert frozen.input_names[3:] == ("temp>=36", "temp>38", "temp=?")


def test_a_network_reads_rows_as_its_inputs_are_declared():
    temperatures = [38, 38.1, -9, "n.d.", 99]
    rows = pd.DataFrame({"bread": ["x", *[None] * 4], "rating": "good", "temp": temperatures})
    with pytest.warns(mofn.MofnWarning, match="temp"):
        inputs = network_inputs(network_with_attributes(), rows)
    assert inputs[:, 0].tolist() == [1, 0, 0, 0, 0]
    assert inputs[:4, 3:].tolist() == [[1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 0, 1]]
    assert np.isnan(inputs[4, 3:]).all()
    assert network_inputs(network_with_attributes(), np.full((1, 6), np.nan))[0, 0] == 0
    kb = mofn.extract(network_with_attributes(), rows[:4], "m-of-n")
    declared = [(v.atoms, v.attributes) for v in network_with_attributes().variables]
    assert [(v.atoms, v.attributes) for v in kb.input_variables] == declared


@pytest.mark.usefixtures("linear_fit")
def test_no_rule_tells_a_blank_from_a_no_in_a_tick_box_of_the_second_format():
    layer = Layer([[0.0, 8.0], [0.0, 0.0]], [4.0, 0.0], "softmax")
    network = Network([layer], variables=[YesNo("bread", 0.3, missing=True)])
    kb = mofn.extract(network, {"bread": ["x", None, None] * 20}, positive="0")
    assert mofn.predict(kb, {"bread": ["x", "no", None]}).tolist() == ["1", "0", "0"]


def test_a_newer_format_is_written_only_for_what_is_new_in_it(tmp_path):
    networks = (sample_network(), network_with_missing_states(), rbm_with_softmax_visible_units())
    for network, version in zip((*networks, network_with_attributes()), (1, 2, 2, 3), strict=True):
        mofn.save_network(network, tmp_path / "n.npz")
        assert np.load(tmp_path / "n.npz")["format"] == version
        assert contents(mofn.load_network(tmp_path / "n.npz")) == contents(network)


def test_weights_and_biases_are_enough(tmp_path):
    np.savez_compressed(tmp_path / "n.npz", W0=np.ones((3, 2), int), b0=np.zeros((1, 2)))
    network = mofn.load_network(tmp_path / "n.npz")
    assert (network.input_names, network.layers[0].activation) == (("x0", "x1", "x2"), "sigmoid")


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"W1": np.ones((2, 2))}, "no array b1"),
        ({"W2": np.ones((2, 2)), "b2": np.ones(2)}, "no array W1"),
        ({"b0": np.array([0, np.inf])}, "NaN or infinity"),
        ({"format": 4}, "format 4.*upgrade"),
        ({"activations": ["relu", "relu"]}, "2 activations for 1 layers"),
        ({"inputs": np.array(["a", "b", None], object)}, "never loaded"),
        ({"variables": ["{"]}, "valid 'variables'"),
        ({"W0": np.zeros((10**6 + 1, 2), bool)}, "limit of 1,000,000 inputs"),
        ({"inputs": np.zeros(10**6 + 1, bool)}, "limit of 1,000,000 inputs"),
    ],
)
def test_a_bad_file_is_refused_with_its_name(tmp_path, extra, message):
    np.savez(tmp_path / "n.npz", **{"W0": np.ones((3, 2)), "b0": np.zeros(2), **extra})
    with pytest.raises(MofnError, match=rf"n\.npz: .*{message}"):
        mofn.load_network(tmp_path / "n.npz")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"a,b\n1,2\n", "not a network"),
        (pickle.dumps([1]), "is a pickle"),
        (b"version https://git-lfs.github.com/spec/v1", "LFS pointer"),
    ],
)
def test_other_files_are_named_for_what_they_are(tmp_path, data, message):
    (tmp_path / "model").write_bytes(data)
    with pytest.raises(MofnError, match=message):
        mofn.load_network(tmp_path / "model")


@pytest.mark.parametrize("descr", ["<f8", "|i1", "<U0"])
def test_an_array_past_the_limit_is_refused_before_it_is_unpacked(tmp_path, descr):
    header = io.BytesIO()
    shape = {"descr": descr, "fortran_order": False, "shape": (20_000, 20_000)}
    np.lib.format.write_array_header_1_0(header, shape)
    with zipfile.ZipFile(tmp_path / "n.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("W0.npy", header.getvalue() + bytes(10**7))
    load = mofn.load_network
    tracemalloc.start()
    with pytest.raises(mofn.LimitError, match="50,000,000 numbers"):
        load(tmp_path / "n.npz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


def test_a_damaged_file_raises_only_our_own_error(tmp_path):
    path, rng = tmp_path / "n.npz", random.Random(0)
    mofn.save_network(sample_network(), path)
    whole, refused = path.read_bytes(), 0
    for _ in range(150):
        start = rng.randrange(len(whole))
        path.write_bytes(
            whole[:start] + rng.randbytes(4) + whole[start + rng.choice([4, 4, 900]) :]
        )
        try:
            mofn.load_network(path)
        except MofnError:
            refused += 1
    assert refused > 100


def test_a_live_model_can_be_saved(tmp_path):
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression().fit([[0], [1]], ["no", "yes"])
    mofn.save_network(model, tmp_path / "n.npz")
    (answers,) = mofn.load_network(tmp_path / "n.npz").forward([[1]])
    assert answers == pytest.approx(model.predict_proba([[1]]))


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"activation": ["relu"]}, "'activation', which mofn does not read.*'activations'"),
        ({"classes": ["a", "b"]}, "no classifier.*softmax as activation="),
    ],
)
def test_an_array_that_has_no_effect_is_pointed_out(tmp_path, extra, message):
    np.savez(tmp_path / "n.npz", W0=np.ones((3, 2)), b0=np.ones(2), **extra)
    with pytest.warns(mofn.MofnWarning, match=message):
        mofn.load_network(tmp_path / "n.npz")
