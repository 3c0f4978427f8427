"""A SELECT that computes columns from columns, in as few steps as they allow."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mofn.grammar.export.sql.dialects import Standard
from mofn.kb.errors import LimitError, quoted

MAX_STEPS = 200
MAX_COLUMNS = 20_000

# Until the text is written, columns and line breaks are marks. No name or value can hold a NUL.
SPACE = "\0 \0"  # where a line may break
NEWLINE = "\0\n\0"
_REFERENCE = re.compile("\0#([0-9]+)\0")
_WIDTH = 100
_LONGEST_CHAIN = 40  # engines refuse an expression that is 1,000 operators deep


@dataclass(frozen=True)
class _Column:
    hint: str
    expression: str
    uses: frozenset[int]
    step: int


class Query:
    """Columns, each computed in the first step that has what it uses. Unused ones are left out."""

    def __init__(self, dialect: Standard) -> None:
        self.dialect = dialect
        self._columns: list[_Column] = []
        self._references: dict[str, str] = {}

    def source(self, name: str) -> str:
        """A column of the table, for expressions that use no added column."""
        return f"t.{self.dialect.name(name)}"  # SQLite takes a missing "name" alone for text

    def add(self, hint: str, expression: str) -> str:
        """What stands for this expression in later ones. Its name will be much like the hint."""
        if _REFERENCE.fullmatch(expression):
            return expression
        if expression not in self._references:
            uses = frozenset(map(int, _REFERENCE.findall(expression)))
            step = 1 + max((self._columns[used].step for used in uses), default=0)
            if step > MAX_STEPS or len(self._columns) >= MAX_COLUMNS:
                raise LimitError(
                    f"At {quoted(hint)} the query passes the limit of {MAX_STEPS} steps or "
                    f"{MAX_COLUMNS:,} columns. Export a part of the base, or use infer --rows or "
                    "infer_table."
                )
            self._references[expression] = f"\0#{len(self._columns)}\0"
            self._columns.append(_Column(hint, expression, uses, step))
        return self._references[expression]

    def top(self, hint: str, scores: Sequence[str]) -> tuple[str, str]:
        """The top score and its first position, by a tournament: engines share no maximum."""
        field = [(score, str(position)) for position, score in enumerate(scores)]
        while len(field) > 1:
            winners = [
                (
                    self.add(f"{hint} top", case([(f"{a} >= {b}", a), (f"{a} < {b}", b)])),
                    self.add(f"{hint} at", case([(f"{a} >= {b}", i), (f"{a} < {b}", j)])),
                )
                for (a, i), (b, j) in zip(field[::2], field[1::2], strict=False)
            ]
            field = winners + field[2 * len(winners) :]
        return field[0]

    def text(self, table: str, results: Sequence[tuple[str, str]]) -> str:
        """The query for these pairs of a title and a column."""
        titles = [(self.dialect.name(title), int(column[2:-1])) for title, column in results]
        needed = {index for _, index in titles}
        steps: list[tuple[list[int], list[int]]] = []  # the columns passed on, and those computed
        for step in range(max(self._columns[index].step for index in needed), 0, -1):
            fresh = {index for index in needed if self._columns[index].step == step}
            steps.insert(0, (sorted(needed - fresh), sorted(fresh)))
            needed = (needed - fresh).union(*(self._columns[index].uses for index in fresh))
        names = self._names(steps[:-1])
        fence = self.dialect.fence(sum(len(column.expression) for column in self._columns))
        source, parts = ".".join(map(self.dialect.name, table.split("."))) + " AS t", []

        def written(index: int, inner: dict[int, str]) -> str:
            pieces = _REFERENCE.split(self._columns[index].expression)
            pieces[1::2] = [inner[int(used)] for used in pieces[1::2]]
            return "".join(pieces)

        for step, (passed, computed) in enumerate(steps[:-1], start=1):
            lines = [f",{SPACE}".join(names[step][index] for index in passed)] if passed else []
            lines += (f"{written(i, names[step - 1])} AS {names[step][i]}" for i in computed)
            parts.append(f"mofn_step{step} AS (\n{_select(lines, source)}{fence}\n)")
            source = f"mofn_step{step}"
        pairs = ((names[-1].get(i) or written(i, names[-1]), title) for title, i in titles)
        last = _select([" AS ".join(dict.fromkeys(pair)) for pair in pairs], source, margin="")
        return f"WITH {', '.join(parts)}\n{last}\n" if parts else f"{last}\n"

    def _names(self, steps: Sequence[tuple[list[int], list[int]]]) -> list[dict[int, str]]:
        """For the table and each step, its columns' names. One that is done with can be reused."""
        names: list[dict[int, str]] = [{}]
        for passed, computed in steps:
            own = {index: names[-1][index] for index in passed}
            # SQLite drops the names true and false from a subquery, even in quotes.
            taken = {'"true"', '"false"', *(name.lower() for name in own.values())}
            for index in computed:
                hint = re.sub(r"[^\w =<>*?()+.-]", "_", self._columns[index].hint, flags=re.ASCII)
                own[index] = self.dialect.name(hint[:50] or "_")
                if own[index].lower() in taken:
                    own[index] = self.dialect.name(f"{hint[:50]} #{index}")
                taken.add(own[index].lower())
            names.append(own)
        return names


def chained(operator: str, terms: Iterable[str]) -> str:
    """Terms joined by `+`, `*`, `AND` or `OR`, in parentheses by the few dozen if need be."""
    terms = list(terms)
    while len(terms) > _LONGEST_CHAIN:
        starts = range(0, len(terms), _LONGEST_CHAIN)
        terms = [f"({chained(operator, terms[at : at + _LONGEST_CHAIN])})" for at in starts]
    return f"{SPACE}{operator} ".join(terms)


def case(arms: Iterable[tuple[object, object]], otherwise: object = None, of: str = "") -> str:
    """The result of the first condition that holds or, with `of`, of the first value it equals."""
    parts = [f"WHEN {when} THEN {then}" for when, then in arms]
    if not parts:
        return "NULL" if otherwise is None else str(otherwise)
    parts += [] if otherwise is None else [f"ELSE {otherwise}"]
    return f"CASE {of and of + ' '}{SPACE.join(parts)} END"


def _select(lines: Sequence[str], source: str, margin: str = "  ") -> str:
    listed = ",\n".join(_wrapped(line, margin + "  ") for line in lines)
    return f"{margin}SELECT\n{listed}\n{margin}FROM {source}"


def _wrapped(expression: str, margin: str) -> str:
    lines: list[str] = []
    for part in expression.split(NEWLINE):
        first, *pieces = part.split(SPACE)
        lines.append(first)
        for piece in pieces:
            if len(lines[-1]) + len(piece) < _WIDTH - 10:
                lines[-1] += f" {piece}"
            else:
                lines.append(piece)
    return margin + f"\n{margin}     ".join(lines)
