"""From the drafts of a file and of those that it includes to one base.

Declarations of one variable are united, comparisons declare their cuts, and whatever is wrong with
the base is traced back to its line in its file.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from mofn.grammar.builder import IS_MISSING, Draft, Include
from mofn.grammar.errors import ParseError
from mofn.grammar.syntax import parse
from mofn.kb.base import KnowledgeBase
from mofn.kb.checks import StatementError, not_an_atom_of
from mofn.kb.errors import MAX_NESTING, MofnError, quoted, suggestion
from mofn.kb.figures import without_summary
from mofn.kb.files import read_text
from mofn.kb.spelling import is_number, split_key
from mofn.kb.statements import AboutAFormula, Rule, Statement
from mofn.kb.variables import Input, Number, Variable, cut_at, united


class _Placed(NamedTuple):
    statement: Any
    draft: Draft
    start: int

    @property
    def where(self) -> str:
        line = self.draft.text.count("\n", 0, self.start) + 1
        return f"{self.draft.source}:{line}"


def parse_file(
    text: str, source: str, *, includes: bool = True, fast: bool = True
) -> KnowledgeBase:
    """The base of a rule file. `source` is its path, if it may include others.

    Without `fast`, lists are read token by token.
    """
    linker = _Linker(includes, fast)
    placed = list(linker.read(text, source))
    # What `age<45` means depends on the declaration of age, which may stand anywhere.
    gaps = may_be_missing(own.statement for own in placed)
    if any(draft.below & gaps for draft in linker.drafts):
        linker = _Linker(includes, fast, gaps)
        placed = list(linker.read(text, source))
    placed = _with_cuts(_united(placed) if linker.drafts[1:] else placed, linker.drafts)
    try:
        kb = KnowledgeBase(own.statement for own in placed)
    except StatementError as error:
        by_id = {id(own.statement): own for own in placed}
        own = by_id.get(id(error.statement), placed[0])
        other = by_id.get(id(error.other), own)
        reason = str(error) + f" See also {other.where}." * (other.draft is not own.draft)
        raise own.draft.error(reason, own.start, error.atom) from None
    for draft in linker.drafts:
        _check_atoms(draft, kb)
    return kb


def may_be_missing(statements: Iterable[Statement]) -> set[str]:
    """The names of the inputs that have the state `?`."""
    return {s.name for s in statements if isinstance(s, Input) and s.has_missing}


class _Linker:
    def __init__(self, includes: bool, fast: bool, gaps: Collection[str] = ()) -> None:
        self.drafts: list[Draft] = []
        self._includes, self._fast, self._gaps = includes, fast, gaps
        self._seen: set[Path] = set()

    def read(self, text: str, source: str, outer: tuple[str, ...] = ()) -> Iterator[_Placed]:
        """The statements of a text, with those of each included file where it is first named."""
        text = text.removeprefix("\ufeff").rstrip() + "\n"
        draft: Draft = parse(text, "file", source, self._fast, self._gaps)
        self.drafts.append(draft)
        placed = [_Placed(statement, draft, start) for statement, start in draft.statements]
        if outer:  # a fit's figures are true only of the base that it made
            kept = set(map(id, without_summary(tuple(own.statement for own in placed))))
            placed = [own for own in placed if id(own.statement) in kept]
        for own in placed:
            if isinstance(own.statement, Include):
                with _blaming(own):
                    yield from self._included(own.statement.path, (*outer, source))
            else:
                yield own

    def _included(self, name: str, outer: tuple[str, ...]) -> Iterator[_Placed]:
        if not self._includes:
            raise MofnError("Only a rule file can include another; read it with mofn.load.")
        if len(outer) > MAX_NESTING:
            raise MofnError(f"Files include each other more than {MAX_NESTING} levels deep.")
        path = Path(outer[-1]).parent / name
        text, resolved = read_text(path), path.resolve()
        if resolved in (Path(source).resolve() for source in outer):
            raise MofnError(f"The files form a cycle: {' includes '.join([*outer, str(path)])}.")
        if resolved not in self._seen:
            self._seen.add(resolved)
            yield from self.read(text, str(path), outer)


@contextmanager
def _blaming(own: _Placed, lead: str = "") -> Iterator[None]:
    try:
        yield
    except ParseError:
        raise
    except MofnError as error:
        raise own.draft.error(lead + str(error), own.start) from None


def _united(placed: Iterable[_Placed]) -> list[_Placed]:
    """What several files say alike is kept once, and so is a variable that several declare."""
    kept: list[_Placed] = []
    first: dict[object, int] = {}
    declared: set[tuple[Draft, object]] = set()
    for own in placed:
        statement = own.statement
        key = statement.name if isinstance(statement, Variable) else statement
        place = first.setdefault(key, len(kept))
        if statement.is_remark or place == len(kept) or (own.draft, key) in declared:
            kept.append(own)
        elif isinstance(statement, Variable):
            earlier = kept[place]
            with _blaming(own, f"This contradicts {earlier.where}. "):
                kept[place] = earlier._replace(statement=united(earlier.statement, statement))
        declared.add((own.draft, key))
    return kept


def _with_cuts(placed: list[_Placed], drafts: Iterable[Draft]) -> list[_Placed]:
    """Declare the numbers and cuts that comparisons use. New numbers go before the first rule."""
    cuts: defaultdict[str, list[_Placed]] = defaultdict(list)
    heads = {own.statement.key for own in placed if isinstance(own.statement, Rule)}
    for draft in (draft for draft in drafts if draft.format >= 3):
        for (name, cut), start in draft.cuts.items():
            if name not in heads:
                cuts[name].append(_Placed(cut, draft, start))
    for place, own in enumerate(placed):
        if isinstance(old := own.statement, Variable) and (uses := cuts.pop(old.name, None)):
            wanted = {use.statement for use in uses}
            with _blaming(own, f"{uses[0].where} compares it as a number. "):
                new = cut_at(old, wanted)
            placed[place] = own._replace(statement=new)
    numbers = []
    for name, uses in cuts.items():
        with _blaming(uses[0]):
            number = Number(name, sorted({use.statement for use in uses}))
        numbers.append(uses[0]._replace(statement=number))
    place = _above_first_rule([own.statement for own in placed])
    return [*placed[:place], *numbers, *placed[place:]]


def _above_first_rule(statements: Sequence[Statement]) -> int:
    """A comment stays with its rule, unless it opens the file."""
    first = next((i for i, s in enumerate(statements) if isinstance(s, AboutAFormula)), 0)
    for place in range(first, 0, -1):
        if not statements[place - 1].is_remark or statements[place - 1].comment is None:
            return place
    return first


def _check_atoms(draft: Draft, kb: KnowledgeBase) -> None:
    """Hold each atom to the way it was written, which its key alone does not show."""
    for (name, sign, value), start in draft.first_use.items():
        key = name + sign + value
        variable = kb.variable_of(key)
        declared_as = (variable.name, variable.split(key)[0]) if variable else (key, "")
        if declared_as == (name, sign):
            continue
        if sign == IS_MISSING and variable and variable.name == key and name in kb.variables:
            reason = not_an_atom_of(kb.variables[name], key)
        elif variable and (variable.name, key) == (name, name + IS_MISSING):
            reason = f"In {quoted(name)}, ? is " + (
                "the state of being missing, which takes no quotes."
                if variable.has_missing
                else 'an ordinary value, which is written "?".'
            )
        elif variable and (not sign or variable.name != key):
            reason = f"Two different atoms would have the key {quoted(key)}; rename one."
        elif name in kb.variables:
            reason = not_an_atom_of(kb.variables[name], key)
        else:
            reason = _undeclared(name, sign, value, kb)
        raise draft.error(reason, start, key)


def _undeclared(name: str, sign: str, value: str, kb: KnowledgeBase) -> str:
    key, is_compared = name + sign + value, sign.startswith(">")
    if is_compared and name in kb:
        return f"{quoted(name)} is true or false. To band a count, declare an ordered output."
    compared = "at {...}" if is_number(value) else "in {low < high}"
    states = compared if is_compared else "in {...}"
    keyword = "output" if kb[key] else "input"
    reason = f"{quoted(key)} needs a declaration, as in: {keyword} {name} {states}."
    if is_compared and not is_number(value):
        reason += " If it is a number, its bound is a plain one: no unit, and no other input."
    return reason + suggestion(name, (known for known in kb.variables if not split_key(known)[1]))
