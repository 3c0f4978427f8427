"""`train` and `learn`, from Python and from the command line."""

import numpy as np
import pandas as pd
import pytest

import mofn
from mofn.engine.learning.examples import prepare

pytestmark = pytest.mark.filterwarnings("error")


def patients(count, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": np.arange(count),
            "age": random.integers(20, 80, count),
            "smoker": random.choice(["yes", "no"], count),
            "work": random.choice(["mine", "office", "none"], count),
            "mood": random.choice(["good", "bad", "?"], count),
        }
    )
    signs = sum([table.age >= 45, table.smoker == "yes", table.work == "mine"])
    return table.assign(risk=np.where(signs >= 2, "high", "low"))


@pytest.fixture(scope="module")
def csv(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "patients.csv"
    patients(400, 0).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def kb(csv):
    return mofn.learn(csv, target="risk")


def test_the_saved_rules_take_raw_rows_and_find_the_concept(kb):
    fresh = patients(500, 1)
    assert list(mofn.predict(mofn.loads(mofn.dumps(kb)), fresh)) == list(fresh.risk)
    assert {"age>=45", "smoker"} <= {atom for rule in kb.rules for atom in rule.atoms}
    assert kb.literal_count <= 6


def test_the_command_says_how_it_read_each_column_and_saves_the_same_rules(run, csv, kb, tmp_path):
    outcome = run("learn", csv, "--target", "last", "-o", tmp_path / "risk.rules")
    kinds = dict(line.split()[:2] for line in outcome.err.splitlines() if line.startswith("  "))
    assert kinds == {
        "id": "ignored",
        "age": "number",
        "smoker": "yes/no",
        "work": "category",
        "mood": "category",
        "risk": "target",
    }
    assert "Warning" not in outcome.err
    assert "80 rows set aside" in outcome.out
    assert (tmp_path / "risk.rules").read_text() == mofn.dumps(kb)


@pytest.mark.usefixtures("linear_fit")
def test_the_figures_are_those_of_the_saved_rules_on_unseen_rows(run, tmp_path):
    table = patients(200, 2)
    table.loc[::4, "risk"] = "low"
    table.loc[::50, "risk"] = None
    table.to_csv(tmp_path / "noisy.csv", index=False)
    report = run("learn", tmp_path / "noisy.csv", "--target", "risk", "--json").json
    examples = prepare(table, "risk")
    aside = table.iloc[examples.aside]
    assert set(examples.aside).isdisjoint(examples.training)
    assert report["rows"] == {"learnt_from": 157, "set_aside": 39}
    right = mofn.predict(mofn.loads(report["text"]), aside) == aside.risk
    assert report["measures"]["accuracy"] == pytest.approx(right.mean())
    assert right.mean() < 1


@pytest.mark.usefixtures("linear_fit")
def test_train_then_extract_loses_nothing(run, csv, kb, tmp_path):
    assert "accuracy" in run("train", csv, "--target", "risk", "-o", tmp_path / "net.npz").out
    seen = mofn.read_table(csv).iloc[prepare(mofn.read_table(csv), "risk").training]
    assert (
        mofn.extract(mofn.load_network(tmp_path / "net.npz"), seen).rules[0].body
        == kb.rules[0].body
    )
    without_rows = mofn.loads(run("extract", tmp_path / "net.npz", "--method", "m-of-n").out)
    assert without_rows.variables.keys() == kb.variables.keys()


def test_without_a_target_the_network_models_all_columns(run, csv, tmp_path):
    flags = ["--hidden", "4,2", "--ignore", "mood,age", "--pretrain-epochs", "1", "--json"]
    report = run("train", csv, "-o", tmp_path / "dbn.npz", *flags).json
    network = mofn.load_network(tmp_path / "dbn.npz")
    assert report["layers"] == [6, 4, 2]
    assert [variable.name for variable in network.variables] == ["smoker", "work", "risk"]
    assert not network.is_classifier


def test_a_theory_is_corrected_and_keeps_its_names(run, csv, tmp_path):
    theory = "input age at {45}, mood in {good, bad}\nold <-> age>=45\n"
    theory += "output risk in {low, high}\n3: risk=high <-> 2 of {old, smoker, mood=bad}"
    (tmp_path / "theory.rules").write_text(theory)
    flags = ["--target", "risk", "--theory", tmp_path / "theory.rules", "-o", tmp_path / "r.rules"]
    assert "work=mine" in run("learn", csv, *flags).out
    refined, fresh = mofn.load(tmp_path / "r.rules"), patients(300, 1)
    assert refined["old"]
    assert list(mofn.predict(refined, fresh)) == list(fresh.risk)
    assert "does not apply" in run("learn", csv, *flags, "--method", "m-of-n").err


def test_an_array_has_numbered_columns():
    network = mofn.train(np.eye(4), "x3", hidden=2, epochs=1)
    assert (network.inputs, network.output) == (("x0", "x1", "x2"), "x3")


def test_every_class_is_learnt_from_and_a_small_table_is_not_split():
    table = pd.DataFrame({"x": [0, 1] * 30, "y": ["a"] * 50 + list("bcdefghijk")})
    examples = prepare(table, "y", holdout=0.5)
    assert set(table.y[examples.training]) == set(table.y)
    assert not len(prepare(table[20:], "x").aside)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t, {"target": "rsik"}, "no column 'rsik'. Did you mean 'risk'"),
        (lambda t: t, {"target": "id"}, "100 values in 100 rows"),
        (lambda t: t, {"target": None}, "needs a target"),
        (lambda t: t, {"holdout": 1}, "holdout"),
        (lambda t: t, {"seed": -1}, "seed"),
        (lambda t: t, {"freeze": True}, "without a theory"),
        (lambda t: t, {"theory": mofn.loads("a <- b")}, "None of the theory's inputs"),
        (lambda t: t.assign(risk="low"), {}, "always 'low'"),
        (lambda t: t[["id", "risk"]].assign(k=1), {}, "no column to learn from"),
        (lambda t: t[:1], {}, "at least two rows"),
        (lambda t: t[["age", "age", "risk"]], {}, "two columns named 'age'"),
        (lambda t: t.assign(age=[[1]] * 100), {}, "single values"),
        (lambda t: object(), {}, "Expected a DataFrame"),
    ],
)
def test_a_table_that_cannot_be_learnt_gets_one_clear_message(change, options, message):
    with pytest.raises(mofn.MofnError, match=message):
        mofn.learn(change(patients(100, 0)), **{"target": "risk", **options})


