"""Until the public names have moved."""

import importlib
from typing import Any

from mofn.kb.score import Score as Score

score: Any = importlib.import_module("mofn.scoring").score
