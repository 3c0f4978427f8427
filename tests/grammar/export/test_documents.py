"""The exports that people read."""

import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import mofn
from mofn.grammar.export.text import readable
from mofn.grammar.formats import WRITERS
from mofn.kb.formula import Literal, threshold

from reference import AWKWARD_NAMES, random_base

MARKUP = ["*a*", "_a_", "a_b", "`x`", "1. x", "- x", "+ x", "# x", "&amp;", "\\N", "<b>", "~~x~~"]
NAMES = [*AWKWARD_NAMES, *MARKUP, "", "a--b", "x\\", "\\input{x}", "^^41", "¿Łódź?"]
EVERY_NAME = mofn.KnowledgeBase([mofn.Rule("h", threshold(2, map(Literal, NAMES)))])


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def test_english_reads_as_sentences_and_lists():
    kb = mofn.loads(
        "input age at {45: 0.4}, season in {winter: 0.25, *}\n"
        "2: flu <-> 2 of {2*fever, age<45, ~(season=winter | jab)}\n"
        "ill <- flu\nrequire jab -> ~flu"
    )
    text = mofn.export(kb, "english")
    assert text.startswith(
        "## Rules\n\n"
        "**flu** (confidence 2), when at least 2 of these hold:\n\n"
        "- fever (counts twice)\n- age is below 45\n- none of these holds:\n"
        "  - season is winter\n  - jab\n\n"
        "**ill**, whenever flu.\n"
    )
    assert "It must be that if jab, then not flu." in text
    assert "- season: one of winter (25%), anything else\n" in text


def test_english_names_the_value_that_has_no_rule_and_rounds_no_prior_to_certainty():
    kb = mofn.loads("input a: 0.99999, b: 0.12345\noutput o in {x, y}\n1: o=y <-> a & b")
    text = mofn.export(kb, "english")
    assert "Where no rule is met, the likeliest is x." in text
    assert "yes (99.999%)" in text and "yes (12.3%)" in text


def test_english_gives_competing_rules_as_scores():
    kb = mofn.loads("output o in {x, y, z}\n0.5: o=x <-> -3 of {2*a, b}\n3: o=y <-> a & c")
    text = mofn.export(kb, "english")
    assert "has the score 0.5 × (count + 3.5). These count:\n\n- a" in text
    assert "has the score 3 × (count - 1.5)." in text
    assert "The score of z is always 0." in text


def test_english_has_labels_units_and_what_the_inputs_declare():
    kb = mofn.loads("""
        input urea [label="Blood urea", unit="mmol/L", min=0, max=100, missing={-9}]
        input age [fixed], bread [blank=no], rating in {poor < fair < good}, job in {a, b, c}
        output site in {home < ward < icu}
        2: site <-> {ward: 2, icu: 3} of {urea>7, age<=60 & bread, rating<=fair, job=a | job=b}
        decide site>=ward at 0.1""")
    lines = mofn.export(kb, "english").splitlines()
    assert lines[2:8] == [
        "**site** (confidence 2) is home for a count below 2, ward from 2, icu from 3. "
        "These count:",
        "",
        "- Blood urea is above 7 mmol/L",
        "- age is at most 60 and bread",
        "- rating is at most fair",
        "- job is a or b",
    ]
    assert lines[lines.index("## Decisions") + 2] == (  # a count of 1 gives sigmoid(-1), or 27%
        "**site**: The outcome is home for a count below 1, ward from 1, icu from 3. "
        'The decision is "site is at least ward" from a probability of 10% up.'
    )
    assert lines[-5:-1] == [
        "- Blood urea (urea): a number, above 7 mmol/L; valid from 0 to 100; -9 stands for a blank",
        "- age: a number, above 60; it cannot be changed",
        "- bread: yes or no; a blank is a no",
        "- rating: from low to high, poor, fair, good",
    ]


