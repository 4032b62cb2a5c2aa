"""Quantizing with overrides, and models whose weights are in unusual places."""

import json

import numpy as np
import onnx
import pytest
from onnx_models import noise, relative_error, run_ingot, run_onnxruntime, save, write_list

SAMPLE = {"x": noise(0, 4, 16)}
WEIGHT = noise(1, 16, 16)


def model_of(folder, nodes, weights=None, **options):
    text = f"g (float[4, 16] x) => (float[4, 16] y) {{ {nodes} }}"
    return save(folder / "m.onnx", text, {"w": WEIGHT} | (weights or {}), **options)


def quantize(ingot, model, overrides=None, status=0):
    """The result, in a folder of its own, or the message of a refusal."""
    path = model.parent / "result" / "q.onnx"
    path.parent.mkdir()
    options = ["--input_list", write_list(model.parent, [SAMPLE])]
    if overrides:
        (model.parent / "o.json").write_text(json.dumps({"encodings": [overrides]}))
        options += ["--quantization_overrides", model.parent / "o.json"]
    result = ingot("quantize", model, path, *options, status=status)
    return result.stderr if status else path


def check_close(ingot, quantized, model):
    onnx.checker.check_model(quantized, full_check=True)
    expected = run_onnxruntime(model, SAMPLE)["y"]
    assert relative_error(run_onnxruntime(quantized, SAMPLE)["y"], expected) < 0.03
    assert relative_error(run_ingot(ingot, quantized, SAMPLE)["y"], expected) < 0.03


@pytest.mark.parametrize(
    "entry",
    [
        {"name": "w", "min": -4, "max": 0.1},
        {"name": "w", "output_dtype": "int8", "y_scale": [0.03] * 16, "axis": -1},
        {"name": "x", "min": -3.2, "max": 3.175, "scale": 0.025},
    ],
)
def test_an_override_may_leave_out_what_follows_from_the_rest(ingot, tmp_path, entry):
    model = model_of(tmp_path, "y = MatMul(x, w)", {"w": -abs(WEIGHT)})
    check_close(ingot, quantize(ingot, model, entry), model)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"name": "w", "y_scale": [0.03] * 16, "axis": 0}, "along axis 0"),
        ({"name": "w", "scale": 0.03, "offset": 0, "is_symmetric": "False"}, "symmetric"),
        ({"name": "w", "scale": [0.03], "offset": [0], "is_sym": False}, "symmetric"),
        ({"name": "w", "y_scale": 0.03, "output_dtype": "uint8"}, "symmetric"),
        ({"name": "x", "min": 3, "max": -3}, "above its max"),
        ({"name": "x", "scale": "0.025"}, "scale must be a number"),
        ({"name": "i", "scale": 1, "offset": 0}, "no float32 value"),
    ],
)
def test_an_override_that_cannot_be_followed_is_refused(ingot, tmp_path, entry, message):
    model = model_of(tmp_path, "p = MatMul(x, w) i = Cast<to = 7>(p) y = Cast<to = 1>(i)")
    assert message in quantize(ingot, model, entry, status=1)


def test_an_override_rounds_an_output(ingot, tmp_path):
    entry = {"name": "y", "scale": 1, "offset": -128}
    path = quantize(ingot, model_of(tmp_path, "y = MatMul(x, w)"), entry)
    onnx.checker.check_model(path, full_check=True)
    found = run_ingot(ingot, path, SAMPLE)["y"]
    assert np.array_equal(found, found.round()) and np.abs(found - SAMPLE["x"] @ WEIGHT).max() < 0.7


@pytest.mark.parametrize(
    "nodes",
    [
        "a = MatMul(x, w) twice = Add(k, k) b = MatMul(twice, w) y = Add(a, b)",
        "y = MatMul(x, w) unused = Relu(x) b = MatMul(unused, w)",
    ],
)
def test_a_product_that_never_runs_stays_in_floats(ingot, tmp_path, nodes):
    model = model_of(tmp_path, nodes, {"k": noise(2, 4, 16)})
    check_close(ingot, quantize(ingot, model), model)


def constant(name, values):
    tensor = onnx.numpy_helper.from_array(values, name)
    return onnx.helper.make_node("Constant", [], [name], value=tensor)


def test_external_data_of_nodes_and_subgraphs_comes_inside(ingot, tmp_path):
    nodes = """p = MatMul(x, w) a = Add(p, k) top = ReduceMax<keepdims = 0>(a) c = Less(top, top)
        y = If(c) <then_branch = t () => (float[4, 16] r) { r = Neg(a) },
                   else_branch = e () => (float[4, 16] s) { s = Add(a, inner) }>"""
    path = model_of(tmp_path, nodes)
    model = onnx.load(path)
    inner = onnx.numpy_helper.from_array(noise(2, 4, 16), "inner")
    model.graph.node[-1].attribute[1].g.initializer.append(inner)
    model.graph.node.insert(0, constant("k", noise(3, 4, 16)))
    whole = model.SerializeToString()
    onnx.save(model, path, save_as_external_data=True, size_threshold=0, convert_attribute=True)
    check_close(ingot, quantize(ingot, path), whole)


@pytest.mark.parametrize("in_node", [False, True])
def test_a_shared_weight_keeps_no_floats(ingot, tmp_path, in_node):
    path = model_of(tmp_path, "v = Identity(w) u = Identity(v) a = MatMul(x, w) y = MatMul(a, u)")
    if in_node:
        model = onnx.load(path)
        del model.graph.initializer[:]
        model.graph.node.insert(0, constant("w", WEIGHT))
        onnx.save(model, path)
    quantized = quantize(ingot, path)
    check_close(ingot, quantized, path)
    graph = onnx.load(quantized).graph
    assert {w.data_type for w in graph.initializer if len(w.dims) == 2} == {onnx.TensorProto.INT8}
    assert not {"Constant", "Identity"} & {node.op_type for node in graph.node}
