"""The page in a browser, driven as a person drives it: by mouse, keyboard and touch."""

import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import mofn
from mofn.grammar.export.text import readable
from mofn.kb.figures import with_summary
from mofn.kb.formula import Literal, threshold
from mofn.kb.score import Score

from reference import AWKWARD_NAMES

LOANS = mofn.loads("""\
output approve in {no, yes}
input income at {15: 0.9, 20: 0.8, 30: 0.65}, employed: 0.65, homeowner: 0.3, guarantor: 0.45
input student: 0.4, defaulted: 0.4
6.5: solvent <-> income>=30 & employed
5.4: secured <-> 2 of {2*homeowner, guarantor, ~student}
6.1: approve=yes <-> 2 of {solvent, secured, ~defaulted}
""")
REFUSED = "#income=25&employed=yes&homeowner=no&guarantor=no&student=yes&defaulted=no"
PIXELS = mofn.loads(f"input {', '.join(f'x{i}' for i in range(64))}\nh <-> x10 & ~x63")
CLIPPED = """(selector) => [...document.querySelectorAll(selector)].filter((it) => {
  const [own, frame] = [it, it.closest("section")].map((each) => each.getBoundingClientRect());
  const spill = Math.max(it.scrollWidth - it.clientWidth, it.scrollHeight - it.clientHeight);
  return spill > 1 || own.right > Math.min(frame.right, innerWidth) || own.bottom > frame.bottom;
}).map((it) => it.textContent)"""


@pytest.fixture(scope="module")
def loans(root):
    return mofn.read_table(root / "examples" / "loans.csv", kb=LOANS)


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def control(page, name):
    return page.get_by_role("group", name=name, exact=True)


def follow(page, link):
    script = "to => new Promise((go) => { addEventListener('hashchange', go); location = to; })"
    page.evaluate(script, link)
    wait_for_searches(page)


def wait_for_searches(page):
    page.wait_for_function("!document.querySelector('[aria-busy=true]')")


def assert_decides(page, evidence, kb=LOANS):
    chances = mofn.infer(kb, evidence)
    key = max(kb.outputs, key=chances.get)
    assert page.inner_text("#now") == f"{key.replace('=', ': ')} ({chances[key]:.1%})"


def test_it_opens_with_nothing_set_and_takes_a_case_by_keyboard(show, both_browsers, loans):
    page = show(LOANS, loans)
    assert page.get_by_role("radio", name="unknown", checked=True).count() == 6
    assert_decides(page, {})
    page.get_by_role("textbox", name="income").focus()
    keys = ["5", "2", "Tab", "ArrowRight", "ArrowRight", *["Tab"] * 6, "ArrowRight"]
    for key in [*keys, "Tab", "Tab", "ArrowRight"]:
        page.keyboard.press(key)
    assert_decides(page, {"income": 52, "employed": True, "student": False, "defaulted": False})
    assert "4 of 6 facts known" in page.inner_text("#method")


def test_a_second_tap_keeps_a_value_and_unknown_clears_it(show):
    page = show(LOANS, device="phone")
    for label, evidence in [("yes", {"employed": 1}), ("yes", {"employed": 1}), ("unknown", {})]:
        control(page, "employed").get_by_role("radio", name=label).tap()
        assert_decides(page, evidence)


def test_mistakes_are_among_the_rows_and_marked_and_an_edit_keeps_the_place(show, loans):
    page = show(LOANS, loans)
    wrong = np.flatnonzero(mofn.predict(LOANS, loans) != loans["approve"]) + 1
    marked = [int(text.split()[1]) for text in texts(page, "#row option") if "wrong" in text]
    assert marked == wrong.tolist()
    page.get_by_label("Rows to step through").select_option(index=1)
    page.get_by_label("Next row").press("Enter")
    assert f"Row {wrong[1]} is labelled" in (notice := page.inner_text("#notices"))
    assert "get it wrong" in notice
    page.get_by_role("textbox", name="income").fill("1")
    assert f"Row {wrong[1]}, edited" in page.inner_text("#notices")
    page.get_by_label("Next row").press("Enter")
    assert_decides(page, loans.drop(columns="approve").iloc[wrong[2] - 1])


