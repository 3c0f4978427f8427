"""`MofN`, the threshold formula as a sympy Boolean, and formulas to and from sympy terms."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any

from sympy import And, Equivalent, Implies, Not, Or, S, Symbol, Xor
from sympy.logic.boolalg import ITE, Boolean, BooleanFunction, to_nnf

from mofn.kb import formula as formulas
from mofn.kb.errors import MAX_EXPANSION, MAX_NESTING, LimitError, MofnError, quoted
from mofn.kb.formula import Formula, Literal, Threshold, connect, negation

_CONNECTIVES = {"~": Not, "&": And, "|": Or, "->": Implies, "<->": Equivalent}
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
)


class MofN(BooleanFunction):  # type: ignore[misc]
    """True when the weights of the true members add up to at least `m`.

    Constants are folded, repeats become weights, and `x` cancels against `~x`.

    sympy's `satisfiable`, `entails` and `equals` do not look inside this class and can answer
    wrongly: use `mofn.satisfiable` or `mofn.ask`.

    Args:
        m: the count that the true members must reach.
        *members: sympy Booleans.
        weights: a whole number from 1 up for each member; by default all 1.

    Raises:
        MofnError: `m` or a weight is not a whole number, or a member is not a Boolean.

    Example:
        >>> import mofn
        >>> from sympy.abc import a, b, c
        >>> mofn.MofN(2, a, ~b, c).subs(a, True)
        MofN(1, ~b, c)
        >>> ~mofn.MofN(3, a, b, c, weights=[2, 1, 1])
        MofN(2, ~a, ~b, ~c, weights=(2, 1, 1))
    """

    # Kept out of `args`, where subs(2, 3) would rewrite them and 1 would turn into `true`.
    m: int
    weights: tuple[int, ...]

    # Posing as a relation makes Not(node) ask for `negated`; without that, to_cnf cannot take it.
    is_Relational = True
    rhs = S.true  # which tells Piecewise that there are no sides to rearrange

    def __new__(cls, m: int, *members: Any, weights: Iterable[int] | None = None) -> Any:
        m = formulas.checked_m(m)
        merged: dict[Boolean, int] = {}
        for member, weight in zip(
            map(_as_boolean, members), formulas.checked_weights(weights, len(members)), strict=True
        ):
            if member is S.true:
                m -= weight
            elif member is not S.false:
                opposite = Not(member)
                cancelled = min(weight, merged.get(opposite, 0))
                if cancelled:
                    m -= cancelled
                    merged[opposite] -= cancelled
                merged[member] = merged.get(member, 0) + weight - cancelled
        merged = {member: weight for member, weight in merged.items() if weight}
        if m <= 0 or m > sum(merged.values()):
            return S.true if m <= 0 else S.false
        node = Boolean.__new__(cls, *merged)
        node.m, node.weights = m, tuple(merged.values())
        return node

    @property
    def func(self) -> Callable[..., Any]:
        def rebuild(*members: Any, **_options: Any) -> Any:
            return MofN(self.m, *members, weights=self.weights)

        rebuild.__name__ = "MofN"
        return rebuild

    def _hashable_content(self) -> tuple[Any, ...]:
        pairs = sorted(zip(self.args, self.weights, strict=True), key=lambda p: p[0].sort_key())
        return (self.m, *(part for pair in pairs for part in pair))

    def sort_key(self, order: Any = None) -> Any:
        kind, (count, _), *rest = super().sort_key(order)
        keys = (
            (member.sort_key(order), w) for member, w in zip(self.args, self.weights, strict=True)
        )
        members, weights = zip(*sorted(keys), strict=True)
        return (kind, (count, members, weights, self.m), *rest)

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.m, *self.args), {"weights": self.weights}

    @property
    def negated(self) -> Any:
        """The dual threshold, which holds exactly where this one fails."""
        return MofN(sum(self.weights) - self.m + 1, *map(Not, self.args), weights=self.weights)

    @property
    def canonical(self) -> MofN:
        return self

    def __invert__(self) -> Any:
        return self.negated

    def _eval_simplify(self, **_options: Any) -> MofN:
        return self

    def to_nnf(self, simplify: bool = True, form: str | None = None) -> Any:
        """The same formula in And, Or and Not.

        Raises:
            LimitError: the expansion would have more than 10,000 literals.
        """
        members = [to_nnf(member, simplify) for member in self.args]
        # Clauses are the sets that cannot all be false; terms, those that suffice.
        inner, outer, need = (Or, And, sum(self.weights) - self.m + 1)
        if form == "dnf":
            inner, outer, need = (And, Or, self.m)
        groups, size = [], 0
        for group in _minimal_sets(self.weights, need):
            size += len(group)
            if size > MAX_EXPANSION:
                raise LimitError(
                    f"Expanding {self.m} of {len(members)} members takes more than "
                    f"{MAX_EXPANSION:,} literals. Use mofn.satisfiable, or export to cnf."
                )
            groups.append(group)
        return outer(*(inner(*(members[index] for index in group)) for group in groups))

    def to_anf(self, deep: bool = True) -> Any:
        return self.to_nnf().to_anf(deep)

    def _sympystr(self, printer: Any) -> str:
        weights = f", weights={self.weights}" if max(self.weights) > 1 else ""
        return f"MofN({self.m}, {', '.join(map(printer._print, self.args))}{weights})"

    _sympyrepr = _sympystr

    def _pretty(self, printer: Any) -> Any:
        return printer._print(Symbol(str(self)))

    def _latex(self, printer: Any) -> str:
        members = (
            (rf"{weight} \cdot " if weight > 1 else "") + _latex_member(member, printer)
            for member, weight in zip(self.args, self.weights, strict=True)
        )
        return rf"{self.m} \text{{ of }} \left\{{{', '.join(members)}\right\}}"

    def _pythoncode(self, printer: Any) -> str:
        # Multiplying by a float keeps uint8 and bool arrays from overflowing.
        terms = (
            f"{weight}.0*({printer._print(member)})"
            for member, weight in zip(self.args, self.weights, strict=True)
        )
        return f"(builtins.sum([{', '.join(terms)}]) >= {self.m})"

    _numpycode = _lambdacode = _mpmathcode = _pythoncode


def to_sympy(formula: Formula) -> Boolean:
    """The sympy term of a formula. sympy may reorder it, or fold it to a constant."""
    if isinstance(formula, Literal):
        symbol = Symbol(formula.atom)
        return symbol if formula.positive else Not(symbol)
    members = map(to_sympy, formula.members)
    if isinstance(formula, Threshold):
        return MofN(formula.m, *members, weights=formula.weights)
    return _CONNECTIVES[formula.operator](*members)


def from_sympy(term: Boolean | bool, depth: int = 0) -> Formula:
    """The formula of a sympy Boolean whose Symbols are named by their atoms' keys."""
    if isinstance(term, Symbol):
        return Literal(term.name)
    if term is True or term is S.true:
        return formulas.TRUE
    if term is False or term is S.false:
        return formulas.FALSE
    if not isinstance(term, MofN | Not | And | Or | Implies | Equivalent | Xor | ITE):
        raise MofnError(
            f"{quoted(term)} is not a sympy formula over Symbols. Name an atom by its key, "
            "as in Symbol('age>=45'), or read text with mofn.loads."
        )
    if depth > MAX_NESTING:
        raise LimitError(f"A formula is nested more than {MAX_NESTING} levels deep.")
    return _join(term, [from_sympy(member, depth + 1) for member in term.args])


