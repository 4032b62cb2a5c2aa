"""A folder with SentencePiece's `tokenizer.model` and no `tokenizer.json`."""

import json
import shutil

import gguf_vocabularies
import pytest
from huggingface_hub import hf_hub_download
from tokenizer_samples import MARK, SENTENCEPIECE_STYLES, varied_text
from tokenizers import AddedToken, Tokenizer
from transformers.utils.sentencepiece_model_pb2_new import ModelProto, TrainerSpec

TINY = {"tokens": ["<unk>", "<s>", "</s>", MARK], "scores": [0] * 4, "token_type": [2, 3, 3, 1]}


def bpe_model(vocabulary):
    model = ModelProto()
    columns = [vocabulary[key] for key in ["tokens", "scores", "token_type"]]
    for piece, score, type in zip(*columns, strict=True):
        model.pieces.add(piece=piece, score=score, type=type)
    model.trainer_spec.model_type = TrainerSpec.BPE
    model.normalizer_spec.remove_extra_whitespaces = False
    return model


def write(folder, model, **config):
    (folder / "tokenizer.model").write_bytes(model.SerializeToString())
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def test_llama2(ingot, encode, to_gguf, llama_cpp_models, tmp_path):
    path = llama_cpp_models / "ggml-vocab-llama-spm.gguf"
    vocabulary = gguf_vocabularies.read(ingot.path, path)
    model = bpe_model(vocabulary)
    cases = gguf_vocabularies.expected_ids(path)
    text = "<s>".join(text for text, _ in cases)
    expected = [id for _, ids in cases for id in [1, *ids]]
    to_gguf(write(tmp_path, model), tmp_path / "a.gguf")
    assert encode(tmp_path, text) == expected
    assert encode(tmp_path / "a.gguf", text) == expected

    write(
        tmp_path, model, legacy=False, add_bos_token=False, add_eos_token=True, eos_token="<|end|>"
    )
    (tmp_path / "added_tokens.json").write_text(json.dumps({"<|end|>": 32000}))
    to_gguf(tmp_path, tmp_path / "a.gguf")
    reference = gguf_vocabularies.rebuild(vocabulary)
    reference.normalizer, reference.pre_tokenizer = SENTENCEPIECE_STYLES["mistral"]
    reference.add_special_tokens([AddedToken("<|end|>", normalized=False)])
    text = varied_text(1, 2000, ["<|end|>", "<s>"])
    expected = reference.encode(text + "<|end|>", add_special_tokens=False).ids
    assert encode(tmp_path, text) == expected
    assert encode(tmp_path / "a.gguf", text) == expected


def test_published_unigram(encode, llama_cpp_models, tmp_path):
    try:
        pieces, description = [
            hf_hub_download("google-t5/t5-small", name)
            for name in ["spiece.model", "tokenizer.json"]
        ]
    except OSError as error:
        pytest.skip(f"cannot download T5's tokenizer: {error}")
    shutil.copy(pieces, tmp_path / "tokenizer.model")
    cases = gguf_vocabularies.expected_ids(llama_cpp_models / "ggml-vocab-llama-spm.gguf")
    text = (
        "  \ufb01ne  "
        + " ".join(text for text, _ in cases if "-" not in text and "33" not in text)
        + " "
    )
    expected = Tokenizer.from_file(description).encode(text, add_special_tokens=False).ids
    assert encode(tmp_path, text) == expected


@pytest.mark.parametrize(
    ("part", "field", "value", "cause"),
    [
        ("trainer_spec", "model_type", TrainerSpec.WORD, "found 3"),
        ("trainer_spec", "treat_whitespace_as_suffix", True, "treat_whitespace_as_suffix"),
        ("trainer_spec", "unk_id", -1, "unk_token: expected an id below 4, found -1"),
        ("trainer_spec", "eos_id", 4, "eos_token: expected an id below 4, found 4"),
        ("normalizer_spec", "escape_whitespaces", False, "escape_whitespaces"),
        ("normalizer_spec", "precompiled_charsmap", b"a", "only 1 bytes"),
    ],
)
def test_bad_settings(ingot, tmp_path, part, field, value, cause):
    model = bpe_model(TINY)
    setattr(getattr(model, part), field, value)
    error = ingot("tokenize", write(tmp_path, model), "-p", "a", status=1).stderr
    assert "tokenizer.model: " in error and cause in error


def test_what_is_no_plain_sentencepiece_model(ingot, tmp_path):
    def error():
        return ingot("tokenize", tmp_path, "-p", "a", status=1).stderr

    assert "no tokenizer.json or tokenizer.model" in error()
    write(tmp_path, bpe_model(TINY), tokenizer_class="XLMRobertaTokenizer")
    assert "'XLMRobertaTokenizer' needs a tokenizer.json" in error()

    whole = bpe_model(TINY).SerializeToString()
    llama3_ranks = b"IQ== 0\nIg== 1\n"
    for contents in [
        llama3_ranks,
        *(whole[:size] for size in [0, 5, len(whole) - 4, len(whole) - 1]),
    ]:
        (tmp_path / "tokenizer.model").write_bytes(contents)
        assert "tokenizer.model: expected a SentencePiece model" in error()
