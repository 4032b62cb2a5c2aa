"""`ingot inspect`, and through it the readers, against the formats' own libraries."""

import json
import pickle
import struct
from pathlib import Path

import gguf
import numpy as np
import pytest
import safetensors.numpy
import tiny_models

SAMPLES = Path(__file__).parents[1] / "data" / "formats"
Kind = gguf.GGUFValueType


@pytest.fixture
def inspect(ingot):
    return lambda path: json.loads(ingot("inspect", path, "--json").stdout)


def save(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return writer.path


def test_every_kind_of_metadata(inspect, tmp_path):
    values = {
        Kind.UINT8: 255,
        Kind.INT8: -128,
        Kind.UINT16: 65535,
        Kind.INT16: -32768,
        Kind.UINT32: 2**32 - 1,
        Kind.INT32: -(2**31),
        Kind.UINT64: 2**64 - 1,
        Kind.INT64: -(2**63),
        Kind.FLOAT32: float(np.float32(1e-5)),
        Kind.FLOAT64: 0.1 + 0.2,
        Kind.BOOL: True,
        Kind.STRING: 'a\0"é"\n',
    }
    writer = gguf.GGUFWriter(tmp_path / "a b.gguf", "toy")
    expected = {"general.architecture": "toy"}
    for kind, value in values.items():
        writer.add_key_value(kind.name, value, kind)
        writer.add_key_value(f"{kind.name}s", [value] * 9, Kind.ARRAY, sub_type=kind)
        expected |= {kind.name: value, f"{kind.name}s": [value] * 9}
    report = inspect(save(writer))
    assert report["metadata"] == expected
    assert (report["tensors"], report["bits_per_weight"]) == ([], None)


def test_every_tensor_type_is_measured_as_gguf_measures_it(inspect, ingot, tmp_path):
    writer = gguf.GGUFWriter(tmp_path / "m.gguf", "toy")
    for kind, (_, block_bytes) in gguf.GGML_QUANT_SIZES.items():
        if kind.name != "Q8_1":  # never stored; the package and ggml disagree on its size
            writer.add_tensor(kind.name, np.zeros((3, 2, block_bytes), np.uint8), raw_dtype=kind)
    path = save(writer)
    tensors = gguf.GGUFReader(path).tensors
    report = inspect(path)
    assert report["tensors"] == [
        {"name": t.name, "type": t.name, "shape": t.shape[::-1].tolist(), "bytes": t.n_bytes}
        for t in tensors
    ]
    assert report["parameters"] == sum(t.n_elements for t in tensors)
    assert report["types"]["NVFP4"]["supported"] and not report["types"]["IQ1_S"]["supported"]
    assert "(not supported)" in ingot("inspect", path).stdout


def test_version_2(inspect, tmp_path):
    data = (SAMPLES / "sample.gguf").read_bytes()
    (tmp_path / "old.gguf").write_bytes(data[:4] + struct.pack("<I", 2) + data[8:])
    assert inspect(tmp_path / "old.gguf")["tensors"] == inspect(SAMPLES / "sample.gguf")["tensors"]


def test_a_real_vocabulary(inspect, llama_cpp_models):
    metadata = inspect(llama_cpp_models / "ggml-vocab-llama-bpe.gguf")["metadata"]
    tokens = metadata["tokenizer.ggml.tokens"]
    assert len(tokens) == 128256
    assert tokens[metadata["tokenizer.ggml.bos_token_id"]] == "<|begin_of_text|>"


def test_a_sharded_folder(inspect, ingot, tmp_path):
    shards = {
        "1.safetensors": {"a": np.zeros((2, 3, 4), np.float16), "empty": np.zeros((0, 3), bool)},
        "2.safetensors": {"scalar": np.zeros((), np.float64)},
    }
    for name, tensors in shards.items():
        safetensors.numpy.save_file(tensors, tmp_path / name)
    index = {"weight_map": {tensor: name for name in shards for tensor in shards[name]}}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    config = {"model_type": "toy", "rope": {"factors": [1, 2.5], "kind": None}, "tied": False}
    (tmp_path / "config.json").write_text(json.dumps(config))

    report = inspect(tmp_path)
    assert (report["architecture"], report["metadata"]) == ("toy", config)
    assert {t["name"]: (t["type"], t["shape"], t["bytes"]) for t in report["tensors"]} == {
        "a": ("F16", [2, 3, 4], 48),
        "empty": ("BOOL", [0, 3], 0),
        "scalar": ("F64", [], 8),
    }
    text = ingot("inspect", tmp_path).stdout
    assert "Bits a weight:  17.92" in text and '{"factors": [1, 2.5], "kind": null}' in text
    (tmp_path / "2.safetensors").unlink()
    assert "2.safetensors: cannot open" in ingot("inspect", tmp_path, status=1).stderr


def test_a_file_cannot_steer_the_terminal(inspect, ingot, tmp_path):
    writer = gguf.GGUFWriter(tmp_path / "m.gguf", "\x1b[2J")
    writer.add_key_value("key\x9b", b"\xff\r", Kind.STRING)
    writer.add_tensor("name\x07", np.zeros(1, np.float32))
    path = save(writer)
    text = ingot("inspect", path).stdout
    assert text.replace("\n", "").isprintable() and r"\x1b[2J" in text and r'"\xff\r"' in text
    assert inspect(path)["metadata"]["key\x9b"] == "\ufffd\r"
    path.write_bytes(path.read_bytes().replace(b"name\x07\x01", b"name\x07\x09"))
    assert r"tensor 'name\x07': rank 9" in ingot("inspect", path, status=1).stderr


def test_tensors_cannot_claim_the_same_bytes(ingot, tmp_path):
    size = 1024
    tensor = {"dtype": "I8", "shape": [size], "data_offsets": [0, size]}
    header = json.dumps({"a": tensor, "b": tensor}).encode()
    descriptions = b"".join(
        struct.pack("<QcIQIQ", 1, name, 1, size, gguf.GGMLQuantizationType.I8, 0)
        for name in (b"a", b"b")
    )
    headers = {
        "m.safetensors": struct.pack("<Q", len(header)) + header,
        "m.gguf": (b"GGUF" + struct.pack("<IQQ", 3, 2, 0) + descriptions).ljust(96, b"\0"),
    }
    for name, start in headers.items():
        (tmp_path / name).write_bytes(start + bytes(size))
        assert "tensors overlap" in ingot("inspect", tmp_path / name, status=1).stderr


@pytest.mark.parametrize("name", ["m.gguf", "m.safetensors"])
def test_a_truncated_download_states_both_sizes(ingot, tmp_path, name):
    path = tmp_path / name
    tensors = {f"t{i}": np.zeros(1024, np.float32) for i in range(4)}
    if name == "m.gguf":
        writer = gguf.GGUFWriter(path, "toy")
        for item in tensors.items():
            writer.add_tensor(*item)
        save(writer)
    else:
        safetensors.numpy.save_file(tensors, path)
    whole = path.read_bytes()
    for size in (len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:size])
        error = ingot("inspect", path, status=1).stderr
        assert error.startswith(f"ingot: {path}: the file is truncated")
        assert f"{len(whole)} bytes, has {size}" in error


