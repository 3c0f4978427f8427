"""Figures as lines of text, for the rule file and for the terminal."""

from collections.abc import Iterable, Sequence

from mofn.engine.measures.intervals import RECALL
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import counted
from mofn.kb.figures import caveats
from mofn.kb.score import TITLES, USELESS, Quality, Score, figure_text, interval_text, is_useless
from mofn.kb.spelling import is_number, split_key

_MOST_RECALLS = 10
_OF_A_DECISION = ("sensitivity", "specificity", "precision")
_NO_BETTER_THAN_THE_MEAN = "The rules' numbers are no better than the mean; do not rely on them."


def comparison(score: Score, title: str = "rules", network: Score | None = None) -> list[str]:
    """A table of the known figures, beside those of a network and of the baseline."""
    others = {name: x for name, x in {"network": network, "baseline": score.baseline}.items() if x}
    table = [["", title, *others, f"{title}, 95% interval" if others else "95% interval"]]
    for name, words in _titles(score).items():
        if _figure(score, name) is not None:
            figures = (figure_text(_figure(own, name), name) for own in (score, *others.values()))
            table.append([words, *figures, interval_text(score.intervals.get(name), name)])
    footer = ["  The baseline answers with the class frequencies."] if score.baseline else []
    return aligned(table) + footer if len(table) > 1 else []


def _figure(score: Score | Quality, name: str) -> float | None:
    if name.startswith(RECALL):
        return (score.recall or {}).get(name.removeprefix(RECALL))
    return getattr(score, name, None)


def _titles(score: Score) -> dict[str, str]:
    """What each figure is called. Of many classes, only those with the lowest recall are shown."""
    titles = {name: title for name, title in TITLES.items() if name not in _OF_A_DECISION}
    recall, is_ordered = score.recall or {}, score.mae is not None
    if score.positive and not is_ordered:
        value = split_key(score.positive)[2] or "yes"
        other = next((label for label in recall if label != value), "")
        return titles | {
            RECALL + value: f"recall of {value} (sensitivity)",
            RECALL + other: f"recall of {other} (specificity)",
            "precision": f"precision of {value}",
        }
    if not all(map(is_number, recall)):
        titles["mae"] += ", in steps"
    titles |= {name: f"{name} for {score.positive}" for name in _OF_A_DECISION}
    lowest = sorted(recall, key=recall.__getitem__)[:_MOST_RECALLS]
    shown = [label for label in recall if label in lowest] if is_ordered else lowest
    return titles | {RECALL + label: RECALL + label for label in shown}


def size_of(kb: KnowledgeBase) -> str:
    """Such as `1 rule, 12 literals`."""
    return f"{counted(len(kb), 'rule')}, {counted(kb.literal_count, 'literal')}"


def doubts_about(kb: KnowledgeBase, score: Score) -> list[str]:
    """A warning, if the rules do no better than a constant answer."""
    if not is_useless(score, reweighted=bool(caveats(kb.rules))):
        return []
    return [_NO_BETTER_THAN_THE_MEAN if score.log_loss is None else USELESS]


def aligned(table: Iterable[Sequence[str]]) -> list[str]:
    """The lines of a table of text, with all but the first column flush right."""
    rows = list(table)
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join(["", name.ljust(first), *map(str.rjust, own, widths)]) for name, *own in rows]
