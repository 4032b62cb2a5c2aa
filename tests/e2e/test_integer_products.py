"""Sums of 8-bit codes are exact on every path, at the extremes too."""

import numpy as np
import pytest
from onnx_models import run_ingot, save


def convolve(x, w):
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(x[0], ((0, 0), (1, 1), (1, 1))), (3, 3), (1, 2)
    )
    return np.einsum("cyxij,kcij->kyx", windows, w)[None]


def codes_near(random, zero, shape, outlier_share):
    near = np.clip(zero + random.integers(-40, 40, shape), 0, 255)
    far = random.choice([0, 128, 255], shape)
    return np.where(random.random(shape) < outlier_share, far, near).astype(np.uint8)


# Patches of 4 up to their limit of channels, patches of 2, and no transform.
@pytest.mark.parametrize(("channels", "side"), [(32, 13), (224, 12), (256, 12), (64, 7), (40, 9)])
@pytest.mark.parametrize("fill", [0, 255, None])
def test_a_convolution(ingot, tmp_path, channels, side, fill):
    random = np.random.default_rng(channels)
    x = random.integers(0, 256, (1, channels, side, side), np.uint8)
    w = random.integers(-128, 128, (37, channels, 3, 3), np.int8)
    w[0], w[1] = -128, 127
    zero = 77 if fill is None else 255 - fill
    if fill is not None:
        x[:] = fill
    text = f"""g (uint8[1, {channels}, {side}, {side}] x) => (int32[1, 37, {side}, {side}] y) {{
        y = ConvInteger<pads = [1, 1, 1, 1]>(x, w, zero)
    }}"""
    model = save(tmp_path / "m.onnx", text, {"w": w, "zero": np.uint8(zero)})
    expected = convolve(x.astype(np.int64) - zero, w.astype(np.int64))
    assert np.array_equal(run_ingot(ingot, model, {"x": x})["y"], expected)


@pytest.mark.parametrize("zero", [0, 30, 131, 255])
@pytest.mark.parametrize("outlier_share", [0, 0.003, 0.04, 1])
@pytest.mark.parametrize("weight_zero", [0, -5])
def test_a_matmul(ingot, tmp_path, zero, outlier_share, weight_zero):
    random = np.random.default_rng(zero)
    x = codes_near(random, zero, (29, 1101), outlier_share)
    w = random.choice([-128, -127, 3, 127], (1101, 83)).astype(np.int8)
    text = """g (uint8[29, 1101] x) => (int32[29, 83] y) {
        y = MatMulInteger(x, w, zero, weight_zero)
    }"""
    weights = {"w": w, "zero": np.uint8(zero), "weight_zero": np.int8(weight_zero)}
    found = run_ingot(ingot, save(tmp_path / "m.onnx", text, weights), {"x": x})["y"]
    assert np.array_equal(found, (x.astype(np.int64) - zero) @ (w.astype(np.int64) - weight_zero))
