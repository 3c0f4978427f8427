"""A ground Prolog or ProbLog program as a base with the same distribution."""

from __future__ import annotations

import math
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any, ClassVar, NamedTuple

from lark import Token

from mofn.grammar.errors import ParseError
from mofn.grammar.imports.source import Reader, evaluate
from mofn.kb.base import KnowledgeBase
from mofn.kb.checks import StatementError
from mofn.kb.errors import MofnWarning, listed, quoted
from mofn.kb.formula import FALSE, TRUE, Formula, Literal, connect, negation
from mofn.kb.statements import Require, Rule, Statement
from mofn.kb.variables import OTHER, Category, YesNo

_ROUNDING = 1e-6  # tables are printed in single precision, as in 0.3333334 three times

# ProbLog's, and the commonest of other Prologs.
_BUILT_IN = re.compile(
    r"""(true|false|fail|halt|nl|repeat|(no)?trace|dbg_printdb|(print|reset)_state)/0
    |(abolish|assert[az]?|atom(ic)?|callable|(check|set)_state|cmd_args|compound|condition|consult
      |dbreference|float|ground|integer|is_list|(non)?var|number|once|possible|primitive|print
      |probabilityX|rational|retract|seq|simple|unknown)/1
    |(atom_number|(create|find)_scope|forall|is|length|member|module|nocache|sort|succ|varnumbers
      |subsumes_(chk|term)|[.<>=@\\:]+)/2
    |(all(_or_none)?|arg|between|compare|findall|functor|plus|sample_uniform1)/3
    |((try_)?call|call_(nc|in_scope)|debugprint|error|format|_?use_module|write(ln|nl)?)/[1-9]\d*
    |(clause|numbervars|subquery(_in_scope)?|_consult)/[2-6]""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"''|\\(u[0-9A-Fa-f]{4}|U00(?:0[0-9A-Fa-f]|10)[0-9A-Fa-f]{4}|.)")
_ESCAPED = {"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"'}


def from_prolog(text: str, source: str) -> KnowledgeBase:
    """Clauses become hard `<-` rules. A clause's probability becomes an input in its body."""
    return _Translation(Program(text, source)).base()


class _Translation:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._taken = {key.partition("=")[0] for key in program.atoms}
        self._numbers: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(1))
        heads = [head for clause in program.clauses for head in clause.heads]
        self._definitions = Counter(head.atom.key for head in heads)
        # A negated head overrules the others.
        negated = dict.fromkeys(head.atom.key for head in heads if head.negated)
        self._vetoes = {key: self._fresh("veto") for key in negated}

    def base(self) -> KnowledgeBase:
        program = self._program
        statements: list[Statement] = []
        clause_of: dict[int, Clause] = {}
        for clause in program.clauses:
            with program.blaming(clause.token):
                for statement in self._statements(clause):
                    statements.append(statement)
                    clause_of[id(statement)] = clause
        try:
            return KnowledgeBase([*statements, *self._undefined()])
        except StatementError as error:
            culprit = clause_of.get(id(error.statement), program.clauses[0])
            raise program.error(f"{error} mofn does not import recursion.", culprit.token) from None

    def _chance(self, clause: Clause) -> Category | YesNo | None:
        """The input that picks at most one of the heads."""
        given = [head.probability for head in clause.heads if head.probability is not None]
        if len(clause.heads) > max(len(given), 1):
            raise self._program.error("Each of several heads needs a probability.", clause.token)
        if (total := math.fsum(given)) > 1 + _ROUNDING:
            reason = f"The probabilities of these heads add up to {total:.10g}, more than 1."
            raise self._program.error(reason, clause.token)
        if len(given) > 1:
            priors: dict[str, float | None] = {str(n): p for n, p in enumerate(given, start=1)}
            return Category(self._fresh("chance"), priors if total >= 1 else priors | {OTHER: None})
        if not given:
            return None
        [(atom, _, negated)] = clause.heads
        is_fact = clause.body == TRUE and not negated and self._definitions[atom.key] == 1
        return YesNo(atom.key if is_fact else self._fresh("chance"), given[0])

    def _statements(self, clause: Clause) -> Iterator[Statement]:
        if not clause.heads:
            yield Require(clause.body)
            return
        if chance := self._chance(clause):
            yield chance
            if chance.name == clause.heads[0].atom.key:
                return
        picks: list[Formula] = [*map(Literal, chance.atoms)] if chance else [TRUE]
        for head, pick in zip(clause.heads, picks, strict=False):
            key, body = head.atom.key, connect("&", [clause.body, pick])
            if head.negated:
                yield _rule(self._vetoes[key], body)
            elif key in self._vetoes:
                yield _rule(key, connect("&", [body, Literal(self._vetoes[key], positive=False)]))
            else:
                yield _rule(key, body)

    def _fresh(self, stem: str) -> str:
        return next(name for n in self._numbers[stem] if (name := f"{stem}{n}") not in self._taken)

    def _undefined(self) -> Iterator[Statement]:
        """An atom without a clause is false, unless its whole predicate has none."""
        program = self._program
        defined = {program.atoms[key].predicate for key in self._definitions}
        unknown = [atom for atom in program.atoms.values() if atom.predicate not in defined]
        for atom in (atom for atom in unknown if _BUILT_IN.fullmatch(atom.predicate)):
            raise program.unsupported(f"the built-in {atom.predicate}", atom.token)
        derived = {head.atom.key for c in program.clauses for head in c.heads if not head.negated}
        for key, atom in program.atoms.items():
            if key not in derived:
                yield _rule(key, FALSE) if atom.predicate in defined else YesNo(key)
        if unknown:
            names = listed(atom.key for atom in unknown)
            message = f"never defines {names}; each becomes a yes/no input with prior 0.5."
            warnings.warn(f"{program.source} {message}", MofnWarning, stacklevel=5)


