"""From examples to a network, and on to rules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mofn.engine.data.sampling import Split
from mofn.engine.extraction.assembly import input_statements
from mofn.engine.extraction.classifier import learn_rules
from mofn.engine.extraction.extract import paper_rules
from mofn.engine.extraction.options import FitOptions
from mofn.engine.extraction.summary import FitReport, directions
from mofn.engine.learning.evaluation import (
    Fitted,
    evaluate,
    on_rows,
    possible_leaks,
    with_class_weights,
)
from mofn.engine.learning.examples import Examples
from mofn.engine.measures.answers import Conclusion
from mofn.engine.measures.support import with_training_support
from mofn.engine.networks.network import Network
from mofn.engine.networks.training import Trained, train_network
from mofn.engine.theory.refining import refine
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError
from mofn.kb.statements import Rule, Statement
from mofn.kb.variables import Output


@dataclass(frozen=True)
class Learnt:
    """A base, the network behind it, its figures and, from a theory, what changed in each rule."""

    kb: KnowledgeBase
    network: Network
    report: FitReport
    changes: tuple[str, ...] = ()


def train_on(examples: Examples, **options: Any) -> tuple[Trained, list[Split]]:
    """A network that carries the examples' declarations, and the folds that it was tuned on."""
    encoder, sample = examples.encoder, examples.sample
    output = examples.task.output if examples.task else None
    folds = sample.folds(np.random.default_rng(examples.seed)) if output else []
    network, by_fold = train_network(
        (encoder.columns if output else encoder.evidence)(sample.states),
        sample.labels if output else None,
        weights=sample.weights,
        folds=folds,
        classes=len(output.values) if output else None,
        variables=encoder.variables,
        seed=examples.seed,
        **options,
    )
    network = replace(network, variables=encoder.variables)
    if output:
        network = replace(network, classes=output.values, output=output.name)
    return Trained(network, by_fold), folds


def learn_from(
    examples: Examples,
    options: FitOptions,
    *,
    theory: KnowledgeBase | None = None,
    freeze: bool = False,
    **training: Any,
) -> Learnt:
    """Rules for examples that have an output, under a summary of how good they are.

    Args:
        training: `hidden` and `epochs`, for the network.
    """
    if freeze and theory is None:
        raise MofnError("There is nothing to freeze without a theory.")
    options, positive = _with_positive(examples, options, has_theory=theory is not None)

    def fit(own: Examples) -> tuple[Fitted, Network, tuple[str, ...]]:
        assert own.task is not None
        rng, sample = np.random.default_rng(options.seed), own.sample
        changes: tuple[str, ...] = ()
        if theory is None:
            said, network = _rules(own, options, rng, training)
        else:
            heads = own.task.heads(None, own.training, own.weights, directed=False)
            found = refine(theory, own.encoder, sample, heads, options, freeze=freeze, **training)
            said, network, changes = found.statements, found.network, tuple(map(str, found.changes))
        kb = _assembled(own, said, options, theory, rng)
        return Fitted(kb, own.task, on_rows(network, own.encoder)), network, changes

    fitted, network, changes = fit(examples)
    kb, evaluation = evaluate(
        fitted, examples.division, lambda rows: fit(examples.encoded(rows))[0], positive
    )
    report = FitReport(
        "Refined from a theory" if theory else f"Extracted by {options.method}",
        evaluation=evaluation,
        leaks=possible_leaks(examples, kb),
        gaps={own.column: own.gap_reading for own in examples.columns if own.gaps},
        ignored=[own.column for own in examples.columns if own.variable is None],
        doubts=examples.doubts if evaluation.set_aside else (),
        cautions=examples.division.plan.cautions,
        remarks=directions(kb, options),
    )
    return Learnt(report.above(kb), network, report, changes)


def _with_positive(
    examples: Examples, options: FitOptions, *, has_theory: bool
) -> tuple[FitOptions, object]:
    """The fit's options, and the class that a threshold is about. All the folds share it."""
    task, decides, positive = examples.task, examples.division.plan.decides, options.positive
    assert task is not None
    output = task.output
    if decides and task.numbers is not None:
        raise MofnError("A threshold is for classes or grades, and the target is a measurement.")
    if output.ordered and not decides:
        options.refuse("ordered values without a threshold", "positive")
    if has_theory:
        return replace(options, positive=None) if decides else options, positive
    if not output.ordered:
        directed = decides or bool(options.given("increasing", "decreasing"))
        heads = task.heads(positive, examples.training, examples.weights, directed=directed)
        positive = None if heads.positive is None else output.values[heads.positive]
    if decides:
        Conclusion(task.bare, output.name).decided_atom(positive)  # refuses it before the work
    gets_the_rule = options.method == "fit" and not output.ordered
    return replace(options, positive=positive if gets_the_rule else None), positive


def _rules(
    examples: Examples, options: FitOptions, rng: np.random.Generator, training: dict[str, Any]
) -> tuple[Sequence[Statement], Network]:
    encoder, task = examples.encoder, examples.task
    assert task is not None
    heads = task.heads(options.positive, examples.training, examples.weights, directed=False)
    options.limits(encoder, heads)  # refuses bad options before the work
    if task.output.ordered and options.method != "fit":
        raise MofnError(f"The {options.method} method is for classes; use fit for ordered values.")
    trained, folds = train_on(examples, progress=options.progress, **training)
    if options.method != "fit":
        return paper_rules(trained.network, None, options.method), trained.network
    said = learn_rules(trained, folds, examples.sample, encoder, heads, options, rng)
    return said, trained.network


def _assembled(
    examples: Examples,
    said: Sequence[Statement],
    options: FitOptions,
    theory: KnowledgeBase | None,
    rng: np.random.Generator,
) -> KnowledgeBase:
    """The fitted statements with their notes, their output and their inputs."""
    assert examples.task is not None
    encoder, output, rows = examples.encoder, examples.task.output, examples.distinct
    rules = [statement for statement in said if isinstance(statement, Rule)]
    keep = theory.layers[0] if theory else ()
    inputs = input_statements(rules, encoder, rows.expanded(), options.profiles, rng, keep)
    has_output = any(isinstance(s, Output) and s.name == output.name for s in said)
    kb = KnowledgeBase([*([] if has_output else [output]), *said, *inputs])
    if theory is None:
        kb = with_training_support(kb, encoder, rows.capped(len(encoder.keys), rng), output.atoms)
    return with_class_weights(kb, output.name, examples.class_weight)
