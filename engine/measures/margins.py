"""The paper's proposed confidence: the worst input that a unit can get on each side of its rule."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mofn.engine.measures.counterparts import Counterpart, Counterparts, NoMeasureError
from mofn.engine.networks.loading import as_network
from mofn.engine.numeric import Floats
from mofn.kb.errors import quoted
from mofn.kb.statements import Rule

MAX_KNAPSACK = 10**8  # literals times the count to be reached


@dataclass(frozen=True)
class Margins:
    """Bounds on a unit's input, over every way to set the atoms that feed it to 0 or 1.

    Attributes:
        least_input: the least input where the body holds; inf if it never does.
        greatest_input: the greatest input where the body fails; -inf if it never does.
    """

    least_input: float
    greatest_input: float

    @property
    def exact(self) -> bool:
        """Whether the body holds exactly where the unit's input is above 0."""
        return self.greatest_input <= 0 < self.least_input


def rule_margins(net: object, rule: Rule) -> Margins:
    """The least input to a rule's unit where the body holds, and the greatest where it fails.

    Args:
        net: a `Network`, the path of one, or a fitted model.
        rule: a rule whose head is the name of one of its units.

    Returns:
        `Margins`, which says whether the rule is `exact`.

    Raises:
        MofnError: the rule is not that of a unit, or its body is not a count of the unit's atoms.

    Example:
        >>> import mofn
        >>> net = mofn.Network([mofn.Layer([[3.0], [2.0]], [-4.0])])
        >>> mofn.rule_margins(net, mofn.loads("h1_0 <-> x0 & x1").rules[0])
        Margins(least_input=1.0, greatest_input=-1.0)
    """
    return margins(Counterparts(as_network(net)).of(rule))


def margins(pair: Counterpart) -> Margins:
    head = quoted(pair.rule.key)
    if pair.has_rivals:
        raise NoMeasureError(f"{head} competes with several values, so it has no margins.")
    if pair.linear is None:
        raise NoMeasureError(f"Margins need a body without nesting or cuts, unlike that of {head}.")
    counts, cut = pair.linear
    if np.count_nonzero(counts) * int(np.abs(counts).sum()) > MAX_KNAPSACK:
        raise NoMeasureError(f"The weights in the rule for {head} are too large to find margins.")
    least = _least(pair.weights, pair.bias, counts, cut)
    greatest = -_least(-pair.weights, -pair.bias, -counts, 1 - cut)
    return Margins(least, greatest + 0.0)


def _least(weights: Floats, bias: float, counts: NDArray[np.int64], cut: int) -> float:
    """The least `bias + weights @ x` with `counts @ x >= cut`: a knapsack.

    Start from the x with the least input, and buy the count that it lacks by flipping atoms.
    """
    start = weights < 0
    gains = np.where(start, -counts, counts)
    lacking, helpful = max(0, cut - int(counts[start].sum())), gains > 0
    if lacking > gains[helpful].sum():
        return math.inf
    cheapest = np.concatenate([[0.0], np.full(lacking, math.inf)])  # for each count bought
    bought = np.arange(lacking + 1)
    for gain, cost in zip(gains[helpful], np.abs(weights[helpful]), strict=True):
        cheapest = np.minimum(cheapest, cheapest[np.maximum(bought - gain, 0)] + cost)
    least = float(bias + weights[start].sum() + cheapest[-1])
    return 0.0 if abs(least) < 1e-13 * np.abs(weights).sum() else least  # 0 but for rounding
