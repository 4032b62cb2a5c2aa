"""Files from llama-quantize, against the same bytes as the gguf package dequantizes them."""

import itertools

import gguf
import gguf_files
import numpy as np
import pytest
import tiny_models
from test_logits import relative_error

# llama-quantize's presets, and a type that each must put in the layers.
PRESETS = {
    **{name: name for name in ["Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q2_K", "Q6_K"]},
    **{f"{name}_M": name for name in ["Q3_K", "Q4_K", "Q5_K"]},
    **{name: name for name in ["IQ4_NL", "IQ4_XS"]},
}
IDS = tiny_models.random_ids(70)


def typical_error(found, expected):
    """The median, since rounding sends a few tokens to other experts, which changes far more."""
    return np.median(np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1))


def as_floats(model, path):
    tensors = gguf_files.read_tensors(model)
    floats = {name: gguf_files.dequantize(tensors, name) for name in tensors}
    return gguf_files.rewrite(model, path, floats)


@pytest.fixture
def check_logits(logits, tmp_path):
    def check(model):
        expected = logits(as_floats(model, tmp_path / "f32.gguf"), IDS)
        assert relative_error(logits(model, IDS, "--act", "f32"), expected) <= 2e-3

        # The reference backend rounds the activations alone, so it shows what a8 must cost.
        cost = typical_error(logits(model, IDS, "--backend", "reference"), expected)
        assert 0 < cost <= 0.04
        assert typical_error(logits(model, IDS), expected) == pytest.approx(cost, rel=0.15)

    return check


@pytest.mark.parametrize(("preset", "type_name"), PRESETS.items())
def test_dense_models(check_logits, llama_quantized, wide_folder, preset, type_name):
    model = llama_quantized(wide_folder, preset)
    assert gguf_files.types_of(model)["blk.0.ffn_up.weight"] == type_name
    check_logits(model)


@pytest.mark.parametrize(
    ("preset", "type_name"), [("MXFP4_MOE", "MXFP4"), ("Q4_K_M", "Q4_K"), ("Q4_0", "Q4_0")]
)
def test_experts(check_logits, llama_quantized, wide_moe_folder, preset, type_name):
    model = llama_quantized(wide_moe_folder, preset)
    assert gguf_files.types_of(model)["blk.0.ffn_up_exps.weight"] == type_name
    check_logits(model)


def random_codebook_blocks(generator, kind, shape):
    """Any bytes are valid. The scale, which comes first, gives the size of a random model's."""
    rows, inputs = shape
    size, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    blocks = generator.integers(0, 256, (rows * inputs // size, block_bytes), np.uint8)
    scales = blocks[:, :2].view(np.float16)
    scales[:] = 1
    scales[:] = 1 / (gguf.dequantize(blocks, kind).std() * inputs**0.5)
    return blocks.reshape(rows, -1)


def test_iq2_and_iq3(check_logits, quantized, wide_folder, tmp_path):
    """The blocks are random, since llama-quantize is slow to make them."""
    names = ["IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S"]
    kinds = itertools.cycle(gguf.GGMLQuantizationType[name] for name in names)
    generator = np.random.default_rng(0)
    source = quantized(wide_folder, "f32")
    matrices = [each for each in gguf_files.read_tensors(source).values() if each.data.ndim == 2]
    blocks = {
        matrix.name: (kind, random_codebook_blocks(generator, kind, matrix.data.shape))
        for matrix, kind in zip(matrices, kinds, strict=False)
    }
    model = gguf_files.rewrite(source, tmp_path / "iq.gguf", blocks=blocks)
    assert set(gguf_files.types_of(model).values()) == {"F32", *names}
    check_logits(model)


@pytest.mark.parametrize("preset", [*PRESETS, "MXFP4_MOE"])
def test_any_type_is_a_source_for_quantize(
    quantized, llama_quantized, wide_folder, wide_moe_folder, preset
):
    model = llama_quantized(wide_moe_folder if preset == "MXFP4_MOE" else wide_folder, preset)
    source = gguf_files.read_tensors(model)
    result = gguf_files.read_tensors(quantized(model, "f32"))
    assert set(result) == set(source)
    for name, tensor in result.items():
        np.testing.assert_array_equal(tensor.data, gguf_files.dequantize(source, name), name)


def test_bench_and_inspect_name_the_types(ingot, llama_quantized, wide_folder):
    model = llama_quantized(wide_folder, "Q4_K_M")
    assert " Q4_K_M " in ingot("bench", "-m", model, "-p", 4, "-n", 0, "-r", 1).stdout
    listing = ingot("inspect", model).stdout
    assert "Q4_K " in listing and "Q6_K " in listing and "not supported" not in listing
