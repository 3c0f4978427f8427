"""Turn a neural network into M-of-N rules that you can read, question and run.

The names in `__all__` are the public interface. Each loads its module on first use, so that a
small job never waits for sympy, pandas or scikit-learn.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.2.0"

_NAMES_IN = {
    "mofn.engine.extraction.extract": ("extract",),
    "mofn.engine.inference.batch": ("infer_table", "predict"),
    "mofn.engine.queries.bounds": ("Bounds",),
    "mofn.engine.inference.query": ("infer",),
    "mofn.engine.inference.result": ("Inference",),
    "mofn.engine.measures.margins": ("Margins", "rule_margins"),
    "mofn.engine.measures.probability": ("RuleProbability", "rule_probability"),
    "mofn.engine.measures.quality": ("Quality",),
    "mofn.engine.measures.score": ("Score", "score"),
    "mofn.engine.networks.loading": ("load_network", "save_network"),
    "mofn.engine.networks.network": ("Layer", "Network"),
    "mofn.engine.queries.ask": ("Answer", "Cases"),
    "mofn.engine.queries.check": ("Finding",),
    "mofn.engine.queries.compare": ("Comparison", "compare"),
    "mofn.engine.queries.counterfactual": ("Counterfactual",),
    "mofn.engine.queries.derivation": ("Member", "Step"),
    "mofn.engine.queries.graded": ("Graded",),
    "mofn.engine.queries.information": ("Ranking",),
    "mofn.engine.queries.penalty": ("Worlds",),
    "mofn.engine.queries.why": ("Explanation",),
    "mofn.engine.theory.energy": ("as_biconditionals", "formulas_to_rbm", "rbm_to_formulas"),
    "mofn.engine.theory.wiring": ("to_network",),
    "mofn.estimator": ("MofNClassifier",),
    "mofn.formulas": ("Probability", "bounds", "probability"),
    "mofn.grammar.errors": ("ParseError",),
    "mofn.grammar.export.formats": ("export",),
    "mofn.grammar.imports.formats": ("import_rules",),
    "mofn.grammar.parser": ("load", "loads"),
    "mofn.grammar.printer": ("dumps", "save"),
    "mofn.kb.base": ("KnowledgeBase",),
    "mofn.kb.errors": ("ImpossibleEvidenceError", "LimitError", "MofnError", "MofnWarning"),
    "mofn.kb.profile": ("Profile",),
    "mofn.kb.renaming": ("rename",),
    "mofn.kb.statements": ("Comment", "Prefer", "Require", "Rule"),
    "mofn.kb.term": ("MofN",),
    "mofn.kb.variables": ("Category", "Number", "Output", "YesNo"),
    "mofn.learning": ("learn", "refit", "train"),
    "mofn.queries": (
        "ask",
        "cases",
        "check",
        "counterfactual",
        "most_probable",
        "next_question",
        "why",
    ),
    "mofn.reports.page": ("report",),
    "mofn.streaming": ("infer_file",),
    "mofn.tables.reader": ("read_table",),
}
_MODULE_OF = {name: module for module, names in _NAMES_IN.items() for name in names}

if TYPE_CHECKING:
    from mofn.engine.extraction.extract import extract as extract
    from mofn.engine.inference.batch import infer_table as infer_table
    from mofn.engine.inference.batch import predict as predict
    from mofn.engine.inference.query import infer as infer
    from mofn.engine.inference.result import Inference as Inference
    from mofn.engine.measures.margins import Margins as Margins
    from mofn.engine.measures.margins import rule_margins as rule_margins
    from mofn.engine.measures.probability import RuleProbability as RuleProbability
    from mofn.engine.measures.probability import rule_probability as rule_probability
    from mofn.engine.measures.quality import Quality as Quality
    from mofn.engine.measures.score import Score as Score
    from mofn.engine.measures.score import score as score
    from mofn.engine.networks.loading import load_network as load_network
    from mofn.engine.networks.loading import save_network as save_network
    from mofn.engine.networks.network import Layer as Layer
    from mofn.engine.networks.network import Network as Network
    from mofn.engine.queries.ask import Answer as Answer
    from mofn.engine.queries.ask import Cases as Cases
    from mofn.engine.queries.bounds import Bounds as Bounds
    from mofn.engine.queries.check import Finding as Finding
    from mofn.engine.queries.compare import Comparison as Comparison
    from mofn.engine.queries.compare import compare as compare
    from mofn.engine.queries.counterfactual import Counterfactual as Counterfactual
    from mofn.engine.queries.derivation import Member as Member
    from mofn.engine.queries.derivation import Step as Step
    from mofn.engine.queries.graded import Graded as Graded
    from mofn.engine.queries.information import Ranking as Ranking
    from mofn.engine.queries.penalty import Worlds as Worlds
    from mofn.engine.queries.why import Explanation as Explanation
    from mofn.engine.theory.energy import as_biconditionals as as_biconditionals
    from mofn.engine.theory.energy import formulas_to_rbm as formulas_to_rbm
    from mofn.engine.theory.energy import rbm_to_formulas as rbm_to_formulas
    from mofn.engine.theory.wiring import to_network as to_network
    from mofn.estimator import MofNClassifier as MofNClassifier
    from mofn.formulas import Probability as Probability
    from mofn.formulas import bounds as bounds
    from mofn.formulas import probability as probability
    from mofn.grammar.errors import ParseError as ParseError
    from mofn.grammar.export.formats import export as export
    from mofn.grammar.imports.formats import import_rules as import_rules
    from mofn.grammar.parser import load as load
    from mofn.grammar.parser import loads as loads
    from mofn.grammar.printer import dumps as dumps
    from mofn.grammar.printer import save as save
    from mofn.kb.base import KnowledgeBase as KnowledgeBase
    from mofn.kb.errors import ImpossibleEvidenceError as ImpossibleEvidenceError
    from mofn.kb.errors import LimitError as LimitError
    from mofn.kb.errors import MofnError as MofnError
    from mofn.kb.errors import MofnWarning as MofnWarning
    from mofn.kb.profile import Profile as Profile
    from mofn.kb.renaming import rename as rename
    from mofn.kb.statements import Comment as Comment
    from mofn.kb.statements import Prefer as Prefer
    from mofn.kb.statements import Require as Require
    from mofn.kb.statements import Rule as Rule
    from mofn.kb.term import MofN as MofN
    from mofn.kb.variables import Category as Category
    from mofn.kb.variables import Number as Number
    from mofn.kb.variables import Output as Output
    from mofn.kb.variables import YesNo as YesNo
    from mofn.learning import learn as learn
    from mofn.learning import refit as refit
    from mofn.learning import train as train
    from mofn.queries import ask as ask
    from mofn.queries import cases as cases
    from mofn.queries import check as check
    from mofn.queries import counterfactual as counterfactual
    from mofn.queries import most_probable as most_probable
    from mofn.queries import next_question as next_question
    from mofn.queries import why as why
    from mofn.reports.page import report as report
    from mofn.streaming import infer_file as infer_file
    from mofn.tables.reader import read_table as read_table
else:
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'mofn' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(_MODULE_OF[name]), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
