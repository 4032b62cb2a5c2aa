"""`qwen3` and `qwen3moe`: against transformers, and their ways of storing experts."""

import re

import gguf_files
import numpy as np
import pytest
import tiny_models
from test_logits import TOLERANCE, reference_logits, relative_error
from tiny_models import QWEN3, QWEN3_MOE

MOE_CONFIG = tiny_models.DEFAULT_CONFIG | QWEN3_MOE
EXPERT = "model.layers.1.mlp.experts.7.up_proj.weight"
IDS = tiny_models.random_ids(100)

VARIANTS = {
    "dense": QWEN3,
    "dense, tied, bf16": QWEN3 | {"tie_word_embeddings": True, "dtype": "bfloat16"},
    "dense, biases": QWEN3 | {"attention_bias": True, "head_dim": 128},
    "experts": QWEN3_MOE,
    "experts, bf16": QWEN3_MOE | {"dtype": "bfloat16"},
    "experts, odd sizes": QWEN3_MOE | {"moe_intermediate_size": 44, "num_experts": 5},
    "one expert": QWEN3_MOE | {"num_experts": 1, "num_experts_per_tok": 1},
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_tiny_models_match_transformers(logits, quantized, tmp_path, variant):
    folder = tiny_models.random_model(tmp_path, seed=1, **VARIANTS[variant])
    expected = reference_logits(folder, IDS)
    assert relative_error(logits(folder, IDS), expected) <= TOLERANCE
    assert relative_error(logits(quantized(folder, "f32"), IDS), expected) <= TOLERANCE


@pytest.mark.parametrize("fused", [False, True])
def test_experts_as_transformers_saves_them(logits, quantized, tiny_moe_folder, tmp_path, fused):
    pytest.importorskip("torch")
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(tiny_moe_folder)
    model.save_pretrained(tmp_path, max_shard_size="1MB", save_original_format=not fused)
    assert ("gate_up_proj" in (tmp_path / "model.safetensors.index.json").read_text()) == fused
    expected = logits(tiny_moe_folder, IDS)
    assert np.array_equal(logits(tmp_path, IDS), expected)
    assert np.array_equal(logits(quantized(tmp_path, "f32"), IDS), expected)


def test_the_reference_backend_reads_a_folders_experts(logits, tiny_moe_folder):
    expected = logits(tiny_moe_folder, IDS[:20], "--backend", "reference")
    assert relative_error(logits(tiny_moe_folder, IDS[:20]), expected) <= TOLERANCE


def test_each_expert_gets_its_own_scale(logits, quantized, tmp_path):
    weights = tiny_models.random_weights(MOE_CONFIG, 0)
    weights[EXPERT] /= 1e6  # under a shared scale it would round to zero
    model = quantized(tiny_models.write_model(tmp_path, MOE_CONFIG, weights), "nvfp4")
    types = gguf_files.types_of(model)
    assert types["blk.1.ffn_up_exps.weight"] == "NVFP4"
    assert types["blk.1.ffn_gate_inp.weight"] == "F32"
    experts = gguf_files.dequantize(gguf_files.read_tensors(model), "blk.1.ffn_up_exps.weight")
    assert len(experts) == MOE_CONFIG["num_experts"]
    for number, found in enumerate(experts):
        source = weights[EXPERT.replace(".7.", f".{number}.")]
        assert np.linalg.norm(found - source) <= 0.085 * np.linalg.norm(source)
    expected = logits(quantized(model, "f32"), IDS)
    assert relative_error(logits(model, IDS, "--act", "f32"), expected) <= TOLERANCE


@pytest.mark.parametrize(
    ("architecture", "expected"),
    [({}, 7), (QWEN3, 7), (QWEN3_MOE, 12)],
    ids=["llama", "qwen3", "moe"],
)
def test_the_steps_of_a_layer(ingot, quantized, tmp_path, architecture, expected):
    def steps(layers):
        folder = tmp_path / str(layers)
        tiny_models.random_model(folder, num_hidden_layers=layers, **architecture)
        log = ingot("run", quantized(folder, "nvfp4"), "-p", "ping", "-n", 1, "-v").stderr
        return int(re.search(r"(\d+) steps", log)[1])

    assert steps(2) - steps(1) == expected


def test_a_token_may_not_use_more_experts_than_the_limit(ingot, tmp_path):
    sizes = {"num_experts": 257, "num_experts_per_tok": 257, "moe_intermediate_size": 1}
    folder = tiny_models.random_model(tmp_path, num_hidden_layers=1, **QWEN3_MOE | sizes)
    result = ingot("run", folder, "-p", "ping", status=1)
    assert "257 experts, and the limit is 256" in result.stderr
