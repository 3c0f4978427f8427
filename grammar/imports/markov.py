"""Function-free Markov logic, as Alchemy, ProbCog and pracmln write it, read and then grounded."""

from __future__ import annotations

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress, product
from math import prod
from typing import Any, ClassVar, NamedTuple, cast

from lark import Token

from mofn.grammar.imports.source import Reader, evaluate
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MAX_TEXT_BYTES, LimitError, MofnError, MofnWarning, quoted, suggestion
from mofn.kb.formula import FALSE, TRUE, Formula, Literal, Operator, connect, negation, threshold
from mofn.kb.statements import Comment, Prefer, Require, Statement
from mofn.kb.variables import YesNo

MAX_GROUNDING = 1_000_000  # ground atoms, plus the literals of all ground formulas
MAX_CONSTANTS = 1_000_000

_OPERATORS = {"^": "&", "v": "|", "=>": "->", "<=>": "<->"}
_NO_WEIGHT = (
    "A formula takes either a weight before it or, if it is hard, a full stop after it. mofn does "
    "not learn weights."
)


def from_markov_logic(
    text: str, source: str, *, evidence: tuple[str, str] | None = None, closed: Sequence[str] = ()
) -> KnowledgeBase:
    """Each ground atom is a yes/no input, such as `Friends(Ann,Bob)`, and each fact a `require`.

    `evidence` is the text of a `.db` file and its source.
    """
    model = Model(text)
    program = MarkovReader(model, text, source)
    program.read("program")
    if evidence:
        MarkovReader(model, *evidence).read("database")
    _check(model, source, closed)
    statements: list[Statement] = []
    for weighted in model.formulas:
        with program.blaming(weighted.token):
            statements += _Grounding(model, weighted).statements()
    atoms: dict[str, dict[str, tuple[str, ...]]] = {}  # by predicate, each with its arguments
    for name, predicate in model.predicates.items():
        arguments = product(*(model.domains[domain] for domain in predicate.domains))
        atoms[name] = {_key(name, terms): terms for terms in arguments}
        statements += _exclusive(predicate, atoms[name]) if any(predicate.marks) else ()
    facts = {_key(atom.predicate, atom.terms): holds for atom, holds in model.facts.items()}
    facts |= {key: False for name in closed for key in atoms[name] if key not in facts}
    if facts:
        statements += [Comment(), Comment("Evidence")]
    statements += (Require(Literal(key, holds)) for key, holds in facts.items())
    inputs = [YesNo(key) for keys in atoms.values() for key in keys]
    return KnowledgeBase([*statements, Comment(), *inputs])


def _check(model: Model, source: str, closed: Iterable[str]) -> None:
    """Refuse what cannot be grounded before any of it is built."""
    for name in closed:
        if name not in model.predicates:
            nearest = suggestion(str(name), model.predicates)
            raise MofnError(f"{source} declares no predicate {quoted(name)} to close.{nearest}")
    size = longest_key = 0
    longest = {name: max(map(len, domain), default=0) for name, domain in model.domains.items()}
    for name, predicate in model.predicates.items():
        for domain in (domain for domain in predicate.domains if not model.domains[domain]):
            raise MofnError(
                f"The domain {quoted(domain)} of {quoted(name)} has no constants. Declare them, as "
                f"in {domain} = {{A, B}}, or give a .db file with --evidence "
                "(in Python, evidence=)."
            )
        size += prod(len(model.domains[domain]) for domain in predicate.domains)
        longest_key = max(longest_key, len(name) + sum(longest[d] + 1 for d in predicate.domains))
    size += sum(_Grounding(model, weighted).size() for weighted in model.formulas)
    if size > MAX_GROUNDING:
        count = f"{size:,}" if size < 10**18 else "more than 10^18"
        raise LimitError(
            f"Grounding {source} would take {count} atoms and literals, past the limit of "
            f"{MAX_GROUNDING:,}. Use fewer constants, or fewer variables in a formula."
        )
    if size * longest_key > MAX_TEXT_BYTES:
        raise LimitError(
            f"Grounding {source} would spell out {size:,} names of up to {longest_key:,} "
            f"characters, past the limit of {MAX_TEXT_BYTES >> 20} MiB. Use shorter names."
        )


