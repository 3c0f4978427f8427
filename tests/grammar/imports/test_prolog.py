import random
from itertools import product

import pytest
from problog import get_evaluatable
from problog.engine import DefaultEngine
from problog.errors import InconsistentEvidenceError
from problog.program import PrologString

import mofn
from mofn.kb.formula import Literal, connect

from reference import AWKWARD_NAMES, marginals

ATOMS = ["rain", "p(1)", "edge(a,b)", "'B c'", "p(2)", "f(g(x),[1,2])"]


def random_program(seed):
    rng = random.Random(seed)

    def body(known, depth=2):
        if depth == 0 or rng.random() < 0.3:
            return rng.choice(["", "", "\\+"]) + rng.choice(known)
        joined = rng.choice([", ", "; "]).join(body(known, depth - 1) for _ in range(2))
        return f"{rng.choice(['', '', 'not '])}({joined})"

    lines = [f"0.3::{ATOMS[0]}.", f"1/4::{ATOMS[1]}."]
    for at, head in enumerate(ATOMS[2:], start=2):
        for _ in range(rng.randint(1, 2)):
            heads = rng.choice([head, head, f"0.6::{head}", f"0.2::{head}; 0.5::{ATOMS[-1]}"])
            lines.append(heads + rng.choice(["", *[f" :- {body(ATOMS[:at])}"] * 4]) + ".")
        if rng.random() < 0.3:
            lines.append(f"{rng.choice(['', '(1/3)::'])}\\+{head} :- {body(ATOMS[:at])}.")
    if rng.random() < 0.5:
        lines.append(rng.choice(["evidence(%s).", "evidence(%s, false)."]) % rng.choice(ATOMS))
    return "\n".join([*lines, *(f"query({atom})." for atom in ATOMS)])


@pytest.mark.parametrize("seed", range(25))
def test_probabilities_are_those_that_problog_finds(read, seed):
    text = random_program(seed)
    found = marginals(read(text, "pl"))
    try:
        expected = get_evaluatable("ddnnf").create_from(PrologString(text)).evaluate()
    except InconsistentEvidenceError:
        assert found is None
    else:
        assert len(expected) == len(ATOMS)
        for term, probability in expected.items():
            key = "B c" if str(term) == "'B c'" else str(term).replace(" ", "")
            assert found[key] == pytest.approx(probability, abs=1e-9)


def random_network(seed):
    """Variables of two or three states, each with up to two parents; some tables are flawed."""
    rng, variables, lines = random.Random(seed), [], []
    for n in range(4):
        states = [["v%d(%s)", "w(%d,%s)", "x%d%s"][seed % 3] % (n, s) for s in "abc"[n % 2 :]]
        parents = rng.sample(variables, min(n, 2))
        for row in product(*parents):
            shares = [rng.randint(1, 3) for _ in states]
            total = sum(shares) + (rng.random() < 0.05)
            heads = "; ".join(f"{k}/{total}::{s}" for k, s in zip(shares, states, strict=True))
            goals = row[rng.random() < 0.05 :]
            heads = rng.choice([heads] * 4 + states[:n])
            lines.append(f"{heads} :- {', '.join(goals) or 'true'}.\n")
        variables.append(states)
    return "".join(lines), [state for states in variables for state in states]


def by_problog(text, keys):
    program = PrologString(text + "".join(f"query({key}).\n" for key in keys))
    return {str(k): p for k, p in get_evaluatable("ddnnf").create_from(program).evaluate().items()}


def test_bayesian_networks_have_the_marginals_that_problog_finds(read, monkeypatch):
    monkeypatch.setattr("mofn.engine.inference.exact.worlds._MOST_CELLS", 0)
    for seed in range(12):
        text, states = random_network(seed)
        states = [state for state in states if state in text]
        kb = read(text, "pl")
        found = mofn.infer(kb, method="exact", atoms=states)
        assert dict(found) == pytest.approx(by_problog(text, states), abs=1e-9)


def test_a_choice_among_heads_becomes_a_category(read):
    kb = read("0.5::coin(head); 0.5::coin(tail). 0.9::win :- coin(head).", "pl")
    assert kb.inputs == ("chance1=1", "chance1=2", "chance2")
    assert kb.outputs == ("coin(tail)", "win")


