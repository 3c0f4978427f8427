import pickle
import random
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest

import mofn

import reference

DECLARED = "input age at {45, -5}, colour in {red, *}\n"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("h <-> not a and order or NOT c", "h <-> ~a & order | ~c"),
        ("h ↔ ¬a ∧ b ∨ c → d", "h <-> ((~a & b) | c) -> d"),
        ("h<-a->b->c", "h <- a -> (b -> c)"),
        ("h <-> age<45 & colour!=red & age<-5", "h <-> ~age>=45 & ~colour=red & ~age>=-5"),
        ("h <-> age >= 4.5e1", "h <-> age>=45"),
        ("h <-2 of {a,\n b,\n}", "h <- 2 of {a, b}"),
        ("h <-> (a &\n (b & c))", "h <-> a & b & c"),
        ("output <-> input & ~~True", '"output" <-> "input"'),
    ],
)
def test_accepts_what_people_type(typed, meant):
    assert mofn.loads(DECLARED + typed) == mofn.loads(DECLARED + meant)


@pytest.mark.parametrize("name", ["physician-fee-freeze", "größe", "2x", "E", "bruises?", "हिन्दी"])
def test_everyday_names_need_no_quotes(name):
    kb = mofn.loads(f"input {name} in {{30-39, -1}}\nh <-> {name}=30-39")
    assert kb.inputs == (f"{name}=30-39", f"{name}=-1")
    assert '"' not in mofn.dumps(kb)


def test_composed_and_decomposed_accents_are_one_name():
    assert mofn.loads(f"h <-> fièvre & {unicodedata.normalize('NFD', 'fièvre')}").inputs == (
        "fièvre",
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_reads_files_however_they_were_saved(tmp_path, encoding, line_end):
    text = "input größe: 0.2\t\n\nh\xa0<-> größe  # café"
    (tmp_path / "f.rules").write_bytes(text.replace("\n", line_end).encode(encoding))
    assert mofn.load(tmp_path / "f.rules") == mofn.loads(text)


def test_an_error_shows_the_file_the_line_and_a_caret(tmp_path):
    path = tmp_path / "bad.rules"
    path.write_text("input a\nh <-> 2 of {a, b; c}\n")
    with pytest.raises(mofn.ParseError) as caught:
        mofn.load(path)
    caught.value.__context__ = None  # once Dask is imported, pickle would take that along
    assert str(pickle.loads(pickle.dumps(caught.value))).splitlines() == [
        f"{path}:2:17: Expected an operator, ',' or '}}', but found ';'.",
        "    h <-> 2 of {a, b; c}",
        "                    ^",
    ]


@pytest.mark.parametrize(
    ("text", "place", "reason"),
    [
        ("h <-> a order", (1, 9), "found 'order'"),
        ("h <-> a <-> b", (1, 9), "parentheses"),
        ("require a <-> b <-> c", (1, 17), "parentheses"),
        ("h <->", (1, 6), "Expected a formula, but the line ends"),
        ("h <-> (a &\nb", (1, 7), "never closed"),
        ("h <-> 1 < 2 < age", (1, 9), "Expected 'of'"),
        ("h <-> age > 5 < 9", (1, 15), "A comparison is a name"),
        ("h <-> “a”", (1, 7), "plain double quotes"),
        ("h <-> 1.5 of {a}", (1, 7), "whole number"),
        ("h <-> 4 of {a, 1.5*b}", (1, 16), "Multiply M and all the weights"),
        ("h <-> 1 of {a, -2*b}", (1, 16), r"as 2\*~a, with M\+2"),
        ("h <-> a & spo2<92%\ng <-> spo2>=92%", (1, 11), "no unit, and no other input"),
        ("h <-> a & job!=clerk", (1, 11), "needs a declaration"),
        ("score <-> a & b\nh <-> score>=2", (2, 7), "'score' is true or false"),
        ('h <-> "a\\q"', (1, 7), "escape"),
        ("\nh <-> 1 of {0*a}", (2, 1), "at least 1"),
        ("0: h <-> a", (1, 1), "above 0"),
        ("1e999: h <-> a", (1, 1), "finite"),
        ("input a: 1.5", (1, 1), "between 0 and 1"),
        ("input c in {x: 0.5, y: 0.2}", (1, 1), "add up to 0.7"),
        ("input c in {x, x}", (1, 1), "twice"),
        ("input n at {1: 0.2, 2: 0.5}", (1, 1), "cannot rise"),
        ("input a\ninput a", (2, 1), "declared twice"),
        ("input a\na <-> b", (2, 1), "is an input"),
        ("h <-> a\nh <- b", (2, 1), "only one"),
        ("output y in {p, q}\ny=p <-> a", (2, 1), "with <-> and a confidence"),
        ("x <-> y\na <-> b & x\nb <-> a", (2, 1), "cycle: a needs b needs a"),
        ("output y in {p, q}\n1: y=p <-> y=q", (2, 1), "cycle"),
        (DECLARED + "h <-> a & colour=rde", (2, 11), "Did you mean 'colour=red'"),
        (f"format 2\n{DECLARED}h <-> 1 of {{a, age>=44}}", (3, 16), "Did you mean 'age>=45'"),
        (DECLARED + "h <-> colour", (2, 7), "'colour' is not true or false"),
        ("input a: 0,7", (1, 10), "decimals with a point"),
        ("input a in {b: 0,25, c}", (1, 16), "decimals with a point"),
        ("h <- a & b.", (1, 10), "no full stop"),
        ("h <-> season=winter", (1, 7), "needs a declaration"),
        ('input "c=x", c in {x, y}', (1, 1), "belongs to both"),
        (DECLARED + 'h <-> "colour=red"', (2, 8), "Two different atoms"),
        ("format 4", (1, 1), "upgrade mofn"),
        ("input a\nformat 1", (2, 1), "must come first"),
        ("h <-> " + "(" * 9999, (1, 199), "nest past"),
        ("h <-> " + "a -> " * 9999 + "a", (1, 1), "more than 64 levels"),
        ("h <-> 1 of {" + "9" * 12 + "*a}", (1, 1), "past the limit"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_errors_name_their_place_and_cause(text, place, reason):
    with pytest.raises(mofn.ParseError, match=reason) as caught:
        mofn.loads(text)
    assert (caught.value.line, caught.value.column) == place


def test_threads_can_load_at_once():
    bases = [reference.random_base(seed, heads=12) for seed in range(16)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(mofn.loads, map(mofn.dumps, bases))) == bases


def mutated(rng, text):
    scraps = [*'(){}[]"\\~&|*,:=<>#\n -.9e', "<->", "<-", " of ", "input ", "1e999", "9" * 30, "\0"]
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randrange(len(text) + 1), rng.randrange(len(text) + 1)
        insert = rng.choice([rng.choice(scraps), "", text[other : other + rng.randint(1, 12)]])
        text = text[:at] + insert + text[at + rng.choice([0, 1, 1, 4]) :]
    return text


@pytest.mark.slow
def test_damaged_text_raises_nothing_but_our_errors():
    rng, loaded = random.Random(0), 0
    for seed in range(60):
        new = dict.fromkeys(["format3", "ordered", "decide"], seed % 3 == 0)
        clean = mofn.dumps(reference.random_base(seed, constraints=True, awkward=seed % 2, **new))
        for text in (mutated(rng, clean) for _ in range(15)):
            try:
                kb = mofn.loads(text)
                loaded += 1
                assert mofn.loads(mofn.dumps(kb)) == kb
                assert all(0 <= p <= 1 for p in mofn.infer(kb).values())
            except mofn.MofnError as error:
                assert str(error)
    assert loaded > 20