def test_a_cell_of_the_confusion_matrix_leads_to_its_rows(show, loans):
    page = show(LOANS, loans, device="phone")
    rows = np.flatnonzero((loans["approve"] == "no") & (mofn.predict(LOANS, loans) == "yes")) + 1
    page.get_by_label(f"{len(rows)}: Labelled no, given yes").tap()
    assert [int(text.split()[1]) for text in texts(page, "#row option")[1:]] == rows.tolist()
    assert page.inner_text("#answer") == "yes" and "labelled “no”" in page.inner_text("#notices")


def test_a_field_takes_what_the_command_line_takes_and_explains_the_rest(show):
    page = show(LOANS)
    advice = {"70": "write 70%", "0,7": "with a point", "1,200": "without commas"}
    typed = {
        "employed": ["70", "70%", "0,7", ".7", "7e-1", "Y", "false", "NA", "170%", "maybe"],
        "income": ["100", "17", "1,200", " 2e1 ", "−3", "3000%", "?", "0x20", "1e999"],
    }
    for name, entries in typed.items():
        field = f".input[aria-label={name}] [type=text]"
        for text in entries:
            page.fill(field, text)
            error = page.text_content(f".input[aria-label={name}] .error")
            if error:
                with pytest.raises(mofn.MofnError):
                    mofn.infer(LOANS, {name: text})
                assert advice.get(text, "Write a") in error
            assert_decides(page, {} if error else {name: text})
        assert f"{name} could not be read" in page.inner_text("#notices")
        page.fill(field, "")


def test_back_and_a_copied_link_bring_back_the_controls_and_the_decision(
    show, both_browsers, loans, tmp_path
):
    page = show(LOANS, loans)
    page.get_by_role("textbox", name="income").press_sequentially("25")
    control(page, "defaulted").get_by_role("radio", name="yes").check()
    page.evaluate(
        "() => { navigator.clipboard.writeText = async (text) => (window.copied = text); }"
    )
    page.get_by_text("Copy link").click()
    link, elsewhere = page.evaluate("copied"), tmp_path / "elsewhere.html"
    elsewhere.write_text("<p>Elsewhere")
    for come_back in (
        lambda: page.evaluate("setTimeout(() => history.back())"),
        lambda: page.goto(link),
    ):
        page.goto(elsewhere.as_uri())
        come_back()
        assert page.get_by_role("textbox", name="income").input_value() == "25"
        assert control(page, "defaulted").get_by_role("radio", name="yes").is_checked()
        assert_decides(page, {"income": 25, "defaulted": True})
    page.evaluate("() => { navigator.clipboard.writeText = async () => {}; }")
    page.get_by_text("Copy link").click()
    assert "send the file too" in page.inner_text("#link-note")
    follow(page, "#incme=25")
    assert "names incme" in page.inner_text("#link-note")


def test_a_refusal_says_what_spoke_for_it_and_what_would_change_it(show, both_browsers):
    page = show(LOANS)
    follow(page, REFUSED)
    assert texts(page, "#pulls h4") == ["For “no”", "Against"]
    assert "defaulted: no (1 point, average 0.6)" in page.inner_text("#pulls .against")
    assert "income: 25 (0.5 points below average)" in page.inner_text(
        "#pulls .for"
    ) and "✗" not in page.inner_text("main")
    assert texts(page, "#cards .tally")[0] == "Now: count 1, needs 2"
    assert "no recommendation" in page.inner_text("#changes")
    assert "income: 30, instead of 25" in page.inner_text("#changes li")
    page.get_by_text("Some facts cannot change?").press("Enter")
    page.get_by_role("checkbox", name="income").press("Space")
    wait_for_searches(page)
    assert "homeowner: yes, instead of no" in page.inner_text("#changes li")
    assert "income" not in page.inner_text("#changes")
    page.get_by_text("Try it").first.press("Enter")
    assert page.inner_text("#answer") == "yes"
    assert page.evaluate("document.activeElement.id") == "decision"


def test_unknown_facts_show_what_the_known_ones_suggest(show, root):
    clinic = mofn.load(root / "examples" / "clinic.rules")
    page = show(clinic)
    assert control(page, "cough").locator(".note").inner_text() == "yes: 41%"
    control(page, "fever").get_by_role("radio", name="yes").check()
    assert control(page, "cough").locator(".note").inner_text() == "yes: 66%"
    wait_for_searches(page)
    page.get_by_label("Enter oxygen").press("Enter")
    page.keyboard.type("?")
    assert control(page, "oxygen").get_by_role("radio", name="missing").is_checked()
    admit = mofn.infer(clinic, {"fever": True, "oxygen": "?"})["admit"]
    assert page.inner_text("#now") == f"admit: no ({1 - admit:.1%})"


