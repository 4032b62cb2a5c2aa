"""`ingot tokenize` on text, against the `tokenizers` library and llama.cpp's expected ids."""

import itertools
import json
import random
import unicodedata

import gguf
import pytest
import transformers
from tokenizer_samples import EMOJI, RULES, byte_level, save, small_tokenizer, split_by, varied_text
from tokenizers import AddedToken, Regex, Tokenizer, models, pre_tokenizers, processors


def test_demo_model(encode, to_gguf, demo_folder, tmp_path):
    reference = Tokenizer.from_file(str(demo_folder / "tokenizer.json"))
    text = varied_text(1, extra=["<|im_end|>", "<|im_", "<reponame>"])
    to_gguf(demo_folder, tmp_path / "demo.gguf")
    assert encode(demo_folder, text) == reference.encode(text).ids
    assert encode(tmp_path / "demo.gguf", text) == reference.encode(text).ids
    assert encode(demo_folder, "") == []


@pytest.mark.parametrize("name", RULES)
def test_named_rules_from_folder_and_gguf(encode, to_gguf, tmp_path, name):
    reference = small_tokenizer(**RULES[name])
    reference.add_special_tokens(["<s>", "</s>"])
    reference.add_tokens(["<think>"])
    ends = [(token, reference.token_to_id(token)) for token in ["<s>", "</s>"]]
    template = processors.TemplateProcessing("<s> $A </s>", special_tokens=ends)
    reference.post_processor = processors.Sequence([processors.ByteLevel(), template])
    folder = save(reference, tmp_path / "a model")
    to_gguf(folder, tmp_path / "a.gguf")

    text = varied_text(2, extra=["</s>", "<think>"])
    expected = reference.encode(text).ids
    assert encode(folder, text) == expected
    assert encode(tmp_path / "a.gguf", text) == expected
    assert gguf.GGUFReader(tmp_path / "a.gguf").fields["tokenizer.ggml.pre"].contents() == name


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize(
    "behavior", ["isolated", "removed", "merged_with_previous", "merged_with_next", "contiguous"]
)
def test_split_behaviors(encode, tmp_path, behavior, invert):
    text = varied_text(3, 3000)
    for pattern in [".", Regex(r"\s"), Regex(r"\d*"), Regex(r"(?=\p{Lu})"), Regex(r"^\S|a$")]:
        reference = small_tokenizer(split_by(pattern, behavior, invert))
        assert encode(save(reference, tmp_path), text) == reference.encode(text).ids


@pytest.mark.parametrize("use_regex", [False, True])
def test_prefix_space_and_digit_runs(encode, tmp_path, use_regex):
    steps = [pre_tokenizers.Digits(False), byte_level(use_regex, add_prefix_space=True)]
    reference = small_tokenizer(pre_tokenizers.Sequence(steps))
    reference.add_special_tokens(["<s>"])
    text = varied_text(4, extra=["<s>"])
    assert encode(save(reference, tmp_path), text) == reference.encode(text).ids


def test_added_token_options(encode, tmp_path):
    tokens = [
        AddedToken("<L>", lstrip=True, special=True, normalized=False),
        AddedToken("<R>", rstrip=True, special=True, normalized=False),
        AddedToken("<B>", lstrip=True, rstrip=True),
        AddedToken("<B><B>"),
        AddedToken("word", single_word=True),
        AddedToken("cafe\u0301", normalized=True),
        AddedToken("ole\u0301", normalized=False),
    ]
    reference = small_tokenizer(nfc=True)
    reference.add_tokens(tokens)
    text = varied_text(5, extra=[*(token.content for token in tokens), "café", "olé"] * 3)
    assert encode(save(reference, tmp_path), text) == reference.encode(text).ids


@pytest.mark.parametrize("name", ["smollm", "qwen2", "gpt-4o"])
def test_long_runs(encode, tmp_path, name):
    reference = small_tokenizer(**RULES[name])
    text = "x".join(run * 30_000 for run in [" ", "A", "ab", "\n", "7", "\u0307\u0323"])
    assert encode(save(reference, tmp_path), text) == reference.encode(text).ids