@pytest.mark.usefixtures("linear_fit")
def test_a_column_name_cannot_steer_the_terminal(run, tmp_path):
    (tmp_path / "t.csv").write_text("\x1b[2Ja,b\n" + "yes,p\nno,q\n" * 3)
    outcome = run("learn", tmp_path / "t.csv", "--target", "b", "-o", tmp_path / "t.rules")
    assert "[2Ja" in outcome.err
    assert "\x1b" not in outcome.out + outcome.err


@pytest.mark.usefixtures("linear_fit")
def test_one_vote_tells_the_party(run, data, tmp_path):
    rules = tmp_path / "votes.rules"
    run("learn", data / "tables" / "votes.csv", "--target", "party", "-o", rules)
    for vote, party in (("y", "republican"), ("n", "democrat")):
        answer = run("infer", rules, f"physician-fee-freeze={vote}", "--json").json
        assert answer["confidences"][f"party={party}"] > 0.6


def test_merged_spellings_are_named_with_the_flag_that_keeps_them_apart(run, tmp_path):
    table = pd.DataFrame({"gene": ["AA"] * 25 + ["Aa", "aa"], "x": list("pqr") * 9})
    table.assign(home=["NA", "EU", "AS"] * 9).to_csv(tmp_path / "t.csv", index=False)
    train = ["train", tmp_path / "t.csv", "--target", "home", "-o", tmp_path / "t.npz"]
    said = run(*train).err
    assert all(part in said for part in ["'Aa' read as 'AA'", "'NA' read as a gap", "--categories"])
    found = run(*train, "--categories", "gene,home", "--json").json
    assert found["classes"] == ["AS", "EU", "NA"]
    assert sorted(found["columns"][0]["atoms"]) == ["gene=AA", "gene=Aa", "gene=aa"]


@pytest.mark.parametrize("command", ["learn", "train"])
def test_the_table_is_never_replaced(run, csv, command):
    before = csv.read_bytes()
    assert "would replace" in run(command, csv, "--target", "risk", "-o", csv).err
    assert csv.read_bytes() == before


def test_rows_that_break_a_theorys_constraint_do_not_stop_the_learning(root):
    theory = mofn.load(root / "examples" / "loans.rules")
    theory |= mofn.loads("require ~(approve & defaulted)")
    with pytest.warns(mofn.MofnWarning) as said:
        kb = mofn.learn(root / "examples" / "loans.csv", "approve", theory=theory, freeze=True)
    assert "no part in training" in str(said[0].message)
    assert len(kb.constraints) == 1


@pytest.mark.usefixtures("linear_fit")
def test_a_class_too_rare_to_win_still_gets_rules_that_rank_the_rows():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((6000, 4)) < 0.3, columns=list("abcd"))
    true = 1 / (1 + np.exp(5 - 2.0 * table.a - 1.5 * table.b))
    kb = mofn.learn(table.assign(ill=np.where(random.random(6000) < true, "yes", "no")), "ill")
    assert np.abs(mofn.infer_table(kb, table)["ill=yes"] - true).mean() < 0.4 * true.mean()
    assert "The rules never give 'yes'" in mofn.dumps(kb)


def test_dates_as_text_and_rising_ids_are_left_out():
    table = patients(60, 0).assign(
        day=["2024-01-05", "2024-02-11"] * 30, PID=np.arange(561, 681, 2)
    )
    ignored = [r.column for r in prepare(table, "risk").columns if r.variable is None]
    assert ignored == ["id", "day", "PID"]


@pytest.mark.parametrize("target", ["last", 6, "Risk"])
def test_every_function_reads_a_path_and_a_target_alike(csv, kb, target):
    table = mofn.read_table(csv)
    assert mofn.score(kb, csv, target=target).log_loss == mofn.score(kb, table).log_loss
    assert mofn.refit(kb, csv, target, profiles=0) == mofn.refit(kb, table, profiles=0)
    assert prepare(table, target).task.output == prepare(table.iloc[:, :5], table.risk).task.output


def test_the_figures_survive_every_file_but_no_edit_of_the_rules(kb, tmp_path):
    assert (kb.figures.rows, kb.figures.accuracy, kb.figures.baseline.auc) == (80, 1, 0.5)
    for format in ("rules", "json", "csv"):
        (path := tmp_path / f"kb.{format}").write_text(mofn.export(kb, format))
        assert repr(mofn.import_rules(path).figures) == repr(kb.figures)
    text = mofn.dumps(kb)
    assert mofn.loads(text.replace("accuracy  ", "hit rate  ")).figures.accuracy == 1
    assert mofn.loads(text.replace("<-> 2 of", "<-> 1 of")).figures is None
    assert mofn.loads(text.replace('"rows": 80', '"rows": ')).figures is None
    assert mofn.dumps(mofn.refit(kb, patients(100, 1))).count("mofn.figures") == 1
