"""Every command that takes a model exits 1 on a bad one, and names the file and the cause."""

import json

import gguf
import gguf_files
import numpy as np
import pytest
import safetensors.numpy
import tiny_models

LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 91700000\n"
UP = "model.layers.1.mlp.up_proj.weight"
EXPERT = "model.layers.1.mlp.experts.7.up_proj.weight"
MOE_CONFIG = tiny_models.DEFAULT_CONFIG | tiny_models.QWEN3_MOE


@pytest.fixture
def commands(tmp_path):
    """Each lacks only the model, as its last argument."""
    text = tmp_path / "text.txt"
    text.write_text("word " * 20)
    return {
        "run": ["run", "-p", "ping"],
        "logits": ["logits", "--ids", "1,2", "-o", tmp_path / "out.npy"],
        "perplexity": ["perplexity", "-f", text, "-c", 16],
        "bench": ["bench", "-m"],
    }


@pytest.fixture
def refused(ingot, commands, tiny_nvfp4, tmp_path):
    def check(model, *causes, unreadable=False):
        output = tmp_path / "out.gguf"
        output.write_text("earlier")
        lines = [[*command, model] for command in commands.values()]
        lines.append([*commands["perplexity"], tiny_nvfp4, "--kl-base", model])
        lines.append(["quantize", model, output])
        if unreadable:
            lines += [["inspect", model], ["tokenize", model, "-p", "ping"]]
        for line in lines:
            result = ingot(*line, status=1)
            assert not result.stdout, line
            for fragment in [str(model), *causes]:
                assert fragment in result.stderr, line
        assert output.read_text() == "earlier"
        assert list(tmp_path.glob("out.*")) == [output]

    return check


@pytest.fixture
def gguf_path(tmp_path):
    return tmp_path / "my model.gguf"


@pytest.mark.parametrize("cut", ["half", "one byte short"])
def test_a_truncated_file(refused, tiny_nvfp4, gguf_path, cut):
    last = gguf.GGUFReader(tiny_nvfp4).tensors[-1]
    needed = last.data_offset + last.n_bytes
    size = needed // 2 if cut == "half" else needed - 1
    gguf_path.write_bytes(tiny_nvfp4.read_bytes()[:size])
    refused(gguf_path, "truncated", str(needed), str(size), unreadable=True)


def test_truncated_weights_in_a_folder(refused, tmp_path):
    folder = tiny_models.random_model(tmp_path / "model")
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1])
    refused(folder, "model.safetensors", "truncated")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [("<!DOCTYPE html><title>Sign in</title>", "HTML"), (LFS_POINTER, "LFS"), ("", "empty")],
    ids=["HTML", "LFS", "empty"],
)
def test_a_wrong_download(refused, gguf_path, contents, cause):
    gguf_path.write_text(contents)
    refused(gguf_path, cause, unreadable=True)


def test_a_missing_file(refused, gguf_path):
    refused(gguf_path, "no such file", unreadable=True)


def test_weights_without_their_folder(refused, tiny_folder):
    refused(tiny_folder / "model.safetensors", "name the folder")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"llama", b"mamba", "unknown architecture 'mamba'"),
        (b"llama.block_count", b"llama.block_xxxxx", "llama.block_count"),
        (b"blk.1.ffn_up.weight", b"blk.1.ffn_xx.weight", "'blk.1.ffn_up.weight' is missing"),
        (b"blk.1.ffn_up.scale", b"blk.1.ffn_xx.scale", "'blk.1.ffn_xx.scale' is no part"),
    ],
)
def test_a_gguf_file_with_a_wrong_name(refused, tiny_nvfp4, gguf_path, old, new, cause):
    gguf_path.write_bytes(tiny_nvfp4.read_bytes().replace(old, new))
    refused(gguf_path, cause)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model_type": "mamba"}, "unknown architecture 'mamba'"),
        ({"hidden_act": "gelu"}, "the activation 'gelu' is not supported"),
        (
            {"rope_scaling": {"rope_type": "dynamic"}},
            "the RoPE scaling 'dynamic' is not supported",
        ),
        ({"quantization_config": {"quant_method": "gptq"}}, "quant_method 'gptq' is not"),
        ({"hidden_size": None}, "hidden_size is missing"),
        ({"num_attention_heads": 0}, "num_attention_heads: expected a positive"),
        ({"num_key_value_heads": 4}, "6 heads are no multiple of 4"),
        ({"num_hidden_layers": 3}, "'model.layers.2.input_layernorm.weight' is missing"),
        ({"num_hidden_layers": 1}, "'model.layers.1.input_layernorm.weight' is no part"),
    ],
)
def test_a_wrong_configuration(refused, tmp_path, changes, cause):
    folder = tiny_models.random_model(tmp_path / "model")
    (folder / "config.json").write_text(json.dumps(tiny_models.DEFAULT_CONFIG | changes))
    refused(folder, cause)


