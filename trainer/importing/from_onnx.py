"""Reads a dense network from an ONNX file, by following each node from the input. Nothing in the file is run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import numpy_helper
from onnx.external_data_helper import uses_external_data
from onnx.inliner import inline_local_functions

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import GASES
from dgaforge.trainer.importing.chain import MAX_WIDTH, Chain, Traced
from dgaforge.trainer.network import Transfer
from dgaforge.trainer.wording import counted, listed, quoted

MAX_BYTES, MAX_NODES, MAX_NUMBERS = 64 << 20, 1000, 4 << 20
_BATCH = -1  # stands for the number of readings in a shape
_ABSENT = np.zeros(0)  # holds the place of an optional input
_TO_THE_END = 2**31 - 1  # the least that exporters write for a slice with no end
_FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)


@dataclass(frozen=True, eq=False)
class _Answer:
    """What a classifier's last nodes make of its scores: the winner, or probabilities that no layer may read."""

    scores: Chain
    labels: tuple[str, ...] = ()
    is_winner: bool = False


Array = NDArray[Any]
Value = Array | Chain | _Answer

_TRANSFERS: dict[str, Transfer] = {
    "Relu": "relu",
    "Tanh": "tanh",
    "Sigmoid": "logistic",
    "Softsign": "elliott",
    "Softmax": "softmax",
}
_ELEMENTWISE: dict[str, Callable[..., Array]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Neg": np.negative,
    "Log": np.log,
    "Max": np.maximum,
    "Pow": np.power,
    "Sqrt": np.sqrt,
    "Reciprocal": lambda x: 1 / x,
}
_OTHERS = (
    *("Cast", "CastLike", "Clip", "Constant", "Dropout", "Identity", "Imputer"),
    *("Flatten", "Reshape", "Shape", "Squeeze", "Transpose", "Unsqueeze"),
    *("ArrayFeatureExtractor", "Concat", "Gather", "Slice"),
    *("BatchNormalization", "Gemm", "MatMul", "Scaler"),
    *("ArgMax", "LogSoftmax", "ZipMap"),
)
OPERATORS = frozenset((*_TRANSFERS, *_ELEMENTWISE, *_OTHERS))


