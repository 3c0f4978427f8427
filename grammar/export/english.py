"""A base as sentences and lists in Markdown."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from mofn.grammar.export.cards import Card, scorecards
from mofn.grammar.export.text import markdown_text
from mofn.grammar.export.traits import traits
from mofn.grammar.export.words import Words, score_text, times
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import counted
from mofn.kb.figures import caveats, is_record
from mofn.kb.formula import FALSE, TRUE, Connective, Formula, Literal, Threshold, is_flat
from mofn.kb.priors import atom_confidences
from mofn.kb.protocol import Statement
from mofn.kb.spelling import spell_number
from mofn.kb.statements import Constraint, Prefer, Rule
from mofn.kb.variables import Category, Input, Output, YesNo

_MOST_PROFILES, _MOST_TRAITS = 3, 2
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
_SUPPORT = (
    "Support is the share of rows on which a rule's count is reached, and precision the share of "
    "those that have its conclusion."
)


def to_english(kb: KnowledgeBase) -> str:
    return _Writer(kb).text()


class _Writer(Words):
    def __init__(self, kb: KnowledgeBase) -> None:
        super().__init__(kb, markdown_text)
        # The first comments open the text, and any others go with the statement below them.
        statements = [statement for statement in kb.statements if not is_record(statement)]
        self._opening = list(takewhile(lambda s: s.is_remark and s.comment is not None, statements))
        listed = [set(profile.atoms) for profile in kb.profiles]
        self._in_every_profile = set.intersection(*listed) if listed else set()
        self._comments: dict[int, list[Statement]] = {}
        self._closing: list[Statement] = []
        for statement in statements[len(self._opening) :]:
            if statement.is_remark:
                self._closing.append(statement)
            else:
                self._comments[id(statement)], self._closing = self._closing, []

    def text(self) -> str:
        kb, cards = self.kb, scorecards(self)
        notes = [_CONFIDENCE] * any(r.confidence and not self._is_a_score(r) for r in kb.rules)
        notes += [_SUPPORT] * any("support" in rule.notes for rule in kb.rules)
        inputs = [v for v in kb.variables.values() if not isinstance(v, Output)]
        sections = {
            "Rules": [*(self._noted(self._rule(rule), rule) for rule in kb.rules), *notes],
            "Outputs": [
                self._noted(self._output(c, c.output), c.output) for c in cards if c.output
            ],
            "Decisions": [self._decisions(card) for card in cards if card.decisions],
            "Constraints": [self._noted(self._constraint(c), c) for c in kb.constraints],
            "Inputs": ["\n".join(map(self._input, inputs))],
            "Profiles": [self._profiles()] if kb.profiles else [],
        }
        parts = [_quoted(self._opening), *(f"**{text}**" for text in caveats(kb.rules))]
        for title, texts in sections.items():
            parts += ["## " + title, *texts] if any(texts) else []
        return "\n\n".join(filter(None, [*parts, _quoted(self._closing)])) + "\n"

    def _said_of(self, statement: Statement) -> list[Statement]:
        """The statements whose comments are about this one."""
        return [*self._comments.get(id(statement), []), statement]

    def _noted(self, text: str, *statements: Statement) -> str:
        """The text under the comments of these statements."""
        said = [s for statement in statements for s in self._said_of(statement) if s.comment]
        return f"{_quoted(said)}\n\n{text}".lstrip()

    def _rule(self, rule: Rule) -> str:
        remarks = [] if rule.confidence is None else [f"confidence {spell_number(rule.confidence)}"]
        remarks += (f"{self.show(key)} {self.show(str(note))}" for key, note in rule.notes.items())
        head = self.name(rule.key) if rule.steps else self.literal(Literal(rule.key))
        lead = f"**{head}**" + (f" ({', '.join(remarks)})" if remarks else "")
        if rule.steps:
            lead += f" is {self.grades(rule)}. These count:"
        elif rule.confidence and self._is_a_score(rule):
            lead += f" has the score {score_text(rule, 'count')}. These count:"
        else:
            when = ", when" if rule.biconditional else ", whenever"
            is_constant = rule.formula in (TRUE, FALSE)
            return self._sentence(lead + ("," if is_constant else when), rule.formula)
        return "\n".join([lead, "", *self._items(rule.normal)])

    def _decisions(self, card: Card) -> str:
        return self._noted(f"**{card.name}**: {card.instructions('count')}", *card.decisions)

    def _constraint(self, constraint: Constraint) -> str:
        lead = "It must be that"
        if isinstance(constraint, Prefer):
            likely = "more" if constraint.weight >= 0 else "less"
            lead = f"It is {likely} likely (weight {spell_number(constraint.weight)}) that"
        return self._sentence(lead, constraint.formula)

    def _output(self, card: Card, output: Output) -> str:
        values = ", ".join(self.value(output, value) for value in output.values)
        if output.ordered:
            return f"**{self.name(output.name)}** is one of these, from low to high: {values}."
        text = f"**{self.name(output.name)}** is exactly one of: {values}."
        ruleless = " or ".join(map(self.show, card.others))
        if len(card.rules) > 1 or any(map(self._is_a_score, card.rules)):
            text += " The value with the highest score is the likeliest."
            text += f" The score of {ruleless} is always 0." * bool(ruleless)
        if ruleless and (len(card.rules) < 2 or all(rule.weights for rule in card.rules)):
            text += f" Where no rule is met, the likeliest is {ruleless}."
        return " ".join([text, *card.never()])

    def _input(self, variable: Input) -> str:
        """A share is shown only if the declaration or every profile states it."""
        kb, shares = self.kb, dict.fromkeys(variable.atoms, "")
        priors = atom_confidences(variable, kb.prior(variable)) if shares else ()
        for atom, prior in zip(variable.atoms, priors, strict=True):
            if atom in variable.stated or atom in self._in_every_profile:
                shares[atom] = f" ({_percent(prior)})"
        missing = f", or missing{shares.popitem()[1]}" if variable.has_missing and shares else ""
        name = self.name(variable.name)
        options = [self.literal(Literal(a)).removeprefix(f"{name} is ") + shares[a] for a in shares]
        if isinstance(variable, YesNo):
            options = [f"yes{shares[variable.name]} or no"]
        elif isinstance(variable, Category):
            options[0] = f"{'from low to high,' if variable.ordered else 'one of'} {options[0]}"
        else:
            unit = None if shares else variable.attributes.unit  # the cuts show it
            options.insert(0, f"a number of {self.show(unit)}" if unit else "a number")
        column = f" ({self.show(variable.name)})" * bool(variable.attributes.label)
        said = "; ".join([", ".join(options) + missing, *self.readings(variable)])
        words = " ".join(s.comment or "" for s in self._said_of(variable)).split()
        comments = self.show(" ".join(words)) if words else ""
        return f"- {name}{column}: {said}" + f". {comments}" * bool(comments)

    def _profiles(self) -> str:
        kb = self.kb
        described = zip(kb.profile_weights, traits(kb, _MOST_TRAITS), strict=True)
        sentences = [
            f"The base has {counted(len(kb.profiles), 'profile')} over "
            f"{counted(len(kb.profiled_inputs), 'input')}. Each case is of one profile, so a known "
            "input tells of the unknown ones. The shares above are the means over all profiles."
        ]
        for weight, own in sorted(described, key=lambda pair: -pair[0])[:_MOST_PROFILES]:
            typical = "; ".join(self.literal(trait.literal) for trait in own)
            likely = f"stands out by: {typical}" if own else "is much like the average"
            sentences.append(f"One, with {_percent(weight)} of the cases, {likely}.")
        return self._noted(" ".join(sentences), *kb.profiles)

    def _is_a_score(self, rule: Rule) -> bool:
        """Whether "when" would mislead: rivals have rules too, or M is beyond the count's range."""
        output = self.kb.variable_of(rule.key)
        if output is None:
            return False
        rivals = len(self.kb[output.name]) > 1
        return rivals or (bool(rule.weights) and not 0 < rule.m <= sum(rule.weights))

    def _sentence(self, lead: str, formula: Formula) -> str:
        first, *items = self._lines(formula)
        return "\n".join([f"{lead} {first}", "", *items]) if items else f"{lead} {first}."

    def _lines(self, formula: Formula, counts: str = "") -> Iterator[str]:
        """A phrase, then the list that it announces."""
        if isinstance(formula, Literal) or formula in (TRUE, FALSE):
            yield self.formula(formula) + counts
        elif isinstance(formula, Connective) and formula.operator in _PAIRS and is_flat(formula):
            yield _PAIRS[formula.operator].format(*map(self.formula, formula.members)) + counts
        else:
            phrase, listed = _announced(formula)
            yield phrase + counts + (":" if listed.members else " (there are none)")
            yield from self._items(listed)

    def _items(self, listed: Connective | Threshold) -> Iterator[str]:
        weights = getattr(listed, "weights", (1,) * len(listed.members))
        for member, weight in zip(listed.members, weights, strict=True):
            if self.is_short(member):
                yield f"- {self.formula(member)}{times(weight)}"
            else:
                first, *items = self._lines(member, times(weight))
                yield from [f"- {first}", *(f"  {item}" for item in items)]


def _announced(formula: Connective | Threshold) -> tuple[str, Connective | Threshold]:
    """The words that announce a list, and the formula whose members are in it."""
    negated = isinstance(formula, Connective) and formula.operator == "~"
    listed = formula.members[0] if negated else formula
    assert not isinstance(listed, Literal)
    if isinstance(listed, Connective):
        return _LISTS[listed.operator][negated], listed
    verb = "holds" if listed.m == 1 else "hold"
    return f"{'fewer than' if negated else 'at least'} {listed.m} of these {verb}", listed


def _quoted(statements: Sequence[Statement]) -> str:
    """Comments as a quotation or, if their layout matters, as they are."""
    lines = "\n".join(s.comment or "" for s in statements).strip("\n").splitlines()
    if any(line.startswith(" ") for line in lines):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", "".join(lines)))])
        return "\n".join([fence + "text", *lines, fence])
    return "\n".join(f"> {markdown_text(line.strip())}" if line.strip() else ">" for line in lines)


def _percent(probability: float) -> str:
    """Three digits, or as many as it takes not to round up to certainty."""
    return f"{100 * probability:.{3 if probability < 0.999 else 12}g}%"
