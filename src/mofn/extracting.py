"""`extract`: from any model and its rows to a base."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from mofn.engine.data.columns import Cells
from mofn.engine.data.controls import ClassWeight, Cuts
from mofn.engine.data.labelled import Column, Weights, labelled_rows
from mofn.engine.data.names import names_of
from mofn.engine.data.rows import Gaps, Rows
from mofn.engine.extraction.assembly import ProfileCount
from mofn.engine.extraction.classifier import Questions
from mofn.engine.extraction.extract import (
    PAPER_METHODS,
    assumptions,
    by_the_paper,
    distilled,
    graded,
    own_accuracy,
    with_random_rows,
)
from mofn.engine.extraction.options import FitOptions
from mofn.engine.extraction.per_unit import fit_per_unit
from mofn.engine.extraction.unit_summary import unit_roles
from mofn.engine.extraction.variables import ModelEncoding
from mofn.engine.learning.division import Plan
from mofn.engine.learning.following import follow
from mofn.engine.learning.task import Ordered, Task
from mofn.engine.measures.per_rule import with_notes
from mofn.engine.models.diagnosis import warn_of_misuse
from mofn.engine.models.labels import named_after, unread_labels
from mofn.engine.models.model import Model, as_model
from mofn.engine.models.sources import open_source
from mofn.engine.numeric import Indices
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError, MofnWarning
from mofn.kb.files import StrPath
from mofn.kb.spelling import is_number
from mofn.kb.variables import Output
from mofn.rows import opened


def extract(
    net: object,
    rows: Rows | StrPath | None = None,
    method: str = "fit",
    max_literals: int | None = None,
    max_rule_literals: int | None = None,
    max_weight: int = 3,
    seed: int = 0,
    *,
    preprocess: object = None,
    target: Column | None = None,
    classes: Iterable[object] | None = None,
    multilabel: bool | None = None,
    ordered: Ordered = None,
    sample_weight: Weights | None = None,
    class_weight: ClassWeight | None = None,
    positive: object = None,
    increasing: str | Iterable[str] = (),
    decreasing: str | Iterable[str] = (),
    cuts: Cuts | None = None,
    gaps: Gaps = "auto",
    profiles: ProfileCount = "auto",
    groups: Column | None = None,
    time: Column | None = None,
    validation: Rows | StrPath | None = None,
    folds: int | None = None,
    threshold: float | None = None,
    sensitivity: float | None = None,
    notes: bool = False,
    scale: float | None = None,
    progress: bool = False,
) -> KnowledgeBase:
    """Turn a model into rules. The base's leading comments say how faithful they are.

    Args:
        net: a classifier or a regressor: anything with `predict_proba` or `predict`; a PyTorch or
            Keras model; a function from rows to probabilities, logits, classes or numbers; a
            `Network`; or the path of a saved model.
        rows: typical inputs, as a frame (matched by column name), an array or a table file's path.
            The model gets rows in the same form. They give the priors, and `fit` keeps its rules
            faithful on them. Only a dense network can do without.
        method: `fit` searches for short, faithful rules. `conjunctive` and `m-of-n` are the
            paper's methods, which read each unit's weights and take no limits.
        max_literals: the most literals in the whole base.
        max_rule_literals: the most literals in one rule; for a network without classes, 30.
        max_weight: the most times that a literal may count; 1 gives pure M-of-N rules.
        seed: the same seed gives the same base.
        preprocess: what turns these rows into the model's: a fitted transformer, a function, a
            dict of `(mean, scale)` by column, or `standardise` for the rows' own means and
            standard deviations. The rules speak of the rows as they were given.
        target: the column of labels (one for each output of a multi-label model), or the labels
            themselves. They name the output and show the model's accuracy; the fit ignores them.
        classes: the names of the model's classes or labels, in the order of its outputs.
        multilabel: whether its outputs are independent labels. Bare logits compete by default.
        ordered: True if the one output of a function or a network is a number, and False if it is
            a logit. Of a classifier, its classes from low to high, or True for their own order.
        sample_weight: how much each row matters: a column's name, or a number for each row.
        class_weight: `balanced`, or a dict: how much the rows matter to which the model gives
            each class.
        positive: of two classes, the one that the rule is about; by default the rarer.
        increasing: columns that may only raise the probability of `positive`.
        decreasing: columns that may only lower it.
        cuts: for some numeric columns, the only cuts that rules may use, as in `{"age": [18, 65]}`.
        gaps: what a blank means: `unknown`, `value` (a fact of its own) or `no`, or a dict of these
            by column. By default it is a fact where the model's answers depend on it.
        profiles: how many profiles to fit to the rows, so that one input can inform another;
            0 for none.
        groups, time, validation, folds: on which rows the fidelity is measured, as for `learn`.
        threshold, sensitivity: where the rules decide, as for `learn`, in place of the model's own
            threshold. The sensitivity is of the labels or, without any, of the model's answers.
        notes: whether to write each rule's measures against its unit after it.
        scale: what to divide the rows by, such as 255 for pixels. The base takes divided rows.
        progress: whether to show a progress bar on a terminal.

    Returns:
        The rules, above the declarations of the inputs and any profiles.

    Raises:
        MofnError: the model fails on the rows, or an option is out of range.

    Example:
        >>> import numpy as np
        >>> from mofn import Layer, Network
        >>> unit = Layer(np.array([[4.0], [4.0], [-4.0]]), np.array([-2.0]))
        >>> extract(Network((unit,)), method="m-of-n").rules
        (<Rule 4.0: h1_0 <-> 2 of {x0, x1, ~x2}>,)
        >>> ages = {"age": list(range(100))}
        >>> extract(lambda rows: rows["age"] >= 65, ages, classes=["work", "pension"]).rules[0].body
        age>=65
    """
    options = FitOptions.among(locals())
    source, made_up = open_source(net), rows is None
    if rows is None:
        if cuts or preprocess is not None or target is not None:
            raise MofnError("cuts, preprocess and target need rows.")
        source, rows = with_random_rows(source, seed)
    declared = source.network and source.network.variables
    base = KnowledgeBase(declared) if declared else None
    rows, validation = (opened(own, target, base) for own in (rows, validation))
    plan = Plan(None, validation, folds, threshold, sensitivity)
    read = source.columns or ()
    given = labelled_rows(rows, target, sample_weight, groups=groups, time=time, keep=read)
    rows, labels, weights = given.rows, given.labels, given.weights
    divisor = 1 if made_up else scale
    model_on = partial(
        as_model,
        source,
        preprocess=preprocess,
        classes=classes,
        multilabel=multilabel,
        is_number=ordered if isinstance(ordered, bool) else None,
        scale=divisor,
    )
    model = model_on(rows)
    is_told = any(said is not None for said in (classes, multilabel, ordered))
    by_unit = source.is_features and not is_told and labels is None
    if labels is not None:
        model = named_after(model, labels)
    if not (by_unit or made_up):
        labels = unread_labels(model, rows) if labels is None else labels
        warn_of_misuse(model)
    details = [] if labels is None else list(own_accuracy(model, labels, weights))
    if (at := model.outputs.threshold) and not (plan.decides or ordered):
        message = f"The model decides at a threshold of {at:g}, and so do the rules: see decide."
        warnings.warn(message, MofnWarning, stacklevel=2)
    by_weights = by_unit or method in PAPER_METHODS
    if notes or by_weights:
        dense = model.by_weights("notes" if notes else "A rule for each unit")
        model = dense if by_weights else model
    encoding = ModelEncoding(model, cuts, gaps, options)
    questions = Questions(model.own, weights, encoding, class_weight, made_up)
    is_asked = any(x is not None for x in (groups, time, validation, folds, threshold, sensitivity))
    if ordered and (notes or method in PAPER_METHODS):
        raise MofnError("ordered is for the fit method, without notes.")
    if (ordered or model.is_regressor) and not plan.decides:
        options.refuse("an ordered output without a threshold", "positive")
    if is_asked and (made_up or by_weights):
        raise MofnError("Splits and thresholds are for the fit method, a predictor and its rows.")

    fit = partial(distilled, model)
    if ordered and not model.is_regressor:
        fit = partial(graded, model, *_grades(model, ordered, are_given=classes is not None))
    if method in PAPER_METHODS:
        kb, report = by_the_paper(dense.network, questions, options)
    elif by_unit:
        kb, report = fit_per_unit(dense.network, questions, options)
    elif made_up:
        kb, report = fit(questions, options)
    else:
        given = replace(given, labels=labels)
        kb, report = follow(fit, model_on, model, given, questions, options, plan)

    details += unit_roles(kb, dense.network, model.rows.to_numpy()).lines() if by_unit else ()
    remarks = (() if is_told or by_unit else assumptions(model)) + report.remarks
    if divisor not in (None, 1):
        remarks += (f"The rules take rows that have been divided by {divisor:g}.",)
    found = zip(model.rows.columns, names_of(kb).find_columns(model.rows.columns), strict=True)
    ignored = [str(label) for label, name in found if name is None]
    report = replace(report, details=(*details, *report.details), remarks=remarks, ignored=ignored)
    kb = report.above(kb)
    if notes:
        return with_notes(kb, dense.network, None if made_up else dense.rows.to_numpy(), seed)
    return kb


def _grades(model: Model, ordered: Ordered, *, are_given: bool) -> tuple[Output, Indices]:
    """A classifier's classes in order, and the place of each. Words that it sorted have none."""
    if model.multilabel:
        raise MofnError("Independent labels have no order; leave out ordered.")
    has_order = are_given or all(map(is_number, model.classes))
    dtype = pd.CategoricalDtype(list(model.classes)) if has_order else object
    names: Any = pd.Series(model.classes, dtype=dtype)
    task = Task.of(Cells(model.output, names, as_written=True), ordered, pd.DataFrame())
    return task.output, task.labels
