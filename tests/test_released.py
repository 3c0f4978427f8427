"""What a release offered stays on offer: names, parameters, attributes, flags and JSON keys.

Each `fixtures/interface-VERSION.txt` lists one release's interface, a fact a line. Facts may be
added to the package, but none may go. To record a new release, run this file as a script.
"""

import contextlib
import dataclasses
import inspect
import io
import json
import shutil
import tempfile
from pathlib import Path

import click
import pytest

import mofn
from mofn.cli.main import commands

ROOT = Path(__file__).parent.parent
RELEASES = sorted((ROOT / "tests" / "fixtures").glob("interface-*.txt"))
REQUIRED = " is required"
PROTOCOLS = {"__contains__", "__float__", "__getitem__", "__iter__", "__len__", "__or__"}
ADDED_BY_LIBRARIES = {"default_assumptions", "set_score_request"}
BRIEFLY = "--hidden 3 --epochs 20"
JSON_COMMANDS = [
    "show flu.rules",
    "infer flu.rules fever=yes",
    "infer flu.rules fever=yes --method sample --precision 0.1",
    "infer flu.rules --method dln --atom infection",
    "probability flu.rules flu",
    "bounds flu.rules flu",
    "ask flu.rules flu",
    "ask flu.rules flu --list",
    "ask flu.rules flu --count",
    "why flu.rules flu fever=yes cough=yes",
    "counterfactual flu.rules flu fever=yes cough=yes",
    "next flu.rules flu",
    "worlds birds.rules penguin",
    "check flu.rules",
    "compare flu.rules flu.rules",
    f"learn loans.csv --target approve --max-literals 3 {BRIEFLY} -o learnt.rules",
    f"train loans.csv --target approve {BRIEFLY} -o net.npz",
    "extract net.npz --method m-of-n",
    "extract net.npz --method m-of-n -o net.rules",
    "score net.rules loans.csv --network net.npz --measures",
    "score learnt.rules loans.csv",
    "refit learnt.rules loans.csv",
    "refit learnt.rules loans.csv -o refitted.rules",
    "infer learnt.rules --rows loans.csv",
]


