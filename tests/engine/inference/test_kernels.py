"""Tables, by NumPy and by the compiled kernel, against brute force and closed forms."""

import os
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from scipy.stats import poisson_binom

import mofn
from mofn.engine.inference.forward import fast

import reference

INPUTS = "input " + ", ".join(f"x{i}" for i in range(8))
WORLDS = np.array(list(product([0, 1], repeat=8)))


def chances_of_worlds(confidences):
    return np.where(WORLDS, confidences[..., None, :], 1 - confidences[..., None, :]).prod(axis=-1)


def half_hidden(rng, shape):
    return np.where(rng.random(shape) < 0.5, np.nan, rng.random(shape) < 0.5)


def with_profiles(kb, priors):
    listed = (dict(zip(kb.inputs, row, strict=False)) for row in priors.tolist())
    return mofn.KnowledgeBase([*kb.statements, *(mofn.Profile(1 / len(priors), p) for p in listed)])


def test_the_fixture_picks_the_path(kernel):
    assert fast.is_on() == (kernel == "numba")


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("method", ["layered", "mean-field"])
def test_rows_with_profiles_and_gaps_get_the_answer_of_a_single_query(kernel, method, hard):
    for seed in range(12):
        kb = reference.random_base(seed, profiles=True, gaps=seed % 2)
        rows = [reference.random_evidence(row, kb) for row in range(7)]
        rows = [{name: value for name, value in row.items() if value != "?"} for row in rows]
        table = pd.DataFrame(rows, columns=[variable.name for variable in kb.input_variables])
        atoms = kb.atoms if seed % 3 else kb.outputs
        found = mofn.infer_table(kb, table, method, hard, atoms=atoms, gaps="unknown")
        singles = [mofn.infer(kb, row, method, hard, atoms=atoms) for row in rows]
        np.testing.assert_allclose(found, [list(r.values()) for r in singles], atol=1e-12)
        assert all(r.exact for r in singles) or not found.attrs["exact"]
        first = mofn.infer_table(kb, table[:1], method, hard, atoms=atoms, gaps="unknown")
        assert first.attrs["exact"] == singles[0].exact


@pytest.mark.parametrize("count", [2, 16, 21])
def test_any_number_of_profiles(kernel, count):
    rng = np.random.default_rng(count)
    priors, rows = rng.uniform(0.05, 0.95, (count, 8)), half_hidden(rng, (50, 8))
    priors[:, 6:] = 0.5  # the profiles leave these out
    kb = mofn.loads(f"{INPUTS}\n1.5: h <-> 4 of {{3*x0, ~x1, 2*x2, x3, ~x4, x7}}")
    agrees = ((rows[:, None] == WORLDS) | np.isnan(rows[:, None])).all(axis=2)
    joint = agrees * chances_of_worlds(priors).sum(axis=0)
    fires = expit(1.5 * (WORLDS @ [3, -1, 2, 1, -1, 0, 0, 1] - 1.5))
    found = mofn.infer_table(with_profiles(kb, priors[:, :6]), rows)["h"]
    np.testing.assert_allclose(found, joint @ fires / joint.sum(axis=1), rtol=1e-12)


def test_a_profile_recovers_from_a_likelihood_too_small_for_a_float(kernel):
    kb = mofn.loads("input " + ", ".join(f"x{i}" for i in range(202)) + "\nh <-> x201")
    kb = with_profiles(kb, np.array([[1e-6] * 200 + [0.2, 0.1], [1 - 1e-6] * 200 + [0.6, 0.9]]))
    found = mofn.infer_table(kb, [[1] * 100 + [0] * 100 + [1, np.nan]])
    assert found.at[0, "h"] == pytest.approx(0.25 * 0.1 + 0.75 * 0.9)


@pytest.mark.parametrize("m", [1, 2, 20, 39, 40])
def test_both_tails_of_a_hard_rule_keep_their_precision(kernel, m):
    rng = np.random.default_rng(m)
    rows = rng.random((37, 40)) ** rng.choice([0.1, 1, 6], (37, 1))
    members = ", ".join(f"x{i}" for i in range(40))
    kb = mofn.loads(f"input {members}\nh <-> {m} of {{{members}}}\ng <-> ~h")
    pmf = poisson_binom.pmf(np.arange(41)[:, None], rows)
    expected = np.transpose([pmf[m:].sum(axis=0), pmf[:m].sum(axis=0)])
    np.testing.assert_allclose(mofn.infer_table(kb, rows, atoms=["h", "g"]), expected, rtol=1e-9)


