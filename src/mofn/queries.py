"""The questions that a base answers, with their targets as text or as sympy terms."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import TYPE_CHECKING, Any

from mofn.engine.data.evidence import Facts, read_evidence
from mofn.engine.deadline import TIME_LIMIT, Deadline
from mofn.engine.inference.options import Options
from mofn.engine.inference.query import Router, warned
from mofn.engine.queries.ask import Answer, Cases, answer, list_cases
from mofn.engine.queries.bounds import Bounds, formula_bounds
from mofn.engine.queries.check import Finding, find_faults
from mofn.engine.queries.compare import Comparison, differences
from mofn.engine.queries.counterfactual import Counterfactual, fewest_changes, worded_like
from mofn.engine.queries.information import Ranking, rank_inputs
from mofn.engine.queries.monotonic import read_directions
from mofn.engine.queries.moves import Ranges
from mofn.engine.queries.penalty import Worlds, best_worlds
from mofn.engine.queries.question import Question
from mofn.engine.queries.why import Explanation, explain
from mofn.kb.base import KnowledgeBase, checked_base
from mofn.kb.errors import MofnError, check_whole
from mofn.kb.formula import TRUE
from mofn.kb.statements import as_formula
from mofn.kb.variables import YesNo
from mofn.targets import read_formula, read_positive, read_target

if TYPE_CHECKING:
    from sympy.logic.boolalg import Boolean

    from mofn.engine.data.labelled import Column
    from mofn.engine.data.rows import Rows
    from mofn.engine.inference.query import Atoms
    from mofn.engine.measures.change import Change
    from mofn.kb.files import StrPath

MOST_CASES = 100
MOST_WORLDS = 10


def ask(
    kb: KnowledgeBase,
    formula: str | Boolean,
    evidence: Facts | None = None,
    *,
    most_probable: bool = False,
    time_limit: float = TIME_LIMIT,
) -> Answer:
    """Whether a formula is always, never or sometimes true, with the rules read as logic.

    Args:
        kb: the rule base.
        formula: an atom (`flu`, `flu=no`, `risk=high`), or a formula as text or a sympy term.
        evidence: what is known, by name. A fractional value leaves an input unknown.
        most_probable: count only the worlds that break the least weight of preferences.
        time_limit: seconds, after which the verdict is "unknown".

    Returns:
        An `Answer`, with the `verdict`, and an `example` and a `counterexample` where they exist.

    Raises:
        MofnError: the formula or the evidence is malformed.
        ImpossibleEvidenceError: with a minimal set of facts and statements that clash.

    Example:
        >>> import mofn
        >>> kb = mofn.loads("flu <-> 2 of {fever, cough, aches}")
        >>> mofn.ask(kb, "flu -> fever", {"cough": False}).verdict
        'always'
        >>> mofn.ask(kb, "flu -> fever").counterexample
        {'fever': False, 'cough': True, 'aches': True}
    """
    question = Question(kb, read_formula(kb, formula), evidence, time_limit)
    return answer(question, most_probable=most_probable)


def cases(
    kb: KnowledgeBase,
    formula: str | Boolean,
    evidence: Facts | None = None,
    *,
    limit: int = MOST_CASES,
    time_limit: float = TIME_LIMIT,
) -> Cases:
    """List the settings of the unknown inputs that make a formula true, read as logic.

    Args:
        kb: the rule base.
        formula: an atom (`flu`, `flu=no`, `risk=high`), or a formula as text or a sympy term.
        evidence: what is known, by name. A fractional value leaves an input unknown.
        limit: the most cases to list.
        time_limit: seconds, after which the cases found so far are given.

    Returns:
        `Cases`, with the `rows` and whether they are `complete`. Its `len` counts them.

    Raises:
        MofnError: as `ask` does.

    Example:
        >>> import mofn
        >>> len(mofn.cases(mofn.loads("flu <-> 2 of {fever, cough, aches}"), "flu"))
        4
    """
    check_whole(limit, "limit", 1)
    return list_cases(Question(kb, read_formula(kb, formula), evidence, time_limit), limit)


def why(
    kb: KnowledgeBase,
    target: str | Boolean,
    evidence: Facts | None = None,
    *,
    time_limit: float = TIME_LIMIT,
) -> Explanation:
    """Explain why a conclusion holds, or does not, or is still open, with the rules read as logic.

    Args:
        kb: the rule base.
        target: an output's name, an atom (`flu`, `flu=no`, `risk=high`) or a formula. An output
            stands for its value or, while that is open, for the one that `predict` gives.
        evidence: what is known, by name. A fractional value leaves an input unknown.
        time_limit: seconds, after which the reason may not be minimal, or the verdict "unknown".

    Returns:
        An `Explanation`, with a `reason`, which is a part of the evidence that suffices, and the
        derivation as `steps` and as a `tree` of text.

    Raises:
        MofnError: as `ask` does.

    Example:
        >>> import mofn
        >>> kb = mofn.loads("flu <-> 3 of {2*fever, cough, aches}")
        >>> mofn.why(kb, "flu", {"fever": False, "cough": True, "aches": False}).reason
        {'fever': False}
    """
    return explain(Question(kb, read_target(kb, target), evidence, time_limit))


def counterfactual(
    kb: KnowledgeBase,
    target: str | Boolean,
    evidence: Facts | None = None,
    *,
    fixed: Atoms = (),
    ranges: Ranges | None = None,
    confidence: float | None = None,
    alternatives: int = 0,
    time_limit: float = TIME_LIMIT,
) -> Counterfactual:
    """The fewest changes to the known inputs that turn a conclusion, and of those the smallest.

    A target that holds is made false, any other is made true, and an output is given another
    value. A number moves just as far as it must. The changed row meets every `require`, and is
    plausible by the profiles if it can be.

    Args:
        kb: the rule base.
        target: an output's name, an atom (`flu`, `flu=no`, `risk=high`) or a formula.
        evidence: the case as it is, by name. An unknown input costs no change.
        fixed: the inputs that cannot change, besides those declared `fixed` that have no range.
        ranges: what an input may change to, by name: `(low, high)` for a number, ends included
            and None for an open end, or else a list of values. It may always stay as it is.
        confidence: the probability that the new conclusion must reach. This replaces the hard
            reading: a target then holds if its probability is at least this.
        alternatives: how many further answers to look for. Each leaves alone at least one input
            that each earlier answer changes.
        time_limit: seconds, after which the best answer so far is given.

    Returns:
        A `Counterfactual`, with the `changes`, what it is `assuming` of unknown inputs, whether
        it is proved `minimal`, and its `alternatives`.

    Raises:
        MofnError: as `ask` does, or `fixed` or `ranges` names something that is not an input.

    Example:
        >>> import mofn
        >>> kb = mofn.loads('''
        ...     input age at {30, 50}, debt at {0.2}
        ...     2: ok <-> 2 of {age<50, debt<0.2, owner}''')
        >>> row = {"age": 52, "debt": 0.3, "owner": True}
        >>> mofn.counterfactual(kb, "ok", row).changes
        {'age': 49.0}
        >>> mofn.counterfactual(kb, "ok", row, ranges={"age": (52, None)}).changes
        {'debt': 0.19}
        >>> mofn.counterfactual(kb, "ok", row, confidence=0.9).changes
        {'age': 49.0, 'debt': 0.19}
    """
    question = Question(kb, read_target(kb, target), evidence, time_limit)
    found = fewest_changes(
        question, fixed=fixed, ranges=ranges, confidence=confidence, alternatives=alternatives
    )
    return found if evidence is None else worded_like(evidence, found, kb)


def next_question(
    kb: KnowledgeBase,
    target: str | Boolean,
    evidence: Facts | None = None,
    *,
    hard: bool = False,
    time_limit: float = TIME_LIMIT,
) -> Ranking:
    """Rank the unknown inputs by their mutual information with a target.

    Unlike the logical questions, this uses the priors, the profiles and the rules' confidences.

    Args:
        kb: the rule base.
        target: an output's name, an atom (`flu`, `flu=no`, `risk=high`) or a formula.
        evidence: what is known, by name.
        hard: read every rule as logic.
        time_limit: seconds, after which the ranking may be approximate or incomplete.

    Returns:
        A `Ranking`, with the `gains` in bits and the `best` input to find out next.

    Raises:
        MofnError: as `infer` does.

    Example:
        >>> import mofn
        >>> mofn.next_question(mofn.loads("flu <-> 3 of {cough, 2*fever, aches}"), "flu").best
        'fever'
    """
    return rank_inputs(kb, read_target(kb, target), evidence, hard=hard, time_limit=time_limit)


def check(
    kb: KnowledgeBase,
    *,
    increasing: Atoms = (),
    decreasing: Atoms = (),
    positive: object = None,
    cases: Rows | StrPath | None = None,
    time_limit: float = TIME_LIMIT,
) -> list[Finding]:
    """Find dead and redundant rules, slips of names and clashes; verify monotonicity and cases.

    Args:
        kb: the rule base. Its rules are read hard, except in the test of monotonicity.
        increasing: numeric, ordered or yes/no inputs whose rise must never lower the probability of
            `positive`, in any complete row.
        decreasing: those whose rise must never raise it.
        positive: a class, or an atom or formula. It may be left out if the base has just one
            conclusion with a rule.
        cases: a table of inputs and expected conclusions. A conclusion's cell holds a value,
            `unknown` if it must not be settled, or nothing. A failure is a finding of the kind
            "case".
        time_limit: seconds, after which a finding of the kind "unknown" says what is left open.

    Returns:
        A list of `Finding`s. An input that has none is proved monotonic.

    Raises:
        MofnError: an input has no order, or `positive` is needed or is not in the base.

    Example:
        >>> import mofn
        >>> kb = mofn.loads("input age at {30, 45}\\nold <-> age>=30 & age>=45")
        >>> [finding.message for finding in mofn.check(kb, increasing="age")]
        ['age>=30 can be left out.']
        >>> finding = mofn.check(kb, decreasing="age")[0]
        >>> finding.kind, finding.rows
        ('monotonic', ({'age': 30.0}, {'age': 45.0}))
    """
    directions = read_directions(checked_base(kb), increasing, decreasing)
    if positive is not None and not directions:
        raise MofnError("positive goes with increasing or decreasing, and neither was given.")
    failed: list[Finding] = []
    if cases is not None:
        from mofn.engine.queries.cases import failed_cases  # these load pandas
        from mofn.rows import opened

        table: Any = opened(cases, None, kb)
        if table is not cases:
            table.index += 1  # as people count the rows of a file
        failed += failed_cases(kb, table, time_limit)
    formula = read_positive(kb, positive) if directions else None
    return failed + find_faults(kb, directions, formula, Deadline(time_limit))


def compare(
    first: KnowledgeBase,
    second: KnowledgeBase,
    *,
    rows: Rows | StrPath | None = None,
    target: Column | None = None,
    time_limit: float = TIME_LIMIT,
) -> Comparison:
    """Prove that two bases, read as logic, agree on their outputs, or find a row where they differ.

    Args:
        first, second: the bases. The verdict is about the rows that both accept, and the
            conclusions that both have.
        rows: a table on which to count the decisions that change.
        target: its column of labels, if that is not named as the output is.
        time_limit: seconds, after which the verdict is "unknown".

    Returns:
        A `Comparison`, with the `verdict` and, if they differ, a `row` that shows it. It also has
        the conclusions of only one base, the confidences that differ, and the figures on `rows`.

    Raises:
        MofnError: the bases share no output or no row, or an input is of another kind in each.

    Example:
        >>> import mofn
        >>> mofn.compare(mofn.loads("h <-> 2 of {a, b}"), mofn.loads("h <-> b & a")).verdict
        'same'
    """
    return with_changes(first, second, rows, target, time_limit)[0]


def with_changes(
    first: KnowledgeBase, second: KnowledgeBase, rows: Any, target: Any, time_limit: float
) -> tuple[Comparison, Change | None]:
    """What `compare` returns, and how the decisions on the rows move."""
    found = differences(first, second, Deadline(time_limit))
    if rows is None:
        if target is not None:
            raise MofnError("target names a column of rows, and none were given.")
        return found, None
    from mofn.engine.measures.change import changes  # these load pandas
    from mofn.rows import opened

    change = changes(first, second, opened(rows, target, first), target)
    figures = {name: getattr(change, name) for name in ("changed", "log_loss_change", "interval")}
    return replace(found, **figures), change


def satisfiable(term: Boolean, *, all_models: bool = False) -> Any:
    """As sympy's function of this name, but right on `MofN` nodes of any size.

    Args:
        term: a sympy Boolean over symbols.
        all_models: give a generator of every model instead, which yields False if there is none.

    Returns:
        A model, which is a dict from each symbol to True or False; or False if there is none.

    Raises:
        MofnError: the term is not made of symbols, logical connectives and `MofN` nodes.

    Example:
        >>> import mofn
        >>> from sympy import symbols
        >>> a, b, c = symbols("a b c")
        >>> mofn.satisfiable(mofn.MofN(2, a, b, c) & ~a & ~b)
        False
        >>> mofn.satisfiable(mofn.MofN(2, a, b, c) & ~a)
        {a: False, b: True, c: True}
    """
    from sympy import Symbol, default_sort_key

    # Their own names may be alike, or may read as something else in a base.
    symbols = sorted(getattr(term, "free_symbols", ()), key=default_sort_key)
    plain = {symbol: Symbol(f"x{place}") for place, symbol in enumerate(symbols)}
    try:
        formula = as_formula(term.xreplace(plain) if plain else term)
    except MofnError:
        as_formula(term)  # the same error, in the caller's own names
        raise
    question = Question(KnowledgeBase(YesNo(s.name) for s in plain.values()), formula, None, inf)

    def models() -> Iterator[dict[Any, bool] | bool]:
        solver, world = question.solver(), None
        while (found := solver.find({question.node: True})) is not None:
            world = found[: len(symbols)].tolist()
            yield dict(zip(symbols, world, strict=True)) or {True: True}
            solver.system.add_clause(solver.literal(n, not value) for n, value in enumerate(world))
        if world is None:
            yield False

    return models() if all_models else next(models())


def most_probable(
    kb: KnowledgeBase,
    evidence: Facts | None = None,
    *,
    priors: bool = False,
    limit: int = MOST_WORLDS,
    time_limit: float = TIME_LIMIT,
) -> Worlds:
    """Find the worlds that break the least weight of `prefer` statements, by MaxSAT.

    Args:
        kb: the rule base. Its rules are read as logic.
        evidence: what is known, by name.
        priors: let an unlikely value of an input add to the penalty too.
        limit: the most worlds to list, among those that tie.
        time_limit: seconds, after which the worlds found so far are given.

    Returns:
        `Worlds`, with the `worlds`, their `penalty` and the preferences that each has `broken`.

    Raises:
        MofnError: as `ask` does.

    Example:
        >>> import mofn
        >>> kb = mofn.loads("prefer 1: bird -> flies\\nprefer 3: penguin -> ~flies")
        >>> mofn.most_probable(kb, {"bird": True, "penguin": True}).worlds
        ({'bird': True, 'flies': False, 'penguin': True},)
    """
    check_whole(limit, "limit", 1)
    return best_worlds(Question(kb, TRUE, evidence, time_limit), limit, priors=priors)


@dataclass(frozen=True)
class Probability:
    """What `probability` returns. `float(result)` is its value.

    Attributes:
        value: the probability.
        method, exact: the method that was used, and whether its answer is exact.
        stderr, converged: if it was sampled, the standard error and whether that met `precision`.
        note: why the answer is approximate, if it is.
        assumed: the unknown inputs on which it rests, and for which the base states no prior.
    """

    value: float
    method: str
    exact: bool
    stderr: float | None
    converged: bool
    note: str | None
    assumed: tuple[str, ...] = ()

    def __float__(self) -> float:
        return self.value


def probability(
    kb: KnowledgeBase,
    formula: str | Boolean,
    evidence: Facts | None = None,
    method: str = "auto",
    hard: bool = False,
    *,
    seed: int = 0,
    precision: float = Options.precision,
    time_limit: float = Options.time_limit,
    memory_limit: float = Options.memory_limit,
) -> Probability:
    """The probability of a formula, given partial evidence.

    A formula's atoms nearly always share ancestors, so here `auto` takes `layered` only where it
    is exact; otherwise `exact` if it fits, and else `sample`.

    Args:
        kb: the rule base.
        formula: an atom (`flu`, `flu=no`, `risk=high`), or a formula as text or a sympy term.
        evidence: what is known, by name; other inputs keep their priors.
        method, hard, seed, precision, time_limit, memory_limit: as for `infer`.

    Returns:
        A `Probability`, with the `value` and how it was obtained.

    Raises:
        MofnError: as `infer` does, or the formula cannot be read.

    Example:
        >>> import mofn
        >>> round(mofn.probability(mofn.loads("flu <-> fever & cough"), "fever -> flu").value, 6)
        0.75
    """
    method = "best" if method == "auto" else method
    options = Options(method, hard, seed, precision, time_limit, memory_limit)
    kb = options.reading(kb)
    r = warned(Router(kb, [read_formula(kb, formula)], options).answer(read_evidence(kb, evidence)))
    ((key, value),) = r.items()
    stderr = None if r.stderr is None else r.stderr[key]
    return Probability(value, r.method, r.exact, stderr, r.converged, r.note, r.assumed)


def bounds(
    kb: KnowledgeBase,
    target: str | Boolean,
    evidence: Facts | None = None,
    *,
    hard: bool = False,
    time_limit: float = TIME_LIMIT,
) -> Bounds:
    """The lowest and highest probability of a target, however the unknown inputs turn out.

    Priors play no part, and an input with a fractional value may still turn out either way.

    Args:
        kb: the rule base.
        target: an atom (`flu`, `flu=no`, `risk=high`), or a formula as text or a sympy term.
        evidence: what is known, by name.
        hard: read every rule as logic.
        time_limit: seconds, after which the range may be wider than the true one.

    Returns:
        `Bounds`, with `low`, `high`, and whether both can be reached (`tight`).

    Raises:
        MofnError: the target or the evidence is malformed, or no completion is possible.

    Example:
        >>> import mofn
        >>> mofn.bounds(mofn.loads("flu <-> 2 of {fever, cough, aches}"), "flu", {"fever": True})
        Bounds(low=0.0, high=1.0, tight=True)
    """
    return formula_bounds(kb, read_formula(kb, target), evidence, hard, Deadline(time_limit))
