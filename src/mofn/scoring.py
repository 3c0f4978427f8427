"""`score`: a base against the labels of a table, against its network, or against both."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from mofn.engine.data.labelled import Column, Weights
from mofn.engine.data.names import output_names
from mofn.engine.data.rows import Gaps, Rows
from mofn.engine.measures.answers import labelled_for
from mofn.engine.measures.fidelity import fidelity, model_answers, model_like, rows_like
from mofn.engine.measures.per_rule import against_units, rule_table
from mofn.engine.models.sources import open_source
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError, check_whole, listed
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
    given, labels = labelled_for(kb, rows, target, sample_weight, needed=network is None)
    rows, weights, theirs = given.rows, given.weights, {}
    found = Score(len(weights), 0, kb.literal_count, rules=rule_table(kb, {}, {}))
    if network is not None:
        model = model_like(kb, open_source(network), rows, preprocess, classes, scale)
        rows = rows_like(kb, model, rows, scaled=scale is not None)
        found, theirs = against_units(found, kb, model, measures, seed), model_answers(kb, model)
        if theirs:
            graded, hard = (fidelity(kb, rows, theirs, hard=h, gaps=gaps) for h in (False, True))
            found = replace(found, fidelity=graded, hard_fidelity=hard)
        elif not len(found.layers):
            raise MofnError(
                f"No rule is named after a unit of the network ({listed(model.classes, 3)}) "
                "or gives its classes, so there is nothing to compare."
            )
    elif measures or scale is not None or preprocess is not None or classes is not None:
        raise MofnError(
            "Measures, a scale, preprocess and classes are about a network; give the network too."
        )
    elif labels is None:
        raise MofnError(
            f"There is nothing to score against: no column is named {listed(output_names(kb), 3)}. "
            "Name the column of labels as the target, or give a network."
        )
    if labels is None:
        return found
    if (own := theirs.get(labels.conclusion.name)) is not None:
        found = replace(found, network_accuracy=labels.accuracy(own, weights))
    measured = vars(labels.results(rows, weights, gaps).score(kb.literal_count))
    unknown = {name: measured[name] for name, figure in vars(found).items() if figure is None}
    return replace(found, labelled=int(labels.known.sum()), **unknown)
