"""Formulas as they are written, and the M-of-N normal form that gives them their meaning.

These are plain records, so that loading and running a base never waits for sympy.
`mofn.kb.term` converts them to and from sympy terms.
"""

from __future__ import annotations

import operator
import typing
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple, SupportsIndex

from mofn.kb.errors import MAX_NESTING, MAX_THRESHOLD, MAX_WEIGHT, LimitError, MofnError, quoted

Operator = typing.Literal["~", "&", "|", "->", "<->"]


class Literal(NamedTuple):
    """An atom, by its key, or the negation of one."""

    atom: str
    positive: bool = True


@dataclass(frozen=True, slots=True)
class Connective:
    """An operator over its members. Build it with `negation` or `connect`."""

    operator: Operator
    members: tuple[Formula, ...]


@dataclass(frozen=True, slots=True)
class Threshold:
    """True when the weights of the true members add up to `m`. Build it with `threshold`."""

    m: int
    members: tuple[Formula, ...]
    weights: tuple[int, ...]


Formula = Literal | Connective | Threshold
_AnyFormula = typing.TypeVar("_AnyFormula", bound=Formula)

_OPERATORS: dict[str, Operator] = {"and": "&", "or": "|", "implies": "->", "iff": "<->"}
_WORDS = {sign: word for word, sign in _OPERATORS.items()}

TRUE = Connective("&", ())
FALSE = Connective("|", ())


def threshold(
    m: SupportsIndex, members: Iterable[Formula], weights: Iterable[SupportsIndex] | None = None
) -> Threshold:
    """`m of {members}`, with its numbers checked."""
    members = tuple(members)
    return Threshold(checked_m(m), members, checked_weights(weights, len(members)))


def checked_m(m: SupportsIndex) -> int:
    whole = _whole(m, "M")
    if abs(whole) > MAX_THRESHOLD:
        raise LimitError(f"M is past the limit of {MAX_THRESHOLD:,}.")
    return whole


def checked_weights(weights: Iterable[SupportsIndex] | None, count: int) -> tuple[int, ...]:
    if weights is None:
        return (1,) * count
    whole = tuple(weights) if isinstance(weights, Iterable) else (weights,)
    if not set(map(type, whole)) <= {int}:
        whole = tuple(_whole(weight, "A member's weight") for weight in whole)
    checked = typing.cast("tuple[int, ...]", whole)
    if len(checked) != count:
        raise MofnError(f"There are {len(checked)} weights for {count} members.")
    if min(checked, default=1) < 1:
        raise MofnError("A member's weight must be at least 1; negate the member with ~ instead.")
    if max(checked, default=1) > MAX_WEIGHT:
        raise LimitError(f"A member's weight is past the limit of {MAX_WEIGHT:,}.")
    return checked


def _whole(number: SupportsIndex, what: str) -> int:
    try:
        return operator.index(number)
    except TypeError:
        raise MofnError(f"{what} must be a whole number, not {quoted(number)}.") from None


def negation(formula: Formula) -> Formula:
    """`~formula`, without double negations."""
    if isinstance(formula, Literal):
        return Literal(formula.atom, not formula.positive)
    if isinstance(formula, Connective) and formula.operator == "~":
        return formula.members[0]
    if formula in (TRUE, FALSE):
        return FALSE if formula == TRUE else TRUE
    return Connective("~", (formula,))


def connect(operator: Operator, members: Iterable[Formula]) -> Formula:
    """Join members with a binary operator; `&` under `&` and `|` under `|` are flattened."""
    if operator not in ("&", "|"):
        return Connective(operator, tuple(members))
    flat: list[Formula] = []
    for member in members:
        if isinstance(member, Connective) and member.operator == operator:
            flat.extend(member.members)
        else:
            flat.append(member)
    return flat[0] if len(flat) == 1 else Connective(operator, tuple(flat))


def plainest(m: int, members: Sequence[Formula], weights: Sequence[int] | None = None) -> Formula:
    """The plainest way to write this normal form over literals: `a`, `a & b`, `a | b` or M of N."""
    written = threshold(m, members, weights)
    spellings = (connect("&", members), connect("|", members))
    return next((plain for plain in spellings if normal_form(plain) == written), written)


