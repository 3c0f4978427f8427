"""Two properties of every model: we read its own answers, and it sees only the user's own cells."""

import pickle
import warnings
from collections import Counter
from decimal import Decimal
from functools import partial
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble, linear_model, model_selection, multiclass, neighbors, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.tree import DecisionTreeClassifier

import mofn
from mofn.engine.models.model import as_model
from mofn.engine.models.sources import open_source

pytestmark = [
    pytest.mark.usefixtures("linear_fit"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.filterwarnings("ignore::FutureWarning"),
    pytest.mark.filterwarnings("ignore:X does not have valid feature names"),
]

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(240, 3)).astype("f4").round(2)
SIGNAL = X[:, 0] + RANDOM.normal(0, 0.5, len(X))


def boosting(library, name, **options):
    return lambda: getattr(pytest.importorskip(library), name)(
        n_estimators=8, n_jobs=1, verbosity=0 if library == "xgboost" else -1, **options
    )


logistic = linear_model.LogisticRegression
at_threshold = partial(model_selection.FixedThresholdClassifier, threshold=0.15)
ESTIMATORS = {
    "logistic": logistic,
    "ridge": linear_model.RidgeClassifier,
    "huber": partial(linear_model.SGDClassifier, "modified_huber", random_state=0),
    "mlp": partial(MLPClassifier, [4], solver="lbfgs", max_iter=30, random_state=0),
    "svc": svm.SVC,
    "svc with probabilities": partial(svm.SVC, probability=True, random_state=0),
    "linear svc": svm.LinearSVC,
    "tied neighbours": partial(neighbors.KNeighborsClassifier, 4),
    "bayes": GaussianNB,
    "discriminant": LinearDiscriminantAnalysis,
    "tree": partial(DecisionTreeClassifier, max_depth=3, random_state=0),
    "tied forest": partial(ensemble.RandomForestClassifier, 2, random_state=0),
    "bagging": partial(ensemble.BaggingClassifier, n_estimators=3, random_state=0),
    "adaboost": partial(ensemble.AdaBoostClassifier, n_estimators=5, random_state=0),
    "gradient boosting": partial(ensemble.GradientBoostingClassifier, n_estimators=5),
    "one against the rest": lambda: multiclass.OneVsRestClassifier(logistic()),
    "one against one": lambda: multiclass.OneVsOneClassifier(logistic()),
    "calibrated": lambda: CalibratedClassifierCV(svm.LinearSVC(), cv=2),
    "search": lambda: model_selection.GridSearchCV(logistic(), {"C": [1, 2]}, cv=2),
    "self-training": lambda: SelfTrainingClassifier(logistic()),
    "threshold": lambda: make_pipeline(StandardScaler(), at_threshold(logistic())),
    "tuned threshold": lambda: model_selection.TunedThresholdClassifierCV(logistic(), cv=2),
    "lightgbm": boosting("lightgbm", "LGBMClassifier"),
    "lightgbm ova": boosting("lightgbm", "LGBMClassifier", objective="multiclassova"),
    "xgboost": boosting("xgboost", "XGBClassifier"),
}
LABELS = {
    "from 0": [0, 1, 2],
    "from 1": [1, 2, 3],
    "floats": [-1.0, 0.0, 4.0],
    "words": ["well", "sick", "dead"],
    "genotypes": ["AA", "Aa", "aa"],
    "booleans": [False, True],
}
NOT_IN_ONNX = {
    "self-training",
    "threshold",
    "tuned threshold",
    "lightgbm",
    "lightgbm ova",
    "xgboost",
}
FRAMES = {
    "array": lambda: X,
    "pandas": lambda: pd.DataFrame(X, RANDOM.permutation(len(X)), ["2024", "b", "a"]),
    "numbered": lambda: pd.DataFrame(X),
    "polars": lambda: pytest.importorskip("polars").DataFrame(X, ["c", "b", "a"]),
    "arrow": lambda: pytest.importorskip("pyarrow").table(dict(zip("cba", X.T, strict=True))),
}


