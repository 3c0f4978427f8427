"""A query that needs more than a forward pass: exact where that fits, and else sampled."""

from contextlib import suppress
from functools import cache, partial

from mofn.engine.data.evidence import Evidence
from mofn.engine.data.priors import mixture_of
from mofn.engine.deadline import TIME_LIMIT, Deadline
from mofn.engine.inference.boltzmann import Machine, energy_of
from mofn.engine.inference.exact.marginals import exact_marginals
from mofn.engine.inference.exact.worlds import worlds_of
from mofn.engine.inference.options import Budget, Options
from mofn.engine.inference.residual import ContradictionError, Residual
from mofn.engine.inference.sampling.islands import Estimate
from mofn.engine.numeric import Array
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Circuit, circuit_of
from mofn.kb.errors import ImpossibleEvidenceError, LimitError

_NO_WORLD = "The evidence is impossible: no world agrees with it, the rules and the constraints."


def conditioned(
    kb: KnowledgeBase,
    circuit: Circuit,
    nodes: list[int],
    evidence: Evidence,
    options: Options,
    deadline: Deadline,
) -> Array | Estimate:
    """The true probability of each node, or failing that an estimate."""
    hard = options.hard
    residual = cache(partial(Residual, circuit, mixture_of(kb), evidence, nodes, hard))
    energy = energy_of(kb) if circuit.preferences and not evidence.conditions else None
    machine = energy and Machine(energy, circuit, evidence, nodes, hard)

    def find_clash() -> ImpossibleEvidenceError | None:
        from mofn.engine.solver.clash import impossible  # the solvers are slow to load

        return impossible(kb, evidence, hard=hard, time_limit=min(TIME_LIMIT, options.time_limit))

    def exact(budget: Budget) -> Array:
        budget.check()
        if circuit is circuit_of(kb) and (worlds := worlds_of(kb)(hard)):
            return worlds.marginals(evidence, nodes)
        if machine and (marginals := machine.enumerate(budget)) is not None:
            return marginals
        marginals, saw_everything = exact_marginals(residual(), nodes, budget)
        if not saw_everything and (clash := find_clash()):
            raise clash
        return marginals

    try:
        if options.method == "exact":
            return exact(Budget(deadline, options.memory_limit))
        if options.method != "sample":
            with suppress(LimitError):  # half of the time is kept for sampling
                return exact(Budget(Deadline(deadline.left() / 2), options.memory_limit))
        if machine:
            return machine.sample(options, deadline)
        from mofn.engine.inference.sampling.estimates import sample_marginals  # loads SciPy

        return sample_marginals(residual(), nodes, options, deadline, find_clash)
    except ContradictionError:
        raise find_clash() or ImpossibleEvidenceError(_NO_WORLD) from None
