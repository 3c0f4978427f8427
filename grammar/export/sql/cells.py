"""SQL that reads a cell as mofn does. Where it cannot be sure of mofn's reading, it gives NULL.

It is mostly CASE. DuckDB plans a join for each long IN list, and a column for each term that a
COALESCE repeats; on a wide table either takes minutes.
"""

import re
import unicodedata
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

import numpy as np

from mofn.grammar.export.sql.query import SPACE, Query, case, chained
from mofn.kb.spelling import cut_parts, is_number, spell_number
from mofn.kb.variables import OTHER, Category, Input, Number
from mofn.kb.words import MISSING, NO, TICKS, YES, fold, spelled, value_indices, values_by_number

_SPACES = " \t\n\r\xa0"
_PRINTABLE = "".join(map(chr, range(0x20, 0x7F)))
# Letters without combining marks: Latin, Greek and Cyrillic, Hebrew, Arabic, kana, CJK and Hangul.
_LETTERS = [(0xC0, 0x2AF), (0x388, 0x481), (0x5D0, 0x5EA), (0x621, 0x64A), (0x3041, 0x3096)]
_LETTERS += [(0x30A1, 0x30FA), (0x4E00, 0x9FFF), (0xAC00, 0xD7A3)]
_FINITE = "1e308"
_CODE = 1e15  # longer codes would lose digits as floats
_BOOLEANS = {"1": ("true", "yes"), "0": ("false", "no")}
_BLANK, _UNLISTED = -1, -2
_FEW_TEXTS = 4  # so many fit on an atom's own line or two
_REPLACEMENTS_A_STEP = 12  # SQLite's parser has a shallow stack


class Cell(NamedTuple):
    """Expressions for one input.

    Attributes:
        truths: for each atom but `?`, 1, 0 or a fraction; NULL if the cell holds no value.
        blank: whether it is a gap.
        unlisted: whether it is a value that the category lacks, if that can be told.
    """

    truths: list[str]
    blank: str
    unlisted: str | None = None
    has_fractions: bool = False

    def atoms(self, variable: Input, share_missing: str = "0") -> list[str]:
        """The value of each atom, where a gap is the state `?` if the input has it.

        A fraction leaves `?` open, which gets its share of what is not yes.
        """
        if not variable.has_missing:
            return self.truths
        first, recorded = self.truths[0], [case([(self.blank, 0)], truth) for truth in self.truths]
        partly = [(f"{first} > 0 AND {first} < 1", f"(1 - {first}) * {share_missing}")]
        arms = [(self.blank, 1), *partly * self.has_fractions, (f"{first} IS NOT NULL", 0)]
        return [*recorded, case(arms)]

    def unknown(self, variable: Input) -> str:
        """Whether mofn would take the cell as unknown, and keep the prior."""
        causes = [None if variable.has_missing else self.blank, self.unlisted]
        return " OR ".join(filter(None, causes)) or "FALSE"


