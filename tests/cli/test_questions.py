import io
import signal
import subprocess
import sys
import time
from itertools import combinations

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.document import Document
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

import mofn
from mofn.cli.shell import Session, completer, converse

ILL = ["fever=yes", "cough=yes", "aches=no"]


@pytest.fixture
def rules(root):
    return root / "examples" / "flu.rules"


@pytest.fixture
def file_of(tmp_path):
    def save(text, name="base.rules"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


@pytest.fixture
def shell(run, rules, monkeypatch):
    def run_lines(*lines, path=rules):
        monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(lines)))
        return run("shell", path)

    return run_lines


def pigeonholes(word, holes=14):
    """One pigeon too many, in clauses: beyond any solver that reasons by resolution."""
    seats = [[f"p{pigeon}_{hole}" for hole in range(holes)] for pigeon in range(holes + 1)]
    shared = (f"~{a} | ~{b}" for hole in zip(*seats, strict=True) for a, b in combinations(hole, 2))
    return "\n".join(f"{word} {clause}" for clause in [*map(" | ".join, seats), *shared])


def test_each_command_answers_in_json(run, rules, root):
    answer = run("ask", rules, "flu", "fever=yes", "--json").json
    assert answer["verdict"] == "sometimes" and answer["example"]["fever"] is True
    assert answer["graded"]["method"] == "layered"
    assert run("ask", rules, "infection", "--count", "--json").json["count"] == 3
    assert len(run("ask", rules, "infection", "--list", "--json").json["rows"]) == 3
    explained = run("why", rules, "flu", *ILL, "--json").json
    assert list(explained["reason"]) == ["fever", "cough"]
    assert explained["steps"][1]["count"] == [3, 3]
    changed = run("counterfactual", rules, "flu", *ILL, "--fixed", "fever", "--json").json
    assert changed["changes"] == {"cough": False}
    assert run("next", rules, "flu", "--json").json["best"] == "fever"
    assert {found["kind"] for found in run("check", rules, "--json").json["findings"]} == {
        "redundant"
    }
    assert run("compare", rules, rules, "--json").json["verdict"] == "same"
    best = run("worlds", root / "examples" / "birds.rules", "penguin", "--json").json
    assert (best["penalty"], best["broken"]) == (1, [["prefer 1.0: bird -> flies"]])


@pytest.mark.parametrize(
    ("words", "headline"),
    [
        ([], "flu: still open"),
        (["fever=yes", "cough=yes"], "flu: holds"),
        (["season!=winter", "fever=no"], "flu: does not hold"),
        (["fever", "flu=yes"], "fever: holds"),
        (["season=winter & ~vaccinated"], "season=winter & ~vaccinated: still open"),
    ],
)
def test_the_only_output_need_not_be_named(run, rules, words, headline):
    assert run("why", rules, *words).out.splitlines()[0] == headline


def test_one_of_several_outputs_must_be_named(run, file_of):
    assert "Name a target, such as 'g', 'h'" in run("next", file_of("g <-> a\nh <-> b")).err


def test_a_row_of_a_table_is_evidence_too(run, file_of):
    rules = file_of("input age at {45}, c in {1, 2}\nold <-> age>=45 & c=1 & a")
    row = file_of("age,c,a\n52,1,1\n", "row.csv")
    assert list(run("why", rules, "old", "--evidence", row, "--json").json["reason"]) == [
        "age",
        "c",
        "a",
    ]
    assert run("ask", rules, "old", "--evidence", row, "--json").json["example"]["age"] == 52


def test_a_number_is_shown_as_the_interval_that_matters(run, file_of):
    rules = file_of("input age at {30, 45}\nold <-> age>=45")
    printed = run("counterfactual", rules, "old", "age=52").out
    assert "age=44, instead of 52 (any of age>=30 age<45)" in printed


