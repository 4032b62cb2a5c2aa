"""GGUF files that hold only a vocabulary, and the same tokenizers in the `tokenizers` library."""

import json
import subprocess

import gguf
from tokenizer_samples import RULES, SENTENCEPIECE_STYLES, byte_level
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)


def read(program, path):
    """The keys under `tokenizer.ggml.`; the `gguf` package takes seconds over a vocabulary."""
    metadata = json.loads(subprocess.check_output([program, "inspect", path, "--json"]))["metadata"]
    return {key.removeprefix("tokenizer.ggml."): value for key, value in metadata.items()}


def write(path, **keys):
    """A file of keys under `tokenizer.ggml.`, without those that are None."""
    writer = gguf.GGUFWriter(path, "llama")
    for key, value in keys.items():
        if value is not None:
            writer.add_key_value(f"tokenizer.ggml.{key}", value, gguf.GGUFValueType.get_type(value))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return path


def expected_ids(path):
    """Pairs of a text and its ids, from the files beside a vocabulary."""
    separator = "\n__ggml_vocab_test__\n"
    texts = path.with_suffix(".gguf.inp").read_bytes().decode().removesuffix(separator)
    lines = path.with_suffix(".gguf.out").read_text().splitlines()
    ids = [[int(id) for id in line.split()] for line in lines]
    return list(zip(texts.split(separator), ids, strict=True))


def merges_by_score(vocabulary):
    scores = dict(zip(vocabulary["tokens"], vocabulary["scores"], strict=True))
    types = zip(vocabulary["tokens"], vocabulary["token_type"], strict=True)
    merged = sorted((token for token, type in types if type == NORMAL), key=lambda t: -scores[t])
    halves = [(token[:cut], token[cut:]) for token in merged for cut in range(1, len(token))]
    return [(left, right) for left, right in halves if left in scores and right in scores]


def _falcon():
    """Ingot reads no steps after ByteLevel, so this rule is for GGUF files only."""
    triples = pre_tokenizers.Split(Regex("[0-9][0-9][0-9]"), "isolated")
    steps = [pre_tokenizers.Punctuation("contiguous"), byte_level(use_regex=True)]
    return {"pre_tokenizer": pre_tokenizers.Sequence([*steps, pre_tokenizers.Digits(), triples])}


def _byte_level(ids, merges, name):
    rule = _falcon() if name == "falcon" else RULES[name]
    tokenizer = Tokenizer(models.BPE(ids, merges, ignore_merges=rule.get("ignore_merges", False)))
    tokenizer.pre_tokenizer = rule.get("pre_tokenizer") or byte_level(use_regex=True)
    if rule.get("nfc"):
        tokenizer.normalizer = normalizers.NFC()
    return tokenizer


def rebuild(vocabulary):
    tokens = vocabulary["tokens"]
    ids = {token: id for id, token in enumerate(tokens)}
    if "merges" in vocabulary:
        merges = [tuple(merge.split(" ")) for merge in vocabulary["merges"]]
    else:
        merges = merges_by_score(vocabulary)
    if vocabulary["model"] == "gpt2":
        tokenizer = _byte_level(ids, merges, vocabulary["pre"])
    else:
        tokenizer = Tokenizer(models.BPE(ids, merges, byte_fallback=True))
        style = "llama2" if vocabulary["model"] == "llama" else "gemma3"
        tokenizer.normalizer, tokenizer.pre_tokenizer = SENTENCEPIECE_STYLES[style]

    types = zip(tokens, vocabulary["token_type"], strict=True)
    tokenizer.add_tokens(
        [
            AddedToken(token, special=type != USER_DEFINED, normalized=False)
            for token, type in types
            if type in (UNKNOWN, CONTROL, USER_DEFINED)
        ]
    )
    if vocabulary.get("add_bos_token", vocabulary.get("pre") == "llama-bpe"):
        bos = vocabulary["bos_token_id"]
        tokenizer.post_processor = processors.TemplateProcessing(
            [tokens[bos], "$A"], special_tokens=[(tokens[bos], bos)]
        )
    return tokenizer
