"""What MkDocs needs to build the site from pages that are written to be read on GitHub too."""

import re

import click
import griffe

from mofn.cli.main import command_named, commands

# In api.md and commands.md, a paragraph of names stands for their generated entries.
NAMES = re.compile(r"^`\w+`(?:,\s`\w+`)+$", re.M)


def on_page_markdown(markdown, page, **_):
    if entry := {"api": docstring, "commands": usage}.get(page.file.name):
        markdown = NAMES.sub(lambda m: "\n".join(map(entry, re.findall(r"\w+", m[0]))), markdown)
    # GitHub needs a pipe in a table's code escaped, and Python-Markdown would show the backslash.
    return markdown.replace(r"\|", "|")


def docstring(name):
    return f"::: mofn.{name}\n"


def usage(name):
    parent = click.Context(commands, info_name="mofn", terminal_width=80)
    context = click.Context(command_named(name), parent, info_name=name)
    return f"### mofn {name}\n\n```text\n{context.get_help()}\n```\n"


class Docstrings(griffe.Extension):
    """Adapts our docstrings to griffe's reading of Google style."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            text = re.sub(r"^Example:", "Examples:", obj.docstring.value, flags=re.M)
            # In `low, high: its ends`, griffe takes what follows a plain space for a type.
            shared = re.compile(r"(?<=^    )\w+(?:, \w+)+:", re.M)
            obj.docstring.value = shared.sub(lambda names: names[0].replace(" ", "\xa0"), text)