def test_a_counterfactual_takes_ranges_a_confidence_and_alternatives(run, file_of):
    rules = file_of("""input age at {50}, debt at {0.2}, job in {a, b, "c,d"}
        3: ok <-> 1 of {age<50, debt<0.2, job!=a}""")
    question = ("counterfactual", rules, "age=52", "debt=0.3", "job=a")
    limits = ("--ranges", "age=52..", "--ranges", "debt=..0.1", "--ranges", "job=c,d")
    found = run(*question, *limits, "--alternatives", 2, "--json").json
    assert found["changes"] == {"debt": 0.1} and found["complete"]
    assert [other["changes"] for other in found["alternatives"]] == [{"job": "c,d"}]
    assert "There is no other way." in run(*question, *limits, "--alternatives", 2).out
    assert "takes 2 changes" in run(*question, "--confidence", 0.9).out
    assert "impossible, within" in run(*question, *limits, "--confidence", 0.999).out
    for word in ("age", "age=5", "age=1,5..2", "age=1...5"):
        assert "Error: --ranges takes" in run(*question, "--ranges", word).err


def test_check_proves_a_direction_or_shows_two_rows(run, file_of):
    rules = file_of("input age at {30, 45}\n2: ok <-> 2 of {age>=30, age<45, a, ~b}")
    proved = run("check", rules, "--increasing", "a", "--decreasing", "b", "--strict")
    assert proved.status == 0 and "Proved: raising b never raises" in proved.out
    refuted = run("check", rules, "--increasing", "a,age", "--positive", "ok", "--strict")
    assert refuted.status == 1 and "Proved" not in refuted.out
    assert "from: age>=30 age<45\n  to:   age>=45" in refuted.out
    finding = run("check", rules, "--increasing", "age", "--json").json["findings"][0]
    assert [row["age"] for row in finding["rows"]] == [30, 45]


def test_listed_cases_can_be_given_back_as_evidence(run, file_of):
    rules = file_of("input age at {30, 45}, c in {red, *}\nh <-> age>=30 & age<45 | c=red & a")
    *cases, total, _ = run("ask", rules, "h", "--list").out.splitlines()
    assert total == "True in 6 cases."
    for case in cases:
        assert run("ask", rules, "h", *case.split(), "--json").json["verdict"] == "always"


def test_a_disagreement_between_the_readings_is_printed(run, file_of):
    rules = file_of("0.2: a <-> x\n0.2: b <-> x\nh <-> a & b")
    for command in ("ask", "why"):
        assert "The graded reading disagrees: confidence 0.276" in run(command, rules, "h", "x").out


def test_control_characters_in_names_never_reach_the_terminal(run, file_of):
    rules = file_of('h <-> "a\\u001b[2J" & b\ng <-> b & "a\\u001b[2J"')
    for command in ("ask", "why", "counterfactual", "next"):
        assert "\\u001b[2J" in (out := run(command, rules, "h").out) or "\\x1b[2J" in out
    assert "\\u001b[2J" in run("check", rules).out


def test_strict_turns_findings_and_differences_into_a_status(run, rules, file_of):
    other = file_of("flu <-> fever")
    assert [run("check", path, "--strict").status for path in (rules, other)] == [1, 0]
    assert [run("compare", rules, path, "--strict").status for path in (rules, other)] == [0, 1]


def test_impossible_evidence_is_one_clear_error(run, rules):
    outcome = run("ask", rules, "cough", "fever=no", "flu=yes")
    assert outcome.status == 1 and "impossible with the rules read hard" in outcome.err


@pytest.mark.parametrize(("word", "command"), [("require", "ask"), ("prefer 1:", "worlds")])
def test_a_hopeless_search_ends_as_unknown(run, file_of, word, command):
    subject = ["p0_0"] * (command == "ask")
    assert "unknown" in run(command, file_of(pigeonholes(word)), *subject, "--time-limit", 0.3).out


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_stops_a_solver_and_leaves_the_process_usable(file_of):
    script = (
        "import signal, sys, mofn, pysat.solvers\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "kb, ask = mofn.load(sys.argv[1]), mofn.ask\n"
        "try:\n"
        "    print('solving', flush=True)\n"
        "    ask(kb, 'p0_0', time_limit=600)\n"
        "except KeyboardInterrupt:\n"
        "    print(ask(mofn.loads('h <-> a & b'), 'h').verdict)"
    )
    arguments = [sys.executable, "-c", script, file_of(pigeonholes("require"))]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "solving\n"
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=120)[0] == "sometimes\n"
        finally:
            process.kill()


