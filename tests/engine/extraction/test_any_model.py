"""`extract` and `score` on models that are no dense networks, or more than their weights."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_iris
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import mofn
from mofn.engine.data.frames import OwnRows
from mofn.engine.data.sampling import Sample
from mofn.engine.extraction.variables import unread_variables
from mofn.kb.figures import summary_of

pytestmark = [
    pytest.mark.filterwarnings("error::mofn.MofnWarning"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]

IRIS = load_iris(as_frame=True)
FLOWERS = IRIS.data.set_axis(["a", "b", "length", "width"], axis=1)
SPECIES = IRIS.target_names[IRIS.target]


def people(count=400, seed=0):
    random = np.random.default_rng(seed)
    jobs = pd.Categorical(random.choice(["clerk", "farmer", "pilot"], count))
    return pd.DataFrame({"age": random.integers(18, 80, count), "job": jobs})


def retires(rows):
    return np.asarray((rows["age"] >= 65) | (rows["job"] == "pilot"))


def rules(model, rows, **options):
    return mofn.extract(model, rows, **{"max_literals": 6, "profiles": 0} | options)


def agreement(kb, rows, answers):
    return np.mean(mofn.predict(kb, rows) == np.asarray(answers).astype(str))


def summary(kb):
    return "\n".join(summary_of(kb.statements))


@pytest.fixture(scope="module")
def standardised():
    scaler = StandardScaler().fit(FLOWERS)
    network = MLPClassifier([8], solver="lbfgs", alpha=1, max_iter=99, random_state=0)
    return scaler, network.fit(scaler.transform(FLOWERS), IRIS.target)


def test_boosting_gives_rules_about_its_raw_columns():
    rows, new = people(), people(seed=1)
    model = HistGradientBoostingClassifier(max_iter=30).fit(rows, retires(rows))
    kb = rules(model, rows.assign(retired=retires(rows)))
    assert agreement(kb, new, retires(new)) == 1
    assert "own accuracy against 'retired' is 1.000" in summary(kb)
    assert mofn.score(kb, new, network=model).fidelity == 1


def test_made_up_rows_have_the_dtypes_and_the_cells_of_the_given_ones():
    rows, asked = people(), []

    def model(batch):
        asked.append(batch)
        return retires(batch)

    rules(model, rows)
    assert sum(map(len, asked)) > 5 * len(rows)
    assert all(batch.dtypes.equals(rows.dtypes) for batch in asked)
    assert set(pd.concat(asked)["age"]) <= set(rows["age"])


def test_a_polars_frame_stays_one_for_the_model():
    polars = pytest.importorskip("polars")
    rows = polars.DataFrame(people().astype({"job": object}).to_dict("list"))
    rows = rows.with_columns(y=retires(rows))

    def model(batch):
        return batch.select(polars.col("age") >= 65).to_numpy()

    kb = rules(model, rows.with_columns(weight=2), target="y", sample_weight="weight")
    assert mofn.score(kb, rows, network=model).fidelity == 1


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray], ids=["table", "array"])
def test_fidelity_is_to_the_pipeline_with_its_imputer(form):
    random = np.random.default_rng(0)
    x, gap = random.normal(50, 10, 400), random.random(400) < 0.3
    rows = form(pd.DataFrame({"x": np.where(gap, np.nan, x), "same": 1.0}))
    steps = SimpleImputer(strategy="constant", fill_value=99), StandardScaler()
    model = make_pipeline(*steps, LogisticRegression(C=10)).fit(rows, gap | (x > 65))
    for gaps, least, most in [("auto", 0.97, 1), ("unknown", 0.5, 0.8)]:
        kb = rules(model, rows, gaps=gaps)
        real = agreement(kb, rows, model.predict(rows))
        assert mofn.score(kb, rows, network=model).fidelity == real
        assert least <= real <= most


def test_a_blank_category_and_numeric_codes_are_read_as_the_encoder_reads_them():
    rows = pd.DataFrame({"word": ["", "k"] * 60, "code": [1, 2, 3] * 40})
    labels = (rows["word"] == "k") & (rows["code"] == 2)
    kb = rules(make_pipeline(OneHotEncoder(), LogisticRegression(C=99)).fit(rows, labels), rows)
    assert "code=2" in kb.inputs
    assert agreement(kb, rows, labels) == 1


@pytest.mark.parametrize("model", [LogisticRegression(C=99), HistGradientBoostingClassifier()])
@pytest.mark.parametrize("drop_first", [False, True])
def test_dummies_are_one_category(model, drop_first):
    rows = people()
    dummies = pd.get_dummies(rows, drop_first=drop_first)
    kb = rules(model.fit(dummies, retires(rows)), dummies)
    assert list(kb.variables) == ["class", "age", "job"]
    assert agreement(kb, rows, retires(rows)) == agreement(kb, dummies, retires(rows)) > 0.97
    assert mofn.score(kb, dummies, network=model).fidelity > 0.97


def test_values_that_only_the_rows_set_aside_have_are_declared():
    rare = np.eye(60, dtype=int) * 9
    kb = rules(lambda x: x[:, :30].any(axis=1), rare)
    assert len(mofn.predict(kb, rare)) == 60
    words = pd.DataFrame({"word": [*"ab" * 30, *"cdefghijklmnop"], "day": pd.Timestamp(0)})
    kb = rules(lambda t: t["word"] == "a", words)
    assert len(kb.inputs) == 16
    assert "left out: 'day'" in summary(kb)


def test_a_frame_with_numbered_columns_is_like_an_array():
    rows = pd.DataFrame(people()[["age", "age"]].to_numpy() * [1, 0])

    def model(batch):
        return batch[0] >= 65

    kb = rules(model, rows)
    assert kb.rules[0].atoms == ("x0>=65",)
    assert mofn.score(kb, rows, network=model).fidelity == 1


def test_no_rule_uses_a_column_that_the_model_does_not_read():
    rows = people(1000).assign(answer=retires, rare=np.arange(1000) % 200 == 0)
    kb = rules(lambda t: retires(t) & ~t["rare"], rows, max_literals=1)
    assert {"answer", "rare"} <= kb.variables.keys()
    assert "answer" not in kb.rules[0].atoms

    def model(table):
        table = table.cells()
        return (retires(table) & ~table["rare"]).to_numpy(float)[:, None]

    own = OwnRows.of(rows, rows)
    sample = Sample(np.zeros((1000, 4)), np.ones(1000), np.zeros(1000), own, np.arange(4))
    assert unread_variables(model, sample) == [2]


def test_a_model_that_reads_nothing_gets_a_constant_rule():
    with pytest.warns(mofn.MofnWarning, match="for every row"):
        kb = rules(lambda t: np.full(len(t), 0.8), people())
    assert mofn.infer(kb, {"age": 30})["class=1"] == pytest.approx(0.8, abs=0.01)


def test_score_gives_a_model_without_names_its_columns_in_their_first_order():
    def model(table):
        return table.to_numpy()[:, 2] > 2.5

    swapped = FLOWERS[["width", "length", "a", "b"]]
    assert mofn.score(rules(model, FLOWERS), swapped, network=model).fidelity == 1
    by_hand = "# Iris\ninput length at {2.6}, a at {5}\noutput c in {0, 1}\n5: c=1 <-> length>=2.6"
    assert mofn.score(mofn.loads(by_hand), FLOWERS, network=model).fidelity == 1


def test_a_sparse_matrix_serves_as_rows():
    words = sparse.csr_matrix(np.random.default_rng(0).random((300, 8)) < 0.3, dtype=float)
    labels = words[:, :2].sum(axis=1).A1 > 0
    model = LogisticRegression(C=9).fit(words, labels)
    assert mofn.score(rules(model, words), words, network=model, target=labels).accuracy == 1


def test_rules_come_out_in_raw_units(standardised):
    scaler, network = standardised
    kb = rules(network, FLOWERS, preprocess=scaler)
    real = agreement(kb, FLOWERS, network.predict(scaler.transform(FLOWERS)))
    assert mofn.score(kb, FLOWERS, network=network, preprocess=scaler).fidelity == real > 0.9


def test_rules_for_divided_rows_say_so():
    kb = rules(lambda t: t["length"] > 0.25, FLOWERS, scale=10)
    assert "divided by 10." in summary(kb)
    assert agreement(kb, FLOWERS / 10, (FLOWERS["length"] > 2.5) * 1) == 1


def test_the_commands_take_a_scaling_and_show_a_mistake_without_it(standardised, run, tmp_path):
    scaler, network = standardised
    model, table, scaling, base = (tmp_path / n for n in ("m.npz", "t.csv", "s.csv", "m.rules"))
    mofn.save_network(network, model)
    FLOWERS.assign(species=SPECIES).to_csv(table, index=False)
    pd.DataFrame({"mean": scaler.mean_, "scale": scaler.scale_}, FLOWERS.columns).to_csv(scaling)
    extract = ["extract", model, "--data", table, "--max-literals", 6, "-o", base]
    assert "name it as the target" in run(*extract).err
    extract += ["--target", "species", "--classes", "setosa,versicolor,virginica"]
    with pytest.warns(mofn.MofnWarning, match="--preprocess"):
        wrong = mofn.extract(model, FLOWERS, max_literals=2, target=IRIS.target)
    assert "own accuracy against 'target' is 0.3" in summary(wrong)
    for given in (scaling, "standardise"):
        assert "against 'species' is 0.9" in run(*extract, "--preprocess", given).out
    found = run("score", base, table, "--network", model, "--preprocess", scaling, "--json")
    assert min(json.loads(found.out)[key] for key in ("fidelity", "network_accuracy")) > 0.9


def test_classes_that_the_labels_name_are_taken_in_sorted_order(standardised):
    scaler, network = standardised
    with pytest.warns(mofn.MofnWarning, match="taken to be 'setosa', 'versicolor'"):
        kb = rules(network, FLOWERS.assign(kind=SPECIES), target="kind", preprocess=scaler)
    assert kb.outputs == ("kind=setosa", "kind=versicolor", "kind=virginica")


def test_each_label_gets_one_graded_head_and_nothing_else_is_an_output():
    rows = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (400, 4)), columns=list("abcd"))
    labels = pd.DataFrame({"both": rows.a & rows.b, "odd": rows.c ^ rows.d})
    model = MLPClassifier([12], solver="lbfgs", random_state=0).fit(rows, labels)
    kb = rules(model, rows.join(labels), target=["both", "odd"], max_literals=10)
    assert kb.outputs == ("both", "odd")
    assert np.array_equal(mofn.predict(kb, rows), labels)
    assert mofn.score(kb, rows.join(labels), network=model).fidelity == 1
    assert mofn.score(kb, rows.join(labels), network=model, target="odd").network_accuracy == 1


def test_bare_logits_are_labels_when_that_is_said():
    rows = np.random.default_rng(0).integers(0, 2, (200, 2))
    network = mofn.Network([mofn.Layer(8 * np.eye(2), [-4, -4], "linear")])
    kb = rules(network, rows, multilabel=True, classes=["first", "second"])
    assert np.array_equal(mofn.predict(kb, rows), rows)
    assert mofn.score(kb, rows, network=network).fidelity == 1


@pytest.mark.slow
def test_a_convolutional_classifier_of_digits_takes_images():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    nn, digits = torch.nn, load_digits(n_class=3)
    images = torch.tensor(digits.images[:, None] / 16, dtype=torch.float32)
    model = nn.Sequential(nn.Conv2d(1, 4, 3), nn.GELU(), nn.Flatten(), nn.Linear(144, 3))
    optimiser = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(30):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(images), torch.tensor(digits.target)).backward()
        optimiser.step()
    kb = rules(model, images[:400], max_literals=12)
    real = agreement(kb, images[400:], model(images[400:]).argmax(dim=1))
    assert mofn.score(kb, images[400:], network=model).fidelity == real > 0.85


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": None}, "Without rows, extract needs the weights"),
        ({"method": "m-of-n"}, "needs the weights of a dense network"),
        ({"notes": True}, "notes needs the weights"),
        ({"target": ["a", "b", "c"]}, "3 labels for 400 rows"),
        ({"target": np.zeros((400, 2))}, r"target needs the shape \(400, 1\)"),
        ({"target": np.linspace(2, 9, 400)}, "400 different numbers, but the model has 2 classes"),
        ({"target": "job", "classes": ["x", "y"], "net": lambda t: t["age"] > 40}, "None of the"),
    ],
)
def test_what_a_black_box_cannot_give_is_refused(options, message):
    with pytest.raises(mofn.MofnError, match=message):
        mofn.extract(**{"net": retires, "rows": people()} | options)


def test_the_summary_says_that_precision_is_against_the_model_and_not_the_labels():
    rows = people()
    kb = rules(retires, rows, target=np.arange(len(rows)) % 2 == 0)
    assert [rule.notes["precision"] for rule in kb.rules] == [1.0]
    assert "precision how often the model agrees" in mofn.dumps(kb)
