"""A base as a LaTeX document, whose statements can be pasted into a paper that loads amsmath."""

import json
import re
import unicodedata

from mofn.grammar.export.text import readable
from mofn.kb.base import KnowledgeBase
from mofn.kb.figures import caveats
from mofn.kb.protocol import Statement, lead_and_body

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

# A statement is typeset from its text in a rule file, a token at a time.
_TOKEN = re.compile(
    r'(?P<string>"(?:[^"\\]|\\.)*")|(?<=[^,&|<>:-] )(?P<keyword>in|at|of|or)(?= )'
    r'|(?P<word>-?(?:[^\s",:{}()\[\]<>=!~&|*-]|-(?!>))+|\*(?=[,:}\s)]|$))'
    r"|<->|->|<-(?= )|[<>!]=|\S"
)
_NUMBER = re.compile(r"(-?[0-9]+(?:\.[0-9]+)?)(?:e([+-][0-9]{2,3}))?")
_OPERATORS = {"&": "\\land\n ", "|": "\\lor\n ", "~": r"\lnot", "*": r"\cdot", "in": r"\in"}
_ARROWS = {"<->": r"\leftrightarrow", "->": r"\rightarrow", "<-": r"\leftarrow"}
_RELATIONS = {">=": r"{\geq}", "<=": r"{\leq}", "!=": r"{\neq}", "=": "{=}", "<": "{<}", ">": "{>}"}
_PUNCTUATION = {"{": r"\{", "}": r"\}", "[": r"\;[", ":": r"\colon", ",": ",\\;\\allowbreak\n "}
_MATH = _OPERATORS | _ARROWS | _RELATIONS | _PUNCTUATION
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
    statements = [_statement(s, kb) for s in kb.statements if not s.is_remark]
    statements += map(_text, caveats(kb.rules))
    return _OPENING + "".join(f"\n{text}\n" for text in statements) + _CLOSING


def _statement(statement: Statement, kb: KnowledgeBase) -> str:
    lead, body = lead_and_body(statement, kb)
    text, opening = " ".join([lead, *body]), ""
    if statement.keyword != "rule":
        text, opening = text.removeprefix(statement.keyword), rf"\textbf{{{statement.keyword}}} "
    notes = ", ".join(_text(f"{key} {note}") for key, note in statement.notes.items())
    math = " ".join(map(_token, _TOKEN.finditer(text.lstrip())))
    return f"{opening}${math}$" + (rf" \quad {{\footnotesize [{notes}]}}" if notes else "")


def _token(token: re.Match[str]) -> str:
    text = token[0]
    if number := _NUMBER.fullmatch(text):
        return rf"{number[1]} \times 10^{{{int(number[2])}}}" if number[2] else text
    if token["string"] or token["word"]:
        return rf"\textsf{{{_text(json.loads(text) if token['string'] else text)}}}"
    return _MATH.get(text, rf"\text{{ {text} }}" if token["keyword"] else text)


def _text(text: str) -> str:
    characters = unicodedata.normalize("NFC", readable(text))
    return _LIGATURE.sub(r"\1{}", "".join(map(_character, characters)))


def _character(character: str) -> str:
    """pdfLaTeX stops at a letter that it has no font for, so that is written as its code."""
    if character <= "\u017f" and character not in _NOT_IN_T1:
        return _SIGNS.get(character, character)
    return f"<U+{ord(character):04X}>"
