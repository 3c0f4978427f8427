"""The native network file: an .npz of plain arrays. docs/networks.md lists them."""

import json
import re
import warnings
import zipfile
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from mofn.engine.networks.arrays import check_width, decoding, read_json
from mofn.engine.networks.network import Layer, Network
from mofn.engine.numeric import AnyArray
from mofn.kb.errors import MofnError, MofnWarning, listed, quoted, suggestion
from mofn.kb.files import StrPath, writing
from mofn.kb.protocol import Statement
from mofn.kb.variables import Input

FORMAT = 3  # the newest; a file has the oldest format that can hold it

_LAYER_ARRAY = re.compile(r"(?:W|b|names|visible_bias|skip)(\d{1,9})")
_OTHER_ARRAYS = ["format", "activations", "slopes", "inputs", "classes", "output"]
_OTHER_ARRAYS += ["variables", "softmax_visible"]


def write(network: Network, path: StrPath) -> None:
    """Write the native file, all of it or nothing."""
    arrays = _to_arrays(network)
    with writing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            # A ZipInfo has a fixed date, so that the same network is the same file.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def from_arrays(arrays: Mapping[str, AnyArray]) -> Network:
    """The network that the arrays of a native file describe."""
    _check_format(arrays)
    depth = _depth(arrays)
    _warn_of_strangers(arrays)
    activations = _texts(arrays, "activations") or ("sigmoid",) * depth
    slopes = np.ravel(arrays.get("slopes", [Layer.slope] * depth))
    for name, items in (("activations", activations), ("slopes", slopes)):
        if len(items) != depth:
            raise MofnError(f"It has {len(items):,} {name} for {depth:,} layers.")
    layers = tuple(
        Layer(
            arrays[f"W{i}"],
            arrays[f"b{i}"],
            activations[i],
            names=_texts(arrays, f"names{i}"),
            visible_bias=arrays.get(f"visible_bias{i}"),
            skip=arrays.get(f"skip{i}"),
            slope=slopes[i].item(),
        )
        for i in range(depth)
    )
    output = _texts(arrays, "output") or (Network.output,)
    if len(output) > 1:
        raise MofnError(f"'output' must be one name, not {listed(output)}.")
    declarations = _texts(arrays, "variables")
    return Network(
        layers,
        inputs=_texts(arrays, "inputs"),
        classes=_texts(arrays, "classes"),
        output=output[0],
        variables=tuple(map(_variable, declarations)) if declarations else None,
        softmax_visible=_texts(arrays, "softmax_visible") in {("True",), ("1",)},
    )


def _to_arrays(network: Network) -> dict[str, AnyArray]:
    formats = [1 + network.softmax_visible, *(v.format for v in network.variables or ())]
    parts: dict[str, Any] = {
        "format": max(formats),
        "activations": [layer.activation for layer in network.layers],
        "slopes": [layer.slope for layer in network.layers],
        "inputs": network.inputs,
        "classes": network.classes,
        "output": network.output,
        "variables": network.variables and [_declaration(v) for v in network.variables],
        "softmax_visible": network.softmax_visible or None,
    }
    for i, layer in enumerate(network.layers):
        parts |= {
            f"W{i}": layer.weights,
            f"b{i}": layer.bias,
            f"names{i}": layer.names,
            f"visible_bias{i}": layer.visible_bias,
            f"skip{i}": layer.skip,
        }
    return {name: np.asarray(part) for name, part in parts.items() if part is not None}


def _check_format(arrays: Mapping[str, AnyArray]) -> None:
    version = np.ravel(arrays.get("format", FORMAT))
    if version.size != 1 or version.item() not in range(1, FORMAT + 1):
        raise MofnError(
            f"It is in format {quoted(version.squeeze())}, and this version of mofn reads "
            f"formats up to {FORMAT}; upgrade mofn."
        )


def _warn_of_strangers(arrays: Mapping[str, AnyArray]) -> None:
    """A misspelt `activations` would leave every layer a sigmoid."""
    if strangers := [n for n in arrays if n not in _OTHER_ARRAYS and not _LAYER_ARRAY.fullmatch(n)]:
        nearest = suggestion(strangers[0], _OTHER_ARRAYS)
        message = f"The network file has {listed(strangers)}, which mofn does not read.{nearest}"
        warnings.warn(message, MofnWarning, stacklevel=2)


def _depth(arrays: Mapping[str, AnyArray]) -> int:
    numbers = [int(match[1]) for match in map(_LAYER_ARRAY.fullmatch, arrays) if match]
    depth = max(numbers, default=0) + 1
    for name in (f"{letter}{i}" for i in range(depth) for letter in "Wb"):
        if name not in arrays:
            raise MofnError(
                f"It has no array {name}; a network needs W0, b0, W1, b1, ..., "
                f"and this holds {listed(arrays) or 'nothing'}."
            )
    return depth


def _texts(arrays: Mapping[str, AnyArray], name: str) -> tuple[str, ...] | None:
    if name not in arrays:
        return None
    check_width(arrays[name].size)
    items = arrays[name].ravel().tolist()
    return tuple(i.decode(errors="replace") if isinstance(i, bytes) else str(i) for i in items)


def _declaration(variable: Input) -> str:
    """Its record in a JSON export, less the type, which its other fields show."""
    fields = variable.to_record().items()
    return json.dumps({key: field for key, field in fields if key not in ("type", "comment")})


def _variable(declaration: str) -> Input:
    with decoding("a network with valid 'variables'"):
        fields = read_json(declaration)
        kind = "yes/no" if "prior" in fields else "category" if "values" in fields else "number"
        return cast("Input", Statement.from_record(fields | {"type": kind}))
