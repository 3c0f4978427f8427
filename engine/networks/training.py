"""The trainer: RBMs layer by layer, then a label layer and supervised fine-tuning."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mofn.engine.data.sampling import MOST_ROWS, Split
from mofn.engine.networks import backprop, contrastive
from mofn.engine.networks.arrays import MAX_NETWORK_NUMBERS
from mofn.engine.networks.network import Layer, Network
from mofn.engine.networks.themes import train_themes
from mofn.engine.numeric import Flags, Floats, impute_mean
from mofn.engine.progress import progress_bar
from mofn.kb.errors import LimitError, MofnError, check_whole, quoted
from mofn.kb.variables import Input, YesNo

# A small table gets as many steps as it takes to converge; a large one gets a few passes.
_PRETRAIN_STEPS, _PRETRAIN_EPOCHS = 150, 2
_RBM_STEPS, _RBM_EPOCHS = 3000, 10
_THEMES, _FAN_IN = 16, 8
_MOST_THEMES, _WIDEST = 64, 500  # past so many units or columns, features are wanted, as for images
_TUNING_STEPS, _TUNING_EPOCHS = 600, 15
_TRIAL_SHARE = 0.6  # of the steps, for a fold
_AMPLE_ROWS = 1000  # from which one fold is enough to choose the penalty on
_RATE = 0.06
_LARGE = 20_000  # weights, beyond which the learning rate falls


class Penalty(NamedTuple):
    """For n rows, each weight w costs `decay * w^2 / 2 + lasso * sqrt(n) * |w|` nats.

    Chance correlations grow as sqrt(n), so a lasso of the right size silences noise columns.
    """

    decay: float
    lasso: float = 0.0


PENALTIES = (Penalty(0.05, 0.003), Penalty(0.2, 0.025), Penalty(0.6, 0.06))


class Trained(NamedTuple):
    """A network, and for each fold one like it that never saw the fold's validation labels."""

    network: Network
    by_fold: Sequence[Network] = ()


