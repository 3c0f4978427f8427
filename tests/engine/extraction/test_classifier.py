"""`extract` on classifiers, against networks whose concept is known."""

import json
import re
import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mofn
from mofn import Layer, Network
from mofn.kb.formula import literals

pytestmark = pytest.mark.filterwarnings("error")


def coins(rows, inputs, seed=0):
    return np.random.default_rng(seed).integers(0, 2, (rows, inputs)).astype(float)


def two_classes(weights, bias):
    """An output layer that says 1 where `inputs @ weights + bias` is positive."""
    weights = np.asarray(weights, float)
    return Layer(np.column_stack([0 * weights, weights]), np.array([0.0, bias]), "softmax")


def random_network(sizes, activation="sigmoid", seed=0):
    random = np.random.default_rng(seed)
    shapes = zip(sizes, sizes[1:], [activation] * (len(sizes) - 2) + ["softmax"], strict=False)
    layers = []
    for below, units, kind in shapes:
        weights = random.normal(0, 3, (below, units)) * (random.random((below, units)) < 0.6)
        layers.append(Layer(weights, -weights.sum(axis=0) / 2, kind))
    return Network(layers)


def fidelity(kb, network, rows, hard=False):
    answers = np.array(network.class_names)[network.forward(rows)[-1].argmax(axis=1)]
    return np.mean(mofn.predict(kb, rows, hard=hard) == answers)


def atoms_of(kb):
    return {atom for rule in kb.rules for atom in rule.atoms}


def reported(kb):
    found = re.search(r"Fidelity (\S+) \((\S+) read hard\) on (.+) that the fit", mofn.dumps(kb))
    return float(found[1]), float(found[2]), found[3]


@pytest.fixture(scope="module")
def tangled():
    return random_network([14, 3, 3])


@pytest.fixture(scope="module")
def short(tangled):
    return mofn.extract(tangled, coins(1000, 14), max_literals=8)


@pytest.fixture(scope="module")
def unasked(tangled):
    return mofn.extract(tangled, coins(1000, 14))


def test_a_planted_threshold_comes_back_as_it_is_even_without_rows():
    network = Network([two_classes([4.2, 3.9, -4, 4.1, 3.8, 0.1, -0.2, 0], -6)])
    kb = mofn.extract(network, positive=1)
    [rule] = kb.rules
    planted = mofn.loads("a <-> 3 of {x0, x1, ~x2, x3, x4}").rules[0]
    assert (rule.key, rule.body) == ("class=1", planted.body)
    assert rule.confidence == pytest.approx(4, rel=0.25)
    assert reported(kb) == (1, 1, "1,000 made-up rows")


def test_a_disjunction_of_conjunctions_comes_back_without_a_threshold():
    # The first two inputs say which of the next four is the answer.
    weights = np.zeros((8, 4))
    for unit, address in enumerate(product([-1, 1], repeat=2)):
        weights[[0, 1, 2 + unit], unit] = *address, 1
    hidden = Layer(10 * weights, 10 * (0.5 - (weights > 0).sum(axis=0)))
    network = Network([hidden, two_classes([10] * 4, -5)])
    kb = mofn.extract(network, coins(500, 8))
    assert fidelity(kb, network, np.array(list(product([0.0, 1], repeat=8))), hard=True) == 1
    assert kb.literal_count <= 16
    assert " of " not in "".join(map(repr, kb.rules))


def test_a_weight_is_used_where_the_concept_needs_it():
    network = Network([two_classes([8, 4, 4, 4], -10)])
    [rule] = mofn.extract(network).rules
    assert (rule.m, rule.weights) == (3, (2, 1, 1, 1))


def test_units_that_do_nothing_leave_no_rule():
    weights = np.column_stack([[9, 9, 0, 0], [0, 0, 5, -5], [1, 1, 1, 1]])
    hidden = Layer(weights, np.array([-13.5, 0, -40]))
    kb = mofn.extract(Network([hidden, two_classes([10, 0.01, 5], -5)]))
    assert (len(kb), kb.literal_count, atoms_of(kb)) == (1, 2, {"x0", "x1"})


@pytest.mark.parametrize(
    "limits",
    [
        {"max_literals": 1},
        {"max_literals": 15, "max_weight": 1},
        {"max_literals": 20, "max_rule_literals": 3, "max_weight": 2},
    ],
)
@pytest.mark.slow
def test_limits_hold(tangled, limits):
    kb = mofn.extract(tangled, coins(40, 14), **limits)
    assert 0 < kb.literal_count <= limits["max_literals"]
    for rule in kb.rules:
        assert len([*literals(rule.formula)]) <= limits.get("max_rule_literals", 99)
        assert max(rule.weights, default=1) <= limits.get("max_weight", 3)


