"""What is to be learnt: the one object that knows the kind of target."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mofn.engine.data.columns import FEW_VALUES, Cells
from mofn.engine.data.controls import positive_class
from mofn.engine.data.sampling import Sample
from mofn.engine.fitting.heads import Heads
from mofn.engine.measures.quality import Results
from mofn.engine.numeric import Indices, totals
from mofn.kb.errors import LimitError, MofnError, quoted
from mofn.kb.score import Score
from mofn.kb.variables import Output

MAX_CLASSES = 1_000


@dataclass(frozen=True, eq=False)
class Task:
    """A target's coding, and the loss, baseline and metrics that go with it.

    Attributes:
        labels: each row's place among the output's values; -1 if it has none.
        remark: on cells that were read as another value, or as a gap.
    """

    output: Output
    labels: Indices
    remark: str = ""

    @classmethod
    def of(cls, cells: Cells) -> Task:
        return cls(_output(cells), cells.value_indices, "; ".join(cells.respellings))

    def heads(self, positive: object, training: Sample) -> Heads:
        """The rules to be fitted, which bring their loss."""
        chosen = positive_class(positive, self.output, training.labels, training.weights)
        return Heads(self.output, chosen)

    def score(self, results: Results, literals: int, training: Sample) -> Score:
        """The figures, beside a baseline that knows the training rows' labels alone."""
        frequencies = totals(training.labels, training.weights, len(self.output.values))
        return results.score(literals, frequencies)


def _output(cells: Cells) -> Output:
    count, rows = len(cells.values), sum(cells.values.values())
    if count < 2:
        has = f"is always {quoted(next(iter(cells.values)))}" if count else "is empty"
        raise MofnError(
            f"The target {quoted(cells.name)} {has}, and there is nothing to learn from one class."
        )
    fractions = cells.is_numeric and bool(np.nansum(cells.numbers % 1))
    if count > FEW_VALUES and (fractions or count > rows / 3) and not cells.is_declared_category:
        raise MofnError(
            f"The target {quoted(cells.name)} has {count:,} values in {rows:,} rows, and mofn "
            "learns classes. Choose another column, or group the values, such as low and high."
        )
    if count > MAX_CLASSES:
        raise LimitError(f"The target has more than the limit of {MAX_CLASSES:,} classes.")
    return Output(cells.name, list(cells.values))