def test_the_shell_shows_how_far_confidences_move(shell):
    last = shell("show", "fever=yes cough=0.7").out.splitlines()[-2]
    assert last.startswith("flu") and "0.551" in last and last.endswith("+0.456")


def test_the_shell_replaces_retracts_and_restores_evidence(shell):
    def evidence_after(*lines):
        return shell(*lines, "evidence").out.splitlines()[-1].removeprefix("evidence: ")

    assert evidence_after("season=winter", "season=winter:0.7") == "season=winter:0.7"
    assert evidence_after("fever cough", "set fever=no") == "cough=yes fever=no"
    assert evidence_after("fever cough", "retract FEVER") == "cough=yes"
    assert evidence_after("season = winter") == "season=winter"
    assert evidence_after("fever cough", "retract") == "none"
    assert evidence_after("fever", "cough", "undo") == "fever=yes"


def test_the_shell_takes_quotes_and_apostrophes(shell, file_of):
    path = file_of('input "petal width" at {1.6}\nh <-> "petal width">=1.6 & it\'s')
    for line in ("petal width = 2 it's", '"petal width"=2 it\'s=yes', "'petal width=2' \"it's\""):
        assert "h: holds" in shell(line, "why", path=path).out


def test_the_shell_asks_every_kind_of_question(shell, rules):
    lines = {
        "ask flu -> fever": "always true",
        "ask flu --most-probable": "in the most probable worlds",
        "ask infection --count": "True in 1 case.",
        "why": "because of: fever=yes cough=yes",
        "counterfactual --fixed fever": "cough=no, instead of yes",
        "next": "bits of uncertainty",
        "worlds": "Least penalty 0",
        "check": "2 findings",
        f"compare {rules}": "They agree",
        "rules exposed": "exposed <-> season=winter & ~vaccinated",
        "hard": "read hard",
        "help": "counterfactual [TARGET]",
        "help ask": "--most-probable",
        "why --json": '"verdict": "always"',
        "next --time-limit 1e-9": "time ran out",
        "show --all": "season=other",
    }
    for line, expected in lines.items():
        assert expected in shell(" ".join(ILL), line).out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("wyh flu", "Did you mean 'why'"),
        ("fevr=yes", "Did you mean 'fever'"),
        ("ask", "needs a formula"),
        ("ask flu --lst", "--list"),
        ("worlds flu", "takes no name"),
        ("compare", "needs a file"),
        ("undo", "nothing to undo"),
        ("retract fever", "no evidence on 'fever'"),
        ('"fever', "quote is not closed"),
    ],
)
def test_a_script_stops_at_its_first_error(shell, line, message):
    outcome = shell(line, "help")
    assert outcome.status == 1 and message in outcome.err and "help" not in outcome.out


def test_the_prompt_survives_errors_and_ctrl_c(flu):
    session = Session(flu, {}, 10, "auto")
    interrupt = "\x03"
    with create_pipe_input() as keys, create_app_session(input=keys, output=DummyOutput()):
        keys.send_text(f"cough=7\raches{interrupt}fever=yes\rquit\r")
        converse(session)
    assert session.evidence == {"fever": "yes"}


def test_commands_names_and_values_are_completed():
    kb = mofn.loads('input "cap colour" in {red, "dark red"}\ncough <-> cold & "cap colour"=red')

    def offers(text):
        return [found.text for found in completer(kb).get_completions(Document(text), None)]

    assert offers("co") == ["counterfactual", "compare", "cold", "cough"]
    assert offers("ask ~co") == ["cold", "cough"]
    assert offers("cold=") == ["cold=yes", "cold=no"]
    assert offers("why cap") == ['"cap colour"']
    assert offers('"cap colour"=d') == ['"cap colour"="dark red"']
