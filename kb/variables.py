"""The three kinds of input, and the output.

A variable is in exactly one of its states, and each of its atoms is true in some of them:
`truth` says in which. That one table lets the engines treat all four kinds alike.

An input may have one further state, *recorded as missing*. That state and its atom, `name=?`,
come last, and in it the other atoms are all false.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mofn.kb import spelling
from mofn.kb.attributes import NONE, Attributes, Given
from mofn.kb.errors import MAX_VALUES, LimitError, MofnError, finite, quoted
from mofn.kb.protocol import Parts, Statement, Vocabulary, checked_field
from mofn.kb.spelling import Above, cut_parts, spell_cut, spell_name, spell_number, spell_value

OTHER = "*"
GAP = "?"
SUM_TOLERANCE = 0.02 + 1e-9
OF_NUMBERS = frozenset(["unit", "min", "max"])  # attributes that make a bare name a number

_PRIORS = {"priors": list | None, "missing": object}
_ORDERED, _ATTRIBUTES = {"ordered": bool | None}, {"attributes": dict | None}
_Key = TypeVar("_Key")


class Pairs(list[Any]):
    """Values or cuts with their priors, where a dict would hide a repeat."""

    def items(self) -> Self:
        return self


@dataclass(frozen=True)
class _Declared(Statement):
    keyword, template = "input", "input {name}{colon} {number} {body}"
    _allowed: ClassVar[tuple[str, ...]]  # the attributes that this kind may have
    _list_word: ClassVar[str] = "in"

    name: str
    attributes: Attributes = field(default=NONE, init=False, repr=False)
    has_missing: bool = field(default=False, init=False, repr=False)
    missing_prior: float | None = field(default=None, init=False, repr=False)

    @property
    def missing_atom(self) -> str | None:
        """The key of the atom that says "recorded as missing", if there is that state."""
        return f"{self.name}={GAP}" if self.has_missing else None

    @property
    def format(self) -> int:
        return 3 if self.attributes != NONE else 2 if self.has_missing else 1

    @property
    def comparisons(self) -> Mapping[str, int]:
        """Where values are ordered: for each `x>=v` and `x>v`, the first in which it holds."""
        return {}

    def with_attributes(self, **attributes: Any) -> Self:
        """The same variable with these attributes added to its own."""
        return self.replace(attributes=self.attributes.said | attributes)

    def split(self, key: str) -> tuple[str, str]:
        """The sign and the value or cut in one of its keys. The sign of "missing" is `=?`."""
        rest = key[len(self.name) :]
        if key == self.missing_atom or not rest:
            return rest, ""
        return (">=", rest[2:]) if rest.startswith(">=") else (rest[0], rest[1:])

    @property
    def subject(self) -> str:
        return self.name

    @property
    def stated(self) -> dict[str, float]:
        """The priors that the declaration gives, by the atom's key."""
        pairs = zip(self.atoms, (*getattr(self, "priors", ()), self.missing_prior), strict=False)
        return {atom: prior for atom, prior in pairs if prior is not None}

    def parts(self, base: Vocabulary) -> Parts:
        parts = self._declaration()
        if not (attributes := self.attributes.pieces()):
            return parts
        *others, last = parts.body or [""]  # a line cannot break between the two lists
        return parts._replace(body=[*others, f"{last} {attributes[0]}".lstrip(), *attributes[1:]])

    def _declaration(self) -> Parts:
        listing = self.listing(dict.fromkeys(self.atoms) | self.stated)
        return Parts(spell_name(self.name), body=listing)

    def listing(self, priors: Mapping[str, float | None]) -> list[str]:
        """What follows the name where these of its atoms are listed, as pieces of a line."""
        entries = []
        for atom in (atom for atom in self.atoms if atom in priors):
            sign, value = self.split(atom)
            text = GAP if atom == self.missing_atom else ">" * (sign == ">") + spell_value(value)
            entries.append(_with_prior(text, priors[atom]))
        first, *rest = spelling.braced(entries)
        return [f"{self._list_word} {first}", *rest]

    def to_record(self) -> dict[str, Any]:
        record = {key: _as_json(item) for key, item in super().to_record().items()}
        return {key: item for key, item in record.items() if item is not False and item != {}}

    @classmethod
    def _arguments_from(cls, fields: dict[str, Any]) -> dict[str, Any]:
        for value in fields.get("values", ()):
            checked_field(value, str, "A value")
        return _paired(fields)

    def _arguments(self) -> dict[str, Any]:
        return _paired(self._values([*self.json_fields, "comment"]))

    def _declare(
        self, name: str, missing: bool | float, attributes: Given, comment: str | None
    ) -> None:
        prior = None if isinstance(missing, bool | np.bool_) else checked_prior(missing, name)
        has_missing = prior is not None or bool(missing)
        vars(self).update(name=str(name), has_missing=has_missing, missing_prior=prior)
        vars(self).update(missing=has_missing if prior is None else prior, comment=comment)
        if attributes:
            vars(self).update(attributes=Attributes.of(name, attributes, self._allowed))

    def _with_missing_atom(self, atoms: Iterable[str]) -> tuple[str, ...]:
        return (*atoms, *filter(None, [self.missing_atom]))


