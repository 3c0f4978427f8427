"""Bases as text, in the one form that reads back exactly."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from mofn.kb import spelling
from mofn.kb.base import KnowledgeBase, checked_base
from mofn.kb.files import StrPath, write_text
from mofn.kb.formula import Threshold, is_flat
from mofn.kb.protocol import Note, Statement, lead_and_body
from mofn.kb.spelling import is_number, spell_name, spell_string, spell_value
from mofn.kb.statements import AboutAFormula
from mofn.kb.variables import Input

_WIDTH = 100
_INDENT = "    "
_MOST_INPUT_LINES = 8


def dumps(kb: KnowledgeBase) -> str:
    """The text of a base; `loads(dumps(kb)) == kb`.

    Args:
        kb: the rule base.

    Returns:
        The text, with its comments.

    Example:
        >>> import mofn
        >>> kb = mofn.loads("3.0: flu <-> 2 of {fever, cough, aches}")
        >>> print(mofn.dumps(kb))
        format 1
        3.0: flu <-> 2 of {fever, cough, aches}
    """
    lines = [f"format {checked_base(kb).format}"]
    for packable, run in groupby(kb.statements, key=_is_packable):
        statements = list(run)
        if packable and len(statements) > _MOST_INPUT_LINES:
            lines += _packed(statements, kb)
        else:
            lines += (statement_text(statement, kb) for statement in statements)
    return "\n".join(lines).rstrip() + "\n"


def save(kb: KnowledgeBase, path: StrPath) -> None:
    """Write a rule file. An existing file is replaced whole or not at all.

    Args:
        kb: the rule base.
        path: the file, which is written in UTF-8.

    Raises:
        MofnError: the file cannot be written.

    Example:
        >>> import mofn
        >>> kb = mofn.loads("3.0: flu <-> 2 of {fever, cough, aches}")
        >>> mofn.save(kb, "flu.rules")
        >>> mofn.load("flu.rules") == kb
        True
    """
    write_text(path, dumps(kb))


def statement_text(statement: Statement, kb: KnowledgeBase) -> str:
    """One statement of a base, wrapped if it is long."""
    lead, body = lead_and_body(statement, kb)
    text = _wrapped(lead, body)
    if "\n" in text and isinstance(statement, AboutAFormula):
        if isinstance(statement.formula, Threshold):
            text = _one_member_a_line(statement, statement.formula, kb) or text
        else:
            first, *rest = spelling.formula_pieces(statement.formula, kb.spell)
            text = _wrapped(lead, ["(" + first, *rest]) + ")"  # lines break only inside brackets
    return "  ".join(filter(None, [text, _notes(statement.notes), comment_text(statement)]))


def comment_text(statement: Statement) -> str:
    """Rulers such as ####### keep their look; other comments get a space after the sign."""
    if statement.comment is None:
        return ""
    lines = statement.comment.replace("\r", "\n").replace("\0", " ").split("\n")
    return "\n".join(("#" + line if line[:1] == "#" else "# " + line).rstrip() for line in lines)


def _one_member_a_line(statement: AboutAFormula, count: Threshold, kb: KnowledgeBase) -> str | None:
    """None if every member is written as a literal, since those read well side by side."""
    members = [] if is_flat(count) else list(spelling.member_pieces(count, kb.spell))
    if all(len(pieces) == 1 for pieces in members):
        return None
    emptied = statement.replace(body=Threshold(count.m, (), ()))
    opening = _wrapped(*lead_and_body(emptied, kb)).removesuffix("}")
    lines = (_wrapped(_INDENT + first, rest, 2 * _INDENT) for first, *rest in members)
    return "\n".join([opening, *lines, "}"])


def _wrapped(lead: str, pieces: Sequence[str], indent: str = _INDENT) -> str:
    first = "".join(pieces[:1])
    lines = [lead + " " * (first[:1] not in ":") + first]
    for piece in pieces[1:]:
        if len(lines[-1]) + len(piece) < _WIDTH:
            lines[-1] += " " + piece
        else:
            lines.append(indent + piece)
    return "\n".join(lines)


def _is_packable(statement: Statement) -> bool:
    return isinstance(statement, Input) and statement.comment is None


def _packed(declarations: Iterable[Statement], kb: KnowledgeBase) -> Iterator[str]:
    """Declarations several to a line, so that they do not bury the rules."""
    line = ""
    for text in (statement_text(declaration, kb) for declaration in declarations):
        joined = f"{line},{text.removeprefix('input')}" if line else text
        if line and len(joined) > _WIDTH:
            yield line
            joined = text
        line = joined
    yield line


def _notes(notes: dict[str, Note]) -> str:
    pairs = ", ".join(f"{spell_name(key)}={_note(note)}" for key, note in notes.items())
    return f"[{pairs}]" if notes else ""


def _note(note: Note) -> str:
    if not isinstance(note, str):
        return repr(note).lower()
    return spell_string(note) if is_number(note) or note in ("true", "false") else spell_value(note)
