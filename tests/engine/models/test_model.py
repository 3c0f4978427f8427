from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import mofn
from mofn.engine.models.diagnosis import warn_of_misuse
from mofn.engine.models.model import as_model
from mofn.engine.models.sources import open_source

pytestmark = [
    pytest.mark.filterwarnings("error::mofn.MofnWarning"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]

X, Y = load_iris(return_X_y=True, as_frame=True)
LABELS = np.column_stack([Y == 0, X.iloc[:, 0] > 5.5, X.iloc[:, 1] > 3]).astype(int)


def opened(given, rows, **options):
    return as_model(open_source(given), rows, **options)


def chances(given, rows, **options):
    model = opened(given, rows, **options)
    return (expit if model.multilabel else np.exp)(model(model.own))


def near(expected):
    return pytest.approx(np.asarray(expected), abs=1e-4)


def mlp():
    return MLPClassifier([8], solver="lbfgs", alpha=1, max_iter=60, random_state=0)


@pytest.fixture
def mixed():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "petal size": X.iloc[:, 2].mask(random.random(150) < 0.2),
            "colour": pd.Categorical(random.choice(["red", "blue", None], 150)),
            "count": random.integers(0, 5, 150),
        }
    )


def test_an_estimator_gets_its_own_columns_with_their_dtypes_and_gaps(mixed):
    boosting = HistGradientBoostingClassifier(max_iter=5).fit(mixed, Y)
    rows = mixed.iloc[:, ::-1].assign(note="x")
    assert chances(boosting, rows) == near(boosting.predict_proba(mixed))


@pytest.mark.parametrize(
    ("library", "name", "options"),
    [
        ("lightgbm", "LGBMClassifier", {"verbose": -1}),
        ("xgboost", "XGBClassifier", {"enable_categorical": True}),
    ],
)
def test_other_libraries_boosting_is_called_as_it_was_fitted(mixed, library, name, options):
    make = getattr(pytest.importorskip(library), name)
    for rows in (mixed, X.to_numpy()):
        boosting = make(n_estimators=3, n_jobs=1, **options).fit(rows, Y)
        booster = boosting.booster_ if library == "lightgbm" else boosting.get_booster()
        for given in (boosting, booster):
            assert chances(given, rows) == near(boosting.predict_proba(rows))


@pytest.mark.parametrize(
    ("library", "wrapper", "classifying", "regressing"),
    [
        ("lightgbm", "Dataset", "multiclass", "regression"),
        ("xgboost", "DMatrix", "multi:softmax", "reg:squarederror"),
    ],
)
def test_a_booster_knows_its_columns_and_its_task(library, wrapper, classifying, regressing):
    library = pytest.importorskip(library)
    rows, quiet = getattr(library, wrapper)(X, Y), {"nthread": 1, "verbosity": 0}
    booster = library.train({"objective": classifying, "num_class": 3} | quiet, rows, 9)
    assert (chances(booster, X.iloc[:, ::-1]).argmax(axis=1) == Y).mean() > 0.95
    assert opened(library.train({"objective": regressing} | quiet, rows, 2), X).is_regressor


@pytest.mark.parametrize("suffix", [".txt", ".json"])
def test_a_saved_booster_takes_the_plain_cells_of_a_table_file(mixed, suffix, tmp_path):
    mixed["colour"] = mixed["colour"].cat.reorder_categories(["red", "blue"])
    mixed = mixed.assign(count=pd.Categorical(3 * mixed["count"]), big=X.iloc[:, 0] > 6)
    labels = (mixed["colour"] == "red") + 1 * ((mixed["count"] == 6) & mixed["big"])
    if suffix == ".txt":
        make = partial(pytest.importorskip("lightgbm").LGBMClassifier, verbose=-1)
        model = make(objective="multiclassova", min_child_samples=2, min_data_per_group=2)
        model.fit(mixed, labels).booster_.save_model(path := tmp_path / "m.txt")
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    else:
        make = partial(pytest.importorskip("xgboost").XGBClassifier, enable_categorical=True)
        model = make(n_estimators=9, early_stopping_rounds=1, learning_rate=0.9)
        model.fit(mixed, labels, eval_set=[(mixed, labels[::-1])], verbose=False)
        model.save_model(path := tmp_path / f"m{suffix}")
    mixed.iloc[:, ::-1].to_csv(tmp_path / "rows.csv", index=False)
    expected = model.predict_proba(mixed)
    found = chances(path, mofn.read_table(tmp_path / "rows.csv"))
    assert found == near(expected / expected.sum(axis=1, keepdims=True))
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(mofn.MofnError, match="damaged, or not a model of XGBoost or LightGBM"):
        open_source(path)