def test_a_negation_on_one_line_cannot_be_misread():
    text = mofn.export(mofn.loads("h <-> 1 of {a | ~b | c, a & ~c}"), "english")
    assert "- a or c or not b\n- a and not c\n" in text


def test_english_keeps_each_comment_beside_its_statement():
    kb = mofn.loads(
        "# Title\n#   a | `table```\n\n# Since *2019*\nh <-> a  # why\ninput a  # asked\n# The end"
    )
    text = mofn.export(kb, "english")
    assert text.startswith("````text\nTitle\n  a | `table```\n````\n\n## Rules")
    assert "> Since \\*2019\\*\n> why\n\n**h**, when a." in text
    assert text.endswith("- a: yes or no. asked\n\n> The end\n")


@pytest.mark.parametrize("format", ["english", "scorecard", "latex", "dot", "rules", "csv"])
def test_no_text_shows_a_prior_that_the_file_does_not_state(format):
    kb = mofn.loads("input c in {x, y}, n at {1}\nh <-> a & c=x & n>=1\nprofile 1 {}")
    assert not re.search(
        r"50|0\.5", mofn.export(kb, format).replace("0.5ex", "").replace("#2563b0", "")
    )


def test_english_sums_up_the_profiles_in_one_paragraph():
    profiles = "".join(
        f"profile {0.05 - 0.002 * (i - 9.5):.3f} {{a: {0.9 - i / 25:.2f}}}\n" for i in range(20)
    )
    [paragraph] = (
        mofn.export(mofn.loads("h <-> a\n" + profiles), "english")
        .split("## Profiles")[1]
        .split("\n")[2:-1]
    )
    assert "20 profiles over 1 input" in paragraph
    assert "with 6.9% of the cases, stands out by: a." in paragraph


@pytest.mark.parametrize("format", WRITERS)
def test_any_export_can_leave_the_profiles_out(format):
    rules = "input a: 0.3\ninput b{}\nh <-> a & b\n"
    kb = mofn.loads(rules.format("") + "profile 0.5 {a: 0.1, b: 1}\nprofile 0.5 {a: 0.5, b: 0.5}")
    plain = mofn.loads(rules.format(": 0.75"))
    assert mofn.export(kb, format, profiles=False) == mofn.export(plain, format)


@pytest.mark.parametrize("format", ["english", "scorecard"])
def test_a_class_that_cannot_win_is_said_so(format):
    kb = mofn.loads("output o in {x, y, z}\n1: o=x <-> a\n1: o=z <-> 3 of {a, b}")
    text = mofn.export(kb, format)
    assert "The outcome is never z" in text and text.count("never") == 1


@pytest.mark.parametrize("format", WRITERS)
def test_every_export_says_that_probabilities_are_reweighted(format):
    text = mofn.export(mofn.loads("1: h <-> a & b [class_weight=balanced]"), format)
    assert ("class_weight" if format in ("rules", "json", "csv") else "are reweighted") in text


def test_names_stay_text_in_markdown():
    page = MarkdownIt().enable("strikethrough").render(mofn.export(EVERY_NAME, "english"))
    items = ElementTree.fromstring(f"<page>{page}</page>").find("ul")
    assert [(item.text, len(item)) for item in items] == [(readable(name), 0) for name in NAMES]


def drawn(kb):
    text = mofn.export(kb, "dot").encode()
    done = subprocess.run(["dot", "-Tjson"], input=text, capture_output=True, check=True)
    graph = json.loads(done.stdout)
    titles = {
        node["_gvid"]: next(step["text"] for step in node["_ldraw_"] if step["op"] == "T")
        for node in graph["objects"]
        if "nodes" not in node and "_ldraw_" in node
    }
    return {(titles[e["tail"]], titles[e["head"]], e.get("style")) for e in graph.get("edges", [])}


@needs("dot")
def test_graphviz_draws_the_rule_graph(flu):
    assert drawn(flu) == {
        (atom, head, "dashed" if sign < 0 else None)
        for atom, head, sign in flu.graph.edges(data="sign")
    }


