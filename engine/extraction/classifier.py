"""`fit` for a classifier: short rules that follow a teacher's probabilities."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mofn.engine.data.augmentation import recombined, without_telling_gaps
from mofn.engine.data.controls import ClassWeight, class_weights, positive_class
from mofn.engine.data.encoder import Encoder
from mofn.engine.data.frames import OwnRows
from mofn.engine.data.sampling import MOST_CELLS, MOST_ROWS, Sample, Split
from mofn.engine.extraction.assembly import input_statements
from mofn.engine.extraction.options import FitOptions
from mofn.engine.extraction.summary import FitReport
from mofn.engine.fitting.config import FROM_A_MODEL, WITH_LABELS
from mofn.engine.fitting.dataset import Dataset, Fold, joined
from mofn.engine.fitting.fit import fit
from mofn.engine.fitting.grades import graded_rule
from mofn.engine.fitting.heads import Heads
from mofn.engine.fitting.members import with_members
from mofn.engine.fitting.rules import to_rules
from mofn.engine.fitting.teacher import Distiller, Teacher, teachers_of
from mofn.engine.measures.fidelity import agreement_with, measured_fidelity
from mofn.engine.measures.support import with_support
from mofn.engine.networks.training import Trained
from mofn.engine.numeric import Floats, Indices
from mofn.engine.progress import progress_bar
from mofn.kb.base import KnowledgeBase
from mofn.kb.statements import Decide, Rule, Statement
from mofn.kb.variables import Output

_MADE_UP_ASIDE, _ROWS_PER_LITERAL = 1000, 40
_MOST_LABEL_SETS = 32

# From rows with the teacher's answers and their weights, to an encoder and those rows in it.
Encode = Callable[[OwnRows, Indices, Floats], tuple[Encoder, Sample]]


@dataclass(frozen=True)
class Questions:
    """The rows to ask a teacher about. If they are `made_up`, they say nothing about priors."""

    rows: OwnRows
    weights: Floats
    encode: Encode
    class_weight: ClassWeight | None = None
    made_up: bool = False


def distil(
    teacher: Teacher, questions: Questions, heads: Heads, options: FitOptions
) -> tuple[KnowledgeBase, FitReport]:
    """Rules that answer as the teacher does, and how well on made-up rows."""
    rng = np.random.default_rng(options.seed)
    rows, weights = questions.rows, questions.weights
    answers = _answers(teacher(rows)[:, len(heads.concepts) :], heads)
    seen = np.flatnonzero(weights)
    encoder, given = questions.encode(rows.take(seen), answers[seen], weights[seen])
    if heads.output is not None and not heads.ordered:
        positive = positive_class(options.positive, heads.output, given.labels, given.weights)
        heads = replace(heads, positive=positive)
    by_class = class_weights(questions.class_weight, heads.output, given.labels, given.weights)
    sample = given.reweighted(given.weights / given.weights.mean()).with_class_weights(by_class)
    sample = without_telling_gaps(sample.capped(len(encoder.keys), rng), rng)
    # A long base needs many more rows than a short one, and the teacher's answers are free.
    more = min(
        _ROWS_PER_LITERAL * (options.max_literals or 0), MOST_CELLS // len(encoder.keys), MOST_ROWS
    )
    config = replace(FROM_A_MODEL, made_up_rows=max(FROM_A_MODEL.made_up_rows, more))
    # Sharpening towards the answers would move the probabilities that a threshold is about.
    config = config if heads.threshold is None else replace(config, label_share=0)
    distiller, split = Distiller(encoder, heads, config, rng), sample.folds(rng)[0]
    train, validation = (
        distiller.distilled(teacher, sample.reweighted(own), share=own.sum() / sample.weights.sum())
        for own in split
    )
    fold = Fold(train, validation)
    output, rules = fitted_rules(joined(train, validation), [fold], distiller, options)
    inputs = input_statements(
        rules, encoder, None if questions.made_up else given, options.profiles, rng
    )
    outputs = [output] if output else []
    decisions = [
        Decide(o.atoms[1], heads.threshold) for o in outputs if heads.threshold is not None
    ]
    kb = KnowledgeBase([*outputs, *rules, *decisions, *inputs])
    if not questions.made_up:
        truths = heads.decided(heads.of_scores(teacher(sample.rows)))[len(heads.concepts) :]
        kb = with_support(
            kb, sample.rows, sample.weights, dict(zip(heads.output_keys, truths, strict=True))
        )
    unseen = recombined(sample, encoder, _MADE_UP_ASIDE, rng).rows
    scores = teacher(unseen)[:, len(heads.concepts) :]
    said = scores[:, 0] if heads.measurement else _answers(scores, heads)
    theirs = (
        {output.name: said} if output else dict(zip(heads.labels, 1 * (scores.T > 0), strict=True))
    )
    which = "made-up rows that the fit never saw"
    fidelity = measured_fidelity(
        agreement_with(kb, unseen, theirs), np.ones(len(unseen)), None, which
    )
    return kb, FitReport("Extracted by fit", fidelity=fidelity)


def learn_rules(
    trained: Trained,
    splits: Sequence[Split],
    sample: Sample,
    encoder: Encoder,
    heads: Heads,
    options: FitOptions,
    rng: np.random.Generator,
) -> list[Statement]:
    """Fit to labels and network together. A fold's network never saw its validation labels."""
    distiller = Distiller(encoder, heads, WITH_LABELS, rng)
    # Labels alone are too noisy to choose a size by, so on validation rows the teacher has a say.
    judge = replace(distiller, config=FROM_A_MODEL)

    *teachers, last = teachers_of(trained, splits, sample, encoder, WITH_LABELS, rng)
    folds = [
        Fold(
            distiller.distilled(teacher, sample.reweighted(train), labelled=True),
            judge.distilled(teacher, sample.reweighted(validation), labelled=True, share=0),
        )
        for teacher, (train, validation) in zip(teachers, splits, strict=True)
    ]
    data = distiller.distilled(last, sample, labelled=True)
    output, rules = fitted_rules(data, folds, distiller, options)
    return [*([output] if output else []), *rules]


