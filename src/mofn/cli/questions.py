"""`ask`, `why`, `counterfactual`, `next` and `worlds`: the commands that question a base."""

from dataclasses import asdict
from typing import Any

import click

import mofn
from mofn.cli import answers
from mofn.cli import options as flags
from mofn.cli.answers import TIME_RAN_OUT, fields_of, print_graded, print_words, row_words
from mofn.cli.evidence import EVIDENCE_HELP, listed_names, with_evidence, with_target
from mofn.cli.options import COUNT, LIMIT, SHARE_OR_ALL, option
from mofn.cli.output import bar, escape_controls, print_json, print_table, say
from mofn.engine.data.cells import as_number
from mofn.engine.data.evidence import Facts
from mofn.engine.data.names import names_of, resolve, variable_name
from mofn.engine.queries.ask import Answer, Cases
from mofn.engine.queries.counterfactual import Counterfactual
from mofn.engine.queries.information import Ranking
from mofn.engine.queries.penalty import Worlds
from mofn.engine.queries.why import Explanation, tree_lines
from mofn.engine.solver.facts import brief, fact_text, interval_text
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError, counted, quoted
from mofn.kb.spelling import spell_name
from mofn.kb.variables import Number
from mofn.queries import MOST_CASES, MOST_WORLDS

_MOST_COUNTED = 10_000
_VERDICTS = {
    "always": "always true",
    "never": "never true",
    "sometimes": "sometimes true",
    "unknown": f"unknown ({TIME_RAN_OUT})",
}
_HEADLINES = _VERDICTS | {"always": "holds", "never": "does not hold", "sometimes": "still open"}
_FIELDS = ("conclusion", "verdict", "changes", "assuming", "evidence", "minimal", "plausible")
_EXAMPLES = ("example", "counterexample", "true_if", "false_if")
_CUT_SHORT = "the search reached its limit of time or size; --fixed narrows it"
_MOST_BROKEN = 5


@click.command(epilog=EVIDENCE_HELP)
@flags.rules_argument
@click.argument("formula")
@with_evidence
@option("--list", "List the cases that make it true.", name="listing")
@option("--count", "Count those cases.")
@option("--limit N", f"The most cases to list ({MOST_CASES}) or count ({_MOST_COUNTED:,}).", LIMIT)
@option("--most-probable", "Look only at the worlds of least penalty.")
@flags.answer_options
def ask_command(kb: KnowledgeBase, formula: str, as_json: bool, **options: Any) -> None:
    """Say whether a formula is always, never or sometimes true.

    Rules are read hard, and inputs that you leave out may have any value.

    \b
      mofn ask flu.rules 'flu -> fever'
      mofn ask flu.rules flu fever=yes --list
    """
    listing, count, limit = map(options.pop, ("listing", "count", "limit"))
    if not (listing or count or limit):
        answer = mofn.ask(kb, formula, **options)
        if as_json:
            print_json(fields_of(answer, "verdict", *_EXAMPLES))
        else:
            _print_answer(kb, formula, answer, most_probable=options["most_probable"])
        return
    if options.pop("most_probable"):
        raise click.UsageError("To list the most probable worlds, use mofn worlds.")
    limit = limit or (_MOST_COUNTED if count else MOST_CASES)
    found = mofn.cases(kb, formula, limit=limit, **options)
    with_rows = listing or not count
    if as_json:
        print_json(fields_of(found, "inputs", "complete", *["rows"] * with_rows, count=len(found)))
    else:
        _print_cases(kb, found, limit, with_rows=with_rows)


def _print_answer(kb: KnowledgeBase, formula: str, answer: Answer, *, most_probable: bool) -> None:
    where = " in the most probable worlds" if most_probable else ""
    say(f"{formula}{where}: {_VERDICTS[answer.verdict]}", bold=True)
    if answer.verdict in ("sometimes", "unknown"):
        for label, row in (("  true if: ", answer.true_if), ("  false if:", answer.false_if)):
            if row:
                print_words(label, row_words(kb, row))
    print_graded(answer.graded)


def _print_cases(kb: KnowledgeBase, found: Cases, limit: int, *, with_rows: bool) -> None:
    for row in found if with_rows and found.inputs else ():
        say(" ".join(row_words(kb, row)))
    total = counted(len(found), "case")
    if found.complete:
        say(f"True in {total}.", bold=True)
    elif len(found) == limit:
        say(f"True in more than {total}; --limit allows more.", bold=True)
    else:
        say(f"True in at least {total} ({TIME_RAN_OUT}).", bold=True)
    if found.inputs:
        inputs = counted(len(found.inputs), "unknown input")
        say(f"A case is a setting of the {inputs} involved.", dim=True)
    else:
        say("No unknown input is involved.", dim=True)


