"""Files of each accelerator kind, as the first release wrote them, all from the model below."""

import subprocess

import numpy as np
import pytest
from conftest import ROOT
from onnx_models import noise, relative_error, run_ingot, run_onnxruntime, save

SAMPLES = ROOT / "tests" / "data" / "formats"
CODES = np.uint8(np.arange(32) * 37 % 256).reshape(1, 4, 8)


def every_kernel(path):
    """An image stores its kernels' arguments, so the sample needs them all."""
    text = """g (uint8[1, 4, 8] codes) => (uint8[1, 2, 3] result) {
        x = DequantizeLinear(codes, step, middle)
        mixed = Conv<pads = [1, 1]>(x, w)
        pooled = MaxPool<kernel_shape = [3]>(mixed)
        bent = Tanh(pooled)
        sum = Add(bent, pooled)
        normed = LayerNormalization(sum, gains)
        picked = Gather<axis = 1>(normed, picks)
        turned = Transpose<perm = [0, 2, 1]>(normed)
        scores = MatMul(picked, turned)
        shares = Softmax(scores)
        result = QuantizeLinear(shares, share)
    }"""
    constants = {"step": np.float32(1 / 128), "middle": np.uint8(128), "share": np.float32(1 / 255)}
    constants |= {"w": noise(0, 3, 4, 3), "gains": noise(1, 6, scale=0.5), "picks": [2, 0]}
    return save(path, text, constants)


@pytest.fixture
def expected(tmp_path):
    return run_onnxruntime(every_kernel(tmp_path / "m.onnx"), {"codes": CODES})["result"] / 255


@pytest.mark.parametrize(
    ("name", "backend"),
    [("version1.image", "lowpower"), ("version1.fixedblob", "npu"), ("version1.tileblob", "npu")],
)
def test_it_still_opens(ingot, expected, name, backend):
    ingot("inspect", SAMPLES / name)
    found = run_ingot(ingot, SAMPLES / name, {"codes": CODES}, "--backend", backend)["result"]
    assert relative_error(found / 255, expected) < 0.02


def test_the_runner_still_runs_the_image(build_folder, expected):
    example = [build_folder / "example_stream", SAMPLES / "version1.image"]
    found = np.frombuffer(subprocess.check_output(example, input=CODES.tobytes()), np.uint8)
    assert relative_error(found / 255, expected.ravel()) < 0.02
