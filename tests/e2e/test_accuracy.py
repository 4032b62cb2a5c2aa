"""What NVFP4 and 8-bit activations cost the demo model, and llama.cpp's view of its file."""

import json

import pytest

pytestmark = pytest.mark.slow

CHUNKS = ["-c", 512, "--chunks", 12]


@pytest.fixture(scope="module")
def demo_nvfp4(quantized, demo_folder):
    return quantized(demo_folder, "nvfp4")


@pytest.fixture(scope="module")
def score(ingot, demo_nvfp4, literature):
    def measure(*options):
        result = ingot("perplexity", demo_nvfp4, "-f", literature, "--json", *options)
        return json.loads(result.stdout)

    return measure


@pytest.fixture(scope="module")
def against_float_model(score, demo_folder):
    return score(*CHUNKS, "--act", "f32", "--kl-base", demo_folder)


def test_the_cost_of_nvfp4_weights(against_float_model):
    assert against_float_model["tokens"] == 12 * 255
    assert 0 < against_float_model["kl"] <= 0.165


def test_the_cost_of_8_bit_activations(score, demo_nvfp4):
    assert 0 < score(*CHUNKS, "--act", "a8", "--kl-base", demo_nvfp4)["kl"] <= 0.012


def test_llama_cpp_finds_the_same_perplexity(
    llama_perplexity, against_float_model, demo_nvfp4, literature
):
    theirs = llama_perplexity(demo_nvfp4, literature, *CHUNKS)
    assert theirs == pytest.approx(against_float_model["perplexity"], rel=0.01)
