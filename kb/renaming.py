"""Giving the heads of rules new names."""

from collections.abc import Mapping
from typing import Any

from mofn.kb.base import KnowledgeBase, checked_base
from mofn.kb.errors import MofnError, quoted
from mofn.kb.figures import restamped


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
    new_names = _checked(checked_base(kb), names)
    statements = [s.renamed(lambda key: new_names.get(key, key)) for s in kb.statements]
    return KnowledgeBase(restamped(kb.statements, statements))


def _checked(kb: KnowledgeBase, names: Mapping[Any, Any]) -> dict[str, str]:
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
