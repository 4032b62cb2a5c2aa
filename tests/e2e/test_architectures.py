"""Small models that transformers makes, from the folder and from llama.cpp's conversion of it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tiny_models
from conftest import llama_cpp_program
from gguf_files import dequantize, read_tensors, rewrite
from test_calibration import prose
from test_logits import TOLERANCE, reference_logits, relative_error
from transformers_models import GEMMA, MODELS, NOT_CONVERTED, read, write_all

IDS = tiny_models.random_ids(200)  # past every window, and over several pages
PUBLISHED = ["qwen35moe", "gpt-oss"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    pytest.importorskip("transformers")
    root = tmp_path_factory.mktemp("architectures")
    write_all(root)
    return root


@pytest.fixture(scope="module")
def converted(folders, llama_cpp_models, tmp_path_factory):
    root = tmp_path_factory.mktemp("converted")
    names = [*MODELS, *(f"{name}-published" for name in PUBLISHED)]
    copies = [shutil.copytree(folders / name, root / name) for name in names]
    vocabulary = {"model": {"vocab": dict.fromkeys(range(300), 0)}, "added_tokens": []}
    (root / "gemma3" / "tokenizer.json").write_text(json.dumps(vocabulary))  # it counts them
    script = Path(__file__).with_name("convert_with_llama_cpp.py")
    subprocess.run([sys.executable, script, llama_cpp_models.resolve().parent, *copies], check=True)
    return root


@pytest.mark.parametrize("name", MODELS | NOT_CONVERTED)
def test_a_folder_and_our_gguf_match_transformers(logits, quantized, folders, name):
    expected = reference_logits(folders / name, IDS)
    found = logits(folders / name, IDS)
    assert relative_error(found, expected) <= TOLERANCE
    assert relative_error(logits(quantized(folders / name, "f32"), IDS), expected) <= TOLERANCE
    for options in (["-ub", 1], ["-ub", 37, "--no-fuse"], ["--backend", "npu", "--no-fallback"]):
        assert np.array_equal(logits(folders / name, IDS, *options), found)


@pytest.mark.parametrize("name", MODELS)
def test_llama_cpps_conversion_matches_transformers(logits, folders, converted, name):
    expected = reference_logits(folders / name, IDS)
    assert relative_error(logits(converted / f"{name}.gguf", IDS), expected) <= TOLERANCE


@pytest.mark.parametrize("name", ["gemma3", "phi3-long", "qwen35", "qwen35moe", "gpt-oss", "gpt2"])
def test_on_opencl(logits, folders, opencl, name):
    assert (
        relative_error(logits(folders / name, IDS, *opencl), logits(folders / name, IDS))
        <= TOLERANCE
    )


@pytest.mark.parametrize("name", ["phi3", "gpt2"])
def test_joint_matrices_in_nvfp4(logits, quantized, folders, name):
    model = quantized(folders / name, "nvfp4")
    expected = logits(quantized(model, "f32"), IDS)
    assert relative_error(logits(model, IDS, "--act", "f32"), expected) <= TOLERANCE


def test_gemma3_with_images_and_older_spellings(logits, folders, tmp_path):
    """Its published folders leave out what equals transformers' defaults."""
    text = {key: value for key, value in GEMMA.items() if not key.endswith("_id")}
    text |= {"query_pre_attn_scalar": 64, "rope_local_base_freq": 5000}
    text["rope_scaling"] = {"rope_type": "linear", "factor": 8.0}
    _, weights = read(folders / "gemma3")
    weights = {f"language_model.{name}": values for name, values in weights.items()}
    weights["vision_tower.vision_model.post_layernorm.weight"] = np.ones(8)
    tiny_models.write_model(tmp_path, {"model_type": "gemma3", "text_config": text}, weights)
    assert np.array_equal(logits(tmp_path, IDS), logits(folders / "gemma3", IDS))


@pytest.mark.parametrize("name", PUBLISHED)
def test_as_they_are_published(logits, quantized, folders, converted, name):
    expected = reference_logits(folders / name, IDS)
    folder, gguf = folders / f"{name}-published", converted / f"{name}-published.gguf"
    for model in (folder, gguf, quantized(folder, "f32"), quantized(gguf, "f32")):
        assert relative_error(logits(model, IDS, "--act", "f32"), expected) <= TOLERANCE


@pytest.mark.parametrize("name", ["qwen35moe", "gpt-oss", "phi3-long"])
def test_a_context_binary(ingot, logits, folders, tmp_path, name):
    """With a short context LongRoPE takes its other factors."""
    ingot("compile", folders / name, "-o", tmp_path / "model.ingot")
    for ids in (IDS, IDS[:64]):
        found = logits(tmp_path / "model.ingot", ids, "-ub", 16)
        assert relative_error(found, reference_logits(folders / name, ids)) <= TOLERANCE


