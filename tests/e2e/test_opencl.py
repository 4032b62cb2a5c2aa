"""The OpenCL backend against the CPU, on whichever device there is; usually PoCL's, a CPU."""

import json
import re

import numpy as np
import pytest
from onnx_models import NEEDS_FALLBACK, noise, relative_error, run_ingot, save, write_list
from test_onnx_models import export, onnx_exports

IDS = list(range(3, 83))
RELU = "g (float[N] x) => (float[N] y) { y = Relu(x) }"

# Of clGetDeviceInfo.
TYPE, ITEM_SIZES, PARAMETER_BYTES, FLOATS = 0x1000, 0x1005, 0x1017, 0x101B
LITTLE_ENDIAN, AVAILABLE, HAS_COMPILER, HALVES = 0x1026, 0x1027, 0x1028, 0x1033
ACCELERATOR, WITH_INFINITIES, TO_NEAREST, TO_ZERO = 8, 2, 4, 8


def test_without_opencl(ingot, network):
    env = {"INGOT_OPENCL_LIBRARY": "libNoSuchOpenCL.so"}
    assert "pocl-opencl-icd" in ingot("devices", env=env).stdout
    assert json.loads(ingot("devices", "--json", env=env).stdout)["opencl"] == []
    ingot("bench", "-m", network, "-r", 1, env=env)
    refusal = ingot("bench", "-m", network, "--backend", "opencl", env=env, status=1).stderr
    assert "pocl-opencl-icd" in refusal


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["resnet18", "mobilenetv2", "vit", "minilm"])
def test_onnx_models_match_the_cpu(ingot, opencl, name):
    sample = onnx_exports.sample_for(name, seed=1)
    found = run_ingot(ingot, export(name), sample, *opencl)
    for key, expected in run_ingot(ingot, export(name), sample).items():
        assert relative_error(found[key], expected) < 1e-4


@pytest.mark.parametrize(("mode", "least", "most"), [("fp32", 0, 1e-5), ("hybrid", 1e-5, 2e-3)])
def test_a_mode_converts_only_internal_tensors(ingot, opencl, network, mode, least, most):
    sample = {"x": noise(0, 2, 3, 24, 24)}
    found = run_ingot(ingot, network, sample, *opencl, "--precision", mode)["y"]
    assert found.dtype == np.float32
    assert least <= relative_error(found, run_ingot(ingot, network, sample)["y"]) < most


def test_a_mean_of_halves_does_not_overflow(ingot, opencl, tmp_path):
    text = """g (float[1, 1, 64, 64] x) => (float[1, 1, 1, 1] y, float[1, 1, 1, 1] z) {
        halves = Relu(x)
        y = GlobalAveragePool(halves)
        quarters = AveragePool<kernel_shape = [32, 32], strides = [4, 4]>(halves)
        z = GlobalAveragePool(quarters)
    }"""
    sample = {"x": np.full((1, 1, 64, 64), 100, np.float32)}
    model = save(tmp_path / "m.onnx", text)
    found = run_ingot(ingot, model, sample, *opencl, "--precision", "fp16")
    assert found["y"].item() == found["z"].item() == 100


def test_a_qdq_model(ingot, opencl, network, tmp_path):
    sample = {"x": noise(0, 2, 3, 24, 24)}
    model = tmp_path / "int8.onnx"
    ingot("quantize", network, model, "--input-list", write_list(tmp_path, [sample]))
    found = run_ingot(ingot, model, sample, *opencl)["y"]
    assert relative_error(found, run_ingot(ingot, model, sample)["y"]) < 0.005


def test_fallback_names_the_nodes(ingot, opencl, tmp_path):
    model = save(tmp_path / "m.onnx", NEEDS_FALLBACK)
    sample = {"x": np.float32([1, -1, 0, 2])}
    refusal = ingot("compile", model, "-o", tmp_path / "m.ingot", *opencl, status=1).stderr
    assert "nonzero: it has no kernel" in refusal
    options = [option for option in opencl if option != "--no-fallback"]
    assert run_ingot(ingot, model, sample, *options)["y"].tolist() == [[0, 6]]


def test_the_demo_model_matches_the_cpu(logits, opencl, quantized, demo_folder):
    model = quantized(demo_folder, "nvfp4")
    expected = logits(model, IDS[:11], "--act", "f32")
    assert (
        relative_error(logits(model, IDS[:11], "--act", "f32", "-ub", 8, *opencl), expected) < 1e-3
    )
    # Where an int8 activation rounds the other way, both are equally far from the floats.
    own_error = relative_error(logits(model, IDS[:11]), expected)
    assert relative_error(logits(model, IDS[:11], "-ub", 8, *opencl), expected) < 1.5 * own_error