def test_long_words_with_a_real_vocabulary(encode, demo_folder):
    """It has long tokens of spaces and dashes, and no token for the byte 0x04."""
    reference = Tokenizer.from_file(str(demo_folder / "tokenizer.json"))
    rng = random.Random(7)
    alphabets = [" ", "-", "\x04", "etaoinshr", "ab", "-=*\x04", "\n    "]
    text = "7".join("".join(rng.choices(alphabet, k=30_001)) for alphabet in alphabets)
    assert encode(demo_folder, text) == reference.encode(text).ids


def test_the_end_of_a_long_word_can_decide_its_start(encode, tmp_path):
    """No pair repeats, and later pairs merge first: the word's parity decides every token."""
    letters = [chr(code) for code in range(ord("!"), ord("~") + 1)]
    word = "".join(a + "".join(a + b for b in letters[i + 1 :]) for i, a in enumerate(letters))
    merges = list(itertools.pairwise(word))[::-1]
    tokens = letters + [a + b for a, b in merges]
    reference = Tokenizer(models.BPE({token: id for id, token in enumerate(tokens)}, merges))
    reference.pre_tokenizer = byte_level()
    save(reference, tmp_path)
    assert reference.encode(word).ids[0] != reference.encode(word[:-1]).ids[0]
    for text in [word, word[:-1]]:
        assert encode(tmp_path, text) == reference.encode(text).ids


@pytest.mark.parametrize(
    "name", ["gpt-2", "llama-bpe", "qwen2", "qwen35", "starcoder", "refact", "command-r", "mpt"]
)
def test_llama_cpp_vocabularies(encode, llama_cpp_models, name):
    model = llama_cpp_models / f"ggml-vocab-{name}.gguf"
    texts = model.with_suffix(".gguf.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")
    lines = model.with_suffix(".gguf.out").read_text().splitlines()
    # One run for all the cases: the model's own control token keeps them apart.
    separator = {"llama-bpe": "<|eot_id|>", "command-r": "<PAD>"}.get(name, "<|endoftext|>")
    *bos, separator_id = encode(model, separator)
    cases = list(zip(texts[:-1], lines, strict=True))
    if name == "qwen35":  # its file has llama.cpp's own ids, which lack the model's NFC
        cases = [(text, line) for text, line in cases if unicodedata.is_normalized("NFC", text)]
    assert len(cases) > 40
    expected = [int(id) for _, line in cases for id in [*line.split(), separator_id]]
    assert encode(model, "".join(text + separator for text, _ in cases)) == bos + expected


@pytest.mark.parametrize(("name", "model"), [("qwen2", "Qwen2"), ("qwen35", "Qwen3_5")])
def test_rules_are_those_of_transformers(name, model):
    theirs = json.loads(getattr(transformers, f"{model}Tokenizer")().backend_tokenizer.to_str())
    ours = json.loads(small_tokenizer(**RULES[name]).to_str())
    assert ours["normalizer"] == theirs["normalizer"]
    assert ours["pre_tokenizer"]["pretokenizers"][0] == theirs["pre_tokenizer"]["pretokenizers"][0]


@pytest.mark.parametrize(
    ("name", "digits"),
    [("llama-bpe", ["908", "17", "+", "425", "6"]), ("qwen2", list("90817+4256"))],
)
def test_whitespace_digits_and_emoji(ingot, encode, llama_cpp_models, name, digits):
    model = llama_cpp_models / f"ggml-vocab-{name}.gguf"
    metadata = json.loads(ingot("inspect", model, "--json").stdout)["metadata"]
    tokens = metadata["tokenizer.ggml.tokens"]
    reference = small_tokenizer(**RULES[name])
    reference.model = models.BPE(
        {token: id for id, token in enumerate(tokens)},
        [tuple(merge.split(" ")) for merge in metadata["tokenizer.ggml.merges"]],
        ignore_merges=reference.model.ignore_merges,
    )
    bos = encode(model, "")
    assert [tokens[id] for id in bos] == (["<|begin_of_text|>"] if name == "llama-bpe" else [])

    def spell(text):
        return [tokens[id] for id in encode(model, text)[len(bos) :]]

    assert spell("one\n\ntwo") == ["one", "ĊĊ", "two"]
    assert spell("90817+4256") == digits
    assert "".join(spell(EMOJI)) == byte_level().pre_tokenize_str(EMOJI)[0][0]
    for text in ["one\r\n\r\ntwo", "if a:\n\t\tb  \n", EMOJI, varied_text(6)]:
        assert spell(text) == reference.encode(text).tokens


