"""The CUDA backend against NVIDIA's own tools and headers. Nothing here runs a kernel."""

import ctypes.util
import importlib
import os
import re
import shutil
import subprocess
from importlib.metadata import files
from pathlib import Path

import pytest
from conftest import ROOT
from onnx_models import noise, run_ingot, save

ALL = {"75", "80", "89", "90", "120", "121"}
NEWER = ALL - {"75"}
RUN = {"IMMA.8816.S8.S8": {"75"}, "IMMA.16816.S8.S8": NEWER}
SPAN = {"IMMA.8816.S8.S8": {"75"}, "IMMA.16832.S8.S8": NEWER}
HALVES = {"HMMA.1688.F32": {"75"}, "HMMA.16816.F32": NEWER}
IN_GROUPS = {"HGMMA.64x64x16.F32.BF16": {"90a"}, "HGMMA.64x128x16.F32.BF16": {"90a"}}

# By kernel: the instructions that it has on each GPU.
MATMULS = {
    "nvfp4_int8": RUN,
    "nvfp4_nvfp4": {"OMMA.SF.16864.F32.E2M1.E2M1.UE4M3.4X": {"120a", "121a"}},
    "q4_k": SPAN,
    "q6_k": RUN,
    "q8_0": SPAN,
    "fp8_fp8": {"QMMA.16832.F32.E4M3.E4M3": {"89", "120", "121"}},
    "fp8_f16": {"HMMA.1688.F32": {"75"}, "HMMA.16816.F32": {"80"}},
    "fp8_hopper": {"QGMMA.64x64x32.F32.E4M3.E4M3": {"90a"}},
    "nvfp4_hopper": IN_GROUPS,
    "bf16_hopper": IN_GROUPS,
    "bf16": {"HMMA.16816.F32.BF16": NEWER},
}
INTENDED = {f"wide_{name}": instructions for name, instructions in MATMULS.items()}
INTENDED |= {f"narrow_{name}": MATMULS[name] for name in ("nvfp4_int8", "nvfp4_nvfp4")}
INTENDED |= {
    "flash_attention_128": HALVES,
    "hopper_attention_128": {"HGMMA.64x128x16.F32": {"90a"}},
}


@pytest.fixture(scope="module")
def toolkit():
    nvcc = shutil.which("nvcc") or pytest.skip("nvcc is not installed")
    return Path(nvcc).resolve().parents[1]


def nvidia_program(name):
    return next(file.locate() for file in files(f"nvidia-cuda-{name}") if file.name == name)


def disassemble(fatbin, folder):
    """The code for each GPU."""
    command = [nvidia_program("cuobjdump"), "--extract-elf", "all", fatbin]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    command = [nvidia_program("nvdisasm"), "--print-code", "--no-dataflow"]
    return [subprocess.check_output([*command, cubin], text=True) for cubin in folder.iterdir()]


@pytest.mark.parametrize("name", INTENDED)
def test_the_disassembly_has_the_intended_instructions(toolkit, build_folder, tmp_path, name):
    found = {}
    for text in disassemble(build_folder / "cuda" / f"{name}.fatbin", tmp_path):
        gpu = re.search(r"\.target\s+sm_(\w+)", text)[1]
        for instruction in re.findall(r"\b[A-Z]G?MMA\.[\w.]+", text):
            found.setdefault(instruction, set()).add(gpu)
        assert ("LDGSTS" in text) == (gpu != "75" and "narrow" not in name)  # cp.async
    assert found == INTENDED[name]


def innermost_product_loops(text):
    """Each as its instructions, without their predicates."""
    lines = re.findall(r"^(?:\s+/\*\w+\*/\s+(?:@\S+ )?(.*?) ;|(\.L\w+:))", text, re.MULTILINE)
    lines = [instruction or label for instruction, label in lines]
    last_end = 0
    for end, line in enumerate(lines):
        target = re.match(r"BRA.*`\((\.L\w+)\)", line)
        start = lines.index(f"{target[1]}:") if target else end
        if start > last_end and any(line.startswith("HGMMA") for line in lines[start:end]):
            last_end = end
            yield lines[start:end]


