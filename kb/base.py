"""The knowledge base: an immutable list of statements, checked and indexed."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, wraps
from itertools import chain
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeVar

import networkx as nx
import numpy as np

from mofn.kb import display, graph
from mofn.kb.checks import (
    StatementError,
    check_bare_name,
    check_decisions,
    index_profiles,
    index_rules,
    index_variables,
    not_an_atom_of,
)
from mofn.kb.errors import MofnError, counted, quoted, suggestion
from mofn.kb.figures import figures_of, flagged_if_stale, restamped
from mofn.kb.formula import Formula, Literal, atoms, connect, literals, negation
from mofn.kb.priors import Array
from mofn.kb.profile import Profile
from mofn.kb.score import Score
from mofn.kb.spelling import spell_formula, spell_name, spell_value, split_key
from mofn.kb.statements import AboutAFormula, Constraint, Decide, Rule, Statement, as_formula
from mofn.kb.variables import Category, Input, Output, Variable, YesNo, column_atoms, united

if TYPE_CHECKING:
    import pandas as pd
    from sympy import Symbol
    from sympy.logic.boolalg import Boolean

_Value = TypeVar("_Value")


class KnowledgeBase:
    """Variables, rules and constraints that together define one probability distribution.

    It is a container of its rules: `len(kb)`, `for rule in kb`, and `kb[head]` for the rules of
    one head. Two bases are equal when their statements are, comments aside.

    Args:
        statements: inputs, outputs, rules, constraints, decisions, profiles and comments.

    Raises:
        MofnError: the statements clash, use an undeclared value or cut, or form a cycle.

    Example:
        >>> import mofn
        >>> from sympy import symbols
        >>> body = mofn.MofN(2, *symbols("fever cough aches"))
        >>> mofn.KnowledgeBase([mofn.YesNo("fever", 0.2), mofn.Rule("flu", body, 3.0)]).layers
        (('fever', 'cough', 'aches'), ('flu',))
    """

    def __init__(self, statements: Iterable[Statement] = ()) -> None:
        self._statements = tuple(statements) if isinstance(statements, Iterable) else (statements,)
        for statement in self._statements:
            if not isinstance(statement, Statement):
                raise MofnError(
                    f"{quoted(statement)} is not a statement of a base; read text with mofn.loads."
                )
        self._statements = flagged_if_stale(self._statements)
        self._variables, self._variable_of = index_variables(self._of_kind(Variable))
        self._rules_of = index_rules(self.rules, self._variables, self._variable_of)
        check_decisions(self.decisions, self.rules, self._variable_of)
        self._ordered_rules = {rule.key: rule for rule in self.rules if rule.steps}
        self._expand_ordered_rules()
        self._adopt_bare_names()
        self._by_profile = index_profiles(self.profiles, self._variables, self._variable_of)
        self._dependencies = graph.dependency_graph(
            list(chain.from_iterable(self._rules_of.values())), self.output_variables
        )
        self._derived_layers = self._order()
        self._memo: dict[object, Any] = {}

    @property
    def statements(self) -> tuple[Statement, ...]:
        """Everything that the base says, in the order written."""
        return self._statements

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """The rules, in the order written."""
        return self._of_kind(Rule)

    @cached_property
    def constraints(self) -> tuple[Constraint, ...]:
        """The `prefer` and `require` statements, in the order written."""
        return self._of_kind(Constraint)

    @cached_property
    def decisions(self) -> tuple[Decide, ...]:
        """The `decide` statements, in the order written."""
        return self._of_kind(Decide)

    @cached_property
    def profiles(self) -> tuple[Profile, ...]:
        """The profiles, in the order written; none if the inputs are independent."""
        return self._of_kind(Profile)

    @cached_property
    def profile_weights(self) -> Array:
        """The probability of each profile; a single 1 for a base that has none."""
        weights = np.array([profile.weight for profile in self.profiles] or [1.0])
        return np.asarray(weights / math.fsum(weights))

    def profile_priors(self, variable: Input) -> Array:
        """The prior of each of an input's states (row) within each profile (column)."""
        if variable.name in self._by_profile:
            return self._by_profile[variable.name].copy()
        return np.tile(variable.distribution[:, None], len(self.profile_weights))

    def prior(self, variable: Input) -> Array:
        """The overall prior of each of an input's states: its mean over the profiles."""
        if variable.name in self._by_profile:
            return self._by_profile[variable.name] @ self.profile_weights
        return variable.distribution

    @cached_property
    def profiled_inputs(self) -> tuple[Input, ...]:
        """The inputs that some profile lists. All others are independent of every input."""
        return tuple(v for v in self.input_variables if v.name in self._by_profile)

    @cached_property
    def inputs_without_prior(self) -> tuple[str, ...]:
        """The names of the inputs for which neither a declaration nor a profile states a prior."""
        unlisted = (v for v in self.input_variables if v.name not in self._by_profile)
        return tuple(variable.name for variable in unlisted if not variable.stated)

    @cached_property
    def figures(self) -> Score | None:
        """What the opening comments say, as data; None if they say nothing or are out of date."""
        return figures_of(self._statements)

    @cached_property
    def format(self) -> int:
        """The version under which it is saved: the first that can say all its statements."""
        return max((statement.format for statement in self._statements), default=1)

    @property
    def variables(self) -> Mapping[str, Variable]:
        """Inputs and outputs by name: those declared, then bare names as they first appear."""
        return MappingProxyType(self._variables)

    @cached_property
    def input_variables(self) -> tuple[Input, ...]:
        """The inputs, but for any number that has no cuts."""
        return tuple(v for v in self._variables.values() if not isinstance(v, Output) and v.atoms)

    @cached_property
    def output_variables(self) -> tuple[Output, ...]:
        return self._of_kind(Output)

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The keys of the input atoms, without `*`: the columns that an array of rows must have."""
        return tuple(chain.from_iterable(map(column_atoms, self.input_variables)))

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        """The keys of the declared outputs' values; without any, the heads that no rule uses."""
        if self.output_variables:
            return tuple(atom for output in self.output_variables for atom in output.atoms)
        return tuple(head for head in self._rules_of if not self._dependencies.out_degree(head))

    @cached_property
    def layers(self) -> tuple[tuple[str, ...], ...]:
        """The keys of all atoms by depth: the inputs, then the heads that need only inputs..."""
        inputs = tuple(atom for variable in self.input_variables for atom in variable.atoms)
        return (inputs, *self._derived_layers)

    @cached_property
    def atoms(self) -> tuple[str, ...]:
        """The keys of all atoms, each after those that it depends on."""
        return tuple(chain.from_iterable(self.layers))

    @cached_property
    def graph(self) -> graph.Graph:
        """The layered rule graph, a frozen networkx DiGraph from each atom to the heads using it.

        Nodes have `layer` and `rules`; edges have `weight` and `sign` (1, -1, or 0 for both).
        """
        return graph.rule_graph(self.layers, self._rules_of, self._terms)

    @cached_property
    def literal_count(self) -> int:
        """The literals of all bodies, nested ones too. A weighted one counts once."""
        return sum(map(_length, self.rules))

    def slice(self, *atoms: str | Symbol) -> KnowledgeBase:
        """The part of the base that these atoms (or outputs) depend on.

        Constraints stay if they are tied to that part, since they bear on its probabilities.
        So do the profiles if they list one of its inputs, and with them all the inputs that they
        list, since evidence on those informs the rest.
        """
        keys = {key for atom in atoms for key in self.keys_for(atom)}
        needed = self._with_sources(keys)
        profiled = self._whole_variables(v.atoms[0] for v in self.profiled_inputs)
        # Constraints and profiles join, with all that they reach, once they touch what is needed.
        loose = {
            id(s): profiled if isinstance(s, Profile) else self._with_sources(s.atoms)
            for s in self._said
            if s.subject is None
        }
        while tied := [key for key, reach in loose.items() if not needed.isdisjoint(reach)]:
            needed.update(*map(loose.pop, tied))
        wanted = {None, *needed}
        kept = [s for s in self._said if s.subject in wanted and id(s) not in loose]
        named = {atom for s in kept if not isinstance(s, Profile) for atom in s.atoms}
        bare = (v for v in self.input_variables if v.atoms[0] in needed and v.atoms[0] not in named)
        return KnowledgeBase([*kept, *bare])

    def merge(self, *others: KnowledgeBase) -> KnowledgeBase:
        """One base with the statements of all; what they share is kept once. Also `a | b`.

        The declarations of one variable are united, as by `include`.

        Raises:
            MofnError: the statements clash, or two of the bases have different profiles.
        """
        statements: list[Any] = list(self._statements)
        for other in map(checked_base, others):
            known = set(statements)
            ours = Counter(s for s in statements if isinstance(s, Profile))
            if ours and other.profiles and ours != Counter(other.profiles):
                raise MofnError(
                    "These bases have different profiles, and one base can have only one set. "
                    "Remove the profiles of one of them, or fit new ones after merging, with refit."
                )
            places = {s.name: i for i, s in enumerate(statements) if isinstance(s, Variable)}
            for new in (s for s in other.statements if s.is_remark or s not in known):
                if isinstance(new, Variable) and new.name in places:
                    statements[places[new.name]] = united(statements[places[new.name]], new)
                else:
                    statements.append(new)
        return KnowledgeBase(statements)

    def to_frame(self) -> pd.DataFrame:
        """The rules as a table, one a row, with a further column for each kind of note."""
        import pandas as pd

        depth = {atom: index for index, layer in enumerate(self.layers) for atom in layer}
        columns = ["head", "arrow", "body", "confidence", "m", "literals", "layer"]
        cells = [
            (
                rule.key,
                rule.arrow,
                " ".join(rule.parts(self).body) if rule.steps else self.spell(rule.formula),
                rule.confidence,
                rule.m,
                _length(rule),
                depth[self.keys_for(rule.key)[0]] - bool(rule.steps),
            )
            for rule in self.rules
        ]
        table = pd.DataFrame(cells, columns=columns).astype({"confidence": float})
        notes = pd.DataFrame([rule.notes for rule in self.rules])
        return table.join(notes.rename(columns={name: f"{name}_note" for name in columns}))

    def variable_of(self, atom: str) -> Variable | None:
        """The input or output that an atom belongs to; None for any other head."""
        return self._variable_of.get(atom)

    def keys_for(self, name: str | Symbol) -> tuple[str, ...]:
        """The key of an atom, or the keys of the atoms behind a variable or a comparison."""
        text = str(name)
        if text in self._variables:
            return self._variables[text].atoms
        if text in self:
            return self._terms(text)
        raise self.unknown(text)

    def formula(self, formula: Formula | Boolean | bool) -> Formula:
        """A formula or a sympy Boolean, checked to be about this base's atoms."""
        checked = as_formula(formula)
        for atom in atoms(checked):
            if atom not in self:
                raise self.unknown(atom)
        if isinstance(checked, Literal):  # so that a lone literal is always one of `atoms`
            either = connect("|", map(Literal, self._terms(checked.atom)))
            return either if checked.positive else negation(either)
        return checked

    def unknown(self, key: str) -> MofnError:
        """The error for a key that is no atom of this base, with the nearest that are."""
        if variable := self._variables.get(key) or self._variables.get(split_key(key)[0]):
            return MofnError(not_an_atom_of(variable, key))
        nearest = suggestion(key, [*self._variables, *self._rules_of])
        return MofnError(f"The base has nothing named {quoted(key)}.{nearest}")

    def spell(self, formula: Formula | str) -> str:
        """A formula, or the atom with this key, as a rule file would have it."""
        if not isinstance(formula, str | Literal):
            return spell_formula(formula, self.spell)
        key, positive = (formula, True) if isinstance(formula, str) else formula
        variable = self._variable_of.get(key)
        if variable is None or key == variable.name:
            return ("" if positive else "~") + spell_name(key)
        name, (sign, value) = spell_name(variable.name), variable.split(key)
        value = "" if key == variable.missing_atom else spell_value(value)
        if sign[0] == "=":
            return f"{name}{'' if positive else '!'}{sign}{value}"
        if positive or variable.has_missing:  # a missing number reaches no cut, yet is not below it
            return f"{'' if positive else '~'}{name}{sign}{value}"
        return f"{name}{'<' if sign == '>=' else '<='}{value}"

    def __getitem__(self, head: str | Symbol) -> tuple[Rule, ...]:
        if rule := self._ordered_rules.get(str(head)):
            return (rule,)
        return tuple(rule for key in self.keys_for(head) for rule in self._rules_of.get(key, ()))

    def __contains__(self, item: object) -> bool:
        if isinstance(item, Rule):
            return item in (self._ordered_rules.get(item.key), *self._rules_of.get(item.key, ()))
        return str(item) in self._variable_of or str(item) in self._rules_of

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __len__(self) -> int:
        return len(self.rules)

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise AttributeError("A base cannot be changed; build another from its statements.")
        super().__setattr__(name, value)

    def __or__(self, other: KnowledgeBase) -> KnowledgeBase:
        return self.merge(other)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, KnowledgeBase) and self._said == other._said

    def __hash__(self) -> int:
        return hash(self._said)

    def __reduce__(self) -> tuple[type[KnowledgeBase], tuple[tuple[Statement, ...]]]:
        return KnowledgeBase, (self._statements,)

    def __repr__(self) -> str:
        return (
            f"<KnowledgeBase inputs={len(self.input_variables)} rules={len(self)} "
            f"literals={self.literal_count}>"
        )

    def _repr_html_(self) -> str:
        return display.statements_html(sizes(self), (*self.rules, *self.constraints), self)

    @property
    def _said(self) -> tuple[Statement, ...]:
        return tuple(s for s in self._statements if not s.is_remark)

    def _of_kind(self, kind: Any) -> tuple[Any, ...]:
        return tuple(statement for statement in self._statements if isinstance(statement, kind))

    def _terms(self, key: str) -> tuple[str, ...]:
        variable = self._variable_of.get(key)
        if isinstance(variable, Category | Output) and key in variable.comparisons:
            return variable.terms(key)
        return (key,)

    def _expand_ordered_rules(self) -> None:
        for output in (output for output in self.output_variables if output.ordered):
            [rule] = self._rules_of.pop(output.name)
            self._rules_of |= {part.key: [part] for part in rule.expanded(output)}

    def _adopt_bare_names(self) -> None:
        known = {*self._variable_of, *self._rules_of}
        for statement in self._of_kind(AboutAFormula):
            if not known.issuperset(statement.atoms):
                for atom in (atom for atom in statement.atoms if atom not in known):
                    check_bare_name(atom, self._variables, statement)
                    self._variables[atom] = self._variable_of[atom] = YesNo(atom)
                    known.add(atom)

    def _order(self) -> list[tuple[str, ...]]:
        try:
            return graph.derived_layers(self._dependencies)
        except nx.NetworkXUnfeasible:
            cycle = graph.a_cycle(self._dependencies)
        heads = self._whole_variables(cycle) & {*cycle, *self._ordered_rules}
        culprit = next((rule for rule in self.rules if rule.key in heads), None)
        culprit = culprit or next(rule for rule in self.rules if cycle[0] in rule.atoms)
        path = " needs ".join(map(self.spell, cycle))
        raise StatementError(f"The rules form a cycle: {path}.", culprit)

    def _with_sources(self, keys: Iterable[str]) -> set[str]:
        """These atoms and all that they depend on, with the name and atoms of each variable met."""
        needed = self._whole_variables(keys)
        derived = self._whole_variables(graph.with_ancestors(self._dependencies, needed))
        used = (rule.atoms for head in derived for rule in self._rules_of.get(head, ()))
        return self._whole_variables(needed.union(derived, *used))

    def _whole_variables(self, keys: Iterable[str]) -> set[str]:
        keys = set(keys)
        names = {self._variable_of[key].name for key in keys if key in self._variable_of}
        variables = [self._variables[name] for name in names]
        return keys.union(names, *((*v.atoms, *v.comparisons) for v in variables))


