"""What one value means, whether it comes from a table's cell, a dict or the command line."""

import math
import re
import warnings
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from mofn.engine.numeric import Array
from mofn.kb.errors import MofnError, MofnWarning, listed, quoted, suggestion
from mofn.kb.spelling import is_number
from mofn.kb.variables import OTHER, Category, Number, Output, Variable, YesNo
from mofn.kb.words import MISSING, NO, TICKS, TYPEWRITER, YES, value_indices, values_by_number
from mofn.kb.words import fold as fold
from mofn.kb.words import spelled as spelled
from mofn.kb.words import unambiguous as unambiguous

_LAST_ZEROS = re.compile(r"[+-]?\d*\.\d*[1-9](0+)")


class UndeclaredValueError(MofnError):
    """A category was given a value that it does not list. A table goes on without it."""


def as_text(cell: object) -> object:
    """Bytes as the text that they hold, since some readers of tables give text so."""
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else cell


def spelled_as_code(cell: str) -> str:
    """As `spelled`, but 3.1 and 3.10 stay apart, as two versions or diagnoses would."""
    zeros = _LAST_ZEROS.fullmatch(cell.strip())
    return spelled(cell) + (zeros[1] if zeros else "")


def is_missing(cell: object) -> bool:
    """Whether a value stands for unknown: blank, `?`, `NA`, None, NaN and the like."""
    return fold(str(as_text(cell))) in MISSING


def as_number(cell: object) -> float | None:
    """The finite number that a value spells (`70%` is 0.7), if any."""
    if type(cell) is float:
        return cell if math.isfinite(cell) else None
    if isinstance(cell, bool | np.bool_):
        return None
    text = str(as_text(cell)).strip().translate(TYPEWRITER)
    digits = text.removesuffix("%").rstrip()
    if not is_number(digits) or len(digits.lower().partition("e")[2]) > 6:
        return None
    number = float(digits) if digits == text else float(Decimal(digits).scaleb(-2))
    return number if math.isfinite(number) else None


def plain_numbers(cells: Sequence[object]) -> Array:
    """The numbers that many cells spell in the plainest way, quickly; NaN for any other cell."""
    numbers = np.fromiter(map(_plain_number, cells), np.float64, len(cells))
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _plain_number(cell: Any) -> float:
    is_plain = isinstance(cell, float) or type(cell) is int
    try:
        return float(cell) if is_plain or (isinstance(cell, str) and "_" not in cell) else math.nan
    except (ValueError, OverflowError):
        return math.nan


def as_confidence(cell: object, name: str) -> float:
    """Yes as 1, no as 0, a confidence as itself, and NaN for unknown."""
    if isinstance(cell, Real) and cell <= 1 and not cell < 0:
        return float(cell)
    text = fold(str(as_text(cell)))
    if text in MISSING:
        return math.nan
    number = 1.0 if text in YES | TICKS else 0.0 if text in NO else as_number(cell)
    if number is None or not 0 <= number <= 1:
        raise MofnError(
            f"{quoted(name)} takes yes, no or a confidence from 0 to 1, not {quoted(cell)}."
        )
    return number


def read_cell(variable: Variable, cell: object) -> float:
    """The confidence, the number or the index of the value that a cell holds; NaN for a gap."""
    codes = variable.attributes.missing
    if codes and spelled(as_text(cell)) in _spelled_codes(codes):
        return math.nan
    if isinstance(variable, YesNo):
        return as_confidence(cell, variable.name)
    if isinstance(variable, Number) and variable.attributes.unit == "%" and not is_missing(cell):
        cell = str(as_text(cell)).rstrip().removesuffix("%") or cell  # so 12% is 12, not 0.12
    number = as_number(cell) if isinstance(variable, Number) else value_index(variable, cell)
    if number is None and not is_missing(cell):
        raise MofnError(f"{quoted(variable.name)} takes a number, not {quoted(cell)}.")
    return math.nan if number is None else float(number)


@lru_cache(maxsize=4096)
def _spelled_codes(codes: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(spelled, codes))


def atom_values(variable: Variable, cell: object) -> Array:
    """The confidence of each of a variable's atoms, given its raw value; NaN if that is unknown."""
    if isinstance(variable, YesNo):
        return with_gaps(variable, np.array([read_cell(variable, cell)]))
    if truths := recorded_truths(variable, cell):
        return np.array(truths, np.float64)
    return with_gaps(variable, np.full(max(len(variable.atoms) - variable.has_missing, 0), np.nan))


def recorded_truths(variable: Variable, cell: object) -> list[float]:
    """The truth of each atom of a number, a category or an output; none if the cell is a gap."""
    if math.isnan(read := read_cell(variable, cell)):
        return []
    truths = [0.0] * len(variable.atoms)
    if not isinstance(variable, Number):
        truths[int(read)] = 1.0
    elif variable.is_outside(read):
        valid = variable.attributes.range
        raise MofnError(f"{quoted(variable.name)} takes a number {valid}, not {quoted(cell)}.")
    else:
        truths[: len(variable.cuts)] = [float(read >= cut) for cut in variable.cuts]
    return truths


def blank_is_no(variable: Variable, gaps: str) -> bool:
    return gaps == "no" or (variable.attributes.blank == "no" and gaps != "unknown")


def with_gaps(variable: Variable, values: Array, gaps: str = "auto") -> Array:
    """The confidences (atoms, ...) once the gaps, which come as NaN, are read as `gaps` says.

    The atom `?` is added if there is one. A fraction is evidence on its own atom alone, and leaves
    that state open.
    """
    if blank_is_no(variable, gaps):
        values = np.nan_to_num(values)
    if not variable.has_missing:
        return values
    is_gap, is_open = np.isnan(values[:1]), (values[:1] > 0) & (values[:1] < 1)
    if gaps == "unknown":
        return np.concatenate([values, np.where(is_gap | is_open, np.nan, 0.0)])
    return np.concatenate([np.where(is_gap, 0.0, values), np.where(is_open, np.nan, is_gap)])


def value_index(variable: Category | Output, cell: object) -> int | None:
    """Which value a cell names; None if unknown. A declared `none` or `NA` is a value."""
    exact, loose = value_indices(variable.values)
    cell = as_text(cell)
    if isinstance(cell, str):
        if (index := exact.get(cell, exact.get(cell.strip()))) is not None:
            return index
    elif isinstance(cell, Iterable):
        raise MofnError(
            f"{quoted(variable.name)} takes one value, or a dict of values to confidences, "
            f"not {quoted(cell)}."
        )
    elif is_missing(cell):
        return None
    elif alike := values_by_number(variable.values).get(spelled(cell)):
        index = exact.get(str(cell), exact.get(spelled(cell), exact[alike[0]]))
        if len(alike) > 1:
            message = (
                f"As a number, {cell} could be any of the values {listed(alike)} of "
                f"{quoted(variable.name)}; it was taken for {quoted(variable.values[index])}. "
                "Give it as text, as read_table(path, kb=kb) does."
            )
            warnings.warn(message, MofnWarning, stacklevel=2)
        return index
    for index in (exact.get(str(cell)), loose.get(spelled(cell))):
        if index is not None:
            return index
    if is_missing(cell):
        return None
    if isinstance(variable, Category) and OTHER in exact:
        return exact[OTHER]
    raise UndeclaredValueError(
        f"{quoted(cell)} is not a value of {quoted(variable.name)}, which has "
        f"{listed(variable.values)}.{suggestion(str(cell), variable.values)}"
    )


def one_or_several(given: object) -> list[object]:
    """An option that takes one value or a collection of them, as a list."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
