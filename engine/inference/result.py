"""What inference returns."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

from mofn.engine.data.names import Names
from mofn.engine.numeric import Array
from mofn.kb.display import confidences_html
from mofn.kb.errors import MofnError, listed, quoted, suggestion


class _NoSuchAtomError(MofnError, KeyError):
    __str__ = MofnError.__str__


def by_key(keys: Iterable[str], numbers: Array) -> dict[str, float]:
    return dict(zip(keys, numbers.tolist(), strict=True))


def how_obtained(method: str, note: str | None) -> str:
    if note is not None:
        return f"{method}, approximate: {note}"
    return method if method.startswith("exact") else f"{method}, exact"


@dataclass(frozen=True, eq=False, repr=False)
class Inference(Mapping[str, float]):
    """The confidence of each atom, by its key or its Symbol, and how it was obtained.

    A comparison of ordered values, such as `rating>=fair`, can be looked up too.

    Attributes:
        method: the method that ran; never `auto`.
        exact: whether the confidences are the base's true probabilities.
        hard: whether the rules were read as logic.
        note: if they are not, why.
        stderr: after `sample`, the standard error of each confidence; else None.
        converged: False if `sample` stopped short of its precision, or cannot vouch for it.
        scores: after `dln`, the raw score of each head; else None.
        assumed: the unknown inputs on which the answer rests, and for which the base states no
            prior. Their states count as equally likely.
        exact_is_cheap: whether the result is exact, or comes from a forward pass where
            `method="best"` would be exact within two seconds. The first look finds out by trying.
    """

    _confidences: dict[str, float]
    method: str
    exact: bool
    hard: bool
    _: KW_ONLY
    note: str | None = None
    stderr: dict[str, float] | None = None
    converged: bool = True
    scores: dict[str, float] | None = None
    _terms: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of each comparison
    _try_exact: Callable[[], bool] = bool
    _assumed: Callable[[], tuple[str, ...]] = tuple

    @cached_property
    def assumed(self) -> tuple[str, ...]:
        is_certain = self.exact and all(p in (0, 1) for p in self._confidences.values())
        return () if is_certain else self._assumed()

    @cached_property
    def exact_is_cheap(self) -> bool:
        return self.exact or self._try_exact()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no base, so it cannot find out later."""
        return vars(self) | {"assumed": self.assumed, "_assumed": tuple, "_try_exact": bool}

    def __getitem__(self, atom: Any) -> float:
        key, own = str(atom), self._confidences
        if key in own:
            return own[key]
        summable = [name for name, terms in self._terms.items() if own.keys() >= set(terms)]
        if (found := Names([*own, *summable]).find(key)) is None:
            raise _NoSuchAtomError(f"The result has no atom {quoted(key)}.{suggestion(key, own)}")
        return own[found] if found in own else min(1.0, sum(own[t] for t in self._terms[found]))

    def __contains__(self, atom: object) -> bool:
        return str(atom) in self._confidences

    def __iter__(self) -> Iterator[str]:
        return iter(self._confidences)

    def __len__(self) -> int:
        return len(self._confidences)

    @property
    def summary(self) -> str:
        """How the numbers were obtained, in a few words: `layered, exact`."""
        return how_obtained(self.method + ", read hard" * self.hard, self.note)

    @property
    def _caption(self) -> str:
        return self.summary + f"; priors assumed for {listed(self.assumed)}" * bool(self.assumed)

    def __repr__(self) -> str:
        last = list(self._confidences.items())[-10:]
        pairs = ["..."] * (len(last) < len(self)) + [f"{key!r}: {p:.6g}" for key, p in last]
        return f"<Inference {{{', '.join(pairs)}}} ({self._caption})>"

    def _repr_html_(self) -> str:
        return confidences_html(self._caption, self._confidences, self.stderr)
