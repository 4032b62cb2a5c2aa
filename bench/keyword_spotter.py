"""A streaming audio network of keyword-spotting shape. Its weights are seeded, so it spots nothing.

It takes 40 log-mel bands for each of T frames, and gives 12 probabilities for each. Its causal
convolutions find their past in states, so one frame at a time gives what a whole clip gives.
"""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

BANDS, CHANNELS, WORDS = 40, 64, 12
TAPS = 5
DILATIONS = (1, 2, 4, 8)
POOLED_FRAMES = 16
PASTS = [(TAPS - 1) * dilation for dilation in DILATIONS] + [POOLED_FRAMES - 1]
STATES = [f"--state=past{i}=next{i}" for i in range(len(PASTS))]

Floats = NDArray[np.float32]


def remember(index: int) -> str:
    return f"""
        seen{index} = Concat<axis = 2>(past{index}, x{index})
        next{index} = Slice(seen{index}, start{index}, end, time)"""


def block(index: int, dilation: int) -> str:
    return f"""{remember(index)}
        d{index} = Conv<group = {CHANNELS}, dilations = [{dilation}]>(seen{index}, taps{index})
        r{index} = Relu(d{index})
        p{index} = Conv(r{index}, mix{index}, bias{index})
        s{index} = Add(p{index}, x{index})
        x{index + 1} = Relu(s{index})"""


def seeded_weights() -> dict[str, Floats]:
    shapes: dict[str, tuple[int, ...]] = {"first": (CHANNELS, BANDS, 1), "last": (CHANNELS, WORDS)}
    for i in range(len(DILATIONS)):
        shapes |= {f"taps{i}": (CHANNELS, 1, TAPS), f"mix{i}": (CHANNELS, CHANNELS, 1)}
        shapes |= {f"bias{i}": (CHANNELS,)}
    random = np.random.default_rng(0)
    return {
        name: (random.standard_normal(shape) * (np.prod(shape[1:] or 100) ** -0.5)).astype("f")
        for name, shape in shapes.items()
    }


def save(path: Path) -> Path:
    pasts = ", ".join(f"float[1, {CHANNELS}, {n}] past{i}" for i, n in enumerate(PASTS))
    last = len(DILATIONS)
    text = f"""<ir_version: 9, opset_import: ["" : 17]>
    spotter (float[1, {BANDS}, T] bands, {pasts})
        => (float[1, T, {WORDS}] words, {pasts.replace("past", "next")}) {{
        widened = Conv(bands, first)
        x0 = Relu(widened)
        {"".join(block(i, dilation) for i, dilation in enumerate(DILATIONS))}
        {remember(last)}
        pooled = AveragePool<kernel_shape = [{POOLED_FRAMES}]>(seen{last})
        frames = Transpose<perm = [0, 2, 1]>(pooled)
        scores = MatMul(frames, last)
        words = Softmax(scores)
    }}"""
    model = onnx.parser.parse_model(text)
    weights = seeded_weights()
    weights["last"] *= 0.3  # so that no word always wins
    places = {"end": 2**31, "time": 2} | {f"start{i}": -n for i, n in enumerate(PASTS)}
    for name, values in (weights | {key: np.array([n]) for key, n in places.items()}).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    onnx.save(model, path)
    return path


def clip(seed: int, frames: int = 100) -> Floats:
    """[1, BANDS, frames] of noise that changes every 8 frames, as syllables do."""
    random = np.random.default_rng(seed)
    syllables = random.standard_normal((1, BANDS, frames // 8 + 1)).repeat(8, axis=2)
    return (syllables[..., :frames] + 0.3 * random.standard_normal((1, BANDS, frames))).astype("f")


def whole_clip(bands: Floats) -> dict[str, Floats]:
    pasts = {f"past{i}": np.zeros((1, CHANNELS, n), "f") for i, n in enumerate(PASTS)}
    return {"bands": bands} | pasts


def write_frames(bands: Floats, path: Path) -> Path:
    """An input list with a line for each frame."""
    names = [f"{path.stem}{frame}.npy" for frame in range(bands.shape[2])]
    for frame, name in enumerate(names):
        np.save(path.parent / name, bands[..., frame : frame + 1])
    path.write_text("\n".join(names))
    return path
