"""Supervised training of sigmoid layers under a softmax, by backpropagation and Adam."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from mofn.engine.networks.contrastive import batches
from mofn.engine.networks.network import Layer, Network
from mofn.engine.numeric import Flags, Floats

BATCH = 128
_MEAN_RATE, _SQUARE_RATE = 0.1, 0.01  # Adam's 1 - beta


def fine_tune(
    start: Network,
    rows: Floats,
    targets: Floats,
    weights: Floats,
    *,
    steps: int,
    rate: float,
    rng: np.random.Generator,
    decay: float = 0.0,
    lasso: float = 0.0,
    anchor: Network | None = None,
    free: Sequence[Flags] | None = None,
    advance: Callable[[float], None] = lambda _: None,
) -> Network:
    """Minimise the mean cross-entropy plus `decay * d^2 / 2 + lasso * |d|` for each weight.

    Args:
        targets: of shape (rows, classes).
        weights: how often each row is drawn, relative to the others.
        anchor: where each weight's distance d is measured from; by default from zero.
        free: which parameters may move, per layer and shaped like its `block_of`.
    """
    parameters = _Parameters(start)
    vector = parameters.vector
    home = np.float32(0) if anchor is None else _Parameters(anchor).vector
    movable = np.float32(1) if free is None else _joined(free)
    penalised = _joined(list(map(_is_weight, parameters.blocks))) * movable
    decays = decay * penalised
    mean, square = np.zeros_like(vector), np.zeros_like(vector)
    for step, batch in enumerate(batches(weights, BATCH, steps, rng), start=1):
        slope = parameters.gradient(rows[batch], targets[batch])
        slope += decays * (vector - home)
        slope *= movable
        mean += max(_MEAN_RATE, 1 / step) * (slope - mean)
        square += max(_SQUARE_RATE, 1 / step) * (slope * slope - square)
        reach = rate * min(1.0, step / 20, 3 * (1 - (step - 1) / steps)) / np.sqrt(square + 1e-14)
        vector -= reach * mean
        if lasso:
            # It sets in gradually, or it would silence units before they found their use.
            pull = reach * (lasso * min(1.0, 3 * step / steps)) * penalised
            vector -= np.clip(vector - home, -pull, pull)
        if step % 64 == 0:  # what fades would become denormal, and those are very slow
            for array in (vector, mean, square):
                array[np.abs(array) < 1e-15] = 0
        advance(1)
    return with_blocks(start, parameters.blocks)


def block_of(layer: Layer) -> Floats:
    """A layer's parameters, a column a unit: skip weights, the other weights, then the bias."""
    return np.vstack([*([] if layer.skip is None else [layer.skip]), layer.weights, layer.bias])


def with_blocks(network: Network, blocks: Sequence[Floats]) -> Network:
    """The network with other parameters, given per layer and shaped like its `block_of`."""
    return replace(network, layers=tuple(map(_filled, network.layers, blocks)))


class _Parameters:
    """A network's parameters as one float32 vector, so that one step moves them all."""

    def __init__(self, network: Network) -> None:
        self._network = network
        blocks = list(map(block_of, network.layers))
        self.vector = _joined(blocks)
        views = np.split(self.vector, np.cumsum([block.size for block in blocks])[:-1])
        self.blocks = [view.reshape(block.shape) for view, block in zip(views, blocks, strict=True)]
        sizes = [len(network.layers[0].weights), *(layer.size for layer in network.layers)]
        self._edges = [0, *accumulate(sizes)]

    def gradient(self, rows: Floats, targets: Floats) -> Floats:
        """Of the mean loss between the last layer and the targets."""
        edges, values = self._edges, self._forward(rows)
        delta = np.zeros((len(rows), edges[-1] - edges[1]), np.float32)  # of units, not inputs
        slopes = []
        error = (values[:, edges[-2] :] - targets) / len(rows)
        for i in range(len(self.blocks), 0, -1):
            block, units = self.blocks[i - 1], values[:, edges[i] : edges[i + 1]]
            below = edges[i] - edges[1]
            if i < len(self.blocks):
                error = delta[:, below : below + units.shape[1]] * units * (1 - units)
            slopes += [error.sum(axis=0), self._sources(values, i).T @ error]
            if reach := min(below, len(block) - 1):
                delta[:, below - reach : below] += error @ block[-1 - reach : -1].T
        return np.concatenate([slope.ravel() for slope in reversed(slopes)])

    def _forward(self, rows: Floats) -> Floats:
        """The inputs and the values of all units side by side."""
        edges = self._edges
        values = np.empty((len(rows), edges[-1]), np.float32)
        values[:, : edges[1]] = rows
        for i, (layer, block) in enumerate(zip(self._network.layers, self.blocks, strict=True), 1):
            z = self._sources(values, i) @ block[:-1] + block[-1]
            values[:, edges[i] : edges[i + 1]] = layer.activate(z.clip(-30, 30))
        return values

    def _sources(self, values: Floats, depth: int) -> Floats:
        end = self._edges[depth]
        return values[:, end - len(self.blocks[depth - 1]) + 1 : end]


def _is_weight(block: Floats) -> Flags:
    return np.asarray(np.indices(block.shape)[0] < len(block) - 1)  # the last row is the biases


def _joined(blocks: Sequence[Floats] | Sequence[Flags]) -> Floats:
    return np.concatenate([block.ravel() for block in blocks]).astype(np.float32)


def _filled(layer: Layer, block: Floats) -> Layer:
    block, skipped = block.copy(), len(block) - 1 - len(layer.weights)
    skip = None if layer.skip is None else block[:skipped]
    return replace(layer, weights=block[skipped:-1], bias=block[-1], skip=skip)
