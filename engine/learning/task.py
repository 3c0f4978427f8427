"""What is to be learnt: the one object that knows the kind of target."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mofn.engine.data.cells import one_or_several
from mofn.engine.data.columns import FEW_VALUES, Cells
from mofn.engine.data.controls import class_index, positive_class
from mofn.engine.data.splits import midpoints
from mofn.engine.fitting.heads import Heads
from mofn.engine.measures.quality import Results
from mofn.engine.numeric import Floats, Indices, totals
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import LimitError, MofnError, listed, quoted
from mofn.kb.formula import FALSE
from mofn.kb.score import Score
from mofn.kb.spelling import spell_number
from mofn.kb.statements import Rule
from mofn.kb.variables import Output

Ordered = bool | Iterable[object] | None

MAX_CLASSES = 1_000
_BANDS = 32
_ROWS_TO_JUDGE = 5_000


@dataclass(frozen=True, eq=False)
class Task:
    """A target's coding, and the loss, baseline and metrics that go with it.

    Attributes:
        output: classes, or ordered values. For a measurement they are the means of narrow bands,
            from which the fit makes fewer.
        labels: each row's place among the output's values; -1 if it has none.
        numbers: each row's measurement, if the target is one.
        remark: on cells that were read as another value, or as a gap.
    """

    output: Output
    labels: Indices
    numbers: Floats | None = None
    remark: str = ""

    @classmethod
    def of(cls, cells: Cells, ordered: Ordered, inputs: pd.DataFrame) -> Task:
        """Classes, grades or a measurement: as `ordered` says, or else as the cells suggest."""
        if ordered is None and getattr(cells.column.dtype, "ordered", False):
            ordered = True
        if not isinstance(ordered, bool | None):
            return _graded(cells, ordered)
        if ordered is not False and _is_measurement(cells, bool(ordered), inputs):
            numbers = cells.numbers.astype(np.float64)
            return _banded(cells.name, _label(cells), numbers, 1.0 * ~np.isnan(numbers))
        if ordered and cells.words and not (cells.is_declared_category or cells.is_yes_no):
            raise MofnError(
                f"The values of {quoted(cells.name)} ({listed(cells.values)}) have no order of "
                "their own. Give them from low to high, as in --ordered low,middle,high."
            )
        output = Output(
            cells.name, _classes(cells), ordered=bool(ordered), attributes=_label(cells)
        )
        return cls(output, cells.value_indices, remark="; ".join(cells.respellings))

    @property
    def bare(self) -> KnowledgeBase:
        """A base that has the output and knows nothing. An ordered one cannot do without a rule."""
        output = self.output
        steps = {value: m for m, value in enumerate(output.values) if m}
        rules = [Rule(output.name, FALSE, steps=steps)] if output.ordered else []
        return KnowledgeBase([output, *rules])

    @property
    def column(self) -> pd.DataFrame:
        """The labels, in the output's own spelling."""
        values: Any = pd.Categorical.from_codes(self.labels, pd.Index(self.output.values))
        return pd.DataFrame({self.output.name: values if self.numbers is None else self.numbers})

    def learnt_from(self, rows: Indices, weights: Floats) -> Task:
        """The task with a measurement's bands drawn from these rows alone."""
        if self.numbers is None:
            return self
        return _banded(
            self.output.name,
            self.output.attributes,
            self.numbers,
            totals(rows, weights[rows], len(weights)),
        )

    def heads(self, positive: object, rows: Indices, weights: Floats, *, directed: bool) -> Heads:
        """The rules to be fitted, which bring their loss."""
        if self.output.ordered:
            return Heads(self.output, measurement=self.numbers is not None)
        labels, weights = self.labels[rows], weights[rows]
        index = positive_class(positive, self.output, labels, weights, directed=directed)
        return Heads(self.output, index)

    def score(self, results: Results, literals: int, rows: Indices, weights: Floats) -> Score:
        """The figures, beside a baseline that knows the labels of these rows alone."""
        if self.numbers is not None:
            return replace(results, chances=None).score(literals)
        frequencies = totals(self.labels[rows], weights[rows], len(self.output.values))
        return results.score(literals, frequencies)


