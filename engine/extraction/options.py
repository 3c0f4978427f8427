"""The options that `extract` and `learn` share."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from mofn.engine.data.controls import allowed_signs
from mofn.engine.data.encoder import Encoder
from mofn.engine.data.profiles import check_profile_count
from mofn.engine.extraction.assembly import ProfileCount
from mofn.engine.fitting.config import FROM_A_MODEL, FitConfig
from mofn.engine.fitting.heads import Heads
from mofn.engine.fitting.objective import Objective
from mofn.kb.errors import MofnError, check_whole, listed, quoted, suggestion

METHODS = ("fit", "conjunctive", "m-of-n")


@dataclass(frozen=True)
class FitOptions:
    """The keywords of `extract` with these names, checked."""

    method: str = "fit"
    max_literals: int | None = None
    max_rule_literals: int | None = None
    max_weight: int = 3
    positive: object = None
    increasing: object = ()
    decreasing: object = ()
    profiles: ProfileCount = "auto"
    seed: int = 0
    progress: bool = False

    @classmethod
    def among(cls, keywords: Mapping[str, Any]) -> Self:
        return cls(**{field.name: keywords[field.name] for field in fields(cls)})

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            advice = f"use one of {listed(METHODS)}.{suggestion(str(self.method), METHODS)}"
            raise MofnError(f"There is no method {quoted(self.method)}; {advice}")
        for name in ("max_weight", *self.given("max_literals", "max_rule_literals")):
            check_whole(getattr(self, name), name, 1)
        check_whole(self.seed, "seed", 0)
        check_profile_count(self.profiles)
        if self.method == "fit":
            return
        if self.given("max_literals", "max_rule_literals"):
            raise MofnError(
                f"The {self.method} method keeps every large weight, so it takes no limit on "
                "literals. Use the fit method for that."
            )
        self.refuse(f"the {self.method} method", "positive", "increasing", "decreasing")

    def given(self, *names: str) -> list[str]:
        """Those of these options that differ from their defaults."""

        def differs(value: object, default: object) -> bool:
            if isinstance(value, list | tuple):
                return bool(value)
            return value != default if isinstance(value, str | int) else value is not None

        return [name for name in names if differs(getattr(self, name), getattr(FitOptions, name))]

    def refuse(self, what: str, *names: str) -> None:
        """Raise an error if one of these options was given."""
        if given := self.given(*names):
            raise MofnError(f"{given[0]} does not apply to {what}; leave it out.")

    def limits(self, encoder: Encoder, heads: Heads, config: FitConfig = FROM_A_MODEL) -> Objective:
        """What the fit is to minimise under these options."""
        if heads.compete:
            self.refuse("more than two classes, which have no order", "increasing", "decreasing")
        return Objective(
            encoder,
            config,
            allowed_signs(encoder, self.increasing, self.decreasing),
            max_literals=self.max_literals or math.inf,
            max_rule_literals=self.max_rule_literals or math.inf,
            max_weight=self.max_weight,
            compete=heads.compete,
            ordered=heads.ordered,
        )
