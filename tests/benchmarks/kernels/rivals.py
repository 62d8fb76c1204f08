"""emlearn and plain float C on the same weights, built with GCC and each core's usual maths library."""

from dataclasses import replace
from pathlib import Path

import jinja2
import numpy as np

from dgaforge.host_tools.cores.classifier import Cost
from dgaforge.host_tools.cores.compilers import find_compiler
from dgaforge.host_tools.cores.runner import cost_unit, link, run
from dgaforge.trainer.gases import to_ppm
from dgaforge.trainer.network import DenseLayer, leaves

READINGS = 8
_FLAGS = {
    "cortex-m0": ["--specs=nano.specs"],
    "cortex-m4": ["--specs=nano.specs"],
    "rv32": ["--specs=picolibc.specs"],
    "avr": [],
}


def rivals(model):
    """emlearn has no RBF."""
    plain = all(isinstance(layer, DenseLayer) for layer in model.network.root.layers)
    return ["emlearn", "float C"] if plain and len(list(model.network.root.walk())) == 1 else ["float C"]


def measure_rival(rival, model, gas, cpu, level):
    """Return the image and the cost, once the answers are shown to be the float model's. The M4 uses its FPU."""
    network, gas = model.network, gas[:READINGS]
    compiler = find_compiler(cpu, "gcc", hard_float=cpu == "cortex-m4").with_flags(level, "-fhosted", "-std=gnu99")
    # The weights are in RAM on AVR, where only a larger chip with the same timing has room for them.
    flags = [flag.replace("atmega328p", "atmega1284p") for flag in compiler.flags] + _FLAGS[cpu]
    generated = ""
    if rival == "emlearn":
        import emlearn.net

        layers = network.root.layers
        activations = [layer.transfer for layer in layers[:-1]] + ["softmax"]
        weights, biases = [layer.weights.T for layer in layers], [layer.bias for layer in layers]
        generated = emlearn.net.c_generate_net_loadable(activations, weights, biases, "net")
        flags.append(f"-I{emlearn.includedir}")
    template = Path(__file__).with_name("float.c.j2").read_text(encoding="utf-8")
    source = jinja2.Template(template, trim_blocks=True, lstrip_blocks=True).render(
        network=network,
        totals=sorted({gases for item in network.features.items for gases in (item.gases, item.over) if gases}),
        stages=list(network.root.walk()),
        leaves=leaves,
        emlearn=generated,
    )
    compiler = replace(compiler, flags=tuple(flags), libraries=("-nostartfiles", "-lm"))
    image = link(compiler, {"rival.c": source}, "classify")
    calls = run(image, "classify", gas, 4 * len(model.classes), measure=True)
    np.testing.assert_allclose(calls.output.view("<f4"), network.classify(to_ppm(gas))[0], atol=1e-3)
    return image, Cost(cost_unit(cpu), round(calls.cost.mean()), int(calls.cost.max()), int(calls.stack.max()))
