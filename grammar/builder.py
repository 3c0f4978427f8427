"""From the grammar's productions to formulas, statements, and the draft of a file."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from lark import Token, Transformer, v_args

from mofn.grammar.errors import ParseError
from mofn.kb import spelling
from mofn.kb.errors import MofnError, finite, quoted
from mofn.kb.formula import FALSE, TRUE, Formula, Literal, connect, negation, threshold
from mofn.kb.profile import Profile
from mofn.kb.protocol import Note
from mofn.kb.spelling import Above, is_number, spell_key, split_key
from mofn.kb.statements import Comment, Decide, Prefer, Require, Rule, Statement
from mofn.kb.variables import GAP, OF_NUMBERS, Category, Input, Number, Output, Pairs, YesNo

FORMATS = (1, 2, 3)
IS_MISSING = f"={GAP}"  # a sign of its own, which tells `job=?` from `job="?"`

_DECIMALS = re.compile(r",\d+\s*([,}#]|$)", re.MULTILINE)
_PLAIN_MEMBER = re.compile(r"(?:(\d+)\*)?(~?)([^<>!=]+)([<>!]?=?)(.*)")
# The sign of the atom that each comparison tests, and whether it is negated.
_COMPARISONS = {">=": (">=", False), ">": (">", False), "<": (">=", True), "<=": (">", True)}
_COMPARISONS |= {"≥": _COMPARISONS[">="], "≤": _COMPARISONS["<="]}
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_Members = tuple[Iterable[int], Iterable[Formula]]
_Pair = tuple[Any, float | None]  # a value or cut, or None for ?, and its prior


@dataclass
class Include:
    """Where another file's statements go."""

    path: str
    format = 3


@dataclass(eq=False)
class Draft:
    """One text, read but not yet checked as a base. Places in it are offsets.

    Attributes:
        statements: each with the place where it starts.
        first_use: the statement in which each atom is first written, by name, sign and value.
        cuts: the same for the numbers that comparisons declare, by name and cut.
        below: the names that stand before `<` or `<=`.
    """

    text: str
    source: str
    format: int = max(FORMATS)
    statements: list[tuple[Statement | Include, int]] = field(default_factory=list)
    first_use: dict[tuple[str, str, str], int] = field(default_factory=dict)
    cuts: dict[tuple[str, float], int] = field(default_factory=dict)
    below: set[str] = field(default_factory=set)

    def error(self, reason: str, start: int, atom: str | None = None) -> ParseError:
        """An error in the statement at `start`, pointing at the atom if it can be found."""
        end = next((later for _, later in self.statements if later > start), len(self.text))
        searches = (re.compile(p).search(self.text, start, end) for p in _patterns(atom))
        found = next(filter(None, searches), None)
        return ParseError.at(found.start() if found else start, self.text, self.source, reason)


class _Entry(NamedTuple):
    """A variable with priors, as a declaration or a profile has it."""

    name: str
    sign: str
    pairs: Pairs
    missing: list[float | None]
    ordered: bool = False

    @classmethod
    def of(cls, name: str, sign: str, pairs: Sequence[_Pair]) -> _Entry:
        missing = [prior for key, prior in pairs if key is None]
        if len(missing) > 1:
            raise MofnError(f"{quoted(name)} lists ? twice.")
        return cls(name, sign, Pairs(pair for pair in pairs if pair[0] is not None), missing)


