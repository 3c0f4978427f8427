"""`show`, `report`, `export`, `import` and `rename`: a base in another form."""

import json
import re
from collections import defaultdict
from itertools import groupby, starmap
from pathlib import Path
from typing import Any

import click

import mofn
from mofn.cli.answers import print_words
from mofn.cli.fit_options import read_rows
from mofn.cli.options import (
    blanks_option,
    json_option,
    output_option,
    rules_argument,
    stacked,
    table_options,
)
from mofn.cli.output import escape_controls, heading, note, print_json, write_result
from mofn.engine.data.names import resolve, resolve_atoms
from mofn.grammar.export.traits import traits
from mofn.grammar.formats import FORMATS, OPTIONS, READERS, WRITERS, Option, format_by_suffix
from mofn.grammar.printer import statement_text
from mofn.kb.base import KnowledgeBase, sizes
from mofn.kb.errors import MofnError, counted, quoted
from mofn.kb.statements import Comment, Statement
from mofn.reports.page import EXAMPLES

_MOST_INPUTS = 30
_MOST_PROFILES = 5
_MOST_TRAITS = 3
_SIGNS = re.compile(
    r'"(?:[^"\\]|\\.)*"|(?P<sign><->|<-|->|(?<!\S)-?\d+ of(?= \{)|[&|])|(?P<remark>  [#\[].*)'
)


@click.command()
@rules_argument
@click.argument("atoms", metavar="[ATOM]...", nargs=-1)
@click.option("--inputs", "all_inputs", is_flag=True, help="List the inputs, however many.")
@click.option(
    "--profiles", "all_profiles", is_flag=True, help="Describe every profile, at more length."
)
@json_option
def show_command(
    kb: KnowledgeBase, atoms: tuple[str, ...], all_inputs: bool, all_profiles: bool, as_json: bool
) -> None:
    """Show the rules layer by layer, or just those that some atoms depend on."""
    if atoms:
        kb = kb.slice(*resolve_atoms(kb, atoms))
    if as_json:
        rules = json.loads(kb.to_frame().to_json(orient="records", double_precision=15))
        counts = {"literals": kb.literal_count, "constraints": list(map(str, kb.constraints))}
        counts["decisions"] = {decision.key: decision.threshold for decision in kb.decisions}
        counts["profiles"] = [{"weight": p.weight, "priors": p.priors} for p in kb.profiles]
        print_json({"inputs": kb.inputs, "outputs": kb.outputs, "rules": rules, **counts})
    else:
        print_base(kb, all_inputs=all_inputs, all_profiles=all_profiles)


def print_base(kb: KnowledgeBase, *, all_inputs: bool = False, all_profiles: bool = False) -> None:
    """A base's opening comments, size, inputs, rules and profiles."""
    for statement in kb.statements:
        if not isinstance(statement, Comment):
            break
        if statement.text:
            click.secho(escape_controls(statement.text), dim=True)
    used = {kb.variable_of(atom) for said in (*kb.rules, *kb.constraints) for atom in said.atoms}
    inputs = [variable for variable in kb.input_variables if variable in used]
    click.echo(
        f"{counted(len(kb), 'rule')} with {counted(kb.literal_count, 'literal')}, "
        f"over {len(inputs):,} of {counted(len(kb.input_variables), 'input')}"
    )
    if all_inputs or len(inputs) <= _MOST_INPUTS:
        _section("Inputs", list(kb.input_variables if all_inputs else inputs), kb)
    depths = {atom: depth for depth, layer in enumerate(kb.layers) for atom in layer}
    layers: defaultdict[int, list[Statement]] = defaultdict(list)
    for statement in (*kb.output_variables, *kb.rules):
        layers[depths[kb.keys_for(statement.subject)[0]]].append(statement)
    for number, depth in enumerate(sorted(layers), start=1):
        _section(f"Layer {number}", layers[depth], kb)
    _section("Decisions", list(kb.decisions), kb)
    _section("Constraints", list(kb.constraints), kb)
    if kb.profiles:
        _print_profiles(kb, all_profiles)


def _print_profiles(kb: KnowledgeBase, in_full: bool) -> None:
    heading("\nProfiles")
    click.echo(
        f"  {counted(len(kb.profiles), 'kind')} of row over "
        f"{counted(len(kb.profiled_inputs), 'input')}, through which one fact informs another."
    )
    described = zip(kb.profile_weights, traits(kb, _MOST_TRAITS * (1 + in_full)), strict=True)
    heaviest = sorted(described, key=lambda pair: -pair[0])
    for weight, own in heaviest if in_full else heaviest[:_MOST_PROFILES]:
        words = [f"{kb.spell(t.literal)} {t.within:.0%} (overall {t.overall:.0%})," for t in own]
        words = [*words[:-1], words[-1][:-1]] if words else ["much like the average row"]
        print_words(f"  {weight:6.1%}:", words)
    if not in_full and len(heaviest) > _MOST_PROFILES:
        click.secho(f"  {len(heaviest) - _MOST_PROFILES} more are shown by --profiles", dim=True)


def _section(title: str, statements: list[Statement], kb: KnowledgeBase) -> None:
    if statements:
        heading(f"\n{title}")
    for statement in statements:
        for line in statement_text(statement, kb).split("\n"):
            click.echo("  " + _SIGNS.sub(_coloured, escape_controls(line)))


def _coloured(match: re.Match[str]) -> str:
    if match["sign"]:
        return click.style(match[0], fg="cyan")
    return click.style(match[0], dim=True) if match["remark"] else match[0]


