"""`learn`, `train`, `extract` and `refit`: the commands that make rules and networks."""

from collections.abc import Sequence
from typing import Any

import click

import mofn
from mofn.cli import account
from mofn.cli import fit_options as flags
from mofn.cli.options import (
    blanks_option,
    gaps_option,
    json_option,
    output_option,
    rules_argument,
    seed_option,
    table_options,
)
from mofn.cli.output import escape_controls, note, print_json
from mofn.grammar.printer import statement_text
from mofn.kb.base import KnowledgeBase
from mofn.kb.figures import summary_of

_MOST_SHOWN_LITERALS = 120


@click.command()
@click.option(
    "--target",
    required=True,
    metavar="COLUMN",
    help="The column to predict: a name, a number from 1, first or last.",
)
@output_option("The rule file; without it, print the rules.")
@flags.extraction_options
@click.option("--theory", metavar="RULES", help="Rules to start from; their names survive.")
@click.option(
    "--freeze", is_flag=True, help="Keep the theory's concepts; only the target's rule may change."
)
@flags.ordered_option
@flags.measuring_options
@flags.folds_option
@flags.training_options
def learn_command(output: str | None, as_json: bool, **options: Any) -> None:
    """Learn rules that predict a column of a table.

    TABLE is CSV, TSV, xlsx, Parquet, ARFF, JSON, SAS, Stata or SPSS. The rules are measured on
    rows that are set aside before anything is learnt.

    \b
    mofn learn votes.csv --target party -o votes.rules
    mofn infer votes.rules physician-fee-freeze=y
    """
    from mofn.learning import run_learning

    describe = None if as_json else account.describe
    learnt, examples = run_learning(describe=describe, progress=True, **options)
    report = learnt.report
    assert report.evaluation is not None
    figures = report.evaluation.figures
    size = {
        "literals": figures.literals,
        "log_loss": figures.log_loss,
        "agreement": figures.accuracy,
    }
    details = account.as_json(examples) | {
        "changes": learnt.changes,
        "measures": account.measures_json(report.evaluation),
        "sizes": [size],
        "leaks": [leak._asdict() for leak in report.leaks],
    }
    _deliver(learnt.kb, output, details if as_json else None, learnt.changes)


def _deliver(
    kb: KnowledgeBase,
    output: str | None,
    details: dict[str, Any] | None,
    changes: Sequence[str] = (),
) -> None:
    """Save or print a base. Then give JSON if there are `details`, or the rules and figures."""
    if output is not None:
        mofn.save(kb, output)
    summary = summary_of(kb.statements)
    if details is not None:
        size = {"rules": len(kb), "literals": kb.literal_count, "profiles": len(kb.profiles)}
        text = {"text": mofn.dumps(kb)} if output is None else {"file": output}
        figures = kb.figures and account.score_json(kb.figures)
        print_json({**size, **details, "summary": summary, "figures": figures, **text})
    elif output is None:
        click.echo(mofn.dumps(kb), nl=False)
    else:
        short = kb.literal_count <= _MOST_SHOWN_LITERALS
        rules = [statement_text(rule, kb) for rule in kb.rules] if short else []
        for part in filter(None, [changes or rules, summary]):
            click.echo("\n".join(map(escape_controls, ["", *"\n".join(part).split("\n")])))
        note(f"Saved {escape_controls(output)}.")


