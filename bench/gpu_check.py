"""Checks the CUDA backend on this machine's GPU, times its prefill, and prints a report.

docs/cuda.md has the method.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from models import SCALED_NVFP4, ModelStore
from processes import BenchError, run
from shapes import DENSE_SHAPES, Shape
from steps import profile

ROOT = Path(__file__).resolve().parents[1]
C_TESTS = "conformance|tensor_cores|known_answers|experts|w4a4|test_gpu|test_passes|write_outs"
LEAST_FUSION_GAIN = 1.11
CUBLAS = "cuBLAS FP16 matmuls, and the rest as in the first row"
MATMULS = "matmuls"

Meter = Callable[[int], float]  # the seconds that a prompt of so many tokens takes


@dataclass(frozen=True)
class Prefill:
    ingot: Path
    shape: Shape
    model: Path
    chunk: int

    def command(self, tokens: int, repetitions: int) -> list[object]:
        sizes = ["-p", tokens, "-n", 0, "-b", self.chunk, "-ub", self.chunk, "-r", repetitions]
        return ["-m", self.model, "-ngl", 99, "-fa", 1, *sizes, "-o", "json"]

    def seconds(self, program: list[object], tokens: int) -> float:
        (row,) = json.loads(run([*program, *self.command(tokens, 3)]).output)
        return float(min(row["samples_ns"])) / 1e9

    def ours(self, *options: object) -> list[object]:
        return [self.ingot, "bench", "--backend", "cuda", "--no-fallback", *options]

    def default_act(self) -> str:
        (row,) = json.loads(run([*self.ours(), *self.command(1, 1)]).output)
        return str(row["act"])

    def shares_by_kind(self, act: str, tokens: int) -> dict[str, float]:
        """Of the kernels' time, largest first."""
        times: Counter[str] = Counter()
        for step in profile([*self.ours("--act", act), *self.command(tokens, 1)])[1]:
            if step["cat"] != "execution":
                times[MATMULS if step["cat"] == "matmul" else step["args"]["kernel"]] += step["dur"]
        return {kind: time / times.total() for kind, time in times.most_common()}

    def cublas_seconds(self, program: Path, tokens: int) -> float:
        """As Ingot does, it merges Q, K and V, and gate and up, and ends at the last attention."""
        s = self.shape
        products = [s.layers, s.query_width + 2 * s.kv_width, s.width]
        products += [s.layers - 1, s.width, s.query_width]
        products += [s.layers - 1, 2 * s.ffn_width, s.width, s.layers - 1, s.width, s.ffn_width]
        chunks = max(tokens // self.chunk, 1)
        return float(run([program, chunks, tokens // chunks, *products]).output) / 1e9


def label(act: str, is_fused: bool = True) -> str:
    return f"W4{act.upper()}" + ("" if is_fused else " `--no-fuse`")


def check_conformance(build: Path) -> bool:
    """Their output goes to stderr, and leaves stdout to the report."""
    env = os.environ | {"INGOT_TEST_GPU": "1", "INGOT_BUILD": str(build)}
    ctest = ["ctest", "--test-dir", str(build), "--output-on-failure", "--no-tests=error", "-j4"]
    commands: dict[str, list[str | Path]] = {
        "C tests": [*ctest, "--tests-regex", C_TESTS],
        "Models": [sys.executable, "-m", "pytest", "-q", ROOT / "tests/e2e/test_cuda_models.py"],
    }
    passed = True
    for name, command in commands.items():
        status = subprocess.run(command, env=env, stdout=sys.stderr).returncode
        print(f"- {name} against the CPU: {'passed' if status == 0 else '**failed**'}", flush=True)
        passed &= status == 0
    return passed


def build_cublas(folder: Path) -> Path | None:
    if not shutil.which("nvcc"):
        return None
    program = folder / "cublas_products"
    run(["nvcc", "-O2", ROOT / "bench" / "cublas_products.cu", "-lcublas", "-o", program])
    return program


def time_all(meters: dict[str, Meter], tokens: int, rounds: int) -> dict[str, float]:
    """Each one's best, over interleaved rounds."""
    readings = [{name: meter(tokens) for name, meter in meters.items()} for _ in range(rounds)]
    return {name: min(reading[name] for reading in readings) for name in meters}


def report_target(what: str, lead: float, least: float) -> None:
    print(f"- {what}: {lead:.2f}×; {least:.2f}× is {'met' if lead >= least else '**missed**'}")


def report_prompt(prefill: Prefill, times: dict[str, float], act: str, tokens: int) -> None:
    """`act` is the one that the others are compared with."""
    leader = label(act)
    shares = prefill.shares_by_kind(act, tokens)
    if CUBLAS in times:
        times[CUBLAS] += times[leader] * (1 - shares[MATMULS])
    print(f"\n| pp{tokens} | Tokens/s | {leader}'s lead |\n|---|--:|--:|")
    for name, seconds in times.items():
        print(f"| {name} | {tokens / seconds:.0f} | {seconds / times[leader]:.2f}× |")
    print()
    fusion_gain = times[label("a8", is_fused=False)] / times[label("a8")]
    report_target("Fusion's gain on W4A8", fusion_gain, LEAST_FUSION_GAIN)
    if CUBLAS in times:
        report_target(f"{leader} against cuBLAS", times[CUBLAS] / times[leader], 1)
    parts = ", ".join(f"{kind} {share:.1%}" for kind, share in shares.items())
    print(f"- {leader}'s time: {parts}", flush=True)


def report(options: argparse.Namespace) -> bool:
    ingot = options.build / "ingot"
    devices = json.loads(run([ingot, "devices", "--json"]).output)["cuda"]
    if not devices:
        raise BenchError("there is no NVIDIA GPU here; `ingot devices` says why")
    device = devices[0]
    print(f"# {device['name']} ({device['platform']}, driver {device['driver']})\n", flush=True)
    passed = options.skip_tests or check_conformance(options.build)

    shape = DENSE_SHAPES[options.model]
    model = ModelStore(options.folder, ingot, None).get(shape, SCALED_NVFP4)
    prefill = Prefill(ingot, shape, model, options.chunk)
    leading_act = "a16" if device["platform"].endswith("sm_90") else prefill.default_act()
    meters: dict[str, Meter] = {}
    for act in dict.fromkeys([leading_act, "a8"]):
        meters[label(act)] = partial(prefill.seconds, prefill.ours("--act", act))
        unfused = prefill.ours("--act", act, "--no-fuse")
        meters[label(act, is_fused=False)] = partial(prefill.seconds, unfused)
    if cublas := None if options.skip_cublas else build_cublas(options.folder):
        meters[CUBLAS] = partial(prefill.cublas_seconds, cublas)
    else:
        print("- cuBLAS: not timed" + ("" if options.skip_cublas else ", since there is no nvcc"))
    if options.llama_cpp:
        meters["llama.cpp"] = partial(prefill.seconds, [options.llama_cpp / "llama-bench"])
    print(f"- The {shape.name} model has seeded weights, and chunks of {options.chunk} tokens")
    for tokens in options.prompts:
        report_prompt(prefill, time_all(meters, tokens, options.rounds), leading_act, tokens)
    return bool(passed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--folder", type=Path, default=ROOT / ".cache" / "bench")
    parser.add_argument("--llama-cpp", type=Path, help="the programs of its CUDA build")
    parser.add_argument("--model", choices=DENSE_SHAPES, default="8B")
    parser.add_argument("--prompts", type=int, nargs="+", default=[8192, 16384])
    parser.add_argument("--chunk", type=int, default=2048)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--skip-tests", action="store_true")
    parser.add_argument("--skip-cublas", action="store_true")
    try:
        return 0 if report(parser.parse_args()) else 1
    except BenchError as error:
        print(f"gpu_check.py: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
