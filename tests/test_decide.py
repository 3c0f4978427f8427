"""`decide`, and what an answer assumes, against hand-worked cases and brute force."""

import io
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import mofn
from mofn import streaming
from mofn.engine.data.names import output_names

import reference

LOANS = """
input income at {30: 0.6, 55: 0.2} [label="Yearly income", unit="k"]
input employed: 0.9, defaulted: 0.25
input job in {clerk: 0.5, farmer: 0.1, smith: 0.2, *}
output approve in {no, yes}
1: approve=yes <-> 6 of {2*income>=30, income>=55, 4*employed, 2*~defaulted, job!=farmer}
"""
APPLICANTS = pd.DataFrame(
    {
        "id": ["ann", "bob", "cy", "di"],
        "income": [60, 12, 40, None],
        "employed": [True, False, None, True],
        "defaulted": [False, True, True, False],
        "job": ["clerk", "farmer", "smith", "cook"],
        "approve": ["no", "no", "yes", "yes"],
    }
)
CURB = mofn.loads("""
    low_bp <-> sbp<90 | dbp<=60
    icu <-> 3 of {confusion, urea>7, rr>=30, low_bp, age>=65}""")


@pytest.fixture
def rules(tmp_path):
    (tmp_path / "loans.rules").write_text(LOANS)
    return tmp_path / "loans.rules"


def test_a_worked_table():
    found = mofn.decide(mofn.loads(LOANS), APPLICANTS, keep="id").set_index("id")
    assert found.decision.tolist() == ["yes", "no", "yes", "yes"]
    assert found.probability[:2].tolist() == pytest.approx(expit([4.5, 5.5]))
    assert found.settled.tolist() == [True, True, False, True]
    np.testing.assert_array_equal(found.points, [10, 0, np.nan, np.nan])
    # Points less mean points: for ann 1.6, 0.5, 0.4 and 0.1; for bob -3.6, -1.5, -1.4 and -0.9.
    assert found.filter(like="reason").values.tolist() == [
        ["Yearly income is at least 55 k", "defaulted is no", "employed is yes"],
        ["employed is no", "defaulted is yes", "Yearly income is below 30 k"],
        ["Yearly income is at least 30 k and below 55 k", "job is not farmer", pd.NA],
        ["defaulted is no", "employed is yes", "job is not farmer"],
    ]


def test_a_threshold_moves_the_decision_and_not_the_probability():
    found = mofn.decide(mofn.loads(LOANS + "decide approve=no at 0.01"), APPLICANTS[:1], reasons=1)
    assert found.at[0, "decision"] == "no" and found.at[0, "reason_1"] is pd.NA
    assert found.at[0, "probability"] == pytest.approx(expit(-4.5))


def test_no_decision_below_the_confidence_or_on_invented_priors():
    found = mofn.decide(mofn.loads(LOANS), APPLICANTS, min_confidence=0.99)
    assert found.decision.notna().tolist() == [False, True, False, False]
    rows = {"age": [70, 70], "urea": [None, 9], "sbp": [None, 80]}
    found = mofn.decide(CURB, rows)
    assert found.decision.tolist() == [pd.NA, True] and found.settled.tolist() == [False, True]
    assert found.loc[1, "reason_1":].tolist() == [
        "urea is above 7",
        "age is at least 65",
        "sbp is below 90",
    ]


def test_a_numeric_output_has_a_mean_and_a_range():
    kb = mofn.loads("output y in {10 < 20 < 40}\n2: y <-> {20: 1, 40: 2} of {a, b}")
    found = mofn.decide(kb, [[1, 0], [0, 0]])
    low, high = expit(-1), expit(-1)
    assert found.decision.tolist() == [20, 10] and found.points.tolist() == [1, 0]
    assert found.loc[0, "mean":].tolist() == pytest.approx(
        [20 - 10 * low + 20 * high, 5 + 10 * 0.1 / low, 50 - 20 * 0.1 / high]
    )
    assert found.loc[1, "reason_1"] == "a is no"


def test_agrees_with_predict_and_settled_with_brute_force():
    seen = []
    for seed in range(40):
        options = {"format3": True, "ordered": seed % 3 == 0, "profiles": seed % 5 == 0}
        kb = reference.random_base(seed, inputs=3, decide=seed % 2, **options)
        name = output_names(kb)[0]
        every = pd.DataFrame([row for row, _, _ in reference.worlds(kb)]).drop_duplicates()
        every["made"] = mofn.predict(kb, every, method="exact", target=name)
        rows = [reference.random_evidence(row, kb) for row in range(5)]
        table = pd.DataFrame(rows, columns=every.columns[:-1])
        found = mofn.decide(kb, table, target=name, gaps="unknown")
        made = mofn.predict(kb, table, target=name, gaps="unknown")
        given = found.decision.notna().to_numpy()
        assert found.decision[given].tolist() == made[given].tolist()
        for row, settled in zip(rows, found.settled, strict=True):
            fits = every[(every[list(row)] == pd.Series(row, dtype=object)).all(axis=1)]
            assert settled == (fits.made.nunique() == 1)
            seen.append(settled)
    assert 40 < sum(seen) < 160


def test_a_tiny_chance_of_the_other_decision_leaves_it_open():
    kb = mofn.loads("any <-> " + " | ".join(f"x{i}" for i in range(80)))
    assert not mofn.decide(kb, {"x0": [False]}).at[0, "settled"]


def test_a_requirement_can_settle_a_decision():
    found = mofn.decide(mofn.loads("h <-> b\nrequire a -> b"), {"a": [True, False]})
    assert found.settled.tolist() == [True, False] and found.decision.tolist() == [True, pd.NA]


