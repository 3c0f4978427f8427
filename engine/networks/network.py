"""A dense layered network: an RBM, a deep belief network or a classifier."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, replace
from itertools import accumulate, repeat
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mofn.engine.networks.arrays import check_width
from mofn.engine.numeric import Floats, sigmoid, softmax
from mofn.kb.errors import MofnError, finite, listed, quoted
from mofn.kb.variables import Input, column_atoms

_ONE_OUTPUT = "_had_one_output"
_ACTIVATIONS: dict[str, Callable[[Floats, float], Floats]] = {
    "sigmoid": lambda z, _: sigmoid(z),
    "tanh": lambda z, _: np.tanh(z),
    "relu": lambda z, _: np.maximum(z, 0),
    "leaky_relu": lambda z, slope: np.where(z > 0, z, slope * z),
    "linear": lambda z, _: z,
    "softmax": lambda z, _: softmax(z),
}


@dataclass(frozen=True, eq=False)
class Layer:
    """Units that each compute `activation(below @ weights + bias)`.

    Args:
        weights: of shape (units below, units).
        bias: one for each unit.
        activation: the name of the function, such as "sigmoid", "relu" or "softmax".
        names: the units' names, if they have any.
        visible_bias: of the units below, if the layer was trained as an RBM.
        skip: weights from further down, of shape (inputs + units of all layers before the
            previous one, units).
        slope: of a leaky ReLU below zero.

    Raises:
        MofnError: the shapes do not fit, or a number is not finite.

    Example:
        >>> Layer([[2.0], [-2.0]], [0.5]).weights.shape
        (2, 1)
    """

    weights: Floats
    bias: Floats
    activation: str = "sigmoid"
    _: KW_ONLY
    names: tuple[str, ...] | None = None
    visible_bias: Floats | None = None
    skip: Floats | None = None
    slope: float = 0.01

    def __post_init__(self) -> None:
        if self.activation not in _ACTIVATIONS:
            raise MofnError(
                f"Unknown activation {quoted(self.activation)}; use one of {listed(_ACTIVATIONS)}."
            )
        weights = _numbers(self.weights, "weights")
        if weights.ndim != 2 or not weights.size:
            raise MofnError(f"Weights need the shape (inputs, units), not {weights.shape}.")
        below, size = weights.shape
        check_width(max(below, size))
        vars(self).update(
            weights=weights,
            bias=_vector(self.bias, size, "biases", weights),
            names=_names(self.names, size, "units"),
            slope=finite(self.slope, "A slope"),
        )
        if self.visible_bias is not None:
            visible_bias = _vector(self.visible_bias, below, "visible biases", weights)
            vars(self).update(visible_bias=visible_bias)
        if self.skip is not None:
            vars(self)["skip"] = _numbers(self.skip, "skip weights")

    def __repr__(self) -> str:
        return f"<Layer {len(self.weights)}-{self.size} {self.activation}>"

    @property
    def size(self) -> int:
        return int(self.weights.shape[1])

    def unit_inputs(self, below: list[Floats]) -> Floats:
        """Each unit's input z, given the network's inputs and the values of all lower layers."""
        z = below[-1] @ self.weights + self.bias
        return z if self.skip is None else z + np.hstack(below[:-1]) @ self.skip

    def activate(self, z: Floats) -> Floats:
        return _ACTIVATIONS[self.activation](z, self.slope)


@dataclass(frozen=True, eq=False)
class Network:
    """Layers of units over named inputs. One that ends in softmax or linear units classifies.

    Args:
        layers: the `Layer`s, from the inputs up.
        inputs: the inputs' names, if they have any; see `input_names`.
        classes: the output's values, if they are named; see `class_names`.
        output: the output's name; `class` becomes `predicted_class` if an input has taken it.
        variables: the declarations of the table that it was trained on. Their atoms, without
            `*`, are the inputs.
        softmax_visible: whether, as an RBM, it has one softmax visible unit for each of the
            `variables`, and not a binary one for each input.

    A single output unit that is linear, or that has two `classes`, gives the log-odds of the
    second class. It becomes two softmax units, the first with zero weights.

    Example:
        >>> import mofn
        >>> network = mofn.Network([mofn.Layer([[2.0], [-2.0]], [0.0])], classes=["no", "yes"])
        >>> network
        <Network 2-2 softmax>
        >>> network.forward([[1, 0]])[-1].round(2)
        array([[0.12, 0.88]])

    Raises:
        MofnError: the layers do not fit each other or the names.
    """

    layers: tuple[Layer, ...]
    _: KW_ONLY
    inputs: tuple[str, ...] | None = None
    classes: tuple[str, ...] | None = None
    output: str = "class"
    variables: tuple[Input, ...] | None = None
    softmax_visible: bool = False

    def __post_init__(self) -> None:
        *lower, top = _stacked(self.layers)
        named_pair = self.classes is not None and len(self.classes) == 2
        if top.size == 1 and (top.activation == "linear" or named_pair):
            top = _as_two_classes(top)
            vars(self).update({} if named_pair else {_ONE_OUTPUT: True})
        inputs = _names(self.inputs, len((*lower, top)[0].weights), "inputs")
        vars(self).update(
            layers=(*lower, top),
            inputs=inputs,
            classes=_names(self.classes, top.size, "classes"),
            output=str(self.output),
        )
        if self.variables is not None:
            self._adopt(tuple(self.variables))
        declared = {variable.name for variable in self.variables or ()}
        if self.output == Network.output and self.output in (declared or _stems(inputs or ())):
            vars(self)["output"] = "predicted_class"
        units = [name for layer in self.layers for name in layer.names or ()]
        _check_distinct([*self.input_names, *units] if units else [], "inputs and units")

    def __repr__(self) -> str:
        sizes = [len(self.layers[0].weights), *(layer.size for layer in self.layers)]
        activations = ", ".join(layer.activation for layer in self.layers)
        return f"<Network {'-'.join(map(str, sizes))} {activations}>"

    @property
    def input_names(self) -> tuple[str, ...]:
        return self.inputs or tuple(f"x{i}" for i in range(self.layers[0].weights.shape[0]))

    @property
    def is_classifier(self) -> bool:
        return self.layers[-1].activation in ("softmax", "linear")

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.classes or tuple(map(str, range(self.layers[-1].size)))

    @property
    def unit_names(self) -> tuple[tuple[str, ...], ...]:
        """The key that each unit has as an atom, by layer: `h1_0`, ..., then `class=0`, ..."""
        taken = _stems(self.input_names)
        taken |= {self.output, *(name for layer in self.layers for name in layer.names or ())}
        for prefix in accumulate(repeat("h")):  # h, hh, ...: the first that no other name has
            names = [
                layer.names or tuple(f"{prefix}{depth}_{i}" for i in range(layer.size))
                for depth, layer in enumerate(self.layers, start=1)
            ]
            pairs = zip(self.layers, names, strict=True)
            if all(layer.names or taken.isdisjoint(own) for layer, own in pairs):
                break
        if self.is_classifier:
            names[-1] = tuple(f"{self.output}={value}" for value in self.class_names)
        return tuple(names)

    def forward(self, inputs: ArrayLike) -> list[Floats]:
        """The values of each layer's units, for inputs of shape (rows, inputs).

        A frame that has a column for each of `input_names` is matched by name.
        """
        first = self.layers[0].weights
        if not isinstance(inputs, np.ndarray) or inputs.dtype.names:
            inputs = self._in_order(inputs)
        try:
            values: list[Floats] = [np.asarray(inputs, dtype=first.dtype)]
        except (TypeError, ValueError) as error:
            raise MofnError(f"A network's inputs must be numbers: {error}.") from None
        if values[0].shape[-1:] != first.shape[:1]:
            raise MofnError(
                f"The network has {len(first):,} inputs, but the rows have the shape "
                f"{values[0].shape}."
            )
        for layer in self.layers:
            values.append(layer.activate(layer.unit_inputs(values)))
        return values[1:]

    def _in_order(self, rows: Any) -> Any:
        from mofn.engine.data.frames import to_pandas  # pandas is slow to load

        table = to_pandas(rows)
        if table is None:
            return rows.toarray() if hasattr(rows, "toarray") else rows
        return table[list(self.input_names)] if set(table) >= set(self.input_names) else table

    def _adopt(self, variables: tuple[Input, ...]) -> None:
        columns = [atom for variable in variables for atom in column_atoms(variable)]
        atoms = _names(columns, len(self.input_names), "declared inputs")
        if self.inputs not in (None, atoms):
            raise MofnError("The names of the inputs are not the atoms of the declared variables.")
        vars(self).update(variables=variables, inputs=atoms)


def had_one_output(network: Network) -> bool:
    """Whether its two classes were made of one linear unit, which might give any number."""
    return _ONE_OUTPUT in vars(network)


def _stems(atoms: Iterable[str]) -> set[str]:
    """The names of the variables that these atoms may belong to."""
    return {atom.partition("=")[0].removesuffix(">") for atom in atoms}


def _stacked(given: Iterable[Layer]) -> tuple[Layer, ...]:
    """The layers, checked to fit each on those below."""
    layers = tuple(given) if isinstance(given, Iterable) else ()
    if not layers or not all(isinstance(layer, Layer) for layer in layers):
        raise MofnError("A network needs a list of at least one Layer.")
    skipped, below = 0, len(layers[0].weights)
    for depth, layer in enumerate(layers, start=1):
        if len(layer.weights) != below:
            raise MofnError(
                f"Layer {depth} has weights of shape {layer.weights.shape}, but {below:,} units "
                "feed it; weights are (inputs, units)."
            )
        if layer.skip is not None and (not skipped or layer.skip.shape != (skipped, layer.size)):
            raise MofnError(
                f"Layer {depth} has skip weights of shape {layer.skip.shape} for {skipped:,} "
                f"units further down and {layer.size:,} of its own."
            )
        if layer.activation == "softmax" and depth < len(layers):
            raise MofnError(f"Layer {depth} is a softmax, which only the last layer may be.")
        skipped, below = skipped + below, layer.size
    return layers


def _as_two_classes(layer: Layer) -> Layer:
    def widened(part: Floats) -> Floats:
        return np.concatenate([np.zeros_like(part), part], axis=-1)

    skip = None if layer.skip is None else widened(layer.skip)
    weights, bias = widened(layer.weights), widened(layer.bias)
    return replace(layer, weights=weights, bias=bias, skip=skip, activation="softmax", names=None)


def _numbers(values: ArrayLike, what: str) -> Floats:
    try:
        array = np.asarray(values)
    except ValueError:
        raise MofnError(f"The rows of the {what} differ in length.") from None
    if array.dtype.kind not in "biuf":
        raise MofnError(f"The {what} must be real numbers, not {array.dtype.name}.")
    if not np.isfinite(array).all():
        raise MofnError(f"The {what} hold NaN or infinity; the training may have diverged.")
    return array.astype(np.float32 if array.itemsize <= 4 else np.float64, copy=False)


def _vector(values: ArrayLike, size: int, what: str, weights: Floats) -> Floats:
    vector = _numbers(values, what)
    if vector.size != size or max(vector.shape, default=1) != size:
        raise MofnError(
            f"Weights of shape {weights.shape}, read as (inputs, units), need {size:,} {what}, "
            f"not the shape {vector.shape}."
        )
    return vector.reshape(size)


def _names(given: Iterable[object] | None, count: int, what: str) -> tuple[str, ...] | None:
    if given is None:
        return None
    names = tuple(map(str, given))
    if len(names) != count:
        raise MofnError(f"There are {len(names):,} names for the network's {count:,} {what}.")
    _check_distinct(names, what)
    return names


def _check_distinct(names: Iterable[str], what: str) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise MofnError(f"The network's {what} need distinct names: {listed(repeated)} repeats.")