def trace_onnx(path: Path, gases: Sequence[str], inputs: str) -> Traced:
    graph = _load(path).graph
    names = (
        node.op_type if node.domain in ("", "ai.onnx", "ai.onnx.ml") else f"{node.domain}.{node.op_type}"
        for node in graph.node
    )
    if unknown := sorted(set(names) - OPERATORS):
        raise InputError(
            f"{path} uses the operator {listed(unknown)}, which cannot be imported. dgaforge takes a scaler and dense"
            f" layers, with {', '.join(_TRANSFERS)}."
        )
    values: dict[str, Value] = {}
    place = "its inputs"
    try:
        values |= {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        values |= _inputs([each for each in graph.input if each.name not in values], gases, inputs)
        for node in graph.node:
            place = f"its {node.op_type} node {quoted(node.name or ''.join(node.output[:1]))}"
            settings = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
            operands = [values[name] if name else _ABSENT for name in node.input]
            while operands and operands[-1] is _ABSENT:
                operands.pop()
            with np.errstate(all="ignore"):
                values[node.output[0]] = _apply(node.op_type, operands, settings)
        place = "its outputs"
        return _outputs([values[each.name] for each in graph.output])
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        cause = error if isinstance(error, InputError) else f"it is malformed, or not part of a dense network ({error})"
        raise InputError(f"{path} cannot be imported, at {place}: {cause}.") from None


def _load(path: Path) -> onnx.ModelProto:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_BYTES >> 20} MB for an ONNX file.")
        model = onnx.load_model_from_string(content)
        if not model.graph.node:
            raise DecodeError
        if len(model.graph.node) > MAX_NODES or sum(prod(each.dims) for each in model.graph.initializer) > MAX_NUMBERS:
            raise InputError(f"{path} is past the limit of {MAX_NODES:,} nodes and {MAX_NUMBERS:,} weights.")
        _load_weights(model, path)
        return inline_local_functions(model) if model.functions else model
    except InputError:
        raise
    except DecodeError:
        raise InputError(
            f"{path} is not an ONNX model, or it is cut short. Export the network as ONNX. dgaforge opens no pickle or"
            " checkpoint, since that can run code; from Python, `import_model` takes a fitted scikit-learn pipeline."
        ) from None
    except (OSError, KeyError, ValueError, RuntimeError, onnx.checker.ValidationError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def _load_weights(model: onnx.ModelProto, path: Path) -> None:
    """Read weights from a file beside the model, as PyTorch writes them. `onnx` refuses one outside that folder."""
    for tensor in filter(uses_external_data, model.graph.initializer):
        # No more is read than the tensor's shape needs, however long the file is or claims to be.
        size = prod(tensor.dims) * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
        place = [(each.key, each.value) for each in tensor.external_data if each.key != "length"]
        del tensor.external_data[:]
        for key, value in (*place, ("length", str(size))):
            tensor.external_data.add(key=key, value=value)
    onnx.load_external_data_for_model(model, str(path.parent))


def _inputs(declared: list[onnx.ValueInfoProto], gases: Sequence[str], inputs: str) -> dict[str, Value]:
    """Share the gases among the inputs. skl2onnx gives a data frame one input for each column."""
    shapes = [[dim.dim_value for dim in each.type.tensor_type.shape.dim] for each in declared]
    if any(len(shape) > 2 for shape in shapes):
        raise InputError("they have more than two dimensions, where a dense network has a row for each reading")
    widths = [(shape[-1] if shape else 0) or len(gases) for shape in shapes]
    if sum(widths) != len(gases):
        raise InputError(f"it takes {counted(sum(widths), 'value')}, and --gases names {len(gases)}")
    names = [each.name.upper() for each in declared]
    if len(names) == len(gases) and {*names} <= {*GASES} and names != list(gases):
        raise InputError(f"they are named {','.join(names)}, which is not the order of --gases")
    columns, chain = np.split(np.eye(len(gases)), np.cumsum(widths)[:-1]), Chain.of(gases, inputs)
    return {each.name: chain.mapped(part) for each, part in zip(declared, columns, strict=True)}


def _apply(op: str, operands: list[Value], settings: dict[str, Any]) -> Value:
    if op in ("Identity", "Dropout"):
        return operands[0]
    if op == "CastLike":
        like = operands[1].dtype if isinstance(operands[1], np.ndarray) else np.dtype(np.float64)
        return _apply("Cast", operands[:1], {"to": onnx.helper.np_dtype_to_tensor_dtype(like)})
    if answer := next((each for each in operands if isinstance(each, _Answer)), None):
        return _on_answer(op, answer, operands[0], settings)
    constants = [each for each in operands if isinstance(each, np.ndarray)]
    if len(constants) == len(operands):
        return _on_constants(op, constants, settings)
    if op == "Concat" and not constants:
        _along_features(settings["axis"])
        return reduce(Chain.joined, (each for each in operands if isinstance(each, Chain)))
    (chain, *others) = (each for each in operands if isinstance(each, Chain))
    if others:
        raise InputError("it combines two computed values, and only one run of dense layers can be imported")
    if op in ("Max", "Clip") and [each.size > 0 and not each.any() for each in constants] == [True]:
        return chain.through("relu")
    if op in ("Add", "Sub", "Mul"):
        sign = -1 if op == "Sub" else 1
        (number,) = (each.astype(np.float64) for each in constants)
        if op == "Mul":
            return chain.scaled(number)
        return chain.scaled(1, sign * number) if operands[0] is chain else chain.scaled(sign, number)
    if operands[0] is not chain:
        raise InputError("the computed value must be its first input")
    return _on_chain(op, chain, constants, settings)


def _on_chain(op: str, chain: Chain, constants: list[Array], settings: dict[str, Any]) -> Value:
    numbers = [each.astype(np.float64) for each in constants]
    if op in ("Softmax", "LogSoftmax", "ArgMax", "Flatten", "Gather"):
        _along_features(settings.get("axis", 0 if op in ("ArgMax", "Gather") else 1))
    match op:
        case _ if op in _TRANSFERS:
            return chain.through(_TRANSFERS[op])
        case "MatMul":
            return chain.mapped(numbers[0].T)
        case "Gemm" if not settings.get("transA"):
            weights = settings.get("alpha", 1.0) * (numbers[0] if settings.get("transB") else numbers[0].T)
            return chain.mapped(weights, settings.get("beta", 1.0) * numbers[1] if numbers[1:] else 0.0)
        case "Div":
            return chain.scaled(1 / numbers[0])
        case "Neg":
            return chain.scaled(-1)
        case "Scaler":
            return chain.scaled(1, -np.array(settings.get("offset", 0.0))).scaled(settings.get("scale", 1.0))
        case "BatchNormalization" if not settings.get("training_mode"):
            scale, bias, mean, variance = numbers
            return chain.scaled(1, -mean).scaled(scale / np.sqrt(variance + settings.get("epsilon", 1e-5)), bias)
        case "Gather" | "ArrayFeatureExtractor":
            return chain.mapped(np.eye(chain.width)[constants[0].ravel()])
        case "Slice":
            return chain.mapped(np.eye(chain.width)[_span(constants, along=(1, -1))])
        case "Imputer" if np.isnan(settings.get("replaced_value_float", 0)):
            return chain
        case "Log" if chain.layers and chain.layers[-1].transfer == "softmax":
            return _Answer(chain)
        case "Log":
            return chain.log()
        case "LogSoftmax":
            return _Answer(chain.through("softmax"))
        case "ArgMax":
            return _Answer(chain, is_winner=True)
        case "ZipMap":
            return _on_answer(op, _Answer(chain), chain, settings)
        case "Shape":
            return np.array([_BATCH, chain.width])[settings.get("start", 0) : settings.get("end")]
        case "Reshape" if len(constants[0]) == 2 and constants[0][1] in (-1, 0, chain.width):
            return chain
        case "Cast" if settings["to"] in _FLOATS:
            return chain
        case "Flatten":
            return chain
        case "Squeeze" if chain.width == 1:
            return chain
    raise InputError("this use of the operator is not part of a dense network")


def _on_answer(op: str, answer: _Answer, first: Value, settings: dict[str, Any]) -> _Answer:
    if op in ("ArrayFeatureExtractor", "Gather") and answer.is_winner and isinstance(first, np.ndarray):
        return replace(answer, labels=_texts(first.ravel().tolist()))
    if op == "ZipMap":
        return replace(answer, labels=_texts(settings.get("classlabels_strings") or settings["classlabels_int64s"]))
    if op == "ArgMax" and not answer.is_winner:
        _along_features(settings.get("axis", 0))
        return replace(answer, is_winner=True)
    if op in ("Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze") and first is answer:
        return answer
    raise InputError("it computes with the network's answer")


def _on_constants(op: str, constants: list[Array], settings: dict[str, Any]) -> Array:
    """Work out what exporters leave as nodes: transposed weights, a scaler's square root, a shape."""
    first, axes = next(iter(constants), np.zeros(0)), settings.get("axes", constants[-1] if constants[1:] else None)
    match op:
        case "Constant":
            (value,) = settings.values()
            return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.array(value)
        case _ if op in _ELEMENTWISE and len(constants) <= 2 and np.broadcast(*constants).size <= MAX_NUMBERS:
            return np.asarray(_ELEMENTWISE[op](*constants))
        case "Cast":
            return first.astype(onnx.helper.tensor_dtype_to_np_dtype(settings["to"]))
        case "Transpose":
            return first.transpose(settings.get("perm"))
        case "Reshape":
            return first.reshape(constants[1])
        case "Squeeze":
            return first.squeeze(None if axes is None else tuple(np.ravel(axes)))
        case "Unsqueeze" if axes is not None:
            return np.expand_dims(first, tuple(np.ravel(axes)))
        case "Gather" if max(each.size for each in constants) <= MAX_WIDTH:
            return np.asarray(first.take(constants[1], axis=settings.get("axis", 0)))
        case "Slice" if first.ndim == 1:
            return first[_span(constants[1:], along=(0, -1))]
        case "Concat" if sum(each.size for each in constants) <= MAX_NUMBERS:
            return np.concatenate(constants, axis=settings["axis"])
    raise InputError("this use of the operator is not part of a dense network")


def _span(bounds: list[Array], along: tuple[int, int]) -> slice:
    """Read a Slice node's starts, ends, axes and steps. It must take every other axis whole."""
    starts, ends, axes, steps = (each.ravel().tolist() for each in (*bounds, _ABSENT, _ABSENT)[:4])
    spans = dict(zip(axes or range(len(starts)), map(slice, starts, ends, steps or [1] * len(ends)), strict=True))
    if any(axis not in along and (s.start, s.step, s.stop >= _TO_THE_END) != (0, 1, True) for axis, s in spans.items()):
        raise InputError("it leaves readings out")
    return next((spans[axis] for axis in along if axis in spans), slice(None))


def _outputs(outputs: list[Value]) -> Traced:
    answers = [
        each if isinstance(each, _Answer) else _Answer(each) for each in outputs if not isinstance(each, np.ndarray)
    ]
    if not answers:
        raise InputError("none depends on the gases")
    first, *others = (answer.scores.scores() for answer in answers)
    for other in others:
        if other.layers != first.layers or not np.array_equal(other.matrix, first.matrix):
            raise InputError("they come from different layers. Export the scores or the probabilities alone")
    return Traced(first, next((answer.labels for answer in answers if answer.labels), ()))


def _along_features(axis: int) -> None:
    if axis not in (1, -1):
        raise InputError(f"it works along axis {axis}, across readings")


def _texts(labels: Sequence[object]) -> tuple[str, ...]:
    return tuple(label.decode() if isinstance(label, bytes) else str(label) for label in labels)
