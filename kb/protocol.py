"""What every statement offers, so that slicing, renaming, printing and saving know no kinds.

A new statement is a subclass of `Statement`, a line of rules.lark and the builder's method for it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from inspect import signature
from typing import Any, ClassVar, NamedTuple, Protocol, Self, get_args

from mofn.kb.errors import MofnError, listed, quoted
from mofn.kb.formula import Literal

Note = bool | int | float | str

KINDS: dict[str, type[Statement]] = {}  # by their type in JSON

_NOUNS: dict[type, str] = {str: "text", list: "a list", dict: "an object", bool: "true or false"}
_ATTRIBUTES = {"head": "key", "atom": "key", "body": "formula"}  # that hold these arguments
_parameters: Callable[[type], Iterable[str]] = cache(lambda kind: signature(kind).parameters)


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


def checked_field(value: object, kind: Any, what: str) -> Any:
    """A value from JSON, if it is of this type, such as `str` or `dict | None`."""
    if not isinstance(value, kind):
        noun = _NOUNS.get(kind) or _NOUNS[get_args(kind)[0]]
        raise MofnError(f"{what} must be {noun}, not {quoted(value)}.")
    return value


class Statement:
    """One thing that a base says. Statements are immutable.

    Attributes:
        keyword: what kind of statement it is, in rule files and in CSV.
        template: its line in a rule file, from its `Parts`.
        json_fields: the types of its fields in JSON, in their order there.
        is_remark: whether it is only for the reader, so that an export may leave it out.
    """

    keyword: ClassVar[str]
    template: ClassVar[str]
    json_fields: ClassVar[dict[str, Any]]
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
        return {"type": self._kind, **self._values(self.json_fields), **comment}

    @staticmethod
    def from_record(record: Mapping[str, Any]) -> Statement:
        """The statement that `to_record` gave this for. A field that is left out is null."""
        name = checked_field(checked_field(record, dict, "A statement").get("type"), str, "type")
        if name not in KINDS:
            raise MofnError(f"{quoted(name)} is not a type; the types are {listed(KINDS)}.")
        kind = KINDS[name]
        types = kind.json_fields | {"comment": str | None}
        if unknown := record.keys() - {"type", *types}:
            raise MofnError(f"A {name} has no {listed(sorted(unknown))}.")
        fields = {key: checked_field(record.get(key), types[key], key) for key in types}
        return kind(**kind._arguments_from(fields))

    @classmethod
    def _arguments_from(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """The constructor's arguments, from the fields in JSON."""
        return fields

    def _arguments(self) -> dict[str, Any]:
        return self._values(_parameters(type(self)))

    def _values(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: getattr(self, _ATTRIBUTES.get(name, name)) for name in names}


def filled(template: str, cells: Mapping[str, str]) -> str:
    """A template with these cells in it, less the words that are left empty."""
    cells = {"notes": "", **cells, "colon": ":" if cells["number"] else ""}
    return " ".join(filter(None, (word.format_map(cells) for word in template.split())))


def lead_and_body(statement: Statement, base: Vocabulary) -> tuple[str, Sequence[str]]:
    """The text before a statement's body, and the pieces of the body."""
    parts = statement.parts(base)
    return filled(statement.template, parts._replace(body="")._asdict()), parts.body
