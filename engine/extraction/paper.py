"""The paper's two ways to turn a unit into a rule, from its weights alone.

Odense and d'Avila Garcez, "Confidence Values and Compact Rule Extraction From Probabilistic
Neural Networks". The conjunctive method is their summary of Tran and Garcez's.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mofn.engine.networks.units import Units, constant_rule, unit_rule
from mofn.engine.numeric import Floats
from mofn.kb.statements import Rule

# A unit whose input never comes this near to 0 is dead, or always on, to within 1%.
STUCK = 4.6


class Selection(NamedTuple):
    """`confidence: unit <-> m of {the kept literals}`; a negative weight negates its literal."""

    kept: NDArray[np.bool_]
    m: int
    confidence: float


def conjunctive(weights: Floats, bias: float) -> Selection:
    """Take the mean weight as the confidence and prune the small weights, until equilibrium.

    >>> conjunctive(np.array([4.0, -4.0, 0.5]), bias=0.0)
    Selection(kept=array([ True,  True, False]), m=2, confidence=4.0)
    """
    sizes = np.abs(weights)
    kept = sizes > 0
    while True:
        confidence = float(sizes[kept].mean())
        small = kept & (sizes <= confidence / 2)
        if not small.any():
            return Selection(kept, int(kept.sum()), confidence)
        kept &= ~small


def m_of_n(weights: Floats, bias: float) -> Selection:
    """Relax the conjunction to the least M that outweighs the unit's minimum input.

    While there is no such M, add the largest literal that was pruned.

    >>> m_of_n(np.array([4.0, -4.0, 0.5]), bias=1.0)
    Selection(kept=array([ True,  True, False]), m=1, confidence=4.0)
    """
    sizes = np.abs(weights)
    kept = conjunctive(weights, bias).kept
    while True:
        confidence = float(sizes[kept].mean())
        minimum_input = bias + weights[kept & (weights < 0)].sum()
        m = math.floor(-minimum_input / confidence + 1e-9) + 1  # M * c + minimum_input > 0
        pruned = sizes * ~kept
        if m <= kept.sum() or not pruned.any():
            return Selection(kept, m, confidence)
        kept[pruned.argmax()] = True


def layer_rules(units: Units, select: Callable[[Floats, float], Selection]) -> Iterator[Rule]:
    """One rule for each unit; it is constant where no input can move the unit."""
    sources = np.array(units.sources, dtype=object)
    for head, weights, bias in zip(units.names, units.weights.T, units.bias.tolist(), strict=True):
        least, most = bias + weights[weights < 0].sum(), bias + weights[weights > 0].sum()
        if least == most or (not units.competing and (most < -STUCK or least > STUCK)):
            yield constant_rule(head, (least + most) / 2)
        else:
            kept, m, confidence = select(weights, bias)
            yield unit_rule(head, sources[kept], np.sign(weights[kept]), m, confidence)
