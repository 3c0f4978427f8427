"""Refining a theory on data: insert it, add free units, train, and read rules off again.

The plan is that of Towell and Shavlik's KBANN. The rules that come back are those of the theory
with as few edits as will do, so that its author can follow each one.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mofn.engine.data.encoder import Encoder
from mofn.engine.data.sampling import Sample
from mofn.engine.extraction.options import FitOptions
from mofn.engine.fitting.config import WITH_THEORY
from mofn.engine.fitting.dataset import Dataset
from mofn.engine.fitting.grades import graded_rule
from mofn.engine.fitting.heads import Heads
from mofn.engine.fitting.model import Pass, RuleNetwork
from mofn.engine.fitting.quantise import quantise
from mofn.engine.fitting.search import Edit, search
from mofn.engine.fitting.simplify import lighten
from mofn.engine.fitting.teacher import Distiller
from mofn.engine.networks.backprop import block_of, fine_tune, with_blocks
from mofn.engine.networks.network import Network
from mofn.engine.networks.training import Penalty, check_counts, one_hot, supervised, train_network
from mofn.engine.networks.units import unit_inputs
from mofn.engine.numeric import Flags
from mofn.engine.progress import progress_bar
from mofn.engine.theory.changes import Change, changes_between
from mofn.engine.theory.edits import SHARP, EditCosts, edit_costs
from mofn.engine.theory.rewriting import rules_of, tidied, with_own_confidences
from mofn.engine.theory.theory import Written, aimed_constraints, aimed_count, aimed_rules
from mofn.engine.theory.wiring import over_columns
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError, MofnWarning
from mofn.kb.statements import Statement
from mofn.kb.variables import Output

FREE_UNITS = 6

# The heaviest comes first: where the rows leave it open, trust the theory.
_DECAYS = (Penalty(3.0), Penalty(0.8), Penalty(0.2))
_SHARPENING = 2  # weight decay leaves the network less sure than it is right
_SPARSE_STEPS, _SPARSE_RATE = 800, 0.05
_LASSO = 0.3  # in edits, for a weight that is 1 away from the theory's


@dataclass(frozen=True)
class Refinement:
    """The revised rules and constraints, the trained network behind them, and what changed."""

    statements: list[Statement]
    network: Network
    changes: tuple[Change, ...]


def refine(
    theory: KnowledgeBase,
    encoder: Encoder,
    sample: Sample,
    heads: Heads,
    options: FitOptions,
    *,
    freeze: bool = False,
    hidden: int | Sequence[int] | None = None,
    epochs: int | None = None,
) -> Refinement:
    """Correct and complete a theory from labelled rows.

    Args:
        freeze: keep the theory as written, and only add to the rules for the classes.
        hidden: the number of free units, for what the theory lacks.

    Raises:
        MofnError: the theory does not fit the table, or an option is out of range.
    """
    unused = "method", "max_rule_literals", "positive", "increasing", "decreasing"
    options.refuse("the refining of a theory", *unused)
    if isinstance(hidden, Sequence):
        if len(hidden) != 1:
            raise MofnError("With a theory, hidden is one number: how many free units to add.")
        (hidden,) = hidden
    check_counts(hidden=hidden, epochs=epochs)
    rng, output = np.random.default_rng(options.seed), heads.output
    assert output is not None
    if output.ordered:
        aimed, written = aimed_count(theory, output, freeze=freeze)
    else:
        aimed, written = output, aimed_rules(theory, output, freeze=freeze)
    costs = edit_costs(
        KnowledgeBase([aimed, *written, *encoder.variables]),
        WITH_THEORY,
        free_units=FREE_UNITS if hidden is None else hidden,
        freeze=freeze,
        max_literals=options.max_literals,
        max_weight=options.max_weight,
    )
    if constraints := aimed_constraints(theory, output):
        message = (
            "The theory's prefer and require statements are kept, but take no part in training."
        )
        warnings.warn(message, MofnWarning, stacklevel=2)
    if output.ordered:
        found = _refined_count(costs, written, heads, sample, options, rng)
        return replace(found, statements=[*found.statements, *constraints])
    network = _trained(costs, sample, len(output.values), epochs, rng, progress=options.progress)
    with progress_bar("Revising the rules", None, enabled=options.progress):
        data = _distilled(network, costs, sample, output, rng)
        costs = replace(costs, concept_cost=costs.concept_cost * data.total / sample.weights.sum())
        best = _best_revision(_rounded(network, data, costs, rng), data, costs)
        edited = (best.weights != costs.theory.model.weights).any(axis=1)
        best = lighten(best, data, edited & ~best.supervised)
        revised = tidied(with_own_confidences(best, data, costs), costs)
    changes = changes_between(
        revised, costs.theory, written, rules_of(revised, costs, options.max_literals)
    )
    rules = [statement for change in changes for statement in change.statements()]
    return Refinement([*rules, *constraints], over_columns(network, revised.kb), changes)


def _refined_count(
    costs: EditCosts,
    written: Written,
    heads: Heads,
    sample: Sample,
    options: FitOptions,
    rng: np.random.Generator,
) -> Refinement:
    """For ordered values the rules are edited to fit the labels alone, and get new steps."""
    assert heads.output is not None
    theory, encoder, name = costs.theory.model, costs.encoder, heads.output.name
    best = replace(theory.copy(), supervised=theory.supervised & (theory.confidence > 0))
    data = Distiller(encoder, heads, costs.config, rng).labelled(sample)
    for inventive in (False, False, True):  # the steps follow the count between the searches
        data = data.matched(best.scores(data))
        best = _revised(best, data, costs, inventive=inventive)
    revised = tidied(with_own_confidences(best, data, costs), costs)
    *others, last = sorted(
        changes_between(
            revised, costs.theory, written, rules_of(revised, costs, options.max_literals)
        ),
        key=lambda change: change.head == f"{name}=yes",
    )
    *parts, plain = last.after
    counts = best.scores(data)[0] / best.confidence[best.supervised] + plain.m - 0.5
    output, rule = graded_rule(
        heads.output, heads.measurement, counts, sample.labels, sample.weights, plain.normal
    )
    edits = [
        e for e in last.edits if not e.startswith(("needs ", "now graded", "new conf", "same "))
    ]
    changes = (*others, Change(name, last.before, (*parts, rule), (*edits, "steps refitted")))
    rows, classes = encoder.columns(sample.states), len(heads.output.values)
    network = train_network(rows, sample.labels, weights=sample.weights, classes=classes).network
    network = replace(
        network, variables=encoder.variables, classes=heads.output.values, output=name
    )
    return Refinement([output, *(s for c in changes for s in c.statements())], network, changes)


def _trained(
    costs: EditCosts,
    sample: Sample,
    classes: int,
    epochs: int | None,
    rng: np.random.Generator,
    *,
    progress: bool,
) -> Network:
    """The theory as a network, shaken a little and then trained with decay towards the theory."""
    anchor, free = costs.theory.network(), _trainable(costs)
    blocks = [
        block_of(layer) + movable * rng.normal(0, 0.2 / len(movable) ** 0.5, movable.shape)
        for layer, movable in zip(anchor.layers, free, strict=True)
    ]
    return supervised(
        with_blocks(anchor, blocks),
        np.ascontiguousarray(costs.encoder.atoms(sample.states).T),
        one_hot(sample.labels, classes),
        sample.weights,
        sample.folds(rng),
        rng=rng,
        penalties=_DECAYS,
        epochs=epochs,
        anchor=anchor,
        free=free,
        progress=progress,
    ).network


def _trainable(costs: EditCosts) -> list[Flags]:
    """Which parameters may move. Inputs get no way round the expert's concepts but free units."""
    theory, model = costs.theory, costs.theory.model
    links = model.low < model.high
    links[costs.abstract, : model.atoms] = False
    links[theory.alternatives] &= model.weights[theory.alternatives] != 0
    return theory.blocks(links, costs.adjustable)


