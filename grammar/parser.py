"""Reading bases and formulas from text."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from mofn.grammar.imports.json import from_json
from mofn.grammar.linking import may_be_missing, parse_file
from mofn.grammar.syntax import parse
from mofn.kb.base import KnowledgeBase, checked_base
from mofn.kb.errors import MAX_TEXT_BYTES, LimitError, MofnError
from mofn.kb.files import StrPath, read_text
from mofn.kb.formula import Formula, Literal

if TYPE_CHECKING:
    from sympy.logic.boolalg import Boolean


def load(path: StrPath) -> KnowledgeBase:
    """Read a rule file, or a base that was exported as JSON.

    Args:
        path: the file, in UTF-8, UTF-16, UTF-32 or Windows-1252.

    Returns:
        The base, with the statements of the files that it includes.

    Raises:
        MofnError: the file cannot be read. A `ParseError` gives the line and column.

    Example:
        >>> import mofn
        >>> kb = mofn.loads("3.0: flu <-> 2 of {fever, cough, aches}")
        >>> mofn.save(kb, "flu.rules")
        >>> mofn.load("flu.rules") == kb
        True
    """
    return _parse_saved(read_text(path), str(path), includes=True)


def loads(text: str) -> KnowledgeBase:
    """Read a base from text.

    Args:
        text: statements of the rule language, or a base that was exported as JSON.

    Returns:
        The base.

    Raises:
        ParseError: with the line and column. `include` is refused, so that text reads no file.

    Example:
        >>> import mofn
        >>> mofn.loads("3.0: flu <-> 2 of {fever, cough, ~vaccinated}").rules[0].body
        MofN(2, fever, cough, ~vaccinated)
    """
    if not isinstance(text, str):
        raise MofnError(f"loads takes text, not {type(text).__name__}; load reads a file.")
    if len(text) > MAX_TEXT_BYTES:
        raise LimitError(f"The text is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB.")
    return _parse_saved(text.replace("\r\n", "\n").replace("\r", "\n"), "<text>", includes=False)


def _parse_saved(text: str, source: str, *, includes: bool) -> KnowledgeBase:
    if re.match(r'[\s\ufeff]*\{\s*"', text):
        return from_json(text, source)
    return parse_file(text, source, includes=includes)


def parse_formula(formula: str | Formula | Boolean | bool, kb: KnowledgeBase) -> Formula:
    """A formula about a base's atoms, from text, from an atom's key or from sympy."""
    checked_base(kb)
    if isinstance(formula, str):
        if formula in kb:
            return kb.formula(Literal(formula))
        gaps = may_be_missing(kb.input_variables)
        formula = parse(formula.replace("\n", " "), "query", "<formula>", True, gaps)
    return kb.formula(formula)
