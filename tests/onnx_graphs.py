"""ONNX graphs laid out as PyTorch and Keras export them, and onnxruntime's answers."""

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper


def graph(steps, width=5):
    """Chain nodes, each given as an operator, its further inputs, and perhaps a dict of attributes."""
    nodes, weights, last = [], [], "x"
    for number, (op, *rest) in enumerate(steps):
        settings = rest.pop() if rest and isinstance(rest[-1], dict) else {}
        names = [f"w{number}_{index}" for index in range(len(rest))]
        for name, array in zip(names, map(np.asarray, rest), strict=True):
            weights.append(numpy_helper.from_array(array if op == "Reshape" else array.astype(np.float32), name))
        nodes.append(helper.make_node(op, [last, *names], [last := f"y{number}"], **settings))
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", width])]
    whole = helper.make_graph(nodes, "net", inputs, [helper.make_empty_tensor_value_info(last)], weights)
    return helper.make_model(whole, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def torch_steps(pipeline):
    """The scaler and the MLP of a fitted pipeline, as `nn.Linear` exports them, ending in logits."""
    scaler, mlp = pipeline[-2], pipeline[-1]
    steps = [("Sub", scaler.mean_), ("Div", scaler.scale_)]
    for weights, bias in zip(mlp.coefs_, mlp.intercepts_, strict=True):
        steps += [("Gemm", weights.T, bias, {"transB": 1}), (mlp.activation.capitalize(),)]
    return steps[:-1]


def saved(folder, model, **options):
    onnx.save(model, folder / "net.onnx", **options)
    return folder / "net.onnx"


def run(path, x):
    session = onnxruntime.InferenceSession(path)
    return session.run(None, {session.get_inputs()[0].name: x.astype(np.float32)})[0]
