"""Floors a little under the published quality of the fit, on a few tables of each benchmark.

Another processor's rounding acts on a fit as another seed does, so the floors allow for that.
"""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split

import mofn

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::mofn.MofnWarning")]


def learnt(folder, **options):
    kb = mofn.learn(folder / "train.csv", "last", holdout=0, **options)
    return kb, json.loads((folder / "peers.json").read_text())["peers"]


def gain_kept(kb, rows, none, best):
    return (none["log_loss"] - mofn.score(kb, rows).log_loss) / (
        none["log_loss"] - best["log_loss"]
    )


@pytest.mark.parametrize(
    ("name", "gain", "accuracy", "literals"),
    [
        ("car", 1.0, 0.96, 110),
        ("hypothyroid", 0.96, 0.99, 25),
        ("kr-vs-kp", 0.94, 0.975, 50),
        ("pendigits", 0.96, 0.955, 220),
        ("vowel", 0.86, 0.76, 370),
    ],
)
def test_many_or_small_classes_by_default(data, name, gain, accuracy, literals):
    kb, peers = learnt(data / "classes" / name, profiles=0)
    test = pd.read_csv(data / "classes" / name / "test.csv")
    assert gain_kept(kb, test, peers["commonest_class"], peers["best"]) > gain
    assert mofn.score(kb, test).accuracy > accuracy
    assert kb.literal_count <= literals


@pytest.mark.parametrize(("name", "gain"), [("adult", 0.86), ("heart", 0.98), ("spam", 0.85)])
def test_risk_scores_of_ten_literals(data, name, gain):
    kb, peers = learnt(data / "real" / name, max_literals=10, profiles=0, gaps="unknown")
    test = pd.read_csv(data / "real" / name / "test.csv")
    assert gain_kept(kb, test, peers["commonest_class"], peers["boosting"]) > gain
    assert kb.literal_count <= 10


@pytest.mark.parametrize(("name", "share"), [("abalone", 0.9), ("cal-housing", 0.8)])
def test_measurements_from_twenty_literals(data, name, share):
    kb, peers = learnt(data / "numbers" / name, max_literals=20, profiles=0)
    test = pd.read_csv(data / "numbers" / name / "test.csv")
    assert mofn.score(kb, test).r2 > share * peers["best"]["r2"]


def test_three_hundred_literals_follow_a_network_on_mnist(data):
    network = mofn.load_network(data / "models/mlp-mnist/robust_model_sigmoid_linear.onnx")
    images = np.load(data / "mnist.npz")["X"] > 127
    kb = mofn.extract(network, images[:20_000], max_literals=300, profiles=0)
    assert mofn.score(kb, images[60_000:], network=network).fidelity > 0.895


@pytest.mark.parametrize(
    ("load", "accuracy"),
    [(datasets.load_wine, 0.9), (datasets.load_breast_cancer, 0.92), (datasets.load_digits, 0.91)],
)
def test_scikit_learns_bundled_tables(load, accuracy):
    table = load(as_frame=True).frame
    train, test = train_test_split(table, stratify=table.target, random_state=0)
    kb = mofn.learn(train, "target", numbers="all", holdout=0, profiles=0)
    assert mofn.score(kb, test).accuracy > accuracy


def test_bodies_hold_where_their_classes_win_on_a_noisy_table(data):
    kb, _ = learnt(data / "real" / "contraception", max_literals=24, profiles=0)
    rows = pd.read_csv(data / "real" / "contraception" / "test.csv").iloc[:, :-1]
    bodies = [mofn.Rule(f"holds_{rule.key[-1]}", rule.formula) for rule in kb]
    holds = mofn.infer_table(mofn.KnowledgeBase([*bodies, *kb.input_variables]), rows) > 0.5
    wins = mofn.predict(kb, rows)[:, None] == [rule.key[-1] for rule in kb]
    assert f1_score(wins, holds, average="macro") > 0.72
