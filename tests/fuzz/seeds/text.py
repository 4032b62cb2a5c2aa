"""Seeds of tokenizers, templates, schemas, input lists and requests."""

import io
import json
import struct

import gguf_vocabularies
import jinja_cases
import numpy as np
import test_json_schemas
import tiny_models
from conftest import ROOT
from onnx import numpy_helper
from PIL import Image
from seeds.bundles import file_part, part
from test_tokenizer_model import bpe_model
from tokenizer_samples import MARK, RULES, SENTENCEPIECE_STYLES, byte_level
from tokenizers import (
    AddedToken,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
)

PIECES = ["<unk>", "<s>", "</s>", MARK, *"Ġthe", "th", "the", MARK + "the", "##e", "<0xE6>"]
IDS = {piece: id for id, piece in enumerate(PIECES)}
MERGES = [("t", "h"), ("th", "e"), (MARK, "the")]
SETTINGS = {
    "bos_token": "<s>",
    "eos_token": {"content": "</s>"},
    "add_bos_token": True,
    "chat_template": tiny_models.CHAT_TEMPLATE,
    "added_tokens_decoder": {"1": {"content": "<s>", "special": True}},
}


def character_map():
    """A double-array trie that maps "t" to "T"."""
    units = [0] * 256
    units[ord("t")] = ord("t") | 1 << 8 | (ord("t") ^ 1) << 10
    units[1] = 1 << 31
    return struct.pack("<I256I", 1024, *units) + b"T\0"


def library_tokenizers():
    def make(model, normalizer=None, pre_tokenizer=None, processor=None):
        tokenizer = Tokenizer(model)
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
        tokenizer.post_processor = processor
        tokenizer.add_special_tokens(PIECES[:3])
        tokenizer.add_tokens([AddedToken("eme", lstrip=True, normalized=False)])
        return tokenizer

    opening = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    for rule in RULES.values():
        splitter = rule.get("pre_tokenizer") or byte_level(use_regex=True)
        ids = {piece: id for id, piece in enumerate(PIECES[:3] + PIECES[4:10])}
        yield make(models.BPE(ids, MERGES[:2]), normalizers.NFC(), splitter, opening)
    for style in SENTENCEPIECE_STYLES.values():
        model = models.BPE(IDS, MERGES, unk_token="<unk>", byte_fallback=True, fuse_unk=True)
        tokenizer = make(model, *style, opening)
        steps = [decoders.Replace(MARK, " "), decoders.ByteFallback(), decoders.Strip(" ", 1)]
        tokenizer.decoder = decoders.Sequence(steps)
        yield tokenizer
    yield make(
        models.Unigram([(piece, -1.5) for piece in PIECES], unk_id=0),
        normalizers.Precompiled(character_map()),
        pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]),
        processors.RobertaProcessing(("</s>", 2), ("<s>", 1)),
    )
    yield make(
        models.WordPiece(IDS, unk_token="<unk>"),
        normalizers.BertNormalizer(),
        pre_tokenizers.BertPreTokenizer(),
        processors.BertProcessing(("</s>", 2), ("<s>", 1)),
    )


def tokenizers(ingot, scratch):
    rest = part("text", "The theme") + part("tokenizer_config.json", json.dumps(SETTINGS))
    for tokenizer in library_tokenizers():
        yield tokenizer.to_str().encode() + rest

    types = [2, 3, 3] + [1] * (len(PIECES) - 4) + [6]
    vocabulary = {"tokens": PIECES, "scores": [-1.0] * len(PIECES), "token_type": types}
    model = bpe_model(vocabulary)
    yield part("tokenizer.model", model.SerializeToString()) + rest
    model.trainer_spec.model_type = 1
    model.normalizer_spec.precompiled_charsmap = character_map()
    yield part("tokenizer.model", model.SerializeToString()) + rest

    merges = {"merges": ["t h", "th e"]}
    kinds = [("gpt2", merges | {"pre": "llama-bpe"}), ("gemma4", merges), ("llama", {})]
    kinds += [("bert", {}), ("t5", {})]
    for name, keys in kinds:
        keys = vocabulary | keys | {"bos_token_id": 1, "eos_token_id": 2, "unknown_token_id": 0}
        yield file_part(gguf_vocabularies.write(scratch / "model.gguf", model=name, **keys))


