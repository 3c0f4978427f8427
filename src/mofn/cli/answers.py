"""How the commands that question a base word their answers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from mofn.cli.output import confidence_text, say
from mofn.engine.queries.question import Graded
from mofn.engine.queries.why import wrapped
from mofn.engine.solver.facts import fact_text, interval_text
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import listed
from mofn.kb.variables import Number

TIME_RAN_OUT = "time ran out; --time-limit allows more"


def print_words(label: str, words: Iterable[str]) -> None:
    say(*wrapped(label, words))


def evidence_words(kb: KnowledgeBase, evidence: Mapping[str, Any]) -> list[str]:
    return [fact_text(kb, name, value) for name, value in evidence.items()]


def evidence_on(kb: KnowledgeBase, evidence: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """What the evidence says of these names, and of the atoms or the wholes of them."""

    def reach(name: str) -> set[str]:
        variable = kb.variable_of(name)
        return {
            *(variable.atoms if variable and name in variable.comparisons else kb.keys_for(name))
        }

    keys = set().union(*map(reach, names))
    return {name: value for name, value in evidence.items() if keys & reach(name)}


def row_words(kb: KnowledgeBase, row: Mapping[str, Any]) -> list[str]:
    """Values that a solver chose, where a number only stands for the interval around it."""
    return [
        interval_text(variable, value)
        if isinstance(variable := kb.variables.get(name), Number)
        else fact_text(kb, name, value)
        for name, value in row.items()
    ]


def obtained(method: str, exact: bool) -> str:
    return method if method == "exact" else f"{method}, {'exact' if exact else 'approximate'}"


def print_graded(graded: Graded | None) -> None:
    if graded is None:
        return
    how = obtained(graded.method, graded.exact)
    text = f"confidence {confidence_text(graded.confidence)} ({how})"
    if graded.disagrees:
        say(f"The graded reading disagrees: {text}.", fg="yellow")
    else:
        say(f"Read graded: {text}.", dim=True)
    print_assumed(graded.assumed)


def print_assumed(names: Sequence[str]) -> None:
    if names:
        say(f"Assumed: equal priors for {listed(names)}, since the file states none.", fg="yellow")


def fields_of(result: Any, *names: str, **more: object) -> dict[str, object]:
    """These attributes of a result, with its graded reading if it has one."""
    document = {name: getattr(result, name) for name in names} | more
    if hasattr(result, "graded"):
        document["graded"] = result.graded and asdict(result.graded)
    return document
