"""`show`, `report`, `export`, `import` and `rename`: a base in another form."""

import json
import re
from collections import defaultdict
from itertools import groupby, starmap
from pathlib import Path
from typing import Any

import click

import mofn
from mofn.cli import fit_options as fit
from mofn.cli import options as flags
from mofn.cli.answers import print_words
from mofn.cli.options import COUNT, option
from mofn.cli.output import escape_controls, note, print_json, say, write_result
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
@flags.rules_argument
@click.argument("atoms", metavar="[ATOM]...", nargs=-1)
@option("--inputs", "List the inputs, however many.")
@option("--profiles", "Describe every profile, at more length.")
@flags.json_option
def show_command(kb: KnowledgeBase, atoms: tuple[str, ...], as_json: bool, **in_full: bool) -> None:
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
        _print_base(kb, all_inputs=in_full["inputs"], all_profiles=in_full["profiles"])


def _print_base(kb: KnowledgeBase, *, all_inputs: bool, all_profiles: bool) -> None:
    """A base's opening comments, size, inputs, rules and profiles."""
    for statement in kb.statements:
        if not isinstance(statement, Comment):
            break
        if statement.text:
            say(statement.text, dim=True)
    used = {kb.variable_of(atom) for said in (*kb.rules, *kb.constraints) for atom in said.atoms}
    inputs = [variable for variable in kb.input_variables if variable in used]
    size = f"{counted(len(kb), 'rule')} with {counted(kb.literal_count, 'literal')}"
    say(f"{size}, over {len(inputs):,} of {counted(len(kb.input_variables), 'input')}")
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
    kinds, inputs = counted(len(kb.profiles), "kind"), counted(len(kb.profiled_inputs), "input")
    say("", "Profiles", bold=True)
    say(f"  {kinds} of row over {inputs}, through which one fact informs another.")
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
        say("", title, bold=True)
    for statement in statements:
        for line in statement_text(statement, kb).split("\n"):
            click.echo("  " + _SIGNS.sub(_coloured, escape_controls(line)))


def _coloured(match: re.Match[str]) -> str:
    if match["sign"]:
        return click.style(match[0], fg="cyan")
    return click.style(match[0], dim=True) if match["remark"] else match[0]


def _image_size(text: str) -> object:
    if text.lower() == "none":
        return False
    if size := re.fullmatch(r"([0-9]{1,9})\s*[x×,]\s*([0-9]{1,9})", text, re.IGNORECASE):
        return int(size[1]), int(size[2])
    raise click.BadParameter("write the height and the width, as in 28x28, or none.")


@click.command()
@click.argument("rules")
@flags.output_option(
    "Where to write the page; - is standard output. By default, as RULES with .html."
)
@option("--data TABLE", "Rows to measure the rules on: a table or an .npy.")
@fit.labels_option
@fit.by_option
@fit.groups_option
@option("--examples N", "How many rows to copy into the page, to try.", COUNT, default=EXAMPLES)
@option("--image HxW", "The inputs' picture, or none; by default, guessed.", parse=_image_size)
@option("--title TEXT", "The page's title; by default, the name of RULES.")
@flags.blanks_option
@flags.table_options
def report_command(rules: str, output: str | None, data: str | None, **options: Any) -> None:
    """Write a page on which the rules can be seen and tried.

    The page is one file that works offline. For a case that the reader enters, it gives the
    decision, why, and what would change it. It also has the rules in words, their scorecard and
    graph and, with --data, how good they are.
    """
    kb, name = mofn.load(rules), Path(rules).stem
    rows = None if data is None else fit.read_rows(data, kb=kb, categories=options["target"])
    page = mofn.report(kb, rows, title=options.pop("title") or name, **options)
    if not write_result(page, output := output or f"{name}.html"):
        return
    note(f"Wrote {output}.")
    if data is not None and (examples := options["examples"]):
        note(f"It holds up to {examples:,} rows of the table; --examples 0 keeps them out.")


def _format_option(own: Option, format: str) -> Any:
    usage, help = f"--{own.name}", f"For {format}: {own.help}"
    if isinstance(own.value, tuple):
        return option(usage, help, own.value)
    return option(f"{usage} {own.value or ''}", help, multiple=own.repeats)


_TO, _FROM = (click.Choice(list(names), case_sensitive=False) for names in (WRITERS, READERS))
_BY_PURPOSE = groupby(WRITERS, key=lambda name: FORMATS[name].purpose)


@click.command(epilog="\b\n" + "\n".join(f"{use:24}{', '.join(own)}" for use, own in _BY_PURPOSE))
@click.argument("rules")
@option("--to", "The format; by default, as the output's name suggests.", _TO)
@flags.output_option("Write here instead of to standard output.")
@option("--profiles/--no-profiles", "Whether to keep the profiles.", default=True)
@flags.stacked(*starmap(_format_option, OPTIONS.items()))
def export_command(rules: str, to: str | None, output: str | None, **options: Any) -> None:
    """Write rules as English, SQL, ProbLog or another format."""
    if not (format := to or format_by_suffix(output or "", WRITERS)):
        raise click.UsageError(f"Choose a format with --to: {', '.join(WRITERS)}.")
    write_result(mofn.export(mofn.load(rules), format, **options), output)


@click.command()
@click.argument("file")
@flags.output_option("Write here instead of to standard output.")
@option("--from", "The format; by default, as its name or content says.", _FROM, name="format")
@option("--evidence --db FILE", "For Markov logic: a .db file.", name="evidence_file")
@option("--closed PREDICATE ...", "For Markov logic: false unless the evidence says otherwise.")
def import_command(file: str, output: str | None, **options: Any) -> None:
    """Read rules from DIMACS, Prolog, ProbLog or Markov logic.

    Prolog and ProbLog programs must be ground, and Markov logic free of functions. The JSON and
    CSV of `mofn export` are read too. Whatever is not supported is refused with its line.
    """
    kb = mofn.import_rules(file, evidence=options.pop("evidence_file"), **options)
    if write_result(mofn.dumps(kb), output):
        note(f"Wrote {output}: {sizes(kb)}.")


@click.command()
@flags.rules_argument
@click.argument("pairs", metavar="OLD=NEW...", nargs=-1, required=True)
@flags.output_option("Write here instead of to standard output; this may be RULES itself.")
def rename_command(kb: KnowledgeBase, pairs: tuple[str, ...], output: str | None) -> None:
    """Give hidden rules names of your own.

    \b
      mofn rename model.rules r1=solvent 'r2=has security' -o model.rules
    """
    names: dict[str, str] = {}
    for pair in pairs:
        split = pair.rpartition if pair.rpartition("=")[0] in kb else pair.partition
        old, sign, new = split("=")
        if not sign:
            raise MofnError(f"Write each renaming as OLD=NEW, not {quoted(pair)}.")
        if names.setdefault(resolve(kb, old.strip()), new.strip()) != new.strip():
            raise MofnError(f"{quoted(old)} is given two new names.")
    if write_result(mofn.dumps(mofn.rename(kb, names)), output):
        click.echo(f"Saved {output}.")
