"""Weka's ARFF, dense and sparse. SciPy's reader has no strings, sparse rows or accents."""

import re
from collections.abc import Iterator

import pandas as pd

from mofn.kb.errors import listed, quoted
from mofn.tables.grid import frames
from mofn.tables.source import TableFile

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_ITEM = re.compile(rf"\s*+(?:\d++\s++)?(?:{_QUOTED}) *+(?=[,\t]|$)|[^,\t]+")
_WORD = re.compile(rf"{_QUOTED}|[^,\s]+")
_WEIGHT = re.compile(r"[,\s]\s*+\{\s*[\d.]+(?:[eE][+-]?\d+)?\s*\}$")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_PLAIN_TYPES = ("numeric", "real", "integer", "string", "date")


def looks_like_arff(text: str) -> bool:
    return re.match(r"(\s*+%.*+)*+\s*+@relation\b", text, re.IGNORECASE) is not None


def arff_frames(source: TableFile, lines: Iterator[str]) -> Iterator[pd.DataFrame]:
    """Frames of the data, with nominal attributes as categorical columns."""
    source.decimal = source.decimal or "."
    content = _content(lines)
    names, nominal = _attributes(source, content)
    # What a sparse row leaves out is zero, or a nominal attribute's first value.
    zeros = [next(iter(nominal.get(name, ())), "0") for name in names]
    for frame in frames(source, names, (_row(source, zeros, *row) for row in content)):
        for name, values in nominal.items():
            if strays := sorted(set(frame[name].unique()) - {*values, "?", ""}):
                raise source.error(f"{quoted(name)} does not declare the value {listed(strays)}.")
            frame[name] = pd.Categorical(frame[name].where(frame[name].isin(values)), values)
        yield frame


def _content(lines: Iterator[str]) -> Iterator[tuple[int, str]]:
    for line, text in enumerate(lines, start=1):
        if "%" in text and (before := _BEFORE_COMMENT.match(text)):
            text = before[0]
        if text := text.strip():
            yield line, text


def _attributes(
    source: TableFile, content: Iterator[tuple[int, str]]
) -> tuple[list[str], dict[str, list[str]]]:
    """The names of all, and the values of the nominal ones."""
    names: list[str] = []
    nominal: dict[str, list[str]] = {}
    for line, text in content:
        if text.lower() == "@data" and names:
            return names, nominal
        if match := _ATTRIBUTE.fullmatch(text):
            names.append(_unquoted(match[1]))
            if (kind := match[2]).startswith("{") and kind.endswith("}"):
                items = _items(kind[1:-1]) if "," in kind else _WORD.findall(kind[1:-1])
                values = dict.fromkeys(map(_unquoted, items))
                nominal[names[-1]] = [value for value in values if value not in ("", "?")]
            elif not kind.lower().startswith(_PLAIN_TYPES):
                raise source.error(f"attributes of type {quoted(kind)} are not supported.", line)
        elif not text.lower().startswith("@relation"):
            raise source.error(f"expected @attribute or @data, not {quoted(text)}.", line)
    raise source.error("an ARFF file needs @attribute lines and then @data.")


def _row(source: TableFile, zeros: list[str], line: int, text: str) -> list[str]:
    if text.endswith("}") and (weight := _WEIGHT.search(text)):
        source.note("its instance weights were left out, so every row counts the same")
        text = text[: weight.start()].rstrip(", \t")
    if text.startswith("{") and text.endswith("}"):
        return _sparse_row(source, zeros.copy(), line, text[1:-1])
    # Weka splits at spaces too, but other programs leave values with spaces unquoted.
    cells = cells if len(cells := _items(text)) >= len(zeros) else _WORD.findall(text)
    if len(cells) != len(zeros):
        raise source.error(f"this row has {len(cells)} values for {len(zeros)} attributes.", line)
    return list(map(_unquoted, cells))


def _sparse_row(source: TableFile, cells: list[str], line: int, text: str) -> list[str]:
    for item in _items(text):
        match = re.fullmatch(r"(\d{1,9})\s+(.+)", item, re.ASCII)
        if not match or int(match[1]) >= len(cells):
            raise source.error(f"{quoted(item)} is not an attribute's index and a value.", line)
        cells[int(match[1])] = _unquoted(match[2])
    return cells


def _items(text: str) -> list[str]:
    return [item for match in _ITEM.findall(text) if (item := match.strip())]


def _unquoted(item: str) -> str:
    if len(item) > 1 and item[0] == item[-1] and item[0] in "'\"":
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), item[1:-1]).strip()
    return item