class _Grounding:
    def __init__(self, model: Model, weighted: Weighted) -> None:
        self._weight, self._formula = weighted.weight, weighted.formula
        self._constants = {name: model.domains[domain] for name, domain in weighted.types.items()}
        while self._formula.kind in ("forall", "()"):  # outermost, it means what free variables do
            self._formula = self._formula.members[0]
        self._free = tuple(t for t in dict.fromkeys(_free(self._formula)) if t in weighted.types)

    def size(self) -> int:
        return self._size(Node("forall", (self._formula,), self._free))

    def statements(self) -> Iterator[Statement]:
        for binding in self._bindings(self._free, {}):
            body = self._ground(self._formula, binding)
            if self._weight is None and body != TRUE:
                yield Require(body)
            elif self._weight is not None and body not in (TRUE, FALSE):
                yield Prefer(self._weight, body)

    def _size(self, node: Node) -> int:
        if not node.members:
            return 1
        copies = prod(len(self._constants[variable]) for variable in node.terms)
        return copies * sum(map(self._size, node.members))

    def _bindings(
        self, variables: Sequence[str], outer: Mapping[str, str]
    ) -> Iterator[dict[str, str]]:
        for constants in product(*map(self._constants.__getitem__, variables)):
            yield {**outer, **dict(zip(variables, constants, strict=True))}

    def _ground(self, node: Node, binding: Mapping[str, str]) -> Formula:
        if node.kind in ("exist", "forall"):
            bindings = self._bindings(node.terms, binding)
            cases = [self._ground(node.members[0], inner) for inner in bindings]
            return _folded("|" if node.kind == "exist" else "&", cases)
        if node.members:
            members = [self._ground(member, binding) for member in node.members]
            return _folded("&" if node.kind == "()" else cast("Operator", node.kind), members)
        terms = [binding.get(term, term) for term in node.terms]
        if node.kind == "=":
            return TRUE if terms[0] == terms[1] else FALSE
        return Literal(_key(node.predicate, terms))


def _free(node: Node) -> Iterator[str]:
    """The terms that no quantifier binds."""
    if not node.members:
        yield from node.terms
    for member in node.members:
        yield from (name for name in _free(member) if name not in node.terms)


def _folded(operator: Operator, members: list[Formula]) -> Formula:
    """A connective, without the constants that equalities and `Smokes(A) <=> Smokes(A)` leave."""
    if operator == "~":
        return negation(members[0])
    if operator in ("&", "|"):
        decisive = FALSE if operator == "&" else TRUE
        return decisive if decisive in members else connect(operator, members)
    left, right = members
    if left == right:
        return TRUE
    if operator == "->" and {left, right} & {TRUE, FALSE}:
        return _folded("|", [negation(left), right])
    return connect(operator, members)


def _exclusive(predicate: Predicate, atoms: Mapping[str, Sequence[str]]) -> Iterator[Require]:
    """`Job(person, title!)` gives each person one title, and `title?` at most one."""
    blocks: dict[tuple[str, ...], list[Formula]] = {}
    unmarked = [not mark for mark in predicate.marks]
    for key, terms in atoms.items():
        blocks.setdefault(tuple(compress(terms, unmarked)), []).append(Literal(key))
    for block in blocks.values():
        some = [threshold(1, block)] if "!" in predicate.marks else []
        yield Require(connect("&", [*some, negation(threshold(2, block))]))


def _key(predicate: str, terms: Iterable[str]) -> str:
    return f"{predicate}({','.join(terms)})"


