"""Any file or live model as a `Network`. A file's format is told from its first bytes."""

import io
import os
import warnings
import zipfile
from dataclasses import replace
from pathlib import Path

from mofn.engine.networks import native
from mofn.engine.networks.arrays import MAX_NETWORK_BYTES, Allowance, decoding, read_npy, read_npz
from mofn.engine.networks.network import Network
from mofn.engine.networks.readers import keras, loose, matlab
from mofn.engine.networks.readers.onnx_graph import from_onnx
from mofn.engine.networks.readers.pytorch import from_torch
from mofn.engine.networks.readers.scikit import from_scikit_learn
from mofn.engine.networks.running import comes_from, is_keras, is_torch
from mofn.kb.errors import LimitError, MofnError, MofnWarning, listed, quoted
from mofn.kb.files import StrPath, reading

_PICKLED = (
    "It is a pickle, which could run code and is never loaded. Load it yourself if you trust it "
    "and pass the model to mofn.extract, or save it as ONNX or safetensors."
)


def load_network(
    path: StrPath, *, activation: str | None = None, orientation: str | None = None
) -> Network:
    """Read a network: .npz, ONNX, safetensors, Keras, MATLAB, or a folder of .npy or .mat files.

    Args:
        path: the file or folder.
        activation: for files that do not record it. One name is that of the hidden units, under
            a last layer that gives the classes; names joined by commas are one for each layer.
        orientation: for files whose shapes do not show it. "in-out" if weights are
            (inputs, units), "out-in" if they are (units, inputs).

    Returns:
        The `Network`.

    Raises:
        MofnError: the file is damaged, holds a layer that is not supported, or needs an option.
        LimitError: it unpacks to more than the limit.

    Example:
        >>> import mofn
        >>> network = mofn.Network([mofn.Layer([[2.0], [1.0]], [-1.5])])
        >>> mofn.save_network(network, "net.npz")
        >>> mofn.load_network("net.npz").layers[0].weights.tolist()
        [[2.0], [1.0]]
    """
    if not isinstance(path, str | os.PathLike):
        raise MofnError(f"Expected the path of a network, not {quoted(path)}.")
    if orientation not in (None, *loose.ORIENTATIONS):
        raise MofnError(
            f"The orientation is {listed(loose.ORIENTATIONS)}, not {quoted(orientation)}."
        )
    if not isinstance(activation, str | None):
        raise MofnError(f"The activation is a name such as 'relu', not {quoted(activation)}.")
    data = None if os.path.isdir(path) else _contents(Path(path))  # noqa: PTH112 (never raises)
    try:
        if data is None:
            network = _from_folder(Path(path), activation, orientation)
        else:
            network = _from_bytes(data, Path(path), activation, orientation)
    except MofnError as error:
        error.args = (f"{path}: {error}",)
        raise
    if network.classes and not network.is_classifier:
        *hidden, top = (layer.activation for layer in network.layers)
        warnings.warn(
            f"{path} names classes, but ends in {top} units and so is no classifier. To make it "
            f"one, give {','.join([*hidden, 'softmax'])} as activation= (--activation).",
            MofnWarning,
            stacklevel=2,
        )
    return network


def save_network(network: object, path: StrPath) -> None:
    """Write a network as an .npz file, all of it or nothing. `load_network` reads it back.

    Args:
        network: a `Network`, a live model, or the path of one in any format.
        path: the file.

    Raises:
        MofnError: it is no network, or the file cannot be written.

    Example:
        >>> import mofn
        >>> network = mofn.Network([mofn.Layer([[2.0], [1.0]], [-1.5])])
        >>> mofn.save_network(network, "net.npz")
        >>> mofn.load_network("net.npz").layers[0].weights.tolist()
        [[2.0], [1.0]]
    """
    native.write(as_network(network), path)


def as_network(model: object) -> Network:
    """A network from itself, a path, or a live scikit-learn, PyTorch or Keras model.

    Raises:
        MofnError: it is none of these, has a part that is not supported, or answers otherwise
            than its weights say.
    """
    if isinstance(model, Network):
        return model
    if isinstance(model, str | os.PathLike):
        return load_network(model)
    if comes_from(model, "sklearn"):
        return from_scikit_learn(model)
    if is_keras(model):
        return keras.from_keras_model(model)
    if is_torch(model):
        return from_torch(model)
    raise MofnError(
        f"Expected a network, not the type {type(model).__name__}. Pass a Network, a fitted "
        "scikit-learn model, a PyTorch Sequential, a Keras model, or the path of a saved model."
    )


