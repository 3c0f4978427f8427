import itertools
import random

import pytest

import mofn
from mofn.engine.data.evidence import read_evidence
from mofn.engine.solver.clash import impossible
from mofn.engine.solver.facts import brief

from reference import random_base, random_evidence, worlds


def blamed(text, evidence, *, hard=False):
    kb = mofn.loads(text)
    error = impossible(kb, read_evidence(kb, evidence), hard=hard)
    return None if error is None else {line.strip() for line in str(error).splitlines()[1:]}


def with_certain_priors(seed, kb):
    rng = random.Random(seed)
    return mofn.KnowledgeBase(
        mofn.YesNo(s.name, rng.choice([0, 1, 0.5])) if isinstance(s, mofn.YesNo) else s
        for s in kb.statements
    )


@pytest.mark.parametrize("hard", [False, True])
def test_evidence_is_impossible_exactly_when_no_world_has_it(hard):
    outcomes = set()
    for seed in range(200):
        kb = with_certain_priors(seed, random_base(seed, inputs=3, constraints=True))
        facts = random_evidence(seed, kb, derived=True)
        stated = mofn.KnowledgeBase(  # the oracle cannot rescale a prior of zero
            mofn.YesNo(s.name) if getattr(s, "name", None) in facts and s.name in kb else s
            for s in kb.statements
        )
        possible = any(worlds(stated, facts, hard=hard))
        evidence = read_evidence(kb, facts)
        assert (impossible(kb, evidence, hard=hard) is None) == possible, seed
        outcomes.add(possible)
    assert outcomes == {True, False}


def test_the_culprits_clash_and_none_can_be_spared():
    def possible(statements, facts):
        kb = mofn.KnowledgeBase(statements)
        return any(worlds(kb, facts, hard=True))

    clashes = 0
    for seed in range(150):
        base = random_base(seed, inputs=3, outputs=False, constraints=True)
        if not all(rule.biconditional for rule in base):
            continue
        facts = random_evidence(seed, base, derived=True)
        named = blamed(mofn.dumps(base), facts, hard=True)
        if named is None:
            continue
        clashes += 1
        for spared in [None, *named]:
            kept = named - {spared}
            statements = itertools.chain(
                base.input_variables,
                (r if brief(r) in kept else mofn.YesNo(r.key) for r in base.rules),
                (c for c in base.constraints if brief(c) in kept),
            )
            given = {k: v for k, v in facts.items() if any(t.startswith(f"{k}=") for t in kept)}
            assert possible(statements, given) == (spared is not None), seed
    assert clashes > 10


def test_only_the_facts_and_rules_to_blame_are_named():
    text = "wet <- rain\nwet <- hose\nslippery <-> wet | ice\nwarm <-> sun"
    assert blamed(text, {"rain": True, "sun": True, "ice": False, "slippery": False}) == {
        "rain=yes",
        "slippery=no",
        "wet <- rain",
        "slippery <-> wet | ice",
    }


def test_a_graded_rule_can_go_either_way_unless_it_is_read_hard():
    facts = {"a": False, "h": True}
    assert blamed("9: h <-> a", facts) is None
    assert blamed("9: h <-> a", facts, hard=True) == {"a=no", "h=yes", "9.0: h <-> a"}
    assert blamed("9: h <- a", facts) == {"a=no", "h=yes", "9.0: h <- a"}
    assert blamed("9: h <- a", {"a": True, "h": False}) is None


def test_a_value_in_a_dict_is_spelled_as_anywhere_else():
    facts = {"c": {"dark red": 1}, "h": False}
    assert 'c="dark red":1' in blamed('input c in {"dark red", *}\nh <-> c="dark red"', facts)


def test_a_prior_of_zero_is_named_unless_evidence_replaces_it():
    text = "input age at {30: 0.5, 45: 0.5}\nmiddle <-> age>=30 & age<45"
    assert "~(age>=30 & age<45), by the prior of age" in blamed(text, {"middle": True})
    assert blamed(text, {"middle": True, "age": 40}) is None


def test_an_output_is_named_as_a_whole():
    text = "output risk in {low, high}\n1: risk=high <-> a"
    assert blamed(text, {"a": True, "risk": "low"}) is None
    assert blamed(text, {"a": True, "risk": "low"}, hard=True) == {
        "a=yes",
        "risk=low",
        "the rules for risk, whose top score wins",
    }


def test_a_clash_that_only_the_hard_reading_of_an_output_has_says_so():
    kb = mofn.loads("output risk in {low, high}\n1: risk=high <-> a")
    with pytest.raises(mofn.ImpossibleEvidenceError, match="impossible with the rules read hard"):
        mofn.ask(kb, "a", {"a": True, "risk": "low"})


def test_evidence_is_not_blamed_for_a_base_that_clashes_by_itself():
    with pytest.raises(mofn.ImpossibleEvidenceError, match="The base allows no world"):
        mofn.ask(mofn.loads("require a\nrequire ~a\nh <-> b"), "h", {"b": True})