def can_fit(estimator, labels, count):
    return not (
        count > len(LABELS[labels])
        or (count > 2 and "threshold" in estimator)
        or (count == 2 and estimator == "lightgbm ova")
        or (estimator == "xgboost" and labels != "from 0")
        or (estimator == "self-training" and labels not in ("from 0", "from 1"))
    )


def can_convert(estimator, labels):
    """For one against one with words, skl2onnx writes a file that does not load."""
    usual = estimator not in NOT_IN_ONNX and labels in ("from 1", "words")
    return usual and (estimator, labels) != ("one against one", "words")


GRID = [(e, labels, n) for e in ESTIMATORS for labels in LABELS for n in (2, 3)]
GRID = [case for case in GRID if can_fit(*case)]


def fitted(estimator, labels, count, rows):
    codes = np.digitize(SIGNAL, [0.6] if count == 2 else [-0.5, 0.6])
    return ESTIMATORS[estimator]().fit(rows, np.array(LABELS[labels])[codes])


def texts(labels):
    return [str(label).removesuffix(".0") for label in np.ravel(labels).tolist()]


def read_answers(model, rows, *, may_lose_scores=False):
    """Our reading of the model's answers: on its rows, and when they are passed as made-up ones."""
    with warnings.catch_warnings(record=True, action="always", category=mofn.MofnWarning) as said:
        read = as_model(open_source(model), rows)
    assert may_lose_scores or not [w for w in said if w.category is mofn.MofnWarning]
    again = read.own.mixed(np.arange(len(read.own))[:, None].repeat(X.shape[1], axis=1))
    assert np.array_equal(read.outputs.decided(read(again)), read.answers)
    return np.take(read.classes, read.answers).tolist()


def exported(model, path, **options):
    """The model as an ONNX file, and the labels that the file gives."""
    converted = pytest.importorskip("skl2onnx").to_onnx(model, X[:1], **options)
    path.write_bytes(converted.SerializeToString())
    return path, import_module("onnxruntime").InferenceSession(path).run(None, {"X": X})[0]


@pytest.mark.slow
@pytest.mark.parametrize(("estimator", "labels", "count"), GRID)
def test_our_reading_gives_an_estimators_own_labels(estimator, labels, count):
    for frame in FRAMES.values():
        model = fitted(estimator, labels, count, rows := frame())
        theirs = texts(model.predict(rows))
        # Its probabilities are clipped, and so tie on many rows.
        assert read_answers(model, rows, may_lose_scores=estimator == "huber") == theirs
    assert read_answers(model.predict, rows) == theirs


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "labels", "count"),
    [case for case in GRID if can_convert(*case[:2])],
)
def test_our_reading_gives_an_onnx_files_own_labels(estimator, labels, count, tmp_path):
    model = fitted(estimator, labels, count, X)
    has_map = hasattr(model, "predict_proba") and estimator != "search"
    for options in (None, {"zipmap": False})[: 1 + has_map]:
        path, theirs = exported(model, tmp_path / "m.onnx", options=options)
        assert read_answers(path, X) == texts(theirs)
        one_class = theirs.ravel() == theirs.ravel()[0]
        assert read_answers(path, X[one_class], may_lose_scores=True) == texts(theirs[one_class])


@pytest.mark.filterwarnings("ignore::mofn.MofnWarning")
@pytest.mark.parametrize(
    ("estimator", "labels", "count", "in_onnx"),
    [
        ("svc", "words", 2, True),
        ("bagging", "from 1", 3, True),
        ("one against the rest", "from 0", 3, True),
        ("svc with probabilities", "genotypes", 3, False),
        ("lightgbm ova", "words", 3, False),
        ("threshold", "words", 2, False),
    ],
)
def test_the_fidelity_that_is_printed_is_to_the_models_own_labels(
    estimator, labels, count, in_onnx, tmp_path
):
    model = fitted(estimator, labels, count, X)
    model, theirs = exported(model, tmp_path / "m.onnx") if in_onnx else (model, model.predict(X))
    kb = mofn.extract(model, X, max_literals=6, profiles=0)
    agreement = np.mean(mofn.predict(kb, X) == texts(theirs))
    assert mofn.score(kb, X, network=model).fidelity == agreement > 0.7
    assert kb.figures.fidelity == pytest.approx(agreement, abs=0.15)


