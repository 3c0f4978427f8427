"""Keras models: live, as HDF5, or as a .keras archive.

A file is never run, since loading it in Keras could run code. So nothing checks its reading, and
a layer is accepted only if every one of its settings is known.
"""

import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any, NamedTuple

import numpy as np

from mofn.engine.networks.arrays import (
    MAX_DESCRIPTION_BYTES,
    Allowance,
    decoding,
    library,
    open_member,
    read_json,
)
from mofn.engine.networks.network import Network
from mofn.engine.networks.readers.chain import (
    Chain,
    RegressionError,
    checked,
    finished,
    unsupported,
)
from mofn.engine.networks.running import run_keras
from mofn.engine.numeric import AnyArray
from mofn.kb.errors import MofnError, quoted

ARCHIVE_WEIGHTS = "model.weights.h5"

_IDLE = {"InputLayer", "Dropout", "AlphaDropout", "GaussianDropout", "GaussianNoise"}
_LEAKY_SLOPE = 0.2  # of the activation function; the layers record their own
_NORMALISATION_EPSILON = 1e-7

_MODELS = {"Sequential", "Functional", "Model"}
# Settings that `_add` reads, and then those that do not bear on what a trained layer computes.
_KNOWN_SETTING = re.compile(
    "activation|use_bias|axis|epsilon|center|scale|offset|mean|variance|negative_slope|alpha"
    "|data_format|batch_shape|batch_input_shape|dtype"
    "|name|trainable|units|input_dim|input_shape|momentum|synchronized|renorm.*|lora_.*|autocast"
    "|.*_(initializer|regularizer|constraint)"
)
_REGRESSION_LOSS = re.compile(r"(?i)\b(ms[el]e?|map?e)\b|mean_?(squared|absolute)|huber|log_?cosh")

Config = dict[str, Any]


class _Place(NamedTuple):
    """A layer within its model: its name, its class, and how many of that class come before it."""

    name: str
    kind: str
    rank: int


Route = tuple[_Place, ...]  # through the nested models, to a layer


def from_keras_model(model: Any) -> Network:
    """The network of a live model, checked by running it."""

    def weights(route: Route) -> list[AnyArray]:
        layer = model
        for place in route:
            layer = layer.get_layer(place.name)
        return list(layer.get_weights())

    with decoding("a Keras model that describes its layers"):
        network = _network(json.loads(model.to_json()), weights, getattr(model, "loss", None))
    return checked(network, partial(run_keras, model))


def from_keras_hdf5(file: IO[bytes]) -> Network:
    h5py, allowance = library("h5py", "keras"), Allowance()

    def weights(route: Route) -> list[AnyArray]:
        group = f"model_weights/{route[0].name}"
        listed = _entry(model, group).attrs["weight_names"]
        names = [name.decode() if isinstance(name, bytes) else name for name in listed]
        if len(route) > 1:  # a nested model lists the weights of all its layers together
            names = [name for name in names if name.split("/")[-2:-1] == [route[-1].name]]
        return [read_dataset(model, f"{group}/{name}", allowance) for name in names]

    with decoding("a Keras HDF5 file"), h5py.File(file) as model:
        if "model_config" not in model.attrs:
            raise MofnError(
                "It does not describe a Keras model; save the whole model with model.save, "
                "not only its weights."
            )
        loss = read_json(model.attrs.get("training_config", "{}")).get("loss")
        return _network(read_json(model.attrs["model_config"]), weights, loss)


