"""Variable elimination with a pass back for every marginal: a junction tree."""

import heapq
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from mofn.engine.inference.residual import ContradictionError
from mofn.engine.inference.response import log_sum
from mofn.engine.numeric import Array

_WIDEST = 30  # no clique of more variables fits in memory

_Scope = tuple[int, ...]


class _Factor(NamedTuple):
    number: int  # the families' come first, then each clique's message
    scope: _Scope
    logs: Array


class JunctionTree:
    """The cliques for factors with these scopes.

    Attributes:
        cells: the size of all cliques together; infinite if one is hopelessly wide.
    """

    def __init__(
        self, scopes: list[list[Any]], sizes: Mapping[Any, int], check_time: Callable[[], None]
    ) -> None:
        number: dict[Any, int] = {}
        self._scopes = [tuple(number.setdefault(u, len(number)) for u in s) for s in scopes]
        self._sizes = [sizes[variable] for variable in number]
        self._check_time = check_time
        is_wide = any(len(scope) > _WIDEST for scope in scopes)
        self._cliques = [] if is_wide else list(self._min_fill())
        self.cells: float = math.inf
        if len(self._cliques) == len(number):
            self.cells = sum(math.prod(self._shape(clique)) for clique in self._cliques)

    def posteriors(self, log_factors: Sequence[Array]) -> list[Array]:
        """The joint distribution of each factor's scope, under the product of them all."""
        turn = {clique[0]: place for place, clique in enumerate(self._cliques)}
        buckets: list[list[_Factor]] = [[] for _ in self._cliques]

        def file(factor: _Factor) -> None:
            if factor.scope:
                buckets[min(turn[variable] for variable in factor.scope)].append(factor)

        for index, logs in enumerate(log_factors):
            file(_Factor(index, self._scopes[index], logs))
        conditionals = []  # of each clique's first variable, given its others
        for index, clique in enumerate(self._cliques):
            logs = self._product(buckets[index], clique)
            message = np.asarray(log_sum(logs))
            if message.max() == -np.inf:
                raise ContradictionError
            logs -= np.where(message > -np.inf, message, 0)
            conditionals.append(np.exp(logs, out=logs))
            file(_Factor(len(log_factors) + index, clique[1:], message - message.max()))
        found = [np.ones(())] * (len(log_factors) + len(self._cliques))
        for clique, bucket in zip(self._cliques[::-1], buckets[::-1], strict=True):
            joint = conditionals.pop() * found.pop()
            for factor in bucket:
                self._check_time()
                axes = [clique.index(variable) for variable in factor.scope]
                summed = joint.sum(axis=tuple(set(range(len(clique))) - set(axes)))
                found[factor.number] = summed.transpose(np.argsort(np.argsort(axes)))
        return found

    def _shape(self, scope: _Scope) -> list[int]:
        return [self._sizes[variable] for variable in scope]

    def _product(self, factors: list[_Factor], clique: _Scope) -> Array:
        logs = np.zeros(self._shape(clique))
        for factor in factors:
            self._check_time()
            axes = [clique.index(variable) for variable in factor.scope]
            absent = tuple(axis for axis in range(len(clique)) if axis not in axes)
            logs += np.expand_dims(factor.logs.transpose(np.argsort(axes)), absent)
        return logs

    def _min_fill(self) -> Iterator[_Scope]:
        """Each variable with its neighbours, taking first the one that joins the fewest of them."""
        near: dict[int, set[int]] = {variable: set() for variable in range(len(self._sizes))}

        def join(scope: _Scope) -> None:
            for variable in scope:
                near[variable] |= set(scope) - {variable}

        def cost(variable: int) -> tuple[float, int, int]:
            if len(near[variable]) >= _WIDEST:
                return math.inf, 0, variable
            apart = ((a, b) for a, b in combinations(near[variable], 2) if b not in near[a])
            fill = sum(self._sizes[a] * self._sizes[b] for a, b in apart)
            return fill, math.prod(self._shape((variable, *near[variable]))), variable

        for scope in self._scopes:
            join(scope)
        latest = {variable: cost(variable) for variable in near}
        queue = sorted(latest.values())
        while queue and queue[0][0] < math.inf:
            entry = heapq.heappop(queue)
            if latest.get(variable := entry[2]) != entry:
                continue
            self._check_time()
            others = tuple(sorted(near.pop(variable)))
            del latest[variable]
            join(others)
            for other in others:
                near[other].remove(variable)
            for other in others:
                latest[other] = cost(other)
                heapq.heappush(queue, latest[other])
            yield variable, *others