def test_the_same_seed_gives_the_same_file(tangled, short):
    assert mofn.dumps(mofn.extract(tangled, coins(1000, 14), max_literals=8)) == mofn.dumps(short)
    assert mofn.loads(mofn.dumps(short)) == short


@pytest.mark.slow
def test_without_a_budget_the_base_is_faithful_as_logic_too(tangled, unasked):
    fresh = coins(4000, 14, seed=1)
    graded = fidelity(unasked, tangled, fresh)
    assert graded > 0.88
    assert fidelity(unasked, tangled, fresh, hard=True) > graded - 0.03
    assert unasked.literal_count < 60


def test_the_reported_fidelity_is_that_of_the_saved_rules_on_unseen_rows(tangled, short):
    graded, hard, which = reported(short)
    saved, fresh = mofn.loads(mofn.dumps(short)), coins(4000, 14, seed=1)
    assert which == "150 rows"
    assert (graded, hard) == pytest.approx(
        [fidelity(saved, tangled, fresh, h) for h in (False, True)], abs=0.06
    )


def test_most_values_of_a_category_become_the_negated_rest():
    names = [f"sky={value}" for value in "abcde"] + ["wind"]
    network = Network([two_classes([6, 6, 6, 6, 0, 6], -9)], inputs=names)
    random = np.random.default_rng(0)
    rows = np.column_stack([np.eye(5)[random.integers(0, 5, 300)], coins(300, 1)])
    kb = mofn.extract(network, rows)
    assert (kb.literal_count, atoms_of(kb)) == (2, {"sky=e", "wind"})
    assert fidelity(kb, network, rows) == 1


def test_a_cut_that_another_implies_is_left_out():
    network = Network([two_classes([2, 6, 8], -13)], inputs=["age>=30", "age>=45", "smoker"])
    ages = np.random.default_rng(0).integers(15, 70, 300)
    kb = mofn.extract(network, np.column_stack([ages >= 30, ages >= 45, coins(300, 1)]))
    assert (kb.literal_count, atoms_of(kb)) == (2, {"age>=45", "smoker"})


def test_measurements_get_round_cuts_where_the_network_turns():
    hidden = Layer(np.diag([5.0, -400.0, 0.0]), np.array([-5 * 44.9, 400 * 0.301, 0]))
    network = Network([hidden, two_classes([10, 10, 0], -15)], inputs=["age", "dose", "noise"])
    rows = np.random.default_rng(0).uniform([20, 0, -5], [80, 1, 5], (600, 3))
    kb = mofn.extract(network, rows)
    assert atoms_of(kb) == {"age>=45", "dose>=0.3"}
    assert fidelity(kb, network, rows) > 0.98


def test_a_scikit_learn_pipeline_on_real_measurements():
    wine = load_wine(as_frame=True)
    model = make_pipeline(StandardScaler(), MLPClassifier(8, solver="lbfgs", random_state=0))
    with warnings.catch_warnings(action="ignore"):
        model.fit(wine.data[::2], wine.target[::2])
    kb = mofn.extract(model, wine.data[::2], max_literals=15)
    theirs = model.predict(wine.data[1::2]).astype(str)
    assert np.mean(mofn.predict(kb, wine.data[1::2]) == theirs) > 0.85
    cuts = [float(atom.partition(">=")[2]) for atom in atoms_of(kb) if ">=" in atom]
    assert cuts == [float(f"{cut:.3g}") for cut in cuts]


@pytest.mark.parametrize(
    ("activation", "sizes"),
    [("relu", [8, 5, 4, 2]), ("tanh", [8, 4, 2]), ("leaky_relu", [8, 4, 2])],
)
@pytest.mark.slow
def test_other_activations_and_depths(activation, sizes):
    network, rows = random_network(sizes, activation, seed=3), coins(2000, 8)
    assert 0.2 < network.forward(rows)[-1].argmax(axis=1).mean() < 0.8
    assert fidelity(mofn.extract(network, rows[:40], max_literals=24), network, rows) > 0.88


@pytest.mark.usefixtures("linear_fit")
def test_many_classes():
    codes = np.array(list(product([-1.0, 1.0], repeat=4))).T
    network = Network([Layer(4 * codes, -2 * codes.sum(axis=0), "softmax")])
    kb = mofn.extract(network, coins(50, 4), max_literals=64, max_weight=1)
    assert fidelity(kb, network, (codes.T + 1) / 2) == 1


