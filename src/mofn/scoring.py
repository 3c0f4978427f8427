"""`score` and `certify`: a base against the labels of a table, or against its network."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from mofn.engine.data.drift import drift
from mofn.engine.data.labelled import Column, Weights
from mofn.engine.data.names import output_names
from mofn.engine.data.rows import Gaps, Rows
from mofn.engine.learning.certificate import Certificate, guarantee, rule_for
from mofn.engine.measures.answers import UNLABELLED, Conclusion, input_columns, labelled_for
from mofn.engine.measures.fidelity import (
    agreement_with,
    measured_fidelity,
    model_answers,
    model_like,
    with_fidelity,
)
from mofn.engine.measures.per_rule import rule_table, unit_tables
from mofn.engine.measures.thresholds import check_share
from mofn.engine.numeric import Flags
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError, check_whole, listed, quoted
from mofn.kb.files import StrPath
from mofn.kb.score import Score
from mofn.rows import opened


def score(
    kb: KnowledgeBase,
    rows: Rows | StrPath,
    *,
    network: object = None,
    target: Column | None = None,
    preprocess: object = None,
    classes: Iterable[object] | None = None,
    sample_weight: Weights | None = None,
    gaps: Gaps = "auto",
    measures: bool = False,
    scale: float | None = None,
    by: Column | None = None,
    groups: Column | None = None,
    seed: int = 0,
) -> Score:
    """Measure a base on rows: its quality if they have labels, its fidelity if it has a network.

    Args:
        kb: the base.
        rows: a frame or an array, as for `predict`, or the path of a table file.
        network: any model that `extract` takes.
        target: the column of labels, as for `learn`, or the labels themselves. By default it is the
            column that is named after the base's output, if there is one.
        preprocess: what turns these rows into the model's, as for `extract`.
        classes: the names of the model's classes. If it has none, they are the base's, in order.
        sample_weight: what each row counts for in the figures against the labels: a column's name,
            or a number for each row.
        gaps: how to read blank cells, as for `infer_table`.
        measures: whether to add each rule's probability and margins to `rules`.
        scale: what to divide the network's inputs by, as for `extract`.
        by: a column, for whose every value the figures are given too.
        groups: a column. The intervals allow for the likeness of rows that share a value.
        seed: for the sampling that `measures` needs.

    Returns:
        The figures; see `Score`.

    Raises:
        MofnError: there are neither labels nor a network, or they do not fit the base.

    Example:
        >>> import mofn
        >>> rows = {"fever": [1, 1, 0, 0], "cough": [1, 0, 1, 0], "flu": [1, 1, 0, 0]}
        >>> score(mofn.loads("flu <-> fever & cough"), rows).accuracy
        0.75
    """
    check_whole(seed, "seed", 0)
    rows = opened(rows, target, kb)
    given, labels = labelled_for(
        kb, rows, target, sample_weight, needed=network is None, groups=groups, by=by
    )
    rows, weights, units, theirs = given.rows, given.weights, given.splitter.groups, {}
    how = {"preprocess": preprocess, "classes": classes, "scale": scale}
    layers, rules = pd.DataFrame(), rule_table(kb, {})
    if network is not None:
        model, rows = model_like(kb, network, rows, **how)
        theirs, (layers, rules) = model_answers(kb, model), unit_tables(kb, model, measures, seed)
        if not theirs and not len(layers):
            raise MofnError(
                f"No rule is named after a unit of the network ({listed(model.classes, 3)}) "
                "or gives its classes, so there is nothing to compare."
            )
    elif measures or any(option is not None for option in how.values()):
        raise MofnError(
            "Measures, a scale, preprocess and classes are about a network; give the network too."
        )
    elif labels is None:
        raise MofnError(
            f"There is nothing to score against: no column is named {listed(output_names(kb), 3)}. "
            "Name the column of labels as the target, or give a network."
        )
    agreement = agreement_with(kb, rows, theirs, gaps) if theirs else None
    results, counted = None, np.empty(0, np.intp)
    if labels is not None:
        counted = np.flatnonzero(labels.known & (weights > 0))
        own = theirs.get(labels.conclusion.name)
        results = labels.results(rows, weights, gaps, groups=units, theirs=own)
        if (copies := given.copies()) is not None:
            counts = np.bincount(copies, minlength=len(weights))[counted]
            results = replace(results, weights=results.weights / counts)
            places = np.arange(len(counts)).repeat(counts)
            results, counted = results.take(places), counted[places]

    def measured(which: Flags) -> Score:
        own = Score(0, 0, kb.literal_count)
        if results is not None and which[counted].any():
            own = results.take(which[counted]).score(kb.literal_count)
        if agreement is not None:
            weighing = np.ones(which.sum()), None if units is None else units[which]
            own = with_fidelity(own, measured_fidelity(agreement[which], *weighing))
        labelled = 0 if labels is None else int(labels.known[which].sum())
        return replace(own, rows=int(which.sum()), labelled=labelled)

    whole = replace(measured(np.ones(len(weights), bool)), layers=layers, rules=rules)
    subgroups = {value: measured(which) for value, which in given.subgroups()}
    return replace(whole, by=subgroups, drift=drift(kb, rows, weights, gaps))


def certify(
    kb: KnowledgeBase,
    rows: Rows | StrPath,
    network: object = None,
    target: Column | None = None,
    agreement: float = 0.99,
    level: float = 0.95,
    *,
    preprocess: object = None,
    classes: Iterable[object] | None = None,
    gaps: Gaps = "auto",
    scale: float | None = None,
) -> Certificate:
    """Find the confidence from which the rules agree with their model, or with the labels.

    The guarantee holds for any number of rows. It assumes that they are independent, that the fit
    never saw them, and that later rows are like them.

    Args:
        kb, rows, network, target: as for `score`. With a network, the labels play no part.
        agreement: how often the decisions from that confidence up must agree.
        level: the probability with which that must hold.
        preprocess, classes, gaps, scale: as for `score`.

    Returns:
        A `Certificate`, whose `min_confidence` is for `decide`.

    Raises:
        MofnError: there are neither labels nor a network, or they are no classes of the base.

    Example:
        >>> import mofn
        >>> rows = {"a": [1, 1, 0] * 200, "b": [1, 0, 0] * 200, "y": [1, 1, 0, 1, 0, 0] * 100}
        >>> found = certify(mofn.loads("2: y <-> 2 of {2*a, 2*b}"), rows)
        >>> found.min_confidence, round(found.coverage, 2)
        (0.95, 0.67)
    """
    check_share(agreement, "agreement")
    check_share(level, "level")
    given, labels = labelled_for(kb, opened(rows, target, kb), target, needed=network is None)
    rows, conclusion = given.rows, labels.conclusion if labels else Conclusion.like(kb, None)
    theirs = labels.codes if labels and labels.are_values else None
    if network is not None:
        how = {"preprocess": preprocess, "classes": classes, "scale": scale}
        model, rows = model_like(kb, network, rows, **how)
        theirs = model_answers(kb, model).get(conclusion.name)
    if theirs is None or theirs.dtype.kind == "f":
        raise MofnError(
            f"certify needs the classes of {quoted(conclusion.name)} to agree with: name their "
            "column as the target, or give a classifier as the network."
        )
    (chances, ours), known = conclusion.answers(rows, gaps=gaps), theirs != UNLABELLED
    confidences, differs = chances[np.arange(len(ours)), ours.clip(0)], ours != theirs
    names = np.array([*conclusion.output.values, "something else"])[theirs.clip(-1)]
    by_class = pd.DataFrame({"rows": 1, "differ": differs[known]}).groupby(names[known]).sum()
    differences = partial(rule_for, differs[known], input_columns(kb, rows)[known])
    found = guarantee(confidences[known], differs[known], agreement, level)
    against = "labels" if network is None else "network"
    return Certificate(*found, agreement, level, int(known.sum()), against, by_class, differences)
