"""`mofn score` and `mofn certify`: a base against labels, or against its network."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

import mofn
from mofn.cli import fit_options as fit
from mofn.cli import options as flags
from mofn.cli.account import score_json
from mofn.cli.options import SHARE, option
from mofn.cli.output import confidence_text, escape_controls, note, print_json, print_table, say
from mofn.engine.measures.wording import aligned, comparison, doubts_about, size_of
from mofn.grammar.printer import statement_text
from mofn.kb.base import KnowledgeBase
from mofn.kb.decisions import decided
from mofn.kb.figures import caveats
from mofn.kb.score import Score, figure_text
from mofn.kb.statements import Rule

if TYPE_CHECKING:
    import pandas as pd

_TITLES = {
    "missed_firings": "missed",
    "false_firings": "false",
    "row_probability": "on rows",
    "least_input": "least",
    "greatest_input": "greatest",
}
_DRIFT = "Most drift from the priors (population stability index; above 0.25 is a major shift):"
_MOST_DRIFTS = 5
_ERROR_OF = {"probability": "stderr", "row_probability": "row_stderr"}
_SHARES = {"agreement", "missed_firings", "false_firings", *_ERROR_OF}


_against = flags.stacked(
    flags.rules_argument,
    click.argument("table"),
    option("--network FILE", "The model that the rules stand for."),
    fit.labels_option,
    flags.blanks_option,
    flags.json_option,
    fit.model_options,
    flags.table_options,
)


def _opened(table: str, ignore: Sequence[str], **options: Any) -> dict[str, Any]:
    """The keywords for the library, with the table and the model read from their files."""
    layout = options.pop("activation"), options.pop("orientation")
    network = options["network"] and fit.open_model(options["network"], *layout)
    written = [options[name] for name in ("target", "groups", "by") if options.get(name)]
    rows = fit.read_rows(table, ignore, kb=options["kb"], categories=written)
    return options | {"rows": rows, "network": network}


@click.command()
@fit.by_option
@fit.groups_option
@option("--measures", "List each rule, with its probability and margins.")
@fit.weight_option
@flags.seed_option
@_against
def score_command(kb: KnowledgeBase, as_json: bool, **options: Any) -> None:
    """Measure rules against labels, and their fidelity to a network.

    TABLE is a table or an .npy array. Use rows that the rules were not made from.

    \b
    mofn score votes.rules new-votes.csv --by region
    mofn score rbm.rules images.npy --network rbm.npz --measures
    """
    score = mofn.score(**_opened(kb=kb, **options))
    if as_json:
        print_json(score_json(score))
        return
    unlabelled = score.rows - score.labelled if score.labelled else 0
    without = f" ({unlabelled:,} without a label)" if unlabelled else ""
    weighted = ", weighted" if options["sample_weight"] else ""
    say(f"{size_of(kb)}, on {score.rows:,} rows{without}{weighted}", bold=True)
    _print_quality(score, kb)
    _print_review(score, options["by"])
    if len(score.layers):
        _print_frame(score.layers)
    if options["measures"]:
        _print_frame(score.rules)
    if len(score.layers):
        note("", "missed: of a unit's firings, those that its rule, read hard, does not share.")
        note("false: of the rule's firings, those that the unit does not share.")
    if "probability" in score.rules:
        note("probability: of head <-> body in the network, on fair coins; ± is a standard error.")
    elif options["measures"] and "row_probability" not in score.rules:
        note("No rule reads just what feeds its unit, so none has a probability or margins.")
    if "least_input" in score.rules:
        note("least, greatest: the unit's input where the body holds, and where it fails.")


@click.command()
@option("--agreement SHARE", "How often the rules must agree.", SHARE, default=0.99)
@option("--level P", "The probability with which that must hold.", SHARE, default=0.95)
@_against
def certify_command(as_json: bool, **options: Any) -> None:
    """Find the confidence from which rules agree with their model, or with the labels.

    TABLE must have independent rows that the fit never saw. The guarantee is for rows like those.

    \b
    mofn certify digits.rules test.csv --network digits.onnx
    mofn certify risk.rules later.csv --agreement 0.95
    """
    from mofn.engine.learning.certificate import fewest_rows

    found = mofn.certify(**_opened(**options))
    kb, classes = found.differences, found.classes.reset_index(names="class")
    rules = [statement_text(Rule(r.key, r.formula), kb) for r in decided(kb)] if kb else []
    if as_json:
        fields = {name: x for name, x in vars(found).items() if not name.startswith("_")}
        print_json(fields | {"classes": classes.to_dict("records"), "differences": rules})
        return
    claim = f"agree with the {found.against} on at least {found.agreement * 100:g}% of rows"
    if found.min_confidence is None:
        say(f"These {found.rows:,} rows cannot show that the rules {claim}.", bold=True)
        needed = fewest_rows(found.agreement, found.level)
        say(f"That takes {needed:,} confident rows without a difference, or more with some.")
    else:
        say(f"From the confidence {found.min_confidence} up, the rules {claim}.", bold=True)
        say(f"That covers {found.coverage:.1%} of these {found.rows:,} rows.")
        say(f"It holds with probability {found.level:g}, for rows like these, provided that")
        say("these are independent and the fit never saw them.")
    _print_frame(classes)
    if kb and (figures := kb.figures):
        share = f"{figures.precision:.0%} of those differ"
        say("", "They differ most where:", *"\n".join(rules).split("\n"))
        say(f"On rows set aside, {share}, with {figures.sensitivity:.0%} of the differences.")
    elif classes["differ"].any():
        say("", "No short rule was found that tells where they differ.")


def _print_quality(score: Score, kb: KnowledgeBase) -> None:
    network = Score(0, 0, 0, score.network_accuracy) if score.network_accuracy is not None else None
    if lines := comparison(score, network=network):
        say("", *lines)
    note(*caveats(kb.rules), *(f"Warning: {doubt}" for doubt in doubts_about(kb, score)))
    if len(score.thresholds) > 1:
        now = next((own.threshold for own in kb.decisions if own.key == score.positive), 0.5)
        rows = score.thresholds.itertuples(index=False)
        table = [[str(threshold), *map(figure_text, rest)] for threshold, *rest in rows]
        say("", f"The rules decide {score.positive} at {now:g}. At other thresholds:")
        say(*aligned([list(map(str, score.thresholds)), *table]))


def _print_review(score: Score, by: str | None) -> None:
    """The main figures of each subgroup, and the inputs that have drifted most."""
    for value, own in score.by.items():
        say("", f"{by}={value}, on {own.rows:,} rows:", *comparison(replace(own, baseline=None)))
    if score.drift:
        most = sorted(score.drift, key=score.drift.__getitem__, reverse=True)[:_MOST_DRIFTS]
        table = [[name, figure_text(score.drift[name])] for name in most]
        say("", _DRIFT, *aligned(table))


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
