"""Operations in sequence, folded into layers: what PyTorch, ONNX and Keras models come down to.

The weights are believed only if they answer as the model does.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mofn.engine.networks.arrays import Allowance
from mofn.engine.networks.network import Layer, Network
from mofn.engine.networks.running import calling
from mofn.engine.numeric import AnyArray, Floats, sigmoid
from mofn.kb.errors import MofnError, MofnWarning

PROBES = 48
TOLERANCE = 0.01  # leaves room for a model that runs in half precision


class OneOutputWarning(MofnWarning):
    """One linear output was taken for log-odds, without rows on which to see whether it is."""


class RegressionError(MofnError):
    """The network predicts a number, which its layers give as the log-odds of two classes."""

    def __init__(self, network: Network) -> None:
        super().__init__("It is a regression model, which only extract and score can take.")
        self.network = network


class Chain:
    """Everything affine between two activations becomes one layer's weights and bias."""

    def __init__(self) -> None:
        self.row_shape: Sequence[int | None] = ()  # of the model's input, as far as it is known
        self._layers: list[Layer] = []
        self._open: Layer | None = None  # a dense step that has no activation yet
        self._rescalings: list[tuple[AnyArray, AnyArray]] = []  # that wait for a dense step

    @property
    def has_units(self) -> bool:
        return bool(self._layers) or self._open is not None

    def dense(self, weights: AnyArray, bias: AnyArray | None = None) -> None:
        """Add `x @ weights + bias`."""
        layer = Layer(weights, np.zeros(weights.shape[1:], np.float32) if bias is None else bias)
        weights, bias = layer.weights, layer.bias
        while self._rescalings:
            scale, shift = (_each(part, len(weights)) for part in self._rescalings.pop())
            weights, bias = scale[:, None] * weights, shift @ weights + bias
        if self._open is not None:
            Network((self._open, layer))  # checks that the shapes fit
            Allowance().spend((len(self._open.weights), layer.size))
            weights, bias = self._open.weights @ weights, self._open.bias @ weights + bias
        self._open = Layer(weights, bias, "linear")

    def rescale(self, scale: AnyArray | float = 1.0, shift: AnyArray | float = 0.0) -> None:
        """Add `x * scale + shift`."""
        factor, term = (np.float32(p) if isinstance(p, float | int) else p for p in (scale, shift))
        if self._open is None:
            self._rescalings.append((np.asarray(factor), np.asarray(term)))
        else:
            factor, term = (_each(np.asarray(part), self._open.size) for part in (factor, term))
            weights, bias = self._open.weights * factor, self._open.bias * factor + term
            self._open = Layer(weights, bias, "linear")

    def normalise(self, mean: AnyArray, variance: AnyArray, epsilon: float) -> None:
        """Add batch normalisation as it runs after training, without its own scale and shift."""
        self.rescale(shift=-mean)
        self.rescale(1 / np.sqrt(variance + epsilon))

    def activate(self, activation: str, slope: float = Layer.slope) -> None:
        if activation == "linear":
            return
        if self._open is None:
            raise unsupported(f"{activation} that does not follow a dense layer")
        self._layers.append(replace(self._open, activation=activation, slope=slope))
        self._open = None

    def layers(self) -> list[Layer]:
        if self._rescalings and self._layers:
            raise unsupported("scaling after the last activation")
        if not self.has_units:
            raise MofnError("It has no dense layer.")
        layers = self._layers if self._open is None else [*self._layers, self._open]
        if math.prod(length or 0 for length in self.row_shape) > len(layers[0].weights):
            raise unsupported("a dense layer that runs over only one axis of its input")
        return layers


def finished(layers: Sequence[Layer], classes: tuple[str, ...] | None = None) -> Network:
    """The network of another library's layers, where one output unit means two classes."""
    top = layers[-1]
    if top.size == 1 and top.activation == "linear" and classes is None:
        message = "The network's one linear output is read as the log-odds of class 1."
        warnings.warn(message, OneOutputWarning, stacklevel=2)
    if top.size == 1 and top.activation == "sigmoid" and top.visible_bias is None:
        classes = classes or ("0", "1")
    return Network(tuple(layers), classes=classes)


def unsupported(what: str) -> MofnError:
    return MofnError(
        f"mofn cannot read {what}. It reads dense layers in sequence, with sigmoid, tanh, ReLU "
        "or leaky ReLU units."
    )


def _each(part: AnyArray, size: int) -> AnyArray:
    """One number for each unit."""
    if part.size not in (1, size):
        raise unsupported(f"a scaling of {size:,} units by an array of shape {part.shape}")
    return np.broadcast_to(part.ravel(), size)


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