def _classes(cells: Cells) -> list[str]:
    count, rows = len(cells.values), sum(cells.values.values())
    if count < 2:
        has = f"is always {quoted(next(iter(cells.values)))}" if count else "is empty"
        raise MofnError(
            f"The target {quoted(cells.name)} {has}, and there is nothing to learn from one class."
        )
    is_many = _has_fractions(cells) or count > rows / 3
    if count > FEW_VALUES and is_many and not cells.is_declared_category:
        cells.refuse_broken_numbers()
        raise MofnError(
            f"The target {quoted(cells.name)} has {count:,} values in {rows:,} rows, which are too "
            "many for classes. Choose another column, or group the values, such as low and high."
        )
    if count > MAX_CLASSES:
        raise LimitError(f"The target has more than the limit of {MAX_CLASSES:,} classes.")
    return list(cells.values)


def _graded(cells: Cells, values: Iterable[object]) -> Task:
    listing = values.split(",") if isinstance(values, str) else one_or_several(values)
    names = [spell_number(x) if isinstance(x, float) else str(x).strip() for x in listing]
    output = Output(cells.name, names, ordered=True, attributes=_label(cells))
    places = [class_index(output, value, "ordered") for value in _classes(cells)]
    return Task(output, np.array([*places, -1])[cells.value_indices])


def _banded(name: str, attributes: Any, numbers: Floats, weights: Floats) -> Task:
    """Bands of about equal weight. Equal numbers share one."""
    levels, rank = np.unique(numbers[weights > 0], return_inverse=True)
    if len(levels) < 2:
        raise MofnError(f"The target {quoted(name)} is the same on all the training rows.")
    mass = totals(rank, weights[weights > 0])
    bands = (midpoints(mass) * _BANDS).astype(np.intp)
    _, starts, band = np.unique(bands, return_index=True, return_inverse=True)
    means = (totals(band, mass * levels) / totals(band, mass)).tolist()
    labels = np.where(np.isnan(numbers), -1, levels[starts[1:]].searchsorted(numbers, "right"))
    output = Output(name, list(map(spell_number, means)), ordered=True, attributes=attributes)
    return Task(output, labels, numbers)


def _label(cells: Cells) -> dict[str, Any]:
    return {key: own for key, own in cells.attributes.items() if key == "label"}


def _has_fractions(cells: Cells) -> bool:
    return cells.is_numeric and bool(np.nansum(cells.numbers % 1))


def _is_measurement(cells: Cells, asked: bool, inputs: pd.DataFrame) -> bool:
    if not cells.is_numeric or (not asked and (cells.as_written or cells.is_named_as_id)):
        return False
    count, rows = cells.number_count, int((~np.isnan(cells.numbers)).sum())
    if count <= FEW_VALUES:
        return _has_fractions(cells) and count > max(rows / 2, 2)
    return asked or _has_fractions(cells) or count > rows / 3 or not _are_codes(cells, inputs)


def _are_codes(cells: Cells, inputs: pd.DataFrame) -> bool:
    """Whether the rows of neighbouring numbers differ as much as any, as with numbered classes.

    Merging neighbours then loses half of what the numbers explain of the inputs, and else little.
    """
    rows = np.flatnonzero(~np.isnan(cells.numbers))
    rows = rows[:: -(-len(rows) // _ROWS_TO_JUDGE)]
    ranks = inputs.iloc[rows].apply(lambda x: x if x.dtype.kind in "iuf" else x.astype(str)).rank()
    table = ((ranks - ranks.mean()) / ranks.std()).astype(float).dropna(axis=1, how="all").fillna(0)
    places = np.unique(cells.numbers[rows], return_inverse=True)[1]

    def explained(groups: Indices) -> float:
        left = ((table - table.groupby(groups).transform("mean")) ** 2).to_numpy().sum()
        return float(table.var().sum() - left / max(len(rows) - groups.max() - 1, 1))

    noise = math.sqrt(2 * cells.number_count * table.shape[1]) / len(rows)
    # Both pairings are tried, since for a count the step from 0 to 1 can be the greatest by far.
    fine, merged = explained(places), max(explained(places // 2), explained((places + 1) // 2))
    return fine > max(5 * noise, 0.1) and merged < 0.75 * fine
