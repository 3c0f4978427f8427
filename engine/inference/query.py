"""A single query."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

from mofn.engine.data.evidence import Facts, read_evidence
from mofn.engine.data.names import resolve_atoms
from mofn.engine.inference.options import Options
from mofn.engine.inference.result import Inference
from mofn.engine.inference.router import Router
from mofn.kb.base import KnowledgeBase, checked_base
from mofn.kb.errors import MofnWarning

if TYPE_CHECKING:
    from sympy import Symbol

    Atoms: TypeAlias = str | Symbol | Iterable[str | Symbol]


def infer(
    kb: KnowledgeBase,
    evidence: Facts | None = None,
    method: str = "auto",
    hard: bool = False,
    *,
    atoms: Atoms | None = None,
    seed: int = 0,
    precision: float = Options.precision,
    time_limit: float = Options.time_limit,
    memory_limit: float = Options.memory_limit,
) -> Inference:
    """The probability ("confidence") of every atom, given partial evidence.

    Args:
        kb: the rule base.
        evidence: yes, no, a confidence, a number or a value, by name; the rest keeps its prior,
            as far as the base's profiles do not move it.
        method: `layered`, `mean-field`, `dln`, `exact` or `sample`. `best` is `exact` if it fits,
            and else `sample`. `auto` is `layered`, or with constraints or evidence on a derived
            atom, `best`.
        hard: read every rule as logic.
        atoms: work out only these atoms or variables.
        seed, precision: for `sample`, which stops once every standard error is within precision.
        time_limit: in seconds, for `exact` and `sample`.
        memory_limit: in MiB, for `exact`.

    Returns:
        An `Inference`: a mapping from atoms to probabilities, which says how it was obtained.

    Raises:
        MofnError: the evidence is malformed, or the method cannot take this query.
        ImpossibleEvidenceError: with a minimal set of facts and statements that clash.
        LimitError: `exact` does not fit its limits.

    Example:
        >>> import mofn
        >>> kb = mofn.loads("flu <-> 2 of {fever, cough, aches}")
        >>> r = mofn.infer(kb, {"fever": True, "cough": 0.7})
        >>> round(r["flu"], 6), r.method, r.exact
        (0.85, 'layered', True)
    """
    options = Options(method, hard, seed, precision, time_limit, memory_limit)
    keys = checked_base(kb).atoms if atoms is None else resolve_atoms(kb, atoms)
    return warned(Router(kb, keys, options).answer(read_evidence(kb, evidence)))


def warned(result: Inference) -> Inference:
    if not result.converged:
        warnings.warn(f"Sampling {result.note}.", MofnWarning, stacklevel=3)
    return result
