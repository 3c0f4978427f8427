"""Output for people and for programs. Colour appears only on a terminal."""

import json
import sys
from collections.abc import Iterable, Sequence
from operator import methodcaller

import click

from mofn.engine.data.evidence import Facts, read_evidence
from mofn.engine.data.names import output_names, variable_name
from mofn.engine.inference.result import Inference
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import listed
from mofn.kb.files import write_text

_BAR_WIDTH = 20
_MOST_LINES = 20
_VISIBLE_CHANGE = 0.0005
_MOST_INFORMED = 3
_CLEAR_CHANGE = 0.05


def print_json(document: object) -> None:
    # Evidence that came from a table holds NumPy's numbers.
    click.echo(json.dumps(document, indent=2, allow_nan=False, default=methodcaller("item")))


def note(message: str) -> None:
    """A remark on standard error, so that it never mixes with the results."""
    click.secho(message, dim=True, err=True)


def heading(text: str) -> None:
    click.secho(text, bold=True)


def escape_controls(text: object) -> str:
    """Users' text with its control characters escaped, so that it cannot steer a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def confidence_text(confidence: float) -> str:
    """Three decimals, but never a 0 or a 1 that the number is not."""
    if 0 < confidence < 0.0005:
        return f"{confidence:.1e}"
    return ">0.999" if 0.9995 <= confidence < 1 else f"{confidence:.3f}"


def bar(confidence: float) -> str:
    """A confidence as a bar of fixed width."""
    unicode = (getattr(sys.stdout, "encoding", None) or "utf").lower().startswith("utf")
    full, empty = "█·" if unicode else "#."
    filled = round(confidence * _BAR_WIDTH)
    rest = click.style(empty * (_BAR_WIDTH - filled), dim=True)
    return click.style(full * filled, fg="cyan") + rest


def print_table(
    rows: Iterable[Sequence[str]], header: Sequence[str] = (), *, align: str = "", indent: int = 0
) -> None:
    """Aligned columns; `align` has `<` or `>` for each. Users' text must be escaped first."""
    lines = [[click.style(title, bold=True) for title in header]] if header else []
    lines += map(list, rows)
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for cell, width, side in zip(line, widths, align.ljust(len(line), "<"), strict=False):
            padding = " " * (width - _width(cell))
            cells.append(padding + cell if side == ">" else cell + padding)
        click.echo(" " * indent + "  ".join(cells).rstrip())


def _width(cell: str) -> int:
    text = click.unstyle(cell)
    if text.isascii() or not text.strip("█·"):
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def write_result(text: str, output: str | None) -> bool:
    """Write text to a file, and say so with True; or for none or `-`, print it as UTF-8."""
    if output is None or output == "-":
        click.echo(text.encode(errors="backslashreplace"), nl=False)
        return False
    write_text(output, text)
    return True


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
    click.secho(escape_controls("; ".join(remarks)), dim=True)
    if kb.inputs_without_prior and any(v.name not in evidence for v in kb.input_variables):
        for name, is_so in settled_conclusions(kb, evidence, result).items():
            how = "settled: no unknown input can" if is_so else "open: an unknown input may"
            click.echo(escape_controls(f"{name} is {how} change it."))
    print_assumed(result.assumed)


def print_assumed(names: Sequence[str]) -> None:
    if names:
        text = f"Assumed: equal priors for {listed(names)}, since the file states none."
        click.secho(escape_controls(text), fg="yellow")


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


def _movement(change: float) -> str:
    colour = "green" if change > 0 else "red"
    return click.style(f"{change:+.3f}", fg=colour) if abs(change) > _VISIBLE_CHANGE else ""


def _worth_showing(kb: KnowledgeBase, evidence: Facts, result: Inference) -> tuple[list[str], int]:
    before = zip(kb.layers[0], read_evidence(kb, evidence).confidences.tolist(), strict=True)
    change = {atom: abs(result[atom] - confidence) for atom, confidence in before}
    looked_back = result.method in ("exact", "sample")
    moved = [a for a in change if not kb.outputs or (looked_back and change[a] > _VISIBLE_CHANGE)]
    moved = moved if looked_back or not kb.outputs else _informed(kb, change)
    outputs = set(kb.outputs)
    heads = [atom for atom in kb.atoms[len(change) :] if atom not in outputs]
    kept = [
        *_top(moved, change),
        *(heads if len(heads) <= _MOST_LINES else []),
        *_top(list(kb.outputs), dict(result)),
    ]
    return kept, len(moved) + len(heads) + len(kb.outputs) - len(kept)


def _informed(kb: KnowledgeBase, change: dict[str, float]) -> list[str]:
    """The few inputs that the profiles moved most, by one atom each."""
    each = (max(variable.atoms, key=change.__getitem__) for variable in kb.profiled_inputs)
    clearly = [atom for atom in each if change[atom] > _CLEAR_CHANGE]
    return sorted(clearly, key=change.__getitem__, reverse=True)[:_MOST_INFORMED]


def _top(atoms: list[str], merit: dict[str, float]) -> list[str]:
    """All of a short list, in its own order; of a long one, the best first."""
    if len(atoms) <= _MOST_LINES:
        return atoms
    return sorted(atoms, key=merit.__getitem__, reverse=True)[:_MOST_LINES]
