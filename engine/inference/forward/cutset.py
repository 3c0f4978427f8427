"""Cutset conditioning: exact answers from forward passes.

A forward pass errs only where something uncertain reaches a conclusion along two paths. Such a
variable or head is a *fork*. With every fork fixed the pass is exact, so the true probability is
the weighted mean of one pass for each *setting* of the forks that are open.

A small base is run through all its settings once. A row is then a weighted sum over that table.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial

import numpy as np

from mofn.engine.data.priors import Mixture, mixture_of
from mofn.engine.inference.forward.mixing import MixedPropagation
from mofn.engine.inference.forward.plan import (
    WIDEST_DENSE_COUNT,
    Fork,
    Plan,
    counting_gates,
    flat_circuit,
)
from mofn.engine.inference.forward.propagation import Propagation
from mofn.engine.inference.response import Numbers, chunks, group_at, is_fraction
from mofn.engine.numeric import Array, Indices
from mofn.kb.base import KnowledgeBase, once_per_base
from mofn.kb.circuit import Circuit, Gate, Kind

# What counts as cheap; benchmarks/exact_by_default.py measures the cost.
_SMALL = 2**14  # settings of all the inputs and graded forks, times the profiles
_MOST_PASSES = 256  # settings of the open forks, times the profiles
_MOST_WITH_PROFILES = 16  # settings
_MOST_CELLS = 2**16  # passes times the size of a pass
_MOST_TABLE_CELLS = 2**22  # the same for the table of a small base, which is made only once
_MOST_GATES, _MOST_LAYERS = 1000, 16  # of the base; in a larger one, finding the forks is dear
_ANY = 2**52

Run = Callable[[Plan, Numbers, Array], MixedPropagation]  # a pass, given the profiles' weights


@dataclass(frozen=True)
class Cutset:
    """The forks below a node, and the most settings of them that are cheap to run through.

    If the part of the base below the node is small, `every_input` has all the inputs there.
    """

    inputs: tuple[Fork, ...] = ()
    heads: tuple[Fork, ...] = ()
    limit: int = 0
    every_input: tuple[Fork, ...] = ()

    def settings(self, inputs: Numbers) -> Array:
        """How many settings each row leaves open, from its confidences (input nodes, rows)."""
        count = np.ones(inputs.shape[1])
        for fork in _open(self.inputs, inputs):
            count = count.clip(max=_ANY) * (fork.classes @ fork.states(inputs) > 0).sum(axis=0)
        for fork in self.heads:
            is_open = fork.is_graded | is_fraction(inputs[list(fork.feeders)]).any(axis=0)
            count[is_open] = count[is_open].clip(max=_ANY) * len(fork.classes)
        return count.clip(max=_ANY)


@dataclass
class Part:
    """Those of a query's nodes that have the same cutset, and their places in the query."""

    circuit: Circuit
    cutset: Cutset
    nodes: list[int]
    places: list[int]
    hard: bool

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.circuit, self.nodes, self.cutset.heads)

    def confidences(self, mixture: Mixture, inputs: Array, settings: Array, run: Run) -> Array:
        """The true confidences (nodes, rows) of rows with that many settings each."""
        if self.cutset.every_input:
            costs = np.full(len(settings), len(mixture) * math.isqrt(self._table.size) / 256)
            work = partial(self._from_table, mixture)
        else:
            costs, work = settings, partial(self._from_passes, mixture, run)
        return np.hstack([work(inputs[:, rows]) for rows in runs(costs, self.plan.rows_at_once)])

    def _from_passes(self, mixture: Mixture, run: Run, inputs: Array) -> Array:
        origins, columns, weights = expanded(self.cutset.inputs, mixture, inputs)
        shares, starts = weights.sum(axis=1), origins.searchsorted(np.arange(inputs.shape[1]))
        found = run(self.plan, columns, weights / shares[:, None]).confidences
        return np.add.reduceat(found * shares, starts, axis=1) / np.add.reduceat(shares, starts)

    def _from_table(self, mixture: Mixture, inputs: Array) -> Array:
        """The inputs are taken in two halves, so that most of the work is one matrix product."""
        weights = mixture.posterior(inputs).T
        halves = [weights[None], np.ones_like(weights[None])]
        for fork in self.cutset.every_input:
            is_full = len(halves[0]) ** 2 * len(fork.classes) > self._table.shape[2]
            side = int(is_full or len(halves[1]) > 1)
            joint = halves[side][:, None] * _chances(fork, mixture, inputs)
            halves[side] = joint.reshape(-1, *weights.shape)
        first, second = halves
        partly = self._table.reshape(-1, len(second)) @ second.reshape(len(second), -1)
        partly = partly.reshape(2, len(self.nodes), *first.shape)
        yes, no = np.einsum("snark,ark->snr", partly, first)
        return np.asarray(yes / (yes + no))  # what is certain stays exactly so

    @cached_property
    def _table(self) -> Array:
        """The probability of yes and of no (2, nodes, settings) in each setting of all inputs."""
        forks = self.cutset.every_input
        picks = np.indices([len(fork.classes) for fork in forks]).reshape(len(forks), -1)
        found = []
        for rows in chunks(picks.shape[1], self.plan.rows_at_once):
            bits = np.zeros((self.circuit.input_size, rows.stop - rows.start), np.uint8)
            for fork, pick in zip(forks, picks[:, rows], strict=True):
                bits[fork.nodes] = fork.examples[:, pick]
            found.append(Propagation(self.plan, bits, "layered", self.hard).confidences())
        return np.array([np.hstack(found), 1 - np.hstack(found)])


