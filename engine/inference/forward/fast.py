"""When to use the compiled kernel of the extra `fast`, and on how many threads.

numba takes half a second to load, so it waits until a process has enough work for it.
"""

import os
from contextlib import suppress
from functools import cache

import numpy as np

from mofn.engine.data.priors import Mixture
from mofn.engine.inference.forward.mixing import MixedPropagation
from mofn.engine.inference.forward.plan import Plan
from mofn.engine.inference.response import Numbers, is_fraction
from mofn.kb.errors import MofnError, quoted

_work = 0.0  # about how many seconds NumPy's inner loops have taken in this process


def propagation_for(
    plan: Plan, mixture: Mixture, inputs: Numbers, rows: int
) -> type[MixedPropagation]:
    """The class for these inputs, which are a chunk of a job with that many rows."""
    global _work
    if plan.is_wide:
        return MixedPropagation
    if _work < (enough := _enough_work()):
        seconds = _seconds_a_row(plan, mixture, inputs)
        _work = enough if _work + rows * seconds >= enough else _work + inputs.shape[1] * seconds
    return _compiled() if is_on() else MixedPropagation


def is_on() -> bool:
    return _work >= _enough_work() and _compiled() is not MixedPropagation


def threads() -> int:
    """One for each core while the kernel is on, unless the usual variables ask for fewer."""
    if not is_on():
        return 1
    import numba

    cores: int = numba.config.NUMBA_NUM_THREADS
    with suppress(KeyError, ValueError):
        return max(1, min(cores, int(os.environ["OMP_NUM_THREADS"])))
    return cores


def _enough_work() -> float:
    text = os.environ.get("MOFN_FAST_AFTER") or "0.03"
    try:
        return float(text)
    except ValueError:
        raise MofnError(f"MOFN_FAST_AFTER must be in seconds, not {quoted(text)}.") from None


def _seconds_a_row(plan: Plan, mixture: Mixture, inputs: Numbers) -> float:
    if inputs.dtype == np.uint8:
        return sum(len(batch.ragged.rows) for batch in plan.batches) * 1e-10
    once = sum(batch.cost for batch in plan.batches) * 5e-10
    if not mixture.alike:
        return once
    has_gaps = is_fraction(inputs[plan.inputs]).any(axis=0)
    return once + float(has_gaps.mean()) * len(mixture) * (once + len(inputs) * 3e-8)


@cache
def _compiled() -> type[MixedPropagation]:
    try:
        import numba
    except ImportError:
        return MixedPropagation
    if numba.config.DISABLE_JIT:
        return MixedPropagation
    from mofn.engine.inference.forward.compiled import CompiledMixing

    return CompiledMixing
