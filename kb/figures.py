"""A fitted base's figures: in words above it, as data below it, and void once it is edited.

Both are comments, so a file of any format can carry them.
"""

import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import takewhile

from mofn.kb.formula import Formula, renamed
from mofn.kb.score import Quality, Score
from mofn.kb.spelling import spell_formula, spell_key
from mofn.kb.statements import Comment, Constraint, Decide, Rule, Statement
from mofn.kb.variables import Input

REWEIGHTED = "class_weight"  # a note on the rules, so that it outlives the figures

_STAMP = "The figures are for the rules with the checksum "
_RECORD = "mofn.figures "
_RECORDED = (int, float, str, list, dict, Quality)
_UNSTAMPED = ("Extracted by ", "Refined from a theory: ")  # as version 0.1 opened its figures
_STALE = Comment(
    "OUT OF DATE: the rules were edited after the figures in this file were measured. "
    "mofn refit renews them."
)


def summary_of(statements: Sequence[Statement]) -> list[str]:
    """The lines of the leading comments, up to the first blank line, without the checksum."""
    texts = (s.text if isinstance(s, Comment) else None for s in statements)
    lines = map(str, takewhile(lambda text: text is not None, texts))
    return [line for line in lines if not line.startswith(_STAMP)]


def figures_of(statements: Sequence[Statement]) -> Score | None:
    """The recorded figures; None if there are none, or they are out of date or damaged."""
    records = [s.text for s in statements if isinstance(s, Comment) and is_record(s)]
    if not records or not any(map(_is_stamp, statements)) or is_stale(statements):
        return None
    try:
        fields = json.loads(str(records[0]).removeprefix(_RECORD))
        fields["intervals"] = {name: tuple(x) for name, x in fields.get("intervals", {}).items()}
        return Score(**fields | {"baseline": (own := fields.get("baseline")) and Quality(**own)})
    except (AttributeError, RecursionError, TypeError, ValueError):
        return None


def is_record(statement: Statement) -> bool:
    """Whether this is the comment that holds the figures for programs, and is not for people."""
    return isinstance(statement, Comment) and (statement.text or "").startswith(_RECORD)


def is_stale(statements: Sequence[Statement]) -> bool:
    """Whether the statements of a base have been edited since its figures were measured."""
    return _STALE in statements


def with_summary(
    lines: Iterable[str], statements: Sequence[Statement], figures: Score | None
) -> list[Statement]:
    """The statements between these lines and the record, stamped with a checksum of the rules."""
    stamped = [*map(Comment, [*lines, _stamp(statements)]), Comment(), *statements]
    if figures is None:
        return stamped
    known = {name: x for name, x in vars(figures).items() if isinstance(x, _RECORDED)}
    text = json.dumps({name: x for name, x in known.items() if x not in ([], {})}, default=vars)
    rounded = json.loads(text, parse_float=lambda x: float(f"{float(x):.7g}"))
    return [*stamped, Comment(), Comment(_RECORD + json.dumps(rounded))]


def caveats(rules: Iterable[Rule]) -> list[str]:
    """What must be said wherever these rules' probabilities are shown."""
    weights = dict.fromkeys(rule.notes[REWEIGHTED] for rule in rules if REWEIGHTED in rule.notes)
    return [
        f"The probabilities are reweighted (class_weight {own}): they are those of a world with "
        "the classes in other proportions, and not the real risks."
        for own in weights
    ]


def without_summary(statements: Sequence[Statement]) -> list[Statement]:
    """The statements without the figures that a fit put around them."""
    end = next((i + 1 for i, s in enumerate(statements) if _is_stamp(s)), 0)
    if not end and (lines := summary_of(statements)) and lines[0].startswith(_UNSTAMPED):
        end = len(lines)
    if end and statements[end : end + 1] == (Comment(),):
        end += 1
    return [s for s in statements[end:] if not is_record(s)]


def flagged_if_stale(statements: tuple[Statement, ...]) -> tuple[Statement, ...]:
    """The statements, under a notice if they are stamped for other rules than they have."""
    stamp = next(filter(_is_stamp, statements), None)
    if stamp is None:
        return statements
    others = tuple(s for s in statements if s != _STALE)
    return others if stamp in [*map(Comment, _stamps(others))] else (_STALE, *others)


def restamped(old: Sequence[Statement], new: Sequence[Statement]) -> list[Statement]:
    """The `new` statements, which only rename the `old`, so that figures which held still do."""
    renewed = dict(zip(map(Comment, _stamps(old)), map(Comment, _stamps(new)), strict=True))
    return [renewed.get(s, s) if isinstance(s, Comment) else s for s in new]


def _is_stamp(statement: Statement) -> bool:
    return isinstance(statement, Comment) and (statement.text or "").startswith(_STAMP)


def _stamps(statements: Sequence[Statement]) -> Iterator[str]:
    """The stamps that fit. Before there were records, they did not cover the constraints."""
    yield _stamp(statements)
    if not any(map(is_record, statements)):
        yield _stamp([s for s in statements if not isinstance(s, Constraint)])


def _stamp(statements: Sequence[Statement]) -> str:
    """A checksum of all that decides a complete row.

    Hidden rules count by their place, so that renaming one is no edit.
    """
    rules = [statement for statement in statements if isinstance(statement, Rule)]
    used = {atom for rule in rules for atom in rule.atoms}
    names = {rule.key: f"#{place}" for place, rule in enumerate(rules) if rule.key in used}

    def name(atom: str) -> str:
        return names.get(atom, atom)

    def spelled(formula: Formula) -> str:  # `age>50` as a name, as the first stamps had it
        return spell_formula(renamed(formula, name), partial(spell_key, strict_cuts=False))

    said: list[object] = [
        (name(r.key), r.confidence, r.biconditional, spelled(r.normal)) for r in rules
    ]
    said += (list(rule.steps.items()) for rule in rules if rule.steps)
    for s in statements:
        if isinstance(s, Constraint):
            said.append((getattr(s, "weight", None), spelled(s.formula)))
        elif isinstance(s, Decide):
            said.append((name(s.key), s.threshold))
        elif isinstance(s, Input):
            reading = [getattr(s.attributes, key) for key in ("min", "max", "missing", "blank")]
            said += [(s.name, reading)] if any(x not in (None, ()) for x in reading) else []
    return f"{_STAMP}{zlib.crc32(ascii(said).encode()):08x}."