@pytest.mark.parametrize("layers", [0, 1, 99])
def test_a_split_model(ingot, logits, opencl, quantized, tiny_moe_folder, layers):
    model = quantized(tiny_moe_folder, "nvfp4")
    options = [*opencl, "-ngl", layers]
    found = logits(model, IDS, "--act", "f32", "-ub", 26, *options)
    assert relative_error(found, logits(model, IDS, "--act", "f32")) < 1e-3
    log = ingot("bench", "-m", model, "-p", 1, "-n", 0, "-r", 1, "-v", *options).stderr
    on_device, steps = map(int, re.search(r"gpu: (\d+) of (\d+) steps", log).groups())
    assert (on_device > 0, on_device == steps) == (layers > 0, layers == 99)


def test_only_the_logits_come_back(logits, opencl, opencl_mock, tiny_nvfp4, tmp_path):
    log = tmp_path / "log"
    found = logits(tiny_nvfp4, IDS, "-ub", 40, *opencl, env=opencl_mock | {"MOCK_LOG": str(log)})
    sizes = [int(line.split()[2], 16) for line in log.read_text().splitlines()]
    assert sum(size for size in sizes if size > 4) == found.nbytes


def test_a_context_binary_needs_no_compiler(ingot, opencl, tmp_path):
    binary = tmp_path / "m.ingot"
    ingot("compile", save(tmp_path / "m.onnx", RELU), "-o", binary, *opencl)
    options = ["-m", binary, "-r", 1, "-v"]
    log = ingot("bench", *options, "--backend", "opencl", env={"POCL_KERNEL_CACHE": "0"}).stderr
    assert "0 compiled, 0 reused from memory, 1 loaded" in log
    assert "prepared again" in ingot("bench", *options).stderr


@pytest.mark.parametrize(
    ("extensions", "created", "changed"),
    [
        ("cl_qcom_perf_hint cl_qcom_priority_hint", "context 0x40c9 0x40cb", "hint 0 0x40c5"),
        ("cl_khr_throttle_hints cl_khr_priority_hints", "queue 0x1096 0x2", "queue 0x1097 0x4"),
    ],
)
def test_hints_reach_the_driver(ingot, opencl, opencl_mock, tmp_path, extensions, created, changed):
    log = tmp_path / "log"
    env = opencl_mock | {"MOCK_EXTENSIONS": extensions, "MOCK_LOG": str(log)}
    (device, *_) = json.loads(ingot("devices", "--json", env=env).stdout)["opencl"]
    assert extensions.split()[0] in device["hints"]["low"]
    binary = tmp_path / "m.ingot"
    ingot("compile", save(tmp_path / "m.onnx", RELU), "-o", binary, *opencl, "--perf-hint", "low")

    ingot("bench", "-m", binary, "-r", 1, *opencl, env=env)
    assert {created, changed} <= set(log.read_text().splitlines())
    log.unlink()
    ingot("bench", "-m", binary, "-r", 1, *opencl, "--perf-hint", "normal", env=env)
    assert changed not in log.read_text()


def test_devices_says_when_a_hint_does_nothing(ingot, opencl_mock):
    text = ingot("devices", env=opencl_mock | {"MOCK_EXTENSIONS": ""}).stdout
    assert re.search(r"hint low +nothing", text)
    assert "runs as hybrid" in text


def test_the_profile_has_the_devices_times(ingot, opencl, network, tmp_path):
    trace = tmp_path / "trace.json"
    assert "device's events" in ingot("bench", "-m", network, *opencl, "--profile", trace).stderr
    events = json.loads(trace.read_text())["traceEvents"]
    products = [event for event in events if event.get("args", {}).get("kernel") == "gemm"]
    assert products
    assert all(event["dur"] > 0 and event["args"]["multiply_adds"] > 0 for event in products)


@pytest.mark.parametrize("scale", [0, 1e-4, 2000])
def test_a_norm_keeps_its_range(ingot, opencl, tmp_path, scale):
    text = """g (float[2, 8] x) => (float[2, 8] y, float[2, 8] z) {
        length = ReduceL2<axes = [1]>(x)
        divisor = Clip(length, tiny)
        y = Div(x, divisor)
        squares = Pow(x, two)
        mean = ReduceMean<axes = [1]>(squares)
        shifted = Add(mean, tiny)
        root = Sqrt(shifted)
        z = Div(x, root)
    }"""
    model = save(tmp_path / "m.onnx", text, {"tiny": np.float32(1e-12), "two": np.float32(2)})
    sample = {"x": noise(0, 2, 8, scale=scale)}
    options = [option for option in opencl if option != "--no-fallback"]
    found = run_ingot(ingot, model, sample, *options, "--precision", "hybrid")
    for name, expected in run_ingot(ingot, model, sample).items():
        assert relative_error(found[name], expected) < 1e-5


def test_sizes_are_exact_in_every_mode(ingot, opencl, tmp_path):
    text = """g (float[N] x) => (float[M] y) {
        size = Shape(x)
        real = Cast<to = 1>(size)
        scaled = Mul(real, factor)
        whole = Cast<to = 7>(scaled)
        y = ConstantOfShape(whole)
    }"""
    model = save(tmp_path / "m.onnx", text, {"factor": np.float32(1.5)})
    found = run_ingot(ingot, model, {"x": noise(0, 1366)}, *opencl, "--precision", "hybrid")
    assert found["y"].shape == (2049,)


