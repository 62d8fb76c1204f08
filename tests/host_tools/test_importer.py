import json
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from sklearn import preprocessing as steps
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

from dgaforge.codegen.model import load_model
from dgaforge.host_tools.importer import import_model
from dgaforge.host_tools.system.spreadsheet import write_csv
from dgaforge.trainer import estimators
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import FAULT_GASES
from dgaforge.trainer.synthetic import synthetic_readings
from tests.onnx_graphs import graph, run, saved, torch_steps
from tests.support import dgaforge, need

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ORDER = ("C2H2", "H2", "C2H4", "CH4", "C2H6")  # not the usual one
INPUTS = {"ppm": lambda x: x, "log1p": np.log1p, "log": np.log, "log10": np.log10}
FIVE = np.eye(5)


@cache
def readings(seed=0):
    """Return ppm in `ORDER`, labels, and the table."""
    ppm, labels = synthetic_readings(600, seed)
    keep = ~np.char.endswith(labels, "CD")
    table = dict(zip(FAULT_GASES, (ppm[keep, :5] + 0.5).T, strict=True)) | {"label": labels[keep]}
    return np.column_stack([table[gas] for gas in ORDER]), labels[keep], table


@cache
def fitted(hidden=(8,), activation="relu", inputs="log1p"):
    mlp = MLPClassifier(hidden, activation, learning_rate_init=0.02, alpha=0.01, max_iter=60, random_state=0)
    return make_pipeline(steps.StandardScaler(), mlp).fit(INPUTS[inputs](readings()[0]), readings()[1])


def answers(model):
    return model.predict(pd.DataFrame(readings(1)[2]))


def every_network():
    usual = [
        ((8,), "relu", "ppm", "sklearn"),
        ((8, 6), "tanh", "log1p", "sklearn"),
        ((12, 8, 8), "relu", "log", "torch"),
    ]
    for hidden in ((8,), (8, 6), (12, 8, 8)):
        for case in ((hidden, a, i, e) for a in ("relu", "tanh") for i in INPUTS for e in ("sklearn", "torch")):
            yield pytest.param(*case, marks=() if case in usual else pytest.mark.full)


@pytest.mark.parametrize(("hidden", "activation", "inputs", "exporter"), list(every_network()))
def test_new_readings_get_onnxruntimes_class(hidden, activation, inputs, exporter, tmp_path):
    pipeline, fresh = fitted(hidden, activation, inputs), INPUTS[inputs](readings(1)[0])
    if exporter == "sklearn":
        path, classes = saved(tmp_path, to_onnx(pipeline, fresh[:1].astype(np.float32))), None
        expected = run(path, fresh)
    else:
        path, classes = saved(tmp_path, graph(torch_steps(pipeline))), pipeline.classes_
        expected = classes[run(path, fresh).argmax(axis=1)]
    model = import_model(path, readings()[2], ORDER, inputs=inputs, classes=classes).model
    assert model.gases == FAULT_GASES
    assert np.mean(answers(model) == expected) >= 0.99


def test_a_keras_graph_with_its_logarithm_and_batch_normalisation(tmp_path):
    random = np.random.default_rng(0)
    layers = [("Reshape", [-1, 5]), ("Add", 1.0), ("Log",), ("Sub", [3.0] * 5), ("Mul", 0.5)]
    layers += [("MatMul", random.normal(size=(5, 6))), ("Add", random.normal(size=6))]
    layers += [("BatchNormalization", *random.uniform(0.5, 2, (4, 6))), ("Softsign",), ("Dropout",)]
    layers += [("Gemm", random.normal(size=(6, 3)), [0.0] * 3, {"alpha": 2.0}), ("Softmax",)]
    path = saved(tmp_path, graph(layers), save_as_external_data=True, size_threshold=100)
    model = import_model(path, readings()[0], ORDER, classes=["Normal", "Partial discharge", "leak"]).model
    assert (model.classes, model.codes[:2]) == (("N", "PD", "leak"), (1, 2))
    assert np.abs(model.predict_proba(pd.DataFrame(readings(1)[2])) - run(path, readings(1)[0])).max() < 0.02


