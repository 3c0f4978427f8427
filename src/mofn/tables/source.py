"""A table file that is being read: its bytes, its lines, and what had to be assumed about it."""

import gzip
import importlib
import io
import os
import re
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from mofn.engine.data.cells import one_or_several, spelled
from mofn.engine.data.columns import cell_text
from mofn.engine.data.names import variables_named
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import LimitError, MofnError, MofnWarning, check_whole, quoted
from mofn.kb.files import TextReader, reading
from mofn.kb.variables import Variable

MAX_COLUMNS = 100_000
MAX_LINE_CHARACTERS = 16 * 2**20
MAX_CELLS = 200_000_000  # of a table that is held in memory
MAX_DOCUMENT_BYTES = 256 * 2**20  # of what is parsed as a whole: JSON, an unpacked workbook
STANDARD_INPUT = "-"

_SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
_FLAG = re.compile(r" --(?:no-)?(header|separator|decimal|encoding|sheet|skip-rows)\b")
_FIRST_BLOCK, _BLOCK = 2**16, 2**24  # characters
_BLOCK_LINES = 200_000
_GZIP_MARK = b"\x1f\x8b"


@dataclass(kw_only=True)
class TableFile:
    """A table's path and the user's word on how to read it; None means "work it out".

    Attributes:
        kb: the base that the rows are for, if any.
        attributes: what the file says of its columns.
        notes: what was skipped or assumed, for one warning at the end.
        done: gives the share of the file that has been read, where that can be known.
    """

    path: Any
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    skip_rows: int | None = None
    missing: Any = ()
    empty_rows: bool = False
    kb: KnowledgeBase | None = None
    attributes: dict[str, dict[str, Any]] = field(default_factory=dict, init=False)
    notes: list[str] = field(default_factory=list, init=False)
    done: Callable[[], float] = field(default_factory=lambda: lambda: 0.0, init=False)

    def __post_init__(self) -> None:
        if not isinstance(self.path, str | os.PathLike):
            raise MofnError(f"Expected the path of a table file, not {quoted(self.path)}.")
        self.path = os.fspath(self.path)
        if self.separator is not None:
            self.separator = _SEPARATOR_NAMES.get(str(self.separator), str(self.separator))
            if len(self.separator) != 1 or self.separator in '"\r\n':
                raise MofnError(
                    f"The separator must be one character, 'tab' or 'space', "
                    f"not {quoted(self.separator)}."
                )
        self.missing = tuple(map(cell_text, one_or_several(self.missing)))
        if self.header not in (None, True, False) or type(self.header) is int:
            raise MofnError(f"header must be True, False or None, not {quoted(self.header)}.")
        if self.decimal not in (None, ".", ","):
            raise MofnError(f"The decimal mark must be '.' or ',', not {quoted(self.decimal)}.")
        check_whole(self.skip_rows or 0, "skip_rows", 0)
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, TypeError, ValueError):
            raise MofnError(f"There is no text encoding named {quoted(self.encoding)}.") from None

    @property
    def name(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else self.path

    @property
    def suffix(self) -> str:
        return Path(self.path.lower().removesuffix(".gz")).suffix

    def variables(self, table: pd.DataFrame) -> dict[str, Variable]:
        """The variable of `kb` that each of a table's columns gives, if any."""
        return {} if self.kb is None else variables_named(self.kb, table.columns)

    def codes(self, variable: Variable | None) -> set[str]:
        """The further cells that are gaps in a column, as `spelled`."""
        declared = variable.attributes.missing if variable else ()
        return set(map(spelled, self.missing + declared))

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def warn_of_notes(self) -> None:
        if self.notes:
            warnings.warn(f"{self.name}: {'; '.join(self.notes)}.", MofnWarning, stacklevel=3)

    def error(self, text: str, line: int | None = None) -> MofnError:
        if flags := dict.fromkeys(_FLAG.findall(text)):
            text += f" (In Python: {'=, '.join(flags).replace('-', '_')}=.)"
        return MofnError(f"{self.name}{'' if line is None else f', line {line}'}: {text}")

    def past_limit(self, what: str) -> LimitError:
        return LimitError(f"{self.name} is past the limit of {what}.")

    def library(self, module: str, extra: str) -> ModuleType:
        """An optional library that this kind of file needs."""
        try:
            return importlib.import_module(module)
        except ImportError:
            raise self.error(f"to read it, run: pip install 'mofn[{extra}]'") from None

    @contextmanager
    def opened(self) -> Iterator[io.BufferedReader]:
        """The bytes, unzipped. It works on pipes too."""
        piped = self.path == STANDARD_INPUT
        with nullcontext(sys.stdin.buffer) if piped else reading(self.path) as file:
            if not piped and (size := os.fstat(file.fileno()).st_size):
                self.done = lambda: 1.0 if file.closed else file.tell() / size
            stream: Any = io.BufferedReader(file)
            try:
                is_zipped = stream.peek(2).startswith(_GZIP_MARK)
                yield io.BufferedReader(gzip.GzipFile(fileobj=stream)) if is_zipped else stream
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise self.error(f"the compressed file is damaged ({error}).") from None
            finally:
                stream.detach()  # or it would close standard input

    def blocks(self, stream: io.BufferedReader) -> Iterator[str]:
        """The text in blocks of whole lines; the first block is short."""
        text, size = TextReader(stream, self.encoding), _FIRST_BLOCK
        try:
            while block := text.read_block(size, MAX_LINE_CHARACTERS + 1):
                if len(block) - block.rfind("\n", 0, -1) > MAX_LINE_CHARACTERS + 1:
                    raise self.past_limit(f"{MAX_LINE_CHARACTERS:,} characters in a line")
                if text.is_windows:
                    self.note("it is not UTF-8, so it was read as Windows-1252 (see --encoding)")
                # A file's last lines are often odd, and must not slow the reading of the others.
                is_last = _FIRST_BLOCK < len(block) < size
                cut = block.rfind("\n", 0, -_FIRST_BLOCK // 16) + 1 if is_last else 0
                yield from filter(None, (block[:cut], block[cut:]))
                sample = block[:_FIRST_BLOCK]
                size = min(_BLOCK, _BLOCK_LINES * len(sample) // (sample.count("\n") + 1) + 1)
        except UnicodeError:
            message = f"it is not a table in {text.encoding}. Name its encoding with --encoding."
            raise self.error(message) from None
