"""Propagation with its inner loops compiled. What has no kernel is inherited."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mofn.engine.data.priors import Alike, Mixture
from mofn.engine.inference.forward import kernels
from mofn.engine.inference.forward.competition import standings
from mofn.engine.inference.forward.lanes import LANES
from mofn.engine.inference.forward.mixing import MixedPropagation
from mofn.engine.inference.forward.plan import Batch, Plan
from mofn.engine.inference.forward.propagation import Propagation
from mofn.engine.inference.response import Numbers, winners
from mofn.engine.numeric import Array, Indices, softmax
from mofn.kb.circuit import Group, Kind

_WIDEST_RIVAL = 256  # count; past this, matrix products are faster
_MOST_RATIO = 1e50  # so that a likelihood cannot overflow in one step
_MIXED_CELLS = 2**19


class CompiledPropagation(Propagation):
    def _new_pool(self, columns: int) -> Array:
        # An odd number of blocks, or all the rows would compete for one place in the cache.
        blocks = (columns // LANES + 2) | 1
        self._padded = kernels.aligned(np.empty, self.plan.pool_size, blocks * LANES)
        self._padded[:, columns:] = 0
        return self._padded[:, :columns]

    def _count_bits(self, batch: Batch, kind: Kind, bits: Numbers) -> None:
        if kind is Kind.SCORE:
            super()._count_bits(batch, kind, bits)
        else:
            counts, answers = np.empty(bits.shape[1], np.uint16), batch.answers(kind)
            kernels.look_up(batch.ragged, bits, answers, batch.needed_sides, self._padded, counts)

    def _spread(self, batch: Batch, kind: Kind) -> None:
        room = kernels.Room.up_to(batch.top)
        needed = (-batch.floor[:, 0] * (kind is Kind.HARD and not batch.steps)).astype(np.intp)
        kernels.expect(batch.ragged, needed, batch.answers(kind), batch.sides, self._padded, room)

    def _compete(self, batch: Batch) -> Array:
        terms, ruled = batch.ragged, np.flatnonzero(np.diff(batch.ragged.outer))
        room = kernels.Room.up_to(batch.top)
        if len(ruled) == 1:  # each value's probability is then a function of one count
            scores = batch.scores
            scores = np.where(np.arange(len(scores))[:, None] == ruled, scores, scores[:, :1])
            terms = terms._replace(outer=terms.outer[ruled[0] :])
            answers, needed = winners(scores, self.hard)[None], np.zeros(1, np.intp)
            kernels.expect(terms, needed, answers, batch.nodes[None], self._padded, room)
        elif not self.hard and (table := _standings(batch)) is not None:
            work = kernels.aligned(np.empty, 2 * len(table), table.shape[1] * LANES)
            kernels.compete(terms, table, batch.nodes, self._padded, room, work)
        else:
            return super()._compete(batch)
        return self._pool[batch.nodes]


@lru_cache(maxsize=4)
def _standings(batch: Batch) -> Array | None:
    return standings(batch.scores) if batch.top <= _WIDEST_RIVAL else None


class CompiledMixing(MixedPropagation):
    propagation = CompiledPropagation

    def _rows_to_mix(self) -> int:
        return max(1, _MIXED_CELLS // (self._plan.pool_size * len(self._mixture)))

    def _posterior(self, inputs: Array) -> Array:
        if self._mixture.widest_ratio > _MOST_RATIO:
            return super()._posterior(inputs)
        listed, _ = _reading(self._plan, self._mixture)
        likelihoods = np.ones((inputs.shape[1], listed[0].ratios.shape[2]))
        logs = np.zeros_like(likelihoods)
        for part in listed:
            kernels.weigh(part.states(inputs), part.ratios, likelihoods, logs)
        logs += np.log(likelihoods)
        return np.asarray(softmax(logs[:, : len(self._mixture)] + self._mixture.log_weights))

    def _mix(self, inputs: Array, weights: Array) -> Array:
        if self._mixture.widest_ratio > _MOST_RATIO:
            return super()._mix(inputs, weights)
        run = _EveryProfile(self._plan, self._mixture, inputs, self._method, self._hard)
        self.note = self.note or run.note
        return run.mixed(weights)


class _EveryProfile(CompiledPropagation):
    """A pass with a column for each row within each profile."""

    def __init__(
        self, plan: Plan, mixture: Mixture, inputs: Array, method: str, hard: bool
    ) -> None:
        self._mixture = mixture
        super().__init__(plan, inputs, method, hard)

    def mixed(self, weights: Array) -> Array:
        means = np.empty((len(self.plan.nodes), len(weights)))
        kernels.mix(self._padded, self.plan.nodes, weights, means)
        return means

    def _start(self) -> None:
        profiles, rows = len(self._mixture), self._inputs.shape[1]
        listed, others = _reading(self.plan, self._mixture)
        self._pool = self._new_pool(rows * profiles)
        self._pool[self.plan.zero], self._pool[self.plan.one] = 0.0, 1.0
        if others.size:
            alone = self._with_inputs(np.empty((self.plan.pool_size, rows)))
            self._pool[others] = alone[others].repeat(profiles, axis=1)
        for part in (part for part in listed if part.sets.rows.size):
            states = part.states(self._inputs)
            kernels.within(states, part.ratios, part.sets, profiles, self._padded)


class _Listed(NamedTuple):
    """Inputs that the profiles list, with the arguments of `kernels.within`."""

    inputs: Alike
    ratios: Array
    sets: kernels.StateSets

    def states(self, confidences: Array) -> Array:
        return np.ascontiguousarray(self.inputs.states(confidences).swapaxes(0, 1))


@lru_cache(maxsize=16)
def _reading(plan: Plan, mixture: Mixture) -> tuple[list[_Listed], Indices]:
    """How to fill the pool rows that a plan reads of listed inputs; and those of other inputs."""
    wanted = {*plan.nodes.tolist(), *(r for b in plan.batches for r in b.ragged.rows.tolist())}

    def sets_of(group: Group) -> Iterator[tuple[int, Numbers]]:
        rows = [*group.nodes, *(node + plan.circuit.size for node in group.nodes)]
        masks = [*group.variable.truth, *~group.variable.truth]
        if sums := plan.sums.get(group):
            rows, masks = [*rows, *sums.rows], [*masks, *sums.states]
        return (pair for pair in zip(rows, masks, strict=True) if pair[0] in wanted)

    listed = []
    for inputs in mixture.alike:
        groups = map(plan.circuit.group_of.__getitem__, inputs.nodes[0].tolist())
        found = [(row, i, mask) for i, group in enumerate(groups) for row, mask in sets_of(group)]
        sets = kernels.StateSets(
            np.array([row for row, _, _ in found], np.intp),
            np.array([index for _, index, _ in found], np.intp),
            np.array([mask for _, _, mask in found], np.float64).reshape(-1, len(inputs.ratios)),
        )
        ratios = np.pad(inputs.ratios, [(0, 0), (0, 0), (0, -len(mixture) % LANES)], "edge")
        listed.append(_Listed(inputs, np.ascontiguousarray(ratios.swapaxes(0, 1)), sets))
    others = (group for group in plan.circuit.inputs if not mixture.is_listed[group.nodes[0]])
    return listed, np.array([row for group in others for row, _ in sets_of(group)], np.intp)
