"""Measuring rules against the model that they follow, on rows that the fit never saw."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from mofn.engine.data.controls import positive_class
from mofn.engine.data.labelled import Labelled
from mofn.engine.data.rows import Rows
from mofn.engine.extraction.classifier import Questions
from mofn.engine.extraction.options import FitOptions
from mofn.engine.extraction.summary import Evaluation, Fidelity, FitReport, directions
from mofn.engine.learning.division import Plan
from mofn.engine.learning.evaluation import decision, pooled
from mofn.engine.measures.answers import Conclusion
from mofn.engine.measures.fidelity import Agreement, Answers, agreement_with, model_answers
from mofn.engine.models.model import Model
from mofn.engine.numeric import Indices
from mofn.kb.base import KnowledgeBase
from mofn.kb.variables import Output

_ASIDE, _FEWEST_ASIDE, _MOST_ASIDE = 0.15, 10, 2000

Extracted = tuple[KnowledgeBase, FitReport]


class _Trial(NamedTuple):
    """A base, and some of the rows that a model was given, with the model's answers to them."""

    kb: KnowledgeBase
    rows: Labelled
    answers: Answers

    @classmethod
    def of(cls, kb: KnowledgeBase, model: Model, given: Labelled, which: Indices) -> _Trial:
        """Rows without labels take the model's classes for theirs."""
        rows = replace(given, rows=model.rows).take(which)
        if rows.labels is None and model.classes and not model.multilabel:
            rows = replace(rows, labels=pd.DataFrame(np.array(model.classes)[model.answers[which]]))
        return cls(kb, rows, {name: x[which] for name, x in model_answers(kb, model).items()})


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
    report = replace(
        report, cautions=plan.cautions, remarks=report.remarks + directions(kb, options)
    )
    if not (division.has_unseen or plan.decides):
        return kb, report
    rows = division.aside if len(division.aside) else division.training
    if other := division.validation:
        theirs = replace(model_on(other.rows), classes=model.classes, output=model.output)
        trials = [_Trial.of(kb, theirs, other, np.flatnonzero(other.weights))]
    else:
        pairs = [(fit(seen)[0], unseen) for seen, unseen in division.folds] or [(kb, rows)]
        trials = [_Trial.of(own, model, division.given, unseen) for own, unseen in pairs]
    if plan.decides:
        saved = Conclusion.like(kb, None)
        tried = [(Conclusion(trial.kb, saved.name), trial.rows) for trial in trials]
        decided = decision(plan, saved, positive, tried)
        kb, tried = decided(saved).kb, [(decided(own), unseen) for own, unseen in tried]
        trials = [t._replace(kb=own.kb) for t, (own, _) in zip(trials, tried, strict=True)]
        if given.labels is not None:
            score = replace(pooled(tried).score(kb.literal_count), measured_on=division.measured_on)
            found = Evaluation({"rules": score}, division.has_unseen, bool(np.ptp(weights)))
            report = replace(report, evaluation=found)
    parts = [
        (*agreement_with(t.kb, t.rows.rows, t.answers), t.rows.weights, t.rows.splitter.groups)
        for t in trials
    ]
    *agreement, own, groups = (
        cast("Any", None if x[0] is None else np.concatenate(x)) for x in zip(*parts, strict=True)
    )
    which = "rows that the fit never saw" if len(division.aside) else division.measured_on
    fidelity = Fidelity.of(Agreement(*agreement), own, groups, which)
    return kb, replace(report, fidelity=fidelity, remarks=report.remarks + division.remarks)