def test_a_search_for_one_value_finds_no_other(show):
    rules = [f"1: type={n} <-> legs>={n} & tail" for n in (1, 3, 10)]
    page = show(
        mofn.loads("\n".join(["output type in {1, 3, 10}\ninput legs at {1, 3, 10}", *rules]))
    )
    found = {
        "type = 1": [1],
        "TYPE is 1": [1],
        "legs ≥ 3": [3],
        "type 3": [3],
        "type = 4": [],
        "tail": [1, 3, 10],
    }
    for search, values in found.items():
        page.get_by_label("Find a rule").fill(search)
        assert texts(page, "#cards h3") == [f"type is {value}" for value in values]


def test_rules_are_in_words_with_the_notation_a_click_away_and_can_be_sorted(show):
    kb = mofn.loads(
        "input age at {45}\np <-> 2 of {~a, 2*age<45, b} [fit=0.5]\n"
        "q <-> a & b [fit=0.9]\nr <-> q | c"
    )
    page = show(kb)
    leads = ["if any of these holds", "if these add up to at least 2", "if all of these hold"]
    assert texts(page, "#cards h3") == ["r", "p", "q"] and texts(page, "#cards .lead") == leads
    assert "age is below 45" in page.inner_text("#cards") and "<->" not in page.inner_text("main")
    page.get_by_label("Notation").check()
    assert "r <-> q | c" in page.inner_text("#cards")
    page.select_option("#order", "Highest fit")
    assert texts(page, "#cards h3") == ["q", "p", "r"]
    follow(page, "#c=yes")
    page.get_by_label("Only those met").check()
    assert texts(page, "#cards h3") == ["r"]
    page.locator("#cards").get_by_role("button", name="q").click()
    assert texts(page, "#cards h3") == ["q", "r"]


def test_a_rule_is_drawn_on_the_pixel_grid_and_drawing_sets_the_pixels(show, both_browsers):
    page = show(PIXELS)
    read = "canvas => [...canvas.getContext('2d').getImageData(0, 0, 8, 8).data]"
    colours = np.array(page.locator(".card canvas").evaluate(read)).reshape(8, 8, 4)
    blueness = np.sign(colours[..., 2] - colours[..., 0])
    assert (blueness[1, 2], blueness[7, 7], np.count_nonzero(blueness)) == (1, -1, 2)
    side = page.locator("#pad canvas").bounding_box()["width"] / 8
    page.click("#pad canvas", position={"x": 2.5 * side, "y": 1.5 * side})
    assert page.inner_text("#now") == "h: yes (100%)"


def test_on_a_phone_the_whole_pad_shows_and_a_swipe_scrolls_until_a_brush_is_chosen(show):
    page = show(PIXELS, device="phone")
    assert page.evaluate(CLIPPED, "#pad canvas, #pad label, #pad button") == []
    touch = page.context.new_cdp_session(page)

    def swipe_up():
        page.evaluate("new Promise((go) => requestAnimationFrame(() => requestAnimationFrame(go)))")
        box = page.locator("#pad canvas").bounding_box()
        x, bottom = box["x"] + box["width"] * 2.5 / 8, box["y"] + box["height"] * 0.6
        for kind, step in [("touchStart", 0), *(("touchMove", step) for step in range(1, 7))]:
            points = [{"x": x, "y": bottom - step * box["height"] / 14}]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        # Resting before it lifts, the finger does not fling the page.
        page.wait_for_timeout(200)
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    swipe_up()
    page.wait_for_function("scrollY > 0")
    assert "0 of 2 facts known" in page.inner_text("#method")
    page.evaluate("scrollTo(0, 0)")
    page.get_by_role("radio", name="Draw").tap()
    page.wait_for_selector("#pad .drawing")
    swipe_up()
    assert (page.inner_text("#now"), page.evaluate("scrollY")) == ("h: yes (100%)", 0)