@pytest.mark.filterwarnings("error::mofn.MofnWarning")
@pytest.mark.parametrize(
    ("estimator", "threshold"), [("threshold", 0.15), ("self-training", None), ("logistic", None)]
)
def test_a_threshold_is_found_only_where_the_labels_show_it(estimator, threshold):
    model = fitted(estimator, "from 0", 2, X)
    read = as_model(open_source(model), X)
    assert read.outputs.threshold == threshold
    assert np.exp(read(read.own)) == pytest.approx(model.predict_proba(X), abs=1e-6)


@pytest.mark.parametrize("positive", ["well", "sick"])
def test_the_rules_take_over_a_models_threshold_unless_another_is_asked_for(positive):
    model = fitted("threshold", "words", 2, X)
    with pytest.warns(mofn.MofnWarning, match="threshold of 0.15"):
        kb = mofn.extract(model, X, positive=positive, profiles=0)
    assert kb.decisions == (mofn.Decide("class=well", 0.15),)
    assert np.mean(mofn.predict(kb, X) == model.predict(X)) > 0.93
    chances = mofn.infer_table(kb, X).to_numpy()
    assert np.abs(chances - model.predict_proba(X)).mean() < 0.05
    other = mofn.extract(model, X, positive=positive, threshold=0.6, profiles=0)
    assert other.decisions == (mofn.Decide(f"class={positive}", 0.6),)


def test_labels_are_followed_where_the_scores_are_about_something_else():
    model = fitted("logistic", "words", 3, X)
    model.predict_proba = DummyClassifier().fit(X, model.predict(X)).predict_proba
    with pytest.warns(mofn.MofnWarning, match="follow the labels"):
        read = as_model(open_source(model), X)
    assert np.take(read.classes, read.answers).tolist() == texts(model.predict(X))


def test_a_modules_own_predict_shows_its_threshold():
    torch = pytest.importorskip("torch")

    class Wary(torch.nn.Module):
        def forward(self, rows):
            return 2 * rows[:, 0]

        def predict(self, rows):
            return (self(rows).sigmoid() >= 0.2).long()

    assert as_model(open_source(Wary()), X).outputs.threshold == 0.2


@pytest.mark.filterwarnings("error::mofn.MofnWarning")
@pytest.mark.parametrize("spelling", [[0, 1], [1, 2], ["no", "yes"]])
def test_independent_labels_are_read_however_they_are_spelled(spelling):
    labels = np.take(spelling, 1 * (X[:, :2] > 0))
    model = ensemble.RandomForestClassifier(4, random_state=0).fit(X, labels)
    assert np.array_equal(
        np.take(spelling, as_model(open_source(model), X).answers), model.predict(X)
    )


def awkward_pandas():
    cells = {
        "x": X[:60, 0],
        "none": pd.Series(["a", None, np.nan] * 20, dtype=object),
        "nullable": pd.array([2**53 + 1, None, 3] * 20, "Int64"),
        "category": pd.Categorical([3, 1, None] * 20, [3, 2, 1]),
        "bytes": [b"\xe9", b"b"] * 30,
        "decimal": [Decimal("0.05"), Decimal("0.10")] * 30,
        "time": pd.date_range("2020", periods=60, tz="Asia/Tokyo"),
    }
    return pd.DataFrame(cells)


def awkward_arrow():
    arrow = pytest.importorskip("pyarrow")
    cells = {
        "x": X[:60, 0],
        "nan": arrow.array([0.0, float("nan"), None] * 20),
        "long": [2**53 + 1, None, 3] * 20,
        "dictionary": arrow.array([3, 1, None] * 20).dictionary_encode(),
        "null": [None] * 60,
        "bytes": [b"\xe9", b"b"] * 30,
        "decimal": arrow.array([Decimal("0.05"), Decimal("0.1")] * 30, arrow.decimal128(18, 6)),
    }
    return arrow.table(cells)


def awkward_polars():
    polars = pytest.importorskip("polars")
    grades = polars.Series(["low", "high", None] * 20, dtype=polars.Enum(["low", "mid", "high"]))
    return polars.from_arrow(awkward_arrow().drop("dictionary")).with_columns(grade=grades)


