"""The scorecard is read back from its text alone, and added up as a person would."""

import json
import math
import random
import re

import pytest
from brute_logic import random_classifier, raw_values
from markdown_it import MarkdownIt

import mofn
from mofn.grammar.export.words import Words
from mofn.kb.figures import with_summary
from mofn.kb.formula import negation
from mofn.kb.score import Score

from reference import holds, random_base, worlds

SCORE = r"(\d[\d.e+-]*) × \(total ([+-] [\d.e+]+)\)"
OUTCOME = (
    r"The outcome is (.+?) if the total is at least (-?\d+)(?:, and otherwise (.+?))?\.(?: The .*)?"
)
MARKUP = {"text", "em_open", "em_close", "strong_open", "strong_close"}


def sections(text):
    """Each card as its title, its sentences and list items, and its tables."""
    found, tokens = [], MarkdownIt().enable("table").parse(text)
    for opening, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "table_open":
            found[-1][2].append([])
        elif token.type == "tr_open":
            found[-1][2][-1].append([])
        elif token.type == "inline":
            assert {t.type for t in token.children} <= MARKUP
            words = "".join(child.content for child in token.children)
            if opening.type == "heading_open":
                found.append((words.removeprefix("Sub-score: "), [], []))
            elif opening.type in ("th_open", "td_open"):
                is_italic = any(child.type == "em_open" for child in token.children)
                found[-1][2][-1][-1].append((words,) if is_italic else words)
            else:
                found[-1][1].append(words)
    return found[1:]


def unquoted(text):
    return json.loads(text) if re.fullmatch(r'"([^"\\]|\\.)*"', text) else text


def fits(answer, value):
    if value == "?" or isinstance(answer, tuple):
        return answer == (("missing",) if value == "?" else ("anything else",))
    if isinstance(value, str):
        return unquoted(answer) == value
    if isinstance(value, bool):
        return answer == ("yes" if value else "no")
    low = re.match(r"(\S+) (?:to|or more)", answer)
    high = re.search(r"below (\S+)", answer)
    return (not low or value >= float(low[1])) and (not high or value < float(high[1]))


def totals_on(table, facts):
    totals, done, item = [0] * (len(table[0]) - 2), set(), None
    for name, answer, *points in table[1:]:
        item = unquoted(name) if name else item
        if item not in done and fits(answer, facts[item]):
            done.add(item)
            totals = [total + int(own) for total, own in zip(totals, points, strict=True)]
    assert done == {unquoted(row[0]) for row in table[1:] if row[0]}
    return dict(zip(table[0][2:], totals, strict=True))


def score_in(sentence, total):
    found = re.search(SCORE, sentence)
    return float(found[1]) * (total + float(found[2].replace(" ", ""))) if found else 0.0


def added_up(text, row):
    """The outcome of each card, and the probability of each atom, by the card's instructions."""
    facts, chances = dict(row), {}
    for title, lines, tables in sections(text):
        name = title if ", rule " in title else unquoted(title)
        if "yes on any of" in lines[0]:
            parts = lines[0].partition(": ")[2].removesuffix(".").split("; ")
            facts[name] = any(facts[part] for part in parts)
            chances[name] = 1 - math.prod(1 - chances[part] for part in parts)
            continue
        totals = {} if lines[0] == "Every total is 0." else totals_on(tables.pop(0), facts)
        lines = [line for line in lines if not line.startswith(("Every total", "Only some"))]
        if lines[0].startswith("Add up each column"):
            formulas = dict(line.rsplit(": score = ", 1) for line in lines[1:-1])
            points = {value: totals.get(value, totals.get("points", 0)) for value in formulas}
            scores = {value: score_in(formulas[value], points[value]) for value in formulas}
            for column, heading in enumerate(tables[0][0][1:] if tables else [], start=1):
                value = heading.removeprefix("score of ")
                (listed,) = (row[column] for row in tables[0] if row[0] == str(points[value]))
                assert float(listed) == pytest.approx(scores[value], rel=1e-5)
            facts[name] = unquoted(max(scores, key=scores.get))
            whole = sum(map(math.exp, scores.values()))
            chances |= {f"{name}={unquoted(v)}": math.exp(s) / whole for v, s in scores.items()}
            continue
        total = totals.get("points", 0)
        yes, least, no = re.fullmatch(OUTCOME, lines[0]).groups()
        is_met = total >= int(least)
        facts[name] = unquoted(yes if is_met else no) if no else is_met
        chance = float(is_met)
        if tables:
            if is_met or not lines[1].startswith("Below"):
                rivals = re.search(r"\+ (\d+) × exp", lines[1])
                chance = 1 / (
                    1 + int(rivals[1] if rivals else 1) * math.exp(-score_in(lines[1], total))
                )
            listed = dict(tables[0])[str(total)].split()[-1].removesuffix("%")
            assert float(listed) / 100 == pytest.approx(chance, abs=1e-4)
        chances[f"{name}={unquoted(yes)}" if no else name] = chance
    return facts, chances


