"""Measures how far our QDQ files and onnxruntime's are from the float models.

docs/onnx-quantization.md has the method.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx_exports import TIMED_MODELS, Sample, export, sample_for, write_list
from onnxruntime import quantization

ROOT = Path(__file__).resolve().parents[1]
CALIBRATION = range(16)
UNSEEN = range(100, 116)
PER_CHANNEL_OPSET = 13


class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        self.samples = (sample_for(name, seed) for seed in CALIBRATION)

    def get_next(self) -> Sample | None:
        return next(self.samples, None)


def outputs_of(model: Path, name: str) -> np.ndarray:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.add_session_config_entry("session.x64quantprecision", "1")  # no saturation
    session = onnxruntime.InferenceSession(model, options)
    return np.stack([session.run(None, sample_for(name, seed))[0] for seed in UNSEEN])


def measure(program: Path, name: str, folder: Path) -> list[float]:
    model = export(name, ROOT / ".cache" / "onnx")
    paths = [folder / f"{kind}.onnx" for kind in ("ours", "default", "products")]
    write_list(name, CALIBRATION, folder / "list")
    command = ["quantize", str(model), str(paths[0]), "--input-list", str(folder / "list")]
    subprocess.run([program, *command], check=True)
    source = onnx.load(model)
    if source.opset_import[0].version < PER_CHANNEL_OPSET:
        source = onnx.version_converter.convert_version(source, PER_CHANNEL_OPSET)
    onnx.save(source, folder / "source.onnx")
    for path, ops in zip(paths[1:], (None, ["Conv", "Gemm", "MatMul"]), strict=True):
        quantization.quantize_static(
            folder / "source.onnx", path, Reader(name), per_channel=True, op_types_to_quantize=ops
        )
    expected = outputs_of(model, name)
    distances = [np.linalg.norm(outputs_of(path, name) - expected) for path in paths]
    return [float(distance / np.linalg.norm(expected)) for distance in distances]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=TIMED_MODELS)
    parser.add_argument("--ingot", type=Path, default=ROOT / "build" / "ingot")
    options = parser.parse_args()
    print("| Model | Ingot | onnxruntime | onnxruntime, only products |")
    print("|---|--:|--:|--:|")
    for name in options.names:
        with tempfile.TemporaryDirectory() as folder:
            errors = measure(options.ingot, name, Path(folder))
        print(f"| {name} | {' | '.join(f'{error:.4f}' for error in errors)} |", flush=True)


if __name__ == "__main__":
    main()