@v_args(inline=True)
class Builder(Transformer[Token, Any]):
    """Has one method for each production of rules.lark, which lark calls as it reduces it.

    Attributes:
        draft: what has been read of the text in hand.
        start: where in that text the statement in hand begins.
    """

    def begin(self, text: str, source: str, may_be_missing: Collection[str] = ()) -> None:
        """Start on a text, in which these inputs are known to have the state `?`."""
        self.draft, self.start = Draft(text, source), 0
        self._may_be_missing = may_be_missing
        self._said_anything = False
        self._spellings: dict[str, str] = {}
        self._plain_members = cache(self._plain_member)

    def file(self, *_lines: None) -> Draft:
        return self.draft

    def line(self, said: list[Any] | None, comment: Token | None, *rest: Token) -> None:
        remark = None if comment is None else _comment(comment)
        if said:
            self._needs(max(statement.format for statement in said), "This")
            self._said_anything = True
            vars(said[-1])["comment"] = remark  # frozen, but nobody else has seen it yet
            said = [*(Comment(_comment(inner)) for inner in rest[:-1]), *said]
        elif said is None or remark is not None:
            said = [Comment(remark)]
        self.draft.statements += ((statement, self.start) for statement in said)
        self.start = rest[-1].end_pos or 0

    def format(self, _keyword: Token, version: Token) -> list[Statement]:
        if self._said_anything:
            raise MofnError("The format statement must come first.")
        if float(version) not in FORMATS:
            raise MofnError(f"This mofn reads formats 1 to 3, not {version}; upgrade mofn.")
        self.draft.format = int(float(version))
        return []

    def include(self, _keyword: Token, path: Token) -> list[Include]:
        return [Include(self._unquoted(path))]

    def inputs(self, _keyword: Token, *variables: Input) -> list[Statement]:
        return list(variables)

    def declared(self, entry: _Entry, attributes: dict[str, Any] | None) -> Input:
        missing = next((True if prior is None else prior for prior in entry.missing), False)
        rest: dict[str, Any] = {"missing": missing, "attributes": attributes}
        if entry.sign == "=":
            return Category(entry.name, entry.pairs, ordered=entry.ordered, **rest)
        if entry.sign:
            return Number(entry.name, entry.pairs, **rest)
        [(_, prior)] = entry.pairs
        if prior is None and not OF_NUMBERS.isdisjoint(attributes or ()):
            return Number(entry.name, (), **rest)
        return YesNo(entry.name, prior, **rest)

    def attributes(self, *pairs: tuple[str, Any]) -> dict[str, Any]:
        return _distinct(pairs, "This lists an attribute twice.")

    def attribute(self, name: str, value: Token | list[str] | None) -> tuple[str, Any]:
        key = name.lower()
        if not isinstance(value, Token):
            if value is None and key in ("missing", "blank"):
                raise MofnError(f"{key} needs a value, as in missing={{-9}} or blank=no.")
            return key, value or True
        text = self._unquoted(value)
        if key in ("min", "max") and is_number(text):
            return key, float(text)
        if key == "blank":
            return key, text.lower()
        return key, _TRUTHS.get(text.lower(), text) if key == "fixed" else text

    def codes(self, *values: Token) -> list[str]:
        return list(map(self._unquoted, values))

    def profile(self, _keyword: Token, weight: Token, *entries: _Entry) -> list[Statement]:
        self._needs(2, "A profile")
        priors: dict[str, Any] = {}
        for name, sign, pairs, missing, _ in entries:
            stated = [(self._listed_atom(name, sign, key), prior) for key, prior in pairs]
            stated += ((self._atom(name, IS_MISSING, ""), prior) for prior in missing)
            for literal, prior in stated:
                if literal.atom in priors:
                    raise MofnError(f"This profile lists {quoted(literal.atom)} twice.")
                priors[literal.atom] = prior
            if all(prior is None for _, prior in stated):
                raise MofnError(f"This profile lists {quoted(name)} without a probability.")
        return [Profile(float(weight), priors)]

    def yes_no(self, name: str, prior: Token | None, missing: _Pair | None) -> _Entry:
        return _Entry.of(name, "", [("", self._number(prior)), *filter(None, [missing])])

    def category(self, name: str, *pairs: _Pair) -> _Entry:
        return _Entry.of(name, "=", pairs)

    def ordered(self, name: str, *pairs: _Pair) -> _Entry:
        return _Entry.of(name, "=", pairs)._replace(ordered=True)

    def number(self, name: str, *pairs: _Pair) -> _Entry:
        return _Entry.of(name, ">=", pairs)

    def valued(self, value: Token, prior: Token | None) -> _Pair:
        return self._unquoted(value), self._number(prior)

    def cut(self, sign: Token | None, bound: Token, prior: Token | None) -> _Pair:
        return _cut(sign or ">=", bound), self._number(prior)

    def missing(self, gap: Token, prior: Token | None) -> _Pair:
        self._needs(2, "The state ?", gap)
        return None, self._number(prior)

    def output(
        self, _keyword: Token, entry: _Entry, attributes: dict[str, Any] | None
    ) -> list[Statement]:
        if entry.missing or any(prior is not None for _, prior in entry.pairs):
            raise MofnError("The values of an output have no priors, and there is no state ?.")
        return [Output(entry.name, entry.pairs, ordered=entry.ordered, attributes=attributes)]

    def rule(
        self,
        confidence: Token | None,
        head: Literal,
        arrow: Token,
        body: Formula | tuple[dict[str, int], Formula],
        notes: dict[str, Note] | None,
    ) -> list[Statement]:
        steps, formula = (None, body) if isinstance(body, Formula) else body
        number, is_iff = self._number(confidence), arrow.type == "IFF"
        return [Rule(head.atom, formula, number, biconditional=is_iff, steps=steps, notes=notes)]

    def ladder(self, *parts: Any) -> tuple[dict[str, int], Formula]:
        steps = _distinct(parts[:-1], "This rule gives one value two Ms.")
        return steps, self.threshold(Token("NUMBER", "1"), parts[-1])

    def step(self, value: Token, m: Token) -> tuple[str, int]:
        return self._unquoted(value), self._whole(m)

    def notes(self, *pairs: tuple[str, Note]) -> dict[str, Note]:
        return _distinct(pairs, "This rule has two notes with one key.")

    def note(self, key: str, value: Token) -> tuple[str, Note]:
        if value in ("true", "false"):
            return key, value == "true"
        if not is_number(value):
            return key, self._unquoted(value)
        return key, self._whole(value) if value.lstrip("+-").isdigit() else float(value)

    def prefer(self, _keyword: Token, weight: Token, body: Formula) -> list[Statement]:
        return [Prefer(float(weight), body)]

    def require(self, _keyword: Token, body: Formula) -> list[Statement]:
        return [Require(body)]

    def decide(self, _keyword: Token, atom: Literal, threshold: Token) -> list[Statement]:
        return [Decide(atom.atom, float(threshold))]

    def equivalence(self, left: Formula, _sign: Token, right: Formula) -> Formula:
        return connect("<->", (left, right))

    def implication(self, *members: Formula) -> Formula:
        return connect("->", members)

    def disjunction(self, *members: Formula) -> Formula:
        return connect("|", members)

    def conjunction(self, *members: Formula) -> Formula:
        return connect("&", members)

    def negation(self, member: Formula) -> Formula:
        return negation(member)

    def true(self) -> Formula:
        return TRUE

    def false(self) -> Formula:
        return FALSE

    def threshold(self, m: Token, members: _Members | Token) -> Formula:
        if isinstance(members, Token):
            members = self.members(*map(self._plain_members, members[1:-1].split(",")))
        return threshold(self._whole(m), members[1], members[0])

    def members(self, *pairs: tuple[int, Formula]) -> _Members:
        weights, members = zip(*pairs, strict=True) if pairs else ((), ())
        return weights, members

    def member(self, weight: Token | None, formula: Formula) -> tuple[int, Formula]:
        if weight and weight.startswith("-"):
            raise self.error(weight, "A weight must be at least 1: write -2*a as 2*~a, with M+2.")
        return 1 if weight is None else self._whole(weight), formula

    def bare(self, name: str) -> Literal:
        return self._atom(name, "", "")

    def equals(self, name: str, value: Token) -> Literal:
        if value.type == "GAP":
            return self._atom(name, IS_MISSING, "")
        return self._atom(name, "=", self._unquoted(value))

    def compared(self, name: str, sign: Token, bound: Token) -> Formula:
        return self._compared(name, sign, self._unquoted(bound))

    def below_minus(self, name: str, arrow: Token, cut: Token) -> Formula:
        if arrow != "<-" or arrow.end_pos != cut.start_pos or cut[0] in "+-":
            raise self.error(arrow, "Only a rule's head stands before <-; in a formula, use ->.")
        return self._compared(name, "<", "-" + cut)

    def is_not(self, name: str, value: Token) -> Formula:
        return negation(self.equals(name, value))

    def name(self, token: Token) -> str:
        if is_number(token):
            raise self.error(token, "A name that is a number needs quotes.")
        if token.endswith("."):
            raise self.error(token, "A statement has no full stop; a name with one needs quotes.")
        return self._unquoted(token)

    def _plain_member(self, text: str) -> tuple[int, Formula]:
        weight, tilde, name, sign, value = _PLAIN_MEMBER.findall(text.strip())[0]
        if sign in _COMPARISONS:
            member = self._compared(name, sign, value)
        else:
            member = self._atom(name, sign[-1:], value)
        return int(weight or 1), negation(member) if bool(tilde) != (sign == "!=") else member

    def _needs(self, version: int, what: str, token: Token | None = None) -> None:
        if self.draft.format < version:
            reason = f"{what} needs format {version}, but the file says format {self.draft.format}."
            raise self.error(token, reason) if token else MofnError(reason)

    def _compared(self, name: str, written: str, bound: str) -> Formula:
        sign, is_below = _COMPARISONS[written]
        if sign == ">":
            self._needs(3, "A comparison with > or <=")
        if is_number(bound):
            self.draft.cuts.setdefault((name, _cut(sign, bound)), self.start)
        reached = self._atom(name, sign, spelling.comparison_key("", "", bound))
        if not is_below:
            return reached
        self.draft.below.add(name)
        # A number that is missing reaches no cut, but nobody would say that it is below one.
        recorded = [Literal(name + IS_MISSING, False)] if name in self._may_be_missing else []
        return connect("&", [negation(reached), *recorded])

    def _listed_atom(self, name: str, sign: str, key: Any) -> Literal:
        if sign != ">=":
            return self._atom(name, sign, key)
        sign, bound = spelling.cut_parts(key)
        return self._atom(name, sign, spelling.spell_number(bound))

    def _atom(self, name: str, sign: str, value: str) -> Literal:
        self.draft.first_use.setdefault((name, sign, value), self.start)
        return Literal(name + sign + value)

    def _unquoted(self, token: Token) -> str:
        if token.type != "STRING":
            # Composed and decomposed accents look alike, so they are one name, as first spelled.
            return self._spellings.setdefault(unicodedata.normalize("NFC", token), str(token))
        try:
            return str(json.loads(token, strict=False))
        except ValueError:
            raise self.error(
                token, "Unknown escape in quotes; a backslash is written \\\\."
            ) from None

    def _number(self, token: Token | None) -> float | None:
        if (
            token is not None
            and token.isdigit()
            and _DECIMALS.match(self.draft.text, token.end_pos or 0)
        ):
            raise self.error(token, "Write decimals with a point, as in 0.7; a comma separates.")
        return None if token is None else float(token)

    def _whole(self, token: Token) -> int:
        if not re.fullmatch(r"[+-]?\d{1,400}", token):
            advice = " Multiply M and all the weights, so that they are whole." * ("." in token)
            reason = f"Expected a whole number, but found {quoted(str(token))}."
            raise self.error(token, reason + advice)
        return int(token)

    def error(self, token: Token, reason: str) -> ParseError:
        return ParseError.at(token.start_pos or 0, self.draft.text, self.draft.source, reason)


def _patterns(atom: str | None) -> Iterator[str]:
    """What to point at: an atom as it is, or its name (`age<45` for `age>=45`), or any text."""
    for key in () if atom is None else (atom, split_key(atom)[0]):
        yield rf"(?<![\w-]){re.escape(spell_key(key))}(?![\w=>-])"
    yield r"\S"


def _cut(sign: str, bound: str) -> float:
    number = finite(float(bound), "A cut")
    return Above(number) if sign == ">" else number


def _distinct(pairs: Sequence[tuple[str, Any]], complaint: str) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise MofnError(complaint)
    return dict(pairs)


def _comment(token: Token) -> str:
    return token[1:].removeprefix(" ").rstrip()
