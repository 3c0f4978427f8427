"""Moved."""

from mofn.queries import Probability as Probability
from mofn.queries import bounds as bounds
from mofn.queries import probability as probability
