"""What sets each profile apart from the rest of its base."""

from typing import NamedTuple

import numpy as np

from mofn.kb.base import KnowledgeBase
from mofn.kb.formula import Literal
from mofn.kb.variables import Number, YesNo

_LEAST_RISE = 0.05


class Trait(NamedTuple):
    """A literal with its probability within a profile, and overall."""

    literal: Literal
    within: float
    overall: float


def traits(kb: KnowledgeBase, most: int) -> list[list[Trait]]:
    """For each profile, the literals that it makes much likelier, at most one for an input."""
    found: list[list[Trait]] = [[] for _ in kb.profiles]
    for variable in kb.profiled_inputs:
        literals, truth = list(map(Literal, variable.atoms)), variable.truth
        if isinstance(variable, YesNo | Number):  # of a category, what it is says more
            literals += (Literal(atom, False) for atom in variable.atoms)
            truth = np.vstack([truth, ~truth])
        within, overall = truth @ kb.profile_priors(variable), truth @ kb.prior(variable)
        for profile, best in enumerate((within - overall[:, None]).argmax(axis=0)):
            trait = Trait(literals[best], float(within[best, profile]), float(overall[best]))
            if trait.within - trait.overall >= _LEAST_RISE:
                found[profile].append(trait)
    return [sorted(own, key=lambda t: t.overall - t.within)[:most] for own in found]
