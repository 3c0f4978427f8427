"""The members that a rule may count, and a beam search for those that would help most."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from mofn.engine.fitting.dataset import Dataset
from mofn.engine.numeric import Flags, Floats, Indices

LONGEST = 8  # literals in a member
_DEPTH, _WIDTH = 4, 3  # of each head's beam
_AT_ONCE = 128  # members that one matrix product extends


class Member(NamedTuple):
    """Holds where at least `m` of its literals do: one literal, a conjunction, or M of N.

    The literal 2a is the atom a, and 2a + 1 is its negation.
    """

    m: int
    literals: tuple[int, ...]

    def __invert__(self) -> Member:
        return Member(len(self.literals) - self.m + 1, tuple(own ^ 1 for own in self.literals))

    def canonical(self) -> Member:
        """This or its negation, which a score can use just as well: the one that starts plain."""
        member = Member(self.m, tuple(sorted(self.literals)))
        return ~member if member.literals[0] & 1 else member

    def without(self, place: int) -> tuple[Member, Member]:
        """What is left if the literal at this place fails, and if it holds."""
        rest = self.literals[:place] + self.literals[place + 1 :]
        return Member(self.m, rest), Member(self.m - 1, rest)


ALWAYS = Member(0, ())


class Term(NamedTuple):
    """A member of one head's score."""

    head: int
    member: Member


class Values(dict[Member, Floats]):
    """The chance that a member holds on each row, which is 0 or 1 unless the row has gaps."""

    def __init__(self, atoms: Floats) -> None:
        self.atoms = atoms
        self._constants = np.repeat(np.array([[0], [1]], np.float32), atoms.shape[1], axis=1)

    def __missing__(self, member: Member) -> Floats:
        if not 0 < member.m <= len(member.literals):
            return np.asarray(self._constants[int(member.m <= 0)])
        atom, negated = divmod(member.literals[-1], 2)
        without = member.without(len(member.literals) - 1)
        off, on = self[without[negated]], self[without[1 - negated]]
        return self.setdefault(member, off + (on - off) * self.atoms[atom])

    def of(self, members: Iterable[Member]) -> Floats:
        """Of shape (members, rows)."""
        return np.array([self[m] for m in members], np.float32).reshape(-1, self.atoms.shape[1])

    def shortest(self, member: Member) -> Member:
        """The member without the literals that decide nothing on these rows."""
        for place in range(len(member.literals)) if len(member.literals) > 1 else ():
            for shorter in member.without(place):
                if np.abs(self[shorter] - self[member]).max() < 0.5:
                    return self.shortest(shorter.canonical())
        return member


def with_members(data: Dataset, members: Sequence[Member]) -> Dataset:
    """The rows with these members as further atoms."""
    return replace(data, atoms=np.vstack([data.atoms, Values(data.atoms).of(members)]))


def directions(member: Member, signs: Flags) -> tuple[bool, bool]:
    """Whether a member may raise a score, and lower it. `signs` says that of each atom."""
    up, down = (all(signs[side ^ own & 1, own >> 1] for own in member.literals) for side in (0, 1))
    return up, down


class _Stem(NamedTuple):
    """A term that is to gain a literal, and the loss's slope by its head's score on each row."""

    term: Term
    slopes: Floats


