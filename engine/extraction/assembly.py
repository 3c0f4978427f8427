"""What goes under fitted rules: the declarations with their priors, and the profiles."""

from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np

from mofn.engine.data.encoder import UNKNOWN, Encoder
from mofn.engine.data.profiles import fit_profiles
from mofn.engine.data.sampling import Sample
from mofn.kb.statements import Comment, Rule, Statement

ProfileCount = int | Literal["auto"]


def input_statements(
    rules: Sequence[Rule],
    encoder: Encoder,
    sample: Sample | None,
    profiles: ProfileCount,
    rng: np.random.Generator,
    keep: Collection[str] = (),
) -> list[Statement]:
    """The inputs as these rows show them; without rows, as the encoder has them.

    Args:
        keep: proposed cuts that stay though no rule uses them.
    """
    if sample is None:
        return [Comment(), *encoder.variables]
    used = {atom for rule in rules for atom in rule.atoms}
    encoder, states = encoder.settled({*used, *keep}, sample.states)
    variables, found = fit_profiles(
        encoder.variables,
        states,
        labels=sample.labels,
        weights=sample.weights,
        count=profiles,
        used=used,
        rng=rng,
    )
    for index, was in enumerate(encoder.variables):
        if (states[:, index] == UNKNOWN).all():
            variables[index] = was
    declared: list[Statement] = [Comment(), *variables]
    return [*declared, Comment(), *found] if found else declared