def parameter_facts(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.VAR_POSITIONAL:
            yield f"{name}: takes any number of arguments from place {place}"
        elif parameter.kind is parameter.VAR_KEYWORD:
            yield f"{name}: takes any keywords"
        elif not parameter.name.startswith("_"):
            subject = f"{name}: {parameter.name}"
            if parameter.kind is not parameter.KEYWORD_ONLY:
                yield f"{subject} is at place {place}"
            if parameter.kind is not parameter.POSITIONAL_ONLY:
                yield f"{subject} is a keyword"
            if parameter.default is parameter.empty:
                yield subject + REQUIRED
            elif not callable(parameter.default):
                yield f"{subject} defaults to {parameter.default!r}"


def attribute_facts(name, kind, instance=None):
    """The public attributes that mofn itself gives a class, and those of one instance."""
    names = {key for base in kind.__mro__ if "mofn" in base.__module__ for key in vars(base)}
    names |= set(getattr(instance, "__dict__", ()))
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    names -= ADDED_BY_LIBRARIES
    for key in (key for key in names if key in PROTOCOLS or not key.startswith("_")):
        yield f"{name}: has {key}"
        method = inspect.getattr_static(kind, key, None)
        if inspect.isfunction(method) and method.__module__.startswith("mofn") and key[0] != "_":
            yield from parameter_facts(f"{name}.{key}", method)


def name_facts():
    for name in mofn.__all__:
        item = getattr(mofn, name)
        yield f"{name}: is public"
        if inspect.isclass(item):
            bases = {base.__name__ for base in item.__mro__[1:]}
            yield from attribute_facts(name, item)
            yield from (f"{name}: is a {base}" for base in bases.intersection(mofn.__all__))
        if not (inspect.isclass(item) and issubclass(item, Exception)):
            yield from parameter_facts(name, item)


def result_facts():
    kb, ill = mofn.load("flu.rules"), {"fever": True, "cough": True}
    net, table = mofn.load_network("net.npz"), mofn.read_table("loans.csv")
    rule, why = mofn.load("net.rules").rules[0], mofn.why(kb, "flu", ill)
    with pytest.raises(mofn.ParseError) as refusal:
        mofn.loads("<->")
    estimator = mofn.MofNClassifier(max_literals=3, hidden=3, epochs=20)
    results = {
        "infer()": mofn.infer(kb),
        "probability()": mofn.probability(kb, "flu"),
        "bounds()": mofn.bounds(kb, "flu"),
        "ask()": mofn.ask(kb, "flu"),
        "cases()": mofn.cases(kb, "flu"),
        "why()": why,
        "why().graded": why.graded,
        "why().steps[0]": why.steps[0],
        "why().steps[0].members[0]": why.steps[0].members[0],
        "counterfactual()": mofn.counterfactual(kb, "flu", ill),
        "next_question()": mofn.next_question(kb, "flu"),
        "most_probable()": mofn.most_probable(kb),
        "check()[0]": mofn.check(kb)[0],
        "compare()": mofn.compare(kb, kb),
        "score()": mofn.score(mofn.load("loans.rules"), table),
        "rule_probability()": mofn.rule_probability(net, rule),
        "rule_margins()": mofn.rule_margins(net, rule),
        "ParseError()": refusal.value,
        "MofNClassifier().fit()": estimator.fit(table.drop(columns="approve"), table["approve"]),
    }
    for name, result in results.items():
        yield from attribute_facts(name, type(result), result)


def flag_facts():
    context = click.Context(commands)
    for name in commands.list_commands(context):
        parameters = commands.get_command(context, name).params
        arguments = [p for p in parameters if isinstance(p, click.Argument)]
        for place, argument in enumerate(arguments):
            yield f"mofn {name}: argument {place} takes {'many' if argument.nargs < 0 else 'one'}"
            if argument.required:
                yield f"mofn {name}: argument {place}{REQUIRED}"
        for option in (p for p in parameters if isinstance(p, click.Option)):
            for flag in (f"mofn {name}: {flag}" for flag in option.opts + option.secondary_opts):
                yield f"{flag} {'is a switch' if option.is_flag else 'takes a value'}"
                yield from (f"{flag} takes {c}" for c in getattr(option.type, "choices", ()))
                if option.multiple:
                    yield f"{flag} may be repeated"
                if option.required:
                    yield flag + REQUIRED


def key_paths(document, users_names, path=""):
    """The path of each key, with `*` for a name that comes from the user's base or table."""
    if isinstance(document, list):
        for item in document:
            yield from key_paths(item, users_names, f"{path}[]")
    elif isinstance(document, dict):
        for key, item in document.items():
            inner = f"{path}.{'*' if key in users_names else key}"
            yield from (inner, *key_paths(item, users_names, inner))


def json_facts():
    bases = [mofn.load(f"{name}.rules") for name in ("flu", "birds", "loans")]
    users_names = {name for kb in bases for name in (*kb.variables, *kb.atoms)}
    for line in JSON_COMMANDS:
        screen = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
        with contextlib.redirect_stdout(screen):
            commands.main([*line.split(), "--json"], standalone_mode=False)
        for path in key_paths(json.loads(screen.buffer.getvalue()), users_names):
            yield f"mofn {line.split()[0]} --json: has {path}"


def interface():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)
        # The commands go first, since they write the network that the functions read.
        return {*json_facts(), *result_facts(), *name_facts(), *flag_facts()}


@pytest.fixture(scope="module")
def offered():
    return interface()


@pytest.mark.filterwarnings("ignore::mofn.MofnWarning")
@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_a_released_interface_still_works(release, offered):
    released = set(release.read_text(encoding="utf-8").splitlines())
    assert sorted(fact for fact in released - offered if not fact.endswith(REQUIRED)) == []
    subjects = {fact.partition(": ")[0] for fact in released}
    demands = {f for f in offered if f.endswith(REQUIRED) and f.partition(": ")[0] in subjects}
    assert sorted(demands - released) == []


if __name__ == "__main__":
    fixture = ROOT / "tests" / "fixtures" / f"interface-{mofn.__version__}.txt"
    facts = sorted(interface())
    with fixture.open("x", encoding="utf-8") as file:
        file.writelines(f"{fact}\n" for fact in facts)
