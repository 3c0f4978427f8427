"""From a model to a base: by distillation, or by the paper's methods."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mofn.engine.data.augmentation import from_priors
from mofn.engine.data.declarations import declare, outside_unit_range
from mofn.engine.data.encoder import Encoder
from mofn.engine.data.frames import OwnRows
from mofn.engine.data.sampling import Sample
from mofn.engine.extraction import paper
from mofn.engine.extraction.assembly import input_statements
from mofn.engine.extraction.classifier import Questions, distil
from mofn.engine.extraction.options import FitOptions
from mofn.engine.extraction.summary import Extracted
from mofn.engine.extraction.unit_summary import unit_report
from mofn.engine.fitting.heads import Heads
from mofn.engine.measures.answers import UNLABELLED, Conclusion
from mofn.engine.models.model import Model
from mofn.engine.models.sources import Source
from mofn.engine.networks.inputs import column_numbers
from mofn.engine.networks.network import Network
from mofn.engine.networks.units import unit_inputs, yes_no_layers
from mofn.engine.numeric import Floats, Indices, impute_mean
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError, listed, quoted
from mofn.kb.statements import Rule
from mofn.kb.variables import Output

PAPER_METHODS = {"conjunctive": paper.conjunctive, "m-of-n": paper.m_of_n}
_MACHINE_NAME = re.compile(r"h+\d+_\d+|r\d+")
_RANDOM_ROWS = 20_000


def distilled(model: Model, questions: Questions, options: FitOptions) -> Extracted:
    """Rules for the model's outputs, and for any hidden units that an expert has named."""
    if model.is_regressor:
        heads = Heads.measuring(model.output, model(model.own)[:, 0], questions.weights)
        return distil(model, questions, heads, options)
    network = model.source.network if model.is_weights_alone else None
    named = [
        (depth, unit, name)
        for depth, layer in enumerate(network.layers[:-1] if network else ())
        for unit, name in enumerate(layer.names or ())
        if not _MACHINE_NAME.fullmatch(name)
    ]

    def teacher(rows: OwnRows) -> Floats:
        scores = unit_inputs(network, rows.cells()) if named and network else []
        return np.column_stack([*(scores[depth][:, unit] for depth, unit, _ in named), model(rows)])

    concepts = tuple((name, depth) for depth, _, name in named)
    if model.multilabel:
        options.refuse("a model with several labels", "positive")
        heads = Heads(labels=model.classes, concepts=concepts)
    else:
        output = Output(model.output, model.classes)
        heads = Heads(output, concepts=concepts, threshold=model.outputs.threshold)
    return distil(teacher, questions, heads, options)


def graded(
    model: Model, output: Output, places: Indices, questions: Questions, options: FitOptions
) -> Extracted:
    """One rule for a classifier's answers, given the place of each among an output's values."""

    def teacher(rows: OwnRows) -> Floats:
        is_answer = places[model.outputs.decided(model(rows)), None] == range(len(output.values))
        return np.where(is_answer, 0, -np.inf)

    return distil(teacher, questions, Heads(output), options)


def assumptions(model: Model) -> tuple[str, ...]:
    """What a single output was taken for, unless its library says what it is."""
    if not model.has_one_number or model.multilabel or model.outputs.form == "answers":
        return ()
    if not model.is_regressor:
        taken = "a logit" if model.outputs.form == "logits" else "a probability"
        return (f"The model's one output is taken for {taken}. For a number, give ordered=True.",)
    said = "The model's one output is taken for a number. For a logit, give ordered=False."
    return (said,) if model.source.is_linear else ()


def own_accuracy(model: Model, labels: pd.DataFrame, weights: Floats) -> Iterator[str]:
    """How well the model gives any known labels; of independent ones, on the mean."""
    truth = np.column_stack([_truth(model, column) for _, column in labels.items()])
    known = ~np.isnan(truth).any(axis=1) & (weights > 0)
    if not known.any():
        return
    truth, mean = truth[known], partial(np.average, weights=weights[known], axis=0)
    against = listed([name for name in labels.columns if isinstance(name, str)]) or "the labels"
    if not model.is_regressor:
        right = mean(model.answers[known].reshape(truth.shape) == truth).mean()
        usual = np.max([mean(truth == code) for code in np.unique(truth)], axis=0).mean()
        baseline = f"always giving the commonest label has {usual:.3f}"
        yield f"The model's own accuracy against {against} is {right:.3f}; {baseline}."
    elif spread := mean((truth - mean(truth)) ** 2)[0]:
        error = mean((truth - model(model.own)[known]) ** 2)[0]
        yield f"The model's own R² against {against} is {1 - error / spread:.3f}."


def _truth(model: Model, column: pd.Series[Any]) -> Floats:
    """Labels as the model's answers are: numbers, 0 and 1, or codes. NaN is a gap."""
    if model.is_regressor or model.multilabel:
        numbers = column_numbers(column).astype(np.float64)
        return numbers.round() if model.multilabel else numbers
    output = Output(model.output, model.classes)
    codes = Conclusion(KnowledgeBase([output]), output.name).coded(column, "labels")
    return np.where(codes == UNLABELLED, np.nan, codes)


def paper_rules(network: Network, inputs: Floats | None, method: str) -> list[Rule]:
    """A rule for each unit, by one of the paper's methods."""
    if inputs is not None and (outside := outside_unit_range(inputs)).any():
        raise MofnError(
            f"The {method} method needs inputs from 0 to 1, but "
            f"{quoted(network.input_names[outside.argmax()])} goes beyond. "
            "Use the fit method, which finds cuts for numbers."
        )
    layers = yes_no_layers(network, None if inputs is None else impute_mean(inputs))
    return [rule for units in layers for rule in paper.layer_rules(units, PAPER_METHODS[method])]


def by_the_paper(network: Network, questions: Questions, options: FitOptions) -> Extracted:
    inputs = None if questions.made_up else np.asarray(questions.rows)
    rules = paper_rules(network, inputs, options.method)
    encoder, sample = Encoder(network.variables or declare(network.input_names, inputs)), None
    if inputs is not None:
        no_labels = np.zeros(len(inputs), np.intp)
        sample = Sample.of_states(encoder.read(inputs), questions.weights, no_labels)
    rng = np.random.default_rng(options.seed)
    outputs = [Output(network.output, network.class_names)] if network.is_classifier else []
    declared = input_statements(rules, encoder, sample, options.profiles, rng)
    kb = KnowledgeBase([*outputs, *rules, *declared])
    return kb, unit_report(options.method, kb, network, inputs, "given rows")


def with_random_rows(source: Source, seed: int) -> tuple[Source, Floats]:
    """A network with its inputs declared, and rows drawn from their priors."""
    network = source.weights("Without rows, extract")
    declared = Encoder(network.variables or declare(network.input_names))
    rows = from_priors(declared, _RANDOM_ROWS, np.random.default_rng(seed))
    network = replace(network, variables=declared.variables, inputs=None)
    return replace(source.weights_alone(), network=network), rows
