"""The published criteria in examples/criteria, held to their cases."""

import itertools

import pytest
from click.testing import CliRunner

import mofn
from mofn.cli.main import commands

NAMES = ["curb65", "duke", "metabolic", "qsofa", "sirs"]


@pytest.fixture
def folder(root):
    return root / "examples" / "criteria"


@pytest.mark.parametrize("name", NAMES)
def test_the_cases_pass_and_a_changed_rule_fails_them(name, folder, tmp_path):
    def status(rules):
        words = ["check", str(rules), "--cases", str(folder / f"{name}.csv")]
        return CliRunner().invoke(commands, words).exit_code

    *others, rule = mofn.load(folder / f"{name}.rules").statements
    stricter = mofn.MofN(rule.m + 1, *rule.members, weights=rule.weights)
    steps = {value: m + 1 for value, m in rule.steps.items()}
    changed = mofn.KnowledgeBase([*others, rule.replace(body=stricter, steps=steps)])
    mofn.save(changed, tmp_path / "changed.rules")
    assert (status(folder / f"{name}.rules"), status(tmp_path / "changed.rules")) == (0, 1)


def test_one_count_gives_the_duke_criteria_as_they_are_worded(folder):
    kb = mofn.load(folder / "duke.rules")
    for culture, endocardial, *signs in itertools.product(range(3), *[(0, 1)] * 5):
        major, minor = (culture == 2) + endocardial, (culture == 1) + sum(signs)
        is_definite = major == 2 or (major == 1 and minor >= 3) or minor == 5
        is_possible = (major == 1 and minor >= 1) or minor >= 3
        expected = "definite" if is_definite else "possible" if is_possible else "rejected"
        row = dict(zip(["predisposed", "vascular", "immunologic", "temp>38"], signs, strict=True))
        row |= {"culture": kb.variables["culture"].values[culture], "endocardial": endocardial}
        assert mofn.infer(kb, row)[f"endocarditis={expected}"] == 1


def test_one_file_can_include_them_all(folder, tmp_path):
    lines = (f'include "{(folder / name).as_posix()}.rules"' for name in NAMES)
    (tmp_path / "all.rules").write_text("\n".join(lines), encoding="utf-8")
    kb = mofn.load(tmp_path / "all.rules")
    assert kb.variables["rr"].atoms == ("rr>20", "rr>=22", "rr>=30")
    assert kb.variables["sbp"].atoms == ("sbp>=90", "sbp>100", "sbp>=130")