def early_writes(loop):
    """The instructions that write an A operand before its product has been waited for."""
    batches = [set()]
    for line in 2 * loop:
        if product := re.match(r"HGMMA\S+ R\d+, R(\d+)", line):
            batches[-1].update(range(int(product[1]), int(product[1]) + 4))
            batches += [set()] if "gsb0" in line else []
        elif wait := re.match(r"WARPGROUP.DEPBAR.LE gsb0, 0x(\d)", line):
            batches = batches[-1 - int(wait[1]) :]
        elif write := re.match(r"(\S+) R(\d+)", line):
            count = 4 if ".128" in write[1] else 2 if re.search(r"\.64|WIDE", write[1]) else 1
            written = range(int(write[2]), int(write[2]) + count)
            if any(batch.intersection(written) for batch in batches):
                yield line


@pytest.mark.parametrize("name", ["wide_nvfp4_hopper", "wide_bf16_hopper", "hopper_attention_128"])
def test_no_operand_changes_under_its_product(toolkit, build_folder, tmp_path, name):
    """The assembler does not prevent it, and the emulator cannot see which registers are shared."""
    (text,) = disassemble(build_folder / "cuda" / f"{name}.fatbin", tmp_path)
    loops = list(innermost_product_loops(text))
    assert loops and [line for loop in loops for line in early_writes(loop)] == []


def test_each_kernel_is_there_for_its_gpus(toolkit, build_folder):
    """The build itself fails on a spill. The tensor cores' kernels have no stack at all."""
    fatbins = {path.stem: path for path in (build_folder / "cuda").glob("*.fatbin")}
    assert {"rms_norm", "delta_net_128", "prefill", "gemm", *INTENDED} < set(fatbins)
    for name, path in fatbins.items():
        command = [nvidia_program("cuobjdump"), "--dump-resource-usage", path]
        text = subprocess.check_output(command, text=True)
        kind, _, rest = name.partition("_")
        gpus = set().union(*MATMULS[rest].values()) if kind in ("wide", "narrow") else ALL
        gpus = {"90a"} if kind == "hopper" else gpus
        assert set(re.findall(r"arch = sm_(\w+)", text)) == gpus, name
        if kind in ("wide", "narrow", "flash", "hopper"):
            assert set(re.findall(r"STACK:(\d+)", text)) == {"0"}, name


def test_the_declarations_are_those_of_cudas_headers(toolkit, tmp_path):
    """Ours are read first, since the headers' macros rename some of the functions."""
    (tmp_path / "check.c").write_text("""
        #include "backends/gpu/cuda/api.h"
        #include <cuda.h>
        #include <nvrtc.h>
        #undef cuEventElapsedTime
        CUresult cuEventElapsedTime(float *, CUevent, CUevent); /* before CUDA 12.8 */
        #define SAME_VALUE(name, value) _Static_assert(name == (value), #name);
        #define SAME_TYPE(name, suffix, ...) _Static_assert(__builtin_types_compatible_p( \\
            __typeof__(name##suffix), ingot_cu_result(__VA_ARGS__)), #name);
        #define SAME_SYMBOL(name, suffix, ...) _Static_assert(&name == &name##suffix, #name);
        #define SAME_PLACE(ours, theirs) _Static_assert(offsetof(ingot_cu_launch, ours) == \\
            offsetof(CUDA_KERNEL_NODE_PARAMS, theirs), #ours);
        SAME_PLACE(function, func)
        SAME_PLACE(grid, gridDimX)
        SAME_PLACE(block, blockDimX)
        SAME_PLACE(shared_bytes, sharedMemBytes)
        SAME_PLACE(parameters, kernelParams)
        _Static_assert(sizeof(ingot_cu_launch) == sizeof(CUDA_KERNEL_NODE_PARAMS), "size");
        #define ingot_cu_launch CUDA_KERNEL_NODE_PARAMS
        INGOT_CUDA_CONSTANTS(SAME_VALUE)
        INGOT_CUDA_FUNCTIONS(SAME_TYPE)
        INGOT_CUDA_FUNCTIONS(SAME_SYMBOL)
        INGOT_NVRTC_FUNCTIONS(SAME_TYPE)
    """)
    folders = ["-I", ROOT / "src", "-I", toolkit / "include"]
    subprocess.run(["cc", "-fsyntax-only", *folders, tmp_path / "check.c"], check=True)


