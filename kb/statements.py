"""Rules, weighted formulas, constraints and comments: what a base says about its variables."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self

from mofn.kb import formula as formulas
from mofn.kb.display import code_html
from mofn.kb.errors import MAX_CONFIDENCE, LimitError, MofnError, finite, quoted
from mofn.kb.formula import Formula, Literal, Threshold
from mofn.kb.protocol import Note, Parts, Vocabulary, lead_and_body
from mofn.kb.protocol import Statement as Statement
from mofn.kb.spelling import Speller, braced, formula_pieces, spell_key, spell_number, spell_value
from mofn.kb.variables import Output

if TYPE_CHECKING:
    from sympy import Symbol
    from sympy.logic.boolalg import Boolean

_ROUNDING = 1e-12


def as_formula(formula: Formula | Boolean | bool) -> Formula:
    """A formula from itself or from a sympy Boolean."""
    if not isinstance(formula, Formula):
        from mofn.kb.term import from_sympy

        formula = from_sympy(formula)
    formulas.check_nesting(formula)
    return formula


class _NoBase:
    """What spells a statement that is printed apart from its base."""

    spell = staticmethod(spell_key)
    variable_of = staticmethod(lambda _atom: None)


class _OnALine(Statement):
    """A statement that is shown as its line of a rule file."""

    def __str__(self) -> str:
        lead, body = lead_and_body(self, _NoBase())
        return " ".join([lead, *body])

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"

    def _repr_html_(self) -> str:
        return code_html(str(self))


class AboutAFormula(_OnALine):
    """A statement whose body is a formula."""

    formula: Formula

    @cached_property
    def atoms(self) -> tuple[str, ...]:
        """The keys of the atoms that the body uses."""
        return formulas.atoms(self.formula)

    @property
    def body(self) -> Boolean:
        """The body as a sympy Boolean."""
        return _to_sympy(self.formula)

    def renamed(self, new_key: Callable[[str], str]) -> Self:
        return self.replace(body=formulas.renamed(self.formula, new_key))

    def parts(self, base: Vocabulary) -> Parts:
        return Parts(body=formula_pieces(self.formula, base.spell))

    def to_record(self) -> dict[str, Any]:
        return super().to_record() | {"body": formulas.to_json(self.formula)}

    @classmethod
    def _arguments_from(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return fields | {"body": formulas.from_json(fields["body"])}

    def __getstate__(self) -> dict[str, Any]:
        return {key: item for key, item in vars(self).items() if key not in ("atoms", "normal")}


@dataclass(frozen=True, init=False, repr=False)
class Rule(AboutAFormula, kind="rule"):
    """`confidence: head <-> body`, or `head <- body` if it is not a biconditional.

    Args:
        head: the name of the atom that it concludes.
        body: a sympy Boolean, such as a `MofN`.
        confidence: the log-odds that each unit of the count adds; not a probability. Without
            one the rule is hard: it fires exactly when its body holds.
        biconditional: whether this is the head's only rule, `<->`, or one of its reasons, `<-`.
        steps: where the head is an ordered output, the M of each value but the first. They
            replace the body's own M.
        notes: measurements, by name. They never change inference.
        comment: a remark to write beside it.

    Example:
        >>> import mofn
        >>> from sympy.abc import a, b, c
        >>> mofn.Rule("h", mofn.MofN(2, a, ~b, c), 3.0)
        <Rule 3.0: h <-> 2 of {a, ~b, c}>
    """

    keyword, template = "rule", "{number}{colon} {name} {arrow} {body} {notes}"
    json_fields: ClassVar = {"head": str, "arrow": object, "confidence": object}
    json_fields |= {"steps": dict | None, "body": object, "notes": dict | None}

    key: str
    formula: Formula
    confidence: float | None
    biconditional: bool
    _notes: tuple[tuple[str, Note], ...]
    comment: str | None = field(compare=False)
    _steps: tuple[tuple[str, int], ...] = ()

    def __init__(
        self,
        head: str | Symbol,
        body: Formula | Boolean | bool,
        confidence: float | None = None,
        *,
        biconditional: bool = True,
        steps: Mapping[Any, int] | None = None,
        notes: Mapping[str, Note] | None = None,
        comment: str | None = None,
    ) -> None:
        vars(self).update(
            key=_head_key(head),
            formula=as_formula(body),
            confidence=None if confidence is None else _checked_confidence(confidence),
            biconditional=bool(biconditional),
            _notes=tuple((str(key), _checked_note(note)) for key, note in (notes or {}).items()),
            comment=comment,
        )
        if steps:
            rising = _checked_steps(steps)
            formula = replace(formulas.normal_form(self.formula), m=rising[0][1])
            vars(self).update(_steps=rising, formula=formula)

    @property
    def steps(self) -> dict[str, int]:
        """For the rule of an ordered output, the M of each value but the first; else empty."""
        return dict(self._steps)

    @property
    def format(self) -> int:
        return 3 if self._steps else 1

    def expanded(self, output: Output) -> list[Rule]:
        """An ordered output's rule as ordinary ones: one for each step, then for each value."""
        rules = [
            self.replace(head=key, body=replace(self.normal, m=m), steps=None)
            for key, (_, m) in zip(output.steps, self._steps, strict=True)
        ]
        for place, key in enumerate(output.atoms):
            sides = [Literal(step) for step in output.steps[max(place - 1, 0) : place]]
            sides += (Literal(step, False) for step in output.steps[place : place + 1])
            rules.append(Rule(key, formulas.connect("&", sides)))
        return rules

    @cached_property
    def normal(self) -> Threshold:
        """The body's normal form, without sympy."""
        return formulas.normal_form(self.formula)

    @property
    def head(self) -> Symbol:
        """The head as a sympy Symbol; `key` is its name."""
        return _to_sympy(Literal(self.key))

    @property
    def m(self) -> int:
        """The count that the true members must reach."""
        return self.normal.m

    @property
    def members(self) -> tuple[Boolean, ...]:
        """The members of the normal form as sympy terms, in the order written."""
        return tuple(map(_to_sympy, self.normal.members))

    @property
    def weights(self) -> tuple[int, ...]:
        """What each member adds to the count."""
        return self.normal.weights

    @property
    def notes(self) -> dict[str, Note]:
        return dict(self._notes)

    @property
    def subject(self) -> str:
        return self.key

    def with_notes(self, notes: Mapping[str, Note]) -> Rule:
        """The same rule with these notes added to its own."""
        return self.replace(notes={**self.notes, **notes})

    def renamed(self, new_key: Callable[[str], str]) -> Self:
        return super().renamed(new_key).replace(head=new_key(self.key))

    def lead(self, spell_atom: Speller = spell_key) -> str:
        """The text before the body."""
        confidence = "" if self.confidence is None else f"{self.confidence!r}: "
        return f"{confidence}{spell_atom(self.key)} {self.arrow}"

    def parts(self, base: Vocabulary) -> Parts:
        body = formula_pieces(self.formula, base.spell, in_rule=True)
        if self._steps:
            *steps, last = braced(f"{spell_value(value)}: {m}" for value, m in self._steps)
            body = [*steps, last + body[0].removeprefix(str(self.m)), *body[1:]]
        return Parts(base.spell(self.key), self.arrow, body, str(self.confidence or ""))

    @property
    def arrow(self) -> str:
        return "<->" if self.biconditional else "<-"

    def to_record(self) -> dict[str, Any]:
        return {key: item for key, item in super().to_record().items() if key != "steps" or item}

    @classmethod
    def _arguments_from(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if (arrow := fields.pop("arrow")) not in ("<->", "<-"):
            raise MofnError(f"arrow must be '<->' or '<-', not {quoted(arrow)}.")
        steps = {value: formulas.json_integer(m) for value, m in (fields["steps"] or {}).items()}
        return super()._arguments_from(fields) | {"biconditional": arrow == "<->", "steps": steps}


@dataclass(frozen=True, init=False, repr=False)
class Prefer(AboutAFormula, kind="prefer"):
    """`prefer weight: body` multiplies the probability of the body's worlds by exp(weight).

    Args:
        weight: any number; a negative one makes those worlds less likely.
        body: a sympy Boolean.
        comment: a remark to write beside it.

    Example:
        >>> import mofn
        >>> from sympy import symbols
        >>> bird, flies = symbols("bird flies")
        >>> print(mofn.Prefer(1.5, bird >> flies))
        prefer 1.5: bird -> flies
    """

    keyword, template = "prefer", "prefer {number}: {body}"
    json_fields: ClassVar = {"weight": object, "body": object}

    weight: float
    formula: Formula
    comment: str | None = field(compare=False)

    def __init__(
        self, weight: float, body: Formula | Boolean | bool, *, comment: str | None = None
    ) -> None:
        checked = _bounded(weight, "The weight of a preference")
        vars(self).update(weight=checked, formula=as_formula(body), comment=comment)

    def parts(self, base: Vocabulary) -> Parts:
        return super().parts(base)._replace(number=repr(self.weight))


@dataclass(frozen=True, init=False, repr=False)
class Require(AboutAFormula, kind="require"):
    """`require body` removes the worlds in which the body fails.

    Args:
        body: a sympy Boolean.
        comment: a remark to write beside it.

    Example:
        >>> import mofn
        >>> from sympy import symbols
        >>> penguin, bird = symbols("penguin bird")
        >>> print(mofn.Require(penguin >> bird))
        require penguin -> bird
    """

    keyword, template = "require", "require {body}"
    json_fields: ClassVar = {"body": object}

    formula: Formula
    comment: str | None = field(compare=False)

    def __init__(self, body: Formula | Boolean | bool, *, comment: str | None = None) -> None:
        vars(self).update(formula=as_formula(body), comment=comment)


@dataclass(frozen=True, init=False, repr=False)
class Decide(_OnALine, kind="decide"):
    """`decide atom at threshold` chooses the atom from that probability up.

    It changes decisions and the hard reading, and no probability.

    Args:
        atom: a value of a two-valued output, a step of an ordered one, or a yes/no conclusion.
            No rule may read it.
        threshold: a probability between 0 and 1.
        comment: a remark to write beside it.

    Example:
        >>> print(Decide("outcome=injury", 0.1))
        decide outcome=injury at 0.1
    """

    keyword, template = "decide", "decide {name} at {number}"
    json_fields: ClassVar = {"atom": str, "threshold": object}
    format = 3

    key: str
    threshold: float
    comment: str | None = field(compare=False)

    def __init__(self, atom: str | Symbol, threshold: float, *, comment: str | None = None) -> None:
        threshold = finite(threshold, "The threshold of a decision")
        if not 0 < threshold < 1:
            raise MofnError(f"A decision's threshold must lie between 0 and 1, not {threshold:g}.")
        vars(self).update(key=_head_key(atom), threshold=threshold, comment=comment)

    @property
    def least(self) -> float:
        """The least probability at which the atom is chosen: the threshold, less rounding."""
        return self.threshold * (1 - _ROUNDING)

    def holds(self, probability: Any) -> Any:
        """Whether the atom is chosen at this probability, or at each of an array of them."""
        return probability >= self.least

    @property
    def subject(self) -> str:
        return self.key

    @property
    def atoms(self) -> tuple[str, ...]:
        return (self.key,)

    def renamed(self, new_key: Callable[[str], str]) -> Self:
        return self.replace(atom=new_key(self.key))

    def parts(self, base: Vocabulary) -> Parts:
        return Parts(base.spell(self.key), number=spell_number(self.threshold))


@dataclass(frozen=True)
class Comment(Statement, kind="comment"):
    """A line for the reader, or a blank line if there is no text.

    Args:
        text: the line, without its `#`.

    Example:
        >>> import mofn
        >>> print(mofn.dumps(mofn.KnowledgeBase([mofn.Comment("A draft.")])))
        format 1
        # A draft.
    """

    keyword, template, is_remark = "comment", "", True
    json_fields: ClassVar = {"text": str | None}

    text: str | None = None

    @property
    def comment(self) -> str | None:  # type: ignore[override]
        return self.text

    @classmethod
    def _arguments_from(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return {"text": fields["text"]}


Constraint = Prefer | Require


def _to_sympy(formula: Formula) -> Boolean:
    from mofn.kb.term import to_sympy

    return to_sympy(formula)


def _head_key(head: str | Symbol) -> str:
    if isinstance(head, str) or getattr(head, "is_Symbol", False):
        return str(head)
    raise MofnError(f"A rule's head must be a name or a Symbol, not {quoted(head)}.")


def _bounded(number: object, what: str) -> float:
    checked = finite(number, what)
    if abs(checked) > MAX_CONFIDENCE:
        raise LimitError(f"{what} is past the limit of {MAX_CONFIDENCE:g}.")
    return checked


def _checked_confidence(confidence: object) -> float:
    checked = _bounded(confidence, "A confidence")
    if checked <= 0:
        raise MofnError(f"A confidence must be above 0, not {checked:g}.")
    return checked


def _checked_steps(steps: Mapping[Any, int]) -> tuple[tuple[str, int], ...]:
    if not hasattr(steps, "items"):
        raise MofnError(f"steps must be a dict from values to their M, not {quoted(steps)}.")
    by_m = {formulas.checked_m(m): str(value) for value, m in steps.items()}
    if len(by_m) < len(steps):
        raise MofnError("Each value of an ordered output needs a higher M than the one before.")
    return tuple((by_m[m], m) for m in sorted(by_m))


def _checked_note(note: object) -> Note:
    note = note.item() if hasattr(note, "item") else note  # NumPy scalars
    if isinstance(note, bool | str):
        return note
    return int(note) if isinstance(note, Integral) else finite(note, "A note")
