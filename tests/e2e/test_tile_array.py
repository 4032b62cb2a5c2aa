"""Models on the NPU's tile array. Its programs do the CPU's arithmetic, in the CPU's order."""

import json

import numpy as np
import pytest
from onnx_models import noise, relative_error, run_ingot, save, write_list
from test_npu_models import check_same_bits, random_convolution
from test_onnx_models import onnx_exports

ARRAY = ["--backend", "npu", "--target", "tile"]
ONLY_ARRAY = [*ARRAY, "--no-fallback"]


def inspect(ingot, blob, *options):
    return json.loads(ingot("inspect", blob, "--json", *options).stdout)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "shape"), [("resnet18", "4x8"), ("resnet18", "4x5"), ("mobilenetv2", "4x8")]
)
def test_published_int8_models_from_blobs(ingot, published, tmp_path, name, shape):
    model, blob, options = published(name, 8), tmp_path / "blob", [*ONLY_ARRAY, "--array", shape]
    ingot("compile", model, *options, "-o", blob)
    check_same_bits(ingot, model, onnx_exports.sample_for(name, seed=100), blob, options)
    (graph,) = inspect(ingot, blob)["graphs"]
    assert graph["columns"] == int(shape[-1]) and graph["submit_bytes"] < 8192
    assert max(stage["cores"] for stage in graph["stages"]) == 4 * graph["columns"]
    assert max(stage["data_bytes"] for stage in graph["stages"]) <= 65536


def check_matmuls(ingot, logits, model, ids, *options):
    found = logits(model, ids, *options, *ARRAY)
    on_the_host = ingot.log[-1].partition("the CPU runs")[2]
    assert "attention" in on_the_host
    assert not any(op in on_the_host for op in ("linear", "projections"))
    assert np.array_equal(found, logits(model, ids, *options))


def test_the_demo_models_matmuls(ingot, quantized, demo_folder, logits):
    ids = np.random.default_rng(0).integers(40000, size=70).tolist()
    check_matmuls(ingot, logits, quantized(demo_folder, "nvfp4"), ids, "-ub", 69)


@pytest.mark.parametrize(
    ("type_name", "options"),
    [("nvfp4", ["-t", 3]), ("nvfp4", ["--no-fuse", "-ub", 37]), ("q8_0", ["-t", 1]), ("f16", [])],
)
def test_small_language_models(ingot, quantized, wide_folder, logits, type_name, options):
    ids = [i * 7 % 90 for i in range(150)]
    check_matmuls(ingot, logits, quantized(wide_folder, type_name), ids, *options)


def test_a_cpu_binary_keeps_its_fused_cache_writes_on_the_host(ingot, tiny_nvfp4, logits, tmp_path):
    ingot("compile", tiny_nvfp4, "-o", tmp_path / "cpu.ingot")
    assert np.array_equal(
        logits(tmp_path / "cpu.ingot", range(20), *ARRAY), logits(tiny_nvfp4, range(20))
    )


@pytest.mark.parametrize("seed", range(24))
def test_random_convolutions(ingot, tmp_path, seed):
    text, weights, shape = random_convolution(np.random.default_rng(seed))
    model, sample = save(tmp_path / "m.onnx", text, weights), {"x": noise(3, *shape)}
    options = [*(ARRAY if len(shape) == 5 else ONLY_ARRAY), "--columns", 1 + seed % 8]
    if seed % 2:
        ingot(
            "quantize", model, tmp_path / "q.onnx", "--input-list", write_list(tmp_path, [sample])
        )
        check_same_bits(ingot, tmp_path / "q.onnx", sample, options=options)
    else:  # the array cuts the depth by channels, so floats are added in another order
        found = run_ingot(ingot, model, sample, *options)["y"]
        assert relative_error(found, run_ingot(ingot, model, sample)["y"]) < 1e-5


@pytest.mark.parametrize("seed", range(6))
def test_random_shapes_of_the_other_programs(ingot, tmp_path, seed):
    text = """g (float[A, B, C] x, float[A, 1, C] row) => (y1, y2, y3, y4, y5, y6) {
        sum = Add(x, row)
        turned = Transpose<perm = [0, 2, 1]>(sum)
        y1 = Sigmoid(turned)
        y2 = ReduceSum(sum, one)
        y3 = Slice(x, last, far, one, back)
        y4 = Concat<axis = 1>(row, sum)
        y5 = MaxPool<kernel_shape = [3], strides = [2], pads = [1, 1]>(turned)
        y6 = AveragePool<kernel_shape = [2]>(x)
    }"""
    constants = {"one": [1], "last": [-1], "far": [-(2**40)], "back": [-2]}
    a, b, c = (int(np.random.default_rng(seed).integers(2, most)) for most in (5, 900, 500))
    sample = {"x": noise(seed, a, b, c), "row": noise(9, a, 1, c)}
    check_same_bits(ingot, save(tmp_path / "m.onnx", text, constants), sample, options=ONLY_ARRAY)


