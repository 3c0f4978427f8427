"""Write or learn M-of-N rules that you can read, question and run.

The public names are listed in `__init__.pyi`. Each loads its module on first use, so that a small
job never waits for sympy, pandas or scikit-learn.
"""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
