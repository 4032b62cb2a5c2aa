"""ONNX models that grow in one way each."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx

ROW = "float[1, 16]"
STEPS = ("Relu({0})", "Add({0}, {0})", "Tanh({0})", "Softmax({0})")


def save(
    path: Path,
    body: Sequence[str],
    inputs: Sequence[str] = (f"{ROW} x",),
    outputs: Sequence[str] = (f"{ROW} y",),
    weights: Sequence[object] = (),
) -> None:
    """All but the weights is in ONNX's own syntax."""
    text = '<ir_version: 9, opset_import: ["" : 17]>'
    text += f"g ({', '.join(inputs)}) => ({', '.join(outputs)}) {{ {' '.join(body)} }}"
    model = onnx.parser.parse_model(text)
    model.graph.initializer.extend(weights)
    onnx.save(model, path)


def chain(path: Path, nodes: int) -> None:
    body = [f"v{i + 1} = " + STEPS[i % len(STEPS)].format(f"v{i}") for i in range(nodes)]
    save(path, ["v0 = Tanh(x)", *body, f"y = Tanh(v{nodes})"])


def fan_out(path: Path, nodes: int) -> None:
    """Half of the nodes read one value, and all their results wait for the other half."""
    branches = nodes // 2
    body = ["s0 = Tanh(x)"]
    body += [f"b{i} = LeakyRelu<alpha = {1 / (i + 2):.9f}>(s0)" for i in range(branches)]
    body += [f"s{i + 1} = Add(s{i}, b{i})" for i in range(branches)]
    save(path, [*body, f"y = Tanh(s{branches})"])


def initializers(path: Path, count: int) -> None:
    values = np.random.default_rng(0).standard_normal((count, 16, 16), np.float32)
    weights = [onnx.numpy_helper.from_array(values[i], f"w{i}") for i in range(count)]
    body = [f"v{i + 1} = MatMul(v{i}, w{i})" for i in range(count)]
    save(path, ["v0 = Tanh(x)", *body, f"y = Tanh(v{count})"], weights=weights)


def ports(path: Path, count: int, value_type: Callable[[int], str] = lambda _: ROW) -> None:
    inputs = [f"{value_type(i)} x{i}" for i in range(count)]
    outputs = [f"{value_type(i)} y{i}" for i in range(count)]
    save(path, [f"y{i} = Relu(x{i})" for i in range(count)], inputs, outputs)


def symbols(path: Path, count: int) -> None:
    ports(path, count, lambda i: f"float[N{i}, 16]")


def computed_shapes(path: Path, count: int) -> None:
    """Each step reshapes to a shape that is read from a value of symbolic size."""
    body = [
        f"s{i} = Shape(v{i}) f{i} = Flatten<axis = 2>(v{i}) t{i} = Tanh(f{i}) "
        f"v{i + 1} = Reshape(t{i}, s{i})"
        for i in range(count)
    ]
    body = ["v0 = Tanh(x)", *body, f"y = Tanh(v{count})"]
    save(path, body, ["float[N, T, 16] x"], ["float[N, T, 16] y"])


def quantized_chain(path: Path, layers: int) -> None:
    """Products of 8-bit codes, as the integer devices take them."""

    def coded(source: str, name: str) -> str:
        return (
            f"{name}q = QuantizeLinear({source}, scale, zero) "
            f"{name} = DequantizeLinear({name}q, scale, zero)"
        )

    codes = np.random.default_rng(0).integers(-127, 128, (layers, 16, 16), np.int8)
    arrays = {"scale": np.array(0.01, np.float32), "zero": np.array(0, np.int8)}
    arrays |= {f"c{i}": codes[i] for i in range(layers)}
    body = [coded("x", "v0")]
    for i in range(layers):
        body += [f"w{i} = DequantizeLinear(c{i}, scale, zero) p{i} = MatMul(v{i}, w{i})"]
        body += [coded(f"p{i}", f"v{i + 1}" if i + 1 < layers else "y")]
    weights = [onnx.numpy_helper.from_array(array, name) for name, array in arrays.items()]
    save(path, body, weights=weights)
