"""Reading text however it was saved, and writing files so that none is left half written."""

import io
import os
import re
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from mofn.kb.errors import MAX_TEXT_BYTES, LimitError, MofnError, quoted

StrPath = str | os.PathLike[str]

_ENDING_SIGNALS = [s for s in signal.Signals if s.name in ("SIGTERM", "SIGHUP")]
_NOT_UTF_8 = re.compile("^.*[\udc80-\udcff].*", re.MULTILINE)  # a line with an escaped byte


class TextReader(io.TextIOWrapper):
    """Text from bytes, with plain line ends: the one place where files are decoded.

    Unless an encoding is named, the text is Unicode in any of its forms, and a line that is not
    valid UTF-8 is Windows-1252. Neither a statistical detector nor an error handler will do: the
    one takes some valid UTF-8 for something else, and the other misreads `„Gruß“`, whose last two
    bytes in Windows-1252 happen to be valid UTF-8.

    Attributes:
        is_windows: whether something that was read was not UTF-8.
    """

    is_windows = False

    def __init__(self, stream: io.BufferedReader, encoding: str | None = None) -> None:
        found = encoding or _unicode_form(stream.peek())
        may_be_windows = encoding is None and found == "utf-8"
        super().__init__(stream, found, "surrogateescape" if may_be_windows else "strict")

    def __del__(self) -> None:
        """Leave the stream open for whoever opened it."""

    def read_block(self, size: int, longest_line: int = 0) -> str:
        """So many characters, and the rest of the line. It may raise `UnicodeError`."""
        text = (self.read(size) + self.readline(longest_line)).removeprefix("\ufeff")
        return text if text.isascii() else _NOT_UTF_8.sub(self._as_windows, text)

    def _as_windows(self, line: re.Match[str]) -> str:
        self.is_windows = True
        return line[0].encode(errors="surrogateescape").decode("cp1252")


def _unicode_form(start: bytes) -> str:
    """The wide form that gives a byte-order mark or mostly Latin characters, or else UTF-8."""
    for form in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        text = start[:4096].decode(form, "replace")
        if text.startswith("\ufeff") or 2 * sum("\0" < c <= "\xff" for c in text) > len(text):
            return form
    return "utf-8"


@contextmanager
def reading(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file for bytes, with the system's errors as `MofnError`."""
    with _trying_to("read", path) as source, source.open("rb") as file:
        yield file


def read_text(path: StrPath) -> str:
    """The text of a file in UTF-8, UTF-16, UTF-32 or Windows-1252, with plain line ends."""
    with reading(path) as file:
        too_long = os.fstat(file.fileno()).st_size > MAX_TEXT_BYTES
        data = b"" if too_long else file.read(MAX_TEXT_BYTES + 1)  # a pipe has no size
    if too_long or len(data) > MAX_TEXT_BYTES:
        raise LimitError(f"{path} is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB.")
    try:
        text = TextReader(io.BufferedReader(io.BytesIO(data))).read_block(len(data))
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise MofnError(f"{path} is not a text file in UTF-8, UTF-16 or Windows-1252.")
    return text


@contextmanager
def writing(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file for bytes that replace `path` only once all of them are on disk."""
    with _trying_to("write", path) as target:
        is_stream = target.exists() and not target.is_file()  # a pipe must not be replaced
        with target.open("wb") if is_stream else _replacing(target.resolve()) as file:
            yield file


def write_text(path: StrPath, text: str) -> None:
    """Replace a file with this text in UTF-8, all of it or nothing."""
    with writing(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def check_writable(path: StrPath) -> None:
    """Raise now what `writing` would raise only after the work is done."""
    with _trying_to("write", path) as target:
        if target.is_dir():
            raise MofnError(f"Cannot write {path}: it is a folder.")
        if not target.resolve().parent.is_dir() and not target.exists():
            raise MofnError(f"Cannot write {path}: there is no folder {target.parent}.")
        if target.is_file() or not target.exists():
            with _draft_of(target.resolve()) as draft:
                draft.touch()


@contextmanager
def _trying_to(verb: str, path: StrPath) -> Iterator[Path]:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise MofnError(f"Expected the path of a file, not {quoted(path)}.")
    try:
        yield Path(path)
    except BrokenPipeError:  # the reader has had enough, which is no error of the user's
        raise
    except OSError as error:
        raise MofnError(f"Cannot {verb} {path}: {error.strerror or error}.") from error


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    with _draft_of(target) as draft:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)


@contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    """A temporary path beside a file. Nothing is left there, even if the process is told to end."""
    draft = target.with_name(f".mofn-{os.urandom(6).hex()}.tmp")

    def remove_and_end(number: int, _frame: object) -> None:
        draft.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    # Only the main thread may handle signals, and a handler of the program's own must stay.
    in_main = threading.current_thread() is threading.main_thread()
    fatal = [s for s in _ENDING_SIGNALS if in_main and signal.getsignal(s) == signal.SIG_DFL]
    try:
        for number in fatal:
            signal.signal(number, remove_and_end)
        yield draft
    finally:
        draft.unlink(missing_ok=True)
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