@needs("dot")
def test_graphviz_draws_names_as_they_are():
    assert drawn(EVERY_NAME) == {(readable(name), "h", None) for name in NAMES}
    assert drawn(mofn.loads(f"h <-> {'x' * 2500}")) == {("x" * 2500, "h", None)}


@needs("dot")
def test_graphviz_takes_the_whole_language():
    texts = (mofn.export(random_base(s, awkward=True, constraints=True), "dot") for s in range(20))
    done = subprocess.run(["dot", "-Tplain"], input="".join(texts).encode(), capture_output=True)
    assert (done.returncode, done.stdout.count(b"\nstop\n")) == (0, 20)


@needs("pdflatex")
def test_latex_typesets_the_whole_language_and_any_name(tmp_path):
    latin = "".join(map(chr, range(0x20, 0x180)))
    bases = [random_base(seed, awkward=True, constraints=True) for seed in range(20)]
    bases += (random_base(seed, format3=True, ordered=True, decide=True) for seed in range(5))
    bases.append(mofn.KnowledgeBase([mofn.YesNo(latin)]))
    opening, mark, body = mofn.export(EVERY_NAME, "latex").partition("\\begingroup")
    for kb in bases:
        opening += mark + mofn.export(kb, "latex").partition(mark)[2].replace("\\end{document}", "")
    (tmp_path / "rules.tex").write_text(opening + mark + body, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "rules.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout[-800:]
    assert b"Missing character" not in (tmp_path / "rules.log").read_bytes()


def test_latex_uses_the_signs_of_logic(flu):
    text = " ".join(mofn.export(flu, "latex").split())
    exposed = r"\textsf{season} {=} \textsf{winter} \land \lnot \textsf{vaccinated}$"
    assert rf"$\textsf{{exposed}} \leftrightarrow {exposed}" in text


def test_latex_tells_names_from_the_words_and_signs_of_the_language():
    kb = mofn.loads('input at at {-5, 1e-7}, in in {a-b, *}\nh <- 1 of {2*at<-5, in=*, "x & y"}')
    text = " ".join(mofn.export(kb, "latex").replace(r"\;\allowbreak", "").split())
    assert r"$\textsf{at} \text{ at } \{ -5 , 1 \times 10^{-7} \}$" in text
    assert r"$\textsf{in} \in \{ \textsf{a-b} , \textsf{*} \}$" in text
    assert r"\leftarrow 1 \text{ of } \{ 2 \cdot \textsf{at} {<} -5 ," in text
    assert r"\textsf{x \& y}" in text


@pytest.mark.parametrize(
    ("member", "words"),
    [
        ("age<45", "age is below 45"),
        ("~age>=45", "age is below 45 or missing"),
        ("age>=30 & age<45", "age is at least 30 and below 45"),
        ("age<30 & fit", "age is below 30 and fit"),
        ("~age>=45 | age!=?", "(age is below 45 or missing) or is not missing"),
        ("job!=clerk | job=?", "job is not clerk or is missing"),
        ("~fit & ~rich & young", "young and not fit and not rich"),
    ],
)
def test_english_says_a_member_as_a_person_would(member, words):
    kb = mofn.loads(
        f"input age at {{30, 45, ?}}, job in {{clerk, *, ?}}\nh <-> 1 of {{{member}, z}}"
    )
    assert f"\n- {words}\n" in mofn.export(kb, "english")


def test_english_names_what_each_decision_is_about():
    text = mofn.export(mofn.loads("2: h <-> 2 of {a, b, c}\ndecide h at 0.1"), "english")
    assert "**h**: The outcome is yes if the count is at least 1." in text


def test_english_does_not_say_that_a_competing_class_wins_from_its_m():
    kb = mofn.loads("output y in {p, q, r}\n1: y=p <-> a\n9: y=q <-> b")
    assert "more likely than not" not in mofn.export(kb, "english")