def test_the_cpus_packed_weights_are_not_used(ingot, opencl, tmp_path):
    """A GPU would not verify them."""
    text = "g (float[4, 16] x) => (float[4, 40] y) { y = MatMul(x, w) }"
    weight, x = noise(0, 16, 40), noise(1, 4, 16)
    binary = tmp_path / "m.ingot"
    ingot("compile", save(tmp_path / "m.onnx", text, {"w": weight}), "-o", binary)
    strip = weight[:2, :16].tobytes()
    assert binary.read_bytes().count(strip) == 1
    binary.write_bytes(binary.read_bytes().replace(strip, bytes(len(strip))))
    assert relative_error(run_ingot(ingot, binary, {"x": x}, *opencl)["y"], x @ weight) < 1e-5


def test_kernels_that_take_only_small_groups(logits, opencl, opencl_mock, tiny_nvfp4):
    found = logits(tiny_nvfp4, [5], *opencl, env=opencl_mock | {"MOCK_SMALL_GROUPS": "1"})
    assert np.array_equal(found, logits(tiny_nvfp4, [5], *opencl))


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"MOCK_VERSION": "OpenCL 1.1 Mesa"}, "is older than OpenCL 1.2"),
        ({"MOCK_PROFILE": "EMBEDDED_PROFILE"}, "has no 64-bit integers"),
        ({"MOCK_NUMBER": f"{AVAILABLE}=0"}, "is not available"),
        ({"MOCK_NUMBER": f"{HAS_COMPILER}=0"}, "has no compiler"),
        ({"MOCK_NUMBER": f"{LITTLE_ENDIAN}=0"}, "is big-endian"),
        ({"MOCK_NUMBER": f"{FLOATS}={TO_NEAREST}"}, "has floats without infinities"),
        ({"MOCK_NUMBER": f"{PARAMETER_BYTES}=256"}, "too little room for a kernel's arguments"),
        ({"MOCK_NUMBER": f"{ITEM_SIZES}=32"}, "has groups of 32 items"),
    ],
)
def test_a_device_that_falls_short_is_refused(ingot, opencl_mock, setting, cause):
    result = ingot("devices", "--json", env=opencl_mock | setting)
    assert json.loads(result.stdout)["opencl"] == []
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("halves", "mode"), [(TO_ZERO, "runs as hybrid"), (TO_NEAREST | WITH_INFINITIES, "half sums")]
)
def test_half_sums_need_an_overflow_to_show(ingot, opencl_mock, halves, mode):
    env = opencl_mock | {"MOCK_EXTENSIONS": "cl_khr_fp16", "MOCK_NUMBER": f"{HALVES}={halves}"}
    assert mode in ingot("devices", env=env).stdout


def test_memory_that_a_driver_finds_late(ingot, opencl_mock, tmp_path):
    """Only kernels write the activations, so no copy would show that they do not fit."""
    text = """g (float[256, 1] x, float[1, 256] w) => (float[256, 1] y) {
        products = Mul(x, w)
        y = ReduceMax<axes = [1]>(products)
    }"""
    command = ["bench", "-m", save(tmp_path / "m.onnx", text), "--backend", "opencl"]
    (tmp_path / "gpukernelcache.ingot").write_text("stale")  # replacing it must not hide the error
    command += ["--kernel-repo", tmp_path, "--tune", "off"]
    error = ingot(*command, env=opencl_mock | {"MOCK_LAZY_LIMIT": "65536"}, status=1).stderr
    assert re.search(r"activations: a buffer of \d+ bytes: OpenCL ran out of memory", error)


@pytest.mark.slow
def test_no_tiling_of_a_gpu_changes_a_result(
    ingot, logits, opencl_mock, network, tiny_nvfp4, tmp_path
):
    tilings = 6
    sample = {"x": noise(0, 2, 3, 24, 24)}
    results, sources = [], set()
    for index in range(tilings):
        folder = tmp_path / f"sources-{index}"
        folder.mkdir()
        env = opencl_mock | {"MOCK_NUMBER": f"{TYPE}={ACCELERATOR}"}
        env["MOCK_FASTEST_TILING"] = f"{index}/{tilings}"
        options = ["--backend", "opencl", "--no-fallback", "--tune", "on"]
        image = run_ingot(ingot, network, sample, *options, env=env)["y"]
        text = logits(tiny_nvfp4, IDS, *options, env=env | {"MOCK_SOURCES": str(folder)})
        results.append((image, text))
        texts = [path.read_text() for path in folder.iterdir()]
        sources.add(max(texts, key=texts.count))  # the winner is compiled once more
    assert len(sources) == tilings
    assert relative_error(results[0][0], run_ingot(ingot, network, sample)["y"]) < 1e-5
    for image, text in results[1:]:
        assert np.array_equal(image, results[0][0]) and np.array_equal(text, results[0][1])
