import math

import numpy as np
import pytest
from scipy.stats import binom, poisson_binom

import mofn

import reference


@pytest.mark.parametrize(
    ("evidence", "method", "infection", "flu_", "exact"),
    [
        ({"fever": True, "cough": 0.7}, "layered", 0.704668, 0.551311, True),
        ({"fever": True, "cough": 0.7}, "mean-field", 0.794130, 0.593033, False),
        ({"cough": True}, "layered", 0.215164, 0.104342, False),
    ],
)
def test_known_confidences(flu, evidence, method, infection, flu_, exact):
    r = mofn.infer(flu, evidence, method=method)
    assert (r["infection"], r["flu"]) == pytest.approx((infection, flu_), abs=5e-7)
    assert (r.method, r.exact) == (method, exact)


def test_an_approximation_names_its_cause(flu):
    assert mofn.infer(flu, {"cough": True}, "layered").note == "'fever' feeds 'flu' twice"


@pytest.mark.parametrize("method", ["layered", "mean-field"])
@pytest.mark.parametrize("hard", [False, True])
def test_matches_brute_force_wherever_it_claims_to_be_exact(method, hard):
    claims = 0
    for seed in range(300):
        kb = reference.random_base(seed, depth=1 + seed % 2, heads=2)
        evidence = reference.random_evidence(seed, kb, known=0.6, fractions=True)
        r = mofn.infer(kb, evidence, method, hard)
        if r.exact:
            claims += 1
            assert dict(r) == pytest.approx(reference.marginals(kb, evidence, hard=hard), abs=1e-11)
    assert claims > 40


def test_atoms_of_one_variable_in_one_rule_stay_exact():
    kb = mofn.loads("""
        input c in {r: 0.2, g: 0.3, b}, age at {30: 0.8, 45: 0.4}
        1.5: h <-> 3 of {c=r, 2*c=g, age>=30, 2*age<45, x}
    """)
    r = mofn.infer(kb)
    assert r.exact
    assert dict(r) == pytest.approx(reference.marginals(kb))


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("scale", [0.5, 2, 40])
def test_the_spread_of_scores_is_carried_into_an_output(hard, scale):
    kb = mofn.loads(f"""
        input a: 0.3, b: 0.9, e: 0.15
        output y in {{p, q, r, s}}
        {scale}: y=p <-> 2 of {{a, 2*b}}
        {scale}: y=r <-> 1 of {{c, d}}
        {scale * 3}: y=s <-> e
    """)
    r = mofn.infer(kb, hard=hard)
    assert r.exact
    assert dict(r) == pytest.approx(reference.marginals(kb, hard=hard), rel=1e-10)


def test_counts_agree_with_scipy(kernel):
    chances = np.random.default_rng(0).random((50, 40))
    kb = mofn.loads("h <-> 22 of {" + ", ".join(f"x{i}" for i in range(40)) + "}")
    assert mofn.infer_table(kb, chances)["h"].to_numpy() == pytest.approx(
        poisson_binom.sf(21, chances)
    )


@pytest.mark.parametrize("hard", [False, True])
def test_many_rows_of_fractions_match_brute_force(kernel, hard):
    kb = mofn.loads("""
        input a, b, c, sky in {blue, grey, *}
        1.5: h <-> 4 of {2*a, ~b, c, 3*sky=blue, sky=grey}
        0.5: g <- 2 of {a, b, ~c}
    """)
    rows = np.random.default_rng(1).random((40, 5)) * [1, 1, 1, 1, np.nan]
    found = mofn.infer_table(kb, rows, hard=hard)
    for row, (a, b, c, blue, _) in enumerate(rows[:5]):
        true = reference.marginals(kb, {"a": a, "b": b, "c": c, "sky=blue": blue}, hard=hard)
        assert dict(found.iloc[row]) == pytest.approx({"h": true["h"], "g": true["g"]})


def test_tiny_probabilities_are_kept_through_negation():
    names = [f"x{i}" for i in range(784)]
    kb = mofn.loads(f"all <-> {' & '.join(names)}\nany <-> {' | '.join(names)}\nnone <-> ~any")
    r = mofn.infer(kb)
    assert math.isclose(r["all"], 2.0**-784)
    assert math.isclose(r["none"], 2.0**-784)


def test_huge_weights_cost_no_more_than_small_ones():
    kb = mofn.loads("1e-9: h <-> 1000000001 of {1000000000*a, 999999999*b, c, 2*d}")
    r = mofn.infer(kb, {"a": 0.3})
    assert r.exact
    assert dict(r) == pytest.approx(reference.marginals(kb, {"a": 0.3}))


def test_a_count_with_too_many_values_is_rounded_and_says_so():
    weights = 10**6 + np.random.default_rng(0).integers(0, 10**4, 31)
    members = ", ".join(f"{weight}*x{i}" for i, weight in enumerate(weights))
    r = mofn.infer(mofn.loads(f"h <-> 17500000 of {{{members}}}"))
    assert not r.exact
    assert r["h"] == pytest.approx(binom.sf(17, 31, 0.5), abs=1e-4)


def test_three_hundred_classes():
    values = ", ".join(f"c{i}" for i in range(300))
    rules = "\n".join(f"2: y=c{i} <-> x{i}" for i in range(300))
    r = mofn.infer(mofn.loads(f"output y in {{{values}}}\n{rules}"), {"x7": True})
    others = np.arange(300)
    expected = binom.pmf(others, 299, 0.5) @ (1 / (1 + others + (299 - others) * math.exp(-2)))
    assert r["y=c7"] == pytest.approx(expected, rel=1e-9)


def test_dln_follows_the_published_example():
    kb = mofn.loads("input x2: 0.9\n1.5: h <-> x1 & ~x2 & x3\n2: g <-> 5 of {2*h}")
    r = mofn.infer(kb, {"x1": 1, "x3": 1}, "dln")
    assert r.scores["h"] == pytest.approx(2.25)
    assert r["h"] == pytest.approx(1 / (1 + math.exp(-2.25)))
    assert r.scores["g"] == pytest.approx(4 * r["h"])
    assert not r.exact
    assert mofn.infer(kb, {"x1": 0, "x3": 0}, "dln", hard=True)["h"] == 0


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("h <-> a & b", "hard rule"),
        ("1: h <-> a & (b | c)", "nested"),
        ("1: h <- a\n1: h <- b", "several rules"),
    ],
)
def test_dln_refuses_what_it_has_no_meaning_for(text, fault):
    with pytest.raises(mofn.MofnError, match=fault):
        mofn.infer(mofn.loads(text), method="dln")


def test_forward_methods_refuse_evidence_on_an_effect(flu):
    with pytest.raises(mofn.MofnError, match="only runs forward"):
        mofn.infer(flu, {"flu": True}, "layered")


@pytest.mark.parametrize("method", ["layered", "mean-field", "exact", "sample"])
@pytest.mark.parametrize(
    ("body", "value"),
    [("0 of {a, b}", 1), ("3 of {a, b}", 0), ("1 of {}", 0), ("2 of {a, a, ~a}", 1)],
)
def test_odd_thresholds_have_their_logical_value(body, value, method):
    kb = mofn.loads(f"input a, unused\nh <-> {body}")
    assert mofn.infer(kb, {"a": True, "unused": 0.3}, method)["h"] == value
