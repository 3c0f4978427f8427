"""Learnt priors as they are written down: few, rounded, and never 0 or 1."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr

from mofn.engine.numeric import Array
from mofn.kb.priors import ladder, rungs
from mofn.kb.variables import Category, Input, with_priors


def declared_priors(variable: Input, states: NDArray[Any], weights: Array) -> Input:
    """The variable with the frequencies of these states (-1 for unknown) as its priors."""
    size = variable.truth.shape[1]
    counts = np.bincount(states[states >= 0], weights[states >= 0], size) + 1 / size
    chances = counts[:, None] / counts.sum()
    every_atom = np.ones((len(variable.atoms), 1), bool)
    room = np.minimum(_room(variable, chances, every_atom) / 5, 0.1 / max(size, 10))
    return with_priors(variable, rounded((variable.truth @ chances)[:, 0], room[:, 0]))


def listed_priors(variable: Input, chances: Array, least_gains: Array) -> list[dict[str, float]]:
    """For each profile's distribution (states, profiles), the priors of the atoms worth listing.

    States that a profile does not tell apart keep their declared proportions. Atoms are added
    greedily, as long as each cuts the Kullback-Leibler divergence by its `least_gains`, which
    has the shape (atoms, profiles).
    """
    declared = variable.distribution[:, None]
    is_listed = np.zeros((len(variable.atoms), chances.shape[1]), bool)
    profiles = np.arange(chances.shape[1])
    while True:
        (yes, no), (usual_yes, usual_no) = (
            _sides(variable, p, is_listed) for p in (chances, declared)
        )
        gains = (
            _divergence(yes, usual_yes)
            + _divergence(no, usual_no)
            - _divergence(yes + no, usual_yes + usual_no)
        )
        merits = np.where(is_listed, 0, gains / least_gains)
        best, is_worth = merits.argmax(axis=0), merits.max(axis=0) > 1
        if not is_worth.any():
            break
        is_listed[best, profiles] |= is_worth
    priors, room = variable.truth @ chances, _room(variable, chances, is_listed)
    atoms = np.array(variable.atoms, object)
    return [
        dict(zip(atoms[own], rounded(priors[own, k], room[own, k]), strict=True))
        for k, own in enumerate(is_listed.T)
    ]


def rounded(numbers: Array, room: Array) -> list[float]:
    """Each number to two decimals, or to as many as keep it within a quarter of its room."""
    decimals = np.ceil(-np.log10(room / 2)).clip(2).astype(int)
    return list(map(round, numbers.tolist(), decimals.tolist()))


def _divergence(chances: Array, usual: Array) -> Array:
    return np.asarray(rel_entr(chances.clip(0), usual.clip(1e-15)))


def _room(variable: Input, chances: Array, is_listed: NDArray[np.bool_]) -> Array:
    """How far each listed prior can move before some state is left with nothing."""
    yes, no = _sides(variable, chances, is_listed)
    if not isinstance(variable, Category):
        return np.minimum(yes, no)
    return np.where(is_listed.all(axis=0), yes, np.minimum(yes, no / is_listed.sum(axis=0).clip(1)))


def _sides(variable: Input, chances: Array, is_listed: NDArray[np.bool_]) -> tuple[Array, Array]:
    """For each atom and profile, the mass on its two sides, up to the other listed atoms."""
    chances = np.broadcast_to(chances, (len(chances), is_listed.shape[1]))
    if isinstance(variable, Category):
        return chances, (chances * ~is_listed).sum(axis=0) - chances * ~is_listed
    reached = ladder(variable, variable.truth @ chances)
    order, edge = rungs(variable), np.ones((1, is_listed.shape[1]), bool)
    is_fixed = np.vstack([edge, is_listed[order], edge])
    before = np.minimum.accumulate(np.where(is_fixed, reached, 1))[:-2]
    after = np.maximum.accumulate(np.where(is_fixed, reached, 0)[::-1])[::-1][2:]
    back = np.argsort(order)
    return (reached[1:-1] - after)[back], (before - reached[1:-1])[back]
