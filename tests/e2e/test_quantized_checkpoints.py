"""NVFP4 safetensors from ModelOpt and compressed-tensors, against those libraries' own decoding."""

import json
import shutil

import gguf
import numpy as np
import pytest
import tiny_models
from test_logits import TOLERANCE, reference_logits, relative_error

torch = pytest.importorskip("torch")
from safetensors.torch import load_file, save_file  # noqa: E402

IDS = tiny_models.random_ids(70)
LARGEST_INPUT = 12.0
UP = "model.layers.0.mlp.up_proj"


def write_with_compressed_tensors(source, packed, decoded):
    from compressed_tensors import ModelCompressor
    from compressed_tensors import quantization as q
    from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    scheme = q.preset_name_to_scheme("NVFP4", ["Linear"])
    config = q.QuantizationConfig(config_groups={"group_0": scheme}, ignore=["lm_head"])
    q.apply_quantization_config(model, config)
    for layer in model.modules():
        if hasattr(layer, "weight_scale"):
            runs = layer.weight.data.unflatten(1, (-1, 16))
            scale = generate_gparam(runs.min(), runs.max())
            block_scales, _ = calculate_qparams(runs.amin(2), runs.amax(2), scheme.weights, scale)
            layer.weight_global_scale.data = scale
            layer.weight_scale.data = block_scales
            layer.input_global_scale.data = generate_gparam(*torch.tensor([0, LARGEST_INPUT]))
    compressor = ModelCompressor.from_pretrained_model(model)
    compressor.compress_model(model)
    model.save_pretrained(packed)
    compressor.update_config(packed)

    compressor.decompress_model(model)
    weights = load_file(source / "model.safetensors")
    weights = {name: model.state_dict()[name].float() for name in weights}
    save_file(weights, decoded / "model.safetensors")


def write_with_modelopt(source, packed, decoded):
    """Its encoder's results, saved here under the names that its exporter gives them."""
    with pytest.MonkeyPatch.context() as patch:  # it imports a decorator that torch has dropped
        patch.setattr(torch.jit, "script", lambda function: function, raising=False)
        from modelopt.torch.quantization.qtensor import NVFP4QTensor

    weights = load_file(source / "model.safetensors")
    tensors = dict(weights)
    for name in [name for name in weights if name.endswith("_proj.weight")]:
        elements, block_scales, scale = NVFP4QTensor.quantize(weights[name], 16)
        tensors[name] = elements._quantized_data
        tensors[f"{name}_scale"] = block_scales
        tensors[f"{name}_scale_2"] = scale
        tensors[name.replace("weight", "input_scale")] = torch.tensor(LARGEST_INPUT / 2688)
        weights[name] = elements.dequantize(
            torch.float32, scale=block_scales, double_scale=scale, block_sizes={-1: 16}
        )
    tensors["model.layers.0.self_attn.k_proj.k_scale"] = torch.tensor(1.0)
    save_file(tensors, packed / "model.safetensors")
    save_file(weights, decoded / "model.safetensors")


# compressed-tensors decodes to BF16, so its results are one rounding from the exact ones.
WRITERS = {
    "modelopt": (write_with_modelopt, 2**-22),
    "compressed-tensors": (write_with_compressed_tensors, 2**-8),
}


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    """By library: the quantized folder, and a float one with what the library decodes from it."""
    source = tiny_models.random_model(tmp_path_factory.mktemp("float"))
    folders = {}
    for library, (write, _) in WRITERS.items():
        root = tmp_path_factory.mktemp(library)
        folders[library] = [shutil.copytree(source, root / name) for name in ("packed", "decoded")]
        write(source, *folders[library])
    return folders


def tensors_of(path):
    return {tensor.name: tensor.data for tensor in gguf.GGUFReader(path).tensors}


@pytest.mark.parametrize("library", WRITERS)
def test_weights_equal_the_librarys_decoding(quantized, checkpoints, library):
    found, expected = (tensors_of(quantized(folder, "f32")) for folder in checkpoints[library])
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=WRITERS[library][1], err_msg=name)


def test_logits_match_transformers(logits, checkpoints):
    packed, decoded = checkpoints["modelopt"]
    found = logits(packed, IDS, "--act", "f32")
    assert relative_error(found, reference_logits(decoded, IDS)) <= TOLERANCE


@pytest.mark.parametrize("library", WRITERS)
def test_input_scales_reach_a_gguf_file(logits, quantized, checkpoints, library):
    packed, _ = checkpoints[library]
    scale = tensors_of(quantized(packed, "nvfp4"))["blk.1.ffn_down.input_scale"]
    assert scale == pytest.approx([LARGEST_INPUT / 2688])
    exact = logits(quantized(packed, "f32"), IDS)
    assert relative_error(logits(packed, IDS, "--act", "f32"), exact) <= TOLERANCE


@pytest.mark.parametrize(
    ("suffix", "spoil", "cause"),
    [
        ("weight_scale", lambda t: t[:, :4].contiguous(), "weight_scale of F8_E4M3 [320, 12]"),
        ("weight_scale", lambda t: (-t.float()).to(t.dtype), "block scale 0 is negative"),
        ("weight_scale_2", lambda t: t.repeat(2), "weight_scale_2' must be one positive float"),
        ("weight", lambda t: t[:, :80].contiguous(), "a multiple of 64 inputs, found 160"),
        ("weight", lambda t: torch.ones(320, 192).to(torch.float8_e4m3fn), "F8_E4M3"),
        ("pre_quant_scale", lambda _: torch.ones(192), "pre_quant_scale' is no part"),
    ],
)
def test_a_wrong_tensor(ingot, checkpoints, tmp_path, suffix, spoil, cause):
    folder = shutil.copytree(checkpoints["modelopt"][0], tmp_path / "model")
    tensors = load_file(checkpoints["modelopt"][0] / "model.safetensors")
    tensors[f"{UP}.{suffix}"] = spoil(tensors.get(f"{UP}.{suffix}"))
    save_file(tensors, folder / "model.safetensors")
    assert cause in ingot("logits", folder, "--ids", 1, "-o", tmp_path / "x.npy", status=1).stderr


def test_rotated_weights_are_refused(ingot, checkpoints, tmp_path):
    folder = shutil.copytree(checkpoints["compressed-tensors"][0], tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    config["quantization_config"]["transform_config"] = {"config_groups": {"u": {}}}
    (folder / "config.json").write_text(json.dumps(config))
    result = ingot("logits", folder, "--ids", 1, "-o", tmp_path / "x.npy", status=1)
    assert "transform_config" in result.stderr
