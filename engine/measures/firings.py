"""Whether rules, read hard, fire on the rows on which their units do."""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mofn.engine.data.rows import Rows, Undeclared
from mofn.engine.inference.batch import infer_rows
from mofn.engine.inference.options import Options
from mofn.engine.networks.network import Network
from mofn.engine.networks.units import unit_inputs
from mofn.engine.numeric import Floats, impute_mean
from mofn.kb.base import KnowledgeBase

CHUNK = 10_000

# On how many rows both a unit and its rule fire, the unit does and the rule does; and of how many.
Firings = NDArray[np.int64]


def firing_rates(firings: Firings) -> dict[str, float]:
    """Most units are mostly off, so agreement alone flatters. A share of nothing is NaN."""
    both, unit, rule, rows = firings.tolist()
    return {
        "agreement": (rows - unit - rule + 2 * both) / rows,
        "missed_firings": (unit - both) / (unit or math.nan),
        "false_firings": (rule - both) / (rule or math.nan),
    }


def as_rows(kb: KnowledgeBase, network: Network, inputs: Floats) -> Rows:
    """A network's input matrix as rows for a base, which may see some columns through cuts."""
    names = network.input_names
    return inputs if kb.inputs == names else pd.DataFrame(inputs, columns=list(names))


def unit_firings(kb: KnowledgeBase, network: Network, inputs: Floats) -> dict[str, Firings]:
    """The firings of each head that is a unit of the network, with the rules run from the inputs.

    Where gaps or fractions leave a rule undecided, it fires if it more likely does than not.
    """
    names = [name for layer in network.unit_names for name in layer]
    keys = {rule.key for rule in kb.rules}
    ruled = [index for index, name in enumerate(names) if name in keys]
    heads, whole = [names[index] for index in ruled], impute_mean(inputs)
    counts = np.zeros((3, len(heads)), np.int64)
    for start in range(0, len(inputs) if heads else 0, CHUNK):
        rows = slice(start, start + CHUNK)
        units = _firing(network, whole[rows]).take(ruled, axis=1)
        given = as_rows(kb, network, inputs[rows])
        found = infer_rows(kb, given, Options("layered", True), Undeclared(), atoms=heads)
        rules = found.to_numpy() > 0.5
        counts += [np.count_nonzero(fired, axis=0) for fired in (units & rules, units, rules)]
    return {head: np.append(own, len(inputs)) for head, own in zip(heads, counts.T, strict=True)}


def _firing(network: Network, inputs: Floats) -> NDArray[np.bool_]:
    layers = unit_inputs(network, inputs)
    fired = [z > 0 for z in layers]
    if network.is_classifier:
        fired[-1] = layers[-1].argmax(axis=1)[:, None] == np.arange(layers[-1].shape[1])
    return np.hstack(fired)
