"""Output for people and for programs. Colour appears only on a terminal."""

import json
import sys
from collections.abc import Iterable, Sequence
from operator import methodcaller
from typing import Any

import click

from mofn.kb.files import write_text

_BAR_WIDTH = 20


def print_json(document: object) -> None:
    # Evidence that came from a table holds NumPy's numbers.
    click.echo(json.dumps(document, indent=2, allow_nan=False, default=methodcaller("item")))


def say(*lines: str, **style: Any) -> None:
    """Lines that may hold users' text."""
    for line in lines:
        click.secho(escape_controls(line), **style)


def note(*lines: str) -> None:
    """A remark on standard error, so that it never mixes with the results."""
    say(*lines, dim=True, err=True)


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