def test_the_header_has_the_recorded_accuracy_whatever_the_comments_say(show, loans):
    recorded = Score(79, 79, 8, accuracy=0.886, measured_on="rows set aside")
    statements = with_summary(["Reworded:", "  accuracy 0.123"], LOANS.statements, recorded)
    page = show(mofn.KnowledgeBase(statements), loans)
    header, accuracy = page.inner_text("header"), f"{mofn.score(LOANS, loans).accuracy:.1%}"
    assert "88.6%" in header and "79 rows set aside" in header
    assert accuracy not in header and "0.123" not in header
    assert accuracy in page.inner_text("#figures") and "optimistic" in page.inner_text("#quality")
    edited = mofn.KnowledgeBase([*statements, mofn.Rule("extra", Literal("student"))])
    assert "88.6%" not in (header := show(edited).inner_text("header")) and "edited" in header


@pytest.mark.parametrize("medium", ["screen", "print"])
def test_long_names_and_a_deep_graph_are_shown_whole(show, request, medium):
    stem = "applicant_has_been_continuously_employed_for_at_least_"
    lines = [f"h0 <-> 9 of {{{', '.join(f'{stem}{i}' for i in range(24))}}}"]
    page = show(
        mofn.loads("\n".join([*lines, *(f"h{i + 1} <-> h{i} | {stem}0" for i in range(3))]))
    )
    if medium == "print":
        request.addfinalizer(lambda: page.set_viewport_size({"width": 1280, "height": 800}))
        request.addfinalizer(lambda: page.emulate_media(media="null"))  # as it was
        follow(page, f"#{stem}3=yes")
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 688, "height": 1000})  # A4, less its margins
        assert f"{stem}3: yes" in page.inner_text("#facts")
    assert len(set(texts(page, ".node .name"))) == 28
    assert page.evaluate(CLIPPED, ".node, #graph .scrolling, .member") == []


def test_clear_all_clears_ticks_and_searches_too_and_keeps_the_focus(show):
    page = show(LOANS)
    follow(page, REFUSED)
    page.fill("#find-rule", "solvent")
    page.evaluate("document.querySelector('#fixed-inputs input').click()")
    page.get_by_text("Clear all").press("Enter")
    assert page.input_value("#find-rule") == "" and "fixed" not in page.evaluate("location.hash")
    assert_decides(page, {})
    assert page.evaluate("document.activeElement.textContent") == "Clear all"


@pytest.mark.parametrize(("device", "scheme"), [("laptop", "dark"), ("phone", "light")])
@pytest.mark.slow
def test_axe_finds_no_fault_and_nothing_is_wider_than_the_window(show, loans, device, scheme):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    page = show(LOANS, loans, device=device)
    page.emulate_media(color_scheme=scheme)
    follow(page, "#income=25&employed=70&student=yes&defaulted=no?row=1")
    options = {"resultTypes": ["violations"], "rules": {"target-size": {"enabled": True}}}
    found = axe.run(page, options=options)
    assert found.violations_count == 0, found.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_names_stay_text(show, both_browsers):
    names = [*AWKWARD_NAMES[:9], "<!--<script>", '<img src="x" onerror="throw 1">', "$title"]
    rule = mofn.Rule(names[-2] * 2, threshold(1, map(Literal, names)), notes={"<b>": "</script>"})
    kb = mofn.KnowledgeBase([mofn.Comment("</script><i>"), rule])
    page = show(kb, pd.DataFrame(1, [0], [*names, rule.key]), title="<u>$model")
    page.get_by_label("Next row").click()
    assert texts(page, "#cards .words") == list(map(readable, names))
    assert page.title() == "<u>$model" and page.locator("img, u, #remarks i").count() == 0


def test_the_page_says_that_it_leaves_constraints_aside_and_shows_the_broken_ones(show):
    page = show(mofn.loads("h <-> bird\nrequire penguin -> bird\nprefer 1: bird -> flies"))
    assert "does not apply the file's 2 prefer or require" in page.inner_text("#notices")
    assert page.inner_text("#method b") == "Rules alone"
    follow(page, "#penguin=yes&bird=no")
    assert (texts(page, ".broken h3"), texts(page, ".met h3")) == (["Required"], ["More likely"])


def test_an_empty_base_has_a_page(show):
    assert (
        show(mofn.KnowledgeBase()).inner_text("#purpose")
        == "This page has no rules, and decides nothing."
    )


