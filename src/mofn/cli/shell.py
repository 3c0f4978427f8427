"""`mofn shell`: it keeps evidence, and hands questions to the commands."""

from __future__ import annotations

import inspect
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

import mofn
from mofn.cli.answers import evidence_on, evidence_words, print_words
from mofn.cli.checks import print_comparison
from mofn.cli.evidence import EVIDENCE_HELP, only_output, parse_evidence, with_evidence
from mofn.cli.infer import print_confidences
from mofn.cli.main import command_named
from mofn.cli.options import method_option, refuse_repeats, rules_argument, time_limit_option
from mofn.cli.output import print_table, say
from mofn.engine.data.evidence import Facts, read_evidence
from mofn.engine.data.names import names_of, resolve
from mofn.engine.deadline import TIME_LIMIT
from mofn.engine.inference.result import Inference
from mofn.grammar.printer import statement_text
from mofn.kb.base import KnowledgeBase
from mofn.kb.errors import MofnError, counted, listed, quoted, suggestion
from mofn.kb.spelling import spell_name

if TYPE_CHECKING:
    from prompt_toolkit.completion import Completer

_PROMPT = "mofn> "
_LAST_NAME = re.compile(r'(?:"[^"]*"?|[^\s"~&|(){},*])*$')
USAGE = {
    "set": "NAME=VALUE...",
    "retract": "[NAME]...",
    "undo": "",
    "evidence": "",
    "show": "[NAME]...",
    "hard": "",
    "rules": "[NAME]...",
    "ask": "FORMULA",
    "why": "[TARGET]",
    "counterfactual": "[TARGET]",
    "next": "[TARGET]",
    "worlds": "",
    "check": "",
    "compare": "FILE",
    "help": "[COMMAND]",
    "quit": "",
}
_QUESTIONS = ("ask", "why", "counterfactual", "next", "worlds", "check")
_ALIASES = {"exit": "quit", "?": "help", "infer": "show"}
_OPTIONS_LEFT_OUT = ("evidence_file", "row", "strict")