def test_a_network_that_always_gives_one_answer():
    network = Network([two_classes([0.1, 0.1], 9)])
    with pytest.warns(mofn.MofnWarning, match="answers '1' for every row"):
        kb = mofn.extract(network, coins(30, 2))
    assert kb.literal_count == 0
    assert set(mofn.predict(kb, coins(9, 2))) == {"1"}


def test_few_rows_with_gaps_are_reported_on_as_made_up():
    rows = pd.DataFrame({"a": [1, 0, None, 1, 1], "b": [1, 1, 0, 0, None], "c": np.nan})
    kb = mofn.extract(Network([two_classes([6, 6, 0], -8)], inputs=["a", "b", "c"]), rows)
    assert atoms_of(kb) == {"a", "b"}
    assert reported(kb)[::2] == (1, "1,000 made-up rows")


def test_a_named_unit_keeps_its_name_and_meaning():
    weights = np.array([[8.0, 0], [8, 0], [0, 8], [0, 8]])
    hidden = Layer(weights, np.array([-12.0, -4]), names=["both", "either"])
    kb = mofn.extract(Network([hidden, two_classes([8, 8], -12)]))
    planted = mofn.loads("both <-> x0 & x1\neither <-> x2 | x3")
    assert {r.key: r.body for r in planted.rules}.items() <= {
        r.key: r.body for r in kb.rules
    }.items()


def half_hidden_gap(kb, network, rows):
    order = np.random.default_rng(1).random(rows.shape).argsort(axis=1)
    confidences = mofn.infer_table(kb, np.where(order < rows.shape[1] // 2, np.nan, rows)).values
    hits = confidences.argmax(axis=1) == network.forward(rows)[-1].argmax(axis=1)
    return confidences.max(axis=1).mean() - hits.mean()


@pytest.mark.usefixtures("linear_fit")
def test_independent_inputs_give_a_confidence_near_the_hit_rate():
    network, rows = random_network([10, 3]), coins(3000, 10)
    assert abs(half_hidden_gap(mofn.extract(network, rows[:300]), network, rows[300:])) < 0.07


def test_an_unsure_network_gives_unsure_rules():
    network, rows = Network([two_classes([0.6] * 3, -0.9)]), coins(200, 3)
    confidences = mofn.infer_table(mofn.extract(network, rows), rows).to_numpy()
    assert confidences == pytest.approx(network.forward(rows)[-1], abs=0.11)


@pytest.mark.parametrize("seed", range(3))
def test_monks_second_problem_is_solved_without_a_flag(data, seed):
    kb = mofn.learn(data / "tables" / "monks-2-train.csv", target="class", seed=seed)
    test = pd.read_csv(data / "tables" / "monks-2-test.csv")
    assert list(mofn.predict(kb, test)) == list(test["class"].astype(str))
    assert kb.literal_count == 12


def test_exactly_two_of_six_can_be_read(data):
    kb = mofn.learn(data / "tables" / "monks-2-train.csv", "class", categories="all")
    test = pd.read_csv(data / "tables" / "monks-2-test.csv")
    assert list(mofn.predict(kb, test)) == list(test["class"].astype(str))
    firsts = ", ".join(f"a{column}=1" for column in range(1, 7))
    assert all(f"{m} of {{{firsts}}}" in str(kb.rules[0]) for m in (2, 3))
    assert kb.literal_count == 12


def test_a_crisp_but_rare_class_keeps_its_rule():
    weights = np.column_stack([np.zeros(10), [12.0] * 8 + [0, 0]])
    net = mofn.Network([mofn.Layer(weights, np.array([0, -90.0]), "softmax")])
    rows = np.random.default_rng(0).integers(0, 2, (5000, 10))
    kb = mofn.extract(net, rows)
    every = np.arange(1024)[:, None] >> np.arange(10) & 1
    assert list(mofn.predict(kb, every) == "1") == list(every[:, :8].all(axis=1))


def test_the_published_fidelity_holds(data):
    agreements = []
    for folder in sorted((data / "fidelity").iterdir()):
        network, rows = mofn.load_network(folder / "network.npz"), np.load(folder / "rows.npz")
        budget = json.loads((folder / "peers.json").read_text())["budget"]
        kb = mofn.extract(network, rows["X_train"], max_literals=budget, profiles=0)
        assert kb.literal_count <= budget
        agreements.append(fidelity(kb, network, rows["X_test"]))
    assert np.mean(agreements) > 0.97  # one seed's; a row of the smallest case moves it by 0.004
