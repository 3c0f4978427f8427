"""Profiles: the statement that lets inputs depend on each other, as in a latent class model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from mofn.kb.errors import MofnError, finite, quoted
from mofn.kb.protocol import Parts, Statement, Vocabulary
from mofn.kb.spelling import braced, spell_key, spell_name, spell_number
from mofn.kb.variables import checked_prior

_LONGEST_PIECE = 92  # an input that fits on an indented line is kept on one


@dataclass(frozen=True, init=False, repr=False)
class Profile(Statement, kind="profile"):
    """One kind of row. Exactly one profile of a base holds, and within it inputs are independent.

    Args:
        weight: the probability that this profile holds. A base's weights add up to 1.
        priors: the probability of input atoms within it, by key: `fever`, `season=winter`,
            `age>=45`, `income=?`. An input that is left out keeps its declared prior, and the
            states left out of an input share what remains in the declared proportions.

    Example:
        >>> import mofn
        >>> ill, well = Profile(0.25, {"fever": 0.9, "cough": 0.9}), Profile(0.75, {})
        >>> kb = mofn.KnowledgeBase([mofn.YesNo("fever", 0.1), mofn.YesNo("cough", 0.1), ill, well])
        >>> kb.profiles[0]
        <Profile 0.25 {fever: 0.9, cough: 0.9}>
    """

    keyword, template = "profile", "profile {number} {body}"
    json_fields: ClassVar = {"weight": object, "priors": dict}
    format = 2

    weight: float
    _priors: dict[str, float] = field(hash=False)
    comment: str | None = field(compare=False)

    def __init__(
        self, weight: float, priors: Mapping[str, float], *, comment: str | None = None
    ) -> None:
        weight = finite(weight, "The weight of a profile")
        if not 0 <= weight <= 1:
            raise MofnError(f"The weight of a profile must lie between 0 and 1, not {weight:g}.")
        if not hasattr(priors, "items"):
            raise MofnError(f"A profile needs a dict of atoms to priors, not {quoted(priors)}.")
        checked = ((str(key), checked_prior(prior, key)) for key, prior in priors.items())
        stated = {key: prior for key, prior in checked if prior is not None}
        vars(self).update(weight=weight, _priors=stated, comment=comment)

    @property
    def priors(self) -> dict[str, float]:
        """The priors that it lists, by the atom's key."""
        return dict(self._priors)

    @property
    def atoms(self) -> tuple[str, ...]:
        return tuple(self._priors)

    def parts(self, base: Vocabulary) -> Parts:
        entries = []  # with a line break wherever a long one may be split
        for variable in dict.fromkeys(map(base.variable_of, self._priors)):
            listing = "\n".join(variable.listing(self._priors))
            entry = spell_name(variable.name) + " " * listing[:1].isalpha() + listing
            entries.append(entry.replace("\n", " ") if len(entry) < _LONGEST_PIECE else entry)
        return Parts(body="\n".join(braced(entries)).split("\n"), number=spell_number(self.weight))

    def __repr__(self) -> str:
        pairs = (f"{spell_key(key)}: {spell_number(p)}" for key, p in self._priors.items())
        return f"<Profile {spell_number(self.weight)} {{{', '.join(pairs)}}}>"
