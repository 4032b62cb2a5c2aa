"""What the benchmarks of the fixed-point, low-power and tile-array devices share."""

import argparse
import contextlib
import json
import os
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx_exports
from processes import run

ROOT = Path(__file__).resolve().parents[1]
EXPORTS = ROOT / ".cache" / "onnx"
CALIBRATION_SEEDS = range(8)
HELD_OUT_SEEDS = range(100, 108)


@dataclass(frozen=True)
class Workshop:
    """The program, and a folder for what it makes."""

    ingot: Path
    folder: Path

    def samples(self, name: str, seeds: range) -> Path:
        path = self.folder / f"{name}.{seeds.start}" / "list"
        path.parent.mkdir(exist_ok=True)
        onnx_exports.write_list(name, seeds, path)
        return path

    def quantize(self, name: str, bits: int) -> Path:
        path = self.folder / f"{name}.a{bits}.onnx"
        options = ["--input-list", self.samples(name, CALIBRATION_SEEDS), "--act-bw", bits]
        run([self.ingot, "quantize", onnx_exports.export(name, EXPORTS), path, *options])
        return path

    def compile(self, model: Path, suffix: str, *options: object) -> Path:
        path = self.folder / f"{model.stem}.{suffix}"
        run([self.ingot, "compile", model, *options, "-o", path])
        return path

    def inspect(self, path: Path, *options: object) -> Any:
        return json.loads(run([self.ingot, "inspect", path, "--json", *options]).output)

    def time(self, model: Path, *options: object) -> tuple[float, float]:
        """The median run, and the processor time of the whole command, both in ms."""
        finished = run([self.ingot, "bench", "-m", model, *options, "-o", "json"])
        (row,) = json.loads(finished.output)
        return statistics.median(row["samples_ns"]) / 1e6, finished.cpu_seconds * 1e3


def make_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--ingot", type=Path, default=ROOT / "build" / "ingot")
    parser.add_argument("--rounds", type=int, default=5)
    return parser


@contextlib.contextmanager
def open_workshop(ingot: Path) -> Iterator[Workshop]:
    """Each command gets a private device, whose processor time then counts as its own."""
    with tempfile.TemporaryDirectory() as name:
        os.environ |= {"INGOT_NPU_SOCKET": "", "INGOT_NPU_KEYS": name}
        yield Workshop(ingot, Path(name))


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_head(first: str, *others: str) -> None:
    print()
    print_row(first, *others)
    print("|---|" + "--:|" * len(others))