@click.command()
@click.option(
    "--target",
    metavar="COLUMN",
    help="The column to predict: a name, a number from 1, first or last. Without one, the network "
    "finds themes: values that go together in the rows.",
)
@output_option("The .npz file to write.", required=True)
@click.option(
    "--pretrain-epochs",
    type=click.IntRange(min=0),
    help="Passes of contrastive divergence for each layer.",
)
@click.option(
    "--sparsity",
    type=flags.SHARE,
    metavar="SHARE",
    help="The share of rows on which a hidden unit should fire.",
)
@click.option(
    "--fan-in",
    type=click.IntRange(min=0),
    metavar="N",
    help="Without a target, the most atoms that a unit reads; 0 for all. By default 8, but 0 for "
    "over 500 columns or a layer of over 64 units.",
)
@flags.training_options
def train_command(output: str, as_json: bool, **options: Any) -> None:
    """Train a network on a table.

    TABLE is CSV, TSV, xlsx, Parquet, ARFF, JSON, SAS, Stata or SPSS. The network file keeps how
    each column was read, so the rules that `mofn extract` makes from it take raw rows.

    \b
    mofn train votes.csv --target party -o votes.npz
    mofn extract votes.npz --data votes.csv -o votes.rules
    mofn train baskets.csv -o themes.npz
    """
    from mofn.engine.learning.evaluation import evaluate_network
    from mofn.learning import run_training

    describe = None if as_json else account.describe
    network, examples = run_training(describe=describe, progress=True, **options)
    mofn.save_network(network, output)
    sizes = [len(network.input_names), *(layer.size for layer in network.layers)]
    found = evaluate_network(examples, network) if examples.task else None
    if as_json:
        print_json(
            account.as_json(examples)
            | {"layers": sizes, "measures": found and account.measures_json(found)}
        )
        return
    click.echo(f"A network of {'-'.join(map(str, sizes))} units.")
    if not any(layer.weights.any() for layer in network.layers):
        note("No columns go together clearly enough to make a theme.")
    for line in found.lines() if found else ():
        click.echo(escape_controls(line))
    note(f"Saved {escape_controls(output)}.")


@click.command()
@click.argument("network", type=click.Path())
@click.option("--data", metavar="TABLE", help="Typical rows, as a table or an .npy array.")
@output_option("The rule file; without it, print the rules.")
@click.option("--target", metavar="COLUMN", help="The labels, to show the model's own accuracy.")
@click.option(
    "--multilabel/--no-multilabel",
    default=None,
    help="Whether the outputs are independent labels; bare logits compete by default.",
)
@flags.extraction_options
@gaps_option("What a blank means: unknown, value or no. By default the model's answers decide.")
@flags.cuts_option
@flags.sample_weight_option
@flags.class_weight_option
@flags.measuring_options
@flags.folds_option
@click.option("--notes", is_flag=True, help="Write each rule's probability and margins after it.")
@seed_option
@json_option
@flags.model_options
@table_options
def extract_command(
    network: str,
    data: str | None,
    output: str | None,
    ignore: tuple[str, ...],
    reading: dict[str, Any],
    as_json: bool,
    **options: Any,
) -> None:
    """Turn a trained model into rules.

    NETWORK is any ONNX classifier, an .npz from `mofn train`, a safetensors, Keras or MATLAB file,
    a folder of .npy files, or an XGBoost or LightGBM model file. Give --data if you can: it sets
    the priors, and the rules are fitted to rows like those. Without it a dense network's are
    fitted to random rows.

    \b
    mofn extract net.npz --data votes.csv --max-literals 20 -o votes.rules
    mofn extract model.onnx --data iris.csv --target species --preprocess scaling.csv
    mofn extract rbm.npz --method m-of-n --notes
    """
    model = flags.open_model(network, options)
    variables = model and model.network and model.network.variables
    declared = {"kb": mofn.KnowledgeBase(variables)} if variables else {}
    rows, options["validation"] = (
        path and flags.read_rows(path, reading | declared, ignore)
        for path in (data, options["validation"])
    )
    kb = mofn.extract(model, rows, progress=True, **options)
    _deliver(kb, output, {"method": options["method"]} if as_json else None)


@click.command()
@rules_argument
@click.argument("table")
@flags.labels_option
@output_option("The rule file; without it, print the rules.")
@flags.sample_weight_option
@flags.class_weight_option
@blanks_option
@flags.profiles_option
@flags.measuring_options
@flags.folds_option
@seed_option
@json_option
@table_options
def refit_command(
    kb: KnowledgeBase,
    table: str,
    target: str | None,
    output: str | None,
    reading: dict[str, Any],
    as_json: bool,
    **options: Any,
) -> None:
    """Renew the numbers of rules that were written or edited by hand.

    The rules and their members stay. Confidences, thresholds, priors, profiles and the figures in
    the opening comments come from TABLE.

    \b
    mofn refit edited.rules votes.csv -o votes.rules
    """
    from mofn.rows import opened

    options["validation"] = opened(options["validation"], target, kb, **reading)
    kb = mofn.refit(kb, opened(table, target, kb, **reading), target, **options)
    _deliver(kb, output, {} if as_json else None)