AWKWARD = {
    "pandas": awkward_pandas,
    "numbered": lambda: awkward_pandas().set_axis(range(7), axis=1),
    "arrow": awkward_arrow,
    "polars": awkward_polars,
    "objects": lambda: awkward_pandas().to_numpy()[:, [0, 2, 5]],
    "images": lambda: np.abs(X[:60] * 50).astype(np.uint8).reshape(60, 1, 3),
    "sparse": lambda: sparse.csr_array(X[:60].clip(0)),
    "tensor": lambda: pytest.importorskip("torch").tensor(X[:60]).half(),
}


def described(rows):
    """The kind and the types of some rows, and each column's cells."""
    if isinstance(rows, pd.DataFrame):
        return (pd.DataFrame, rows.dtypes.to_dict()), [c.tolist() for _, c in rows.items()]
    if hasattr(rows, "schema"):
        columns = rows.to_pydict() if hasattr(rows, "to_pydict") else rows.to_dict(as_series=False)
        return (type(rows), rows.schema), list(columns.values())
    cells = rows.toarray() if sparse.issparse(rows) else np.asarray(rows)
    return (type(rows), rows.dtype, rows.shape[1:]), cells.reshape(len(cells), -1).T.tolist()


@pytest.mark.parametrize("kind", AWKWARD)
def test_a_model_sees_only_the_users_own_cells_in_their_own_form(kind):
    rows, asked = AWKWARD[kind](), Counter()
    form, columns = described(rows)
    own = [set(map(repr, column)) for column in columns]
    given = set(map(repr, zip(*columns, strict=True)))

    def model(batch):
        found, cells = described(batch)
        assert found == form
        assert all(set(map(repr, column)) <= own[i] for i, column in enumerate(cells))
        asked.update(repr(row) in given for row in zip(*cells, strict=True))
        return np.array(cells[0]) > np.median(columns[0])

    kb = mofn.extract(model, rows, max_literals=1, profiles=0)
    assert asked[False] > len(columns[0])
    assert mofn.score(kb, rows, network=model).fidelity > 0.95
    assert repr(described(rows)) == repr((form, columns))


def test_nan_and_null_reach_a_model_as_they_were():
    rows = pytest.importorskip("polars").DataFrame({"x": [0.0, np.nan, None], "y": 1})
    read = as_model(open_source(lambda t: t["x"].fill_nan(1.0).fill_null(0.0)), rows)
    assert read.answers.tolist() == [0, 1, 0]


def test_a_model_that_writes_into_its_rows_changes_neither_them_nor_itself():
    rows = X.astype(float)
    model = make_pipeline(StandardScaler(copy=False), logistic()).fit(rows + 9, SIGNAL > 0)
    before, rows = pickle.dumps(model), rows + 9
    mofn.extract(model, rows, max_literals=2, profiles=0)
    assert pickle.dumps(model) == before
    assert np.array_equal(rows, X.astype(float) + 9)


@pytest.mark.filterwarnings("ignore::mofn.MofnWarning")
@pytest.mark.parametrize("form", ["module", "with predict_proba", "method", "wrapper"])
def test_a_pytorch_module_is_left_as_it_was_found(form):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)

    class Net(torch.nn.Sequential):
        def predict_proba(self, rows):
            return self(torch.as_tensor(rows, dtype=torch.float32)).softmax(1)

    class Wrapper:
        def __init__(self, net):
            self.net, self.predict_proba = net, net.predict_proba

    nn = torch.nn
    net = Net(nn.Linear(3, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout().eval(), nn.Linear(8, 2))
    forms = {"module": nn.Sequential(*net), "method": net.predict_proba, "wrapper": Wrapper(net)}
    before = {name: tensor.clone() for name, tensor in net.state_dict().items()}
    mofn.extract(forms.get(form, net), X, max_literals=2, profiles=0)
    assert all(torch.equal(before[name], tensor) for name, tensor in net.state_dict().items())
    assert [layer.training for layer in net] == [True, True, True, False, True]
