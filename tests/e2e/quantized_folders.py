"""Quantized copies of a float folder, written by the libraries that define them.

A writer takes the source, a folder for the quantized model, and a recipe: the library's own name
for a scheme, by a pattern for the layers that get it. It returns the library's decoding of them.
"""

import json
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file, save_file

LARGEST_INPUT = 12.0


def load(source):
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)


def separate_experts(model, source):
    """compressed-tensors quantizes only linear layers, and transformers fuses the experts."""
    from transformers.models.qwen3_moe.modeling_qwen3_moe import Qwen3MoeMLP

    config = model.config
    for layer in model.model.layers:
        layer.mlp.experts = torch.nn.ModuleList(
            Qwen3MoeMLP(config, config.moe_intermediate_size) for _ in range(config.num_experts)
        )
    model.load_state_dict(load_file(source / "model.safetensors"))


def calibrate(layer):
    """As llm-compressor's min-max observer."""
    from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam

    weights, settings = layer.weight.data, layer.quantization_scheme.weights
    rows, inputs = weights.shape
    tile = settings.block_structure or [
        rows if settings.strategy == "tensor" else 1,
        settings.group_size or inputs,
    ]
    padded = torch.nn.functional.pad(weights, (0, -inputs % tile[1], 0, -rows % tile[0]))
    tiles = padded.unflatten(1, (-1, tile[1])).unflatten(0, (-1, tile[0]))
    scale = None
    if hasattr(layer, "weight_global_scale"):
        scale = layer.weight_global_scale.data = generate_gparam(weights.min(), weights.max())
        layer.input_global_scale.data = generate_gparam(*torch.tensor([0, LARGEST_INPUT]))
    scales, _ = calculate_qparams(tiles.amin((1, 3)), tiles.amax((1, 3)), settings, scale)
    layer.weight_scale.data = scales.reshape(layer.weight_scale.shape)


def write_with_compressed_tensors(source, packed, recipe):
    from compressed_tensors import ModelCompressor
    from compressed_tensors import quantization as q

    model = load(source)
    if hasattr(model.config, "num_experts"):
        separate_experts(model, source)
    groups = {
        f"group_{index}": q.preset_name_to_scheme(scheme, [f"re:.*{pattern}"])
        for index, (pattern, scheme) in enumerate(recipe.items())
    }
    q.apply_quantization_config(model, q.QuantizationConfig(config_groups=groups))
    layers = {name: each for name, each in model.named_modules() if hasattr(each, "weight_scale")}
    for layer in layers.values():
        calibrate(layer)
    compressor = ModelCompressor.from_pretrained_model(model)
    compressor.compress_model(model)
    model.save_pretrained(packed)
    compressor.update_config(packed)
    compressor.decompress_model(model)
    return {f"{name}.weight": layer.weight.data.float() for name, layer in layers.items()}


def decode_with_modelopt(tensors, name):
    from modelopt.torch.quantization import qtensor

    codes, scale = tensors[name], tensors[f"{name}_scale"]
    if codes.dtype == torch.uint8:
        shape = (len(codes), 2 * codes.shape[1])
        if f"{name}_scale_2" not in tensors:
            packed = qtensor.MXFP4QTensor(shape, torch.float32, codes)
            return packed.dequantize(scale=scale, block_sizes={-1: 32})
        return qtensor.NVFP4QTensor(shape, torch.float32, codes).dequantize(
            scale=scale, double_scale=tensors[f"{name}_scale_2"], block_sizes={-1: 16}
        )
    packed = qtensor.FP8QTensor(codes.shape, torch.float32, codes)
    if scale.dim() == 4:
        return packed.dequantize(scale=scale[:, 0, :, 0], block_sizes={-1: 128, -2: 128})
    return packed.dequantize(scale=scale.reshape(-1, 1))


def write_with_modelopt(source, packed, recipe):
    with pytest.MonkeyPatch.context() as patch:  # it imports a decorator that torch has dropped
        patch.setattr(torch.jit, "script", lambda function: function, raising=False)
        from modelopt.torch import export, quantization

    rules = [{"quantizer_name": "*", "enable": False}]
    for pattern, scheme in recipe.items():
        rules += [
            rule | {"quantizer_name": f"*{pattern}{rule['quantizer_name']}"}
            for rule in getattr(quantization, f"{scheme}_CFG")["quant_cfg"]
            if "cfg" in rule
        ]
    model = load(source)
    settings = {"quant_cfg": rules, "algorithm": "max"}
    quantization.quantize(model, settings, lambda model: model(torch.arange(64)[None]))
    export.export_hf_checkpoint(model, export_dir=packed)

    tensors = load_file(packed / "model.safetensors")
    names = [name for name in tensors if f"{name}_scale" in tensors]
    return {name: decode_with_modelopt(tensors, name) for name in names}


def write_with_transformers(source, packed, recipe):
    """Its quantizer's conversions, since it loads a model for quantizing only onto a GPU."""
    from transformers import FineGrainedFP8Config
    from transformers.integrations.finegrained_fp8 import Fp8Dequantize, Fp8Quantize

    ((pattern, tile),) = recipe.items()
    owner = SimpleNamespace(quantization_config=FineGrainedFP8Config(weight_block_size=tile))
    tensors = load_file(source / "model.safetensors")
    chosen = {name: weights for name, weights in tensors.items() if pattern in name}
    tensors |= Fp8Quantize(owner).convert(chosen)
    save_file(tensors, packed / "model.safetensors")
    config = json.loads((source / "config.json").read_text())
    config["quantization_config"] = owner.quantization_config.to_dict()
    (packed / "config.json").write_text(json.dumps(config))

    def decode(name):
        parts = {"weight": tensors[name], "weight_scale_inv": tensors[f"{name}_scale_inv"]}
        return Fp8Dequantize(owner).convert(parts)["weight"]

    return {name: decode(name) for name in chosen}
