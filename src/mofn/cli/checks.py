"""`check` and `compare`: the commands that look for faults in a base."""

import sys
from collections.abc import Sequence
from typing import Any

import click

import mofn
from mofn.cli.answers import TIME_RAN_OUT, evidence_words, print_words, row_words
from mofn.cli.evidence import listed_names
from mofn.cli.options import answer_options, option, rules_argument
from mofn.cli.output import print_json, say
from mofn.engine.queries.check import Finding
from mofn.engine.queries.compare import Comparison
from mofn.engine.solver.facts import brief
from mofn.grammar.printer import statement_text
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import counted, listed
from mofn.kb.spelling import spell_name
from mofn.queries import check, with_changes
from mofn.targets import read_positive


@click.command()
@rules_argument
@option("--increasing INPUT ...", "Verify that raising this input never lowers the probability.")
@option("--decreasing INPUT ...", "Verify that raising it never raises it.")
@option("--positive CLASS", "Whose probability that is; by default, the only one with a rule.")
@option("--cases TABLE", "Test rows of inputs and expected conclusions; exit with 1 if one fails.")
@answer_options
@option("--strict", "Exit with status 1 if anything is found.")
def check_command(kb: KnowledgeBase, as_json: bool, strict: bool = False, **options: Any) -> None:
    """Find dead and redundant rules, slips of names and clashes, and test cases.

    Rules are read hard: what is redundant as logic can still move a probability. With
    --increasing or --decreasing, also prove the probabilities monotonic or show two rows
    between which they are not.

    \b
      mofn check loans.rules --increasing income --decreasing defaulted
      mofn check curb65.rules --cases curb65.csv
    """
    up, down = (listed_names(kb, options.pop(name)) for name in ("increasing", "decreasing"))
    findings = check(kb, increasing=up, decreasing=down, **options)
    has_failed = any(finding.kind == "case" for finding in findings)
    if as_json:
        listed = [vars(found) | {"statements": [*map(str, found.statements)]} for found in findings]
        print_json({"findings": listed})
    else:
        if (up or down) and not any(found.kind in ("monotonic", "unknown") for found in findings):
            target = kb.spell(read_positive(kb, options["positive"]))
            for names, verb in ((up, "lowers"), (down, "raises")):
                if names:
                    inputs = " or ".join(map(spell_name, names))
                    say(f"Proved: raising {inputs} never {verb} the probability of {target}.")
        if options["cases"] and not has_failed:
            say("Every case passes.")
        _print_findings(kb, findings)
    if has_failed or (strict and findings):
        sys.exit(1)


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
                lines = statement_text(statement, kb).splitlines()
                say("    " + brief(" ".join(map(str.strip, lines))), dim=True)
    summary = counted(len(findings), "finding")
    summary += "." if any(finding.rows for finding in findings) else ", read hard."
    say(f"{summary} Fix one at a time." if findings else "Nothing found.", bold=True)


@click.command()
@click.argument("first")
@click.argument("second")
@option("--data --rows TABLE", "Count the decisions that change on these rows.", name="rows")
@option("--target COLUMN", "Their labels; by default, the output's column.")
@answer_options
@option("--strict", "Exit with status 1 if any difference is found.")
def compare_command(first: str, second: str, as_json: bool, strict: bool, **options: Any) -> None:
    """Say whether two rule files agree, or give a row on which they differ.

    Rules are read hard, on every row that both files accept. Conclusions that only one file has
    are listed, and so are differences in confidence.

    \b
      mofn compare old.rules new.rules --data recent.csv
    """
    bases = mofn.load(first), mofn.load(second)
    found, change = with_changes(*bases, **options)
    if as_json:
        moves = change and [[*pair, count] for pair, count in change.moves.items()]
        print_json(vars(found) | {"moves": moves})
    else:
        print_comparison(bases[0], found)
        say(*change.lines() if change else ())
    others = found.only_first, found.only_second, found.confidences, found.read_differently
    if strict and (found.verdict != "same" or any(others) or found.counted_differently):
        sys.exit(1)


def print_comparison(kb: KnowledgeBase, found: Comparison) -> None:
    if found.verdict == "unknown":
        say(f"Whether they agree is unknown ({TIME_RAN_OUT}).", bold=True)
    elif found.row is None:
        say(f"They agree on {listed(found.outputs)} for every row, read hard.", bold=True)
    else:
        say("They differ, read hard.", bold=True)
        print_words("  row:   ", evidence_words(kb, found.row) or ["any"])
        print_words("  first: ", row_words(kb, found.first or {}))
        print_words("  second:", row_words(kb, found.second or {}))
    for side, names in (("first", found.only_first), ("second", found.only_second)):
        if names:
            print_words(f"Only the {side} concludes:", map(spell_name, names))
    if found.counted_differently and found.verdict == "same":
        print_words("M or weights move the probabilities of:", found.counted_differently)
    if found.read_differently:
        print_words("They read cells differently in:", map(spell_name, found.read_differently))
    if found.confidences:
        say("They differ in confidence.", bold=True)
    for key, sides in found.confidences.items():
        old, new = (", ".join(f"{c:g}" if c else "hard" for c in own) or "none" for own in sides)
        say(f"  {key}: {old} in the first, {new} in the second")