class Node(NamedTuple):
    """An operator over members, or: `atom` and `=` over terms, `exist`, `forall`, `()`."""

    kind: str
    members: tuple[Node, ...] = ()
    terms: tuple[str, ...] = ()
    predicate: str = ""


class Weighted(NamedTuple):
    weight: float | None
    formula: Node
    types: dict[str, str]  # the domain of each variable
    token: Token


class Predicate(NamedTuple):
    domains: tuple[str, ...]
    marks: tuple[str, ...]  # the ! or ? after each argument, if any


class Model:
    """What the files say. A domain holds the constants declared for it and those used in it."""

    def __init__(self, program: str) -> None:
        self.domains: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self.predicates: dict[str, Predicate] = {}
        self.formulas: list[Weighted] = []
        self.facts: dict[Node, bool] = {}
        self.ranged = 0  # how many constants the ranges have spelled out
        code = re.sub(r'//.*|/\*(?s:.*?)(?:\*/|\Z)|"[^"\n]*"', "", program)
        self.is_prac = bool(re.search(r"\?\w", code))  # pracmln's PRACGrammar

    def is_variable(self, term: str) -> bool:
        return term[0] == "?" if self.is_prac else term[0].islower()


class MarkovReader(Reader):
    """Adds the statements of one file to a model."""

    GRAMMAR = "markov.lark"
    REFUSED: ClassVar = {
        r"#\w+": "directives such as {}",
        r"(\(.*\)[ \t]*)?=[ \t]*[01]?\.\d": "constraints on probabilities",
        r"^-?[a-z]+\(": "weights that are computed in this way",
        r"(?<=\w)\(|(?<=\w[ \t])[^\W\d]\w*\(": "functions",
        r"^[\d.]+\s": "evidence with a probability",
        r"^---": "several databases in one file",
        r"\+": "a weight for each constant (+)",
        r"\*": "the template operator *",
        r"\?": "the sign ?, for unknown evidence",
        r"[<>](?!=>)": "arithmetic",
    }
    EXPECTED: ClassVar = {
        "PREDICATE": "a predicate",
        "TERM": "a constant or a variable",
        "VARIABLE": "a variable",
        "ARGUMENT": "the name of a domain",
        "EQUALS": "'='",
        "STOP": "an operator",
        "RPAR": "')'",
        "RBRACE": "'}'",
        "_NEWLINE": "the end of the line",
    }

    def __init__(self, model: Model, text: str, source: str) -> None:
        super().__init__(text, source)
        self._model, self._may_warn = model, not model.is_prac
        # Of the statement in hand: its variables' domains, and its predicates and terms.
        self._types: dict[str, str] = {}
        self._words: list[Token] = []

    def domain(self, name: Token, *items: Token) -> None:
        domain = self._model.domains[str(name)]
        for at, item in enumerate(items):
            if self._model.is_variable(item):
                raise self.error("A constant starts with a capital, a digit or a quote.", item)
            around = items[max(at - 1, 0) : at + 2]
            domain |= dict.fromkeys(self._range(around, item) if item == "..." else [str(item)])

    def declaration(self, name: Token, *arguments: Token) -> None:
        domains = tuple(argument.rstrip("!? \t") for argument in arguments)
        predicate = Predicate(domains, tuple(a[-1] if a[-1] in "!?" else "" for a in arguments))
        if self._model.predicates.setdefault(str(name), predicate) != predicate:
            raise self.error(_NO_WEIGHT, name)

    def fact(self, negated: Token | None, atom: Node) -> None:
        for variable in filter(self._model.is_variable, self._words[1:]):
            raise self.error("Evidence takes constants, which start with a capital.", variable)
        if self._model.facts.setdefault(atom, not negated) == bool(negated):
            raise self.error("An earlier line says the opposite.", self._words[0])
        self._words = []

    def weighted(self, written: Token | None, formula: Node, stop: Token | None) -> None:
        first, weight = written or self._words[0], evaluate(written) if written else None
        if bool(written) == bool(stop):
            raise self.error(_NO_WEIGHT, first)
        if weight is not None and math.isnan(weight):
            raise self.error(f"The weight {quoted(str(written))} has no finite value.", first)
        for term in (word for word in self._words if word.type != "PREDICATE"):
            if self._model.is_variable(term) and term not in self._types:
                raise self.error(f"'{term}' is in no predicate, so it has no domain.", term)
        self._model.formulas.append(Weighted(weight, formula, self._types, first))
        self._types, self._words = {}, []

    def chain(self, *parts: Any) -> Node:
        """Formulas with one operator between them."""
        members: tuple[Node, ...] = parts[::2]
        if len(members) == 1:
            return members[0]
        sign = parts[1]
        if "=>" in sign and len(members) > 2:
            raise self.error(f"Tools group a chain of {sign} differently; add parentheses.", sign)
        if sign == "v" and self._may_warn and any(member.kind == "&" for member in members):
            self._may_warn = False
            warnings.warn(
                f"{self.source}:{sign.line}: A ^ B v C was read as (A ^ B) v C, as Alchemy reads "
                "it, here and in later lines. pracmln's StandardGrammar reads A ^ (B v C); add "
                "parentheses to say which is meant.",
                MofnWarning,
                stacklevel=1,
            )
        return Node(_OPERATORS[sign], members)

    def negation(self, _: Token, member: Node) -> Node:
        return Node("~", (member,))

    def group(self, member: Node) -> Node:
        return Node("()", (member,))

    def quantified(self, word: Token, variables: tuple[str, ...], body: Node) -> Node:
        leftmost = body
        while leftmost.kind in _OPERATORS.values():
            leftmost = leftmost.members[0]
        if leftmost.kind == "()" and leftmost is not body:
            raise self.error(
                "Tools differ on how far this quantifier reaches. Put parentheses around it, or "
                "around all that it covers.",
                word,
            )
        return Node("forall" if word.lower() == "forall" else "exist", (body,), variables)

    def variables(self, *names: Token) -> tuple[str, ...]:
        if not all(map(self._model.is_variable, names)):
            raise self.error("A quantifier takes variables, which start in lower case.", names[0])
        self._words += names
        return tuple(map(str, names))

    def equality(self, left: Token, sign: Token, right: Token) -> Node:
        self._words += [left, right]
        node = Node("=", terms=(str(left), str(right)))
        return node if sign == "=" else Node("~", (node,))

    def atom(self, name: Token, *terms: Token) -> Node:
        if name not in (known := self._model.predicates):
            nearest = suggestion(name, known)
            raise self.error(f"The predicate {quoted(str(name))} is not declared.{nearest}", name)
        if len(terms) != len(domains := known[name].domains):
            raise self.error(f"It is declared as {name}({', '.join(domains)}).", name)
        for term, domain in zip(map(str, terms), domains, strict=True):
            if not self._model.is_variable(term):
                self._model.domains[domain][term] = None
            elif (other := self._types.setdefault(term, domain)) != domain:
                raise self.error(f"{quoted(term)} is used as both {other} and {domain}.", name)
        self._words += [name, *terms]
        return Node("atom", terms=tuple(map(str, terms)), predicate=str(name))

    def _range(self, around: tuple[Token, ...], item: Token) -> list[str]:
        ends = [int(end) for end in around if re.fullmatch("-?[0-9]{1,18}", end)]
        if len(ends) != 2 or ends[0] > ends[1]:
            raise self.error("A range is written {1, ..., 5}.", item)
        self._model.ranged += ends[1] - ends[0]
        if self._model.ranged > MAX_CONSTANTS:
            reason = f"The ranges hold more constants than the limit of {MAX_CONSTANTS:,}."
            raise LimitError(str(self.error(reason, item)))
        return list(map(str, range(*ends)))
