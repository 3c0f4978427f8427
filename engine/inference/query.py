"""A single query: choosing a method, running it, and saying how the numbers were obtained."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from mofn.engine.data.evidence import Evidence, Facts, read_evidence
from mofn.engine.data.names import resolve_atoms
from mofn.engine.data.priors import mixture_of
from mofn.engine.inference.forward.mixing import MixedPropagation
from mofn.engine.inference.forward.plan import Plan, planner
from mofn.engine.inference.forward.propagation import check_dln
from mofn.engine.inference.options import (
    MEMORY_LIMIT,
    PRECISION,
    PROPAGATING,
    TIME_LIMIT,
    Options,
)
from mofn.engine.inference.result import Inference, by_key
from mofn.engine.numeric import Array
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Circuit, circuit_of
from mofn.kb.errors import MofnError, MofnWarning
from mofn.kb.formula import Formula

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
    precision: float = PRECISION,
    time_limit: float = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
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
    circuit = circuit_of(kb)
    keys = kb.atoms if atoms is None else resolve_atoms(kb, atoms)
    nodes = {key: circuit.nodes[key] for key in keys}
    return warned(answer(kb, circuit, nodes, read_evidence(kb, evidence), options))


def infer_formula(
    kb: KnowledgeBase, formula: Formula, evidence: Facts | None, options: Options
) -> Inference:
    """The probability of a formula, under its text as the one key."""
    circuit, node = circuit_of(kb).with_formula(formula)
    known = read_evidence(kb, evidence)
    options = replace(options, method="best") if options.method == "auto" else options
    return warned(answer(kb, circuit, {kb.spell(formula): node}, known, options))


def answer(
    kb: KnowledgeBase,
    circuit: Circuit,
    nodes: Mapping[str, int],
    evidence: Evidence,
    options: Options,
) -> Inference:
    """Run a checked query."""
    method, looks_back = options.method, bool(evidence.conditions or kb.constraints)
    if method in PROPAGATING:
        check_forward(method, looks_back)
        return _propagate(kb, circuit, nodes, evidence, method, options.hard)
    if method != "sample" and not looks_back:
        layered = _propagate(kb, circuit, nodes, evidence, "layered", options.hard)
        if layered.exact or method == "auto":
            return replace(layered, method="exact") if method == "exact" else layered
    from mofn.engine.inference.conditioning import Conditioning  # most commands start without it

    return Conditioning(kb, circuit, nodes, evidence, options).run()


def check_forward(method: str, looks_back: bool) -> None:
    if looks_back:
        raise MofnError(
            f"{method} only runs forward from the inputs, so it cannot honour prefer, require or "
            "evidence on a derived atom. Use the auto, exact or sample method."
        )


def warned(result: Inference) -> Inference:
    if not result.converged:
        warnings.warn(f"Sampling {result.note}.", MofnWarning, stacklevel=3)
    return result


def dln_inputs(circuit: Circuit, given: Array, confidences: Array) -> Array:
    """In Tran and Garcez's rule a missing input counts 0.5, whatever its prior."""
    is_missing = np.isnan(given)
    for group in circuit.inputs:
        if len(group.nodes) > 1:
            is_missing[group.nodes] = is_missing[group.nodes].all(axis=0)
    return np.where(is_missing, 0.5, confidences)


def _propagate(
    kb: KnowledgeBase,
    circuit: Circuit,
    nodes: Mapping[str, int],
    evidence: Evidence,
    method: str,
    hard: bool,
) -> Inference:
    wanted = tuple(nodes.values())
    plan = planner(kb)(wanted) if circuit is circuit_of(kb) else Plan(circuit, wanted)
    inputs = evidence.confidences
    if method == "dln":
        check_dln(plan)
        inputs = dln_inputs(circuit, evidence.given, inputs)
    run = MixedPropagation(plan, mixture_of(kb), inputs[:, None], method, hard)
    scores = {key: float(run.scores[node][0]) for key, node in nodes.items() if node in run.scores}
    return Inference(
        by_key(nodes, run.confidences[:, 0]),
        method,
        run.note is None,
        hard,
        note=run.note,
        scores=scores if method == "dln" else None,
        _is_exact_cheap=partial(_is_exact_cheap, kb, circuit, nodes, evidence, hard),
    )


def _is_exact_cheap(*query: Any) -> bool:
    from mofn.engine.inference.conditioning import is_exact_cheap

    return is_exact_cheap(*query)
