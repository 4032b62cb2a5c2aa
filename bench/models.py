"""The benchmark models' files."""

import sys
from dataclasses import dataclass
from pathlib import Path

import gguf
from noise import write_f16, write_widened, write_with_input_scales
from processes import BenchError, run
from shapes import Shape

SCALED_NVFP4 = "NVFP4-input-scales"


@dataclass(frozen=True)
class ModelStore:
    """Makes each file once. All come from F16, so scales spread as in a real model."""

    folder: Path
    ingot: Path
    llama_quantize: Path | None

    def get(self, shape: Shape, weight_type: str) -> Path:
        path = self.folder / f"{shape.name}-{weight_type}.gguf"
        if not path.exists():
            print(f"making {path}", file=sys.stderr)
            self.folder.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".partial")
            self.make(shape, weight_type, partial)
            partial.rename(path)
        return path

    def make(self, shape: Shape, weight_type: str, path: Path) -> None:
        if weight_type == SCALED_NVFP4:
            write_with_input_scales(shape, self.get(shape, "NVFP4"), path)
        elif shape.skips_f16:
            write_widened(shape, self.get(shape.narrowed(), weight_type), path)
        elif weight_type == "F16":
            write_f16(shape, path)
        elif weight_type == "NVFP4":
            run([self.ingot, "quantize", self.get(shape, "F16"), path, "--type", "nvfp4"])
        elif self.llama_quantize:
            run([self.llama_quantize, self.get(shape, "F16"), path, weight_type])
        else:
            raise BenchError(f"a model in {weight_type} needs llama-quantize: pass --llama-cpp")

    def bytes_read_by_a_token(self, shape: Shape, weight_type: str) -> int:
        """Of a dense model's weights. An embedding counts only if it is the output layer too."""
        tensors = gguf.GGUFReader(self.get(shape, weight_type)).tensors
        return sum(
            int(tensor.n_bytes)
            for tensor in tensors
            if shape.tied or tensor.name != "token_embd.weight"
        )


def warm_file_cache(path: Path) -> None:
    piece = bytearray(1 << 20)
    with path.open("rb", buffering=0) as file:
        while file.readinto(piece):
            pass
