"""Named arrays that do not say how they connect: safetensors, .npy files, a `state_dict`.

Names pair each matrix with its biases; shapes settle the orientation and the order. What
neither settles is asked for, never guessed.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise, permutations

import numpy as np

from mofn.engine.networks.arrays import Allowance, decoding, library
from mofn.engine.networks.network import Layer, Network
from mofn.engine.networks.readers.chain import finished, unsupported
from mofn.engine.numeric import AnyArray
from mofn.kb.errors import MofnError, listed, quoted

ORIENTATIONS = ("in-out", "out-in")

_WEIGHTS = {"w", "weight", "weights", "kernel", "coef", "coefs", "components"}
_VISIBLE = {"a", "v", "vb", "bv", "vis", "visible", "vbias", "visbias", "visbiases"}
_BIAS = {"b", "hb", "bh", "bias", "biases", "hbias", "hidbias", "hidbiases"}
_BIAS |= {"intercept", "intercepts"}
_ROLES = _WEIGHTS | _VISIBLE | _BIAS | {"h", "hid", "hidden"}
_MOST_NAME_PATTERNS = 6
_TENSOR_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", "I64": "<i8"}


@dataclass
class _Part:
    """One matrix, in the file's orientation, with the biases that are named like it."""

    name: str
    weights: AnyArray
    bias: AnyArray | None = None
    visible_bias: AnyArray | None = None

    def matrix(self, orientation: str) -> AnyArray:
        return self.weights if orientation == "in-out" else self.weights.T

    def fits(self, orientation: str) -> bool:
        sides = zip((self.visible_bias, self.bias), self.matrix(orientation).shape, strict=True)
        return all(bias is None or bias.size == size for bias, size in sides)

    def layer(self, orientation: str) -> Layer:
        weights = self.matrix(orientation)
        bias = np.zeros(weights.shape[1], np.float32) if self.bias is None else self.bias
        return Layer(weights, bias, visible_bias=self.visible_bias)


def from_loose_arrays(
    arrays: Mapping[str, AnyArray], activation: str | None, orientation: str | None
) -> Network:
    parts = _parts(_named(arrays))
    readings = list(_readings(parts, [orientation] if orientation else ORIENTATIONS))
    shapes = ", ".join(f"{quoted(part.name)} {part.weights.shape}" for part in parts[:8])
    if not readings:
        advice = f" They were read as {orientation}; try without orientation= (--orientation)."
        raise MofnError(
            f"Its weights do not fit their biases and each other: {shapes}."
            + (advice if orientation else "")
        )
    if len({way for _, way in readings}) > 1:
        raise MofnError(
            "Its shapes do not show which way its weights lie. Give orientation= (--orientation): "
            "in-out for (inputs, units), or out-in for PyTorch's (units, inputs)."
        )
    if len(readings) > 1:
        raise MofnError(f"Its layers fit in several orders; number them in their names: {shapes}.")
    order, way = readings[0]
    return finished(activated([part.layer(way) for part in order], activation))


def activated(layers: Sequence[Layer], activation: str | None) -> list[Layer]:
    """Give layers the activations that the user names. RBMs need none: they are sigmoid."""
    if activation is None:
        if all(layer.visible_bias is not None for layer in layers):
            return list(layers)
        raise MofnError(
            "It does not record its activations. Give the hidden units' as activation= "
            "(--activation): sigmoid, tanh, relu or leaky_relu, and the last layer gives the "
            f"classes; or name all {len(layers)}, with commas."
        )
    names = [name.strip() for name in activation.lower().replace("-", "_").split(",")]
    if len(names) == 1 and len(layers) > 1:
        is_rbm = layers[-1].visible_bias is not None
        names = names * (len(layers) - 1) + [names[0] if is_rbm else "linear"]
    if len(names) != len(layers):
        raise MofnError(
            f"activation= (--activation) names {len(names)} activations for {len(layers)} layers."
        )
    return list(map(_with_activation, layers, names))


