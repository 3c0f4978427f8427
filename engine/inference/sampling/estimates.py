"""Marginals by sequential Monte Carlo, with standard errors and a verdict on trusting them.

Particles start from the priors. If weighting them by the evidence leaves enough, that is all.
Otherwise the evidence is brought in by stages, with resampling and Metropolis moves in between.

At firmness f, an unknown costs the lesser of its true cost and f times a slope: nothing at 0, and
the truth in the end. There are two paths, which fail in opposite ways. The *tempered* slope is the
cost itself, and can miss a rare, heavy world. The *guided* slope is the distance to a good world,
which finds those, but can lose the many light ones. Requirements are always guided.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mofn.engine.deadline import Deadline
from mofn.engine.inference.options import Options
from mofn.engine.inference.residual import Residual
from mofn.engine.inference.sampling.islands import (
    ISLANDS,
    Estimate,
    Island,
    Pool,
    effective_share,
    islands_of,
    resampled,
)
from mofn.engine.inference.sampling.simulation import Simulation
from mofn.engine.numeric import Array
from mofn.kb.errors import LimitError, MofnError

_CELLS = 2**20
_MOST_DISAGREEMENT = 5.0  # in standard errors
_MOST_UNSEEN_GAIN = 3.0

_ANNEALED_PARTICLES = 96
_SHARE_KEPT_BY_A_STAGE = 0.6
_SHARE_KEPT_WITHOUT_STAGES = 0.02
_FIRM = 40.0  # a broken requirement that costs this much is as good as ruled out


def sample_marginals(
    residual: Residual,
    nodes: Sequence[int],
    options: Options,
    deadline: Deadline,
    find_clash: Callable[[], MofnError | None],
) -> Estimate:
    """Add rounds of islands until the estimate is precise, beyond help, or out of time.

    Inputs that the evidence does not bear on are not sampled.
    """
    tied = residual.with_ancestors(residual.tilted)
    marginals = residual.values.copy()
    for unknown in residual.graph:
        is_informed = unknown.by_profile is not None and residual.profile in tied
        if not (unknown.gates or unknown in tied or is_informed):
            marginals[unknown.nodes] = unknown.marginals(np.exp(unknown.log_weights))
    sampled = [node for node in nodes if np.isnan(marginals[node])]
    unknowns = sorted(residual.graph, key=lambda unknown: unknown not in tied)
    whole, conditioned = (Simulation(unknowns[:n], options.hard) for n in (None, len(tied)))

    rng = np.random.default_rng(options.seed)
    size = int(np.clip(_CELLS // (ISLANDS * max(1, len(whole.row_of))), 32, 512))
    annealer = Annealer(conditioned, size, rng, deadline)
    rows = [whole.row_of[node] for node in sampled]
    islands: list[Island] = []
    rounds, is_hasty = 0, False
    while not rounds or deadline.allows():
        particles = annealer.run()
        if particles.is_cut_short:
            is_hasty = rounds < 2  # both paths must have had their say
            if islands:
                break
        rounds += 1
        free = rng.logistic(size=(whole.size - conditioned.size, particles.noise.shape[1]))
        values = whole.run(np.vstack([particles.noise, free])).values[rows]
        islands += islands_of(values, particles.log_weights, particles.is_guided)
        if not islands and rounds == 1 and (clash := find_clash()):
            raise clash
        if islands and rounds > 1:
            pool, paths_disagree = _pooled(islands, options.precision)
            if paths_disagree or pool.is_within(options.precision):
                break
    if not islands:
        raise LimitError(
            "Sampling has not converged: it found no world that agrees with the evidence in the "
            "time allowed. Use the exact method, or raise the time limit."
        )
    pool, paths_disagree = _pooled(islands, options.precision)
    is_hasty |= rounds < 2 and islands[0].is_guided
    may_have_missed = annealer.unseen_gain > _MOST_UNSEEN_GAIN
    doubts = {
        "time ran out before the evidence was brought in": is_hasty,
        "worlds that it never reached may outweigh the rest": may_have_missed,
        "two ways to bring in the evidence disagree": paths_disagree,
    }
    doubt = next((doubt for doubt, holds in doubts.items() if holds), pool.doubt)
    estimate, stderr = pool.estimate(options.precision, doubt), np.zeros_like(marginals)
    marginals[sampled], stderr[sampled] = estimate.marginals, estimate.stderr
    return estimate._replace(marginals=marginals[nodes], stderr=stderr[nodes])


def _pooled(islands: Sequence[Island], precision: float) -> tuple[Pool, bool]:
    """All islands as one, and whether the two paths found different worlds of like weight."""
    pool = Pool.of(islands)
    paths = [[island for island in islands if island.is_guided == side] for side in (False, True)]
    if not all(paths):
        return pool, False
    one, other = map(Pool.of, paths)
    if abs(one.log_mean_weight - other.log_mean_weight) > -np.log(min(precision, 0.1) / 4):
        return pool, False
    gap, noise = np.abs(one.means - other.means), np.hypot(one.stderr, other.stderr)
    # One path may be blind, so a gap that noise does not explain is error that averaging keeps.
    stderr = np.hypot(pool.stderr, np.maximum(gap - noise, 0) / 2)
    return pool._replace(stderr=stderr), bool((gap > _MOST_DISAGREEMENT * noise).any())


class Particles(NamedTuple):
    """Independent islands of particles; an island's mean weight estimates the total weight."""

    noise: Array  # (unknowns, all particles)
    log_weights: Array  # (islands, particles)
    is_guided: bool = False
    is_cut_short: bool = False