@click.command(epilog=EVIDENCE_HELP)
@with_target
@flags.answer_options
def why_command(kb: KnowledgeBase, as_json: bool, **options: Any) -> None:
    """Explain why a conclusion holds, or does not, or is still open.

    TARGET is a formula, or an output, which stands for its value. It may be left out if the base
    has only one output. Rules are read hard.

    \b
      mofn why flu.rules flu fever=yes cough=yes season=other
    """
    found = mofn.why(kb, **options)
    if not as_json:
        _print_explanation(kb, found)
        return
    steps = [
        vars(step)
        | {"rule": step.rule and str(step.rule), "members": list(map(asdict, step.members))}
        for step in found.steps
    ]
    print_json(fields_of(found, "conclusion", "verdict", "reason", "minimal", "open", steps=steps))


def _print_explanation(kb: KnowledgeBase, found: Explanation) -> None:
    say(f"{found.conclusion}: {_HEADLINES[found.verdict]}", bold=True)
    if found.reason:
        print_words("  because of:", answers.evidence_words(kb, found.reason))
        if not found.minimal:
            say(f"  These {counted(len(found.reason), 'fact')} suffice, but fewer might too")
            say(f"  ({TIME_RAN_OUT}).")
    elif found.reason is not None:
        say("  whatever the evidence")
    elif found.open:
        print_words("  waiting for:", map(spell_name, found.open))
    print_graded(found.graded)
    heads = {variable_name(kb, step.rule.key) for step in found.steps if step.rule}
    for decision in (d for d in kb.decisions if variable_name(kb, d.key) in heads):
        say(f"The count needed follows from: {decision}", dim=True)
    if found.steps:
        say("", *tree_lines(found.steps))
        if found.reason is not None and found.steps[0].holds is None:
            say("The counts alone leave it open, but every case that remains ends the same way.")


@click.command(epilog=EVIDENCE_HELP)
@with_target
@option("--fixed A,B ...", "Inputs to leave as they are.")
@option("--ranges INPUT=RANGE ...", "What it may become: debt=0.1..0.5, age=52.., job=clerk,cook.")
@option("--confidence P", "The probability that the new conclusion must reach.", SHARE_OR_ALL)
@option("--alternatives N", "Also give so many ways that change other inputs.", COUNT, default=0)
@flags.answer_options
def counterfactual_command(kb: KnowledgeBase, as_json: bool, **options: Any) -> None:
    """Find the fewest changes that would give another conclusion.

    A TARGET that holds is made false, any other is made true, and an output is given another
    value. It may be left out if the base has only one output. Rules are read hard, unless
    --confidence is given.

    \b
      mofn counterfactual flu.rules flu fever=yes cough=yes aches=no --fixed fever
      mofn counterfactual loans.rules --evidence loans.csv --row 3 --ranges income=..60
    """
    ranges = _read_ranges(kb, options.pop("ranges"))
    options["fixed"] = listed_names(kb, options["fixed"])
    found = mofn.counterfactual(kb, ranges=ranges, **options)
    if as_json:
        others = [fields_of(other, *_FIELDS) for other in found.alternatives]
        print_json(fields_of(found, *_FIELDS, "complete", alternatives=others))
        return
    cut_short = TIME_RAN_OUT if options["confidence"] is None else _CUT_SHORT
    if found.changes is None:
        fixed = options["fixed"] or any(v.attributes.fixed for v in kb.input_variables)
        scope = "within these limits" if ranges or fixed else "whatever is changed"
        outcome = f"impossible, {scope}" if found.complete else f"unknown ({cut_short})"
        aim = "" if options["confidence"] is None else f" at confidence {options['confidence']}"
        say(f"{found.conclusion}{aim}: {outcome}", bold=True)
        return
    for place, answer in enumerate([found, *found.alternatives]):
        _print_changes(kb, answer, options["evidence"], "or " if place else "")
        if not answer.minimal:
            say(f"  Fewer or smaller changes might do ({cut_short}).")
        if not answer.plausible:
            say("  The profiles make such a case implausible, but no other way was found.")
        print_graded(answer.graded)
    if kb.figures or kb.profiles:
        say("This is a pattern in the data, not a recommendation.", dim=True)
    if len(found.alternatives) < options["alternatives"]:
        say("There is no other way." if found.complete else f"There may be more ({cut_short}).")


def _print_changes(kb: KnowledgeBase, found: Counterfactual, evidence: Facts, lead: str) -> None:
    changes = found.changes or {}
    effort = counted(len(changes), "change") if changes else "no change to what is known"
    say(f"{lead}{found.conclusion}: takes {effort}", bold=True)
    for name, value in changes.items():
        before = " ".join(answers.evidence_words(kb, answers.evidence_on(kb, evidence, name)))
        line = f"{fact_text(kb, name, value)}, instead of "
        line += before.removeprefix(spell_name(name) + "=")
        if isinstance(variable := kb.variables[name], Number) and isinstance(value, float):
            line += f" (any of {interval_text(variable, value)})"
        say(f"  {line}")
    if found.assuming:
        print_words("  assuming:", row_words(kb, found.assuming))


