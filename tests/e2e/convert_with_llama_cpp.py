"""Converts folders to FOLDER.gguf in F32 with llama.cpp's own converter, leaving out the tokenizer.

Usage: convert_with_llama_cpp.py LLAMA_CPP_SOURCE FOLDER...
It is a program because the converter needs its own copy of the package `gguf`.
"""

import json
import sys
from pathlib import Path

source, *folders = map(Path, sys.argv[1:])
sys.path[:0] = [str(source), str(source / "gguf-py")]

import conversion  # noqa: E402
import gguf  # noqa: E402

for folder in folders:
    architecture = json.loads((folder / "config.json").read_text())["architectures"][0]
    converter = conversion.get_model_class(architecture)
    converter.no_mtp = True  # transformers makes no layers that draft tokens
    model = converter(folder, gguf.LlamaFileType.ALL_F32, folder.with_suffix(".gguf"))
    model.set_vocab = lambda model=model: model.gguf_writer.add_tokenizer_model("no_vocab")
    model.write()