def test_a_value_or_a_step_of_an_output_is_predicted_as_the_output_is():
    kb = mofn.loads(LOANS + "decide approve=no at 0.01")
    assert mofn.predict(kb, APPLICANTS[:1], target="approve=no").tolist() == [True]
    with pytest.raises(mofn.MofnError, match="the whole output, 'approve'"):
        mofn.decide(kb, APPLICANTS, target="approve=no")
    kb = mofn.loads("output y in {a < b < c}\n1: y <-> {b: 1, c: 2} of {p, q}\ndecide y>=c at 0.3")
    rows = [[0, 0], [1, 0]]  # y>=c has the probabilities 0.18 and 0.38
    for target, expected in [("y>=c", [0, 1]), ("y>b", [0, 1]), ("y=a", [1, 0]), ("y=b", [0, 0])]:
        assert mofn.predict(kb, rows, target=target).tolist() == expected


def test_only_absent_columns_that_the_target_reads_are_missed(tmp_path):
    (tmp_path / "rows.csv").write_text("a\nyes\n")
    with pytest.warns(mofn.MofnWarning, match="no column for 'b';"):
        mofn.decide(mofn.loads("g <-> a & b\nh <-> c"), tmp_path / "rows.csv", target="g")


def test_what_is_certain_assumes_no_priors():
    kb = mofn.loads("h <-> a & b")
    assert mofn.probability(kb, "h -> a").assumed == mofn.ask(kb, "h -> a").graded.assumed == ()
    assert mofn.probability(kb, "a -> h").assumed == ("a", "b")


def test_no_rows_give_the_same_columns_and_types():
    kb = mofn.loads(LOANS)
    assert mofn.decide(kb, APPLICANTS[:0]).dtypes.equals(mofn.decide(kb, APPLICANTS).dtypes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Name a target"),
        ({"target": "a"}, "is an input"),
        ({"target": "g", "reasons": -1}, "reasons"),
        ({"target": "g", "min_confidence": 90}, "must be a probability"),
        ({"target": "g", "keep": "idd"}, "no column 'idd'"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(mofn.MofnError, match=message):
        mofn.decide(mofn.loads("g <-> a\nh <-> ~a"), {"a": [1]}, **options)


def test_a_stream_of_grouped_rows_equals_one_table(run, rules, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "_FEWEST_TO_GROUP", 10)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.choice(cells, 300) for name, cells in APPLICANTS.items()})
    table.to_csv(tmp_path / "rows.csv", index=False)
    expected = mofn.decide(mofn.load(rules), table, keep="id").to_csv(index=False)
    found = run("decide", rules, tmp_path / "rows.csv", "--keep", "id").out
    pd.testing.assert_frame_equal(*(pd.read_csv(io.StringIO(text)) for text in (found, expected)))


def test_each_line_of_a_pipe_is_answered_before_the_next_arrives(rules):
    command = [sys.executable, "-m", "mofn", "decide", rules, "--keep", "id"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def ask(line):
            process.stdin.write(line.encode() + b"\n")
            process.stdin.flush()
            return json.loads(process.stdout.readline())

        first = ask(APPLICANTS.iloc[0].to_json())
        assert (first["id"], first["decision"], first["points"]) == ("ann", "yes", 10)
        assert "not valid JSON" in ask("{oops")["error"]
        assert "one JSON object" in ask("[1]")["error"]
        wrong = ask('{"id": 7, "income": "lots"}')
        assert wrong["id"] == 7 and "'lots'" in wrong["error"]
        assert "'income' must be" in ask('{"id": 7, "income": [1]}')["error"]
        assert "income" in ask('{"id": 7, "income": 1, "income": 90}')["error"]
        assert ask('{"id": 8, "employed": false, "income": null}')["points"] is None
        assert (ask("{}")["id"], ask('{"id": 9}')["settled"]) == (None, False)
        assert ask('{"id": NaN}')["id"] is None
        assert ask('{"id": 3, "zzz": 1}')["error"] == "None of the keys ('zzz') is an input."
        process.stdin.close()
        assert process.wait() == 0


@pytest.mark.parametrize(
    ("evidence", "assumed"),
    [
        ({"age": 70}, {"confusion", "urea", "rr", "sbp", "dbp"}),
        ({"age": 70, "sbp": 80, "confusion": 0.3}, {"urea", "rr"}),
        ({"age": 70, "sbp": 80, "urea": 9}, set()),
    ],
)
def test_an_answer_names_the_priors_that_it_assumes(evidence, assumed):
    for method in ("auto", "sample"):
        found = mofn.infer(CURB, evidence, method)
        assert set(found.assumed) == assumed == set(pickle.loads(pickle.dumps(found)).assumed)
    assert set(mofn.probability(CURB, "~icu", evidence).assumed) == assumed


def test_stated_priors_and_unread_inputs_are_not_assumed():
    kb = mofn.loads("input a: 0.3, b, c, idle\nh <-> a & b\nprefer 1: b -> c")
    assert mofn.infer(kb).assumed == ("b", "c")
    assert mofn.infer(kb, atoms="a").assumed == ()


def test_the_command_says_what_is_assumed_and_what_is_settled(run, tmp_path):
    mofn.save(CURB, path := tmp_path / "curb.rules")
    text = run("infer", path, "age=70", "--atom", "icu").out
    assert "icu is open" in text and "Assumed: equal priors for 'sbp'" in text
    text = run("infer", path, "age=70", "sbp=80", "urea=9").out
    assert "icu is settled" in text and "Assumed" not in text
    document = run("infer", path, "age=70", "sbp=80", "rr=9", "--json").json
    assert (set(document["assumed"]), document["settled"]) == (
        {"urea", "confusion"},
        {"icu": False},
    )
    assert run("infer", path, "age=70", "urea=9", "low_bp", "--json").json["settled"]["icu"]