def _image_size(_context: object, _parameter: object, text: str | None) -> object:
    if text is None:
        return None
    if text.lower() == "none":
        return False
    if size := re.fullmatch(r"([0-9]{1,9})\s*[x×,]\s*([0-9]{1,9})", text, re.IGNORECASE):
        return int(size[1]), int(size[2])
    raise click.BadParameter("write the height and the width, as in 28x28, or none.")


@click.command()
@click.argument("rules")
@output_option(
    "Where to write the page; - is standard output.  [default: as RULES, ending in .html]"
)
@click.option("--data", metavar="TABLE", help="Rows to measure the rules on: a table or an .npy.")
@click.option("--target", metavar="COLUMN", help="The labels; by default, the output's column.")
@click.option("--by", metavar="COLUMN", help="Give the figures for each value of this column too.")
@click.option("--groups", metavar="COLUMN", help="For the intervals: rows that belong together.")
@click.option(
    "--examples",
    type=click.IntRange(min=0),
    default=EXAMPLES,
    show_default=True,
    help="How many of the rows to copy into the page, for the reader to try.",
)
@click.option(
    "--image",
    metavar="HxW",
    callback=_image_size,
    help="The size of the picture that the inputs form, or none. By default it is guessed.",
)
@click.option("--title", help="The page's title.  [default: the name of RULES]")
@blanks_option
@table_options
def report_command(
    rules: str,
    output: str | None,
    data: str | None,
    title: str | None,
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Write a page on which the rules can be seen and tried.

    The page is one file that works offline. For a case that the reader enters, it gives the
    decision, why, and what would change it. It also has the rules in words, their scorecard and
    graph and, with --data, how good they are.
    """
    kb = mofn.load(rules)
    reading |= {"kb": kb, "categories": options["target"]}
    rows = None if data is None else read_rows(data, reading, ())
    page = mofn.report(kb, rows, title=title or Path(rules).stem, **options)
    output = output or f"{Path(rules).stem}.html"
    if not write_result(page, output):
        return
    note(f"Wrote {escape_controls(output)}.")
    if data is not None and (examples := options["examples"]):
        note(f"It holds up to {examples:,} rows of the table; --examples 0 keeps them out.")


def _format_option(option: Option, format: str) -> Any:
    value = option.value
    kind: dict[str, Any] = {"metavar": value} if value else {"is_flag": True}
    if isinstance(value, tuple):
        kind = {"type": click.Choice(value)}
    help = f"For {format}: {option.help}"
    return click.option(f"--{option.name}", multiple=option.repeats, help=help, **kind)


_BY_PURPOSE = groupby(WRITERS, key=lambda name: FORMATS[name].purpose)


@click.command(epilog="\b\n" + "\n".join(f"{use:24}{', '.join(own)}" for use, own in _BY_PURPOSE))
@click.argument("rules")
@click.option(
    "--to",
    "format_",
    type=click.Choice(list(WRITERS), case_sensitive=False),
    help="The format. By default, the one that the output's name suggests.",
)
@output_option("Write here instead of to standard output.")
@click.option("--profiles/--no-profiles", default=True, help="Whether to keep the profiles.")
@stacked(*starmap(_format_option, OPTIONS.items()))
def export_command(rules: str, format_: str | None, output: str | None, **options: Any) -> None:
    """Write rules as English, SQL, ProbLog or another format."""
    format_ = format_ or format_by_suffix(output or "", WRITERS)
    if not format_:
        raise click.UsageError(f"Choose a format with --to: {', '.join(WRITERS)}.")
    write_result(mofn.export(mofn.load(rules), format_, **options), output)


@click.command()
@click.argument("file")
@output_option("Write here instead of to standard output.")
@click.option(
    "--from",
    "format_",
    type=click.Choice(list(READERS), case_sensitive=False),
    help="The format. By default the file's name says which, or else its content.",
)
@click.option(
    "--evidence", "--db", "evidence_file", metavar="FILE", help="For Markov logic: a .db file."
)
@click.option(
    "--closed",
    multiple=True,
    metavar="PREDICATE",
    help="For Markov logic: false unless the evidence says otherwise; repeatable.",
)
def import_command(
    file: str,
    output: str | None,
    format_: str | None,
    evidence_file: str | None,
    closed: tuple[str, ...],
) -> None:
    """Read rules from DIMACS, Prolog, ProbLog or Markov logic.

    Prolog and ProbLog programs must be ground, and Markov logic free of functions. The JSON and
    CSV of `mofn export` are read too. Whatever is not supported is refused with its line.
    """
    kb = mofn.import_rules(file, format=format_, evidence=evidence_file, closed=closed)
    if write_result(mofn.dumps(kb), output):
        note(f"Wrote {escape_controls(output)}: {sizes(kb)}.")


@click.command()
@rules_argument
@click.argument("pairs", metavar="OLD=NEW...", nargs=-1, required=True)
@output_option("Write here instead of to standard output; this may be RULES itself.")
def rename_command(kb: KnowledgeBase, pairs: tuple[str, ...], output: str | None) -> None:
    """Give hidden rules names of your own.

    \b
      mofn rename model.rules r1=solvent 'r2=has security' -o model.rules
    """
    names: dict[str, str] = {}
    for pair in pairs:
        old, sign, new = (
            pair.rpartition("=") if pair.rpartition("=")[0] in kb else pair.partition("=")
        )
        if not sign:
            raise MofnError(f"Write each renaming as OLD=NEW, not {quoted(pair)}.")
        if names.setdefault(resolve(kb, old.strip()), new.strip()) != new.strip():
            raise MofnError(f"{quoted(old)} is given two new names.")
    if write_result(mofn.dumps(mofn.rename(kb, names)), output):
        click.echo(f"Saved {output}.")
