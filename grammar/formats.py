"""The table of formats, and the two functions that write and read them.

A new format is a module in `export/` or `imports/`, and a line in `FORMATS`.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from mofn.grammar import linking, printer
from mofn.grammar.export import csv, dimacs, dot, english, json, latex, problog, scorecard, smtlib
from mofn.grammar.export.sql.dialects import DIALECTS
from mofn.grammar.export.sql.rules import to_sql
from mofn.grammar.export.words import Words
from mofn.grammar.imports.csv import from_csv
from mofn.grammar.imports.dimacs import from_dimacs
from mofn.grammar.imports.json import from_json
from mofn.grammar.imports.markov import from_markov_logic
from mofn.grammar.imports.prolog import from_prolog
from mofn.kb.base import KnowledgeBase, checked_base
from mofn.kb.errors import MofnError, quoted, suggestion
from mofn.kb.files import StrPath, read_text
from mofn.kb.priors import atom_confidences
from mofn.kb.profile import Profile
from mofn.kb.statements import Comment, Decide, Prefer, Require, Rule
from mofn.kb.variables import Variable, with_priors

_RULES = (Variable, Rule, Profile, Decide, Comment)
_LOGIC = (*_RULES, Require)
_WEIGHTED = (*_LOGIC, Prefer)


class Option(NamedTuple):
    """A keyword that only some formats take. With no `value` to name, its flag is a switch."""

    name: str
    help: str
    value: str | tuple[str, ...] = ""
    repeats: bool = False


class Format(NamedTuple):
    """How one format is written, read and recognised.

    Attributes:
        purpose: its heading in the command's help.
        states: the kinds of statement that it can express. Any other is refused, with `instead`.
        suffixes: of its files, besides its own name; `read_suffixes` only choose the reader.
        signature: a pattern that marks a file's text as this format.
        comment: starts the comments in which it is told what it has no statement for.
    """

    purpose: str = ""
    write: Callable[..., str] | None = None
    states: tuple[Any, ...] = (object,)
    instead: str = "The formats rules, json and csv keep every statement."
    read: Callable[..., KnowledgeBase] | None = None
    suffixes: tuple[str, ...] = ()
    read_suffixes: tuple[str, ...] = ()
    signature: str = ""
    comment: str = ""
    options: tuple[Option, ...] = ()


_SQL_OPTIONS = (
    Option("table", "the table to read.  [default: data]", "NAME"),
    Option("dialect", "standard is for SQLite and DuckDB.  [default: standard]", tuple(DIALECTS)),
    Option("keep", "a column to carry through; repeatable.", "COLUMN", repeats=True),
    Option("confidences", "mean-field confidences instead of 0 and 1."),
    Option("typed", "a short query, for columns that are clean and typed."),
)
_KEEP, _READ, _RUN = "To keep, and read back", "To read", "To run"
_VERIFY = "To verify, read hard"

# fmt: off
FORMATS = {
    "rules": Format(_KEEP, printer.dumps, read=linking.parse_file, signature=r"\A\s*format \d"),
    "json": Format(_KEEP, json.to_json, read=from_json, signature=r"\A\s*\{"),
    "csv": Format(_KEEP, csv.to_csv, read=from_csv, read_suffixes=("tsv",),
                  signature=r"\Akind[,;\t]"),
    "english": Format(_READ, english.to_english, _WEIGHTED, suffixes=("md",)),
    "scorecard": Format(_READ, scorecard.to_scorecard, _WEIGHTED),
    "latex": Format(_READ, latex.to_latex, _WEIGHTED, suffixes=("tex",)),
    "dot": Format(_READ, dot.to_dot, _WEIGHTED, suffixes=("gv",)),
    "sql": Format(_RUN, to_sql, _RULES, "It only runs the rules forwards; use infer --rows or "
                  "infer_table.", options=_SQL_OPTIONS),
    "problog": Format(_RUN, problog.to_problog, _WEIGHTED, read=from_prolog,
                      suffixes=("pl", "pbl"), comment="%"),
    "smtlib": Format(_VERIFY, smtlib.to_smtlib, _LOGIC, "It has no weights; use wcnf or problog.",
                     suffixes=("smt2",), comment=";"),
    "cnf": Format(_VERIFY, dimacs.to_cnf, _LOGIC, "Use wcnf.", read=from_dimacs,
                  signature=r"^[ \t]*p[ \t]+cnf\b", comment="c"),
    "wcnf": Format(_VERIFY, dimacs.to_wcnf, _WEIGHTED, read=partial(from_dimacs, weighted=True),
                   signature=r"^[ \t]*(p[ \t]+wcnf\b|h[ \t]+-?\d)", comment="c"),
    "prolog": Format(read=from_prolog, read_suffixes=("pro", "plp"), signature=r":-|::"),
    "mln": Format(read=from_markov_logic, signature=r"=>"),
}
# fmt: on
WRITERS = {name: format.write for name, format in FORMATS.items() if format.write}
READERS = {name: format.read for name, format in FORMATS.items() if format.read}
OPTIONS = {option: name for name, format in FORMATS.items() for option in format.options}


def export(
    kb: KnowledgeBase,
    format: str,
    *,
    profiles: bool = True,
    table: str | None = None,
    dialect: str | None = None,
    keep: Sequence[str] = (),
    confidences: bool = False,
    typed: bool = False,
) -> str:
    """A base as text in another format.

    The formats are `rules`, `english`, `scorecard`, `json`, `csv`, `latex`, `dot`, `problog`,
    `smtlib`, `cnf`, `wcnf` and `sql`. The keywords after `profiles` are for `sql`.

    Args:
        kb: the rule base.
        format: one of those above.
        profiles: False leaves them out, so that the inputs are independent.
        table: the table to read, `data` by default.
        dialect: `standard` (SQLite and DuckDB; the default), `postgresql` or `spark`.
        keep: columns to carry through, such as an id.
        confidences: give mean-field confidences instead of the hard reading's 0 and 1.
        typed: write a short query, for columns that hold only numbers, booleans, values spelled
            as declared, and NULL.

    Returns:
        The text.

    Raises:
        MofnError: the format is unknown, or cannot express a statement, which is then named.

    Example:
        >>> import mofn
        >>> print(mofn.export(mofn.loads("wet <- rain | sprinkler"), "problog").splitlines()[-1])
        wet :- rain; sprinkler.
    """
    checked_base(kb)
    if not isinstance(format, str) or format not in WRITERS:
        raise MofnError(
            f"There is no format {quoted(format)}; choose from {', '.join(WRITERS)}."
            + suggestion(str(format), WRITERS)
        )
    options: dict[str, object] = {"table": table, "dialect": dialect, "keep": keep}
    options |= {"confidences": confidences, "typed": typed}
    for option, owner in OPTIONS.items():
        if options[option.name] and owner != format:
            raise MofnError(f"The option {option.name} is for {owner}, not for {format}.")
    for statement in kb.statements:
        if not isinstance(statement, FORMATS[format].states):
            raise MofnError(
                f"{format} cannot express {quoted(str(statement))}. {FORMATS[format].instead}"
            )
    kb = kb if profiles else _without_profiles(kb)
    text = WRITERS[format](kb, **{name: given for name, given in options.items() if given})
    sign = FORMATS[format].comment
    return "".join(f"{sign} {line}\n" for line in Words(kb).remarks()) + text if sign else text


def _without_profiles(kb: KnowledgeBase) -> KnowledgeBase:
    """An input whose priors only the profiles state gets their mean."""
    bare = (variable for variable in kb.profiled_inputs if not variable.stated)
    means = {v: with_priors(v, atom_confidences(v, kb.prior(v)).round(12)) for v in bare}
    kept = [means.pop(s, s) for s in kb.statements if not isinstance(s, Profile)]  # type: ignore[call-overload]
    return KnowledgeBase([*kept, *means.values()])


def import_rules(
    path: StrPath,
    *,
    format: str | None = None,
    evidence: StrPath | None = None,
    closed: Sequence[str] = (),
) -> KnowledgeBase:
    """Read a base from DIMACS, ground Prolog or ProbLog, Markov logic, or mofn's JSON or CSV.

    Args:
        path: the file to read.
        format: `cnf`, `wcnf`, `prolog`, `problog`, `mln`, `json`, `csv` or `rules`. By default the
            file's name says which, or else its content.
        evidence: for Markov logic, a `.db` file.
        closed: for Markov logic, the predicates that are false unless the evidence says otherwise.

    Returns:
        A base with the same distribution as the program.

    Raises:
        ParseError: with the line of what is wrong or not supported.
        MofnError: a file cannot be read, or a grounding is too large (`LimitError`).

    Example:
        >>> from pathlib import Path
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     _ = Path(folder, "wet.pl").write_text("0.3::rain. wet :- rain.")
        ...     print(import_rules(Path(folder, "wet.pl")).rules[0])
        wet <- rain
    """
    text = read_text(path)
    if not text.strip():
        raise MofnError(f"{path} is empty.")
    if format is None:
        format = format_by_suffix(path, READERS) or _format_by_content(path, text)
    if not isinstance(format, str) or format not in READERS:
        raise MofnError(f"mofn cannot import {quoted(format)}; it reads {', '.join(READERS)}.")
    if format == "mln":
        facts = None if evidence is None else (read_text(evidence), str(evidence))
        predicates = [closed] if isinstance(closed, str) else closed
        return from_markov_logic(text, str(path), evidence=facts, closed=predicates)
    if evidence is not None or closed:
        raise MofnError(f"Evidence files and closed predicates are for mln, not for {format}.")
    return READERS[format](text, str(path))


def format_by_suffix(path: StrPath, among: Mapping[str, object]) -> str | None:
    """The one of the `WRITERS` or of the `READERS` that a file's name suggests."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    for name in among:
        only_read = FORMATS[name].read_suffixes if among is READERS else ()
        if suffix in (name, *FORMATS[name].suffixes, *only_read):
            return name
    return None


def _format_by_content(path: StrPath, text: str) -> str:
    if Path(path).suffix.lower() == ".db":
        raise MofnError(
            f"{path} is evidence: import the .mln file, and give this as --evidence (in Python, "
            "evidence=)."
        )
    for name, format in FORMATS.items():
        if format.signature and re.search(format.signature, text, re.MULTILINE):
            return name
    raise MofnError(
        f"Cannot tell the format of {path}; name it with --from (in Python, format=): "
        f"{', '.join(READERS)}."
    )
