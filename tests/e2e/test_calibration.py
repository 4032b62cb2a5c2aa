"""`ingot quantize --calibration`: what it gains, the scales that it records, and bad texts."""

import functools
import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
import tiny_models
from gguf_files import dequantize, read_tensors, types_of

WORDS = ["the", "a", "cat", "dog", "sees", "hears", "runs", "to", "from", "house", "and", "quietly"]
SAMPLE_TOKENS = 512


def prose(size, seed):
    """The tiny models' tokenizer makes a token of each byte."""
    words = np.random.default_rng(seed).choice(WORDS, size)
    lines = [" ".join(words[start : start + 9]) for start in range(0, size, 9)]
    return "\n".join(lines)[: size - 1] + "."


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("calibration") / "text.txt"
    path.write_text(prose(4 * SAMPLE_TOKENS, seed=0))
    return path


@pytest.fixture(scope="module")
def calibrated(ingot, text, tmp_path_factory):
    @functools.cache
    def quantize(model, type_name):
        path = tmp_path_factory.mktemp("calibrated") / f"{type_name}.gguf"
        ingot("quantize", model, path, "--type", type_name, "--calibration", text)
        return path

    return quantize


@pytest.mark.parametrize(
    ("folder", "type_name"),
    [
        ("tiny_folder", "nvfp4"),
        ("tiny_folder", "q4_0"),
        ("tiny_folder", "q4_k_m"),
        ("wide_folder", "q4_k_m"),
        ("tiny_moe_folder", "nvfp4"),
    ],
)
def test_logits_on_unseen_text_come_closer(
    request, calibrated, quantized, logits, folder, type_name
):
    source = request.getfixturevalue(folder)
    ids = [tiny_models.BOS, *prose(200, seed=1).encode()]
    expected = logits(source, ids)

    def error(model):
        return np.median(np.linalg.norm(logits(model, ids, "--act", "f32") - expected, axis=-1))

    assert error(calibrated(source, type_name)) < 0.7 * error(quantized(source, type_name))


def test_input_scales_are_the_peaks_of_the_inputs(calibrated, tiny_folder, text):
    tensors = read_tensors(calibrated(tiny_folder, "nvfp4"))
    for name, tensor in tensors.items():
        if tensor.tensor_type.name == "NVFP4":
            assert tensors[name.replace(".weight", ".input_scale")].data[0] > 0

    weights = safetensors.numpy.load_file(tiny_folder / "model.safetensors")
    x = weights["model.embed_tokens.weight"][[tiny_models.BOS, *set(text.read_bytes())]]
    x /= np.sqrt(np.mean(x**2, axis=-1, keepdims=True) + 1e-5)
    peak = np.abs(x * weights["model.layers.0.input_layernorm.weight"]).max()
    for name in ["attn_q", "attn_k", "attn_v"]:
        assert tensors[f"blk.0.{name}.input_scale"].data[0] == pytest.approx(peak / 2688, rel=1e-5)


def test_the_file_depends_on_neither_threads_nor_line_endings(
    ingot, calibrated, tiny_folder, text, tmp_path
):
    from_windows = tmp_path / "text.txt"
    from_windows.write_text(text.read_text() + "\n", encoding="utf-8-sig", newline="\r\n")
    output = tmp_path / "out.gguf"
    for path, threads in [(text, 1), (from_windows, 3)]:
        result = ingot("quantize", tiny_folder, output, "--calibration", path, "-t", threads)
        assert "has 2048 tokens; 16384 would give a better result" in result.stderr
        assert output.read_bytes() == calibrated(tiny_folder, "nvfp4").read_bytes()


def test_experts_from_a_folder_and_from_gguf_are_calibrated_alike(
    calibrated, quantized, tiny_moe_folder
):
    from_folder = read_tensors(calibrated(tiny_moe_folder, "nvfp4"))
    from_gguf = read_tensors(calibrated(quantized(tiny_moe_folder, "f32"), "nvfp4"))
    assert from_folder["blk.1.ffn_down_exps.input_scale"].n_elements == 12
    for name, tensor in from_folder.items():
        np.testing.assert_array_equal(tensor.data, from_gguf[name].data, name)


