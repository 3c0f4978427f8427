"""Little work is done once the time limit has passed. The clock counts work, not seconds."""

from types import SimpleNamespace

import pytest

import mofn
from mofn.engine import deadline
from mofn.engine.inference.forward.propagation import Propagation
from mofn.engine.solver import propagation

DEPTH = 150
CHAIN = mofn.loads(
    "h0 <-> x0\n"
    + "".join(f"4.0: h{i} <-> 2 of {{h{i - 1}, x{i}, z{i}}}\n" for i in range(1, DEPTH))
)
TOP = f"h{DEPTH - 1}"
ROW = {name: name[0] == "x" for name in CHAIN.inputs}
HALF = dict(list(ROW.items())[::3])
QUESTIONS = {
    "counterfactual": lambda **limit: mofn.counterfactual(CHAIN, TOP, ROW, alternatives=9, **limit),
    "why": lambda **limit: mofn.why(CHAIN, TOP, ROW, **limit),
    "cases": lambda **limit: mofn.cases(CHAIN, TOP, HALF, **limit),
    "worlds": lambda **limit: mofn.most_probable(CHAIN, HALF, priors=True, limit=99, **limit),
    "check": lambda **limit: mofn.check(CHAIN, **limit),
}


@pytest.fixture
def passes(monkeypatch):
    """Make a second pass for each time that as many gates are evaluated as the chain has."""
    clock = SimpleNamespace(gates=0, monotonic=lambda: clock.gates / DEPTH)

    def ticking(evaluate):
        def counted(*arguments):
            clock.gates += 1
            return evaluate(*arguments)

        return counted

    for name in ("excess_in", "excess_range"):
        monkeypatch.setattr(propagation, name, ticking(getattr(propagation, name)))
    monkeypatch.setattr(deadline, "time", clock)
    return clock.monotonic


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_question_ends_within_a_few_passes_of_its_limit(name, passes):
    QUESTIONS[name](time_limit=20)
    assert 18 <= passes() <= 23


@pytest.mark.parametrize("question", [mofn.bounds, mofn.next_question])
def test_a_forward_pass_stops_at_the_limit(question, monkeypatch):
    clock = SimpleNamespace(layers=0, monotonic=lambda: clock.layers)
    run = Propagation._run

    def counted(self, batch):
        clock.layers += self._pool.shape[1] > 1
        run(self, batch)

    monkeypatch.setattr(Propagation, "_run", counted)
    monkeypatch.setattr(deadline, "time", clock)
    kb = mofn.KnowledgeBase([*CHAIN.statements, *mofn.loads(f"y <-> ({TOP} <-> w)").rules])
    known = {name: value for name, value in ROW.items() if name != "x0"}
    question(kb, "y", known, time_limit=20)
    assert 20 <= clock.layers <= 22


def test_needless_changes_are_undone_in_blocks(passes):
    found = mofn.counterfactual(CHAIN, TOP, ROW, time_limit=DEPTH / 3)
    assert found.minimal and len(found.changes) == 1
