"""Moved to `errors`."""

from mofn.kb.errors import MAX_EXPANSION as MAX_EXPANSION
from mofn.kb.errors import MAX_VALUES as MAX_VALUES
