"""What differs between the engines that run mofn's SQL."""

import re

from mofn.kb.errors import MofnError, quoted

_FLOATS = "'real', 'FLOAT', 'DOUBLE'"
_LONGEST_COMPILED = 10_000  # characters; PostgreSQL's JIT takes over a second for so many
_NUMBER = "^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[+-]?[0-9]+)?$"


class Standard:
    """SQL as SQLite and DuckDB both read it. The methods take and return expressions."""

    narrows_literals = True  # a short decimal beside a float32 column is taken as a float32

    def fence(self, length: int) -> str:
        """What ends each step of a query this long, so that it is not pasted into the next."""
        return " LIMIT 1000000000000000000 OFFSET 0"

    def name(self, name: str) -> str:
        return self._enclosed(name, '"', forbidden="^$")

    def string(self, text: str) -> str:
        return self._enclosed(text, "'")

    def double(self, number: float) -> str:
        """A float64; without an exponent, DuckDB and Spark would compute in decimals."""
        text = repr(float(number))
        return text if "e" in text else text + "e0"

    def text_of(self, value: str) -> str:
        return f"CAST({value} AS VARCHAR)"

    def exact_text_of(self, value: str) -> str:
        """Text that compares letter by letter, whatever the column's collation."""
        return f'{self.text_of(value)} COLLATE "binary"'

    def trim(self, text: str, characters: str, side: str = "") -> str:
        """Without these characters at both ends, or on the side L or R."""
        return f"{side}TRIM({text}, {characters})"

    def first_code(self, text: str) -> str:
        return f"UNICODE({text})"

    def contains(self, text: str, part: str) -> str:
        return f"INSTR({text}, {part}) > 0"

    def is_number(self, word: str) -> str:
        """Whether text in lower case spells a number. These two share no regular expressions."""
        wrong = ("*[.e]*.*", "*e*e*", "*[0-9.+-][+-]*")
        return (
            f"LTRIM({word}, '0123456789.+-e') = '' AND LTRIM({word}, '+-.') GLOB '[0-9]*' AND "
            f"RTRIM({word}, '.') GLOB '*[0-9]'"
        ) + "".join(f" AND NOT {word} GLOB '{pattern}'" for pattern in wrong)

    def number_of(self, word: str) -> str:
        """The value of text that spells a number; NULL or infinite if that is out of range."""
        return f"CAST({word} AS DOUBLE)"

    def is_float32(self, column: str) -> str:
        return f"TYPEOF({column}) = 'FLOAT'"

    def unrounded(self, column: str) -> str:
        """The number in a cell whose text might round it; NULL if the text will do."""
        return f"CASE WHEN TYPEOF({column}) IN ({_FLOATS}) THEN CAST({column} AS DOUBLE) END"

    def exp(self, value: str) -> str:
        return f"EXP({value})"

    def flushed(self, chance: str) -> str:
        """A probability that is safe to multiply by a few dozen others."""
        return chance

    def _enclosed(self, text: str, quote: str, forbidden: str = "\0") -> str:
        if re.search(f"[\0\ud800-\udfff]|{forbidden}", text):
            raise MofnError(f"SQL has no way to write the name {quoted(text)}; rename it.")
        return quote + text.replace(quote, 2 * quote) + quote


class PostgreSQL(Standard):
    """It stops at any overflow or underflow, and takes even `1e0` for a decimal."""

    narrows_literals = False

    def fence(self, length: int) -> str:
        # A limit that it cannot foresee divides the planner's cost by ten, so JIT stays off. It
        # also misleads the planning of joins, so short queries, which compile quickly, go without.
        return " LIMIT (SELECT NULL::bigint)" if length > _LONGEST_COMPILED else " OFFSET 0"

    def string(self, text: str) -> str:
        plain = super().string(text)
        return "E" + plain.replace("\\", "\\\\") if "\\" in text else plain

    def double(self, number: float) -> str:
        return f"{float(number) if abs(number) > 1e-100 else 0.0!r}::float8"

    def exact_text_of(self, value: str) -> str:
        return f'{self.text_of(value)} COLLATE "C"'  # which also keeps the locale out of LOWER

    def trim(self, text: str, characters: str, side: str = "") -> str:
        return f"{side or 'B'}TRIM({text}, {characters})"

    def first_code(self, text: str) -> str:
        return f"ASCII({text})"

    def contains(self, text: str, part: str) -> str:
        return f"STRPOS({text}, {part}) > 0"

    def is_number(self, word: str) -> str:
        return f"{word} ~ '{_NUMBER}'"

    def number_of(self, word: str) -> str:
        in_range = "^[^e]{1,200}(e[+-]?0*[0-9]{1,2})?$|^-?[1-9][.]?([.][0-9]+)?e[+-]?[12][0-9]{2}$"
        return f"CASE WHEN {word} ~ '{in_range}' THEN {word}::float8 END"

    def is_float32(self, column: str) -> str:
        return f"PG_TYPEOF({column})::text = 'real'"

    def unrounded(self, column: str) -> str:
        # A cast inside the CASE would be tried on a constant column, whatever its type.
        return f"(CASE WHEN {self.is_float32(column)} THEN {column}::text END)::real::float8"

    def exp(self, value: str) -> str:
        clipped = f"CASE WHEN ABS({value}) > 200 THEN 200 * SIGN({value}) ELSE {value} END"
        return f"EXP({clipped})"

    def flushed(self, chance: str) -> str:
        return f"({chance} + 1::float8 - 1)"  # what is below 1e-16 becomes 0


class Spark(Standard):
    """Spark quotes names with backticks, escapes with backslashes, and expands ${...} anywhere."""

    narrows_literals = False

    def fence(self, length: int) -> str:
        return ""

    def name(self, name: str) -> str:
        return self._enclosed(name, "`", forbidden=r"^$|\$\{")

    def string(self, text: str) -> str:
        return "'" + re.sub(r"[\\'{]", r"\\\g<0>", self._enclosed(text, "")) + "'"

    def text_of(self, value: str) -> str:
        return f"CAST({value} AS STRING)"

    def exact_text_of(self, value: str) -> str:
        return self.text_of(value)

    def trim(self, text: str, characters: str, side: str = "") -> str:
        ends = {"": "BOTH", "L": "LEADING", "R": "TRAILING"}[side]
        return f"TRIM({ends} {characters} FROM {text})"

    def first_code(self, text: str) -> str:
        return f"ASCII({text})"

    def is_number(self, word: str) -> str:
        return f"{word} RLIKE '{_NUMBER}'"

    def number_of(self, word: str) -> str:
        return f"TRY_CAST({word} AS DOUBLE)"

    def is_float32(self, column: str) -> str:
        return f"TYPEOF({column}) = 'float'"

    def unrounded(self, column: str) -> str:
        widened = f"CAST(TRY_CAST({self.text_of(column)} AS FLOAT) AS DOUBLE)"
        return f"CASE WHEN {self.is_float32(column)} THEN {widened} END"


DIALECTS = {"standard": Standard(), "postgresql": PostgreSQL(), "spark": Spark()}
