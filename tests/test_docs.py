"""Runs the code and commands in the README and in docs/.

A page's blocks run in order, in one namespace, in a scratch folder that has `examples/` and, if
the page mentions it, the real data sets as `data/` (the page is skipped without them).

- A `python` block is run; if it has `>>>` prompts, as a doctest.
- In a `console` block each `$ ` line is run and must succeed, unless its output has
  a line that starts with `Error:`. Output shown under it must match; `...` matches anything.
  Where a command fits rules or reads fitted ones, a decimal may be a little off, since a fit
  follows the rounding of the processor's linear algebra.
- A `rules` block must load. If its first line is `# NAME.rules`, it is saved under that name.
- Other blocks (`sh`, `text`) are not run.
"""

import doctest
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

import mofn
from mofn.cli.main import commands, main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SLOW_PAGES = {"deciding", "learning", "scoring", "themes", "tutorial"}
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
FITS = re.compile(r"mofn (?:learn|extract|refit) (?:.*-o (\S+))?")
PLAIN_COMMAND = re.compile(r"mofn(?:[\w ./,=-]|'[^']*')*")


def run_python(code, namespace):
    if ">>>" not in code:
        exec(code, namespace)
        return
    test = doctest.DocTestParser().get_doctest(code, namespace, "docs", None, 0)
    assert not doctest.DocTestRunner(optionflags=LOOSELY).run(test, clear_globs=False).failed
    namespace.update(test.globs)


def run_command(command):
    """Its status and output. One that needs no shell runs here, sparing a second of imports."""
    if PLAIN_COMMAND.fullmatch(command):
        screen = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
        with redirect_stdout(screen), redirect_stderr(screen), pytest.raises(SystemExit) as exit_:
            main(shlex.split(command)[1:])
        return exit_.value.code, screen.buffer.getvalue().decode()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    ran = subprocess.run(
        command,
        shell=True,
        env=os.environ | {"PATH": path, "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1"},
        encoding="utf-8",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    return ran.returncode, ran.stdout


def is_close(shown, output):
    """Whether the output is as shown, but for the last digits of its decimals."""
    parts = re.split(r"(\.\.\.|\d+\.\d+(?!\.\.)|\s+)", shown.strip())
    decimals = [float(part) for part in parts if re.fullmatch(r"\d+\.\d+", part)]
    patterns = {r"\.\.\.": ".*?", r"\d+\.\d+": r"(\d+(?:\.\d+)?)", r"\s+": r"\s*"}
    pattern = "".join(
        next((new for old, new in patterns.items() if re.fullmatch(old, part)), re.escape(part))
        for part in parts
    )
    found = re.fullmatch(pattern, output.strip(), re.S)
    return found and list(map(float, found.groups())) == pytest.approx(decimals, rel=0.06, abs=0.02)


def test_only_small_differences_in_decimals_are_close():
    shown = "2.1: a <-> 3 of {b>=20}\n...\n  accuracy  0.965"
    assert is_close(shown, "2.03: a <-> 3 of {b>=20}\nOn 9 rows:\n accuracy 0.956\n")
    assert not is_close(shown, "2.5: a <-> 3 of {b>=20}\n accuracy 0.965")
    assert not is_close(shown, "2.1: a <-> 3 of {b>=21}\n accuracy 0.965")


def run_console(session, fitted_files):
    for step in re.split(r"^\$ ", session.replace("\\\n", ""), flags=re.M)[1:]:
        command, _, shown = step.partition("\n")
        status, output = run_command(command)
        report = f"$ {command}\n{output}"
        assert bool(status) == bool(re.search("^Error:", shown, re.M)), report
        if shown.strip() and not doctest.OutputChecker().check_output(shown, output, LOOSELY):
            is_fitted = FITS.match(command) or fitted_files & set(command.split())
            assert is_fitted and is_close(shown, output), report


def marked(page):
    return pytest.param(page, id=page.name, marks=[pytest.mark.slow] * (page.stem in SLOW_PAGES))


@pytest.mark.parametrize("page", list(map(marked, PAGES)))
def test_code_and_commands_run_as_shown(page, tmp_path, monkeypatch, request):
    text = page.read_text(encoding="utf-8")
    blocks = re.findall(r"^```(python|console|rules)\n(.*?)^```", text, re.M | re.S)
    assert not re.search(r"^(\$|>>>) ", prose(page), re.M), "an example stands outside its block"
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    if any(re.search(r"\bdata/", block) for _, block in blocks):
        (tmp_path / "data").symlink_to(request.getfixturevalue("data"))
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__docs__"}
    for kind, block in blocks:
        if kind == "python":
            run_python(block, namespace)
        elif kind == "console":
            run_console(block, set(FITS.findall(text)))
        elif named := re.match(r"# ([\w-]+\.rules)\n", block):
            Path(named[1]).write_text(block, encoding="utf-8")
            mofn.load(named[1])
        else:
            mofn.loads(block)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page))
    targets = [(page.parent / path if path else page, anchor) for path, anchor in links]
    assert [path for path, _ in targets if not path.exists()] == []
    assert [(p.name, anchor) for p, anchor in targets if anchor and anchor not in anchors(p)] == []


def test_the_reference_lists_every_command():
    listed = re.findall(r"`(\w+)`", prose(ROOT / "docs" / "commands.md").partition("\n## ")[2])
    assert sorted(listed) == sorted(commands.list_commands(None))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
