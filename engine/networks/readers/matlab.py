"""MATLAB files with the variables of Hinton and Salakhutdinov's deep belief network code."""

import io
import re
import warnings
import zlib
from collections.abc import Mapping
from importlib import import_module
from itertools import count, takewhile

from mofn.engine.networks.arrays import Allowance, decoding, library
from mofn.engine.networks.network import Layer, Network
from mofn.engine.networks.readers.keras import read_dataset
from mofn.engine.networks.readers.loose import activated
from mofn.engine.numeric import AnyArray
from mofn.kb.errors import MofnError, MofnWarning

# Weights, hidden biases and visible biases, from the bottom up.
_RBMS = (
    ("vishid", "hidrecbiases", "visbiases"),
    ("hidpen", "penrecbiases", "hidgenbiases"),
    ("hidpen2", "penrecbiases2", "hidgenbiases2"),
)
_KNOWN = re.compile("|".join([r"w\d+|w_class|hidbiases|hidtop", *(n for r in _RBMS for n in r)]))
_HEADER_BYTES = 128
_COMPRESSED = 15


def read_mat(data: bytes, allowance: Allowance) -> dict[str, AnyArray]:
    """The variables of a .mat file that belong to Hinton's layout."""
    scipy_io = import_module("scipy.io")  # its stubs allow only paths, though it reads files too
    with decoding("a MATLAB file"):
        if data.startswith(b"MATLAB 7.3"):  # HDF5, with the axes reversed
            with library("h5py", "keras").File(io.BytesIO(data)) as file:
                names = filter(_KNOWN.fullmatch, file)
                return {name: read_dataset(file, name, allowance).T for name in names}
        _spend_unpacked_size(data, allowance)
        wanted = [
            name
            for name, _, kind in scipy_io.whosmat(io.BytesIO(data))
            if _KNOWN.fullmatch(name) and kind in ("double", "single")
        ]
        variables = scipy_io.loadmat(io.BytesIO(data), variable_names=wanted)
        return {name: variables[name] for name in wanted}


def from_matlab(variables: Mapping[str, AnyArray], activation: str | None) -> Network:
    """The stack of RBMs if there is one, else the fine-tuned network `w1`, `w2`, ..."""
    if any(weights in variables for weights, _, _ in _RBMS):
        if left := [name for name in ("hidtop", "w1") if name in variables]:
            message = f"The stack of sigmoid RBMs was read, and not {' or '.join(left)}."
            message += " To read w1, w2, ..., give a file that has only them." * ("w1" in left)
            warnings.warn(message, MofnWarning, stacklevel=2)
        return Network(tuple(_rbms(variables)))
    names = list(takewhile(variables.__contains__, (f"w{i}" for i in count(1))))
    if not names:
        raise MofnError(
            "It has none of the variables of Hinton's layout: vishid, hidpen, hidpen2, or "
            "w1, w2, ..., w_class."
        )
    layers = [_with_bias_row(variables, name) for name in names]
    if "w_class" not in variables:
        return Network(tuple(activated(layers, activation)))
    return Network((*layers, _with_bias_row(variables, "w_class", "softmax")))


def _rbms(variables: Mapping[str, AnyArray]) -> list[Layer]:
    layers = []
    for weights, bias, visible_bias in (rbm for rbm in _RBMS if rbm[0] in variables):
        if bias not in variables and weights == "vishid" and "hidbiases" in variables:
            bias = "hidbiases"  # its name while the RBM trains
        if bias not in variables:
            raise MofnError(f"It has the weights {weights} without their biases {bias}.")
        visible = variables.get(visible_bias)
        layers.append(Layer(variables[weights], variables[bias], visible_bias=visible))
    return layers


def _with_bias_row(
    variables: Mapping[str, AnyArray], name: str, activation: str = "sigmoid"
) -> Layer:
    if variables[name].ndim != 2 or len(variables[name]) < 2:
        raise MofnError(f"{name} needs a row for each input and a last row of biases.")
    return Layer(variables[name][:-1], variables[name][-1], activation)


def _spend_unpacked_size(data: bytes, allowance: Allowance) -> None:
    """Measure the variables a piece at a time, since SciPy would unpack each one whole."""
    little = data[_HEADER_BYTES - 2 : _HEADER_BYTES] == b"IM"
    stream = io.BytesIO(data[_HEADER_BYTES:])
    while tag := stream.read(8):
        kind, size = (int.from_bytes(n, "little" if little else "big") for n in (tag[:4], tag[4:]))
        packed = stream.read(min(size, len(data)))
        unpacker = zlib.decompressobj()
        while kind == _COMPRESSED and packed and not unpacker.eof:
            allowance.spend([len(unpacker.decompress(packed, 2**22)) // 8])
            packed = unpacker.unconsumed_tail
