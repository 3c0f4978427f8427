"""How often each rule's body holds, and how often its class is then the right one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mofn.engine.data.encoder import Encoder
from mofn.engine.data.rows import Rows, Undeclared
from mofn.engine.data.sampling import Sample
from mofn.engine.inference.batch import infer_rows
from mofn.engine.inference.options import Options
from mofn.engine.numeric import Floats, rounded_prior
from mofn.kb.base import KnowledgeBase
from mofn.kb.statements import Rule


def with_support(
    kb: KnowledgeBase, rows: Rows, weights: Floats, truths: dict[str, Floats]
) -> KnowledgeBase:
    """The base with the notes `support` on each rule and `precision` on those with a truth.

    Both are about the rows on which its body holds, read hard, whether or not its class wins there.
    The rule of an ordered output has a body for each step, and gets neither.

    Args:
        truths: for some heads, whether each is right on each row.
    """
    taken = max(map(len, [*kb.atoms, *kb.variables]))
    bodies = {
        rule: f"{'_' * taken}{place}" for place, rule in enumerate(kb.rules) if not rule.steps
    }
    if not bodies:
        return kb
    probes = [Rule(name, rule.formula) for rule, name in bodies.items()]
    probed = KnowledgeBase([*kb.variables.values(), *kb.rules, *probes])
    holds = infer_rows(
        probed, rows, Options("layered", True), Undeclared(), atoms=list(bodies.values())
    )

    def noted(rule: Rule) -> Rule:
        covered = holds[bodies[rule]].to_numpy() * weights
        notes = {"support": _share(float(covered.sum() / weights.sum()))}
        if rule.key in truths and covered.any():
            notes["precision"] = _share(float(np.average(truths[rule.key], weights=covered)))
        own = {key: note for key, note in rule.notes.items() if key not in ("support", "precision")}
        return rule.replace(notes=own | notes)

    return KnowledgeBase(
        noted(s) if isinstance(s, Rule) and not s.steps else s for s in kb.statements
    )


def with_training_support(
    kb: KnowledgeBase, encoder: Encoder, sample: Sample, heads: Sequence[str]
) -> KnowledgeBase:
    """`with_support` on rows of states, given the head that each label makes right."""
    keys = np.array(encoder.keys, object)[encoder.has_column]
    rows = pd.DataFrame(encoder.evidence(sample.states), columns=keys, copy=False)[list(kb.inputs)]
    truths = {head: 1.0 * (sample.labels == index) for index, head in enumerate(heads)}
    return with_support(kb, rows, sample.weights, truths)


def _share(share: float) -> float:
    return float(f"{share:.2g}") if share < 0.99 else rounded_prior(share)
