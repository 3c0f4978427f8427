"""`fit` for a network without labels, whose units are its outputs: one short rule for each."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mofn.engine.data.augmentation import filled, recombined
from mofn.engine.data.encoder import Encoder, States
from mofn.engine.data.sampling import Sample
from mofn.engine.extraction.assembly import input_statements
from mofn.engine.extraction.classifier import Questions
from mofn.engine.extraction.counting import Count, Search
from mofn.engine.extraction.options import FitOptions
from mofn.engine.extraction.summary import Extracted
from mofn.engine.extraction.unit_summary import unit_report
from mofn.engine.networks.network import Network
from mofn.engine.networks.units import Units, constant_rule, unit_inputs, unit_rule, yes_no_layers
from mofn.engine.numeric import Flags, Floats, Indices, sigmoid
from mofn.engine.progress import progress_bar
from mofn.kb.base import KnowledgeBase
from mofn.kb.statements import Rule
from mofn.kb.variables import Number

USUAL_LENGTH = 30  # about as long as a rule can be and still be read
LONGEST, HEAVIEST = 800, 20  # past any use, and within the 16 bits that counts are held in
ASIDE, FEWEST_ASIDE, MOST_ASIDE = 0.1, 10, 2000
FEWEST_ROWS, MOST_ROWS = 6000, 20_000
POOL = 128  # a unit's rule is chosen from this many of the atoms that move it most
RAREST = 1e-6  # the least chance of firing that a constant rule states


@dataclass(frozen=True)
class Sources:
    """The atoms that rules can use so far: those of the inputs, and the heads of lower rules."""

    keys: list[str]
    values: NDArray[np.uint8]  # of shape (atoms, rows)
    origins: Indices  # the input or unit that each stands for, counted through all layers
    rises: Floats  # what each adds to that input or unit
    categories: list[Indices]  # sets of atoms of which exactly one always holds

    def weights_into(self, units: Units) -> Floats:
        """The weight of each atom (column) on each unit (row) of the next layer."""
        skipped = int(self.origins[-1]) + 1 - len(units.sources)
        return np.pad(units.weights, ((skipped, 0), (0, 0)))[self.origins].T * self.rises

    def with_heads(self, heads: Sequence[str], values: Flags) -> Sources:
        origins = np.append(self.origins, self.origins[-1] + 1 + np.arange(len(heads)))
        keys, rises = [*self.keys, *heads], np.append(self.rises, np.ones(len(heads)))
        return Sources(keys, np.vstack([self.values, values]), origins, rises, self.categories)


def fit_per_unit(network: Network, questions: Questions, options: FitOptions) -> Extracted:
    """A rule for every unit; each layer is fitted to what the rules below it produce."""
    options.refuse("a network without classes", "positive", "increasing", "decreasing")
    rng, table, weights = np.random.default_rng(options.seed), questions.rows, questions.weights
    count = min(int(ASIDE * len(table)), MOST_ASIDE)
    order = rng.permutation(np.flatnonzero(weights))
    aside, seen = np.split(order, [count if FEWEST_ASIDE <= count < len(order) else 0])
    seen = seen[:MOST_ROWS]
    encoder, given = questions.encode(table.take(seen), np.zeros_like(seen), weights[seen])
    complete = filled(given, rng)
    parts = _enough_rows(complete, encoder, rng)
    rows = np.vstack([np.asarray(part.rows) for part in parts], dtype=np.float32)
    sources = _sources(encoder, np.vstack([part.states for part in parts]), rows)
    rules = _rules(network, np.nan_to_num(rows), sources, options)
    typical = None if questions.made_up else given
    kb = KnowledgeBase([*rules, *input_statements(rules, encoder, typical, options.profiles, rng)])
    kind = "random rows" if questions.made_up else "rows" if len(aside) else "made-up rows"
    unseen = np.asarray(
        table.take(aside) if len(aside) else recombined(complete, encoder, MOST_ASIDE, rng).rows
    )
    return kb, unit_report("fit", kb, network, unseen, f"{kind} that the fit never saw")


def _enough_rows(sample: Sample, encoder: Encoder, rng: np.random.Generator) -> list[Sample]:
    """Rows of equal weight. Few would leave too many rules equally good, so more are made up."""
    lacking = max(0, FEWEST_ROWS - len(sample))
    count, mass = max(len(sample), lacking // 2), np.cumsum(sample.weights)
    drawn = sample.take(mass.searchsorted((np.arange(count) + 0.5) * (mass[-1] / count)))
    return [drawn, recombined(sample, encoder, lacking, rng)] if lacking else [drawn]


def _sources(encoder: Encoder, states: States, rows: Floats) -> Sources:
    """The atoms that have columns, each standing for a rise in one of the network's inputs."""
    origins, rises, column = [], [], 0
    widths = np.bincount(encoder.input_owners)
    for variable, own, width in zip(encoder.variables, states.T, widths, strict=True):
        if isinstance(variable, Number) and variable.name in encoder.measured:
            sizes = np.bincount(own.clip(0), minlength=len(variable.cuts) + 1)
            seen = np.flatnonzero(sizes)
            means = np.bincount(own.clip(0), np.nan_to_num(rows[:, column]))[seen] / sizes[seen]
            origins += [column] * len(variable.cuts)
            rises += np.diff(np.interp(np.arange(len(sizes)), seen, means)).tolist()
        else:
            origins += range(column, column + width)
            rises += [1.0] * width
        column += width
    has_column, place = encoder.has_column, np.cumsum(encoder.has_column) - 1
    return Sources(
        np.array(encoder.keys, object)[has_column].tolist(),
        (encoder.atoms(states)[has_column] > 0.5).view(np.uint8),
        np.array(origins),
        np.array(rises),
        [place[atoms] for atoms in encoder.partitions if has_column[atoms].all()],
    )


