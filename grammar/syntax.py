"""Running the grammar over a text, with lark's errors put in plain words."""

import re
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, UnexpectedInput
from lark.lark import PostLex

from mofn.grammar.builder import Builder
from mofn.grammar.errors import ParseError
from mofn.kb.errors import MAX_NESTING, MofnError, quoted

_ONE_AT_A_TIME = threading.Lock()  # a parser's builder holds the state of the text in hand
_PLAIN_WORDS = {
    "NAME": "a name",
    "VALUE": "a value",
    "NUMBER": "a number",
    "_OF": "'of'",
    "_IN": "'in {...}'",
    "_AT": "'at'",
    "IFF": "'<->'",
    "IF": "'<-'",
    "_AND": "an operator",
    "EQUAL": "'='",
    "COLON": "':'",
    "COMMA": "','",
    "LBRACE": "'{'",
    "RBRACE": "'}'",
    "RPAR": "')'",
    "RSQB": "']'",
    "NEWLINE": "the end of the line",
}
_FORMS = {  # by the text of the line so far, and then the rest
    r"include\s+\0": 'It is written: include "vitals.rules".',
    r"decide\s+(?!<-).*\0": "It is written: decide outcome=injury at 0.1.",
    r"(in|out)put\s.*\[[^]]*\0": 'Attributes are written: [label="Fever", unit="°C", max=46].',
    r"(in|out)put\s.*\sin\s*\{[^}]*(<[^}]*\0|\0[<>])": "An order is written {low < mid < high}.",
}
_HINTS = {
    r"<->|↔": "Put parentheses around a <-> that stands in a body or beside another.",
    r"[<>≤≥](?!-)": "A comparison is a name, one of >= > <= <, and a bound: age>=45 & age<65.",
    r"[“”„‘’']": 'Names are quoted with plain double quotes (").',
    r'"': "Is a closing quote, or an operator, missing?",
    r"!": "Negation is written ~.",
    r":-": "A rule is written head <- body; mofn import reads Prolog.",
    r"[\w(]": 'A name with spaces or signs goes in double quotes, as in "petal width".',
}


class _Brackets(PostLex):
    """Lets lines break inside brackets; comments there move to the end of the statement."""

    always_accept = ("NEWLINE", "COMMENT")

    def __init__(self, builder: Builder) -> None:
        self._error = builder.error

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        opened: list[Token] = []
        comments: list[Token] = []
        for token in stream:
            if token.type in ("LPAR", "LBRACE", "LSQB"):
                opened.append(token)
                if len(opened) > 3 * MAX_NESTING:
                    raise self._error(token, f"Brackets nest past {MAX_NESTING} levels.")
            elif token.type in ("RPAR", "RBRACE", "RSQB"):
                del opened[-1:]
            elif opened and token.type in self.always_accept:
                if token.type == "COMMENT":
                    comments.append(token.update(type="INNER_COMMENT"))
                continue
            elif token.type == "NEWLINE":
                yield from comments
                comments = []
            yield token
        if opened:
            raise self._error(opened[-1], f"This {quoted(str(opened[-1]))} is never closed.")


@cache
def _parser(start: str, fast: bool) -> tuple[Lark, Builder]:
    grammar = Path(__file__).with_name("rules.lark").read_text(encoding="utf-8")
    if not fast:
        grammar = grammar.replace("(members | LITERAL_LIST)", "members")
    builder = Builder()
    brackets = _Brackets(builder)
    return Lark(grammar, parser="lalr", start=start, postlex=brackets, transformer=builder), builder


def parse(
    text: str, start: str, source: str, fast: bool, may_be_missing: Collection[str] = ()
) -> Any:
    """What the production `start`, a `file` or a `query`, builds from the text."""
    lark, builder = _parser(start, fast)
    with _ONE_AT_A_TIME:
        try:
            builder.begin(text, source, may_be_missing)
            return lark.parse(text)
        except UnexpectedInput as error:
            at_end = getattr(getattr(error, "token", None), "type", None) == "$END"
            position = len(text) if at_end else error.pos_in_stream or 0
            builder.begin(text, source)
            line = text[text.rfind("\n", 0, position) + 1 : position].lstrip()
            reason = _explain(line, text[position:], _acceptable(lark, text[:position]))
            raise ParseError.at(position, text, source, reason) from None
        except ParseError:
            raise
        except MofnError as error:
            raise builder.draft.error(str(error), builder.start) from None
        finally:
            builder.begin("", "")  # the parser is kept, but the text need not be


def _acceptable(lark: Lark, before: str) -> set[str]:
    """The terminals that could follow `before`; the error's own list is looser than that."""
    parser: Any = lark.parse_interactive(before)
    with suppress(ParseError, UnexpectedInput):  # every token has been fed by then
        parser.exhaust_lexer()
    return set(parser.accepts())


def _explain(line: str, rest: str, acceptable: Iterable[str]) -> str:
    acceptable = set(acceptable)
    if "LPAR" in acceptable:
        words = ["a formula"]
    else:
        if "_AND" in acceptable:  # both arrows and = are among the operators
            acceptable -= {"IF", "IFF", "EQUAL"}
        words = [word for terminal, word in _PLAIN_WORDS.items() if terminal in acceptable]
    expected = " or ".join(filter(None, [", ".join(words[:-1]), *words[-1:]])) or "nothing more"
    found = re.match(r"<->|<-|->|[<>]=|:-|\w+%?|[^\n]", rest)
    hints = [hint for form, hint in _FORMS.items() if re.match(form, f"{line[:200]}\0{rest[:1]}")]
    hints += (hint for pattern, hint in _HINTS.items() if re.match(pattern, rest))
    instead = f"found {quoted(found[0])}" if found else "the line ends here"
    return " ".join([f"Expected {expected}, but {instead}.", *hints[:1]])
