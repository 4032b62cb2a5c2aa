"""Times the software NPU: models against the CPU backend, its latencies, and the compiler.

docs/npu.md has the method.
"""

import argparse
import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import onnx_exports
from models import ModelStore
from processes import BenchError, run
from shapes import ONE_BILLION

ROOT = Path(__file__).resolve().parents[1]
NPU = ["--backend", "npu", "--no-fallback"]


def compile_blob(ingot: Path, model: Path, blob: Path, *options: str) -> float:
    return run([ingot, "compile", model, *NPU, *options, "-o", blob]).seconds


def best_ms(ingot: Path, model: object, options: Sequence[object]) -> float:
    (row,) = json.loads(run([ingot, "bench", "-m", model, *options, "-o", "json"]).output)
    return float(min(row["samples_ns"])) / 1e6


def compare(
    work: str, ingot: Path, on_cpu: list[object], blob: Path, test: list[object], rounds: int
) -> None:
    """`on_cpu` is the model and its own options."""
    times = [
        (best_ms(ingot, on_cpu[0], [*on_cpu[1:], *test]), best_ms(ingot, blob, test + NPU))
        for _ in range(rounds)
    ]
    cpu, npu = map(min, zip(*times, strict=True))
    print(f"| {work} | {cpu:.1f} | {npu:.1f} | {cpu / npu:.0%} |", flush=True)


@contextlib.contextmanager
def in_background(command: Sequence[object]) -> Iterator[subprocess.Popen[bytes]]:
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


def ask(ingot: Path, *words: object) -> Any:
    return json.loads(run([ingot, "npu", *words, "--json"]).output)


def print_latency(work: str, times: dict[str, float]) -> None:
    print(
        f"| {work} | {times['median']:.1f} | {times['p99']:.0f} | {times['max']:.0f} |", flush=True
    )


def time_jobs(ingot: Path, blob: Path) -> None:
    print_latency("Round trip, back to back", ask(ingot, "ping", "-n", 20000)["round_trip_us"])
    after_pause = ask(ingot, "ping", "-n", 2000, "--interval", 5)
    print_latency("Round trip, after a pause of 5 ms", after_pause["round_trip_us"])
    after_long_pause = ask(ingot, "ping", "-n", 30, "--interval", 1200)
    print_latency("Round trip, after a pause of 1 s", after_long_pause["round_trip_us"])
    load = [ingot, "bench", "-m", blob, *NPU, "--band", "idle", "-p", 512, "-n", 0, "-r", 1000]
    with in_background(load) as background:
        while ask(ingot, "top")["load"] < 0.99:
            if background.poll() is not None:
                raise BenchError("the background job has ended")
            time.sleep(0.1)
        realtime = ask(ingot, "ping", "-n", 3000, "--interval", 10, "--band", "realtime")
        preemptions = ask(ingot, "top")["preemptions"]
    print_latency(f"Realtime start under prefill ({preemptions} preemptions)", realtime["start_us"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("demo", type=Path, help="the demo model, quantized")
    parser.add_argument("--ingot", type=Path, default=ROOT / "build" / "ingot")
    parser.add_argument("--folder", type=Path, default=ROOT / ".cache" / "bench", help="for the 1B")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    ingot, rounds = options.ingot, options.rounds
    large = ModelStore(options.folder, ingot, None).get(ONE_BILLION, "NVFP4")
    with tempfile.TemporaryDirectory() as name:
        blob, socket = Path(name) / "model.ingot", Path(name) / "socket"
        os.environ |= {"INGOT_NPU_SOCKET": str(socket), "INGOT_NPU_KEYS": name}
        print("| Work | CPU, ms | NPU, ms | Speed |\n|---|--:|--:|--:|")
        for network in ("resnet18", "minilm"):
            model = onnx_exports.export(network, ROOT / ".cache" / "onnx")
            shapes = onnx_exports.shape_options(onnx_exports.sample_for(network))
            compile_blob(ingot, model, blob, *shapes)
            compare(network, ingot, [model, *shapes], blob, ["-r", 20], rounds)
        for label, model in (("demo", options.demo), ("1B", large)):
            seconds = max(compile_blob(ingot, model, blob) for _ in range(rounds))
            for prompt, answer in ((512, 0), (2048, 0), (0, 32)):
                work = f"{label}, pp{prompt}" if prompt else f"{label}, tg{answer}"
                compare(work, ingot, [model], blob, ["-p", prompt, "-n", answer, "-r", 1], rounds)
        print(f"\nThe 1B model compiles in {seconds:.1f} s, at the slowest of {rounds}.\n")
        print("| Empty job | Median, µs | 99th percentile | Longest |\n|---|--:|--:|--:|")
        with in_background([ingot.with_name("ingot-npud")]) as device:
            assert device.stderr and b"listens" in device.stderr.readline()
            time_jobs(ingot, blob)


if __name__ == "__main__":
    main()
