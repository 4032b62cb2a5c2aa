"""The OpenCL kernels under other eyes: Oclgrind's simulator, and clang, which only compiles."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import transformers_models
from conftest import ROOT
from onnx_models import noise, relative_error, run_ingot, save, write_list

ENCODER = """g (int64[19] ids, float[1, 19] mask) => (float[2, 19, 19] y, float[19, 2, 12] z) {
    x = Gather(table, ids)
    normal = LayerNormalization(x, gain, gain)
    projected = MatMul(normal, w)
    active = Tanh(projected)
    sum = Add(active, x)
    split = Reshape(sum, heads)
    q = Transpose<perm = [1, 0, 2]>(split)
    k = Transpose<perm = [1, 2, 0]>(split)
    scores = MatMul(q, k)
    masked = Add(scores, mask)
    weights = Softmax(masked)
    mixed = MatMul(weights, q)
    z = Transpose<perm = [1, 0, 2]>(mixed)
    again = MatMul(q, k)
    bounded = Sigmoid(again)
    y = Softmax(bounded)
}"""


def program_or_skip(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture(scope="module")
def run_every_kernel(ingot, logits, network, quantized, tiny_moe_folder, tmp_path_factory):
    """Gives the results of four small models, which together use every kernel."""
    folder = tmp_path_factory.mktemp("kernels")
    weights = {"table": noise(0, 30, 24), "gain": noise(1, 24), "w": noise(2, 24, 24, scale=0.2)}
    encoder = save(folder / "encoder.onnx", ENCODER, weights | {"heads": np.int64([19, 2, 12])})
    text = {"ids": np.arange(19), "mask": noise(3, 1, 19)}
    image = {"x": noise(0, 1, 3, 24, 24)}
    codes = folder / "int8.onnx"
    ingot("quantize", network, codes, "--input-list", write_list(folder, [image]))
    language_model = quantized(tiny_moe_folder, "nvfp4")
    sizes = {"num_hidden_layers": 1, "hidden_size": 32, "linear_num_value_heads": 2}
    hybrid = transformers_models.write(
        folder / "hybrid", "qwen3_5_text", transformers_models.QWEN35 | sizes
    )

    def run(*options, env=None):
        ingot.log.clear()
        results = []
        for model, sample, more in (
            (encoder, text, []),
            (encoder, text, ["--no-fuse"]),
            (codes, image, []),
        ):
            found = run_ingot(ingot, model, sample, *options, *more, env=env)
            results += [found[name] for name in sorted(found)]
        results.append(
            logits(language_model, range(5), "-ub", 4, "-ctk", "q8_0", *options, env=env)
        )
        results.append(logits(language_model, [7], "--no-fuse", *options, env=env))
        results.append(logits(hybrid, range(3), "-ub", 2, *options, env=env))
        return results

    return run


@pytest.mark.slow
def test_oclgrind_reports_nothing(ingot, run_every_kernel):
    prefix = Path(program_or_skip("oclgrind")).parents[1]
    env = {
        "INGOT_OPENCL_LIBRARY": str(next(prefix.glob("lib/**/liboclgrind-rt.so"))),
        "OCLGRIND_DATA_RACES": "1",
        "OCLGRIND_CHECK_API": "1",
    }
    found = run_every_kernel("--backend", "opencl", "--no-fallback", env=env)
    assert "".join(ingot.log) == ""
    for values, expected in zip(found, run_every_kernel(), strict=True):
        assert relative_error(values, expected) < 0.02


@pytest.fixture(scope="module")
def sources(run_every_kernel, opencl_mock, tmp_path_factory):
    """Each kernel's text, and that of the matmuls with half sums and with integer dots."""
    folder = tmp_path_factory.mktemp("sources")
    plain_device = opencl_mock | {"MOCK_EXTENSIONS": "", "MOCK_SOURCES": str(folder)}
    run_every_kernel("--backend", "opencl", env=plain_device)
    texts = {path.read_text() for path in folder.iterdir()}
    names = {re.search(r"KERNEL void ingot_(\w+)", text)[1] for text in texts}
    files = (ROOT / "src" / "backends" / "gpu" / "kernels").glob("*.cl")
    assert names == {path.stem for path in files if "DEVICE void run(" in path.read_text()}
    for constant in ("HALF_SUMS", "DOTS"):
        texts |= {
            text.replace(f"#define {constant} 0", f"#define {constant} 1")
            for text in texts
            if "#define HALF_SUMS 1" not in text
        }
    return sorted(texts)


def test_clang_accepts_native_half_sums(sources):
    options = ["-x", "cl", "-cl-std=CL1.2", "-target", "spir64", "-fsyntax-only", "-w", "-"]
    halves = [text for text in sources if "#define HALF_SUMS 1" in text]
    assert len(halves) == 2
    for text in halves:
        subprocess.run([program_or_skip("clang"), *options], input=text, text=True, check=True)


@pytest.mark.parametrize(
    ("options", "function"),
    [(["-cl-std=CL3.0", "-DINGOT_KHR_DOTS"], "dot_4x8packed"), (["-DINGOT_ARM_DOTS"], "arm_dot")],
)
def test_clang_finds_the_integer_dots(sources, options, function):
    (text,) = (text for text in sources if "#define DOTS 1" in text)
    command = [program_or_skip("clang"), "-x", "cl", "-target", "spir64", "-S", "-emit-llvm", "-w"]
    code = subprocess.check_output([*command, *options, "-o", "-", "-"], input=text, text=True)
    assert function in code


def test_no_name_is_a_reserved_word(sources):
    """clang lets these pass. Some drivers' compilers take C++'s words for operators too."""
    vector = "(?:2|3|4|8|16)"
    types = rf"quad{vector}?|bool{vector}|(?:float|double){vector}x{vector}|ulong long|long long"
    words = "complex|imaginary|uniform|pipe|generic|read_only|write_only|read_write|and|or|not|xor"
    for text in sources:
        code = re.sub(r"/\*.*?\*/|#line[^\n]*", "", text, flags=re.DOTALL)
        assert re.findall(rf"\b(?:{types}|{words})\b", code) == []
