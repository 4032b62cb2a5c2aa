"""Writes served/, the weightless models that the target `request` serves."""

import json
import tempfile
from pathlib import Path

import onnx_models
import tiny_models
from seeds.bundles import bundle
from seeds.text import library_tokenizers

TEMPLATE = (
    '{# Calls are <tool_call>{"name": ...}</tool_call> #}{{ tools | length if tools }}'
    "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}"
    "{% for call in m.tool_calls %}{{ call.function.arguments | tojson }}{% endfor %}</s>"
    "{% endfor %}<|assistant|>"
)
CONFIG = tiny_models.DEFAULT_CONFIG | {
    "vocab_size": 266,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
    "num_key_value_heads": 1,
    "max_position_embeddings": 96,
}
INPUTS = "int64[1, T] input_ids, int64[1, T] token_type_ids"


def write_chat(folder):
    tiny_models.write_model(folder, CONFIG, tiny_models.random_weights(CONFIG, 0))
    controls = ["<tool_call>", "</tool_call>", "<think>", "</think>"]
    tokenizer = tiny_models.write_tokenizer(folder, template=TEMPLATE, controls=controls)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)


def write_encoders(folder):
    *_, tokenizer = library_tokenizers()
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    (folder / "config.json").write_text(json.dumps({"max_position_embeddings": 16}))
    table = {"table": onnx_models.noise(0, 16, 4)}
    embed = f"g ({INPUTS}) => (y) {{ y = Gather(table, input_ids) }}"
    rerank = f"""g ({INPUTS}) => (logits) {{
        x = Gather(table, input_ids)
        logits = ReduceMean<axes = [1, 2], keepdims = 0>(x)
    }}"""
    onnx_models.save(folder / "embed.onnx", embed, table)
    onnx_models.save(folder / "rerank.onnx", rerank, table)


if __name__ == "__main__":
    for name, write in {"chat": write_chat, "encoders": write_encoders}.items():
        with tempfile.TemporaryDirectory() as scratch:
            write(Path(scratch))
            (Path(__file__).parents[1] / "served" / name).write_bytes(bundle(Path(scratch)))
