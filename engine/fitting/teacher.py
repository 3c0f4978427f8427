"""Distillation: asking a teacher about given and made-up rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mofn.engine.data.augmentation import recombined
from mofn.engine.data.encoder import Encoder, States
from mofn.engine.data.sampling import Sample, Split
from mofn.engine.fitting.config import FitConfig
from mofn.engine.fitting.dataset import Dataset
from mofn.engine.fitting.heads import Heads
from mofn.engine.networks.training import Trained
from mofn.engine.numeric import Floats

# From rows in its own form to scores of shape (rows, concepts + classes or labels).
Teacher = Callable[[Any], Floats]


_TREES, _FOREST_SHARES = 50, np.array([0, 0.25, 0.5, 0.75])


@dataclass(frozen=True)
class Distiller:
    """Turns samples into datasets."""

    encoder: Encoder
    heads: Heads
    config: FitConfig
    rng: np.random.Generator

    def labelled(self, sample: Sample) -> Dataset:
        """The rows with their labels alone."""
        targets = self.heads.of_labels(sample.labels)
        return self._dataset([sample], targets, targets, sample.weights)

    def distilled(
        self, teacher: Teacher, sample: Sample, *, labelled: bool = False, share: float = 1
    ) -> Dataset:
        """The rows and made-up ones.

        A target is a blend of those probabilities and the row's label. Unless the rows are
        `labelled`, that is the teacher's own top class, so that the rules agree with it on that.

        Args:
            share: of the usual made-up rows, to go with a part of the given ones.
        """
        config = self.config
        count = round(share * config.made_up_rows)
        parts = [sample, recombined(sample, self.encoder, count, self.rng)] if count else [sample]
        chances = self.heads.of_scores(np.vstack([teacher(part.rows) for part in parts]))
        labels = chances.copy() if labelled else self.heads.decided(chances)
        if labelled:
            labels[:, : len(sample)] = self.heads.of_labels(sample.labels)
        made_up = np.full(count, config.made_up_weight)
        targets = chances + config.label_share * (labels - chances)
        weights = np.append(sample.weights, made_up)
        return self._dataset(parts, targets, labels if labelled else chances, weights)

    def _dataset(
        self, parts: list[Sample], targets: Floats, truth: Floats, weights: Floats
    ) -> Dataset:
        gains = np.where(self.rng.random(len(weights)) < 0.5, self.config.sharp_gain, 1)
        return Dataset(
            self.encoder.atoms(np.vstack([part.states for part in parts])),
            np.ascontiguousarray(targets, np.float32),
            np.ascontiguousarray(truth, np.float32),
            weights.astype(np.float32),
            gains.astype(np.float32),
            np.arange(len(weights)) >= len(parts[0]),
            self.heads.loss(self.config),
        )


def teachers_of(
    trained: Trained,
    splits: Sequence[Split],
    sample: Sample,
    encoder: Encoder,
    config: FitConfig,
    rng: np.random.Generator,
) -> list[Teacher]:
    """A teacher for each fold, and last one for all the rows.

    A network learns little from few rows. There its probabilities are mixed with those of extremely
    randomised trees, in the share that does best on the folds.
    """
    networks, classes = [*trained.by_fold, trained.network], trained.network.layers[-1].size
    weights = [*(split.train for split in splits), sample.weights]
    shares = _FOREST_SHARES if len(sample) <= config.forest_rows else _FOREST_SHARES[:1]
    forests = [
        _forest(sample.reweighted(own), encoder, classes, rng) for own in weights if shares.any()
    ]

    def chances(fold: int, shares: Floats, states: States) -> Floats:
        """Of shape (shares, rows, classes)."""
        own = networks[fold].forward(encoder.columns(states))[-1]
        return own + np.multiply.outer(shares, (forests[fold](states) if forests else own) - own)

    losses = np.zeros(len(shares))
    for fold, split in enumerate(splits):
        rows = sample.reweighted(split.validation)
        right = chances(fold, shares, rows.states)[:, np.arange(len(rows)), rows.labels]
        losses -= np.log(right + 1e-3) @ rows.weights

    def scores(fold: int, states: States) -> Floats:
        return np.asarray(np.log(chances(fold, shares[[losses.argmin()]], states)[0] + 1e-9))

    return [partial(scores, fold) for fold in range(len(networks))]


def _forest(
    sample: Sample, encoder: Encoder, classes: int, rng: np.random.Generator
) -> Callable[[States], Floats]:
    """The probabilities that trees give, which see a number as its rank."""
    from sklearn.ensemble import ExtraTreesClassifier  # slow to import

    is_cut = np.isin(np.arange(len(encoder.keys)), encoder.ladder)
    starts = np.flatnonzero(np.diff(encoder.owners, prepend=-1) | ~(is_cut & np.roll(is_cut, 1)))

    def features(states: States) -> Floats:
        return np.add.reduceat(encoder.atoms(states) * encoder.usable[:, None], starts).T

    forest = ExtraTreesClassifier(_TREES, random_state=rng.integers(2**31))
    forest.fit(features(sample.states), sample.labels, sample.weights)
    return lambda states: forest.predict_proba(features(states)) @ np.eye(classes)[forest.classes_]
