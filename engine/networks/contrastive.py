"""Contrastive divergence for one restricted Boltzmann machine (Hinton, 2002)."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from mofn.engine.networks.network import Layer
from mofn.engine.numeric import Floats, Indices, sigmoid

BATCH = 64
MOMENTUM = 0.8
_RATE = 0.1
_DECAY = 1e-4


def contrastive_divergence(
    rows: Floats,
    row_weights: Floats,
    size: int,
    *,
    steps: int,
    sparsity: float | None,
    rng: np.random.Generator,
    advance: Callable[[float], None],
) -> Layer:
    """Train an RBM by CD-1 with momentum. `sparsity` is how often each unit should be on."""
    frequency = np.average(rows, 0, row_weights).clip(0.01, 0.99).astype(np.float32)
    parameters = weights, bias, visible_bias = (
        0.01 * rng.standard_normal((rows.shape[1], size), dtype=np.float32),
        np.full(size, np.log(sparsity / (1 - sparsity)) if sparsity else 0, np.float32),
        np.log(frequency / (1 - frequency)),
    )
    step = momentum(parameters)
    for done, batch in enumerate(batches(row_weights, BATCH, steps, rng)):
        data = rows[batch]
        hidden = sigmoid(data @ weights + bias)
        fired = (rng.random(hidden.shape, dtype=np.float32) < hidden).astype(np.float32)
        dream = sigmoid(fired @ weights.T + visible_bias)
        dreamt_hidden = sigmoid(dream @ weights + bias)
        if sparsity is not None:
            hidden += sparsity - hidden.mean(axis=0)
        rate = learning_rate(done / steps)
        # Both phases go into one product, since passes over the weights are what costs time.
        signed = np.vstack([hidden, -dreamt_hidden]) * (rate / len(batch))
        change = np.vstack([data, dream]).T @ signed
        step(change, signed.sum(axis=0), rate * (data - dream).mean(axis=0))
        if done % 16 == 0:
            weights *= 1 - 16 * rate * _DECAY / (1 - MOMENTUM)
        advance(1)
    return Layer(weights, bias, visible_bias=visible_bias)


def momentum(parameters: Sequence[Floats]) -> Callable[..., None]:
    """A function that takes a change for each parameter, and moves them in place with momentum."""
    velocities = [np.zeros_like(parameter) for parameter in parameters]

    def step(*changes: Floats) -> None:
        for parameter, velocity, change in zip(parameters, velocities, changes, strict=True):
            velocity *= MOMENTUM
            velocity += change
            parameter += velocity

    return step


def learning_rate(progress: float) -> float:
    """Constant for the first half of the training, and then falling to nothing."""
    return _RATE * min(1.0, 2 * (1 - progress))


def batches(weights: Floats, size: int, steps: int, rng: np.random.Generator) -> Iterator[Indices]:
    """The row numbers of so many batches. An epoch has each row about as often as it weighs."""
    mass = np.cumsum(weights, dtype=np.float64)
    count = max(int(np.count_nonzero(weights)), 16 * size)  # few rows are drawn many times at once

    def epoch() -> list[Indices]:
        drawn = mass.searchsorted((np.arange(count) + rng.random()) * (mass[-1] / count))
        return np.array_split(rng.permutation(drawn), math.ceil(count / size))

    return islice(chain.from_iterable(iter(epoch, None)), steps)
