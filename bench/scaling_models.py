"""Language models and tokenizers of next to no width, so that only their parts' number counts."""

import dataclasses
import itertools
import json
import math
import struct
from collections.abc import Mapping
from pathlib import Path

import gguf
import noise
import numpy as np
from shapes import Shape

NARROW = Shape("narrow", 2, 32, 32, 1, 1, 32, vocabulary=288, has_tokenizer=True)
FOLDER_NAMES = {
    "token_embd": "model.embed_tokens",
    "output_norm": "model.norm",
    "blk.": "model.layers.",
    "attn_norm": "input_layernorm",
    "ffn_norm": "post_attention_layernorm",
    "attn_output": "self_attn.o_proj",
    "output": "lm_head",
    **{f"attn_{part}": f"self_attn.{part}_proj" for part in "qkv"},
    **{f"ffn_{part}": f"mlp.{part}_proj" for part in ("gate", "up", "down")},
}
LETTERS = "abcdefgh"
TOKENIZER_KINDS = ("Byte-level BPE", "SentencePiece BPE", "Unigram", "WordPiece")
CHAT_TEMPLATE = (
    "{% for m in messages %}{{ 'a ' + m.role + ' ' + m.content | trim + ' b' }}{% endfor %}"
)


def gguf_layers(path: Path, layers: int) -> None:
    noise.write_f16(dataclasses.replace(NARROW, layers=layers), path)


def gguf_keys(path: Path, count: int) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    for i in range(count):
        writer.add_uint32(f"notes.{i}", i)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()


def write_safetensors(path: Path, header: Mapping[str, object], weights: int) -> None:
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.writelines(noise.normal_pieces(np.random.default_rng(0), weights, np.float16))


def safetensors_keys(path: Path, count: int) -> None:
    write_safetensors(path, {"__metadata__": {f"notes.{i}": str(i) for i in range(count)}}, 0)


def folder_layers(folder: Path, layers: int) -> None:
    shape = dataclasses.replace(NARROW, layers=layers)
    header, weights = {}, 0
    for name, dims in shape.tensors():
        for old, new in FOLDER_NAMES.items():
            name = name.replace(old, new)
        offsets = [2 * weights, 2 * (weights + math.prod(dims))]
        header[name] = {"dtype": "F16", "shape": dims, "data_offsets": offsets}
        weights += math.prod(dims)
    config = {
        "model_type": "llama",
        "num_hidden_layers": layers,
        "hidden_size": shape.width,
        "intermediate_size": shape.ffn_width,
        "num_attention_heads": shape.heads,
        "vocab_size": shape.vocabulary,
        "max_position_embeddings": 64,
        "rms_norm_eps": 1e-5,
    }
    tokenizer(folder, "Byte-level BPE", longest=2)
    write_safetensors(folder / "model.safetensors", header, weights)
    (folder / "config.json").write_text(json.dumps(config))


def describe_tokenizer(kind: str, words: list[str]) -> dict[str, object]:
    """`words` holds each start of each of its words."""

    def ids(tokens: list[str]) -> dict[str, int]:
        return {token: i for i, token in enumerate(tokens)}

    merges = [[word[:-1], word[-1]] for word in words if len(word) > 1]
    if kind == "Byte-level BPE":
        return {
            "model": {"type": "BPE", "vocab": ids(["\u0120", *words]), "merges": merges},
            "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True},
        }
    if kind == "SentencePiece BPE":  # the whole text is one word
        return {
            "model": {"type": "BPE", "vocab": ids(["\u2581", *words]), "merges": merges},
            "normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "\u2581"},
        }
    if kind == "Unigram":
        scores = [[word, -1.0] for word in ("<unk>", "\u2581", *words)]
        return {
            "model": {"type": "Unigram", "unk_id": 0, "vocab": scores},
            "pre_tokenizer": {"type": "Metaspace", "replacement": "\u2581"},
        }
    pieces = ids(["[UNK]", *words, *(f"##{word}" for word in words)])
    settings = {"continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    return {
        "model": {"type": "WordPiece", "unk_token": "[UNK]", "vocab": pieces, **settings},
        "normalizer": {"type": "BertNormalizer"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
    }


def tokenizer(folder: Path, kind: str, longest: int = 4) -> None:
    lengths = range(1, longest + 1)
    words = ["".join(word) for n in lengths for word in itertools.product(LETTERS, repeat=n)]
    folder.mkdir(exist_ok=True)
    (folder / "tokenizer.json").write_text(json.dumps(describe_tokenizer(kind, words)))
    (folder / "chat_template.jinja").write_text(CHAT_TEMPLATE)


def random_words(size: int) -> str:
    alphabet = np.frombuffer(f"{LETTERS} ".encode(), np.uint8)
    return np.random.default_rng(0).choice(alphabet, size).tobytes().decode()


def text(path: Path, size: int) -> None:
    path.write_text(random_words(size))


def conversation(path: Path, turns: int) -> None:
    content, roles = random_words(100), ("user", "assistant")
    path.write_text(json.dumps([{"role": roles[i % 2], "content": content} for i in range(turns)]))
