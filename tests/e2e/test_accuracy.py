"""What NVFP4 costs the demo model. long_accuracy.py has two slower checks."""

import json

import pytest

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
