"""How far the rows' inputs have moved from the priors that a base states."""

import warnings
from collections import Counter

import numpy as np

from mofn.engine.data.encoder import Encoder
from mofn.engine.data.labelled import take_rows
from mofn.engine.data.names import derived_names, variable_name
from mofn.engine.data.rows import Gaps, Rows, as_table, atom_matrix
from mofn.engine.numeric import Floats
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnWarning, listed

MOST_ROWS = 20_000
_ROWS_TO_WARN = range(100, 2000)  # fewer are no population, and more would only cost time
_GROSS = 1.0  # four times what lenders call a major shift


def drift(
    kb: KnowledgeBase, rows: Rows, weights: Floats, gaps: Gaps, most: int = MOST_ROWS
) -> dict[str, float]:
    """The population stability index of each input that has priors, on up to `most` of the rows.

    It is a warning too where it is gross, beyond chance, and the rules read the input.
    """
    count = len(weights)
    which = np.random.default_rng(0).choice(count, min(count, most), replace=False)
    encoder = Encoder(kb.input_variables)
    with warnings.catch_warnings(action="ignore", category=MofnWarning):  # inference gives them
        some, others = take_rows(rows, which), derived_names(kb)
        atoms = atom_matrix(encoder.variables, some, Counter(), others=others, gaps=gaps)
    read = {variable_name(kb, atom) for rule in kb.rules for atom in rule.atoms}
    found, gross = {}, []
    for variable, states in zip(encoder.variables, encoder.read(atoms).T, strict=True):
        prior, known = kb.prior(variable), (states >= 0).sum()
        seen = np.bincount(states + 1, weights[which], len(prior) + 1)[1:]
        if variable.name in kb.inputs_without_prior or not seen.any():
            continue
        now, then = (np.maximum(shares, 0.5 / known) for shares in (seen / seen.sum(), prior))
        found[variable.name] = index = float((now - then) @ np.log(now / then))
        is_sure = known >= _ROWS_TO_WARN.start and index > _GROSS + 2 * len(prior) / known
        if is_sure and variable.name in read:
            gross.append(variable.name)
    if gross:
        worst = max(map(found.__getitem__, gross))
        message = (
            f"These rows are far from the priors in {listed(gross)} (population stability index "
            f"{worst:.1f}). Are the units and codes those that the rules were made for?"
        )
        warnings.warn(message, MofnWarning, stacklevel=4)
    return found


def warn_of_drift(kb: KnowledgeBase, rows: Rows, gaps: Gaps = "auto") -> None:
    """Warn of gross drift, at little cost, in rows that inference has accepted."""
    shape = np.shape(rows if (table := as_table(rows)) is None else table)
    has_priors = len(kb.inputs_without_prior) < len(kb.input_variables)
    if has_priors and len(shape) == 2 and shape[0] >= _ROWS_TO_WARN.start:
        drift(kb, rows, np.ones(shape[0]), gaps, _ROWS_TO_WARN.stop)
