"""The parts of a base in plain words, for English, the scorecard and the page.

`show` writes out the user's own text: as it is, or escaped for Markdown.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mofn.grammar.export.text import readable
from mofn.kb.base import KnowledgeBase
from mofn.kb.figures import caveats, is_stale
from mofn.kb.formula import FALSE, TRUE, Connective, Formula, Literal, Threshold
from mofn.kb.score import TITLES, Score, figure_text
from mofn.kb.spelling import spell_number
from mofn.kb.statements import Decide, Rule
from mofn.kb.variables import OTHER, Output, Variable

_RELATIONS = {  # negated, and as written
    "=": ("is not", "is"),
    ">=": ("is below", "is at least"),
    ">": ("is at most", "is above"),
}
_JOINTS = {"&": " and ", "|": " or ", "->": " implies ", "<->": " exactly when "}
_SHORT = 4  # members on one line
_SHARES = ("sensitivity", "specificity", "precision", "accuracy")
_FIGURES = (*_SHARES, "auc", "r2", "mae", "log_loss", "calibration_error", "calibration_slope")
_STALE = "The rules were edited after the figures in their file were measured."


class Figure(NamedTuple):
    """One of a score's figures, as text. What was not measured is empty."""

    name: str
    title: str
    value: str
    interval: str
    baseline: str


