"""Times the OpenCL backend: its GEMM against CLBlast, its fusions and its start.

docs/gpu.md has the method.
"""

import argparse
import json
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import onnx
from processes import run

ROOT = Path(__file__).resolve().parents[1]
PRODUCTS = [(1024, 1024, 1024), (197, 3072, 768), (3136, 64, 576)]  # rows, columns, depth
RUNS = 5

Meter = Callable[[], float]


def best_of(meters: list[Meter], rounds: int) -> list[float]:
    """Each one's shortest time in ms, over interleaved rounds."""
    readings = [[meter() for meter in meters] for _ in range(rounds)]
    return [min(times) for times in zip(*readings, strict=True)]


def print_row(work: str, against: str, ours: float, theirs: float) -> None:
    print(f"| {work} | {ours:.0f} | {against} | {theirs:.0f} | {theirs / ours:.2f}× |", flush=True)


def bench_ms(command: list[object]) -> float:
    (row,) = json.loads(run([*command, "-o", "json"]).output)
    return float(min(row["samples_ns"])) / 1e6


def clblast_ms(program: Path, sizes: tuple[int, int, int]) -> float:
    return min(map(float, run([program, *sizes, RUNS]).output.split())) / 1e6


def compare_products(bench: list[object], clblast: Path, folder: Path, rounds: int) -> None:
    for sizes in PRODUCTS:
        rows, columns, depth = sizes
        inputs = f"float[{rows}, {depth}] a, float[{depth}, {columns}] b"
        text = f"""<ir_version: 9, opset_import: ["" : 17]>
            g ({inputs}) => (float[{rows}, {columns}] c) {{ c = MatMul(a, b) }}"""
        onnx.save(onnx.parser.parse_model(text), folder / "product.onnx")
        ours = partial(bench_ms, [*bench, "-m", folder / "product.onnx", "-r", RUNS])
        times = best_of([ours, partial(clblast_ms, clblast, sizes)], rounds)
        print_row(f"F32 GEMM {rows} × {columns} × {depth}", "CLBlast", *times)


def compare_fusions(bench: list[object], model: Path, rounds: int) -> None:
    flag_sets = [[], ["--no-fuse"], ["--skip-fusion", "glu"]]
    for work, test in (("pp128", ["-p", 128, "-n", 0]), ("tg8", ["-p", 0, "-n", 8])):
        command = [*bench, "-m", model, *test, "-r", 2]
        fused, *others = best_of([partial(bench_ms, command + f) for f in flag_sets], rounds)
        for flags, time in zip(flag_sets[1:], others, strict=True):
            print_row(work, f"`{' '.join(flags)}`", fused, time)


def compare_starts(ingot: Path, model: Path, folder: Path, rounds: int) -> None:
    os.environ["POCL_KERNEL_CACHE"] = "0"
    command = [ingot, "logits", model, "--ids", "1", "-o", folder / "logits.npy"]
    stored = [*command, "--backend", "opencl", "--kernel-repo", folder / "start", "--tune", "off"]
    run(stored)
    times = best_of(
        [
            lambda: run(stored).seconds * 1e3,
            lambda: run([*command, "--backend", "opencl"]).seconds * 1e3,
        ],
        rounds,
    )
    print_row("Start to first logits, with a repository", "None", *times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a language model")
    parser.add_argument("--ingot", type=Path, default=ROOT / "build" / "ingot")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    device = json.loads(run([options.ingot, "devices", "--json"]).output)["opencl"][0]
    print(f"{device['kind'].upper()} timings on {device['name']}, driver {device['driver']}\n")
    print("| Work | Ingot, ms | Against | ms | Lead |\n|---|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clblast = folder / "clblast_gemm"
        source = ROOT / "bench" / "clblast_gemm.c"
        run(["cc", "-O2", source, "-o", clblast, "-lclblast", "-lOpenCL"])
        bench = [options.ingot, "bench", "--backend", "opencl", "--no-fallback"]
        bench += ["--kernel-repo", folder / "tuned"]
        compare_products(bench, clblast, folder, options.rounds)
        compare_fusions(bench, options.model, options.rounds)
        compare_starts(options.ingot, options.model, folder, options.rounds)


if __name__ == "__main__":
    main()
