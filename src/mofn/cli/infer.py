"""`infer`, `probability` and `bounds`: the commands that give confidences."""

from dataclasses import asdict
from functools import partial
from typing import Any

import click

import mofn
from mofn.cli.evidence import EVIDENCE_HELP, with_evidence
from mofn.cli.options import (
    answer_options,
    gaps_option,
    hard_option,
    inference_options,
    json_option,
    output_option,
    rules_argument,
    table_options,
)
from mofn.cli.output import (
    bar,
    confidence_text,
    escape_controls,
    print_assumed,
    print_confidences,
    print_json,
    print_table,
    settled_conclusions,
)
from mofn.engine.data.evidence import Facts
from mofn.engine.data.names import names_of
from mofn.engine.inference.result import how_obtained
from mofn.kb.base import KnowledgeBase


@click.command(epilog=EVIDENCE_HELP)
@rules_argument
@with_evidence
@click.option(
    "--atom", "atoms", multiple=True, metavar="NAME", help="Work out only this; may be repeated."
)
@click.option("--all", "show_all", is_flag=True, help="Show every atom, inputs too.")
@json_option
@inference_options
@click.option("--rows", metavar="TABLE", help="Answer for each row of a table, as CSV.")
@click.option(
    "--keep", multiple=True, metavar="COLUMN", help="With --rows: carry a column through."
)
@click.option(
    "--given",
    multiple=True,
    metavar="NAME",
    help="With --rows: take the column of this head or output as evidence.",
)
@gaps_option(
    "With --rows: read blank cells as unknown, even for an input that has the state ?, or as no."
)
@output_option("With --rows: write to a file.")
@table_options
def infer_command(
    kb: KnowledgeBase,
    evidence: Facts,
    atoms: tuple[str, ...],
    show_all: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Give confidences from partial evidence, or for each row of a table.

    Inputs that you leave out keep their priors, unless profiles tie them to the evidence.

    \b
      mofn infer flu.rules fever=yes cough=0.7
      mofn infer flu.rules flu=yes              (from an effect back to its causes)
      mofn infer flu.rules --rows patients.csv --keep id
    """
    table = {name: options.pop(name) for name in ("keep", "given", "gaps", "output")}
    rows, reading = options.pop("rows"), options.pop("reading")
    if rows is not None:
        from mofn.cli.stream import write_rows  # loads pandas

        options["atoms"], output = atoms or (kb.atoms if show_all else None), table.pop("output")
        results = partial(mofn.infer_file, kb, rows, evidence=evidence)
        write_rows(partial(results, **reading, **table, **options), output, as_json)
        return
    if table.pop("gaps") != "auto" or any(table.values()):
        raise click.UsageError("--keep, --given, --gaps and --output go with --rows.")
    result = mofn.infer(kb, evidence, atoms=atoms or None, **options)
    if not as_json:
        print_confidences(kb, evidence, result, show_all=show_all or bool(atoms))
        return
    document = {"method": result.method, "exact": result.exact, "confidences": dict(result)}
    document |= {"assumed": result.assumed, "settled": settled_conclusions(kb, evidence, result)}
    sampled = {"stderr": result.stderr, "converged": result.converged} if result.stderr else {}
    extras = {"hard": result.hard, "note": result.note, "scores": result.scores, **sampled}
    print_json(document | {key: value for key, value in extras.items() if value is not None})


@click.command(epilog=EVIDENCE_HELP)
@rules_argument
@click.argument("formula")
@with_evidence
@json_option
@inference_options
def probability_command(
    kb: KnowledgeBase, formula: str, evidence: Facts, as_json: bool, **options: Any
) -> None:
    """Give the probability of a formula.

    \b
      mofn probability flu.rules 'flu & ~fever' cough=yes
    """
    result = mofn.probability(kb, formula, evidence, **options)
    if as_json:
        print_json(asdict(result))
        return
    click.echo(f"{escape_controls(formula)}  {result.value:.6g}  {bar(result.value)}")
    click.secho(escape_controls(how_obtained(result.method, result.note)), dim=True)
    print_assumed(result.assumed)


@click.command(epilog=EVIDENCE_HELP)
@rules_argument
@click.argument("target")
@with_evidence
@hard_option
@answer_options
def bounds_command(
    kb: KnowledgeBase, target: str, evidence: Facts, hard: bool, time_limit: float, as_json: bool
) -> None:
    """Give the lowest and highest confidence that the unknown inputs allow.

    TARGET is an atom or a formula, or an output for all its values.

    \b
      mofn bounds flu.rules flu fever=yes
    """
    name = names_of(kb).find(target)
    atoms = (target,) if name is None else kb.keys_for(name)
    each = time_limit / len(atoms)
    found = {atom: mofn.bounds(kb, atom, evidence, hard=hard, time_limit=each) for atom in atoms}
    if as_json:
        print_json({atom: asdict(result) for atom, result in found.items()})
        return
    print_table(
        [
            escape_controls(atom),
            f"{confidence_text(result.low)} to {confidence_text(result.high)}",
            "both ends can be reached" if result.tight else "the true range may be narrower",
        ]
        for atom, result in found.items()
    )
