"""A residual as a function from independent noise to worlds, for many particles at once.

Each unknown has one logistic noise variable, and takes its state by comparing it with its own odds.
Changing one noise value therefore changes everything downstream in step, so that a Markov chain on
the noise is not trapped by hard or near-hard rules, as one on the atoms would be.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from mofn.engine.inference.residual import Unknown
from mofn.engine.inference.response import (
    Numbers,
    log_chances,
    log_odds,
    log_sum,
    read_as,
    score,
    turning_points,
)
from mofn.engine.numeric import Array, sigmoid
from mofn.kb.circuit import Kind

_USUAL_NOISE = 4.0
_FARTHEST = 1e3  # for an input that its profile makes certain

_Costs = tuple[Array | None, Array | float]  # a block's part of the costs and distances of `Draws`


class Draws(NamedTuple):
    """One column a particle.

    Attributes:
        values: a row for each node, 0 or 1.
        costs: a row for each tilted unknown: minus the log of the weight that it gives the world.
        distances: for the same rows, roughly how many changes would bring the cost down. They
            only guide the search; no estimate depends on their being right.
    """

    values: Array
    costs: Array
    distances: Array


class Simulation:
    """Evaluates unknowns that are listed with each one after its sources."""

    def __init__(self, unknowns: Sequence[Unknown], hard: bool) -> None:
        self.size = len(unknowns)
        nodes = (node for unknown in unknowns for node in unknown.nodes)
        self.row_of = {node: row for row, node in enumerate(nodes)}
        depth: dict[int, int] = {}
        alike: dict[tuple[int, int, str, bool], list[int]] = defaultdict(list)
        self._profile: tuple[int, Array] | None = None
        for index, unknown in enumerate(unknowns):
            if not unknown.nodes:
                self._profile = index, np.cumsum(np.exp(unknown.log_weights))[:-1]
                continue
            sources = [node for gate in unknown.gates for node in gate.sources.tolist()]
            level = 1 + max(map(depth.__getitem__, sources), default=0)
            depth.update(dict.fromkeys(unknown.nodes, level))
            kind = unknown.gates[0].kind.name if unknown.gates else ""
            kind = kind if unknown.by_profile is None else "profiled"
            alone = -1 if _is_binary(unknown) else index
            alike[level, alone, kind, unknown.is_tilted].append(index)
        self._blocks = [
            _Block([unknowns[i] for i in alike[key]], alike[key], self.row_of, hard)
            for key in sorted(alike)
        ]
        tilted = [u for block in self._blocks for u in block.unknowns if u.is_tilted]
        self.least_costs = np.array([_least_cost(unknown, hard) for unknown in tilted])

    def run(self, noise: Array, *, with_distances: bool = False) -> Draws:
        """The worlds that noise of shape (unknowns, particles) leads to."""
        values = np.zeros((len(self.row_of), noise.shape[1]))
        to_flip = np.ones_like(values) if with_distances else None
        costs, distances = [values[:0]], [values[:0]]
        profiles = np.zeros(1, np.intp)
        if self._profile:
            index, reached = self._profile
            profiles = reached.searchsorted(sigmoid(noise[index]))
        for block in self._blocks:
            cost, distance = block.run(noise[block.indices], profiles, values, to_flip)
            if cost is not None:
                costs.append(cost)
                distances.append(np.broadcast_to(distance, cost.shape))
        return Draws(values, np.concatenate(costs), np.concatenate(distances))


class _Block:
    """Yes/no unknowns of one kind and depth, or a single unknown with several states."""

    def __init__(
        self, unknowns: list[Unknown], indices: list[int], row_of: dict[int, int], hard: bool
    ) -> None:
        self.unknowns, self.indices, self.hard = unknowns, indices, hard
        self.rows = [row_of[node] for unknown in unknowns for node in unknown.nodes]
        self.log_weights = np.array([unknown.log_weights for unknown in unknowns]).T[:, :, None]
        by_profile = [u.by_profile for u in unknowns if u.by_profile is not None]
        self.by_profile = np.stack(by_profile, axis=1) if by_profile else None
        self.gates = gates = [gate for unknown in unknowns for gate in unknown.gates]
        self.m = np.array([[gate.m] for gate in gates])
        self.confidence = np.array([[gate.confidence] for gate in gates])
        self.lowest = np.array([[gate.lowest] for gate in gates])
        self.highest = np.array([[gate.highest] for gate in gates])
        columns = [row_of[node] for gate in gates for node in gate.sources.tolist()]
        weights = np.concatenate([np.empty(0), *(gate.weights for gate in gates)])
        starts = np.cumsum([0, *(len(gate.sources) for gate in gates)])
        self.weights = csr_array((weights, columns, starts), shape=(len(gates), len(row_of)))
        self.signs = self.weights.sign()
        self.reads = abs(self.signs)

    def run(self, noise: Array, profiles: Numbers, values: Array, to_flip: Array | None) -> _Costs:
        """Set the block's rows of `values` and `to_flip`; return its costs and distances."""
        logs = self.log_weights if self.by_profile is None else self.by_profile[:, :, profiles]
        if not _is_binary(self.unknowns[0]):
            return self._run_choice(noise, logs[:, 0], values)
        if not self.gates:
            odds = logs[1] - logs[0]
            values[self.rows] = noise < odds
            if to_flip is not None:
                to_flip[self.rows] = np.clip(np.abs(noise - odds) - _USUAL_NOISE, 1, _FARTHEST)
            return None, 0.0
        kind = read_as(self.gates[0].kind, self.hard)
        excess = self.weights @ values - self.m
        odds = log_odds(kind, self.confidence, excess)
        is_tilted = self.unknowns[0].is_tilted
        fires = values[self.rows] = odds > (0 if is_tilted else noise)
        if to_flip is not None:
            margin = np.abs(np.where(np.isinf(odds), excess + 0.5, odds - noise * (not is_tilted)))
            to_flip[self.rows] = (margin + 0.5) * self._effort(fires, excess, values, to_flip)
        if not is_tilted:
            return None, 0.0
        no, yes = self.log_weights
        if kind in (Kind.HARD, Kind.EQUAL):
            costs = np.where(fires, -yes, -no)
        else:  # a rule whose firing was observed: the cost is its surprise
            costs = np.logaddexp(0, np.where(yes > no, -odds, odds))
        return costs, 0.0 if to_flip is None else to_flip[self.rows] * (fires != (yes > no))

    def _effort(self, fires: Numbers, excess: Array, values: Array, to_flip: Array) -> Array:
        """The mean distance, per unit of count, of the members that could turn each gate."""
        total, signed = self.reads @ to_flip, self.signs @ (to_flip * (2 * values - 1))
        distance = (total + np.where(fires, signed, -signed)) / 2
        count = np.where(fires, excess - self.lowest, self.highest - excess)
        return np.where(count > 0, distance / np.maximum(count, 1), 1.0)

    def _run_choice(self, noise: Array, logs: Array, values: Array) -> _Costs:
        unknown = self.unknowns[0]
        if self.gates:
            excess = self.weights @ values - self.m
            logs = logs + log_chances(self.gates, excess, self.hard)
        total = log_sum(logs)
        reached = np.cumsum(np.exp(logs - np.where(np.isfinite(total), total, 0)), axis=0)
        values[self.rows] = unknown.truth[:, (reached < reached[-1] * sigmoid(noise)).sum(axis=0)]
        if not unknown.is_tilted:
            return None, 0.0
        if self.gates[0].kind is not Kind.SCORE:
            return -total[None], np.minimum(-total, 1)
        scores = score(self.confidence, excess)
        return -total[None], scores.max(axis=0) - (scores + self.log_weights[:, 0]).max(axis=0)


def _is_binary(unknown: Unknown) -> bool:
    return unknown.truth.shape == (1, 2)


def _least_cost(unknown: Unknown, hard: bool) -> float:
    """A cost that the unknown cannot get below, however its sources turn out."""
    if unknown.gates[0].kind is Kind.EQUAL:
        return 0.0
    excess = turning_points(unknown.gates)
    if unknown.gates[0].kind is Kind.SCORE:
        ends = zip(unknown.gates, unknown.log_weights == 0, strict=True)
        excess = np.array([[gate.highest if wanted else gate.lowest] for gate, wanted in ends])
    logs = log_chances(unknown.gates, excess, hard) + unknown.log_weights[:, None]
    return -float(log_sum(logs).max())
