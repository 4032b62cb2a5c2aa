"""A model's latency in onnxruntime."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnxruntime
from onnx_exports import Sample

THREADS = 2


def median_ms(run: Callable[[], Any], repetitions: int) -> float:
    run()
    times = []
    for _ in range(repetitions):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def time_onnxruntime(model: Path, sample: Sample, repetitions: int) -> dict[str, float]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    options.log_severity_level = 3
    start = time.perf_counter()
    session = onnxruntime.InferenceSession(model, options)
    opened = (time.perf_counter() - start) * 1e3
    return {
        "onnxruntime": median_ms(lambda: session.run(None, sample), repetitions),
        "open": opened,
    }
