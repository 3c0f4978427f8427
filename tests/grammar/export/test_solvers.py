"""The exports that a solver or an inference engine runs."""

import json
import re
from itertools import product

import pytest
import z3
from problog import get_evaluatable
from problog.errors import InconsistentEvidenceError
from problog.program import PrologString
from pysat.examples.rc2 import RC2
from pysat.formula import CNF, WCNF
from pysat.solvers import Solver

import mofn
from mofn.grammar.export.problog import atom
from mofn.grammar.export.smtlib import symbol

from reference import AWKWARD_NAMES, holds, marginals, random_base, worlds

NEAR_TIE = "output o in {x, y, z}\n0.3: o=x <-> a\n0.1: o=y <-> 0 of {a}\n0.3: o=z <-> a"
RESERVED = [
    "true",
    "fail",
    "nl",
    "is",
    "and",
    "ite",
    "+",
    "@x",
    ".x",
    "",
    "a|b",
    "%41",
    "x\\",
    "x'",
]


def without_preferences(kb):
    return mofn.KnowledgeBase(s for s in kb.statements if not isinstance(s, mofn.Prefer))


def true_atoms(kb):
    return sorted(sorted(a for a in kb.atoms if world[a]) for _, world, _ in worlds(kb, hard=True))


def with_names(names):
    return mofn.loads(f"h <-> 2 of {{{', '.join(map(json.dumps, names))}}}")


def name_table(text):
    lines = re.findall(r"^c (\d+) (.*)$", text, re.M)
    return {int(n): json.loads(name) if name[0] == '"' else name for n, name in lines}


def cnf_models(kb):
    text = mofn.export(kb, "cnf")
    formula, names = CNF(from_string=text), name_table(text)
    variables, clauses = map(int, re.search(r"^p cnf (\d+) (\d+)$", text, re.M).groups())
    assert clauses == len(formula.clauses) and variables >= formula.nv
    with Solver(bootstrap_with=[*formula.clauses, *([n, -n] for n in names)]) as solver:
        for n in names:
            solver.solve(assumptions=[n])  # or the solver forgets variables that nothing constrains
        return sorted(
            sorted(names[n] for n in model if n in names) for model in solver.enum_models()
        )


def smt_models(kb):
    solver = z3.Solver()
    solver.from_string(mofn.export(kb, "smtlib"))
    atoms = {key: z3.Bool(symbol(key)[1:-1]) for key in kb.atoms}
    found = []
    while solver.check() == z3.sat:
        model = solver.model()
        truth = {key: z3.is_true(model.eval(term, True)) for key, term in atoms.items()}
        found.append(sorted(key for key in truth if truth[key]))
        solver.add(z3.Or([term != truth[key] for key, term in atoms.items()]))
    return sorted(found)


def problog_marginals(kb, keys, more=""):
    queries = "".join(f"q({n}) :- {atom(key)}.\nquery(q({n})).\n" for n, key in enumerate(keys))
    program = PrologString(mofn.export(kb, "problog") + queries + more)
    found = get_evaluatable("ddnnf").create_from(program).evaluate()
    return {keys[int(term.args[0])]: probability for term, probability in found.items()}


@pytest.mark.parametrize(("models", "seeds"), [(cnf_models, 120), (smt_models, 30)])
def test_the_models_are_the_worlds_of_the_hard_reading(models, seeds):
    for seed in range(seeds):
        kb = without_preferences(random_base(seed, awkward=True, constraints=True))
        assert models(kb) == true_atoms(kb), seed


@pytest.mark.parametrize("models", [cnf_models, smt_models])
@pytest.mark.parametrize(
    "text",
    [
        NEAR_TIE,
        "h <-> 1000000007 of {1000000000*a, 7*b, 999999999*~c, 8*d}",
        f"input c in {{{', '.join(f'v{i}' for i in range(20))}}}\nh <-> c=v3",
        "input c in {only}\noutput o in {only}",
    ],
    ids=["near tie", "large weights", "many values", "one value"],
)
def test_corner_cases_have_the_right_models(models, text):
    assert models(mofn.loads(text)) == true_atoms(mofn.loads(text))


@pytest.mark.parametrize(("models", "seeds"), [(cnf_models, 40), (smt_models, 10)])
def test_the_models_obey_strict_cuts_ordered_values_and_decide(models, seeds):
    for seed in range(seeds):
        kb = random_base(seed, format3=True, ordered=seed % 2, decide=True, gaps=seed % 3 == 0)
        assert models(kb) == true_atoms(kb), seed


def test_problog_gives_an_ordered_outputs_steps_one_draw():
    for seed in range(8):
        kb = random_base(seed, format3=True, ordered=True, decide=True, heads=2)
        assert problog_marginals(kb, kb.atoms) == pytest.approx(marginals(kb), abs=1e-8), seed


@pytest.mark.parametrize("format", ["problog", "smtlib", "cnf", "wcnf", "dot"])
def test_what_a_format_has_no_statement_for_is_said_in_its_comments(format):
    kb = mofn.loads(
        'input t [label="Heat\\nh.", unit=C, min=30, fixed]\n1: h <-> t>38\ndecide h at 0.1'
    )
    text = mofn.export(kb, format).replace("\\", "")
    assert 'The decision is "h" from a probability of 10% up.' in text
    assert 'About t: "Heatnh."; in C; valid from 30; it cannot be changed.' in text


def test_smtlib_keeps_a_number_in_its_range_and_a_strict_cut_strict():
    solver = z3.Solver()
    solver.from_string(mofn.export(mofn.loads("input t [max=45]\nhot <-> t>38"), "smtlib"))
    verdicts = [solver.check(z3.Bool("hot"), z3.Real("t") == t) for t in (38, 38.01, 46)]
    assert verdicts == [z3.unsat, z3.sat, z3.unsat]


