"""Writes the sample files with each format's own library, for the C tests to read and to match."""

from pathlib import Path

import gguf
import numpy as np
from safetensors.numpy import save_file

HERE = Path(__file__).parent
MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)

writer = gguf.GGUFWriter(HERE / "sample.gguf", "toy")
writer.add_custom_alignment(64)
writer.add_int32("i32", -7)
writer.add_uint64("u64", 1 << 40)
writer.add_float32("f32", 0.5)
writer.add_bool("bool", True)
writer.add_array("strings", ["a\0b", "", "é"])
writer.add_array("i32s", [1, -2, 3])
writer.add_array("f32s", [0.25, -1.0])
writer.add_tensor("matrix", MATRIX)
blocks = np.arange(72, dtype=np.uint8).reshape(2, 36)
writer.add_tensor("blocks", blocks, raw_dtype=gguf.GGMLQuantizationType.NVFP4)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()

tensors = {"matrix": MATRIX, "bytes": np.arange(5, dtype=np.uint8)}
save_file(tensors, HERE / "sample.safetensors", {"format": "pt"})

np.save(HERE / "matrix.npy", MATRIX)
np.save(HERE / "vector.npy", MATRIX.ravel())
