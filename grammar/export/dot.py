"""The rule graph for Graphviz, from the inputs on the left to the conclusions on the right."""

from collections.abc import Iterator

from mofn.grammar.export.text import readable
from mofn.grammar.export.words import Words
from mofn.kb.base import KnowledgeBase
from mofn.kb.circuit import Circuit, Gate, Kind, circuit_of
from mofn.kb.spelling import spell_number

_OPENING = """\
digraph rules {
  graph [rankdir=LR, newrank=true, ranksep=1.2, nodesep=0.15, fontname=Helvetica, fontsize=10]
  node [shape=box, style="rounded,filled", color="#c3c8d0", fillcolor=white, fontname=Helvetica]
  edge [color="#2563b0", arrowsize=0.7, labeldistance=1.8, fontname=Helvetica, fontsize=10]"""
_NEGATED = ['style=dashed, arrowhead=odot, color="#c2571a"']
_LONGEST_STRING = 2000  # Graphviz refuses a quoted string of 16 kB, but joins shorter ones


def to_dot(kb: KnowledgeBase) -> str:
    """Nested formulas, and the rules of a head that has several, get nodes of their own."""
    circuit = circuit_of(kb)
    used = {source for gate in circuit.gates.values() for source in gate.sources.tolist()}
    titles = {node: readable(key) for key, node in circuit.nodes.items()}
    titles |= dict.fromkeys(circuit.requirements, "require")
    titles |= {node: f"prefer {spell_number(weight)}" for weight, node in circuit.preferences}
    inputs = sorted(node for node in used if node < circuit.input_size)
    lines = [f"n{node} [label={_label(titles[node])}]" for node in inputs]
    lines.append(f"{{rank=same; {' '.join(f'n{node}' for node in inputs)}}}")
    outputs = {circuit.nodes[key] for key in kb.outputs}
    for node, gate in circuit.gates.items():
        fill = "#ffe9b8" if node in outputs else "#dfeafa" if node in titles else "#f1f2f4"
        label = _label(*([titles[node]] if node in titles else []), _test(gate))
        lines += [f'n{node} [label={label}, fillcolor="{fill}"]', *_edges(gate)]
    lines += _rivals(circuit)
    remarks = Words(kb).remarks()
    if unused := circuit.input_size - len(inputs):
        remarks.append(f"Input atoms that nothing uses, and are not drawn: {unused}")
    lines += [f"label={_label(*remarks)}"] if remarks else []
    return "\n  ".join([_OPENING, *lines]) + "\n}\n"


def _test(gate: Gate) -> str:
    if gate.kind is Kind.SCORE and gate.origin is None:
        return "no rule: scores 0"
    test = f"{'exactly ' * (gate.kind is Kind.EQUAL)}{-gate.lowest} of {gate.highest - gate.lowest}"
    if gate.confidence:
        test += f", confidence {spell_number(gate.confidence)}"
    return test + (", never below" if gate.kind is Kind.IMPLIED else "")


def _edges(gate: Gate) -> Iterator[str]:
    for node, positive, weight in gate.members:
        style = [] if positive else _NEGATED
        if weight > 1:
            style = [*style, f'taillabel="×{weight}", penwidth={min(weight, 4)}']
        yield f"n{node} -> n{gate.node}" + (f" [{', '.join(style)}]" if style else "")


def _rivals(circuit: Circuit) -> Iterator[str]:
    for index, output in enumerate(circuit.outputs):
        label = _label(f"{readable(output.variable.name)}: the top score wins")
        nodes = " ".join(f"n{node}" for node in output.nodes)
        look = f'label={label}; style=rounded; color="#c3c8d0"'
        yield f"subgraph cluster_{index} {{{look}; {{rank=same; {nodes}}}}}"


def _label(*lines: str) -> str:
    """Graphviz gives a meaning to backslashes and to HTML's entities, even in quotes."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})
    text = "\n".join(lines)
    starts = range(0, len(text), _LONGEST_STRING)
    return " + ".join(f'"{text[at : at + _LONGEST_STRING].translate(escapes)}"' for at in starts)
