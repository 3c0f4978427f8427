"""Names and numbers for formats that have no escapes of their own, or are made for the eye."""

import re

from mofn.kb.spelling import is_number, spell_string

# What makes a spreadsheet take a cell for a formula; a cell that looks guarded is guarded again.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_MARKUP = re.compile(r"[\\`*\[\]<>&#|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?!\d)|(?<=\d)[.)](?= |$)")


def readable(name: str) -> str:
    """A name as it is, or in quotes with escapes if some of it would not show."""
    plain = name and name.isprintable() and name == name.strip() and not name.startswith('"')
    return name if plain else spell_string(name)


def markdown_text(name: str) -> str:
    """A name that Markdown shows as it is, in a table's cell too."""
    return _MARKUP.sub(r"\\\g<0>", readable(name))


def guard_cell(text: str) -> str:
    """Text for a CSV cell that a spreadsheet will not run. Numbers are left alone.

    >>> guard_cell("=1+1"), guard_cell("-0.5")
    ("'=1+1", '-0.5')
    """
    return "'" + text if _FORMULA.match(text) and not is_number(text) else text


def unguard_cell(cell: str) -> str:
    """The text that `guard_cell` was given."""
    return cell[1:] if guard_cell(cell[1:]) == cell else cell