def rename(kb: KnowledgeBase, names: Mapping[Any, Any]) -> KnowledgeBase:
    """The same base with new names for some heads, such as the hidden rules `r1` and `r2`.

    Inputs and outputs keep their names, since tables are matched by them. Probabilities, notes,
    profiles and the text of comments stay as they are.

    Args:
        kb: the rule base.
        names: the new name for each old one. Two heads may swap theirs.

    Returns:
        A new base.

    Raises:
        MofnError: an old name is not the head of a rule, or a new one is blank or in use.

    Example:
        >>> import mofn
        >>> kb = mofn.loads("r1 <-> employed & insured\\napprove <-> r1 | guarantor")
        >>> mofn.rename(kb, {"r1": "steady income"}).rules[1]
        <Rule approve <-> "steady income" | guarantor>
    """
    new_names = _checked_names(checked_base(kb), names)
    statements = [s.renamed(lambda key: new_names.get(key, key)) for s in kb.statements]
    return KnowledgeBase(restamped(kb.statements, statements))


def _checked_names(kb: KnowledgeBase, names: Mapping[Any, Any]) -> dict[str, str]:
    if not hasattr(names, "items"):
        raise MofnError(f"names must be a dict from old names to new ones, not {quoted(names)}.")
    taken = {*kb.variables, *kb.atoms} - set(map(str, names.keys()))
    for old, new in names.items():
        kb.keys_for(old)  # which refuses an unknown name
        if str(old) in kb.variables or kb.variable_of(str(old)):
            raise MofnError(
                f"{quoted(old)} is an input or an output, which tables are matched by. Only the "
                "other heads of rules can be renamed."
            )
        if not (isinstance(new, str) or getattr(new, "is_Symbol", False)) or not str(new).strip():
            raise MofnError(f"The new name of {quoted(old)} must be some text, not {quoted(new)}.")
        if str(new) in taken:
            raise MofnError(f"{quoted(old)} cannot be called {quoted(new)}: that name is in use.")
        taken.add(str(new))
    return {str(old): str(new) for old, new in names.items()}