@pytest.mark.parametrize(
    ("name", "shape", "cause"),
    [
        (UP, None, "is missing"),
        ("lm_head.weight", None, "config.json does not tie it"),
        ("model.layers.0.self_attn.q_norm.weight", (32,), "is no part of the architecture"),
        (UP, (192, 320), "shape [320, 192], found F32 [192, 320]"),
        (UP, (320 * 192,), "shape [320, 192], found F32 [61440]"),
    ],
)
def test_a_missing_extra_or_misshapen_tensor(refused, tmp_path, name, shape, cause):
    weights = tiny_models.random_weights(tiny_models.DEFAULT_CONFIG, 0)
    if shape:
        weights[name] = np.ones(shape)
    else:
        del weights[name]
    folder = tiny_models.write_model(tmp_path / "model", tiny_models.DEFAULT_CONFIG, weights)
    refused(folder, f"'{name}'", cause)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"norm_topk_prob": False}, "norm_topk_prob: only true is supported"),
        ({"norm_topk_prob": None}, "norm_topk_prob: only true is supported"),
        ({"mlp_only_layers": [0]}, "mlp_only_layers: dense layers"),
        ({"decoder_sparse_step": 2}, "decoder_sparse_step: dense layers"),
        ({"use_sliding_window": True}, "sliding windows are not supported"),
        ({"layer_types": ["full_attention", "sliding_attention"]}, "'sliding_attention' is not"),
        ({"num_experts": None}, "num_experts is missing"),
        ({"num_experts_per_tok": 13}, "cannot use 13 of 12 experts"),
        ({"num_experts": 13}, "'model.layers.0.mlp.experts.12.gate_proj.weight' is missing"),
        ({"moe_intermediate_size": 64}, "0.gate_proj.weight': expected the shape [64, 192]"),
    ],
)
def test_a_wrong_mixture_of_experts(refused, tiny_moe_folder, tmp_path, changes, cause):
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "model.safetensors").symlink_to(tiny_moe_folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(MOE_CONFIG | changes))
    refused(folder, cause)


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        (EXPERT, np.ones((128, 192), np.float16), "is F16, and the experts before it are F32"),
        (EXPERT.replace(".7.", ".12."), np.ones((128, 192), np.float32), "is no part"),
        (
            "model.layers.0.mlp.experts.gate_up_proj",
            np.ones((12, 192, 256), np.float32),
            "expected the shape [12, 256, 192]",
        ),
    ],
    ids=["type", "extra", "transposed"],
)
def test_a_wrong_expert(refused, tmp_path, name, values, cause):
    folder = tiny_models.write_model(tmp_path / "model", MOE_CONFIG, {})
    weights = tiny_models.random_weights(MOE_CONFIG, 0) | {name: values}
    safetensors.numpy.save_file(weights, folder / "model.safetensors")
    refused(folder, f"'{name}'", cause)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"floats": {"blk.0.ffn_up_exps.scale": [1]}}, "one float for each expert, found 1"),
        ({"floats": {"blk.0.attn_q.input_scale": [-1]}}, "input_scale': a scale is -1"),
        ({"metadata": {"qwen3moe.attention.sliding_window": 64}}, "sliding windows are not"),
        ({"metadata": {"qwen3moe.expert_weights_norm": False}}, "only true is supported"),
    ],
)
def test_a_wrong_gguf_file_with_experts(
    refused, quantized, tiny_moe_folder, gguf_path, changes, cause
):
    refused(gguf_files.rewrite(quantized(tiny_moe_folder, "nvfp4"), gguf_path, **changes), cause)


@pytest.mark.parametrize("command", ["run", "perplexity"])
def test_weights_that_give_no_numbers(ingot, commands, tmp_path, command):
    weights = tiny_models.random_weights(tiny_models.DEFAULT_CONFIG, 0)
    weights[UP][0, 0] = np.nan
    folder = tiny_models.write_model(tmp_path / "model", tiny_models.DEFAULT_CONFIG, weights)
    tiny_models.write_tokenizer(folder)
    result = ingot(*commands[command], folder, status=1)
    assert f"{folder}: " in result.stderr and "logit" in result.stderr and not result.stdout


@pytest.mark.parametrize("command", ["run", "logits"])
def test_a_prompt_longer_than_the_trained_context(ingot, commands, tmp_path, command):
    folder = tiny_models.random_model(tmp_path / "model", max_position_embeddings=1)
    result = ingot(*commands[command], folder, status=1)
    assert f"{folder}: " in result.stderr and "tokens, and the context holds 1\n" in result.stderr
