"""The formats that load back."""

import csv
import io
import json
import re

import pytest

import mofn
from mofn.grammar.export.text import guard_cell, unguard_cell
from mofn.grammar.formats import WRITERS
from mofn.kb.formula import Literal

from reference import random_base

SAVED = ["rules", "json", "csv"]


@pytest.fixture
def imported(tmp_path):
    def from_text(text, suffix):
        path = tmp_path / f"base.{suffix}"
        path.write_text(text, encoding="utf-8")
        return mofn.import_rules(path)

    return from_text


@pytest.fixture(scope="module")
def language(root):
    return mofn.load(root / "tests" / "fixtures" / "language-1.rules")


@pytest.mark.parametrize("format", SAVED)
def test_random_bases_come_back_the_same(format, imported):
    for seed in range(60):
        kb = random_base(seed, awkward=True, constraints=True)
        assert imported(mofn.export(kb, format), format) == kb, seed


@pytest.mark.parametrize("format", SAVED)
def test_the_frozen_samples_still_load_and_are_still_written(format, root, language):
    path = root / "tests" / "fixtures" / f"language-1.{format}"
    assert mofn.dumps(mofn.import_rules(path)) == mofn.dumps(language)
    respelled = re.sub(r'~("+petal[^>]*)>=', r"\1<", path.read_text(encoding="utf-8"))
    assert mofn.export(language, format) == respelled


def test_load_and_loads_take_json(root, language):
    path = root / "tests" / "fixtures" / "language-1.json"
    assert mofn.load(path) == mofn.loads(path.read_text(encoding="utf-8")) == language


def test_json_cannot_end_a_script_element():
    kb = mofn.KnowledgeBase([mofn.YesNo("</script><!--\u2028\ud800")])
    text = mofn.export(kb, "json")
    assert "</" not in text and "<!" not in text and text.isascii()
    assert mofn.loads(text) == kb


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 4}, "reads JSON versions 1 to 3, not 4"),
        ({"format": "other"}, "not a base"),
        ({"statements": None}, "statements must be a list"),
        ({"statements": [{"type": "fact"}]}, r"statements\[0\]: 'fact' is not a type"),
        ({"statements": [{"type": "yes/no", "name": "a", "priors": 1}]}, "has no 'priors'"),
        ({"statements": [{"type": "category", "name": "a", "values": ["x", "x"]}]}, "twice"),
        ({"statements": [{"type": "require", "body": {"xor": ["a"]}}]}, "not a formula"),
        ({"statements": [{"type": "require", "body": {"iff": ["a"]}}]}, "takes two"),
        ({"statements": [{"type": "prefer", "body": "a"}]}, "finite number"),
    ],
)
def test_json_that_is_not_a_base_is_refused(change, message):
    with pytest.raises(mofn.MofnError, match=message):
        mofn.loads(json.dumps({"format": "mofn-rules", "version": 1, "statements": []} | change))


def test_no_cell_of_the_csv_is_a_formula(imported):
    names = ["=1+1", "+x", "-x", "@x", "\t=x"]
    kb = mofn.KnowledgeBase(
        [
            *(mofn.YesNo(name, comment=name) for name in names),
            *(mofn.Rule(f"{name}!", Literal(name), notes={name: name}) for name in names),
            *mofn.loads("h <-> -1 of {a}").rules,
        ]
    )
    text = mofn.export(kb, "csv")
    assert not [c for row in csv.reader(io.StringIO(text)) for c in row if c[:1] in set("=+-@\t")]
    assert imported(text, "csv") == kb


@pytest.mark.parametrize("text", ["=x", "'=x", "''=x", "'", "", " =x", "-1", "'-1", "-1+1", "x"])
def test_a_guarded_cell_comes_back(text):
    assert unguard_cell(guard_cell(text)) == text


def test_csv_comes_back_as_a_european_spreadsheet_saves_it(imported):
    text = (
        "My rules;;;\n\nKind;Name;Arrow;Body;Number;[fidelity];[ok];\n"
        "input;a;;;0,25\n;;;\nRule;h;<->;2 of {a, b};1,5;0,9;TRUE;\n"
    )
    expected = "input a: 0.25\n1.5: h <-> 2 of {a, b} [fidelity=0.9, ok=true]"
    assert imported(text, "csv") == mofn.loads(expected)


def test_the_columns_of_csv_may_come_in_any_order(imported):
    assert imported("name,number,body,arrow,kind\na,0.2,,,input\n", "csv").inputs == ("a",)


def test_json_may_write_whole_numbers_with_a_point():
    kb = mofn.loads("h <-> 2 of {3*a, b}")
    text = mofn.export(kb, "json").replace('"m": 2', '"m": 2.0').replace("[3, 1]", "[3.0, 1]")
    assert "2.0" in text and "3.0" in text and mofn.loads(text) == kb


def test_a_very_long_rule_comes_back_from_csv(imported):
    kb = mofn.loads(f"h <-> 9 of {{{', '.join(f'input_{i}' for i in range(12_000))}}}")
    assert imported(mofn.export(kb, "csv"), "csv") == kb


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("fact,a", "row 2: The kind is 'fact'"),
        ("require,,,a,3", "row 2: A row of the kind require has no number"),
        ("rule,h,<->,2 of {a, b, c, d}", "row 2: A cell stands under no column"),
        ("input,a\nrule,h,<->,a &", r"base\.csv:3:"),
    ],
)
def test_a_bad_row_of_csv_is_named(imported, rows, message):
    with pytest.raises(mofn.MofnError, match=message):
        imported(f"kind,name,arrow,body,number\n{rows}\n", "csv")


def test_a_table_of_examples_is_not_taken_for_rules(imported):
    with pytest.raises(mofn.MofnError, match="use mofn learn"):
        imported("kind,legs\ncat,4\n", "csv")


@pytest.mark.parametrize("format", [format for format in WRITERS if format != "sql"])
def test_an_empty_base_can_be_exported(format):
    assert mofn.export(mofn.KnowledgeBase(), format).endswith("\n")


def test_a_wrong_format_or_option_is_refused(flu):
    with pytest.raises(mofn.MofnError, match="Did you mean 'problog'"):
        mofn.export(flu, "prolog")
    with pytest.raises(mofn.MofnError, match="table is for sql"):
        mofn.export(flu, "dot", table="t")
    with pytest.raises(mofn.MofnError, match="Expected a base"):
        mofn.export("flu.rules", "dot")


@pytest.mark.parametrize("row", ["rule,h,<->,a,#DIV/0!", "rule,#NAME?,<->,a,", "require,,,a # b,"])
def test_a_spreadsheet_error_does_not_turn_a_statement_into_a_comment(row, imported):
    with pytest.raises(mofn.MofnError, match=r"row 2: .* only a comment may hold a #"):
        imported(f"kind,name,arrow,body,number\n{row}\n", "csv")
