"""Renewing a base's numbers and figures from rows, with its rules' members as they are."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mofn.engine.data.controls import ClassWeight, class_weights
from mofn.engine.data.encoder import Encoder
from mofn.engine.data.labelled import Column, Weights
from mofn.engine.data.names import output_names
from mofn.engine.data.rows import Gaps, Rows, as_table, atom_matrix
from mofn.engine.data.sampling import Sample
from mofn.engine.extraction.assembly import ProfileCount, input_statements
from mofn.engine.extraction.options import FitOptions
from mofn.engine.extraction.summary import FitReport
from mofn.engine.fitting.grades import graded_rule
from mofn.engine.fitting.heads import Heads
from mofn.engine.learning.division import HOLDOUT, Plan
from mofn.engine.learning.evaluation import Fitted, evaluate, with_class_weights
from mofn.engine.learning.task import Task
from mofn.engine.measures.answers import UNDECLARED, Conclusion, input_columns, labelled_for
from mofn.engine.measures.support import as_evidence, chances_of, with_training_support
from mofn.engine.numeric import Indices
from mofn.engine.theory.refitting import refitted
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError, listed, quoted
from mofn.kb.figures import without_summary
from mofn.kb.profile import Profile
from mofn.kb.statements import Comment, Rule, Statement
from mofn.kb.variables import Input

_SAME_MEMBERS = "If the rules' members were chosen on these same rows, the figures are optimistic."


def refit_base(
    kb: KnowledgeBase,
    rows: Rows,
    target: Column | None,
    *,
    sample_weight: Weights | None,
    class_weight: ClassWeight | None,
    positive: object,
    gaps: Gaps,
    groups: Column | None,
    time: Column | None,
    profiles: ProfileCount,
    seed: int,
    **plan: Any,
) -> KnowledgeBase:
    """The base with new numbers, under its figures. Unasked, no rows are set aside for those."""
    FitOptions(profiles=profiles, seed=seed)  # checks them
    planned = Plan(usual=0 if time is None else HOLDOUT, **plan)
    if positive is not None and not planned.decides:
        raise MofnError("positive says what a threshold or a sensitivity is for; give one of them.")
    given, labels = labelled_for(kb, rows, target, sample_weight, groups=groups, time=time)
    if labels is None and (kb.output_variables or any(x is not None for x in plan.values())):
        names = listed(output_names(kb))
        raise MofnError(f"No column is named {names}. Name the column of labels as the target.")
    if labels is not None and (strange := labels.codes == UNDECLARED).any():
        output = labels.conclusion.output
        raise MofnError(
            f"Row {strange.argmax() + 1:,} has a label that is none of the values of "
            f"{quoted(output.name)} ({listed(output.values)}). Declare it, or leave such rows out."
        )
    given, encoder = given.written_out(), Encoder(kb.input_variables)
    if (table := as_table(given.rows)) is None:
        states = encoder.read(atom_matrix(encoder.variables, given.rows, gaps=gaps))
    else:
        states = encoder.read_table(table, gaps)
    if labels is None:
        sample = Sample.of_states(states, given.weights, np.zeros(len(states), np.intp))
        sample = sample.reweighted(given.weights)
        encoder = encoder.with_priors(sample.states, sample.weights)
        inputs = input_statements(kb.rules, encoder, sample, profiles, np.random.default_rng(seed))
        renewed = KnowledgeBase(_renewed(kb, {}, inputs))
        return FitReport("Priors and profiles refitted").above(renewed)
    labels = labels.conclusion.labels(given.label_column)
    conclusion, codes = labels.conclusion, np.where(given.weights > 0, labels.codes, -1)
    task = Task(conclusion.output, codes, None if labels.are_values else labels.numbers)
    division = planned.divide(given, codes, input_columns(kb, given.rows), seed)

    def fit(training: Indices) -> Fitted:
        rng = np.random.default_rng(seed)
        rows = Sample.of_states(states, given.weights, codes).take(training)
        own = encoder.with_priors(rows.states, rows.weights)
        inputs = input_statements(kb.rules, own, rows, profiles, rng)
        by_class = class_weights(class_weight, task.output, rows.labels, rows.weights)
        sample = rows.merged().with_class_weights(by_class).capped(len(own.keys), rng)
        renewed = KnowledgeBase(_renewed(kb, _refitted(conclusion, own, sample, rng), inputs))
        rows = rows.merged().capped(len(own.keys), rng)
        renewed = with_training_support(renewed, own, rows, conclusion.keys)
        return Fitted(with_class_weights(renewed, conclusion.name, class_weight), task)

    renewed, evaluation = evaluate(fit(division.training), division, fit, positive, gaps)
    remarks = (_SAME_MEMBERS,) if division.folds or len(division.aside) else ()
    report = FitReport("Refitted", evaluation=evaluation, cautions=planned.cautions)
    return replace(report, remarks=remarks).above(renewed)


def _refitted(
    conclusion: Conclusion, encoder: Encoder, sample: Sample, rng: np.random.Generator
) -> dict[Rule, Rule]:
    """The rules are fitted by themselves, since the constraints are not learnt from rows."""
    kb, name = conclusion.kb, conclusion.name
    needed = KnowledgeBase([*kb.variables.values(), *kb.rules]).slice(name)
    own = KnowledgeBase([*needed.output_variables, *needed.rules, *encoder.variables])
    if conclusion.output.ordered:
        [rule] = kb[name]
        rows = as_evidence(own, encoder, sample)
        members = chances_of(own, rule.normal.members, rows, hard=False)
        known = rule.normal.weights @ members, sample.labels, sample.weights
        _, new = graded_rule(conclusion.output, False, *known, rule.normal)
        return {rule: rule.replace(confidence=new.confidence, steps=new.steps)}
    heads = Heads(conclusion.output) if name in kb.variables else Heads(labels=(name,))
    return refitted(own, encoder, sample, heads, rng)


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
            yield variables.pop(statement.name, statement)
        else:
            yield rules.get(statement, statement) if isinstance(statement, Rule) else statement
    for rest in (list(variables.values()), [s for s in inputs if isinstance(s, Profile)]):
        yield from [Comment(), *rest] if rest else ()
