"""The same bits for any thread count, chunk size and instruction set.

tests/unit/llm/test_session.c adds other sequences to the batch.
"""

import json
import re

import gguf_files
import numpy as np
import pytest
import tiny_models

THREADS = [1, 2, 3, 7]
CHUNKS = [1, 8, 16, 64, 512]
INSTRUCTION_SETS = ["scalar", "avx2", "avxvnni", "avx512", "avx512vnni", "amx"]
RIVERS = "List five rivers:"

# A model and its options.
CASES = [
    *["nvfp4", "nvfp4 --act f32", "q8_0", "f32", "f16", "bf16", "k-quants", "k-quants --act f32"],
    *["moe", "moe --act f32", "moe --act a4", "nvfp4 --act a4", "static-scales --act a4"],
    *["nvfp4 -ctk q8_0 -ctv q8_0", "moe -ctk q8_0", "f16 -ctv q8_0"],
]


def same_bits(found, expected):
    return np.isfinite(expected).all() and found.tobytes() == expected.tobytes()


@pytest.fixture(scope="module")
def models(
    quantized,
    llama_quantized,
    tiny_folder,
    tiny_nvfp4,
    tiny_moe_folder,
    wide_folder,
    tmp_path_factory,
):
    """Gives a file by its name in CASES."""

    def make(name):
        if name == "moe":
            return quantized(tiny_moe_folder, "nvfp4")
        if name == "k-quants":
            return llama_quantized(wide_folder, "Q3_K_M")  # a mix of four of them
        if name == "static-scales":
            path = tmp_path_factory.mktemp("static") / "model.gguf"
            return gguf_files.with_input_scales(tiny_nvfp4, path, peak=8)
        return quantized(tiny_folder, name)

    return make


@pytest.fixture(scope="module", params=CASES)
def tiny_logits(request, logits, models):
    name, *case_options = request.param.split()
    model = models(name)
    ids = tiny_models.random_ids(141)
    return lambda *options, env=None: logits(model, ids, *case_options, *options, env=env)


def test_threads_change_no_bit(tiny_logits):
    expected = tiny_logits()
    for threads in THREADS:
        assert same_bits(tiny_logits("-t", threads), expected), threads


def test_the_chunk_size_changes_no_bit(tiny_logits):
    expected = tiny_logits()
    for chunk in CHUNKS:
        assert same_bits(tiny_logits("-ub", chunk), expected), chunk


@pytest.mark.parametrize("isa", INSTRUCTION_SETS)
def test_the_instruction_set_changes_no_bit(ingot, tiny_logits, isa):
    env = {"INGOT_ISA": isa}
    if json.loads(ingot("devices", "--json", env=env).stdout)["cpu"]["isa"] != isa:
        pytest.skip(f"this processor lacks {isa}")
    expected = tiny_logits()
    assert same_bits(tiny_logits(env=env), expected)
    assert same_bits(tiny_logits("-ub", 1, env=env), expected)


def test_fusion_changes_no_bit(tiny_logits):
    assert same_bits(tiny_logits("--no-fuse"), tiny_logits())


def test_no_fuse_runs_more_steps(ingot, tiny_nvfp4):
    def steps(*options):
        log = ingot("run", tiny_nvfp4, "-p", "ping", "-n", 1, "-v", *options).stderr
        return int(re.search(r"(\d+) steps", log)[1])

    assert steps("--no-fuse") > steps()


def test_verbose_names_the_fusions(ingot, tiny_nvfp4):
    def fused_ops(*options):
        log = ingot("run", tiny_nvfp4, "-p", "ping", "-n", 1, "-v", *options).stderr
        return set(re.findall(r"fused: \d+ (\w+)", log))

    assert fused_ops() >= {"gated_linear", "rms_norm", "attention"}
    assert not fused_ops("--no-fuse")


@pytest.mark.parametrize("prefix_tokens", [0, 2000])
def test_threads_change_no_sampled_text(ingot, logits, tiny_nvfp4, prefix_tokens):
    prefix = "".join(chr(ord("a") + id) for id in tiny_models.random_ids(prefix_tokens, 0, 26))
    prompt = prefix + RIVERS
    run = ["run", tiny_nvfp4, "--raw", "-p", prompt, "--seed", 11, "-n", 64]
    results = [ingot(*run, "-t", threads) for threads in THREADS]
    assert "decode: 63 tokens" in results[0].stderr
    assert len({result.stdout for result in results}) == 1

    first, *others = [logits(tiny_nvfp4, prompt.encode(), "-t", threads) for threads in THREADS]
    assert all(same_bits(other, first) for other in others)


def test_the_demo_model_gives_the_same_bits_and_text(ingot, logits, quantized, demo_folder):
    model = quantized(demo_folder, "nvfp4")
    ids = tiny_models.random_ids(37, vocabulary=49152)
    expected = logits(model, ids)
    for option, values in {"-t": THREADS, "-ub": CHUNKS}.items():
        for value in values:
            assert same_bits(logits(model, ids, option, value), expected), (option, value)
    assert np.abs(logits(model, ids, "--no-fuse") - expected).max() <= 1e-5 * expected.max()

    run = ["run", model, "-p", RIVERS, "--seed", 11, "-n", 64]
    answers = {ingot(*run, "-t", threads).stdout for threads in THREADS}
    assert len(answers) == 1 and "River" in answers.pop()
