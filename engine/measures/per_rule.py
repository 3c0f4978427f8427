"""Every measure of every rule against its unit, for tables and for notes in rule files."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from mofn.engine.measures import probability
from mofn.engine.measures.counterparts import Counterpart, Counterparts, NoMeasureError
from mofn.engine.measures.fidelity import unit_names
from mofn.engine.measures.firings import Firings, pooled, unit_firings
from mofn.engine.measures.margins import margins
from mofn.engine.models.model import Model
from mofn.engine.networks.network import Network
from mofn.engine.numeric import Floats, rounded, rounded_prior
from mofn.kb.base import KnowledgeBase
from mofn.kb.score import Score
from mofn.kb.statements import Comment, Note, Rule, Statement

SAMPLES = 20_000  # for standard errors of at most 0.004

Measures = dict[str, float | bool]


def firing_measures(firings: Firings | None) -> Measures:
    if firings is None:
        return {}
    return {
        "agreement": firings.agreement,
        "missed_firings": firings.missed,
        "false_firings": firings.false,
    }


def paper_measures(
    kb: KnowledgeBase, network: Network, inputs: Floats | None, seed: int
) -> dict[Rule, Measures]:
    """The probability and the margins of each rule that has them."""
    measures: dict[Rule, Measures] = defaultdict(dict)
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
    return measures


def with_notes(
    kb: KnowledgeBase, network: Network, inputs: Floats | None, seed: int
) -> KnowledgeBase:
    """The base with each rule's measures after it, as `[key=value, ...]`."""
    firings = {} if inputs is None else unit_firings(kb, network, inputs)
    measures = paper_measures(kb, network, inputs, seed)

    def noted(statement: Statement) -> Statement:
        if not isinstance(statement, Rule):
            return statement
        found = firing_measures(firings.get(statement.key)) | measures.get(statement, {})
        return statement.with_notes(dict(_notes(found)))

    statements = list(map(noted, kb.statements))
    if firings and inputs is not None:
        remark = f"Firings in the notes are measured on all {len(inputs):,} given rows."
        statements.insert(statements.index(Comment()), Comment(remark))
    return KnowledgeBase(statements)


def against_units(
    found: Score, kb: KnowledgeBase, model: Model, measures: bool, seed: int
) -> Score:
    """Add how the rules that are named after units of a dense network fire with those."""
    if not measures and unit_names(model).isdisjoint(rule.key for rule in kb.rules):
        return found
    dense = model.by_weights("measures")
    network, inputs = dense.network, dense.rows.to_numpy()
    firings = unit_firings(kb, network, inputs)
    by_rule = paper_measures(kb, network, inputs, seed) if measures else {}
    rules = rule_table(kb, firings, by_rule)
    return replace(found, layers=_layer_table(kb, network, firings), rules=rules)


def _layer_table(kb: KnowledgeBase, network: Network, firings: dict[str, Firings]) -> pd.DataFrame:
    layers = []
    for depth, names in enumerate(network.unit_names, start=1):
        if heads := [name for name in names if name in firings]:
            lengths = [len(rule.weights) for head in heads for rule in kb[head]]
            rates = firing_measures(pooled(firings[head] for head in heads))
            layers.append({"layer": depth, "rules": len(lengths), "literals": sum(lengths)} | rates)
    return pd.DataFrame(layers)


def rule_table(
    kb: KnowledgeBase, firings: dict[str, Firings], measures: dict[Rule, Measures]
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "head": rule.key,
            "confidence": rule.confidence,
            "m": rule.m,
            "literals": len(rule.weights),
        }
        | firing_measures(firings.get(rule.key))
        | measures.get(rule, {})
        for rule in kb.rules
    )


def _by_layer(kb: KnowledgeBase, network: Network) -> list[list[Counterpart]]:
    counterparts, layers = Counterparts(network), defaultdict(list)
    for rule in kb.rules:
        with suppress(NoMeasureError):
            pair = counterparts.of(rule)
            layers[pair.depth].append(pair)
    return list(layers.values())


def _notes(measures: Measures) -> Iterator[tuple[str, Note]]:
    """The measures that have a value, rounded; an exact one has no standard error."""
    for key, value in measures.items():
        if isinstance(value, bool):
            yield key, value
        elif math.isfinite(value) and (value or not key.endswith("stderr")):
            yield key, rounded_prior(value) if 0 < value < 1 else rounded(value)
