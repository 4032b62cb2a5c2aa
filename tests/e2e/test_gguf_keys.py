"""GGUF keys that change a model's results, as llama.cpp writes and reads them."""

import json

import gguf_vocabularies
import numpy as np
import pytest
import tiny_models
from conftest import llama_cpp_program
from gguf_files import rewrite
from gguf_vocabularies import CONTROL, NORMAL, UNKNOWN
from test_calibration import prose
from test_logits import TOLERANCE, relative_error

IDS = tiny_models.random_ids(24)
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}


@pytest.fixture
def changed(quantized, tmp_path):
    """Gives a folder's F32 file with more keys."""
    return lambda folder, keys: rewrite(quantized(folder, "f32"), tmp_path / "m.gguf", None, keys)


@pytest.fixture(scope="module")
def yarn_folder(tmp_path_factory):
    return tiny_models.random_model(tmp_path_factory.mktemp("yarn"), rope_scaling=YARN)


@pytest.fixture
def agrees_with_llama_cpp(ingot, llama_perplexity, tmp_path):
    text = tmp_path / "text.txt"
    text.write_text(prose(300, seed=0))

    def compare(model):
        ours = ingot("perplexity", model, "-f", text, "-c", 128, "--json").stdout
        theirs = llama_perplexity(model, text, "-c", 128, "-b", 128, "-t", 1)
        return json.loads(ours)["perplexity"] == pytest.approx(theirs, rel=2e-3)

    return compare


def test_yarns_attention_factor(
    agrees_with_llama_cpp, logits, changed, quantized, yarn_folder, tmp_path
):
    scaling = YARN | {"attention_factor": 1.7}
    folder = tiny_models.random_model(tmp_path / "model", rope_scaling=scaling)
    ours = quantized(folder, "f32")
    assert agrees_with_llama_cpp(ours)
    unscaled = tmp_path / "unscaled.gguf"  # attn_factor counts with any scaling
    unscaled.write_bytes(ours.read_bytes().replace(b"\0\0yarn", b"\0\0none"))
    assert agrees_with_llama_cpp(unscaled)
    assert not np.array_equal(logits(unscaled, IDS), logits(ours, IDS))
    converted = changed(yarn_folder, {"llama.rope.scaling.yarn_attn_factor": 1.7})
    for model in (ours, converted):
        assert relative_error(logits(model, IDS), logits(folder, IDS)) <= TOLERANCE


@pytest.mark.parametrize(
    "keys",
    [
        {"rope.scaling.yarn_attn_factor": 0.878},  # DeepSeek-R1-0528-Qwen3-8B's attn_factor
        {"attention.head_count_kv": [2, 2], "feed_forward_length": [320, 320]},
        {  # what llama.cpp saves for settings that a Llama lacks
            "attention.causal": True,
            "attention.recurrent_layers": False,
            "attention.scale": 0.0,
            "attention.sliding_window": 0,
            "expert_count": 0,
            "final_logit_softcapping": 30.0,
            "rope.scaling.attn_factor": 1.0,
            "rope.scaling.yarn_attn_factor": 1.0,
        },
    ],
    ids=["attn_factor", "lists", "saved"],
)
def test_keys_that_change_nothing(logits, changed, quantized, yarn_folder, keys):
    model = changed(yarn_folder, {f"llama.{key}": value for key, value in keys.items()})
    assert np.array_equal(logits(model, IDS), logits(quantized(yarn_folder, "f32"), IDS))


def test_a_window_pattern_of_integers(logits, changed, tiny_folder):
    def run(pattern):
        keys = {"llama.attention.sliding_window": 4}
        keys["llama.attention.sliding_window_pattern"] = pattern
        return logits(changed(tiny_folder, keys), IDS)

    assert np.array_equal(run([1, 0]), run(2))
    assert not np.array_equal(run([1, 1]), run(2))


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("llama.attention.causal", False, "only true is supported"),
        ("llama.expert_count", 8, "experts are not supported in llama"),
        ("llama.attention.head_count_kv", [2, 3], "layer 1 differs from the first"),
        ("qwen3moe.expert_group_count", 2, "groups of experts are not supported"),
    ],
)
def test_a_variant_is_refused(
    ingot, changed, tiny_folder, tiny_moe_folder, tmp_path, key, value, cause
):
    model = changed(tiny_folder if key.startswith("llama") else tiny_moe_folder, {key: value})
    error = ingot("logits", model, "--ids", 1, "-o", tmp_path / "x.npy", status=1).stderr
    assert f"{key}: {cause}" in error


def split(model, prefix):
    llama_cpp_program("llama-gguf-split")("--split-max-tensors", 15, model, prefix)
    return sorted(prefix.parent.glob(f"{prefix.name}-*"))


def test_longropes_factors_in_a_later_part(logits, quantized, tiny_folder, tmp_path):
    factors = {f"rope_factors_{kind}.weight": np.arange(1, 17) for kind in ("short", "long")}
    whole = rewrite(quantized(tiny_folder, "f32"), tmp_path / "whole.gguf", factors)
    first, _ = split(whole, tmp_path / "part")
    assert b"rope_factors" not in first.read_bytes()
    assert np.array_equal(logits(first, IDS), logits(whole, IDS))


def test_a_part_of_another_model(ingot, quantized, tiny_folder, tmp_path):
    """The tensor that the parts lack could be one that a model may do without."""
    tied = tiny_models.random_model(tmp_path / "model", tie_word_embeddings=True)
    first, second = split(quantized(tiny_folder, "f32"), tmp_path / "untied")
    split(quantized(tied, "f32"), tmp_path / "tied")[1].replace(second)
    error = ingot("logits", first, "--ids", 1, "-o", tmp_path / "x.npy", status=1).stderr
    assert "split.tensors.count is 21, and the parts have 20 tensors" in error


def write_pieces(path):
    tokens = ["<unk>", "<s>", "</s>", "<|end|>", "▁", "a"]
    types = [UNKNOWN, CONTROL, CONTROL, CONTROL, NORMAL, NORMAL]
    keys = {"tokens": tokens, "token_type": types, "scores": [0.0] * 6, "add_eos_token": True}
    return gguf_vocabularies.write(path, model="llama", **keys)


def test_a_vocabulary_that_names_no_ids(encode, tmp_path):
    assert encode(write_pieces(tmp_path / "llama.gguf"), "ab") == [1, 4, 5, 0, 2]
    tokens = [*(f"[unused{i}]" for i in range(100)), "[UNK]", "[CLS]", "[SEP]", "▁a"]
    types = [CONTROL] * 103 + [NORMAL]
    bert = gguf_vocabularies.write(
        tmp_path / "bert.gguf", model="bert", tokens=tokens, token_type=types
    )
    assert encode(bert, "a b") == [101, 103, 100, 102]


def test_phi3_published_as_a_llama(encode, tmp_path):
    llama = write_pieces(tmp_path / "llama.gguf")
    phi3 = rewrite(llama, tmp_path / "phi3.gguf", metadata={"general.name": "Phi-3.5 Mini"})
    assert encode(phi3, "<|end|>  a") == encode(llama, "<|end|>a") != encode(llama, "<|end|>  a")
