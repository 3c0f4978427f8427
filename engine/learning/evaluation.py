"""Measuring a network and rules on labelled rows, and looking for leaks that would flatter them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mofn.engine.data.controls import ClassWeight
from mofn.engine.data.encoder import Encoder, States
from mofn.engine.data.labelled import Labelled
from mofn.engine.data.names import variable_name, warn_of_absent_inputs
from mofn.engine.data.rows import Gaps, Rows, as_table
from mofn.engine.data.sampling import MOST_CELLS
from mofn.engine.extraction.summary import Evaluation, Leak
from mofn.engine.learning.division import Division, Plan
from mofn.engine.learning.examples import Examples
from mofn.engine.learning.task import Task
from mofn.engine.measures.answers import Conclusion
from mofn.engine.measures.intervals import Sampling, with_estimates
from mofn.engine.measures.quality import Results
from mofn.engine.measures.thresholds import threshold_for
from mofn.engine.networks.network import Network
from mofn.engine.numeric import Floats, Indices
from mofn.kb.base import KnowledgeBase
from mofn.kb.decisions import chosen
from mofn.kb.figures import REWEIGHTED
from mofn.kb.score import Score
from mofn.kb.statements import Rule
from mofn.kb.variables import Number

_FEWEST_ROWS = 50
_ERRORS_LEFT = 0.08  # of those of always answering with the commonest class
_CORRELATION = 0.95

Trial = tuple[KnowledgeBase, Labelled]  # rules, and rows to try them on


class Fitted(NamedTuple):
    """A base and, if it has one, its network's probabilities of the values of `task`."""

    kb: KnowledgeBase
    task: Task
    network: Callable[[Rows], Floats] | None = None

    def network_results(self, rows: Labelled, saved: KnowledgeBase) -> Results:
        """The network decides as the saved rules do. It has its own bands of a measurement."""
        assert self.network is not None
        output, chances = self.task.output, self.network(rows.rows).astype(np.float64)
        kb = saved if self.task.numbers is None else self.task.bare
        labels = Conclusion(kb, output.name).labels(rows.label_column)
        answers = chosen(kb, output.name, chances.T)
        return labels.beside(chances, answers, rows.weights, groups=rows.splitter.groups)


def evaluate(
    fitted: Fitted,
    division: Division,
    fit: Callable[[Indices], Fitted],
    positive: object = None,
    gaps: Gaps = "auto",
) -> tuple[KnowledgeBase, Evaluation]:
    """The base with the decision that was asked for, and its figures as it will be saved.

    Args:
        fit: does again on other rows what made the base, for the folds.
    """
    if division.validation and (table := as_table(division.validation.rows)) is not None:
        warn_of_absent_inputs(fitted.kb, table.columns)
    with_folds = [(fit(seen), division.given.take(unseen)) for seen, unseen in division.folds]
    trials = with_folds or [(fitted, _measuring(division, fitted.kb))]
    name, pairs = fitted.task.output.name, [(own.kb, rows) for own, rows in trials]
    decided = decision(division.plan, Conclusion(fitted.kb, name), positive, pairs, gaps)
    fitted = fitted._replace(kb=decided(fitted.kb))
    results = pooled(name, [(decided(kb), rows) for kb, rows in pairs], gaps)
    scores = {}
    if fitted.network:
        theirs = Results.pooled([own.network_results(rows, fitted.kb) for own, rows in trials])
        results = replace(results, theirs=theirs.answers)
        scores["network"] = _score(theirs, fitted, division)
    scores = {"rules": _score(results, fitted, division)} | scores
    never = _never_given(fitted, division, [] if with_folds else results.answers, gaps)
    reads = Counter(name for own, _ in with_folds if own.network for name in _inputs_read(own.kb))
    weighted, counts = bool(np.ptp(results.weights)), dict(reads.most_common())
    found = Evaluation(scores, division.has_unseen, weighted, division.remarks, never, counts)
    return fitted.kb, found


def pooled(name: str, trials: Iterable[Trial], gaps: Gaps = "auto") -> Results:
    """What each base says of this conclusion on its rows, all together."""
    parts = []
    for kb, rows in trials:
        labels = Conclusion(kb, name).labels(rows.label_column)
        parts.append(labels.results(rows.rows, rows.weights, gaps, groups=rows.splitter.groups))
    return Results.pooled(parts)


def decision(
    plan: Plan, saved: Conclusion, positive: object, trials: Sequence[Trial], gaps: Gaps = "auto"
) -> Callable[[KnowledgeBase], KnowledgeBase]:
    """What gives a base the `decide` that was asked for, if any, judged on these trials."""
    if not plan.decides:
        return lambda kb: kb
    name, atom, threshold = saved.name, saved.decided_atom(positive), plan.threshold or 0.5

    def decided(kb: KnowledgeBase) -> KnowledgeBase:
        return Conclusion(kb, name).deciding(atom, threshold)

    if plan.sensitivity:
        found = pooled(name, [(decided(kb), rows) for kb, rows in trials], gaps)
        threshold = threshold_for(*found.outcomes, found.weights, plan.sensitivity)
    return decided


