"""A query that needs more than a forward pass: exact where that fits, and else sampled."""

from __future__ import annotations

from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property

from mofn.engine.data.evidence import Evidence
from mofn.engine.data.priors import mixture_of
from mofn.engine.deadline import TIME_LIMIT, Deadline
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


@dataclass
class Conditioning:
    """One query; `run` answers it."""

    kb: KnowledgeBase
    circuit: Circuit
    nodes: list[int]
    evidence: Evidence
    options: Options

    def run(self, keys: list[str], deadline: Deadline) -> Inference:
        try:
            if (marginals := self._exact(deadline)) is not None:
                return Inference(by_key(keys, marginals), "exact", True, self.options.hard)
            marginals, stderr, converged, note = self._sample(deadline)
        except ContradictionError:
            raise self._clash() or ImpossibleEvidenceError(
                "The evidence is impossible: no world agrees with it, "
                "the rules and the constraints."
            ) from None
        found = Inference(by_key(keys, marginals), "sample", False, self.options.hard, note=note)
        return replace(found, stderr=by_key(keys, stderr), converged=converged)

    def _exact(self, deadline: Deadline) -> Array | None:
        """By the first backend that applies; None if the query is left to sampling."""
        method = self.options.method
        backends = (self._by_worlds, self._by_machine, self._by_junction_tree)
        with nullcontext() if method == "exact" else suppress(LimitError):
            # Unless exact was asked for, sampling must be left time to take over.
            deadline = deadline if method == "exact" else Deadline(deadline.left() / 2)
            budget = Budget(deadline, self.options.memory_limit)
            for backend in () if method == "sample" else backends:
                budget.check()
                if (marginals := backend(budget)) is not None:
                    return marginals
        return None

    def _by_worlds(self, _: Budget) -> Array | None:
        worlds = worlds_of(self.kb)(self.options.hard)
        is_listed = self.circuit is circuit_of(self.kb)
        return worlds.marginals(self.evidence, self.nodes) if worlds and is_listed else None

    def _by_machine(self, budget: Budget) -> Array | None:
        return self._machine.enumerate(budget) if self._machine else None

    def _by_junction_tree(self, budget: Budget) -> Array:
        marginals, saw_everything = exact_marginals(self._residual, self.nodes, budget)
        if not saw_everything and (clash := self._clash()):
            raise clash
        return marginals

    def _sample(self, deadline: Deadline) -> Estimate:
        from mofn.engine.inference.sampling.estimates import sample_marginals  # loads SciPy

        if self._machine:
            return self._machine.sample(self.options, deadline)
        return sample_marginals(self._residual, self.nodes, self.options, deadline, self._clash)

    @cached_property
    def _residual(self) -> Residual:
        mixture, hard = mixture_of(self.kb), self.options.hard
        return Residual(self.circuit, mixture, self.evidence, self.nodes, hard)

    @cached_property
    def _machine(self) -> Machine | None:
        if not self.circuit.preferences or self.evidence.conditions:
            return None
        energy, hard = energy_of(self.kb), self.options.hard
        return energy and Machine(energy, self.circuit, self.evidence, self.nodes, hard)

    def _clash(self) -> ImpossibleEvidenceError | None:
        from mofn.engine.solver.clash import impossible  # the solvers are slow to load

        seconds = min(TIME_LIMIT, self.options.time_limit)
        return impossible(self.kb, self.evidence, hard=self.options.hard, time_limit=seconds)
