"""`ingot tokenize` on text, against the `tokenizers` library and llama.cpp's expected ids."""

import itertools
import json
import random
import unicodedata

import gguf
import gguf_vocabularies
import pytest
import tiny_models
import transformers
from conftest import llama_cpp_program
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


def test_gguf_keeps_what_a_rule_does_not_say(encode, to_gguf, tmp_path):
    """The rule keeps its matches, the merges always run, and the markers swallow white space."""
    steps = json.loads(small_tokenizer(**RULES["gpt-4o"]).to_str())["pre_tokenizer"][
        "pretokenizers"
    ]
    pattern = Regex(steps[0]["pattern"]["Regex"])
    reference = small_tokenizer(split_by(pattern, "removed", invert=True), ignore_merges=False)
    reference.add_special_tokens([AddedToken("<L>", lstrip=True), AddedToken("<R>", rstrip=True)])
    to_gguf(save(reference, tmp_path), tmp_path / "a.gguf")
    text = varied_text(7, extra=["<L>", "<R>"])
    assert encode(tmp_path / "a.gguf", text) == reference.encode(text).ids


@pytest.mark.parametrize(("rule", "answer"), [("gpt-4o", "ab"), ("qwen35", "a")])
@pytest.mark.parametrize("stop", ["<|return|>", "<|call|>"])
def test_quantizing_keeps_the_rule_and_the_ends(ingot, tmp_path, rule, answer, stop):
    """Only beside both of gpt-oss's own ends does `<|end|>` leave the turn open."""
    markers = ["<|end|>", stop] + (["<|return|>", "<|call|>"] if rule == "gpt-4o" else [])
    markers = list(dict.fromkeys(markers))
    script = [b"a", b"<|end|>", b"b", *(marker.encode() for marker in markers[1:]), b"c"]
    folder = tiny_models.scripted_model(tmp_path / "model", script)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    like = small_tokenizer(**RULES[rule])
    tokenizer.normalizer, tokenizer.pre_tokenizer = like.normalizer, like.pre_tokenizer
    tokenizer.add_special_tokens(markers)
    save(tokenizer, folder)
    ingot("quantize", folder, tmp_path / "a.gguf", "--type", "f16")
    assert gguf_vocabularies.read(ingot.path, tmp_path / "a.gguf")["pre"] == rule
    for model in [folder, tmp_path / "a.gguf"]:
        result = ingot("run", model, "-p", "x")
        assert result.stdout == f"{answer}\n"
        decoded = 3 if rule == "gpt-4o" else 1  # after the first, up to the one that ends it
        assert f"decode: {decoded} token" in result.stderr


def test_nfc_keeps_the_last_hangul_vowel(encode, tmp_path):
    reference = small_tokenizer(nfc=True)
    text = "\uac00\u11a7\u11a7 \u1100\u1161\u11a7\u11a8 \u1100\u1161\u11a8"
    assert encode(save(reference, tmp_path), text) == reference.encode(text).ids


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


# Every vocabulary that has expected ids, and a control token of its own.
SEPARATORS = {
    **dict.fromkeys(
        ["gpt-2", "qwen2", "qwen35", "starcoder", "refact", "mpt", "falcon"], "<|endoftext|>"
    ),
    **dict.fromkeys(["deepseek-coder", "deepseek-llm"], "<\uff5cend\u2581of\u2581sentence\uff5c>"),
    **dict.fromkeys(["llama-spm", "phi-3"], "<s>"),
    "llama-bpe": "<|eot_id|>",
    "command-r": "<PAD>",
    "gemma-4": "<pad>",
    "bert-bge": "[PAD]",
}


def test_no_vocabulary_with_expected_ids_is_left_out(llama_cpp_models):
    found = {path.name for path in llama_cpp_models.glob("*.out")}
    assert found == {f"ggml-vocab-{name}.gguf.out" for name in SEPARATORS}


@pytest.mark.parametrize("name", SEPARATORS)
def test_llama_cpp_vocabularies(encode, llama_cpp_models, name):
    model = llama_cpp_models / f"ggml-vocab-{name}.gguf"
    cases = gguf_vocabularies.expected_ids(model)
    if name == "qwen35":  # its file has llama.cpp's own ids, which lack the model's NFC
        cases = [(text, ids) for text, ids in cases if unicodedata.is_normalized("NFC", text)]
    assert len(cases) > 40
    # One run for all the cases: the control token keeps them apart.
    separator = SEPARATORS[name]
    framed = encode(model, separator)
    closing = [framed.pop()] if name == "bert-bge" else []
    *opening, separator_id = framed
    expected = [id for _, ids in cases for id in [*ids, separator_id]]
    text = "".join(text + separator for text, _ in cases)
    assert encode(model, text) == opening + expected + closing


