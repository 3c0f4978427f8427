"""The method on one page.

Minimise `loss(targets, rules) + price * length(rules)` over small whole weights:

1. From each start, make a path of real-valued networks of every size, by growing and pruning.
2. Judge them on validation rows, and take the shortest that is about as good as the best.
3. Fit it to all the rows, round it to M-of-N rules, and improve them by local search.
4. Scale their confidences to be calibrated.

The logger `mofn.engine.fitting` shows each step at the level DEBUG.
"""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from mofn.engine.data.encoder import Encoder
from mofn.engine.fitting.config import FitConfig
from mofn.engine.fitting.dataset import Dataset, Fold
from mofn.engine.fitting.heads import Heads
from mofn.engine.fitting.losses import Softmax
from mofn.engine.fitting.model import RuleNetwork
from mofn.engine.fitting.objective import Objective
from mofn.engine.fitting.optimise import optimise
from mofn.engine.fitting.prune import hard_rows, resize
from mofn.engine.fitting.quantise import quantise
from mofn.engine.fitting.search import search
from mofn.engine.fitting.selection import Candidate, Size, Validator
from mofn.engine.fitting.simplify import lighten, simplify
from mofn.engine.fitting.starts import Starts
from mofn.engine.numeric import Flags

log = logging.getLogger(__name__)

_PATIENCE = 3  # sizes in a row that bring a growing path nothing
_HOPELESS = 2  # tolerances behind the best, where a shrinking path ends


@dataclass(frozen=True)
class Limits:
    """What the user allows. `signs` is as for `RuleNetwork.blank`."""

    signs: Flags
    max_literals: int | None = None
    max_rule_literals: int | None = None
    max_weight: int = 3


class Fit(NamedTuple):
    model: RuleNetwork
    sizes: list[Size]


def fit(
    data: Dataset,
    folds: Sequence[Fold],
    encoder: Encoder,
    heads: Heads,
    limits: Limits,
    config: FitConfig,
    rng: np.random.Generator,
    advance: Callable[[float], None] = lambda _percent: None,
) -> Fit:
    """Rules for `data`, with their size and confidences chosen on the folds."""
    scores = len(data.targets) - heads.compete
    budget = limits.max_literals or config.literals_per_score * scores
    sizes = path_sizes(min(budget, 4 * len(data.atoms) * scores + 50), config)
    # An atom that never varies, such as one that is always a gap, would only serve as a bias.
    signs = limits.signs & (np.ptp(data.atoms, axis=1) > 0)
    starts = Starts(heads, signs, limits.max_weight, sizes[-1], rng)
    tolerance = config.budget_tolerance if limits.max_literals else 1
    validator = Validator(folds, heads, config, tolerance)
    longest_rule = limits.max_rule_literals or math.inf
    objective = Objective(
        encoder, config, config.least_price, budget, longest_rule, noise=data.noise
    )

    candidates = []
    for start in config.starts:
        candidates += follow_path(start, starts, sizes, objective, validator)
        advance(70 / len(config.starts))
    chosen = validator.choose(candidates)

    # Weights buy accuracy within a budget. Without one, plain counts may do as well.
    heaviest = sorted({limits.max_weight, limits.max_weight if limits.max_literals else 1})
    best = validator.choose([_quantised(chosen, w, data, heads, validator, rng) for w in heaviest])
    model = best.model
    assert model is not None
    model.confidence[model.hidden :] *= validator.calibration(best, model, data)
    log.debug("chose %s, with %d literals", best.start, model.literals)
    advance(30)
    return Fit(model, validator.sizes())


def _quantised(
    candidate: Candidate,
    max_weight: int,
    data: Dataset,
    heads: Heads,
    validator: Validator,
    rng: np.random.Generator,
) -> Candidate:
    """The candidate as rules for all the rows, its losses raised by what rounding cost."""
    config, encoder, size = candidate.objective.config, candidate.objective.encoder, candidate.size
    loss = partial(validator.calibrated_loss, data=data)
    model = min(candidate.models, key=loss)
    rows = hard_rows(model, data, config.rows_for(size) + 2 * config.fewest_rows, rng)
    model = min(_regrown(candidate, rows), key=loss).copy()
    before, gain = loss(model), validator.gain(candidate)

    price = max(config.price_share * gain * data.total / max(size, 1), config.least_price)
    objective = replace(candidate.objective, price=price, max_literals=size)
    model.low, model.high = model.low.clip(-max_weight), model.high.clip(max=max_weight)
    model = simplify(quantise(model, rows, objective), encoder)
    as_read = heads.loss(config, Softmax(misreading=config.misreading_share * gain))
    model = search(model, replace(rows, loss=as_read), objective)
    model = simplify(lighten(model, data, ~model.supervised), encoder)
    optimise(model, replace(data, loss=heads.loss(config, Softmax())), objective, config.steps)
    after = loss(model)

    log.debug("%s: rounding took the loss from %.4f to %.4f", candidate.start, before, after)
    losses = candidate.losses + (after - before)
    return replace(candidate, model=model, length=objective.length(model), losses=losses)


def _regrown(candidate: Candidate, data: Dataset) -> Iterator[RuleNetwork]:
    """Each fold's model, and what growing and pruning it on these rows makes of it."""
    for model in candidate.models:
        yield model
        for _ in range(candidate.objective.config.regrowths):
            yield (model := resize(model, data, candidate.objective, candidate.size))


def path_sizes(budget: int, config: FitConfig) -> list[int]:
    """Rising numbers of literals up to the budget, and one past it to show what more would buy."""
    powers = [-2, *range(math.ceil(math.log(budget, 1 / config.size_ratio)) + 1)]
    return sorted({0, *(max(1, round(budget * config.size_ratio**power)) for power in powers)})


def follow_path(
    start: str, starts: Starts, sizes: Sequence[int], objective: Objective, validator: Validator
) -> list[Candidate]:
    """The candidates within the budget. Without hidden units a network grows; with, it shrinks."""
    sets, config = [fold.train for fold in validator.folds], objective.config
    with_hidden = {"covering": starts.covering, "dense": starts.dense}
    grows = start not in with_hidden
    models = [with_hidden.get(start, starts.linear)(data, objective) for data in sets]
    largest, path = max(model.literals for model in models), list[Candidate]()
    for size in sizes if grows else [s for s in reversed(sizes) if 0 < s <= 2 * largest]:
        pairs = zip(models, sets, strict=True)
        rows = config.rows_for(size)
        models = [
            resize(m, hard_rows(m, data, rows, starts.rng), objective, size) for m, data in pairs
        ]
        candidate = validator.judge(start, size, objective, models)
        log.debug("%s, %d literals: validation loss %.4f", start, size, validator.loss(candidate))
        if size <= objective.max_literals:
            path.append(candidate)
        if _has_stalled(path, validator) if grows else _is_hopeless(path, validator):
            break
    return path


def _has_stalled(path: Sequence[Candidate], validator: Validator) -> bool:
    return min(path, key=validator.loss) not in path[-_PATIENCE:]


def _is_hopeless(path: Sequence[Candidate], validator: Validator) -> bool:
    """Whether the last step made it worse, and left it well behind the best within the budget."""
    if len(path) < 2 or validator.loss(path[-1]) <= validator.loss(path[-2]):
        return False
    allowed = (c for c in validator.candidates if c.size <= c.objective.max_literals)
    return validator.shortfall(path[-1], min(allowed, key=validator.loss)) > _HOPELESS
