"""A small random model of each architecture, made by transformers."""

import json

import numpy as np
import tiny_models
from safetensors.numpy import load_file, save_file

SIZES = {
    "vocab_size": 300,
    "hidden_size": 128,
    "intermediate_size": 192,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}
GEMMA = SIZES | {"num_hidden_layers": 7, "head_dim": 64, "sliding_window": 70}
GEMMA_ROPE = {
    "full_attention": {"rope_type": "linear", "factor": 8.0, "rope_theta": 1e6},
    "sliding_attention": {"rope_type": "default", "rope_theta": 5000.0},
}
GPT2 = {"vocab_size": 300, "n_embd": 128, "n_layer": 2, "n_head": 4, "n_positions": 256}
QWEN35 = SIZES | {
    "num_hidden_layers": 5,
    "head_dim": 64,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 6,
    "linear_key_head_dim": 32,
    "linear_value_head_dim": 32,
}
QWEN35_MOE = QWEN35 | {
    "layer_types": ["linear_attention", "full_attention"] * 2 + ["linear_attention"],
    "num_experts": 6,
    "num_experts_per_tok": 2,
    "moe_intermediate_size": 64,
    "shared_expert_intermediate_size": 128,
}
GPT_OSS = SIZES | {
    "num_hidden_layers": 3,
    "intermediate_size": 64,
    "head_dim": 64,
    "num_local_experts": 6,
    "num_experts_per_tok": 2,
    "sliding_window": 40,
    "rope_parameters": YARN | {"rope_theta": 1.5e5, "truncate": False},
}
LONG_ROPE = {
    "rope_type": "longrope",
    "factor": 4.0,
    "short_factor": [1 + i / 8 for i in range(16)],
    "long_factor": [1.0 + i for i in range(16)],
}

# By name: the model type and its settings.
MODELS = {
    "llama": ("llama", SIZES),
    "mistral": ("mistral", SIZES | {"sliding_window": None}),
    "qwen2": ("qwen2", SIZES | {"tie_word_embeddings": True}),
    "qwen2-yarn": ("qwen2", SIZES | {"rope_parameters": YARN | {"rope_theta": 1e4}}),
    "qwen3": ("qwen3", SIZES | {"head_dim": 64}),
    "gemma3": ("gemma3_text", GEMMA | {"query_pre_attn_scalar": 64, "rope_parameters": GEMMA_ROPE}),
    "phi3": ("phi3", SIZES | {"sliding_window": 33, "original_max_position_embeddings": 256}),
    "phi3-partial": ("phi3", SIZES | {"partial_rotary_factor": 0.75}),
    "phi3-long": (
        "phi3",
        SIZES | {"rope_parameters": LONG_ROPE, "original_max_position_embeddings": 64},
    ),
    "qwen35": ("qwen3_5_text", QWEN35),
    "qwen35moe": ("qwen3_5_moe_text", QWEN35_MOE),
    "gpt-oss": ("gpt_oss", GPT_OSS),
    "gpt2": ("gpt2", GPT2 | {"n_ctx": 256}),
}
# llama.cpp's converter drops one of these models' settings.
NOT_CONVERTED = {
    "gpt-oss-truncated": ("gpt_oss", GPT_OSS | {"rope_parameters": YARN | {"rope_theta": 1.5e5}}),
    "mistral-window": ("mistral", SIZES | {"sliding_window": 64}),
    "gemma3-scale": (
        "gemma3_text",
        GEMMA | {"query_pre_attn_scalar": 20, "sliding_window_pattern": 3},
    ),
}


def randomize(model):
    """Norms and biases too. Each layer changes its input by about the input's own size."""
    import torch

    torch.manual_seed(0)
    for name, values in model.named_parameters():
        if values.dim() == 1:
            values.data += torch.randn_like(values) / 4
        else:
            is_transposed = (
                ".c_" in name or model.config.model_type == "gpt_oss" and values.dim() == 3
            )
            inputs = values.shape[-2 if is_transposed else -1]
            values.data = torch.randn_like(values) / inputs**0.5
        if name.endswith("A_log"):  # some heads remember a token or two, and some hundreds
            values.data = torch.linspace(-6, 1, len(values))[torch.randperm(len(values))]
        if name.endswith("gate_up_proj_bias"):  # gpt-oss's clamps are at 7
            values.data[:, ::5] *= 80
    return model


def write(folder, model_type, settings):
    import transformers

    config = transformers.AutoConfig.for_model(model_type, **settings)
    randomize(transformers.AutoModelForCausalLM.from_config(config)).save_pretrained(folder)
    return folder


def write_all(root):
    for name, model in (MODELS | NOT_CONVERTED).items():
        write(root / name, *model)
    publish_qwen35(root / "qwen35moe", root / "qwen35moe-published")
    publish_gpt_oss(root / "gpt-oss", root / "gpt-oss-published")


def read(folder):
    return json.loads((folder / "config.json").read_text()), load_file(folder / "model.safetensors")


def publish_qwen35(source, folder):
    """Within a model that has images, and with a layer that drafts tokens."""
    text, weights = read(source)
    draft = {
        name.replace("model.layers.1.", "mtp.layers.0."): values
        for name, values in weights.items()
        if name.startswith("model.layers.1.")
    }
    draft["mtp.fc.weight"] = np.ones((128, 256))
    weights = {name.replace("model.", "model.language_model."): w for name, w in weights.items()}
    weights["model.visual.merger.norm.weight"] = np.ones(8)
    del text["architectures"]
    config = {
        "model_type": "qwen3_5_moe",
        "architectures": ["Qwen3_5MoeForConditionalGeneration"],
        "text_config": text | {"mtp_num_hidden_layers": 1},
    }
    tiny_models.write_model(folder, config, weights | draft)


def publish_gpt_oss(source, folder):
    """With random MXFP4 experts, and gives the source transformers' decoding of them."""
    import torch
    from transformers.integrations.mxfp4 import convert_moe_packed_tensors

    config, weights = read(source)
    packed = dict(weights)
    random = np.random.default_rng(0)
    for name in [name for name in weights if name.endswith("_proj")]:
        experts, inputs, outputs = packed.pop(name).shape
        blocks = random.integers(256, size=(experts, outputs, inputs // 32, 16), dtype=np.uint8)
        scales = random.integers(120, 124, size=blocks.shape[:3], dtype=np.uint8)
        packed |= {f"{name}_blocks": blocks, f"{name}_scales": scales}
        decoded = convert_moe_packed_tensors(torch.tensor(blocks), torch.tensor(scales))
        weights[name] = decoded.float().contiguous().numpy()
    save_file(weights, source / "model.safetensors", {"format": "pt"})
    folder.mkdir()
    save_file(packed, folder / "model.safetensors")
    config["quantization_config"] = {"quant_method": "mxfp4"}
    (folder / "config.json").write_text(json.dumps(config))