@pytest.mark.parametrize("scale", [0.01, 1, 30, 1000])
@pytest.mark.parametrize("ruled", [1, 2, 3])
def test_a_softmax_over_uncertain_scores(kernel, scale, ruled):
    bodies = ["2 of {x0, 2*x1, ~x2}", "1 of {x3, x4}", "3 of {x5, x6, 3*x7}"][:ruled]
    rules = (f"{scale}: y={value} <-> {body}" for value, body in zip("bca", bodies, strict=False))
    kb = mofn.loads("\n".join([INPUTS, "output y in {a, b, c}", *rules]))
    weights = [[1, 2, -1, 0, 0, 0, 0, 0], [0, 0, 0, 1, 1, 0, 0, 0], [0, 0, 0, 0, 0, 1, 1, 3]]
    scores = scale * (WORLDS @ np.transpose(weights) - [0.5, 0.5, 2.5]) * (np.arange(3) < ruled)
    rng = np.random.default_rng(0)
    rows = np.where(rng.random((40, 8)) < 0.5, rng.random((40, 8)), rng.random((40, 8)) < 0.5)
    found = mofn.infer_table(kb, rows, atoms=["y=b", "y=c", "y=a"])
    np.testing.assert_allclose(found, chances_of_worlds(rows) @ softmax(scores, 1), atol=1e-12)


def test_threads_keep_the_order_of_rows_warnings_and_errors(kernel, monkeypatch):
    monkeypatch.setattr(fast, "threads", lambda: 3)
    kb = mofn.loads("input c in {r, g}, a\nh <-> c=r & a")
    rows = np.column_stack([np.ones(9000), np.zeros(9000), np.linspace(0, 1, 9000)])
    rows[::10, 0] = 0
    with pytest.warns(mofn.MofnWarning, match=r"\(900\)"):
        found = mofn.infer_table(kb, rows)["h"]
    np.testing.assert_allclose(found, rows[:, 2] * np.where(rows[:, 0], 1, 0.5))
    rows[[4001, 8001], 1] = 1
    with pytest.raises(mofn.ImpossibleEvidenceError, match="Row 4001"):
        mofn.infer_table(kb, rows)


def loaded_by(code, root):
    """The top-level modules that a fresh process has loaded after running some code."""
    code = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {code}"
    settings = {name: value for name, value in os.environ.items() if name != "MOFN_FAST_AFTER"}
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, cwd=root / "examples", env=settings, capture_output=True)
    assert not done.returncode, done.stderr
    return set(done.stdout.decode().splitlines()[-1].split())


@pytest.mark.parametrize(
    ("words", "needed"),
    [("flu.rules cough=yes", set()), ("clinic.rules --rows {rows}", {"pandas", "narwhals"})],
)
def test_a_small_command_loads_no_heavy_library(root, tmp_path, words, needed):
    (tmp_path / "rows.csv").write_text("fever,cough\n" + "yes,\n,no\n" * 2000)
    arguments = ["infer", *(word.format(rows=tmp_path / "rows.csv") for word in words.split())]
    loaded = loaded_by(f"from mofn.cli.main import main; main({arguments})", root)
    heavy = {"numba", "narwhals", "pandas", "scipy", "sklearn", "sympy", "pysat"}
    assert "numpy" in loaded and loaded & heavy <= needed


def test_a_full_disk_does_not_stop_the_kernel(monkeypatch):
    caching = pytest.importorskip("numba.core.caching")
    from mofn.engine.inference.forward.kernels import _kernel

    def refuse(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "save", refuse)
    assert _kernel(lambda number: number + 1)(1) == 2


def test_a_large_job_runs_without_numba(root):
    code = """sys.modules["numba"] = None; import mofn, numpy
kb = mofn.load("clinic.rules"); mofn.infer_table(kb, numpy.full((10**5, len(kb.inputs)), numpy.nan))
assert mofn.engine.inference.forward.fast._work >= 0.03"""
    assert "mofn.engine.inference.forward.compiled" not in loaded_by(code, root)
