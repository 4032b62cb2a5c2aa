"""`make test-accuracy`: what 8-bit activations cost, and llama.cpp's view of the demo model."""

# ruff: noqa: F401, F811
import pytest
from test_accuracy import CHUNKS, against_float_model, demo_nvfp4, score


def test_the_cost_of_8_bit_activations(score, demo_nvfp4):
    assert 0 < score(*CHUNKS, "--act", "a8", "--kl-base", demo_nvfp4)["kl"] <= 0.012


def test_llama_cpp_finds_the_same_perplexity(
    llama_perplexity, against_float_model, demo_nvfp4, literature
):
    theirs = llama_perplexity(demo_nvfp4, literature, *CHUNKS)
    assert theirs == pytest.approx(against_float_model["perplexity"], rel=0.01)
