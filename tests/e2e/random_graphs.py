"""A random ONNX model for each seed, with samples and what onnxruntime makes of them.

`python tests/e2e/random_graphs.py SEED FOLDER` prints one, and writes it with an input list.
"""

import contextlib
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import random_moves
import random_ops
import random_patterns
import random_quantized
from graph_builder import MODERATE, Rejected, Value
from onnx_models import write_list
from random_draws import Draws, require

WITH_KERNELS = random_patterns.RECIPES + random_moves.RECIPES + [random_ops.plain_reduction] * 2
ALL_RECIPES = WITH_KERNELS + random_moves.RARER_RECIPES + random_ops.RECIPES * 2


@dataclass
class Case:
    seed: int
    model: onnx.ModelProto
    samples: list[dict[str, np.ndarray]]
    values: dict[str, Value]

    @property
    def outputs(self):
        return [self.values[port.name] for port in self.model.graph.output]

    def write(self, folder):
        """Gives the paths of the model and of its input list."""
        onnx.save(self.model, folder / "model.onnx")
        return folder / "model.onnx", write_list(folder, self.samples)


def follow(g, recipe):
    """Leaves no trace of a recipe that is rejected."""
    node_count, pool_size = len(g.nodes), len(g.pool)
    with contextlib.suppress(Rejected):
        made = recipe(g)
        results = made if isinstance(made, list) else [made]
        require(g.has_empty_axes or all(a.size for value in results for a in value.samples))
        if g.is_quantized and g.chance(0.9):
            results = list(map(g.moved if recipe in random_moves.RECIPES else g.rounded, results))
        inner = [g.values[name] for node in g.nodes[node_count:] for name in node.output]
        if inner and g.chance(0.15):  # a second reader, in the middle of a pattern
            g.pool.append(g.choice(*inner))
        g.pool += results
        return True
    del g.nodes[node_count:], g.pool[pool_size:]
    return False


def choose_outputs(g):
    """Most values that nothing reads, and a few others."""
    read = {name for node in g.nodes for name in node.input}
    made = [g.values[name] for node in g.nodes for name in node.output]
    share = g.choice(0, 0, 0.05, 0.3)
    outputs = [v for v in made if g.chance(share if v.name in read else 0.9) or v is made[-1]]
    if g.is_quantized:  # as codes or as floats, but no mask, which no coding holds
        sources = {n.output[0]: n.input[0] for n in g.nodes if n.op_type == "DequantizeLinear"}
        codes = (g.values[sources.get(value.name, value.name)] for value in outputs)
        pairs = zip(outputs, codes, strict=True)
        outputs = [c if c in made and g.chance(0.4) else v for v, c in pairs]
        outputs = [v for v in outputs if v.dtype.kind != "f" or v.magnitude < MODERATE]
    return list(dict.fromkeys(outputs))


def note_ranges(g, model):
    """As `ingot quantize` does."""
    names = [port.name for port in model.graph.input]
    names += [name for node in g.nodes for name in node.output]
    for value in (g.values[name] for name in names):
        if value.dtype == np.float32 and np.isfinite(value.magnitude):
            model.metadata_props.add(
                key=f"ingot.range:{value.name}", value=json.dumps(value.bounds)
            )


def is_quantized(seed):
    return seed % 3 == 2


def start(seed):
    """Gives a builder, and the recipes that suit it."""
    random = np.random.default_rng(seed)
    sample_count = int(random.choice([1, 3]))
    if is_quantized(seed):
        opset = int(random.choice([10, 13, 17, 19, 21, 21, 23]))
        g = random_quantized.QuantizedDraws(random, opset, sample_count)
        return g, WITH_KERNELS + random_quantized.RECIPES
    float_type = {3: np.float16, 4: np.float64}.get(seed % 12, np.float32)
    g = Draws(random, int(random.integers(7, 25)), sample_count, float_type)
    return g, ALL_RECIPES if seed % 3 else WITH_KERNELS


def random_case(seed):
    g, recipes = start(seed)
    wanted = g.integer(1, 5 if g.is_coarse else 10)
    while wanted > 0:
        wanted -= follow(g, g.choice(*recipes))
    model = g.model(choose_outputs(g))
    if g.is_quantized and g.has_ranges:
        note_ranges(g, model)
    inputs = [g.values[port.name] for port in model.graph.input]
    samples = [{value.name: value.samples[i] for value in inputs} for i in range(g.sample_count)]
    return Case(seed, model, samples if inputs else samples[:1], g.values)


def describe(case):
    def shown(name):
        value = case.values.get(name)
        is_short = value and value.rank < 2 and value.samples[0].size <= 8
        elements = f"={value.samples[0].tolist()}" if is_short and name not in made else ""
        return f"{name}:{value.dtype}{value.shape}{elements}" if value else ""

    nodes = [node for node in case.model.graph.node if node.op_type != "Constant"]
    made = {name for node in nodes for name in node.output}
    lines = [f"opset {case.model.opset_import[0].version}, inputs {list(case.samples[0])}"]
    for node in nodes:
        settings = ", ".join(map(onnx.helper.printable_attribute, node.attribute))
        results, operands = (", ".join(map(shown, names)) for names in (node.output, node.input))
        lines.append(f"{results} = {node.op_type}<{settings}>({operands})")
    return "\n".join([*lines, f"outputs {[value.name for value in case.outputs]}"])


if __name__ == "__main__":
    chosen = random_case(int(sys.argv[1]))
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    chosen.write(Path(sys.argv[2]))
    print(describe(chosen))