def test_nvidias_library_has_every_function(ingot, toolkit):
    """The toolkit's stub has the driver's symbols, and refuses to start."""
    stub = toolkit / "lib64" / "stubs" / "libcuda.so"
    if not stub.exists():
        pytest.skip(f"{stub} is missing")
    listing = ingot("devices", env={"INGOT_CUDA_LIBRARY": str(stub)}).stdout
    assert "CUDA gave error 34 while starting" in listing


@pytest.mark.parametrize("weights", ["nvfp4", "q4_k_m", "bf16"])
def test_a_usual_model_needs_no_compiler(
    ingot, logits, toolkit, emulator, quantized, weights, monkeypatch, tmp_path
):
    monkeypatch.syspath_prepend(ROOT / "bench")
    shapes, models = importlib.import_module("shapes"), importlib.import_module("models")
    floats = models.ModelStore(tmp_path, ingot.path, None).get(shapes.TOY_MIXTURE, "F16")
    env = emulator | {"EMULATOR_SKIPS_KERNELS": "1", "INGOT_NVRTC_LIBRARY": "missing.so"}
    hopper = ["--device", 3]
    for options in (["--act", "a8"], ["--act", "a4"], hopper, [*hopper, "--act", "a16"]):
        logits(quantized(floats, weights), [1], "--backend", "cuda", *options, "-v", env=env)
        assert "kernels: 0 compiled" in ingot.log[-1]


def test_nvrtc_compiles_the_rest(
    ingot, logits, toolkit, emulator, quantized, tiny_folder, tmp_path
):
    """Q4_0, heads of 32, a Q8_0 cache and dense attention are in no fatbin."""
    library = next(toolkit.glob("lib64/libnvrtc.so"), None) or ctypes.util.find_library("nvrtc")
    if not library:
        pytest.skip("NVRTC is not installed")
    env = emulator | {"EMULATOR_SKIPS_KERNELS": "1", "INGOT_NVRTC_LIBRARY": str(library)}
    options = ["--backend", "cuda", "-v"]
    logits(quantized(tiny_folder, "q4_0"), [1], *options, "-ctk", "q8_0", env=env)
    assert "kernels: 3 compiled" in ingot.log[-1]
    logits(quantized(tiny_folder, "nvfp4"), [1], *options, "--act", "a4", env=env)
    assert "kernels: 1 compiled" in ingot.log[-1]

    text = """g (float[2, 5, 8] q, float[2, 8, 5] k) => (float[2, 5, 8] y) {
        scores = MatMul(q, k)
        weights = Softmax(scores)
        y = MatMul(weights, q)
    }"""
    sample = {"q": noise(0, 2, 5, 8), "k": noise(1, 2, 8, 5)}
    run_ingot(ingot, save(tmp_path / "attention.onnx", text, {}), sample, *options, env=env)
    assert "kernels: 1 compiled" in ingot.log[-1]


@pytest.mark.slow
def test_nvrtc_compiles_the_usual_kernels_too(toolkit, build_folder):
    """As on a GPU that has no fatbins. INGOT_NVRTC_LIBRARY names another version."""
    path = os.environ.get("INGOT_NVRTC_LIBRARY") or toolkit / "lib64" / "libnvrtc.so"
    if not Path(path).exists():
        pytest.skip("NVRTC is not installed")
    nvrtc = ctypes.CDLL(path)
    special = {"nvfp4_nvfp4": "120a", "fp8_fp8": "89"}
    sources = sorted((build_folder / "cuda").glob("*.cu"))
    if not sources:
        pytest.skip("the build precompiles no kernels")
    failed = []
    for source in sources:
        gpu = "90a" if "hopper" in source.stem else special.get(source.stem.partition("_")[2], "86")
        options = (ctypes.c_char_p * 2)(f"--gpu-architecture=sm_{gpu}".encode(), b"--std=c++17")
        program = ctypes.c_void_p()
        nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), None, 0, None, None)
        if nvrtc.nvrtcCompileProgram(program, len(options), options) != 0:
            failed.append(source.stem)
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    assert failed == []
