"""`ingot logits`, and through it the model's arithmetic, against transformers."""

import json

import numpy as np
import pytest
import tiny_models

TOLERANCE = 2e-3  # of the largest logit

LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}

VARIANTS = {
    "f32": {},
    "f16": {"dtype": "float16"},
    "bf16": {"dtype": "bfloat16"},
    "tied": {"tie_word_embeddings": True},
    "ungrouped heads": {"num_key_value_heads": 6},
    "one KV head": {"num_key_value_heads": 1},
    "own head size": {"head_dim": 80},
    "biases": {"attention_bias": True, "mlp_bias": True},
    "odd sizes": {"hidden_size": 60, "intermediate_size": 77, "vocab_size": 263},
    "linear RoPE": {"rope_scaling": {"type": "linear", "factor": 4.0}},
    "llama3 RoPE": {"rope_scaling": LLAMA3_ROPE, "rope_theta": 500000.0},
}


def reference_logits(folder, ids):
    torch = pytest.importorskip("torch")
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    with torch.no_grad():
        return model(torch.tensor([ids])).logits[0].numpy()


def relative_error(found, expected):
    assert found.shape == expected.shape and found.dtype == np.float32
    return np.abs(found - expected).max() / np.abs(expected).max()


@pytest.mark.parametrize("variant", VARIANTS)
def test_tiny_models_match_transformers(logits, quantized, tmp_path, variant):
    folder = tiny_models.random_model(tmp_path, seed=1, **VARIANTS[variant])
    ids = tiny_models.random_ids(150)
    expected = reference_logits(folder, ids)
    assert relative_error(logits(folder, ids), expected) <= TOLERANCE
    assert relative_error(logits(quantized(folder, "f32"), ids), expected) <= TOLERANCE


def test_a_folder_as_transformers_saves_it(logits, tmp_path):
    """Its configuration has the newest spellings, and its weights are in shards."""
    pytest.importorskip("torch")
    from transformers import LlamaForCausalLM

    source = tiny_models.random_model(tmp_path / "source", **VARIANTS["llama3 RoPE"])
    saved = tmp_path / "saved"
    LlamaForCausalLM.from_pretrained(source).save_pretrained(saved, max_shard_size="1MB")
    assert len(list(saved.glob("*.safetensors"))) > 1
    ids = tiny_models.random_ids(150)
    assert np.array_equal(logits(saved, ids), logits(source, ids))


def test_the_demo_model_matches_transformers(ingot, logits, demo_folder, tmp_path):
    text = "The Danube rises in the Black Forest, crosses ten countries and is 2,850 km long. "
    ids = json.loads(ingot("tokenize", demo_folder, "-p", text * 4).stdout)
    expected = reference_logits(demo_folder, ids)
    assert relative_error(logits(demo_folder, ids), expected) <= TOLERANCE
    as_gguf = tmp_path / "f32.gguf"
    ingot("quantize", demo_folder, as_gguf, "--type", "f32")
    assert relative_error(logits(as_gguf, ids), expected) <= TOLERANCE
    as_gguf.unlink()  # pytest would keep this half a gigabyte


@pytest.mark.parametrize("type_name", ["f32", "f16", "bf16", "q8_0", "nvfp4"])
def test_the_cpu_agrees_with_the_reference_backend(logits, quantized, tiny_folder, type_name):
    model = quantized(tiny_folder, type_name)
    ids = tiny_models.random_ids(70)
    expected = logits(model, ids, "--act", "f32", "--backend", "reference", "-t", 2)
    assert relative_error(logits(model, ids, "--act", "f32"), expected) <= TOLERANCE


def test_no_tokenizer_is_needed_and_the_ids_may_be_a_json_array(
    ingot, logits, tiny_folder, tmp_path
):
    config = tiny_models.DEFAULT_CONFIG
    bare = tiny_models.write_model(tmp_path, config, tiny_models.random_weights(config, 0))
    output = tmp_path / "the logits.npy"
    result = ingot("logits", bare, "--ids", "[5, 299, 0]\n", "-o", output)
    assert not result.stdout
    assert np.array_equal(np.load(output), logits(tiny_folder, [5, 299, 0]))


def test_an_id_outside_the_vocabulary_leaves_no_file(ingot, tiny_folder, tmp_path):
    output = tmp_path / "out.npy"
    result = ingot("logits", tiny_folder, "--ids", "1,2,300", "-ub", 1, "-o", output, status=1)
    assert f"{tiny_folder}: token 300 is outside the vocabulary of 300" in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_output_may_not_replace_the_model(ingot, tiny_nvfp4, tmp_path):
    model = tmp_path / "model.gguf"
    model.write_bytes(tiny_nvfp4.read_bytes())
    result = ingot("logits", model, "--ids", "1", "-o", model, status=1)
    assert f"{model}: the logits would replace their own model" in result.stderr
    assert model.read_bytes() == tiny_nvfp4.read_bytes()


def test_bf16_activations_lie_between_int8_and_floats(logits, tiny_nvfp4):
    ids = [7 * i % 90 for i in range(40)]
    floats = logits(tiny_nvfp4, ids, "--act", "f32")
    bf16, int8 = (logits(tiny_nvfp4, ids, "--act", act) - floats for act in ("a16", "a8"))
    assert 0 < np.linalg.norm(bf16) < np.linalg.norm(int8) / 2
