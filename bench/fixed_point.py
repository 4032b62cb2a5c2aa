"""Times the software NPU's fixed-point target against onnxruntime, and in each power mode.

docs/fixed-point.md has the method.
"""

from pathlib import Path

import numpy as np
import onnx_exports
import onnxruntime
from accelerators import (
    EXPORTS,
    HELD_OUT_SEEDS,
    Workshop,
    make_parser,
    open_workshop,
    print_head,
    print_row,
)
from processes import run
from time_onnxruntime import THREADS, time_onnxruntime

FIXED = ["--backend", "npu", "--target", "fixed", "--no-fallback", "-t", THREADS]
MODES = ["burst", "high_performance", "balanced", "power_saver", "low_power_saver"]
REPETITIONS = 40
INTERVAL_MS = 20


def least_cosine(shop: Workshop, name: str, blob: Path) -> float:
    """With the float model, over samples that calibration has not seen."""
    files = ["--input-list", shop.samples(name, HELD_OUT_SEEDS), "--output-dir", shop.folder]
    run([shop.ingot, "exec", blob, *FIXED, *files, "--output-format", "npy"])
    session = onnxruntime.InferenceSession(onnx_exports.export(name, EXPORTS))
    output = session.get_outputs()[0].name
    cosines = []
    for index, seed in enumerate(HELD_OUT_SEEDS):
        found = np.load(shop.folder / f"Result_{index}" / f"{output}.npy")
        (floats,) = session.run([output], onnx_exports.sample_for(name, seed))
        cosines.append(np.vdot(found, floats) / np.linalg.norm(found) / np.linalg.norm(floats))
    return float(min(cosines))


def compare(shop: Workshop, name: str, bits: int, rounds: int) -> Path:
    model = shop.quantize(name, bits)
    blob = shop.compile(
        model, "blob", *FIXED, *onnx_exports.shape_options(onnx_exports.sample_for(name))
    )
    options = [*FIXED, "-r", REPETITIONS, "--input-list", shop.samples(name, HELD_OUT_SEEDS)]
    sample = onnx_exports.sample_for(name, HELD_OUT_SEEDS[0])
    times = [
        (shop.time(blob, *options)[0], time_onnxruntime(model, sample, REPETITIONS)["onnxruntime"])
        for _ in range(rounds)
    ]
    ours, peers = map(min, zip(*times, strict=True))
    latency = f"{ours:.1f}", f"{peers:.1f}", f"{peers / ours:.2f}×"
    print_row(f"{name}, A{bits}W8", f"{least_cosine(shop, name, blob):.4f}", *latency)
    return blob


def measure_mode(shop: Workshop, blob: Path, mode: str) -> list[float]:
    """Latency and processor time, back to back and then with pauses. Starting up is left out."""
    options = [*FIXED, "--perf-profile", mode]
    figures = []
    for interval in (0, INTERVAL_MS):
        latency, cpu = shop.time(blob, *options, "--interval", interval, "-r", 1 + REPETITIONS)
        _, cpu_of_one = shop.time(blob, *options, "--interval", interval, "-r", 1)
        figures += [latency, (cpu - cpu_of_one) / REPETITIONS]
    return figures


def main() -> None:
    options = make_parser(__doc__).parse_args()
    with open_workshop(options.ingot) as shop:
        print_head("Model", "Least cosine", "Software NPU, ms", "onnxruntime, ms", "Lead")
        blobs = {
            (name, bits): compare(shop, name, bits, options.rounds)
            for bits in (16, 8)
            for name in ("resnet18", "mobilenetv2", "minilm")
        }
        rounds = [
            [measure_mode(shop, blobs["resnet18", 16], mode) for mode in MODES]
            for _ in range(options.rounds)
        ]
        print_head("Mode", "Latency, ms", "CPU time, ms", "Paced: latency", "Paced: CPU time")
        for mode, figures in zip(MODES, np.median(rounds, axis=0), strict=True):
            print_row(f"`{mode}`", *(f"{figure:.1f}" for figure in figures))


if __name__ == "__main__":
    main()
