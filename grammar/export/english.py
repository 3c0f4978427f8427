"""A base as sentences and lists in Markdown."""

from collections.abc import Callable, Iterator

from mofn.grammar.export.text import markdown_text
from mofn.kb.base import KnowledgeBase
from mofn.kb.formula import FALSE, TRUE, Connective, Formula, Literal, Threshold, is_flat
from mofn.kb.priors import Array
from mofn.kb.profile import Profile
from mofn.kb.spelling import spell_number
from mofn.kb.statements import Constraint, Prefer, Rule
from mofn.kb.variables import OTHER, Category, Input, Number, Output, YesNo

_PAIRS = {"->": "if {}, then {}", "<->": "{} exactly when {}"}
_LISTS = {  # as written, and negated
    "&": ("all of these hold", "not all of these hold"),
    "|": ("any of these holds", "none of these holds"),
    "->": ("the first of these implies the second", "the first of these holds, but not the second"),
    "<->": ("both or neither of these hold", "exactly one of these holds"),
}
_CONFIDENCE = (
    "A rule with a confidence is a matter of degree: each item that holds adds the confidence to "
    "the log-odds of the conclusion, which becomes more likely than not once enough of them hold."
)
_PROFILES = (
    "Each case is of exactly one of these profiles, so one input tells of another. Within a "
    "profile the inputs are independent. The shares under Inputs are the means over all profiles."
)


def to_english(kb: KnowledgeBase) -> str:
    writer = _Writer(kb)
    graded = any(rule.confidence for rule in kb.rules)
    sections = {
        "Rules": [*map(writer.rule, kb.rules), *([_CONFIDENCE] if graded else [])],
        "Outputs": list(map(writer.output, kb.output_variables)),
        "Constraints": list(map(writer.constraint, kb.constraints)),
        "Inputs": ["\n".join(f"- {_input(v, kb.prior(v))}" for v in kb.input_variables)],
        "Profiles": [_PROFILES, *map(writer.profile, kb.profiles)] if kb.profiles else [],
    }
    parts = (["## " + title, *texts] for title, texts in sections.items() if any(texts))
    return "\n\n".join(text for part in parts for text in part) + "\n"


class _Writer:
    def __init__(self, kb: KnowledgeBase) -> None:
        self._kb = kb

    def rule(self, rule: Rule) -> str:
        remarks = [] if rule.confidence is None else [f"confidence {spell_number(rule.confidence)}"]
        remarks += (
            f"{markdown_text(key)} {markdown_text(str(note))}" for key, note in rule.notes.items()
        )
        aside = f" ({', '.join(remarks)})" if remarks else ""
        if self._is_a_score(rule):
            return self._score(rule, aside)
        when = "when" if rule.biconditional else "whenever"
        lead = f"**{self._literal(Literal(rule.key))}**{aside}, {when}"
        if rule.formula in (TRUE, FALSE):
            lead = lead.removesuffix(f" {when}")
        return self._sentence(lead, rule.formula)

    def constraint(self, constraint: Constraint) -> str:
        lead = "It must be that"
        if isinstance(constraint, Prefer):
            likely = "more" if constraint.weight >= 0 else "less"
            lead = f"It is {likely} likely (weight {spell_number(constraint.weight)}) that"
        return self._sentence(lead, constraint.formula)

    def profile(self, profile: Profile) -> str:
        lead = f"In {_percent(profile.weight)} of cases"
        items = [f"- {self._literal(Literal(a))}: {_percent(p)}" for a, p in profile.priors.items()]
        return (
            "\n".join([f"{lead}:", "", *items]) if items else f"{lead}, the priors are as declared."
        )

    def output(self, output: Output) -> str:
        values = ", ".join(map(markdown_text, output.values))
        text = f"**{markdown_text(output.name)}** is exactly one of: {values}."
        pairs = zip(output.values, output.atoms, strict=True)
        ruleless = " or ".join(markdown_text(value) for value, atom in pairs if not self._kb[atom])
        if any(map(self._is_a_score, self._kb[output.name])):
            text += " The value with the highest score is the likeliest."
            return text + f" The score of {ruleless} is always 0." * bool(ruleless)
        text += " The value whose rule is met best is the likeliest."
        return text + f" Where no rule is met, that is {ruleless}." * bool(ruleless)

    def _is_a_score(self, rule: Rule) -> bool:
        """Whether "when" would mislead: rivals have rules too, or M is beyond the count's range."""
        output = self._kb.variable_of(rule.key)
        if output is None or not rule.weights:
            return False
        return len(self._kb[output.name]) > 1 or not 0 < rule.m <= sum(rule.weights)

    def _score(self, rule: Rule, aside: str) -> str:
        assert rule.confidence is not None
        lead = (
            f"**{self._literal(Literal(rule.key))}**{aside} starts from the score "
            f"{rule.confidence * (0.5 - rule.m):.10g}, and gains {spell_number(rule.confidence)} "
            "for each of these that holds:"
        )
        return "\n".join([lead, "", *self._items(rule.normal)])

    def _sentence(self, lead: str, formula: Formula) -> str:
        first, *items = self._lines(formula)
        return "\n".join([f"{lead} {first}", "", *items]) if items else f"{lead} {first}."

    def _lines(self, formula: Formula, counts: str = "") -> Iterator[str]:
        """A phrase, then the list that it announces."""
        if isinstance(formula, Literal):
            yield self._literal(formula) + counts
        elif formula in (TRUE, FALSE):
            yield ("always" if formula == TRUE else "never") + counts
        elif isinstance(formula, Connective) and formula.operator in _PAIRS and is_flat(formula):
            sides = (phrase for member in formula.members for phrase in self._lines(member))
            yield _PAIRS[formula.operator].format(*sides) + counts
        else:
            phrase, listed = _announced(formula)
            yield phrase + counts + (":" if listed.members else " (there are none)")
            yield from self._items(listed)

    def _items(self, listed: Connective | Threshold) -> Iterator[str]:
        weights = getattr(listed, "weights", (1,) * len(listed.members))
        for member, weight in zip(listed.members, weights, strict=True):
            first, *items = self._lines(member, _times(weight))
            yield from [f"- {first}", *(f"  {item}" for item in items)]

    def _literal(self, literal: Literal) -> str:
        return plain_literal(literal, self._kb, markdown_text)