def _read_ranges(kb: KnowledgeBase, words: tuple[str, ...]) -> dict[str, Any]:
    ranges: dict[str, Any] = {}
    for word in words:
        # A name may hold an equals sign, so each is tried.
        splits = [(word[:at], word[at + 1 :]) for at, sign in enumerate(word) if sign == "="]
        if not splits:
            raise MofnError(f"--ranges takes INPUT=LOW..HIGH or INPUT=A,B, not {quoted(word)}.")
        name, text = next((pair for pair in splits if names_of(kb).find(pair[0])), splits[0])
        variable = kb.variables.get(name := resolve(kb, name))
        if not isinstance(variable, Number):
            is_one = text in getattr(variable, "values", ())
            ranges.setdefault(name, []).extend([text] if is_one else text.split(","))
            continue
        ends = [end.strip() or None for end in text.split("..")]
        is_range = len(ends) == 2 and all(end is None or as_number(end) is not None for end in ends)
        if name in ranges or not is_range or "..." in text:
            raise MofnError(
                f"--ranges takes one range for {quoted(name)}, as LOW..HIGH, LOW.. or ..HIGH, "
                f"not {quoted(text)}."
            )
        ranges[name] = ends
    return ranges


@click.command(epilog=EVIDENCE_HELP)
@with_target
@flags.hard_option
@option("--limit N", "The most inputs to show; --json has them all.", LIMIT, default=10)
@flags.answer_options
def next_command(kb: KnowledgeBase, target: str, limit: int, as_json: bool, **options: Any) -> None:
    """Rank the unknown inputs by how much they would tell about a target.

    TARGET is an output or a formula, and may be left out if the base has only one output. Priors
    and confidences count here.

    \b
      mofn next flu.rules flu cough=yes
    """
    ranking = mofn.next_question(kb, target, **options)
    if as_json:
        print_json(fields_of(ranking, "best", "gains", "entropy", "method", "exact", "complete"))
    else:
        _print_ranking(target, ranking, limit)


def _print_ranking(target: str, ranking: Ranking, limit: int) -> None:
    if ranking.entropy is None:
        say(f"{target}: unknown ({TIME_RAN_OUT})", bold=True)
        return
    say(f"{target}: {ranking.entropy:.3f} bits of uncertainty", bold=True)
    telling = [(name, gain) for name, gain in ranking.gains.items() if gain > 0]
    whole = max([ranking.entropy, *ranking.gains.values()])
    rows = [[escape_controls(name), f"{gain:.3f}", bar(gain / whole)] for name, gain in telling]
    print_table(rows[:limit], indent=2)
    remarks = [answers.obtained(ranking.method, ranking.exact)]
    if not ranking.complete:
        remarks.append(f"the ranking is rough ({TIME_RAN_OUT})")
    elif not telling:
        remarks.append("no one input would tell anything more")
    if len(telling) > limit:
        remarks.append(f"{counted(len(telling) - limit, 'more input')} would tell less")
    say("; ".join(remarks), dim=True)


@click.command(epilog=EVIDENCE_HELP)
@flags.rules_argument
@with_evidence
@option("--priors", "Let an input's unlikely value add to the penalty.")
@option("--limit N", "The most worlds to list.", LIMIT, default=MOST_WORLDS)
@flags.answer_options
def worlds_command(kb: KnowledgeBase, evidence: Facts, as_json: bool, **options: Any) -> None:
    """List the most probable worlds: those that break the least weight.

    A world's penalty is the summed weight of the `prefer` statements that it breaks.

    \b
      mofn worlds birds.rules penguin=yes
    """
    found = mofn.most_probable(kb, evidence, **options)
    if as_json:
        broken = [list(map(str, preferences)) for preferences in found.broken]
        print_json(fields_of(found, "penalty", "worlds", "complete", broken=broken))
    else:
        _print_worlds(kb, found, options["limit"])


def _print_worlds(kb: KnowledgeBase, found: Worlds, limit: int) -> None:
    if found.penalty is None:
        say(f"The least penalty is unknown ({TIME_RAN_OUT}).", bold=True)
        return
    total = counted(len(found.worlds), "world")
    if not found.complete:
        is_full = len(found.worlds) == limit
        total = f"{total}; --limit may show more" if is_full else f"{total} so far ({TIME_RAN_OUT})"
    say(f"Least penalty {found.penalty:.7g}: {total}", bold=True)
    for number, (world, broken) in enumerate(zip(found.worlds, found.broken, strict=True), 1):
        print_words(f"{number:>3}.", row_words(kb, world) or ["any: no statement prefers one"])
        for preference in broken[:_MOST_BROKEN]:
            say(f"     breaks {brief(preference)}", dim=True)
        if len(broken) > _MOST_BROKEN:
            say(f"     and {len(broken) - _MOST_BROKEN:,} more, which --json lists", dim=True)
