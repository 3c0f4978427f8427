"""Which rows the rules are learnt from, and on which they are measured."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
import pandas as pd

from mofn.engine.data.columns import Cells
from mofn.engine.data.labelled import Labelled
from mofn.engine.data.rows import Rows
from mofn.engine.data.splits import Parts, Splitter, patterns, repeat_by_chance
from mofn.engine.measures.thresholds import check_share
from mofn.engine.numeric import Indices
from mofn.kb.errors import MofnError, check_whole, quoted

HOLDOUT = 0.2
FEWEST_ROWS = 50  # below this, rows set aside would be missed more than they would tell
_FOLDS = 5  # for a sensitivity, which needs rows that the rules were not fitted to
_FEW_COPIES = 0.01  # of the rows; they cannot move a figure
_CHOSEN_HERE = (
    "The threshold was chosen to reach the sensitivity {:g} on the rows that were measured, so "
    "their sensitivity may be optimistic."
)
_KEPT = {
    "groups": "Rows with the same {} were kept on one side.",
    "id": "{} repeats, so its rows were kept on one side, as by --groups. --ignore undoes that.",
    "time": "The rows were measured by rules learnt from earlier ones, by {}.",
}


@dataclass(frozen=True)
class Plan:
    """The keywords of `learn` that say how to measure the rules and where they decide, checked."""

    holdout: float | None = None
    validation: Rows | None = None
    folds: int | None = None
    threshold: float | None = None
    sensitivity: float | None = None
    usual: float = HOLDOUT  # the share to set aside unless the user says otherwise

    def __post_init__(self) -> None:
        share = 0 if self.holdout is None else self.holdout
        if not isinstance(share, Real) or not 0 <= float(share) < 1:
            raise MofnError(f"holdout must be a share from 0 to below 1, not {quoted(share)}.")
        if self.folds is not None:
            check_whole(self.folds, "folds", 2)
        if bool(share) + (self.validation is not None) + bool(self.folds) > 1:
            raise MofnError("holdout, validation and folds each say what to measure on; give one.")
        if self.threshold is not None and self.sensitivity is not None:
            raise MofnError("A sensitivity chooses the threshold, so give only one of them.")
        if self.threshold is not None:
            check_share(self.threshold, "threshold")
        if self.sensitivity is not None:
            check_share(self.sensitivity, "sensitivity", up_to_one=True)

    @property
    def decides(self) -> bool:
        return bool(self.threshold or self.sensitivity)

    @property
    def cautions(self) -> tuple[str, ...]:
        return (_CHOSEN_HERE.format(self.sensitivity),) if self.sensitivity else ()

    def divide(self, given: Labelled, labels: Indices, inputs: pd.DataFrame, seed: int) -> Division:
        """Divide rows of which the rules can see these `inputs`."""
        splitter, rng, count = given.splitter, np.random.default_rng(seed), (labels >= 0).sum()
        share, folds = self._sizes(count if splitter.times is None else FEWEST_ROWS)
        named = given.named if share or folds else {}
        remarks = [_KEPT[n].format(quoted(named[n].name or n)) for n in _KEPT if n in named]
        order = np.arange(len(labels))
        if (share or folds) and splitter.units is None and inputs.shape[1]:
            distinct = int((copies := patterns(inputs)).max()) + 1
            repeats = len(copies) - distinct
            if repeats > _FEW_COPIES * len(copies) and not repeat_by_chance(inputs, labels):
                share, folds = self._sizes(min(count, distinct))
                splitter = Splitter(copies) if share or folds else splitter
                fate = "were kept on one side with it" if share or folds else "add no evidence"
                remarks.append(f"{repeats:,} rows repeat another, and {fate}.")
            elif repeats > distinct:  # sorted, they are split as their table of counts is
                cells = (Cells(str(name), own.astype(object)) for name, own in inputs.items())
                order = np.lexsort([*(own.value_indices for own in cells), labels])
        first = splitter.set_aside(labels[order], share, rng)
        splits = [first, *splitter.folds(labels[order], folds, rng)]
        (training, aside), *parts = ((np.sort(order[a]), np.sort(order[b])) for a, b in splits)
        if (folds and not parts) or (share and splitter.units is not None and not len(aside)):
            raise MofnError("The rows are all of one group or time, so none can be set aside.")
        given, validation = replace(given, splitter=splitter), None
        if self.validation is not None:
            validation = given.alike(self.validation).written_out()
            if not len(validation.weights):
                raise MofnError("The validation table has no rows.")
        return Division(self, given, training, aside, parts, validation, tuple(remarks))

    def _sizes(self, rows: int) -> tuple[float, int]:
        """The share to set aside, and the number of folds."""
        if self.validation is not None or self.folds:
            return 0, self.folds or 0
        share = self.usual * (rows >= FEWEST_ROWS) if self.holdout is None else float(self.holdout)
        return share, _FOLDS if self.sensitivity and not share else 0


@dataclass(frozen=True, eq=False)
class Division:
    """The rows to learn from; and to measure on, those `aside`, `folds` or a `validation` table."""

    plan: Plan
    given: Labelled
    training: Indices
    aside: Indices
    folds: list[Parts]
    validation: Labelled | None
    remarks: tuple[str, ...]

    @property
    def has_unseen(self) -> bool:
        return bool(len(self.aside) or self.folds or self.validation)

    @property
    def measured(self) -> Indices:
        """The rows to measure on, failing folds and a validation table."""
        return self.aside if len(self.aside) else self.training

    @property
    def measured_on(self) -> str:
        if self.folds:
            return f"rows of {len(self.folds)} folds, each by rules that were learnt without it"
        if self.validation:
            return "rows of the validation table"
        return "rows set aside" if len(self.aside) else "training rows (optimistic)"
