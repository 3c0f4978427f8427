"""Choosing the probability from which to decide."""

from collections.abc import Sequence
from numbers import Real
from typing import cast

import numpy as np
import pandas as pd

from mofn.engine.numeric import Flags, Floats, Indices, roundest, totals
from mofn.kb.errors import MofnError, quoted

_SENSITIVITIES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.99, 1)
_MOST_LINES = 16


def threshold_table(
    stated: Floats, happened: Flags, weights: Floats, wanted: Sequence[float] = _SENSITIVITIES
) -> pd.DataFrame:
    """The highest threshold that reaches each wanted sensitivity, and what it gives.

    By default, rules that have only a few probabilities get a line for each.
    """
    levels, rank = tiers(stated)
    found, false = (totals(rank, weights * side).cumsum() for side in (happened, ~happened))
    places = np.unique(found.searchsorted(np.multiply(wanted, found[-1] * (1 - 1e-12))))
    if wanted is _SENSITIVITIES and len(levels) <= _MOST_LINES:
        places = np.arange(len(levels))
    places = places[levels[places] > 0]
    return pd.DataFrame(
        {
            "threshold": [just_below(levels, place) for place in places],
            "flagged": (found + false)[places] / weights.sum(),
            "sensitivity": found[places] / found[-1],
            "specificity": 1 - false[places] / (false[-1] or np.nan),
            "precision": found[places] / (found + false)[places],
        }
    )


def tiers(chances: Floats) -> tuple[Floats, Indices]:
    """The distinct probabilities from the highest down, and each row's place among them."""
    levels, rank = np.unique(-np.round(chances.astype(np.float64), 9), return_inverse=True)
    return -levels, rank


def just_below(levels: Floats, place: int) -> float:
    """A round number that parts the levels down to this one from the rest."""
    lower = levels[place + 1] if place + 1 < len(levels) else 0.0
    level, room = levels[place], (levels[place] - lower) / 2
    return roundest(level - min(room, 0.02 * level), level - min(room / 2, 1e-6 * level))


def threshold_for(stated: Floats, happened: Flags, weights: Floats, sensitivity: float) -> float:
    """The highest threshold that reaches a sensitivity on these rows."""
    if not happened.any():
        raise MofnError("No row that was set aside is positive, so a sensitivity cannot be judged.")
    if (table := threshold_table(stated, happened, weights, [sensitivity])).empty:
        raise MofnError(f"No threshold above 0 reaches the sensitivity {sensitivity:g}.")
    return float(table["threshold"].iloc[0])


def check_share(share: object, name: str, *, up_to_one: bool = False) -> None:
    is_number = isinstance(share, Real) and not isinstance(share, bool)
    if not is_number or not (0 < cast("float", share) < 1 or (up_to_one and share == 1)):
        end = "at most" if up_to_one else "below"
        raise MofnError(f"{name} must be above 0 and {end} 1, not {quoted(share)}.")
