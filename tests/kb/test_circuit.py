import numpy as np
import pytest

import mofn
from mofn.engine.solver.propagation import evaluate
from mofn.kb.circuit import circuit_of

import reference


def test_runs_of_one_input_are_flattened_into_its_atoms():
    kb = mofn.loads("""
        input c in {a, b, d}, x at {7, 1, 5, ?}
        1: h <-> 2 of {2*(c=a | c=b), x>=1 & x<5, x<1 | x>=7, c!=a & c!=d, p & q}
    """)
    circuit = circuit_of(kb)
    gate = circuit.flattened().gates[circuit.nodes["h"]]
    assert sum(gate.sources >= circuit.input_size) == 1
    assert sum(circuit.gates[gate.node].sources >= circuit.input_size) == 5


@pytest.mark.parametrize("seed", range(40))
def test_flattening_changes_no_count(seed):
    kb = reference.random_base(seed, inputs=2, depth=3, gaps=True, format3=True, ordered=seed % 2)
    circuit = circuit_of(kb)
    flat = circuit.flattened()
    for _, world, _ in reference.worlds(kb, hard=True):
        truths = np.zeros(circuit.size, bool)
        truths[: circuit.input_size] = [world[atom] for atom in kb.layers[0]]
        evaluate(circuit, truths, range(circuit.size))
        for gate, twin in zip(circuit.gates.values(), flat.gates.values(), strict=True):
            assert len({int(g.weights @ truths[g.sources]) - g.m for g in (gate, twin)}) == 1
