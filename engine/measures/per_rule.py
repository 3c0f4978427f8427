"""Every measure of every rule against its unit, for tables and for notes in rule files."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from mofn.engine.measures import probability
from mofn.engine.measures.counterparts import Counterpart, Counterparts, NoMeasureError
from mofn.engine.measures.fidelity import unit_names
from mofn.engine.measures.firings import Firings, firing_rates, unit_firings
from mofn.engine.measures.margins import margins
from mofn.engine.models.model import Model
from mofn.engine.networks.network import Network
from mofn.engine.numeric import Floats, rounded, rounded_prior
from mofn.kb.base import KnowledgeBase
from mofn.kb.protocol import Note
from mofn.kb.statements import Comment, Rule

SAMPLES = 20_000  # for standard errors of at most 0.004

Measures = dict[Rule, dict[str, float]]  # by their names in notes and tables


def _measures(
    kb: KnowledgeBase, network: Network, inputs: Floats | None, seed: int | None
) -> tuple[dict[str, Firings], Measures]:
    """Each rule's firings on any inputs and, given a seed, its probability and its margins."""
    firings = {} if inputs is None else unit_firings(kb, network, inputs)
    measures = {r: firing_rates(firings[r.key]) if r.key in firings else {} for r in kb.rules}
    if seed is None:
        return firings, measures
    for pairs in _by_layer(kb, network):
        if plain := [pair for pair in pairs if not pair.cuts]:
            results = probability.under_fair_coins(plain, SAMPLES, seed)
            for pair, result in zip(plain, results, strict=True):
                measures[pair.rule].update(probability=result.value, stderr=result.stderr)
        if inputs is not None:
            results = probability.on_rows(pairs, network, inputs, SAMPLES, seed)
            for pair, result in zip(pairs, results, strict=True):
                measures[pair.rule].update(row_probability=result.value, row_stderr=result.stderr)
        for pair in pairs:
            with suppress(NoMeasureError):
                found = margins(pair)
                measures[pair.rule].update(vars(found), exact=found.exact)
    return firings, measures


def with_notes(
    kb: KnowledgeBase, network: Network, inputs: Floats | None, seed: int
) -> KnowledgeBase:
    """The base with each rule's measures after it, as `[key=value, ...]`."""
    firings, measures = _measures(kb, network, inputs, seed)
    statements = [
        s.with_notes(dict(_notes(measures[s]))) if isinstance(s, Rule) else s for s in kb.statements
    ]
    if firings and inputs is not None:
        remark = f"Firings in the notes are measured on all {len(inputs):,} given rows."
        statements.insert(statements.index(Comment()), Comment(remark))
    return KnowledgeBase(statements)


def unit_tables(
    kb: KnowledgeBase, model: Model, measures: bool, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By layer and by rule, how the rules that are named after a network's units fire with them."""
    if not measures and unit_names(model).isdisjoint(rule.key for rule in kb.rules):
        return pd.DataFrame(), rule_table(kb, {})
    dense, layers = model.by_weights("measures"), []
    firings, found = _measures(kb, dense.network, dense.rows.to_numpy(), seed if measures else None)
    for depth, names in enumerate(dense.network.unit_names, start=1):
        if heads := [name for name in names if name in firings]:
            lengths = [len(rule.weights) for head in heads for rule in kb[head]]
            rates = firing_rates(np.sum([firings[head] for head in heads], axis=0))
            layers.append({"layer": depth, "rules": len(lengths), "literals": sum(lengths)} | rates)
    return pd.DataFrame(layers), rule_table(kb, found)


def rule_table(kb: KnowledgeBase, measures: Measures) -> pd.DataFrame:
    return pd.DataFrame(
        {"head": r.key, "confidence": r.confidence, "m": r.m, "literals": len(r.weights)}
        | measures.get(r, {})
        for r in kb.rules
    )


def _by_layer(kb: KnowledgeBase, network: Network) -> list[list[Counterpart]]:
    counterparts, layers = Counterparts(network), defaultdict(list)
    for rule in kb.rules:
        with suppress(NoMeasureError):
            pair = counterparts.of(rule)
            layers[pair.depth].append(pair)
    return list(layers.values())


def _notes(measures: dict[str, float]) -> Iterator[tuple[str, Note]]:
    """The measures that have a value, rounded; an exact one has no standard error."""
    for key, value in measures.items():
        if isinstance(value, bool):
            yield key, value
        elif math.isfinite(value) and (value or not key.endswith("stderr")):
            yield key, rounded_prior(value) if 0 < value < 1 else rounded(value)
