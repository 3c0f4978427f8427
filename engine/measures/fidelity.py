"""A base beside the model that it stands for: matching their names, and comparing their answers."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mofn.engine.data.cells import spelled
from mofn.engine.data.frames import select
from mofn.engine.data.names import names_of, output_names
from mofn.engine.data.rows import Gaps, Rows, as_table
from mofn.engine.measures.answers import Conclusion
from mofn.engine.measures.firings import as_rows
from mofn.engine.measures.intervals import Estimates, Sampling
from mofn.engine.models.model import Model, as_model
from mofn.engine.models.sources import Source
from mofn.engine.networks.network import Network
from mofn.engine.numeric import Flags, Floats
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError, quoted
from mofn.kb.variables import Number, column_atoms

Answers = dict[str, NDArray[Any]]  # by conclusion, the index of each row's value, or its number


def model_like(
    kb: KnowledgeBase,
    source: Source,
    rows: Rows,
    preprocess: object,
    classes: Iterable[object] | None,
    scale: float | None,
) -> Model:
    """The model, with whatever it leaves unnamed or open as the base has it."""
    is_number = not source.classes and any(own.numbers for own in kb.output_variables)

    def given(rows: Rows) -> Model:
        how: dict[str, Any] = {"preprocess": preprocess, "classes": classes, "scale": scale}
        return _like(kb, as_model(source, rows, is_number=is_number or None, **how))

    def agreement(rows: Rows) -> float:
        try:
            answers = model_answers(kb, given(rows))
            if not answers:
                return 0
            found = agreement_with(kb, rows, answers)
            return float(
                np.mean(
                    found.graded if found.numbers is None else -abs(found.graded - found.numbers)
                )
            )
        except MofnError:
            return -math.inf

    if source.network and source.run is None and preprocess is None:
        source = replace(source, network=_named_like(kb, source.network))
    elif source.columns is None and (order := _order_of_inputs(kb, rows)) != sorted(order):
        # A model that knows no names goes by position. A fitted base has its inputs in that order,
        # but one that was written by hand need not, so the answers decide.
        rows = max(select(rows, order), rows, key=agreement)
    return given(rows)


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


def rows_like(kb: KnowledgeBase, model: Model, rows: Rows, *, scaled: bool) -> Rows:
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
    conclusion = Conclusion.like(kb, model.output)
    if not model.is_regressor:
        return {
            conclusion.name: conclusion.coded(model.classes, "network's classes")[model.answers]
        }
    if conclusion.output.numbers is None:
        raise MofnError(f"The model gives numbers, but {quoted(conclusion.name)} has classes.")
    return {conclusion.name: model(model.own)[:, 0].astype(np.float64)}


class Agreement(NamedTuple):
    """Row by row, the share of a model's answers that the rules give too, graded and read hard.

    For a regressor they are the rules' numbers instead, and `numbers` has the model's.
    """

    graded: Floats
    hard: Floats | None
    numbers: Floats | None = None

    def take(self, rows: Flags) -> Agreement:
        others = (x if x is None else x[rows] for x in (self.hard, self.numbers))
        return Agreement(self.graded[rows], *others)

    def estimates(self, sampling: Sampling) -> Estimates:
        if self.numbers is not None:
            return {"fidelity": sampling.r2(self.graded, self.numbers)}
        hard = None if self.hard is None else sampling.share(self.hard)
        return {"fidelity": sampling.share(self.graded), "hard_fidelity": hard}


def agreement_with(
    kb: KnowledgeBase, rows: Rows, answers: Answers, gaps: Gaps = "auto"
) -> Agreement:
    """The rules beside a model's answers to these conclusions."""
    pairs = [(Conclusion(kb, name), theirs) for name, theirs in answers.items()]
    if (theirs := pairs[0][1]).dtype.kind == "f":
        means = pairs[0][0].answers(rows, gaps=gaps)[0] @ np.array(pairs[0][0].output.numbers)
        return Agreement(means, None, theirs)
    graded, hard = (
        np.mean([ours.answers(rows, hard=h, gaps=gaps)[1] == x for ours, x in pairs], axis=0)
        for h in (False, True)
    )
    return Agreement(graded, hard)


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
