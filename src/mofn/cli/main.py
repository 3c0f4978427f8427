"""The `mofn` command: finds a subcommand, runs it, and turns errors into messages."""

import importlib
import os
import sys
import warnings
from collections.abc import Sequence

import click

import mofn
from mofn.cli.options import refuse_repeats
from mofn.kb.errors import MofnError, MofnWarning, quoted, suggestion

# The sections of --help, with the modules that hold their commands.
_SECTIONS = {
    "Make rules": {"demo": "demo", "make": "learn train extract refit"},
    "Run them": {"infer": "infer probability bounds", "stream": "decide"},
    "Measure them": {"score": "score certify"},
    "Question them": {
        "questions": "ask why counterfactual next worlds",
        "checks": "check compare",
        "shell": "shell",
    },
    "Show and share them": {"files": "show report export import rename"},
}
_MODULE_OF = {
    name: module
    for section in _SECTIONS.values()
    for module, names in section.items()
    for name in names.split()
}


def command_named(name: str) -> click.Command:
    """A subcommand. Only its own module is imported, which keeps start-up short."""
    module = importlib.import_module(f"mofn.cli.{_MODULE_OF[name]}")
    command: click.Command = getattr(module, f"{name}_command")
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _MODULE_OF:
            ctx.fail(f"There is no command {quoted(cmd_name)}.{suggestion(cmd_name, _MODULE_OF)}")
        return command_named(cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command is not None:
            refuse_repeats(command, arguments)
        return name, command, arguments

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _MODULE_OF))
        for title, section in _SECTIONS.items():
            names = " ".join(section.values()).split()
            lines = [(n.ljust(width), command_named(n).get_short_help_str(80)) for n in names]
            with formatter.section(title):
                formatter.write_dl(lines)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(mofn.__version__, message="mofn %(version)s")
def commands() -> None:
    """Write or learn M-of-N rules that you can read, question and run.

    Start with `mofn demo`, or with `mofn learn TABLE --target COLUMN -o model.rules`.
    """


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command line, and exit with its status."""
    # A command ends after one job, so the compiled kernel must earn back its loading within it.
    os.environ.setdefault("MOFN_FAST_AFTER", "1")
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.simplefilter("default", MofnWarning)
        warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
        try:
            commands.main(arguments, prog_name="mofn")
        except MofnError as error:
            sys.exit(_fail(str(error)))
        except MemoryError:
            sys.exit(_fail("There is not enough memory for this."))
        except OSError as error:  # files are handled where they are opened; this is the output
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(_fail(f"Cannot write the output: {error.strerror or error}."))


def _fail(message: str) -> int:
    click.echo(f"Error: {message}", err=True)
    return 1
