import runpy

import numpy as np
import pandas as pd
import pytest

import mofn
from mofn.engine.data.encoder import Encoder
from mofn.engine.data.rows import atom_matrix
from mofn.engine.data.sampling import Sample
from mofn.engine.extraction.options import FitOptions
from mofn.engine.fitting.heads import Heads
from mofn.engine.learning.examples import prepare
from mofn.engine.learning.learn import learn_from
from mofn.engine.theory.refining import refine

from reference import random_base

INPUTS = "input age at {20, 30, 40, 50}\ninput kind in {p, q, *}\ninput a, b, c, d, e\n"
TRUE = "old <-> age>=40 & a\nodd <- kind=*\nodd <- b & ~c\nok <-> 2 of {old, odd, d}\n"


def table(count, seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.random((count, 5)) < 0.5, columns=list("abcde"))
    rows = rows.assign(age=rng.integers(10, 70, count), kind=rng.choice(list("ppqqz"), count))
    odd = (rows.kind == "z") | (rows.b & ~rows.c)
    return rows, np.sum([(rows.age >= 40) & rows.a, odd, rows.d], axis=0) >= 2


def refined(text, classes=("no", "yes"), **options):
    rows, labels = table(400, 0)
    theory, rows = mofn.loads(INPUTS + text), rows.assign(ok=np.array(classes)[labels * 1])
    cuts = {"age": [20, 30, 40, 50]}
    examples = prepare(rows, "ok", cuts=cuts, holdout=0, theory=theory)
    fitting = FitOptions(max_literals=options.pop("max_literals", None), profiles=0)
    return learn_from(examples, fitting, theory=theory, **options)


def accuracy(kb, positive="yes"):
    rows, labels = table(1000, 1)
    return np.mean((np.asarray(mofn.predict(kb, rows)) == positive) == labels)


@pytest.mark.parametrize(
    ("right", "wrong", "told"),
    [
        ("age>=40", "age>=20", "old: age>=20 became age>=40"),
        ("& a", "& a & e", "old: dropped e"),
        ("b & ~c", "b", "odd: in rule 2: added ~c"),
        ("2 of", "3 of", "ok=yes: needs 2, not all; now graded"),
    ],
)
def test_a_mistake_is_mended_where_it_was_made(right, wrong, told):
    refinement = refined(TRUE.replace(right, wrong))
    expected = mofn.loads(INPUTS + TRUE).rules
    assert refinement.kb.rules[:3] == expected[:3]
    assert [rule.formula for rule in refinement.kb.rules[3:]] == [expected[3].formula]
    assert told in "\n".join(refinement.changes).split("\n")
    assert f"# {told}" in mofn.dumps(refinement.kb)


def test_a_missing_rule_is_added_to_its_head():
    text = TRUE.replace("odd <- b & ~c", "odd <- kind=* & e")
    refinement = refined(text)
    assert {"b", "c"} <= {atom for rule in refinement.kb["odd"] for atom in rule.atoms}
    assert refinement.kb["old"] == mofn.loads(INPUTS + TRUE)["old"]
    assert accuracy(refinement.kb) == 1


def test_a_missing_concept_becomes_a_new_rule():
    kb = refined("odd <- kind=*\nodd <- b & ~c\nok <-> odd & d").kb
    assert [rule.body for rule in kb if rule.key.startswith("new_")] == [
        mofn.loads(INPUTS + TRUE)["old"][0].body
    ]
    assert accuracy(kb) == 1


def test_a_frozen_theory_stays_as_written_and_free_units_make_up_for_it():
    text = TRUE.replace("b & ~c", "b")
    refinement = refined(text, freeze=True)
    assert refinement.kb.rules[:3] == mofn.loads(INPUTS + text).rules[:3]
    assert accuracy(refinement.kb) > 0.97
    rows, _ = table(50, 2)
    names = [name for layer in refinement.network.unit_names for name in layer]
    values = np.hstack(refinement.network.forward(atom_matrix(refinement.kb.input_variables, rows)))
    assert values[:, names.index("odd")].round().tolist() == list((rows.kind == "z") | rows.b)


@pytest.mark.slow
def test_a_budget_is_kept_and_the_names_survive_it():
    kb = refined(TRUE, max_literals=5).kb
    assert kb.literal_count <= 5
    assert {"old", "odd"} <= {rule.key for rule in kb}
    assert accuracy(kb) > 0.8


