"""Measuring a network and rules on labelled rows, and looking for leaks that would flatter them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mofn.engine.data.encoder import States
from mofn.engine.data.sampling import MOST_CELLS
from mofn.engine.extraction.summary import Evaluation, Leak
from mofn.engine.learning.examples import Examples
from mofn.engine.measures.answers import Conclusion, Labels
from mofn.engine.measures.quality import Results
from mofn.engine.networks.network import Network
from mofn.engine.numeric import Indices
from mofn.kb.base import KnowledgeBase
from mofn.kb.variables import Number

_FEWEST_ROWS = 50
_ERRORS_LEFT = 0.08  # of those of always answering with the commonest class
_CORRELATION = 0.95


def evaluate(examples: Examples, network: Network, kb: KnowledgeBase | None = None) -> Evaluation:
    """The figures on the rows set aside or, without any, on the training rows."""
    task, encoder, training = examples.task, examples.encoder, examples.sample
    assert task is not None
    which = examples.aside if len(examples.aside) else examples.training
    which = which[:: -(-len(which) * len(encoder.keys) * 4 // MOST_CELLS)]
    weights = examples.weights[which] * examples.by_class[task.labels[which]]
    which, weights = which[weights > 0], weights[weights > 0]
    chances = network.forward(encoder.columns(examples.states[which]))[-1]
    labels, best = task.labels[which], chances.argmax(axis=1)
    theirs = task.score(Results(task.output, labels, weights, chances, best, best), 0, training)
    found = Evaluation(
        {"network": replace(theirs, hard_accuracy=None)},
        bool(len(examples.aside)),
        bool(np.ptp(weights)),
    )
    if kb is None:
        return found
    conclusion = Conclusion(without_constraints(kb), task.output.name)
    results = Labels(conclusion, labels).results(examples.table.iloc[which], weights)
    ours = replace(
        task.score(results, kb.literal_count, training),
        network_accuracy=theirs.accuracy,
        fidelity=float(np.average(results.answers == best, weights=weights)),
    )
    return replace(found, scores={"rules": ours} | found.scores, never_given=results.never_given)


def without_constraints(kb: KnowledgeBase) -> KnowledgeBase:
    """The base without `prefer` and `require`, which some real rows might break."""
    constraints = set(kb.constraints)
    return KnowledgeBase(s for s in kb.statements if s not in constraints) if constraints else kb


def possible_leaks(examples: Examples) -> list[Leak]:
    """The columns that alone predict the target almost perfectly, or that follow the row order."""
    rows, leaks = examples.training, []
    labels, variables = examples.labels[rows], examples.encoder.variables
    if len(rows) < _FEWEST_ROWS or len(variables) < 2:
        return []
    usual_errors = len(rows) - np.bincount(labels).max()
    for variable, states in zip(variables, examples.states[rows].T, strict=True):
        known = states >= 0
        if _errors(states.astype(np.intp) + 1, labels) <= _ERRORS_LEFT * usual_errors:
            leaks.append(Leak(variable.name, predicts=True))
        elif isinstance(variable, Number) and _follows(states[known], rows[known]):
            leaks.append(Leak(variable.name, predicts=False))
    return leaks


def _follows(states: States, places: Indices) -> bool:
    return len(np.unique(states)) > 3 and abs(np.corrcoef(states, places)[0, 1]) > _CORRELATION


def _errors(groups: Indices, labels: Indices) -> int:
    """Of answering with each group's commonest class. A row alone in its group proves nothing."""
    classes = labels.max() + 1
    counts = np.bincount(groups * classes + labels, minlength=(groups.max() + 1) * classes)
    commonest = counts.reshape(-1, classes).max(axis=1)
    return int(len(labels) - commonest[commonest > 1].sum())
