"""`mofn shell`."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from mofn.cli.answers import say
from mofn.cli.evidence import with_evidence
from mofn.cli.options import rules_argument, time_limit_option
from mofn.cli.session import USAGE, Session
from mofn.engine.data.evidence import Facts
from mofn.engine.deadline import TIME_LIMIT
from mofn.engine.inference.options import METHODS
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError, counted
from mofn.kb.spelling import spell_name

if TYPE_CHECKING:
    from prompt_toolkit.completion import Completer

_PROMPT = "mofn> "
_LAST_NAME = re.compile(r'(?:"[^"]*"?|[^\s"~&|(){},*])*$')


@click.command()
@rules_argument
@with_evidence
@time_limit_option(TIME_LIMIT)
@click.option(
    "--method",
    type=click.Choice(METHODS),
    default="auto",
    show_default=True,
    help="How confidences are worked out, as in mofn infer.",
)
def shell_command(kb: KnowledgeBase, evidence: Facts, time_limit: float, method: str) -> None:
    """Set evidence, watch the confidences move, and ask questions at a prompt.

    Type `help` there. Lines that are piped in are run as a script, up to the first error.
    """
    session = Session(kb, evidence, time_limit, method)
    if sys.stdin.isatty():
        converse(session)
        return
    for line in sys.stdin:
        say(_PROMPT + line.rstrip())
        session.run(line)
        if session.is_over:
            break


def converse(session: Session) -> None:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.auto_suggest import AutoSuggestFromHistory

    kb = session.kb
    prompt: PromptSession[str] = PromptSession(
        _PROMPT,
        completer=completer(kb),
        complete_while_typing=False,
        auto_suggest=AutoSuggestFromHistory(),
    )
    size = f"{counted(len(kb.input_variables), 'input')} and {counted(len(kb), 'rule')}"
    say(f"{size}. Type evidence as NAME=VALUE, or help; Tab completes names.", dim=True)
    line: str | None = "show"
    while not session.is_over:
        try:
            session.run(line or prompt.prompt())
        except MofnError as error:
            click.secho(f"Error: {error}", fg="red", err=True)
        except KeyboardInterrupt:
            click.echo("\rStopped. Ctrl-D leaves.", err=True)
        except EOFError:
            break
        line = None


def completer(kb: KnowledgeBase) -> Completer:
    """Completes commands, names, and the values of a name."""
    from prompt_toolkit.completion import CompleteEvent, Completer, Completion
    from prompt_toolkit.document import Document

    heads = (atom for atom in kb.atoms if kb.variable_of(atom) is None)
    names = list(map(spell_name, [*kb.variables, *heads]))
    values = [kb.spell(atom) for atom in kb.atoms if not _is_yes_no(kb, atom)]
    values += (f"{kb.spell(a)}={w}" for a in kb.atoms if _is_yes_no(kb, a) for w in ("yes", "no"))

    class Names(Completer):
        def get_completions(self, document: Document, _: CompleteEvent) -> Iterator[Completion]:
            line = document.text_before_cursor
            typed = next(_LAST_NAME.finditer(line))[0]
            commands = list(USAGE) if line.lstrip() == typed else []
            for option in values if re.search("[=>]", typed) else commands + names:
                if _loosely(option).startswith(_loosely(typed)):
                    yield Completion(option, -len(typed))

    return Names()


def _is_yes_no(kb: KnowledgeBase, atom: str) -> bool:
    variable = kb.variable_of(atom)
    return variable is None or variable.name == atom


def _loosely(text: str) -> str:
    return text.replace('"', "").casefold()