def test_falcon_splits_as_its_tokenizer_json_does(ingot, encode, llama_cpp_models):
    model = llama_cpp_models / "ggml-vocab-falcon.gguf"
    reference = gguf_vocabularies.rebuild(gguf_vocabularies.read(ingot.path, model))
    text = varied_text(8, 5000)
    assert encode(model, text) == reference.encode(text).ids


@pytest.mark.parametrize("name", ["deepseek-llm", "nomic-bert-moe"])
def test_against_llama_tokenize(encode, llama_cpp_models, tmp_path, name):
    model = llama_cpp_models / f"ggml-vocab-{name}.gguf"
    text = varied_text(9, 5000, extra=["\u304d\u3099", "\u0933\u093c", "a <mask>", "-" * 40])
    # llama.cpp's regular expressions miss U+3000 in DeepSeek's list of punctuation.
    text = text.replace("\0", "").replace("\u3000", "") + "x"
    (tmp_path / "text").write_bytes(text.encode())
    options = ["--ids", "--no-escape", "--log-disable"]
    theirs = llama_cpp_program("llama-tokenize")("-m", model, "-f", tmp_path / "text", *options)
    assert encode(model, text) == json.loads(theirs.stdout)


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
    vocabulary = gguf_vocabularies.read(ingot.path, model)
    tokens = vocabulary["tokens"]
    reference = gguf_vocabularies.rebuild(vocabulary)
    bos = encode(model, "")
    assert [tokens[id] for id in bos] == (["<|begin_of_text|>"] if name == "llama-bpe" else [])

    def spell(text):
        return [tokens[id] for id in encode(model, text)[len(bos) :]]

    assert spell("one\n\ntwo") == ["one", "ĊĊ", "two"]
    assert spell("90817+4256") == digits
    assert "".join(spell(EMOJI)) == byte_level().pre_tokenize_str(EMOJI)[0][0]
    for text in ["one\r\n\r\ntwo", "if a:\n\t\tb  \n", EMOJI, varied_text(6)]:
        assert spell(text) == reference.encode(text, add_special_tokens=False).tokens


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
        ("pre_tokenizer", split_on("(?m:.)"), "'(?m' at offset 0"),
        ("post_processor", {"type": "Reverse"}, "'Reverse' is not supported"),
        ("post_processor", {"type": "BertProcessing", "cls": ["a"]}, 'a name and an id at "cls"'),
        (
            "post_processor",
            {"type": "BertProcessing", "cls": ["a", 1]},
            "cls: expected an id below 1",
        ),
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
    ("model", "keys", "cause"),
    [
        ("no_vocab", {}, "has no tokenizer"),
        ("rwkv", {}, "'rwkv'; expected gpt2"),
        ("llama", {"tokens": None}, "tokenizer.ggml.tokens"),
        ("llama", {"token_type": [1, 7]}, "item 1: expected a token type from 0 to 6, found 7"),
        ("llama", {"scores": [0.0]}, "tokenizer.ggml.scores: expected 2 items, found 1"),
        ("llama", {"scores": [0.0, float("nan")]}, "the score of token 1 is not a number"),
        ("llama", {"precompiled_charsmap": [1]}, "expected an array of bytes"),
        ("gpt2", {"pre": "newfangled"}, "'newfangled' is not supported"),
        ("gpt2", {}, "tokenizer.ggml.pre"),
        ("gpt2", {"pre": "qwen2"}, "tokenizer.ggml.merges"),
        ("gemma4", {"merges": ["a b"]}, "merge 0 needs 'ab'"),
        ("t5", {}, "expected a token at tokenizer.ggml.unknown_token_id"),
        ("bert", {"unknown_token_id": 0, "cls_token_id": 2}, "expected an id below 2, found 2"),
    ],
)
def test_bad_gguf_tokenizer(ingot, tmp_path, model, keys, cause):
    gguf_vocabularies.write(tmp_path / "m.gguf", **{"model": model, "tokens": ["a", "b"], **keys})
    error = ingot("tokenize", tmp_path / "m.gguf", "-p", "a", status=1).stderr
    assert "m.gguf: " in error
    assert cause in error


def test_what_gguf_cannot_describe_is_not_written(to_gguf, tmp_path):
    unnamed = small_tokenizer(split_by(Regex(r"\s+")))
    whole_word = small_tokenizer()
    whole_word.add_tokens([AddedToken("<mask>", single_word=True)])
    for tokenizer, cause in [(unnamed, "no name for this splitting rule"), (whole_word, "<mask>")]:
        assert cause in to_gguf(save(tokenizer, tmp_path), tmp_path / "a.gguf", status=1).stderr
        assert not (tmp_path / "a.gguf").exists()