class _Ladder(_Declared):
    """A yes/no input or a number: each atom but `?` holds from one state upward."""

    priors: tuple[float | None, ...]

    @property
    def rising(self) -> NDArray[np.intp]:
        """The indices of the atoms but `?`, from the lowest cut to the highest."""
        return np.argsort(getattr(self, "cuts", [0]))

    @property
    def truth(self) -> NDArray[np.bool_]:
        """Whether each atom (row) holds in each state (column)."""
        ranks = np.argsort(self.rising)
        truth = ranks[:, None] < np.arange(len(ranks) + 1)
        if self.has_missing:
            truth = np.pad(truth, (0, 1))
            truth[-1, -1] = True
        return truth

    @property
    def distribution(self) -> NDArray[np.float64]:
        """The prior probability of each state."""
        # Missing counts as the rung below the lowest, and rungs without a prior are interpolated.
        recorded = [None if self.missing_prior is None else 1 - self.missing_prior]
        falling = (self.priors[index] for index in self.rising)
        reached = np.array([1.0, *recorded * self.has_missing, *falling, 0.0], np.float64)
        given = np.flatnonzero(~np.isnan(reached))
        reached = np.interp(np.arange(len(reached)), given, reached[given])
        steps = np.maximum(reached[:-1] - reached[1:], 0)
        return np.roll(steps, -1) / steps.sum() if self.has_missing else steps

    def _check_room_for_missing(self) -> None:
        total = max(filter(None, self.priors), default=0) + (self.missing_prior or 0)
        if total > 1 + SUM_TOLERANCE:
            raise MofnError(f"The priors of {quoted(self.name)} add up to {total:.4g}, over 1.")


@dataclass(frozen=True, init=False)
class YesNo(_Ladder, kind="yes/no"):
    """A yes/no input. Its states are no, yes.

    Args:
        name: that of its column.
        prior: the probability of yes; 0.5 if none is given.
        missing: True, or its prior, adds the state "recorded as missing".
        attributes: a dict with any of `label`, `missing` (codes), `blank` ("no") and `fixed`.

    Example:
        >>> YesNo("smoker", 0.25, missing=0.125).distribution
        array([0.625, 0.25 , 0.125])
    """

    _allowed = ("label", "missing", "blank", "fixed")
    json_fields: ClassVar = {"name": str, "prior": object, "missing": object, **_ATTRIBUTES}

    prior: float | None = None
    missing: bool | float = field(default=False, compare=False)
    comment: str | None = field(default=None, compare=False, repr=False)

    def __init__(
        self,
        name: str,
        prior: float | None = None,
        *,
        missing: bool | float = False,
        attributes: Given = None,
        comment: str | None = None,
    ) -> None:
        self._declare(name, missing, attributes, comment)
        vars(self).update(prior=checked_prior(prior, name))
        self._check_room_for_missing()
        if self.has_missing and self.attributes.blank:
            raise MofnError(f"A blank in {quoted(name)} cannot be both a no and the state ?.")

    @property
    def atoms(self) -> tuple[str, ...]:
        return self._with_missing_atom([self.name]) if self.has_missing else (self.name,)

    @property
    def distribution(self) -> NDArray[np.float64]:
        """The prior probability of each state."""
        if self.has_missing:
            return super().distribution
        prior = 0.5 if self.prior is None else self.prior
        return np.array([1 - prior, prior])

    def _declaration(self) -> Parts:
        if self.has_missing or self.prior is None:
            return super()._declaration()
        return Parts(spell_name(self.name), number=spell_number(self.prior))

    def listing(self, priors: Mapping[str, float | None]) -> list[str]:
        gap = self.missing_atom
        ending = f" or {_with_prior(GAP, priors[gap])}" if gap and gap in priors else ""
        return [(_with_prior("", priors.get(self.name)) + ending).lstrip()]

    @cached_property
    def priors(self) -> tuple[float | None, ...]:  # type: ignore[override]
        return (self.prior,)


