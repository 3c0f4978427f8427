import pandas as pd
import pytest
from brute_logic import hard_worlds, random_questions, values_under

import mofn

from reference import excess, holds


def test_reasons_suffice_and_nothing_in_them_can_be_spared():
    sizes = set()
    for kb, formula, evidence in random_questions(400, known=0.9):
        values = values_under(kb, formula, evidence)
        if not values:
            continue
        found = mofn.why(kb, formula, evidence)
        if len(values) == 2:
            assert (found.verdict, found.reason) == ("sometimes", None) and found.open
            continue
        assert found.minimal and found.reason.items() <= evidence.items()
        assert values_under(kb, formula, found.reason) == values
        for spared in found.reason:
            rest = {name: value for name, value in found.reason.items() if name != spared}
            assert len(values_under(kb, formula, rest)) == 2
        sizes.add(len(found.reason))
    assert sizes >= {0, 1, 2, 3}


def test_the_open_inputs_are_enough_to_settle_a_question():
    for kb, formula, evidence in random_questions(200):
        if len(values_under(kb, formula, evidence)) == 2:
            awaited, outcomes = mofn.why(kb, formula, evidence).open, {}
            for row, world in hard_worlds(kb, evidence):
                answers = tuple(row[name] for name in awaited)
                assert outcomes.setdefault(answers, holds(formula, world)) == holds(formula, world)


def test_every_count_in_a_derivation_holds_in_every_world():
    for kb, formula, evidence in random_questions(120, known=0.7, huge=False):
        if possible := hard_worlds(kb, evidence):
            for step in mofn.why(kb, formula, evidence).steps:
                if step.rule is not None and step.m is not None:
                    counts = {excess(step.rule.formula, world) + step.m for _, world in possible}
                    assert step.count[0] <= min(counts) <= max(counts) <= step.count[1]
                for member in step.members:
                    if member.holds is not None and not member.text.endswith("..."):
                        verdict = mofn.ask(kb, member.text, evidence).verdict
                        assert verdict == ("always" if member.holds else "never")


def test_the_tree_shows_counts_members_and_confidences(flu):
    found = mofn.why(flu, "flu", {"fever": True, "cough": True, "season": "other"})
    assert found.reason == {"fever": True, "cough": True}
    assert found.tree.splitlines() == [
        "flu: yes (count 3, needs 3; confidence 0.636)",
        "  met: 2*infection, fever",
        "  infection: yes (count 3 to 4, needs 3; confidence 0.86)",
        "    met: 2*fever, cough",
    ]


def test_why_not_names_what_is_missing(flu):
    found = mofn.why(flu, "flu", {"fever": False, "cough": True})
    assert (found.verdict, found.reason) == ("never", {"fever": False})
    assert [member.text for member in found.steps[0].members] == ["infection", "fever"]


def test_an_open_question_names_the_inputs_that_it_waits_for(flu):
    found = mofn.why(flu, "flu", {"fever": True, "season": "other"})
    assert (found.verdict, found.open) == ("sometimes", ("cough", "aches"))


def test_a_reason_can_be_shorter_than_counting_shows():
    kb = mofn.loads("p <-> a & b\nq <-> a & ~b\nh <-> p | q")
    assert mofn.why(kb, "h", {"a": True, "b": True}).reason == {"a": True}


def test_a_reason_keeps_the_users_own_entries():
    kb = mofn.loads("input age at {30, 45, 60}\nadult <-> age>=30")
    assert mofn.why(kb, "adult", {"age": 52}).reason == {"age": 52}
    assert mofn.why(kb, "adult", {"age>=45": "yes", "age>=60": False}).reason == {"age>=45": "yes"}


def test_an_output_stands_for_its_value_and_is_set_against_its_rival():
    kb = mofn.loads("output y in {p, q, r}\n1: y=q <-> a & b\n2: y=r <-> 2 of {a, b, c}")
    found = mofn.why(kb, "y", {"a": True, "b": True, "c": False})
    assert (found.conclusion, found.verdict) == ("y=r", "always")
    winner = found.steps[0]
    assert (winner.score, found.steps[winner.rival].text) == ((1.0, 1.0), "y=q")


def test_why_not_a_value_shows_it_against_the_winner_alone():
    kb = mofn.loads("output y in {p, q, r}\n1: y=p <-> a\n1: y=q <-> b\n2: y=r <-> b")
    steps = mofn.why(kb, "y=p", {"a": False, "b": True}).steps
    assert [step.text for step in steps] == ["y=p", "y=r"]


def test_an_open_output_stands_for_its_likeliest_value_and_waits_for_every_rival():
    text = "input a: 0.1, b: 0.9, c: 0.1\noutput y in {p, q, r}\n"
    found = mofn.why(mofn.loads(text + "3: y=p <-> a\n3: y=q <-> b\n4: y=r <-> c"), "y")
    assert (found.conclusion, found.verdict, found.open) == ("y=q", "sometimes", ("a", "b", "c"))


def test_the_tree_words_equivalences_and_given_heads(flu):
    lines = mofn.why(flu, "flu <-> ~cough", {"flu": True, "cough": True}).tree.splitlines()
    assert lines == [
        "flu <-> ~cough: no (needs both sides alike)",
        "  met: flu",
        "  not met: ~cough",
        "  flu: yes (given; count 0 to 4, needs 3; confidence 1)",
    ]


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_confidences_that_add_up_to_one_rule_out_the_other_values(kind):
    kb = mofn.loads("input c in {red, blue, green}\ngo <-> c=green")
    found = mofn.why(kb, "go", {"c": kind({"red": 0.5, "blue": 0.5})})
    assert (found.verdict, list(found.reason)) == ("never", ["c"])


def test_a_head_can_be_named_as_it_is_in_evidence(flu):
    found = [mofn.why(flu, target, {"fever": False}) for target in ("flu=yes", "flu=no")]
    assert [(f.conclusion, f.verdict) for f in found] == [("flu", "never"), ("~flu", "always")]


def test_the_tree_says_how_a_tie_was_broken():
    kb = mofn.loads("output y in {p, q}\n1: y=p <-> a\n1: y=q <-> b")
    assert "declared first" in mofn.why(kb, "y=q", {"a": True, "b": True}).tree
    assert "declared first" not in mofn.why(kb, "y=q", {"a": True, "b": False}).tree


def test_a_confidence_is_called_approximate_only_if_it_is_so_itself():
    members = ", ".join(f"x{i}" for i in range(20))
    kb = mofn.loads(f"a <-> 3 of {{{members}}}\nb <-> 5 of {{{members}}}\nboth <-> a & b")
    assert mofn.why(kb, "a").graded.exact and not mofn.why(kb, "both").graded.exact
