"""Small ONNX models, and running them in Ingot and in onnxruntime."""

import re
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

# No accelerator has a kernel for NonZero.
NEEDS_FALLBACK = """g (float[N] x) => (float[1, K] y) {
    positive = Relu(x)
    places = NonZero(positive)
    floats = Cast<to = 1>(places)
    y = Add(floats, floats)
}"""


def save(path, text, weights=None, opset=17, **options):
    """`text` is a graph in ONNX's own syntax."""
    header = f'<ir_version: 9, opset_import: ["" : {opset}, "example" : 1, "com.microsoft" : 1]>'
    model = onnx.parser.parse_model(header + text)
    for name, values in (weights or {}).items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
    onnx.save(model, path, **options)
    return path


def noise(seed, *shape, scale=1.0):
    return (np.random.default_rng(seed).standard_normal(shape) * scale).astype(np.float32)


def small_network(path):
    """Each kind of convolution, a residual, pooling and a classifier."""
    shapes = {"w1": (32, 3, 3, 3), "w2": (32, 32, 3, 3), "w3": (32, 1, 3, 3), "w4": (10, 32)}
    weights = {
        name: noise(seed, *shape, scale=np.prod(shape[1:]) ** -0.5)
        for seed, (name, shape) in enumerate(shapes.items())
    }
    text = """net (float[N, 3, 24, 24] x) => (float[N, 10] y) {
        c1 = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(x, w1, b)
        r1 = Relu(c1)
        c2 = Conv<pads = [1, 1, 1, 1]>(r1, w2, b)
        sum = Add(c2, r1)
        r2 = Relu(sum)
        c3 = Conv<group = 32>(r2, w3)
        pooled = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(c3)
        mean = GlobalAveragePool(pooled)
        flat = Flatten(mean)
        y = Gemm<transB = 1>(flat, w4)
    }"""
    return save(path, text, weights | {"b": noise(9, 32, scale=0.1)})


def write_list(folder, samples):
    lines = []
    for index, sample in enumerate(samples):
        entries = []
        for place, (name, values) in enumerate(sample.items()):
            np.save(folder / f"{index}_{place}.npy", values)
            entries.append(f"{name}:={index}_{place}.npy")
        lines.append(" ".join(entries))
    path = folder / "inputs.txt"
    path.write_text("\n".join(lines) + "\n")
    return path


def file_stem(name):
    return re.sub("[^A-Za-z0-9]", "_", name)


def run_ingot(ingot, model, sample, *options, env=None):
    """The results, by their files' stems."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = ["--input-list", write_list(folder, [sample]), "--output-dir", folder]
        ingot("exec", model, *files, "--output-format", "npy", *options, env=env)
        return {path.stem: np.load(path) for path in (folder / "Result_0").iterdir()}


def run_onnxruntime(model, sample, optimizes=True):
    options = onnxruntime.SessionOptions()
    if not optimizes:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    # Without this, its 8-bit products saturate on processors that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(model, options)
    names = [file_stem(output.name) for output in session.get_outputs()]
    return dict(zip(names, session.run(None, sample), strict=True))


def relative_error(found, expected):
    assert found.shape == expected.shape
    return np.linalg.norm(found - expected) / max(np.linalg.norm(expected), 1e-30)


def check_against_onnxruntime(ingot, model, sample, *options, limit=1e-4):
    found = run_ingot(ingot, model, sample, *options)
    for name, expected in run_onnxruntime(model, sample).items():
        assert found[name].dtype == expected.dtype
        assert relative_error(found[name], expected) <= limit, name
