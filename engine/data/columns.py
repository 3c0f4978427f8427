"""What one column of a table holds: yes and no, numbers, or the values of a category."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mofn.engine.data.cells import as_number, as_text, fold, spelled, spelled_as_code
from mofn.engine.numeric import Floats, Indices
from mofn.kb.errors import MofnError, listed, quoted
from mofn.kb.spelling import spell_number
from mofn.kb.variables import Input, Number
from mofn.kb.words import GAPS, MISSING, NO, TICKS, YES

FEW_VALUES = 20
ATTRIBUTES = "mofn"  # the key of a table's `ColumnAttributes` in its `attrs`

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|#")
_SURELY_ID = frozenset(["id", "uuid", "guid"])
_PERHAPS_ID = frozenset(["code", "index", "key", "no", "nr", "number", "row", "#"])
_DATE = re.compile(r"(\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4})([ T][\d:.+Z-]+)?")
_NAMELESS = re.compile(r"c1|Unnamed: 0")
# Any three letters would take in ids such as `INV 1038`.
_CURRENCY = (
    r"[A-Z]{0,2}[$£¥\u20a0-\u20bf]|kr\.?|Rs\.?|Fr\.|AED|ARS|AUD|BRL|CAD|CHF|CNY|CZK|DKK|EUR|GBP|HKD"
    r"|HUF|IDR|ILS|INR|JPY|KRW|MXN|NGN|NOK|NZD|PLN|RMB|RUB|SAR|SEK|SGD|THB|TRY|TWD|USD|ZAR"
)
_WITH_UNIT = re.compile(rf"[-(]?({_CURRENCY}|)\s?-?\d[\d.,]*\s?([^\d\s.,]{{0,8}}?)\)?")
_LONG_NUMBER = 100_000
_CODE_WORDS = frozenset(["category", "class", "code", "group", "id", "kind", "type"])
_COMMON_ROWS, _COMMON_SHARE = 3, 0.05  # from which another case of a word is meant, not a slip


class ColumnAttributes(dict[str, dict[str, Any]]):
    """What a table's file or its reader said of each column: its label and its missing codes."""

    def __deepcopy__(self, _: object) -> ColumnAttributes:
        return self  # pandas copies `attrs` for every column that is looked at


