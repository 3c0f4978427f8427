"""A single query, and the one place that decides which method answers it."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from mofn.engine.data.cells import one_or_several
from mofn.engine.data.evidence import Evidence, Facts, read_evidence
from mofn.engine.data.names import resolve, resolve_atoms
from mofn.engine.data.priors import mixture_of
from mofn.engine.deadline import Deadline
from mofn.engine.inference.forward import fast
from mofn.engine.inference.forward.cutset import parts_of
from mofn.engine.inference.forward.mixing import MixedPropagation
from mofn.engine.inference.forward.plan import Plan, planner
from mofn.engine.inference.forward.propagation import check_dln, dln_inputs
from mofn.engine.inference.options import PROPAGATING, Options
from mofn.engine.inference.response import Numbers, is_fraction, tied_nodes
from mofn.engine.inference.result import Inference, by_key
from mofn.engine.numeric import Array, Flags, Indices
from mofn.kb.base import KnowledgeBase, checked_base, once_per_base
from mofn.kb.circuit import circuit_of
from mofn.kb.decisions import chosen
from mofn.kb.errors import LimitError, MofnError, MofnWarning
from mofn.kb.formula import Formula

if TYPE_CHECKING:
    from sympy import Symbol

    Atoms: TypeAlias = str | Symbol | Iterable[str | Symbol]
_EXACT = ("exact", "best")
_CHEAP = Options("exact", time_limit=2.0, memory_limit=32.0)
_CHEAP_NODES = 3000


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
            and else `sample`. `auto` is exact where that is cheap, and `layered` elsewhere; with
            constraints or evidence on a derived atom it is `best`.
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
    kb = options.reading(kb)
    result = warned(Router(kb, keys, options).answer(read_evidence(kb, evidence)))
    if atoms is None or (asked := asked_keys(kb, atoms)) == keys:
        return result
    errors = result.stderr  # that of a sum is at most the sum of its terms'
    errors = errors and {key: sum(errors[term] for term in kb.keys_for(key)) for key in asked}
    return replace(result, _confidences={key: result[key] for key in asked}, stderr=errors)


def asked_keys(kb: KnowledgeBase, atoms: Atoms) -> tuple[str, ...]:
    """As `resolve_atoms`, but a comparison such as `rating>=fair` is not spread over its values."""
    names = (resolve(kb, name) for name in one_or_several(atoms))
    each = (kb.keys_for(name) if name in kb.variables else [name] for name in names)
    return tuple(dict.fromkeys(key for keys in each for key in keys))


@once_per_base
def _comparisons(kb: KnowledgeBase) -> dict[str, tuple[str, ...]]:
    return {key: kb.keys_for(key) for own in kb.variables.values() for key in own.comparisons}


def warned(result: Inference) -> Inference:
    if not result.converged:
        warnings.warn(f"Sampling {result.note}.", MofnWarning, stacklevel=3)
    return result


def choices(kb: KnowledgeBase, name: str, confidences: Array) -> Indices:
    """The index of each row's decision, from the confidences (atoms, rows) of an output or head."""
    return chosen(kb, name, confidences if name in kb.variables else confidences[0])


class Forward(NamedTuple):
    """What forward passes found: `confidences` (nodes, rows), and the rest as in `Inference`."""

    confidences: Array
    method: str
    note: str | None
    scores: dict[int, Array]