def from_keras_archive(archive: zipfile.ZipFile) -> Network:
    h5py, allowance = library("h5py", "keras"), Allowance()

    def member(name: str, most: int) -> bytes:
        with open_member(archive, archive.getinfo(name)) as stream:
            return stream.read(most)

    def weights(route: Route) -> list[AnyArray]:
        path = ""
        for place in route:
            path += _archived(file, path, place) + "/"
        count = len(_entry(file, f"{path}vars"))
        return [read_dataset(file, f"{path}vars/{i}", allowance) for i in range(count)]

    size = archive.getinfo(ARCHIVE_WEIGHTS).file_size
    Allowance().spend([size // 8])
    with decoding("a .keras file"), h5py.File(io.BytesIO(member(ARCHIVE_WEIGHTS, size))) as file:
        model = read_json(member("config.json", MAX_DESCRIPTION_BYTES + 1))
        return _network(model, weights, (model.get("compile_config") or {}).get("loss"))


def is_regression_loss(loss: object) -> bool:
    return bool(_REGRESSION_LOSS.search(str(loss)))


def _archived(file: Any, path: str, place: _Place) -> str:
    """A layer's group, which is filed under its class and a rising number, not under its name.

    TensorFlow 2.13 has another folder than later versions, and skips numbers.
    """
    model = _entry(file, path.rstrip("/")) if path else file
    folder = "layers" if "layers" in model else "_layer_checkpoint_dependencies"
    stem = re.sub("(?<=[a-z])(?=[A-Z])", "_", place.kind).lower()
    names = [name for name in _entry(model, folder) if re.fullmatch(rf"{stem}(_\d+)?", name)]
    return f"{folder}/{sorted(names, key=lambda name: (len(name), name))[place.rank]}"


def _network(model: Config, weights: Callable[[Route], list[AnyArray]], loss: object) -> Network:
    chain = Chain()
    for route, config in _layers(model):
        kind = route[-1].kind
        has_weights = kind in ("Dense", "BatchNormalization", "Normalization")
        _add(chain, kind, config, weights(route) if has_weights else [])
    layers = chain.layers()
    if (layers[-1].size, layers[-1].activation) == (1, "linear") and is_regression_loss(loss):
        raise RegressionError(Network(tuple(layers)))
    return finished(layers)


def read_dataset(file: Any, path: str, allowance: Allowance) -> AnyArray:
    """An array of an HDF5 file, which must lie in that file and fit the allowance."""
    dataset = _entry(file, path)
    if dataset.is_virtual or dataset.external:
        raise MofnError(f"Its array {quoted(path)} points to another file, which is not followed.")
    allowance.spend(np.maximum(dataset.shape, dataset.chunks or 0), dataset.dtype.itemsize)
    return np.asarray(dataset)


def _entry(group: Any, path: str) -> Any:
    for name in path.split("/"):
        if type(group.get(name, getlink=True)).__name__ in ("SoftLink", "ExternalLink"):
            raise MofnError(f"Its entry {quoted(path)} is a link, which is not followed.")
        group = group[name]
    return group


def _layers(model: Config, outer: Route = ()) -> Iterator[tuple[Route, Config]]:
    """Each layer and its settings, checked to form one sequence, with nested models laid flat."""
    config = model["config"]
    if not isinstance(config, list) and "layers" not in config:
        raise unsupported(f"the subclassed Keras model {quoted(model['class_name'])}")
    if isinstance(config, dict) and len(re.findall(r"\['", str(config.get("output_layers")))) > 1:
        raise unsupported("a Keras model with several outputs")
    previous = None
    seen: Counter[str] = Counter()
    for layer in config if isinstance(config, list) else config["layers"]:
        kind, name = layer["class_name"], layer["config"]["name"]
        described = f"the Keras layer {quoted(name)} ({kind})"
        calls = layer.get("inbound_nodes")
        if calls is not None and previous is not None:
            if len(calls) != 1 or json.dumps(previous) not in json.dumps(calls):
                raise unsupported(f"{described}, which is on a branch")
            if kind not in _IDLE and '"training": true' in json.dumps(calls):
                raise unsupported(f"{described}, which always runs as in training")
        if "keras" not in (layer.get("module") or "keras"):
            raise unsupported(f"{described}, which is not Keras's own")
        route = (*outer, _Place(name, kind, seen[kind]))
        previous, seen[kind] = name, seen[kind] + 1
        yield from _layers(layer, route) if kind in _MODELS else [(route, layer["config"])]


def _check_settings(kind: str, config: Config) -> None:
    for key, value in config.items():
        is_set = value is not None if key == "max_value" else bool(value)
        is_unknown = is_set and not _KNOWN_SETTING.fullmatch(key)
        is_quantised = key == "dtype" and re.search("int[48]_|float8|Quantized", str(value))
        by_other_axis = kind == "Softmax" and key == "axis" and value not in (1, -1, [1], [-1])
        if is_unknown or is_quantised or by_other_axis or value == "channels_first":
            raise unsupported(
                f"the Keras layer {quoted(config['name'])} ({kind}) with {key}={quoted(value)}"
            )


def _add(chain: Chain, kind: str, config: Config, weights: list[AnyArray]) -> None:
    if shape := config.get("batch_shape") or config.get("batch_input_shape"):
        chain.row_shape = chain.row_shape or shape[1:]
    if kind in _IDLE:
        return
    if kind == "Dense" and len(weights) == 1 + config["use_bias"]:
        chain.dense(*weights)
        _activate(chain, config["activation"])
    elif kind == "Activation":
        _activate(chain, config["activation"])
    elif kind == "Softmax":
        chain.activate("softmax")
    elif kind in ("ReLU", "LeakyReLU"):
        slope = float(config.get("negative_slope") or config.get("alpha") or 0)
        chain.activate("leaky_relu" if slope else "relu", slope)
    elif kind == "BatchNormalization":
        count = config["scale"] + config["center"]  # renorm adds weights that only training uses
        learnt, (mean, variance) = weights[:count], weights[count : count + 2]
        chain.normalise(mean, variance, config["epsilon"])
        chain.rescale(learnt[0] if config["scale"] else 1, learnt[-1] if config["center"] else 0)
    elif kind == "Normalization":
        mean, variance = weights[:2] or (np.array(config[key]) for key in ("mean", "variance"))
        chain.normalise(mean, np.maximum(variance, _NORMALISATION_EPSILON**2), 0)
    elif kind == "Rescaling":
        chain.rescale(config["scale"], config["offset"])
    elif kind != "Flatten":
        raise unsupported(f"the Keras layer {quoted(config['name'])} ({kind})")
    _check_settings(kind, config)


def _activate(chain: Chain, activation: str | Config) -> None:
    if isinstance(activation, dict) and isinstance(activation["config"], dict):
        _add(chain, activation["class_name"], activation["config"], [])  # a layer as a function
    elif isinstance(activation, dict):
        raise unsupported(f"the activation {quoted(activation['config'])}")
    elif activation == "leaky_relu":
        chain.activate(activation, _LEAKY_SLOPE)
    elif activation in ("linear", "sigmoid", "tanh", "relu", "softmax", "log_softmax"):
        chain.activate(activation.removeprefix("log_"))
    else:
        raise unsupported(f"the activation {quoted(activation)}")
