"""A base's scorecards as Markdown tables, with the instructions for adding them up."""

from collections.abc import Iterable, Iterator, Sequence

from mofn.grammar.export.cards import Answer, Card, Interval, Special, score_of, scorecards
from mofn.grammar.export.text import markdown_text
from mofn.grammar.export.words import Words, figures_in, score_text
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError, quoted
from mofn.kb.figures import caveats
from mofn.kb.statements import Require, Rule

_HOW_TO = (
    "For each item, take the points in the row that fits the case, and add them up. A card needs "
    "all of its items; with some unknown, use mofn infer."
)
_SUBSCORES = "Work out the sub-scores first: their outcomes are items on later cards."
_ROUNDED = (
    "A later card takes a sub-score's outcome as certain. The model itself weighs each outcome "
    "by its probability, so the later card's probabilities are approximate, most of all where a "
    "sub-score is in doubt."
)


def to_scorecard(kb: KnowledgeBase) -> str:
    words = Words(kb, markdown_text)
    cards = scorecards(words)
    graded = {key for card in cards if card.is_graded for key in card.keys}
    if moving := next((c for c in kb.constraints if not graded.isdisjoint(c.atoms)), None):
        raise MofnError(
            f"A scorecard cannot express {quoted(str(moving))}. It changes the probability of a "
            "conclusion; use mofn infer."
        )
    decides = dict.fromkeys(words.name(card.head) for card in cards if card.keys & {*kb.outputs})
    parts = [f"# Scorecard{' for ' * bool(decides)}{', '.join(decides)}"]
    parts += [*(f"**{text}**" for text in words.warnings() + caveats(kb.rules)), _HOW_TO]
    if any(card.is_subscore for card in cards):
        is_rounded = any(card.is_rounded for card in cards)
        parts.append(f"{_SUBSCORES} {_ROUNDED}" if is_rounded else _SUBSCORES)
    if required := [c.formula for c in kb.constraints if isinstance(c, Require)]:
        parts.append("The cards are only for cases in which each of these holds:")
        parts.append("\n".join(f"- {words.formula(formula)}" for formula in required))
    if len(required) < len(kb.constraints):
        parts.append("The base's prefer statements, like its priors, play no part on the cards.")
    read = {kb.variable_of(atom) for rule in kb.rules for atom in rule.atoms}
    readings = {v.name: "; ".join(words.readings(v)) for v in kb.input_variables if v in read}
    parts.append("\n".join(f"- {words.name(n)}: {text}." for n, text in readings.items() if text))
    for card in cards:
        parts += [f"## {'Sub-score: ' if card.is_subscore else ''}{card.name}", *_card(card)]
    if kb.figures and (figures := figures_in(kb.figures)):
        parts.append(f"## How well it does\n\n{words.measured_on(kb.figures)}:")
        rows = ([figure.title, figure.value, figure.interval] for figure in figures)
        parts.append(_table(["figure", "value", "95% interval"], rows, 1))
    return "\n\n".join(filter(None, parts)) + "\n"


def _card(card: Card) -> Iterator[str]:
    if card.parts:
        yield card.instructions()
        if card.is_graded:
            factors = " × ".join(f"(1 - p{number})" for number in range(1, len(card.parts) + 1))
            yield f"With its rules' probabilities p1, p2 and so on: probability = 1 - {factors}."
        return
    rows = [
        [item.name if place == 0 else "", _answer(answer), *map(str, points)]
        for item in card.items
        for place, (answer, points) in enumerate(item.points.items())
    ]
    headings = ["points"] if len(card.rules) == 1 else map(markdown_text, card.columns)
    yield _table(["item", "answer", *headings], rows, 2) if rows else "Every total is 0."
    yield from _competition(card) if card.competes else _one_rule(card, card.rules[0])
    if any(card.totals(i)[1] for i, rule in enumerate(card.rules) if rule.confidence):
        yield "Only some of the totals are listed."


def _one_rule(card: Card, rule: Rule) -> Iterator[str]:
    yield card.instructions()
    if not (table := card.by_total()):
        return
    yield _table(table[0], table[1:], 0)
    if rule.steps:
        return
    rivals = list(map(markdown_text, card.others))
    factor = f"{len(rivals)} × " if len(rivals) > 1 else ""
    formula = f"probability = 1 / (1 + {factor}exp(-{score_text(rule)}))"
    if not rule.biconditional:
        yield f"Below {rule.m} the probability is 0. From there, {formula}."
    elif not rivals:
        yield f"For any total, {formula}."
    else:
        rest = "is shared equally by the other values" if factor else f"goes to {rivals[0]}"
        yield f"For any total, {formula}. The rest {rest}."


def _competition(card: Card) -> Iterator[str]:
    assert card.output is not None
    rules = dict(zip(card.columns, card.rules, strict=True))
    yield "Add up each column, and turn its total into a score:"
    yield "\n".join(
        f"- {markdown_text(value)}: score = {score_text(rules[value]) if value in rules else 0}"
        for value in card.output.values
    )
    reached = [(rule, card.totals(column)[0]) for column, rule in enumerate(card.rules)]
    if totals := sorted({total for _, own in reached for total in own}):
        rows = (
            [str(total), *(f"{score_of(r, total):.6g}" * (total in own) for r, own in reached)]
            for total in totals
        )
        yield _table(["total", *(f"score of {markdown_text(name)}" for name in rules)], rows, 0)
    yield (
        f"{card.instructions()} A value's probability is exp(its score) divided by the sum of "
        "exp(score) over all the values."
    )


def _answer(answer: Answer) -> str:
    if isinstance(answer, Special):  # in italics where a category might have that very value
        return answer.value if answer in (Special.YES, Special.NO) else f"*{answer.value}*"
    return str(answer) if isinstance(answer, Interval) else markdown_text(answer)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]], texts: int) -> str:
    """A table that lines up as plain text too. After `texts` columns come numbers."""
    lines = [headings, *rows]
    widths = [max(3, *map(len, cells)) for cells in zip(*lines, strict=True)]
    lines.insert(1, ["-" * (w - 1) + ("-" if i < texts else ":") for i, w in enumerate(widths)])
    aligned = (
        (f"{cell:{'<' if i < texts else '>'}{widths[i]}}" for i, cell in enumerate(line))
        for line in lines
    )
    return "\n".join(f"| {' | '.join(cells)} |" for cells in aligned)