def test_cnf_knows_the_missing_state():
    for seed in range(30):
        kb = random_base(seed, gaps=True, profiles=True)
        assert cnf_models(kb) == true_atoms(kb), seed


def test_problog_honours_profiles_and_the_missing_state():
    for seed in range(10):
        kb = random_base(seed, gaps=True, profiles=True, heads=2)
        known = kb.atoms[0]
        found = problog_marginals(kb, kb.atoms, f"evidence({atom(known)}).")
        assert found == pytest.approx(marginals(kb, {known: True}), abs=1e-9), seed


@pytest.mark.parametrize("name", RESERVED)
def test_a_consumers_own_words_and_signs_can_be_names(name):
    kb = with_names([name, "b"])
    assert cnf_models(kb) == smt_models(kb) == true_atoms(kb)
    assert problog_marginals(kb, [name, "h"]) == pytest.approx({name: 0.5, "h": 0.25})


def test_no_two_names_share_a_spelling():
    names = [*AWKWARD_NAMES, *RESERVED, "%", "%25", "A", "%74rue", "\\u005C", "\\", "a%(score)"]
    assert len({*map(symbol, names), symbol("a", "score")}) == len(names) + 1
    assert len(set(map(atom, names))) == len(names)


def test_a_solver_that_keeps_to_the_standard_prints_a_model():
    cvc5 = pytest.importorskip("cvc5")
    text = mofn.export(mofn.loads("h <-> 2 of {a, b, c}"), "smtlib")
    text += "(assert (and h (not a))) (check-sat) (get-model)"
    solver, printed = cvc5.Solver(cvc5.TermManager()), ""
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, text, "base")
    while not (command := parser.nextCommand()).isNull():
        printed += command.invoke(solver, parser.getSymbolManager())
    assert "(define-fun b () Bool true)" in printed


def test_in_smtlib_a_missing_input_has_no_other_atom_true():
    kb = mofn.KnowledgeBase(
        [
            mofn.YesNo("a", missing=True),
            mofn.Number("n", [1, 2], missing=True),
            mofn.Category("c", ["x"], missing=True),
        ]
    )
    states = [[], ["a"], ["a=?"]], [[], ["n>=1"], ["n>=1", "n>=2"], ["n=?"]], [["c=x"], ["c=?"]]
    assert smt_models(kb) == sorted(sorted([*a, *n, *c]) for a, n, c in product(*states))


def test_a_number_is_a_real_in_smtlib():
    solver = z3.Solver()
    solver.from_string(mofn.export(mofn.loads("input age at {45}\nold <-> age>=45"), "smtlib"))
    assert solver.check(z3.Bool("old"), z3.Real("age") == 44.5) == z3.unsat


@pytest.mark.parametrize("seed", range(60))
def test_the_least_cost_in_wcnf_is_the_least_penalty(seed):
    kb = random_base(seed, awkward=True, constraints=True)
    preferences = [c for c in kb.constraints if isinstance(c, mofn.Prefer)]
    penalties = [
        sum(abs(p.weight) for p in preferences if holds(p.formula, world) != (p.weight > 0))
        for _, world, _ in worlds(kb, hard=True)
    ]
    text = mofn.export(kb, "wcnf")
    with RC2(WCNF(from_string=text)) as solver:
        assert (solver.compute() is None) == (not penalties)
        scale = float(re.search(r"penalty times (1e-?\d+)", text)[1])
        assert not penalties or solver.cost / scale == pytest.approx(min(penalties))


def test_wcnf_says_when_it_rounds_weights():
    with pytest.warns(mofn.MofnWarning, match="rounded"):
        text = mofn.export(mofn.loads("prefer 1e-30: a\nprefer 5: ~a"), "wcnf")
    assert "rounded" in text and sum(WCNF(from_string=text).wght) < 2**63


@pytest.mark.parametrize("seed", range(16))
def test_problog_finds_the_same_probabilities(seed):
    kb = random_base(seed, awkward=True, constraints=seed % 2)
    expected = marginals(kb)
    if expected is None:
        with pytest.raises(InconsistentEvidenceError):
            problog_marginals(kb, kb.atoms)
    else:
        assert problog_marginals(kb, kb.atoms) == pytest.approx(expected, abs=1e-8)


def test_problog_takes_the_users_evidence(flu):
    assert "query(" not in mofn.export(flu, "problog").partition("\n")[2]
    found = problog_marginals(flu, ["flu"], "evidence(cough, true).")
    assert found["flu"] == pytest.approx(0.153285, abs=1e-6)


@pytest.mark.parametrize("format", ["problog", "smtlib", "cnf"])
def test_a_long_rule_does_not_blow_up(format):
    members = ", ".join(f"{1 + i % 3}*x{i}" for i in range(500))
    assert len(mofn.export(mofn.loads(f"2: h <-> 500 of {{{members}}}"), format)) < 500 * 500


@pytest.mark.parametrize("format", ["cnf", "smtlib"])
def test_a_preference_is_refused_by_name(format):
    with pytest.raises(mofn.MofnError, match=f"{format} cannot express 'prefer 2.0: a -> b'"):
        mofn.export(mofn.loads("prefer 2: a -> b"), format)


def test_too_many_scores_to_compare_are_refused():
    members = ", ".join(f"{2**i}*x{i}" for i in range(29))
    with pytest.raises(mofn.LimitError, match="different scores"):
        mofn.export(mofn.loads(f"output o in {{a, b}}\n1: o=a <-> 5 of {{{members}}}"), "cnf")
