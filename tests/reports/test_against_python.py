"""The page's numbers and reasons, in a browser, against those of the Python engine."""

import itertools
import json
import os
import random
import re
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest

import mofn
from mofn.grammar.export.text import readable
from mofn.kb.formula import Literal

from reference import random_base, states

SEEDS = range(int(os.environ.get("MOFN_BROWSER_BASES", "6")))

# In place of a missing number, the page proposes an interval.
WITHIN = {"below 0.2": 0.1, "0.2 to below 0.55": 0.3, "0.55 or more": 0.6}

# Follows a link to a case, and reads the page once its searches have ended.
READ_CASE = """async (hash) => {
  if (hash !== null) {
    history.replaceState(null, "", hash);
    dispatchEvent(new Event("hashchange"));
  }
  for (let waits = 0; document.querySelector("[aria-busy=true]"); waits++) {
    if (waits > 2000) throw Error("A search never ended.");
    await new Promise((go) => setTimeout(go, 5));
  }
  const all = (selector, read) => Array.from(document.querySelectorAll(selector), read);
  const text = (selector) => document.querySelector(selector)?.textContent;
  return {
    probabilities: Object.fromEntries(all(".node", ({dataset: it}) => [it.atom, +it.probability])),
    method: text("#method b"),
    answer: text("#answer"),
    why: text("#reason"),
    reason: all("#reason [data-input]", ({dataset}) => dataset.input),
    pulls: all("#pulls .for [data-input]", ({dataset}) => dataset.input),
    context: text("#context"),
    notices: text("#notices"),
    tallies: all("#cards .tally:not(:empty)", (tally) => tally.textContent),
    changes: all("#changes li", ({dataset}) => dataset.changes),
    assuming: all("#changes li", ({dataset}) => dataset.assuming),
    counts: all("#scorecards tfoot tr:first-child td", (td) => td.textContent),
    next: all("#next li", ({dataset}) => [dataset.input, +dataset.gain]),
    totals: all("#scorecards .totals [aria-current=true]", (li) => li.lastChild.textContent),
    scores: all("#scorecards tfoot tr:nth-child(5) td", (td) => td.textContent),
  };
}"""


def read_case(page, evidence, *, hard=False, about=None):
    def text(value):
        return "yes" if value is True else "no" if value is False else readable(str(value))

    facts = urlencode({readable(name): text(value) for name, value in evidence.items()})
    options = ({"hard": 1} if hard else {}) | ({"about": readable(about)} if about else {})
    return page.evaluate(READ_CASE, f"#{facts}?{urlencode(options)}")


def random_case(rng, kb, known=1.0, fractions=False):
    case = {v.name: rng.choice(states(v))[0] for v in kb.input_variables if rng.random() < known}
    fractional = [name for name in case if isinstance(case[name], bool) and rng.random() < 0.4]
    return case | dict.fromkeys(fractional if fractions else (), 0.3)


def conclusion_of(kb):
    """The name of the conclusion that the page opens with."""
    return kb.output_variables[0].name if kb.output_variables else kb.outputs[0]


def decision_in(kb, shown):
    """The formula that says what the page has decided."""
    name = conclusion_of(kb)
    if not kb.output_variables:
        return kb.spell(Literal(name, shown["answer"] == "yes"))
    output = kb.variables[name]
    return kb.spell(output.atoms[list(map(readable, output.values)).index(shown["answer"])])


def assert_agrees(shown, kb, evidence, hard=False):
    expected = mofn.infer(kb, evidence, hard=hard)
    assert shown["probabilities"].keys() >= {readable(rule.key) for rule in kb if not rule.steps}
    wanted = {readable(k): p for k, p in expected.items() if readable(k) in shown["probabilities"]}
    assert shown["probabilities"] == pytest.approx(wanted, abs=1e-9)
    own = mofn.infer(kb, evidence, hard=hard, atoms=[conclusion_of(kb)])
    assert shown["method"] == ("Exact" if own.exact else "Approximate")
    return own


