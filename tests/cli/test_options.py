"""What holds for the options of every command."""

import click
import pytest

import mofn
from mofn.cli.main import commands

CONTEXT = click.Context(commands)
COMMANDS = {name: commands.get_command(CONTEXT, name) for name in commands.list_commands(CONTEXT)}


@pytest.mark.parametrize("name", COMMANDS)
def test_no_option_drops_the_first_of_two_values(run, name):
    for option in COMMANDS[name].params:
        if isinstance(option, click.Option) and not option.multiple and not option.is_flag:
            outcome = run(name, option.opts[0], "1", f"{option.opts[-1]}=2")
            assert outcome.status == 2
            assert f"{option.opts[-1]} takes one value, but was given '1', '2'" in outcome.err


def test_a_repeat_that_agrees_is_harmless_and_opposite_flags_clash(run, root):
    infer = ["infer", root / "examples" / "flu.rules"]
    assert run(*infer, "--json", "--json", "--seed", 1, "--seed", 1).status == 0
    assert "--header / --no-header takes one value" in run(*infer, "--header", "--no-header").err


def test_evidence_files_are_combined_unless_they_clash(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"r": "h <-> a & b", "a.json": '{"a": true}', "b.csv": "b\nyes", "no.json": '{"a": 0}'}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    first = ["infer", "r", "--json", "--evidence", "a.json", "--evidence"]
    assert run(*first, "b.csv").json["confidences"]["h"] == 1
    assert "'a' is given twice" in run(*first, "no.json").err


def test_an_output_that_cannot_be_written_fails_before_the_work(run, tmp_path):
    learn = ["learn", tmp_path / "never-read.csv", "--target", "y", "-o"]
    assert "there is no folder" in run(*learn, tmp_path / "absent" / "model.rules").err
    assert "it is a folder" in run(*learn, tmp_path).err
    assert "Cannot read" in run(*learn, tmp_path / "model.rules").err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("measure", [mofn.score, mofn.report])
def test_a_column_that_the_rules_read_is_named_if_it_is_absent(measure):
    kb = mofn.loads("input a, b, unused\nh <-> a & b")
    with pytest.warns(mofn.MofnWarning, match="no column for 'b'; the priors"):
        measure(kb, {"A": [1, 0], "h": [1, 0]})


def test_a_number_that_could_be_either_of_two_codes_is_not_taken_silently():
    kb = mofn.loads('input v in {"3.1", "3.10", "1,2", *}\nh <-> v="1,2"')
    assert mofn.infer(kb, {"v": 1.2})["h"] == 1
    with pytest.warns(mofn.MofnWarning, match="any of the values '3.1', '3.10'"):
        mofn.infer(kb, {"v": 3.1})


def test_inputs_may_be_listed_with_commas(run, tmp_path):
    (tmp_path / "r").write_text("h <-> a & b & c")
    found = run("counterfactual", tmp_path / "r", "h", "a", "b", "c", "--fixed", "a,b", "--json")
    assert found.json["changes"] == {"c": False}
