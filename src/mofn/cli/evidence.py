"""Evidence on the command line, as words such as `fever=yes` or a file, and a question's target."""

import json
import re
from collections.abc import Iterable
from functools import wraps
from typing import Any

import click

import mofn
from mofn.cli.options import LIMIT, Action, option, rules_argument, table_flags
from mofn.engine.data.evidence import given_twice, same_value
from mofn.engine.data.names import derived_names, names_of, output_names, resolve
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError, counted, listed, quoted
from mofn.kb.files import read_text
from mofn.kb.variables import GAP, Category, Input, Output

_TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".parquet", ".arff", ".json")
EVIDENCE_HELP = """\b
Evidence is written:
  fever=yes  cough=0.7      a yes/no input, or a confidence in it
  season=winter  age=52     a category's value, or a number
  season=winter:0.7         a confidence in one value
  'age>=45'  'age<45'  'rating>fair'  'season!=winter'  fever  '~fever'"""
# NAME=VALUE and the like, but not a formula that starts that way.
_SETTING = re.compile(r"(?P<name>.+?)([>!]?=|<)((?![&|∧∨→↔]|->| and | or ).)+")


def with_evidence(command: Action) -> Action:
    """Add `evidence`, from NAME=VALUE words and from files. It needs `rules_argument` above."""

    @click.argument("words", metavar="[NAME=VALUE]...", nargs=-1)
    @option("--evidence FILE ...", "Evidence as a JSON object or a table.", name="evidence_file")
    @option("--row N", "Which row of that table, from 1.", LIMIT)
    @wraps(command)
    def run(kb: KnowledgeBase, words: list[str], row: int | None, **rest: Any) -> None:
        paths = rest.pop("evidence_file")
        if row is not None and not paths:
            raise click.UsageError("--row goes with --evidence.")
        stored = [fact for path in paths for fact in _stored_facts(kb, path, row)]
        command(kb, evidence=parse_evidence(kb, words, stored), **rest)

    return run


def parse_evidence(
    kb: KnowledgeBase, words: Iterable[str], stored: Iterable[tuple[str, object]] = ()
) -> dict[str, Any]:
    """Evidence as a dict under the base's own names, from words such as `fever=yes`."""
    evidence: dict[str, Any] = {}
    for name, value in [*stored, *(fact for word in words for fact in _facts(kb, word))]:
        if name in evidence and not same_value(kb, name, evidence[name], value):
            raise given_twice(name, evidence[name], value)
        evidence[name] = value
    return evidence


def _facts(kb: KnowledgeBase, word: str) -> list[tuple[str, object]]:
    """As in a rule, `age<45` also says that age is not missing."""
    name, value = _fact(kb, word)
    variable = kb.variable_of(name)
    is_below = value is False and word.count("<") > name.count("<")
    if is_below and variable and variable.missing_atom and name != variable.name:
        return [(name, value), (variable.missing_atom, False)]
    return [(name, value)]


def _fact(kb: KnowledgeBase, word: str) -> tuple[str, object]:
    """Names and values may hold any sign, so each way to split a word is tried against the base."""
    word = word.encode(errors="surrogateescape").decode(errors="replace")  # in an ASCII locale
    find = names_of(kb).find
    if (key := find(word)) in kb:
        variable = kb.variable_of(str(key))
        if variable and key == variable.missing_atom:
            return variable.name, GAP
        if isinstance(variable, Category | Output) and key in variable.atoms:
            return variable.name, variable.values[variable.atoms.index(str(key))]
        return str(key), True
    for denial in (word.removeprefix("~"), word.replace("!=", "=", 1), _reversed(word)):
        if (key := find(denial)) in kb:
            return str(key), False
    for sign in reversed(list(re.finditer("[:=]", word))):
        name, value = find(word[: sign.start()]), word[sign.end() :]
        if name is not None and (sign[0] == "=" or name in kb):
            if re.search(r":\s*[\d.]+%?$", value) and isinstance(kb.variables.get(name), Category):
                raise kb.unknown(word.rpartition(":")[0])  # or * would swallow the whole word
            return name, value
    if word.lower().endswith(_TABLE_ENDINGS):
        raise MofnError(f"Give a file as --evidence {word}, or score its rows with infer --rows.")
    name = re.split("!=|[<>]=?|=", word.removeprefix("~"))[0]
    if resolve(kb, name) == find(word):
        raise MofnError(f"{quoted(word)} needs a value, as in {word}=VALUE.")
    raise kb.unknown(_reversed(word).removeprefix("~").replace("!=", "="))


def _reversed(word: str) -> str:
    """The atom that `age<45` or `age<=45` denies."""
    return re.sub("<=?", lambda sign: ">" if sign[0] == "<=" else ">=", word, count=1)


def _stored_facts(kb: KnowledgeBase, path: str, row: int | None) -> list[tuple[str, object]]:
    if row is not None or not path.lower().endswith(".json"):
        return _facts_in_a_row(kb, path, row)
    try:
        pairs = json.loads(read_text(path), object_pairs_hook=tuple)  # a dict would hide a repeat
    except (ValueError, RecursionError) as error:
        raise MofnError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(pairs, tuple):
        raise MofnError(f"{path} must hold one JSON object; in a list, pick one with --row.")
    return [(resolve(kb, name), dict(v) if isinstance(v, tuple) else v) for name, v in pairs]


def _facts_in_a_row(kb: KnowledgeBase, path: str, row: int | None) -> list[tuple[str, object]]:
    from mofn.engine.data.rows import match_columns

    has_other_table = click.get_current_context().params.get("rows")  # which the flags are for
    table = mofn.read_table(path, kb=kb, **{} if has_other_table else table_flags())
    if len(table) != 1 if row is None else row > len(table):
        raise MofnError(f"{path} has {counted(len(table), 'row')}; pick one with --row.")
    names = [*(variable.name for variable in kb.input_variables), *kb.inputs]
    if not (columns := match_columns(names, table, derived_names(kb))):
        raise MofnError(f"None of the columns of {path} is an input of the base.")
    return [(name, column.iloc[(row or 1) - 1]) for name, column in columns.items()]


def with_target(command: Action) -> Action:
    """Add `kb`, `target` and `evidence`. A base's only output need not be named."""
    inner = with_evidence(command)

    @wraps(inner)
    def run(kb: KnowledgeBase, target: str | None, words: list[str], **options: Any) -> None:
        if target is None:
            target = only_output(kb)
        elif len(output_names(kb)) == 1 and _sets_an_input(kb, target):
            target, words = only_output(kb), [target, *words]
        inner(kb, target=target, words=words, **options)

    return rules_argument(click.argument("target", required=False)(run))


def listed_names(kb: KnowledgeBase, words: Iterable[str]) -> list[str]:
    """Each word is a name, or several with commas between them."""
    lists = ([word] if names_of(kb).find(word) else word.split(",") for word in words)
    return [resolve(kb, name.strip()) for names in lists for name in names]


def only_output(kb: KnowledgeBase) -> str:
    """The target of a question that names none."""
    outputs = output_names(kb)
    if len(outputs) != 1:
        raise MofnError(f"Name a target, such as {listed(outputs or kb.atoms, 3)}.")
    return outputs[0]


def _sets_an_input(kb: KnowledgeBase, word: str) -> bool:
    setting = _SETTING.fullmatch(word)
    name = names_of(kb).find(setting["name"]) if setting else None
    return name is not None and isinstance(kb.variables.get(name), Input)
