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
from test_logits import TOLERANCE, reference_logits, relative_error

IDS = tiny_models.random_ids(200)  # past every window, and over several pages
SIZES = {
    "vocab_size": 300,
    "hidden_size": 128,
    "intermediate_size": 192,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}
GEMMA = SIZES | {"num_hidden_layers": 7, "head_dim": 64, "sliding_window": 70}
GEMMA_ROPE = {
    "full_attention": {"rope_type": "linear", "factor": 8.0, "rope_theta": 1e6},
    "sliding_attention": {"rope_type": "default", "rope_theta": 5000.0},
}
GPT2 = {"vocab_size": 300, "n_embd": 128, "n_layer": 2, "n_head": 4, "n_positions": 256}
QWEN35 = SIZES | {
    "num_hidden_layers": 5,
    "head_dim": 64,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 6,
    "linear_key_head_dim": 32,
    "linear_value_head_dim": 32,
}
QWEN35_MOE = QWEN35 | {
    "layer_types": ["linear_attention", "full_attention"] * 2 + ["linear_attention"],
    "num_experts": 6,
    "num_experts_per_tok": 2,
    "moe_intermediate_size": 64,
    "shared_expert_intermediate_size": 128,
}
GPT_OSS = SIZES | {
    "num_hidden_layers": 3,
    "intermediate_size": 64,
    "head_dim": 64,
    "num_local_experts": 6,
    "num_experts_per_tok": 2,
    "sliding_window": 40,
    "rope_parameters": YARN | {"rope_theta": 1.5e5, "truncate": False},
}
LONG_ROPE = {
    "rope_type": "longrope",
    "factor": 4.0,
    "short_factor": [1 + i / 8 for i in range(16)],
    "long_factor": [1.0 + i for i in range(16)],
}

# By name: the model type and its settings.
MODELS = {
    "llama": ("llama", SIZES),
    "mistral": ("mistral", SIZES | {"sliding_window": None}),
    "qwen2": ("qwen2", SIZES | {"tie_word_embeddings": True}),
    "qwen2-yarn": ("qwen2", SIZES | {"rope_parameters": YARN | {"rope_theta": 1e4}}),
    "qwen3": ("qwen3", SIZES | {"head_dim": 64}),
    "gemma3": ("gemma3_text", GEMMA | {"query_pre_attn_scalar": 64, "rope_parameters": GEMMA_ROPE}),
    "phi3": ("phi3", SIZES | {"sliding_window": 33, "original_max_position_embeddings": 256}),
    "phi3-partial": ("phi3", SIZES | {"partial_rotary_factor": 0.75}),
    "phi3-long": (
        "phi3",
        SIZES | {"rope_parameters": LONG_ROPE, "original_max_position_embeddings": 64},
    ),
    "qwen35": ("qwen3_5_text", QWEN35),
    "qwen35moe": ("qwen3_5_moe_text", QWEN35_MOE),
    "gpt-oss": ("gpt_oss", GPT_OSS),
    "gpt2": ("gpt2", GPT2 | {"n_ctx": 256}),
}
# llama.cpp's converter drops one of these models' settings.
NOT_CONVERTED = {
    "mistral-window": ("mistral", SIZES | {"sliding_window": 64}),
    "gemma3-scale": (
        "gemma3_text",
        GEMMA | {"query_pre_attn_scalar": 20, "sliding_window_pattern": 3},
    ),
}


def randomize(model):
    """Norms and biases too. Each layer changes its input by about the input's own size."""
    import torch

    torch.manual_seed(0)
    for name, values in model.named_parameters():
        if values.dim() == 1:
            values.data += torch.randn_like(values) / 4
        else:
            inputs = values.shape[0 if ".c_" in name else -1]  # GPT-2's are transposed
            values.data = torch.randn_like(values) / inputs**0.5
    return model


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    transformers = pytest.importorskip("transformers")
    root = tmp_path_factory.mktemp("architectures")
    for name, (model_type, settings) in (MODELS | NOT_CONVERTED).items():
        config = transformers.AutoConfig.for_model(model_type, **settings)
        randomize(transformers.AutoModelForCausalLM.from_config(config)).save_pretrained(
            root / name
        )
    return root


@pytest.fixture(scope="module")
def converted(folders, llama_cpp_models, tmp_path_factory):
    root = tmp_path_factory.mktemp("converted")
    copies = [shutil.copytree(folders / name, root / name) for name in MODELS]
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


@pytest.mark.parametrize("name", ["qwen2-yarn", "gemma3", "phi3", "gpt2"])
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
    from safetensors.numpy import load_file

    text = {key: value for key, value in GEMMA.items() if not key.endswith("_id")}
    text |= {"query_pre_attn_scalar": 64, "rope_local_base_freq": 5000}
    text["rope_scaling"] = {"rope_type": "linear", "factor": 8.0}
    weights = load_file(folders / "gemma3" / "model.safetensors")
    weights = {f"language_model.{name}": values for name, values in weights.items()}
    weights["vision_tower.vision_model.post_layernorm.weight"] = np.ones(8)
    tiny_models.write_model(tmp_path, {"model_type": "gemma3", "text_config": text}, weights)
    assert np.array_equal(logits(tmp_path, IDS), logits(folders / "gemma3", IDS))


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
