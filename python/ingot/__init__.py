"""Ingot's runtime, for language models and ONNX networks.

model = ingot.Model("smol.gguf")
for text in model.generate([{"role": "user", "content": "Name three rivers."}]):
    print(text, end="")

outputs = ingot.Network("resnet18.onnx").run({"image": pixels})
"""

from ingot._library import version as _version
from ingot._programs import pull
from ingot.errors import (
    BadArgumentError,
    BadFileError,
    DeviceError,
    IngotError,
    InputOutputError,
    LimitError,
    OutOfMemoryError,
    UnsupportedError,
)
from ingot.generation import Generation, Report, Sampling
from ingot.model import Model, Session
from ingot.network import DebugOutput, Network, TensorInfo
from ingot.tokenizer import Message, Tokenizer

__version__ = _version()

__all__ = [
    "BadArgumentError",
    "BadFileError",
    "DebugOutput",
    "DeviceError",
    "Generation",
    "IngotError",
    "InputOutputError",
    "LimitError",
    "Message",
    "Model",
    "Network",
    "OutOfMemoryError",
    "Report",
    "Sampling",
    "Session",
    "TensorInfo",
    "Tokenizer",
    "UnsupportedError",
    "pull",
]
