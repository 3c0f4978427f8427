"""Measuring rules against the model that they follow, on rows that the fit never saw."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mofn.engine.data.controls import positive_class
from mofn.engine.data.labelled import Labelled
from mofn.engine.data.rows import Rows
from mofn.engine.extraction.classifier import Questions
from mofn.engine.extraction.options import FitOptions
from mofn.engine.extraction.summary import Evaluation, Fidelity, FitReport, directions
from mofn.engine.learning.division import Plan
from mofn.engine.measures.answers import Conclusion, Labels
from mofn.engine.measures.fidelity import Agreement, agreement_with, model_answers
from mofn.engine.measures.quality import Results
from mofn.engine.models.model import Model
from mofn.engine.numeric import Indices
from mofn.kb.base import KnowledgeBase
from mofn.kb.variables import Output

_ASIDE, _FEWEST_ASIDE, _MOST_ASIDE = 0.15, 10, 2000

Extracted = tuple[KnowledgeBase, FitReport]


class _Trial(NamedTuple):
    """A base, and some of the rows that a model was given."""

    kb: KnowledgeBase
    model: Model
    given: Labelled
    rows: Indices

    def cases(self, rows: Indices) -> Labelled:
        return replace(self.given, rows=self.model.rows).take(rows)

    def agreement(self) -> Agreement:
        theirs = {name: x[self.rows] for name, x in model_answers(self.kb, self.model).items()}
        return agreement_with(self.kb, self.model.own.take(self.rows), theirs)

    def results(self) -> Results:
        """Against the labels or, without any, against the model's answers."""
        conclusion, given = Conclusion.like(self.kb, None), self.cases(self.rows)
        if given.labels is None:
            theirs = model_answers(self.kb, self.model)[conclusion.name]
            labels = Labels(conclusion, theirs[self.rows])
        else:
            labels = conclusion.labels(given.label_column)
        rows = self.model.own.take(self.rows)
        return labels.results(rows, given.weights, groups=given.splitter.groups)


def follow(
    distil: Callable[[Questions, FitOptions], Extracted],
    model_on: Callable[[Rows], Model],
    model: Model,
    given: Labelled,
    questions: Questions,
    options: FitOptions,
    plan: Plan,
) -> Extracted:
    """Rules for a model, with the decision that was asked for, and their fidelity as saved.

    Args:
        distil: fits rules to the questions that have a weight. Its own report stands only where
            the rows are too few to set any aside.
        model_on: the same model with other rows.
    """
    weights = given.weights
    has_classes = not (model.multilabel or model.is_regressor)
    answers = np.where(weights > 0, model.answers if has_classes else 0, -1)
    usual = min(_ASIDE, _MOST_ASIDE / len(weights)) * (_ASIDE * len(weights) >= _FEWEST_ASIDE)
    division = replace(plan, usual=usual).divide(given, answers, model.rows, options.seed)
    splitter, positive = division.given.splitter, options.positive
    if has_classes and len(model.classes) == 2:
        directed = plan.decides or bool(options.given("increasing", "decreasing"))
        known = Output(model.output, model.classes), answers.clip(0), weights
        positive = model.classes[positive_class(positive, *known, directed=directed) or 0]
        options = replace(options, positive=positive)
    elif plan.decides:  # it names a step, and no rule
        options = replace(options, positive=None)

    def encode(rows: Any, *known: Any) -> Any:
        encoder, sample = questions.encode(rows, *known)
        return encoder, replace(sample, splitter=splitter.take(rows.places))

    def fit(rows: Indices) -> Extracted:
        own = np.bincount(rows, weights[rows], len(weights)).astype(np.float64)
        return distil(replace(questions, weights=own, encode=encode), options)

    kb, report = fit(division.training)
    report = replace(report, remarks=report.remarks + directions(kb, options))
    if not (division.has_unseen or plan.decides):
        return kb, report
    trials = [_Trial(fit(seen)[0], model, division.given, rest) for seen, rest in division.folds]
    if other := division.validation:
        theirs = replace(model_on(other.rows), classes=model.classes, output=model.output)
        trials = [_Trial(kb, theirs, other, np.flatnonzero(other.weights))]
    rows = division.aside if len(division.aside) else division.training
    trials = trials or [_Trial(kb, model, division.given, rows)]
    if plan.decides:
        atom = Conclusion.like(kb, None).decided_atom(positive)

        def deciding(kb: KnowledgeBase, threshold: float) -> KnowledgeBase:
            return Conclusion.like(kb, None).deciding(atom, threshold)

        def results(threshold: float) -> Results:
            return Results.pooled(
                [t._replace(kb=deciding(t.kb, threshold)).results() for t in trials]
            )

        threshold = plan.threshold_on(results)
        if given.labels is not None:
            score = replace(
                results(threshold).score(kb.literal_count), measured_on=division.measured_on
            )
            report = replace(
                report, evaluation=Evaluation({"rules": score}, division.has_unseen, False)
            )
        kb, trials = (
            deciding(kb, threshold),
            [t._replace(kb=deciding(t.kb, threshold)) for t in trials],
        )
    parts = zip(*(trial.agreement() for trial in trials), strict=True)
    agreement = Agreement(*(None if own[0] is None else np.concatenate(own) for own in parts))  # type: ignore[arg-type]
    unseen = trials[0].cases(np.concatenate([trial.rows for trial in trials]))
    which = "rows that the fit never saw" if len(division.aside) else division.measured_on
    fidelity = Fidelity.of(agreement, unseen.weights, unseen.splitter.groups, which)
    return kb, replace(report, fidelity=fidelity, remarks=report.remarks + division.remarks)
