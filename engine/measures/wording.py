"""Figures as lines of text, for the rule file and for the terminal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from mofn.kb.score import TITLES, Score, figure_text, interval_text
from mofn.kb.spelling import split_key

_MOST_RECALLS = 10


def comparison(score: Score, title: str = "rules", network: Score | None = None) -> list[str]:
    """A table of the known figures, beside those of a network and of the baseline."""
    others = {name: x for name, x in {"network": network, "baseline": score.baseline}.items() if x}
    columns = [score, *others.values()]
    figures = {name: [getattr(own, name, None) for own in columns] for name in TITLES}
    titles, recall = dict(TITLES), score.recall or {}

    def recalls(label: str) -> list[float | None]:
        return [(own.recall or {}).get(label) for own in columns]

    if score.positive and score.mae is None:  # of two classes, these are the recalls
        value = split_key(score.positive)[2] or "yes"
        other = next((label for label in recall if label != value), "")
        for name, label in (("sensitivity", value), ("specificity", other)):
            titles[name], figures[name] = f"recall of {label} ({name})", recalls(label)
        titles["precision"], recall = f"precision of {value}", {}
    for label in sorted(recall, key=recall.__getitem__)[:_MOST_RECALLS]:
        figures[f"recall of {label}"] = recalls(label)
    table = [
        [titles.get(name, name), *map(figure_text, row), interval_text(score.intervals.get(name))]
        for name, row in figures.items()
        if row[0] is not None
    ]
    header = ["", title, *others, f"{title}, 95% interval" if others else "95% interval"]
    lines = aligned([header, *table]) if table else []
    return (
        [*lines, "  The baseline answers with the class frequencies."] if score.baseline else lines
    )


def aligned(table: Iterable[Sequence[str]]) -> list[str]:
    """The lines of a table of text, with all but the first column flush right."""
    rows = list(table)
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join(["", name.ljust(first), *map(str.rjust, own, widths)]) for name, *own in rows]
