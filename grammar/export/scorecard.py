"""A base's scorecards as Markdown tables, with the instructions for adding them up."""

from collections.abc import Iterable, Iterator, Sequence

from mofn.grammar.export.cards import Answer, AnyOf, Card, Column, Interval, Special, scorecards
from mofn.grammar.export.text import markdown_text
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Kind
from mofn.kb.errors import MofnError, quoted
from mofn.kb.spelling import spell_number
from mofn.kb.statements import Require

_HOW_TO = (
    "For each item, take the points in the row that fits the case, and add them up. A card needs "
    "all of its items; with some unknown, use mofn infer."
)
_SUBSCORES = "Work out the sub-scores first: their outcomes are items, in bold, on later cards."
_ROUNDED = (
    "A later card takes a sub-score's outcome as certain. The model itself weighs each outcome "
    "by its probability, so the later card's probabilities are approximate, most of all where a "
    "sub-score is in doubt."
)


def to_scorecard(kb: KnowledgeBase) -> str:
    cards = scorecards(kb)
    names = (card.name for card in cards if card.is_graded)
    graded = {
        key for name in names if name in kb or name in kb.variables for key in kb.keys_for(name)
    }
    if moving := next((c for c in kb.constraints if not graded.isdisjoint(c.atoms)), None):
        raise MofnError(
            f"A scorecard cannot express {quoted(str(moving))}. It changes the probability of a "
            "conclusion; use mofn infer."
        )
    subscores = [card for card in cards if card.is_subscore]
    parts = ["# Scorecard", _HOW_TO]
    if subscores:
        is_rounded = any(card.is_graded for card in subscores)
        parts.append(f"{_SUBSCORES} {_ROUNDED}" if is_rounded else _SUBSCORES)
    if required := [c.formula for c in kb.constraints if isinstance(c, Require)]:
        parts.append("The cards are only for cases in which each of these holds:")
        parts.append("\n".join(f"- {markdown_text(kb.spell(formula))}" for formula in required))
    for card in cards:
        parts.append(f"## {'Sub-score: ' if card.is_subscore else ''}{markdown_text(card.name)}")
        parts += _any_of(card) if isinstance(card, AnyOf) else _card(card)
    return "\n\n".join(parts) + "\n"


def _any_of(card: AnyOf) -> Iterator[str]:
    names = list(map(markdown_text, card.parts))
    yield "The outcome is yes if it is yes on any of these cards:"
    yield "\n".join(f"- {name}" for name in names)
    if card.is_graded:
        factors = " × ".join(f"(1 - p{number})" for number in range(1, len(names) + 1))
        yield f"With their probabilities p1, p2 and so on: probability = 1 - {factors}."


def _card(card: Card) -> Iterator[str]:
    names = [markdown_text(column.name) for column in card.columns]
    rows = [
        [name if place == 0 else "", _answer(answer), *map(str, points)]
        for item in card.items
        for name in [
            f"**{markdown_text(item.name)}**" if item.is_subscore else markdown_text(item.name)
        ]
        for place, (answer, points) in enumerate(item.points.items())
    ]
    headings = ["points"] if len(names) == 1 else names
    yield _table(["item", "answer", *headings], rows, 2) if rows else "Every total is 0."
    if not card.values:
        yield from _yes_or_no(card, card.columns[0])
    elif len(card.columns) == 1 and card.others:
        yield from _one_value(card, card.columns[0])
    else:
        yield from _competition(card)
    if any(column.is_sampled and column.slope for column in card.columns):
        yield "Only some of the totals are listed."


def _yes_or_no(card: Card, column: Column) -> Iterator[str]:
    reach = "exactly" if column.kind is Kind.EQUAL else "at least"
    yield f"The outcome is yes if the total is {reach} {column.threshold}."
    if not column.slope:
        return
    yield _probabilities(card, column, "probability of yes")
    formula = f"probability = 1 / (1 + exp(-{_score(column)}))"
    if column.kind is Kind.IMPLIED:
        yield f"Below {column.threshold} the probability is 0. From there, {formula}."
    else:
        yield f"For any total, {formula}."


def _one_value(card: Card, column: Column) -> Iterator[str]:
    name, rivals = markdown_text(column.name), list(map(markdown_text, card.others))
    least = column.threshold
    yield f"The outcome is {name} if the total is at least {least}, and otherwise {rivals[0]}."
    yield _probabilities(card, column, f"probability of {name}")
    factor = "" if len(rivals) == 1 else f"{len(rivals)} × "
    rest = f"goes to {rivals[0]}" if len(rivals) == 1 else "is shared equally by the other values"
    yield (
        f"For any total, probability = 1 / (1 + {factor}exp(-{_score(column)})). The rest {rest}."
    )


def _competition(card: Card) -> Iterator[str]:
    columns = {column.name: column for column in card.columns}
    yield "Add up each column, and turn its total into a score:"
    yield "\n".join(
        f"- {markdown_text(value)}: score = {_score(columns[value]) if value in columns else 0}"
        for value in card.values
    )
    if totals := sorted({total for column in card.columns for total in column.totals}):
        rows = (
            [
                str(total),
                *(f"{c.score(total):.6g}" if total in c.totals else "" for c in card.columns),
            ]
            for total in totals
        )
        yield _table(["total", *(f"score of {markdown_text(name)}" for name in columns)], rows, 0)
    yield (
        "The outcome is the value with the highest score, and on a tie the first listed. A value's "
        "probability is exp(its score) divided by the sum of exp(score) over all the values."
    )


def _probabilities(card: Card, column: Column, heading: str) -> str:
    rows = ([str(total), _percent(card.probability(total))] for total in column.totals)
    return _table(["total", heading], rows, 0)


def _score(column: Column) -> str:
    middle = column.threshold - 0.5
    sign = "-" if middle > 0 else "+"
    return f"{spell_number(column.slope)} × (total {sign} {spell_number(abs(middle))})"


def _percent(probability: float) -> str:
    """Two decimals, without rounding a chance to none or to certainty."""
    if probability > 0.9999:
        return "over 99.99%"
    return "under 0.01%" if 0 < probability < 0.0001 else f"{probability:.2%}"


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
