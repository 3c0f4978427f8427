"""Fitting profiles to rows: a latent class model, by expectation-maximisation (EM).

The model grows by splitting its heaviest profiles, and its size is chosen by how well it predicts
hidden cells of rows set aside. A label takes part as one more variable and is then dropped, so
that the profiles tell apart what matters to the rules. The priors that are written down are few,
rounded, and never 0 or 1.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.special import rel_entr

from mofn.engine.numeric import AnyArray, Array, Flags, Indices
from mofn.kb.errors import MofnError, check_whole, quoted
from mofn.kb.priors import ladder, rungs
from mofn.kb.profile import Profile
from mofn.kb.variables import Category, Input, with_priors

_COUNTS = (2, 4, 8, 16, 32)
_STEPS = 20  # of EM, after each round of splits
_LABEL_WEIGHT = 4.0  # how many inputs the label counts as
_PRIOR_ROWS = 1.0  # added to each profile, spread as the overall prior
_FEWEST_ROWS = 2.0  # in a profile
_MOST_CELLS, _SAMPLE_ROWS = 300_000, (2_000, 10_000)  # unusual ones; a longer table is sampled
_FOLDS, _ENOUGH_HELD_OUT = 4, 600
_LEAST_HELP = 0.002  # in nats for each hidden cell, beyond two standard errors
_ENOUGH_GAIN = 0.99  # a smaller model wins if it has this share of the best one's gain
_LEAST_GAIN = 0.2, 5e-5  # the log-likelihood that a listed prior must add: in all, and by row
_UNREAD = 4.0  # how many times as much, if no rule reads its atom


def fit_profiles(
    variables: Sequence[Input],
    states: AnyArray,
    *,
    labels: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    count: int | Literal["auto"] = "auto",
    used: Collection[str] | None = None,
    rng: np.random.Generator,
) -> tuple[list[Input], list[Profile]]:
    """The variables with the priors of these rows, and profiles, the heaviest first.

    Args:
        states: (rows, variables), each the index of a state, or -1 for unknown.
        labels: the index of each row's class, or -1 for unknown.
        weights: how much each row counts.
        count: the most profiles; 0 or 1 for none. `auto` chooses, and may choose none.
        used: the keys of the atoms that rules read, or their inputs' names; by default all.
            Their priors are listed in the most detail.
    """
    check_profile_count(count)
    weights = np.ones(len(states)) if weights is None else np.asarray(weights, np.float64)
    kept = weights > 0
    states, weights = states[kept], weights[kept] / weights[kept].mean()
    declared = [
        _declared_priors(variable, column, weights)
        for variable, column in zip(variables, states.T, strict=True)
    ]
    if count in (0, 1) or len(variables) < 2 or len(states) < 2 * _FOLDS:
        return declared, []
    is_read = [_is_read(variable, used) for variable in variables]
    is_used = np.array([read.any() for read in is_read])
    classes = np.zeros(len(states), np.intp) if labels is None else np.asarray(labels)[kept]
    unusual = 1 + sum(1 - variable.distribution.max() for variable in declared)
    sample = rng.permutation(len(states))[: int(np.clip(_MOST_CELLS / unusual, *_SAMPLE_ROWS))]
    table = _Table.of(declared, states[sample], classes[sample], weights[sample])
    most = _best_count(table, is_used, rng) if count == "auto" else count
    if most < 2:
        return declared, []
    *_, model = _grow(table, [*(size for size in _COUNTS if size < most), most], rng)
    return declared, _written(declared, model, table, is_read)


def _is_read(variable: Input, used: Collection[str] | None) -> Flags:
    if used is None or any(key in used for key in (variable.name, *variable.comparisons)):
        return np.ones(len(variable.atoms), bool)
    return np.array([atom in used for atom in variable.atoms])


def check_profile_count(count: object) -> None:
    """Refuse a value of the option `profiles` that is neither "auto" nor a count."""
    if not isinstance(count, str):
        check_whole(count, "profiles", 0)
    elif count != "auto":
        raise MofnError(f"profiles must be 'auto' or a whole number, not {quoted(count)}.")


@dataclass(frozen=True)
class _Model:
    weights: Array
    priors: Array  # (states of all variables, profiles)


@dataclass(frozen=True)
class _Table:
    """Rows over the states of all variables side by side, the label last."""

    cells: Indices  # (rows, variables): a state, or -1
    weights: Array
    starts: Indices  # of each variable's states
    owner: Indices  # the variable of each state
    overall: Array  # (states, 1)
    usual: Indices  # each variable's likeliest state

    @classmethod
    def of(
        cls, variables: Sequence[Input], states: AnyArray, classes: AnyArray, weights: Array
    ) -> _Table:
        by_class = np.bincount(classes[classes >= 0], weights[classes >= 0], minlength=1) + 0.5
        priors = [*(variable.distribution for variable in variables), by_class / by_class.sum()]
        sizes = np.array(list(map(len, priors)))
        starts, cells = np.cumsum(sizes) - sizes, np.column_stack([states, classes])
        owner, overall = np.repeat(np.arange(len(sizes)), sizes), np.concatenate(priors)[:, None]
        cells = np.where(cells < 0, -1, cells + starts)
        usual = starts + [prior.argmax() for prior in priors]
        return cls(cells, weights, starts, owner, overall, usual)

    def take(self, rows: AnyArray) -> _Table:
        return replace(self, cells=self.cells[rows], weights=self.weights[rows])

    @cached_property
    def unusual(self) -> csr_array:
        """The cells one-hot, but for the usual states, whose columns hold the gaps instead.

        Most cells of a wide table are usual, so this is several times the smaller.
        """
        rows, columns = np.nonzero(self.cells != self.usual)
        states = self.cells[rows, columns]
        states = np.where(states < 0, self.usual[columns], states)
        entries = np.ones(len(rows), np.float32), (rows, states)
        return csr_array(entries, shape=(len(self.cells), len(self.owner)))

    def expect(self, model: _Model) -> NDArray[np.float32]:
        """The E step: how much of each row (row) belongs to each profile (column)."""
        logs = np.log(model.priors, dtype=np.float32)
        logs[self.starts[-1] :] *= _LABEL_WEIGHT
        usual = logs[self.usual]
        logs[self.usual] = 0
        scores = self.unusual @ (logs - usual[self.owner])
        scores += usual.sum(axis=0) + np.log(model.weights, dtype=np.float32)
        shares = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def maximise(self, shares: NDArray[np.float32]) -> _Model:
        """The M step, which also drops the profiles that are left with next to no rows."""
        shares = shares * self.weights.astype(np.float32)[:, None]
        rows = shares.sum(axis=0, dtype=np.float64)
        alive = rows >= min(_FEWEST_ROWS, rows.max())
        counts = (self.unusual.T @ shares)[:, alive].astype(np.float64)
        counts[self.usual] = (rows[alive] - np.add.reduceat(counts, self.starts)).clip(0)
        counts += _PRIOR_ROWS * self.overall
        priors = counts / np.add.reduceat(counts, self.starts)[self.owner]
        return _Model(rows[alive] / rows[alive].sum(), priors)


def _grow(table: _Table, counts: Sequence[int], rng: np.random.Generator) -> Iterator[_Model]:
    """A model of at most each of these rising sizes."""
    shares = np.ones((len(table.cells), 1), np.float32)
    by_class = table.cells[:, -1:] == np.arange(table.starts[-1], len(table.owner))
    for count in counts:
        if shares.shape[1] < by_class.shape[1] <= count:  # room for a profile for each class
            shares = by_class + np.float32(0.01)
        parts = list(shares.T)
        masses = [float(part.sum()) for part in parts]
        while len(parts) < count:
            heaviest = int(np.argmax(masses))
            side = rng.random(len(shares), np.float32)
            parts.append(parts[heaviest] * side)
            parts[heaviest] = parts[heaviest] * (1 - side)
            masses[heaviest] /= 2
            masses.append(masses[heaviest])
        shares = np.column_stack(parts)
        for _ in range(_STEPS):
            model = table.maximise(shares)
            shares = table.expect(model)
        yield model


def _best_count(table: _Table, is_used: Flags, rng: np.random.Generator) -> int:
    """The fewest profiles that predict hidden cells about as well as any number; 1 if none help."""
    folds, by_fold = np.arange(len(table.cells)) % _FOLDS, []
    importance = 1 / len(is_used) + is_used / max(1, is_used.sum())
    for fold in range(min(_FOLDS, -(-_ENOUGH_HELD_OUT * _FOLDS // len(folds)))):
        held_out, training = table.take(folds == fold), table.take(folds != fold)
        is_hidden = rng.random(held_out.cells.shape) < 0.5
        models = _grow(training, _COUNTS, rng)
        by_fold.append([_gains(m, held_out, is_hidden)[:, :-1] @ importance for m in models])
    gains = np.hstack(by_fold)
    means, errors = gains.mean(axis=1), gains.std(axis=1) / np.sqrt(gains.shape[1])
    if not (means > 2 * errors + _LEAST_HELP).any():
        return 1
    return _COUNTS[int((means >= _ENOUGH_GAIN * means.max()).argmax())]


def _gains(model: _Model, table: _Table, is_hidden: Flags) -> Array:
    """For each cell, the log-loss saved by predicting it from the other half of its row."""
    gains = np.zeros(table.cells.shape)
    for hidden in (is_hidden.copy(), ~is_hidden):
        hidden[:, -1] = True  # nobody who asks knows the label
        shares = replace(table, cells=np.where(hidden, -1, table.cells)).expect(model)
        ratios = shares @ (model.priors / table.overall).T
        predicted = np.take_along_axis(ratios, table.cells, axis=1)
        gains += np.where(hidden & (table.cells >= 0), np.log(predicted), 0)
    return gains * table.weights[:, None]


def _written(
    variables: Sequence[Input], model: _Model, table: _Table, is_read: list[Flags]
) -> list[Profile]:
    """The model as statements, which list only the priors that are worth their space."""
    rows = model.weights * len(table.cells)
    least = max(_LEAST_GAIN[0], _LEAST_GAIN[1] * len(table.cells))
    priors: list[dict[str, float]] = [{} for _ in rows]
    blocks = np.split(model.priors, table.starts[1:])
    for variable, block, read in zip(variables, blocks, is_read, strict=False):
        listed = _listed_priors(variable, block, np.outer(np.where(read, 1, _UNREAD), least / rows))
        for own, more in zip(priors, listed, strict=True):
            own |= more
    weights = _rounded(model.weights, np.minimum(model.weights, 0.01))
    profiles = [Profile(weights[k], priors[k]) for k in np.argsort(-model.weights)]
    return profiles if any(priors) and len(profiles) > 1 else []


def _declared_priors(variable: Input, states: AnyArray, weights: Array) -> Input:
    """The variable with the frequencies of these states (-1 for unknown) as its priors."""
    size = variable.truth.shape[1]
    counts = np.bincount(states[states >= 0], weights[states >= 0], size) + 1 / size
    chances = counts[:, None] / counts.sum()
    every_atom = np.ones((len(variable.atoms), 1), bool)
    room = np.minimum(_room(variable, chances, every_atom) / 5, 0.1 / max(size, 10))
    return with_priors(variable, _rounded((variable.truth @ chances)[:, 0], room[:, 0]))


def _listed_priors(variable: Input, chances: Array, least_gains: Array) -> list[dict[str, float]]:
    """For each profile's distribution (states, profiles), the priors of the atoms worth listing.

    States that a profile does not tell apart keep their declared proportions. Atoms are added
    greedily, as long as each cuts the Kullback-Leibler divergence by its `least_gains`, which
    has the shape (atoms, profiles).
    """
    declared = variable.distribution[:, None]
    is_listed = np.zeros((len(variable.atoms), chances.shape[1]), bool)
    profiles = np.arange(chances.shape[1])
    while True:
        yes, no = _sides(variable, chances, is_listed)
        usual_yes, usual_no = _sides(variable, declared, is_listed)
        apart = _divergence(yes, usual_yes) + _divergence(no, usual_no)
        gains = apart - _divergence(yes + no, usual_yes + usual_no)
        merits = np.where(is_listed, 0, gains / least_gains)
        best, is_worth = merits.argmax(axis=0), merits.max(axis=0) > 1
        if not is_worth.any():
            break
        is_listed[best, profiles] |= is_worth
    priors, room = variable.truth @ chances, _room(variable, chances, is_listed)
    atoms = np.array(variable.atoms, object)
    return [
        dict(zip(atoms[own], _rounded(priors[own, k], room[own, k]), strict=True))
        for k, own in enumerate(is_listed.T)
    ]


def _rounded(numbers: Array, room: Array) -> list[float]:
    """Each number to two decimals, or to as many as keep it within a quarter of its room."""
    decimals = np.ceil(-np.log10(room / 2)).clip(2).astype(int)
    return list(map(round, numbers.tolist(), decimals.tolist()))


def _divergence(chances: Array, usual: Array) -> Array:
    return np.asarray(rel_entr(chances.clip(0), usual.clip(1e-15)))


def _room(variable: Input, chances: Array, is_listed: Flags) -> Array:
    """How far each listed prior can move before some state is left with nothing."""
    yes, no = _sides(variable, chances, is_listed)
    if not isinstance(variable, Category):
        return np.minimum(yes, no)
    return np.where(is_listed.all(axis=0), yes, np.minimum(yes, no / is_listed.sum(axis=0).clip(1)))


def _sides(variable: Input, chances: Array, is_listed: Flags) -> tuple[Array, Array]:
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