def fitted_rules(
    data: Dataset, folds: Sequence[Fold], distiller: Distiller, options: FitOptions
) -> tuple[Output | None, list[Rule]]:
    """Run the fit under the user's options. It chooses the values of a measurement's output."""
    encoder, heads = distiller.encoder, distiller.heads
    objective = options.limits(encoder, heads, distiller.config)
    with progress_bar("Fitting rules", 100, enabled=options.progress) as advance:
        model, nested = fit(data, folds, heads, objective, distiller.rng, advance)
    if heads.output is None or not heads.ordered:
        return heads.output, to_rules(model, nested, encoder, heads)
    model.bias[:], given = 0.5, ~data.made_up
    body = to_rules(model, nested, encoder, heads)[0].normal
    counts = model.weights[0] @ with_members(data, nested).atoms[:, given] + body.m
    labels, weights = data.truth[0, given].astype(np.intp), data.weights[given]
    output, rule = graded_rule(heads.output, heads.measurement, counts, labels, weights, body)
    return output, [rule]


def _answers(scores: Floats, heads: Heads) -> Indices:
    """Each row's class. Of labels, each common set serves as a class, and the rest as one."""
    if heads.ordered:
        return np.asarray(heads.of_scores(scores)[0], np.intp)
    if heads.threshold is not None:
        return (np.exp(scores[:, 1]).round(12) >= heads.threshold).astype(np.intp)
    if heads.output is not None:
        return np.asarray(scores.argmax(axis=1))
    _, sets, counts = np.unique(scores > 0, axis=0, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.asarray(np.minimum(ranks[sets.ravel()], _MOST_LABEL_SETS))
