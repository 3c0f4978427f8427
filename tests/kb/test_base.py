import pickle
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import networkx as nx
import pytest
from sympy import ITE, Equivalent, Symbol, Xor, false, symbols

import mofn
from mofn import Category, KnowledgeBase, MofN, Rule, YesNo
from mofn.kb.base import once_per_base

import reference

a, b, c = symbols("a b c")


def test_python_builds_what_text_does():
    built = KnowledgeBase(
        [
            YesNo("a", 0.2),
            Category("s", {"x": 0.25, "y": None}),
            Rule("h", MofN(3, a, ~b, Symbol("s=x"), weights=[2, 1, 1]), 3),
            mofn.Prefer(1.5, a >> c),
            mofn.Require(~(a & b)),
        ]
    )
    assert built == mofn.loads("""
        input a: 0.2, s in {x: 0.25, y}
        3: h <-> 3 of {2*a, ~b, s=x}
        prefer 1.5: a -> c
        require ~(a & b)
    """)


@pytest.mark.parametrize("term", [Xor(a, b, c), ITE(a, b, c), Equivalent(a, b, c)])
def test_other_sympy_connectives_keep_their_meaning(term):
    for row, world, _ in reference.worlds(KnowledgeBase([Rule("h", term)])):
        assert world["h"] == bool(term.subs(row))


@pytest.mark.parametrize(
    ("body", "m", "members", "weights"),
    [
        ("c & (a & ~b)", 3, (c, a, ~b), (1, 1, 1)),
        ("a | b & c", 1, (a, b & c), (1, 1)),
        ("~(a | b)", 2, (~a, ~b), (1, 1)),
        ("~3 of {2*a, b, c}", 2, (~a, ~b, ~c), (2, 1, 1)),
        ("a -> b", 1, (a >> b,), (1,)),
        ("a & a", 1, (a,), (1,)),
        ("5 of {a, b}", 5, (a, b), (1, 1)),
    ],
)
def test_a_body_has_one_normal_form(body, m, members, weights):
    (rule,) = mofn.loads(f"3: h <-> {body}")
    assert (rule.head, rule.m, rule.members, rule.weights) == (Symbol("h"), m, members, weights)


def test_a_rule_that_is_false_as_logic_still_has_a_graded_value():
    kb = mofn.loads("3: h <-> 3 of {a, b}")
    assert kb.rules[0].body is false
    assert mofn.infer(kb, {a: True, b: True})["h"] == pytest.approx(0.182426, abs=1e-6)


def test_the_graph_is_layered_and_frozen(flu):
    assert flu.layers[1:] == (("infection", "exposed"), ("flu",))
    assert flu.graph.edges["vaccinated", "exposed"] == {"sign": -1, "weight": 1}
    assert nx.ancestors(flu.graph, "infection") == {"fever", "cough", "aches"}
    assert nx.is_frozen(flu.graph)
    for seed in range(50):
        graph = reference.random_base(seed).graph
        assert all(graph.nodes[u]["layer"] < graph.nodes[v]["layer"] for u, v in graph.edges)


def test_a_rule_without_members_is_not_an_input():
    assert mofn.loads("input a\nh <-> 0 of {}").layers == (("a",), ("h",))


def test_inputs_outputs_and_literals(flu):
    assert (flu.outputs, flu.literal_count, len(flu)) == (("flu",), 8, 3)
    nested = mofn.loads("h <-> 2 of {3*(a & ~b), c, true}")
    assert nested.literal_count == nested.to_frame().literals[0] == 3
    kb = mofn.loads("1: y=q <-> z & c=r\nh <-> z\noutput y in {p, q}\ninput c in {r, *}")
    assert (kb.inputs, kb.outputs) == (("c=r", "z"), ("y=p", "y=q"))


def test_is_indexed_by_head(flu):
    assert flu["flu"] == flu[Symbol("flu")] == flu.rules[-1:]
    assert flu["fever"] == ()
    with pytest.raises(mofn.MofnError, match="Did you mean 'flu'"):
        flu["flue"]


def test_a_slice_keeps_the_atoms_probability():
    smaller = 0
    for seed in range(80):
        kb = reference.random_base(seed, constraints=seed % 2)
        atom, expected = kb.layers[1][0], reference.marginals(kb)
        if expected:
            part = kb.slice(atom)
            smaller += len(part.atoms) < len(kb.atoms)
            assert reference.marginals(part)[atom] == pytest.approx(expected[atom])
    assert smaller > 30


def test_merging_keeps_shared_statements_once(flu):
    assert set((flu.slice("infection") | flu.slice("flu")).rules) == set(flu.rules)
    with pytest.raises(mofn.MofnError, match="declared twice"):
        flu.merge(mofn.loads("input fever: 0.9"))


def test_merging_unites_the_cuts_of_a_number():
    merged = mofn.loads("a <-> x>1") | mofn.loads("input x at {0: 0.9}\nb <-> x>=2")
    assert merged == mofn.loads("input x at {0: 0.9}\na <-> x>1\nb <-> x>=2")
    with pytest.raises(mofn.MofnError, match=r"both 0\.9 and 0\.8"):
        merged | mofn.loads("input x at {0: 0.8}")


def test_one_call_gives_the_rules_as_a_table():
    table = mofn.loads("2: h <-> 2 of {a, b, c} [fidelity=0.9]\ng <- h").to_frame()
    assert table.loc[0].tolist() == ["h", "<->", "2 of {a, b, c}", 2.0, 2, 3, 1, 0.9]
    assert table.loc[1, "layer"] == 2


def test_is_immutable_and_pickles_without_its_caches(flu):
    for thing, attribute in [(flu, "rules"), (flu.rules[0], "confidence")]:
        with pytest.raises(AttributeError):
            setattr(thing, attribute, ())
    kb = mofn.loads(mofn.dumps(flu))
    size = len(pickle.dumps(kb))
    mofn.infer(kb), kb.graph
    assert len(pickle.dumps(kb)) == size
    assert pickle.loads(pickle.dumps(kb)) == flu


@pytest.mark.parametrize(
    "call",
    [
        lambda kb: mofn.save("swapped.rules", kb),
        lambda kb: mofn.save(kb, None),
        lambda kb: mofn.probability("flu.rules", "fever"),
        lambda kb: kb.merge(None),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(flu, call):
    with pytest.raises(mofn.MofnError, match="Expected"):
        call(flu)


def test_threads_that_build_at_once_all_get_one_result():
    together = Barrier(4)

    @once_per_base
    def built(_kb):
        together.wait(timeout=30)
        return object()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(built, [mofn.loads("h <-> a")] * 4))) == 1


def test_every_statement_is_its_own_record_and_its_own_copy(root):
    for name in ("language-1", "language-2", "language-3"):
        for statement in mofn.load(root / "tests" / "fixtures" / f"{name}.rules").statements:
            for copy in (statement.replace(), statement.from_record(statement.to_record())):
                assert (copy, copy.comment) == (statement, statement.comment)