@pytest.mark.parametrize("name", ["m.gguf", "m.safetensors"])
@pytest.mark.parametrize(
    ("data", "called"),
    [
        (b"\xef\xbb\xbf\r\n<!DOCTYPE html><title>Sign in</title>", "an HTML page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer"),
        (b"", "an empty file"),
        (b'{"error": "not found"}', "JSON"),
        (b"PK\x03\x04" + bytes(26), "a zip archive"),
        (pickle.dumps({}, protocol=2), "a Python pickle"),
        (b"GGUF" + struct.pack(">IQQ", 3, 0, 0), "big-endian"),
        (b"GGUF" + struct.pack("<IQQ", 1, 0, 0), "GGUF version 1"),
        (b"GGUF" + struct.pack("<IQQ", 3, 2**60, 0), "exceed the limits"),
        (b"\x01\x02", "2 bytes that start with 01 02"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_download_is_called_what_it_is(ingot, tmp_path, name, data, called):
    (tmp_path / name).write_bytes(data)
    result = ingot("inspect", tmp_path / name, status=1)
    assert name in result.stderr and called in result.stderr and not result.stdout


def test_a_context_too_large_for_any_machine_is_shortened(ingot, tmp_path):
    sizes = {"max_position_embeddings": 2**24, "num_attention_heads": 16, "head_dim": 256}
    folder = tiny_models.random_model(
        tmp_path, num_key_value_heads=16, num_hidden_layers=8, **sizes
    )
    report = json.loads(ingot("inspect", folder, "--json").stdout)
    memory = report["memory"]
    assert memory["weight_bytes"] == 4 * report["parameters"]
    assert memory["token_bytes"] == 8 * 2 * 16 * 256 * 2
    assert 4096 <= memory["default_context"] < 2**24
    assert f"{memory['default_context']} tokens by default here" in ingot("inspect", folder).stdout
    result = ingot("run", folder, "-p", "a", "-n", 1, "--temp", 0)
    assert f"the context is {memory['default_context']} tokens" in result.stderr
