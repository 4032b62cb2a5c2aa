"""Whole models through the CUDA backend: on the emulated GPU, or on a real one if asked."""

import os
import re

import numpy as np
import pytest
import transformers_models
from transformers_models import QWEN35, SIZES

IDS = [7 * i % 300 for i in range(84)]
CHUNK = ["-ub", 80]  # a wide batch, and then a narrow one
CUDA = ["--backend", "cuda", "--no-fallback"]
SM_120, SM_80, SM_75, SM_90, SM_89 = range(5)

FP8_LAYERS = ("in_proj_qkv", "in_proj_z", "out_proj", "self_attn")
RECIPES = {
    "llama": (
        "llama",
        SIZES | {"num_attention_heads": 2, "num_key_value_heads": 1},
        {"layers": "NVFP4_DEFAULT"},
    ),
    "hybrid": (
        "qwen3_5_text",
        QWEN35
        | {
            "num_hidden_layers": 2,
            "layer_types": ["linear_attention", "full_attention"],
            "linear_num_value_heads": 4,
        },
        {"mlp": "NVFP4_DEFAULT"} | dict.fromkeys(FP8_LAYERS, "FP8_DEFAULT"),
    ),
}

emulated_only = pytest.mark.skipif("INGOT_TEST_GPU" in os.environ, reason="it asks the emulator")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """As ModelOpt exports them, with input scales. What it leaves in floats is BF16."""
    import quantized_folders
    from safetensors.torch import load_file, save_file

    folder = tmp_path_factory.mktemp("cuda")
    for name, (model_type, sizes, recipe) in RECIPES.items():
        floats = transformers_models.write(folder / f"{name}-floats", model_type, sizes)
        quantized_folders.write_with_modelopt(floats, folder / name, recipe)
        tensors = load_file(folder / name / "model.safetensors")
        for key, values in tensors.items():
            if key.endswith(".weight") and values.dim() == 2 and values.element_size() == 4:
                tensors[key] = values.bfloat16()
        save_file(tensors, folder / name / "model.safetensors")
    return folder


def distance(found, expected, axis=None):
    return np.linalg.norm(found - expected, axis=axis) / np.linalg.norm(expected, axis=axis)


@pytest.mark.parametrize("act", ["a8", "a4"])
@pytest.mark.parametrize("name", RECIPES)
def test_exact_products_match_the_cpu(logits, cuda, models, name, act):
    """With `--precision fp32` both sides round only the quantized inputs.

    They agree to a float's precision until a value falls on the other side of a tie. The tokens
    after that are still far closer to the CPU than the CPU is to its run in floats.
    """
    options = [*CHUNK, "--act", act]
    expected = logits(models / name, IDS, *options)
    noise = distance(expected, logits(models / name, IDS, "--act", "f32"))
    found = logits(models / name, IDS, *options, *CUDA, "--precision", "fp32", env=cuda)
    assert distance(found, expected, axis=1).min() < 1e-5
    assert distance(found, expected) < noise / 2


def check_against_the_cpu(logits, model, options, env):
    """Attention rounds to halves here, so ties fall differently all through.

    With `-ngl 0` the CPU runs the graph that the device would, with its inputs rounded alike.
    """
    floats = logits(model, IDS, "--act", "f32")
    expected = logits(model, IDS, *options, "--backend", "cuda", "-ngl", 0, env=env)
    found = logits(model, IDS, *options, *CUDA, env=env)
    noise = distance(expected, floats)
    assert distance(found, expected) < noise
    assert distance(found, floats) < 1.1 * noise


@pytest.mark.parametrize("act", ["a8", "a4"])
@pytest.mark.parametrize("name", RECIPES)
def test_the_default_precision_matches_a_cpu_that_rounds_alike(logits, cuda, models, name, act):
    check_against_the_cpu(logits, models / name, [*CHUNK, "--act", act], cuda)


def test_w4a16_matches_a_cpu_that_rounds_alike(logits, cuda, models):
    hopper = [] if "INGOT_TEST_GPU" in os.environ else ["--device", SM_90]
    check_against_the_cpu(logits, models / "llama", [*CHUNK, "--act", "a16", *hopper], cuda)


@emulated_only
@pytest.mark.parametrize(
    ("device", "shapes"),
    [
        (SM_120, {"m16n8k64 e2m1", "m16n8k32 e4m3", "m16n8k16 bf16", "m16n8k16 f16"}),
        (
            SM_90,
            {"m16n8k16 s8", "m64n64k32 e4m3", "m16n8k32 e4m3", "m16n8k16 bf16", "m16n8k16 f16"},
        ),
        (SM_89, {"m16n8k16 s8", "m16n8k32 e4m3", "m16n8k16 bf16", "m16n8k16 f16"}),
        (SM_75, {"m8n8k16 s8", "m16n8k8 f16"}),
    ],
)
def test_each_gpu_takes_the_hybrid_on_its_own_cores(
    logits, emulator, models, tmp_path, device, shapes
):
    log = tmp_path / "log"
    env = emulator | {"EMULATOR_LOG": str(log)}
    check_against_the_cpu(logits, models / "hybrid", [*CHUNK, "--device", device], env)
    products = re.findall(r"\.(m\d+n\d+k\d+)(?:\.row\.col)?\.\w+\.(\w+)", log.read_text())
    used = {" ".join(shape_and_type) for shape_and_type in products}
    assert used == shapes


@pytest.mark.parametrize("name", RECIPES)
def test_replayed_decoding_equals_plain_launches(logits, cuda, models, tmp_path, name):
    """A profile needs each step's time, so nothing is replayed under one."""
    log = tmp_path / "log"
    options = [*CUDA, "-ub", 1]
    replayed = logits(models / name, IDS[:6], *options, env=cuda | {"EMULATOR_LOG": str(log)})
    plain = logits(models / name, IDS[:6], *options, "--profile", tmp_path / "trace", env=cuda)
    assert np.array_equal(replayed, plain)
    if "INGOT_TEST_GPU" not in os.environ:
        assert log.read_text().count("graph") == 5


def test_a_mixture_with_some_layers_on_the_cpu(logits, cuda, quantized, wide_moe_folder):
    model = quantized(wide_moe_folder, "q4_k_m")
    expected = logits(model, IDS[:9])
    noise = distance(expected, logits(model, IDS[:9], "--act", "f32"))
    for layers in (1, 99):
        found = logits(model, IDS[:9], *CUDA, "-ngl", layers, "-ub", 2, env=cuda)
        assert distance(found, expected) < noise


def test_a_context_binary_gives_the_same_bits(ingot, logits, cuda, models, tmp_path):
    """It holds its kernels, so it needs no compiler."""
    binary = tmp_path / "hybrid.ingot"
    ingot("compile", models / "hybrid", "-o", binary, *CUDA, env=cuda)
    found = logits(binary, IDS[:5], *CUDA, env=cuda | {"INGOT_NVRTC_LIBRARY": "missing.so"})
    assert np.array_equal(found, logits(models / "hybrid", IDS[:5], *CUDA, env=cuda))
