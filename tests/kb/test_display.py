from xml.etree import ElementTree

import mofn
from mofn.kb.formula import Literal

NAME = '<img src="x"> & $y$'


def rows(page):
    return [["".join(cell.itertext()) for cell in row] for row in page.iterfind(".//tbody/tr")]


def parsed(thing):
    return ElementTree.fromstring(thing._repr_html_())


def test_a_base_shows_its_size_its_rules_and_its_constraints():
    page = parsed(mofn.loads("2: h <-> 2 of {a, b, c} [fidelity=0.9]\ng <- h\nprefer 1.5: a | b"))
    assert page.findtext("p") == "3 inputs, 2 rules, 4 literals, 1 constraint"
    assert rows(page) == [
        ["2.0: h <->", "2 of {a, b, c}", "fidelity=0.9"],
        ["g <-", "h", ""],
        ["prefer 1.5:", "a | b", ""],
    ]


def test_a_result_shows_the_conclusions_first_and_how_it_was_obtained(flu):
    page = parsed(mofn.infer(flu, {"cough": True}, "layered"))
    assert page.findtext("p").startswith("layered, approximate")
    assert rows(page)[0][:2] == ["flu", "0.104342"]
    assert [row[0] for row in rows(page)[3:5]] == ["season=winter", "season=other"]


def test_a_sampled_result_shows_its_standard_errors(flu):
    assert "±" in rows(parsed(mofn.infer(flu, method="sample")))[0][1]


def test_names_stay_text():
    kb = mofn.KnowledgeBase([mofn.Rule("h", Literal(NAME), notes={NAME: NAME})])
    for thing in (kb, kb.rules[0], mofn.infer(kb)):
        page = parsed(thing)
        assert page.find(".//img") is None and "<img src" in "".join(page.itertext())


def test_a_large_base_is_cut_short():
    body = f"9 of {{{', '.join(f'x{i}' for i in range(500))}}}"
    kb = mofn.loads("\n".join(f"h{i} <-> {body}" for i in range(100)))
    assert len(kb._repr_html_()) < 30_000
    assert parsed(kb).findall("p")[-1].text == "... and 70 more"
    assert parsed(mofn.infer(kb)).findall("p")[-1].text == "... and 570 more"
