"""Times ONNX models against onnxruntime and OpenVINO. docs/onnx.md has the method."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime.quantization
from onnx_exports import TIMED_MODELS, Sample, export, sample_for, shape_options, write_list
from time_onnxruntime import THREADS, median_ms, time_onnxruntime

# Importing OpenVINO sends usage statistics unless this module is missing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402

ROOT = Path(__file__).resolve().parents[1]
TRANSFORMERS = ["vit", "minilm"]  # which onnxruntime would rather quantize dynamically
CALIBRATION_SAMPLES = 4


def time_openvino(model: Path, sample: Sample, repetitions: int) -> dict[str, float]:
    core = openvino.Core()
    graph = core.read_model(model)
    graph.reshape({name: list(values.shape) for name, values in sample.items()})
    settings = {
        "INFERENCE_NUM_THREADS": THREADS,
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
    }
    request = core.compile_model(graph, "CPU", settings).create_infer_request()
    return {"openvino": median_ms(lambda: request.infer(sample, share_inputs=True), repetitions)}


def time_ingot(program: Path, binary: Path, repetitions: int) -> dict[str, float]:
    options = ["-t", str(THREADS), "-r", str(repetitions), "-o", "json"]
    options += ["--input-list", str(binary.parent / "timed")]
    (row,) = json.loads(subprocess.check_output([program, "bench", "-m", binary, *options]))
    return {"ingot": statistics.median(row["samples_ns"]) / 1e6, "ready": row["load_ns"] / 1e6}


def quantize(program: Path, name: str, model: Path, folder: Path) -> Path:
    """Calibrates on other samples than the timed one, which is the first."""
    write_list(name, range(1, 1 + CALIBRATION_SAMPLES), folder / "list")
    path = folder / "int8.onnx"
    subprocess.run([program, "quantize", model, path, "--input-list", folder / "list"], check=True)
    return path


def measure(
    program: Path, models: list[Path], sample: Sample, folder: Path, rounds: int
) -> dict[str, float]:
    """Each figure's best round. Ingot runs the first model, and the peers all of them."""
    binary = folder / "model.ingot"
    shapes = shape_options(sample)
    subprocess.run([program, "compile", models[0], "-o", binary, *shapes], check=True)
    repetitions = int(np.clip(500 / time_ingot(program, binary, 1)["ingot"], 5, 100))
    found = []
    for _ in range(rounds):
        found.append(time_ingot(program, binary, repetitions))
        for model in models:
            found.append(time_onnxruntime(model, sample, repetitions))
            found.append(time_openvino(model, sample, repetitions))
    keys = {key for times in found for key in times}
    return {key: min(times[key] for times in found if key in times) for key in keys}


def make_models(program: Path, name: str, folder: Path) -> dict[str, list[Path]]:
    model = export(name, ROOT / ".cache" / "onnx")
    quantized = [quantize(program, name, model, folder)]
    if name in TRANSFORMERS:
        quantized.append(folder / "dynamic.onnx")
        onnxruntime.quantization.quantize_dynamic(model, quantized[1], ["MatMul"])
    return {"FP32": [model], "INT8": quantized}


def print_row(name: str, precision: str, best: dict[str, float]) -> float:
    ratio = min(best["onnxruntime"], best["openvino"]) / best["ingot"]
    latency = " | ".join(f"{best[key]:.1f}" for key in ("ingot", "onnxruntime", "openvino"))
    start = f"{best['ready']:.1f} | {best['open']:.0f} | {best['open'] / best['ready']:.1f}×"
    print(f"| {name} | {precision} | {latency} | {ratio:.2f}× | {start} |", flush=True)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=TIMED_MODELS)
    parser.add_argument("--ingot", type=Path, default=ROOT / "build" / "ingot")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    print("| Model | Type | Ingot | onnxruntime | OpenVINO | Lead | Ready | Peer open | Lead |")
    print("|---|---|" + "--:|" * 7)
    ratios: dict[str, list[float]] = {"FP32": [], "INT8": []}
    for name in options.names:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            write_list(name, range(1), folder / "timed")
            for precision, models in make_models(options.ingot, name, folder).items():
                best = measure(options.ingot, models, sample_for(name), folder, options.rounds)
                ratios[precision].append(print_row(name, precision, best))
    means = [f"{key} {statistics.geometric_mean(found):.2f}×" for key, found in ratios.items()]
    print(f"\nGeometric mean of the lead in latency: {', '.join(means)}.")


if __name__ == "__main__":
    main()
