"""Another program's text: errors at a place in it, a lark grammar run over it, its arithmetic."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, ClassVar

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from mofn.grammar.errors import ParseError
from mofn.kb.errors import MAX_NESTING, LimitError, MofnError, quoted

MAX_CHARACTERS = 32 * 2**20  # each takes up to two hundred bytes once it is read

Place = Token | int
_OPERATIONS: dict[object, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    "exp": math.exp,
    "sqrt": math.sqrt,
    "log": math.log,
    "logx": lambda x: math.log(x) if x else -100.0,  # as ProbCog and pracmln define it
}


class Source:
    def __init__(self, text: str, source: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise LimitError(f"{source} is past the limit of {MAX_CHARACTERS >> 20} MiB to import.")
        self.text, self.source = text.rstrip(), source

    def error(self, reason: str, at: Place) -> ParseError:
        position = at if isinstance(at, int) else at.start_pos or 0
        return ParseError.at(position, self.text, self.source, reason)

    def unsupported(self, feature: str, at: Place) -> ParseError:
        return self.error(f"mofn does not import {feature}.", at)

    def expected(self, wanted: str, position: int, word: str = r"\w+|:-|.") -> ParseError:
        found = re.compile(word).match(self.text, position)
        ending = "the line ends here" if position < len(self.text) else "the file ends here"
        instead = f"found {quoted(found[0])}" if found else ending
        return self.error(f"Expected {wanted}, but {instead}.", position)

    @contextmanager
    def blaming(self, at: Place) -> Iterator[None]:
        """Give this place to the errors that have none."""
        try:
            yield
        except ParseError:
            raise
        except MofnError as error:
            raise self.error(str(error), at) from None


class Reader(Source):
    """Builds a text as it is parsed, with a method for each production of its grammar.

    Where the grammar stops, the first of `REFUSED` that matches names the feature found there.
    Failing that, the first of `EXPECTED` that could have stood there is asked for.
    """

    GRAMMAR: ClassVar[str]
    REFUSED: ClassVar[Mapping[str, str]]
    EXPECTED: ClassVar[Mapping[str, str]]

    def read(self, start: str) -> None:
        parser: Any = _lark(self.GRAMMAR, start).parse_interactive(self.text)
        outer = _READER.set(self)
        try:
            for token in parser.iter_parse():
                if len(parser.parser_state.state_stack) > 4 * MAX_NESTING:
                    raise self.error(f"This is nested more than {MAX_NESTING} levels deep.", token)
            parser.feed_eof()
        except (UnexpectedCharacters, UnexpectedToken) as error:
            at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
            position = len(self.text) if at_end else error.pos_in_stream or 0
            raise self.stopped(position, parser.accepts()) from None
        finally:
            _READER.reset(outer)

    def stopped(self, position: int, acceptable: set[str]) -> ParseError:
        if re.compile(r"""/\*|(['"])(?:\\.|(?!\1).)*+(?!\1)""").match(self.text, position):
            opened = "comment" if self.text[position] == "/" else "quote"
            return self.error(f"This {opened} is never closed.", position)
        for pattern, feature in self.REFUSED.items():
            if found := re.compile(pattern, re.MULTILINE).match(self.text, position):
                return self.unsupported(feature.format(found[0][:20]), position)
        wanted = (words for terminal, words in self.EXPECTED.items() if terminal in acceptable)
        return self.expected(next(wanted, "something else"), position)


_READER: ContextVar[Reader] = ContextVar("reader")  # all readers of a grammar share one parser


def _build(production: str, children: list[Any]) -> Any:
    method = None if production[0] == "_" else getattr(_READER.get(), production, None)
    return method(*children) if method else Tree(production, children)


@cache
def _lark(grammar: str, start: str) -> Lark:
    return Lark.open(grammar, rel_to=__file__, parser="lalr", start=start, tree_class=_build)


def evaluate(text: str) -> float:
    """The value of text such as `1/3` or `log(0.9/0.1)`, or NaN. It is parsed, never executed."""
    try:
        return float(text)
    except ValueError:
        pass
    try:
        return _value(ast.parse(" ".join(text.split()).replace("^", "**"), mode="eval").body)
    except (SyntaxError, ArithmeticError, ValueError, KeyError, TypeError):
        return math.nan


def _value(node: ast.expr) -> float:
    match node:
        case ast.Constant(int(number) | float(number)):
            return float(number)
        case ast.UnaryOp(sign, operand):
            return _OPERATIONS[type(sign)](_value(operand))
        case ast.BinOp(left, sign, right):
            return _OPERATIONS[type(sign)](_value(left), _value(right))
        case ast.Call(ast.Name(function), [argument]):
            return _OPERATIONS[function](_value(argument))
    return math.nan
