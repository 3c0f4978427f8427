"""What a declaration says of a variable besides its states: `[label="Blood urea", min=0]`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

from mofn.kb.errors import MofnError, finite, listed, quoted, suggestion
from mofn.kb.spelling import braced, spell_number, spell_string, spell_value


@dataclass(frozen=True)
class Attributes:
    """How a variable is shown to people, and how its cells are read.

    Attributes:
        min, max: a number outside is an error in evidence, and unknown in a table.
        missing: the cells that are read as blank, such as -9.
        blank: "no" for a tick box, whose blank is a no.
        fixed: whether counterfactuals leave it alone.
    """

    label: str | None = None
    unit: str | None = None
    min: float | None = None
    max: float | None = None
    missing: tuple[str, ...] = ()
    blank: str | None = None
    fixed: bool = False

    @classmethod
    def of(cls, name: str, given: Given, allowed: Collection[str]) -> Attributes:
        """The checked attributes of a variable that may have those `allowed`."""
        said = given.said if isinstance(given, Attributes) else given or {}
        if not isinstance(said, Mapping):
            raise MofnError(f"The attributes of {quoted(name)} must be a dict, not {quoted(said)}.")
        checked = cls(**{k: _checked(name, k, v) for k, v in said.items() if v is not None})
        for key in (key for key in checked.said if key not in allowed):
            raise MofnError(f"{quoted(name)} cannot have {key}; it takes {listed(allowed)}.")
        if checked.min is not None and checked.max is not None and checked.min > checked.max:
            raise MofnError(f"The min of {quoted(name)} is above its max.")
        return checked

    @property
    def said(self) -> dict[str, Any]:
        """Those that are not left at their defaults."""
        return {f.name: own for f in fields(self) if (own := getattr(self, f.name)) != f.default}

    @property
    def range(self) -> str:
        """The valid numbers in words, such as `from 0 to 100`."""
        ends = {"from": self.min, "up to" if self.min is None else "to": self.max}
        return " ".join(f"{w} {spell_number(end)}" for w, end in ends.items() if end is not None)

    def pieces(self) -> list[str]:
        """The text in square brackets, as pieces of a line."""
        entries = [_spelled(key, value) for key, value in self.said.items()]
        return braced(entries, "[]") if entries else []


Given = Attributes | Mapping[str, Any] | None

NONE = Attributes()


def _checked(name: str, key: str, value: Any) -> Any:
    if key not in (known := vars(NONE)):
        advice = suggestion(str(key), known) or f" There are {listed(known)}."
        raise MofnError(f"There is no attribute {quoted(key)}.{advice}")
    what = f"The {key} of {quoted(name)}"
    if key in ("min", "max"):
        return finite(value, what)
    if key == "missing":
        codes = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        texts = [_code(code) for code in codes]
        return tuple(sorted(texts) if isinstance(value, set) else dict.fromkeys(texts))
    if key == "blank" and value != "no":
        raise MofnError(f"{quoted(name)} takes only blank=no, not {quoted(value)}.")
    if not isinstance(value, bool if key == "fixed" else str):
        wanted = "true or false" if key == "fixed" else "text"
        raise MofnError(f"{what} must be {wanted}, not {quoted(value)}.")
    return value


def _code(code: object) -> str:
    return spell_number(float(code)) if isinstance(code, float) else str(code)


def _spelled(key: str, value: Any) -> str:
    if key == "missing":
        return f"missing={' '.join(braced(map(spell_value, value)))}"
    if isinstance(value, Real):
        return key if value is True else f"{key}={spell_number(float(value))}"
    return f"{key}={value if key == 'blank' else spell_string(value)}"
