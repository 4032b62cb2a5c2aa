"""The sampler's draws against the distributions of transformers' logits processors."""

import subprocess

import numpy as np
import pytest

DRAWS = 50000
LOGITS = np.random.default_rng(0).normal(scale=2, size=100).astype(np.float32)
SEEN = [*np.argsort(LOGITS)[[-1, -1, -3, -8, 20, 40]]]  # logits of both signs, and one twice
NEUTRAL = {"temperature": 1.0, "top_k": 100, "top_p": 1.0, "min_p": 0.0, "repeat_penalty": 1.0}


def expected_shares(temperature, top_k, top_p, min_p, repeat_penalty):
    torch = pytest.importorskip("torch")
    import transformers

    steps = [
        transformers.RepetitionPenaltyLogitsProcessor(repeat_penalty),
        transformers.TemperatureLogitsWarper(temperature),
        transformers.TopKLogitsWarper(top_k),
        transformers.TopPLogitsWarper(top_p),
        transformers.MinPLogitsWarper(min_p),
    ]
    scores = torch.tensor(LOGITS[None])
    for step in steps:
        scores = step(torch.tensor([SEEN]), scores)
    return scores.double().softmax(-1)[0].numpy()


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"temperature": 0.5},
        {"temperature": 3.0},
        {"top_k": 7},
        {"top_p": 0.8},
        {"min_p": 0.1},
        {"repeat_penalty": 1.5},
        {"temperature": 1.7, "top_k": 40, "top_p": 0.7, "repeat_penalty": 1.3},
        {"temperature": 0.8, "top_k": 40, "top_p": 0.95, "min_p": 0.05},
    ],
    ids=str,
)
def test_the_draws_follow_transformers(build_folder, changes):
    options = NEUTRAL | changes
    shares = expected_shares(**options)
    command = [build_folder / "tests" / "sample_tokens", DRAWS, *options.values(), *SEEN]
    output = subprocess.check_output(list(map(str, command)), input=LOGITS.tobytes())
    counts = np.array(output.split(), dtype=int)

    assert not counts[shares == 0].any()
    deviations = np.sqrt(DRAWS * shares * (1 - shares))
    assert (np.abs(counts - DRAWS * shares) <= 4 * deviations + 1).all()
