"""Moved to `grammar.formats`."""

from mofn.grammar.formats import READERS, import_rules

__all__ = ["READERS", "import_rules"]