def normal_form(formula: Formula) -> Threshold:
    """A conjunction as N of N, a disjunction as 1 of N, and any other body as 1 of 1."""
    formula = _push_negation(formula)
    if isinstance(formula, Threshold):
        return formula
    if isinstance(formula, Connective) and formula.operator in ("&", "|"):
        members = tuple(dict.fromkeys(formula.members))
        if len(members) == 1:
            return normal_form(members[0])
        m = len(members) if formula.operator == "&" else 1
        return Threshold(m, members, (1,) * len(members))
    return Threshold(1, (formula,), (1,))


def _push_negation(formula: Formula) -> Formula:
    if not (isinstance(formula, Connective) and formula.operator == "~"):
        return formula
    inner = formula.members[0]
    if isinstance(inner, Threshold):
        dual_m = sum(inner.weights) - inner.m + 1
        return Threshold(dual_m, tuple(map(negation, inner.members)), inner.weights)
    if isinstance(inner, Connective) and inner.operator in ("&", "|"):
        return connect("|" if inner.operator == "&" else "&", map(negation, inner.members))
    return formula


def literals(formula: Formula) -> Iterator[Literal]:
    """Every literal of a formula, at any depth, in the order written."""
    if isinstance(formula, Literal):
        return iter([formula])
    if is_flat(formula):
        return iter(typing.cast("tuple[Literal, ...]", formula.members))
    return chain.from_iterable(map(literals, formula.members))


def atoms(formula: Formula) -> tuple[str, ...]:
    """The keys of a formula's atoms, once each, in the order written."""
    return tuple(dict.fromkeys(map(operator.itemgetter(0), literals(formula))))


def renamed(formula: _AnyFormula, new_key: Callable[[str], str]) -> _AnyFormula:
    """The same formula over other atoms."""
    if isinstance(formula, Literal):
        return typing.cast("_AnyFormula", Literal(new_key(formula.atom), formula.positive))
    return replace(formula, members=tuple(renamed(member, new_key) for member in formula.members))


def is_flat(formula: Connective | Threshold) -> bool:
    """Whether every member is a literal."""
    return set(map(type, formula.members)) <= {Literal}


def check_nesting(formula: Formula, depth: int = 1) -> None:
    """Refuse a formula so deep that walking it could overflow the stack."""
    if isinstance(formula, Literal):
        return
    if depth > MAX_NESTING:
        raise LimitError(f"A formula is nested more than {MAX_NESTING} levels deep.")
    if not is_flat(formula):
        for member in formula.members:
            check_nesting(member, depth + 1)


def to_json(formula: Formula) -> object:
    """A formula in lists and dicts."""
    if isinstance(formula, Literal):
        return formula.atom if formula.positive else {"not": formula.atom}
    if formula in (TRUE, FALSE):
        return formula == TRUE
    members = list(map(to_json, formula.members))
    if isinstance(formula, Threshold):
        return {"m": formula.m, "of": members, "weights": list(formula.weights)}
    return {"not": members[0]} if formula.operator == "~" else {_WORDS[formula.operator]: members}


def from_json(value: object, depth: int = 0) -> Formula:
    """The formula that `to_json` gave this for."""
    if depth > MAX_NESTING + 1:
        raise LimitError(f"A formula is nested more than {MAX_NESTING} levels deep.")
    match value:
        case str():
            return Literal(value)
        case bool():
            return TRUE if value else FALSE
        case {"not": inner, **rest} if not rest:
            return negation(from_json(inner, depth + 1))
        case {"m": m, "of": list(members), **rest} if rest.keys() <= {"weights"}:
            if isinstance(weights := rest.get("weights", [1] * len(members)), list):
                parts = [from_json(member, depth + 1) for member in members]
                return threshold(json_integer(m), parts, map(json_integer, weights))
        case dict() if len(value) == 1 and value.keys() <= _OPERATORS.keys():
            [(word, operands)] = value.items()
            if isinstance(operands, list):
                if len(operands) != 2 and word in ("implies", "iff"):
                    raise MofnError(f"{word} takes two formulas.")
                return connect(_OPERATORS[word], [from_json(each, depth + 1) for each in operands])
    raise MofnError(f"{quoted(value)} is not a formula.")


def json_integer(number: typing.Any) -> typing.Any:
    """JSON has one kind of number, and some programs write 3 as 3.0."""
    return int(number) if isinstance(number, float) and number.is_integer() else number
