"""Moved."""

from mofn.engine.queries.question import Graded as Graded