class TypedCells:
    """Columns that hold numbers, booleans, and values spelled as declared; NULL is the only gap."""

    def __init__(self, query: Query) -> None:
        self.query, self.sql = query, query.dialect
        self._narrows_literals = self.sql.narrows_literals

    def read(self, variable: Input) -> Cell:
        name, source = variable.name, self.query.source(variable.name)
        if codes := variable.attributes.missing:
            is_other = self.category(Category(name, dict.fromkeys([*codes, OTHER])), source).truths
            is_code = f"{self.query.add(f'{name} is no code', is_other[-1])} = 0"
            source = self.query.add(name, case([(is_code, "NULL")], self.query.add(name, source)))
        if isinstance(variable, Number):
            return self.number(variable, source)
        if isinstance(variable, Category):
            return self.category(variable, source)
        cell = self.yes_no(name, source)
        if variable.attributes.blank:
            return cell._replace(truths=[case([(cell.blank, 0)], cell.truths[0])], blank="FALSE")
        return cell

    def yes_no(self, name: str, source: str) -> Cell:
        text = self.sql.text_of(source)
        arms = [(f"{text} IN {(word, f'{word}.0', *_BOOLEANS[word])}", int(word)) for word in "10"]
        return Cell([case(arms)], self._is_null(source))

    def number(self, number: Number, source: str) -> Cell:
        # NaN and, in SQLite, text compare above every number; + has SQLite compare as numbers.
        is_number, is_float32 = f"+{source} < {_FINITE}", self.sql.is_float32(source)
        return self.cuts(number, source, is_number, is_float32, self._is_null(source))

    def cuts(self, number: Number, value: str, is_number: str, is_float32: str, blank: str) -> Cell:
        """A number outside its range is unknown."""
        ends = (("<", number.attributes.min), (">", number.attributes.max))
        beyond = [self.compare(value, sign, at, is_float32) for sign, at in ends if at is not None]
        outside = f"{is_number} AND ({' OR '.join(beyond)})" if beyond else None
        tests = (self.compare(value, *cut_parts(cut), is_float32) for cut in number.cuts)
        unknown = [(outside, "NULL")] if outside else []
        truths = [case([*unknown, (is_number, f"CAST({test} AS INTEGER)")]) for test in tests]
        return Cell(truths, blank, outside)

    def category(self, category: Category, source: str) -> Cell:
        text = self._value(category, source)
        blank = f"{text} IS NULL"
        exact, loose = value_indices(category.values)
        stored = {form: at for word, at in loose.items() for form in _as_stored(word)} | exact
        places = range(len(category.values))
        if OTHER not in exact and len(stored) <= _FEW_TEXTS:
            arms = (
                [(self.sql.string(t), int(of == at)) for t, of in stored.items()] for at in places
            )
            return Cell([case(own, of=text) for own in arms], blank)
        if OTHER not in exact:
            text = self.query.add(category.name, case([(f"{text} {self._among(stored)}", text)]))
        texts: list[list[str]] = [[] for _ in places]
        for form, at in stored.items():
            texts[at].append(form)
        tests = [f"{text} {self._among(own)}" for own in texts]
        if OTHER in exact:
            named = [form for form in stored if form != OTHER]
            is_other = f"NOT {text} {self._among(named)}" if named else f"{text} = {text}"
            tests[exact[OTHER]] = is_other
        return Cell([f"CAST({test} AS INTEGER)" for test in tests], blank)

    def compare(self, value: str, sign: str, at: float, is_float32: str) -> str:
        """As in mofn, a float32 is compared with the float32 that is nearest to the bound."""
        bound = spell_number(at)
        if self._narrows_literals and len(bound) < 8 and 1e-4 <= abs(at) < 1e7:
            return f"{value} {sign} {bound}"
        with np.errstate(over="ignore"):
            nearest = float(np.float32(at))
        bound = bound if at.is_integer() and abs(at) < 2**24 else self.sql.double(at)
        if np.isfinite(nearest) and (nearest > at if sign == ">" else nearest < at):
            bound = f"CASE WHEN {is_float32} THEN {self.sql.double(nearest)} ELSE {bound} END"
        return f"{value} {sign} {bound}"

    def _value(self, category: Category, source: str) -> str:
        """The cell's text; NULL for a gap, and a number without zeros after its point."""
        text, trim = self.sql.exact_text_of(source), self.sql.trim
        arms = [(self._is_null(source), "NULL")]
        if values_by_number(category.values):
            arms.append((f"{text} LIKE '%.%0'", trim(trim(text, "'0'", "R"), "'.'", "R")))
        if lookalikes := [v for v in category.values if re.fullmatch(r"(?i)nan|.*\..*0", v)]:
            arms.insert(0, (f"{text} {self._among(lookalikes)}", text))
        return self.query.add(category.name, case(arms, text))

    def _is_null(self, source: str) -> str:
        return f"{source} IS NULL OR LOWER({self.sql.text_of(source)}) = 'nan'"

    def _among(self, texts: Collection[str]) -> str:
        listed = f",{SPACE}".join(map(self.sql.string, texts))
        return f"IN ({listed})" if len(texts) > 1 else f"= {listed}"


