"""What remains to be summed over once evidence has settled all that it can."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import networkx as nx
import numpy as np

from mofn.engine.data.evidence import Evidence
from mofn.engine.data.priors import Mixture
from mofn.engine.inference.response import group_at, log_chances, turning_points
from mofn.engine.numeric import Array, Flags, Indices
from mofn.kb.circuit import Circuit, Gate, Group, Kind


class ContradictionError(Exception):
    """No world has any weight. The caller finds out why."""


@dataclass(frozen=True, eq=False)
class Unknown:
    """A random variable: an input, a gate, an output, or the profile, which has no nodes.

    Attributes:
        truth: whether each of its nodes (row) holds in each state (column).
        log_weights: for each state, an input's log prior; for others, what conditions and
            constraints add, which is 0 for the best state and -inf for one that is ruled out.
        gates: none for an input; else over the unsettled sources only.
        by_profile: for an input that depends on the profile, its log prior (states, profiles).
        is_nested: whether it is a formula or one rule of several, and so no atom.
    """

    nodes: range
    truth: Flags
    log_weights: Array
    gates: tuple[Gate, ...] = ()
    by_profile: Array | None = None
    is_nested: bool = False

    def __len__(self) -> int:
        """The number of states."""
        return len(self.log_weights)

    def marginals(self, chances: Array) -> Array:
        """The probability of each node. A matrix product would copy a long table into floats."""
        return np.asarray(np.broadcast_to(chances, self.truth.shape).sum(axis=1, where=self.truth))

    @cached_property
    def is_tilted(self) -> bool:
        """Whether it reweights worlds, and so bears on the probabilities of its ancestors."""
        return bool(self.gates) and bool(self.log_weights.any())


class Residual:
    """The unknowns that some nodes, the conditions and the constraints depend on.

    Attributes:
        values: for each node, 0 or 1 if it is settled, else NaN.
        graph: the unknowns, in an order of evaluation, with an edge to each one's readers.
        profile: the unknown for which profile holds, if any input here depends on that.
    """

    def __init__(
        self, circuit: Circuit, mixture: Mixture, evidence: Evidence, nodes: list[int], hard: bool
    ) -> None:
        self.hard = hard
        self.values = np.full(circuit.size, np.nan)
        self.unknown_of: dict[int, Unknown] = {}
        self.graph: nx.DiGraph[Unknown] = nx.DiGraph()
        self.profile: Unknown | None = None
        self._mixture, self._evidence = mixture, evidence
        self._atoms = set(circuit.nodes.values())
        self._tilts = _tilts(circuit, evidence)
        cone = circuit.cone([*nodes, *self._tilts])
        for group in {own.nodes: own for own in (group_at(circuit, n) for n in cone)}.values():
            if group.nodes[0] < circuit.input_size:
                self._add_input(group)
            else:
                self._add_derived(group, [circuit.gates[node] for node in group.nodes])
        self.tilted = [unknown for unknown in self.graph if unknown.is_tilted]

    def with_ancestors(self, unknowns: Iterable[Unknown]) -> set[Unknown]:
        layers = nx.bfs_layers(self.graph.reverse(copy=False), list(unknowns))
        return {unknown for layer in layers for unknown in layer}

    @cached_property
    def _posterior(self) -> tuple[Indices, Array]:
        return self._mixture.possible(self._evidence.confidences)

    def _add_input(self, group: Group) -> None:
        chances, truth = self._evidence.distribution(group), group.variable.truth
        if not self._mixture.is_listed[group.nodes[0]] or np.count_nonzero(chances) == 1:
            self._add(Unknown(group.nodes, truth, _log(chances)))
            return
        possible, weights = self._posterior
        if self.profile is None:
            self.profile = Unknown(range(0), np.zeros((0, len(weights)), bool), np.log(weights))
            self.graph.add_node(self.profile)
        within = self._mixture.states_within(group, chances, possible)
        unknown = Unknown(group.nodes, truth, _log(within @ weights), by_profile=_log(within))
        self._add(unknown)
        if unknown in self.graph:
            self.graph.add_edge(self.profile, unknown)

    def _add_derived(self, group: Group, gates: list[Gate]) -> None:
        nodes, truth = group.nodes, group.variable.truth
        gates = [self._over_unsettled(gate) for gate in gates]
        log_weights = np.zeros(truth.shape[1])
        for node, holds in zip(nodes, truth, strict=True):
            if node in self._tilts:
                log_weights += self._tilts[node][holds.astype(int)]
        forced = self._forced(gates)
        log_weights += forced
        if log_weights.max() == -np.inf:
            raise ContradictionError
        if np.isfinite(forced).sum() == 1:
            self.values[nodes] = truth[:, log_weights.argmax()]
        else:
            log_weights -= log_weights.max()
            is_nested = nodes[0] not in self._atoms
            self._add(Unknown(nodes, truth, log_weights, tuple(gates), is_nested=is_nested))

    def _over_unsettled(self, gate: Gate) -> Gate:
        values = self.values[gate.sources]
        is_open = np.isnan(values)
        m = gate.m - int(gate.weights[values == 1].sum())
        return replace(gate, sources=gate.sources[is_open], weights=gate.weights[is_open], m=m)

    def _forced(self, gates: list[Gate]) -> Array:
        """-inf for the states that the gates' ranges rule out, if that leaves just one; else 0."""
        if gates[0].kind is Kind.SCORE:
            if any(rival.sources.size for rival in gates) or not self.hard:
                return np.zeros(len(gates))
            return log_chances(gates, np.array([[-rival.m] for rival in gates]), True)[:, 0]
        is_possible = np.isfinite(log_chances(gates, turning_points(gates), self.hard)).any(axis=1)
        return np.where(is_possible | (is_possible.sum() > 1), 0, -np.inf)

    def _add(self, unknown: Unknown) -> None:
        truth, possible = unknown.truth, np.isfinite(unknown.log_weights)
        is_settled = truth.all(axis=1, where=possible) | ~truth.any(axis=1, where=possible)
        self.values[unknown.nodes] = np.where(is_settled, truth[:, possible.argmax()], np.nan)
        if unknown.is_tilted or not is_settled.all():
            self.graph.add_node(unknown)
            sources = (node for gate in unknown.gates for node in gate.sources.tolist())
            self.graph.add_edges_from((self.unknown_of[node], unknown) for node in sources)
            self.unknown_of.update(dict.fromkeys(unknown.nodes, unknown))


def _log(chances: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(chances)


def _tilts(circuit: Circuit, evidence: Evidence) -> dict[int, Array]:
    """The log weight that each conditioned or constrained node gives to its no and its yes."""
    wanted = {**evidence.conditions, **dict.fromkeys(circuit.requirements, True)}
    tilts = {n: np.array([-np.inf, 0] if value else [0, -np.inf]) for n, value in wanted.items()}
    return tilts | {node: np.array([0.0, weight]) for weight, node in circuit.preferences}
