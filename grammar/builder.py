"""From the grammar's productions to formulas, statements and a base."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from lark import Token, Transformer, v_args

from mofn.grammar.errors import ParseError
from mofn.kb.base import KnowledgeBase
from mofn.kb.checks import StatementError, not_an_atom_of
from mofn.kb.errors import MofnError, quoted, suggestion
from mofn.kb.formula import FALSE, TRUE, Formula, Literal, connect, negation, threshold
from mofn.kb.profile import Profile
from mofn.kb.spelling import is_number, spell_key, spell_number, split_key
from mofn.kb.statements import Comment, Note, Prefer, Require, Rule, Statement
from mofn.kb.variables import GAP, Category, Input, Number, Output, Pairs, Variable, YesNo, finite

FORMATS = (1, 2)

_DECIMALS = re.compile(r",\d+\s*([,}#]|$)", re.MULTILINE)
_Members = tuple[Iterable[int], Iterable[Formula]]
_Pair = tuple[str | None, float | None]  # a value or cut, or None for ?, and its prior
_IS_MISSING = f"={GAP}"  # a sign of its own, which tells `job=?` from `job="?"`


class _Entry(NamedTuple):
    """An input with priors, as a declaration or a profile has it."""

    name: str
    sign: str
    pairs: list[tuple[str, float | None]]
    missing: list[float | None]

    @classmethod
    def of(cls, name: str, sign: str, pairs: Sequence[_Pair]) -> _Entry:
        missing = [prior for key, prior in pairs if key is None]
        if len(missing) > 1:
            raise MofnError(f"{quoted(name)} lists ? twice.")
        return cls(name, sign, [(key, prior) for key, prior in pairs if key is not None], missing)

    def declared(self) -> Input:
        missing = next((True if prior is None else prior for prior in self.missing), False)
        if not self.sign:
            return YesNo(self.name, self.pairs[0][1], missing=missing)
        if self.sign == "=":
            return Category(self.name, Pairs(self.pairs), missing=missing)
        return Number(self.name, Pairs((float(cut), p) for cut, p in self.pairs), missing=missing)


class _Memo(dict[str, tuple[int, Formula]]):
    def __init__(self, read: Callable[[str], tuple[int, Formula]]) -> None:
        self.read = read

    def __missing__(self, text: str) -> tuple[int, Formula]:
        return self.setdefault(text, self.read(text.strip()))


@v_args(inline=True)
class Builder(Transformer[Token, Any]):
    """Has one method for each production of rules.lark, which lark calls as it reduces it.

    Attributes:
        start: where in the text the statement in hand begins.
    """

    def begin(self, text: str, source: str, may_be_missing: Collection[str] = ()) -> None:
        """Start on a text, in which these numbers are known to have the state `?`."""
        self.start = 0
        self._may_be_missing = may_be_missing
        self._format = max(FORMATS)
        self._text, self._source = text, source
        self._start_of: dict[int, int] = {}
        self._said_anything = False
        self._spellings: dict[str, str] = {}
        self._first_use: dict[tuple[str, str, str], int] = {}
        self._plain_members = _Memo(self._plain_member)

    def error(self, reason: str, start: int, atom: str | None = None) -> ParseError:
        """An error in the statement at `start`, pointing at the atom if it can be found."""
        pattern = r"\S" if atom is None else rf"(?<![\w-]){re.escape(spell_key(atom))}(?![\w=>-])"
        found = re.compile(pattern).search(self._text, start)
        return ParseError.at(found.start() if found else start, self._text, self._source, reason)

    def _check_atoms(self, kb: KnowledgeBase) -> None:
        """Hold each atom to the way it was written, which its key alone does not show."""
        for (name, sign, value), start in self._first_use.items():
            key = name + sign + value
            variable = kb.variable_of(key)
            if (variable.name, _sign(variable, key)) == (name, sign) if variable else not sign:
                continue
            if sign == _IS_MISSING and variable and variable.name == key and name in kb.variables:
                reason = not_an_atom_of(kb.variables[name], key)
            elif variable and (variable.name, key) == (name, name + _IS_MISSING):
                reason = f"In {quoted(name)}, ? is " + (
                    "the state of being missing, which takes no quotes."
                    if variable.has_missing
                    else 'an ordinary value, which is written "?".'
                )
            elif variable and (not sign or variable.name != key or name in kb.variables):
                reason = f"Two different atoms would have the key {quoted(key)}; rename one."
            elif name in kb.variables:
                reason = not_an_atom_of(kb.variables[name], key)
            else:
                example = "at {...}" if sign == ">=" else "in {...}"
                keyword = "output" if kb[key] else "input"
                reason = f"{quoted(key)} needs a declaration, as in: {keyword} {name} {example}."
                reason += suggestion(name, (known for known in kb.variables if "=" not in known))
            raise self.error(reason, start, key)

    def file(self, *lines: list[Statement]) -> KnowledgeBase:
        try:
            kb = KnowledgeBase(chain.from_iterable(lines))
        except StatementError as error:
            start = self._start_of.get(id(error.statement), 0)
            raise self.error(str(error), start, error.atom) from None
        self._check_atoms(kb)
        return kb

    def line(
        self, said: list[Statement] | None, comment: Token | None, *rest: Token
    ) -> list[Statement]:
        self._start_of.update(dict.fromkeys(map(id, said or ()), self.start))
        self.start = rest[-1].end_pos or 0
        remark = None if comment is None else _comment(comment)
        if not said:
            return [] if said is not None and remark is None else [Comment(remark)]
        self._said_anything = True
        vars(said[-1])["comment"] = remark  # frozen, but nobody else has seen it yet
        return [*(Comment(_comment(inner)) for inner in rest[:-1]), *said]

    def format(self, _keyword: Token, version: Token) -> list[Statement]:
        if self._said_anything:
            raise MofnError("The format statement must come first.")
        if float(version) not in FORMATS:
            raise MofnError(f"This mofn reads formats 1 and 2, not {version}; upgrade mofn.")
        self._format = int(float(version))
        return []

    def inputs(self, _keyword: Token, *entries: _Entry) -> list[Statement]:
        return [entry.declared() for entry in entries]

    def profile(self, keyword: Token, weight: Token, *entries: _Entry) -> list[Statement]:
        self._needs_format_2(keyword, "A profile")
        priors: dict[str, Any] = {}
        for name, sign, pairs, missing in entries:
            stated = [(self._atom(name, sign, value), prior) for value, prior in pairs]
            stated += ((self._atom(name, _IS_MISSING, ""), prior) for prior in missing)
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

    def number(self, name: str, *pairs: _Pair) -> _Entry:
        return _Entry.of(name, ">=", pairs)

    def valued(self, value: Token, prior: Token | None) -> _Pair:
        return self._unquoted(value), self._number(prior)

    def cut(self, cut: Token, prior: Token | None) -> _Pair:
        return spell_number(float(cut)), self._number(prior)

    def missing(self, gap: Token, prior: Token | None) -> _Pair:
        self._needs_format_2(gap, "The state ?")
        return None, self._number(prior)

    def output(self, _keyword: Token, name: str, *values: Token) -> list[Statement]:
        return [Output(name, map(self._unquoted, values))]

    def rule(
        self,
        confidence: Token | None,
        head: Literal,
        arrow: Token,
        body: Formula,
        notes: dict[str, Note] | None,
    ) -> list[Statement]:
        number = self._number(confidence)
        return [Rule(head.atom, body, number, biconditional=arrow.type == "IFF", notes=notes)]

    def notes(self, *pairs: tuple[str, Note]) -> dict[str, Note]:
        if len(dict(pairs)) < len(pairs):
            raise MofnError("This rule has two notes with one key.")
        return dict(pairs)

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

    def query(self, formula: Formula) -> Formula:
        return formula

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
            members = self.members(*map(self._plain_members.__getitem__, members[1:-1].split(",")))
        return threshold(self._whole(m), members[1], members[0])

    def members(self, *pairs: tuple[int, Formula]) -> _Members:
        weights, members = zip(*pairs, strict=True) if pairs else ((), ())
        return weights, members

    def member(self, weight: Token | None, formula: Formula) -> tuple[int, Formula]:
        return 1 if weight is None else self._whole(weight), formula

    def bare(self, name: str) -> Literal:
        return self._atom(name, "", "")

    def equals(self, name: str, value: Token) -> Literal:
        if value.type == "GAP":
            return self._atom(name, _IS_MISSING, "")
        return self._atom(name, "=", self._unquoted(value))

    def at_least(self, name: str, cut: Token) -> Literal:
        return self._atom(name, ">=", cut)

    def below(self, name: str, cut: str) -> Formula:
        """A number that is missing reaches no cut, but nobody would say that it is below one."""
        unreached = negation(self._atom(name, ">=", cut))
        if name in self._may_be_missing:
            return connect("&", [unreached, Literal(name + _IS_MISSING, False)])
        return unreached

    def below_minus(self, name: str, arrow: Token, cut: Token) -> Formula:
        if arrow != "<-" or arrow.end_pos != cut.start_pos or cut[0] in "+-":
            raise self._at(arrow, "Only a rule's head stands before <-; in a formula, use ->.")
        return self.below(name, "-" + cut)

    def is_not(self, name: str, value: Token) -> Formula:
        return negation(self.equals(name, value))

    def name(self, token: Token) -> str:
        if is_number(token):
            raise self._at(token, "A name that is a number needs quotes.")
        if token.endswith("."):
            raise self._at(token, "A statement has no full stop, and a name with one needs quotes.")
        return self._unquoted(token)

    def value(self, token: Token) -> Token:
        return token

    def _plain_member(self, text: str) -> tuple[int, Formula]:
        weight, _, literal = text.rpartition("*")
        name, is_below, cut = literal.removeprefix("~").partition("<")
        if is_below:
            member = self.below(name, cut)
        else:
            member = self._atom(*split_key(name.replace("!=", "=")))
        is_negated = literal.startswith("~") != ("!=" in name)
        return int(weight or 1), negation(member) if is_negated else member

    def _needs_format_2(self, token: Token, what: str) -> None:
        if self._format < 2:
            raise self._at(token, f"{what} needs format 2, but the file says format 1.")

    def _atom(self, name: str, sign: str, value: str) -> Literal:
        if sign == ">=":
            value = spell_number(finite(float(value), "A cut"))
        self._first_use.setdefault((name, sign, value), self.start)
        return Literal(name + sign + value)

    def _unquoted(self, token: Token) -> str:
        if token.type != "STRING":
            # Composed and decomposed accents look alike, so they are one name, as first spelled.
            return self._spellings.setdefault(unicodedata.normalize("NFC", token), str(token))
        try:
            return str(json.loads(token, strict=False))
        except ValueError:
            raise self._at(
                token, "Unknown escape in quotes; a backslash is written \\\\."
            ) from None

    def _number(self, token: Token | None) -> float | None:
        if (
            token is not None
            and token.isdigit()
            and _DECIMALS.match(self._text, token.end_pos or 0)
        ):
            raise self._at(token, "Write decimals with a point, as in 0.7; a comma separates.")
        return None if token is None else float(token)

    def _whole(self, token: Token) -> int:
        if not re.fullmatch(r"[+-]?\d{1,400}", token):
            raise self._at(token, f"Expected a whole number, but found {quoted(str(token))}.")
        return int(token)

    def _at(self, token: Token, reason: str) -> ParseError:
        return ParseError.at(token.start_pos or 0, self._text, self._source, reason)


def _sign(variable: Variable, key: str) -> str:
    if key == variable.missing_atom:
        return _IS_MISSING
    return "" if isinstance(variable, YesNo) else ">=" if isinstance(variable, Number) else "="


def _comment(token: Token) -> str:
    return token[1:].removeprefix(" ").rstrip()
