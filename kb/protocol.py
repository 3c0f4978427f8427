"""What every statement offers, so that slicing, renaming, printing and saving know no kinds.

A new statement is a subclass of `Statement`, a line of rules.lark and the builder's method for it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self

from mofn.kb.errors import MofnError, listed, quoted
from mofn.kb.formula import Literal

Note = bool | int | float | str

KINDS: dict[str, type[Statement]] = {}  # by their type in JSON

_NOUNS: dict[type, str] = {str: "text", list: "a list", dict: "an object", bool: "true or false"}
_REQUIRED = object()


class Vocabulary(Protocol):
    """A base, as far as a statement needs one to be written."""

    def spell(self, key: Literal | str, /) -> str: ...
    def variable_of(self, atom: str) -> Any: ...


class Parts(NamedTuple):
    """A statement's text, as the cells of its row in CSV. A line may break inside `body`."""

    name: str = ""
    arrow: str = ""
    body: Sequence[str] = ()
    number: str = ""


class Record(dict[str, Any]):
    """The fields of a statement in JSON, which are taken out as they are read."""

    def take(self, key: str, kind: type = object, default: object = _REQUIRED) -> Any:
        if default is not _REQUIRED and self.setdefault(key, default) is default:
            return self.pop(key)
        return checked_field(self.pop(key, None), kind, key)


def checked_field(value: object, kind: type, what: str) -> Any:
    if not isinstance(value, kind):
        raise MofnError(f"{what} must be {_NOUNS[kind]}, not {quoted(value)}.")
    return value


class Statement:
    """One thing that a base says. Statements are immutable.

    Attributes:
        keyword: what kind of statement it is, in rule files and in CSV.
        template: its line in a rule file, from its `Parts`.
        is_remark: whether it is only for the reader, so that an export may leave it out.
    """

    keyword: ClassVar[str]
    template: ClassVar[str]
    is_remark: ClassVar[bool] = False
    comment: str | None
    _kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind:
            cls._kind, KINDS[kind] = kind, cls

    @property
    def format(self) -> int:
        """The first version of the language that can say it."""
        return 1

    @property
    def subject(self) -> str | None:
        """The head or variable that it belongs to; None if it only relates its atoms."""
        return None

    @property
    def atoms(self) -> tuple[str, ...]:
        """The keys of the atoms that it declares or reads."""
        return ()

    @property
    def notes(self) -> dict[str, Note]:
        """The measurements written after it as `[key=value, ...]`."""
        return {}

    def replace(self, **changes: Any) -> Self:
        """The same statement with other values for some arguments of its constructor."""
        return type(self)(**self._arguments() | changes)

    def renamed(self, new_key: Callable[[str], str]) -> Self:
        """The same statement with other names for the heads of rules."""
        return self

    def parts(self, base: Vocabulary) -> Parts:
        """Its text, for `template`."""
        return Parts()

    def to_record(self) -> dict[str, Any]:
        """The statement as JSON has it."""
        comment = {} if self.comment is None or self.is_remark else {"comment": self.comment}
        return {"type": self._kind, **self._fields(), **comment}

    @staticmethod
    def from_record(fields: Mapping[str, Any]) -> Statement:
        """The statement that `to_record` gave these fields for."""
        record = Record(checked_field(fields, dict, "A statement"))
        if (kind := record.take("type", str)) not in KINDS:
            raise MofnError(f"{quoted(kind)} is not a type; the types are {listed(KINDS)}.")
        statement = KINDS[kind]._read(record, record.take("comment", str, None))
        if record:
            raise MofnError(f"A {kind} has no {listed(sorted(record))}.")
        return statement

    def _arguments(self) -> dict[str, Any]:
        return {**self._fields(), "comment": self.comment}

    def _fields(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def _read(cls, record: Record, comment: str | None) -> Self:
        raise NotImplementedError


def filled(template: str, cells: Mapping[str, str]) -> str:
    """A template with these cells in it, less the words that are left empty."""
    cells = {"notes": "", **cells, "colon": ":" if cells["number"] else ""}
    return " ".join(filter(None, (word.format_map(cells) for word in template.split())))


def lead_and_body(statement: Statement, base: Vocabulary) -> tuple[str, Sequence[str]]:
    """The text before a statement's body, and the pieces of the body."""
    parts = statement.parts(base)
    return filled(statement.template, parts._replace(body="")._asdict()), parts.body
