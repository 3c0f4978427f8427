"""Bases as text for people and other programs, one module a format. See `grammar.formats`."""
