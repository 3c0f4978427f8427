"""Moved to `base`."""

from mofn.kb.base import rename as rename