@pytest.mark.parametrize(
    ("conclusion", "classes"),
    [
        ("good <-> ", ("bad", "good")),
        ("anything <-> ", ("0", "1")),
        ("output verdict in {No, Yes}\n2: verdict=Yes <-> ", ("false", "true")),
    ],
)
@pytest.mark.slow
def test_a_theory_may_name_its_conclusion_in_several_ways(conclusion, classes):
    kb = refined(TRUE.replace("ok <-> ", conclusion), classes, hidden=0).kb
    assert accuracy(kb, classes[1]) == 1


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_any_theory_comes_back_with_its_names_and_fits_the_rows(seed):
    theory = random_base(seed, outputs=False, awkward=True)
    theory |= mofn.KnowledgeBase([mofn.Rule("y", theory.rules[-1].head)])
    rng = np.random.default_rng(seed)
    states = [
        v.truth[:, rng.integers(len(v.distribution), size=200)] for v in theory.input_variables
    ]
    rows = pd.DataFrame(np.vstack(states).T, columns=theory.layers[0])[list(theory.inputs)]
    labels = rows.iloc[:, 0] | rows.iloc[:, -1]
    encoder = Encoder(theory.input_variables)
    sample = Sample.of_states(
        encoder.read(rows.to_numpy(float)), np.ones(200), labels.to_numpy(int)
    )
    output = mofn.Output("y", ["no", "yes"])
    found = refine(theory, encoder, sample, Heads(output), FitOptions(), freeze=seed % 2)
    kb = mofn.KnowledgeBase([output, *found.statements, *encoder.variables])
    assert all(kb[rule.key] for rule in theory)
    assert mofn.loads(mofn.dumps(kb)) == kb
    assert list(mofn.predict(kb, rows.to_numpy())) == ["yes" if y else "no" for y in labels]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("p <-> a\nq <-> b", {}, "does not conclude 'ok'"),
        ("ok <-> a\nq <-> ok", {}, "no other rule may use it"),
        ("ok <-> a", {"classes": ("red", "blue")}, "Name the head after the value"),
        ("output ok in {maybe, yes}\n1: ok=maybe <-> a", {}, "a rule for 'maybe'"),
        (TRUE, {"freeze": True, "max_literals": 3}, "frozen theory alone"),
        (TRUE, {"hidden": -1}, "hidden must be"),
        (TRUE, {"hidden": 10**9}, "limit"),
    ],
)
def test_a_theory_that_does_not_fit_the_table_is_refused(text, options, message):
    with pytest.raises(mofn.MofnError, match=message):
        refined(text, **options)


def test_the_example_corrects_its_wrong_rule(root, capsys):
    example = runpy.run_path(str(root / "examples" / "refine_loans.py"), run_name="__main__")
    assert "secured <- guarantor & ~student\n" in capsys.readouterr().out
    assert example["applications"]().equals(pd.read_csv(root / "examples" / "loans.csv"))


def test_an_input_that_no_column_gives_is_pointed_out():
    rows, labels = table(60, 0)
    with pytest.warns(mofn.MofnWarning, match="theory's 'agee'.*Did you mean 'age'"):
        mofn.learn(rows.assign(ok=labels), "ok", theory=mofn.loads("ok <-> a & agee"), hidden=0)


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.slow
def test_members_that_cancel_count_against_the_budget(freeze):
    text = "old <-> 3 of {age>=40, a, e, ~e}\nok <-> old"
    assert refined(text, max_literals=5, freeze=freeze).kb.literal_count <= 5


def test_a_frozen_theory_fits_a_budget_of_its_own_size():
    size = mofn.loads(INPUTS + TRUE).literal_count
    assert refined(TRUE, freeze=True, max_literals=size).kb.literal_count == size


@pytest.mark.filterwarnings("ignore:The theory's prefer and require")
@pytest.mark.parametrize(
    ("conclusion", "atom"), [("ok", "ok"), ("output out in {n, y}\n2: out=y", "out=y")]
)
def test_constraints_on_the_conclusion_come_back_on_the_class(conclusion, atom):
    text = f"{conclusion} <-> a & d\nprefer 2: e -> ~{atom}\nrequire {atom} | ~d | ~a"
    assert list(map(str, refined(text, hidden=0).kb.constraints)) == [
        "prefer 2.0: e -> ok!=yes",
        "require ok=yes | ~d | ~a",
    ]
