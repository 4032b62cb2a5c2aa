"""SentencePiece-style BPE, WordPiece and Unigram, against `tokenizers` and llama.cpp's ids."""

import base64
import functools
import json
import random
import shutil
import struct
from pathlib import Path

import gguf_vocabularies
import pytest
import tiny_models
from gguf_vocabularies import CONTROL, NORMAL
from huggingface_hub import hf_hub_download
from tokenizer_samples import MARK, MARK_SPACES, SENTENCEPIECE_STYLES, save, varied_text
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

CONTROLS = ["<unk>", "<s>", "</s>"]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
UNSEEN = ["\u0130", "\u03a3", "\ufb01", "\uff21", "\ufffd", "\ue000", "\U00020000", "`", "^", "~"]
EXTRA = [*CONTROLS, *UNSEEN, MARK, "<0x41>", "<|end|>", "<think>", "##"]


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
    tokenizer.normalizer, tokenizer.pre_tokenizer = SENTENCEPIECE_STYLES[style]
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace(MARK, " "), decoders.ByteFallback(), decoders.Fuse()]
    )
    tokenizer.add_special_tokens(CONTROLS)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    return tokenizer


def published(name):
    try:
        return Path(hf_hub_download(name, "tokenizer.json"))
    except OSError as error:
        pytest.skip(f"cannot download {name}: {error}")


def write_gguf(path, tokens, scores, **flags):
    return gguf_vocabularies.write(path, model="llama", tokens=tokens, scores=scores, **flags)


@pytest.mark.parametrize("style", SENTENCEPIECE_STYLES)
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


def test_phi3_markers_swallow_white_space(encode, llama_cpp_models):
    model = llama_cpp_models / "ggml-vocab-phi-3.gguf"
    assert encode(model, "<|user|>\nHi<|end|>\n") == encode(model, "<|user|>Hi<|end|>")


def test_llama2_vocabulary_from_folder_and_scores(
    ingot, encode, to_gguf, llama_cpp_models, tmp_path
):
    original = gguf_vocabularies.read(ingot.path, llama_cpp_models / "ggml-vocab-llama-spm.gguf")
    reference = gguf_vocabularies.rebuild(original)
    folder = save(reference, tmp_path / "model")
    letters = "".join(random.Random(5).choices("etaoinshr", k=30_000))
    text = varied_text(5, 5000, UNSEEN) + letters + " " * 30_001
    assert encode(folder, text) == reference.encode(text).ids

    # Other programs read only the scores.
    to_gguf(folder, tmp_path / "a.gguf")
    ours = gguf_vocabularies.read(ingot.path, tmp_path / "a.gguf")
    assert ours["token_type"][1:] == original["token_type"][1:]
    scored = write_gguf(tmp_path / "scored.gguf", ours["tokens"], ours["scores"])
    assert encode(scored, letters) == reference.encode(letters).ids


def test_scores_decide_and_ties_go_left(encode, tmp_path):
    tokens = [MARK, "a", "b", "c", "bc", "ab"]
    for scores, expected in [([-1, -2], [1, 4]), ([-1, 1], [5, 3]), ([-1, -1], [5, 3])]:
        scores = [float(score) for score in [0, 0, 0, 0, *scores]]
        model = write_gguf(tmp_path / "a.gguf", tokens, scores, add_space_prefix=False)
        assert encode(model, "abc") == expected
        assert encode(write_gguf(model, tokens, scores), "abc") == [0, *expected]


def published_text():
    """Rows of dashes have many cuts of equal score."""
    dashes = " ".join("-" * count for count in range(80))
    return (
        varied_text(6, extra=[*EXTRA, "[SEP]", "a" * 100, "<extra_id_7>", "<mask>"])
        + dashes
        + "." * 30_000
    )


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        ("google-bert/bert-base-uncased", "WordPiece"),
        ("google-bert/bert-base-cased", "WordPiece"),
        ("google-t5/t5-small", "Unigram"),
        ("FacebookAI/roberta-base", None),
    ],
)
def test_published_tokenizers(encode, to_gguf, tmp_path, name, refusal):
    reference = Tokenizer.from_file(str(shutil.copy(published(name), tmp_path)))
    expected = reference.encode(published_text()).ids
    assert encode(tmp_path, published_text()) == expected
    result = to_gguf(tmp_path, tmp_path / "a.gguf", status=1 if refusal else 0)
    if refusal:
        assert f"a {refusal} tokenizer cannot be written to GGUF" in result.stderr
    else:
        assert encode(tmp_path / "a.gguf", published_text()) == expected