def test_a_buffer_that_does_not_fit(ingot, tmp_path):
    text = "g (float[1, 16, 50, 50] x) => (y) { y = MaxPool<kernel_shape = [40, 40]>(x) }"
    model, sample = save(tmp_path / "m.onnx", text), {"x": noise(0, 1, 16, 50, 50)}
    refusal = ingot("compile", model, *ONLY_ARRAY, "-o", tmp_path / "blob", status=1).stderr
    assert "its smallest block needs " in refusal and "a tile has 65536 of data memory" in refusal
    check_same_bits(ingot, model, sample, options=ARRAY)


def test_a_symbolic_third_axis_is_refused_whatever_its_size(ingot, tmp_path):
    text = "g (float[1, 4, D, 6, 6] x) => (y) { y = Conv(x, w) }"
    model = save(tmp_path / "m.onnx", text, {"w": noise(1, 5, 4, 1, 3, 3)})
    assert "over three axes" in ingot("bench", "-m", model, *ONLY_ARRAY, status=1).stderr
    check_same_bits(ingot, model, {"x": noise(0, 1, 4, 1, 6, 6)}, options=ARRAY)


def test_the_instruction_buffer_fills_up(ingot, tmp_path):
    text = "g (float[N] x) => (y) { a = Relu(x) b = Sigmoid(a) c = Tanh(b) y = LeakyRelu(c) }"
    model, sample = save(tmp_path / "m.onnx", text), {"x": noise(0, 50000)}
    check_same_bits(ingot, model, sample, options=[*ONLY_ARRAY, "--bound", "N=400000000", "-v"])
    assert "the instruction buffer is full, and is emptied" in ingot.log[-2]
    refusal = ingot("bench", "-m", model, *ONLY_ARRAY, "--bound", "N=1300000000", status=1).stderr
    assert "its control code takes" in refusal and "the instruction buffer has 67108864" in refusal


def test_inspect_shows_the_placement(ingot, network, tmp_path):
    blob = tmp_path / "blob"
    ingot("compile", network, *ONLY_ARRAY, "--shape", "N=8", "--columns", 3, "-o", blob)
    text = ingot("inspect", blob).stdout
    for part in (
        "software",
        "on 3 columns",
        "array_float_product",
        "row 5, cores",
        "(0,0).1 -> (0,1).1",
    ):
        assert part in text
    stages = inspect(ingot, blob)["graphs"][0]["stages"]
    widest = max(stages, key=lambda stage: stage["cores"])
    placement = inspect(ingot, blob, "--stage", widest["stage"])["placement"]
    cores = {(tile["column"], tile["row"]) for tile in placement["tiles"] if tile["blocks"]}
    fed = [(end["column"], end["row"]) for stream in placement["streams"] for end in stream["to"]]
    assert len(cores) == 12 and all(fed.count(core) == 2 for core in cores)
    assert "the blob has" in ingot("inspect", blob, "--stage", 99, status=2).stderr

    sample = {"x": noise(0, 8, 3, 24, 24)}
    trace = ["--profile", tmp_path / "trace.json"]
    same = run_ingot(ingot, blob, sample, "--backend", "npu", "--columns", 3, *trace)["y"]
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert np.array_equal(run_ingot(ingot, blob, sample, "--backend", "npu", "-v")["y"], same)
    assert "placed again on 8" in ingot.log[-1]
    moved = [
        event["args"]["bytes_moved"]
        for event in events
        if "node" in event.get("args", {}) and event["tid"] == 1
    ]
    assert moved == [stage["bytes_moved"] for stage in stages]


def test_wrong_options(ingot, network):
    def refusal(*options):
        return ingot("bench", "-m", network, *options, status=1).stderr

    assert "expected the array 4x5 or 4x8" in refusal(*ARRAY, "--array", "5x4")
    assert "has 5 columns, not 6" in refusal(*ARRAY, "--array", "4x5", "--columns", 6)
    assert "only the target tile" in refusal("--backend", "npu", "--columns", 2)