def plain_literal(literal: Literal, kb: KnowledgeBase, show: Callable[[str], str]) -> str:
    """A literal in words, such as `age is below 45`. `show` writes out its name and its value."""
    key, positive = literal
    variable = kb.variable_of(key)
    if variable is None or variable.name == key:
        return ("" if positive else "not ") + show(key)
    name, value = show(variable.name), key.removeprefix(variable.name).partition("=")[2]
    if key == variable.missing_atom or not isinstance(variable, Number):
        value = "missing" if key == variable.missing_atom else _value(value, show)
        return f"{name} is {'' if positive else 'not '}{value}"
    if positive:
        return f"{name} is at least {value}"
    return f"{name} is below {value}{' or missing' * variable.has_missing}"


def _announced(formula: Connective | Threshold) -> tuple[str, Connective | Threshold]:
    """The words that announce a list, and the formula whose members are in it."""
    negated = isinstance(formula, Connective) and formula.operator == "~"
    listed = formula.members[0] if negated else formula
    assert not isinstance(listed, Literal)
    if isinstance(listed, Connective):
        return _LISTS[listed.operator][negated], listed
    verb = "holds" if listed.m == 1 else "hold"
    return f"{'fewer than' if negated else 'at least'} {listed.m} of these {verb}", listed


def _times(weight: int) -> str:
    return {1: "", 2: " (counts twice)"}.get(weight, f" (counts {weight} times)")


def _input(variable: Input, distribution: Array) -> str:
    name, priors = markdown_text(variable.name), (variable.truth @ distribution).tolist()
    missing = f", or missing ({_percent(priors.pop())})" if variable.has_missing else ""
    if isinstance(variable, YesNo):
        return f"{name}: yes ({_percent(priors[0])}) or no{missing}"
    if isinstance(variable, Category):
        kind, options = "one of", list(map(_value, variable.values))
    else:
        kind, options = "a number,", [f"at least {spell_number(cut)}" for cut in variable.cuts]
    shares = (f"{option} ({_percent(p)})" for option, p in zip(options, priors, strict=True))
    return f"{name}: {kind} {', '.join(shares)}{missing}"


def _value(value: str, show: Callable[[str], str] = markdown_text) -> str:
    return "anything else" if value == OTHER else show(value)


def _percent(probability: float) -> str:
    """Three digits, or as many as it takes not to round up to certainty."""
    return f"{100 * probability:.{3 if probability < 0.999 else 12}g}%"
