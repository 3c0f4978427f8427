"""Moved."""

from mofn.engine.queries.why import Member as Member
from mofn.engine.queries.why import Step as Step
