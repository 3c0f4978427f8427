"""ONNX models whose graph is one sequence of dense layers."""

from pathlib import Path
from typing import Any

import numpy as np

from mofn.engine.networks.arrays import Allowance, decoding, library
from mofn.engine.networks.network import Network
from mofn.engine.networks.readers.chain import Chain, checked, finished, probe_rows, unsupported
from mofn.engine.networks.running import OnnxModel, calling, recorded_classes
from mofn.engine.numeric import AnyArray
from mofn.kb.errors import MofnError, quoted

_ACTIVATIONS = {"Sigmoid": "sigmoid", "Tanh": "tanh", "Relu": "relu"}
_IDLE = {"Identity", "Dropout", "Flatten", "Reshape", "Squeeze", "Unsqueeze"}
_FLOAT_TYPES = {1, 10, 11, 16}
# What converters put after the last layer, to turn probabilities into a label.
_LABELLING = {"ArgMax", "ZipMap", "ArrayFeatureExtractor", "Concat", "Cast", *_IDLE}


def from_onnx(data: bytes, path: Path) -> Network:
    """The network of the model at `path`, whose weights may lie in files beside it."""
    onnx = library("onnx", "onnx")
    with decoding("an ONNX model"):
        graph = onnx.load_model_from_string(data).graph
        walk = _Walk(onnx, graph, path.parent)
        for node in graph.node:
            walk.visit(node)
        if not walk.ends_in({output.name for output in graph.output}):
            raise unsupported("a last layer that is not the graph's output")
        network = finished(walk.chain.layers(), recorded_classes(onnx, graph))
    rows = probe_rows(network)
    try:
        with calling():
            outputs = OnnxModel(path)(rows)
    except MofnError as error:
        if walk.regroups:
            raise unsupported("a Reshape of its units without running it") from error
        return network  # every operator was understood
    return checked(network, lambda _: outputs, rows)


