"""Logic and arithmetic as clauses (Tseitin's encoding).

Each new variable is a function of earlier ones, so the number of models never changes. Counts go
through binary adders (Warners, 1998): N members of weight up to W cost about N log W clauses.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations, product
from math import prod

_MOST_PAIRWISE = 16


class Clauses:
    """A growing set of clauses. A literal is a variable's number, negative if it is negated."""

    def __init__(self, variables: int) -> None:
        self.variables = variables
        self.all: list[Sequence[int]] = []
        self._conjunctions: dict[frozenset[int], int] = {}
        self._true = 0

    @cached_property
    def true(self) -> int:
        """A literal that always holds."""
        self._true = self._new()
        self.add(self._true)
        return self._true

    def add(self, *literals: int) -> None:
        self.all.append(literals)

    def equate(self, left: int, right: int) -> None:
        self.add(-left, right)
        self.add(left, -right)

    def exactly_one(self, literals: Sequence[int]) -> None:
        self.add(*literals)
        if len(literals) > _MOST_PAIRWISE:
            self.add(-self.at_least(self.sum((literal, 1) for literal in literals), 2))
        else:
            self.all += ((-first, -second) for first, second in combinations(literals, 2))

    def all_of(self, *literals: int) -> int:
        """A literal that holds when all of these do."""
        open_ = frozenset(literals) - {self._true}
        if -self._true in open_:
            return -self.true
        if len(open_) <= 1:
            return min(open_) if open_ else self.true
        if open_ not in self._conjunctions:
            gate = self._conjunctions[open_] = self._new()
            self.all += ((-gate, literal) for literal in sorted(open_))
            self.add(gate, *(-literal for literal in sorted(open_)))
        return self._conjunctions[open_]

    def any_of(self, *literals: int) -> int:
        return -self.all_of(*(-literal for literal in literals))

    def sum(self, terms: Iterable[tuple[int, int]]) -> list[int]:
        """The bits, lowest first, of the summed weights of the true literals."""
        columns: defaultdict[int, deque[int]] = defaultdict(deque)
        for literal, weight in terms:
            for place in range(weight.bit_length()):
                if weight >> place & 1:
                    columns[place].append(literal)
        bits: list[int] = []
        while columns:
            column = columns.pop(len(bits), deque())
            while len(column) > 1:
                added = [column.popleft() for _ in range(min(3, len(column)))]
                column.append(self._odd(added))
                columns[len(bits) + 1].append(self._two_of(added))
            bits.append(column[0] if column else -self.true)
        return bits

    def at_least(self, bits: Sequence[int], bound: int) -> int:
        """A literal that holds when the number with these bits reaches the bound."""
        if not 0 < bound < 1 << len(bits):
            return self.true if bound <= 0 else -self.true
        reached = self.true
        for place, bit in enumerate(bits):
            reached = (self.all_of if bound >> place & 1 else self.any_of)(bit, reached)
        return reached

    def _odd(self, literals: Sequence[int]) -> int:
        gate = self._new()
        for signs in product((1, -1), repeat=len(literals)):
            signed = (sign * literal for sign, literal in zip(signs, literals, strict=True))
            self.add(*signed, -prod(signs) * gate)
        return gate

    def _two_of(self, literals: Sequence[int]) -> int:
        gate = self._new()
        self.all += ((-first, -second, gate) for first, second in combinations(literals, 2))
        self.all += ((*others, -gate) for others in combinations(literals, len(literals) - 1))
        return gate

    def _new(self) -> int:
        self.variables += 1
        return self.variables
