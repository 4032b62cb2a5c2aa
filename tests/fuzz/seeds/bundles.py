"""Several files as one input, as files.c reads it. Filler takes the place of weights."""

import struct

import gguf


def part(name, data, weight_bytes=0):
    data = data.encode() if isinstance(data, str) else data
    return f"\n@@ {name} +{weight_bytes}\n".encode() + data


def file_part(path):
    data = path.read_bytes()
    if path.suffix == ".safetensors":
        end = 8 + struct.unpack_from("<Q", data)[0]
        return part(path.name, data[8:end], len(data) - end)
    if path.suffix == ".gguf":
        end = min(gguf.GGUFReader(path).data_offset, len(data))
        return part(path.name, data[:end], len(data) - end)
    return part(path.name, b" ".join(data.split()) if path.name == "config.json" else data)


def bundle(folder):
    return b"".join(file_part(path) for path in sorted(folder.iterdir()))
