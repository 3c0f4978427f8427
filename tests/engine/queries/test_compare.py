import random

import numpy as np
import pytest
from brute_logic import as_states, hard_worlds, in_format_3

import mofn
from mofn.kb.formula import threshold

from reference import random_base


def nudged(seed, kb):
    """The base with one rule's M and confidence changed a little."""
    rng = random.Random(seed)
    rule = rng.choice(kb.rules)
    body = threshold(rule.m + rng.choice([-1, 0, 1]), rule.normal.members, rule.weights)
    other = rule.replace(body=body, confidence=rule.confidence and rule.confidence * 1.5)
    if rule.steps:
        other = rule.replace(steps={value: m + seed % 2 for value, m in rule.steps.items()})
    return mofn.KnowledgeBase(other if s is rule else s for s in kb.statements)


def compared(first, second):
    return mofn.compare(mofn.loads(first), mofn.loads(second))


def outcomes(first, theirs, keys, row):
    """In how many ways two bases can conclude, given these inputs."""
    both = [(w, theirs.get((*r.values(),))) for r, w in hard_worlds(first, row)]
    return len({tuple((a[key], b[key]) for key in keys) for a, b in both if b})


def test_verdicts_and_rows_agree_with_brute_force():
    verdicts = set()
    for seed in range(200):
        first = random_base(seed, constraints=seed % 3 == 0, awkward=seed % 4 == 0)
        first = in_format_3(seed, constraints=seed % 3 == 0) if seed % 5 < 2 else first
        second = nudged(seed, first)
        theirs = {tuple(row.values()): world for row, world in hard_worlds(second)}
        pairs = [(w, theirs[k]) for r, w in hard_worlds(first) if (k := (*r.values(),)) in theirs]
        if not pairs:
            with pytest.raises(mofn.MofnError, match="No row meets"):
                mofn.compare(first, second)
            continue
        found = mofn.compare(first, second)
        atoms = [key for name in found.outputs for key in first.keys_for(name)]
        assert {*first.outputs} <= {*atoms}
        same = all(a[atom] == b[atom] for a, b in pairs for atom in atoms)
        assert found.verdict == ("same" if same else "different")
        if not same:
            keys = [key for name in found.first for key in first.keys_for(name)]
            row = as_states(first, found.row)
            assert outcomes(first, theirs, keys, row) == 1
            for name in row:
                assert outcomes(first, theirs, keys, {n: row[n] for n in row if n != name}) > 1
        verdicts.add(found.verdict)
    assert verdicts == {"same", "different"}


def test_inner_rules_may_have_other_names_or_the_same_name_for_something_else():
    assert compared("p <-> a & b\nh <-> p | c", "p <-> c | a\nh <-> p & (c | b)").verdict == "same"


def test_different_cuts_are_compared_on_the_number_itself():
    found = compared("input n at {30}\nh <-> n>=30", "input n at {45}\nh <-> n>=45")
    assert 30 <= found.row["n"] < 45
    assert (found.first, found.second) == ({"h": True}, {"h": False})


def test_a_value_that_one_base_does_not_name_falls_under_its_star():
    star = "input c in {red, *}\nh <-> c=*"
    assert compared(star, "input c in {red, blue, *}\nh <-> ~c=red").verdict == "same"
    assert compared(star, "input c in {red, blue, *}\nh <-> c=*").row == {"c": "blue"}
    closed = "input c in {red, blue}\nh <-> c=blue"
    assert compared(closed, "input c in {red, blue, green}\nh <-> c!=red").verdict == "same"


def test_the_order_of_values_matters_only_in_a_tie():
    rules = "\n1: y=p <-> a\n1: y=q <-> b"
    found = compared("output y in {p, q}" + rules, "output y in {q, p}" + rules)
    assert found.row["a"] == found.row["b"]
    assert (found.first, found.second) == ({"y": "p"}, {"y": "q"})


def test_bases_that_cannot_be_compared_are_refused():
    with pytest.raises(mofn.MofnError, match="share no output"):
        compared("h <-> a", "g <-> a")
    with pytest.raises(mofn.MofnError, match="yes/no in the first base and a number"):
        compared("h <-> a", "input a at {1}\nh <-> a>=1")


def test_a_witness_has_only_the_inputs_that_matter():
    found = compared("h <-> a & t>38\ng <-> b", "h <-> a & t>=38\ng <-> b")
    assert found.row == {"a": True, "t": 38}


def test_lost_conclusions_and_other_confidences_are_reported(run, tmp_path):
    shared = "output y in {p, q}\n1: y=p <-> a\n"
    texts = (
        shared + "old <-> a\n6: h <-> b\nprefer 1: a",
        shared + "new <-> a\nh <-> b\nprefer 2: a",
    )
    found = compared(*texts)
    assert (found.verdict, found.only_first, found.only_second) == ("same", ("old",), ("new",))
    assert found.confidences == {"h": ((6,), (None,)), "prefer a": ((1,), (2,))}
    paths = [tmp_path / f"{name}.rules" for name in "abc"]
    for path, text in zip(paths, [texts[0], shared, texts[0].replace("6", "5")], strict=True):
        path.write_text(text)
    assert [run("compare", paths[0], path, "--strict").status for path in paths] == [0, 1, 1]
    assert "h: 6 in the first, 5 in the second" in run("compare", paths[0], paths[2]).out


def test_rows_show_how_many_decisions_change():
    bases = [mofn.loads(f"2: h <-> {m} of {{a, b}}") for m in (1, 2)]
    found = mofn.compare(*bases, rows={"a": [0, 1, 1, 1], "b": [0, 0, 1, 1], "h": [0, 0, 1, 1]})
    loss = np.logaddexp(0, -np.array([[1, -1, 3, 3], [3, 1, 1, 1]])).mean(axis=1)
    assert (found.changed, found.log_loss_change) == pytest.approx((0.25, loss[1] - loss[0]))


def test_other_thresholds_and_other_readings_of_cells_are_reported():
    found = compared("input n [min=0]\n3: h <-> n>=5\ndecide h at 0.4", "3: h <-> n>=5")
    assert (found.verdict, found.read_differently) == ("same", ("n",))
    assert found.confidences == {"decide h": ((0.4,), ())}


def test_an_edit_that_moves_only_probabilities_fails_a_strict_comparison(run, tmp_path):
    paths = tmp_path / "first.rules", tmp_path / "second.rules"
    for path, m in zip(paths, (3, 4), strict=True):
        path.write_text(f"2: h <-> {m} of {{2*a, 2*b}}")
    found = mofn.compare(*map(mofn.load, paths))
    assert (found.verdict, found.counted_differently) == ("same", ("h",))
    assert run("compare", *paths, "--strict").status == 1
    assert run("compare", paths[0], paths[0], "--strict").status == 0