@pytest.mark.parametrize(
    ("name", "atom"),
    [("asia", "dysp"), ("alarm", 'cO("LOW")'), ("insurance", 'makeModel("Luxury")')],
)
def test_the_public_networks_import(data, name, atom):
    path = data / "formats" / "problog" / f"{name}.pl"
    expected = by_problog(path.read_text().replace("query(", "% "), [atom])[atom]
    found = mofn.infer(mofn.import_rules(path), method="exact", memory_limit=16)
    assert found[atom] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("written", ["(1/4)", "1 - 0.75", "2**(-2)", "0.5^2", "exp(log(0.25))"])
def test_a_probability_may_be_computed(read, written):
    assert marginals(read(f"a.\n{written} :: b.", "pl"))["b"] == pytest.approx(0.25)


def test_none_of_problogs_built_ins_becomes_an_input(read):
    for predicate in DefaultEngine().get_builtins():
        name, _, arity = predicate.rpartition("/")
        arguments = f"({','.join('a' * int(arity))})" * (arity != "0")
        name = name.replace("\\", "\\\\")
        with pytest.raises(mofn.ParseError, match="built-in"):
            read(f"h :- '{name}'{arguments}.", "pl")


def test_a_program_becomes_the_rules_that_one_would_write(read):
    text = """% The alarm.
        0.1::burglary. 0.2::quake.  /* both
        are rare */ wired.
        0.9::alarm :- wired, (burglary ; quake).
        calls( 'john' , 01) :- alarm, \\+ quake.
        evidence(\\+ quake). query(calls(_, X)). query(p(X)) :- q(X), X > 1."""
    assert read(text, "pl") == mofn.loads(
        "input burglary: 0.1, quake: 0.2\nwired <- true\ninput chance1: 0.9\n"
        'alarm <- wired & (burglary | quake) & chance1\n"calls(john,1)" <- alarm & ~quake\n'
        "require ~quake"
    )


def test_an_atom_without_a_clause_is_false_where_its_predicate_has_some(read):
    assert marginals(read("p(1). q :- p(2).", "pl"))["q"] == 0


def test_a_predicate_without_any_clause_becomes_an_input_with_a_warning(read):
    with pytest.warns(mofn.MofnWarning, match="never defines 'wings'"):
        assert read("bird :- wings.", "pl").inputs == ("wings",)


def test_the_inputs_for_probabilities_avoid_the_programs_names(read):
    assert marginals(read("0.2::chance1. 0.5::a :- chance1.", "pl"))["a"] == pytest.approx(0.1)


def test_names_come_back_from_our_own_export(read):
    names = [*AWKWARD_NAMES, "true", "nl", "x\\", "", "query", "evidence(a)"]
    body = connect("&", map(Literal, names))
    kb = mofn.KnowledgeBase(
        [*(mofn.YesNo(name, 0.5) for name in names), mofn.Rule("h", body, biconditional=False)]
    )
    assert read(mofn.export(kb, "problog"), "pl") == kb


@pytest.mark.parametrize(
    ("clause", "message"),
    [
        ("p(X) :- q(X).", "'X' is a variable"),
        (":- use_module(library(lists)).", "directives"),
        ("b :- a, !.", "the cut"),
        ("b :- (a -> c ; d).", "operator '->'"),
        ("b :- x is 1.", "operator 'is'"),
        ("b :- 1 < 2.", "arithmetic"),
        ("b :- p-37=c.", "operator '-'"),
        ("b :- write(hello).", "built-in write/1"),
        ("b :- c. c :- b.", "recursion"),
        ("t(_)::b.", "yet to be learned"),
        ("1.5::b.", "between 0 and 1"),
        ("1/0::b.", "divide by"),
        ("0.7::b; 0.7::c.", "add up to 1.4"),
        ("b; c.", "needs a probability"),
        ("b :- 'nonvar'(a).", "built-in nonvar/1"),
        ("0.3::p('x'). b :- p(x).", "with and without quotes"),
        ("b :- Ölfeld.", "is a variable"),
        ("true :- a.", "built in"),
        ("evidence(a, maybe).", "true or false"),
        ("'p(1)'. p(1).", "Two different atoms"),
        ("b :- a", "the file ends here"),
        ("query(a) b :- a.", "found 'b'"),
        ("/* b.", "comment is never closed"),
        ("query('b).\nc.", "quote is never closed"),
        ("p::b.", "not a number or a fraction"),
        ("b :- " + "(" * 5000, "nested more than 64"),
        ("p(" * 5000, "nested more than 64"),
    ],
    ids=lambda text: text[:20],
)
def test_anything_else_is_refused_with_its_line(read, clause, message):
    with pytest.raises(mofn.ParseError, match=message) as caught:
        read(f"a.\n{clause}\n", "pl")
    assert caught.value.line == 2
