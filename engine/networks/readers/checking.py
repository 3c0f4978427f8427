"""The check against misreading: weights are believed only if they answer as the model does."""

from collections.abc import Callable

import numpy as np

from mofn.engine.networks.network import Network
from mofn.engine.networks.running import calling
from mofn.engine.numeric import AnyArray, Floats, sigmoid
from mofn.kb.errors import MofnError

PROBES = 48
TOLERANCE = 0.01  # leaves room for a model that runs in half precision


def probe_rows(network: Network) -> Floats:
    """Random inputs of three sizes, since saturated units would hide a difference.

    A third are small, a third standard normal, and a third scaled to the first layer's weights
    and centred where its units turn.
    """
    first = network.layers[0]
    rows = np.random.default_rng(0).normal(size=(3, PROBES // 3, len(first.weights)))
    norms = np.linalg.norm(first.weights, axis=1)
    scales = 1 / np.where(norms > 1e-9, norms, 1)
    some = slice(PROBES)  # of the units, so that a wide layer costs little
    centre = np.linalg.lstsq(first.weights.T[some] * scales, -first.bias[some], rcond=0.01)[0]
    spread = np.sqrt(first.size / len(norms))
    return np.vstack([rows[0] / 10, rows[1], (centre + spread * rows[2]) * scales])


def agrees(network: Network, inputs: Floats, outputs: AnyArray) -> bool:
    """Whether a model's outputs are the network's, as they are or as logarithms or log-odds."""
    theirs = outputs.reshape(len(inputs), -1).astype(np.float64)
    ours = network.forward(inputs)[-1]
    readings = [theirs]
    if (ours.shape[1], theirs.shape[1]) == (2, 1):
        ours, readings = ours[:, 1:], [theirs, sigmoid(theirs)]
    elif network.layers[-1].activation == "softmax":
        readings.append(np.exp(np.minimum(theirs, 1)))
    slack = TOLERANCE * np.maximum(np.abs(ours).max(axis=1, keepdims=True), 1)
    return ours.shape == theirs.shape and any((abs(r - ours) <= slack).all() for r in readings)


def checked(
    network: Network, run: Callable[[Floats], AnyArray], rows: Floats | None = None
) -> Network:
    """The network, if `run` gives its outputs on `rows`, which are random ones by default."""
    rows = probe_rows(network) if rows is None else rows
    with calling():
        outputs = run(rows)
    if not agrees(network, rows, outputs):
        raise MofnError(
            "The model's own answers differ from those of its dense layers, so it computes "
            "something more, and mofn cannot read it as a network."
        )
    return network
