"""Times every command, and the Python calls behind them, on a small and a large synthetic input.

python -m tests.benchmarks.commands
"""

import os
import shutil
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from skl2onnx import to_onnx
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dgaforge.codegen.model import load_model
from dgaforge.codegen.quantise import quantise
from dgaforge.codegen.vectors import make_vectors
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.trainer.classical import diagnose
from dgaforge.trainer.gases import FAULT_GASES, GASES, to_units
from dgaforge.trainer.reading import read_table
from dgaforge.trainer.synthetic import synthetic_readings
from tests.benchmarks.predict import measure, write_fleet
from tests.benchmarks.report import history
from tests.keys import key_file
from tests.models import network

IMPORTED = f"--gases {','.join(FAULT_GASES)} --inputs log1p -o imported.json"
KEYED = "--board stm32g0b1 --key key.pem"

# Each is a small case, then a large one, with what the sizes are. They run in order, and use one another's files.
COMMANDS = {
    "--help": ("--help", "", ""),
    "sample": ("sample -o small.csv", "sample --rows 20000 -o large.csv", "268 and 20,000 rows"),
    "train": ("train small.csv -o small.json", "train large.csv --hidden 64,32 -o large.json", "those; 24 and 64,32"),
    "evaluate": ("evaluate large.csv -m small.json", "evaluate large.csv --kind hrbf", "a model; cross-validation"),
    "import": (f"import small.onnx small.csv {IMPORTED}", f"import large.onnx large.csv {IMPORTED}", "8 and 64,32"),
    "paper rbf": ("paper rbf small.csv", "paper rbf medium.csv", "268 and 2,680 rows"),
    "predict": ("predict ten.csv -o out.csv", "predict million.csv -o out.csv", "10 and 1,000,000 rows"),
    "replay": ("replay week.csv -o out.csv", "replay years.csv -o out.csv", "a week and five years, hourly"),
    "generate": ("generate -o c1 --cpu cortex-m4", "generate -m large.json -o c2 --cpu cortex-m4", "both models"),
    "generate Verilog": ("generate -o v1 --lang verilog", "generate -m large.json -o v2 --lang verilog", "both models"),
    "vectors": ("vectors -o out.csv", "vectors -n 1000000 -o out.csv", "the default and 1,000,000"),
    "check": ("check c1", "check c2 -n 100000", "the default; the large model, 100,000"),
    "check Verilog": ("check v1", "check v2 -n 20000", "the default; the large model, 20,000"),
    "bitstream": ("bitstream v1 -o out.bin", "bitstream v2 -o out.bin", "both models"),
    "build": ("build -o fw1", "build -m large.json -o fw2", "both models"),
    "build --key": (f"build {KEYED} -o fw3", f"build -m large.json {KEYED} -o fw4", "both models"),
    "check a build": ("check fw1", "check fw2", "both models"),
    "flash --dry-run": ("flash fw1 --dry-run", "flash fw2 --dry-run", "both models"),
    "make": ("make -o fw1", "make large.csv -o fw2", "no data; 20,000 rows"),
}
ON_A_BOARD = {
    "verify": ("verify", "verify --count 20000", "1,000 and 20,000 vectors"),
    "replay --port": ("replay week.csv", "replay months.csv", "a week and six months, hourly"),
    "status": ("status", "", ""),
    "config": ("config", "config --unlock watch_h2=90 fault_h2=140 --clock now", "reading; three changes"),
    "feed": ("feed --unlock H2=20 CH4=9 C2H6=4 C2H4=2 C2H2=0", "", ""),
    "log": ("log -o out.csv", "log --report out.html", "as CSV; as a page"),
}


def row(name, small, large, sizes):
    print(f"| {name} | {small} | {large} | {sizes} |", flush=True)


def time_commands(cases, *more):
    for name, (*commands, sizes) in cases.items():
        runs = [measure(*command.split(), *more) if command else None for command in commands]
        row(f"`{name}`", *(f"{run[0]:.2f} s, {run[1]:.2f} of CPU" if run else "" for run in runs), sizes)


def time_call(call):
    began = time.perf_counter()
    call()
    seconds = time.perf_counter() - began
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{1000 * seconds:,.1f} ms, {peak / 1e6:.0f} MB"


def time_python():
    model, ppm = load_model(), synthetic_readings(1_000_000)[0][:, :5]
    units, rows = to_units(ppm), "1 and 1,000,000 readings"
    calls = {
        "load_model": (load_model, (None, "large.json"), "both models"),
        "Model.classify": (model.classify, (units[:1], units), rows),
        "Model.predict_proba": (model.predict_proba, (ppm[:1], ppm), rows),
        "classical.diagnose": (lambda x: diagnose(dict(zip(FAULT_GASES, x.T, strict=True))), (ppm[:1], ppm), rows),
        "read_table": (read_table, (Path("ten.csv"), Path("million.csv")), "10 and 1,000,000 rows"),
        "make_vectors": (lambda count: make_vectors(model, count), (1000, 1_000_000), "1,000 and 1,000,000"),
        "quantise": (lambda pair: quantise(*pair), (network(), network(GASES, hidden=(128, 128))), "5,5 and 128,128"),
    }
    for name, (function, inputs, sizes) in calls.items():
        row(f"`{name}`", *(time_call(lambda f=function, x=x: f(x)) for x in inputs), sizes)


def write_networks():
    ppm, labels = synthetic_readings(2000)
    inputs = np.log1p(ppm[:, :5]).astype(np.float32)
    for name, hidden in {"small": (8,), "large": (64, 32)}.items():
        pipeline = make_pipeline(StandardScaler(), MLPClassifier(hidden, random_state=0)).fit(inputs, labels)
        Path(f"{name}.onnx").write_bytes(to_onnx(pipeline, inputs[:1]).SerializeToString())


def main():
    write_networks()
    shutil.copy(key_file(), "key.pem")
    write_fleet("ten.csv", 10, european=False)
    write_fleet("million.csv", 1_000_000, european=False)
    measure("sample", "--rows", 2680, "-o", "medium.csv")
    for name, days in {"week": 7, "months": 183, "years": 1826}.items():
        history(1, days, "T2").write_csv(f"{name}.csv", datetime_format="%F %T")
    row("Command or call", "Small", "Large", "Sizes")
    time_commands(COMMANDS)
    with VirtualBoard(Path("fw1")) as board:
        time_commands(ON_A_BOARD, "--port", board.port)
    with VirtualBoard(Path("fw3")) as board:
        time_commands({"update": ("update fw3", "update fw4", "both models")}, "--port", board.port)
    time_python()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
