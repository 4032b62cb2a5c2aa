"""`ingot perplexity` against the same figures computed from `ingot logits`."""

import json

import numpy as np
import pytest
import tiny_models

TEXT = "".join(f"Line {number} of a text.\n" for number in range(60))


@pytest.fixture
def text_file(tmp_path):
    path = tmp_path / "a text.txt"
    path.write_text(TEXT)
    return path


def log_softmax(rows):
    rows = rows.astype(np.float64)
    return rows - np.logaddexp.reduce(rows, axis=-1, keepdims=True)


@pytest.mark.parametrize("context", [4, 33, 300])
def test_the_figures(ingot, logits, tiny_nvfp4, tiny_folder, text_file, context):
    chunks = np.array([tiny_models.BOS, *TEXT.encode()])[: 3 * context].reshape(3, context)
    chunks[:, 0] = tiny_models.BOS
    scored = slice(context // 2, context - 1)
    model, base = (
        log_softmax(np.concatenate([logits(path, chunk)[scored] for chunk in chunks]))
        for path in (tiny_nvfp4, tiny_folder)
    )
    targets = (np.arange(len(model)), chunks[:, 1:][:, scored].ravel())
    expected = {
        "chunks": 3,
        "tokens": len(model),
        "perplexity": np.exp(-model[targets].mean()),
        "base_perplexity": np.exp(-base[targets].mean()),
        "kl": (np.exp(base) * (base - model)).sum(axis=1).mean(),
        "top1": (model.argmax(axis=1) == base.argmax(axis=1)).mean(),
    }
    command = ["perplexity", tiny_nvfp4, "-f", text_file, "-c", context, "--chunks", 3]
    report = json.loads(ingot(*command, "--kl-base", tiny_folder, "--json").stdout)
    assert {key: report[key] for key in expected} == pytest.approx(expected, rel=1e-5)
    table = ingot(*command, "--kl-base", tiny_folder).stdout
    assert f"{report['perplexity']:.4f}" in table and f"{report['kl']:.5f}" in table


def test_the_base_runs_with_float_activations(ingot, tiny_nvfp4, text_file):
    command = ["perplexity", tiny_nvfp4, "-f", text_file, "--kl-base", tiny_nvfp4, "--json"]
    assert json.loads(ingot(*command, "--act", "f32").stdout)["kl"] == 0
    assert json.loads(ingot(*command).stdout)["kl"] > 0


def test_a_windows_file_and_a_pipe_score_alike(ingot, tiny_nvfp4, text_file):
    expected = ingot("perplexity", tiny_nvfp4, "-f", text_file).stdout
    assert "510 tokens in 2 chunks of 512" in expected
    text_file.write_text(TEXT, encoding="utf-8-sig", newline="\r\n")
    assert ingot("perplexity", tiny_nvfp4, "-f", text_file).stdout == expected
    assert ingot("perplexity", tiny_nvfp4, "-f", "-", stdin=TEXT).stdout == expected


def test_a_text_shorter_than_a_chunk(ingot, tiny_nvfp4, text_file):
    result = ingot("perplexity", tiny_nvfp4, "-f", text_file, "-c", 2000, status=1)
    assert f"{text_file}: the text has {len(TEXT)} tokens, and a chunk takes 2000" in result.stderr


def test_a_base_with_another_vocabulary(ingot, tiny_nvfp4, text_file, tmp_path):
    base = tiny_models.random_model(tmp_path / "base", vocab_size=280)
    result = ingot("perplexity", tiny_nvfp4, "-f", text_file, "--kl-base", base, status=1)
    assert f"has a vocabulary of 300, and {base} one of 280" in result.stderr


def test_a_tokenizer_with_more_tokens_than_the_model(ingot, text_file, tmp_path):
    model = tiny_models.random_model(tmp_path / "model", vocab_size=100)
    result = ingot("perplexity", model, "-f", text_file, status=1)
    assert f"{model}: the tokenizer's token 256 is outside the vocabulary of 100" in result.stderr
