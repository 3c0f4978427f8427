"""Renewing a base's numbers and figures from rows, with its rules' members as they are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mofn.engine.data.controls import ClassWeight, class_weights
from mofn.engine.data.encoder import Encoder
from mofn.engine.data.labelled import Column, Weights
from mofn.engine.data.rows import Gaps, Rows, as_table, atom_matrix
from mofn.engine.data.sampling import Sample
from mofn.engine.extraction.assembly import input_statements
from mofn.engine.extraction.options import FitOptions
from mofn.engine.extraction.summary import Evaluation, FitReport
from mofn.engine.fitting.heads import Heads
from mofn.engine.learning.evaluation import without_constraints
from mofn.engine.measures.answers import UNDECLARED, labelled_for
from mofn.engine.measures.support import with_training_support
from mofn.engine.theory.refitting import refitted
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError, listed, quoted
from mofn.kb.figures import without_summary
from mofn.kb.profile import Profile
from mofn.kb.statements import Comment, Rule, Statement
from mofn.kb.variables import Input


def refit_base(
    kb: KnowledgeBase,
    rows: Rows,
    target: Column | None,
    *,
    sample_weight: Weights | None,
    class_weight: ClassWeight | None,
    gaps: Gaps,
    **fitting: Any,
) -> KnowledgeBase:
    """The base with new numbers, under its figures on these rows."""
    options = FitOptions(**fitting)
    read, labels = labelled_for(kb, rows, target, sample_weight)
    if labels is None and kb.output_variables:
        names = listed(output.name for output in kb.output_variables)
        raise MofnError(f"No column is named {names}. Name the column of labels as the target.")
    rows, weights, table = read.rows, read.weights, as_table(read.rows)
    rng, encoder = np.random.default_rng(options.seed), Encoder(kb.input_variables)
    if table is None:
        states = encoder.read(atom_matrix(encoder.variables, rows, gaps=gaps))
    else:
        states = encoder.read_table(table, gaps)
    codes = np.zeros(len(states), np.intp) if labels is None else labels.codes
    if labels is not None and (codes == UNDECLARED).any():
        output = labels.conclusion.output
        raise MofnError(
            f"Row {(codes == UNDECLARED).argmax() + 1:,} has a label that is none of the values of "
            f"{quoted(output.name)} ({listed(output.values)}). Declare it, or leave such rows out."
        )
    given = Sample.of_states(states, weights, codes).reweighted(weights * (codes >= 0))
    encoder = encoder.with_priors(given.states, given.weights)
    inputs = input_statements(kb.rules, encoder, given, options.profiles, rng)
    if labels is None:
        return FitReport("Priors and profiles refitted").above(
            KnowledgeBase(_renewed(kb, {}, inputs))
        )
    conclusion = labels.conclusion
    by_class = class_weights(class_weight, conclusion.output, given.labels, given.weights)
    sample = given.merged().with_class_weights(by_class).capped(len(encoder.keys), rng)
    is_output = conclusion.name in kb.variables
    heads = Heads(conclusion.output) if is_output else Heads(labels=(conclusion.name,))
    needed = without_constraints(kb).slice(conclusion.name)
    own = KnowledgeBase([*needed.output_variables, *needed.rules, *encoder.variables])
    kb = KnowledgeBase(_renewed(kb, refitted(own, encoder, sample, heads, rng), inputs))
    right = conclusion.output.atoms if is_output else ("", conclusion.name)
    kb = with_training_support(kb, encoder, sample, right)
    labels = replace(labels, conclusion=replace(conclusion, kb=without_constraints(kb)))
    results = labels.results(rows, weights * by_class[codes], gaps)
    scores, weighted = {"rules": results.score(kb.literal_count)}, bool(np.ptp(results.weights))
    found = Evaluation(scores, False, weighted, results.never_given)
    return FitReport("Refitted", evaluation=found).above(kb)


def _renewed(
    kb: KnowledgeBase, rules: dict[Rule, Rule], inputs: Sequence[Statement]
) -> Iterator[Statement]:
    """The statements in their places, then the inputs that had no declaration, and the profiles."""
    variables = {s.name: s for s in inputs if isinstance(s, Input)}
    statements = [s for s in without_summary(kb.statements) if not isinstance(s, Profile)]
    while statements and statements[-1] == Comment():
        statements.pop()
    for statement in statements:
        if isinstance(statement, Input):
            yield variables.pop(statement.name)
        else:
            yield rules.get(statement, statement) if isinstance(statement, Rule) else statement
    for rest in (list(variables.values()), [s for s in inputs if isinstance(s, Profile)]):
        yield from [Comment(), *rest] if rest else ()
