"""What a new version of a base changes on some rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mofn.engine.data.labelled import Column
from mofn.engine.data.names import output_names
from mofn.engine.data.rows import Rows
from mofn.engine.measures.answers import Conclusion, labelled_for
from mofn.engine.measures.intervals import Sampling
from mofn.engine.measures.quality import Results, losses
from mofn.engine.numeric import rounded
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError

_MOST_MOVES = 10


class Change(NamedTuple):
    """How the decisions differ and, if the rows have labels, which base is the better.

    Attributes:
        changed: the share of the rows on which some decision differs.
        moves: on how many rows each old decision became each new one, the commonest first.
        log_loss_change, interval: the second's less the first's, and its paired 95% interval.
        verdicts: what the labels say of the change, in words.
    """

    rows: int
    changed: float
    moves: dict[tuple[str, str], int]
    log_loss_change: float | None = None
    interval: tuple[float, float] | None = None
    verdicts: Sequence[str] = ()

    def lines(self) -> Iterator[str]:
        count = round(self.changed * self.rows)
        yield f"The decision changes on {count:,} of {self.rows:,} rows ({self.changed:.1%})."
        for (old, new), rows in list(self.moves.items())[:_MOST_MOVES]:
            yield f"  {old} to {new}: {rows:,}"
        yield from self.verdicts


def changes(
    first: KnowledgeBase, second: KnowledgeBase, rows: Rows, target: Column | None = None
) -> Change:
    """Compare the conclusion that has labels or, without any, all that both bases have."""
    given, labels = labelled_for(first, rows, target, needed=False)
    names = [name for name in output_names(first) if name in output_names(second)]
    pairs = [(Conclusion(first, name), Conclusion(second, name)) for name in names]
    if labels is not None or not names:
        own = labels.conclusion if labels else Conclusion.like(first, None)
        pairs = [(own, Conclusion.like(second, own.name))]
    if not len(given.weights):
        raise MofnError("There are no rows.")
    differs, moves = np.zeros(len(given.weights), bool), Counter[tuple[str, str]]()
    for pair in pairs:
        answers = [own.answers(given.rows) for own in pair]
        prefix = f"{pair[0].name}=" if len(pairs) > 1 else ""
        old, new = (
            np.array([prefix + value for value in (*own.output.values, "?")])[codes.clip(-1)]
            for own, (_, codes) in zip(pair, answers, strict=True)
        )
        differs |= old != new
        moves.update(zip(old[old != new].tolist(), new[old != new].tolist(), strict=True))
    found = Change(len(differs), float(differs.mean()), dict(moves.most_common()))
    if labels is None:
        return found
    both = [own.labels(given.label_column) for own in pairs[0]]
    results = (own.beside(*x, given.weights) for own, x in zip(both, answers, strict=True))
    return _judged(found, *results)


def _judged(found: Change, old: Results, new: Results) -> Change:
    """By the log-loss and the decisions that are right or, for a measurement, by the error."""
    sampling, verdicts = Sampling(old.weights), []
    if old.chances is None or new.chances is None:
        subject, measure, change = "numbers", "mean absolute error", new.errors - old.errors
    else:
        subject, measure = "probabilities", "log-loss"
        change = losses(new.chances, new.labels) - losses(old.chances, old.labels)
        was, is_now = (own.answers == own.labels for own in (old, new))
        if found.moves:
            gained, lost = (is_now & ~was).sum(), (was & ~is_now).sum()
            verdicts.append(f"Of those, {gained:,} become right and {lost:,} become wrong.")
    value, low, high = sampling.mean(change)
    if measure == "log-loss":
        interval = (low, high) if high < np.inf else None
        found = found._replace(log_loss_change=value, interval=interval)
    if high < np.inf and change.any():
        verdict = "better" if high < 0 else "worse" if low > 0 else "not clearly better or worse"
        by, low_end, high_end = (f"{rounded(x):+,g}" for x in (value, low, high))
        verdicts.append(
            f"The second's {subject} are {verdict}: the {measure} changes by {by} "
            f"(95% interval {low_end} to {high_end})."
        )
    return found._replace(verdicts=verdicts)
