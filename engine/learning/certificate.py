"""From what confidence up the rules can be trusted to agree, and where they do not."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import bdtr

from mofn.engine.extraction.options import FitOptions
from mofn.engine.learning.examples import prepare
from mofn.engine.learning.learn import learn_from
from mofn.engine.measures.thresholds import just_below, tiers
from mofn.engine.numeric import Flags, Floats
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnWarning

_STRIDE = 4  # between the numbers of rows from which the tests start
_FEWEST_DIFFERENCES = 20
_SHORT = 4  # literals


@dataclass(frozen=True, eq=False)
class Certificate:
    """What `certify` returns. It holds for rows like those given, if the fit never saw those.

    Attributes:
        min_confidence: with probability `level`, such rows whose decision has at least this
            probability agree at least `agreement` of the time. None if the rows cannot show it.
        coverage: the share of the rows that reach it.
        against: what they agree with: `network` or `labels`.
        classes: by class, how many `rows` have it, and on how many of them the rules `differ`.
    """

    min_confidence: float | None
    coverage: float
    agreement: float
    level: float
    rows: int
    against: str
    classes: pd.DataFrame = field(repr=False)
    _learn: Callable[[], KnowledgeBase | None] = field(repr=False)

    @cached_property
    def differences(self) -> KnowledgeBase | None:
        """A short base that tells where they differ, if one does. It is learnt on first use."""
        return self._learn()


def guarantee(
    confidences: Floats, differs: Flags, agreement: float, level: float
) -> tuple[float | None, float]:
    """The least confidence that is shown to have this agreement, and the share of rows above it.

    This is Learn then Test (Angelopoulos et al., 2021): exact binomial tests from the surest rows
    down, which stop at the first failure. One early error would end that, so the risk is shared
    among a few starts, and a run that reaches the next start carries its share along.
    """
    levels, rank = tiers(confidences)
    counts, errors = np.bincount(rank).cumsum(), np.bincount(rank[differs], None, len(levels))
    chances = bdtr(errors.cumsum(), counts, 1 - agreement)
    starts = 1 + max(int(math.log(len(rank) / fewest_rows(agreement, level), _STRIDE)), 0)
    share = (1 - level) / starts
    sizes = fewest_rows(agreement, 1 - share) * _STRIDE ** np.arange(starts)
    places = counts.searchsorted(sizes.clip(max=len(rank)))
    risk, best = 0.0, None
    for place, gained in enumerate(np.bincount(places, minlength=len(levels)) * share):
        risk += gained
        if risk and chances[place] <= risk:
            best = place
        else:
            risk = 0.0
    if best is None:
        return None, 0.0
    return just_below(levels, best), float(counts[best] / len(rank))


def fewest_rows(agreement: float, level: float) -> int:
    """How many rows without a difference show this agreement."""
    return math.ceil(math.log(1 - level) / math.log(agreement))


def rule_for(differs: Flags, inputs: pd.DataFrame) -> KnowledgeBase | None:
    """A short base that finds half of the differences, if they are clearly commoner there."""
    if min(differs.sum(), (~differs).sum()) < _FEWEST_DIFFERENCES:
        return None
    target = pd.Series(np.where(differs, "yes", "no"), name="differs")
    with warnings.catch_warnings(action="ignore", category=MofnWarning):
        examples = prepare(inputs, target, sensitivity=0.5)
        kb = learn_from(examples, FitOptions(max_literals=_SHORT, profiles=0)).kb
    least_precision = kb.figures.intervals.get("precision", (0, 0))[0] if kb.figures else 0
    return kb if least_precision > differs.mean() else None