@dataclass(frozen=True)
class Scout:
    """Finds terms by what a Newton step on each alone would save: slope^2 / curvature.

    Attributes:
        slopes, curvatures: of the loss by each head's score, of shape (heads, rows).
        owners: the variable of each atom.
    """

    values: Values
    slopes: Floats
    curvatures: Floats
    ridge: float
    owners: Indices
    signs: Flags

    def new_terms(self, literals: int) -> Iterator[Term]:
        """The best terms of each length, enough for so many literals."""
        beam = [Term(head, ALWAYS) for head in range(len(self.slopes))]
        each = _WIDTH + literals // len(beam)
        for length in range(1, _DEPTH + 1):
            stems = [_Stem(own, self.slopes[term.head]) for term in beam for own in _stems(term)]
            grown = self._grown(stems, each)
            ranked = [term for _, term in sorted(chain.from_iterable(grown), reverse=True)]
            count = _WIDTH**2 + literals // length
            yield from _first(ranked, each)[:count]
            beam = _first(ranked, _WIDTH)[:count]

    def variants(
        self, terms: Sequence[Term], effects: Floats, rng: np.random.Generator
    ) -> Iterator[Term]:
        """Stand-ins for these terms, with another M, or a literal more, less or exchanged.

        Args:
            effects: what each term adds to its head's score on each row.
        """
        stems = []
        for term, effect in zip(terms, effects, strict=True):
            head, member = term
            curvatures = self.curvatures[head]
            effect = effect - effect @ curvatures / curvatures.sum()
            slopes = self.slopes[head] - curvatures * effect  # as if the term were taken out
            shorter = member.without(place := int(rng.integers(len(member.literals))))
            stems += [_Stem(own, slopes) for own in (*_stems(term), Term(head, shorter[0]))]
            turned = Member(member.m, (*shorter[0].literals, member.literals[place] ^ 1))
            others = turned, *shorter, *(member._replace(m=member.m + step) for step in (-1, 1))
            yield from (Term(head, s.canonical()) for s in others if 0 < s.m <= len(s.literals))
        # The best exchange of a literal is often for itself.
        for found in self._grown(stems, 2):
            yield from [term for _, term in found if term not in terms][:1]

    def _grown(self, stems: Sequence[_Stem], count: int) -> Iterator[list[tuple[float, Term]]]:
        """For each stem, the best terms that add a literal, each on another variable."""
        starts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        for start in range(0, len(stems), _AT_ONCE):
            some = stems[start : start + _AT_ONCE]
            both = self._savings(some)
            savings, negated = both.max(axis=1), both.argmax(axis=1)
            savings *= savings == np.maximum.reduceat(savings, starts, axis=1)[:, self.owners]
            for ((head, (m, literals)), _), own, sides in zip(some, savings, negated, strict=True):
                best = [a for a in np.argsort(-own, kind="stable")[:count].tolist() if own[a] > 0]
                grown = (Member(m, (*literals, 2 * a + int(sides[a]))).canonical() for a in best)
                yield [(own[a], Term(head, member)) for a, member in zip(best, grown, strict=True)]

    def _savings(self, stems: Sequence[_Stem]) -> Floats:
        """What each stem would save with each atom, and with its negation: (stems, 2, atoms)."""
        members = [stem.term.member for stem in stems]
        already = self.values.of(members)
        deciding = self.values.of(Member(m - 1, own) for m, own in members) - already

        def totals(by_row: Floats) -> Floats:
            """The sum over the rows on which each new member holds."""
            decided = by_row * deciding
            plain = decided @ self.values.atoms.T
            both = np.stack([plain, decided.sum(axis=1, keepdims=True) - plain], axis=1)
            return np.asarray(both + np.einsum("sr,sr->s", by_row, already)[:, None, None])

        curvatures = self.curvatures[[stem.term.head for stem in stems]]
        slope, curvature = totals(np.array([stem.slopes for stem in stems])), totals(curvatures)
        curvature *= 1 - curvature / curvatures.sum(axis=1)[:, None, None]  # the bias follows
        savings = slope**2 / (np.maximum(curvature, 0) + self.ridge)
        for own, member, rises in zip(savings, members, slope < 0, strict=True):
            up, down = directions(member, self.signs)
            own *= np.where(rises, up & self.signs, down & self.signs[::-1])
            own[:, [literal >> 1 for literal in member.literals]] = 0
        return np.asarray(savings)


def _stems(term: Term) -> list[Term]:
    """A new literal may be one more way to reach M, or one more that is needed."""
    m, literals = term.member
    ms = [own for own in (m, m + 1) if own and len(literals) < LONGEST]
    return [Term(term.head, Member(own, literals)) for own in ms]


def _first(terms: Iterable[Term], count: int) -> list[Term]:
    """The first so many different terms of each head."""
    taken, first = Counter[int](), []
    for term in dict.fromkeys(terms):
        taken[term.head] += 1
        first += [term] * (taken[term.head] <= count)
    return first
