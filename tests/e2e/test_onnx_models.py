"""Published models against onnxruntime."""

import sys

import numpy as np
import onnx
import pytest
from conftest import ROOT
from onnx_models import (
    check_against_onnxruntime,
    file_stem,
    relative_error,
    run_ingot,
    run_onnxruntime,
)

sys.path.insert(0, str(ROOT / "bench"))
import onnx_exports


def export(name):
    try:
        return onnx_exports.export(name, ROOT / ".cache" / "onnx")
    except OSError as error:
        pytest.skip(f"cannot download {name}: {error}")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in onnx_exports.MODELS if name != "minilm-int8"])
def test_matches_onnxruntime(ingot, name):
    check_against_onnxruntime(ingot, export(name), onnx_exports.sample_for(name, seed=1))


def test_published_int8_model(ingot):
    """An activation that rounds the other way moves by a whole step, and later layers amplify it:
    onnxruntime differs from itself by 9% with its optimizer off. So the first products must be
    exact, and the output as near the float model's as onnxruntime's is."""
    path = export("minilm-int8")
    sample = onnx_exports.sample_for("minilm", seed=1)
    model = onnx.load(path)
    products = [node.output[0] for node in model.graph.node if node.op_type == "MatMulInteger"][:3]
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, products))
    expected = run_onnxruntime(model.SerializeToString(), sample)
    layers = run_ingot(ingot, path, sample, "--debug")
    for name in map(file_stem, products):
        assert np.array_equal(layers[name], expected[name])

    name = "last_hidden_state"
    exact = run_onnxruntime(export("minilm"), sample)[name]
    theirs = relative_error(run_onnxruntime(path, sample)[name], exact)
    assert relative_error(run_ingot(ingot, path, sample)[name], exact) < 1.1 * theirs