class Words:
    def __init__(self, kb: KnowledgeBase, show: Callable[[str], str] = readable) -> None:
        self.kb, self.show = kb, show

    def name(self, name: str) -> str:
        """The label of an input or an output, or else the name itself."""
        variable = self.kb.variables.get(name)
        return self.show((variable and variable.attributes.label) or name)

    def value(self, variable: Variable, value: str) -> str:
        """A value or a cut, with its unit."""
        if value == OTHER and not isinstance(variable, Output):
            return "anything else"
        text = value if hasattr(variable, "cuts") else self.show(value)
        return f"{text} {self.show(unit)}" if (unit := variable.attributes.unit) else text

    def literal(self, literal: Literal) -> str:
        """Such as `age is below 45`."""
        key, positive = literal
        variable = self.kb.variable_of(key)
        if variable is None or variable.name == key:
            return ("" if positive else "not ") + self.name(key)
        name, (sign, value) = self.name(variable.name), variable.split(key)
        if key == variable.missing_atom:
            return f"{name} {_RELATIONS['='][positive]} missing"
        or_missing = " or missing" if self._gap_included_in(literal) else ""
        return f"{name} {_RELATIONS[sign][positive]} {self.value(variable, value)}{or_missing}"

    def formula(self, formula: Formula, *, nested: bool = False) -> str:
        """A formula on one line, such as `safety is high and (doors is 2 or 3)`."""
        if isinstance(formula, Literal):
            text = self.literal(formula)
            return f"({text})" if nested and self._gap_included_in(formula) else text
        if formula in (TRUE, FALSE):
            return "always" if formula == TRUE else "never"
        parts = [self.formula(member, nested=True) for member in formula.members]
        if isinstance(formula, Threshold):
            counted = (part + times(w) for part, w in zip(parts, formula.weights, strict=True))
            text = f"at least {formula.m} of: {'; '.join(counted) or 'nothing'}"
        elif formula.operator == "~":
            return f"not {parts[0]}"
        elif formula.operator in ("&", "|"):
            text = _JOINTS[formula.operator].join(self._shortened(formula, parts))
        else:
            first = f"({parts[0]})" if parts[0].startswith("not ") else parts[0]
            text = first + _JOINTS[formula.operator] + parts[1]
        return f"({text})" if nested else text

    def is_short(self, formula: Formula) -> bool:
        """Whether it is a conjunction or a disjunction that reads well on one line."""
        if not isinstance(formula, Connective) or formula.operator not in ("&", "|"):
            return False
        members = formula.members
        flat = (isinstance(m, Literal) or self._shared_by(m.members) for m in members)
        return bool(self._shared_by(members)) or (all(flat) and len(members) <= _SHORT)

    def grades(self, rule: Rule, count: str = "count") -> str:
        """Which counts give which value of an ordered output."""
        output = self.kb.variables[rule.key]
        assert isinstance(output, Output)
        steps = (f"{self.value(output, value)} from {m}" for value, m in rule.steps.items())
        lowest = self.value(output, output.values[0])
        return f"{lowest} for a {count} below {rule.m}, {', '.join(steps)}"

    def decision(self, decision: Decide) -> str:
        what, share = self.literal(Literal(decision.key)), f"{100 * decision.threshold:.10g}%"
        return f'The decision is "{what}" from a probability of {share} up.'

    def readings(self, variable: Variable) -> Iterator[str]:
        """What an input's declaration says about its cells."""
        own = variable.attributes
        if own.range:
            yield f"valid {own.range}"
        if own.missing:
            yield f"{' or '.join(map(self.show, own.missing))} stands for a blank"
        if own.blank:
            yield "a blank is a no"
        if own.fixed:
            yield "it cannot be changed"

    def remarks(self) -> list[str]:
        """What a format that has only atoms and rules must add in its comments."""
        lines = [*caveats(self.kb.rules), *map(self.decision, self.kb.decisions)]
        for name, variable in self.kb.variables.items():
            label, unit = variable.attributes.label, variable.attributes.unit
            said = [label and self.show(label), unit and f"in {self.show(unit)}"]
            if said := [*filter(None, said), *self.readings(variable)]:
                lines.append(f"About {self.show(name)}: {'; '.join(map(str, said))}.")
        return lines

    def warnings(self) -> list[str]:
        """The reasons to doubt the recorded figures, or the rules."""
        recorded = self.kb.figures.warnings if self.kb.figures else []
        return [_STALE] * is_stale(self.kb.statements) + list(map(self.show, recorded))

    def measured_on(self, score: Score) -> str:
        """Which rows a score's figures are from, and which decision they are about."""
        rows = f"On the {score.labelled:,} {self.show(score.measured_on or 'rows of the table')}"
        is_known = score.positive and score.positive in self.kb
        return f'{rows}, for "{self.literal(Literal(str(score.positive)))}"' if is_known else rows

    def _shortened(self, formula: Connective, parts: Sequence[str]) -> list[str]:
        """The words for the members of `&` or `|`, as one would say them together."""
        said, implied = list(parts), set()
        for place, member in enumerate(formula.members):
            gap = self._gap_included_in(member)
            if gap and formula.operator == "&" and Literal(gap, False) in formula.members:
                said[place] = self.formula(member).removesuffix(" or missing")  # as in `age<45`
                implied.add(Literal(gap, False))
        said = [part for part, m in zip(said, formula.members, strict=True) if m not in implied]
        # With the negations last, "not" cannot seem to reach over what follows.
        first, *rest = sorted(said, key=lambda part: part.startswith("not "))
        if variable := self._shared_by(formula.members):
            name = self.name(variable.name)
            has_not = any(part.startswith(f"{name} is not ") for part in said)
            rest = [part.replace(f"{name} " if has_not else f"{name} is ", "", 1) for part in rest]
        return [first, *rest]

    def _gap_included_in(self, formula: Formula) -> str | None:
        """The atom `age=?`, if this is a literal like `~age>=45`, which holds there too."""
        if not isinstance(formula, Literal) or formula.positive:
            return None
        variable = self.kb.variable_of(formula.atom)
        is_compared = variable and variable.split(formula.atom)[0].startswith(">")
        return variable.missing_atom if variable and is_compared else None

    def _shared_by(self, members: Sequence[Formula]) -> Variable | None:
        """The variable that these compare, if they are all literals about the same one."""
        owners = {self.kb.variable_of(m.atom) if isinstance(m, Literal) else None for m in members}
        return owners.pop() if len(owners) == 1 else None


def times(weight: int) -> str:
    return {1: "", 2: " (counts twice)"}.get(weight, f" (counts {weight} times)")


def score_text(rule: Rule, count: str = "total") -> str:
    """How a graded rule's log-odds or score follows from its count."""
    middle = rule.m - 0.5
    sign = "-" if middle > 0 else "+"
    return f"{spell_number(rule.confidence or 0)} × ({count} {sign} {spell_number(abs(middle))})"


def figures_in(score: Score) -> list[Figure]:
    """The figures that matter to someone who is to rely on the rules."""

    def text(name: str, number: float | None) -> str:
        if number is None:
            return ""
        return f"{number:.1%}" if name in _SHARES else figure_text(number, name)

    def figure(name: str) -> Figure:
        interval = " to ".join(text(name, end) for end in score.intervals.get(name, ()))
        usual = getattr(score.baseline, name, None) if name in ("accuracy", "log_loss") else None
        value = text(name, getattr(score, name))
        return Figure(name, TITLES[name], value, interval, text(name, usual))

    return [figure(name) for name in _FIGURES if getattr(score, name) is not None]
