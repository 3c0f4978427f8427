"""Finding the variable or atom that a user means by a name."""

import re
import warnings
from collections.abc import Iterable
from functools import cached_property

from mofn.engine.data.cells import fold, one_or_several, spelled, unambiguous
from mofn.kb.base import KnowledgeBase, once_per_base
from mofn.kb.errors import MofnError, MofnWarning, listed, quoted, suggestion
from mofn.kb.spelling import split_key
from mofn.kb.variables import OTHER, Variable, YesNo


class Names:
    """Matches a name exactly or, if that leaves no doubt, whatever its case and word separators.

    Failing that, `colour_red` stands for `colour=red`, which is how `pd.get_dummies` names it.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(dict.fromkeys(names))
        self._exact = set(self._names)

    def find(self, name: object) -> str | None:
        """The known name that `name` (text, a Symbol or a column label) stands for, if any."""
        return self._spelled(str(name)) or self.find_dummy(name)

    def find_dummy(self, name: object) -> str | None:
        """The atom whose dummy column has this name, unless something else has it."""
        text = str(name)
        return self._dummies.get(text) if not self._spelled(text) else None

    def find_columns(self, labels: Iterable[object]) -> list[str | None]:
        """`find` for each of a table's columns. Beside `colour`, `colour_red` is no dummy."""
        texts = list(map(str, labels))
        found = list(map(self._spelled, texts))
        given = set(found)
        for place in (place for place, name in enumerate(found) if name is None):
            atom = self.find_dummy(texts[place])
            if atom and given.isdisjoint((atom, split_key(atom)[0])):
                found[place] = atom
        return found

    def _spelled(self, text: str) -> str | None:
        if text in self._exact:
            return text
        index = self._loose.get(_loosely(text))
        return None if index is None else self._names[index]

    @cached_property
    def _loose(self) -> dict[str, int]:
        return unambiguous((_loosely(name), i) for i, name in enumerate(self._names))

    @cached_property
    def _dummies(self) -> dict[str, str]:
        pairs = [(name, value) for name, sign, value in map(split_key, self._names) if sign == "="]
        alone = {v: f"{n}={v}" for n, v in pairs if v != OTHER and _is_named_for(n, v)}
        return alone | {f"{name}_{value}": f"{name}={value}" for name, value in pairs}


def _is_named_for(name: str, value: str) -> bool:
    """Whether a category's name is one that is made up for dummy columns that bear its values."""
    return bool(re.fullmatch(r"one_of(_\d+)?", name)) or (name in value and name != value)


@once_per_base
def names_of(kb: KnowledgeBase) -> Names:
    """The names of a base's variables and the keys of its atoms and comparisons."""
    comparisons = (key for variable in kb.variables.values() for key in variable.comparisons)
    return Names([*kb.variables, *kb.atoms, *comparisons])


@once_per_base
def derived_names(kb: KnowledgeBase) -> tuple[str, ...]:
    """The names of a base's outputs and the keys of the atoms that are no inputs."""
    return (*(output.name for output in kb.output_variables), *kb.atoms[len(kb.layers[0]) :])


def output_names(kb: KnowledgeBase) -> list[str]:
    """The declared outputs or, if there are none, the heads that no rule uses."""
    return [output.name for output in kb.output_variables] or list(kb.outputs)


def resolve(kb: KnowledgeBase, name: object) -> str:
    """The variable's name or atom's key that `name` stands for, or an error with the nearest."""
    found = names_of(kb).find(name)
    if found is None:
        raise kb.unknown(str(name))
    return found


def resolve_atoms(kb: KnowledgeBase, names: object) -> tuple[str, ...]:
    """The keys for one name or several, a variable standing for all its atoms."""
    several = one_or_several(names)
    return tuple(dict.fromkeys(key for name in several for key in kb.keys_for(resolve(kb, name))))


def columns_named(labels: Iterable[object], wanted: object) -> list[str]:
    """The columns meant by one or several names, places (from 1, `first`, `last`) or comma lists.

    >>> columns_named(["Age", "a,b", "job"], ["age,last", "a,b"])
    ['Age', 'job', 'a,b']
    """
    names = list(map(str, labels))
    known, found = Names(names), []
    places = {str(place): name for place, name in enumerate(names, start=1)}
    places |= {"first": names[0], "last": names[-1], "-1": names[-1]} if names else {}
    for text in map(str, one_or_several(wanted)):
        for part in [text] if known.find(text) else text.split(","):
            if (name := known.find(part) or places.get(part)) is None:
                advice = suggestion(part, names) or f" It has {listed(names)}."
                raise MofnError(f"The table has no column {quoted(part)}.{advice}")
            found.append(name)
    return list(dict.fromkeys(found))


def variable_name(kb: KnowledgeBase, key: str) -> str:
    """The name of the variable that an atom belongs to; any other name as it is."""
    variable = kb.variable_of(key)
    return key if variable is None else variable.name


def variables_named(kb: KnowledgeBase, labels: Iterable[str]) -> dict[str, Variable]:
    """The variable that each of these columns gives, if any. An atom's column is a yes/no."""
    labels = list(labels)
    keys = dict(zip(labels, names_of(kb).find_columns(labels), strict=True))
    return {label: kb.variables.get(key) or YesNo(key) for label, key in keys.items() if key}


def warn_of_absent_inputs(kb: KnowledgeBase, labels: Iterable[object]) -> None:
    """Name the inputs that the rules read and that none of these columns gives."""
    inputs = {variable.name for variable in kb.input_variables}
    given = inputs & {variable_name(kb, key) for key in names_of(kb).find_columns(labels) if key}
    read = dict.fromkeys(variable_name(kb, atom) for rule in kb.rules for atom in rule.atoms)
    absent = [name for name in read if name in inputs and name not in given]
    if given and absent:  # with none given, the table is refused or is read by position
        message = f"The table has no column for {listed(absent)}; the priors stand in."
        warnings.warn(message, MofnWarning, stacklevel=4)


def _loosely(key: str) -> str:
    name, sign, value = split_key(key.removeprefix("# "))  # as NumPy starts a header
    return re.sub(r"(?<=\w)[-_ ]+(?=[^\W\d])", " ", fold(name)) + sign + spelled(value)
