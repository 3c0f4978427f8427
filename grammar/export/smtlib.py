"""The hard reading in SMT-LIB 2, with one Boolean constant for each atom."""

import math
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

from mofn.grammar.export.gates import Score, heads, ranked_scores
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Gate, Group, Kind, circuit_of
from mofn.kb.decisions import decided
from mofn.kb.spelling import cut_parts
from mofn.kb.variables import Category, Number

_HEADER = """\
; A mofn base, read hard, so priors play no part. Each model is a world that the rules allow.
; Add assertions, (check-sat) and (get-model). In names, %XX is a byte that a symbol cannot hold.
(set-option :produce-models true)
(set-logic QF_LRA)"""

# |and| is the same symbol as and, so bars do not free the words and signs of the logic.
_TAKEN = re.compile(
    r"[@.].*|[-+*/<>=!_~]+|true|false|not|and|or|xor|ite|distinct|let|as|par|exists|forall|match"
    r"|lambda|abs|div|mod|rem|to_real|to_int|is_int|implies|iff|if|equals|equiv|pi|euler",
    re.DOTALL,
)
_UNWRITABLE = re.compile(r"[|\\]|%(?=[0-9A-F]{2}|\(|$)")


def to_smtlib(kb: KnowledgeBase) -> str:
    return "\n".join(_Script(kb).lines()) + "\n"


def symbol(name: str, role: str = "") -> str:
    """The symbol for a name; with a role, one for a helper, which no name can clash with."""
    spelled = _UNWRITABLE.sub(lambda found: _escaped(found[0]), name)
    spelled = "".join(c if c.isprintable() else _escaped(c) for c in spelled)
    if _TAKEN.fullmatch(spelled):
        spelled = _escaped(spelled[0]) + spelled[1:]
    return f"|{spelled}%({role})|" if role else f"|{spelled or '%'}|"


class _Script:
    def __init__(self, kb: KnowledgeBase) -> None:
        self._circuit = circuit_of(decided(kb))
        self._symbols = {node: symbol(key) for key, node in self._circuit.nodes.items()}

    def lines(self) -> Iterator[str]:
        yield _HEADER
        yield from (f"(declare-const {name} Bool)" for name in self._symbols.values())
        for group in self._circuit.inputs:
            yield from self._input(group)
        for gate in heads(self._circuit):
            yield f"(assert (= {self._symbols[gate.node]} {self._fires(gate)}))"
        for group in self._circuit.outputs:
            yield from self._output(group)
        yield from (f"(assert {self._term(node)})" for node in self._circuit.requirements)

    def _input(self, group: Group) -> Iterator[str]:
        variable, atoms = group.variable, [self._symbols[node] for node in group.nodes]
        if isinstance(variable, Number):
            yield f"(declare-const {symbol(variable.name)} Real)"
            recorded = [f"(not {atoms.pop()})"] if variable.has_missing else []
            for sign, end in ((">=", variable.attributes.min), ("<=", variable.attributes.max)):
                if end is not None:
                    yield f"(assert ({sign} {symbol(variable.name)} {_real(end)}))"
            for atom, (sign, at) in zip(atoms, map(cut_parts, variable.cuts), strict=True):
                reached = f"({sign} {symbol(variable.name)} {_real(at)})"
                yield f"(assert (= {atom} {_applied('and', [*recorded, reached], 'true')}))"
        elif isinstance(variable, Category):
            ones = [f"(ite {atom} 1.0 0.0)" for atom in atoms]
            yield f"(assert (= {_applied('+', ones, '0.0')} 1.0))"
        elif variable.has_missing:
            yield f"(assert (not (and {' '.join(atoms)})))"

    def _output(self, output: Group) -> Iterator[str]:
        """The winner is the first value whose score is the top one."""
        keys = dict(zip(output.nodes, output.variable.atoms, strict=True))
        rounded = _rounded_near_ties(ranked_scores(output, self._circuit), self._circuit.gates)
        for node, key in keys.items():
            gate, count = self._circuit.gates[node], symbol(key, "count")
            score = f"(* {_real(gate.confidence)} (+ {count} {_real(gate.lowest + 0.5)}))"
            for tie in (tie for tie in rounded if tie.node == node):
                at = _real(tie.excess - gate.lowest)
                score = f"(ite (= {count} {at}) {_real(tie.score)} {score})"
            yield f"(define-fun {count} () Real {self._count(gate)})"
            yield f"(define-fun {symbol(key, 'score')} () Real {score})"
        top = symbol(output.variable.name, "top")
        yield f"(declare-const {top} Real)"
        earlier = "false"
        for node, key in keys.items():
            atom = self._symbols[node]
            score, so_far = symbol(key, "score"), symbol(key, "or earlier")
            yield f"(assert (>= {top} {score}))"
            yield f"(assert (= {atom} (and (= {top} {score}) (not {earlier}))))"
            yield f"(define-fun {so_far} () Bool (or {atom} {earlier}))"
            earlier = so_far
        yield f"(assert {earlier})"

    def _term(self, node: int, positive: bool = True) -> str:
        term = self._symbols.get(node) or self._fires(self._circuit.gates[node])
        return term if positive else f"(not {term})"

    def _fires(self, gate: Gate) -> str:
        if gate.kind is not Kind.EQUAL and (gate.needs_all or gate.needs_one):
            terms = [self._term(node, positive) for node, positive, _ in gate.members]
            operator, empty = ("and", "true") if gate.needs_all else ("or", "false")
            return _applied(operator, terms, empty)
        relation = "=" if gate.kind is Kind.EQUAL else ">="
        return f"({relation} {self._count(gate)} {_real(-gate.lowest)})"

    def _count(self, gate: Gate) -> str:
        terms = [f"(ite {self._term(node, sign)} {w}.0 0.0)" for node, sign, w in gate.members]
        return _applied("+", terms, "0.0")


def _rounded_near_ties(scores: Sequence[Score], gates: dict[int, Gate]) -> list[Score]:
    """The scores that float64 rounds and that are so near another that it could matter.

    The solver's 0.1 * 1.5 equals its 0.3 * 0.5; in mofn the first is larger.
    """
    near = (pair for pair in pairwise(scores) if math.isclose(pair[0].score, pair[1].score))
    return [
        tie
        for tie in dict.fromkeys(tie for pair in near for tie in pair)
        if Fraction(repr(gates[tie.node].confidence)) * Fraction(tie.excess + 0.5)
        != Fraction(repr(tie.score))
    ]


def _applied(operator: str, terms: Sequence[str], empty: str) -> str:
    """The standard wants two arguments or more."""
    return f"({operator} {' '.join(terms)})" if len(terms) > 1 else terms[0] if terms else empty


def _real(number: float) -> str:
    digits = format(Decimal(repr(abs(float(number)))), "f")
    digits += "" if "." in digits else ".0"
    return f"(- {digits})" if number < 0 else digits


def _escaped(character: str) -> str:
    return "".join(f"%{byte:02X}" for byte in character.encode(errors="surrogatepass"))