def advice(page):
    wait_for_searches(page)
    return [" ".join(text.split()) for text in page.locator("#changes li > div").all_inner_texts()]


def test_advice_assumes_unknown_facts_and_tries_fractions_and_hints(show, both_browsers):
    page = show(LOANS)
    follow(page, "#income=20&employed=no&student=yes&defaulted=no&homeowner=no?fixed=homeowner")
    assert advice(page)[0].startswith(
        "student: no, instead of yes assuming guarantor: yes gives “yes”"
    )
    follow(page, "#defaulted=90%25")
    assert advice(page)[0].startswith("Supposing ")
    assert advice(page)[1].startswith("defaulted: no, instead of 90% yes gives “yes”")
    follow(page, "#income=20&defaulted=yes?fixed=income&fixed=defaulted")
    assert page.inner_text("#changes").startswith("No change to the facts that may change gives")
    hinted = "input hint\nh <-> a\nprofile 0.5 {a: 0.9, hint: 0.9}\n"
    hinted += "profile 0.5 {a: 0.1, hint: 0.1}"
    page = show(mofn.loads(hinted))
    follow(page, "#hint=no")
    assert advice(page)[1].startswith("hint: yes, instead of no gives “yes”")


def test_a_change_that_tips_only_the_probabilities_is_not_denied(show):
    page = show(mofn.loads("1: p <-> a & b\n1: q <-> a & b\nh <-> p | q\ninput b [fixed]"))
    follow(page, "#a=no&b=no")
    assert advice(page)[0].startswith("a: yes, instead of no gives “yes”, 61.3%")


def test_advice_describes_someone_who_could_exist_and_leaves_what_is_fixed(show):
    text = """input sex in {Female, Male} FIXED, role in {Wife, Husband}, degree, age at {40}
        2: rich <-> 2 of {2*role=Wife, degree, age>=40}
        profile 0.5 {sex in {Female: 0.999}, role in {Wife: 0.999}}
        profile 0.5 {sex in {Female: 0.001}, role in {Wife: 0.001}}"""
    for attribute in ("", "[fixed]"):
        page = show(kb := mofn.loads(text.replace("FIXED", attribute)))
        follow(page, "#sex=Male&role=Husband&degree=no&age=30")
        shown = page.locator("#changes li").evaluate_all(
            "all => all.map((li) => li.dataset.changes)"
        )
        found = [dict(json.loads(changes)).keys() for changes in shown]
        assert (
            sorted(map(sorted, found))
            == [["age", "degree"], ["role", "sex"]][: 2 - bool(attribute)]
        )
        case = {"sex": "Male", "role": "Husband", "degree": False, "age": 30}
        expected = mofn.counterfactual(kb, "rich", case, alternatives=2)
        assert found == [own.changes.keys() for own in (expected, *expected.alternatives)]
    follow(page, "#sex=Male&role=Husband&degree=no&age=30?fixed=age")
    assert advice(page)[0].startswith("role: Wife") and "implausible" in page.inner_text("#changes")


def test_a_typed_case_survives_a_suggestion_and_a_row_and_its_changes_are_marked(
    show, loans, both_browsers
):
    page = show(LOANS, loans)
    follow(page, REFUSED)
    page.get_by_text("Try it").first.click()
    assert texts(page, ".input.changed .name") == ["income"]
    assert "Was 25" in control(page, "income").inner_text()
    page.get_by_label("Rows to step through").select_option(index=1)
    page.get_by_text("Back to the case that you entered").click()
    assert page.evaluate("location.hash") == REFUSED and not page.locator(".changed, .back").count()


