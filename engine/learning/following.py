"""Measuring rules against the model that they follow, on rows that the fit never saw."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mofn.engine.data.controls import positive_class
from mofn.engine.data.labelled import Labelled
from mofn.engine.data.rows import Rows
from mofn.engine.extraction.classifier import Questions
from mofn.engine.extraction.options import FitOptions
from mofn.engine.extraction.summary import Evaluation, Extracted, directions
from mofn.engine.learning.division import Plan
from mofn.engine.learning.evaluation import decision, pooled
from mofn.engine.measures.answers import Conclusion
from mofn.engine.measures.fidelity import Answers, agreement_with, measured_fidelity, model_answers
from mofn.engine.models.model import Model
from mofn.engine.numeric import Indices
from mofn.kb.base import KnowledgeBase
from mofn.kb.variables import Output

_ASIDE, _FEWEST_ASIDE, _MOST_ASIDE = 0.15, 10, 2000
_MOVED = "The model keeps its own threshold, so a decision that the new one moves lowers fidelity."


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
    remarks = report.remarks + directions(kb, options)
    if not (division.has_unseen or plan.decides):
        return kb, replace(report, remarks=remarks)
    bases = [fit(seen)[0] for seen, _ in division.folds] or [kb]
    if other := division.validation:
        theirs = replace(model_on(other.rows), classes=model.classes, output=model.output)
        if model.is_regressor or model.outputs.form == theirs.outputs.form == "answers":
            theirs = replace(theirs, outputs=model.outputs)  # these rows may show fewer answers
        parts = [_answered(kb, theirs, other, np.flatnonzero(other.weights))]
    else:
        unseen = [rows for _, rows in division.folds] or [division.measured]
        parts = [_answered(kb, model, division.given, rows) for rows in unseen]
    tables = [rows for rows, _ in parts]
    if plan.decides:
        saved, remarks = Conclusion.like(kb, None), (*remarks, _MOVED)
        decided = decision(plan, saved, positive, list(zip(bases, tables, strict=True)))
        kb, bases = decided(kb), list(map(decided, bases))
        if given.labels is not None:
            score = pooled(saved.name, zip(bases, tables, strict=True)).score(kb.literal_count)
            scores = {"rules": replace(score, measured_on=division.measured_on)}
            found = Evaluation(scores, division.has_unseen, bool(np.ptp(weights)))
            report = replace(report, evaluation=found)
    agreement = pd.concat(
        agreement_with(own, rows.rows, said) for own, (rows, said) in zip(bases, parts, strict=True)
    )
    groups = [rows.splitter.groups for rows in tables if rows.splitter.groups is not None]
    fidelity = measured_fidelity(
        agreement,
        np.concatenate([rows.weights for rows in tables]),
        np.concatenate(groups) if groups else None,
        "rows that the fit never saw" if len(division.aside) else division.measured_on,
    )
    remarks += division.remarks
    return kb, replace(report, fidelity=fidelity, cautions=plan.cautions, remarks=remarks)


def _answered(
    kb: KnowledgeBase, model: Model, given: Labelled, which: Indices
) -> tuple[Labelled, Answers]:
    """Some of a model's rows, and its answers to them. Those serve as labels if there are none."""
    rows = replace(given, rows=model.rows).take(which)
    if rows.labels is None and model.classes and not model.multilabel:
        rows = replace(rows, labels=pd.DataFrame(np.array(model.classes)[model.answers[which]]))
    return rows, {name: own[which] for name, own in model_answers(kb, model).items()}