def test_a_rare_answer_is_a_class_and_a_lone_row_may_be_squeezed():
    rows = np.arange(4097)[:, None]
    found = chances(lambda x: (x % 2 + 2.0 * (x == 1)).squeeze(), rows)
    assert found.argmax(axis=1)[[0, 1, 3, -1]].tolist() == [0, 2, 1, 0]


def test_an_imputer_fills_the_gaps_itself(mixed):
    steps = make_column_transformer(
        (SimpleImputer(strategy="constant", fill_value=9), ["petal size"]),
        (OneHotEncoder(), ["colour"]),
    )
    pipeline = make_pipeline(steps, LogisticRegression()).fit(mixed, Y)
    assert chances(pipeline, mixed) == near(pipeline.predict_proba(mixed))
    assert opened(pipeline, mixed).source.network is not None


def test_only_the_gaps_that_a_model_cannot_take_are_filled():
    rows = pd.DataFrame({"a": [0.1, np.nan, 0.3, 0.2], "b": [np.nan, 0, 0, 0]})
    with pytest.warns(mofn.MofnWarning, match="gaps in 'a', so"):
        found = chances(lambda t: t["a"] + t["b"].fillna(0.5), rows)
    assert found[:, 1] == near([0.6, 0.2, 0.3, 0.2])


def test_a_function_gets_rows_in_the_form_that_they_were_given():
    images = np.random.default_rng(0).integers(0, 9, (5, 2, 3), np.uint8)
    assert chances(lambda x: x[:, 1, 2] / 10, images)[:, 1] == near(images[:, 1, 2] / 10)
    counts = sparse.csr_array(images[:, 0])
    assert chances(lambda x: x.toarray()[:, 0] / 10, counts)[:, 1] == near(images[:, 0, 0] / 10)
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame({"a": [1, None, 3]})
    assert chances(lambda t: t["a"].fill_null(9) / 10, frame)[:, 1] == near([0.1, 0.9, 0.3])


def test_a_model_without_probabilities_gives_its_answers():
    machine = LinearSVC().fit(X, np.array(["c", "a", "b"])[Y])
    for given in (machine, machine.predict):
        model = opened(given, X)
        assert np.take(model.classes, model(model.own).argmax(axis=1)).tolist() == list(
            machine.predict(X)
        )


@pytest.mark.parametrize(
    "estimator", [mlp(), RandomForestClassifier(5), OneVsRestClassifier(LogisticRegression())]
)
def test_several_labels_are_told_from_competing_classes(estimator):
    model = opened(estimator.fit(X, LABELS), X)
    assert model.multilabel
    assert np.array_equal(model(model.own) > 0, estimator.predict(X))


def test_bare_logits_compete_unless_they_are_said_to_be_labels():
    logits = X.to_numpy()[:, :2] - 4
    assert chances(lambda t: t.to_numpy()[:, :2] - 4, X) == near(softmax(logits, axis=1))
    assert chances(lambda t: t.to_numpy()[:, :2] - 4, X, multilabel=True) == near(expit(logits))


def test_every_form_of_preprocessing_gives_the_model_its_own_units():
    scaler = StandardScaler().fit(X)
    network = mlp().fit(scaler.transform(X), Y)
    expected = network.predict_proba(scaler.transform(X))
    pairs = dict(zip(X.columns, zip(scaler.mean_, scaler.scale_, strict=True), strict=True))
    for preprocess in (scaler, scaler.transform, pairs, "standardise"):
        for given in (network, open_source(network).network):
            assert chances(given, X, preprocess=preprocess) == near(expected)
    assert chances(network, X.iloc[:, ::-1], preprocess=scaler) == near(expected)


def test_a_module_with_embeddings_takes_several_inputs():
    torch = pytest.importorskip("torch")

    class Tabular(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.top = torch.nn.Embedding(3, 4), torch.nn.Linear(4, 1)
            self.dropout = torch.nn.Dropout()

        def forward(self, codes, numbers):
            return 9 * self.top(self.dropout(self.table(codes) + numbers))[:, 0]

    torch.manual_seed(0)
    module = Tabular()
    found = chances(module, X.assign(code=Y), preprocess=lambda t: (t["code"], t[X.columns]))
    assert module.training
    logits = module.eval()(torch.tensor(Y.to_numpy()), torch.tensor(X.to_numpy("f4")))
    assert found[:, 1] == near(logits.sigmoid().detach())


def test_weights_are_given_up_if_real_rows_show_that_they_are_not_the_model():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Linear(4, 3))
    module.register_forward_pre_hook(lambda _, given: (given[0].clamp(max=500),))
    assert opened(module, X).source.network is not None
    assert "own answers differ" in str(opened(module, 1000 * X).source.unread)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_keras_model_gets_flat_rows_in_its_own_shape(keras):
    layers = [keras.Input([2, 2]), keras.layers.Conv1D(3, 2, activation="gelu")]
    model = keras.Sequential([*layers, keras.layers.Flatten(), keras.layers.Softmax()])
    assert chances(model, X) == near(model.predict_on_batch(X.to_numpy().reshape(-1, 2, 2)))


