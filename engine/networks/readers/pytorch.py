"""A live PyTorch `Sequential`, read by its attributes and checked by running it."""

from functools import partial
from typing import Any

import numpy as np

from mofn.engine.networks.network import Layer, Network
from mofn.engine.networks.readers.chain import Chain, checked, finished, unsupported
from mofn.engine.networks.running import calling, run_torch
from mofn.engine.numeric import AnyArray
from mofn.kb.errors import MofnError

_ACTIVATIONS = {"Sigmoid": "sigmoid", "Tanh": "tanh", "ReLU": "relu"}
_IDLE = {"Identity", "Flatten", "Dropout", "Dropout1d", "AlphaDropout"}


def from_torch(model: Any) -> Network:
    """The network that a module computes in evaluation mode."""
    run = partial(run_torch, model)
    # Pruning and weight normalisation bring `weight` up to date only when the module runs.
    width = len(_layers(model)[0].weights)
    with calling():
        run(np.zeros((2, width)))
    return checked(finished(_layers(model)), run)


def _layers(model: Any) -> list[Layer]:
    chain = Chain()
    _add(chain, model)
    return chain.layers()


def _add(chain: Chain, module: Any) -> None:
    kind = _kind(module)
    if kind == "Sequential":
        for part in module:  # not children(), which lists a reused activation once
            _add(chain, part)
    elif kind == "Linear":
        chain.dense(_array(module.weight).T, None if module.bias is None else _array(module.bias))
    elif kind == "BatchNorm1d" and module.track_running_stats:
        chain.normalise(_array(module.running_mean), _array(module.running_var), module.eps)
        if module.affine:
            chain.rescale(_array(module.weight), _array(module.bias))
    elif kind in _ACTIVATIONS:
        chain.activate(_ACTIVATIONS[kind])
    elif kind == "LeakyReLU":
        chain.activate("leaky_relu", module.negative_slope)
    elif kind in ("Softmax", "LogSoftmax") and module.dim in (None, 1, -1):
        chain.activate("softmax")
    elif kind not in _IDLE:
        raise unsupported(f"the PyTorch layer {kind}")


def _kind(module: Any) -> str:
    """The class whose `forward` runs, which for a subclass may be one of torch's own."""
    owner = next(cls for cls in type(module).__mro__ if "forward" in vars(cls))
    if not owner.__module__.startswith("torch.nn."):
        raise MofnError(
            f"mofn cannot see what {owner.__name__}.forward computes. To have its weights read, "
            "put its layers in a torch.nn.Sequential."
        )
    return (type(module) if owner.__name__.startswith("_") else owner).__name__


def _array(tensor: Any) -> AnyArray:
    try:
        tensor = tensor.detach().cpu()
        array: AnyArray = (tensor if tensor.element_size() == 8 else tensor.float()).numpy()
    except (RuntimeError, TypeError, ValueError) as error:
        raise MofnError(f"The model's weights cannot be read yet: {error}") from error
    return array.copy()  # the model may go on training