class Session:
    """A base and the evidence so far. Each `do_` method is a command, with its help."""

    def __init__(self, kb: KnowledgeBase, evidence: Facts, time_limit: float, method: str) -> None:
        self.kb = kb
        self.is_over = False
        self._history = [read_evidence(kb, evidence).facts]
        self._method, self._hard = method, False
        self._time_limit = time_limit
        self._shown: Inference | None = None

    @property
    def evidence(self) -> dict[str, Any]:
        return self._history[-1]

    def run(self, line: str) -> None:
        """Carry out one line. If that fails, the evidence stays as it was."""
        word, rest = [*line.split(maxsplit=1), "", ""][:2]
        word, rest = _ALIASES.get(word, word), rest.strip()
        if word in _QUESTIONS:
            self._question(word, rest)
        elif USAGE.get(word):
            getattr(self, f"do_{word}")(rest)
        elif word in USAGE:
            _refuse_any(rest, word)
            getattr(self, f"do_{word}")()
        elif word and not word.startswith("#"):
            find, name = names_of(self.kb).find, line.partition("=")[0].strip()
            if " " in name and find(name):
                line = line.replace(name, f'"{name}"', 1)
            elif word.isalpha() and not find(word) and (meant := suggestion(word, USAGE)):
                raise MofnError(f"There is no command {quoted(word)}.{meant}")
            self.do_set(line)

    def do_set(self, text: str) -> None:
        """Give or replace evidence; the word `set` may be left out."""
        # People type `age = 52`. What is in quotes stays as it is.
        tight = re.sub(r'("[^"]*")|\s*([!>]?=|<)\s*', lambda found: found[1] or found[2], text)
        given = parse_evidence(self.kb, _words(tight))
        self._move_to(self._without(given) | given)

    def do_retract(self, text: str) -> None:
        """Take back this evidence, or all of it."""
        names = [resolve(self.kb, word) for word in _words(text)]
        for name in names:
            if not evidence_on(self.kb, self.evidence, name):
                raise MofnError(f"There is no evidence on {quoted(name)} to retract.")
        self._move_to(self._without(names) if names else {})

    def do_undo(self) -> None:
        """Take back the last change to the evidence."""
        if len(self._history) == 1:
            raise MofnError("There is nothing to undo.")
        self._history.pop()
        self.do_show("")

    def do_evidence(self) -> None:
        """List the evidence."""
        print_words("evidence:", evidence_words(self.kb, self.evidence) or ["none"])

    def do_show(self, text: str) -> None:
        """Show the confidences, or those of these names, or --all."""
        self._show(self.evidence, self.kb.atoms if text == "--all" else _words(text))

    def do_hard(self) -> None:
        """Switch the confidences between the graded and hard readings."""
        self._hard = not self._hard
        self.do_show("")

    def do_rules(self, text: str) -> None:
        """Print the rules, or those of these heads."""
        heads = [resolve(self.kb, word) for word in _words(text)]
        chosen = [rule for head in heads for rule in self.kb[head]]
        if heads and not chosen:
            raise MofnError(f"There are no rules for {listed(heads)}.")
        for statement in chosen or (*self.kb.rules, *self.kb.constraints):
            say(*statement_text(statement, self.kb).splitlines())

    def do_compare(self, path: str) -> None:
        """Say whether another rule file agrees with this one."""
        if not path:
            raise MofnError("compare needs a file after it.")
        other = mofn.load(path.strip("\"'"))
        print_comparison(self.kb, mofn.compare(self.kb, other, time_limit=self._time_limit))

    def do_help(self, word: str) -> None:
        """Show this, or the options of a question."""
        if word in _QUESTIONS:
            self._question(word, "--help")
            return
        print_table([f"{word} {USAGE[word]}", self._summary(word)] for word in USAGE)
        click.echo(EVIDENCE_HELP.replace("\b", ""))

    def do_quit(self) -> None:
        """Leave; so does Ctrl-D. Ctrl-C stops a long question."""
        self.is_over = True

    def _summary(self, word: str) -> str:
        if word in _QUESTIONS:
            return str(command_named(word).get_short_help_str(80))
        return inspect.getdoc(getattr(self, f"do_{word}")) or ""

    def _question(self, word: str, text: str) -> None:
        """Run a command of the command line, with its own options, on the evidence at hand."""
        subject, *flags = re.split(r"(?:^|\s+)(?=--\w)", text, maxsplit=1)
        with suppress(click.exceptions.Exit):  # which follows --help
            arguments = self._options(word, _words("".join(flags)))
            takes = {parameter.name for parameter in command_named(word).params}
            if "target" in takes:
                arguments["target"] = subject or only_output(self.kb)
            elif "formula" not in takes:
                _refuse_any(subject, word)
            elif subject:
                arguments["formula"] = subject
            else:
                raise MofnError(f"{word} needs a formula after it.")
            if "words" in takes:
                arguments["evidence"] = self.evidence
            # Its decorators only read the base and the evidence, which are at hand.
            respond: Any = command_named(word).callback
            inspect.unwrap(respond)(self.kb, **arguments)

    def _options(self, word: str, flags: list[str]) -> dict[str, Any]:
        options = (p for p in command_named(word).params if isinstance(p, click.Option))
        kept: list[click.Parameter] = [p for p in options if p.name not in _OPTIONS_LEFT_OUT]
        parser = click.Command(word, params=kept, help=self._summary(word), options_metavar="")
        defaults = {"time_limit": self._time_limit, "hard": self._hard}
        usage = f"{word} {USAGE[word]} [OPTIONS]"
        try:
            refuse_repeats(parser, flags)
            return parser.make_context(usage, flags, default_map=defaults).params
        except click.UsageError as error:
            raise MofnError(error.format_message()) from None

    def _without(self, names: Iterable[str]) -> dict[str, Any]:
        gone = evidence_on(self.kb, self.evidence, *names)
        return {name: value for name, value in self.evidence.items() if name not in gone}

    def _move_to(self, evidence: dict[str, Any]) -> None:
        self._show(evidence, [])
        self._history.append(read_evidence(self.kb, evidence).facts)

    def _show(self, evidence: dict[str, Any], names: Sequence[str]) -> None:
        options: dict[str, Any] = {"atoms": names or None, "time_limit": self._time_limit}
        result = mofn.infer(self.kb, evidence, self._method, self._hard, **options)
        print_confidences(self.kb, evidence, result, show_all=bool(names), before=self._shown)
        self._shown = self._shown if names else result


def _refuse_any(text: str, word: str) -> None:
    if text:
        raise MofnError(f"{word} takes no name or formula, but was given {quoted(text)}.")


def _words(text: str) -> list[str]:
    """Split at spaces outside quotes. A backslash or an apostrophe within a word is just text."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    lexer.quotes = "\"'" if any(word.startswith("'") for word in text.split()) else '"'
    try:
        return list(lexer)
    except ValueError:
        raise MofnError("A quote is not closed.") from None


@click.command()
@rules_argument
@with_evidence
@time_limit_option(TIME_LIMIT)
@method_option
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