def test_two_classes_from_a_data_frame(tmp_path):
    frame, labels = pd.DataFrame(np.log1p(readings()[0]), columns=ORDER, dtype="float32"), readings()[1] == "HED"
    pipeline = make_pipeline(
        steps.MinMaxScaler(), MLPClassifier((4,), "tanh", solver="lbfgs", alpha=0.1, random_state=0)
    )
    pipeline.fit(frame, np.where(labels, "arc", "other"))
    expected = pipeline.predict_proba(pd.DataFrame(np.log1p(readings(1)[0]), columns=ORDER))
    for original in (pipeline, saved(tmp_path, to_onnx(pipeline, frame[:1].to_numpy()))):
        model = import_model(original, readings()[2], None if original is pipeline else ORDER, inputs="log1p").model
        assert np.abs(model.predict_proba(pd.DataFrame(readings(1)[2])) - expected).max() < 0.02
    with pytest.raises(InputError, match="fitted to C2H2,H2"):
        import_model(pipeline, readings()[2], FAULT_GASES)


@pytest.mark.parametrize(
    "parts",
    [
        (
            steps.FunctionTransformer(np.log1p),
            steps.StandardScaler(),
            MLPClassifier((8,), solver="lbfgs", alpha=1, random_state=0),
        ),
        (steps.FunctionTransformer(lambda x: np.log10(x + 0.1)), PCA(4), LogisticRegression()),
        (steps.FunctionTransformer(np.log), steps.RobustScaler(), estimators.MLPClassifier((6,), "relu")),
        (steps.FunctionTransformer(np.log1p), steps.StandardScaler(), estimators.HierarchicalRBFClassifier()),
    ],
)
def test_a_fitted_pipeline(parts):
    pipeline = make_pipeline(*parts).fit(*readings()[:2])
    result = import_model(pipeline, readings()[2], ORDER)
    assert np.mean(answers(result.model) == pipeline.predict(readings(1)[0])) >= 0.99
    assert np.mean(answers(result.model) == readings(1)[1]) > 0.9


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ((steps.QuantileTransformer(n_quantiles=5), LogisticRegression()), "QuantileTransformer cannot"),
        ((steps.FunctionTransformer(np.sqrt), LogisticRegression()), "sqrt, is not a logarithm"),
        ((steps.MinMaxScaler(clip=True), LogisticRegression()), "it clips"),
        ((RandomForestClassifier(2),), "RandomForestClassifier cannot"),
    ],
)
def test_a_step_is_refused_by_name(parts, cause):
    with pytest.raises(InputError, match=cause):
        import_model(make_pipeline(*parts).fit(*readings()[:2]), readings()[2], ORDER)


