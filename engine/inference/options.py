"""The choices that all of inference shares."""

from dataclasses import dataclass

from mofn.engine.deadline import Deadline
from mofn.kb.base import KnowledgeBase, checked_base
from mofn.kb.decisions import decided
from mofn.kb.errors import (
    LimitError,
    MofnError,
    check_positive,
    check_whole,
    listed,
    quoted,
    suggestion,
)

PROPAGATING = ("layered", "mean-field", "dln")
METHODS = ("auto", *PROPAGATING, "exact", "sample", "best")

_ADVICE = "Use the sample or layered method, ask for fewer atoms, or raise the limit."


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `infer`, checked."""

    method: str = "auto"
    hard: bool = False
    seed: int = 0
    precision: float = 0.005
    time_limit: float = 30.0
    memory_limit: float = 512.0

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise MofnError(
                f"There is no method {quoted(self.method)}; the methods are {listed(METHODS)}."
                + suggestion(str(self.method), METHODS)
            )
        if self.hard not in (True, False):
            raise MofnError(f"hard must be True or False, not {quoted(self.hard)}.")
        object.__setattr__(self, "hard", bool(self.hard))
        check_whole(self.seed, "seed", 0)
        for name in ("precision", "time_limit", "memory_limit"):
            check_positive(getattr(self, name), name)

    def reading(self, kb: KnowledgeBase) -> KnowledgeBase:
        """The base to run: read hard, one whose rules obey its `decide` statements."""
        return decided(kb) if self.hard else checked_base(kb)


@dataclass(frozen=True)
class Budget:
    """What exact inference may still use: until `deadline`, and `mebibytes` less `held` bytes."""

    deadline: Deadline
    mebibytes: float
    held: int = 0

    def allows(self, size: float = 0, seconds: float = 0) -> bool:
        return self.held + size <= self.mebibytes * 2**20 and self.deadline.allows(seconds)

    def check(self, size: float = 0, seconds: float = 0) -> None:
        """Raise LimitError unless there are this many more bytes and seconds."""
        if self.held + size > self.mebibytes * 2**20:
            raise LimitError(f"Exact inference needs more than {self.mebibytes:g} MiB. {_ADVICE}")
        if not self.allows(size, seconds):
            raise LimitError(f"Exact inference ran out of time. {_ADVICE}")
