"""The jobs of scaling.py: what each one runs at a given size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import scaling_graphs as graphs
import scaling_models as models
from processes import run

Writer = Callable[[Path, int], None]


@dataclass(frozen=True)
class Command:
    arguments: list[object]
    request: object = None  # for a server: the body of one completion, after which it is stopped


@dataclass(frozen=True)
class Files:
    """Makes each input once."""

    ingot: Path
    folder: Path

    @property
    def output(self) -> Path:
        return self.folder / "output"

    def get(self, write: Writer, size: int, suffix: str = "") -> Path:
        path = self.folder / f"{write.__name__}-{size}{suffix}"
        if not path.exists():
            write(path, size)
        return path

    def tokenizer(self, kind: str) -> Path:
        models.tokenizer(self.folder / kind, kind)
        return self.folder / kind


@dataclass(frozen=True)
class Job:
    name: str
    usual_size: int
    command: Callable[[Files, int], Command]
    time_exponent: int = 1  # of the job's own growth; its memory is always linear


def inspect(write: Writer, suffix: str, files: Files, size: int) -> Command:
    return Command(["inspect", files.get(write, size, suffix), "--json"])


def compile_graph(write: Writer, backend: str, files: Files, size: int) -> Command:
    options = ["--backend", *backend.split(), "--no-fallback", "-t", 1, "-o", files.output]
    return Command(["compile", files.get(write, size, ".onnx"), *options])


def write_input_list(files: Files, lines: int, inputs: int, shape: tuple[int, ...]) -> list[object]:
    np.save(files.folder / "x.npy", np.ones(shape, np.float32))
    path = files.folder / "list"
    path.write_text((" ".join(["x.npy"] * inputs) + "\n") * lines)
    return ["--input-list", path, "--output-dir", files.folder / "results"]


def execute(write: Writer, is_compiled: bool, files: Files, size: int) -> Command:
    model, options = files.get(write, size, ".onnx"), ["--backend", "cpu", "-t", 1]
    if is_compiled:
        run([files.ingot, "compile", model, *options, "-o", files.output])
        model = files.output
    inputs = size if write in (graphs.ports, graphs.symbols) else 1
    shape = (2, 3, 16) if write is graphs.computed_shapes else (1, 16)
    return Command(["exec", model, *write_input_list(files, 1, inputs, shape), *options])


def execute_list(files: Files, lines: int) -> Command:
    model = files.get(graphs.chain, 4, ".onnx")
    return Command(["exec", model, *write_input_list(files, lines, 1, (1, 16)), "-t", 1])


def graph_jobs() -> Iterator[Job]:
    kinds: dict[str, tuple[Writer, int]] = {
        "Nodes in a chain": (graphs.chain, 5000),
        "Nodes in a fan-out": (graphs.fan_out, 5000),
        "Initializers": (graphs.initializers, 2000),
        "Inputs and outputs": (graphs.ports, 1000),
        "Symbols": (graphs.symbols, 1000),
        "Computed shapes": (graphs.computed_shapes, 1000),
    }
    for name, (write, size) in kinds.items():
        yield Job(f"{name}: load and run", size, partial(execute, write, False))
        yield Job(f"{name}: compile", size, partial(compile_graph, write, "cpu"))
        yield Job(f"{name}: run the binary", size, partial(execute, write, True))
    for name in ("Nodes in a chain", "Nodes in a fan-out", "Initializers"):
        write, size = kinds[name]
        yield Job(f"{name}: compile for `npu`", size, partial(compile_graph, write, "npu"))
    # Each takes one of a context's buffer objects.
    command = partial(compile_graph, graphs.ports, "npu")
    yield Job("Inputs and outputs: compile for `npu`", 500, command)
    for backend in ("cpu", "npu", "npu --target fixed", "npu --target tile", "lowpower"):
        command = partial(compile_graph, graphs.quantized_chain, backend)
        yield Job(f"Quantized layers: compile for `{backend}`", 1000, command)
    yield Job("Lines of an input list", 1000, execute_list)


def first_logits(write: Writer, suffix: str, files: Files, layers: int) -> Command:
    options = ["--ids", 1, "--backend", "cpu", "-t", 1, "-o", files.output]
    return Command(["logits", files.get(write, layers, suffix), *options])


def quantize(write: Writer, suffix: str, files: Files, layers: int) -> Command:
    model = files.get(write, layers, suffix)
    return Command(["quantize", model, files.folder / "out.gguf", "--type", "Q8_0", "-t", 1])


def model_jobs() -> Iterator[Job]:
    formats = {"GGUF": (models.gguf_layers, ".gguf"), "safetensors": (models.folder_layers, "")}
    for name, (write, suffix) in formats.items():
        layers = f"Layers of 9 tensors, {name}"
        yield Job(f"{layers}: inspect", 500, partial(inspect, write, suffix))
        yield Job(f"{layers}: load and run", 500, partial(first_logits, write, suffix))
        yield Job(f"{layers}: quantize", 500, partial(quantize, write, suffix))
    yield Job("Metadata keys, GGUF", 50_000, partial(inspect, models.gguf_keys, ".gguf"))
    yield Job("Metadata keys, safetensors", 50_000, partial(inspect, models.safetensors_keys, ""))


def tokenize(kind: str, files: Files, size: int) -> Command:
    return Command(["tokenize", files.tokenizer(kind), "-f", files.get(models.text, size)])


def tokenize_chat(files: Files, turns: int) -> Command:
    messages = files.get(models.conversation, turns)
    return Command(["tokenize", files.tokenizer("Byte-level BPE"), "--messages", messages])


def follow_schema(is_required: bool, files: Files, count: int) -> Command:
    properties = {f"name{i}": {"type": "boolean"} for i in range(count)}
    schema = {"type": "object", "properties": properties}
    schema["required"] = list(properties) if is_required else []
    response_format = {"type": "json_schema", "json_schema": {"schema": schema}}
    request = {"prompt": [1], "max_tokens": 8, "seed": 0, "response_format": response_format}
    model = files.get(models.gguf_layers, 2, ".gguf")
    return Command(["serve", model, "--backend", "cpu", "-t", 1], request)


def prefill(files: Files, tokens: int) -> Command:
    model = files.get(models.gguf_layers, 32, ".gguf")
    options = ["-p", tokens, "-n", 0, "-r", 1, "--no-warmup", "--backend", "cpu", "-t", 1]
    return Command(["bench", "-m", model, *options])


def text_jobs() -> Iterator[Job]:
    for kind in models.TOKENIZER_KINDS:
        yield Job(f"Bytes of text, {kind}", 1_000_000, partial(tokenize, kind))
    yield Job("Turns of a chat", 5000, tokenize_chat)
    yield Job("Required properties of a schema", 1000, partial(follow_schema, True))
    yield Job("Optional properties of a schema", 1000, partial(follow_schema, False))
    yield Job("Tokens of a prefill", 1000, prefill, time_exponent=2)


def all_jobs() -> list[Job]:
    return [*graph_jobs(), *model_jobs(), *text_jobs()]
