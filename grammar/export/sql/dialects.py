"""What differs between the engines that run mofn's SQL."""

import re

from mofn.kb.errors import MofnError, quoted

_LONGEST_COMPILED = 10_000  # characters; PostgreSQL's JIT takes over a second for so many
_NUMBER = "'^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[+-]?[0-9]+)?$'"


class Standard:
    """SQL as SQLite and DuckDB both read it. The templates and methods make expressions."""

    narrows_literals = True  # a short decimal beside a float32 column is taken as a float32

    text_of = "CAST({} AS VARCHAR)".format
    # Text that compares letter by letter, whatever the column's collation.
    exact_text_of = 'CAST({} AS VARCHAR) COLLATE "binary"'.format
    first_code = "UNICODE({})".format
    contains = "INSTR({}, {}) > 0".format
    # Whether text in lower case spells a number. These two engines share no regular expressions.
    is_number = (
        "LTRIM({0}, '0123456789.+-e') = '' AND LTRIM({0}, '+-.') GLOB '[0-9]*' AND "
        "RTRIM({0}, '.') GLOB '*[0-9]' AND NOT {0} GLOB '*[.e]*.*' AND NOT {0} GLOB '*e*e*' AND "
        "NOT {0} GLOB '*[0-9.+-][+-]*'"
    ).format
    # The value of text that spells a number; NULL or infinite if that is out of range.
    number_of = "CAST({} AS DOUBLE)".format
    is_float32 = "TYPEOF({}) = 'FLOAT'".format
    # The number in a cell whose text might round it; NULL if the text will do.
    unrounded = (
        "CASE WHEN TYPEOF({0}) IN ('real', 'FLOAT', 'DOUBLE') THEN CAST({0} AS DOUBLE) END"
    ).format
    exp = "EXP({})".format
    flushed = "{}".format  # a probability that is safe to multiply by a few dozen others

    def fence(self, length: int) -> str:
        """What ends each step of a query this long, so that it is not pasted into the next."""
        return " LIMIT 1000000000000000000 OFFSET 0"

    def name(self, name: str) -> str:
        return _enclosed(name, '"', forbidden="^$")

    def string(self, text: str) -> str:
        return _enclosed(text, "'")

    def double(self, number: float) -> str:
        """A float64; without an exponent, DuckDB and Spark would compute in decimals."""
        text = repr(float(number))
        return text if "e" in text else text + "e0"

    def trim(self, text: str, characters: str, side: str = "") -> str:
        """Without these characters at both ends, or on the side L or R."""
        return f"{side}TRIM({text}, {characters})"


class PostgreSQL(Standard):
    """It stops at any overflow or underflow, and takes even `1e0` for a decimal."""

    narrows_literals = False

    exact_text_of = 'CAST({} AS VARCHAR) COLLATE "C"'.format  # and LOWER then ignores the locale
    first_code = "ASCII({})".format
    contains = "STRPOS({}, {}) > 0".format
    is_number = ("{} ~ " + _NUMBER).format
    number_of = (
        "CASE WHEN {0} ~ '^[^e]{{1,200}}(e[+-]?0*[0-9]{{1,2}})?$"
        "|^-?[1-9][.]?([.][0-9]+)?e[+-]?[12][0-9]{{2}}$' THEN {0}::float8 END"
    ).format
    is_float32 = "PG_TYPEOF({})::text = 'real'".format
    # A cast inside the CASE would be tried on a constant column, whatever its type.
    unrounded = "(CASE WHEN PG_TYPEOF({0})::text = 'real' THEN {0}::text END)::real::float8".format
    exp = "EXP(CASE WHEN ABS({0}) > 200 THEN 200 * SIGN({0}) ELSE {0} END)".format
    flushed = "({} + 1::float8 - 1)".format  # what is below 1e-16 becomes 0

    def fence(self, length: int) -> str:
        # A limit that it cannot foresee divides the planner's cost by ten, so JIT stays off. It
        # also misleads the planning of joins, so short queries, which compile quickly, go without.
        return " LIMIT (SELECT NULL::bigint)" if length > _LONGEST_COMPILED else " OFFSET 0"

    def string(self, text: str) -> str:
        plain = super().string(text)
        return "E" + plain.replace("\\", "\\\\") if "\\" in text else plain

    def double(self, number: float) -> str:
        return f"{float(number) if abs(number) > 1e-100 else 0.0!r}::float8"

    def trim(self, text: str, characters: str, side: str = "") -> str:
        return super().trim(text, characters, side or "B")


class Spark(Standard):
    """Spark quotes names with backticks, escapes with backslashes, and expands ${...} anywhere."""

    narrows_literals = False

    text_of = exact_text_of = "CAST({} AS STRING)".format
    first_code = "ASCII({})".format
    is_number = ("{} RLIKE " + _NUMBER).format
    number_of = "TRY_CAST({} AS DOUBLE)".format
    is_float32 = "TYPEOF({}) = 'float'".format
    unrounded = (
        "CASE WHEN TYPEOF({0}) = 'float' "
        "THEN CAST(TRY_CAST(CAST({0} AS STRING) AS FLOAT) AS DOUBLE) END"
    ).format

    def fence(self, length: int) -> str:
        return ""

    def name(self, name: str) -> str:
        return _enclosed(name, "`", forbidden=r"^$|\$\{")

    def string(self, text: str) -> str:
        return "'" + re.sub(r"[\\'{]", r"\\\g<0>", _enclosed(text, "")) + "'"

    def trim(self, text: str, characters: str, side: str = "") -> str:
        ends = {"": "BOTH", "L": "LEADING", "R": "TRAILING"}[side]
        return f"TRIM({ends} {characters} FROM {text})"


DIALECTS = {"standard": Standard(), "postgresql": PostgreSQL(), "spark": Spark()}


def _enclosed(text: str, quote: str, forbidden: str = "\0") -> str:
    if re.search(f"[\0\ud800-\udfff]|{forbidden}", text):
        raise MofnError(f"SQL has no way to write the name {quoted(text)}; rename it.")
    return quote + text.replace(quote, 2 * quote) + quote
