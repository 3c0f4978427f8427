"""How names, numbers and formulas are spelled, in files and in messages alike."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import Self

from mofn.kb.formula import FALSE, TRUE, Formula, Literal, Threshold

Speller = Callable[[Literal | str], str]

_LONGEST_UNBROKEN = 80  # characters of a member that are kept on one line
_KEYWORD = re.compile("and|false|not|of|or|true", re.IGNORECASE)
_BINDING = {"<->": 1, "->": 2, "|": 3, "&": 4, "~": 5}
_PLAIN_ASCII = re.compile(r"\w[\w.?/+%']*(-[\w.?/+%']+)*", re.ASCII)
_NUMBER = re.compile(r"[+-]?(\d++\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


class Above(float):
    """The cut of `x>38`. Its value is the next float, so that `x >= cut` tests any kind of cut."""

    def __new__(cls, bound: float) -> Self:
        return super().__new__(cls, math.nextafter(bound, math.inf))

    def __getnewargs__(self) -> tuple[float]:
        return (cut_parts(self)[1],)

    def __repr__(self) -> str:
        return spell_cut(self)


def cut_parts(cut: float) -> tuple[str, float]:
    """The sign and the number with which a cut is written."""
    return (">", math.nextafter(cut, -math.inf) + 0.0) if isinstance(cut, Above) else (">=", cut)


def spell_cut(cut: float) -> str:
    """A cut as it is declared: `45` or `>38`."""
    sign, bound = cut_parts(cut)
    return sign * (sign == ">") + spell_number(bound)


def comparison_key(name: str, sign: str, bound: str) -> str:
    """The key of `name>=bound` or `name>bound`, with a number in its shortest form."""
    return name + sign + (spell_number(float(bound)) if is_number(bound) else bound)


def spell_number(number: float) -> str:
    """The shortest text that reads back as the same number: `45`, not `45.0`."""
    return repr(float(number) + 0.0).removesuffix(".0")


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def spell_name(name: str) -> str:
    """A name, in quotes unless it is an everyday one."""
    plain = _is_plain(name) and not _KEYWORD.fullmatch(name) and not is_number(name)
    return name if plain and not name.endswith(".") else spell_string(name)


def spell_value(value: str) -> str:
    """A category's value, in quotes unless it is an everyday one, a number or `*`."""
    return value if value == "*" or _is_plain(value) or is_number(value) else spell_string(value)


def split_key(key: str) -> tuple[str, str, str]:
    """Split `age>=45`, `season=winter` or `temp>38` at its sign; `fever` has none."""
    name, sign, value = key.partition("=")
    if sign:
        return (name[:-1], ">=", value) if name.endswith(">") else (name, sign, value)
    name, sign, value = key.rpartition(">")
    is_comparison = name and (is_number(value) or (_is_plain(name) and _is_plain(value)))
    return (name, sign, value) if is_comparison else (key, "", "")


def spell_key(key: Literal | str, *, strict_cuts: bool = True) -> str:
    """An atom or a literal as it would be written, where no base is at hand to say what it is.

    `~age>=45` stays as it is: only a base knows whether that is the same as `age<45`.
    Without `strict_cuts`, `temp>38` is a mere name, as before format 3.
    """
    atom, positive = key if isinstance(key, Literal) else (key, True)
    name, sign, value = split_key(atom) if strict_cuts or "=" in atom else (atom, "", "")
    if sign == "=":
        value = value if value == "?" else spell_value(value)
        return spell_name(name) + ("=" if positive else "!=") + value
    return ("" if positive else "~") + spell_name(name) + sign + (sign and spell_value(value))


def spell_string(text: str) -> str:
    """Text in double quotes with JSON's escapes; what would not show is escaped too."""
    return printable_json(json.dumps(text, ensure_ascii=False))


