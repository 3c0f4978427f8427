import ast
import doctest
import importlib
import inspect
import re
import runpy
from collections import Counter
from pathlib import Path

import networkx as nx
import pytest

import mofn

import reference

ROOT = Path(__file__).parent.parent
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
MAY_IMPORT = {"kb": {"kb"}, "grammar": {"kb", "grammar"}, "engine": {"kb", "engine"}}
ENGINE_LEVELS = [
    ("numeric", "deadline", "progress"),
    ("data",),
    ("networks", "solver"),
    ("inference", "models"),
    ("queries", "measures"),
    ("fitting",),
    ("extraction",),
    ("theory",),
    ("learning",),
]


def modules():
    for folder, package in [*((f, ROOT) for f in MAY_IMPORT), ("src/mofn", ROOT / "src" / "mofn")]:
        for path in sorted((ROOT / folder).rglob("*.py")):
            yield ".".join(["mofn", *path.relative_to(package).with_suffix("").parts]), path


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "mofn.(relative)" if node.level else node.module
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_run_one_way(folder):
    ours = [
        (path.name, f"{module}.".split(".")[1])
        for path in (ROOT / folder).rglob("*.py")
        for module in imported(path)
        if module.split(".")[0] == "mofn"
    ]
    assert ours
    assert [pair for pair in ours if pair[1] not in MAY_IMPORT[folder]] == []


def module_imports():
    """Each module with the modules of ours that it imports, anywhere in its text."""
    paths = {name: path for name, path in modules() if path.name != "__init__.py"}
    return nx.DiGraph({name: sorted(paths.keys() & imported(path)) for name, path in paths.items()})


def test_imports_run_down_the_subpackages_of_the_engine():
    level = {part: i for i, parts in enumerate(ENGINE_LEVELS) for part in parts}
    graph = module_imports()
    part = {name: name.split(".")[2] for name in graph if name.startswith("mofn.engine.")}
    assert set(part.values()) == level.keys()
    pairs = {(part[a], part[b]) for a, b in graph.subgraph(part).edges}
    assert [(a, b) for a, b in pairs if a != b and level[a] <= level[b]] == []


def test_no_modules_import_each_other_in_a_cycle():
    parts = nx.strongly_connected_components(module_imports())
    assert [part for part in parts if len(part) > 1] == []


def test_no_folder_is_crowded():
    sizes = Counter(path.parent for _, path in modules() if path.name != "__init__.py")
    assert {folder: size for folder, size in sizes.items() if size > 22} == {}


def test_every_public_name_loads_and_is_in_the_manual():
    manual = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in mofn.__all__ if not getattr(mofn, name).__doc__] == []
    assert [name for name in mofn.__all__ if not re.search(rf"`{name}[`(]", manual)] == []


def is_called_by_users(item):
    """Whether it is a function or a class to construct, and not an error or a type of result."""
    is_error = inspect.isclass(item) and issubclass(item, Exception)
    is_result = "Attributes:" in item.__doc__ and "Args:" not in item.__doc__
    return not (is_error or is_result)


@pytest.mark.parametrize("name", mofn.__all__)
def test_help_on_a_public_name_stands_alone(name, tmp_path, monkeypatch):
    item = getattr(mofn, name)
    text = inspect.getdoc(item)
    if is_called_by_users(item):
        assert "Args:" in text and re.search("Example:\n +>>> ", text)
    if inspect.isfunction(item):
        signature = inspect.signature(item)
        assert "Returns:" in text or signature.return_annotation in (None, "None")
        assert [p for p in signature.parameters if not re.search(rf"\b{p}\b", text)] == []
    monkeypatch.chdir(tmp_path)
    # A reader has the name itself, and nothing else of its module.
    example = doctest.DocTestParser().get_doctest(text, {name: item}, name, None, 0)
    assert not doctest.DocTestRunner(optionflags=LOOSELY).run(example).failed


@pytest.mark.parametrize("name", [n for n, path in modules() if b">>> " in path.read_bytes()])
def test_docstring_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not doctest.testmod(importlib.import_module(name), optionflags=LOOSELY).failed


def test_the_manual_runs_every_example_script_but_one():
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    scripts = [path.name for path in (ROOT / "examples").glob("*.py")]
    assert [s for s in scripts if f"$ python examples/{s}" not in manual] == ["refine_loans.py"]


def test_the_loans_script_finds_the_condition_that_the_theory_lacks(capsys):
    runpy.run_path(str(ROOT / "examples" / "refine_loans.py"), run_name="__main__")
    refined = mofn.loads(capsys.readouterr().out)
    assert mofn.ask(refined, "secured <-> homeowner | guarantor & ~student").verdict == "always"


@pytest.mark.parametrize("name", ["birds", "clinic", "flu"])
def test_example_bases_give_what_brute_force_gives(name):
    kb = mofn.load(ROOT / "examples" / f"{name}.rules")
    assert dict(mofn.infer(kb, method="exact")) == pytest.approx(reference.marginals(kb))
