"""From examples to a network, and on to rules."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mofn.engine.data.sampling import Split
from mofn.engine.extraction.assembly import input_statements
from mofn.engine.extraction.classifier import learn_rules
from mofn.engine.extraction.extract import paper_rules
from mofn.engine.extraction.options import FitOptions
from mofn.engine.extraction.summary import FitReport
from mofn.engine.fitting.selection import Size
from mofn.engine.learning.evaluation import evaluate, possible_leaks
from mofn.engine.learning.examples import Examples
from mofn.engine.measures.support import with_training_support
from mofn.engine.networks.network import Network
from mofn.engine.networks.training import Trained, train_network
from mofn.engine.theory.refining import refine
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError
from mofn.kb.statements import Rule, Statement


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
    first, *others = network.layers
    first = replace(first, weights=first.weights * encoder.usable[encoder.has_column, None])
    network = replace(network, layers=(first, *others), variables=encoder.variables)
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
    encoder, task, rng = examples.encoder, examples.task, np.random.default_rng(options.seed)
    assert task is not None
    output, sample = task.output, examples.sample
    said: list[Statement]
    sizes: list[Size] = []
    changes: tuple[str, ...] = ()
    if theory is not None:
        found = refine(theory, encoder, sample, output, options, freeze=freeze, **training)
        origin, network, said = "Refined from a theory", found.network, found.statements
        changes = tuple(map(str, found.changes))
    elif freeze:
        raise MofnError("There is nothing to freeze without a theory.")
    else:
        heads = task.heads(options.positive, examples.rows(examples.training))
        options.limits(encoder, heads)  # refuses bad options before the work
        trained, folds = train_on(examples, progress=options.progress, **training)
        origin, network = f"Extracted by {options.method}", trained.network
        if options.method == "fit":
            rules, sizes = learn_rules(trained, folds, sample, encoder, heads, options, rng)
        else:
            rules = paper_rules(network, None, options.method)
        said = list(rules)
    rules = [statement for statement in said if isinstance(statement, Rule)]
    keep = theory.layers[0] if theory else ()
    observed = examples.distinct.expanded()
    inputs = input_statements(rules, encoder, observed, options.profiles, rng, keep)
    kb = KnowledgeBase([output, *said, *inputs])
    if theory is None:
        kb = with_training_support(kb, encoder, sample, output.atoms)
    report = FitReport(
        origin,
        evaluation=evaluate(examples, network, kb),
        sizes=sizes,
        leaks=possible_leaks(examples),
        gaps={own.column: own.gap_reading for own in examples.columns if own.gaps},
        ignored=[own.column for own in examples.columns if own.variable is None],
    )
    return Learnt(report.above(kb), network, report, changes)