def test_a_text_of_one_letter_spoils_no_weights(ingot, quantized, tiny_moe_folder, tmp_path):
    text, output = tmp_path / "text.txt", tmp_path / "out.gguf"
    text.write_text("a" * SAMPLE_TOKENS)
    result = ingot("quantize", tiny_moe_folder, output, "--calibration", text)
    assert "is not calibrated, since no token of the text chose it" in result.stderr
    tensors = read_tensors(output)
    for name, exact in read_tensors(quantized(tiny_moe_folder, "f32")).items():
        error = np.linalg.norm(dequantize(tensors, name) - exact.data)
        assert error < 0.15 * np.linalg.norm(exact.data), name


def test_a_tied_embedding_is_not_fitted_to_the_output_layer(calibrated, quantized, tmp_path):
    source = tiny_models.random_model(tmp_path, tie_word_embeddings=True, **tiny_models.WIDE)
    fitted, plain = calibrated(source, "q4_0"), quantized(source, "q4_0")
    name = "token_embd.weight"
    assert types_of(fitted)[name] == "Q6_K"
    np.testing.assert_array_equal(read_tensors(fitted)[name].data, read_tensors(plain)[name].data)


@pytest.mark.parametrize(
    ("folder", "type_name"), [("tiny_folder", "nvfp4"), ("wide_folder", "q4_k_m")]
)
def test_llama_cpp_reads_a_calibrated_file(
    request, ingot, calibrated, llama_perplexity, text, folder, type_name
):
    model = calibrated(request.getfixturevalue(folder), type_name)
    first_chunk = ["-c", 512, "--chunks", 1]
    result = ingot("perplexity", model, "-f", text, *first_chunk, "--act", "f32", "--json")
    ours = json.loads(result.stdout)["perplexity"]
    assert llama_perplexity(model, text, *first_chunk) == pytest.approx(ours, rel=0.01)


@pytest.mark.parametrize(
    ("contents", "type_name", "message"),
    [
        (b"", "nvfp4", "the calibration text has 0 tokens; it needs 512"),
        (b"too short", "q4_0", "the calibration text has 9 tokens; it needs 512"),
        (b"caf\xe9 " * 200, "nvfp4", "UTF-8"),
        (b"word " * 200, "q8_0", "calibration is for the 4-bit types, not for q8_0"),
    ],
    ids=["empty", "short", "Latin-1", "8 bits"],
)
def test_an_unusable_request_is_refused(ingot, tiny_folder, tmp_path, contents, type_name, message):
    text = tmp_path / "text.txt"
    text.write_bytes(contents)
    options = ["--type", type_name, "--calibration", text]
    result = ingot("quantize", tiny_folder, tmp_path / "out.gguf", *options, status=1)
    assert message in result.stderr
    assert list(tmp_path.iterdir()) == [text]


def test_a_model_without_a_tokenizer_is_refused(ingot, tiny_folder, text, tmp_path):
    source = shutil.copytree(tiny_folder, tmp_path / "model")
    (source / "tokenizer.json").unlink()
    result = ingot("quantize", source, tmp_path / "out.gguf", "--calibration", text, status=1)
    assert "calibration needs the model's tokenizer" in result.stderr


def test_activations_that_overflow_are_refused(ingot, text, tmp_path):
    config = tiny_models.DEFAULT_CONFIG
    weights = tiny_models.random_weights(config, 0)
    weights["model.layers.1.mlp.up_proj.weight"] *= 1e30
    source = tiny_models.write_model(tmp_path / "model", config, weights)
    tiny_models.write_tokenizer(source)
    result = ingot("quantize", source, tmp_path / "out.gguf", "--calibration", text, status=1)
    assert "the inputs of 'blk.1.ffn_down.weight' overflow" in result.stderr
