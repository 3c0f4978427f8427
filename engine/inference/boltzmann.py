"""Inference in a base that is a restricted Boltzmann machine.

That is a base whose `prefer` statements each tie at most two yes/no inputs, always from opposite
layers. Given one layer, the units of the other are independent. So exact inference sums over the
states of the smaller layer only, and sampling draws a whole layer at a time (block Gibbs sampling).
"""

from collections.abc import Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np

from mofn.engine.data.evidence import Evidence
from mofn.engine.deadline import Deadline
from mofn.engine.inference.forward.plan import Plan
from mofn.engine.inference.forward.propagation import Propagation
from mofn.engine.inference.options import Budget, Options
from mofn.engine.inference.response import Numbers, chunks, log_sum
from mofn.engine.inference.sampling.islands import (
    ISLANDS,
    Estimate,
    Island,
    Pool,
    effective_share,
    islands_of,
    resampled,
)
from mofn.engine.numeric import Array, Indices, sigmoid
from mofn.kb.base import KnowledgeBase, once_per_base
from mofn.kb.circuit import Circuit, Kind, circuit_of

_LEAST_TIES_A_UNIT = 2  # a sparser base is left to the general methods
_DENSE_TIES_A_UNIT = 12  # the treewidth is at least this ratio, and about twice it
_BLOCK_CELLS = 2**16
_SECONDS_A_CELL = 2e-8
_PARTICLES = 64  # on an island
_SHARE_KEPT_BY_A_STAGE = 0.9
_STEPS_A_STAGE = 3
_FINAL_STEPS = 12


class Energy(NamedTuple):
    """A world's log weight, less its priors': `bias @ x + x[first] @ weights @ x[second]`."""

    bias: Array
    first: Indices
    second: Indices
    weights: Array


@once_per_base
def energy_of(kb: KnowledgeBase) -> Energy | None:
    """The base as an RBM over its input nodes; None if it is no RBM."""
    circuit = circuit_of(kb)
    if kb.profiles or circuit.requirements or len(circuit.inputs) < circuit.input_size:
        return None
    bias, ties = np.zeros(circuit.input_size), []
    for weight, node in circuit.preferences:
        gate = circuit.gates[node]
        sources, signed = gate.sources.tolist(), [*gate.weights.tolist(), 0, 0]
        if len(sources) > 2 or max(sources, default=-1) >= circuit.input_size:
            return None
        neither, first, second, both = (
            weight * (count == gate.m if gate.kind is Kind.EQUAL else count >= gate.m)
            for count in (0, signed[0], signed[1], signed[0] + signed[1])
        )
        for source, alone in zip(sources, (first, second), strict=False):
            bias[source] += alone - neither
        if len(sources) == 2:
            ties.append((sources[0], sources[1], both - first - second + neither))
    return _in_layers(bias, ties) if len(ties) > _LEAST_TIES_A_UNIT * len(bias) else None


def _in_layers(bias: Array, ties: list[tuple[int, int, float]]) -> Energy | None:
    graph = nx.Graph([tie[:2] for tie in ties])
    if not nx.is_bipartite(graph):
        return None
    is_second = np.zeros(len(bias), bool)
    is_second[[unit for unit, side in nx.bipartite.color(graph).items() if side]] = True
    place = np.where(is_second, is_second.cumsum(), (~is_second).cumsum()) - 1
    one, other, strength = map(np.array, zip(*ties, strict=True))
    one, other = np.where(is_second[one], [other, one], [one, other])
    weights = np.zeros(((~is_second).sum(), is_second.sum()))
    np.add.at(weights, (place[one], place[other]), strength)
    return Energy(bias, np.flatnonzero(~is_second), np.flatnonzero(is_second), weights)


