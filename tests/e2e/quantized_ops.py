"""One-operator QDQ models with codes in and out, and what the ONNX reference makes of them."""

import re

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from onnx_models import noise, save

IMAGE, ROWS = (2, 20, 9, 11), (3, 21, 50)

# The nodes, and the shapes of their operands. `x` and `z` are coded activations, `w` is a weight
# of bytes with a scale for each index of axis 0 and `v` one for axis 1, and the rest are floats.
OPS = {
    "conv": ("y = Conv<pads = [1, 0, 2, 1]>(x, w, b)", IMAGE, {"w": (37, 20, 3, 3), "b": (37,)}),
    "deep conv": ("y = Conv(x, w)", (1, 700, 4, 4), {"w": (18, 700, 3, 3)}),
    "grouped conv": (
        "y = Conv<group = 4, strides = [2, 1], dilations = [1, 2]>(x, w)",
        IMAGE,
        {"w": (24, 5, 2, 3)},
    ),
    "depthwise": ("y = Conv<group = 20, pads = [1, 1, 1, 1]>(x, w)", IMAGE, {"w": (20, 1, 3, 3)}),
    "wide depthwise": (
        "y = Conv<group = 3, pads = [6, 6, 6, 6]>(x, w)",
        (1, 3, 8, 8),
        {"w": (3, 1, 13, 13)},
    ),
    "depth multiplier": ("y = Conv<group = 8>(x, w)", (1, 8, 8, 8), {"w": (16, 1, 3, 3)}),
    "conv 1d": ("y = Conv<pads = [4, 0]>(x, w)", ROWS, {"w": (8, 21, 5)}),
    "conv, relu": ("c = Conv(x, w) y = Relu(c)", IMAGE, {"w": (70, 20, 1, 1)}),
    "gemm": ("y = Gemm<transB = 1, alpha = 0.5>(x, w, b)", (7, 300), {"w": (33, 300), "b": (33,)}),
    "matmul": ("m = MatMul(x, v) y = Add(m, b)", ROWS, {"v": (50, 19), "b": (19,)}),
    "matmul of activations": ("y = MatMul(x, z)", ROWS, {"z": (3, 50, 35)}),
    "dot products": ("y = MatMul(x, z)", (20, 1, 32), {"z": (20, 32, 1)}),
    "add": ("y = Add(x, z)", IMAGE, {"z": IMAGE}),
    "sub": ("y = Sub(x, z)", IMAGE, {"z": (20, 1, 1)}),
    "mul": ("y = Mul(x, z)", IMAGE, {"z": (2, 20, 1, 1)}),
    "add a constant": ("y = Add(x, b)", ROWS, {"b": (21, 50)}),
    "batch norm": (
        "s = Abs(b) y = BatchNormalization(x, b, c, c, s)",
        IMAGE,
        {"b": (20,), "c": (20,)},
    ),
    "max pool": ("y = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(x)", IMAGE, {}),
    "average pool": ("y = AveragePool<kernel_shape = [2, 3], strides = [2, 2]>(x)", IMAGE, {}),
    "padded average": ("y = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(x)", IMAGE, {}),
    "tall pool": ("y = AveragePool<kernel_shape = [49, 1]>(x)", (1, 32, 49, 1), {}),
    "tall max": ("y = MaxPool<kernel_shape = [16, 1], strides = [16, 1]>(x)", (1, 8, 32, 1), {}),
    "global pool": ("y = GlobalAveragePool(x)", IMAGE, {}),
    "mean": ("a = Constant<value_ints = [-1]>() y = ReduceMean(x, a)", ROWS, {}),
    "softmax": ("y = Softmax(x)", ROWS, {}),
    "softmax of a sum": ("s = Add(x, z) y = Softmax(s)", (2, 3, 1500), {"z": (1500,)}),
    "layer norm": ("y = LayerNormalization(x, b, c)", ROWS, {"b": (50,), "c": (50,)}),
    "concat": ("y = Concat<axis = 1>(x, z)", ROWS, {"z": (3, 4, 50)}),
    "transpose": ("y = Transpose<perm = [2, 0, 1]>(x)", ROWS, {}),
    "silu": ("s = Sigmoid(x) y = Mul(x, s)", ROWS, {}),
} | {
    name.lower(): (f"y = {name}(x)", ROWS, {})
    for name in ("Relu", "LeakyRelu", "Sigmoid", "Tanh", "Gelu", "Erf", "Exp", "HardSwish", "Abs")
}


def coding_for(low, high, dtype):
    """The scale and the zero point that cover a range."""
    codes = np.iinfo(dtype)
    low, high = min(low, 0), max(high, 0)
    scale = np.float32((high - low) / (codes.max - codes.min))
    return scale, dtype(codes.min + round(-low / scale))


def code_weight(name, values, has_zero_points):
    axis = "wv".index(name)
    others = tuple(i for i in range(values.ndim) if i != axis)
    scale = np.abs(values).max(others, keepdims=True) / 100
    zero = np.arange(scale.size).reshape(scale.shape) % 55 + 100 if has_zero_points else 0 * scale
    dtype = np.uint8 if has_zero_points else np.int8
    return f"{name} = DequantizeLinear<axis = {axis}>({name}q, {name}s, {name}0)", {
        f"{name}q": (np.rint(values / scale) + zero).astype(dtype),
        f"{name}s": scale.ravel(),
        f"{name}0": zero.ravel().astype(dtype),
    }


def quantized_op(path, op, dtype, seed=0):
    """Saves the model. Gives its sample and the reference's codes, of which some saturate."""
    nodes, shape, operands = OPS[op]
    random, codes = np.random.default_rng(seed), np.iinfo(dtype)
    lines, constants, sample = [], {}, {}
    for name, dims in ({"x": shape} | operands).items():
        if name in "xz":
            low, high = random.uniform(-5, -2), random.uniform(2, 5)
            constants[f"{name}s"], constants[f"{name}0"] = coding_for(low, high, dtype)
            sample[f"{name}q"] = random.integers(codes.min, codes.max + 1, dims).astype(dtype)
            lines.append(f"{name} = DequantizeLinear({name}q, {name}s, {name}0)")
        elif name in "wv":
            line, parts = code_weight(name, noise(seed + 1, *dims), codes.min < 0)
            lines.append(line)
            constants |= parts
        else:
            constants[name] = noise(seed + ord(name), *dims)
    ports = ", ".join(f"{x.dtype}{list(x.shape)} {name}" for name, x in sample.items())
    body = "\n".join([*lines, re.sub(r"\) (\w+ =)", r")\n\1", nodes)])

    def evaluate(text):
        model = onnx.load(save(path, text, constants, opset=21))
        return ReferenceEvaluator(model).run(None, sample)[0]

    floats = evaluate(f"g ({ports}) => (y) {{ {body} }}")
    constants["ys"], constants["y0"] = coding_for(0.9 * floats.min(), 0.9 * floats.max(), dtype)
    return sample, evaluate(f"g ({ports}) => (yq) {{ {body} yq = QuantizeLinear(y, ys, y0) }}")