def with_tokenizer(source, folder):
    shutil.copytree(source, folder)
    tiny_models.write_tokenizer(folder)
    return folder


@pytest.mark.parametrize(
    "name", ["qwen2", "gemma3", "qwen35", "qwen35moe", "gpt-oss-truncated", "phi3-long", "gpt2"]
)
def test_llama_cpp_runs_our_gguf(ingot, quantized, llama_perplexity, folders, tmp_path, name):
    """With NVFP4 it rounds the activations, and the comparison does not."""
    folder = with_tokenizer(folders / name, tmp_path / name)
    text = tmp_path / "text.txt"
    text.write_text(prose(600, seed=0))
    for type_name, tolerance in (("f32", 2e-3), ("nvfp4", 2e-2)):
        model = quantized(folder, type_name)
        ours = ingot("perplexity", model, "-f", text, "-c", 256, "--act", "f32", "--json").stdout
        theirs = llama_perplexity(model, text, "-c", 256, "-b", 256, "-t", 1)
        assert json.loads(ours)["perplexity"] == pytest.approx(theirs, rel=tolerance)


def test_all_scales(quantized, ingot, folders, tmp_path):
    ingot("quantize", folders / "qwen2", tmp_path / "all.gguf", "--all-scales")
    usual = read_tensors(quantized(folders / "qwen2", "nvfp4"))
    assert "blk.0.attn_q.scale" in usual and "blk.0.ffn_up.scale" not in usual
    assert "blk.0.ffn_up.scale" in read_tensors(tmp_path / "all.gguf")


def test_a_hybrid_that_modelopt_quantized(logits, folders, tmp_path):
    """NVFP4, FP8 and float layers."""
    import quantized_folders

    recipe = {"mlp": "NVFP4_DEFAULT", "in_proj_qkv": "FP8_DEFAULT", "out_proj": "NVFP4_DEFAULT"}
    decoded = quantized_folders.write_with_modelopt(folders / "qwen35", tmp_path / "packed", recipe)
    assert len(decoded) == 5 * 3 + 4 * 2
    config, weights = read(folders / "qwen35")
    weights |= {name: values.numpy() for name, values in decoded.items()}
    expected = reference_logits(tiny_models.write_model(tmp_path / "floats", config, weights), IDS)
    assert relative_error(logits(tmp_path / "packed", IDS, "--act", "f32"), expected) <= TOLERANCE


@pytest.mark.parametrize("kept", [["lm_head"], ["lm_head", "model.embed_tokens"]])
def test_a_tied_model_that_stores_a_head(logits, folders, tmp_path, kept):
    config, weights = read(folders / "llama")
    if "model.embed_tokens" not in kept:
        del weights["model.embed_tokens.weight"]
    folder = tiny_models.write_model(tmp_path, config | {"tie_word_embeddings": True}, weights)
    assert relative_error(logits(folder, IDS), reference_logits(folder, IDS)) <= TOLERANCE


def test_added_tokens_past_the_vocabulary_are_left_out(ingot, tmp_path):
    folder = tiny_models.random_model(tmp_path / "model", vocab_size=tiny_models.FIRST_PIECE - 1)
    ingot("quantize", folder, tmp_path / "a.gguf")
    assert json.loads(ingot("tokenize", tmp_path / "a.gguf", "-p", "a").stdout)[-1] == ord("a")


@pytest.mark.parametrize(
    ("name", "tensor"),
    [
        ("qwen2", "model.layers.0.self_attn.k_proj.bias"),
        ("gpt2", "h.1.mlp.c_fc.bias"),
        ("gpt-oss", "model.layers.0.mlp.experts.gate_up_proj_bias"),
        ("gpt-oss", "model.layers.2.mlp.experts.gate_up_proj"),
        ("qwen35", "model.layers.0.linear_attn.A_log"),
    ],
)
def test_a_missing_tensor_is_named(ingot, folders, tmp_path, name, tensor):
    config, weights = read(folders / name)
    kept = {key: values for key, values in weights.items() if not key.endswith(tensor)}
    tiny_models.write_model(tmp_path, config, kept)
    error = ingot("logits", tmp_path, "--ids", 1, "-o", tmp_path / "x", status=1).stderr
    assert tensor in error and "is missing" in error


