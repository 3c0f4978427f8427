"""The page in a browser, driven as a person drives it: by mouse, keyboard and touch."""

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


def test_it_opens_with_nothing_set_and_takes_a_case_by_keyboard(show, loans):
    page = show(LOANS, loans)
    assert page.get_by_role("radio", name="unknown", checked=True).count() == 6
    assert_decides(page, {})
    page.get_by_role("textbox", name="income").focus()
    keys = ["5", "2", "Tab", "ArrowRight", "ArrowRight", *["Tab"] * 6, "ArrowRight"]
    for key in [*keys, "Tab", "Tab", "ArrowRight"]:
        page.keyboard.press(key)
    assert_decides(page, {"income": 52, "employed": True, "student": False, "defaulted": False})
    assert "4 of 6 facts known" in page.inner_text("#method")


@pytest.mark.usefixtures("only_chromium")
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


@pytest.mark.usefixtures("only_chromium")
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


def test_back_and_a_copied_link_bring_back_the_controls_and_the_decision(show, loans, tmp_path):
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
    follow(page, "#incme=25")
    assert "names incme" in page.inner_text("#link-note")


def test_a_refusal_says_what_was_missing_and_what_would_change_it(show):
    page = show(LOANS)
    follow(page, REFUSED)
    missing = ["approve is yes (count 1, needs 2)", "solvent (count 1, needs 2)"]
    missing += ["income is at least 30 ", "secured (count 0, needs 2)", "homeowner "]
    assert texts(page, "#steps .words")[:5] == missing
    page.locator(".node", has_text="approve is no").press("Enter")
    assert texts(page, "#picked .words")[:5] == missing
    assert texts(page, "#cards .tally")[0] == "Now: count 1, needs 2"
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
    found = {"type = 1": [1], "TYPE is 1": [1], "legs ≥ 3": [3], "type = 4": [], "tail": [1, 3, 10]}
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


def test_a_rule_is_drawn_on_the_pixel_grid_and_drawing_sets_the_pixels(show):
    page = show(PIXELS)
    read = "canvas => [...canvas.getContext('2d').getImageData(0, 0, 8, 8).data]"
    colours = np.array(page.locator(".card canvas").evaluate(read)).reshape(8, 8, 4)
    blueness = np.sign(colours[..., 2] - colours[..., 0])
    assert (blueness[1, 2], blueness[7, 7], np.count_nonzero(blueness)) == (1, -1, 2)
    side = page.locator("#pad canvas").bounding_box()["width"] / 8
    page.click("#pad canvas", position={"x": 2.5 * side, "y": 1.5 * side})
    assert page.inner_text("#now") == "h: yes (100%)"


@pytest.mark.usefixtures("only_chromium")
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
        request.getfixturevalue("only_chromium")
        request.addfinalizer(lambda: page.set_viewport_size({"width": 1280, "height": 800}))
        request.addfinalizer(lambda: page.emulate_media(media="screen"))
        follow(page, f"#{stem}3=yes")
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 688, "height": 1000})  # A4, less its margins
        assert f"{stem}3: yes" in page.inner_text("#facts")
    assert len(set(texts(page, ".node .name"))) == 28
    assert page.evaluate(CLIPPED, ".node, #graph .scrolling, .member") == []


def test_the_focus_stays_on_clear_all(show):
    page = show(LOANS)
    follow(page, REFUSED)
    page.get_by_text("Clear all").press("Enter")
    assert_decides(page, {})
    assert page.evaluate("document.activeElement.textContent") == "Clear all"


@pytest.mark.parametrize(("device", "scheme"), [("laptop", "dark"), ("phone", "light")])
def test_axe_finds_no_fault_and_nothing_is_wider_than_the_window(show, loans, device, scheme):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    page = show(LOANS, loans, device=device)
    page.emulate_media(color_scheme=scheme)
    follow(page, "#income=25&employed=70&student=yes&defaulted=no?row=1")
    options = {"resultTypes": ["violations"], "rules": {"target-size": {"enabled": True}}}
    found = axe.run(page, options=options)
    assert found.violations_count == 0, found.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_names_stay_text(show):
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
    assert show(mofn.KnowledgeBase()).inner_text("#size") == "0 rules."