class _Costs(NamedTuple):
    true: Array
    slopes: Array

    def energy(self, firmness: float) -> Array:
        costs = self.true if firmness == np.inf else np.minimum(self.true, firmness * self.slopes)
        return np.asarray(costs.sum(axis=0)).reshape(ISLANDS, -1)


class Annealer:
    """Makes rounds of particles for the unknowns that the evidence is tied to."""

    def __init__(
        self, simulation: Simulation, particles: int, rng: np.random.Generator, deadline: Deadline
    ) -> None:
        self._simulation, self._rng, self._deadline = simulation, rng, deadline
        self._particles = particles
        self._least_seen = np.full(len(simulation.least_costs), np.inf)
        self._changes = max(1.0, simulation.size / 10)
        self._needs_stages: bool | None = None
        self._is_guided = False

    @property
    def unseen_gain(self) -> float:
        """How much more log weight a world might have, for all that the particles have shown."""
        return float((self._least_seen - self._simulation.least_costs).sum())

    def run(self) -> Particles:
        if not self._needs_stages:
            noise = self._fresh(self._particles)
            weights = -self._costs(noise, with_slopes=False).energy(np.inf)
            if self._needs_stages is None:
                are_few = effective_share(weights) < _SHARE_KEPT_WITHOUT_STAGES
                self._needs_stages = are_few or self.unseen_gain > _MOST_UNSEEN_GAIN
            if not self._needs_stages:
                return Particles(noise, weights)
        self._is_guided = not self._is_guided
        return self._anneal(self._fresh(min(self._particles, _ANNEALED_PARTICLES)))

    def _fresh(self, particles: int) -> Array:
        return self._rng.logistic(size=(self._simulation.size, ISLANDS * particles))

    def _anneal(self, noise: Array) -> Particles:
        costs, firmness, log_means = self._costs(noise), 0.0, np.zeros((ISLANDS, 1))
        while True:
            is_late = not self._deadline.allows()
            firmer = np.inf if is_late else _next_firmness(costs, firmness)
            weights = costs.energy(firmness) - costs.energy(firmer)
            if firmer == np.inf:
                return Particles(noise, log_means + weights, self._is_guided, is_late)
            survivors, log_gain = resampled(weights, self._rng)
            noise, firmness, log_means = noise[:, survivors], firmer, log_means + log_gain
            self._move(noise, firmness)
            costs = self._costs(noise)

    def _costs(self, noise: Array, *, with_slopes: bool = True) -> _Costs:
        _, costs, distances = self._simulation.run(noise, with_distances=with_slopes)
        self._least_seen = np.minimum(self._least_seen, costs.min(axis=1))
        return _Costs(costs, np.where(np.isinf(costs) | self._is_guided, 1 + distances, costs))

    def _move(self, noise: Array, firmness: float) -> None:
        """Metropolis moves, in place, enough to give each unknown a few chances to change."""
        size, count = noise.shape
        energy = self._costs(noise).energy(firmness).ravel()
        for move in range(int(np.clip(4 * size / self._changes, 12, 60))):
            if not self._deadline.allows():
                break
            places = self._rng.integers(size, size=count) - np.arange(round(self._changes))[:, None]
            picked = self._rng.permutation(size)[places], np.arange(count)
            before = noise[picked]
            noise[picked], odds = self._proposal(before, walks=bool(move % 2))
            proposed = self._costs(noise).energy(firmness).ravel()
            accepted = -self._rng.exponential(size=count) < odds + energy - proposed
            noise[picked] = np.where(accepted, noise[picked], before)
            energy = np.where(accepted, proposed, energy)
            self._changes = np.clip(self._changes * np.exp(accepted.mean() - 0.35), 1, size)

    def _proposal(self, noise: Array, walks: bool) -> tuple[Array, Array | float]:
        """New noise, and its log odds under the prior. Walks reach tails that draws never would."""
        if not walks:
            return self._rng.logistic(size=noise.shape), 0.0
        moved = noise + self._rng.normal(0, 3 / np.sqrt(len(noise)), noise.shape)
        return moved, _log_density(moved) - _log_density(noise)


def _next_firmness(costs: _Costs, firmness: float) -> float:
    """The furthest rung of a ladder that keeps most particles; no rung is leapt over."""
    finite = np.where(np.isinf(costs.true), _FIRM, costs.true)
    top = (finite / np.maximum(costs.slopes, 1e-300)).max()
    if firmness >= top:
        return np.inf
    now = costs.energy(firmness)
    firmer = firmness * 1.05 or 0.1 / costs.slopes.sum(axis=0).max()
    while firmer < min(top, 4 * firmness or top):
        if effective_share(now - costs.energy(firmer * 1.2)) < _SHARE_KEPT_BY_A_STAGE:
            break
        firmer *= 1.2
    return float(firmer)


def _log_density(noise: Array) -> Array:
    """Of independent logistic variables, for each particle."""
    size = np.abs(noise)
    return np.asarray((-size - 2 * np.log1p(np.exp(-size))).sum(axis=0))