def test_the_form_has_labels_units_ranges_and_codes_and_doubts_odd_numbers(show, both_browsers):
    page = show(
        mofn.loads("""
        input urea [label="Blood urea", unit="mmol/L", min=0, max=100, missing={-9}]
        input income at {15: 0.5}, bread: 0.5 [blank=no]
        h <-> 2 of {urea>7, income>=15, bread}""")
    )
    assert "states no probabilities for Blood urea" in page.inner_text("#notices")
    urea, income = control(page, "Blood urea"), control(page, "income")
    assert "(mmol/L)" in urea.inner_text()
    for text, words in {"7": "7 or less", "7.01": "above 7", "101": "from 0 to 100"}.items():
        urea.get_by_role("textbox").fill(text)
        assert words in urea.inner_text()
    urea.get_by_role("textbox").fill("-9.0")
    assert urea.get_by_role("radio", name="unknown").is_checked()
    assert income.get_by_role("textbox").get_attribute("inputmode") == "decimal"
    for text, words in {"52000": "Check this", "-5": "Check this", "52%": "read as 0.52"}.items():
        income.get_by_role("textbox").fill(text)
        assert words in income.inner_text()
    follow(page, "#urea=7&income=52&bread=NA")
    assert "Check this" not in page.inner_text("#facts") and "3 of 3" in page.inner_text("#method")
    assert "Blood urea: 8 mmol/L, instead of 7 mmol/L" in page.inner_text("#changes")


def test_the_page_obeys_the_threshold_and_its_slider_gives_what_score_gives(
    show, loans, both_browsers
):
    members = "income>=30, employed, homeowner, guarantor, ~defaulted"
    rules = f"output approve in {{no, yes}}\n0.8: approve=yes <-> 3 of {{{members}}}\n"
    page = show(mofn.loads(rules + "decide approve=yes at 0.2"), loans, by="student")
    assert page.inner_text("#purpose") == (
        "This page decides whether approve is “no” or “yes”, from 5 facts, by 1 rule. "
        "It says “yes” from a probability of 20%."
    )
    follow(page, "#income=20&employed=yes&homeowner=no&guarantor=no&defaulted=yes")
    assert page.inner_text("#now") == "approve: yes (23.1%)"
    for _ in range(2):
        page.get_by_label("Threshold").press("ArrowRight")
    moved = mofn.score(mofn.loads(rules + page.inner_text(".threshold code")), loans)
    shares = [f"{share:.0%}" for share in (moved.sensitivity, moved.precision, moved.specificity)]
    assert texts(page, ".threshold .number") == shares and page.inner_text("#answer") == "yes"
    score = mofn.score(mofn.loads(rules + "decide approve=yes at 0.2"), loans, by="student")
    low, high = score.intervals["log_loss"]
    assert f"{low:.3f} to {high:.3f}" in page.inner_text("[data-figure=log_loss]")
    subgroups = page.inner_text("[aria-label=Subgroups]")
    assert all(f"{own.precision:.1%}" in subgroups for own in score.by.values()) and score.by


def test_met_means_that_the_count_is_reached_whichever_class_wins(show):
    page = show(
        mofn.loads("output o in {x, y, z}\n1: o=x <-> a & b\n3: o=y <-> c\n2: o=z <-> false")
    )
    follow(page, "#a=yes&b=no&c=no")
    assert page.inner_text("#answer") == "x" and texts(page, "#cards .met h3") == []
    assert "when no other outcome scores above −1" in page.inner_text("#cards")


def test_the_card_gives_a_range_of_totals_and_a_conjunction_as_one_item(show):
    page = show(mofn.loads("input r in {a < b < c}\n1: h <-> 4 of {3*(p & r>=b), 2*r<=b, q}"))
    assert texts(page, "#cards .words") == ["p and r is at least b", "r is at most b", "q"]
    follow(page, "#p=yes&r=b")
    assert texts(page, "#scorecards tfoot td") == ["5 to 6"]
    assert texts(page, "#cards .tally") == ["Now: count 5 to 6, needs 4"]
    assert "With 1 item unknown" in page.inner_text("#scorecards")


def test_a_link_is_strong_when_its_source_holds_and_a_ruleless_class_fades_nothing(show):
    page = show(mofn.loads("output o in {x, y}\n1: o=y <-> a & ~b"))
    opacities = "paths => paths.map((path) => +path.getAttribute('opacity'))"
    follow(page, "#a=no&b=yes")
    page.locator(".node", has_text="o is x").click()
    weak, strong = page.locator("#drawing path").evaluate_all(opacities)
    assert 0.1 < weak < 0.3 and strong > 0.9


def test_on_a_phone_a_wide_card_says_that_it_scrolls(show):
    rules = "".join(f"1: o=class{n} <-> a{n} & b\n" for n in range(8))
    page = show(
        mofn.loads(f"output o in {{{', '.join(f'class{n}' for n in range(8))}}}\n{rules}"),
        device="phone",
    )
    page.wait_for_selector("#scorecard .sideways")


