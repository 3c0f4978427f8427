"""Reading arrays from files that may be damaged or far larger than they look."""

import importlib
import io
import json
import math
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import IO, Any

import numpy as np

from mofn.engine.numeric import AnyArray
from mofn.kb.errors import LimitError, MofnError

MAX_NETWORK_NUMBERS = 50_000_000
MAX_NETWORK_BYTES = 8 * MAX_NETWORK_NUMBERS
MAX_NETWORK_ARRAYS = 10_000
MAX_LAYER_WIDTH = 1_000_000  # each input and unit gets a name, which is far larger than a number
MAX_DESCRIPTION_BYTES = 10_000_000  # of JSON, which takes many times its size once parsed
_LONGEST_NPY_HEADER = 4096


class Allowance:
    """What one network may still unpack to. Ask before each array is read, not after."""

    def __init__(self) -> None:
        self._arrays = self._numbers = self._bytes = 0

    def spend(self, shape: Sequence[int], item_size: int = 8) -> None:
        count = math.prod(max(1, abs(int(length))) for length in shape)
        self._arrays += 1
        self._numbers += count
        self._bytes += count * item_size
        if self._arrays > MAX_NETWORK_ARRAYS:
            raise LimitError(f"It holds more than the limit of {MAX_NETWORK_ARRAYS:,} arrays.")
        if self._numbers > MAX_NETWORK_NUMBERS or self._bytes > MAX_NETWORK_BYTES:
            raise LimitError(
                f"It unpacks to more than the limit of {MAX_NETWORK_NUMBERS:,} numbers "
                f"or {MAX_NETWORK_BYTES // 10**6} MB."
            )


def check_width(count: int) -> None:
    if count > MAX_LAYER_WIDTH:
        raise LimitError(f"A layer is past the limit of {MAX_LAYER_WIDTH:,} inputs or units.")


def read_npy(file: IO[bytes], allowance: Allowance) -> AnyArray:
    """One array in NumPy's format, whose header is believed only within the allowance."""
    npy = np.lib.format
    with decoding("a NumPy file"):
        start = io.BytesIO(file.read(_LONGEST_NPY_HEADER))
        is_first = npy.read_magic(start) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        shape, _, dtype = read_header(start)
        if dtype.hasobject:
            raise MofnError(
                "It holds pickled Python objects, which could run code and are never loaded; "
                "save plain arrays of numbers or of text (dtype=str)."
            )
        allowance.spend(shape, dtype.itemsize)
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)


def read_npz(archive: zipfile.ZipFile) -> dict[str, AnyArray]:
    """The arrays of an .npz file, by name."""
    allowance, arrays = Allowance(), {}
    for entry in archive.infolist():
        if entry.filename.endswith(".npy"):
            with open_member(archive, entry) as member:
                arrays[entry.filename.removesuffix(".npy")] = read_npy(member, allowance)
    return arrays


def read_json(text: str | bytes) -> Any:
    if len(text) > MAX_DESCRIPTION_BYTES:
        raise LimitError(
            f"Its description is past the limit of {MAX_DESCRIPTION_BYTES // 10**6} MB."
        )
    return json.loads(text)


def open_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    # zipfile cannot bound what one read of bzip2 or LZMA unpacks to.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise MofnError("It is compressed in a way that neither NumPy nor Keras writes.")
    return archive.open(entry)


@contextmanager
def decoding(kind: str) -> Iterator[None]:
    """Turn whatever another library raises over a damaged file into a `MofnError`."""
    try:
        yield
    except MofnError:
        raise
    except Exception as error:  # the formats' libraries document no narrower class
        detail = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise MofnError(f"It is damaged, or not {kind}: {detail}.") from error


def library(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise MofnError(f"This format needs {module}: pip install 'mofn[{extra}]'.") from None
