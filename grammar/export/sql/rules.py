"""A base's rules as one SELECT: read hard, or as mean-field confidences."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise, permutations

from mofn.grammar.export.sql.cells import Cell, RawCells, TypedCells
from mofn.grammar.export.sql.dialects import DIALECTS
from mofn.grammar.export.sql.profiles import Profiles, share_missing
from mofn.grammar.export.sql.query import NEWLINE, Query, case, chained
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Gate, Group, Kind, circuit_of
from mofn.kb.decisions import decided
from mofn.kb.errors import MofnError, listed, quoted
from mofn.kb.figures import caveats
from mofn.kb.priors import Array
from mofn.kb.statements import Decide
from mofn.kb.variables import Input, Number, Output

_ASSUMED = "Even chances are assumed for an unknown input whose prior the base does not state."
_LARGEST_INT = 2**31 - 1  # the engines add small whole numbers in 32 bits
_FEW_VALUES = 4  # comparing every pair is easier to read than a tournament, but grows faster
_FACTORS_AT_ONCE = 12  # so many chances of 1e-16 or more cannot underflow


def to_sql(
    kb: KnowledgeBase,
    *,
    table: str = "data",
    dialect: str = "standard",
    keep: Sequence[str] = (),
    confidences: bool = False,
    typed: bool = False,
) -> str:
    """The kept columns, a column for each of `kb.outputs`, and each declared output's value."""
    if dialect not in DIALECTS:
        raise MofnError(f"There is no SQL dialect {quoted(dialect)}; choose {listed(DIALECTS)}.")
    if not kb.outputs:
        raise MofnError("The base has no rules, so sql has nothing to select.")
    query = Query(DIALECTS[dialect])
    cells = TypedCells(query) if typed else RawCells(query, fractions=confidences)
    kept = [keep] if isinstance(keep, str) else list(map(str, keep))
    results = [(name, query.add(name, query.source(name))) for name in kept]
    results += (Confidences(kb, cells) if confidences else Hard(decided(kb), cells)).results()
    remarks = caveats(kb.rules) + [_ASSUMED] * bool(confidences and kb.inputs_without_prior)
    return "".join(f"-- {line}\n" for line in remarks) + query.text(str(table), results)


