"""The probability of a formula, and its bounds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from mofn.engine import deadline
from mofn.engine.data.evidence import Facts
from mofn.engine.inference.options import MEMORY_LIMIT, PRECISION, TIME_LIMIT, Options
from mofn.engine.inference.query import infer_formula
from mofn.engine.queries.bounds import Bounds, atom_bounds
from mofn.engine.queries.question import with_head_for
from mofn.kb.base import KnowledgeBase
from mofn.kb.formula import Literal
from mofn.targets import read_formula

if TYPE_CHECKING:
    from sympy.logic.boolalg import Boolean


@dataclass(frozen=True)
class Probability:
    """What `probability` returns. `float(result)` is its value.

    Attributes:
        value: the probability.
        method, exact: the method that was used, and whether its answer is exact.
        stderr, converged: if it was sampled, the standard error and whether that met `precision`.
        note: why the answer is approximate, if it is.
    """

    value: float
    method: str
    exact: bool
    stderr: float | None
    converged: bool
    note: str | None

    def __float__(self) -> float:
        return self.value


def probability(
    kb: KnowledgeBase,
    formula: str | Boolean,
    evidence: Facts | None = None,
    method: str = "auto",
    hard: bool = False,
    *,
    seed: int = 0,
    precision: float = PRECISION,
    time_limit: float = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
) -> Probability:
    """The probability of a formula, given partial evidence.

    A formula's atoms nearly always share ancestors, so here `auto` takes `layered` only where it
    is exact; otherwise `exact` if it fits, and else `sample`.

    Args:
        kb: the rule base.
        formula: an atom (`flu`, `flu=no`, `risk=high`), or a formula as text or a sympy term.
        evidence: what is known, by name; other inputs keep their priors.
        method, hard, seed, precision, time_limit, memory_limit: as for `infer`.

    Returns:
        A `Probability`, with the `value` and how it was obtained.

    Raises:
        MofnError: as `infer` does, or the formula cannot be read.

    Example:
        >>> import mofn
        >>> round(mofn.probability(mofn.loads("flu <-> fever & cough"), "fever -> flu").value, 6)
        0.75
    """
    options = Options(method, hard, seed, precision, time_limit, memory_limit)
    r = infer_formula(kb, read_formula(kb, formula), evidence, options)
    ((key, value),) = r.items()
    stderr = None if r.stderr is None else r.stderr[key]
    return Probability(value, r.method, r.exact, stderr, r.converged, r.note)


def bounds(
    kb: KnowledgeBase,
    target: str | Boolean,
    evidence: Facts | None = None,
    *,
    hard: bool = False,
    time_limit: float = deadline.TIME_LIMIT,
) -> Bounds:
    """The lowest and highest probability of a target, however the unknown inputs turn out.

    Priors play no part, and an input with a fractional value may still turn out either way.

    Args:
        kb: the rule base.
        target: an atom (`flu`, `flu=no`, `risk=high`), or a formula as text or a sympy term.
        evidence: what is known, by name.
        hard: read every rule as logic.
        time_limit: seconds, after which the range may be wider than the true one.

    Returns:
        `Bounds`, with `low`, `high`, and whether both can be reached (`tight`).

    Raises:
        MofnError: the target or the evidence is malformed, or no completion is possible.

    Example:
        >>> import mofn
        >>> mofn.bounds(mofn.loads("flu <-> 2 of {fever, cough, aches}"), "flu", {"fever": True})
        Bounds(low=0.0, high=1.0, tight=True)
    """
    formula = read_formula(kb, target)
    if isinstance(formula, Literal) and formula.positive:
        atom = formula.atom
    else:
        kb, atom = with_head_for(kb, formula)
    return atom_bounds(kb, atom, evidence, hard=hard, time_limit=time_limit)