@pytest.mark.parametrize("seed", SEEDS)
def test_probabilities_reasons_and_questions_on_a_random_base(show, seed):
    format_2 = {"profiles": seed % 4 > 0, "gaps": seed % 2 > 0}
    kb, rng = random_base(seed, awkward=True, inputs=5, heads=4, **format_2), random.Random(seed)
    page, name = show(kb), conclusion_of(kb)
    names = {readable(variable.name): variable.name for variable in kb.input_variables}
    for known, hard in [(0, False), (0.5, False), (0.6, True), (0.8, False), (1, False), (1, True)]:
        case = random_case(rng, kb, known, fractions=known < 0.6)
        shown = read_case(page, case, hard=hard)
        assert_agrees(shown, kb, case, hard)
        if mofn.infer(kb, case, hard=hard, method="layered").exact:
            gains = mofn.next_question(kb, name, case, hard=hard).gains
            assert {names[n]: g for n, g in shown["next"]} == pytest.approx(
                {names[n]: gains[names[n]] for n, _ in shown["next"]}, abs=1e-9
            )
            best = [*sorted(gains.values(), reverse=True), 0, 0, 0][:3]
            assert [*(g for _, g in shown["next"]), 0, 0, 0][:3] == pytest.approx(best, abs=1e-9)
        if case:
            assert_is_a_reason(shown, kb, case, [names[name] for name in shown["reason"]])


@pytest.mark.parametrize("seed", SEEDS)
def test_format_3_gives_the_engines_probabilities_decisions_and_assumptions(show, seed):
    kb = random_base(seed, format3=True, ordered=seed % 3, decide=True, gaps=seed % 2, heads=2)
    several = [d for d in kb.decisions if not kb.variable_of(d.key) and len(kb[d.key]) > 1]
    kb, rng = mofn.KnowledgeBase(s for s in kb.statements if s not in several), random.Random(seed)
    page, name = show(kb), conclusion_of(kb)
    for known, hard in [(0, False), (0.6, False), (0.6, True), (1, False), (1, True)]:
        case = random_case(rng, kb, known)
        shown = read_case(page, case, hard=hard)
        expected = assert_agrees(shown, kb, case, hard)
        assert ("even chances are assumed" in shown["notices"]) == bool(expected.assumed)
        if len(case) == len(kb.input_variables):
            [answer] = mofn.predict(kb, [case], hard=hard, target=name)
            text = shown["answer"]
            read = {str: str, bool: lambda t: t == "yes"}.get(type(np.array(answer).item()), float)
            assert read(text) == answer


@pytest.mark.parametrize(("classes", "hidden"), [(2, 0), (2, 2), (4, 1)])
def test_the_reasons_are_ranked_as_decide_ranks_them(show, classes, hidden):
    kb, rng = learnt_like(classes, classes, hidden), random.Random(0)
    page = show(kb)
    for unknown in ("", "", "age", "debt"):
        case = {name: x for name, x in random_case(rng, kb).items() if name != unknown}
        row = mofn.decide(kb, pd.DataFrame([case]), reasons=6).iloc[0]
        reasons = row.filter(like="reason_").dropna()
        assert read_case(page, case)["pulls"] == [reason.split()[0] for reason in reasons]


def test_a_number_gets_the_value_the_range_and_the_mean_that_decide_gives(show):
    kb = mofn.loads(
        "input a: 0.3, b: 0.5, c: 0.6\noutput y in {1 < 2.5 < 4 < 9} [unit=kg]\n"
        "1.5: y <-> {2.5: 1, 4: 2, 9: 4} of {2*a, b, c}"
    )
    page = show(kb)
    for case in ({"a": True}, {"a": False, "b": False, "c": False}, {"b": True, "c": True}):
        shown, [own] = read_case(page, case), mofn.decide(kb, pd.DataFrame([case])).itertuples()
        assert shown["answer"] == f"{own.decision:g} kg"
        assert (
            f"80% range: {own.low:.2f} to {own.high:.2f} kg. Mean: {own.mean:.2f}."
            in shown["context"]
        )


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_on_a_part_filled_form_the_advice_is_the_commands(show, seed):
    kb, rng = learnt_like(seed, classes=2, hidden=seed), random.Random(seed)
    kb = mofn.KnowledgeBase(
        s.replace(confidence=None) if getattr(s, "key", "o")[0] == "h" else s for s in kb.statements
    )
    page = show(kb)
    for _ in range(8):
        case = {name: x for name, x in random_case(rng, kb, 0.75).items() if x != "?"}
        shown = read_case(page, case or {"a": True})
        other = f"o={'x' if shown['answer'] == 'w' else 'w'}"
        expected = mofn.counterfactual(kb, other, case or {"a": True})
        assert bool(shown["changes"]) == (expected.verdict == "possible")
        if shown["changes"]:
            changes, assuming = (dict(json.loads(shown[key][0])) for key in ("changes", "assuming"))
            assert len(changes) == len(expected.changes) and case.keys().isdisjoint(assuming)
            tried = read_case(page, case | changes | assuming)
            assert f"o={tried['answer']}" == other and "alone settle" in tried["why"]


