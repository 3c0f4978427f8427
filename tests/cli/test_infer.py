import subprocess
import sys

import pytest

import mofn
from mofn.cli.evidence import parse_evidence
from mofn.cli.main import commands

KB = mofn.loads("""
    input fever, "a=b", season in {winter, "12:30", *}, age at {45}
    output risk in {low, high}
""")


@pytest.fixture
def rules(root):
    return root / "examples" / "flu.rules"


def test_prints_bars_and_the_method_without_colour(run, rules):
    assert run("infer", rules, "fever=yes", "cough=0.7").out.splitlines() == [
        "infection  0.705  ██████████████······",
        "exposed    0.100  ██··················",
        "flu        0.551  ███████████·········",
        "layered, exact",
    ]


def test_says_in_one_line_when_it_is_approximate(run, rules):
    last = run("infer", rules, "cough=yes", "--method", "layered").out.splitlines()[-1]
    assert last.startswith("layered, approximate: 'fever' feeds 'flu' twice")


def test_json_is_for_programs(run, rules):
    document = run("infer", rules, "cough", "--method", "exact", "--hard", "--json").json
    assert (document["method"], document["exact"]) == ("exact", True)
    assert document["confidences"]["flu"] == pytest.approx(0.2)
    assert run("infer", rules, "--method", "sample", "--json").json["stderr"]["flu"] > 0


@pytest.mark.parametrize(
    ("word", "fact"),
    [
        ("fever", ("fever", True)),
        ("~fever", ("fever", False)),
        ("Fever=0.7", ("fever", "0.7")),
        ("a=b=no", ("a=b", "no")),
        ("season=winter", ("season", "winter")),
        ("season=12:30", ("season", "12:30")),
        ("season=spring", ("season", "spring")),
        ("season=winter:0.7", ("season=winter", "0.7")),
        ("season!=winter", ("season=winter", False)),
        ("age=52", ("age", "52")),
        ("age>=45", ("age>=45", True)),
        ("age<45", ("age>=45", False)),
        ("age>=45:0.3", ("age>=45", "0.3")),
        ("risk=high", ("risk", "high")),
    ],
)
def test_evidence_words(word, fact):
    assert parse_evidence(KB, [word]) == dict([fact])


@pytest.mark.parametrize("name", ["case.json", "case.csv"])
def test_evidence_from_a_file(run, rules, tmp_path, name):
    text = '{"fever": true, "cough": 0.7}' if "json" in name else "id,fever,cough\n7,yes,70%\n"
    (tmp_path / name).write_text(text, encoding="utf-16")
    document = run("infer", rules, "--evidence", tmp_path / name, "--json").json
    assert document["confidences"]["flu"] == pytest.approx(0.551311, abs=1e-6)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fevr=yes"], "Did you mean 'fever'"),
        (["fever=1.5"], "from 0 to 1"),
        (["fever=yes", "fever=no"], "'fever' is given twice"),
        (["season"], "needs a value"),
        (["season=wintr:0.7"], "Did you mean 'season=winter'"),
        (["exposed=yes", "vaccinated=yes", "cough=no"], "exposed <-> season=winter"),
    ],
)
def test_bad_evidence_gets_one_message(run, rules, words, message):
    outcome = run("infer", rules, *words)
    assert (outcome.status, outcome.out) == (1, "")
    assert outcome.err.startswith("Error: ")
    assert message in outcome.err


def test_names_cannot_steer_the_terminal(run, tmp_path):
    (tmp_path / "f.rules").write_text('"\\u001b[2J[bold]" <-> a')
    assert run("infer", tmp_path / "f.rules").out.startswith("\\x1b[2J[bold]  0.500")


def test_show_prints_what_an_atom_needs(run, rules):
    out = run("show", rules, "infection").out
    assert "3.0: infection <-> 3 of {2*fever, cough, aches}" in out
    assert "season" not in out
    assert [r["head"] for r in run("show", rules, "--json").json["rules"]][-1] == "flu"


def test_probability_and_bounds(run, rules):
    found = run("probability", rules, "flu | ~flu & false", "cough=yes", "--json").json
    assert found["value"] == pytest.approx(0.153285, abs=1e-6)
    assert "1.000 to 1.000" in run("bounds", rules, "flu", "fever", "cough", "--hard").out


def test_every_command_has_help(run):
    overview = run("--help").out
    for name in commands.list_commands(None):
        assert f"  {name} " in overview
        assert run(name, "--help").out.startswith(f"Usage: mofn {name}")
    assert "Did you mean 'infer'" in run("infr").err


def test_a_small_query_loads_no_heavy_library(rules):
    command = [sys.executable, "-X", "importtime", "-m", "mofn", "infer", rules, "fever=yes"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "lark" in loaded
    assert loaded.isdisjoint({"sympy", "scipy", "pandas", "sklearn", "rich", "pysat"})