def expanded(
    forks: Sequence[Fork], mixture: Mixture, inputs: Array
) -> tuple[Indices, Array, Array]:
    """A column for each possible setting of some inputs in each row.

    Returns:
        Each column's row, the columns, and the probability (columns, profiles) of the setting and
        the profile together.
    """
    origins, weights = np.arange(inputs.shape[1]), mixture.posterior(inputs).T
    forks = _open(forks, inputs)
    picks: list[Indices] = []
    for fork in forks:
        chances = _chances(fork, mixture, inputs)
        kept, pick = np.nonzero(chances.sum(axis=2).T[origins])
        origins, picks = origins[kept], [*(earlier[kept] for earlier in picks), pick]
        weights = weights[kept] * chances[pick, origins]
    is_possible = np.flatnonzero(weights.any(axis=1))
    columns = inputs.take(origins[is_possible], axis=1)
    for fork, pick in zip(forks, picks, strict=True):
        columns[fork.nodes] = fork.examples.take(pick[is_possible], axis=1)
    return origins[is_possible], columns, weights[is_possible]


def runs(costs: Array, size: int) -> list[Indices]:
    """The indices of the rows, in runs that cost about `size` each."""
    return np.split(np.arange(len(costs)), np.flatnonzero(np.diff(np.cumsum(costs) // size)) + 1)


def _chances(fork: Fork, mixture: Mixture, inputs: Array) -> Array:
    """The probability (classes, rows, profiles) of an input's classes within each profile."""
    ratios = mixture.states_within(fork.group, np.ones(len(fork.labels)), np.arange(len(mixture)))
    joint = (fork.classes[:, None] * fork.states(inputs).T) @ ratios
    return np.asarray(joint / np.maximum(joint.sum(axis=0), np.finfo(float).tiny))


def _open(forks: Sequence[Fork], inputs: Numbers) -> list[Fork]:
    """Those of the inputs that are uncertain in some row."""
    nodes = set(np.flatnonzero(is_fraction(inputs).any(axis=1)).tolist())
    return [fork for fork in forks if not nodes.isdisjoint(fork.nodes)]


@once_per_base
def cutset_of(kb: KnowledgeBase) -> Callable[[int, bool], Cutset | None]:
    """A function from a node, and whether rules are read hard, to its cutset, if it needs one."""
    if len(flat_circuit(kb).gates) > _MOST_GATES or len(kb.layers) > _MOST_LAYERS:
        return lambda node, hard: Cutset()
    return cache(partial(_cutset, flat_circuit(kb), mixture_of(kb)))


@once_per_base
def parts_of(kb: KnowledgeBase) -> Callable[[tuple[int, ...], bool], list[Part]]:
    """A function that groups the nodes of a query by their cutsets."""
    circuit, cutset = flat_circuit(kb), cutset_of(kb)

    @lru_cache(maxsize=16)
    def parts(nodes: tuple[int, ...], hard: bool) -> list[Part]:
        places: dict[Cutset, list[int]] = defaultdict(list)
        for place, node in enumerate(nodes):
            if own := cutset(node, hard):
                places[own].append(place)
        return [Part(circuit, own, [nodes[i] for i in at], at, hard) for own, at in places.items()]

    return parts


def forks_below(
    circuit: Circuit, nodes: Sequence[int], merge: bool = True
) -> dict[Fork, list[Gate]]:
    """Each variable or head that these nodes depend on, as a fork, with the gates that read it.

    If `merge`, states that add the same to every gate form one class.
    """
    readers: dict[int, dict[Gate, None]] = defaultdict(dict)
    for gate in counting_gates(circuit, circuit.cone(nodes)):
        for source in gate.sources.tolist():
            readers[group_at(circuit, source).nodes[0]][gate] = None
    return {
        Fork.of(group_at(circuit, node), gates if merge else None): list(gates)
        for node, gates in sorted(readers.items())
    }


def _cutset(circuit: Circuit, mixture: Mixture, node: int, hard: bool) -> Cutset | None:
    """None if the node has no fork below it, and an empty cutset if no row is cheap."""
    # A class must be possible in the same profiles as the state that stands for it.
    readers = forks_below(circuit, [node], merge=mixture.widest_ratio < np.inf)
    if all(len(gates) == 1 for gates in readers.values()):
        return None
    feeders: dict[int, set[int]] = defaultdict(set)  # the inputs and graded gates, up to forks
    inputs, heads = [], []
    for fork, gates in readers.items():
        own = {n for n in fork.nodes if n < circuit.input_size or _is_graded(circuit, n, hard)}
        own = own.union(*(feeders[n] for n in fork.nodes))
        if len(gates) == 1:
            feeders[gates[0].node] |= own
        elif fork.nodes[0] < circuit.input_size:
            inputs.append(fork)
        else:
            fed = tuple(sorted(n for n in own if n < circuit.input_size))
            heads.append(replace(fork, feeders=fed, is_graded=len(fed) < len(own)))
    graded = [fork for fork in heads if fork.is_graded]
    read = [fork for fork in readers if fork.nodes[0] < circuit.input_size]
    counted = {gate for gates in readers.values() for gate in gates}
    size = circuit.size + sum(len(gate.sources) for gate in counted)
    if any(gate.highest - gate.lowest > WIDEST_DENSE_COUNT for gate in counted):
        return Cutset()
    worlds = math.prod(len(fork.classes) for fork in read + graded)
    if read and worlds * len(mixture) <= _SMALL and worlds * size <= _MOST_TABLE_CELLS:
        return Cutset(tuple(inputs), tuple(heads), _ANY, tuple(read))
    if graded and read:  # they are open in complete rows too, which must stay quick
        return Cutset()
    passes = min(_MOST_PASSES, _MOST_CELLS // size) // len(mixture)
    most = min(passes, _MOST_WITH_PROFILES) if len(mixture) > 1 else passes
    return Cutset(tuple(inputs), tuple(heads), max(1, most))


def _is_graded(circuit: Circuit, node: int, hard: bool) -> bool:
    return not hard and circuit.gates[node].kind not in (Kind.HARD, Kind.EQUAL)