def test_input_files(ingot, tmp_path):
    reference = small_tokenizer()
    folder = save(reference, tmp_path)
    path = tmp_path / "some text.txt"
    path.write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    expected = reference.encode("one\r\ntwo\r\n").ids
    assert json.loads(ingot("tokenize", folder, "-f", path).stdout) == expected
    assert json.loads(ingot("tokenize", folder, "-p", "one\r\ntwo\r\n").stdout) == expected

    path.write_bytes(b"caf\xe9 au lait")
    error = ingot("tokenize", folder, "-f", path, status=1).stderr
    assert "some text.txt: invalid UTF-8 at offset 3" in error
    assert "exactly one" in ingot("tokenize", folder, status=2).stderr
    assert "exactly one" in ingot("tokenize", folder, "-p", "a", "-f", path, status=2).stderr


def split_on(pattern):
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}
    return {"type": "Sequence", "pretokenizers": [split, {"type": "ByteLevel"}]}


def bpe(**members):
    return {"type": "BPE", "vocab": {"a": 0}, "merges": [], **members}


@pytest.mark.parametrize(
    ("part", "value", "cause"),
    [
        ("model", {"type": "WordLevel"}, "'WordLevel' is not supported"),
        ("model", bpe(merges=["a b"]), "merge 0 needs 'b'"),
        ("model", bpe(merges=[["a"]]), "expected two tokens"),
        ("model", bpe(vocab={"a": 0, "b": 0}), "given to both"),
        ("model", bpe(vocab={"a": 2**40}), "expected a token id"),
        ("model", bpe(unk_token="a"), "unk_token"),
        ("normalizer", {"type": "NFKC"}, "'NFKC' is not supported"),
        ("pre_tokenizer", {"type": "UnicodeScripts"}, "'UnicodeScripts' is not supported"),
        ("pre_tokenizer", split_on("[a-z&&[^b]]"), "'&&' at offset 4"),
        ("pre_tokenizer", split_on("(a"), "missing closing parenthesis"),
        ("post_processor", {"type": "BertProcessing"}, "'BertProcessing' is not supported"),
        ("added_tokens", [{"id": 1}], "content"),
    ],
)
def test_bad_tokenizer_json(ingot, tmp_path, part, value, cause):
    description = {"model": bpe(), "pre_tokenizer": {"type": "ByteLevel"}, part: value}
    (tmp_path / "tokenizer.json").write_text(json.dumps(description))
    error = ingot("tokenize", tmp_path, "-p", "a", status=1).stderr
    assert f"tokenizer.json: {part}: " in error
    assert cause in error


@pytest.mark.parametrize(
    ("model", "rule", "cause"),
    [
        ("no_vocab", None, "has no tokenizer"),
        ("t5", None, "Unigram"),
        ("llama", None, "tokenizer.ggml.tokens"),
        ("gpt2", "newfangled", "'newfangled' is not supported"),
        ("gpt2", None, "tokenizer.ggml.pre"),
        ("gpt2", "qwen2", "tokenizer.ggml.tokens"),
    ],
)
def test_bad_gguf_tokenizer(ingot, tmp_path, model, rule, cause):
    writer = gguf.GGUFWriter(tmp_path / "m.gguf", "llama")
    writer.add_tokenizer_model(model)
    if rule:
        writer.add_tokenizer_pre(rule)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    error = ingot("tokenize", tmp_path / "m.gguf", "-p", "a", status=1).stderr
    assert "m.gguf: " in error
    assert cause in error


def test_what_gguf_cannot_describe_is_not_written(to_gguf, tmp_path):
    unnamed = small_tokenizer(split_by(Regex(r"\s+")))
    stripping = small_tokenizer()
    stripping.add_tokens([AddedToken("<mask>", lstrip=True)])
    for tokenizer, cause in [(unnamed, "no name for this splitting rule"), (stripping, "<mask>")]:
        assert cause in to_gguf(save(tokenizer, tmp_path), tmp_path / "a.gguf", status=1).stderr
        assert not (tmp_path / "a.gguf").exists()
