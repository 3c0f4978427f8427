"""`infer`, `probability` and `bounds`: the commands that give confidences."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import click
import numpy as np

import mofn
from mofn.cli import options as flags
from mofn.cli.answers import print_assumed
from mofn.cli.evidence import EVIDENCE_HELP, with_evidence
from mofn.cli.options import option
from mofn.cli.output import bar, confidence_text, escape_controls, print_json, print_table, say
from mofn.engine.data.evidence import Facts, read_evidence
from mofn.engine.data.names import names_of, output_names, variable_name
from mofn.engine.inference.result import Inference, how_obtained
from mofn.kb.bands import quantiles
from mofn.kb.base import KnowledgeBase
from mofn.kb.spelling import spell_number

_MOST_LINES, _MOST_INFORMED = 20, 3
_VISIBLE_CHANGE, _CLEAR_CHANGE = 0.0005, 0.05


@click.command(epilog=EVIDENCE_HELP)
@flags.rules_argument
@with_evidence
@option("--atom NAME ...", "Work out only this.", name="atoms")
@option("--all", "Show every atom, inputs too.", name="show_all")
@flags.json_option
@flags.inference_options
@option("--rows TABLE", "Answer for each row of a table, as CSV.")
@option("--keep COLUMN ...", "With --rows: carry a column through.")
@option("--given NAME ...", "With --rows: take the column of this head or output as evidence.")
@flags.gaps_option("With --rows: read blanks as unknown, even where there is a state ?, or as no.")
@flags.output_option("With --rows: write to a file.")
@flags.table_options
def infer_command(
    kb: KnowledgeBase, evidence: Facts, atoms: Sequence[str], as_json: bool, **options: Any
) -> None:
    """Give confidences from partial evidence, or for each row of a table.

    Inputs that you leave out keep their priors, unless profiles tie them to the evidence.

    \b
      mofn infer flu.rules fever=yes cough=0.7
      mofn infer flu.rules flu=yes              (from an effect back to its causes)
      mofn infer flu.rules --rows patients.csv --keep id
    """
    table = {name: options.pop(name) for name in ("keep", "given", "gaps", "output")}
    rows, show_all = options.pop("rows"), options.pop("show_all")
    if rows is not None:
        from mofn.cli.stream import shows_progress, write_rows  # loads pandas

        options["atoms"], output = atoms or (kb.atoms if show_all else None), table.pop("output")
        options |= table | flags.table_flags() | {"progress": shows_progress(output)}
        write_rows(mofn.infer_file(kb, rows, evidence=evidence, **options), output, as_json)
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
@flags.rules_argument
@click.argument("formula")
@with_evidence
@flags.json_option
@flags.inference_options
def probability_command(kb: KnowledgeBase, formula: str, as_json: bool, **options: Any) -> None:
    """Give the probability of a formula.

    \b
      mofn probability flu.rules 'flu & ~fever' cough=yes
    """
    result = mofn.probability(kb, formula, **options)
    if as_json:
        print_json(asdict(result))
        return
    click.echo(f"{escape_controls(formula)}  {result.value:.6g}  {bar(result.value)}")
    say(how_obtained(result.method, result.note), dim=True)
    print_assumed(result.assumed)


@click.command(epilog=EVIDENCE_HELP)
@flags.rules_argument
@click.argument("target")
@with_evidence
@flags.hard_option
@flags.answer_options
def bounds_command(kb: KnowledgeBase, target: str, as_json: bool, **options: Any) -> None:
    """Give the lowest and highest confidence that the unknown inputs allow.

    TARGET is an atom or a formula, or an output for all its values.

    \b
      mofn bounds flu.rules flu fever=yes
    """
    name = names_of(kb).find(target)
    atoms = (target,) if name is None else kb.keys_for(name)
    options["time_limit"] /= len(atoms)
    found = {atom: mofn.bounds(kb, atom, **options) for atom in atoms}
    if as_json:
        print_json({atom: asdict(result) for atom, result in found.items()})
        return
    lines = []
    for atom, own in found.items():
        ends = f"{confidence_text(own.low)} to {confidence_text(own.high)}"
        remark = "both ends can be reached" if own.tight else "the true range may be narrower"
        lines.append([escape_controls(atom), ends, remark])
    print_table(lines)


def print_confidences(
    kb: KnowledgeBase,
    evidence: Facts,
    result: Inference,
    *,
    show_all: bool = False,
    before: Inference | None = None,
) -> None:
    """The inputs that the evidence moved, the heads and the outputs; then the method."""
    shown, left_out = (list(result), 0) if show_all else _worth_showing(kb, evidence, result)
    outputs = set(kb.outputs)
    print_table(
        [
            click.style(escape_controls(atom), bold=atom in outputs),
            confidence_text(result[atom]),
            *([f"± {result.stderr[atom]:.3f}"] if result.stderr else []),
            bar(result[atom]),
            *([_movement(result[atom] - before[atom])] if before else []),
            f"score {result.scores[atom]:.3g}" if result.scores and atom in result.scores else "",
        ]
        for atom in shown
    )
    remarks = [result.summary]
    if result.method == "layered" and not result.exact:
        remarks.append("--method best avoids that")
    if left_out:
        remarks.append(f"{left_out:,} more atoms are shown by --all")
    say(*_estimates(kb, result), bold=True)
    say("; ".join(remarks), dim=True)
    if kb.inputs_without_prior and any(v.name not in evidence for v in kb.input_variables):
        for name, is_so in settled_conclusions(kb, evidence, result).items():
            how = "settled: no unknown input can" if is_so else "open: an unknown input may"
            say(f"{name} is {how} change it.")
    print_assumed(result.assumed)


def settled_conclusions(kb: KnowledgeBase, evidence: Facts, result: Inference) -> dict[str, bool]:
    """For each final conclusion in a result, whether no unknown input could change its decision."""
    from mofn.engine.queries.settled import is_settled  # most commands start without it

    known = read_evidence(kb, evidence)
    names = [name for name in output_names(kb) if any(key in result for key in kb.keys_for(name))]
    derived = (variable_name(kb, key) for key in result if kb[key])

    def is_certain(name: str) -> bool:
        """Evidence on derived atoms settles more than the inputs alone do."""
        own = [result[key] for key in kb.keys_for(name) if key in result]
        return result.exact and (1 in own if name in kb.variables else own[0] in (0, 1))

    return {
        name: (bool(known.conditions) and is_certain(name))
        or bool(is_settled(kb, name, known.given[:, None])[0])
        for name in (names or list(dict.fromkeys(derived)))[:_MOST_LINES]
    }


def _estimates(kb: KnowledgeBase, result: Inference) -> Iterator[str]:
    for output in kb.output_variables:
        if output.numbers and all(atom in result for atom in output.atoms):
            chances = np.array([result[atom] for atom in output.atoms])
            points = chances @ output.numbers, *quantiles(output.numbers, chances[:, None])[:, 0]
            mean, low, high = (spell_number(float(f"{point:.4g}")) for point in points)
            yield f"{output.name}: mean {mean}, 80% range {low} to {high}"


def _movement(change: float) -> str:
    colour = "green" if change > 0 else "red"
    return click.style(f"{change:+.3f}", fg=colour) if abs(change) > _VISIBLE_CHANGE else ""


def _worth_showing(kb: KnowledgeBase, evidence: Facts, result: Inference) -> tuple[list[str], int]:
    before = zip(kb.layers[0], read_evidence(kb, evidence).confidences.tolist(), strict=True)
    change = {atom: abs(result[atom] - confidence) for atom, confidence in before}
    if not kb.outputs:
        moved = list(change)
    elif result.method in ("exact", "sample"):
        moved = [atom for atom in change if change[atom] > _VISIBLE_CHANGE]
    else:  # the few inputs that the profiles moved most, by one atom each
        each = (max(variable.atoms, key=change.__getitem__) for variable in kb.profiled_inputs)
        clearly = [atom for atom in each if change[atom] > _CLEAR_CHANGE]
        moved = sorted(clearly, key=change.__getitem__, reverse=True)[:_MOST_INFORMED]
    apart = {*kb.outputs, *(step for v in kb.output_variables if v.numbers for step in v.steps)}
    heads = [atom for atom in kb.atoms[len(change) :] if atom not in apart]
    shown_heads = heads if len(heads) <= _MOST_LINES else []
    kept = [*_top(moved, change), *shown_heads, *_top(list(kb.outputs), dict(result))]
    return kept, len(moved) + len(heads) + len(kb.outputs) - len(kept)


def _top(atoms: list[str], merit: dict[str, float]) -> list[str]:
    """All of a short list, in its own order; of a long one, the best first."""
    if len(atoms) <= _MOST_LINES:
        return atoms
    return sorted(atoms, key=merit.__getitem__, reverse=True)[:_MOST_LINES]
