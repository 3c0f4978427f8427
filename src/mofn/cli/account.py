"""How the commands say what they made of a table's columns, and give figures as JSON."""

from __future__ import annotations

import sys
from collections import Counter
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import numpy as np

from mofn.cli.output import escape_controls, note, print_table
from mofn.kb.errors import counted
from mofn.kb.score import Score
from mofn.kb.spelling import is_number, spell_number, spell_value
from mofn.kb.variables import Category, Number, Output, Variable, YesNo

if TYPE_CHECKING:
    from mofn.engine.data.encoding import ColumnEncoding
    from mofn.engine.extraction.summary import Evaluation
    from mofn.engine.learning.examples import Examples
    from mofn.engine.learning.task import Task

_KINDS = {YesNo: "yes/no", Category: "category", Number: "number", Output: "target"}
_GAPS = {"unknown": ", unknown", "value": ", a fact of its own", "no": ", read as no"}
_MOST_LISTED = 40
_MOST_CUTS_LISTED = 6
_DETAIL_WIDTH = 60


def describe(examples: Examples) -> None:
    """Say how each column was read; in a wide table, the first few of each kind."""
    unlabelled = int((examples.labels < 0).sum())
    parts = {"to learn from": len(examples.training), "set aside": len(examples.aside)}
    parts["skipped for lack of a target"] = unlabelled
    note(f"Rows: {', '.join(f'{count:,} {part}' for part, count in parts.items() if count)}.")
    listed, counts = [], Counter[str]()
    for reading in examples.columns:
        counts[kind := _kind(reading.variable)] += 1
        if len(examples.columns) <= _MOST_LISTED or counts[kind] <= _MOST_LISTED // 4:
            listed.append((reading.column, kind, _detail(reading)))
    if task := examples.task:
        classes = "; ".join(filter(None, [_classes(task), task.remark]))
        listed.append((task.output.name, "target", classes))
    with redirect_stdout(sys.stderr):
        print_table((list(map(escape_controls, line)) for line in listed), indent=2)
    if len(examples.columns) > _MOST_LISTED:
        totals = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
        note(f"  In all: {totals}. --json lists every column.")
    if any(reading.is_guess for reading in examples.columns) or (task and task.numbers is not None):
        note("To read a column another way, use --categories, --numbers or --ignore.")
    if (task and task.remark) or any(reading.is_respelled for reading in examples.columns):
        note("To take a column's values exactly as they are written, name it in --categories.")


def as_json(examples: Examples) -> dict[str, Any]:
    """The same account, for programs."""
    task = examples.task
    columns = [
        {
            "name": reading.column,
            "kind": _kind(reading.variable),
            "atoms": reading.variable.atoms if reading.variable else (),
            "gaps": reading.gaps,
            "gap_reading": reading.gap_reading,
            "remark": reading.remark,
        }
        for reading in examples.columns
    ]
    return {
        "target": task and task.output.name,
        "classes": task.output.values if task and task.numbers is None else None,
        "rows": {"learnt_from": len(examples.training), "set_aside": len(examples.aside)},
        "columns": columns,
    }


def measures_json(found: Evaluation) -> dict[str, Any]:
    """The accuracies side by side, and all the figures of the rules, network and baseline."""
    figures = score_json(found.figures)
    own = {title: score_json(score) for title, score in found.scores.items()}
    rules, baseline = own.get("rules", {}), figures["baseline"]
    return {
        "commonest_class": baseline and baseline["accuracy"],
        "network_accuracy": own["network"]["accuracy"],
        **{name: rules.get(name) for name in ("accuracy", "hard_accuracy", "fidelity")},
        **{name: figures[name] for name in ("rows", "intervals", "baseline")},
        **{n: getattr(found, n) for n in ("set_aside", "weighted", "never_given", "chosen")},
        **{title: own.get(title) for title in ("rules", "network")},
    }


def score_json(score: Score) -> dict[str, Any]:
    """A score for JSON, which has no NaN and no infinity."""
    fields: dict[str, Any] = vars(score) | {"baseline": score.baseline and vars(score.baseline)}
    for name in ("layers", "rules", "thresholds"):
        finite = (table := fields[name]).notna() & ~table.isin([np.inf, -np.inf])
        fields[name] = table.astype(object).where(finite, None).to_dict("records")
    return fields | {"by": {str(value): score_json(own) for value, own in score.by.items()}}


def _kind(variable: Variable | None) -> str:
    return "ignored" if variable is None else _KINDS[type(variable)]


def _detail(reading: ColumnEncoding) -> str:
    gaps = f"{counted(reading.gaps, 'gap')}{_GAPS[reading.gap_reading]}" if reading.gaps else ""
    return "; ".join(filter(None, [_values(reading.variable), gaps, reading.remark]))


def _values(variable: Variable | None) -> str:
    if variable is None or isinstance(variable, YesNo):
        return ""
    if isinstance(variable, Number):
        cuts = list(map(spell_number, variable.cuts))
        if len(cuts) > _MOST_CUTS_LISTED:
            return f"{len(cuts)} cuts to choose from, {cuts[0]} to {cuts[-1]}"
        return f"cut at {', '.join(cuts)}"
    return _abridged(list(map(spell_value, variable.values)))


def _classes(task: Task) -> str:
    if task.numbers is not None:
        return f"a measurement, from {np.nanmin(task.numbers):g} to {np.nanmax(task.numbers):g}"
    values, counts = task.output.values, Counter(task.labels.tolist())
    listing = _abridged([f"{spell_value(value)} ({counts[i]:,})" for i, value in enumerate(values)])
    if task.output.ordered:
        return f"in order: {listing}"
    has_order = len(values) > 2 and all(map(is_number, values))
    return f"{listing}; as classes, unless you give --ordered" if has_order else listing


def _abridged(items: list[str]) -> str:
    text = ", ".join(items)
    if len(text) <= _DETAIL_WIDTH + 20:
        return text
    return f"{text[:_DETAIL_WIDTH].rpartition(', ')[0]}, ... ({len(items):,} values)"