@dataclass(frozen=True, init=False)
class _Valued(_Declared):
    values: tuple[str, ...]
    ordered: bool = field(default=False, repr=False)
    comment: str | None = field(default=None, compare=False, repr=False)

    def _declare_values(self, values: Iterable[object], ordered: bool) -> None:
        name, texts = self.name, tuple(map(str, values))
        _check_distinct(name, texts, "value")
        vars(self).update(values=texts, ordered=bool(ordered))
        if ordered and (len(texts) < 2 or OTHER in texts):
            raise MofnError(f"To be ordered, {quoted(name)} needs two values or more, and no *.")
        if ordered and len(self._written) < 2 * len(texts):
            raise MofnError(f"Two values of {quoted(name)} are alike after > or >=; rename one.")

    @property
    def format(self) -> int:
        return 3 if self.ordered else super().format

    @cached_property
    def comparisons(self) -> Mapping[str, int]:
        return {key: place + (sign == ">") for key, (sign, place) in self._written.items()}

    @cached_property
    def steps(self) -> tuple[str, ...]:
        """The key `name>=value` for each ordered value but the first."""
        return tuple(key for key, (sign, at) in self._written.items() if sign == ">=" and at)

    def terms(self, key: str) -> tuple[str, ...]:
        """The atoms whose sum is one of its comparisons."""
        return self.atoms[self.comparisons[key] : len(self.values)]

    def split(self, key: str) -> tuple[str, str]:
        sign, place = self._written.get(key, ("", 0))
        return (sign, self.values[place]) if sign else super().split(key)

    def _declaration(self) -> Parts:
        parts, signs = super()._declaration(), len(self.steps)
        rising = [piece.removesuffix(",") + " <" for piece in parts.body[:signs]]
        return parts._replace(body=[*rising, *parts.body[signs:]])

    @cached_property
    def _written(self) -> dict[str, tuple[str, int]]:
        """The sign of each comparison, and the place of the value that it names."""
        values = enumerate(self.values if self.ordered else ())
        key = spelling.comparison_key
        return {key(self.name, s, value): (s, at) for at, value in values for s in (">=", ">")}

    @cached_property
    def atoms(self) -> tuple[str, ...]:
        return self._with_missing_atom(f"{self.name}={value}" for value in self.values)

    @property
    def truth(self) -> NDArray[np.bool_]:
        """Whether each atom (row) holds in each state (column)."""
        return _identity(len(self.atoms))


