"""`mofn score`: a base against labels, against its network, or against both."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import click

import mofn
from mofn.cli import fit_options as flags
from mofn.cli.options import blanks_option, json_option, rules_argument, seed_option, table_options
from mofn.cli.output import confidence_text, escape_controls, heading, note, print_json, print_table
from mofn.kb.base import KnowledgeBase
from mofn.kb.score import USELESS, Score, is_useless

if TYPE_CHECKING:
    import pandas as pd

_TITLES = {
    "missed_firings": "missed",
    "false_firings": "false",
    "row_probability": "on rows",
    "least_input": "least",
    "greatest_input": "greatest",
}
_ERROR_OF = {"probability": "stderr", "row_probability": "row_stderr"}
_SHARES = {"agreement", "missed_firings", "false_firings", *_ERROR_OF}


@click.command()
@rules_argument
@click.argument("table")
@click.option("--network", metavar="FILE", help="The model that the rules stand for.")
@click.option("--target", metavar="COLUMN", help="The labels; by default, the output's column.")
@click.option("--measures", is_flag=True, help="List each rule, with its probability and margins.")
@flags.sample_weight_option
@blanks_option
@seed_option
@json_option
@flags.model_options
@table_options
def score_command(
    kb: KnowledgeBase,
    table: str,
    network: str | None,
    ignore: tuple[str, ...],
    reading: dict[str, Any],
    as_json: bool,
    **options: Any,
) -> None:
    """Measure rules against labels, and their fidelity to a network.

    TABLE is a table or an .npy array. Use rows that the rules were not made from.

    \b
    mofn score votes.rules new-votes.csv
    mofn score rbm.rules images.npy --network rbm.npz --measures
    """
    from mofn.engine.extraction.summary import size_of

    net = flags.open_model(network, options)
    rows = flags.read_rows(table, reading | {"kb": kb, "categories": options["target"]}, ignore)
    score = mofn.score(kb, rows, network=net, **options)
    if as_json:
        tables = {"layers": _records(score.layers), "rules": _records(score.rules)}
        print_json(vars(score) | tables | {"baseline": score.baseline and vars(score.baseline)})
        return
    unlabelled = score.rows - score.labelled if score.labelled else 0
    without = f" ({unlabelled:,} without a label)" if unlabelled else ""
    heading(f"{size_of(kb)}, on {score.rows:,} rows{without}")
    _print_quality(score)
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


def _print_quality(score: Score) -> None:
    from mofn.engine.measures.quality import comparison

    network = Score(0, 0, 0, score.network_accuracy) if score.network_accuracy is not None else None
    lines = comparison({"rules": score, "network": network, "baseline": score.baseline})
    for line in ["", *lines] if lines else ():
        click.echo(escape_controls(line))
    if score.baseline:
        note("The baseline answers with the class frequencies of these rows.")
    if is_useless(score):
        note(f"Warning: {USELESS}")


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


def _records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """A table for JSON, which has no NaN and no infinity."""
    finite = frame.notna() & ~frame.isin([math.inf, -math.inf])
    return frame.astype(object).where(finite, None).to_dict("records")