def _contents(path: Path) -> bytes:
    with reading(path) as file:
        size = os.fstat(file.fileno()).st_size
        # A pipe has no size.
        data = b"" if size > MAX_NETWORK_BYTES else file.read(size or MAX_NETWORK_BYTES + 1)
    if max(size, len(data)) > MAX_NETWORK_BYTES:
        raise LimitError(f"{path} is larger than the limit of {MAX_NETWORK_BYTES // 10**6} MB.")
    return data


def _from_folder(folder: Path, activation: str | None, orientation: str | None) -> Network:
    files = sorted(folder.glob("[!.]*"))  # macOS leaves a hidden twin beside each file it copies
    npy, mat = ([f for f in files if f.suffix.lower() == kind] for kind in (".npy", ".mat"))
    if not npy and not mat:
        raise MofnError("The folder has no .npy or .mat files; give the path of one model's file.")
    allowance = Allowance()
    arrays = {file.stem: read_npy(io.BytesIO(_contents(file)), allowance) for file in npy}
    if {"W0", "activations"} <= arrays.keys():
        return _confirmed(native.from_arrays(arrays), activation)
    if arrays:
        return loose.from_loose_arrays(arrays, activation, orientation)
    for file in mat:
        variables = matlab.read_mat(_contents(file), allowance)
        if repeated := variables.keys() & arrays.keys():
            raise MofnError(f"Several of its files hold {listed(sorted(repeated))}; give one file.")
        arrays |= variables
    return _confirmed(matlab.from_matlab(arrays, activation), activation)


def _from_bytes(
    data: bytes, path: Path, activation: str | None, orientation: str | None
) -> Network:
    if data.startswith(b"PK"):
        return _from_archive(data, activation, orientation)
    if data.startswith(b"\x93NUMPY"):  # one array is no network: it stands for its folder
        return _from_folder(path.parent, activation, orientation)
    if data[8:9] == b"{" and data[4:8] == bytes(4):
        return loose.from_loose_arrays(loose.read_safetensors(data), activation, orientation)
    if data.startswith(b"MATLAB"):
        network = matlab.from_matlab(matlab.read_mat(data, Allowance()), activation)
    elif data.startswith(b"\x89HDF"):
        network = keras.from_keras_hdf5(io.BytesIO(data))
    elif data.startswith(b"\x08"):
        network = from_onnx(data, path)
    else:
        raise MofnError(_what_else(data, path))
    return _confirmed(network, activation)


def _what_else(data: bytes, path: Path) -> str:
    if not data:
        return "It is empty."
    if data.startswith(b"version https://git-lfs"):
        return "It is only a Git LFS pointer; fetch the model itself with `git lfs pull`."
    if data.startswith(b"{L"):  # XGBoost's loader crashes on such a file if it is cut short
        return "It is XGBoost's binary JSON; save the model under a name that ends in .json."
    if data.startswith(b"\x80") or path.suffix in (".pkl", ".pickle", ".joblib"):
        return _PICKLED
    return (
        "It is not a network in .npz, ONNX, safetensors, Keras or MATLAB format. extract and score "
        "also take XGBoost's JSON and LightGBM's text."
    )


def _from_archive(data: bytes, activation: str | None, orientation: str | None) -> Network:
    with decoding("an .npz file"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        if any(name.endswith(".pkl") for name in archive.namelist()):
            raise MofnError(_PICKLED)
        if keras.ARCHIVE_WEIGHTS in archive.namelist():
            return _confirmed(keras.from_keras_archive(archive), activation)
        arrays = read_npz(archive)
    if not {"W0", "format"} & arrays.keys():
        return loose.from_loose_arrays(arrays, activation, orientation)
    if orientation == "out-in":
        arrays |= {name: array.T for name, array in arrays.items() if name.startswith("W")}
    network = native.from_arrays(arrays)
    if activation is None or "activations" in arrays:
        return _confirmed(network, activation)
    return replace(network, layers=tuple(loose.activated(network.layers, activation)))


def _confirmed(network: Network, activation: str | None) -> Network:
    """A file that records its activations is believed, but its last layer may be made a softmax."""
    if activation is None:
        return network
    *hidden, top = loose.activated(network.layers, activation)
    stated = [layer.activation for layer in network.layers]
    if [layer.activation for layer in hidden] != stated[:-1]:
        raise MofnError(
            f"It records its activations, {listed(stated)}; leave out activation= (--activation)."
        )
    if top.activation == "softmax":
        return replace(network, layers=(*network.layers[:-1], top))
    return network