def _rules(network: Network, rows: Floats, sources: Sources, options: FitOptions) -> list[Rule]:
    layers = yes_no_layers(network, rows)
    waiting, budget = sum(len(units.names) for units in layers), options.max_literals or math.inf
    longest = min(options.max_rule_literals or USUAL_LENGTH, LONGEST)
    limits, rules = (longest, min(options.max_weight, HEAVIEST)), list[Rule]()
    with progress_bar("Fitting rules", waiting, enabled=options.progress) as advance:
        for units, z in zip(layers, unit_inputs(network, rows), strict=True):
            share = np.ceil(budget * len(units.names) / waiting)
            fitted, sources = _fit_layer(units, z, sources, limits, share, advance)
            rules += fitted
            budget -= sum(len(rule.weights) for rule in fitted)
            waiting -= len(fitted)
    return rules


def _fit_layer(
    units: Units,
    z: Floats,
    sources: Sources,
    limits: tuple[int, int],
    budget: float,
    advance: Callable[[float], None],
) -> tuple[list[Rule], Sources]:
    """Rules for units with the inputs `z` (rows, units), and the sources for the next layer.

    A rule's length and weights keep to `limits`, and all their literals to `budget`.
    """
    z, weights = np.ascontiguousarray(z.T, np.float32), sources.weights_into(units)
    share, fired = sources.values.mean(axis=1), (z > 0).mean(axis=1)
    influence = np.abs(weights) * np.sqrt(share * (1 - share))

    def search_for(unit: int) -> tuple[Indices, Search]:
        size = min(max(POOL, 2 * limits[0]), int(np.count_nonzero(influence[unit])))
        pool = np.sort(np.argsort(-influence[unit], kind="stable")[:size])
        return pool, Search(sources.values[pool], z[unit], *limits)

    live = np.flatnonzero((fired > 0) & (fired < 1) & influence.any(axis=1)).tolist()
    advance(len(z) - len(live))
    offers = []
    for unit in live:
        pool, search = search_for(unit)
        offers.append((search.candidates(weights[unit, pool]), search.price))
        advance(1)
    rules = list(map(_constant, units.names, z))
    values = np.repeat((fired > 0.5)[:, None], z.shape[1], axis=1)
    for unit, chosen in zip(live, _within_budget(offers, budget), strict=True):
        pool, search = search_for(unit)  # again, since all the pools would not fit in memory
        whole = (atoms for atoms in sources.categories if np.isin(atoms, pool).all())
        count = search.simplified(chosen, [pool.searchsorted(atoms) for atoms in whole])
        if count.literals:
            order = np.argsort(-np.abs(count.weights), kind="stable")[: count.literals]
            body = [sources.keys[i] for i in pool[order]], count.weights[order], count.m
            rules[unit] = unit_rule(units.names[unit], *body, search.confidence(count))
            values[unit] = search.firings(count)
    return rules, sources.with_heads(units.names, values)


def _within_budget(offers: list[tuple[list[Count], float]], budget: float) -> list[Count]:
    """One of each unit's counts, under the least surcharge on its price that meets the budget."""

    def chosen(surcharge: float) -> list[Count]:
        return [_cheapest(counts, price + surcharge) for counts, price in offers]

    def spare(counts: list[Count]) -> float:
        return budget - sum(count.literals for count in counts)

    if spare(best := chosen(0)) >= 0:
        return best
    low, high = 0.0, 1.0 + max(counts[0].errors for counts, _ in offers)
    while high - low > 0.01:
        middle = (low + high) / 2
        low, high = (low, middle) if spare(chosen(middle)) >= 0 else (middle, high)
    best = chosen(high)
    for unit, (counts, price) in enumerate(offers):  # spend what the surcharge left over
        most = best[unit].literals + spare(best)
        best[unit] = _cheapest([count for count in counts if count.literals <= most], price)
    return best


def _cheapest(counts: list[Count], price: float) -> Count:
    return min(counts, key=lambda count: count.cost(price))


def _constant(head: str, z: Floats) -> Rule:
    """The constant rule that does as the unit mostly does, and fires about as often."""
    chance = min(max(float(sigmoid(np.maximum(z, -30)).mean()), RAREST), 1 - RAREST)
    log_odds, on = math.log(chance / (1 - chance)), (z > 0).mean() > 0.5
    return constant_rule(head, max(log_odds, RAREST) if on else min(log_odds, 0))