def _join(term: Boolean, members: list[Formula]) -> Formula:
    if isinstance(term, MofN):
        return formulas.threshold(term.m, members, term.weights)
    if isinstance(term, Not):
        return negation(members[0])
    if isinstance(term, Equivalent):
        return connect("&", (connect("<->", pair) for pair in pairwise(members)))
    if isinstance(term, Xor):
        return reduce(lambda left, right: negation(connect("<->", (left, right))), members)
    if isinstance(term, ITE):
        test, then, otherwise = members
        return connect("|", (connect("&", (test, then)), connect("&", (negation(test), otherwise))))
    return connect("&" if isinstance(term, And) else "|" if isinstance(term, Or) else "->", members)


def _as_boolean(member: Any) -> Boolean:
    if isinstance(member, Boolean):
        return member
    if not isinstance(member, Iterable) and member in (0, 1):
        return S.true if member == 1 else S.false
    raise MofnError(f"A member of MofN must be a sympy Boolean or a Symbol, not {quoted(member)}.")


def _latex_member(member: Boolean, printer: Any) -> str:
    if isinstance(member, Symbol):
        return rf"\text{{{member.name.translate(_LATEX_ESCAPES)}}}"
    if isinstance(member, Not):
        return rf"\neg {_latex_member(member.args[0], printer)}"
    safe = {atom: Symbol(_latex_member(atom, printer)) for atom in member.free_symbols}
    inner = member if isinstance(member, MofN) else member.xreplace(safe)
    return rf"\left({printer._print(inner)}\right)"


def _minimal_sets(weights: tuple[int, ...], need: int) -> Iterator[tuple[int, ...]]:
    """The sets of indices whose weights reach `need`, and would not without any one of them."""
    order = sorted(range(len(weights)), key=lambda index: -weights[index])
    remaining = [*accumulate((weights[index] for index in reversed(order)), initial=0)][::-1]
    open_sets: list[tuple[int, int, tuple[int, ...]]] = [(0, need, ())]
    while open_sets:
        position, missing, chosen = open_sets.pop()
        if missing <= 0:
            yield chosen
        elif remaining[position] >= missing:
            index = order[position]
            open_sets.append((position + 1, missing, chosen))
            open_sets.append((position + 1, missing - weights[index], (*chosen, index)))
