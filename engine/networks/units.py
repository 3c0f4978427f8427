"""A network seen as yes/no units over named atoms, and the rule that stands for one unit."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from mofn.engine.networks.network import Layer, Network
from mofn.engine.numeric import AnyArray, Array, Floats, rounded
from mofn.kb.formula import FALSE, TRUE, Literal, plainest
from mofn.kb.statements import Rule

LEAST_CONFIDENCE, MOST_CONFIDENCE = 1e-12, 1e12


@dataclass(frozen=True)
class Units:
    """One layer: unit j has the input `bias[j] + atoms @ weights[:, j]`, and fires above 0."""

    names: tuple[str, ...]
    sources: tuple[str, ...]
    weights: Array
    bias: Array
    competing: bool  # the values of an output, of which the one with the top input fires


def yes_no_layers(network: Network, rows: Floats | None) -> list[Units]:
    """Each layer with weights from atoms that are 0 or 1.

    That is exact for sigmoid and tanh units. Any other unit is taken to have its mean value on
    `rows` (complete ones) where it fires, and where it does not.
    """
    names = [network.input_names, *network.unit_names]
    levels = [np.array([[0.0], [1.0]]).repeat(len(names[0]), axis=1)]
    exact = all(map(is_two_valued, network.layers[:-1]))
    values = [] if exact or rows is None else network.forward(rows)
    layers = []
    for depth, layer in enumerate(network.layers, start=1):
        below = slice(depth - 1 if layer.skip is None else 0, depth)
        weights = layer.weights if layer.skip is None else np.vstack([layer.skip, layer.weights])
        off, on = np.hstack(levels[below])
        gain = _log_odds_gain(layer)
        sources = tuple(chain.from_iterable(names[below]))
        weights, bias = gain * (on - off)[:, None] * weights, gain * (layer.bias + off @ weights)
        competing = network.is_classifier and depth == len(network.layers)
        layers.append(Units(names[depth], sources, weights, bias, competing))
        levels.append(_levels(layer, values[depth - 1] if values else None))
    return layers


def _log_odds_gain(layer: Layer) -> float:
    """What turns a unit's input into log-odds: tanh(z) is 2 sigmoid(2z) - 1."""
    return 2.0 if layer.activation == "tanh" else 1.0


def is_two_valued(layer: Layer) -> bool:
    """Whether a layer's units saturate on both sides, so that each is a probability."""
    return layer.activation in ("sigmoid", "tanh")


def unit_inputs(network: Network, rows: Floats) -> list[Floats]:
    """Each unit's input on complete rows, by layer, as log-odds."""
    values, inputs = [rows], []
    for layer in network.layers:
        z = layer.unit_inputs(values)
        inputs.append(z * _log_odds_gain(layer))
        if layer is not network.layers[-1]:
            values.append(layer.activate(z))
    return inputs


def unit_rule(
    head: str, sources: Iterable[str], counts: AnyArray, m: int, confidence: float
) -> Rule:
    """The rule that counts these atoms; a negative count is that of the negated atom."""
    members = list(map(Literal, sources, (counts > 0).tolist()))
    body = plainest(m, members, np.abs(counts).astype(int).tolist())
    return Rule(head, body, _readable(confidence))


def constant_rule(head: str, z: float) -> Rule:
    """The rule of a unit whose input is always about z."""
    return Rule(head, TRUE if z > 0 else FALSE, _readable(max(2 * abs(z), 1e-3)))


def _readable(confidence: float) -> float:
    return rounded(min(max(confidence, LEAST_CONFIDENCE), MOST_CONFIDENCE))


def _levels(layer: Layer, values: Floats | None) -> Array:
    """Each unit's value when it is off (first row) and on (second row)."""
    if is_two_valued(layer) or values is None:
        off = -1.0 if layer.activation == "tanh" else 0.0
        return np.array([[off], [1.0]]).repeat(layer.size, axis=1)
    sides = np.array([values <= 0, values > 0])
    return np.asarray((values * sides).sum(axis=1) / np.maximum(sides.sum(axis=1), 1))
