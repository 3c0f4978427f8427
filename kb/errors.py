"""The errors and warnings that a user can cause, the limits behind some, and their wording."""

import difflib
import math
from collections.abc import Iterable
from numbers import Integral, Real

# Limits on what a base may hold, set well above real use. docs/limits.md explains them.
MAX_TEXT_BYTES = 256 * 2**20
MAX_NESTING = 64
# Counts stay exact in int64 and float64, even in a rule of a million members.
MAX_WEIGHT = 10**9
MAX_THRESHOLD = 10**15
MAX_CONFIDENCE = 1e15
MAX_VALUES = 10_000
MAX_EXPANSION = 10_000

_LONGEST_QUOTE = 60
_MOST_COMPARED = 20_000


class MofnError(Exception):
    """The root of every error that a user can cause."""


class LimitError(MofnError):
    """The work would pass a limit of size, time or memory."""


class ImpossibleEvidenceError(MofnError):
    """The evidence, the rules and the constraints cannot all hold."""


class MofnWarning(UserWarning):
    """Something was set aside or assumed, and the work went on."""


def quoted(value: object) -> str:
    """Quote a user's value for a message: on one line, and cut short if it is long."""
    text = str(value)
    if len(text) > _LONGEST_QUOTE:
        text = text[:_LONGEST_QUOTE] + "..."
    return repr(text) if isinstance(value, str) else text


def listed(items: Iterable[object], most: int = 8) -> str:
    """Join the first few items, and count the rest."""
    names = [quoted(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(count: int, noun: str) -> str:
    """Such as `1 rule` or `1,200 rules`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def suggestion(name: str, known: Iterable[str], *, closeness: float = 0.6) -> str:
    """A sentence that offers the nearest known names, or nothing if none is near."""
    by_folded = {candidate.casefold()[:_LONGEST_QUOTE]: candidate for candidate in known}
    candidates = list(by_folded)[:_MOST_COMPARED]
    nearest = difflib.get_close_matches(name.casefold()[:_LONGEST_QUOTE], candidates, 3, closeness)
    if not nearest:
        return ""
    return f" Did you mean {' or '.join(quoted(by_folded[match]) for match in nearest)}?"


def check_whole(number: object, name: str, least: int) -> None:
    """Refuse an option that is not a whole number from `least` up."""
    if isinstance(number, bool) or not (isinstance(number, Integral) and int(number) >= least):
        raise MofnError(f"{name} must be a whole number, at least {least}, not {quoted(number)}.")


def check_positive(number: object, name: str) -> None:
    """Refuse an option that is not a number above 0."""
    if not (isinstance(number, Real) and float(number) > 0):
        raise MofnError(f"{name} must be a number above 0, not {quoted(number)}.")


def finite(number: object, what: str) -> float:
    """A number as a float; anything else, nan and inf included, is refused."""
    try:
        if isinstance(number, Real) and math.isfinite(number):
            return float(number)
    except OverflowError:
        raise LimitError(f"{what} is too large for a floating-point number.") from None
    raise MofnError(f"{what} must be a finite number, not {quoted(number)}.")