def _length(rule: Rule) -> int:
    return len(list(literals(rule.normal)))


def checked_base(kb: object) -> KnowledgeBase:
    """The argument itself, if it is a base."""
    if not isinstance(kb, KnowledgeBase):
        raise MofnError(f"Expected a base, not {quoted(kb)}; read one with mofn.load.")
    return kb


def sizes(kb: KnowledgeBase) -> str:
    """Such as `5 inputs, 1 rule, 8 literals`."""
    counts = {
        "input": len(kb.input_variables),
        "rule": len(kb),
        "literal": kb.literal_count,
        "constraint": len(kb.constraints),
        "profile": len(kb.profiles),
    }
    said = (counted(count, noun) for noun, count in counts.items() if count)
    return ", ".join(said) or "no statements"


def once_per_base(build: Callable[[KnowledgeBase], _Value]) -> Callable[[KnowledgeBase], _Value]:
    """Keep what `build` makes for as long as its base lives. It is not pickled.

    Threads may build it at once, but all get the first result: what is kept refers to other things
    that are kept, such as the circuit's groups, by identity.
    """

    @wraps(build)
    def cached(kb: KnowledgeBase) -> _Value:
        if build not in checked_base(kb)._memo:
            kb._memo.setdefault(build, build(kb))
        value: _Value = kb._memo[build]
        return value

    return cached
