"""Renewing a base's confidences and thresholds, with its members as they are."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mofn.engine.data.encoder import Encoder
from mofn.engine.data.sampling import Sample
from mofn.engine.fitting.config import WITH_LABELS
from mofn.engine.fitting.heads import Heads
from mofn.engine.fitting.model import HARD, RuleNetwork
from mofn.engine.fitting.objective import Objective
from mofn.engine.fitting.optimise import optimise
from mofn.engine.fitting.teacher import Distiller
from mofn.engine.numeric import rounded
from mofn.engine.theory.wiring import wiring_of
from mofn.kb.base import KnowledgeBase
from mofn.kb.formula import plainest
from mofn.kb.statements import Rule

_STEPS = 30
_FAINT = 0.1  # a confidence to start from, at which no row is saturated


def refitted(
    kb: KnowledgeBase, encoder: Encoder, sample: Sample, heads: Heads, rng: np.random.Generator
) -> dict[Rule, Rule]:
    """The new version of each `<->` rule that the heads depend on.

    A hard rule for a head gains a confidence; any other hard rule stays hard.

    Args:
        kb: without constraints, and with the encoder's inputs in order.
    """
    wiring = wiring_of(kb, HARD)
    model, names = wiring.model, [unit.name for unit in wiring.units]
    model = replace(model, supervised=np.isin(names, heads.output_keys))
    rules = {
        u: unit.rule for u, unit in enumerate(wiring.units) if unit.rule and unit.rule.biconditional
    }
    model.confidence[[unit for unit in rules if model.supervised[unit]]] = _FAINT
    data = Distiller(encoder, heads, WITH_LABELS, rng).labelled(sample)
    objective = Objective(encoder, replace(WITH_LABELS, ridge=1), np.tile(encoder.usable, (2, 1)))
    plain = replace(WITH_LABELS, reading_weight=0)  # it places the Ms, but would bias the rest
    cost = optimise(model, data, objective, _STEPS)
    while True:
        trials = (
            (optimise(m, data, objective, _STEPS) + price, m)
            for price, m in _moved(model, list(rules), objective)
        )
        reached, best = min(trials, key=lambda trial: trial[0], default=(cost, model))
        if reached >= cost:
            break
        model, cost = best, optimise(best, data, objective, 0)
    optimise(model, replace(data, loss=heads.loss(plain)), objective, _STEPS)
    return {
        rule: _renewed(
            rule, round(wiring.model.bias[unit] - model.bias[unit]), model.confidence[unit]
        )
        for unit, rule in rules.items()
    }


def _moved(
    model: RuleNetwork, units: list[int], objective: Objective
) -> Iterator[tuple[float, RuleNetwork]]:
    """The model with one M moved, and the price of that. A concept's meaning is dearer."""
    for unit in units:
        # A rule whose M is far off loses all confidence, and then one step of M gains nothing.
        span = int(np.abs(model.weights[unit]).sum())
        reach = 2 * span if model.confidence[unit] < _FAINT else min(span, 1)
        price = 0.01 if model.supervised[unit] else math.log(2 + objective.encoder.owners.size)
        for step in sorted({*range(-reach, reach + 1)} - {0}):
            moved = model.copy()
            moved.bias[unit] += step
            yield price, moved


def _renewed(rule: Rule, more: int, confidence: float) -> Rule:
    body = plainest(rule.m + more, rule.normal.members, rule.weights) if more else rule.formula
    own = None if confidence >= HARD else rounded(confidence)
    return Rule(rule.key, body, own, comment=rule.comment)
