"""Our QDQ files, run by onnxruntime and against its own quantizer."""

import json

import numpy as np
import onnx
import pytest
from onnx_models import noise, relative_error, run_ingot, run_onnxruntime, write_list
from onnxruntime import quantization

CALIBRATION = [{"x": noise(seed, 4, 3, 24, 24)} for seed in range(8)]
UNSEEN = {"x": noise(99, 32, 3, 24, 24)}


@pytest.fixture
def quantize(ingot, network, tmp_path):
    def run(*options, status=0):
        inputs = write_list(tmp_path, CALIBRATION)
        path = tmp_path / "int8.onnx"
        result = ingot("quantize", network, path, "--input_list", inputs, *options, status=status)
        return result.stderr if status else path

    return run


def loss(model, network):
    return relative_error(
        run_onnxruntime(model, UNSEEN)["y"], run_onnxruntime(network, UNSEEN)["y"]
    )


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("method", ["min-max", "percentile", "mse"])
def test_both_runtimes_agree_on_the_file(ingot, network, quantize, bits, method):
    model = quantize("--act_bw", bits, "--weight_bw", 8, "--method", method)
    onnx.checker.check_model(model, full_check=True)
    assert loss(model, network) < 0.03
    found = run_ingot(ingot, model, UNSEEN)["y"]
    assert relative_error(found, run_onnxruntime(model, UNSEEN)["y"]) < 0.005


def test_it_is_as_close_as_onnxruntimes_quantizer(network, quantize, tmp_path):
    class Reader(quantization.CalibrationDataReader):
        samples = iter(CALIBRATION)

        def get_next(self):
            return next(self.samples, None)

    quantization.quantize_static(network, tmp_path / "theirs.onnx", Reader(), per_channel=True)
    assert loss(quantize(), network) <= loss(tmp_path / "theirs.onnx", network)


def test_overrides_replace_the_calibration(quantize, tmp_path):
    path = tmp_path / "encodings.json"
    entry = [{"bitwidth": 8, "scale": 0.125, "offset": -3}]
    path.write_text(json.dumps({"activation_encodings": {"r1": entry}, "param_encodings": {}}))
    weights = onnx.load(quantize("--quantization_overrides", path)).graph.initializer
    values = [onnx.numpy_helper.to_array(weight) for weight in weights]
    assert any(np.array_equal(value, 0.125) for value in values)
    path.write_text(json.dumps({"activation_encodings": {"absent": entry}, "param_encodings": {}}))
    assert "absent" in quantize("--quantization_overrides", path, status=1)