@dataclass(frozen=True, init=False)
class Category(_Valued, kind="category"):
    """An input that takes exactly one value; `*` is any other value. Its states are its values.

    Args:
        name: that of its column.
        values: a list, or a dict with their priors. Those without one share what remains.
        missing: True, or its prior, adds the state "recorded as missing".
        ordered: whether the values rise, so that rules may compare them, as in `rating>=fair`.
        attributes: a dict with any of `label`, `unit`, `missing` (codes) and `fixed`.

    Example:
        >>> Category("season", {"winter": 0.25, "*": None}).distribution
        array([0.25, 0.75])
    """

    _allowed = ("label", "unit", "missing", "fixed")
    json_fields: ClassVar = {"name": str, "values": list, **_PRIORS, **_ORDERED, **_ATTRIBUTES}

    priors: tuple[float | None, ...] = ()
    missing: bool | float = field(default=False, compare=False)

    def __init__(
        self,
        name: str,
        values: Mapping[str, float | None] | Iterable[str],
        *,
        missing: bool | float = False,
        ordered: bool = False,
        attributes: Given = None,
        comment: str | None = None,
    ) -> None:
        keys, priors = _keys_and_priors(name, values)
        self._declare(name, missing, attributes, comment)
        self._declare_values(keys, ordered)
        vars(self).update(priors=priors)
        if self.has_missing and GAP in self.values:
            raise MofnError(f'{quoted(name)} cannot have both the value "?" and the state ?.')
        total, is_complete = sum(self.stated.values()), len(self.stated) == len(self.atoms)
        if total > 1 + SUM_TOLERANCE or (is_complete and total < 1 - SUM_TOLERANCE):
            raise MofnError(f"The priors of {quoted(name)} add up to {total:.4g}, not 1.")

    @property
    def distribution(self) -> NDArray[np.float64]:
        """The prior probability of each state."""
        priors = np.array(list(map(self.stated.get, self.atoms)), dtype=np.float64)
        open_ = np.isnan(priors)
        priors[open_] = max(0.0, 1 - np.nansum(priors)) / max(1, int(open_.sum()))
        return priors / math.fsum(priors)


@dataclass(frozen=True, init=False)
class Output(_Valued, kind="output"):
    """A conclusion that takes exactly one value.

    The rules for its values compete. If they are ordered, it has one rule with `steps` instead.

    Args:
        name: that of the column that it predicts.
        values: its classes. Read hard, the first of those that tie wins.
        ordered: whether the values rise. If all are numbers, the output is then numeric.
        attributes: a dict with any of `label` and `unit`.
        comment: a remark to write beside it.

    Example:
        >>> import mofn
        >>> mofn.Output("risk", ["low", "high"]).atoms
        ('risk=low', 'risk=high')
    """

    keyword, template = "output", "output {name} {body}"
    _allowed = ("label", "unit")
    json_fields: ClassVar = {"name": str, "values": list, **_ORDERED, **_ATTRIBUTES}

    def __init__(
        self,
        name: str,
        values: Iterable[str],
        *,
        ordered: bool = False,
        attributes: Given = None,
        comment: str | None = None,
    ) -> None:
        self._declare(name, False, attributes, comment)
        self._declare_values(_keys_and_priors(name, values)[0], ordered)

    @property
    def numbers(self) -> tuple[float, ...] | None:
        """The values of a numeric output; None for any other."""
        is_numeric = self.ordered and all(map(spelling.is_number, self.values))
        return tuple(map(float, self.values)) if is_numeric else None

    def terms(self, key: str) -> tuple[str, ...]:
        """Its steps are atoms themselves."""
        first = self.comparisons[key]
        return self.steps[first - 1 : first] if first else self.atoms