def test_bert_from_gguf(encode, llama_cpp_models, tmp_path):
    uncased = Tokenizer.from_file(str(published("google-bert/bert-base-uncased")))
    text = varied_text(7, 5000, ["[SEP]", "a" * 100])
    assert encode(llama_cpp_models / "ggml-vocab-bert-bge.gguf", text) == uncased.encode(text).ids

    # As llama.cpp's converter writes a cased model now.
    cased = Tokenizer.from_file(str(published("google-bert/bert-base-cased")))
    controls = cased.get_added_tokens_decoder()
    tokens = [cased.id_to_token(id) for id in range(cased.get_vocab_size())]
    marked = [token[2:] if token.startswith("##") else MARK + token for token in tokens]
    model = gguf_vocabularies.write(
        tmp_path / "a.gguf",
        model="bert",
        tokens=[tokens[id] if id in controls else token for id, token in enumerate(marked)],
        token_type=[CONTROL if id in controls else NORMAL for id in range(len(tokens))],
        unknown_token_id=100,
        seperator_token_id=102,
        **{"normalizer.lowercase": False},
    )
    assert encode(model, text) == cased.encode(text).ids


def test_bert_processing(encode, tmp_path):
    reference = sentencepiece("llama2")
    reference.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 1))
    assert encode(save(reference, tmp_path), "the river") == reference.encode("the river").ids


@pytest.mark.parametrize("missing", [None, "<0xF0>"])
def test_unigram_with_byte_fallback(encode, tmp_path, missing):
    rng = random.Random(8)
    pieces = [(piece, -20 * rng.random()) for piece in trained_model()[0] if piece != missing]
    reference = Tokenizer(models.Unigram(pieces, unk_id=0, byte_fallback=True))
    reference.pre_tokenizer = pre_tokenizers.Metaspace()
    reference.add_special_tokens(CONTROLS)
    text = varied_text(8, 5000, UNSEEN)
    expected = reference.encode(text)
    assert "<0xE2>" in expected.tokens and (0 in expected.ids) == bool(missing)
    assert encode(save(reference, tmp_path), text) == expected.ids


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
        ("model", {"type": "WordPiece", "continuing_subword_prefix": "@@"}, "expected '##'"),
        ("model", {"vocab": {"a": 0}, "merges": [], "unk_token": "?"}, "'?' is not in the"),
        ("normalizer", {"type": "Precompiled", "precompiled_charsmap": "A?"}, "not base64"),
        ("normalizer", character_map(b"\0"), "only 1 bytes"),
        ("normalizer", character_map(struct.pack("<II", 8, 0)), "needs 8 bytes, found 4"),
        ("normalizer", character_map(b"\0\0\0\0\xff"), "invalid UTF-8"),
        ("normalizer", character_map(bytes(4) + b"a" * 129), "at most 128 bytes to insert"),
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
    ("style", "answer"), [("llama2", "a b"), ("mistral", "a b"), ("gemma3", " a b")]
)
def test_an_answer_drops_the_space_that_encoding_adds(ingot, tmp_path, style, answer):
    folder = tiny_models.scripted_model(tmp_path, [b" a", b" b"])
    names = [*BYTES, *tiny_models.CONTROL_TOKENS, f"{MARK}a", f"{MARK}b"]
    vocabulary = {name: id for id, name in enumerate(names)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], byte_fallback=True))
    tokenizer.normalizer, tokenizer.pre_tokenizer = SENTENCEPIECE_STYLES[style]
    tokenizer.add_special_tokens(tiny_models.CONTROL_TOKENS)
    tokenizer.save(str(folder / "tokenizer.json"))
    assert ingot("run", folder, "-p", "x").stdout == f"{answer}\n"
    assert ingot("run", folder, "--raw", "-p", "x").stdout == " a b\n"
