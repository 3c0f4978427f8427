"""`auto` is exact wherever few forks are open, alike for one query and for a table."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import mofn
from mofn.engine.inference.forward import cutset

import reference

METS = mofn.loads("""
    input sex in {male, female}, waist at {88, 102}, hdl at {40, 50}, tg at {150}
    central <-> (sex=male & waist>=102) | (sex=female & waist>=88)
    low_hdl <-> (sex=male & hdl<40) | (sex=female & hdl<50)
    mets <-> 3 of {central, tg>=150, low_hdl, hypertension, high_glucose}""")


def wide(count):
    members = ", ".join(f"x{i}" for i in range(count))
    return f"a <-> 3 of {{{members}}}\nb <-> 5 of {{{members}}}\nboth <-> a & b\n"


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("profiles", [False, True])
@pytest.mark.parametrize("small", [0, cutset._SMALL])
def test_agrees_with_brute_force_and_with_tables(kernel, hard, profiles, small, monkeypatch):
    monkeypatch.setattr(cutset, "_SMALL", small)
    methods = []
    for seed in range(16):
        kb = reference.random_base(seed, profiles=profiles, gaps=seed % 2)
        rows = [reference.random_evidence(row, kb, known=row / 3) for row in range(4)]
        rows = [{name: value for name, value in row.items() if value != "?"} for row in rows]
        table = pd.DataFrame(rows, columns=[variable.name for variable in kb.input_variables])
        singles = [mofn.infer(kb, row, hard=hard) for row in rows]
        found = mofn.infer_table(kb, table, hard=hard, gaps="unknown")
        expected = [[single[atom] for atom in kb.outputs] for single in singles]
        np.testing.assert_allclose(found, expected, atol=1e-12)
        assert found.attrs["exact"] or not all(single.exact for single in singles)
        for row, single in zip(rows[:2], singles, strict=False):
            methods.append(single.method if single.exact else None)
            if single.exact:
                assert dict(single) == pytest.approx(reference.marginals(kb, row, hard=hard))
    assert methods.count("exact") > 4 and (None not in methods or profiles or not small)


def test_what_logic_settles_is_certain():
    evidence = {"waist": 110, "hdl": 35, "tg": 200}
    found = mofn.infer(METS, evidence)
    assert (found["mets"], found.method, found.exact) == (1, "exact", True)
    assert mofn.infer(METS, evidence, "layered")["mets"] < 0.9


def test_what_is_unknown_decides_whether_it_is_cheap():
    kb = mofn.loads(wide(20))
    rows = np.tile(np.arange(20.0) % 9 == 1, (2, 1)).astype(float)
    rows[0, 1:9] = rows[1, :9] = np.nan
    for row, method in zip(rows, ["exact", "layered"], strict=True):
        evidence = {name: value for name, value in zip(kb.inputs, row, strict=True) if value >= 0}
        found = mofn.infer(kb, evidence)
        assert (found.method, found.exact) == (method, method == "exact")
        assert found["both"] == pytest.approx(mofn.infer(kb, evidence, method)["both"])
    table = mofn.infer_table(kb, rows)
    assert table["both"].tolist() == pytest.approx(
        [binom.sf(2, 8, 0.5), binom.sf(2, 9, 0.5) * binom.sf(0, 9, 0.5)]
    )
    assert not table.attrs["exact"]


def test_a_dear_conclusion_does_not_spoil_a_cheap_one():
    found = mofn.infer(mofn.loads(wide(20) + "p <-> q & r\ns <-> p & q"))
    assert found["s"] == 0.25 and not found.exact
