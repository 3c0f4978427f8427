import json
import math
import pickle
import random
import tracemalloc
from itertools import product

import numpy as np
import pytest

import mofn
from mofn.engine.inference.exact import marginals as exact
from mofn.engine.inference.exact import worlds

import reference


@pytest.mark.parametrize(
    ("evidence", "hard", "expected"),
    [
        ({"fever": True, "cough": 0.7}, False, {"infection": 0.704668, "flu": 0.551311}),
        ({"cough": True}, False, {"infection": 0.215164, "flu": 0.153285}),
        ({"cough": True}, True, {"infection": 0.2, "flu": 0.2}),
        ({"flu": True}, False, {"infection": 0.837237, "flu": 1, "fever": 0.862188}),
    ],
)
def test_known_probabilities(flu, evidence, hard, expected):
    r = mofn.infer(flu, evidence, "exact", hard)
    assert {atom: r[atom] for atom in expected} == pytest.approx(expected, abs=5e-7)
    assert (r.method, r.exact) == ("exact", True)


@pytest.fixture(params=["listing worlds", "a family for each head", "one family"])
def way(request, monkeypatch):
    """Force one of the ways in which exact inference works."""
    monkeypatch.setattr(worlds, "_MOST_CELLS", 2**24 * (request.param == "listing worlds"))
    if request.param == "one family":
        monkeypatch.setattr(exact, "by_heads", exact.as_one)


@pytest.mark.slow
@pytest.mark.parametrize("hard", [False, True])
def test_matches_brute_force_over_the_whole_language(way, hard):
    impossible = 0
    for seed in range(300):
        kb = reference.random_base(seed, constraints=seed % 3 > 0, gaps=seed % 5 == 0)
        evidence = reference.random_evidence(seed, kb, known=0.3, fractions=True, derived=seed % 2)
        expected = reference.marginals(kb, evidence, hard=hard)
        if expected is None:
            impossible += 1
            with pytest.raises(mofn.ImpossibleEvidenceError):
                mofn.infer(kb, evidence, "exact", hard)
        else:
            assert dict(mofn.infer(kb, evidence, "exact", hard)) == pytest.approx(
                expected, abs=1e-9
            )
    assert 10 < impossible < 150


def test_matches_an_independent_engine_on_rules_that_share_inputs(data):
    for name, expected in json.loads((data / "bases" / "expected.json").read_text()).items():
        r = mofn.infer(mofn.load(data / "bases" / name), method="exact")
        assert {atom: r[atom] for atom in expected} == pytest.approx(expected, abs=1e-9)


def test_auto_looks_back_only_when_it_must(flu):
    assert mofn.infer(flu, {"fever": True}).method == "layered"
    assert mofn.infer(flu, {"flu": True}).method == "exact"
    assert mofn.infer(mofn.loads("prefer 1: a -> b")).method == "exact"


def test_evidence_too_unlikely_for_a_float_is_still_possible():
    body = " & ".join(f"x{i}" for i in range(1200))
    r = mofn.infer(mofn.loads(f"h <-> {body} & (a | b)"), {"h": True})
    assert r["x5"] == 1
    assert r["a"] == pytest.approx(2 / 3)


def test_tiny_probabilities_and_strong_weights_stay_right(way):
    r = mofn.infer(mofn.loads("prefer 1000: a\nprefer 1030: ~a\ninput b: 1e-13\nrequire b | c"))
    assert math.isclose(r["a"], math.exp(-30), rel_tol=1e-9)
    assert math.isclose(r["b"], 2e-13, rel_tol=1e-9)


def tangle(size=60, rules=20):
    rng = random.Random(0)
    bodies = (", ".join(f"x{i}" for i in rng.sample(range(size), 20)) for _ in range(rules))
    lines = [f"h{j} <-> 10 of {{{body}}}" for j, body in enumerate(bodies)]
    return "\n".join([*lines, f"y <-> 12 of {{{', '.join(f'h{j}' for j in range(rules))}}}"])


def test_stops_at_its_budget_with_advice():
    with pytest.raises(mofn.LimitError, match="more than 4 MiB.*sample"):
        mofn.infer(mofn.loads(tangle()), method="exact", memory_limit=4)
    with pytest.raises(mofn.LimitError, match="out of time.*sample"):
        mofn.infer(mofn.loads(tangle()), method="exact", time_limit=1e-6)


def test_auto_falls_back_on_sampling():
    r = mofn.infer(mofn.loads(tangle()), {"y": True}, memory_limit=4, precision=0.02)
    assert (r.method, r.exact, r.converged) == ("sample", False, True)


def test_best_is_exact_if_it_fits(flu):
    assert mofn.infer(flu, {"cough": True}, "best").summary == "exact"
    assert mofn.infer(flu, {"fever": True}, "best").summary == "layered, exact"
    r = mofn.infer(mofn.loads(tangle()), method="best", memory_limit=4, precision=0.02)
    assert (r.method, r.converged) == ("sample", True)
    table = mofn.infer_table(flu, [[math.nan, 1, *[math.nan] * 4]], "best")
    assert table.attrs["exact"] and table.at[0, "flu"] == pytest.approx(0.153285, abs=5e-7)


def test_an_approximate_answer_says_whether_an_exact_one_is_cheap(flu):
    r = mofn.infer(flu, {"cough": True}, "layered")
    assert pickle.loads(pickle.dumps(r)) == r
    assert not r.exact and r.exact_is_cheap
    r = mofn.infer(mofn.loads(tangle()))
    assert not r.exact and not r.exact_is_cheap


def imported(tmp_path, lines):
    (tmp_path / "net.pl").write_text("\n".join(lines))
    return mofn.import_rules(tmp_path / "net.pl")


