"""How often each rule's body holds, and how often its class is then the right one."""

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
from mofn.kb.formula import Formula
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
    rules = [rule for rule in kb.rules if not rule.steps]
    bodies = chances_of(kb, [rule.formula for rule in rules], rows, hard=True) if rules else ()
    holds = dict(zip(rules, bodies, strict=True))

    def noted(rule: Rule) -> Rule:
        covered = holds[rule] * weights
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
    truths = {head: 1.0 * (sample.labels == index) for index, head in enumerate(heads)}
    return with_support(kb, as_evidence(kb, encoder, sample), sample.weights, truths)


def chances_of(kb: KnowledgeBase, formulas: Sequence[Formula], rows: Rows, *, hard: bool) -> Floats:
    """The probability of each formula (first axis) on each row, by the rules alone."""
    taken = "_" * max(map(len, [*kb.atoms, *kb.variables]))
    probes = [Rule(f"{taken}{place}", formula) for place, formula in enumerate(formulas)]
    probed = KnowledgeBase([*kb.variables.values(), *kb.rules, *probes])
    keys = [probe.key for probe in probes]
    return infer_rows(probed, rows, Options("layered", hard), Undeclared(), atoms=keys).to_numpy().T


def as_evidence(kb: KnowledgeBase, encoder: Encoder, sample: Sample) -> pd.DataFrame:
    """Rows of an encoder's states, as a table of those atoms that the base declares."""
    keys = np.array(encoder.keys, object)[encoder.has_column]
    return pd.DataFrame(encoder.evidence(sample.states), columns=keys, copy=False)[list(kb.inputs)]


def _share(share: float) -> float:
    return float(f"{share:.2g}") if share < 0.99 else rounded_prior(share)
