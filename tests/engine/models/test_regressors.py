"""`extract` and `score` on models that give a number or a grade."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor

import mofn

pytestmark = [
    pytest.mark.usefixtures("linear_fit"),
    pytest.mark.filterwarnings("error::mofn.MofnWarning"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]

RANDOM = np.random.default_rng(0)
X, NEW = (pd.DataFrame(RANDOM.normal(size=(400, 3)).astype("f4"), columns=[*"abc"]) for _ in "12")
PRICE = (3 * X["a"] - X["b"] + RANDOM.normal(0, 0.3, len(X))).rename("price")
GRADES = np.array(["low", "middle", "high"])[np.digitize(PRICE, [-1.5, 1.5])]


def rules(model, **options):
    return mofn.extract(model, X, max_literals=10, profiles=0, **options)


def means(kb):
    return mofn.infer_table(kb, NEW).to_numpy() @ kb.output_variables[0].numbers


def boosting(library, name, **options):
    model = getattr(pytest.importorskip(library), name)(n_estimators=20, n_jobs=1, **options)
    return model.fit(X, PRICE)


def in_onnx(model, path):
    rows = X.to_numpy()
    converted = pytest.importorskip("skl2onnx").to_onnx(model.fit(rows, PRICE), rows[:1])
    (path / "m.onnx").write_bytes(converted.SerializeToString())
    return path / "m.onnx", model.predict(NEW.to_numpy())


def live(model):
    return model, model.predict(NEW)


def saved(booster, path):
    booster.save_model(path)
    return path, booster.predict(NEW)


REGRESSORS = {
    "linear": lambda _: live(LinearRegression().fit(X, PRICE)),
    "boosting": lambda _: live(HistGradientBoostingRegressor(max_iter=20).fit(X, PRICE)),
    "xgboost": lambda _: live(boosting("xgboost", "XGBRegressor")),
    "lightgbm": lambda _: live(boosting("lightgbm", "LGBMRegressor", verbose=-1)),
    "xgboost file": lambda path: saved(boosting("xgboost", "XGBRegressor"), path / "m.json"),
    "lightgbm file": lambda path: saved(
        boosting("lightgbm", "LGBMRegressor", verbose=-1).booster_, path / "m.txt"
    ),
    "onnx linear": lambda path: in_onnx(LinearRegression(), path),
    "onnx neighbours": lambda path: in_onnx(KNeighborsRegressor(), path),
    "onnx network": lambda path: in_onnx(
        MLPRegressor(hidden_layer_sizes=[4], solver="lbfgs", random_state=0), path
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", REGRESSORS)
def test_a_regressor_needs_no_option_and_its_fidelity_is_r2(kind, tmp_path):
    model, theirs = REGRESSORS[kind](tmp_path)
    kb = rules(model)
    r2 = r2_score(theirs, means(kb))
    assert mofn.score(kb, NEW, network=model).fidelity == pytest.approx(r2, abs=1e-4)
    assert r2 > 0.9


def test_labels_name_the_number_and_show_the_models_own_r2():
    model = LinearRegression().fit(X, PRICE)
    kb = rules(model.predict, target=PRICE)
    assert kb.output_variables[0].name == "price"
    assert f"own R² against 'price' is {model.score(X, PRICE):.3f}" in mofn.dumps(kb)


def test_a_networks_one_output_is_said_to_be_a_logit_until_that_is_overruled():
    torch = pytest.importorskip("torch")
    net = torch.nn.Linear(3, 1)
    net.load_state_dict({"weight": torch.tensor([[3.0, -1, 0]]), "bias": torch.zeros(1)})
    assert "taken for a logit. For a number, give ordered=True" in mofn.dumps(rules(net))
    assert "taken for a logit" in mofn.dumps(rules(net, target=PRICE.round().clip(0, 5)))
    assert "taken for" not in mofn.dumps(rules(net, ordered=False))
    for told in ({"ordered": True}, {"target": PRICE}):
        kb = rules(net, **told)
        assert r2_score(3 * NEW["a"] - NEW["b"], means(kb)) > 0.9
        assert mofn.score(kb, NEW, network=net).fidelity > 0.9


def test_nothing_is_assumed_of_a_booster_that_states_its_objective():
    model = pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1)
    assert "taken for" not in mofn.dumps(rules(model.fit(X, PRICE > 0).booster_))


def test_a_converted_networks_number_can_be_overruled(tmp_path):
    path, _ = REGRESSORS["onnx network"](tmp_path)
    assert "taken for a number. For a logit, give ordered=False" in mofn.dumps(rules(path))
    assert rules(path, ordered=False).outputs == ("class=0", "class=1")


def test_a_function_between_0_and_1_is_a_number_when_that_is_said():
    def share(rows):
        return rows["a"].clip(0, 1)

    assert r2_score(share(NEW), means(rules(share, ordered=True, validation=NEW))) > 0.95


def test_a_classifiers_classes_can_be_put_in_order():
    model = LogisticRegression().fit(X, GRADES)
    kb = rules(model, ordered=["low", "middle", "high"])
    assert (len(kb.rules), kb.outputs) == (1, ("class=low", "class=middle", "class=high"))
    agreement = np.mean(mofn.predict(kb, NEW) == model.predict(NEW))
    assert mofn.score(kb, NEW, network=model).fidelity == agreement > 0.85


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (LogisticRegression().fit(X, GRADES), {"ordered": True}, "no order of their own"),
        (LogisticRegression().fit(X, GRADES), {"ordered": ["low", "high"]}, "'middle'"),
        (lambda t: t > 0, {"ordered": True}, "Independent labels have no order"),
        (lambda t: 0 * t["a"] + 0.5, {"ordered": True}, "same number for every row"),
        (LinearRegression().fit(X, PRICE), {"method": "m-of-n"}, "dense network"),
    ],
)
def test_what_has_no_order_is_refused(model, options, message):
    with pytest.raises(mofn.MofnError, match=message):
        mofn.extract(model, X, **options)
