"""A base as a LaTeX document, whose statements can be pasted into a paper that loads amsmath."""

import re
import unicodedata

from mofn.grammar.export.text import comparison, readable
from mofn.kb.base import KnowledgeBase
from mofn.kb.formula import FALSE, TRUE, Formula, Literal, Threshold
from mofn.kb.profile import Profile
from mofn.kb.spelling import spell_number
from mofn.kb.statements import Comment, Prefer, Require, Rule, Statement
from mofn.kb.variables import GAP, Number, Output, Variable, YesNo

_OPENING = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usepackage{amsmath}
\begin{document}
\begingroup
\raggedright
\setlength{\leftskip}{2em}\setlength{\parindent}{-2em}\setlength{\parskip}{0.5ex}
"""
_CLOSING = "\n\\endgroup\n\\end{document}\n"

_OPERATORS = {"&": r"\land", "|": r"\lor", "->": r"\rightarrow", "<->": r"\leftrightarrow"}
_RELATIONS = {"=": "=", "≠": r"\neq", "≥": r"\geq", "<": "<", "≱": r"\not\geq"}
_COMMA = ",\\;\\allowbreak\n  "
_SIGNS = {
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    '"': r"\textquotedbl{}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
}
_NOT_IN_T1 = "ĦħĸĿŀŉŦŧſ"
_LIGATURE = re.compile(r"([-<>, ])(?=\1)")


def to_latex(kb: KnowledgeBase) -> str:
    statements = [s for s in kb.statements if not isinstance(s, Comment)]
    return _OPENING + "".join(f"\n{_statement(s, kb)}\n" for s in statements) + _CLOSING


def _statement(statement: Statement, kb: KnowledgeBase) -> str:
    if isinstance(statement, Rule):
        confidence = "" if statement.confidence is None else f"{_number(statement.confidence)} : "
        arrow = r"\leftrightarrow" if statement.biconditional else r"\leftarrow"
        body = _formula(statement.formula, kb, nested=_is_arrow(statement.formula))
        notes = ", ".join(_text(f"{key} {note}") for key, note in statement.notes.items())
        rule = f"${confidence}{_literal(Literal(statement.key), kb)} {arrow} {body}$"
        return rule + (rf" \quad {{\footnotesize [{notes}]}}" if notes else "")
    if isinstance(statement, Prefer):
        return (
            rf"\textbf{{prefer}} ${_number(statement.weight)} : {_formula(statement.formula, kb)}$"
        )
    if isinstance(statement, Require):
        return rf"\textbf{{require}} ${_formula(statement.formula, kb)}$"
    if isinstance(statement, Profile):
        priors = (_literal(Literal(key), kb) + _prior(p) for key, p in statement.priors.items())
        return rf"\textbf{{profile}} ${_number(statement.weight)}\;\{{{_COMMA.join(priors)}\}}$"
    assert isinstance(statement, Variable)
    keyword = "output" if isinstance(statement, Output) else "input"
    return rf"\textbf{{{keyword}}} ${_name(statement.name)}{_declaration(statement)}$"


def _declaration(variable: Variable) -> str:
    missing = [_name(GAP) + _prior(variable.missing_prior)] * variable.has_missing
    if isinstance(variable, YesNo):
        return r"\text{ or }".join([_prior(variable.prior), *missing])
    if isinstance(variable, Number):
        relation, entries = r"\text{ at }", list(map(_number, variable.cuts))
    else:
        relation, entries = r"\in", list(map(_name, variable.values))
    if not isinstance(variable, Output):
        entries = [e + _prior(prior) for e, prior in zip(entries, variable.priors, strict=True)]
    return rf" {relation} \{{{_COMMA.join(entries + missing)}\}}"


def _prior(prior: float | None) -> str:
    return "" if prior is None else rf"\colon {_number(prior)}"


def _formula(formula: Formula, kb: KnowledgeBase, *, nested: bool = False) -> str:
    if isinstance(formula, Literal):
        return _literal(formula, kb)
    if formula in (TRUE, FALSE):
        return r"\top" if formula == TRUE else r"\bot"
    members = [_formula(member, kb, nested=True) for member in formula.members]
    if isinstance(formula, Threshold):
        weights = ("" if weight == 1 else rf"{weight} \cdot " for weight in formula.weights)
        listed = _COMMA.join(map("".join, zip(weights, members, strict=True)))
        text = rf"{formula.m} \text{{ of }} \{{{listed}\}}"
    elif formula.operator == "~":
        return rf"\lnot {members[0]}"
    else:
        text = f" {_OPERATORS[formula.operator]}\n  ".join(members)
    return f"({text})" if nested else text


def _is_arrow(formula: Formula) -> bool:
    return getattr(formula, "operator", None) in ("->", "<->")


def _literal(literal: Literal, kb: KnowledgeBase) -> str:
    if (said := comparison(literal, kb)) is None:
        return ("" if literal.positive else r"\lnot ") + _name(literal.atom)
    text = GAP if said.value is None else said.value
    value = _name(text) if said.sign in "=≠" else _number(float(text))
    return f"{{{_name(said.name)} {_RELATIONS[said.sign]} {value}}}"


def _number(number: float) -> str:
    digits, _, exponent = spell_number(number).partition("e")
    return rf"{digits} \times 10^{{{int(exponent)}}}" if exponent else digits


def _name(name: str) -> str:
    return rf"\textsf{{{_text(name)}}}"


def _text(text: str) -> str:
    characters = unicodedata.normalize("NFC", readable(text))
    return _LIGATURE.sub(r"\1{}", "".join(map(_character, characters)))


def _character(character: str) -> str:
    """pdfLaTeX stops at a letter that it has no font for, so that is written as its code."""
    if character <= "\u017f" and character not in _NOT_IN_T1:
        return _SIGNS.get(character, character)
    return f"<U+{ord(character):04X}>"
