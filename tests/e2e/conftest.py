"""Fixtures shared by the tests that drive the `ingot` program."""

import functools
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import onnx_models
import pytest
import tiny_models

ROOT = Path(__file__).resolve().parents[2]
DEMO_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def pytest_configure():
    # In a script's background job SIGINT is ignored, which the programs under test would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def own_npu(tmp_path_factory):
    """Tests use neither the user's running device nor the user's keys."""
    os.environ["INGOT_NPU_SOCKET"] = ""
    os.environ["INGOT_NPU_KEYS"] = str(tmp_path_factory.mktemp("keys"))
    os.environ.pop("INGOT_NPUD", None)


@pytest.fixture(scope="session", autouse=True)
def no_cuda_by_default():
    """`--backend auto` would take the user's GPU."""
    os.environ["INGOT_CUDA_LIBRARY"] = "no-cuda-in-tests.so"


class Program:
    """Runs `ingot` and checks its exit status."""

    def __init__(self, path):
        self.path = path
        self.log = []  # what each run wrote to stderr

    def __call__(self, *arguments, status=0, stdin="", env=None):
        result = subprocess.run(
            [self.path, *map(str, arguments)],
            input=stdin.encode(),
            capture_output=True,
            env={**os.environ, **(env or {})},
            timeout=600,
        )
        result.stdout = result.stdout.decode()  # strict: results must be valid UTF-8
        result.stderr = result.stderr.decode(errors="replace")
        self.log.append(result.stderr)
        assert result.returncode == status, result.stderr
        return result


@pytest.fixture(scope="session")
def build_folder():
    return Path(os.environ.get("INGOT_BUILD", ROOT / "build")).resolve()


@pytest.fixture(scope="session")
def ingot(build_folder):
    return Program(build_folder / "ingot")


@pytest.fixture(scope="session")
def demo_folder():
    """The demo model as published, fetched by Hugging Face's own client."""
    from huggingface_hub import hf_hub_download

    settings = [
        "config",
        "generation_config",
        "special_tokens_map",
        "tokenizer_config",
        "tokenizer",
    ]
    try:
        for name in settings:
            hf_hub_download(DEMO_MODEL, f"{name}.json")
        return Path(hf_hub_download(DEMO_MODEL, "model.safetensors")).parent
    except OSError as error:
        pytest.skip(f"cannot download {DEMO_MODEL}: {error}")


@pytest.fixture(scope="session")
def llama_cpp_models():
    """llama.cpp's `models` folder: real vocabularies with expected ids, and chat templates."""
    folder = ROOT / ".cache" / "llama.cpp" / "models"
    if not folder.is_dir():
        pytest.skip(f"{folder} is missing; `make test` downloads it")
    return folder


@pytest.fixture(scope="session")
def quantized(ingot, tmp_path_factory):
    """Gives a model as a GGUF file of some type. Tests share the files and must not change them."""

    @functools.cache
    def quantize(model, type_name):
        path = tmp_path_factory.mktemp("quantized") / f"{type_name}.gguf"
        ingot("quantize", model, path, "--type", type_name)
        return path

    return quantize


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    return tiny_models.random_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def tiny_nvfp4(quantized, tiny_folder):
    return quantized(tiny_folder, "nvfp4")


@pytest.fixture(scope="session")
def tiny_moe_folder(tmp_path_factory):
    return tiny_models.random_model(tmp_path_factory.mktemp("moe"), **tiny_models.QWEN3_MOE)


@pytest.fixture(scope="session")
def wide_folder(tmp_path_factory):
    return tiny_models.random_model(tmp_path_factory.mktemp("wide"), **tiny_models.WIDE)


@pytest.fixture(scope="session")
def wide_moe_folder(tmp_path_factory):
    changes = tiny_models.QWEN3_MOE | tiny_models.WIDE | {"num_experts": 6}
    return tiny_models.random_model(tmp_path_factory.mktemp("wide moe"), **changes)


@pytest.fixture(scope="session")
def logits(ingot, tmp_path_factory):
    """`ingot logits` as a function that returns the array."""
    path = tmp_path_factory.mktemp("logits") / "logits.npy"

    def compute(model, ids, *options, env=None):
        ingot("logits", model, "--ids", ",".join(map(str, ids)), "-o", path, *options, env=env)
        return np.load(path)

    return compute


