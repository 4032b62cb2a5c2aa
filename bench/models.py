"""The benchmark models. Speed does not depend on the weights' values, so they are seeded noise."""

import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np


@dataclass(frozen=True)
class Shape:
    name: str
    layers: int
    width: int
    ffn_width: int
    heads: int
    kv_heads: int
    vocabulary: int

    @property
    def kv_width(self) -> int:
        return self.width // self.heads * self.kv_heads

    def cache_bytes(self, tokens: int) -> int:
        """Keys and values in F16."""
        return 2 * 2 * self.layers * self.kv_width * tokens

    def tensors(self) -> Iterator[tuple[str, tuple[int, ...]]]:
        yield "token_embd", (self.vocabulary, self.width)
        yield "output_norm", (self.width,)
        for layer in range(self.layers):
            yield f"blk.{layer}.attn_norm", (self.width,)
            yield f"blk.{layer}.attn_q", (self.width, self.width)
            yield f"blk.{layer}.attn_k", (self.kv_width, self.width)
            yield f"blk.{layer}.attn_v", (self.kv_width, self.width)
            yield f"blk.{layer}.attn_output", (self.width, self.width)
            yield f"blk.{layer}.ffn_norm", (self.width,)
            yield f"blk.{layer}.ffn_gate", (self.ffn_width, self.width)
            yield f"blk.{layer}.ffn_up", (self.ffn_width, self.width)
            yield f"blk.{layer}.ffn_down", (self.width, self.ffn_width)


SHAPES = {
    "1B": Shape(
        "1B", layers=16, width=2048, ffn_width=8192, heads=32, kv_heads=8, vocabulary=32000
    ),
    # Too small to say anything about speed; it tries the scripts out.
    "toy": Shape("toy", layers=2, width=256, ffn_width=512, heads=4, kv_heads=2, vocabulary=512),
}


def describe(writer: gguf.GGUFWriter, shape: Shape) -> None:
    writer.add_block_count(shape.layers)
    writer.add_context_length(32768)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.ffn_width)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.kv_heads)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(shape.vocabulary)
    writer.add_tokenizer_model("no_vocab")


def write_f16(shape: Shape, path: Path) -> None:
    random = np.random.default_rng(0)
    writer = gguf.GGUFWriter(path, "llama", use_temp_file=True)
    describe(writer, shape)
    for name, dims in shape.tensors():
        if len(dims) == 1:
            writer.add_tensor(f"{name}.weight", np.ones(dims, np.float32))
        else:
            noise = random.standard_normal(dims, np.float32) * 0.02
            writer.add_tensor(f"{name}.weight", noise.astype(np.float16))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@dataclass(frozen=True)
class ModelStore:
    """Makes each file once. All are quantized from F16, so scales spread as in a real model."""

    folder: Path
    ingot: Path
    llama_quantize: Path | None

    def get(self, shape: Shape, weight_type: str) -> Path:
        path = self.folder / f"{shape.name}-{weight_type}.gguf"
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".partial")
            self.make(shape, weight_type, partial)
            partial.rename(path)
        return path

    def make(self, shape: Shape, weight_type: str, path: Path) -> None:
        if weight_type == "F16":
            write_f16(shape, path)
            return
        source = self.get(shape, "F16")
        command: list[str | Path]
        if weight_type == "NVFP4":
            command = [self.ingot, "quantize", source, path, "--type", "nvfp4"]
        elif self.llama_quantize:
            command = [self.llama_quantize, source, path, weight_type]
        else:
            raise SystemExit(f"a model in {weight_type} needs llama-quantize: pass --llama-cpp")
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode != 0:
            raise SystemExit(f"{command[0]} failed:\n{result.stderr[-2000:]}")