def _distilled(
    network: Network, costs: EditCosts, sample: Sample, output: Output, rng: np.random.Generator
) -> Dataset:
    """The rows, and made-up ones through which the network passes on what it has learnt.

    The fewer rows there are for each source, the more those count: edits would find patterns in so
    few rows that are not there, where the network spreads its bets.
    """
    encoder, config = costs.encoder, costs.config
    each = min(len(costs.theory.sources) / sample.weights.sum() / 3, 1.0)
    config = replace(config, made_up_weight=each)
    data = Distiller(encoder, Heads(output), config, rng).distilled(
        lambda states: _SHARPENING * unit_inputs(network, encoder.atoms(states).T)[-1],
        sample,
        labelled=True,
    )
    return data.hardest(costs.theory.model.scores(data), 3 * config.fewest_rows, rng)


def _rounded(
    network: Network, data: Dataset, costs: EditCosts, rng: np.random.Generator
) -> RuleNetwork:
    """The network with most weights pulled back to the theory's by L1, and then quantised.

    One edit at a time cannot build a new threshold rule out of nothing. Training can.
    """
    sparse = fine_tune(
        network,
        np.ascontiguousarray(data.atoms.T),
        np.ascontiguousarray(data.targets.T),
        data.weights,
        steps=_SPARSE_STEPS,
        rate=_SPARSE_RATE,
        lasso=_LASSO * costs.price / data.total,
        rng=rng,
        anchor=costs.theory.network(),
        free=_trainable(costs),
    )
    model = costs.theory.model.copy()
    columns = [column for layer in sparse.layers for column in block_of(layer).T]
    for unit in np.flatnonzero(costs.adjustable):
        *weights, model.bias[unit] = columns[unit]
        model.weights[unit, : len(weights)] = weights
        model.confidence[unit], model.quantised[unit] = 1, False
    return quantise(model, data, costs)


def _best_revision(trained: RuleNetwork, data: Dataset, costs: EditCosts) -> RuleNetwork:
    """The best of three searches: two from the theory, and one from the trained network.

    The first invents no rule: one helps at once, and can forestall the edits that mend an old one.
    """
    theory, sharp = costs.theory.model, costs.theory.model.copy()
    sharp.confidence[costs.adjustable] = sharp.confidence[costs.adjustable].clip(min=SHARP)
    found = (
        _revised(start, data, costs, inventive=start is not theory)
        for start in (theory, sharp, trained)
    )
    return min(
        found, key=lambda model: Pass(model, data).loss() + costs.price * costs.length(model)
    )


def _revised(
    model: RuleNetwork, data: Dataset, costs: EditCosts, *, inventive: bool
) -> RuleNetwork:
    """The model after every edit that pays; literals grow dearer until they fit the budget."""

    def searched(model: RuleNetwork, costs: EditCosts) -> RuleNetwork:
        def propose(forward: Pass, unit: int) -> Iterator[Edit]:
            yield from costs.restorations(forward, unit)
            yield from costs.inventions(forward, unit) if inventive else ()

        return search(model, data, costs, propose=propose)

    model, dearer = searched(model, costs), costs
    while model.literals > costs.max_literals:
        dearer = replace(dearer, literal_cost=1.3 * dearer.literal_cost + 0.1)
        model = searched(model, dearer)
    return model if dearer is costs else searched(model, costs)
