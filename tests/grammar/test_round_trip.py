import random

import numpy as np
import pytest

import mofn
from mofn.grammar.linking import parse_file
from mofn.kb.formula import Literal, connect, threshold

import reference


def test_random_bases_read_back_exactly():
    for seed in range(300):
        kb = reference.random_base(seed, constraints=True, awkward=seed % 2, depth=3)
        text = mofn.dumps(kb)
        assert mofn.loads(text) == kb
        assert mofn.dumps(mofn.loads(text)) == text


def test_any_text_can_be_a_name_a_value_or_a_note():
    rng = random.Random(0)
    pieces = [
        *"ab1e_.-+?/%'\"\\ \n\r\t\0#=<>~*,{}é\u0301ſı¬→≥\u2028\ufeff\ud800😀",
        "not",
        "of",
        "in",
    ]
    for _ in range(600):
        name, value = ("".join(rng.choices(pieces, k=rng.randint(0, 3))) for _ in range(2))
        category = mofn.Category(name, {value: 0.5, "zzz": None})
        body = threshold(1, [Literal(category.atoms[0], False), Literal("x")], [2, 1])
        kb = mofn.KnowledgeBase([category, mofn.Rule("h", body, notes={name: value})])
        assert mofn.loads(mofn.dumps(kb).encode().decode()) == kb
        kb = mofn.KnowledgeBase([mofn.Rule(name, threshold(1, [Literal(name + "z")]), 1)])
        assert mofn.loads(mofn.dumps(kb)) == kb


def test_both_ways_of_reading_a_list_agree():
    rng = random.Random(0)
    members = [
        "a",
        "~b",
        "2*c",
        "10*~d",
        "p-36=t",
        "age>=45",
        "~age>=45.0",
        "age>=-2.5",
        "x.y?",
        "2x",
        "true",
        "not_a",
        "~False",
    ]
    members += ["not a", "0*a", "p-36=u", "age>=7", "a=", "a b", "", "of", "Not-x", "7", "a->b"]
    declarations = "input p-36 in {t, g}, age at {45, -2.5}\n"

    def outcome(text, fast):
        try:
            return parse_file(text, "<text>", fast=fast)
        except mofn.ParseError as error:
            return str(error)

    outcomes = []
    for _ in range(500):
        chosen = rng.choice([",", ", ", " ,", ",\n  "]).join(rng.choices(members, k=3))
        text = f"{declarations}h <-> 2 of {{{chosen}}}"
        outcomes.append(outcome(text, fast=True))
        assert outcomes[-1] == outcome(text, fast=False)
    assert 100 < sum(isinstance(found, str) for found in outcomes) < 450


def test_numbers_are_exact():
    kb = mofn.KnowledgeBase(
        [
            mofn.YesNo("a", 1 / 3),
            mofn.Number("n", {np.float64(0.1 + 0.2): 2.0**-784, -1e22: 1}),
            mofn.Rule("h", Literal("a"), np.float32(0.1), notes={"p": np.float64(1e-30), "n": 3}),
        ]
    )
    assert mofn.loads(mofn.dumps(kb)) == kb


def test_order_comments_and_blank_lines_survive():
    text = """format 1
# Above.
2.5: h <-> 2 of {z, 2*~a, m}  [fidelity=0.97, exact=true, by="1"]  # Beside.

#### Ruler
input z: 0.2  # Its prior.
prefer -1.5: z -> a -> m
require (z -> a) <-> ~(m | z & a)
"""
    assert mofn.dumps(mofn.loads(text)) == text


def test_a_comment_inside_brackets_moves_above_its_rule():
    kb = mofn.loads("h <-> 1 of {a,  # first\n  b}")
    assert mofn.dumps(kb) == "format 1\n# first\nh <-> 1 of {a, b}\n"


@pytest.mark.parametrize("join", [lambda m: threshold(3, m), lambda m: connect("&", m)])
def test_long_bodies_and_declarations_are_wrapped(join):
    names = [f"pixel{i}" for i in range(200)]
    rule = mofn.Rule("h", join([Literal(name) for name in names]))
    kb = mofn.KnowledgeBase([rule, *map(mofn.YesNo, names), mofn.Category("c", names)])
    lines = mofn.dumps(kb).splitlines()
    assert max(map(len, lines)) <= 102
    assert len(lines) < 80
    assert mofn.loads(mofn.dumps(kb)) == kb


def test_a_reloaded_base_gives_the_same_answer_on_every_row(tmp_path):
    for seed in range(10):
        kb = reference.random_base(seed, awkward=True)
        mofn.save(kb, tmp_path / "base.rules")
        rows = [reference.random_evidence(row, kb, known=0.9) for row in range(20)]
        again = mofn.load(tmp_path / "base.rules")
        assert mofn.infer_table(again, rows).equals(mofn.infer_table(kb, rows))


def test_a_long_count_with_nested_members_has_one_a_line():
    members = ["2*insured", "employed & ~student", "3*(2 of {homeowner, guarantor, saver})"] * 2
    lines = ["3.0: h <-> 4 of {", *(f"    {member}," for member in members), "}  [n=1]  # why"]
    kb = mofn.loads(f"3: h <-> 4 of {{{', '.join(members)}}} [n=1] # why")
    assert mofn.dumps(kb).splitlines()[1:] == lines
    assert mofn.loads(mofn.dumps(kb)) == kb


def test_lines_break_between_members_and_not_inside_them():
    members = [f"(first{n} | second{n} | third{n})" for n in range(12)]
    text = mofn.dumps(mofn.loads("h <-> " + " & ".join(members)))
    assert text.count("\n") > 3 and all(member in text for member in members)
