"""Running PyTorch, Keras and ONNX models in their own libraries, from arrays to an array."""

import math
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from mofn.engine.data.columns import cell_text
from mofn.engine.networks.arrays import decoding, library
from mofn.engine.numeric import AnyArray
from mofn.kb.errors import MofnError, listed, quoted

_ONE_OUTPUT = "Pass a function that calls it and returns the one to explain."
_ONNX_TYPES = {"float": "float32", "double": "float64", "string": "object"}


def comes_from(model: object, *packages: str) -> bool:
    """Whether one of these packages defines the model's class or a base of it. None is imported."""
    return any(cls.__module__.partition(".")[0] in packages for cls in type(model).__mro__)


def is_keras(model: object) -> bool:
    return comes_from(model, "keras", "tf_keras") and hasattr(model, "predict_on_batch")


def is_torch(model: object) -> bool:
    """On its torch backend, a Keras model is a module too."""
    return comes_from(model, "torch") and hasattr(model, "forward") and not is_keras(model)


@contextmanager
def calling(what: str = "The model", advice: str = "") -> Iterator[None]:
    """Turn whatever the user's code raises into a `MofnError`, with the original as its cause."""
    try:
        yield
    except MofnError:
        raise
    except Exception as error:
        detail = " ".join(str(error).split())[:300].rstrip(".")
        raise MofnError(
            f"{what} failed on the rows, with {type(error).__name__}: {detail}.{advice}"
        ) from error


@contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """Put a PyTorch module, or those that a wrapper holds, in evaluation mode for a while."""
    modules = list(filter(is_torch, [model, *getattr(model, "__dict__", {}).values()]))
    modes = {part: getattr(part, "training", False) for m in modules for part in m.modules()}
    for module in modules:
        with suppress(NotImplementedError):  # torch.export has fixed the mode already
            module.eval()
    try:
        yield
    finally:
        for part, mode in modes.items():
            part.training = mode


def run_torch(module: Any, inputs: Any, method: str = "__call__") -> AnyArray:
    """The module's output in evaluation mode. A tuple or a dict is several arguments."""
    torch = sys.modules["torch"]
    weight = next((p for p in module.parameters() if p.is_floating_point()), torch.zeros(()))
    looks_up = "Embedding" in (
        getattr(p, "original_name", type(p).__name__) for p in module.modules()
    )

    def tensor(given: Any) -> Any:
        if not torch.is_tensor(given):
            given = torch.tensor(np.ascontiguousarray(given))
            given = given.long() if looks_up and not given.is_floating_point() else given.double()
        return given.to(weight) if given.is_floating_point() else given.to(weight.device)

    call = getattr(module, method)
    with evaluating(module), torch.no_grad():
        if isinstance(inputs, Mapping):
            return as_output(call(**{name: tensor(part) for name, part in inputs.items()}))
        return as_output(call(*map(tensor, inputs if isinstance(inputs, tuple) else [inputs])))


def run_keras(model: Any, inputs: Any) -> AnyArray:
    """The model's output. Flat rows get the shape that it declares; a tuple is several inputs."""
    shapes = [tensor.shape[1:] for tensor in getattr(model, "inputs", None) or ()]
    if isinstance(inputs, np.ndarray) and len(shapes) == 1:
        inputs = _shaped(inputs, shapes[0])
    return as_output(model.predict_on_batch(list(inputs) if isinstance(inputs, tuple) else inputs))


def run_method(owner: object, method: Callable[[Any], Any], rows: Any) -> AnyArray:
    """What any function or method gives, with the modules of its `owner` in evaluation mode."""
    with evaluating(owner):
        output = method(rows)
    # scikit-learn gives a multi-label model's probabilities as one array for each label.
    is_list = isinstance(output, list) and hasattr(owner, "predict_proba")
    if is_list and all(np.shape(part)[1:] == (2,) for part in output):
        return np.column_stack([part[:, 1] for part in output])
    return as_output(output)


def as_output(output: Any) -> AnyArray:
    """A model's one output as an array, be it a tensor or an object with `logits`."""
    output = getattr(output, "logits", output)
    is_list = isinstance(output, list) and output and np.ndim(output[0]) > 1
    if is_list or isinstance(output, tuple | Mapping):
        if len(output) != 1:
            raise MofnError(f"The model has {len(output)} outputs. {_ONE_OUTPUT}")
        (output,) = output.values() if isinstance(output, Mapping) else output
    output = output.toarray() if hasattr(output, "toarray") else output
    return np.asarray(output.detach().cpu().double() if hasattr(output, "detach") else output)


def as_columns(outputs: AnyArray) -> AnyArray:
    """The outputs with the shape (rows, columns)."""
    if sum(length > 1 for length in outputs.shape[1:]) > 1:
        raise MofnError(
            f"The model gives outputs of shape {outputs.shape[1:]} for each row, so it has several "
            f"heads. {_ONE_OUTPUT}"
        )
    return outputs.reshape(len(outputs), -1)


