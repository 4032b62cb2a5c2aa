"""Writing GGUF files of seeded noise. Speed does not depend on the weights' values."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from shapes import Shape

# Small pieces keep this process small. Linux counts its peak memory towards its children's.
LARGEST_INPUT = 64
PIECE_ITEMS = 1 << 16
DEVIATION = 0.02


@dataclass(frozen=True)
class Contents:
    name: str
    dims: tuple[int, ...]
    type: gguf.GGMLQuantizationType
    pieces: Iterator[bytes]

    @property
    def size(self) -> int:
        block_weights, block_bytes = gguf.GGML_QUANT_SIZES[self.type]
        return int(math.prod(self.dims) // block_weights * block_bytes)


def describe_tokenizer(writer: gguf.GGUFWriter, size: int) -> None:
    """SentencePiece's layout, with a made-up word for each token after the bytes."""
    kinds = gguf.TokenType
    tokens = {"<unk>": kinds.UNKNOWN, "<s>": kinds.CONTROL, "</s>": kinds.CONTROL}
    tokens |= {f"<0x{byte:02X}>": kinds.BYTE for byte in range(256)}
    tokens |= {f"\u2581w{index}": kinds.NORMAL for index in range(len(tokens), size)}
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(tokens))
    writer.add_token_types(list(tokens.values()))
    writer.add_token_scores([0.0] * size)
    writer.add_unk_token_id(0)
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)


def describe(writer: gguf.GGUFWriter, shape: Shape) -> None:
    writer.add_block_count(shape.layers)
    writer.add_context_length(32768)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.ffn_width * (shape.experts_used or 1))
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.kv_heads)
    writer.add_key_length(shape.head_size)
    writer.add_value_length(shape.head_size)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(shape.vocabulary)
    if shape.has_tokenizer:
        describe_tokenizer(writer, shape.vocabulary)
    else:
        writer.add_tokenizer_model("no_vocab")
    if shape.experts:
        writer.add_expert_count(shape.experts)
        writer.add_expert_used_count(shape.experts_used)
        writer.add_expert_feed_forward_length(shape.ffn_width)


def write_file(shape: Shape, tensors: list[Contents], path: Path) -> None:
    writer = gguf.GGUFWriter(path, shape.architecture)
    describe(writer, shape)
    for tensor in tensors:
        # Any dtype but uint8 has the dimensions taken as they are; `raw_dtype` is what is stored.
        writer.add_tensor_info(
            tensor.name, tensor.dims, np.dtype(np.float32), tensor.size, raw_dtype=tensor.type
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    with path.open("ab") as file:
        for tensor in tensors:
            writer.write_padding(file, file.tell())
            file.writelines(tensor.pieces)
        writer.write_padding(file, file.tell())


def piece_sizes(items: int) -> Iterator[int]:
    for first in range(0, items, PIECE_ITEMS):
        yield min(PIECE_ITEMS, items - first)


def normal_pieces(random: np.random.Generator, count: int, dtype: type) -> Iterator[bytes]:
    for size in piece_sizes(count):
        yield (random.standard_normal(size, np.float32) * DEVIATION).astype(dtype).tobytes()


def write_f16(shape: Shape, path: Path) -> None:
    """Norms and the experts' router are F32, as in a converted model."""
    random = np.random.default_rng(0)
    types = gguf.GGMLQuantizationType
    tensors = []
    for name, dims in shape.tensors():
        count = math.prod(dims)
        if len(dims) == 1:
            weight_type, pieces = types.F32, iter([np.ones(count, np.float32).tobytes()])
        elif "ffn_gate_inp" in name:
            weight_type, pieces = types.F32, normal_pieces(random, count, np.float32)
        else:
            weight_type, pieces = types.F16, normal_pieces(random, count, np.float16)
        tensors.append(Contents(name, dims, weight_type, pieces))
    write_file(shape, tensors, path)


def write_with_input_scales(shape: Shape, source: Path, path: Path) -> None:
    """Copies an NVFP4 model, with made-up static scales where calibrating would add them."""
    tensors = []
    for stored in gguf.GGUFReader(source).tensors:
        dims = tuple(int(size) for size in reversed(stored.shape))
        tensors.append(Contents(stored.name, dims, stored.tensor_type, iter([stored.data.data])))
        if stored.name.startswith("blk.") and stored.name.endswith(".scale"):
            scales = np.full(dims, LARGEST_INPUT / (6 * 448), np.float32).tobytes()
            name = stored.name.replace(".scale", ".input_scale")
            tensors.append(Contents(name, dims, stored.tensor_type, iter([scales])))
    write_file(shape, tensors, path)


def drawn_pieces(
    random: np.random.Generator, source: gguf.ReaderTensor, count: int
) -> Iterator[bytes]:
    block_weights, block_bytes = gguf.GGML_QUANT_SIZES[source.tensor_type]
    blocks = np.frombuffer(source.data.tobytes(), np.uint8).reshape(-1, block_bytes)
    for size in piece_sizes(count // block_weights):
        yield blocks[random.integers(len(blocks), size=size)].tobytes()


def write_widened(shape: Shape, narrow: Path, path: Path) -> None:
    """Draws each tensor's blocks from its namesake in a quantized `shape.narrowed()`.

    The types and the spread of the block scales are then the quantizer's own.
    """
    random = np.random.default_rng(0)
    wide_dims = dict(shape.tensors())
    tensors = []
    for source in gguf.GGUFReader(narrow).tensors:
        dims = wide_dims.get(source.name, (1,))  # NVFP4 adds a scale for each matrix
        pieces = drawn_pieces(random, source, math.prod(dims))
        tensors.append(Contents(source.name, dims, source.tensor_type, pieces))
    write_file(shape, tensors, path)
