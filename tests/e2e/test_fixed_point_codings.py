"""Values that a model leaves unrounded or rounds in several ways, and constants of a wide range."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnx_models import noise, run_ingot, run_onnxruntime, save, write_list
from test_fixed_point import FIXED, cosine, quantize, steps_apart

BACKENDS = [FIXED, ["--backend", "lowpower"]]
CONSTANTS = {
    "fine": np.float32(0.01),
    "coarse": np.float32(0.1),
    "finest": np.float32(16 / 65535),
    "none": np.uint8(0),
    "half": np.uint8(128),
    "half16": np.uint16(32768),
}
BYTES = np.random.default_rng(0).integers(256, size=(2, 500)).astype(np.uint8)
WORDS = np.random.default_rng(0).integers(65536, size=(2, 500)).astype(np.uint16)


def rounded(name, source, scale, zero="half"):
    return f"""{name}q = QuantizeLinear({source}, {scale}, {zero})
        {name} = DequantizeLinear({name}q, {scale}, {zero})"""


def build(folder, x, nodes, **constants):
    kind = "float" if x.dtype == np.float32 else x.dtype
    text = f"g ({kind}{list(x.shape)} x) => (y) {{ {nodes} }}"
    model = save(folder / "m.onnx", text, CONSTANTS | constants, opset=21)
    return model, ReferenceEvaluator(onnx.load(model)).run(None, {"x": x})[0]


def check_codes(ingot, folder, x, nodes, **constants):
    model, expected = build(folder, x, nodes, **constants)
    for backend in BACKENDS:
        assert steps_apart(run_ingot(ingot, model, {"x": x}, *backend)["y"], expected) <= 1


def test_an_input_that_is_rounded_in_two_ways(ingot, tmp_path):
    nodes = f"""{rounded("a", "x", "fine")} {rounded("b", "x", "coarse")}
        sum = Add(a, b)
        y = QuantizeLinear(sum, coarse, half)"""
    check_codes(ingot, tmp_path, np.float32([0.5, 3, -6, 10]), nodes)


def test_a_padded_mean_that_is_not_rounded(ingot, tmp_path):
    nodes = """a = DequantizeLinear(x, fine, half)
        mean = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(a)
        sum = Add(mean, a)
        y = QuantizeLinear(sum, fine, half)"""
    check_codes(ingot, tmp_path, BYTES.reshape(1, 10, 10, 10), nodes)


def test_pooling_of_codes(ingot, tmp_path):
    x = BYTES.reshape(1, 10, 10, 10)
    for codes in (x, x.view(np.int8)):
        text = (
            f"g ({codes.dtype}[1, 10, 10, 10] x) => (y) {{ y = MaxPool<kernel_shape = [2, 3]>(x) }}"
        )
        model = save(tmp_path / "m.onnx", text)
        for backend in BACKENDS:
            found = run_ingot(ingot, model, {"x": codes}, *backend)["y"]
            assert np.array_equal(found, run_onnxruntime(model, {"x": codes})["y"])


@pytest.mark.parametrize(
    ("x", "coding", "op", "constant"),
    [
        (BYTES, "coarse, half", "Add", noise(1, 2, 500)),
        (WORDS, "finest, half16", "Mul", np.float32([[1e6], [0.37]])),
        (BYTES, "fine, half", "Div", np.float32([[1e-9], [3]])),
    ],
)
def test_constants_keep_their_precision(ingot, tmp_path, x, coding, op, constant):
    nodes = f"""a = DequantizeLinear(x, {coding})
        b = {op}(a, k)
        c = Clip(b, low, high)
        y = QuantizeLinear(c, finest, half16)"""
    check_codes(ingot, tmp_path, x, nodes, k=constant, low=np.float32(-9), high=np.float32(9))


CAST = """a = Cast<to = 1>(x)
    b = Div(a, k)
    y = QuantizeLinear(b, fine, half)"""


@pytest.mark.parametrize("x", [BYTES, WORDS, WORDS.view(np.int16)])
def test_narrow_integers_are_their_own_codes(ingot, tmp_path, x):
    check_codes(ingot, tmp_path, x, CAST, k=np.float32(np.iinfo(x.dtype).max))


@pytest.mark.parametrize(
    ("x", "nodes"),
    [
        (np.int32([100, 30000, 50000, 65535]), CAST),
        (
            np.float32([0.5, 3, -6, 10]),
            f"{rounded('a', 'x', 'fine')} b = Add(a, x) y = QuantizeLinear(b, coarse, half)",
        ),
    ],
)
def test_an_unknown_range_is_never_guessed(ingot, tmp_path, x, nodes):
    nodes = nodes.replace("y =", "codes =") + " y = DequantizeLinear(codes, coarse, half)"
    model, expected = build(tmp_path, x, nodes, k=np.float32(65535))
    assert np.array_equal(run_ingot(ingot, model, {"x": x}, *FIXED[:-1])["y"], expected)
    for backend in BACKENDS:
        assert "no calibrated range" in ingot("bench", "-m", model, *backend, status=1).stderr


@pytest.mark.parametrize("backend", BACKENDS)
def test_another_reader_does_not_clip_a_state(ingot, tmp_path, backend):
    text = f"""g (float[2] unread, float[2] x, float[2] past) => (y, next) {{
        {rounded("a", "x", "coarse")} {rounded("b", "past", "coarse")}
        next = Add(a, b)
        positive = Relu(next)
        {rounded("y", "positive", "coarse", "none")}
    }}"""
    model = save(tmp_path / "m.onnx", text, CONSTANTS, opset=21)
    frames = [{"unread": np.float32(x), "x": np.float32(x)} for x in ([1, -2], [1, 3])]
    files = ["--input-list", write_list(tmp_path, frames), "--output-dir", tmp_path]
    ingot("exec", model, *backend, "--state", "past=next", *files)
    assert np.allclose(np.fromfile(tmp_path / "Result_1" / "y.raw", "f"), [2, 1])


def test_a_state_keeps_its_shape(ingot, tmp_path):
    text = "g (float[3, 2] past) => (y, next) { y = Relu(past) next = Transpose(y) }"
    model = save(tmp_path / "m.onnx", text)
    assert "its next value" in ingot("bench", "-m", model, "--state=past=next", status=1).stderr


def test_a_classifiers_bias_and_softmax(ingot, tmp_path):
    text = "g (float[1, 12] x) => (y) { scores = Gemm<transB = 1>(x, w, b) y = Softmax(scores) }"
    model = save(tmp_path / "m.onnx", text, {"w": noise(0, 5, 12, scale=0.3), "b": noise(1, 5)})
    samples = [{"x": noise(seed, 1, 12)} for seed in range(6)]
    model = quantize(ingot, model, samples, tmp_path, 8)
    expected = run_onnxruntime(model, samples[0], optimizes=False)["y"]
    for backend in BACKENDS:
        assert cosine(run_ingot(ingot, model, samples[0], *backend)["y"], expected) > 0.99999


def test_a_value_that_calibration_saw_only_as_zero(ingot, tmp_path):
    nodes = """a = DequantizeLinear(x, step, half16)
        nothing = Sub(a, a)
        sum = Add(nothing, a)
        y = QuantizeLinear(sum, step, half16)"""
    path, expected = build(tmp_path, WORDS, nodes, step=np.float32(2**-15))
    model = onnx.load(path)
    model.metadata_props.add(key="ingot.range:nothing", value="[0, 0]")
    onnx.save(model, path)
    found = run_ingot(ingot, path, {"x": WORDS}, *FIXED, "--no-fuse")["y"]
    assert steps_apart(found, expected) <= 1