def train_network(
    rows: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    weights: Floats | None = None,
    folds: Sequence[Split] = (),
    classes: int | None = None,
    variables: Sequence[Input] = (),
    hidden: int | Sequence[int] | None = None,
    epochs: int | None = None,
    pretrain_epochs: int | None = None,
    sparsity: float | None = None,
    fan_in: int | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Trained:
    """Train a deep belief network, with a softmax layer on top if there are labels.

    Args:
        rows: of shape (rows, inputs), from 0 to 1. NaN counts as its column's mean.
        labels: each row's class, from 0 to `classes` - 1.
        weights: how many observations each row counts as.
        folds: on which to choose the penalty; without any it is the lightest.
        variables: those whose atoms the inputs are; by default each input is a yes/no variable.
        hidden: the number of hidden units, or a number for each layer.
        epochs: passes of supervised fine-tuning; with 0 only the label layer is trained.
            Without labels it stands for `pretrain_epochs`.
        pretrain_epochs: passes of contrastive divergence for each layer.
        sparsity: how often contrastive divergence should leave each unit on, such as 0.1.
        fan_in: without labels, the most weights of a unit; 0 for dense layers.

    Raises:
        MofnError: an option is out of range.
    """
    check_counts(epochs=epochs, pretrain_epochs=pretrain_epochs, fan_in=fan_in, seed=seed)
    if fan_in and labels is not None:
        raise MofnError("fan_in (--fan-in) is for a table without a target; leave it out.")
    if sparsity is not None and not (isinstance(sparsity, Real) and 0 < float(sparsity) < 1):
        raise MofnError(f"sparsity must lie between 0 and 1, not {quoted(sparsity)}.")
    rng, data = np.random.default_rng(seed), impute_mean(np.asarray(rows, np.float32))
    weights = np.ones(len(data)) if weights is None else weights
    targets = None if labels is None else one_hot(labels, classes)
    count = round(weights.sum())
    sizes = _sizes(hidden, count, data.shape[1], 0 if targets is None else targets.shape[1])
    options: dict[str, Any] = {"row_weights": weights, "sparsity": sparsity, "rng": rng}
    dense = [partial(contrastive.contrastive_divergence, size=size, **options) for size in sizes]
    if targets is None:
        passes = epochs if pretrain_epochs is None else pretrain_epochs
        steps = _steps(weights, contrastive.BATCH, passes, _RBM_STEPS, _RBM_EPOCHS)
        variables = variables or _yes_no(data.shape[1])
        is_readable = len(variables) <= _WIDEST and (hidden is None or max(sizes) <= _MOST_THEMES)
        fan_in = _FAN_IN * is_readable if fan_in is None else fan_in
        if not fan_in:
            return Trained(Network(_stacked(data, dense, steps, progress)[0]))
        sizes = [min(len(variables), _THEMES)] if hidden is None else sizes
        themes = [
            partial(train_themes, size=size, variables=visible, fan_in=fan_in, **options)
            for size, visible in zip(sizes, [variables, *map(_yes_no, sizes[:-1])], strict=True)
        ]
        layers, _ = _stacked(np.asarray(rows, np.float32), themes, steps, progress)
        layers = (_without_dead(layers[0]),) if hidden is None else layers
        has_states = any(variable.atoms != (variable.name,) for variable in variables)
        return Trained(Network(layers, softmax_visible=has_states))
    steps = _steps(weights, contrastive.BATCH, pretrain_epochs, _PRETRAIN_STEPS, _PRETRAIN_EPOCHS)
    layers, top = _stacked(data, dense, steps, progress)
    start = 0.1 * rng.standard_normal((top.shape[1], targets.shape[1]), dtype=np.float32)
    shares = (weights @ targets + 1) / (count + targets.shape[1])
    label_layer = Layer(start, np.log(shares).astype(np.float32), "softmax")
    tune = partial(
        supervised, targets=targets, weights=weights, folds=folds, rng=rng, progress=progress
    )
    if epochs != 0:
        return tune(Network((*layers, label_layer)), data, epochs=epochs)
    tuned, by_fold = tune(Network((label_layer,)), top)
    whole, *others = (Network((*layers, *own.layers)) for own in (tuned, *by_fold))
    return Trained(whole, others)


def _stacked(
    rows: Floats, trainers: Sequence[Callable[..., Layer]], steps: int, progress: bool
) -> tuple[tuple[Layer, ...], Floats]:
    """RBMs that are trained one on another, and the values of the top one."""
    layers = []
    with progress_bar("Pretraining", steps * len(trainers), enabled=progress) as advance:
        for train in trainers:
            layers.append(rbm := train(rows, steps=steps, advance=advance))
            rows = rbm.activate(rbm.unit_inputs([impute_mean(rows)]))
    return tuple(layers), rows


def supervised(
    start: Network,
    rows: Floats,
    targets: Floats,
    weights: Floats,
    folds: Sequence[Split],
    *,
    rng: np.random.Generator,
    penalties: Sequence[Penalty] = PENALTIES,
    epochs: int | None = None,
    anchor: Network | None = None,
    free: Sequence[Flags] | None = None,
    progress: bool = False,
) -> Trained:
    """Fine-tune under the first penalty, or under each next one while it does better on the folds.

    `anchor` and `free` are those of `backprop.fine_tune`.
    """
    size = sum(backprop.block_of(layer).size for layer in start.layers)
    steps = _steps(weights, backprop.BATCH, epochs, _TUNING_STEPS, _TUNING_EPOCHS)
    trial_steps = int(_TRIAL_SHARE * steps)
    trials = folds[: 1 if weights.sum() > _AMPLE_ROWS else 2]
    total = steps + (len(folds) + len(trials) * (len(penalties) - 1)) * trial_steps
    rate = _RATE * min(1.0, (_LARGE / size) ** 0.75)
    tune = partial(backprop.fine_tune, start, rows, targets, anchor=anchor, free=free, rng=rng)
    with progress_bar("Fine-tuning", total, enabled=progress) as advance:

        def train(penalty: Penalty, weights: Floats, steps: int) -> Network:
            decay, lasso = penalty.decay / weights.sum(), penalty.lasso / weights.sum() ** 0.5
            return tune(weights, steps=steps, rate=rate, decay=decay, lasso=lasso, advance=advance)

        least, chosen, by_fold = np.inf, penalties[0], []
        for penalty in penalties if folds else ():
            networks = [train(penalty, fold.train, trial_steps) for fold in trials]
            pairs = zip(networks, trials, strict=True)
            loss = sum(_log_loss(net, rows, targets, fold.validation) for net, fold in pairs)
            if loss >= least:
                break
            least, chosen, by_fold = loss, penalty, networks
        by_fold += [train(chosen, fold.train, trial_steps) for fold in folds[len(trials) :]]
        return Trained(train(chosen, weights, steps), by_fold)


def _log_loss(network: Network, rows: Floats, targets: Floats, weights: Floats) -> float:
    some = np.flatnonzero(weights)
    right = (network.forward(rows[some])[-1] * targets[some]).sum(axis=1)
    return float(-np.log(right + 1e-3) @ weights[some])


def one_hot(labels: ArrayLike, classes: int | None) -> Floats:
    """Labels as targets, of shape (rows, classes)."""
    return np.eye(classes or np.max(labels) + 1, dtype=np.float32)[np.asarray(labels, np.intp)]


def check_counts(**options: object) -> None:
    """Refuse an option that is neither None nor a whole number from 0."""
    for name, count in options.items():
        if count is not None:
            check_whole(count, name, 0)


def _sizes(hidden: int | Sequence[int] | None, count: int, inputs: int, classes: int) -> list[int]:
    if hidden is None:
        for_the_data = min(round((count * inputs) ** 0.5 / (60 if classes else 30)), 256)
        hidden = max(for_the_data, min(3 * classes, 256), 16 if classes else min(inputs, 16))
    sizes = list(hidden) if isinstance(hidden, Iterable) else [hidden]
    if not (sizes or classes):
        raise MofnError("hidden must list at least one layer, unless there is a target.")
    for size in sizes:
        check_whole(size, "hidden", 1)
    widths = [inputs, *map(int, sizes), classes]
    if sum(below * above for below, above in pairwise(widths)) > MAX_NETWORK_NUMBERS:
        raise LimitError(f"That network would pass the limit of {MAX_NETWORK_NUMBERS:,} weights.")
    return widths[1:-1]


def _yes_no(count: int) -> list[Input]:
    return [YesNo(f"x{index}") for index in range(count)]


def _without_dead(rbm: Layer) -> Layer:
    """The layer without the units that have lost all their weights, unless all have."""
    alive = np.flatnonzero(rbm.weights.any(axis=0)).tolist() or [0]
    return replace(rbm, weights=rbm.weights[:, alive], bias=rbm.bias[alive])


def _steps(weights: Floats, batch: int, epochs: int | None, least: int, least_epochs: int) -> int:
    if epochs is None:
        return max(least, least_epochs * math.ceil(len(weights) / batch))
    rows = max(len(weights), min(round(weights.sum()), MOST_ROWS))  # repeats may have been merged
    return int(epochs) * math.ceil(rows / batch)