def table_row(name, chances, body):
    heads = "; ".join(f"{p!r}::{name}({k})" for k, p in enumerate(chances.tolist()))
    return f"{heads} :- {body}."


def test_a_markov_chain_agrees_with_the_forward_backward_algorithm(tmp_path):
    moves = np.random.default_rng(0).dirichlet(np.ones(6), 6)
    lines = [table_row("s0", moves[0], "true"), "evidence(s11(2))."]
    lines += (table_row(f"s{t + 1}", moves[k], f"s{t}({k})") for t in range(11) for k in range(6))
    r = mofn.infer(imported(tmp_path, lines), method="exact", memory_limit=4)
    for t in range(12):
        ahead, behind = np.linalg.matrix_power(moves, t + 1), np.linalg.matrix_power(moves, 11 - t)
        joint = ahead[0] * behind[:, 2]
        assert [r[f"s{t}({k})"] for k in range(6)] == pytest.approx(joint / joint.sum(), abs=1e-12)


def test_variables_that_follow_without_chance_stay_small(tmp_path):
    """A running total of dice, modulo 12."""
    die = np.arange(1, 5) / 10
    lines = ["sum0(0).", *(table_row(f"die{t}", die, "true") for t in range(8))]
    lines += (
        f"sum{t + 1}({(total + k) % 12}) :- sum{t}({total}), die{t}({k})."
        for t, total, k in product(range(8), range(12), range(4))
    )
    r = mofn.infer(imported(tmp_path, lines), method="exact", memory_limit=2)
    totals = np.polynomial.polynomial.polypow(die, 8)
    expected = np.bincount(np.arange(len(totals)) % 12, totals)
    assert [r[f"sum8({k})"] for k in range(12)] == pytest.approx(expected, abs=1e-12)


def test_a_grid_of_preferences_agrees_with_its_transfer_matrix():
    width, length = 5, 20
    cells = list(product(range(length), range(width)))
    lines = [f"prefer 0.7: x{i}_{j} <-> x{i + 1}_{j}" for i, j in cells if i + 1 < length]
    lines += [f"prefer -0.4: x{i}_{j} & x{i}_{j + 1}" for i, j in cells if j + 1 < width]
    r = mofn.infer(mofn.loads("\n".join(lines)), method="exact", memory_limit=8)
    rows = np.array(list(product([0, 1], repeat=width)))
    within = np.exp(-0.4 * (rows[:, 1:] & rows[:, :-1]).sum(axis=1))
    step = np.exp(0.7 * (rows[:, None] == rows).sum(axis=2)) * within
    last = within @ np.linalg.matrix_power(step, length - 1)
    found = [r[f"x{length - 1}_{j}"] for j in range(width)]
    assert found == pytest.approx(last @ rows / last.sum(), abs=1e-12)


def test_heads_that_only_look_like_the_states_of_one_variable():
    lines = ["input c in {" + ", ".join(f"v{i}" for i in range(30)) + "}"]
    lines += (f"h{i} <-> c=v{i} & z{i} | a{i}\nrequire h{i} | b{i}" for i in range(30))
    r = mofn.infer(mofn.loads("\n".join(lines)), method="exact", memory_limit=8)
    assert r["z0"] == pytest.approx(29 / 30 * 1 / 2 + 1 / 30 * 4 / 7)


def test_a_wide_rule_above_a_tree():
    lines = [f"h{i} <-> h{(i - 1) // 2} & x{i}\nrequire h{i} | y{i}" for i in range(1, 63)]
    lines += (f"g{i} <-> a{i} & b{i}" for i in range(40))
    members = ", ".join(f"g{i}" for i in range(40))
    kb = mofn.loads("\n".join([*lines, f"h0 <-> 10 of {{{members}}}"]))
    r = mofn.infer(kb, method="exact", memory_limit=1)
    prior = sum(math.comb(40, k) * 3 ** (40 - k) for k in range(10, 41)) / 4**40
    same = mofn.infer(mofn.loads("\n".join([*lines, f"input h0: {prior!r}"])), atoms="h0")
    assert r["h0"] == pytest.approx(same["h0"], abs=1e-12)


def test_heads_of_one_variable_may_read_each_other_by_way_of_a_third(way):
    kb = mofn.loads(
        "input c in {x, y, z}\na <-> c=x & p\n1.5: m <-> a | q\nb <-> c=y & ~m\n2.0: n <-> b | m"
    )
    expected = reference.marginals(kb, {"n": True})
    assert dict(mofn.infer(kb, {"n": True})) == pytest.approx(expected, abs=1e-12)


def test_works_only_on_what_the_asked_atoms_need():
    kb = mofn.loads(tangle() + "\nrequire y\ng <-> a | b\nrequire g")
    r = mofn.infer(kb, method="exact", atoms="a", memory_limit=1)
    assert dict(r) == pytest.approx({"a": 2 / 3})


def test_a_clash_is_reported_even_far_from_the_asked_atoms(way):
    kb = mofn.loads("input z\nrequire a <-> b\nrequire a <-> ~b")
    with pytest.raises(mofn.ImpossibleEvidenceError, match="require a <-> ~b"):
        mofn.infer(kb, atoms="z")


def test_memory_is_linear_in_the_values_of_an_input():
    values = ", ".join(f"v{i}" for i in range(5000))
    kb = mofn.loads(f"input c in {{{values}}}\nh <-> c=v5 | a")
    tracemalloc.start()
    found = mofn.infer(kb, {"h": True})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found["c=v5"] == pytest.approx(2 / 5001) and peak < 5000**2 / 2
