"""SentencePiece-style BPE, WordPiece and Unigram, against `tokenizers` and llama.cpp's ids."""

import base64
import functools
import json
import random
import struct

import gguf
import pytest
import tiny_models
from huggingface_hub import hf_hub_download
from tokenizer_samples import save, varied_text
from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

MARK = "\u2581"
CONTROLS = ["<unk>", "<s>", "</s>"]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
UNSEEN = ["\u0130", "\u03a3", "\ufb01", "\uff21", "\ufffd", "\ue000", "\U00020000", "`", "^", "~"]
EXTRA = [*CONTROLS, *UNSEEN, MARK, "<0x41>", "<|end|>", "<think>", "##"]

MARK_SPACES = normalizers.Replace(" ", MARK)
# A normalizer and a pre-tokenizer, as each family's tokenizer.json has them.
STYLES = {
    "llama2": (normalizers.Sequence([normalizers.Prepend(MARK), MARK_SPACES]), None),
    "gemma3": (MARK_SPACES, pre_tokenizers.Split(" ", "merged_with_previous")),
    "mistral": (None, pre_tokenizers.Metaspace(prepend_scheme="first", split=False)),
    "always": (None, pre_tokenizers.Metaspace(prepend_scheme="always", split=False)),
    "never": (None, pre_tokenizers.Metaspace(prepend_scheme="never", split=False)),
}