def values_of(variable):
    if not isinstance(variable, mofn.Number):
        return raw_values(variable)
    return [min(variable.cuts) - 1, *variable.cuts, *["?"] * variable.has_missing]


def conditions(kb, world):
    """Whether each nested member holds, by the words that name it on a card."""
    members = [member for rule in kb for member in rule.normal.members]
    return {
        Words(kb).formula(formula): bool(holds(formula, world))
        for formula in [*members, *map(negation, members)]
    }


def bases():
    for seed in range(90):
        yield random_base(seed, heads=1 + seed % 2, awkward=seed % 3 == 0)
    yield from (random_classifier(seed)[0] for seed in range(30) if seed % 4)


def test_adding_up_gives_the_probability_or_says_that_it_is_approximate():
    rng, exact = random.Random(0), 0
    for kb in bases():
        text, heads = mofn.export(kb, "scorecard"), kb.atoms[len(kb.layers[0]) :]
        if {atom for rule in kb for atom in rule.atoms}.isdisjoint(heads):
            assert "approximate" not in text
        for _ in range(4):
            row = {v.name: rng.choice(values_of(v)) for v in kb.input_variables}
            hard, graded = mofn.infer(kb, row, hard=True), mofn.infer(kb, row)
            facts, chances = added_up(text, conditions(kb, hard) | row)
            for atom in heads:
                output = kb.variable_of(atom)
                outcome = atom == f"{output.name}={facts[output.name]}" if output else facts[atom]
                assert outcome == hard[atom]
                if "approximate" not in text and (atom in chances or kb[atom]):
                    assert chances[atom] == pytest.approx(graded[atom], abs=1e-9)
                    exact += 0 < graded[atom] < 1
    assert exact > 300


def test_the_rows_are_those_that_a_reader_needs():
    kb = mofn.loads("""format 2
        input age at {18, 30, 45, 60, ?}, job in {a, b, c, d, e}
        2: ok <-> 3 of {2*~age>=60, age>=30 & ~age>=45, job=b}""")
    ((_, _, (points, _)),) = sections(mofn.export(kb, "scorecard"))
    assert points[1:] == [
        ["age", "below 30", "2"],
        ["", "30 to below 45", "3"],
        ["", "45 to below 60", "2"],
        ["", "60 or more", "0"],
        ["", ("missing",), "2"],
        ["job", "b", "1"],
        ["", ("anything else",), "0"],
    ]


def test_a_conjunction_is_one_item_and_the_total_is_the_rules_count():
    kb = mofn.loads("""input job in {a, b, c}, t [label=Heat, unit=C]
        2: ok <-> 5 of {3*(t>38 & ~vaccinated), job!=a, job!=b, t>=36 & t<=38, 2 of {x, y, z}}""")
    ((_, lines, (points, _)),) = sections(mofn.export(kb, "scorecard"))
    assert lines[0] == "The outcome is yes if the total is at least 5."
    assert points[1:] == [
        ["job", "a", "1"],
        ["", "b", "1"],
        ["", "c", "2"],
        ["Heat (C)", "below 36", "0"],
        ["", "36 to 38", "1"],
        ["", "above 38", "0"],
        ["Heat is above 38 C and not vaccinated", "yes", "3"],
        ["", "no", "0"],
        ["at least 2 of: x; y; z", "yes", "1"],
        ["", "no", "0"],
    ]


