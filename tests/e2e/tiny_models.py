"""Tiny language models, written as Hugging Face folders; `ingot quantize` makes GGUF files of them.

folder = random_model(tmp_path / "random", seed=1, num_hidden_layers=1)
folder = random_model(tmp_path / "experts", **QWEN3_MOE)
folder = scripted_model(tmp_path / "toy", [b"red", b", green"])  # always answers "red, green"
"""

import json

import numpy as np
import safetensors.numpy
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

# Ids 0 to 255 are the bytes. A scripted model's pieces follow the control tokens.
CONTROL_TOKENS = ["<s>", "</s>", "<|user|>", "<|assistant|>", "<|system|>"]
BOS, EOS, USER, ASSISTANT, SYSTEM, FIRST_PIECE = range(256, 262)

# A chat of one message of N bytes has N + 3 tokens, and BOS.
CHAT_TEMPLATE = (
    "{% for message in messages %}<|{{ message.role }}|>{{ message.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)

# The width ends in a short activation group, and the vocabulary in a short tile.
DEFAULT_CONFIG = {
    "model_type": "llama",
    "architectures": ["LlamaForCausalLM"],
    "vocab_size": 300,
    "hidden_size": 192,
    "intermediate_size": 320,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "max_position_embeddings": 4096,
    "rms_norm_eps": 1e-5,
    "rope_theta": 10000.0,
    "tie_word_embeddings": False,
    "bos_token_id": BOS,
    "eos_token_id": EOS,
}

# Changes to the default. As in the published models, the heads are wider in all than the model.
QWEN3 = {"model_type": "qwen3", "architectures": ["Qwen3ForCausalLM"], "head_dim": 64}
QWEN3_MOE = QWEN3 | {
    "model_type": "qwen3_moe",
    "architectures": ["Qwen3MoeForCausalLM"],
    "num_experts": 12,
    "num_experts_per_tok": 3,
    "moe_intermediate_size": 128,
    "norm_topk_prob": True,
}

# Every row is whole blocks of 256, as K-quants need.
WIDE = {
    "hidden_size": 256,
    "intermediate_size": 512,
    "moe_intermediate_size": 256,
    "num_attention_heads": 4,
}


def feed_forward_shapes(config):
    def swiglu(prefix, inner_width):
        return {
            f"{prefix}.gate_proj": (inner_width, config["hidden_size"]),
            f"{prefix}.up_proj": (inner_width, config["hidden_size"]),
            f"{prefix}.down_proj": (config["hidden_size"], inner_width),
        }

    if "num_experts" not in config:
        return swiglu("mlp", config["intermediate_size"])
    shapes = {"mlp.gate": (config["num_experts"], config["hidden_size"])}
    for expert in range(config["num_experts"]):
        shapes |= swiglu(f"mlp.experts.{expert}", config["moe_intermediate_size"])
    return shapes


def weight_shapes(config):
    width = config["hidden_size"]
    head_size = config.get("head_dim", width // config["num_attention_heads"])
    query_width = config["num_attention_heads"] * head_size
    kv_width = config["num_key_value_heads"] * head_size
    projections = {
        "self_attn.q_proj": (query_width, width),
        "self_attn.k_proj": (kv_width, width),
        "self_attn.v_proj": (kv_width, width),
        "self_attn.o_proj": (width, query_width),
        **feed_forward_shapes(config),
    }
    shapes = {"model.embed_tokens.weight": (config["vocab_size"], width)}
    for layer in range(config["num_hidden_layers"]):
        prefix = f"model.layers.{layer}"
        shapes[f"{prefix}.input_layernorm.weight"] = (width,)
        shapes[f"{prefix}.post_attention_layernorm.weight"] = (width,)
        if config["model_type"].startswith("qwen3"):
            shapes[f"{prefix}.self_attn.q_norm.weight"] = (head_size,)
            shapes[f"{prefix}.self_attn.k_norm.weight"] = (head_size,)
        for name, shape in projections.items():
            shapes[f"{prefix}.{name}.weight"] = shape
            if config.get("mlp_bias" if name.startswith("mlp") else "attention_bias"):
                shapes[f"{prefix}.{name}.bias"] = shape[:1]
    shapes["model.norm.weight"] = (width,)
    if not config["tie_word_embeddings"]:
        shapes["lm_head.weight"] = (config["vocab_size"], width)
    return shapes


def random_weights(config, seed):
    """Each layer changes its input by about the input's own size, so a fault anywhere shows."""
    generator = np.random.default_rng(seed)
    weights = {}
    for name, shape in weight_shapes(config).items():
        values = generator.standard_normal(shape, dtype=np.float32)
        if name.endswith("norm.weight"):
            weights[name] = 1 + values / 4
        elif name.endswith(".bias"):
            weights[name] = values / 2
        else:
            weights[name] = values / shape[1] ** 0.5
    return weights


def byte_level_spelling(piece):
    """Byte-level BPE spells a visible byte as itself, and the others from U+0100 on."""
    hidden = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
    return "".join(chr(0x100 + hidden.index(byte) if byte in hidden else byte) for byte in piece)


def write_tokenizer(folder, pieces=(), template=CHAT_TEMPLATE, add_bos=True, controls=()):
    """There are no merges, so a text is encoded a byte at a time, and never as `pieces`.

    `controls` are more control tokens, which come last.
    """
    names = [byte_level_spelling([byte]) for byte in range(256)]
    names += [*CONTROL_TOKENS, *map(byte_level_spelling, pieces)]
    tokenizer = Tokenizer(models.BPE({name: id for id, name in enumerate(names)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([*CONTROL_TOKENS, *controls])
    if add_bos:
        tokenizer.post_processor = processors.TemplateProcessing(
            single="<s> $A", special_tokens=[("<s>", BOS)]
        )
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {"bos_token": "<s>", "eos_token": "</s>"}
    if template:
        settings["chat_template"] = template
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return tokenizer


def write_model(folder, config, weights, dtype="float32"):
    """Writes the configuration and the weights, without a tokenizer."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    path = folder / "model.safetensors"
    if dtype == "bfloat16":  # NumPy lacks it
        import torch
        from safetensors.torch import save_file

        save_file({name: torch.tensor(w).bfloat16() for name, w in weights.items()}, path)
    else:
        safetensors.numpy.save_file({name: w.astype(dtype) for name, w in weights.items()}, path)
    return folder


def random_model(folder, seed=0, dtype="float32", **config_changes):
    config = DEFAULT_CONFIG | config_changes
    write_model(folder, config, random_weights(config, seed), dtype)
    write_tokenizer(folder)
    return folder


def scripted_model(folder, script, endless=False, context=4096, **tokenizer_options):
    """A model that answers with the distinct byte strings of `script`, one token each.

    It then ends its turn or, if `endless`, starts again. The latest token alone decides the next
    one, so a text that ends in a one-byte piece is continued from that piece.
    """
    pieces = [piece for piece in script if len(piece) > 1]
    ids = [FIRST_PIECE + pieces.index(piece) if len(piece) > 1 else piece[0] for piece in script]
    width = 320  # one dimension for each token
    config = DEFAULT_CONFIG | {
        "vocab_size": FIRST_PIECE + len(pieces),
        "hidden_size": width,
        "intermediate_size": 64,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "num_key_value_heads": 1,
        "head_dim": 64,
        "max_position_embeddings": context,
    }
    successors = np.full(config["vocab_size"], ids[0])
    successors[ids] = [*ids[1:], ids[0] if endless else EOS]

    weights = {name: np.zeros(shape, np.float32) for name, shape in weight_shapes(config).items()}
    weights["model.embed_tokens.weight"] = np.eye(config["vocab_size"], width)
    weights["model.norm.weight"] += 4  # the successor's logit is then 71, and all others are 0
    weights["lm_head.weight"][successors, np.arange(config["vocab_size"])] = 1
    write_model(folder, config, weights)
    write_tokenizer(folder, pieces, **tokenizer_options)
    return folder


def random_ids(count, seed=0, vocabulary=256):
    return np.random.default_rng(seed).integers(vocabulary, size=count).tolist()
