"""`-ctk` and `-ctv`. test_reproducibility.py has their bits."""

import itertools
import json

import numpy as np
import pytest
import tiny_models
from test_logits import relative_error

IDS = tiny_models.random_ids(150)
Q8_0_CACHE = ["-ctk", "q8_0", "-ctv", "q8_0"]


def test_each_option_costs_a_little_of_its_own(logits, tiny_folder):
    exact = logits(tiny_folder, IDS)
    assert np.array_equal(logits(tiny_folder, IDS, "-ctk", "f16", "-ctv", "f16"), exact)
    options = [["-ctk", "q8_0"], ["-ctv", "q8_0"], Q8_0_CACHE]
    results = [exact, *(logits(tiny_folder, IDS, *option) for option in options)]
    for first, second in itertools.combinations(results, 2):
        assert 1e-3 < relative_error(first, second) <= 0.02


@pytest.mark.parametrize("command", [["run", "-p", "ping"], ["bench", "-m"]])
def test_a_head_must_be_whole_blocks(ingot, tmp_path, command):
    folder = tiny_models.random_model(tmp_path, head_dim=80)
    result = ingot(*command, folder, "-ctv", "q8_0", status=1)
    assert "a q8_0 cache needs a head size that is a multiple of 32, found 80" in result.stderr


def test_the_base_of_perplexity_keeps_an_f16_cache(ingot, tiny_folder):
    command = ["perplexity", tiny_folder, "-f", "-", "-c", 64, "--kl-base", tiny_folder, "--json"]
    report = json.loads(ingot(*command, *Q8_0_CACHE, stdin="some text " * 20).stdout)
    assert 0 < report["kl"] < 1e-3