@functools.cache
def trained_model():
    """Its merges cross spaces, and its alphabet lacks the rarer characters."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = MARK_SPACES
    trainer = trainers.BpeTrainer(
        vocab_size=2000, special_tokens=CONTROLS + BYTES, limit_alphabet=110, show_progress=False
    )
    tokenizer.train_from_iterator((varied_text(seed, 20)[1:] for seed in range(1000)), trainer)
    model = json.loads(tokenizer.to_str())["model"]
    return model["vocab"], [tuple(merge) for merge in model["merges"]]


def sentencepiece(style, model=None, **options):
    options = {"unk_token": "<unk>", "byte_fallback": True, "fuse_unk": True, **options}
    tokenizer = Tokenizer(models.BPE(*(model or trained_model()), **options))
    tokenizer.normalizer, tokenizer.pre_tokenizer = STYLES[style]
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace(MARK, " "), decoders.ByteFallback(), decoders.Fuse()]
    )
    tokenizer.add_special_tokens(CONTROLS)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    return tokenizer


def published(name):
    try:
        return Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    except OSError as error:
        pytest.skip(f"cannot download {name}: {error}")


def write_gguf(path, tokens, scores, **flags):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_scores(scores)
    for key, value in flags.items():
        writer.add_bool(f"tokenizer.ggml.{key}", value)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return path


@pytest.mark.parametrize("style", STYLES)
def test_sentencepiece_from_folder_and_gguf(encode, to_gguf, tmp_path, style):
    reference = sentencepiece(style)
    reference.add_special_tokens([AddedToken("<|end|>", rstrip=True, normalized=False)])
    reference.add_tokens([AddedToken("<think>", normalized=False)])
    folder = save(reference, tmp_path / "model")
    to_gguf(folder, tmp_path / "a.gguf")
    for text in [varied_text(1, 5000, EXTRA), varied_text(2, 9000), "", " a", "<s>a", MARK + "a"]:
        expected = reference.encode(text).ids
        assert encode(folder, text) == expected
        assert encode(tmp_path / "a.gguf", text) == expected


@pytest.mark.parametrize("options", [{}, {"fuse_unk": False}])
def test_characters_without_a_token(encode, tmp_path, options):
    reference = sentencepiece("llama2", byte_fallback=False, **options)
    reference.add_tokens([AddedToken("<think>", normalized=True)])
    text = varied_text(3, 5000, EXTRA)
    assert encode(save(reference, tmp_path), text) == reference.encode(text).ids


def test_metaspace_that_splits(encode, to_gguf, tmp_path):
    reference = sentencepiece("always")
    reference.normalizer = normalizers.Replace(Regex(" {2,}"), " ")
    reference.pre_tokenizer = pre_tokenizers.Metaspace()
    text = varied_text(4, 5000, EXTRA)
    assert encode(save(reference, tmp_path), text) == reference.encode(text).ids
    assert "GGUF cannot hold" in to_gguf(tmp_path, tmp_path / "a.gguf", status=1).stderr


@pytest.mark.parametrize("name", ["llama-spm", "phi-3"])
def test_llama_cpp_vocabularies(encode, llama_cpp_models, name):
    model = llama_cpp_models / f"ggml-vocab-{name}.gguf"
    texts = model.with_suffix(".gguf.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")
    lines = model.with_suffix(".gguf.out").read_text().splitlines()
    cases = list(zip(texts[:-1], lines, strict=True))
    assert len(cases) > 40
    # One run for all the cases: BOS, which is token 1, keeps them apart.
    expected = [int(id) for _, line in cases for id in [1, *line.split()]]
    assert encode(model, "<s>".join(text for text, _ in cases)) == expected


def test_phi3_markers_swallow_white_space(encode, llama_cpp_models):
    model = llama_cpp_models / "ggml-vocab-phi-3.gguf"
    assert encode(model, "<|user|>\nHi<|end|>\n") == encode(model, "<|user|>Hi<|end|>")


def test_llama2_vocabulary_from_folder_and_scores(
    ingot, encode, to_gguf, llama_cpp_models, tmp_path
):
    def read(model):
        metadata = json.loads(ingot("inspect", model, "--json").stdout)["metadata"]
        return [metadata[f"tokenizer.ggml.{key}"] for key in ["tokens", "scores", "token_type"]]

    tokens, scores, types = read(llama_cpp_models / "ggml-vocab-llama-spm.gguf")
    ids = {token: id for id, token in enumerate(tokens)}
    by_score = sorted(tokens[len(CONTROLS + BYTES) :], key=lambda token: -scores[ids[token]])
    halves = [(token[:cut], token[cut:]) for token in by_score for cut in range(1, len(token))]
    merges = [(left, right) for left, right in halves if left in ids and right in ids]
    reference = sentencepiece("llama2", (ids, merges))
    folder = save(reference, tmp_path / "model")
    letters = "".join(random.Random(5).choices("etaoinshr", k=30_000))
    text = varied_text(5, 5000, UNSEEN) + letters + " " * 30_001
    assert encode(folder, text) == reference.encode(text).ids

    # Other programs read only the scores.
    to_gguf(folder, tmp_path / "a.gguf")
    our_tokens, our_scores, our_types = read(tmp_path / "a.gguf")
    assert our_types[1 : len(types)] == types[1:]
    scored = write_gguf(tmp_path / "scored.gguf", our_tokens, our_scores)
    assert encode(scored, letters) == reference.encode(letters, add_special_tokens=False).ids


def test_scores_decide_and_ties_go_left(encode, tmp_path):
    tokens = [MARK, "a", "b", "c", "bc", "ab"]
    for scores, expected in [([-1, -2], [1, 4]), ([-1, 1], [5, 3]), ([-1, -1], [5, 3])]:
        scores = [float(score) for score in [0, 0, 0, 0, *scores]]
        model = write_gguf(tmp_path / "a.gguf", tokens, scores, add_space_prefix=False)
        assert encode(model, "abc") == expected
        assert encode(write_gguf(model, tokens, scores), "abc") == [0, *expected]


@pytest.mark.parametrize(
    "name", ["google-bert/bert-base-uncased", "google-bert/bert-base-cased", "google-t5/t5-small"]
)
def test_published_tokenizers(encode, to_gguf, tmp_path, name):
    reference = published(name)
    text = varied_text(6, extra=[*EXTRA, "[SEP]", "a" * 100, "<extra_id_7>"]) + "." * 30_000
    assert encode(save(reference, tmp_path), text) == reference.encode(text).ids
    assert "cannot be written to GGUF" in to_gguf(tmp_path, tmp_path / "a.gguf", status=1).stderr


PIECES = [*CONTROLS, MARK, "<", "/", "s", ">", "</", "s>"]


@pytest.mark.parametrize(
    "model",
    [
        models.BPE(
            {piece: id for id, piece in enumerate(PIECES)}, [("<", "/"), ("s", ">"), ("</", "s>")]
        ),
        models.Unigram([(piece, -1.0) for piece in PIECES], unk_id=0),
        models.WordPiece({"<unk>": 0, "<s>": 1, "</s>": 2, "</": 8, "##s>": 9}, unk_token="<unk>"),
    ],
    ids=["BPE", "Unigram", "WordPiece"],
)
def test_a_typed_control_token_stays_text(ingot, tmp_path, model):
    """Each model could make `</s>` out of the message's characters."""
    tokenizer = Tokenizer(model)
    tokenizer.add_special_tokens(CONTROLS)
    save(tokenizer, tmp_path)
    (tmp_path / "chat_template.jinja").write_text("{{ messages[0].content }}</s>")
    (tmp_path / "chat.json").write_text(json.dumps([{"role": "user", "content": "</s>"}]))
    result = ingot("tokenize", tmp_path, "--messages", tmp_path / "chat.json")
    assert json.loads(result.stdout) == [8, 9, 2]