@pytest.mark.parametrize("atom", ["o=x", "o=y"])
@pytest.mark.parametrize("threshold", [0.1, 0.5, 0.9])
def test_the_cards_line_is_where_the_threshold_puts_it(atom, threshold):
    kb = mofn.loads(
        f"output o in {{x, y}}\n0.9: o=y <-> 4 of {{a, 2*b, 4*c}}\ndecide {atom} at {threshold}"
    )
    text = mofn.export(kb, "scorecard")
    assert f"from a probability of {threshold:.0%} up" in text
    for row, world, _ in worlds(kb, hard=True):
        assert world[f"o={added_up(text, row)[0]['o']}"]


def test_a_graded_outputs_card_is_one_list_of_points_and_one_table():
    kb = mofn.loads("""input r in {poor < fair < good}\noutput site in {home < ward < icu}
        1.5: site <-> {ward: 2, icu: 4} of {2*a, b, r<=fair}\ndecide site>=ward at 0.25""")
    ((_, lines, (points, table)),) = sections(mofn.export(kb, "scorecard"))
    assert "The outcome is home for a total below 1, ward from 1, icu from 4." in lines[0]
    assert table[0] == ["total", "outcome", "home", "ward", "icu"]
    for row, world, _ in worlds(kb, hard=True):
        outcome, *shares = table[1 + totals_on(points, row)["points"]][1:]
        assert world[f"site={outcome}"]
        expected = [100 * mofn.infer(kb, row)[atom] for atom in kb.outputs]
        assert [float(share[:-1]) for share in shares] == pytest.approx(expected, abs=0.005)


def test_a_numbers_card_gives_what_decide_gives():
    kb = mofn.loads("output y in {1 < 2.5 < 4 < 9}\n1.5: y <-> {2.5: 1, 4: 2, 9: 4} of {2*a, b, c}")
    ((_, _, (points, table)),) = sections(mofn.export(kb, "scorecard"))
    rows = [row for row, _, _ in worlds(kb, hard=True)]
    for row, own in zip(rows, mofn.decide(kb, rows).itertuples(), strict=True):
        typical, ends = table[1 + totals_on(points, row)["points"]][1:]
        assert float(typical) == own.decision
        assert list(map(float, ends.split(" to "))) == pytest.approx([own.low, own.high], abs=0.005)


def test_the_card_is_titled_and_has_the_recorded_figures_with_their_intervals():
    kb = mofn.loads('output o in {no, yes} [label="Spine injury"]\n1: o=yes <-> a & b')
    score = Score(
        50,
        50,
        2,
        sensitivity=0.9,
        auc=0.8,
        measured_on="rows set aside",
        positive="o=yes",
        intervals={"sensitivity": (0.75, 0.97), "auc": (0.7, 0.9)},
    )
    text = mofn.export(mofn.KnowledgeBase(with_summary([], kb.statements, score)), "scorecard")
    assert text.startswith("# Scorecard for Spine injury\n")
    _, (_, [rows], [table]) = sections(text)
    assert rows == 'On the 50 rows set aside, for "Spine injury is yes":'
    assert table[1:] == [
        ["sensitivity", "90.0%", "75.0% to 97.0%"],
        ["AUC", "0.800", "0.700 to 0.900"],
    ]


def test_of_very_many_totals_some_are_listed():
    members = ", ".join(f"{2**i}*x{i}" for i in range(25))
    text = mofn.export(mofn.loads(f"1e-6: h <-> 9000000 of {{{members}}}"), "scorecard")
    assert "Only some of the totals" in text and len(text.splitlines()) < 130


def test_a_constraint_is_shown_or_if_it_moves_a_probability_refused():
    rules = "2: h <-> a & b\ng <-> a | b\n"
    assert "\n- g\n" in mofn.export(mofn.loads(rules + "require g\nprefer 1: a"), "scorecard")
    with pytest.raises(mofn.MofnError, match="scorecard cannot express 'prefer 1.0: h'"):
        mofn.export(mofn.loads(rules + "prefer 1: h"), "scorecard")
