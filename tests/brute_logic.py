"""What the tests of logical queries share: random questions, and worlds by brute force."""

import math
import random
from dataclasses import replace
from itertools import product

import pandas as pd

import mofn
from mofn.kb.formula import Literal, Threshold, connect, threshold

from reference import holds, random_base, random_evidence, random_formula, states, worlds

WHOLE_NUMBERS = range(8)


def hard_worlds(kb, evidence=None):
    """Each world that fits the certain part of the evidence, as (inputs, atoms)."""
    certain = {k: v for k, v in (evidence or {}).items() if k not in kb or v in (0, 1)}
    if any(
        isinstance(v, mofn.Number) and len({*v.priors}) < len(v.cuts) for v in kb.input_variables
    ):
        kb = mofn.KnowledgeBase(map(_with_every_interval_possible, kb.statements))
    return [(row, world) for row, world, _ in worlds(kb, certain, hard=True)]


def _with_every_interval_possible(statement):
    if not isinstance(statement, mofn.Number):
        return statement
    return statement.replace(cuts={cut: 0.5**i for i, cut in enumerate(statement.cuts, 1)})


def as_states(kb, row):
    """The row with each number replaced by the one that the oracle has for its interval."""
    numbers = {
        v.name: states(v)[sum(row[v.name] >= cut for cut in v.cuts)][0]
        for v in kb.input_variables
        if isinstance(v, mofn.Number) and v.name in row
    }
    return row | numbers


def values_under(kb, formula, evidence):
    """The truth values that a formula can have."""
    return {holds(formula, world) for _, world in hard_worlds(kb, as_states(kb, evidence))}


def world_of(kb, row):
    """The one world with these inputs; None if it breaks a constraint."""
    found = hard_worlds(kb, as_states(kb, row))
    assert len(found) <= 1
    return found[0][1] if found else None


def with_huge_weights(seed, kb):
    """The base with weights up to the limit, whose last digits still decide close calls."""
    rng = random.Random(seed)

    def scaled(formula):
        if isinstance(formula, Literal):
            return formula
        members = tuple(map(scaled, formula.members))
        if not isinstance(formula, Threshold):
            return replace(formula, members=members)
        weights = [weight * 333_333_333 + rng.randint(-1, 1) for weight in formula.weights]
        return threshold(formula.m * 333_333_333, members, weights)

    return mofn.KnowledgeBase(
        mofn.Rule(s.key, scaled(s.formula), s.confidence, biconditional=s.biconditional)
        if isinstance(s, mofn.Rule)
        else s
        for s in kb.statements
    )


def in_format_3(seed, **options):
    """A random base with strict cuts, ordered values and `decide`, and no `fixed` input."""
    kb = random_base(seed, format3=True, ordered=seed % 3 > 0, decide=seed % 4 != 2, **options)
    return mofn.KnowledgeBase(
        s.with_attributes(fixed=False) if s in kb.input_variables else s for s in kb.statements
    )


def random_questions(count, *, known=0.5, huge=True):
    """Bases over the whole language, each with a formula and evidence that may be impossible.

    After that many come a third as many in format 3.
    """
    for seed in range(count + count // 3):
        rng = random.Random(f"question {seed}")
        kb = random_base(seed, constraints=seed % 2 == 0, awkward=seed % 7 == 0)
        kb = with_huge_weights(seed, kb) if huge and seed % 5 == 0 else kb
        kb = kb if seed < count else in_format_3(seed, constraints=seed % 2 == 0)
        heads = list(kb.atoms[len(kb.layers[0]) :])
        formula = random_formula(rng, heads * 3 + list(kb.atoms), rng.choice([0, 0, 2]))
        condition = seed % 3 == 0
        yield kb, formula, random_evidence(seed, kb, known=known, fractions=True, derived=condition)


def random_classifier(seed):
    """A base such as `learn` makes, and an atom to ask about. Its cuts are whole numbers."""
    rng = random.Random(f"classifier {seed}")

    def gap():
        return rng.random() < 0.25

    statements = [
        *(mofn.Number(n, sorted(rng.sample(range(1, 8), 2)), missing=gap()) for n in ("x", "w")),
        mofn.Category("c", ["p", "q", "*"][: rng.randint(2, 3)], missing=gap()),
        mofn.YesNo("a", missing=gap()),
        mofn.YesNo("b"),
    ]
    atoms = [atom for variable in statements for atom in variable.atoms]

    def rule(head, size):
        members = [Literal(atom, rng.random() < 0.6) for atom in rng.sample(atoms, size)]
        weights = rng.choices([1, 1, 2, 3], k=size)
        body = threshold(sum(weights) // 2 + 1, members, weights)
        return mofn.Rule(head, body, round(rng.uniform(0.5, 3), 2))

    for hidden in ("r1", "r2")[: seed % 3]:
        statements.append(rule(hidden, 3))
        atoms += [hidden] * 2
    output = mofn.Output("class", ["no", "yes", "maybe"][: rng.randint(2, 3)])
    ruled = output.atoms[len(output.atoms) == 2 :]
    statements += [output, *(rule(atom, 6) for atom in ruled)]
    if seed % 4 == 0:
        statements.append(mofn.Require(threshold(1, map(Literal, rng.sample(atoms[:8], 3)))))
    if seed % 5 == 0:
        statements += [mofn.Profile(0.5, {"b": 0.9}), mofn.Profile(0.5, {"b": 0.2})]
    return mofn.KnowledgeBase(statements), "class=yes"


def raw_values(variable):
    """Every value of an input of a `random_classifier`, in order, with `?` last."""
    if isinstance(variable, mofn.Number):
        values = WHOLE_NUMBERS
    else:
        values = getattr(variable, "values", (False, True))
    return [*values, "?"] if variable.has_missing else [*values]


def chances_of(kb, atom, *, hard=False):
    """A function from a complete row to its probability by inference; None if it is impossible."""
    variables = kb.input_variables
    rows = list(product(*map(raw_values, variables)))
    table = pd.DataFrame(rows, columns=[variable.name for variable in variables], dtype=object)
    rules = [mofn.Rule("allowed", connect("&", (c.formula for c in kb.constraints)))]
    free = mofn.KnowledgeBase([*(s for s in kb.statements if s not in kb.constraints), *rules])
    found = mofn.infer_table(free, table, hard=hard, atoms=[atom, "allowed"])
    chances = dict(zip(rows, found[atom].where(found["allowed"] == 1).tolist(), strict=True))
    chances = {row: chance for row, chance in chances.items() if not math.isnan(chance)}
    return lambda row: chances.get(tuple(row[variable.name] for variable in variables))
