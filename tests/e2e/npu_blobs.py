"""Reading and signing NPU blobs as docs/npu-formats.md describes them, without Ingot's code."""

import ctypes
import ctypes.util
import hashlib
import re
import struct
import subprocess

SODIUM = ctypes.CDLL(ctypes.util.find_library("sodium"))
CODE = [".kernel_desc", ".kernel_relocs", ".text"]
DATA = [".cmx_layout", ".tiling_table", ".graph"]
NOTE_HEADER = 20
DIGESTS, KEY, SIGNATURE = 56, 120, 152  # in the manifest


class Blob:
    def __init__(self, path):
        listing = subprocess.check_output(["readelf", "--wide", "--sections", path], text=True)
        rows = re.findall(r"\] (\.\S+) +\S+ +\w+ (\w+) (\w+)", listing)
        self.places = {name: (int(offset, 16), int(size, 16)) for name, offset, size in rows}
        self.bytes = bytearray(path.read_bytes())

    def section(self, name):
        offset, size = self.places[name]
        return memoryview(self.bytes)[offset : offset + size]

    @property
    def manifest(self):
        return self.section(".note.ingot")[NOTE_HEADER:]

    def kernels(self):
        """By name: the offset, the size and the entry."""
        rows = struct.iter_unpack("<24s6I16x", self.section(".kernel_desc"))
        return {row[0].rstrip(b"\0").decode(): row[2:5] for row in rows}

    def digest(self, names):
        state = hashlib.blake2b(digest_size=32)
        for name in names:
            state.update(struct.pack("<Q", len(self.section(name))) + self.section(name))
        return state.digest()

    def sign(self, seed):
        """Returns the public key, in hexadecimal."""
        key, secret, signature = (ctypes.create_string_buffer(size) for size in (32, 64, 64))
        assert SODIUM.sodium_init() >= 0
        SODIUM.crypto_sign_seed_keypair(key, secret, seed)
        self.manifest[DIGESTS:SIGNATURE] = self.digest(CODE) + self.digest(DATA) + key.raw
        message = bytes(self.manifest[:SIGNATURE])
        SODIUM.crypto_sign_detached(signature, None, message, ctypes.c_uint64(SIGNATURE), secret)
        self.manifest[SIGNATURE:] = signature.raw
        return key.raw.hex()

    def save(self, path):
        path.write_bytes(self.bytes)
        return path
