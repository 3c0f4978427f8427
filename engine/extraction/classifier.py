"""`fit` for a classifier: short rules that follow a teacher's probabilities."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mofn.engine.data.augmentation import recombined, without_telling_gaps
from mofn.engine.data.controls import ClassWeight, class_weights, positive_class
from mofn.engine.data.encoder import Encoder
from mofn.engine.data.rows import Rows
from mofn.engine.data.sampling import Sample, Split, set_aside
from mofn.engine.extraction.assembly import input_statements
from mofn.engine.extraction.options import FitOptions
from mofn.engine.extraction.summary import Fidelity, FitReport
from mofn.engine.fitting.config import FROM_A_MODEL, WITH_LABELS
from mofn.engine.fitting.dataset import Dataset, Fold, joined
from mofn.engine.fitting.fit import fit
from mofn.engine.fitting.heads import Heads
from mofn.engine.fitting.rules import to_rules
from mofn.engine.fitting.selection import Size
from mofn.engine.fitting.teacher import Distiller, Teacher
from mofn.engine.inference.batch import infer_table
from mofn.engine.measures.support import with_support
from mofn.engine.networks.network import Network
from mofn.engine.networks.training import Trained
from mofn.engine.networks.units import unit_inputs
from mofn.engine.numeric import Floats, Indices
from mofn.engine.progress import progress_bar
from mofn.kb.base import KnowledgeBase
from mofn.kb.statements import Rule

_ASIDE, _FEWEST_ASIDE, _MOST_ASIDE = 0.15, 10, 2000
_MADE_UP_ASIDE = 1000
_MOST_LABEL_SETS = 32

# From rows with the teacher's answers and their weights, to an encoder and those rows in it.
Encode = Callable[[pd.DataFrame, Indices, Floats], tuple[Encoder, Sample]]


@dataclass(frozen=True)
class Questions:
    """The rows to ask a teacher about. If they are `made_up`, they say nothing about priors."""

    rows: pd.DataFrame
    weights: Floats
    encode: Encode
    class_weight: ClassWeight | None = None
    made_up: bool = False


def distil(
    teacher: Teacher, questions: Questions, heads: Heads, options: FitOptions
) -> tuple[KnowledgeBase, FitReport]:
    """Rules that answer as the teacher does, and how well on rows that the fit never saw."""
    rng = np.random.default_rng(options.seed)
    rows, weights = questions.rows, questions.weights
    answers = _answers(teacher(rows)[:, len(heads.concepts) :], heads)
    share = min(_ASIDE, _MOST_ASIDE / len(rows)) if _ASIDE * len(rows) >= _FEWEST_ASIDE else 0
    seen, aside = set_aside(np.where(weights > 0, answers, -1), share, rng)
    encoder, given = questions.encode(rows.take(seen), answers[seen], weights[seen])
    if heads.output is not None:
        positive = positive_class(options.positive, heads.output, given.labels, given.weights)
        heads = replace(heads, positive=positive)
    by_class = class_weights(questions.class_weight, heads.output, given.labels, given.weights)
    sample = given.reweighted(given.weights / given.weights.mean()).with_class_weights(by_class)
    sample = without_telling_gaps(sample.capped(len(encoder.keys), rng), rng)
    distiller, split = Distiller(encoder, heads, FROM_A_MODEL, rng), sample.folds(rng)[0]
    train, validation = (
        distiller.distilled(teacher, sample.reweighted(own), share=own.sum() / sample.weights.sum())
        for own in split
    )
    fold = Fold(train, validation)
    rules, sizes = fitted_rules(joined(train, validation), [fold], distiller, options)
    inputs = input_statements(
        rules, encoder, None if questions.made_up else given, options.profiles, rng
    )
    kb = KnowledgeBase([*([heads.output] if heads.output else []), *rules, *inputs])
    if not questions.made_up:
        truths = heads.decided(heads.of_scores(teacher(sample.rows)))[len(heads.concepts) :]
        kb = with_support(
            kb, sample.rows, sample.weights, dict(zip(heads.output_keys, truths, strict=True))
        )
    unseen = (
        rows.take(aside) if len(aside) else recombined(sample, encoder, _MADE_UP_ASIDE, rng).rows
    )
    own = weights[aside] if len(aside) else np.ones(len(unseen))
    graded, hard = (_fidelity(kb, teacher, unseen, own, heads, hard=hard) for hard in (False, True))
    fidelity = Fidelity(graded, hard, len(unseen), made_up=questions.made_up or not len(aside))
    return kb, FitReport("Extracted by fit", fidelity=fidelity, sizes=sizes)


def learn_rules(
    trained: Trained,
    splits: Sequence[Split],
    sample: Sample,
    encoder: Encoder,
    heads: Heads,
    options: FitOptions,
    rng: np.random.Generator,
) -> tuple[list[Rule], list[Size]]:
    """Fit to labels and network together. A fold's network never saw its validation labels."""
    distiller = Distiller(encoder, heads, WITH_LABELS, rng)

    def taught(network: Network, rows: Sample) -> Dataset:
        return distiller.distilled(
            lambda states: unit_inputs(network, encoder.columns(states))[-1], rows, labelled=True
        )

    folds = [
        Fold(taught(network, sample.reweighted(train)), distiller.labelled(sample.reweighted(rest)))
        for network, (train, rest) in zip(trained.by_fold, splits, strict=True)
    ]
    return fitted_rules(taught(trained.network, sample), folds, distiller, options)


def fitted_rules(
    data: Dataset, folds: Sequence[Fold], distiller: Distiller, options: FitOptions
) -> tuple[list[Rule], list[Size]]:
    """Run the fit under the user's options."""
    encoder, heads = distiller.encoder, distiller.heads
    limits = options.limits(encoder, heads)
    with progress_bar("Fitting rules", 100, enabled=options.progress) as advance:
        found = fit(data, folds, encoder, heads, limits, distiller.config, distiller.rng, advance)
    return to_rules(found.model, encoder, heads), found.sizes


def _answers(scores: Floats, heads: Heads) -> Indices:
    """Each row's class. Of labels, each common set serves as a class, and the rest as one."""
    if heads.output is not None:
        return np.asarray(scores.argmax(axis=1))
    _, sets, counts = np.unique(scores > 0, axis=0, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.asarray(np.minimum(ranks[sets.ravel()], _MOST_LABEL_SETS))


def _fidelity(
    kb: KnowledgeBase,
    teacher: Teacher,
    rows: Rows,
    weights: Floats,
    heads: Heads,
    *,
    hard: bool,
) -> float:
    """The share of the rows, or of their labels, on which the rules answer as the teacher does."""
    scores = teacher(rows)[:, len(heads.concepts) :]
    atoms = heads.output.atoms if heads.output else heads.labels
    chances = infer_table(kb, rows, hard=hard, atoms=atoms).to_numpy()
    if heads.output:
        return float(np.average(chances.argmax(axis=1) == scores.argmax(axis=1), weights=weights))
    return float(np.average(((chances > 0.5) == (scores > 0)).mean(axis=1), weights=weights))