def printable_json(text: str) -> str:
    """JSON with escapes for the characters that would not show, and for no others."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def braced(entries: Iterable[str], brackets: str = "{}") -> list[str]:
    """`{a, b}` as pieces to be joined by spaces."""
    *others, last = list(entries) or [""]
    return _around(brackets[0], [*(entry + "," for entry in others), last], brackets[1])


def spell_formula(formula: Formula, spell_atom: Speller = spell_key) -> str:
    """A formula on one line, with only the parentheses that it needs."""
    return " ".join(formula_pieces(formula, spell_atom))


def formula_pieces(formula: Formula, spell_atom: Speller, *, in_rule: bool = False) -> list[str]:
    """A formula as pieces to be joined by spaces; a line may break between any two."""
    return _pieces(formula, spell_atom, _BINDING["->"] if in_rule else 0)


def _pieces(formula: Formula, spell_atom: Speller, tightness: int) -> list[str]:
    if isinstance(formula, Literal):
        return [spell_atom(formula)]
    if isinstance(formula, Threshold):
        return _threshold_pieces(formula, spell_atom, tightness)
    if formula in (TRUE, FALSE):
        return ["true" if formula == TRUE else "false"]
    binding = _BINDING[formula.operator]
    if formula.operator == "~":
        return _around("~", _pieces(formula.members[0], spell_atom, binding), "")
    inner = _BINDING["|"] if formula.operator == "<->" else binding + 1  # (a -> b) <-> c is clearer
    rest = binding if formula.operator == "->" else inner
    operands = [_pieces(m, spell_atom, rest if i else inner) for i, m in enumerate(formula.members)]
    pieces, *others = _with_below(operands) if formula.operator == "&" else operands
    pieces = _unbroken(pieces)
    for operand in others:
        pieces += _around(f"{formula.operator} ", _unbroken(operand), "")
    return _around("(", pieces, ")") if others and binding < tightness else pieces


def _with_below(conjuncts: list[list[str]]) -> list[list[str]]:
    """Write `~age>=45 & age!=?` as `age<45`, which is short for it where age can be missing."""
    joined = conjuncts[:1]
    for conjunct in conjuncts[1:]:
        name, last = conjunct[0].removesuffix("!=?"), joined[-1][0]
        if name != conjunct[0] and last.startswith(lead := f"~{name}>"):
            bound = last.removeprefix(lead)
            joined[-1] = [f"{name}<{bound[1:]}" if bound[0] == "=" else f"{name}<={bound}"]
        else:
            joined.append(conjunct)
    return joined


def member_pieces(formula: Threshold, spell_atom: Speller) -> Iterator[list[str]]:
    """The pieces of each member of a count, with its weight and a comma."""
    for weight, member in zip(formula.weights, formula.members, strict=True):
        factor, tightness = ("", 0) if weight == 1 else (f"{weight}*", _BINDING["~"])
        yield _around(factor, _pieces(member, spell_atom, tightness), ",")


def _unbroken(pieces: list[str]) -> list[str]:
    is_short = len(pieces) > 1 and len(text := " ".join(pieces)) <= _LONGEST_UNBROKEN
    return [text] if is_short else pieces


def _threshold_pieces(formula: Threshold, spell_atom: Speller, tightness: int) -> list[str]:
    pieces = [piece for member in member_pieces(formula, spell_atom) for piece in _unbroken(member)]
    pieces[-1:] = [pieces[-1].removesuffix(",") if pieces else ""]
    pieces = _around(f"{formula.m} of {{", pieces, "}")
    return _around("(", pieces, ")") if tightness == _BINDING["~"] else pieces


def _around(before: str, pieces: list[str], after: str) -> list[str]:
    pieces[0] = before + pieces[0]
    pieces[-1] += after
    return pieces


def _is_plain(text: str) -> bool:
    if not unicodedata.is_normalized("NFC", text):
        return False  # unquoted, it would be taken for its composed twin
    if not text.isascii():
        text = "".join(
            "a" if not c.isascii() and unicodedata.category(c)[0] in "LMN" else c for c in text
        )
    return _PLAIN_ASCII.fullmatch(text) is not None
