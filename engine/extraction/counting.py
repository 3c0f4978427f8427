"""The search for one unit's rule: a short weighted count of atoms, and the M that it must reach."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mofn.engine.numeric import Flags, Floats, Indices, sigmoid

Weights = NDArray[np.int16]  # of each atom in a count; a negative one counts the negated atom

BORDER_ROWS = 2500
BORDER_WIDTH = 0.5  # in standard deviations of the unit's input
EXTRA_WEIGHT = 0.1  # the share of a literal's price that one more weight on it costs
MOST_CONFIDENCE = 50.0
TRIED = 4  # of the literals that look least needed


class Count(NamedTuple):
    """Fire where `weights @ atoms >= cut`; that is wrong on `errors` rows."""

    weights: Weights
    cut: int
    errors: int
    literals: int
    length: float

    @property
    def m(self) -> int:
        return self.cut - int(self.weights[self.weights < 0].sum())

    def cost(self, price: float) -> float:
        return self.errors + price * self.length


class Search:
    """Counts that stand for a unit, given 0/1 `atoms` of shape (atoms, rows) and its input `z`."""

    def __init__(self, atoms: NDArray[np.uint8], z: Floats, max_literals: int, max_weight: int):
        self.atoms, self.z, self.fires = atoms, z, z > 0
        self.max_literals, self.max_weight = max_literals, max_weight
        # What a literal must mend grows as the chance variation in the errors does.
        self.price = math.sqrt(min(self.fires.sum(), (~self.fires).sum())) / 10

    def candidates(self, own_weights: Floats) -> list[Count]:
        """Counts of every length from 0 up, and the unit's own weights rounded."""
        weights, total = np.zeros(len(self.atoms), np.int16), np.zeros(len(self.z), np.int16)
        counts = [self._judged(weights, total)]
        for atom, sign in self._growth():
            weights = weights.copy()
            weights[atom] += sign
            (np.add if sign > 0 else np.subtract)(total, self.atoms[atom], out=total)
            counts.append(self._judged(weights, total))
        shape = own_weights / np.abs(own_weights).max(initial=1e-30)
        for top in range(1, self.max_weight + 1):
            weights = np.rint(shape * top).astype(np.int16)
            if np.count_nonzero(weights) <= self.max_literals:
                counts.append(self._judged(weights, self._total(weights)))
        return counts

    def simplified(self, count: Count, categories: Sequence[Indices]) -> Count:
        """The count without the literals and weights that do not earn their price."""
        while True:
            total = self._total(count.weights)
            simpler = chain(self._lighter(count, total), self._reshaped(count.weights, categories))
            trials = (self._judged(w, total + self._total(w - count.weights)) for w in simpler)
            best = min(trials, key=lambda trial: trial.cost(self.price), default=count)
            if best.cost(self.price) >= count.cost(self.price):
                return count
            count = best

    def firings(self, count: Count) -> Flags:
        return self._total(count.weights) >= count.cut

    def confidence(self, count: Count) -> float:
        """The c with which the graded rule best predicts the unit: a logistic regression."""
        total = self._total(count.weights)
        level = total - total.min()
        rows, fired = np.bincount(level), np.bincount(level, sigmoid(self.z))
        margin = np.arange(len(rows)) + (int(total.min()) - count.cut + 0.5)
        c, step = 0.0, math.inf
        while step > 1e-4 * c and c < MOST_CONFIDENCE:  # Newton's method, which only rises here
            p = sigmoid(c * margin)
            slope, bend = margin @ (fired - rows * p), (margin**2 * rows) @ (p * (1 - p))
            step = float(slope / (bend + 1e-12))
            c += step
        return min(max(c, 0.01), MOST_CONFIDENCE)

    def _growth(self) -> Iterator[tuple[int, int]]:
        """Add the literal that most raises the count's correlation with the unit, again and again.

        A literal that is added twice gains weight. Only rows near the unit's threshold can be got
        wrong, so the correlation is taken mostly on those.
        """
        z = self.z / (self.z.std() + 1e-30)
        distance = np.abs(z) - np.abs(z).min()
        mass = np.cumsum(np.exp(-distance / BORDER_WIDTH), dtype=np.float64)
        border = mass.searchsorted((np.arange(BORDER_ROWS) + 0.5) * mass[-1] / BORDER_ROWS)
        atoms = self.atoms.take(border, axis=1).astype(np.float32)
        atoms -= atoms.mean(axis=1, keepdims=True)
        covariance, signs = atoms @ atoms.T, np.array([[1], [-1]])
        variance, with_unit = np.diag(covariance), signs * (atoms @ np.tanh(z[border]))
        weights, with_count = np.zeros((2, 2, len(atoms)))
        allowed = np.tile(variance > 1e-3, (2, 1))
        shared = spread = best = 0.0
        while True:
            spreads = np.maximum(spread + 2 * with_count + variance, 1e-3)
            merits = (shared + with_unit) / np.sqrt(spreads) * allowed
            side, atom = divmod(int(merits.argmax()), len(atoms))
            if merits[side, atom] <= best * (1 + 1e-6):
                return
            best, spread = merits[side, atom], spreads[side, atom]
            shared += with_unit[side, atom]
            with_count += signs * signs[side] * covariance[atom]
            weights[side, atom] += 1
            allowed[side, atom] = weights[side, atom] < self.max_weight
            allowed[1 - side, atom] = False
            if np.count_nonzero(weights) == self.max_literals:
                allowed &= weights > 0
            yield atom, int(signs[side, 0])

    def _lighter(self, count: Count, total: NDArray[np.int16]) -> Iterator[Weights]:
        """The count with less weight on one of the literals that would be missed least."""
        used = np.flatnonzero(count.weights)
        own = count.weights[used]
        # Only rows that just reach the cut, or just miss it, can tell one weight less.
        edge = np.flatnonzero((total == count.cut) | (total == count.cut - 1))
        reached = total[edge] == count.cut
        harm = np.where(self.fires[edge] == reached, 1, -1)
        turned = (self.atoms[used].take(edge, axis=1) == (own > 0)[:, None]) == reached
        loss = np.minimum(turned @ (harm * reached), turned @ (harm * ~reached))
        for place in np.argsort(loss + self.price * (np.abs(own) > 1), kind="stable")[:TRIED]:
            for smaller in {0, own[place] - np.sign(own[place])}:
                trial = count.weights.copy()
                trial[used[place]] = smaller
                yield trial

    def _reshaped(self, weights: Weights, categories: Sequence[Indices]) -> Iterator[Weights]:
        """The count with all its weights smaller, or with a category's values said more briefly."""
        if (heaviest := np.abs(weights).max(initial=0)) > 1:
            yield np.sign(weights)
            yield np.sign(weights) * (np.abs(weights) // (heaviest // 2 + 1))
        for values in categories:  # one value holds, so they can all lose the same weight
            for shift in set(weights[values].tolist()) - {0}:
                trial = weights.copy()
                trial[values] -= shift
                fewer = np.count_nonzero(trial) < np.count_nonzero(weights)
                if fewer and np.abs(trial).max() <= self.max_weight:
                    yield trial

    def _total(self, weights: Weights) -> NDArray[np.int16]:
        used = np.flatnonzero(weights)
        total: NDArray[np.int16] = np.einsum("a,ar->r", weights[used], self.atoms[used])
        return total

    def _judged(self, weights: Weights, total: NDArray[np.int16]) -> Count:
        """The count with the cut that is wrong on the fewest rows."""
        least = int(total.min())
        levels = total.max() - least + 1
        tally = np.bincount((total - least) * 2 + self.fires, minlength=2 * levels)
        silent, fired = tally.reshape(-1, 2).T
        errors = silent.sum() + np.concatenate([[0], np.cumsum(fired - silent)])
        ties = np.flatnonzero(errors == errors.min())
        best, literals = int(ties[len(ties) // 2]), int(np.count_nonzero(weights))
        length = literals + EXTRA_WEIGHT * int(np.abs(weights).sum() - literals)
        return Count(weights, least + best, int(errors[best]), literals, length)