class OnnxModel:
    """An ONNX file, run by onnxruntime.

    Attributes:
        inputs: the names of the graph's inputs.
        classes: the labels that a converted classifier records, if any.
        is_regressor: whether the graph is a converted regression model.
        has_labels: whether it gives labels beside its scores.
    """

    def __init__(self, path: Path) -> None:
        onnx, runtime = library("onnx", "onnx"), library("onnxruntime", "onnx")
        options = runtime.SessionOptions()
        options.log_severity_level = 4  # its errors are raised as well
        with decoding("an ONNX model that onnxruntime can run"):
            self._session = runtime.InferenceSession(path, options, ["CPUExecutionProvider"])
            graph = onnx.load(path, "protobuf", load_external_data=False).graph
        self.inputs = [given.name for given in self._session.get_inputs()]
        outputs = self._session.get_outputs()
        scores = [given.name for given in outputs if re.search("float|double", given.type)]
        labels = [given.name for given in outputs if given.name not in scores]
        labels = [name for name in labels if "label" in name.lower()] or labels
        self._scores = [name for name in scores if "probab" in name.lower()] or scores or labels
        # skl2onnx can also give the list of classes, as class_labels.
        self._labels = next((name for name in labels if name != "class_labels"), None)
        self.has_labels = bool(scores and self._labels)
        # skl2onnx gives that name to the output of any regression model.
        is_named_so = "variable" in scores or any("Regressor" in n.op_type for n in graph.node)
        self.is_regressor = is_named_so and not labels
        self.classes = None if self.is_regressor else recorded_classes(onnx, graph)

    def __call__(self, inputs: Any) -> AnyArray:
        """The probabilities, logits or number. A dict or a tuple is several inputs."""
        if len(self._scores) != 1:
            raise MofnError(
                f"The model has {len(self._scores)} outputs of probabilities: "
                f"{listed(self._scores)}. Export it with just one."
            )
        return self._output(self._scores[0], inputs)

    def labels(self, inputs: Any) -> AnyArray:
        return self._output(str(self._labels), inputs)

    def _output(self, name: str, inputs: Any) -> AnyArray:
        if not isinstance(inputs, Mapping):
            parts = inputs if isinstance(inputs, tuple) else (inputs,)
            if len(parts) != len(self.inputs):
                raise MofnError(f"The model takes the inputs {listed(self.inputs)}.")
            inputs = dict(zip(self.inputs, parts, strict=True))
        declared = self._session.get_inputs()
        feed = {given.name: _as_declared(inputs[given.name], given) for given in declared}
        count, batch = len(feed[self.inputs[0]]), next(iter(declared[0].shape), None)
        if not isinstance(batch, int):
            return self._run(name, feed, count)
        # Exported from an example, a graph takes just as many rows as the example had.
        batches = np.arange(math.ceil(count / batch) * batch).reshape(-1, batch) % count
        feeds = ({key: cells[rows] for key, cells in feed.items()} for rows in batches)
        return np.concatenate([self._run(name, part, batch) for part in feeds])[:count]

    def _run(self, name: str, feed: dict[str, AnyArray], count: int) -> AnyArray:
        (output,) = self._session.run([name], feed)
        if isinstance(output, list):  # a ZipMap: for each row, a dict by class
            keys = {str(key): key for key in output[0]}
            return np.array([[row[keys[name]] for name in self.classes or keys] for row in output])
        return np.asarray(output if output.shape[:1] == (count,) else output[None])


def recorded_classes(onnx: Any, graph: Any) -> tuple[str, ...] | None:
    """The last list of labels in an ONNX graph; earlier ones may be those of inner models."""
    lists = {tensor.name: tensor for tensor in graph.initializer if len(tensor.dims) == 1}
    for node in reversed(graph.node):
        if node.op_type == "ArrayFeatureExtractor" and node.input[0] in lists:
            return tuple(map(cell_text, onnx.numpy_helper.to_array(lists[node.input[0]])))
        for setting in node.attribute:
            if setting.name.startswith("classlabels_") and (setting.strings or setting.ints):
                return (*(label.decode() for label in setting.strings), *map(str, setting.ints))
    return None


def _as_declared(cells: Any, declared: Any) -> AnyArray:
    kind = declared.type.removeprefix("tensor(").removesuffix(")")
    array = np.asarray(cells, str if kind == "string" else None)
    if "int" in kind and array.dtype.kind == "f" and (array % 1 != 0).any():
        raise MofnError(f"The model's input {quoted(declared.name)} takes whole numbers only.")
    array = array.astype(_ONNX_TYPES.get(kind, kind))
    return _shaped(array, declared.shape[1:]) if declared.shape else array


def _shaped(rows: AnyArray, shape: Any) -> AnyArray:
    """The rows in the shape that a model declares for each, if it declares every length."""
    if not all(isinstance(length, int) for length in shape):
        return rows
    if math.prod(shape) != math.prod(rows.shape[1:]):
        raise MofnError(
            f"The model takes {math.prod(shape):,} numbers a row, not "
            f"{math.prod(rows.shape[1:]):,}. If a column holds labels, name it as the target."
        )
    return rows.reshape(len(rows), *shape)
