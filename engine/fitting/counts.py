"""One weighted count of members for each head, chosen by stepwise regression."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.blas import dger

from mofn.engine.fitting.dataset import Dataset
from mofn.engine.fitting.members import ALWAYS, Member, Scout, Term, Values, directions
from mofn.engine.fitting.model import RuleNetwork
from mofn.engine.fitting.objective import Objective
from mofn.engine.numeric import Flags, Floats, Indices

_VARIED = 40  # terms for which a round looks for a better version
_BIAS_RIDGE = 1e-3
_STEPS, _HALVINGS, _TOLERANCE = 8, 8, 3e-3
_LONGEST_STEP = 4.0  # in log-odds: a saturated score has no curvature to hold it back
_DAMPING = 1e-4  # of the Hessian's diagonal, against the rounding errors of float32


@dataclass(frozen=True, eq=False)
class Counts:
    """Terms with real weights. The first of them are the heads' biases.

    Attributes:
        cost: the loss, the ridge and the price of the length, on the rows last fitted.
    """

    heads: int
    terms: Sequence[Term]
    weights: Floats
    cost: float = np.inf

    @classmethod
    def blank(cls, heads: int) -> Counts:
        return cls(heads, [Term(head, ALWAYS) for head in range(heads)], np.zeros(heads))

    @property
    def literals(self) -> int:
        return int(_sizes(self.terms).sum())

    @property
    def is_nested(self) -> bool:
        return bool((_sizes(self.terms) > 1).any())

    def scores(self, data: Dataset) -> Floats:
        return _scores(self, Values(data.atoms).of(term.member for term in self.terms))

    def resized(
        self, data: Dataset, objective: Objective, size: int, rng: np.random.Generator
    ) -> Counts:
        """With at most `size` literals: grow past that, and prune back, unless that is worse."""
        regression = _Regression(self, data.matched(self.scores(data)), objective)
        before = regression.counts
        if size:
            regression.grow(
                int((1 + objective.config.growth) * size) + 5 - min(self.literals, size), rng
            )
            regression.prune(size)
        after = regression.counts
        return before if before.literals <= size and before.cost <= after.cost else after

    def pruned(self, data: Dataset, objective: Objective) -> Counts:
        """Without the term that is missed least."""
        regression = _Regression(self, data, objective)
        regression.prune(self.literals - 1)
        return regression.counts

    def as_network(self, objective: Objective) -> tuple[RuleNetwork, list[Member], Objective]:
        """A network without hidden units, whose sources are the atoms and then the nested members.

        It counts such a member as one literal, so the rest of them come off the limits.
        """
        terms, atoms = self.terms[self.heads :], objective.signs.shape[1]
        nested = list(dict.fromkeys(t.member for t in terms if len(t.member.literals) > 1))
        signs = np.hstack([objective.signs, np.zeros((2, len(nested)), bool)])
        model = RuleNetwork.blank(
            [0] * self.heads, np.ones(self.heads, bool), signs, objective.max_weight
        )
        model.bias[:] = self.weights[: self.heads]
        for (head, member), weight in zip(terms, self.weights[self.heads :], strict=True):
            source = atoms + nested.index(member) if member in nested else member.literals[0] >> 1
            model.weights[head, source] = weight
            up, down = objective.max_weight * np.array(directions(member, objective.signs))
            model.low[head, source], model.high[head, source] = -down, up
        more = np.bincount(_heads(terms), _sizes(terms) - 1, self.heads)
        objective = replace(
            objective,
            max_literals=objective.max_literals - more.sum(),
            max_rule_literals=objective.max_rule_literals - more.max(),
        )
        return model, nested, objective


class _Regression:
    """Counts on a dataset, whose weights are kept at their best by Newton's method."""

    def __init__(self, counts: Counts, data: Dataset, objective: Objective) -> None:
        self._data, self._objective, self._config = data, objective, objective.config
        self._known = Values(data.atoms)
        self._settle(counts)

    def grow(self, literals: int, rng: np.random.Generator) -> None:
        """Forward selection: add the terms that save most a literal, the others following them."""
        counts, old = self.counts, len(self.counts.terms)
        new = [term for term in self._offers(literals, rng) if term not in counts.terms]
        values = np.vstack([self._values, self._known.of(term.member for term in new)])
        slopes, hessian = self._derivatives(_joined(counts, new), values)
        follows = np.linalg.solve(hessian[:old, :old], hessian[:old, old:])
        slopes = slopes[old:] - slopes[:old] @ follows
        hessian = hessian[old:, old:] - hessian[old:, :old] @ follows
        lengths, added = self._lengths(new), list[int]()
        while _sizes([new[index] for index in added]).sum() < literals and len(added) < len(new):
            savings = slopes**2 / np.maximum(hessian.diagonal(), 1e-9) / lengths
            savings[added] = -1
            added.append(best := int(savings.argmax()))
            _eliminate(hessian, slopes, best)
        terms = (Term(new[i].head, self._known.shortest(new[i].member)) for i in added)
        counts = _joined(
            counts, [term for term in dict.fromkeys(terms) if term not in counts.terms]
        )
        self._settle(counts)

    def prune(self, literals: int) -> None:
        """Backward elimination, down to the limits, and on while a term is not worth its price."""
        counts, longest = self.counts, self._objective.max_rule_literals
        heads, sizes, weights = _heads(counts.terms), _sizes(counts.terms), counts.weights.copy()
        inverse = np.linalg.inv(self._derivatives(counts, self._values)[1])
        lengths, kept = np.maximum(self._lengths(counts.terms), 1), np.ones(len(sizes), bool)
        while (open_ := kept & (sizes > 0)).any():
            too_long = open_ & (np.bincount(heads, sizes * kept)[heads] > longest)
            harms = weights**2 / (2 * np.maximum(inverse.diagonal(), 1e-30) * lengths)
            worst = int(np.where(too_long if too_long.any() else open_, harms, np.inf).argmin())
            fits = sizes[kept].sum() <= literals and not too_long.any()
            if fits and harms[worst] > self._objective.price:
                break
            kept[worst] = False
            _eliminate(inverse, weights, worst)
        self._settle(_only(replace(counts, weights=weights), kept))

    def _offers(self, literals: int, rng: np.random.Generator) -> list[Term]:
        counts, data, config = self.counts, self._data, self._config
        slopes = data.loss.gradient(self._scores, data.targets) * data.weights
        curvatures = data.loss.hessian(self._scores, data.targets) * data.weights + 1e-12
        owners = self._objective.encoder.owners
        scout = Scout(
            self._known, slopes, curvatures, config.choosing_ridge, owners, self._objective.signs
        )
        some = rng.permutation(np.repeat(np.arange(len(counts.terms)), _sizes(counts.terms)))[
            :_VARIED
        ]
        effects = self._values[some] * counts.weights[some, None].astype(np.float32)
        variants = scout.variants([counts.terms[index] for index in some], effects, rng)
        offers = dict.fromkeys([*scout.new_terms(literals), *variants])
        longest = min(self._objective.max_rule_literals, self._objective.max_literals)
        # Literals of one variable can be counted one by one, and need no brackets.
        spans = ({*owners[[own >> 1 for own in term.member.literals]]} for term in offers)
        return [
            term
            for term, span in zip(offers, spans, strict=True)
            if len(term.member.literals) <= (longest if len(span) > 1 else 1)
        ]

    def _settle(self, counts: Counts) -> None:
        """Take these terms, at their best weights. One that wants a forbidden sign goes."""
        self._values = values = self._known.of(term.member for term in counts.terms)
        self.counts, (self._scores, cost) = counts, self._judged(counts)
        for _ in range(_STEPS):
            slopes, hessian = self._derivatives(self.counts, values)
            step = np.linalg.solve(hessian, -slopes)
            promised = -step @ slopes
            step *= _LONGEST_STEP / max(np.abs(step).max(), _LONGEST_STEP)
            for halving in range(_HALVINGS):
                trial = replace(counts, weights=self.counts.weights + step / 2**halving)
                if (judged := self._judged(trial))[1] < cost:
                    self.counts, (self._scores, cost) = trial, judged
                    break
            if promised < _TOLERANCE * cost:
                break
        cost += self._objective.price * float(self._lengths(counts.terms).sum())
        self.counts = replace(self.counts, cost=cost)
        pairs = zip(counts.terms, self.counts.weights, strict=True)
        allowed = np.array(
            [directions(t.member, self._objective.signs)[int(w < 0)] for t, w in pairs]
        )
        if not allowed.all():
            self._settle(_only(self.counts, allowed))

    def _judged(self, counts: Counts) -> tuple[Floats, float]:
        data, scores = self._data, _scores(counts, self._values)
        loss = float(data.loss.value(scores, data.targets) @ data.weights.astype(np.float64))
        ridges, stretches = self._ridges(counts)
        return scores, loss + float(ridges @ (stretches - 1)) * self._config.large_weight**2

    def _derivatives(self, counts: Counts, values: Floats) -> tuple[Floats, Floats]:
        """The gradient and the Hessian by the weights, at the present scores."""
        data, heads, ridges = self._data, _heads(counts.terms), np.divide(*self._ridges(counts))
        errors = data.loss.gradient(self._scores, data.targets) * data.weights
        roots = np.sqrt(data.loss.hessian(self._scores, data.targets) * data.weights)
        slopes, hessian = ridges * counts.weights, np.zeros((len(heads), len(heads)))
        if (rivalry := data.loss.rivalry(self._scores)) is not None:
            coupled = values * (rivalry * np.sqrt(data.weights))[heads]
            hessian -= coupled @ coupled.T
        for head in range(counts.heads):
            own = np.flatnonzero(heads == head)
            block = values[own]
            slopes[own] += block @ errors[head]
            block *= roots[head]
            hessian[own[:, None], own] = block @ block.T
        hessian.flat[:: len(hessian) + 1] += ridges + _DAMPING * hessian.diagonal()
        return slopes, hessian

    def _ridges(self, counts: Counts) -> tuple[Floats, Floats]:
        """Each weight's ridge, and what eases it for a large weight: a pseudo-Huber penalty.

        It is for each literal, or it would pay to nest members just to have fewer weights. It
        grows only linearly in the end, or it would pay to share a weight between near copies.
        """
        ridges = np.asarray(self._config.choosing_ridge * _sizes(counts.terms)).clip(_BIAS_RIDGE)
        return ridges, np.hypot(1, counts.weights / self._config.large_weight)

    def _lengths(self, terms: Sequence[Term]) -> Floats:
        """In literals. Brackets take effort to read, and a count within them takes more."""
        sizes, ms = _sizes(terms), np.array([term.member.m for term in terms])
        nesting = (sizes > 1) + sizes * ((ms > 1) & (ms < sizes))
        return np.asarray(sizes + self._config.nesting_length * nesting)


def _eliminate(matrix: Floats, vector: Floats, pivot: int) -> None:
    """One step of Gaussian elimination, in place."""
    column = matrix[pivot] / max(matrix[pivot, pivot], 1e-9)
    vector -= column * vector[pivot]
    dger(-1, matrix[pivot].copy(), column, a=matrix.T, overwrite_a=True)


def _scores(counts: Counts, values: Floats) -> Floats:
    by_head = np.zeros((counts.heads, len(values)), np.float32)
    by_head[_heads(counts.terms), np.arange(len(values))] = counts.weights
    return by_head @ values


def _joined(counts: Counts, terms: Sequence[Term]) -> Counts:
    weights = np.append(counts.weights, np.zeros(len(terms)))
    return replace(counts, terms=[*counts.terms, *terms], weights=weights)


def _only(counts: Counts, kept: Flags) -> Counts:
    terms = [term for term, stays in zip(counts.terms, kept, strict=True) if stays]
    return replace(counts, terms=terms, weights=counts.weights[kept])


def _heads(terms: Sequence[Term]) -> Indices:
    return np.array([term.head for term in terms], np.intp)


def _sizes(terms: Sequence[Term]) -> Indices:
    return np.array([len(term.member.literals) for term in terms], np.intp)
