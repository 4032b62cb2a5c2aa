"""The NPU's fixed-point target, against the ONNX reference and against float models."""

import json

import numpy as np
import onnx
import pytest
from onnx_models import noise, run_ingot, run_onnxruntime, save, write_list
from onnxruntime import quantization
from quantized_ops import OPS, quantized_op
from test_onnx_models import export, onnx_exports
from test_reproducibility import INSTRUCTION_SETS

FIXED = ["--backend", "npu", "--target", "fixed", "--no-fallback"]


def cosine(a, b):
    return float(np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b))


def steps_apart(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    return np.abs(found.astype(int) - expected).max()


def quantize(ingot, model, samples, folder, bits):
    path = folder / f"a{bits}.onnx"
    widths = ["--act_bw", bits, "--weight_bw", 8]
    ingot("quantize", model, path, "--input_list", write_list(folder, samples), *widths)
    return path


def images(count):
    return [{"x": noise(seed, 2, 3, 24, 24)} for seed in range(count)]


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("op", OPS)
def test_each_op_is_within_one_step_of_the_reference(ingot, tmp_path, op, bits):
    for dtype in (f"uint{bits}", f"int{bits}"):
        sample, expected = quantized_op(tmp_path / "m.onnx", op, np.dtype(dtype).type, seed=bits)
        assert (
            steps_apart(run_ingot(ingot, tmp_path / "m.onnx", sample, *FIXED)["yq"], expected) <= 1
        )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("name", ["resnet18", "mobilenetv2", "minilm"])
def test_published_models(ingot, published, tmp_path, name, bits):
    model, sample = published(name, bits), onnx_exports.sample_for(name, seed=100)
    ingot("compile", model, *FIXED, "-o", tmp_path / "blob")
    kernels = json.loads(ingot("inspect", tmp_path / "blob", "--json").stdout)["kernels"]
    assert all(kernel["name"].startswith("fixed_") for kernel in kernels)

    found = run_ingot(ingot, tmp_path / "blob", sample, "--backend", "npu", "--no-fallback")
    assert "compiled again" not in ingot.log[-1]
    plain = run_ingot(ingot, model, sample, *FIXED, env={"INGOT_ISA": "scalar"})
    of_peer = run_onnxruntime(model, sample)
    for key, floats in run_onnxruntime(export(name), sample).items():
        assert np.array_equal(found[key], plain[key])
        least = 0.99 if bits == 16 else cosine(of_peer[key], floats) - 0.01
        assert cosine(found[key], floats) >= least


@pytest.mark.parametrize("bits", [8, 16])
def test_no_instruction_set_or_power_mode_changes_a_bit(ingot, network, tmp_path, bits):
    model, sample = quantize(ingot, network, images(4), tmp_path, bits), images(5)[-1]
    expected = run_ingot(ingot, model, sample, *FIXED)["y"]
    assert cosine(expected, run_onnxruntime(model, sample)["y"]) > 0.9999
    for isa in INSTRUCTION_SETS:
        found = run_ingot(ingot, model, sample, *FIXED, env={"INGOT_ISA": isa})["y"]
        assert np.array_equal(found, expected), isa
    for mode in ("burst", "balanced", "power_saver", "low_power_saver"):
        found = run_ingot(ingot, model, sample, *FIXED, "--perf_profile", mode)["y"]
        assert np.array_equal(found, expected), mode


@pytest.mark.parametrize("activations", ["QUInt8", "QUInt16"])
def test_a_file_of_onnxruntimes_quantizer(ingot, network, tmp_path, activations):
    class Reader(quantization.CalibrationDataReader):
        samples = iter(images(4))

        def get_next(self):
            return next(self.samples, None)

    path, sample = tmp_path / "q.onnx", images(5)[-1]
    kind = getattr(quantization.QuantType, activations)
    quantization.quantize_static(network, path, Reader(), per_channel=True, activation_type=kind)
    found = run_ingot(ingot, path, sample, *FIXED)["y"]
    assert cosine(found, run_onnxruntime(path, sample)["y"]) > 0.9999


def deepest_product(path, depth):
    """Every product is as large as it can be."""
    text = f"""g (uint16[1, {depth}] xq) => (yq) {{
        x = DequantizeLinear(xq, one, zero)
        w = DequantizeLinear(wq, one)
        y = MatMul(x, w)
        yq = QuantizeLinear(y, step, top)
    }}"""
    constants = {"one": np.float32(1), "zero": np.uint16(0), "top": np.uint16(65535)}
    constants |= {"wq": np.full((depth, 3), -128, np.int8), "step": np.float32(2**24)}
    return save(path, text, constants, opset=21), {"xq": np.full((1, depth), 65535, np.uint16)}


def test_the_deepest_sum_is_exact_and_a_deeper_one_is_refused(ingot, tmp_path):
    model, sample = deepest_product(tmp_path / "m.onnx", 65536)
    exact = 65535 - 65536 * 65535 * 128 / 2**24
    assert np.abs(run_ingot(ingot, model, sample, *FIXED)["yq"] - exact).max() <= 0.5
    model, _ = deepest_product(tmp_path / "m.onnx", 65537)
    assert "65537" in ingot("compile", model, *FIXED, "-o", tmp_path / "blob", status=1).stderr


def test_a_float_model_is_refused_with_the_command_that_quantizes_it(ingot, network, tiny_nvfp4):
    for model in (network, tiny_nvfp4):
        refusal = ingot("bench", "-m", model, *FIXED[:-1], status=1).stderr
        assert "ingot quantize MODEL.onnx OUT.onnx --input_list LIST --act_bw 16" in refusal


def test_a_node_without_an_integer_form_is_named(ingot, tmp_path):
    sample, _ = quantized_op(tmp_path / "m.onnx", "softmax of a sum", np.uint8)
    model = onnx.load(tmp_path / "m.onnx")
    next(node for node in model.graph.node if node.op_type == "Softmax").op_type = "Hardmax"
    onnx.save(model, tmp_path / "m.onnx")
    refusal = ingot("bench", "-m", tmp_path / "m.onnx", *FIXED, status=1).stderr
    assert "no integer kernel takes this form" in refusal and "from 'y')" in refusal
    found = run_ingot(ingot, tmp_path / "m.onnx", sample, *FIXED[:-1])["yq"]
    assert "the CPU runs" in ingot.log[-1]
    assert steps_apart(found, run_onnxruntime(tmp_path / "m.onnx", sample)["yq"]) <= 1
