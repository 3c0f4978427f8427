"""Monte Carlo marginals, with standard errors and a verdict on whether to trust them."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mofn.engine.inference.options import Options
from mofn.engine.inference.residual import Residual
from mofn.engine.inference.sampling.annealing import MOST_UNSEEN_GAIN, Annealer
from mofn.engine.inference.sampling.islands import ISLANDS, Estimate, Island, Pool, islands_of
from mofn.engine.inference.sampling.simulation import Simulation
from mofn.kb.errors import LimitError, MofnError

_CELLS = 2**20
_MOST_DISAGREEMENT = 5.0  # in standard errors


def sample_marginals(
    residual: Residual,
    nodes: Sequence[int],
    options: Options,
    deadline: float,
    find_clash: Callable[[], MofnError | None],
) -> Estimate:
    """The probability of each node. Inputs that the evidence does not bear on are not sampled."""
    tied = residual.with_ancestors(residual.tilted)
    marginals = residual.values.copy()
    for unknown in residual.graph:
        is_informed = unknown.by_profile is not None and residual.profile in tied
        if not (unknown.gates or unknown in tied or is_informed):
            marginals[unknown.nodes] = unknown.truth @ np.exp(unknown.log_weights)
    sampled = [node for node in nodes if np.isnan(marginals[node])]
    unknowns = sorted(residual.graph, key=lambda unknown: unknown not in tied)
    whole, conditioned = (Simulation(unknowns[:n], options.hard) for n in (None, len(tied)))
    pool, doubt = _sample(whole, conditioned, sampled, options, deadline, find_clash)
    estimate, stderr = pool.estimate(options.precision, doubt), np.zeros_like(marginals)
    marginals[sampled], stderr[sampled] = estimate.marginals, estimate.stderr
    return estimate._replace(marginals=marginals[nodes], stderr=stderr[nodes])


def _sample(
    whole: Simulation,
    conditioned: Simulation,
    nodes: list[int],
    options: Options,
    deadline: float,
    find_clash: Callable[[], MofnError | None],
) -> tuple[Pool, str | None]:
    """Add rounds of islands until the estimate is precise, beyond help, or out of time."""
    rng = np.random.default_rng(options.seed)
    size = int(np.clip(_CELLS // (ISLANDS * max(1, len(whole.row_of))), 32, 512))
    annealer = Annealer(conditioned, size, rng, deadline)
    rows = [whole.row_of[node] for node in nodes]
    islands: list[Island] = []
    rounds, is_hasty = 0, False
    while not (rounds and time.monotonic() > deadline):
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
    may_have_missed = annealer.unseen_gain > MOST_UNSEEN_GAIN
    doubts = {
        "time ran out before the evidence was brought in": is_hasty,
        "worlds that it never reached may outweigh the rest": may_have_missed,
        "two ways to bring in the evidence disagree": paths_disagree,
    }
    return pool, next((doubt for doubt, holds in doubts.items() if holds), pool.doubt)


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
    return replace(pool, stderr=stderr), bool((gap > _MOST_DISAGREEMENT * noise).any())
