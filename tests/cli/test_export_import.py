import pytest

import mofn
from mofn.grammar.formats import WRITERS


@pytest.fixture
def flu_file(root):
    return root / "examples" / "flu.rules"


@pytest.mark.parametrize("format", WRITERS)
def test_export_prints_what_the_function_returns(run, flu, flu_file, format):
    done = run("export", flu_file, "--to", format)
    assert (done.status, done.out) == (0, mofn.export(flu, format))


def test_the_outputs_name_chooses_the_format(run, flu, flu_file, tmp_path):
    run("export", flu_file, "-o", tmp_path / "flu.smt2")
    assert (tmp_path / "flu.smt2").read_text() == mofn.export(flu, "smtlib")
    assert "Choose a format with --to" in run("export", flu_file).err


def test_sql_takes_its_options(run, flu, flu_file):
    flags = ["--table", "t", "--keep", "id", "--dialect", "spark", "--confidences"]
    expected = mofn.export(flu, "sql", table="t", keep=["id"], dialect="spark", confidences=True)
    assert run("export", flu_file, "--to", "sql", *flags).out == expected


@pytest.mark.parametrize("name", ["a.pl", "a.wcnf", "a.mln"])
def test_an_empty_file_is_not_imported_as_an_empty_base(run, tmp_path, name):
    (tmp_path / name).write_text("\n")
    assert "is empty" in run("import", tmp_path / name).err


def test_a_refused_export_leaves_the_old_file(run, tmp_path):
    (tmp_path / "a.rules").write_text("prefer 1: a")
    (tmp_path / "a.cnf").write_text("old")
    done = run("export", tmp_path / "a.rules", "-o", tmp_path / "a.cnf")
    assert done.status == 1 and "Use wcnf" in done.err
    assert (tmp_path / "a.cnf").read_text() == "old"


def test_import_prints_or_saves_a_rule_file(run, tmp_path):
    model, facts, saved = tmp_path / "model.txt", tmp_path / "facts.db", tmp_path / "out.rules"
    model.write_text("Wet(day)\n1.5 Wet(d)\n")
    facts.write_text("!Wet(Monday)\n")
    arguments = ["import", model, "--from", "mln", "--evidence", facts]
    assert "1 input, 2 constraints" in run(*arguments, "-o", saved).err
    assert run(*arguments).out == saved.read_text()
    assert mofn.load(saved).inputs == ("Wet(Monday)",)


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("a.txt", [], "name it with --from"),
        ("a.db", [], "give this as --evidence"),
        ("a.pl", ["--closed", "P"], "are for mln"),
        ("a.cnf", [], "a.cnf:1:1"),
    ],
)
def test_import_says_what_to_do_about_a_wrong_file(run, tmp_path, name, flags, message):
    (tmp_path / name).write_text("hello.\n")
    done = run("import", tmp_path / name, *flags)
    assert done.status == 1 and message in done.err


@pytest.mark.parametrize("command", [["export", "--to", "sql"], ["import"]])
def test_the_file_that_is_read_is_not_replaced(run, tmp_path, command):
    path = tmp_path / "a.rules"
    path.write_text("h <-> a")
    run(*command, path, "-o", path)
    assert path.read_text() == "h <-> a"


def test_the_evidence_is_not_replaced(run, tmp_path):
    (tmp_path / "a.mln").write_text("P(thing)\n1 P(x)")
    (facts := tmp_path / "a.db").write_text("P(A)")
    run("import", tmp_path / "a.mln", "--evidence", facts, "-o", facts)
    assert facts.read_text() == "P(A)"


def test_show_has_an_ordered_rule_as_written_with_its_inputs_and_its_decision(run, tmp_path):
    lines = ["input r in {a < b < c}", "output y in {low < high}", "1.0: y <-> {high: 1} of {r>=b}"]
    (tmp_path / "a.rules").write_text("\n".join([*lines, "decide y>=high at 0.2"]))
    shown = [line.strip() for line in run("show", tmp_path / "a.rules").out.splitlines() if line]
    assert shown[1:] == [
        "Inputs",
        lines[0],
        "Layer 1",
        *lines[1:],
        "Decisions",
        "decide y>=high at 0.2",
    ]


def test_no_profiles_leaves_them_out(run, root):
    done = run("export", root / "examples" / "clinic.rules", "--to", "rules", "--no-profiles")
    assert mofn.loads(done.out).profiles == () and "input fever: 0.41" in done.out