def assert_is_a_reason(shown, kb, case, reason):
    """It forces the decision, as no part of it does; and there is one whenever `why` has one."""
    decision = decision_in(kb, shown)

    def forces(names):
        return mofn.ask(kb, decision, {name: case[name] for name in names}).verdict == "always"

    assert ("alone settle" in shown["why"]) == (mofn.why(kb, decision, case).verdict == "always")
    if reason:
        assert forces(reason)
        assert not any(map(forces, itertools.combinations(reason, len(reason) - 1)))


def learnt_like(seed, classes, hidden=0):
    """Rules of the shape that learning gives, over numbers, categories and gaps."""
    rng = random.Random(seed)
    atoms = ["a", "b", "c", "age>=30", "age>=45", "age>=60", "debt>=0.2", "debt>=0.55", "debt=?"]
    atoms += ["job=clerk", "job=farmer"]

    def body():
        members = [f"{rng.randint(1, 3)}*{rng.choice(['', '~'])}{a}" for a in rng.sample(atoms, 6)]
        return f"{rng.randint(5, 7)} of {{{', '.join(members)}}}"

    lines = ["format 2", "input a, b, c, age at {30: 0.8, 45: 0.5, 60: 0.2}"]
    lines += ["input debt at {0.2: 0.6, 0.55: 0.3, ?: 0.1}"]
    lines += ["input job in {clerk, farmer, *}", f"output o in {{{', '.join('wxyz'[:classes])}}}"]
    for head in [*(f"h{i}" for i in range(hidden)), *(f"o={v}" for v in "xyz"[: classes - 1])]:
        lines.append(f"{rng.uniform(0.5, 2):.2f}: {head} <-> {body()}")
        atoms += [head] * head.startswith("h")
    return mofn.loads("\n".join(lines))


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_counts_and_changes_are_those_of_why_and_counterfactual(show, seed):
    kb, rng = learnt_like(seed, classes=2 + seed % 3, hidden=seed % 4), random.Random(seed)
    page = show(kb)
    for _ in range(5):
        case = random_case(rng, kb) | {"age": rng.randint(18, 80)}
        shown = read_case(page, case, hard=True)
        counts = sorted(str(mofn.why(kb, rule.key, case).steps[0].count[0]) for rule in kb)
        assert sorted(re.search(r"count (\d+)", text)[1] for text in shown["tallies"]) == counts
        assert sorted(shown["counts"]) == counts
        expected = mofn.counterfactual(kb, "o", case)
        answers = [dict(json.loads(changes)) for changes in shown["changes"]]
        assert bool(answers) == (expected.verdict == "possible")
        for changes in answers:
            changed = case | {name: WITHIN.get(text, text) for name, text in changes.items()}
            assert mofn.predict(kb, [changed], hard=True)[0] != shown["answer"]
        if answers:
            assert len(answers[0]) == len(expected.changes)
            # Held to the page's inputs, Python moves each number just as far.
            same = mofn.counterfactual(kb, "o", case, fixed=case.keys() - answers[0].keys())
            for name in {"age", "debt"} & answers[0].keys() & same.changes.keys():
                assert case[name] == "?" or float(answers[0][name]) == same.changes[name]


def test_the_smallest_change_comes_first_and_impossible_rows_never(show):
    kb = mofn.loads(
        "input age at {30, 50}, debt at {0.2, 0.5}\n"
        "1.2: approve <-> 2 of {age<50, debt<0.5, debt<0.2, guarantor}\n"
        "require guarantor -> adult"
    )
    case = {"age": 52, "debt": 0.3, "guarantor": False, "adult": False}
    answers = [dict(json.loads(changes)) for changes in read_case(show(kb), case)["changes"]]
    assert answers == [{"age": "49"}, {"debt": "0.19"}, {"guarantor": "yes", "adult": "yes"}]


def test_advice_takes_the_likeliest_value_and_no_code_for_a_missing_one(show):
    kb = mofn.loads(
        "input job in {clerk: 0.3, diver: 0.1, farmer: 0.6}, n at {0} [missing={-1}]\n"
        "h <-> job=clerk & n>=0"
    )
    case = {"job": "clerk", "n": 5}
    answers = [dict(json.loads(changes)) for changes in read_case(show(kb), case)["changes"]]
    assert sorted(answers, key=str) == [{"job": "farmer"}, {"n": "-2"}]
    own = [mofn.counterfactual(kb, "h", case, fixed=[name]).changes for name in ("n", "job")]
    assert own == [{"job": "farmer"}, {"n": -2}]