class RawCells(TypedCells):
    """Columns of any type, with cells as people type them."""

    def __init__(self, query: Query, *, fractions: bool) -> None:
        super().__init__(query)
        self._fractions = fractions
        self._narrows_literals = False  # every number is read as a float64

    def yes_no(self, name: str, source: str) -> Cell:
        word = self._word(name, source)
        answers = [
            (self.sql.string(text), int(text not in NO)) for text in sorted(YES | TICKS | NO)
        ]
        value = self.query.add(name, case(answers, self._number(name, source), of=word))
        truth = case([(0, 0), (1, 1)], of=value)
        if self._fractions:
            truth = self.query.add(name, case([(f"{value} BETWEEN 0 AND 1", value)]))
        return Cell([truth], self._is_blank(name, word), has_fractions=self._fractions)

    def number(self, number: Number, source: str) -> Cell:
        value = self.query.add(number.name, self._number(number.name, source))
        blank = self._is_blank(number.name, self._word(number.name, source))
        is_float32 = self._is_float32(number.name, source)
        return self.cuts(number, value, f"ABS({value}) < {_FINITE}", is_float32, blank)

    def category(self, category: Category, source: str) -> Cell:
        listed, index = self._index(category, source)
        found = index if OTHER in category.values else listed
        hits = (f"CAST({found} = {at} AS INTEGER)" for at in range(len(category.values)))
        truths = [case([(f"{found} >= 0", hit)]) for hit in hits]
        return Cell(truths, f"{listed} = {_BLANK}", f"{index} = {_UNLISTED}")

    def _index(self, category: Category, source: str) -> tuple[str, str]:
        """The position of the cell's value: as declared, as `spelled`, a gap, or a number.

        The second is the same, but an unlisted value is `*`, or NULL if it may yet be a listed one.
        """
        name, add, sql = category.name, self.query.add, self.sql
        exact, loose = value_indices(category.values)
        words: dict[str, object] = {spelled(value): "NULL" for value in exact if value != OTHER}
        words |= sorted(loose.items())  # NULL stays for a word that fits two values
        numbers = dict.fromkeys(values_by_number(category.values), "NULL") | words
        numbers = {word: at for word, at in numbers.items() if is_number(word)}
        unusual = [v for v in exact if v != OTHER and not (v.isascii() and spelled(v) in loose)]

        text = add(name, sql.exact_text_of(source))
        word, letters = self._folded(name, source, words)
        dotted = f"LENGTH({word}) > 1 AND SUBSTR({word}, LENGTH({word})) = '.'"
        stem = add(name, case([(dotted, f"SUBSTR({word}, 1, LENGTH({word}) - 1)")], word))

        arms: list[tuple[str, object]] = [(f"{text} = {sql.string(v)}", exact[v]) for v in unusual]
        arms += ((f"{stem} = {sql.string(w)}", at) for w, at in words.items())
        arms.append((self._is_blank(name, word), _BLANK))
        if numbers:
            is_numeric = add(f"{name} is number", sql.is_number(stem))
            value = add(name, case([(is_numeric, sql.number_of(stem))]))
            short = [(float(w), at) for w, at in numbers.items() if abs(float(w)) < _CODE]
            matched = case([(sql.double(number), at) for number, at in short], _UNLISTED, of=value)
            arms.append((is_numeric, case([(f"ABS({value}) < {_CODE:.0e}", matched)])))
            # SQLite's text of 3.9999999999999996 is 4.0.
            inexact = f"{add(name, sql.unrounded(source))} <> {value}"
            arms.insert(0, (f"{inexact} AND NOT {self._is_float32(name, source)}", "NULL"))
        found = add(name, case(arms, _UNLISTED))
        other = exact.get(OTHER, _UNLISTED)
        is_other = self._is_foreign(name, case([(f"{found} = {_UNLISTED}", stem)]), letters)
        return found, add(name, case([(f"{found} <> {_UNLISTED}", found), (is_other, other)]))

    def _word(self, name: str, source: str, *, has_i: bool = False) -> str:
        """The cell's text, trimmed and in lower case."""
        text = self.query.add(name, self.sql.exact_text_of(source))
        if has_i:
            text = f"REPLACE({text}, 'İ', 'i\u0307')"  # DuckDB would lower it to a plain i
        return self.query.add(name, f"LOWER({self.sql.trim(text, self._constant(_SPACES))})")

    def _number(self, name: str, source: str) -> str:
        word, unrounded = self._word(name, source), self.query.add(name, self.sql.unrounded(source))
        arms = [(f"{unrounded} IS NOT NULL", unrounded)]
        return case([*arms, (self.sql.is_number(word), self.sql.number_of(word))])

    def _is_float32(self, name: str, source: str) -> str:
        return self.query.add(f"{name} is float32", self.sql.is_float32(source))

    def _is_blank(self, name: str, word: str) -> str:
        gaps = self._constant("X".join(["", *sorted(MISSING), ""]), "gaps")  # no word has a capital
        is_gap = self.sql.contains(gaps, f"'X' || {word} || 'X'")
        return self.query.add(f"{name} is blank", f"{word} IS NULL OR {is_gap}")

    def _folded(self, name: str, source: str, words: Collection[str]) -> tuple[str, str]:
        """The cell as `fold` gives it, as far as these words need; and their letters."""
        wanted = "\0".join(words)
        word = self._word(name, source, has_i="i" in wanted)
        related = _related(wanted)
        pairs = [(letter, fold(letter)) for letter in related if fold(letter) != letter]
        pairs += ((_apart(c), c) for c in sorted(set(wanted), key=lambda c: (-len(_apart(c)), c)))
        if " " in wanted:  # the capitals, of which no others are left, make each run one space
            pairs += [*((space, " ") for space in _SPACES), (" ", "AB"), ("BA", ""), ("AB", " ")]
        for count, (old, new) in enumerate((pair for pair in pairs if len(set(pair)) > 1), 1):
            word = f"REPLACE({word}, {self.sql.string(old)}, {self.sql.string(new)})"
            word = word if count % _REPLACEMENTS_A_STEP else self.query.add(name, word)
        letters = {c for c in wanted + fold("".join(related)) if c > "~"} | set(related)
        plain = (letter for letter in sorted(letters) if not unicodedata.combining(letter))
        return self.query.add(name, word), "".join(plain)

    def _is_foreign(self, name: str, word: str, letters: str) -> str:
        """Whether an unmatched word is fully folded, or has a letter that no value could have."""
        rest = self.sql.trim(word, self._constant(_PRINTABLE + letters), "L")
        rest = self.query.add(name, rest)
        code = self.sql.first_code(rest)
        blocks = (f"{code} BETWEEN {first} AND {last}" for first, last in _LETTERS)
        return chained("OR", [f"{rest} = ''", *blocks])

    def _constant(self, text: str, hint: str = "characters") -> str:
        return self.query.add(hint, self.sql.string(text))


def _as_stored(word: str) -> list[str]:
    """The texts of a boolean or a number that stands for this word."""
    return [word, *_BOOLEANS.get(word, ())] if is_number(word) else []


def _related(words: str) -> list[str]:
    """The letters and signs beyond ASCII that fold to a part of these words."""
    apart = _apart(words)
    present = set(apart)
    return [c for c, parts in _letters().items() if parts[0] in present and parts in apart]


@cache
def _letters() -> dict[str, str]:
    letters = (chr(code) for first, last in _LETTERS for code in range(first, last + 1))
    return {letter: _apart(fold(letter)) for letter in (*letters, *"‘’“”–−")}


def _apart(text: str) -> str:
    return unicodedata.normalize("NFD", text)
