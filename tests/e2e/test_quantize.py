"""`ingot quantize`: its files as the gguf package and llama.cpp read them, and its failures."""

import json
import re
import signal

import gguf
import numpy as np
import pexpect
import pytest
import safetensors.numpy
import tiny_models
from gguf_files import dequantize, read_tensors, types_of

# The root mean square of the error, relative to that of normally distributed weights. Plainly
# rounded NVFP4 has 0.095, so its bound holds only if the scales were searched.
ERROR_BOUNDS = {"F32": 0, "F16": 2.5e-4, "BF16": 2e-3, "Q8_0": 6e-3, "NVFP4": 0.085}


def source_weights(folder):
    """Under GGUF's names, and with the halves of each query and key head interleaved."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, 2)
    weights = {}
    for name, values in safetensors.numpy.load_file(folder / "model.safetensors").items():
        if "q_proj" in name or "k_proj" in name:
            values = values.reshape(-1, 2, 16, 192).swapaxes(1, 2).reshape(values.shape)
        weights[names.get_name(name, try_suffixes=[".weight"])] = values
    return weights


@pytest.mark.parametrize("type_name", ERROR_BOUNDS)
def test_the_gguf_package_recovers_the_weights(quantized, tiny_folder, type_name):
    path = quantized(tiny_folder, type_name.lower())
    tensors = read_tensors(path)
    weights = source_weights(tiny_folder)
    assert {name for name in tensors if not name.endswith(".scale")} == set(weights)
    for name, values in weights.items():
        expected_type = type_name
        if values.ndim == 1:
            expected_type = "F32"
        elif type_name == "NVFP4" and not name.startswith("blk."):
            expected_type = "Q8_0"
        assert tensors[name].tensor_type.name == expected_type, name
        error = np.linalg.norm(dequantize(tensors, name) - values) / np.linalg.norm(values)
        assert error <= ERROR_BOUNDS[expected_type], name
    file_type = gguf.GGUFReader(path).fields["general.file_type"].contents()
    assert gguf.LlamaFileType(file_type).name.endswith(f"_{type_name}")


# As ERROR_BOUNDS, with the types of the 4-bit mixes.
MIXED_BOUNDS = ERROR_BOUNDS | {"Q4_0": 0.083, "Q5_0": 0.041, "Q4_K": 0.073, "Q6_K": 0.018}


@pytest.mark.parametrize(
    ("folder", "type_name", "usual", "favoured", "output"),
    [
        ("wide_folder", "q4_0", "Q4_0", "Q4_0", "Q6_K"),
        ("wide_folder", "q4_k_m", "Q4_K", "Q6_K", "Q6_K"),
        ("tiny_folder", "q4_k_m", "Q5_0", "Q8_0", "Q8_0"),
    ],
)
def test_the_gguf_package_recovers_a_mix_of_types(
    request, quantized, folder, type_name, usual, favoured, output
):
    source = request.getfixturevalue(folder)
    path = quantized(source, type_name)
    tensors = read_tensors(path)
    special = {"blk.1.attn_v": favoured, "blk.1.ffn_down": favoured, "output": output}
    for name, exact in read_tensors(quantized(source, "f32")).items():
        expected_type = special.get(name.removesuffix(".weight"), usual)
        if exact.data.ndim == 1:
            expected_type = "F32"
        assert tensors[name].tensor_type.name == expected_type, name
        error = np.linalg.norm(dequantize(tensors, name) - exact.data) / np.linalg.norm(exact.data)
        assert error <= MIXED_BOUNDS[expected_type], name
    file_type = gguf.GGUFReader(path).fields["general.file_type"].contents()
    assert gguf.LlamaFileType(file_type).name == f"MOSTLY_{type_name.upper()}"


@pytest.mark.parametrize("type_name", ["q4_0", "q4_k_m"])
def test_zeros_and_constant_rows_survive(quantized, tmp_path, type_name):
    config = tiny_models.DEFAULT_CONFIG | tiny_models.WIDE
    weights = tiny_models.random_weights(config, 0)
    rows = np.array([0, 0.25, -0.25, 1e-4], np.float32)[:, None]
    for layer in range(2):
        weights[f"model.layers.{layer}.mlp.down_proj.weight"][:4] = rows
    tensors = read_tensors(quantized(tiny_models.write_model(tmp_path, config, weights), type_name))
    for layer in range(2):
        found = dequantize(tensors, f"blk.{layer}.ffn_down.weight")[:4]
        np.testing.assert_allclose(found, np.broadcast_to(rows, found.shape), rtol=0.02)


def test_tensor_scales_are_folded_in_when_converting_back(quantized, logits, tiny_nvfp4):
    as_floats = quantized(tiny_nvfp4, "f32")
    source, result = read_tensors(tiny_nvfp4), read_tensors(as_floats)
    assert set(result) == {name for name in source if not name.endswith(".scale")}
    for name, tensor in result.items():
        np.testing.assert_allclose(tensor.data, dequantize(source, name), rtol=1e-6)
    ids = tiny_models.random_ids(40)
    expected = logits(as_floats, ids)
    error = np.abs(logits(tiny_nvfp4, ids, "--act", "f32") - expected).max()
    assert error <= 2e-3 * np.abs(expected).max()


def test_the_file_depends_on_neither_threads_nor_the_source_format(
    ingot, quantized, tiny_folder, tiny_nvfp4, tmp_path
):
    output = tmp_path / "with a space.gguf"
    for source, threads in [(tiny_folder, 1), (tiny_folder, 7), (quantized(tiny_folder, "f32"), 3)]:
        result = ingot("quantize", source, output, "-t", threads)
        assert output.read_bytes() == tiny_nvfp4.read_bytes()
        assert not result.stdout and f"wrote {output}: 681.4 K weights" in result.stderr


@pytest.mark.parametrize(("ffn_width", "expected_type"), [(96, "Q8_0"), (77, "F16")])
def test_rows_that_are_not_whole_blocks_get_a_wider_type(
    ingot, logits, tmp_path, ffn_width, expected_type
):
    source = tiny_models.random_model(tmp_path / "model", intermediate_size=ffn_width)
    output = tmp_path / "out.gguf"
    result = ingot("quantize", source, output)
    assert f"blk.0.ffn_down.weight is stored as {expected_type.lower()}" in result.stderr
    assert types_of(output)["blk.0.ffn_down.weight"] == expected_type
    assert types_of(output)["blk.0.ffn_up.weight"] == "NVFP4"
    ids = tiny_models.random_ids(20)
    assert np.corrcoef(logits(output, ids).ravel(), logits(source, ids).ravel())[0, 1] > 0.95


def test_a_model_without_a_tokenizer_is_written_with_a_warning(ingot, tmp_path):
    source = tiny_models.random_model(tmp_path / "model")
    (source / "tokenizer.json").unlink()
    output = tmp_path / "out.gguf"
    assert f"{source} has no tokenizer" in ingot("quantize", source, output).stderr
    result = ingot("run", output, "-p", "ping", status=1)
    assert f"{output}: the file has no tokenizer" in result.stderr


@pytest.mark.parametrize(
    ("weight", "type_name"),
    [(np.nan, "nvfp4"), (-np.inf, "f32"), (7e4, "f16"), (1e7, "q8_0"), (1e7, "q4_0")],
)
def test_a_failure_leaves_an_existing_file_untouched(ingot, tmp_path, weight, type_name):
    config = tiny_models.DEFAULT_CONFIG
    weights = tiny_models.random_weights(config, 0)
    weights["model.layers.1.mlp.up_proj.weight"][-1, -1] = weight
    source = tiny_models.write_model(tmp_path / "model", config, weights)
    output = tmp_path / "out.gguf"
    output.write_text("earlier")
    result = ingot("quantize", source, output, "--type", type_name, status=1)
    assert f"{source}: tensor 'blk.1.ffn_up.weight' has a weight of" in result.stderr
    assert output.read_text() == "earlier"
    assert set(tmp_path.iterdir()) == {source, output}


def test_a_file_does_not_replace_its_own_source(ingot, tiny_nvfp4, tmp_path):
    path = tmp_path / "model.gguf"
    path.write_bytes(tiny_nvfp4.read_bytes())
    assert "would replace its own source" in ingot("quantize", path, path, status=1).stderr
    assert path.read_bytes() == tiny_nvfp4.read_bytes()


def test_progress_is_readable_and_ctrl_c_leaves_nothing_behind(ingot, demo_folder, tmp_path):
    arguments = ["quantize", str(demo_folder), str(tmp_path / "out.gguf"), "-t", "1"]
    child = pexpect.spawn(str(ingot.path), arguments, env={"TERM": "xterm"}, timeout=120)
    child.expect(re.compile(rb"quantizing \[[# ]+\] +\d+%  [\d.]+ [KM]/134.5 M weights"))
    child.sendintr()
    child.expect(pexpect.EOF)
    child.close()
    assert child.signalstatus == signal.SIGINT
    assert not list(tmp_path.iterdir())


def letter_weights(config):
    """Random weights that favour letters, so that the model writes valid text."""
    weights = tiny_models.random_weights(config, 0)
    is_letter = np.isin(np.arange(config["vocab_size"]), range(ord("a"), ord("z") + 1))
    weights["lm_head.weight"] *= np.where(is_letter, 4, 0)[:, None]
    return weights


ARCHITECTURES = {
    "llama": {"rope_scaling": {"type": "linear", "factor": 4.0}},
    "qwen3": tiny_models.QWEN3,
    "qwen3moe": tiny_models.QWEN3_MOE,
}


@pytest.mark.parametrize(
    ("architecture", "type_name"),
    [
        *(("llama", type_name) for type_name in ["f32", "f16", "q8_0", "nvfp4", "q4_0", "q4_k_m"]),
        ("qwen3", "nvfp4"),
        ("qwen3moe", "f32"),
        ("qwen3moe", "nvfp4"),
    ],
)
def test_llama_cpp_predicts_as_we_do(
    ingot, llama_perplexity, quantized, tmp_path, architecture, type_name
):
    """On the model's own text, whose perplexity rises if anything is misread."""
    config = tiny_models.DEFAULT_CONFIG | ARCHITECTURES[architecture]
    source = tiny_models.write_model(tmp_path, config, letter_weights(config))
    tiny_models.write_tokenizer(source)
    model = quantized(source, type_name)
    text = tmp_path / "text.txt"
    text.write_text(ingot("run", model, "--raw", "-p", "", "-n", 1100, "--seed", 1).stdout)
    first_chunk = ["-c", 512, "--chunks", 1]  # a later one lacks the context it was written in
    result = ingot("perplexity", model, "-f", text, *first_chunk, "--act", "f32", "--json")
    ours = json.loads(result.stdout)["perplexity"]
    assert ours < 4
    assert llama_perplexity(model, text, *first_chunk) == pytest.approx(ours, rel=0.01)