class Machine:
    """An RBM over the units that the evidence leaves open, and the nodes that are asked about."""

    def __init__(
        self, energy: Energy, circuit: Circuit, evidence: Evidence, nodes: Sequence[int], hard: bool
    ) -> None:
        self._known, self._nodes, self._hard = evidence.confidences, np.array(nodes, np.intp), hard
        self._plan = Plan(circuit, nodes) if max(nodes, default=0) >= circuit.input_size else None
        prior, bias = evidence.confidences, energy.bias.copy()
        is_open = (prior > 0) & (prior < 1)
        bias[is_open] += np.log(prior[is_open] / (1 - prior[is_open]))
        bias[energy.first] += energy.weights @ (prior[energy.second] == 1)
        bias[energy.second] += (prior[energy.first] == 1) @ energy.weights
        small, large = (layer[is_open[layer]] for layer in (energy.first, energy.second))
        weights = energy.weights[np.ix_(is_open[energy.first], is_open[energy.second])]
        if len(small) > len(large):
            small, large, weights = large, small, weights.T
        self._small, self._large, self._weights = small, large, weights
        self._small_bias, self._large_bias = bias[small, None], bias[large, None]

    def enumerate(self, budget: Budget) -> Array | None:
        """The true marginals; None if the general exact methods should be tried instead."""
        seconds = 2.0 ** min(len(self._small), 100) * len(self._known) * _SECONDS_A_CELL
        if np.count_nonzero(self._weights) > _DENSE_TIES_A_UNIT * sum(self._weights.shape):
            budget.check(seconds=seconds)  # they are hopeless
        if not budget.allows(seconds=seconds):
            return None
        count, step = 2 ** len(self._small), max(1, _BLOCK_CELLS // len(self._known))
        means, log_total = np.zeros(len(self._nodes)), np.array(-np.inf)
        at_first = budget.deadline.left()
        for start in range(0, count, step):
            # Once the pace is known, give up early rather than at the deadline.
            pace = (at_first - budget.deadline.left()) / start if 16 * start > count else 0
            budget.check(seconds=pace * (count - start))
            numbers = np.arange(start, min(start + step, count))
            small = (numbers >> np.arange(len(self._small))[:, None] & 1).astype(np.float64)
            field = self._large_bias + self._weights.T @ small
            logs = self._small_bias[:, 0] @ small + _softplus(field).sum(axis=0)
            values, is_exact = self._asked(small, sigmoid(field))
            if not is_exact:
                return None
            before, log_total = log_total, np.logaddexp(log_total, log_sum(logs))
            means = means * np.exp(before - log_total) + values @ np.exp(logs - log_total)
        return self._with_settled(means)

    def sample(self, options: Options, deadline: Deadline) -> Estimate:
        """Add rounds of islands until the estimate is precise or out of time."""
        rng = np.random.default_rng(options.seed)
        islands: list[Island] = []
        while True:
            small, log_weights, is_cut_short = self._annealed(rng, deadline)
            if not (is_cut_short and islands):
                islands += islands_of(self._averaged(small, rng, deadline), log_weights)
                pool, is_hasty = Pool.of(islands), is_cut_short
            if pool.is_within(options.precision) or not deadline.allows():
                break
        doubt = "time ran out before the evidence was brought in" if is_hasty else pool.doubt
        estimate = pool.estimate(options.precision, doubt)
        stderr = np.where(np.isnan(self._with_settled(np.nan * pool.means)), estimate.stderr, 0)
        return estimate._replace(marginals=self._with_settled(pool.means), stderr=stderr)

    def _annealed(
        self, rng: np.random.Generator, deadline: Deadline
    ) -> tuple[Numbers, Array, bool]:
        """Weighted states of the small layer, by raising the inverse temperature from 0 to 1.

        A plain Gibbs chain would stay in the mode where it began, whatever that mode's weight.
        """
        small = _draw(np.zeros((len(self._small), ISLANDS * _PARTICLES), np.float32), rng)
        beta, step, log_means = 0.0, 0.01, np.zeros((ISLANDS, 1))
        while True:
            linear, field = self._small_bias[:, 0] @ small, self._large_field(small)

            def log_weight(beta: float, linear: Array = linear, field: Numbers = field) -> Array:
                summed = _softplus(beta * field).sum(axis=0, dtype=np.float64)
                return np.asarray(beta * linear + summed).reshape(ISLANDS, -1)

            is_late, now = not deadline.allows(), log_weight(beta)
            step = 1.0 if is_late else step * 1.3
            while True:
                gain = log_weight(min(beta + step, 1.0)) - now
                if is_late or effective_share(gain) >= _SHARE_KEPT_BY_A_STAGE:
                    break
                step /= 1.5
            if (beta := beta + step) >= 1:
                return small, log_means + gain, is_late
            survivors, log_gain = resampled(gain, rng)
            small, log_means = small[:, survivors], log_means + log_gain
            for _ in range(_STEPS_A_STAGE):
                large = _draw(beta * self._large_field(small), rng)
                small = _draw(beta * self._small_field(large), rng)

    def _averaged(self, small: Numbers, rng: np.random.Generator, deadline: Deadline) -> Array:
        """The asked nodes (nodes, particles), averaged along a short chain from each particle."""
        total, steps = np.zeros((len(self._nodes), small.shape[1])), 0
        while steps < (_FINAL_STEPS if deadline.allows() else 1):
            large = _draw(self._large_field(small), rng)
            small = _draw(self._small_field(large), rng)
            total += self._asked(small, large)[0]
            steps += 1
        return total / steps

    def _large_field(self, small: Numbers) -> Numbers:
        return self._weights.T.astype(np.float32) @ small + self._large_bias.astype(np.float32)

    def _small_field(self, large: Numbers) -> Numbers:
        return self._weights.astype(np.float32) @ large + self._small_bias.astype(np.float32)

    def _asked(self, small: Numbers, large: Numbers) -> tuple[Array, bool]:
        """The asked nodes' probabilities from independent units', and whether they are exact."""
        inputs = np.tile(self._known[:, None], small.shape[1])
        inputs[self._small], inputs[self._large] = small, large
        if self._plan is None:
            return inputs[self._nodes], True
        parts = chunks(inputs.shape[1], self._plan.rows_at_once)
        runs = (Propagation(self._plan, inputs[:, part], "layered", self._hard) for part in parts)
        values, notes = zip(*((run.confidences(), run.note) for run in runs), strict=True)
        return np.hstack(values), not any(notes)

    def _with_settled(self, means: Array) -> Array:
        """Keep rounding from moving what the evidence gives as certain."""
        given = np.append(self._known, 0.5)[np.minimum(self._nodes, len(self._known))]
        return np.where(given % 1 == 0, given, means.clip(0, 1))


def _softplus(field: Numbers) -> Numbers:
    """log(1 + exp(field)), several times faster than `np.logaddexp`."""
    return np.asarray(np.maximum(field, 0) + np.log1p(np.exp(-np.abs(field))))


def _draw(field: Numbers, rng: np.random.Generator) -> Numbers:
    return (rng.random(field.shape, np.float32) < sigmoid(field)).astype(np.float32)