def printed(page, paper):
    """The text of each sheet."""
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    done = subprocess.run(
        ["pdftotext", "-layout", "-", "-"],
        input=page.pdf(format=paper),
        capture_output=True,
        check=True,
    )
    return [" ".join(sheet.split()) for sheet in done.stdout.decode().split("\f")[:-1]]


def long_card(inputs):
    members = ", ".join(f"x{i}>={cut}" for i in range(inputs) for cut in (1, 2, 3))
    kb = mofn.loads(f"0.4: risk <-> {inputs} of {{{members}}}\ndecide risk at 0.2")
    score = Score(90, 90, 1, auc=0.8, measured_on="rows set aside", intervals={"auc": (0.7, 0.9)})
    return mofn.KnowledgeBase(with_summary([], kb.statements, score))


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_the_card_prints_alone_on_one_sheet_to_sign(show, paper):
    page = show(long_card(11), title="Spine rule")
    follow(page, "#" + "&".join(f"x{i}={i % 4}" for i in range(11)))
    page.evaluate("window.print = () => {}")
    page.get_by_text("Print the card alone").click()
    [sheet] = printed(page, paper)
    for words in ("Spine rule", "probability of 20%", "0.700 to 0.900", "Approved by"):
        assert words in sheet
    marked = map(int, re.findall(r"✓\s*(\d+)", sheet))
    assert sum(marked) == int(re.search(r"Total for this case\s+(\d+)", sheet)[1]) == 15
    assert "Graph" not in sheet and page.locator("#graph").is_visible()


@pytest.mark.parametrize("paper", ["A4", "Letter"])
@pytest.mark.slow
def test_print_splits_no_item_repeats_no_total_and_leaves_nothing_out_silently(show, paper):
    page = show(long_card(30))
    follow(page, "#" + "&".join(f"x{i}=1" for i in range(30)))
    sheets = printed(page, paper)
    assert all(sheet.count("below 1") == sheet.count("3 or more") for sheet in sheets[1:])
    assert "".join(sheets).count("Total for this case") == 1
    assert "".join(sheets).count("x29 is at least 3") >= 1
    page.fill("#find-rule", "nothing")
    assert "Only the 0 of 1" in "".join(printed(page, paper))


@pytest.mark.parametrize(
    ("head", "decision", "needs"),
    [("y=yes", "y=yes at 0.15", 1), ("y=yes", "y=no at 0.2", 4), ("h", "h at 0.15", 1)],
)
def test_a_threshold_gives_the_rules_and_the_card_one_count(
    show, both_browsers, head, decision, needs
):
    output = "output y in {no, yes}\n" if "=" in head else ""
    kb = mofn.loads(f"{output}1: {head} <-> 3 of {{2*a, b, c}}  [support=0.4]\ndecide {decision}")
    page = show(kb)
    assert "support" not in page.inner_text("#cards")  # it is that of the count 3
    rows = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 1, 1], "c": [0, 0, 0, 1]})  # 0, 1, 3, 4
    page = show(kb, rows)
    follow(page, "#a=no&b=yes&c=no")
    card = page.locator("#cards .card").first
    assert f"count 1, needs {needs}" in card.inner_text()
    assert ("met" in card.get_attribute("class")) == (needs == 1)
    assert f"support {75 if needs == 1 else 25}%" in card.inner_text()
    assert f"total is at least {needs}" in page.inner_text("#scorecards")


def test_a_long_card_of_conditions_prints_on_one_sheet_and_adds_up(show):
    def body(first):
        return ", ".join(f"2*(x{i} & x{(i + 1) % 36})" for i in range(first, 36, 3))

    rules = "\n".join(f"1: y={value} <-> 5 of {{{body(i)}}}" for i, value in enumerate("abc"))
    page = show(mofn.loads("output y in {a, b, c}\n" + rules))
    follow(page, "#" + "&".join(f"x{i}={int(i < 8)}" for i in range(36)))
    page.evaluate("document.body.classList.add('card-only')")
    [sheet] = printed(page, "Letter")
    assert sheet.count("✓") == 7 and "Total for this case 6 4 4" in sheet
    assert "total less its offset, times its factor" in sheet