def test_the_page_says_where_it_cannot_search_as_far_as_python(show):
    names = [f"f{i}" for i in range(300)]
    page = show(mofn.loads(f"1: h <-> 4 of {{{', '.join(names)}}}"))
    shown = read_case(page, dict.fromkeys(names, False))
    assert [len(json.loads(changes)) for changes in shown["changes"]] == [4]
    assert "may do: mofn counterfactual searches further" in page.inner_text("#changes")


@pytest.mark.parametrize("classes", [2, 4])
def test_the_scorecard_adds_up_to_the_probability_that_infer_gives(show, classes):
    kb, rng = learnt_like(classes, classes), random.Random(0)
    page = show(kb)
    for _ in range(6):
        case = random_case(rng, kb)
        shown, expected = read_case(page, case), mofn.infer(kb, case)
        found = [float(text.strip("<>%")) for text in shown["totals"] + shown["scores"]]
        assert found == pytest.approx([100 * expected[rule.key] for rule in kb], abs=0.1)


@pytest.mark.parametrize(
    "text",
    [
        "output o in {x, y, z}\n0.3: o=x <-> a\n0.1: o=y <-> 0 of {a}\n0.3: o=z <-> a",
        "output o in {x, y}\n9000: h <-> a\n9e9: o=x <-> 2 of {h, b, c}\n1e-9: o=y <-> d",
        "1e-9: h <-> 1000000007 of {1000000000*a, 7*b, 999999999*~c}",
        "input a: 1e-200, b: 1\nh <-> a & b\ng <-> h | a",
    ],
    ids=["near tie", "extreme confidences", "large weights", "tiny prior"],
)
def test_the_numbers_hold_in_corner_cases(show, both_browsers, text):
    kb = mofn.loads(text)
    page = show(kb)
    for hard in (False, True):
        assert_agrees(read_case(page, {}, hard=hard), kb, {}, hard)


def test_facts_that_no_profile_allows_get_no_answer(show):
    kb = mofn.loads("format 2\nh <-> a & b & c\nprofile 0.5 {a: 0}\nprofile 0.5 {b: 0, c: 0.9}")
    with pytest.raises(mofn.ImpossibleEvidenceError):
        mofn.infer(kb, {"a": True, "b": True})
    assert read_case(show(kb), {"a": True, "b": True})["answer"] == "no answer"


def test_an_example_row_gives_what_infer_table_gives(show, root):
    kb = mofn.load(root / "examples" / "clinic.rules")
    rows = pd.DataFrame(
        {
            "fever": ["Y", None, "25%", "no"],
            "age>=65": [1, 0, 0.4, None],
            "oxygen": np.array([91.5, None, 92, None], np.float32),
        }
    )
    for gaps in ("auto", "unknown"):
        with pytest.warns(mofn.MofnWarning, match="no column for 'cough'"):
            page = show(kb, rows, gaps=gaps)
        assert "nothing for cough" in page.inner_text("#quality")
        for expected in mofn.infer_table(kb, rows, gaps=gaps)["admit"]:
            page.get_by_label("Next row").click()
            shown = page.evaluate(READ_CASE, None)["probabilities"]
            assert shown["admit"] == pytest.approx(expected, abs=1e-9)


@pytest.mark.slow
def test_a_thousand_rules_are_all_within_reach(show):
    rng = random.Random(0)

    def rules(name, count, sources, among):
        bodies = (
            ", ".join(f"{sources}{i}" for i in rng.sample(range(among), 12)) for _ in range(count)
        )
        return [f"1.5: {name}{i} <-> 6 of {{{body}}}" for i, body in enumerate(bodies)]

    lines = [*rules("h", 700, "x", 300), *rules("g", 297, "h", 700), *rules("o=", 3, "g", 297)]
    kb = mofn.loads("\n".join([*lines, "output o in {0, 1, 2}"]))
    page = show(kb)
    assert page.locator(".card").count() <= 30 and page.locator("#graph path").count() <= 100
    page.fill("#find-input", "x299")
    page.get_by_role("radio", name="yes").check()
    expected = mofn.infer(kb, {"x299": True})
    read = "nodes => nodes.map(({dataset}) => [dataset.atom, +dataset.probability])"
    shown = dict(page.locator(".node").evaluate_all(read))
    assert len(shown) > 50 and shown == pytest.approx({k: expected[k] for k in shown}, abs=1e-9)
    page.fill("#find-rule", "h699")
    assert page.inner_text("#cards h3") == "h699"