def test_calibration_follows_the_delta_nets_reordered_heads(ingot, folders, tmp_path):
    """The folder's heads are reordered as they are quantized, and the GGUF file's were before."""
    folder = with_tokenizer(folders / "qwen35", tmp_path / "folder")
    ingot("quantize", folder, tmp_path / "floats.gguf", "--type", "f32")
    text = tmp_path / "text.txt"
    text.write_text(prose(1024, seed=0))

    def weights(source, *options):
        ingot("quantize", source, tmp_path / "out.gguf", "--type", "q4_0", *options)
        return dequantize(read_tensors(tmp_path / "out.gguf"), "blk.0.ssm_out.weight")

    calibrated = weights(tmp_path / "floats.gguf", "--calibration", text)
    change = np.linalg.norm(weights(folder) - calibrated)
    assert np.linalg.norm(weights(folder, "--calibration", text) - calibrated) < change / 4


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("qwen35", {"layer_types": ["full_attention"] + ["linear_attention"] * 4}, "for layer 1"),
        ("qwen35", {"linear_num_key_heads": 4}, "6 heads, 4 key heads"),
        ("qwen35", {"linear_conv_kernel_dim": 3}, "linear_attn.conv1d.weight': expected"),
        ("gemma3", {"layer_types": []}, "0 entries for 7 layers"),
        ("gemma3", {"query_pre_attn_scalar": "64"}, "query_pre_attn_scalar is no number"),
        ("gpt-oss", {"swiglu_limit": 5}, "swiglu_limit: only 7"),
        ("gpt-oss", {"intermediate_size": 32}, "experts.gate_up_proj': expected the shape"),
        (
            "phi3-long",
            {"partial_rotary_factor": 0.5, "rope_parameters": {"type": "su"}},
            "long_factor: expected 8",
        ),
    ],
)
def test_a_setting_that_does_not_fit_is_named(ingot, folders, tmp_path, name, change, message):
    config, weights = read(folders / name)
    tiny_models.write_model(tmp_path, config | change, weights)
    assert message in ingot("logits", tmp_path, "--ids", 1, "-o", tmp_path / "x", status=1).stderr


@pytest.mark.parametrize(
    ("name", "key"), [("gemma3", "final_logit_softcapping"), ("gpt-oss", "rope.freq_base_swa")]
)
def test_a_gguf_setting_that_is_not_supported(ingot, quantized, folders, tmp_path, name, key):
    metadata = {f"{name}.{key}": 30.0}
    model = rewrite(quantized(folders / name, "f32"), tmp_path / "m.gguf", metadata=metadata)
    assert key in ingot("logits", model, "--ids", 1, "-o", tmp_path / "x", status=1).stderr


def test_only_full_attention_grows_with_the_context(ingot, folders, tmp_path):
    def memory(name):
        config, weights = read(folders / name)
        tiny_models.write_model(tmp_path, config | {"max_position_embeddings": 4096}, weights)
        return json.loads(ingot("inspect", tmp_path, "--json").stdout)["memory"]

    layer = 2 * 2 * 64 * 2  # keys and values of two heads, in F16
    hybrid, windowed = memory("qwen35"), memory("gpt-oss")
    assert hybrid["token_bytes"] == windowed["token_bytes"] == layer
    assert hybrid["state_bytes"] == 2 * 4 * (6 * 32 * 32 + 3 * 10 * 32) * 4
    assert windowed["state_bytes"] == 2 * 2 * 640 * layer


def test_the_published_gpt2(ingot, logits):
    from huggingface_hub import snapshot_download

    try:
        patterns = ["config.json", "tokenizer*.json", "model.safetensors"]
        folder = snapshot_download("distilbert/distilgpt2", allow_patterns=patterns)
    except OSError as error:
        pytest.skip(f"cannot download distilgpt2: {error}")
    ids = json.loads(
        ingot("tokenize", folder, "-p", "The Danube rises in the Black Forest.").stdout
    )
    assert relative_error(logits(folder, ids), reference_logits(folder, ids)) <= TOLERANCE


def test_a_split_gguf(ingot, logits, quantized, tiny_nvfp4, tmp_path):
    llama_cpp_program("llama-gguf-split")(
        "--split-max-tensors", 15, tiny_nvfp4, tmp_path / "a model"
    )
    first, second, third = sorted(tmp_path.iterdir())
    assert np.array_equal(logits(first, IDS), logits(tiny_nvfp4, IDS))
    whole = logits(quantized(first, "f32"), IDS)
    assert np.array_equal(whole, logits(quantized(tiny_nvfp4, "f32"), IDS))

    def refusal(model):
        return ingot("logits", model, "--ids", 1, "-o", tmp_path / "x.npy", status=1).stderr

    assert "expected part 1 of 3, found part 2 of 3" in refusal(second)
    assert "must end in -00001-of-00003.gguf" in refusal(shutil.copy(first, tmp_path / "m.gguf"))
    third.unlink()
    assert f"{third}: cannot open" in refusal(first)