class _Walk:
    """Follows the one value that flows from the graph's input, node by node."""

    def __init__(self, onnx: Any, graph: Any, folder: Path) -> None:
        self._onnx, self._folder, self._allowance = onnx, folder, Allowance()
        self._constants = {tensor.name: self._array(tensor) for tensor in graph.initializer}
        self._shapes: set[str] = set()  # values computed from shapes alone, for Reshape
        self._labelling = False
        self._complement = ""  # 1 - p, until it is set before p as the first of two classes
        self.regroups = False  # whether units are reshaped, after which an axis may be any of them
        self.chain = Chain()
        inputs = [value for value in graph.input if value.name not in self._constants]
        if len(inputs) != 1:
            raise unsupported(f"a graph with {len(inputs)} inputs")
        self._flow, self._last = inputs[0].name, ""
        self.chain.row_shape = [d.dim_value for d in inputs[0].type.tensor_type.shape.dim[1:]]

    def ends_in(self, outputs: set[str]) -> bool:
        return not self._complement and (self._labelling or self._flow in outputs)

    def visit(self, node: Any) -> None:
        settings = {a.name: self._onnx.helper.get_attribute_value(a) for a in node.attribute}
        moving = [name for name in node.input if name and name not in self._constants]
        if not moving:
            self._fold(node, settings)
        elif node.op_type == "Shape" or self._shapes.issuperset(moving):
            self._shapes.update(node.output)
        elif self._labelling or self._starts_labelling(node):
            self._label(node, settings)
        elif [name for name in moving if name not in self._shapes] == [self._flow]:
            self._add(node, settings)
            self._flow = node.output[0]
            self._last = self._last if node.op_type in _IDLE else node.op_type
        else:
            raise unsupported(f"{_described(node)}, which is on a branch")

    def _array(self, tensor: Any) -> AnyArray:
        self._allowance.spend(tensor.dims)
        array: AnyArray = self._onnx.numpy_helper.to_array(tensor, str(self._folder))
        return array.astype(np.float32) if array.dtype.name == "bfloat16" else array

    def _fold(self, node: Any, settings: dict[str, Any]) -> None:
        """Work out a node over constants."""
        if node.op_type == "Constant":
            (value,) = settings.values()
            constant = self._array(value) if "value" in settings else np.array(value)
        elif node.op_type in ("Identity", "Cast"):
            constant = self._constants[node.input[0]]
        elif node.op_type == "Transpose":
            constant = self._constants[node.input[0]].transpose(settings.get("perm"))
        else:  # harmless if it only goes into a shape; any other use is refused
            self._shapes.update(node.output)
            return
        self._constants[node.output[0]] = constant

    def _starts_labelling(self, node: Any) -> bool:
        from_one = node.op_type == "Sub" and np.all(self._constants.get(node.input[0]) == 1)
        return node.op_type in ("ArgMax", "ZipMap") or bool(from_one and self._last == "Sigmoid")

    def _label(self, node: Any, settings: dict[str, Any]) -> None:
        rescales = settings.get("norm") == b"L1" and self._last == "LinearClassifier"
        if self._labelling and node.op_type not in _LABELLING and not rescales:
            raise unsupported(_described(node))
        self._labelling = True
        if node.op_type == "Sub":
            self._complement = node.output[0]
        elif self._complement and self._complement in node.input:
            if list(node.input) != [self._complement, self._flow]:
                raise unsupported(f"{_described(node)}, unless it joins 1 - p and p in that order")
            self._complement = ""

    def _add(self, node: Any, settings: dict[str, Any]) -> None:
        kind, chain = node.op_type, self.chain
        self.regroups |= kind in ("Reshape", "Unsqueeze") and self.chain.has_units
        if kind in _IDLE or (kind == "Cast" and settings["to"] in _FLOAT_TYPES):
            return
        if not self._shapes.isdisjoint(node.input):
            raise unsupported(f"{_described(node)}, whose weights are computed")
        operands = [self._constants[name] for name in node.input if name in self._constants]
        flow_first = node.input[0] == self._flow
        if kind in ("Gemm", "MatMul") and flow_first and not settings.get("transA"):
            weights = operands[0].T if settings.get("transB") else operands[0]
            weights = weights[:, None] if weights.ndim == 1 else weights
            chain.dense(settings.get("alpha", 1) * weights)
            chain.rescale(shift=settings.get("beta", 1) * operands[1] if operands[1:] else 0)
        elif kind == "Add":
            chain.rescale(shift=operands[0])
        elif kind == "Sub":
            chain.rescale(*((1, -operands[0]) if flow_first else (-1, operands[0])))
        elif kind == "Mul" or (kind == "Div" and flow_first):
            chain.rescale(operands[0] if kind == "Mul" else 1 / operands[0])
        elif kind == "Scaler":
            chain.rescale(shift=-np.array(settings["offset"]))
            chain.rescale(np.array(settings["scale"]))
        elif kind == "LinearClassifier":
            self._add_classifier(node, settings)
        elif kind == "BatchNormalization" and not settings.get("training_mode"):
            chain.normalise(operands[2], operands[3], settings.get("epsilon", 1e-5))
            chain.rescale(operands[0], operands[1])
        elif kind in _ACTIVATIONS:
            chain.activate(_ACTIVATIONS[kind])
        elif kind == "LeakyRelu":
            chain.activate("leaky_relu", settings.get("alpha", 0.01))
        elif kind in ("Softmax", "LogSoftmax") and settings.get("axis", 1) != 0:
            chain.activate("softmax")
        else:
            raise unsupported(_described(node))

    def _add_classifier(self, node: Any, settings: dict[str, Any]) -> None:
        """A converted logistic regression. Of two classes, one's score is minus the other's."""
        bias: AnyArray = np.array(settings["intercepts"], np.float32)
        weights: AnyArray = np.array(settings["coefficients"], np.float32).reshape(len(bias), -1).T
        link = settings.get("post_transform")
        if link == b"LOGISTIC" and len(bias) == 2 and not (weights.sum(1).any() or bias.sum()):
            weights, bias = weights / 2, bias / 2
        elif link != b"SOFTMAX":
            raise unsupported(f"{_described(node)}, unless it is a multinomial logistic regression")
        self.chain.dense(weights, bias)
        self.chain.activate("softmax")
        self._labelling = True


def _described(node: Any) -> str:
    name = f" ({quoted(node.name)})" if node.name else ""
    return f"the ONNX operator {quoted(node.op_type)}{name}"