def evaluate_network(examples: Examples, network: Network) -> Evaluation:
    """The figures of a network alone."""
    task, division = examples.task, examples.division
    assert task is not None
    fitted = Fitted(task.bare, task, on_rows(network, examples.encoder))
    rows = _measuring(division, KnowledgeBase(examples.encoder.variables))
    results = fitted.network_results(rows, task.bare)
    scores, weighted = {"network": _score(results, fitted, division)}, bool(np.ptp(results.weights))
    return Evaluation(scores, division.has_unseen, weighted, division.remarks)


def on_rows(network: Network, encoder: Encoder) -> Callable[[Rows], Floats]:
    """A network over an encoder's atoms, as a function of raw rows."""
    return lambda rows: network.forward(
        encoder.columns(encoder.read_table(cast("pd.DataFrame", as_table(rows))))
    )[-1]


def with_class_weights(
    kb: KnowledgeBase, conclusion: str, class_weight: ClassWeight | None
) -> KnowledgeBase:
    """The base with a note of the class weights, or of none, on the rules of a conclusion."""
    weights = class_weight if isinstance(class_weight, Mapping) else {}
    said = ", ".join(f"{label}={weight:g}" for label, weight in weights.items() if weight != 1)
    note = class_weight if isinstance(class_weight, str) else said
    keys = {conclusion, *kb.keys_for(conclusion)}

    def noted(rule: Rule) -> Rule:
        others = {key: own for key, own in rule.notes.items() if key != REWEIGHTED}
        return rule.replace(notes=others | ({REWEIGHTED: note} if note else {}))

    return KnowledgeBase(
        noted(s) if isinstance(s, Rule) and s.key in keys else s for s in kb.statements
    )


def _measuring(division: Division, kb: KnowledgeBase) -> Labelled:
    return division.validation or _some_rows(division, division.measured, kb)


def _some_rows(division: Division, rows: Indices, kb: KnowledgeBase) -> Labelled:
    """These rows, or an even spread of them if their atoms would take too much memory."""
    return division.given.take(rows[:: max(-(-len(rows) * len(kb.inputs) * 4 // MOST_CELLS), 1)])


def _score(results: Results, fitted: Fitted, division: Division) -> Score:
    size, weights = fitted.kb.literal_count, division.given.weights
    score = fitted.task.score(results, size, division.training, weights)
    if results.theirs is not None and score.accuracy is not None:
        same = Sampling(results.weights, results.groups).share(results.answers == results.theirs)
        score = with_estimates(score, {"fidelity": same})
    weighted = ", weighted" if np.ptp(results.weights) else ""
    return replace(score, measured_on=division.measured_on + weighted)


def _never_given(
    fitted: Fitted, division: Division, given: ArrayLike, gaps: Gaps
) -> tuple[str, ...]:
    """The classes that are the answer neither on the rows measured nor on the training rows."""
    kb, output = fitted.kb, fitted.task.output
    values = output.values if fitted.task.numbers is None else ()
    if len(never := np.setdiff1d(range(len(values)), given)):
        rows = _some_rows(division, division.training, kb).rows
        never = np.setdiff1d(never, Conclusion(kb, output.name).answers(rows, gaps=gaps)[1])
    return tuple(values[index] for index in never)


def _inputs_read(kb: KnowledgeBase) -> list[str]:
    read = {variable_name(kb, atom) for rule in kb.rules for atom in rule.atoms}
    return [variable.name for variable in kb.input_variables if variable.name in read]


def possible_leaks(examples: Examples, kb: KnowledgeBase) -> list[Leak]:
    """Columns that alone predict the target almost perfectly, or are read and follow the rows."""
    read = {kb.variable_of(atom) for rule in kb for atom in rule.atoms}
    numbers = {variable.name for variable in read if isinstance(variable, Number)}
    rows, leaks = examples.training, []
    labels, variables = examples.labels[rows], examples.encoder.variables
    if len(rows) < _FEWEST_ROWS or len(variables) < 2:
        return []
    usual_errors = len(rows) - np.bincount(labels).max()
    for variable, states in zip(variables, examples.states[rows].T, strict=True):
        known = states >= 0
        if _errors(states.astype(np.intp) + 1, labels) <= _ERRORS_LEFT * usual_errors:
            leaks.append(Leak(variable.name, predicts=True))
        elif variable.name in numbers and _follows(states[known], rows[known]):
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