def read_safetensors(data: bytes) -> dict[str, AnyArray]:
    safetensors, allowance = library("safetensors", "safetensors"), Allowance()
    arrays = {}
    with decoding("a safetensors file"):
        for name, tensor in safetensors.deserialize(data):
            if tensor["dtype"] not in _TENSOR_TYPES:
                raise unsupported(f"{quoted(name)}, of type {tensor['dtype']}")
            allowance.spend(tensor["shape"])
            array = np.frombuffer(tensor["data"], _TENSOR_TYPES[tensor["dtype"]])
            if tensor["dtype"] == "BF16":  # the upper half of a float32; NumPy has no such type
                array = (array.astype(np.uint32) << 16).view(np.float32)
            arrays[name] = array.reshape(tensor["shape"])
    return arrays


def _with_activation(layer: Layer, text: str) -> Layer:
    name, _, slope = text.partition(":")
    try:
        return replace(layer, activation=name, slope=float(slope or layer.slope))
    except ValueError:
        raise MofnError(f"Write a slope as in leaky_relu:0.2, not {quoted(text)}.") from None


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|[0-9]+", name.lower())


def _layer_key(name: str) -> tuple[str, ...]:
    """What names an array's layer, such that `dense` sorts before `dense_2` and `dense_10`."""
    words = (word for word in _words(name) if word not in _ROLES)
    return tuple(word.zfill(20) if word.isdigit() else word for word in words)


def _named(arrays: Mapping[str, AnyArray]) -> Mapping[str, AnyArray]:
    """Names for those of `numpy.savez(path, *weights)`: the n-th vector is the n-th bias."""
    in_order = [arrays[name] for i in range(len(arrays)) if (name := f"arr_{i}") in arrays]
    weights = {f"W{i}": w for i, w in enumerate(a for a in in_order if a.ndim == 2)}
    biases = {f"b{i}": b for i, b in enumerate(a for a in in_order if a.ndim == 1)}
    return weights | biases if len(weights) == len(biases) == len(arrays) / 2 else arrays


def _parts(arrays: Mapping[str, AnyArray]) -> list[_Part]:
    """The matrices in the natural order of their names, each with its biases."""
    parts: dict[tuple[str, ...], _Part] = {}
    vectors = []
    for name in sorted(arrays, key=_layer_key):
        array, words, key = arrays[name], set(_words(name)), _layer_key(name)
        is_bias = words & (_BIAS | _VISIBLE) and not words & _WEIGHTS
        if is_bias and array.squeeze().ndim <= 1:
            vectors.append((name, key, "visible_bias" if words & _VISIBLE else "bias"))
        elif array.ndim == 2 and key not in parts:
            parts[key] = _Part(name, array)
        else:
            raise unsupported(f"the array {quoted(name)} of shape {array.shape}")
    for name, key, role in vectors:
        if key not in parts or getattr(parts[key], role) is not None:
            raise MofnError(
                f"The biases {quoted(name)} belong to none of its weights; name the arrays "
                "W0, b0, W1, b1, ..."
            )
        setattr(parts[key], role, arrays[name])
    if not parts:
        raise MofnError("It holds no weights.")
    return list(parts.values())


def _readings(parts: list[_Part], ways: Sequence[str]) -> Iterator[tuple[list[_Part], str]]:
    """Each order and orientation in which the shapes fit. Numbered names keep their order."""
    numbered: dict[str, list[_Part]] = {}
    for part in parts:
        numbered.setdefault(re.sub(r"[\W_]*[0-9]+", "", part.name), []).append(part)
    if len(numbered) > _MOST_NAME_PATTERNS:
        raise MofnError(
            f"Number its layers in their names, to show their order: {listed(numbered)}."
        )
    for way in (way for way in ways if all(part.fits(way) for part in parts)):
        for groups in permutations(numbered.values()):
            order = list(chain.from_iterable(groups))
            if all(a.matrix(way).shape[1] == len(b.matrix(way)) for a, b in pairwise(order)):
                yield order, way
