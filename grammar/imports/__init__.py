"""Bases from the text of other programs, one module a format. See `grammar.formats`."""