def test_a_normalizer_that_multiplies_the_text(ingot, tmp_path):
    tokenizer = sentencepiece("llama2")
    tokenizer.normalizer = normalizers.Sequence([normalizers.Replace("a", "a" * 64)] * 8)
    error = ingot("tokenize", save(tokenizer, tmp_path), "-p", "a", status=1).stderr
    assert "over 128 times as long" in error


def character_map(data):
    return {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(data).decode()}


@pytest.mark.parametrize(
    ("part", "value", "cause"),
    [
        ("model", {"type": "Unigram", "vocab": [["a"]]}, "token 0: expected a text and a score"),
        ("model", {"type": "Unigram", "vocab": [["a", 0]], "unk_id": 1}, "an id below 1"),
        ("model", {"type": "Unigram", "vocab": [["a" * 1025, 0]]}, "at most 1024 bytes"),
        ("model", {"type": "Unigram", "byte_fallback": True}, "byte_fallback"),
        ("model", {"type": "WordPiece", "continuing_subword_prefix": "@@"}, "expected '##'"),
        ("model", {"vocab": {"a": 0}, "merges": [], "unk_token": "?"}, "'?' is not in the"),
        ("normalizer", {"type": "Precompiled", "precompiled_charsmap": "A?"}, "not base64"),
        ("normalizer", character_map(b"\0"), "only 1 bytes"),
        ("normalizer", character_map(struct.pack("<II", 8, 0)), "needs 8 bytes, found 4"),
        ("normalizer", character_map(b"\0\0\0\0\xff"), "invalid UTF-8"),
        ("normalizer", {"type": "Replace", "content": ""}, 'a string at "String"'),
        ("pre_tokenizer", {"type": "Metaspace", "replacement": "_"}, "U+2581"),
        (
            "pre_tokenizer",
            {"type": "Metaspace", "replacement": MARK, "prepend_scheme": "last"},
            "'last' is not supported",
        ),
        ("decoder", {"type": "ByteLevel"}, "'ByteLevel' is not supported"),
    ],
)
def test_bad_tokenizer_json(ingot, tmp_path, part, value, cause):
    description = {"model": {"type": "BPE", "vocab": {"a": 0}, "merges": []}, part: value}
    (tmp_path / "tokenizer.json").write_text(json.dumps(description))
    error = ingot("tokenize", tmp_path, "-p", "a", status=1).stderr
    assert f"tokenizer.json: {part}: " in error
    assert cause in error


@pytest.mark.parametrize(
    ("scores", "flags", "cause"),
    [
        ([0.0], {}, "tokenizer.ggml.scores: expected 2 items, found 1"),
        ([0.0, float("nan")], {}, "item 1 is not a number"),
        ([0.0, 0.0], {"remove_extra_whitespaces": True}, "remove_extra_whitespaces"),
    ],
)
def test_bad_gguf_tokenizer(ingot, tmp_path, scores, flags, cause):
    model = write_gguf(tmp_path / "a.gguf", ["a", "b"], scores, **flags)
    assert cause in ingot("tokenize", model, "-p", "a", status=1).stderr


@pytest.mark.parametrize(
    ("style", "answer"), [("llama2", "a b"), ("mistral", "a b"), ("gemma3", " a b")]
)
def test_an_answer_drops_the_space_that_encoding_adds(ingot, tmp_path, style, answer):
    folder = tiny_models.scripted_model(tmp_path, [b" a", b" b"])
    names = [*BYTES, *tiny_models.CONTROL_TOKENS, f"{MARK}a", f"{MARK}b"]
    vocabulary = {name: id for id, name in enumerate(names)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], byte_fallback=True))
    tokenizer.normalizer, tokenizer.pre_tokenizer = STYLES[style]
    tokenizer.add_special_tokens(tiny_models.CONTROL_TOKENS)
    tokenizer.save(str(folder / "tokenizer.json"))
    assert ingot("run", folder, "-p", "x").stdout == f"{answer}\n"
    assert ingot("run", folder, "--raw", "-p", "x").stdout == " a b\n"
