"""What a question is about. Every question reads its target here, so all take the same forms.

This stands outside the engine because the engine cannot parse text.
"""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from mofn.engine.data.cells import UndeclaredValueError, fold, value_index
from mofn.engine.data.names import names_of
from mofn.grammar.parser import parse_formula
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError, listed, quoted
from mofn.kb.formula import Formula, Literal
from mofn.kb.variables import Output
from mofn.kb.words import NO, YES

if TYPE_CHECKING:
    from sympy.logic.boolalg import Boolean


def read_target(kb: KnowledgeBase, target: str | Boolean) -> Formula | Output:
    """An output or an atom by name, an atom as evidence is written (`flu=no`), or a formula.

    A name matches whatever its case and word separators.
    """
    is_name = isinstance(target, str) or getattr(target, "is_Symbol", False)
    name = names_of(kb).find(target) if is_name else None
    if name is not None and isinstance(output := kb.variables.get(name), Output):
        return output
    if name is None and isinstance(target, str) and (literal := _yes_or_no(kb, target)):
        return literal
    return parse_formula(name if name and name in kb else target, kb)


def read_formula(kb: KnowledgeBase, target: str | Boolean) -> Formula:
    """A target that is true or false, which an output as a whole is not."""
    found = read_target(kb, target)
    if isinstance(found, Output):
        raise MofnError(
            f"{quoted(found.name)} is an output, not a formula. Ask about one of its values, such "
            f"as {kb.spell(found.atoms[0])}, or use why to learn which it has."
        )
    return found


def read_positive(kb: KnowledgeBase, positive: Any) -> Formula:
    """A class of the only output, or any formula; by default the only conclusion with a rule."""
    if positive is None:
        ruled = [atom for atom in kb.outputs if kb[atom]]
        if len(kb.output_variables) == 1:  # an ordered output's steps all move the same way
            ruled = [*kb.output_variables[0].steps[:1]] or ruled
        if len(ruled) != 1:
            raise MofnError(
                "Say with positive (--positive) whose probability is meant, such as "
                f"{listed(kb.outputs or kb.atoms, 3)}."
            )
        return Literal(ruled[0])
    if len(kb.output_variables) == 1:
        with suppress(UndeclaredValueError):
            if (index := value_index(kb.output_variables[0], positive)) is not None:
                return Literal(kb.output_variables[0].atoms[index])
    return read_formula(kb, positive)


def _yes_or_no(kb: KnowledgeBase, text: str) -> Literal | None:
    name, _, value = text.rpartition("=")
    atom, word = names_of(kb).find(name.strip()), fold(value)
    if atom is not None and atom in kb and word in YES | NO:
        return Literal(atom, word in YES)
    return None
