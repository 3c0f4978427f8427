"""`check` and `compare`: the commands that look for faults in a base."""

import sys
from collections.abc import Sequence

import click

import mofn
from mofn.cli.answers import TIME_RAN_OUT, print_fields, print_words, row_words, say
from mofn.cli.options import answer_options, rules_argument
from mofn.cli.output import print_json
from mofn.engine.data.names import names_of, resolve
from mofn.engine.queries.check import Finding
from mofn.engine.queries.compare import Comparison, compare
from mofn.engine.solver.facts import brief, fact_text
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import counted, listed
from mofn.kb.spelling import spell_name
from mofn.queries import check
from mofn.targets import read_positive


@click.command()
@rules_argument
@click.option(
    "--increasing",
    multiple=True,
    metavar="INPUT",
    help="Verify that raising this input never lowers the probability; may be repeated.",
)
@click.option(
    "--decreasing", multiple=True, metavar="INPUT", help="Verify that raising it never raises it."
)
@click.option(
    "--positive",
    metavar="CLASS",
    help="Whose probability that is.  [default: the only conclusion with a rule]",
)
@answer_options
@click.option("--strict", is_flag=True, help="Exit with status 1 if anything is found.")
def check_command(
    kb: KnowledgeBase,
    increasing: tuple[str, ...],
    decreasing: tuple[str, ...],
    positive: str | None,
    as_json: bool,
    time_limit: float,
    strict: bool = False,
) -> None:
    """Find dead, repeated and redundant rules, typos and clashes.

    Rules are read hard: what is redundant as logic can still move a probability. With
    --increasing or --decreasing, also prove the probabilities monotonic or show two rows
    between which they are not.

    \b
      mofn check loans.rules --increasing income --decreasing defaulted
    """
    up, down = _names(kb, increasing), _names(kb, decreasing)
    findings = check(kb, increasing=up, decreasing=down, positive=positive, time_limit=time_limit)
    if as_json:
        listed = [vars(found) | {"statements": [*map(str, found.statements)]} for found in findings]
        print_json({"findings": listed})
    else:
        if (up or down) and not any(found.kind in ("monotonic", "unknown") for found in findings):
            target = kb.spell(read_positive(kb, positive))
            for names, verb in ((up, "lowers"), (down, "raises")):
                if names:
                    inputs = " or ".join(map(spell_name, names))
                    say(f"Proved: raising {inputs} never {verb} the probability of {target}.")
        _print_findings(kb, findings)
    if strict and findings:
        sys.exit(1)


def _names(kb: KnowledgeBase, words: Sequence[str]) -> list[str]:
    """Each word is a name, or several with commas between them."""
    lists = ([word] if names_of(kb).find(word) else word.split(",") for word in words)
    return [resolve(kb, name.strip()) for names in lists for name in names]


def _print_findings(kb: KnowledgeBase, findings: Sequence[Finding]) -> None:
    for finding, following in zip(findings, [*findings[1:], None], strict=False):
        say(f"{finding.kind}: {finding.message}")
        if finding.rows:
            lower, higher = finding.rows
            (name,) = (name for name in lower if lower[name] != higher[name])
            print_words("  from:", row_words(kb, {name: lower[name]}))
            print_words("  to:  ", row_words(kb, {name: higher[name]}))
            if others := {other: lower[other] for other in lower if other != name}:
                print_words("  with:", row_words(kb, others))
        if following is None or following.statements != finding.statements:
            for statement in finding.statements:
                say(f"    {brief(statement)}", dim=True)
    summary = counted(len(findings), "finding")
    summary += "." if any(finding.rows for finding in findings) else ", read hard."
    say(f"{summary} Fix one at a time." if findings else "Nothing found.", bold=True)


@click.command()
@click.argument("first")
@click.argument("second")
@answer_options
@click.option("--strict", is_flag=True, help="Exit with status 1 unless they agree.")
def compare_command(
    first: str, second: str, as_json: bool, time_limit: float, strict: bool
) -> None:
    """Say whether two rule files agree, or give a row on which they differ.

    Rules are read hard, on every row that both files accept.
    """
    bases = mofn.load(first), mofn.load(second)
    found = compare(*bases, time_limit=time_limit)
    if as_json:
        print_fields(found, "verdict", "outputs", "row", "first", "second")
    else:
        print_comparison(bases[0], found)
    if strict and found.verdict != "same":
        sys.exit(1)


def print_comparison(kb: KnowledgeBase, found: Comparison) -> None:
    if found.verdict == "unknown":
        say(f"Whether they agree is unknown ({TIME_RAN_OUT}).", bold=True)
    elif found.row is None:
        say(f"They agree on {listed(found.outputs)} for every row, read hard.", bold=True)
    else:
        say("They differ, read hard.", bold=True)
        print_words("  row:   ", (fact_text(kb, name, value) for name, value in found.row.items()))
        print_words("  first: ", row_words(kb, found.first or {}))
        print_words("  second:", row_words(kb, found.second or {}))