@dataclass(frozen=True, init=False)
class Number(_Ladder, kind="number"):
    """A numeric input, seen through cuts. In state k exactly the k lowest cuts are reached.

    Args:
        name: that of its column.
        cuts: a list, or a dict with the priors P(number >= cut). `">38"` is a strict cut.
        missing: True, or its prior, adds the state "recorded as missing", which reaches no cut.
        attributes: a dict with any of `label`, `unit`, `min`, `max`, `missing` (codes) and `fixed`.
            A number with a unit or a range may have no cuts; it then has no atoms.

    Example:
        >>> Number("age", {30: 0.75, 45: 0.5}).distribution
        array([0.25, 0.25, 0.5 ])
    """

    _allowed = ("label", "unit", "min", "max", "missing", "fixed")
    _list_word = "at"
    json_fields: ClassVar = {"name": str, "cuts": list, **_PRIORS, **_ATTRIBUTES}

    cuts: tuple[float, ...]
    priors: tuple[float | None, ...]
    missing: bool | float = field(default=False, compare=False)
    comment: str | None = field(default=None, compare=False, repr=False)

    def __init__(
        self,
        name: str,
        cuts: Mapping[Any, float | None] | Iterable[float | str],
        *,
        missing: bool | float = False,
        attributes: Given = None,
        comment: str | None = None,
    ) -> None:
        keys, priors = _keys_and_priors(name, cuts)
        numbers = tuple(_checked_cut(cut, name) for cut in keys)
        self._declare(name, missing, attributes, comment)
        vars(self).update(cuts=numbers, priors=priors)
        if numbers or OF_NUMBERS.isdisjoint(self.attributes.said):
            _check_distinct(name, tuple(map(spell_number, numbers)), "cut")
        self._check_room_for_missing()
        given = sorted((cut, p) for cut, p in zip(numbers, priors, strict=True) if p is not None)
        for (low, low_prior), (high, high_prior) in pairwise(given):
            if high_prior > low_prior:
                raise MofnError(
                    f"The priors of {quoted(name)} are P(number >= cut), so they cannot rise from "
                    f"{low_prior} at {spell_cut(low)} to {high_prior} at {spell_cut(high)}."
                )

    @cached_property
    def atoms(self) -> tuple[str, ...]:
        keys = [f"{self.name}{sign}{spell_number(at)}" for sign, at in map(cut_parts, self.cuts)]
        return self._with_missing_atom(keys) if keys else ()

    @property
    def format(self) -> int:
        return 3 if any(isinstance(cut, Above) for cut in self.cuts) else super().format

    def reached(self, numbers: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether each number (column) reaches each cut (row)."""
        bounds = in_precision_of(numbers, [cut_parts(cut)[1] for cut in self.cuts])[:, None]
        reached: NDArray[np.bool_] = numbers >= bounds
        if strict := [place for place, cut in enumerate(self.cuts) if isinstance(cut, Above)]:
            reached[strict] = numbers > bounds[strict]
        return reached

    def is_outside(self, numbers: Any) -> Any:
        """Whether a number, or each of an array, lies outside the declared range."""
        low, high = self.attributes.min, self.attributes.max
        ends = [-math.inf if low is None else low, math.inf if high is None else high]
        low, high = ends if isinstance(numbers, float) else in_precision_of(numbers, ends)
        return (numbers < low) | (numbers > high)

    def with_cuts(self, cuts: Iterable[float]) -> Number:
        """The same number with these cuts too. They get no prior, and so split an interval's."""
        priors = dict(zip(self.cuts, self.priors, strict=True))
        united = {cut: priors.get(cut) for cut in sorted({*priors, *cuts})}
        return self.replace(cuts=united) if len(united) > len(priors) else self

    def _declaration(self) -> Parts:
        bare = YesNo(self.name, missing=self.missing)
        return super()._declaration() if self.cuts else bare._declaration()


Input = YesNo | Category | Number
Variable = Input | Output


def with_priors(variable: Input, priors: Iterable[float | None]) -> Input:
    """The same input with these priors, one for each of its atoms."""
    own = [None if prior is None else float(prior) for prior in priors]
    missing = own.pop() if variable.has_missing and own else None
    fields: dict[str, Any] = {"prior": own[0]} if isinstance(variable, YesNo) else {"priors": own}
    fields["missing"] = variable.has_missing if missing is None else missing
    return variable.replace(**_paired(variable._values(variable.json_fields) | fields))


def cut_at(variable: Variable, cuts: Collection[float], attributes: Given = None) -> Variable:
    """With these cuts too, if it is a number or was declared with neither values nor a prior."""
    if isinstance(variable, YesNo) and variable.prior is None:
        rest: dict[str, Any] = {"missing": variable.missing, "comment": variable.comment}
        return Number(
            variable.name, sorted(cuts), attributes=attributes or variable.attributes, **rest
        )
    return variable.with_cuts(cuts) if isinstance(variable, Number) else variable


def united(first: Variable, second: Variable) -> Variable:
    """One declaration with the cuts, priors and attributes of two that do not contradict."""
    attributes = _agreed(first.name, first.attributes.said, second.attributes.said)
    priors = _agreed(first.name, first.stated, second.stated)
    if numbers := [variable for variable in (first, second) if isinstance(variable, Number)]:
        cuts = {cut for number in numbers for cut in number.cuts}
        first, second = (cut_at(v, cuts, attributes) for v in (first, second))
    if _kind(first) != _kind(second):
        raise MofnError(f"{quoted(first.name)} is declared twice, with other states.")
    first = first.replace(attributes=attributes)
    return first if isinstance(first, Output) else with_priors(first, map(priors.get, first.atoms))


def _kind(variable: Variable) -> tuple[object, ...]:
    kind = (type(variable), variable.has_missing)
    if not isinstance(variable, Category | Output):
        return kind
    in_order = variable.ordered or isinstance(variable, Output)
    return (*kind, variable.ordered, variable.values if in_order else set(variable.values))


def _agreed(name: str, first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    for key in (key for key in first if second.get(key, first[key]) != first[key]):
        if key != "missing" or set(first[key]) != set(second[key]):
            both = f"both {quoted(first[key])} and {quoted(second[key])}"
            raise MofnError(f"{quoted(name)} is declared twice, with {both} for {quoted(key)}.")
    return {**second, **first}


def in_precision_of(numbers: NDArray[Any], marks: Sequence[float]) -> NDArray[Any]:
    """Numbers to compare these with. A float32 1.6 is meant as 1.6, though it lies beside it."""
    with np.errstate(over="ignore"):
        return np.array(marks, numbers.dtype if numbers.dtype.kind == "f" else np.float64)


def _checked_cut(cut: object, name: str) -> float:
    what = f"A cut of {quoted(name)}"
    if isinstance(cut, str) and cut[:1] == ">" and spelling.is_number(cut[1:]):
        cut = Above(float(cut[1:]))
    number = finite(cut, what)
    return cut if isinstance(cut, Above) else number


def _as_json(item: object) -> Any:
    if isinstance(item, Attributes):
        return {key: _as_json(value) for key, value in item.said.items()}
    if isinstance(item, tuple):
        return [spell_cut(each) if isinstance(each, Above) else each for each in item]
    return item


def _paired(fields: dict[str, Any]) -> dict[str, Any]:
    """A variable's fields as its constructor takes them: the priors with the values or cuts."""
    if (priors := fields.pop("priors", None)) is not None:
        key = "cuts" if "cuts" in fields else "values"
        if len(priors) != (count := len(fields[key])):
            raise MofnError(f"{quoted(fields['name'])} needs {count} priors, not {len(priors)}.")
        fields[key] = Pairs(zip(fields[key], priors, strict=True))
    return fields


@lru_cache(maxsize=256)
def _identity(size: int) -> NDArray[np.bool_]:
    """As a read-only view, so that a category of many values takes linear room."""
    return sliding_window_view(np.arange(2 * size - 1) == size - 1, size)[::-1]


def _with_prior(text: str, prior: float | None) -> str:
    return text if prior is None else f"{text}: {spell_number(prior)}"


def _keys_and_priors(
    name: str, keys: Mapping[_Key, float | None] | Iterable[_Key]
) -> tuple[tuple[_Key, ...], tuple[float | None, ...]]:
    if isinstance(keys, str) or not isinstance(keys, Iterable):
        raise MofnError(f"{quoted(name)} needs a list or a dict, not {quoted(keys)}.")
    if hasattr(keys, "items"):  # a dict or a Series
        pairs = list(keys.items())
        return tuple(key for key, _ in pairs), tuple(checked_prior(p, name) for _, p in pairs)
    listed = tuple(keys)
    return listed, (None,) * len(listed)


def checked_prior(prior: object, name: str) -> float | None:
    if prior is None:
        return None
    number = finite(prior, f"A prior of {quoted(name)}")
    if not 0 <= number <= 1:
        raise MofnError(f"A prior of {quoted(name)} must lie between 0 and 1, not {number:g}.")
    return number


def _check_distinct(name: str, texts: tuple[str, ...], noun: str) -> None:
    if not texts:
        raise MofnError(f"{quoted(name)} needs at least one {noun}.")
    if len(texts) > MAX_VALUES:
        raise LimitError(f"{quoted(name)} has more than the limit of {MAX_VALUES:,} {noun}s.")
    text, count = Counter(texts).most_common(1)[0]
    if count > 1:
        raise MofnError(f"{quoted(name)} lists the {noun} {quoted(text)} twice.")


def column_atoms(variable: Variable) -> tuple[str, ...]:
    """The atoms that get a column in a matrix: all but `*`."""
    if not isinstance(variable, Category):
        return variable.atoms
    return tuple(atom for atom in variable.atoms if atom != f"{variable.name}={OTHER}")
