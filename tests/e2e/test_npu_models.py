"""Models on the software NPU. It runs the CPU's kernels on other tiles, so all bits must agree."""

import numpy as np
import pytest
from onnx_models import NEEDS_FALLBACK, noise, run_ingot, save, write_list
from test_onnx_models import export, onnx_exports

NPU = ["--backend", "npu", "--no-fallback"]


def compile_blob(ingot, model, folder, *options):
    ingot("compile", model, *NPU, *options, "-o", folder / "model.ingot")
    return folder / "model.ingot"


def check_same_bits(ingot, model, sample, on_npu=None, options=NPU):
    found = run_ingot(ingot, on_npu or model, sample, *options)
    assert "compiled again" not in ingot.log[-1]
    for name, expected in run_ingot(ingot, model, sample).items():
        assert np.array_equal(found[name], expected, equal_nan=True), name


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["resnet18", "mobilenetv2", "minilm"])
def test_published_models_from_blobs(ingot, tmp_path, name):
    blob = compile_blob(ingot, export(name), tmp_path)
    check_same_bits(ingot, export(name), onnx_exports.sample_for(name, seed=1), blob)


def test_the_demo_model_from_a_blob(ingot, quantized, demo_folder, logits, tmp_path):
    model = quantized(demo_folder, "nvfp4")
    blob = compile_blob(ingot, model, tmp_path, "-ub", 2048)
    ids = np.random.default_rng(0).integers(40000, size=2048).tolist()
    expected = logits(model, ids)
    for count in (1, 17, 300, 2048):
        assert np.array_equal(logits(blob, ids[:count], *NPU, "-v"), expected[:count])
        assert "runs the blob's code" in ingot.log[-1]
    chat = ["-p", "Name a river.", "-n", 12, "--temp", 0]
    assert ingot("run", blob, *chat, *NPU).stdout == ingot("run", model, *chat).stdout


@pytest.mark.parametrize("folder", ["wide_folder", "wide_moe_folder"])
@pytest.mark.parametrize(
    "options",
    [
        ["-t", 3],
        ["--no-fuse", "-ub", 37],
        ["--act", "a4"],
        ["--act", "f32", "-ctk", "q8_0", "-ctv", "q8_0", "-t", 1],
    ],
)
def test_small_language_models(quantized, logits, request, folder, options):
    model = quantized(request.getfixturevalue(folder), "nvfp4")
    ids = [i * 7 % 90 for i in range(600)]
    assert np.array_equal(logits(model, ids, *options, *NPU), logits(model, ids, *options))


def random_convolution(random):
    rank = int(random.choice([1, 2, 2, 2, 3]))
    groups = int(random.choice([1, 1, 1, 3, 40]))
    channels, outputs = (1, 1) if groups == 40 else random.choice([3, 20, 32, 96, 300], 2).tolist()
    is_plain = random.random() < 0.4
    kernel, strides, dilations = (
        [usual] * rank if is_plain else random.integers(1, most, rank).tolist()
        for usual, most in ((3, 5), (1, 4), (1, 3))
    )
    pads = random.integers(0, 4, 2 * rank).tolist()
    size = random.integers(8, [900, 70, 14][rank - 1], rank).tolist()
    weights = {"w": noise(1, groups * outputs, channels, *kernel), "b": noise(2, groups * outputs)}
    shape = [2, groups * channels, *size]
    text = f"""g (float{shape} x) => (y) {{
        c = Conv<group = {groups}, strides = {strides}, dilations = {dilations},
                 pads = {pads}>(x, w, b)
        y = Relu(c)
    }}"""
    return text, weights, shape


@pytest.mark.parametrize("seed", range(24))
def test_random_convolutions(ingot, tmp_path, seed):
    text, weights, shape = random_convolution(np.random.default_rng(seed))
    model, sample = save(tmp_path / "m.onnx", text, weights), {"x": noise(3, *shape)}
    if seed % 2:
        ingot(
            "quantize", model, tmp_path / "q.onnx", "--input-list", write_list(tmp_path, [sample])
        )
        model = tmp_path / "q.onnx"
    check_same_bits(ingot, model, sample)


@pytest.mark.parametrize("seed", range(8))
def test_random_shapes_of_the_other_kernels(ingot, tmp_path, seed):
    text = """g (float[A, B, C] x, float[A, 1, C] row, int64[K] picks)
        => (y1, y2, y3, y4, y5, y6, y7, y8) {
        sum = Add(x, row)
        turned = Transpose<perm = [0, 2, 1]>(sum)
        y1 = Softmax(turned)
        y2 = ReduceSum(sum, one)
        y3 = Gather<axis = 1>(sum, picks)
        y4 = Gather<axis = 2>(x, picks)
        y5 = MatMul(y3, turned)
        y6 = Slice(x, last, far, one, back)
        y7 = Concat<axis = 1>(row, sum)
        y8 = MaxPool<kernel_shape = [3], strides = [2], pads = [1, 1]>(turned)
    }"""
    constants = {"one": [1], "last": [-1], "far": [-(2**40)], "back": [-2]}
    random = np.random.default_rng(seed)
    a, b, c = (int(random.integers(2, most)) for most in (5, 900, 500))
    picks = random.integers(-min(b, c), min(b, c), random.integers(1, 700))
    sample = {"x": noise(seed, a, b, c), "row": noise(9, a, 1, c), "picks": picks}
    check_same_bits(ingot, save(tmp_path / "m.onnx", text, constants), sample)


def test_fallback_names_the_nodes(ingot, tmp_path):
    model = save(tmp_path / "m.onnx", NEEDS_FALLBACK)
    refusal = ingot("compile", model, *NPU, "-o", tmp_path / "m.ingot", status=1).stderr
    assert "nonzero: it has no kernel" in refusal
    check_same_bits(ingot, model, {"x": noise(0, 100000)}, options=["--backend", "npu"])


def test_a_row_that_outgrows_the_scratchpad(ingot, tmp_path):
    model = save(tmp_path / "m.onnx", "g (float[2, N] x) => (float[2, N] y) { y = Softmax(x) }")
    check_same_bits(ingot, model, {"x": noise(0, 2, 400000)})  # it fits with one bank
    sample = {"x": noise(0, 2, 600000)}
    message = "its smallest tile takes 4800064 bytes, and the scratchpad has 4194304"
    files = ["--input-list", write_list(tmp_path, [sample]), "--output-dir", tmp_path]
    assert message in ingot("exec", model, *files, *NPU, status=1).stderr
    bounded = [model, "--bound", "N=600000", *NPU, "-o", tmp_path / "m.ingot"]
    assert message in ingot("compile", *bounded, status=1).stderr
    check_same_bits(ingot, model, sample, options=["--backend", "npu"])
    assert message in ingot.log[-2]
