"""The sizes of the benchmark models."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

Tensor = tuple[str, tuple[int, ...]]


@dataclass(frozen=True)
class Shape:
    name: str
    layers: int
    width: int
    ffn_width: int  # of one expert, where there are experts
    heads: int
    kv_heads: int
    head_size: int
    vocabulary: int
    tied: bool = False
    experts: int = 0
    experts_used: int = 0
    skips_f16: bool = False  # too large to be made in F16 first
    has_tokenizer: bool = False

    @property
    def architecture(self) -> str:
        return "qwen3moe" if self.experts else "llama"

    @property
    def query_width(self) -> int:
        return self.heads * self.head_size

    @property
    def kv_width(self) -> int:
        return self.kv_heads * self.head_size

    @property
    def multiply_adds(self) -> int:
        """For one token, in the layers' matmuls."""
        attention = 2 * (self.query_width + self.kv_width)
        feed_forward = 3 * self.ffn_width * (self.experts_used or 1) + self.experts
        return self.layers * self.width * (attention + feed_forward)

    def cache_bytes(self, tokens: int) -> int:
        """Keys and values in F16."""
        return 2 * 2 * self.layers * self.kv_width * tokens

    def narrowed(self) -> "Shape":
        """A small model with the same tensors, for which a quantizer picks the same types."""
        return replace(
            self,
            name=f"{self.name}-narrow",
            width=256,
            ffn_width=256,
            heads=self.heads // self.kv_heads,
            kv_heads=1,
            head_size=256,
            vocabulary=512,
            skips_f16=False,
        )

    def served(self) -> "Shape":
        """The same with a tokenizer, without which no server answers."""
        return replace(self, name=f"{self.name}-served", has_tokenizer=True)

    def layer_tensors(self) -> Iterator[Tensor]:
        yield "attn_norm", (self.width,)
        yield "attn_q", (self.query_width, self.width)
        yield "attn_k", (self.kv_width, self.width)
        yield "attn_v", (self.kv_width, self.width)
        yield "attn_output", (self.width, self.query_width)
        yield "ffn_norm", (self.width,)
        if self.experts:
            yield "attn_q_norm", (self.head_size,)
            yield "attn_k_norm", (self.head_size,)
            yield "ffn_gate_inp", (self.experts, self.width)
            yield "ffn_gate_exps", (self.experts, self.ffn_width, self.width)
            yield "ffn_up_exps", (self.experts, self.ffn_width, self.width)
            yield "ffn_down_exps", (self.experts, self.width, self.ffn_width)
        else:
            yield "ffn_gate", (self.ffn_width, self.width)
            yield "ffn_up", (self.ffn_width, self.width)
            yield "ffn_down", (self.width, self.ffn_width)

    def tensors(self) -> Iterator[Tensor]:
        yield "token_embd.weight", (self.vocabulary, self.width)
        yield "output_norm.weight", (self.width,)
        if not self.tied:
            yield "output.weight", (self.vocabulary, self.width)
        for layer in range(self.layers):
            for name, dims in self.layer_tensors():
                yield f"blk.{layer}.{name}.weight", dims


ONE_BILLION = Shape(
    "1B",
    layers=16,
    width=2048,
    ffn_width=8192,
    heads=32,
    kv_heads=8,
    head_size=64,
    vocabulary=32000,
    tied=True,
)
EIGHT_BILLION = Shape(
    "8B",
    layers=32,
    width=4096,
    ffn_width=14336,
    heads=32,
    kv_heads=8,
    head_size=128,
    vocabulary=128256,
    skips_f16=True,
)
MIXTURE = Shape(
    "MoE",
    layers=6,
    width=2048,
    ffn_width=768,
    heads=32,
    kv_heads=4,
    head_size=128,
    vocabulary=32000,
    experts=128,
    experts_used=8,
)

# Too small to say anything about speed; they try the scripts out.
TOY = Shape(
    "toy",
    layers=2,
    width=256,
    ffn_width=512,
    heads=4,
    kv_heads=2,
    head_size=64,
    vocabulary=512,
    tied=True,
)
TOY_MIXTURE = replace(TOY, name="toy-MoE", ffn_width=256, tied=False, experts=8, experts_used=2)

DENSE_SHAPES = {shape.name: shape for shape in (ONE_BILLION, EIGHT_BILLION, TOY)}