def _rule(head: str, body: Formula) -> Rule:
    return Rule(head, body, biconditional=False)


class Atom(NamedTuple):
    key: str
    predicate: str  # with its arity, as in edge/2
    token: Token


class Head(NamedTuple):
    atom: Atom
    probability: float | None
    negated: bool


class Clause(NamedTuple):
    """Without heads, the body is evidence."""

    heads: tuple[Head, ...]
    body: Formula
    token: Token


class _Term(NamedTuple):
    key: str  # one spelling for each term, so that `p( 'a' )` and `p(a)` are the same atom
    quotes: tuple[bool, ...] = ()  # whether each name in it is quoted


class Program(Reader):
    """The `clauses` of a text, and the `atoms` that they mention."""

    GRAMMAR = "prolog.lark"
    REFUSED: ClassVar = {
        r"(?<![^\n.])[ \t]*[:?]-|(?<=\.\s)[:?]-": "directives",
        r"!": "the cut",
        r"::": "a probability that is not a number before a head",
        r"is\b|(?!:-|<-|\\\+)[-+*/\\^<>=~@]+": "the operator '{}'",
        r"\d": "arithmetic",
    }
    EXPECTED: ClassVar = {
        "NAME": "an atom",
        "TRUTH": "true or false",
        "_STOP": "'.'",
        "RPAR": "')'",
        "RSQB": "']'",
    }

    def __init__(self, text: str, source: str) -> None:
        super().__init__(text, source)
        self.clauses: list[Clause] = []
        self.atoms: dict[str, Atom] = {}
        self._quotes: dict[str, tuple[bool, ...]] = {}
        self._is_problog = "::" in text
        self.read("program")

    def stopped(self, position: int, acceptable: set[str]) -> ParseError:
        word = re.compile(r"\w+").match(self.text, position)
        if word and (word[0][0].isupper() or word[0][0] == "_"):
            return self.error(
                f"{quoted(word[0])} is a variable, and mofn imports only ground programs. "
                "`problog ground FILE` writes one.",
                position,
            )
        return super().stopped(position, acceptable)

    def clause(self, *parts: Any) -> None:
        self.clauses.append(Clause(parts[:-1], parts[-1] or TRUE, parts[0].atom.token))

    def head(self, probability: Token | None, negated: Token | None, atom: Atom) -> Head:
        if atom.token in ("true", "false", "fail"):
            raise self.error(f"'{atom.token}' is built in, so it cannot be a head.", atom.token)
        return Head(atom, self._probability(probability) if probability else None, bool(negated))

    def evidence(self, first: Token, goal: Formula, truth: str | None, body: object) -> None:
        if body is not None:
            raise self.unsupported("evidence that depends on a body", first)
        self.clauses.append(Clause((), goal if truth in (None, "true") else negation(goal), first))

    def body(self, *members: Formula) -> Formula:
        return connect("|", members)

    def conjunction(self, *members: Formula) -> Formula:
        return connect("&", members)

    def negation(self, _: Token, goal: Formula) -> Formula:
        return negation(goal)

    def constant(self, truth: Token) -> Formula:
        return TRUE if truth == "true" else FALSE

    def literal(self, atom: Atom) -> Formula:
        return Literal(atom.key)

    def atom(self, name: Token, *arguments: _Term) -> Atom:
        key, quotes = self.term(name, *arguments) if arguments else _Term(self._name(name))
        atom = Atom(key, f"{self._name(name)}/{len(arguments)}", name)
        if self.atoms.setdefault(key, atom).predicate != atom.predicate:
            raise self.error(f"Two different atoms would be named {quoted(key)}.", name)
        if self._is_problog and self._quotes.setdefault(key, quotes[1:]) != quotes[1:]:
            raise self.error(
                f"An argument of {quoted(key)} is written both with and without quotes. Prolog "
                "takes those for one atom and ProbLog for two; write it one way.",
                name,
            )
        return atom

    def term(self, name: Token, *arguments: _Term) -> _Term:
        key = self._name(name)
        if not (re.fullmatch(r"[^\W\d_]\w*", key) and not key[0].isupper()):
            key = "'" + key.replace("\\", "\\\\").replace("'", "\\'") + "'"
        inner = self.items(*arguments)
        key += f"({inner.key[1:-1]})" if arguments else ""
        return _Term(key, (name.type == "QUOTED", *inner.quotes))

    def items(self, *terms: _Term) -> _Term:
        quotes = tuple(quote for term in terms for quote in term.quotes)
        return _Term(f"[{','.join(term.key for term in terms)}]", quotes)

    def value(self, token: Token) -> _Term:
        if token.type == "STRING":
            return _Term(str(token))
        whole = token.lstrip("-").isdigit()
        return _Term(re.sub(r"(?<!\d)0+(?=\d)", "", token) if whole else repr(float(token)))

    def _probability(self, token: Token) -> float:
        if token.startswith("t("):
            raise self.unsupported("probabilities that are yet to be learned", token)
        probability = evaluate(written := token.removesuffix("::"))
        if math.isnan(probability):
            reason = "is not a number or a fraction, or has nothing to divide by"
            raise self.error(f"The probability {quoted(written.strip())} {reason}.", token)
        if not 0 <= probability <= 1:
            raise self.error(f"A probability lies between 0 and 1, not {probability:g}.", token)
        return probability

    def _name(self, token: Token) -> str:
        def unescaped(escape: re.Match[str]) -> str:
            code = escape[1] or "'"
            if len(code) == 1 and code not in _ESCAPED:
                raise self.unsupported(f"the escape \\{code}", token)
            return _ESCAPED.get(code) or chr(int(code[1:], 16))

        if token[0].isupper():  # a capital outside ASCII, which the grammar lets pass
            raise self.stopped(token.start_pos or 0, set())
        return _ESCAPE.sub(unescaped, token[1:-1]) if token.type == "QUOTED" else str(token)