class Router:
    """Works out some atoms, given by their keys, or formulas, under any evidence.

    A forward pass serves where the method accepts it. Anything else is left to `conditioning`.
    """

    def __init__(
        self, kb: KnowledgeBase, targets: Iterable[str | Formula], options: Options
    ) -> None:
        self.kb, self.options, self.circuit = kb, options, circuit_of(kb)
        self.keys: list[str] = []
        self.nodes: list[int] = []
        for target in targets:
            if isinstance(target, str):
                node = self.circuit.nodes[target]
            else:
                self.circuit, node = self.circuit.with_formula(target)
            self.keys.append(target if isinstance(target, str) else kb.spell(target))
            self.nodes.append(node)
        self.forward_method = options.method if options.method in PROPAGATING else "layered"

    @cached_property
    def plan(self) -> Plan:
        is_own = self.circuit is circuit_of(self.kb) and self.options.method != "dln"
        plan = planner(self.kb)(tuple(self.nodes)) if is_own else Plan(self.circuit, self.nodes)
        if self.options.method == "dln":
            check_dln(plan)
        return plan

    def runs_forward(self, has_conditions: bool) -> bool:
        """Whether to try a forward pass, which cannot honour constraints or conditions."""
        looks_back = has_conditions or bool(self.kb.constraints)
        if looks_back and self.options.method in PROPAGATING:
            raise MofnError(
                f"{self.options.method} only runs forward from the inputs, so it cannot honour "
                "prefer, require or evidence on a derived atom. Use the auto, exact or sample "
                "method."
            )
        return not looks_back and self.options.method != "sample"

    def forward(
        self, inputs: Numbers, check_time: Callable[[], object] = lambda: None, table_rows: int = 0
    ) -> Forward | None:
        """The answers for inputs (input nodes, rows); None if the method needs better ones.

        If they are a part of a table, `table_rows` is its length.
        """
        method, hard, mixture = self.options.method, self.options.hard, mixture_of(self.kb)

        def run(plan: Plan, inputs: Numbers, weights: Array | None = None) -> MixedPropagation:
            kind = MixedPropagation
            if table_rows:
                kind = fast.propagation_for(plan, mixture, inputs, table_rows)
            return kind(plan, mixture, inputs, self.forward_method, hard, check_time, weights)

        # For a single row, the junction tree is sooner done than a cutset.
        may_cut = method == "auto" or (method in _EXACT and inputs.shape[1] > 1)
        if may_cut and self.plan.can_share and self.circuit is circuit_of(self.kb):
            found = self._by_cutsets(inputs, run)
        else:
            done = run(self.plan, inputs)
            found = Forward(done.confidences, self.forward_method, done.note, done.scores)
        if method in _EXACT and found.note:
            return None
        return found._replace(method="exact") if method == "exact" else found

    def confidences(self, inputs: Numbers, table_rows: int = 0) -> Array:
        """What `forward` finds, for a method that takes any pass."""
        found = self.forward(inputs, table_rows=table_rows)
        assert found
        return found.confidences

    def _by_cutsets(self, inputs: Numbers, run: Callable[..., MixedPropagation]) -> Forward:
        """Exact for each node and row whose cutset is cheap, and `layered` for the rest."""
        parts = parts_of(self.kb)(tuple(self.nodes), self.options.hard)
        # These three have the shape (parts, rows).
        settings = np.reshape([p.cutset.settings(inputs) for p in parts], (-1, inputs.shape[1]))
        is_dear = settings > np.reshape([part.cutset.limit for part in parts], (-1, 1))
        is_cut = (settings > 1) & ~is_dear
        has_other_nodes = sum(len(part.nodes) for part in parts) < len(self.nodes)
        is_plain = ~is_cut.all(axis=0) | has_other_nodes  # the rows that need a plain pass too
        confidences, note = np.empty((len(self.nodes), inputs.shape[1])), None
        if is_plain.any():
            plain = slice(None) if is_plain.all() else is_plain
            done = run(self.plan, inputs[:, plain])
            confidences[:, plain] = done.confidences
            note = done.note if is_dear.any() or self.plan.is_wide else None
        for part, counts, is_own in zip(parts, settings, is_cut, strict=True):
            if (rows := np.flatnonzero(is_own)).size:
                own = inputs[:, rows].astype(float)
                found = part.confidences(mixture_of(self.kb), own, counts[rows], run)
                confidences[np.ix_(np.array(part.places), rows)] = found
        return Forward(confidences, "exact" if is_cut.any() and not note else "layered", note, {})

    def answer(self, evidence: Evidence, deadline: Deadline | None = None) -> Inference:
        """The answer for one row."""
        inputs, method = evidence.confidences, self.options.method
        runs_forward = self.runs_forward(bool(evidence.conditions))
        self.check_profiles(inputs[:, None])
        if method == "dln":
            inputs = dln_inputs(self.circuit, evidence.given, inputs)
        if not runs_forward or (run := self.forward(inputs[:, None])) is None:
            return self.condition(evidence, deadline)
        ruled = zip(self.keys, self.nodes, strict=True)
        scores = {key: float(run.scores[node][0]) for key, node in ruled if node in run.scores}
        return self._result(
            evidence,
            run.confidences[:, 0],
            run.method,
            run.note,
            scores=scores if method == "dln" else None,
            _try_exact=partial(self._try_exact, evidence),
        )

    def condition(
        self, evidence: Evidence, deadline: Deadline | None = None, options: Options | None = None
    ) -> Inference:
        """The answer for one row, exact where that fits and else sampled."""
        from mofn.engine.inference.conditioning import conditioned  # slow to load

        options = options or self.options
        deadline = deadline or Deadline(options.time_limit)
        found = conditioned(self.kb, self.circuit, self.nodes, evidence, options, deadline)
        if isinstance(found, np.ndarray):
            return self._result(evidence, found, "exact", None)
        sampled = {"stderr": by_key(self.keys, found.stderr), "converged": found.converged}
        return self._result(evidence, found.marginals, "sample", found.note, **sampled)

    def _result(
        self, evidence: Evidence, confidences: Array, method: str, note: str | None, **more: Any
    ) -> Inference:
        more |= {"_terms": _comparisons(self.kb), "_assumed": partial(self.assumed, evidence)}
        found = by_key(self.keys, confidences)
        return Inference(found, method, note is None, self.options.hard, note=note, **more)

    def check_profiles(self, inputs: Numbers) -> None:
        """Refuse rows that no profile allows, even if the answer does not need the profiles."""
        if (mixture := mixture_of(self.kb)).widest_ratio == np.inf:
            mixture.posterior(inputs.astype(np.float64))

    def assumptions(self, given: Array, inputs: Numbers, conditions: Iterable[int] = ()) -> Flags:
        """The input nodes (row) that the answer rests on, though nobody gave their probability.

        It rests on what can be reached from it through uncertain nodes, and on what constraints
        and conditions tie to those.
        """
        circuit = self.circuit
        tied = tied_nodes(circuit, conditions)
        # The priors of the inputs are no answer, unless they were asked for by name.
        is_all = len(self.nodes) == len(circuit.nodes) > circuit.input_size
        asked = self.nodes[circuit.input_size :] if is_all else self.nodes
        below = Router(self.kb, (), Options(hard=self.options.hard))
        below.circuit, below.nodes = circuit, circuit.cone([*asked, *tied])
        is_open = np.zeros((circuit.size, inputs.shape[1]), bool)
        is_open[below.nodes] = is_fraction(below.confidences(inputs))

        def reached(nodes: list[int]) -> Flags:
            found = np.zeros_like(is_open)
            found[nodes] = is_open[nodes]
            for gate in filter(None, map(circuit.gates.get, reversed(below.nodes))):
                group = circuit.group_of.get(gate.node)
                is_needed = found[group.nodes].any(axis=0) if group else found[gate.node]
                found[gate.sources] |= is_needed & is_open[gate.sources]
            return found

        own, through_ties = reached([n for n in asked if n not in tied]), reached(tied)
        own |= through_ties & (own & through_ties).any(axis=0)
        names = [group.variable.name for group in circuit.inputs for _ in group.nodes]
        lacks_prior = np.isin(names, self.kb.inputs_without_prior)[:, None]
        return np.asarray(own[: circuit.input_size] & np.isnan(given) & lacks_prior)

    def assumed(self, evidence: Evidence) -> tuple[str, ...]:
        """The names of the inputs behind one row's `assumptions`."""
        if not self.kb.inputs_without_prior or self.options.method == "dln":
            return ()
        given, inputs = evidence.given[:, None], evidence.confidences[:, None]
        nodes = np.flatnonzero(self.assumptions(given, inputs, evidence.conditions)).tolist()
        return tuple(dict.fromkeys(self.circuit.group_of[node].variable.name for node in nodes))

    def _try_exact(self, evidence: Evidence) -> bool:
        """Find out by trying. Tables grow so fast that a hard query soon passes a small memory."""
        if len(self.plan.gates) + len(self.plan.inputs) > _CHEAP_NODES:
            return False
        try:
            return self.condition(evidence, options=replace(_CHEAP, hard=self.options.hard)).exact
        except LimitError:
            return False