class _Reading(ABC):
    """Gives each node that the outputs need a column, in order."""

    def __init__(self, kb: KnowledgeBase, cells: TypedCells) -> None:
        self.kb, self.cells, self.circuit = kb, cells, circuit_of(kb)
        self.query, self.sql, self.add = cells.query, cells.sql, cells.query.add
        self.keys = {node: key for key, node in self.circuit.nodes.items()}
        self.columns: dict[int, str] = {}
        needed = self.circuit.cone(map(self.circuit.nodes.__getitem__, kb.outputs))
        self.gates = [self.circuit.gates[node] for node in needed if node in self.circuit.gates]
        groups = (self.circuit.group_of[n] for n in needed if n < self.circuit.input_size)
        self.inputs = [g.variable for g in dict.fromkeys(groups) if isinstance(g.variable, Input)]

    @abstractmethod
    def results(self) -> Iterator[tuple[str, str]]:
        """The title and column of each output atom, and then of each output's winning value."""

    @abstractmethod
    def fire(self, gate: Gate) -> str:
        """The value of a gate."""

    @abstractmethod
    def compete(self, output: Group) -> None:
        """Define an output's values."""

    def run(self, atoms: Iterable[tuple[str, str]]) -> dict[str, str]:
        """The column of each output atom, from the expression of each input atom."""
        for key, expression in atoms:
            self.define(self.circuit.nodes[key], expression)
        for gate in self.gates:
            if gate.kind is not Kind.SCORE:
                self.define(gate.node, self.fire(gate))
            elif gate.node == (output := self.circuit.group_of[gate.node]).nodes[0]:
                self.compete(output)
        return {key: self.columns[self.circuit.nodes[key]] for key in self.kb.outputs}

    def read(self, variables: Sequence[Input]) -> dict[Input, Cell]:
        seen: dict[str, str] = {}
        for name in (variable.name for variable in variables):
            if (twin := seen.setdefault(name.lower(), name)) != name:
                raise MofnError(
                    f"sql cannot tell the inputs {quoted(twin)} and {quoted(name)} apart, because "
                    "the names of columns ignore case; rename one."
                )
        return {variable: self.cells.read(variable) for variable in variables}

    def define(self, node: int, expression: str) -> None:
        self.columns[node] = self.add(self.hint(node), expression)

    def values(self, output: Output) -> Iterator[str]:
        if output.numbers:
            return map(self.sql.double, output.numbers)
        return map(self.sql.string, output.values)

    def hint(self, node: int) -> str:
        return self.keys.get(node, f"part {node}")

    def count(self, gate: Gate, if_unknown: int | None = None) -> str:
        """The weighted count of the members. With 0 or 1, the unknown add their least or most."""
        terms = []
        for group, own in groupby(gate.members, key=lambda member: self._together(member[0])):
            alike = list(own)
            term = chained("+", (self._term(gate, *member) for member in alike))
            if if_unknown is not None:
                counts = [0, sum(weight for _, _, weight in alike)]
                if isinstance(group, Group):
                    states = group.nodes
                    counts = [sum(w * ((n == s) == sign) for n, sign, w in alike) for s in states]
                term = f"COALESCE({term}, {(min, max)[if_unknown](counts)})"
            terms.append(term)
        return chained("+", terms) or "0"

    def _together(self, node: int) -> Group | int:
        """A comparison of an ordered input is a sum of its values, of which only one can hold."""
        group = self.circuit.group_of.get(node)
        return group if group and getattr(group.variable, "ordered", False) else node

    def _term(self, gate: Gate, node: int, positive: bool, weight: int) -> str:
        term = self.columns[node] if positive else f"(1 - {self.columns[node]})"
        if gate.highest - gate.lowest > _LARGEST_INT:
            return f"{self.sql.double(weight)} * {term}"
        return f"{weight} * {term}" if weight > 1 else term

    def score(self, node: int, if_unknown: int | None = None) -> str:
        gate = self.circuit.gates[node]
        if not gate.confidence:
            return self.sql.double(0)
        shift = f"{'-' if gate.lowest < 0 else '+'} {self.sql.double(abs(gate.lowest + 0.5))}"
        return f"{self.sql.double(gate.confidence)} * ({self.count(gate, if_unknown)} {shift})"


class Hard(_Reading):
    """1, 0, or NULL where a rule's known members leave it open."""

    def results(self) -> Iterator[tuple[str, str]]:
        cells = self.read(self.inputs).items()
        columns = self.run(
            pair for v, cell in cells for pair in zip(v.atoms, cell.atoms(v), strict=True)
        )
        yield from columns.items()
        for output in self.kb.output_variables:
            wins = (f"{columns[atom]} = 1" for atom in output.atoms)
            arms = zip(wins, self.values(output), strict=True)
            yield output.name, self.add(output.name, case(arms))

    def fire(self, gate: Gate) -> str:
        own, m = gate.members, -gate.lowest
        if gate.kind is Kind.EQUAL:
            return f"CAST({self.count(gate)} = {m} AS INTEGER)"
        if own and (gate.needs_all or gate.needs_one):
            tests = (f"{self.columns[node]} = {int(positive)}" for node, positive, _ in own)
            return f"CAST({chained('AND' if gate.needs_all else 'OR', tests)} AS INTEGER)"
        return _verdict(f"{self.count(gate, 0)} >= {m}", f"{self.count(gate, 1)} < {m}")

    def compete(self, output: Group) -> None:
        """A value wins if its least score beats every rival's most; the first wins a tie."""
        least = [self.add(f"{self.hint(n)} least", self.score(n, 0)) for n in output.nodes]
        most = [self.add(f"{self.hint(n)} most", self.score(n, 1)) for n in output.nodes]
        places = range(len(least))
        if 1 < len(places) <= _FEW_VALUES:
            beats = {
                (i, j): f"{least[i]} {'>=' if i < j else '>'} {most[j]}"
                for i, j in permutations(places, 2)
            }
            wins = [chained("AND", (beats[i, j] for j in places if j != i)) for i in places]
            loses = [chained("OR", (beats[j, i] for j in places if j != i)) for i in places]
        else:
            top, leader = self.query.top(output.variable.name, least)
            loses = [f"({most[i]} < {top} OR {most[i]} = {top} AND {leader} < {i})" for i in places]
            settled = chained("AND", (f"({leader} = {i} OR {loses[i]})" for i in places))
            winner = self.add(f"{output.variable.name} winner", case([(settled, leader)]))
            wins = [f"{winner} = {i}" for i in places]
        for node, yes, no in zip(output.nodes, wins, loses, strict=True):
            self.define(node, _verdict(yes, no))


