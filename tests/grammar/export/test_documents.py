"""The exports that people read."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import mofn
from mofn.grammar.export.text import readable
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
    assert "- season: one of winter (25%), anything else (75%)" in text


def test_english_names_the_value_that_has_no_rule_and_rounds_no_prior_to_certainty():
    kb = mofn.loads("input a: 0.99999, b: 0.12345\noutput o in {x, y}\n1: o=y <-> a & b")
    text = mofn.export(kb, "english")
    assert "Where no rule is met, that is x." in text
    assert "yes (99.999%)" in text and "yes (12.3%)" in text


def test_english_gives_competing_rules_as_scores():
    kb = mofn.loads("output o in {x, y, z}\n0.5: o=x <-> -3 of {2*a, b}\n3: o=y <-> a & c")
    text = mofn.export(kb, "english")
    assert "starts from the score 1.75, and gains 0.5 for each of these that holds:\n\n- a" in text
    assert "starts from the score -4.5, and gains 3 " in text
    assert "The score of z is always 0." in text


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
