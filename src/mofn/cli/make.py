"""`learn`, `train`, `extract` and `refit`: the commands that make rules and networks."""

from collections.abc import Sequence
from typing import Any

import click

import mofn
from mofn.cli import account
from mofn.cli import fit_options as fit
from mofn.cli import options as flags
from mofn.cli.options import COUNT, SHARE, option
from mofn.cli.output import note, print_json, say
from mofn.grammar.printer import statement_text
from mofn.kb.base import KnowledgeBase
from mofn.kb.figures import summary_of

Json = dict[str, Any]

_MOST_SHOWN_LITERALS = 120
_TARGET = "The column to predict: a name, a number from 1, first or last."


@click.command()
@option("--target COLUMN", _TARGET, required=True)
@fit.search_options
@option("--theory RULES", "Rules to start from; their names survive.")
@option("--freeze", "Keep the theory's concepts; only the target's rule may change.")
@fit.fitting_options
@fit.training_options
def learn_command(output: str | None, as_json: bool, **options: Any) -> None:
    """Learn rules that predict a column of a table.

    TABLE is CSV, TSV, xlsx, Parquet, ARFF, JSON, SAS, Stata or SPSS. The rules are measured on
    rows that are set aside before anything is learnt.

    \b
    mofn learn votes.csv --target party -o votes.rules
    mofn infer votes.rules physician-fee-freeze=y
    """
    from mofn.learning import run_learning

    learnt, examples = run_learning(**_for_a_command(as_json), **options)
    evaluation = learnt.report.evaluation
    assert evaluation is not None
    own = evaluation.figures
    details = account.as_json(examples) | {
        "changes": learnt.changes,
        "measures": account.measures_json(evaluation),
        "sizes": [{"literals": own.literals, "log_loss": own.log_loss, "agreement": own.accuracy}],
        "leaks": [leak._asdict() for leak in learnt.report.leaks],
    }
    _deliver(learnt.kb, output, details if as_json else None, learnt.changes)


def _for_a_command(as_json: bool) -> dict[str, Any]:
    describe = None if as_json else account.describe
    return {"reading": flags.table_flags(), "describe": describe, "progress": True}


def _deliver(
    kb: KnowledgeBase, output: str | None, details: Json | None, changes: Sequence[str] = ()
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
        rules = kb.rules if kb.literal_count <= _MOST_SHOWN_LITERALS else ()
        ordered = [own for own in kb.output_variables if own.ordered]
        shown = kb.decisions if changes else (*ordered, *rules, *kb.decisions)
        said = [*changes, *(statement_text(statement, kb) for statement in shown)]
        for part in filter(None, [said, summary]):
            say("", *"\n".join(part).split("\n"))
        note(f"Saved {output}.")


@click.command()
@option("--target COLUMN", f"{_TARGET} Without one, find themes: values that go together.")
@flags.output_option("The .npz file to write.", required=True)
@option("--pretrain-epochs N", "Passes of contrastive divergence for each layer.", COUNT)
@option("--sparsity SHARE", "The share of rows on which a hidden unit should fire.", SHARE)
@option(
    "--fan-in N",
    "Without a target, the most atoms that a unit reads; 0 for all. By default 8, but 0 for over "
    "500 columns or a layer of over 64 units.",
    COUNT,
)
@fit.training_options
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

    network, examples = run_training(**_for_a_command(as_json), **options)
    mofn.save_network(network, output)
    sizes = [len(network.input_names), *(layer.size for layer in network.layers)]
    found = evaluate_network(examples, network) if examples.task else None
    if as_json:
        measures = found and account.measures_json(found)
        print_json(account.as_json(examples) | {"layers": sizes, "measures": measures})
        return
    click.echo(f"A network of {'-'.join(map(str, sizes))} units.")
    if not any(layer.weights.any() for layer in network.layers):
        note("No columns go together clearly enough to make a theme.")
    say(*found.lines() if found else ())
    note(f"Saved {output}.")


@click.command()
@click.argument("network", type=click.Path())
@option("--data TABLE", "Typical rows, as a table or an .npy array.")
@option("--target COLUMN", "The labels, to show the model's own accuracy.")
@option("--multilabel/--no-multilabel", "Whether the outputs are independent labels.", default=None)
@fit.search_options
@flags.gaps_option("What a blank means: unknown, value or no. By default the model decides.")
@fit.cuts_option
@fit.weight_options
@fit.fitting_options
@option("--notes", "Write each rule's probability and margins after it.")
@flags.seed_option
@flags.json_option
@fit.model_options
@flags.table_options
def extract_command(network: str, output: str | None, as_json: bool, **options: Any) -> None:
    """Turn a trained model into rules.

    NETWORK is any ONNX model, an .npz from `mofn train`, a safetensors, Keras or MATLAB file,
    a folder of .npy files, or an XGBoost or LightGBM model file. Give --data if you can: it sets
    the priors, and the rules are fitted to rows like those. Without it a dense network's are
    fitted to random rows. Bare logits compete, unless --multilabel is given.

    \b
    mofn extract net.npz --data votes.csv --max-literals 20 -o votes.rules
    mofn extract model.onnx --data iris.csv --target species --preprocess scaling.csv
    mofn extract rbm.npz --method m-of-n --notes
    """
    model = fit.open_model(network, options.pop("activation"), options.pop("orientation"))
    variables, ignore = model.network and model.network.variables, options.pop("ignore")
    declared = KnowledgeBase(variables) if variables else None
    rows, options["validation"] = (
        path and fit.read_rows(path, ignore, kb=declared)
        for path in (options.pop("data"), options["validation"])
    )
    kb = mofn.extract(model, rows, progress=True, **options)
    _deliver(kb, output, {"method": options["method"]} if as_json else None)


@click.command()
@flags.rules_argument
@click.argument("table")
@fit.labels_option
@fit.weight_options
@flags.blanks_option
@fit.fitting_options
@flags.seed_option
@flags.json_option
@flags.table_options
def refit_command(kb: KnowledgeBase, output: str | None, as_json: bool, **options: Any) -> None:
    """Renew the numbers of rules that were written or edited by hand.

    The rules and their members stay. Confidences, thresholds, priors, profiles and the figures in
    the opening comments come from TABLE.

    \b
    mofn refit edited.rules votes.csv -o votes.rules
    """
    from mofn.rows import opened

    rows, options["validation"] = (
        opened(path, options["target"], kb, **flags.table_flags())
        for path in (options.pop("table"), options["validation"])
    )
    _deliver(mofn.refit(kb, rows, **options), output, {} if as_json else None)
