"""A query that needs more than a forward pass: exact where that fits, and else sampled."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from mofn.engine.data.evidence import Evidence
from mofn.engine.data.priors import mixture_of
from mofn.engine.inference.boltzmann import Machine, energy_of
from mofn.engine.inference.exact.marginals import exact_marginals
from mofn.engine.inference.exact.worlds import worlds_of
from mofn.engine.inference.options import Budget, Options
from mofn.engine.inference.residual import ContradictionError, Residual
from mofn.engine.inference.result import Inference, by_key
from mofn.engine.inference.sampling.islands import Estimate
from mofn.engine.numeric import Array
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Circuit, circuit_of
from mofn.kb.errors import ImpossibleEvidenceError, LimitError

_CHEAP = Options("exact", time_limit=2.0, memory_limit=32.0)
_CHEAP_NODES = 3000


class Conditioning:
    """One query; `run` answers it."""

    def __init__(
        self,
        kb: KnowledgeBase,
        circuit: Circuit,
        nodes: Mapping[str, int],
        evidence: Evidence,
        options: Options,
    ) -> None:
        self._kb, self._circuit, self._evidence, self._options = kb, circuit, evidence, options
        self._keys, self._nodes = nodes.keys(), list(nodes.values())

    def run(self) -> Inference:
        try:
            return self._run()
        except ContradictionError:
            raise self._clash() or ImpossibleEvidenceError(
                "The evidence is impossible: no world agrees with it, "
                "the rules and the constraints."
            ) from None

    def _run(self) -> Inference:
        options, deadline = self._options, self._options.deadline()
        if options.method != "sample":
            # Unless exact was asked for, sampling must be left time to take over.
            seconds = options.time_limit / (1 if options.method == "exact" else 2)
            try:
                marginals = self._exact(Budget(time.monotonic() + seconds, options.memory_limit))
                return Inference(by_key(self._keys, marginals), "exact", True, options.hard)
            except LimitError:
                if options.method == "exact":
                    raise
        estimate = self._sample(deadline)
        return Inference(
            by_key(self._keys, estimate.marginals),
            "sample",
            False,
            options.hard,
            note=estimate.note,
            stderr=by_key(self._keys, estimate.stderr),
            converged=estimate.converged,
        )

    @cached_property
    def _residual(self) -> Residual:
        mixture, hard = mixture_of(self._kb), self._options.hard
        return Residual(self._circuit, mixture, self._evidence, self._nodes, hard)

    @cached_property
    def _machine(self) -> Machine | None:
        if not self._circuit.preferences or self._evidence.conditions:
            return None
        energy, hard = energy_of(self._kb), self._options.hard
        return energy and Machine(energy, self._circuit, self._evidence, self._nodes, hard)

    def _exact(self, budget: Budget) -> Array:
        budget.check()
        if self._circuit is circuit_of(self._kb) and (
            worlds := worlds_of(self._kb)(self._options.hard)
        ):
            return worlds.marginals(self._evidence, self._nodes)
        if machine := self._machine:
            if machine.is_dense:
                budget.check(seconds=machine.seconds_to_enumerate)
            fits = budget.allows(seconds=machine.seconds_to_enumerate)
            if fits and (found := machine.enumerate(budget)) is not None:
                return found
        marginals, saw_everything = exact_marginals(self._residual, self._nodes, budget)
        if not saw_everything and (clash := self._clash()):
            raise clash
        return marginals

    def _sample(self, deadline: float) -> Estimate:
        if self._machine:
            return self._machine.sample(self._options, deadline)
        from mofn.engine.inference.sampling.estimates import (
            sample_marginals,  # SciPy is slow to load
        )

        return sample_marginals(self._residual, self._nodes, self._options, deadline, self._clash)

    def _clash(self) -> ImpossibleEvidenceError | None:
        from mofn.engine.solver.clash import impossible  # the solvers are slow to load

        seconds = min(10.0, self._options.time_limit)
        return impossible(self._kb, self._evidence, hard=self._options.hard, time_limit=seconds)


def is_exact_cheap(
    kb: KnowledgeBase, circuit: Circuit, nodes: Mapping[str, int], evidence: Evidence, hard: bool
) -> bool:
    """Find out by trying. Tables grow so fast that a hard query soon passes a small memory."""
    if len(circuit.cone(nodes.values())) > _CHEAP_NODES:
        return False
    try:
        Conditioning(kb, circuit, nodes, evidence, replace(_CHEAP, hard=hard)).run()
    except LimitError:
        return False
    return True
