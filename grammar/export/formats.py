"""Moved to `grammar.formats`."""

from mofn.grammar.formats import WRITERS, export

__all__ = ["WRITERS", "export"]
