from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sympy import Symbol

import mofn

KB = mofn.loads("""
    input fever: 0.2, unused, "sore throat"
    input season in {winter: 0.2, spring: 0.2, summer: 0.6}
    input colour in {red: 0.2, none: 0.1, 4: 0.1, *}
    input age at {30: 0.8, 45: 0.4, 60: 0.1}
    output risk in {low, high}
    2: ill <-> fever & season=winter
    1: risk=high <-> ill | age>=45
""")


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        ({"fever": " Yes "}, {"fever": 1}),
        ({Symbol("fever"): np.False_}, {"fever": 0}),
        ({"FEVER": "70%"}, {"fever": 0.7}),
        ({"sore_throat": 1e-13}, {"sore throat": 1e-13}),
        ({"unused": True}, {"unused": 1}),
        *(({"fever": gap}, {"fever": 0.2}) for gap in [None, np.nan, "", "?", "NA"]),
        ({"season": "Winter"}, {"season=winter": 1, "season=summer": 0}),
        ({"season=winter": 0.6}, {"season=spring": 0.1, "season=summer": 0.3}),
        ({"season": {"winter": 0.5, "spring": 0.1}}, {"season=summer": 0.4}),
        ({"colour": pd.Series({"red": 0.7, "none": 0.3})}, {"colour=red": 0.7, "colour=*": 0}),
        ({"fever": Fraction(7, 10)}, {"fever": 0.7}),
        ({"colour": b"red"}, {"colour=red": 1}),
        ({"colour": "green"}, {"colour=*": 1}),
        ({"colour": "none"}, {"colour=none": 1}),
        ({"colour": None}, {"colour=none": 0.1}),
        ({"colour": 4.0}, {"colour=4": 1}),
        ({"age": 45}, {"age>=45": 1, "age>=60": 0}),
        ({"age>=45.0": True}, {"age>=30": 1, "age>=60": 0.25}),
        ({"age>=45": 0.7}, {"age>=30": 0.9, "age>=60": 0.175}),
        ({"risk": "high"}, {"risk=high": 1, "risk=low": 0}),
    ],
)
def test_evidence_replaces_the_prior(evidence, expected):
    r = mofn.infer(KB, evidence)
    assert {atom: r[atom] for atom in expected} == pytest.approx(expected, rel=1e-9, abs=0)


def test_evidence_outweighs_a_prior_of_zero():
    kb = mofn.loads("input c in {a: 1, b: 0, d: 0}")
    assert mofn.infer(kb, {"c=a": False})["c=b"] == 0.5


def test_priors_that_nearly_add_up_are_rescaled():
    assert mofn.infer(mofn.loads("input c in {a: 0.33, b: 0.66}"))["c=a"] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({"fevre": True}, "nothing named 'fevre'. Did you mean 'fever'"),
        ({"fever": 1.5}, "'fever' takes yes, no or a confidence from 0 to 1, not 1.5"),
        ({"fever": -0.3}, "not -0.3"),
        ({"fever": [1]}, "'fever' takes"),
        ({"colour": ["red"]}, "'colour' takes one value"),
        ({"season": "wintr"}, "Did you mean 'winter'"),
        ({"age": "old"}, "'age' takes a number"),
        ({"age": True}, "'age' takes a number"),
        ({"age>=44": True}, "Did you mean 'age>=45'"),
        ({"fever": 1, "Fever": 0}, "given twice"),
        ({"season": "winter", "season=winter": False}, "given twice"),
        ({"season=winter": True, "season=summer": True}, "exactly one value"),
        ({"age>=60": True, "age>=30": False}, "higher cut 'age>=60' more likely than 'age>=30'"),
        (pd.DataFrame({"fever": [1]}), "one row"),
        ({"ill": 0.5}, "derived by rules"),
        ("fever", "must be a dict"),
    ],
)
def test_bad_evidence_is_named(evidence, message):
    with pytest.raises(mofn.MofnError, match=message):
        mofn.infer(KB, evidence)


@pytest.mark.parametrize("option", [{"method": "exakt"}, {"seed": -1}, {"time_limit": 0}])
def test_bad_options_are_named(option):
    with pytest.raises(mofn.MofnError, match=next(iter(option))):
        mofn.infer(KB, **option)


def test_a_result_is_a_mapping_that_helps_with_typos():
    r = mofn.infer(KB)
    assert list(r) == list(KB.atoms)
    assert r[Symbol("ill")] == r["ill"]
    assert r.get("nothing") is None
    with pytest.raises(KeyError, match="Did you mean 'ill'"):
        r["illl"]


def test_a_fraction_rescales_the_priors_of_no_and_of_missing():
    kb = mofn.loads("input a: 0.5 or ?: 0.2")
    assert mofn.infer(kb, {"a": 0.7})["a=?"] == pytest.approx(0.12)
    for cells in ([0.7, 0, 1, None], ["70%", "no", "yes", ""]):
        table = mofn.infer_table(kb, pd.DataFrame({"a": cells}), atoms=["a=?"])
        assert table["a=?"].tolist() == pytest.approx([0.12, 0, 0, 1])


def test_what_every_profile_rules_out_is_impossible_unless_it_is_declared_as_unseen():
    profiles = "profile 0.5 {a: 0, b: 0.9}\nprofile 0.5 {a: 0, b: 0.1}"
    with pytest.raises(mofn.ImpossibleEvidenceError):
        mofn.infer(mofn.loads(f"input a, b\n{profiles}"), {"a": True})
    assert mofn.infer(mofn.loads(f"input a: 0, b\n{profiles}"), {"a": True})["b"] == 0.5
