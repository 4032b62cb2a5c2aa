"""Patterns that look like a fusion's, and must keep their meaning."""

import numpy as np
import pytest
from onnx_models import noise, relative_error, run_ingot, save

CODES = {"scale": np.float32(0.02), "zero": np.uint8(0)}


def test_a_residual_that_is_also_the_products_input(ingot, tmp_path):
    text = """g (uint8[4, 8] q) => (float[4, 8] y) {
        x = DequantizeLinear(q, scale, zero)
        p = MatMul(x, w)
        y = Add(p, x)
    }"""
    w = noise(0, 8, 8)
    q = np.arange(32, dtype=np.uint8).reshape(4, 8)
    found = run_ingot(ingot, save(tmp_path / "m.onnx", text, CODES | {"w": w}), {"q": q})["y"]
    assert relative_error(found, 0.02 * q @ w + 0.02 * q) < 1e-6


def test_a_symbolic_depth_cannot_overflow(ingot, tmp_path):
    text = """g (uint8[1, K] a, uint8[K, 1] b) => (float[1, 1] y) {
        x = DequantizeLinear(a, scale, zero)
        w = DequantizeLinear(b, scale, zero)
        y = MatMul(x, w)
    }"""
    row = np.full((1, 40000), 255, np.uint8)
    sample = {"a": row, "b": row.reshape(-1, 1)}
    found = run_ingot(ingot, save(tmp_path / "m.onnx", text, CODES), sample)["y"]
    assert found.item() == pytest.approx(40000 * 5.1**2, rel=1e-3)


@pytest.mark.parametrize("source", ["Identity(f)", "MatMul(f, one)"])
def test_a_masks_factor_is_not_multiplied_out(ingot, tmp_path, source):
    text = f"""g (int64[2, 1] i) => (float[2, 1] y) {{
        f = Cast<to = 1>(i)
        v = {source}
        shifted = Add(v, shift)
        y = Mul(shifted, huge)
    }}"""
    huge = np.finfo(np.float32).max
    weights = {"one": np.float32([[1]]), "shift": np.float32(-2), "huge": huge}
    found = run_ingot(ingot, save(tmp_path / "m.onnx", text, weights), {"i": np.int64([[2], [1]])})
    assert found["y"].ravel().tolist() == [0, -huge]
