"""Choosing, listing and failing the CUDA backend, on the emulated GPUs."""

import json

import pytest
import tiny_models

STANDING = "run on an H200, but for a16; otherwise compiled and emulated"
SM_70 = 5


@pytest.fixture
def bench_row(ingot, tiny_nvfp4):
    def run(*options, env):
        test = ["-p", 2, "-n", 0, "-r", 1, "-o", "json"]
        (row,) = json.loads(ingot("bench", "-m", tiny_nvfp4, *test, *options, env=env).stdout)
        return row

    return run


def test_devices_says_how_far_it_is_tested(ingot, emulator):
    assert STANDING in ingot("devices").stdout
    result = ingot("devices", env=emulator)
    assert "CUDA device 0: Emulated sm_120\n  kernels      " + STANDING in result.stdout
    assert "Emulated sm_70 is sm_70; the kernels need sm_75 or later" in result.stderr
    devices = json.loads(ingot("devices", "--json", env=emulator).stdout)["cuda"]
    assert {device["platform"]: " ".join(device["tensor_cores"]) for device in devices} == {
        "CUDA sm_120": "int8 f16 bf16 fp8 nvfp4",
        "CUDA sm_80": "int8 f16 bf16",
        "CUDA sm_75": "int8 f16",
        "CUDA sm_89": "int8 f16 bf16 fp8",
        "CUDA sm_90": "int8 f16 bf16 fp8",
    }


def test_auto_takes_a_gpu_that_passes_its_check(ingot, bench_row, emulator):
    row = bench_row(env=emulator)
    assert (row["gpu_info"], row["n_gpu_layers"], row["act"]) == ("Emulated sm_120", 2, "a8")
    assert "warning" not in ingot.log[-1]
    assert bench_row("-ngl", 0, env=emulator)["gpu_info"] == ""


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"EMULATOR_IS_BROKEN": "1"}, "it failed a check: a matmul of 1 tokens gives"),
        ({"EMULATOR_MEMORY": "400000"}, "the weights take"),
        ({"EMULATOR_MEMORY": "700000"}, "activations: a buffer of"),
        ({"INGOT_NVRTC_LIBRARY": "missing.so"}, "needs NVRTC"),
    ],
)
def test_auto_says_why_it_stays_on_the_cpu(ingot, bench_row, emulator, setting, cause):
    assert bench_row(env=emulator | setting)["gpu_info"] == ""
    assert "the GPU is not used through CUDA: " in ingot.log[-1]
    assert cause in ingot.log[-1]


@pytest.mark.parametrize(
    ("options", "setting", "cause"),
    [
        ([], {"INGOT_CUDA_LIBRARY": "missing.so"}, "there is no CUDA; install NVIDIA's driver"),
        ([], {"INGOT_CUDA_LIBRARY": "libm.so.6"}, "lacks cuInit"),
        ([], {"EMULATOR_MEMORY": "400000"}, "out of memory"),
        (["--device", SM_70], {}, "the kernels need sm_75"),
        (["--device", 6], {}, "there is no CUDA device 6; the last is 5"),
    ],
)
def test_a_failure_names_its_cause(ingot, emulator, tiny_nvfp4, tmp_path, options, setting, cause):
    command = ["logits", tiny_nvfp4, "--ids", 1, "-o", tmp_path / "x", "--backend", "cuda"]
    assert cause in ingot(*command, *options, status=1, env=emulator | setting).stderr


def test_auto_blames_a_bad_model_and_not_the_gpu(ingot, emulator, tiny_nvfp4, tmp_path):
    (tmp_path / "cut.gguf").write_bytes(tiny_nvfp4.read_bytes()[:-100])
    error = ingot("run", tmp_path / "cut.gguf", "-p", "a", status=1, env=emulator).stderr
    assert "cut.gguf" in error and "GPU" not in error


def test_the_default_context_fits_what_the_gpu_has_left(ingot, emulator, quantized, tmp_path):
    """Here the activations take more than the tenth of the memory that is set aside."""
    folder = tiny_models.random_model(tmp_path / "long", max_position_embeddings=1 << 17)
    command = [
        "run",
        quantized(folder, "nvfp4"),
        "-p",
        "a",
        "-n",
        2,
        "-ub",
        2048,
        "--backend",
        "cuda",
    ]
    log = ingot(*command, env=emulator | {"EMULATOR_MEMORY": "16000000"}).stderr
    assert "the context is" in log


def test_a_step_that_misses_the_tensor_cores_is_named(ingot, logits, emulator, tiny_nvfp4):
    logits(tiny_nvfp4, [1], "--backend", "cuda", "-ctk", "q8_0", env=emulator)
    assert "warning: 2 of the steps will be slow, from 'blk.0/attention" in ingot.log[-1]


def test_decoding_goes_on_without_room_for_a_graph(ingot, logits, emulator, tiny_nvfp4):
    command = [tiny_nvfp4, [1, 2, 3, 4], "--backend", "cuda", "-ub", 1]
    plain = logits(*command, env=emulator | {"EMULATOR_REFUSES_GRAPHS": "1"})
    assert ingot.log[-1].count("warning: kernels are launched one by one") == 1
    assert (plain == logits(*command, env=emulator)).all()


def test_a_repository_keeps_the_kernels(ingot, logits, emulator, tiny_nvfp4, tmp_path):
    options = ["--backend", "cuda", "--kernel-repo", tmp_path, "--tune", "off", "-v"]
    first = logits(tiny_nvfp4, [1, 2], *options, env=emulator)
    second = logits(tiny_nvfp4, [1, 2], *options, env=emulator | {"INGOT_NVRTC_LIBRARY": "none"})
    assert "kernels: 0 compiled" in ingot.log[-1]
    assert (first == second).all()


def test_the_long_prefill_benchmark_works_as_typed(ingot, emulator, tiny_nvfp4):
    """Its kernels are skipped; `auto` would rightly refuse a device that does that."""
    typed = "-ngl 99 -fa on -p 8192,16384 -n 0 -b 2048 -ub 2048 -r 3"
    command = ["bench", "-m", tiny_nvfp4, *typed.split(), "--backend", "cuda", "--no-fallback"]
    table = ingot(*command, env=emulator | {"EMULATOR_SKIPS_KERNELS": "1"}).stdout
    assert "pp8192" in table and "pp16384" in table and "cuda" in table