def test_any_onnx_graph_is_run_whatever_its_batch_size(tmp_path):
    onnx = pytest.importorskip("onnx")
    graph = "g (float[4, 4] x) => (float[4, 4] y) { h = Sin(x) y = Add(h, x) }"
    header = '<ir_version: 8, opset_import: ["" : 17]>'
    onnx.save(onnx.parser.parse_model(header + graph), tmp_path / "m.onnx")
    assert chances(tmp_path / "m.onnx", X) == near(softmax(np.sin(X) + X, axis=1))


def test_a_converted_pipeline_takes_its_columns_by_name(tmp_path):
    convert = pytest.importorskip("skl2onnx").to_onnx
    rows = X.astype("f4").assign(colour=np.array(["red", "blue"], object)[Y % 2])
    steps = make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough")
    forest = make_pipeline(steps, RandomForestClassifier(3, random_state=0))
    forest.fit(rows, np.array(["c", "a", "b"])[Y])
    (tmp_path / "m.onnx").write_bytes(convert(forest, rows).SerializeToString())
    assert opened(tmp_path / "m.onnx", rows).classes == ("a", "b", "c")
    assert chances(tmp_path / "m.onnx", rows.iloc[:, ::-1]) == near(forest.predict_proba(rows))
    assert "note" not in opened(tmp_path / "m.onnx", rows.assign(note=Y)).rows


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (LinearRegression().fit(X, LABELS), {}, "several numbers"),
        (LinearRegression().fit(X, Y), {"classes": ["a", "b"]}, "has no classes"),
        (LogisticRegression(), {}, "not fitted"),
        (lambda t: ["a", None] * 75, {}, "no answer for some rows"),
        (42, {}, "not the type int"),
        (lambda t: t["absent"], {}, "The model failed on the rows, with KeyError"),
        (lambda t: np.ones((len(t), 2, 3)), {}, "several heads"),
        (lambda t: np.ones(3), {}, r"shape \(3,\) for 150 rows"),
        (lambda t: t, {"classes": ["a", "b"]}, "classes needs 4 different names"),
        (lambda t: t, {"preprocess": 3}, "preprocess must be"),
        (lambda t: t, {"preprocess": {"age": (1, 2)}}, "no column for the input 'age'"),
        (lambda t: t, {"preprocess": {X.columns[0]: (1, 0)}}, "must be above 0"),
    ],
)
def test_what_cannot_be_used_is_refused_with_its_cause(given, options, message):
    with pytest.raises(mofn.MofnError, match=message):
        opened(given, X, **options)


def test_raw_rows_for_a_network_of_standardised_ones_get_a_warning():
    network = mlp().fit(StandardScaler().fit_transform(X), Y)
    for rows in (X, 100 * (X - X.mean())):
        with pytest.warns(mofn.MofnWarning, match="preprocess="):
            warn_of_misuse(opened(network, rows))
    warn_of_misuse(opened(network, X, preprocess="standardise"))
    warn_of_misuse(opened(mlp().fit(X, Y), X))


def test_one_output_that_does_not_look_like_log_odds_gets_a_warning():
    with pytest.warns(mofn.MofnWarning, match="from 43 to 79.*regression"):
        warn_of_misuse(opened(lambda t: 10 * t.iloc[:, 0], X))
    warn_of_misuse(opened(lambda t: 3 * t.iloc[:, 0] - 17, X))


def test_only_a_network_that_had_one_linear_unit_may_give_a_number():
    weights = np.arange(8.0).reshape(4, 2) * [0, 1]
    one = opened(mofn.Network([mofn.Layer(weights[:, 1:], [3], "linear")]), X, is_number=True)
    assert one(one.own) == near(X @ weights[:, 1:] + 3)
    two = opened(mofn.Network([mofn.Layer(weights, [0, 3], "softmax")]), X, is_number=True)
    assert two.classes == ("0", "1")
