"""Damaged files raise nothing but MofnError, and what is read can be saved and loaded.

For a longer run, set MOFN_FUZZ_ROUNDS.
"""

import os
import random
import re

import pytest

import mofn
from mofn.grammar.formats import READERS
from mofn.grammar.imports.markov import from_markov_logic

ROUNDS = int(os.environ.get("MOFN_FUZZ_ROUNDS", "400"))
MLN = """person = {Ann, "B b", 1,...,3} // who
Smokes(person)
Likes(person, person!)
1.5 Likes(x, y) ^ x != y => (Smokes(x) <=> !Smokes(y)) /* why */
log(1/2) Smokes(x)
EXIST y (Likes(Ann, y) v Smokes(y)).
"""
SAMPLES = {
    "cnf": 'c The atoms of a mofn base, by variable:\nc 1 a\nc 2 "b"\np cnf 3 2\n1 -2 0\n2 3 0\n',
    "wcnf": "p wcnf 3 3 9\n9 1 -2 0\n2.5 3 0\nh -1 0\n",
    "problog": "0.3::a. 1/2::p(1, 'x\\'y', [b]); 0.2::c :- \\+ a. % why\n"
    "0.5::s(x); (1/2)::s(y) :- a. s(y) :- \\+a. \\+c :- s(x).\n"
    "d :- (a ; not c), true. evidence(d, false). query(d).",
    "mln": MLN,
    "db": "Smokes(Ann)\n!Likes(Ann, 2)\nperson = {Cy}\n",
}
PIECES = [
    *"()[]{},;.:!^=\"'\\%#*+-/?0 \n\té²٣\ud800",
    *["1e999", "-1", "9" * 30, "9" * 5000, "nan", "NaN", "null", "true", "[]", "{}", "...", "/*"],
    *["\\u0000", "\\ud800", "x=1", "a>=2", "EXIST z", "FORALL", "::", ":-", "=>", "h", "p cnf"],
]


def damaged(text, rng):
    words = re.findall(r"\w+|.", text, re.S)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(words) + 1)
        words[at : at + rng.choice([0, 1, 1, 3])] = rng.choice(
            [[], [rng.choice(PIECES)], [rng.choice(words)], words[rng.randrange(len(words)) :][:5]]
        )
    return "".join(words)


@pytest.mark.filterwarnings("ignore::mofn.MofnWarning")
@pytest.mark.parametrize("format", [*SAMPLES, "json", "csv"])
def test_a_damaged_file_is_read_or_refused(format, root):
    frozen = root / "tests" / "fixtures" / f"language-1.{format}"
    sample = SAMPLES.get(format) or frozen.read_text(encoding="utf-8")
    rng, refused = random.Random(format), 0
    for _ in range(ROUNDS if format in SAMPLES else ROUNDS // 3):
        text = damaged(sample, rng)
        try:
            if format == "db":
                kb = from_markov_logic(MLN, "sample", evidence=(text, "sample"))
            else:
                kb = READERS[format](text, "sample")
        except mofn.MofnError:
            refused += 1
        else:
            assert mofn.loads(mofn.dumps(kb)) == kb, text
    assert 0 < refused < ROUNDS