class Confidences(_Reading):
    """The mean-field method, in which an unknown input keeps its prior, within each profile."""

    def results(self) -> Iterator[tuple[str, str]]:
        if set(self.kb.profiled_inputs).isdisjoint(self.inputs):
            cells = self.read(self.inputs)
            columns = self.run(self._atoms(cells, {v: self.kb.prior(v) for v in cells}))
        else:
            columns = dict(self._mixed())
        yield from columns.items()
        for output in self.kb.output_variables:
            winner = self._chosen(output, [columns[atom] for atom in output.atoms])
            value = case(enumerate(self.values(output)), of=winner)
            yield output.name, self.add(output.name, value)
        for decision in () if self.kb.output_variables else self.kb.decisions:
            test = f"CAST({self._reaches(columns[decision.key], decision)} AS INTEGER)"
            yield f"{decision.key} decision", self.add("decision", test)

    def define(self, node: int, expression: str) -> None:
        super().define(node, self.sql.flushed(expression))

    def fire(self, gate: Gate) -> str:
        one = self.sql.double(1)
        if gate.kind is Kind.GRADED:
            score = self.add(f"{self.hint(gate.node)} score", self.score(gate.node))
            return f"{one} / (1 + {self.sql.exp(f'-{score}')})"
        if gate.kind is Kind.HARD and gate.highest > -gate.lowest:  # fewer counts fail than fire
            failing = self._chances(gate, gate.lowest, -1)
            return f"{one} - ({chained('+', failing.values()) or 0})"
        chances = self._chances(gate, 0, 0 if gate.kind is Kind.EQUAL else gate.highest)
        if gate.kind is Kind.IMPLIED:
            fires = {e: 1 / (1 + math.exp(-gate.score(e))) for e in chances}
            chances = {e: f"{self.sql.double(fires[e])} * {p}" for e, p in chances.items()}
        return chained("+", chances.values()) or self.sql.double(0)

    def compete(self, output: Group) -> None:
        name = output.variable.name
        scores = [self.add(f"{self.hint(n)} score", self.score(n)) for n in output.nodes]
        top, _ = self.query.top(name, scores)
        odds = [self.sql.exp(f"{score} - {top}") for score in scores]
        total = self.add(f"{name} total", chained("+", odds))
        for node, own in zip(output.nodes, odds, strict=True):
            self.define(node, f"{own} / {total}")

    def _chosen(self, output: Output, chances: Sequence[str]) -> str:
        """The position of the likeliest value, or of the median, unless a `decide` says which."""
        decisions = {decision.key: decision for decision in self.kb.decisions}
        for place, key in enumerate(output.atoms):
            if key in decisions:
                test = self._reaches(chances[place], decisions[key])
                return case([(test, place), (f"NOT {test}", 1 - place)])
        if not output.ordered:
            return self.query.top(output.name, chances)[1]
        # A step is taken with any higher one that has a decide, and else if it and the decide
        # below it are. So the highest step that passes its own tests gives the value.
        arms, below = [(f"{chances[0]} IS NOT NULL", 0)], list[str]()
        for place, step in enumerate(output.steps, start=1):
            reached = self.add(step, chained("+", chances[place:]))
            below = [self._reaches(reached, decisions[step])] if step in decisions else below
            tests = below if step in decisions else [f"{reached} > 0.5", *below]
            arms.insert(0, (chained("AND", tests), place))
        return case(arms)

    def _reaches(self, chance: str, decision: Decide) -> str:
        return f"{chance} >= {self.sql.double(decision.least)}"

    def _mixed(self) -> Iterator[tuple[str, str]]:
        cells = self.read(list(dict.fromkeys([*self.inputs, *self.kb.profiled_inputs])))
        profiles = Profiles(self.kb, self.query, cells)
        runs = [self.run(self._atoms(*within)) for within in profiles]
        weights, idle = profiles.weights(), profiles.are_idle(self.inputs)
        for key, first in runs[0].items():
            terms = (f"{weight} * {run[key]}" for weight, run in zip(weights, runs, strict=True))
            yield key, self.add(key, case([(idle, first)], chained("+", terms)))

    def _atoms(
        self, cells: dict[Input, Cell], priors: dict[Input, Array]
    ) -> Iterator[tuple[str, str]]:
        for variable in self.inputs:
            cell = cells[variable]
            unknown, chances = cell.unknown(variable), variable.truth @ priors[variable]
            atoms = cell.atoms(variable, self.sql.double(share_missing(priors[variable])))
            for key, atom, prior in zip(variable.atoms, atoms, chances, strict=True):
                yield key, case([(unknown, self.sql.double(prior))], atom)

    def _chances(self, gate: Gate, low: int, high: int) -> dict[int, str]:
        """The probability of each excess from low to high, convolved a variable at a time."""
        parts = list(self._parts(gate))
        least, most = (sum(end(added for added, _ in part) for part in parts) for end in (min, max))
        factors: dict[int, list[str]] = {-gate.m: []}
        for part in parts:
            least -= min(added for added, _ in part)
            most -= max(added for added, _ in part)
            ways: defaultdict[int, list[list[str]]] = defaultdict(list)
            for excess, so_far in factors.items():
                for added, chance in part:
                    if low - most <= excess + added <= high - least:
                        ways[excess + added].append([*so_far, chance])
            factors = {excess: self._summed(gate, each) for excess, each in ways.items()}
        return {e: self._product(each) for e, each in factors.items() if low <= e <= high}

    def _summed(self, gate: Gate, products: list[list[str]]) -> list[str]:
        if len(products) == 1:
            return products[0]
        total = self.sql.flushed(chained("+", map(self._product, products)))
        return [self.add(f"{self.hint(gate.node)} count", total)]

    def _product(self, factors: list[str]) -> str:
        while len(factors) > _FACTORS_AT_ONCE:
            starts = range(0, len(factors), _FACTORS_AT_ONCE)
            groups = (chained("*", factors[at : at + _FACTORS_AT_ONCE]) for at in starts)
            factors = [self.sql.flushed(f"({group})") for group in groups]
        return chained("*", factors) or self.sql.double(1)

    def _parts(self, gate: Gate) -> Iterator[list[tuple[int, str]]]:
        """For each variable or lone source of a gate: what it may add, and how likely that is."""
        weights = dict(zip(gate.sources.tolist(), gate.weights.tolist(), strict=True))
        by_variable: defaultdict[Group | int, list[int]] = defaultdict(list)
        for node in weights:
            by_variable[self.circuit.group_of.get(node) or node].append(node)
        for group, nodes in by_variable.items():
            rungs: list[int] = []  # a number's cuts imply each other; all other atoms exclude
            if isinstance(group, Group) and isinstance(group.variable, Number):
                cuts = dict(zip(group.nodes, group.variable.cuts, strict=False))
                rungs = sorted(cuts.keys() & nodes, key=cuts.__getitem__)
            reached = [self.columns[node] for node in rungs]
            between = [*(f"({a} - {b})" for a, b in pairwise(reached)), *reached[-1:]]
            options = list(zip(accumulate(map(weights.__getitem__, rungs)), between, strict=True))
            others = [(weights[node], self.columns[node]) for node in nodes if node not in rungs]
            anything = chained("+", [*reached[:1], *(chance for _, chance in others)])
            yield [*options, *others, (0, f"(1 - ({anything}))")]


def _verdict(yes: str, no: str) -> str:
    return f"CASE WHEN {yes} THEN 1{NEWLINE}WHEN {no} THEN 0 END"
