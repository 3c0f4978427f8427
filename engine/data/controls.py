"""Reading what the user says about a fit: weights, cuts, the positive class, directions."""

from collections.abc import Iterable, Mapping

import numpy as np

from mofn.engine.data.cells import one_or_several, spelled, value_index
from mofn.engine.data.encoder import Encoder
from mofn.engine.data.labelled import MOST_WEIGHT
from mofn.engine.data.names import columns_named
from mofn.engine.data.rows import GAP_READINGS, Gaps
from mofn.engine.numeric import Flags, Floats, Indices
from mofn.kb.errors import MofnError, finite, listed, quoted
from mofn.kb.variables import Category, Output
from mofn.kb.words import NO, YES

ClassWeight = str | Mapping[object, float]
Cuts = Mapping[str, Iterable[float]]


def class_weights(
    class_weight: ClassWeight | None, output: Output | None, labels: Indices, weights: Floats
) -> Floats:
    """The weight of each class. `balanced` gives them all the same weight in total."""
    if output is None:
        if class_weight is not None:
            raise MofnError("class_weight needs a target.")
        return np.ones(1)
    if isinstance(class_weight, str) and class_weight == "balanced":
        sizes = np.bincount(labels, weights, len(output.values))
        return np.asarray(sizes.mean() / np.where(sizes > 0, sizes, sizes.mean()))
    if class_weight is not None and not isinstance(class_weight, Mapping):
        raise MofnError(f"class_weight must be 'balanced' or a dict, not {quoted(class_weight)}.")
    by_class = np.ones(len(output.values))
    for label, weight in (class_weight or {}).items():
        by_class[class_index(output, label, "class_weight")] = finite(weight, "A class weight")
    if by_class.min() < 0 or by_class.max() > MOST_WEIGHT or not by_class[labels].any():
        raise MofnError(
            f"class_weight must be 0 or more, up to {MOST_WEIGHT:g}, and not 0 for all."
        )
    return by_class


def positive_class(
    positive: object, output: Output, labels: Indices, weights: Floats, *, directed: bool = False
) -> int | None:
    """Which of two classes the rule is about: the one named or else the rarer. None for more.

    Where an option is `directed` at that class, nobody would expect it to be 0 or no.
    """
    if len(output.values) != 2:
        if positive is not None:
            raise MofnError(
                f"positive is for two classes, but {quoted(output.name)} has "
                f"{len(output.values)}, and each gets a rule."
            )
        return None
    if positive is not None:
        return class_index(output, positive, "positive")
    words = [spelled(value) for value in output.values]
    for yes in (0, 1):
        if directed and words[yes] in {*YES, "1"} and words[1 - yes] in {*NO, "0"}:
            return yes
    first, second = np.bincount(labels, weights, 2)
    return int(second <= first)


def given_cuts(cuts: Cuts | None, names: Iterable[str]) -> dict[str, list[float]]:
    """The user's cuts, by column."""
    if cuts is not None and not isinstance(cuts, Mapping):
        raise MofnError(f"cuts must be a dict such as {{'age': [18, 65]}}, not {quoted(cuts)}.")
    found: dict[str, list[float]] = {}
    for label, own in (cuts or {}).items():
        numbers = sorted({finite(cut, f"A cut of {quoted(label)}") for cut in one_or_several(own)})
        if not numbers:
            raise MofnError(f"cuts has none for {quoted(label)}; to leave it out, ignore it.")
        found |= dict.fromkeys(columns_named(names, label), numbers)
    return found


def given_gaps(columns: Iterable[str], gaps: Gaps) -> dict[str, str]:
    """How the user wants each column's blanks read."""
    asked = gaps if isinstance(gaps, Mapping) else dict.fromkeys(columns, gaps)
    for reading in asked.values():
        if not isinstance(reading, str) or reading not in GAP_READINGS:
            raise MofnError(f"gaps must be one of {listed(GAP_READINGS)}, not {quoted(reading)}.")
    if not isinstance(gaps, Mapping):
        return dict(asked)
    return {name: how for label, how in gaps.items() for name in columns_named(columns, label)}


def allowed_signs(encoder: Encoder, increasing: object, decreasing: object) -> Flags:
    """Whether each atom may raise the outputs (first row), and whether it may lower them."""
    signs, by_name = np.tile(encoder.usable, (2, 1)), {v.name: v for v in encoder.variables}
    rising = columns_named(by_name, () if increasing is None else increasing)
    falling = columns_named(by_name, () if decreasing is None else decreasing)
    if both := [name for name in rising if name in falling]:
        raise MofnError(f"{listed(both)} cannot be both increasing and decreasing.")
    for barred, names in zip(signs, (falling, rising), strict=True):
        for variable in map(by_name.__getitem__, names):
            if isinstance(variable, Category) and not variable.ordered:
                raise MofnError(
                    f"{quoted(variable.name)} is a category, so it has no direction. If its values "
                    "are in order, give them as numbers and name it in numbers= (--numbers)."
                )
            own = set(getattr(variable, "steps", ()) or variable.atoms) - {variable.missing_atom}
            barred &= ~np.isin(encoder.keys, list(own))
    return signs


def class_index(output: Output, label: object, option: str) -> int:
    try:
        index = value_index(output, label)
    except MofnError as error:
        raise MofnError(f"{option}: {error}") from None
    if index is None:
        raise MofnError(f"{option} must name one of {listed(output.values)}, not {quoted(label)}.")
    return index
