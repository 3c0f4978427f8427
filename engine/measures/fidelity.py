"""A base beside the model that it stands for: matching their names, and comparing their answers."""

import math
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mofn.engine.data.cells import spelled
from mofn.engine.data.frames import select
from mofn.engine.data.names import names_of, output_names
from mofn.engine.data.rows import Gaps, Rows, as_table
from mofn.engine.measures.answers import Conclusion
from mofn.engine.measures.firings import as_rows
from mofn.engine.measures.intervals import Estimates, Sampling, with_estimates
from mofn.engine.models.model import Model, as_model
from mofn.engine.models.sources import open_source
from mofn.engine.networks.network import Network
from mofn.engine.numeric import Floats, Indices
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError, quoted
from mofn.kb.score import Score
from mofn.kb.variables import Number, column_atoms

Answers = dict[str, NDArray[Any]]  # by conclusion, the index of each row's value, or its number


def model_like(kb: KnowledgeBase, network: object, rows: Rows, **how: Any) -> tuple[Model, Rows]:
    """A model, with whatever it leaves unnamed or open as the base has it, and the base's rows.

    Args:
        how: `preprocess`, `classes` and `scale`, for `as_model`.
    """
    source, ordered = open_source(network), rows
    is_number = not source.classes and any(own.numbers for own in kb.output_variables)

    def given(rows: Rows) -> Model:
        return _like(kb, as_model(source, rows, is_number=is_number or None, **how))

    def closeness(rows: Rows) -> float:
        try:
            if not (answers := model_answers(kb, given(rows))):
                return 0
            found = agreement_with(kb, rows, answers)
        except MofnError:
            return -math.inf
        each = found["graded"] if "graded" in found else -abs(found["mean"] - found["number"])
        return float(each.mean())

    if source.network and source.run is None and how["preprocess"] is None:
        source = replace(source, network=_named_like(kb, source.network))
    elif source.columns is None and (order := _order_of_inputs(kb, rows)) != sorted(order):
        # A model that knows no names goes by position. A fitted base has its inputs in that order,
        # but one that was written by hand need not, so the answers decide.
        ordered = max(select(rows, order), rows, key=closeness)
    model = given(ordered)
    return model, _rows_like(kb, model, rows, scaled=how["scale"] is not None)


def _like(kb: KnowledgeBase, model: Model) -> Model:
    heads, outputs = output_names(kb), kb.output_variables
    if model.source.is_features and not outputs:
        return model
    if not outputs and len(heads) == len(model.classes) and unit_names(model).isdisjoint(heads):
        model = replace(model, outputs=replace(model.outputs, multilabel=True))
        return model if model.names_classes else replace(model, classes=tuple(heads))
    if len(outputs) == 1 and len(values := outputs[0].values) == len(model.classes):
        model = replace(model, outputs=replace(model.outputs, multilabel=False))
        if not model.names_classes and set(map(spelled, values)) != set(model.classes):
            return replace(model, classes=values, output=outputs[0].name)
    return model


def _rows_like(kb: KnowledgeBase, model: Model, rows: Rows, *, scaled: bool) -> Rows:
    """The rows for the base: as given if they have names, or else as the model has them."""
    is_named = as_table(rows) is not None and not scaled
    if model.is_weights_alone:
        network = model.network
        return rows if is_named and network.inputs else as_rows(kb, network, model.rows.to_numpy())
    is_known = not kb.variables.keys().isdisjoint(model.rows.columns)
    return rows if is_named else model.rows if is_known else model.rows.to_numpy()


def unit_names(model: Model) -> set[str]:
    return set(chain.from_iterable(model.network.unit_names)) if model.source.network else set()


def model_answers(kb: KnowledgeBase, model: Model) -> Answers:
    """The model's answers, for each of the base's conclusions that is one of its outputs."""
    heads, by_unit = {rule.key for rule in kb.rules}, unit_names(model).issuperset(output_names(kb))
    if by_unit and (model.source.is_features or not model.multilabel):
        return {}
    if model.multilabel:
        by_label = zip(model.classes, model.answers.T.astype(np.intp), strict=True)
        return {label: codes for label, codes in by_label if label in heads}
    ours = Conclusion.like(kb, model.output)
    if not model.is_regressor:
        return {ours.name: ours.coded(model.classes, "network's classes")[model.answers]}
    if ours.output.numbers is None:
        raise MofnError(f"The model gives numbers, but {quoted(ours.name)} has classes.")
    return {ours.name: model(model.own)[:, 0].astype(np.float64)}


def agreement_with(
    kb: KnowledgeBase, rows: Rows, answers: Answers, gaps: Gaps = "auto"
) -> pd.DataFrame:
    """Row by row, the share of a model's answers that the rules give too, `graded` and `hard`.

    For a regressor, the columns are the rules' `mean` and the model's `number` instead.
    """
    pairs = [(Conclusion(kb, name), theirs) for name, theirs in answers.items()]
    ours, theirs = pairs[0]
    if theirs.dtype.kind == "f":
        means = ours.answers(rows, gaps=gaps)[0] @ np.array(ours.output.numbers)
        return pd.DataFrame({"mean": means, "number": theirs})

    def same(hard: bool) -> Any:
        return np.mean([own.answers(rows, hard=hard, gaps=gaps)[1] == x for own, x in pairs], 0)

    return pd.DataFrame({"graded": same(False), "hard": same(True)})


def measured_fidelity(
    agreement: pd.DataFrame, weights: Floats, groups: Indices | None, which: str | None = None
) -> Score:
    """The fidelity on the rows that `which` describes; to a regressor, an R²."""
    sampling, (first, second) = Sampling(weights, groups), agreement.to_numpy().T
    found: Estimates
    if "number" in agreement:
        found = {"fidelity": sampling.r2(first, second)}
    else:
        found = {"fidelity": sampling.share(first), "hard_fidelity": sampling.share(second)}
    return with_estimates(Score(len(weights), 0, 0, measured_on=which), found)


def with_fidelity(score: Score, other: Score) -> Score:
    """A score with the fidelity of another."""
    score = replace(score, intervals=score.intervals | other.intervals)
    return replace(score, fidelity=other.fidelity, hard_fidelity=other.hard_fidelity)


def _order_of_inputs(kb: KnowledgeBase, rows: Rows) -> list[int]:
    """The places of the columns with the base's inputs in their order, and the rest unmoved."""
    if (table := as_table(rows)) is None:
        return []
    keys = (key for variable in kb.input_variables for key in (variable.name, *variable.atoms))
    rank = {key: place for place, key in enumerate(keys)}
    found = enumerate(names_of(kb).find_columns(table.columns))
    ranks = {place: rank[key] for place, key in found if key is not None and key in rank}
    moved = dict(zip(ranks, sorted(ranks, key=ranks.__getitem__), strict=True))
    return [moved.get(place, place) for place in range(table.shape[1])]


def _named_like(kb: KnowledgeBase, network: Network) -> Network:
    """The network; if its inputs have no names, with those that the base gave them."""
    if network.inputs or network.input_names[0] in kb.variables:
        return network
    raw = [(v.name,) if isinstance(v, Number) else column_atoms(v) for v in kb.input_variables]
    for names in (tuple(chain.from_iterable(raw)), kb.inputs):
        if len(names) == len(network.input_names) and set(names).isdisjoint(network.input_names):
            return replace(network, inputs=names)
    return network