@dataclass(frozen=True)
class Cells:
    """A column, and the ways in which it could be read. Each distinct cell is looked at once.

    Attributes:
        as_written: whether `AA`, `aa` and `NA` are three values, rather than one and a gap.
    """

    name: str
    column: pd.Series[Any]
    as_written: bool = False

    @property
    def is_declared_category(self) -> bool:
        return isinstance(self.column.dtype, pd.CategoricalDtype)

    @property
    def levels(self) -> list[str]:
        """The values of an ordered Categorical from low to high, also those that no row has."""
        dtype = self.column.dtype
        is_ordered = isinstance(dtype, pd.CategoricalDtype) and dtype.ordered
        texts = map(cell_text, self.column.cat.categories if is_ordered else ())
        return [text for text in dict.fromkeys(texts) if text.strip() not in ("", "?")]

    def read_as(self, variable: Input) -> Cells:
        """The column with gaps for the missing codes of a declared input, and outside its range."""
        is_gap = np.zeros(len(self.column), bool)
        if gaps := set(map(spelled, variable.attributes.missing)):
            codes, cells = self._distinct
            is_gap = np.array([*(spelled(cell) in gaps for cell in cells), False])[codes]
        if isinstance(variable, Number):
            is_gap |= variable.is_outside(self.numbers)
        return replace(self, column=self.column.mask(is_gap)) if is_gap.any() else self

    @property
    def attributes(self) -> dict[str, Any]:
        return dict(self.column.attrs.get(ATTRIBUTES, {}).get(self.name, {}))

    @property
    def is_time(self) -> bool:
        if self.column.dtype.kind in "mM":
            return True
        words = () if self.is_declared_category else self.words
        return bool(words) and all(map(_DATE.fullmatch, words))

    @property
    def is_named_as_id(self) -> bool:
        return self._last_word in _SURELY_ID

    @cached_property
    def numbers(self) -> Floats:
        """Each row's number; NaN where the cell is a gap or no number."""
        dtype = self.column.dtype
        if dtype.kind not in "iuf":
            codes, cells = self._distinct
            return np.array([*map(as_number, cells), None], np.float64)[codes]
        narrow = dtype.kind == "f" and getattr(dtype, "itemsize", 8) < 8
        numbers = self.column.to_numpy("f4" if narrow else "f8", na_value=np.nan)
        if np.isinf(numbers).any():
            raise MofnError(f"The column {quoted(self.name)} holds infinity; leave a gap instead.")
        return numbers

    @cached_property
    def number_count(self) -> int:
        """How many different numbers there are."""
        return len(pd.unique(self.numbers[~np.isnan(self.numbers)]))

    @cached_property
    def words(self) -> Counter[str]:
        """The cells that are neither numbers nor gaps, with how often each occurs."""
        if self.column.dtype.kind in "iuf":
            return Counter()
        pairs = zip(self._distinct[1], self._keys, self._counts, strict=True)
        return Counter({c: n for c, key, n in pairs if key not in MISSING and as_number(c) is None})

    @property
    def is_numeric(self) -> bool:
        if self.is_declared_category or self.words:
            return False
        if self.number_count > FEW_VALUES:
            return True
        # Beside a few small counts, `none` is one of them rather than a gap.
        return "none" not in self._keys and not self._has_twin_codes

    @cached_property
    def is_yes_no(self) -> bool:
        """Whether the cells are yes and no, with or without confidences among them."""
        numbers = self.numbers[~np.isnan(self.numbers)]
        if not self.words:
            return set(pd.unique(numbers)) == {0, 1} and (self.is_numeric or len(self.values) == 2)
        keys = set(self._keys) - GAPS
        letters = keys & set("yntf")  # y with t, or n with f, would be codes for something else
        return (
            all(spelled(word) in YES | NO for word in self.words)
            and bool(((numbers >= 0) & (numbers <= 1)).all())
            and (letters <= set("yn") or letters <= set("tf"))
            and (keys.isdisjoint(MISSING) or not keys.isdisjoint(NO))
        )

    @property
    def is_tick_box(self) -> bool:
        """Whether it is only ever ticked or blank."""
        if self.is_numeric and self.number_count != 1:
            return False
        ticks = set(map(spelled, self.values))
        return 0 < sum(self.values.values()) < len(self.column) and ticks <= YES | TICKS

    @cached_property
    def values(self) -> dict[str, int]:
        """The column as a category: its values in order, with how often each occurs."""
        counts: Counter[str] = Counter()
        for value, count in zip(self._value_of, self._counts, strict=True):
            if value is not None:
                counts[value] += count
        order = list(counts) if self.is_declared_category else sorted(counts, key=_natural)
        return {value: counts[value] for value in order}

    @property
    def value_indices(self) -> Indices:
        """Each row's place among `values`; -1 for a gap."""
        place = {value: index for index, value in enumerate(self.values)}
        places = [-1 if value is None else place[value] for value in self._value_of]
        return np.array([*places, -1], np.intp)[self._distinct[0]]

    @property
    def respellings(self) -> list[str]:
        """Remarks on the first few words that count as another value or as a gap, or nearly."""
        remarks = [
            f"{quoted(cell)} read as {'a gap' if value is None else quoted(value)}"
            for cell, value in zip(self._distinct[1], self._value_of, strict=True)
            if _text(cell) not in (value, "", "?")
        ]
        if not self.is_declared_category and not self.as_written:
            twins = Counter(map(fold, self.values))
            if apart := [value for value in self.values if twins[fold(value)] > 1]:
                remarks.insert(0, f"{listed(apart, 3)} kept apart, though only their case differs")
        return remarks[:2]

    @property
    def is_id(self) -> bool:
        """Whether whole numbers name the rows rather than measure them."""
        numbers = self.numbers
        if np.isnan(numbers).mean() > 0.1 or np.nansum(numbers % 1):
            return False
        unique = self.number_count >= max(5, 0.9 * len(numbers))
        if self.is_named_as_id:
            return unique or self.number_count > FEW_VALUES
        steps = np.diff(numbers)
        counts_the_rows = numbers[0] in (0, 1) and bool((steps == 1).all())
        serial = len(pd.unique(steps)) == 1 or bool(_NAMELESS.fullmatch(self.name))
        long = serial and np.nanmedian(numbers) >= _LONG_NUMBER
        rising_id = self._last_word.endswith("id") and bool((steps > 0).all())
        named = self._last_word in _PERHAPS_ID
        return unique and (named or counts_the_rows or rising_id or bool(long))

    @property
    def may_be_codes(self) -> bool:
        """Whether a few whole numbers are counted from 0 or 1, as codes are, or named as such.

        Readings, such as a pulse of 60 to 90, must stay numbers: a category refuses a new one.
        """
        if not 2 <= self.number_count <= FEW_VALUES or np.nansum(self.numbers % 1):
            return False
        counted = np.abs(pd.unique(self.numbers)) <= self.number_count  # beside a 9 or 99 for other
        return bool(counted.sum() >= 0.75 * self.number_count) or self._last_word in _CODE_WORDS

    def refuse_broken_numbers(self) -> None:
        """Numbers with a slip among them, or with units, must not pass for a category."""
        if self.is_declared_category or not self.words:
            return
        strays, numbers = self.words.total(), int((~np.isnan(self.numbers)).sum())
        example = self.words.most_common(1)[0][0]
        otherwise = "Or name the column in --categories or --ignore (categories= or ignore=)."
        if self.number_count >= 5 and (
            strays <= numbers / 10 or (len(self.words) <= 3 and self.number_count > FEW_VALUES)
        ):
            raise MofnError(
                f"The column {quoted(self.name)} holds numbers, but also {quoted(example)}. "
                f"Correct that, or name it as a gap with --missing (missing= of read_table). "
                f"{otherwise}"
            )
        matches = [_WITH_UNIT.fullmatch(word) for word in self.words]
        units = {match.groups() if match else None for match in matches}
        if len(matches) > FEW_VALUES and len(units) <= 3 and None not in units:
            raise MofnError(
                f"The column {quoted(self.name)} holds numbers with signs or units, such as "
                f"{quoted(example)}. Leave only the numbers in its cells. {otherwise}"
            )

    @property
    def _has_twin_codes(self) -> bool:
        """Whether one number keeps coming in two spellings, such as 3.1 and 3.10."""
        repeated = {key for key, count in zip(self._keys, self._counts, strict=True) if count > 1}
        return len(set(map(spelled, repeated))) < len(repeated)

    @property
    def _last_word(self) -> str:
        return "".join(words_of(self.name)[-1:]).lower()

    @cached_property
    def _distinct(self) -> tuple[Indices, list[str]]:
        codes, cells = distinct_cells(self.column, self.name, sort=self.is_declared_category)
        return codes, list(map(cell_text, cells))

    @cached_property
    def _counts(self) -> list[int]:
        codes, cells = self._distinct
        return [int(count) for count in np.bincount(codes + 1, minlength=len(cells) + 1)[1:]]

    @cached_property
    def _keys(self) -> list[str]:
        return [spelled_as_code(cell) for cell in self._distinct[1]]

    @cached_property
    def _value_of(self) -> list[str | None]:
        """Each distinct cell's value: the most common among the spellings that mean the same."""
        cells, keys = self._distinct[1], self._keys
        if self.is_declared_category or self.as_written:
            return [None if cell.strip() in ("", "?") else cell for cell in cells]
        gaps = GAPS if self.words else MISSING - {"none"}
        if self.words and self.is_yes_no:
            gaps = MISSING
            keys = ["yes" if key in YES else "no" if key in NO else key for key in keys]
        by_count = sorted(range(len(cells)), key=lambda i: (-self._counts[i], cells[i]))
        usual = {keys[i]: _text(cells[i]) for i in reversed(by_count)}
        cased = set() if gaps is MISSING else self._cased_keys()
        return [
            None if key in gaps else _text(cell) if key in cased else usual[key]
            for cell, key in zip(cells, keys, strict=True)
        ]

    def _cased_keys(self) -> set[str]:
        """The keys of words that are common in more than one case, as AA, Aa and aa are."""
        by_key: dict[str, Counter[str]] = defaultdict(Counter)
        for cell, key, count in zip(self._distinct[1], self._keys, self._counts, strict=True):
            by_key[key]["".join(filter(str.isalpha, _text(cell)))] += count
        return {
            key
            for key, cases in by_key.items()
            if len(cases) > 1
            and cases.most_common(2)[1][1] >= max(_COMMON_ROWS, _COMMON_SHARE * cases.total())
        }


def distinct_cells(column: pd.Series[Any], name: object, sort: bool = False) -> tuple[Indices, Any]:
    """Each row's place among the column's distinct cells, or -1 for a blank; and those cells."""
    try:
        return pd.factorize(column, sort=sort)
    except TypeError:
        raise MofnError(f"The cells of {quoted(name)} must be single values.") from None


def words_of(name: str) -> list[str]:
    return _WORD.findall(name)


def cell_text(cell: object) -> str:
    """A class or a category as text, in which 1.0 is `1`."""
    cell = as_text(cell)
    return spell_number(float(str(cell))) if isinstance(cell, float | np.floating) else str(cell)


def _text(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def _natural(value: str) -> tuple[bool, float, str, str]:
    number = as_number(value)
    return number is None, number or 0.0, value.casefold(), value
