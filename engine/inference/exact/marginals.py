"""True marginals: sweep each family of unknowns, and join the families in a junction tree."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import networkx as nx
import numpy as np

from mofn.engine.deadline import Deadline
from mofn.engine.inference.exact.families import Family, as_one, by_heads
from mofn.engine.inference.exact.junction import JunctionTree
from mofn.engine.inference.exact.sweep import Sweep
from mofn.engine.inference.options import Budget
from mofn.engine.inference.residual import Residual, Unknown
from mofn.engine.numeric import Array
from mofn.kb.errors import LimitError

_SMALL_TREE = 2**19  # cells
_BYTES_A_CELL = 32
_SECONDS_A_CELL = 1e-7


def exact_marginals(residual: Residual, nodes: Sequence[int], budget: Budget) -> tuple[Array, bool]:
    """The probability of each node, and whether every condition and constraint was looked at."""
    run, settled = _Exact(residual), residual.values[nodes]
    asked = [node for node in nodes if np.isnan(residual.values[node])]
    whole = run.part(asked)
    run.by_heads(whole, budget, otherwise=partial(run.node_by_node, asked, whole))
    marginals = np.where(np.isnan(settled), run.marginals[nodes], settled)
    return marginals, set(residual.tilted).issubset(whole)


class _Exact:
    """Fills in `marginals`, a part of the residual at a time."""

    def __init__(self, residual: Residual) -> None:
        self._residual = residual
        self.marginals = residual.values.copy()
        self._position = {unknown: index for index, unknown in enumerate(residual.graph)}
        tied = residual.graph.subgraph(residual.with_ancestors(residual.tilted))
        tangles = map(frozenset, nx.weakly_connected_components(tied))
        self._tangle_of = {unknown: tangle for tangle in tangles for unknown in tangle}

    def part(self, nodes: Iterable[int]) -> list[Unknown]:
        """The ancestors of some nodes and the evidence tied to them, in an order of evaluation."""
        part = self._residual.with_ancestors({self._residual.unknown_of[node] for node in nodes})
        part = part.union(*{self._tangle_of[u] for u in part if u in self._tangle_of})
        return sorted(part, key=self._position.__getitem__)

    def by_heads(
        self, part: list[Unknown], budget: Budget, otherwise: Callable[[Budget], None]
    ) -> None:
        """Use a family for each head, unless that is costly and the other way ends sooner."""
        families = by_heads(self._residual, part)
        sizes = {family: family.likely_size for family in families}
        cells = JunctionTree([[*f.parents, f] for f in families], sizes, budget.check).cells
        if not budget.allows(cells * _BYTES_A_CELL):
            return otherwise(budget)
        if cells > _SMALL_TREE:
            with suppress(LimitError):
                soon = Deadline(min(cells * _SECONDS_A_CELL, budget.deadline.left()))
                return otherwise(replace(budget, deadline=soon))
        try:
            return self._solve(families, budget)
        except LimitError:
            if len(families) == 1:
                raise
        return otherwise(budget)

    def node_by_node(self, nodes: Sequence[int], whole: list[Unknown], budget: Budget) -> None:
        """Each node's own part can be easy where the whole is not."""
        for node in sorted(nodes, reverse=True):  # the deepest first, since they cover the others
            if np.isnan(self.marginals[node]):
                if len(part := self.part([node])) == len(whole):
                    self._as_one(part, budget)
                else:
                    self.by_heads(part, budget, otherwise=partial(self._as_one, part))

    def _as_one(self, part: list[Unknown], budget: Budget) -> None:
        self._solve(as_one(self._residual, part), budget)

    def _solve(self, families: list[Family], budget: Budget) -> None:
        swept: dict[Family, Sweep] = {}
        for family in families:
            swept[family] = Sweep(family, swept, self._residual.hard, budget)
            budget = replace(budget, held=budget.held + swept[family].nbytes)
        sweeps = list(swept.values())
        tree = JunctionTree([s.scope for s in sweeps], {s: s.size for s in sweeps}, budget.check)
        budget.check(tree.cells * _BYTES_A_CELL)
        posteriors = tree.posteriors([sweep.log_factor for sweep in sweeps])
        found = {
            unknown: chances
            for sweep, posterior in zip(sweeps, posteriors, strict=True)
            for unknown, chances in sweep.marginals(posterior)
        }
        if (profile := self._residual.profile) and profile in found:
            # An input outside the part hears of the evidence only through the profile.
            for other in self._residual.graph[profile].keys() - found.keys():
                assert other.by_profile is not None
                found[other] = np.exp(other.by_profile) @ found[profile]
        for unknown, chances in found.items():
            self.marginals[unknown.nodes] = unknown.marginals(chances).clip(0, 1)