@pytest.mark.parametrize(
    ("layers", "settings", "cause"),
    [
        ([("MatMul", FIVE), ("LeakyRelu",), ("Erf",)], {}, "operator Erf, LeakyRelu"),
        ([("Tanh",), ("Log",)], {}, "Log node.*before the first layer"),
        ([("Softmax", {"axis": 0})], {}, "across readings"),
        ([("Reshape", [-1, 1])], {}, "Reshape node"),
        ([("Cast", {"to": 7})], {}, "Cast node"),
        ([("MatMul", np.ones((4, 5)))], {}, "where 5 values arrive"),
        ([("MatMul", np.ones((5, 2000)))], {}, "2,000 neurons"),
        ([("MatMul", FIVE * np.nan)], {}, "not a number"),
        ([("MatMul", FIVE)], {"classes": None}, "does not name its 5 classes"),
        ([("MatMul", FIVE)], {"classes": "a,b"}, "has 5 classes, and 2"),
        ([("MatMul", FIVE)], {"classes": "a,b,c,d,a"}, "distinct names"),
        ([("MatMul", FIVE)], {"gases": ORDER[:4]}, "takes 5 values, and --gases names 4"),
        ([("MatMul", FIVE)], {"gases": None}, "Name the gases"),
        ([("MatMul", FIVE * 1e-7)], {"inputs": "log1p"}, r"original's class on \d+.\d+%"),
    ],
)
def test_a_graph_is_refused_with_the_cause(layers, settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        import_model(
            saved(tmp_path, graph(layers)), readings()[2], **{"gases": ORDER, "classes": "a,b,c,d,e"} | settings
        )


def test_classes_cannot_be_put_in_another_order():
    with pytest.raises(InputError, match="not reorder"):
        import_model(fitted(), readings()[2], ORDER, inputs="log1p", classes=fitted().classes_[::-1])


def test_a_pickle_is_never_opened(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "opened").touch, ()

    for content in (pickle.dumps(Trap()), b"", b"H2,CH4\n1,2\n"):
        (tmp_path / "model.pkl").write_bytes(content)
        with pytest.raises(InputError, match="not an ONNX model"):
            import_model(tmp_path / "model.pkl", readings()[2], ORDER)
    assert not (tmp_path / "opened").exists()


def imported(folder, inputs="log1p"):
    write_csv(data := folder / "lab.csv", readings()[2])
    path = saved(folder, to_onnx(fitted(inputs=inputs), np.zeros((1, 5), np.float32)))
    words = ["import", path, data, "--gases", ",".join(ORDER), "--inputs", inputs, "-o", folder / "model.json"]
    return words, folder / "model.json"


def test_the_command(tmp_path):
    words, output = imported(tmp_path)
    text = dgaforge(*words).stdout
    assert "Original's class  on 100.00%" in text
    assert "It gives the label of" in text
    assert json.loads(dgaforge(*words, "--json").stdout)["identity"] == load_model(output).identity


@pytest.mark.full
@pytest.mark.parametrize("inputs", ["ppm", "log1p"])
def test_an_imported_model_passes_make(inputs, tmp_path):
    words, output = imported(tmp_path, inputs)
    dgaforge(*words)
    assert json.loads(dgaforge("make", "-m", output, "-o", tmp_path / "fw", "--json").stdout)


@pytest.mark.full
def test_an_imported_relu_model_passes_check_in_verilog(tmp_path):
    need("iverilog")
    words, output = imported(tmp_path)
    dgaforge(*words)
    dgaforge("generate", "-m", output, "--lang", "verilog", "-o", tmp_path / "core")
    dgaforge("check", tmp_path / "core")


def exported(pipeline, front):
    """Put the nodes `front`, from "ppm" to "x", before a network. Their constants are nodes too, as PyTorch has it."""
    model, nodes = graph(torch_steps(pipeline)), []
    for op, operands, output in front:
        names = [each if isinstance(each, str) else f"{output}{at}" for at, each in enumerate(operands)]
        for name, each in zip(names, operands, strict=True):
            if not isinstance(each, str):
                array = np.asarray(each, np.float32 if isinstance(each, float) else np.int64)
                nodes.append(helper.make_node("Constant", [], [name], value=numpy_helper.from_array(array)))
        nodes.append(helper.make_node(op, names, [output], **({"axis": -1} if op == "Concat" else {})))
    nodes += model.graph.node
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    model.graph.input[0].name = "ppm"
    return model


LOG1P = [("Add", ["g", 1.0], "sum"), ("Log", ["sum"], "x")]
END = 2**63 - 1


@pytest.mark.parametrize(
    "front",
    [
        [("CastLike", [1, "ppm"], "one"), ("Add", ["ppm", "one"], "sum"), ("Log", ["sum"], "x")],
        [("Clip", ["ppm", 0.0, ""], "g"), *LOG1P],
        [("Max", [0.0, "ppm"], "g"), *LOG1P],
        [("Relu", ["ppm"], "g"), *LOG1P],
        [("Pow", [4.0, 0.5], "two"), ("Mul", ["ppm", 2.0], "more"), ("Div", ["more", "two"], "g"), *LOG1P],
        [
            ("Slice", ["ppm", [0, 0], [END, 2]], "left"),
            ("Slice", ["ppm", [2], [END], [1], [1]], "right"),
            ("Concat", ["left", "right"], "g"),
            *LOG1P,
        ],
        [
            ("Shape", ["ppm"], "shape"),
            ("Slice", ["shape", [0], [1], [0]], "rows"),
            ("Concat", ["rows", [5]], "flat"),
            ("Reshape", ["ppm", "flat"], "g"),
            *LOG1P,
        ],
    ],
)
def test_what_exporters_put_before_a_network(front, tmp_path):
    path, classes = saved(tmp_path, exported(fitted(), front)), fitted().classes_
    model = import_model(path, readings()[2], ORDER, classes=classes).model
    assert np.mean(answers(model) == classes[run(path, readings(1)[0]).argmax(axis=1)]) >= 0.99


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (("Clip", ["ppm", "", 0.0], "g"), "Clip node"),
        (("Clip", ["ppm", 0.0, 6.0], "g"), "Clip node"),
        (("Max", ["ppm", 0.1], "g"), "Max node"),
        (("Pow", ["ppm", 2.0], "g"), "Pow node"),
        (("Slice", ["ppm", [1], [END]], "g"), "leaves readings out"),
    ],
)
def test_their_other_uses_are_refused(node, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        import_model(saved(tmp_path, exported(fitted(), [node, *LOG1P])), readings()[2], ORDER)


def test_an_offset_finer_than_a_device_has_is_named(tmp_path):
    ppm = readings()[0] * (np.random.default_rng(0).random(readings()[0].shape) > 0.3)
    path = saved(tmp_path, graph([("Add", 1e-6), ("Log",), *torch_steps(fitted())]))
    with pytest.raises(InputError, match="adds 1e-06 ppm before its logarithm"):
        import_model(path, ppm, ORDER, classes=fitted().classes_)


def test_an_imputer_changes_no_complete_reading(tmp_path):
    logs = np.log1p(readings()[0])
    pipeline = make_pipeline(SimpleImputer().fit(logs), *fitted())
    for original in (pipeline, saved(tmp_path, to_onnx(pipeline, logs[:1].astype(np.float32)))):
        model = import_model(original, readings()[2], ORDER, inputs="log1p").model
        assert np.mean(answers(model) == pipeline.predict(np.log1p(readings(1)[0]))) >= 0.99
        assert model.predict([[np.nan, 1, 1, 1, 1]]).tolist() == [""]
    with pytest.raises(InputError, match="changes complete readings"):
        import_model(make_pipeline(SimpleImputer(missing_values=0).fit(logs), *fitted()), readings()[2], ORDER)


def test_external_weights_are_read_from_the_models_folder_alone_and_no_further_than_they_go(tmp_path):
    (folder := tmp_path / "model").mkdir()
    model = graph([("MatMul", FIVE)])
    for place in (tmp_path, folder):
        (place / "w.data").write_bytes(model.graph.initializer[0].raw_data + bytes(1000))

    def with_weights_in(location):
        model.graph.initializer[0].CopyFrom(TensorProto(name="w0_0", dims=(5, 5), data_type=TensorProto.FLOAT))
        model.graph.initializer[0].data_location = TensorProto.EXTERNAL
        model.graph.initializer[0].external_data.add(key="location", value=location)
        (folder / "net.onnx").write_bytes(model.SerializeToString())
        return import_model(folder / "net.onnx", readings()[2], ORDER, inputs="log1p", classes=ORDER).model

    assert with_weights_in("w.data").predict([[900, 1, 1, 1, 1]]).tolist() == ["H2"]
    for location in ("../w.data", str(tmp_path / "w.data"), "absent.data"):
        with pytest.raises(InputError, match="Cannot read"):
            with_weights_in(location)