def templates(ingot, scratch):
    for line in (jinja_cases.EXPRESSIONS.strip() + jinja_cases.BAD_EXPRESSIONS).splitlines():
        yield ("{{ " + line + " }}").encode()
    yield from (template.encode() for template in jinja_cases.TEMPLATES)
    for path in (ROOT / ".cache" / "llama.cpp" / "models" / "templates").glob("*.jinja"):
        if path.stat().st_size < 3000:
            yield path.read_bytes()


def schemas(ingot, scratch):
    return (json.dumps(schema).encode() for schema, _ in test_json_schemas.CASES)


def input_lists(ingot, scratch):
    def written(write):
        file = io.BytesIO()
        write(file)
        return file.getvalue()

    x = np.ones((1, 3, 2, 2), np.float32)
    ids = np.array([[1, 2]])
    image = Image.new("RGB", (3, 2))
    files = {
        "x.raw": x.tobytes(),
        "x.npy": written(lambda file: np.save(file, np.asfortranarray(x[0], "f8"))),
        "x.pb": numpy_helper.from_array(x).SerializeToString(),
        "x.png": written(lambda file: image.save(file, "png")),
        "x.jpg": written(lambda file: image.save(file, "jpeg", optimize=True)),
    }
    for name, data in files.items():
        rest = part(name, data) + part("i.npy", written(lambda file: np.save(file, ids)))
        yield f"{name} i.npy\n".encode() + rest
        yield f"\ufeff#y\r\nids:='i.npy'\tx:=.\\{name}\r\n\r\n".encode() + rest


def requests(ingot, scratch):
    def post(path, body, headers=""):
        return f"POST {path}{headers}\n\n{json.dumps(body)}".encode()

    schema = test_json_schemas.record(["a"], a={"type": "string", "pattern": "^a+$"})
    tools = [{"type": "function", "function": {"name": "f", "parameters": schema}}]
    call = {"id": "1", "type": "function", "function": {"name": "f", "arguments": '{"a": "a"}'}}
    turns = [
        {"role": "system", "content": [{"type": "text", "text": "a"}]},
        {"role": "assistant", "content": None, "tool_calls": [call], "reasoning_content": "b"},
        {"role": "tool", "tool_call_id": "1", "content": "c"},
    ]
    sampling = {"temperature": 2, "top_p": 0.9, "top_k": 9, "min_p": 0.1, "seed": 1, "n": 2}
    penalties = {"presence_penalty": 1, "frequency_penalty": 1, "repeat_penalty": 1.1}
    shared = [
        sampling | penalties,
        {"stream": True, "stream_options": {"include_usage": True}, "stop": ["a", "bc"]},
        {"logit_bias": {"97": 50}, "ignore_eos": True},
        {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}},
        {"response_format": {"type": "json_object"}},
    ]
    of_chats = [
        {"logprobs": True, "top_logprobs": 2, "reasoning_effort": "low"},
        {"tools": tools, "tool_choice": "required", "parallel_tool_calls": False, "stream": True},
        {"tools": tools, "tool_choice": {"type": "function", "function": {"name": "f"}}},
        {"messages": turns, "tools": tools, "chat_template_kwargs": {"a": 1}},
    ]
    chat = {"model": "chat", "messages": [{"role": "user", "content": "a"}], "max_tokens": 4}
    for options in shared + of_chats:
        yield post("/v1/chat/completions", chat | options)
    for options in [*shared, {"echo": True, "logprobs": 2}, {"prompt": [[1, 2], [3]]}]:
        yield post("/v1/completions", {"prompt": "a", "max_tokens": 4} | options)
    yield post("/v1/embeddings", {"input": ["the", "e"], "encoding_format": "base64"})
    yield post("/v1/embeddings", {"input": [[1, 2]], "dimensions": 2, "truncate": True})
    documents = ["the", {"text": "e"}]
    yield post("/v1/rerank", {"query": "t", "documents": documents, "top_n": 1})
    yield post("/tokenize", {"prompt": "a<s>", "add_special_tokens": False})
    yield post("/tokenize", chat, "\nOrigin: http://localhost\nAuthorization: Bearer a")
    yield post("/detokenize", {"tokens": [97, 200, 256]})
    for line in ("GET /v1/models/chat", "GET /metrics", "HEAD /health", "OPTIONS /"):
        yield line.encode()
