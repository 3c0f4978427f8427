"""`mofn score` and `mofn certify`: a base against labels, or against its network."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

import mofn
from mofn.cli import fit_options as flags
from mofn.cli.account import score_json
from mofn.cli.options import (
    blanks_option,
    json_option,
    rules_argument,
    seed_option,
    stacked,
    table_options,
)
from mofn.cli.output import confidence_text, escape_controls, heading, note, print_json, print_table
from mofn.engine.measures.wording import aligned, comparison
from mofn.grammar.printer import statement_text
from mofn.kb.base import KnowledgeBase
from mofn.kb.figures import caveats
from mofn.kb.score import USELESS, Score, figure_text, is_useless

if TYPE_CHECKING:
    import pandas as pd

_TITLES = {
    "missed_firings": "missed",
    "false_firings": "false",
    "row_probability": "on rows",
    "least_input": "least",
    "greatest_input": "greatest",
}
_MOST_DRIFTS = 5
_ERROR_OF = {"probability": "stderr", "row_probability": "row_stderr"}
_SHARES = {"agreement", "missed_firings", "false_firings", *_ERROR_OF}


def _against(command: Callable[..., None]) -> Callable[..., None]:
    """Add the base, the table and the model, and pass them on opened."""

    @wraps(command)
    def opened(
        table: str, reading: dict[str, Any], ignore: tuple[str, ...], **options: Any
    ) -> None:
        options["network"] = flags.open_model(options["network"], options)
        written = [options[name] for name in ("target", "groups", "by") if options.get(name)]
        reading |= {"kb": options["kb"], "categories": written}
        command(rows=flags.read_rows(table, reading, ignore), **options)

    return stacked(
        rules_argument,
        click.argument("table"),
        click.option("--network", metavar="FILE", help="The model that the rules stand for."),
        flags.labels_option,
        blanks_option,
        json_option,
        flags.model_options,
        table_options,
    )(opened)


@click.command()
@click.option("--by", metavar="COLUMN", help="Give the figures for each value of this column too.")
@flags.groups_option
@click.option("--measures", is_flag=True, help="List each rule, with its probability and margins.")
@flags.sample_weight_option
@seed_option
@_against
def score_command(kb: KnowledgeBase, as_json: bool, **options: Any) -> None:
    """Measure rules against labels, and their fidelity to a network.

    TABLE is a table or an .npy array. Use rows that the rules were not made from.

    \b
    mofn score votes.rules new-votes.csv --by region
    mofn score rbm.rules images.npy --network rbm.npz --measures
    """
    from mofn.engine.extraction.summary import size_of

    score = mofn.score(kb, **options)
    if as_json:
        print_json(score_json(score))
        return
    unlabelled = score.rows - score.labelled if score.labelled else 0
    without = f" ({unlabelled:,} without a label)" if unlabelled else ""
    heading(f"{size_of(kb)}, on {score.rows:,} rows{without}")
    _print_quality(score, kb)
    _print_review(score, options["by"])
    if len(score.layers):
        _print_frame(score.layers)
    if options["measures"]:
        _print_frame(score.rules)
    if len(score.layers):
        note("\nmissed: of a unit's firings, those that its rule, read hard, does not share.")
        note("false: of the rule's firings, those that the unit does not share.")
    if "probability" in score.rules:
        note("probability: of head <-> body in the network, on fair coins; ± is a standard error.")
    elif options["measures"] and "row_probability" not in score.rules:
        note("No rule reads just what feeds its unit, so none has a probability or margins.")
    if "least_input" in score.rules:
        note("least, greatest: the unit's input where the body holds, and where it fails.")


@click.command()
@click.option(
    "--agreement",
    type=flags.SHARE,
    default=0.99,
    show_default=True,
    metavar="SHARE",
    help="How often the rules must agree.",
)
@click.option(
    "--level",
    type=flags.SHARE,
    default=0.95,
    show_default=True,
    metavar="P",
    help="The probability with which that must hold.",
)
@_against
def certify_command(as_json: bool, **options: Any) -> None:
    """Find the confidence from which rules agree with their model, or with the labels.

    TABLE must have independent rows that the fit never saw. The guarantee is for rows like those.

    \b
    mofn certify digits.rules test.csv --network digits.onnx
    mofn certify risk.rules later.csv --agreement 0.95
    """
    from mofn.engine.learning.certificate import fewest_rows
    from mofn.kb.decisions import decided

    found = mofn.certify(**options)
    kb, classes = found.differences, found.classes.reset_index(names="class")
    rules = (
        [statement_text(r.replace(confidence=None, notes={}), kb) for r in decided(kb)]
        if kb
        else []
    )
    if as_json:
        fields = {name: x for name, x in vars(found).items() if not name.startswith("_")}
        print_json(fields | {"classes": classes.to_dict("records"), "differences": rules})
        return
    claim = f"agree with the {found.against} on at least {found.agreement * 100:g}% of rows"
    if found.min_confidence is None:
        heading(f"These {found.rows:,} rows cannot show that the rules {claim}, at any confidence.")
        needed = fewest_rows(found.agreement, found.level)
        click.echo(f"That takes {needed:,} sure rows without a difference, or more with some.")
    else:
        heading(f"From the confidence {found.min_confidence} up, the rules {claim}.")
        click.echo(f"That covers {found.coverage:.1%} of these {found.rows:,} rows.")
        click.echo(f"It holds with probability {found.level:g}, for rows like these, provided that")
        click.echo("these are independent and the fit never saw them.")
    _print_frame(classes)
    if kb and (figures := kb.figures):
        _echo(["They differ most where:", *"\n".join(rules).split("\n")])
        click.echo(
            f"On rows set aside, {figures.precision:.0%} of those differ, and they have "
            f"{figures.sensitivity:.0%} of the differences."
        )
    elif classes["differ"].any():
        _echo(["No short rule tells where they differ."])


def _echo(lines: Sequence[str]) -> None:
    for line in ["", *lines] if lines else ():
        click.echo(escape_controls(line))


def _print_quality(score: Score, kb: KnowledgeBase) -> None:
    network = Score(0, 0, 0, score.network_accuracy) if score.network_accuracy is not None else None
    _echo(comparison(score, network=network))
    for caveat in caveats(kb.rules):
        note(escape_controls(caveat))
    if is_useless(score, reweighted=bool(caveats(kb.rules))):
        note(f"Warning: {USELESS}")
    if len(score.thresholds) > 1:
        _echo([f"Deciding {score.positive} at other thresholds:"])
        rows = score.thresholds.itertuples(index=False)
        table = [[str(threshold), *map(figure_text, rest)] for threshold, *rest in rows]
        click.echo("\n".join(aligned([list(map(str, score.thresholds)), *table])))


def _print_review(score: Score, by: str | None) -> None:
    """The main figures of each subgroup, and the inputs that have drifted most."""
    for value, own in score.by.items():
        _echo([f"{by}={value}, on {own.rows:,} rows:", *comparison(replace(own, baseline=None))])
    if score.drift:
        most = sorted(score.drift, key=score.drift.__getitem__, reverse=True)[:_MOST_DRIFTS]
        table = [[name, figure_text(score.drift[name])] for name in most]
        title = (
            "Most drift from the priors (population stability index; above 0.25 is a major shift):"
        )
        _echo([title, *aligned(table)])


def _print_frame(frame: pd.DataFrame) -> None:
    keys = [key for key in frame.columns if key not in _ERROR_OF.values()]
    lines = ([_cell(key, record) for key in keys] for record in frame.to_dict("records"))
    click.echo()
    print_table(lines, [_TITLES.get(key, key) for key in keys], align="<".ljust(len(keys), ">"))


def _cell(key: str, record: dict[Any, Any]) -> str:
    value = record[key]
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return "-"
    if key in _SHARES:
        error = record.get(_ERROR_OF.get(key))
        return confidence_text(value) + (f" ±{max(error, 0.001):.3f}" if error else "")
    if isinstance(value, float):
        return f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else escape_controls(value)