@pytest.fixture(scope="session")
def literature():
    """The text that accuracy is scored on."""
    path = Path("/usr/share/games/fortunes/literature")
    if not path.is_file():
        pytest.skip(f"{path} is missing; Debian's package `fortunes` has it")
    return path


def llama_cpp_program(name):
    folder = Path(os.environ.get("LLAMA_CPP_BIN") or ROOT / ".cache" / "llama.cpp" / "bin")
    path = folder / name
    if not path.is_file():
        pytest.skip(f"{path} is missing; LLAMA_CPP_BIN names another folder")
    return Program(path)


@pytest.fixture(scope="session")
def llama_quantized(quantized, tmp_path_factory):
    """As `quantized`, for one of llama-quantize's presets."""

    @functools.cache
    def quantize(model, preset):
        program = llama_cpp_program("llama-quantize")
        path = tmp_path_factory.mktemp("llama-quantize") / f"{preset}.gguf"
        program(quantized(model, "f32"), path, preset, 1)
        return path

    return quantize


@pytest.fixture(scope="session")
def llama_perplexity():
    """llama.cpp's program, as a function that returns its perplexity."""
    program = llama_cpp_program("llama-perplexity")

    def measure(model, text, *options):
        for _ in range(10):  # on a busy machine it may exit before its log's thread has printed
            result = program("-m", model, "-f", text, "--no-warmup", *options)
            if found := re.search(r"Final estimate: PPL = ([\d.]+)", result.stdout + result.stderr):
                return float(found[1])
        pytest.fail(f"llama-perplexity gave no estimate:\n{result.stderr}")

    return measure


@pytest.fixture(scope="session")
def network(tmp_path_factory):
    """A small convolutional ONNX model, which tests must not change."""
    return onnx_models.small_network(tmp_path_factory.mktemp("onnx") / "network.onnx")


@pytest.fixture(scope="session")
def published(ingot, tmp_path_factory):
    """Gives one of the benchmarks' ONNX models, quantized with activations of so many bits."""
    from test_onnx_models import export, onnx_exports

    @functools.cache
    def quantize(name, bits):
        folder = tmp_path_factory.mktemp(name)
        onnx_exports.write_list(name, range(8), folder / "list")
        options = ["--input-list", folder / "list", "--act-bw", bits]
        ingot("quantize", export(name), folder / f"{name}.onnx", *options)
        return folder / f"{name}.onnx"

    return quantize


@pytest.fixture(scope="session")
def opencl(ingot):
    """The options that run a whole model on OpenCL, with the kernels that the C tests keep."""
    if not json.loads(ingot("devices", "--json").stdout)["opencl"]:
        pytest.skip("there is no OpenCL device")
    kernels = ["--kernel-repo", ROOT / ".cache" / "kernels", "--tune", "off"]
    return ["--backend", "opencl", "--no-fallback", *kernels]


@pytest.fixture(scope="session")
def opencl_mock(opencl, build_folder):
    """The environment that puts tests/mocks/opencl.c before the driver."""
    return {"INGOT_OPENCL_LIBRARY": str(build_folder / "tests" / "libopencl_mock.so")}


@pytest.fixture(scope="session")
def emulator(build_folder):
    """The environment of the emulated NVIDIA GPUs; tests/cuda/emulator.h has its settings."""
    library = str(build_folder / "tests" / "cuda" / "libcuda_emulator.so")
    return {"INGOT_CUDA_LIBRARY": library, "INGOT_NVRTC_LIBRARY": library}


@pytest.fixture(scope="session")
def cuda(emulator):
    """The same, unless INGOT_TEST_GPU asks for the real one."""
    return {"INGOT_CUDA_LIBRARY": ""} if "INGOT_TEST_GPU" in os.environ else emulator


@pytest.fixture
def encode(ingot):
    return lambda model, text: json.loads(ingot("tokenize", model, "-f", "-", stdin=text).stdout)


@pytest.fixture
def to_gguf(build_folder):
    return Program(build_folder / "tests" / "tokenizer_to_gguf")
