"""`--act a4` against a simulation in NumPy, and the static scales that it takes from a file."""

import gguf_files
import numpy as np
import pytest
import tiny_models

IDS = tiny_models.random_ids(40)
CONFIG = tiny_models.DEFAULT_CONFIG | tiny_models.QWEN3_MOE


def round_to_minifloat(values, mantissa_bits, least_exponent, largest):
    exponents = np.floor(np.log2(np.maximum(np.abs(values), 2.0**least_exponent)))
    steps = 2 ** (exponents - mantissa_bits)
    return np.clip(np.round(values / steps) * steps, -largest, largest)


def round_to_nvfp4(x, global_scale):
    global_scale = global_scale or np.abs(x).max(axis=-1, keepdims=True) / 2688
    runs = (x / global_scale).reshape(*x.shape[:-1], -1, 16)
    peaks = np.abs(runs).max(axis=-1, keepdims=True)
    scales = round_to_minifloat(np.maximum(peaks / 6, 2**-9), 3, -6, 448)
    return (round_to_minifloat(runs / scales, 1, 0, 6) * scales).reshape(x.shape) * global_scale


def softmax(scores):
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def silu(x):
    return x / (1 + np.exp(-x))


def rope(heads):
    pairs = heads.shape[-1] // 2
    frequencies = CONFIG["rope_theta"] ** (-np.arange(pairs) / pairs)
    turns = np.exp(1j * np.arange(len(heads))[:, None, None] * frequencies)
    turned = (heads[..., :pairs] + 1j * heads[..., pairs:]) * turns
    return np.concatenate([turned.real, turned.imag], axis=-1)


class Simulation:
    """A tiny Qwen3 of one layer. Its Q8_0 output layer gets floats, where Ingot's gets int8."""

    def __init__(self, path):
        self.tensors = gguf_files.read_tensors(path)

    def weight(self, name):
        return gguf_files.dequantize(self.tensors, f"{name}.weight").astype(np.float64)

    def norm(self, x, name):
        mean_square = (x * x).mean(axis=-1, keepdims=True)
        return x / np.sqrt(mean_square + CONFIG["rms_norm_eps"]) * self.weight(name)

    def rounded_for(self, x, names):
        scales = [self.tensors.get(f"blk.0.{name}.input_scale") for name in names]
        return round_to_nvfp4(x, all(scales) and max(scale.data.max() for scale in scales))

    def project(self, x, *names):
        x = self.rounded_for(x, names)
        return [x @ self.weight(f"blk.0.{name}").T for name in names]

    def project_chosen(self, x, choices, *names):
        x = self.rounded_for(x, names)[..., None]
        return [(self.weight(f"blk.0.{name}")[choices] @ x)[..., 0] for name in names]

    def attention(self, x):
        flat = self.project(x, "attn_q", "attn_k", "attn_v")
        q, k, v = (rows.reshape(len(x), -1, CONFIG["head_dim"]) for rows in flat)
        q = rope(self.norm(q, "blk.0.attn_q_norm"))
        k = rope(self.norm(k, "blk.0.attn_k_norm"))
        group = q.shape[1] // k.shape[1]
        k, v = (cached.astype(np.float16).repeat(group, axis=1) for cached in (k, v))
        scores = np.einsum("qhd,khd->hqk", q, k) / CONFIG["head_dim"] ** 0.5
        shares = softmax(np.where(np.tri(len(x), dtype=bool), scores, -np.inf))
        mixed = np.einsum("hqk,khd->qhd", shares, v).reshape(len(x), -1)
        return self.project(mixed, "attn_output")[0]

    def swiglu(self, x):
        gate, up = self.project(x, "ffn_gate", "ffn_up")
        return self.project(silu(gate) * up, "ffn_down")[0]

    def mixture(self, x):
        scores = x @ self.weight("blk.0.ffn_gate_inp").T
        choices = np.argsort(-scores)[:, : CONFIG["num_experts_per_tok"]]
        shares = softmax(np.take_along_axis(scores, choices, axis=1))
        gate, up = self.project_chosen(x[:, None], choices, "ffn_gate_exps", "ffn_up_exps")
        (down,) = self.project_chosen(silu(gate) * up, choices, "ffn_down_exps")
        return (down * shares[..., None]).sum(axis=1)

    def logits(self, ids):
        feed_forward = self.swiglu if "blk.0.ffn_up.weight" in self.tensors else self.mixture
        x = self.weight("token_embd")[ids]
        x += self.attention(self.norm(x, "blk.0.attn_norm"))
        x += feed_forward(self.norm(x, "blk.0.ffn_norm"))
        return self.norm(x, "output_norm") @ self.weight("output").T


@pytest.fixture(scope="module", params=["QWEN3", "QWEN3_MOE"])
def model(request, quantized, tmp_path_factory):
    changes = getattr(tiny_models, request.param) | {"num_hidden_layers": 1}
    return quantized(tiny_models.random_model(tmp_path_factory.mktemp("a4"), **changes), "nvfp4")


@pytest.mark.parametrize("peak", [None, 20, 1], ids=["per token", "static", "static, clipping"])
def test_the_logits_are_those_of_the_simulation(logits, model, tmp_path, peak):
    if peak:
        model = gguf_files.with_input_scales(model, tmp_path / "static.gguf", peak)
    expected = Simulation(model).logits(IDS)

    def token_errors(activations):
        errors = logits(model, IDS, "--act", activations) - expected
        return np.linalg.norm(errors, axis=1) / np.linalg.norm(expected, axis=1)

    # 1% is for the output layer's int8. A value near a tie may round either way.
    assert np.quantile(token_errors("a4"), 0.9) <= 0.01
    assert token_errors("a8").min() > 0.05


def test_only_a4_uses_the_static_scales(logits, model, tmp_path):
    static = gguf_files.with_input_scales(model, tmp_path / "static.gguf", 1)
    assert np.array_equal(logits(static, IDS), logits(model, IDS))


def test_quantize_keeps_the_static_scales_of_nvfp4_weights(quantized, model, tmp_path):
    def input_scales(path):
        tensors = gguf_files.read_tensors(path).items()
        return {name: tensor.data.tolist() for name, tensor in tensors if "input_scale" in name}

    static = gguf_files.with_input_scales(model, tmp_path / "static.gguf", 20)
    assert len(input_scales(static)) == 7
    assert input_scales(quantized(static, "nvfp4")) == input_scales(static)
    assert not input_scales(quantized(static, "q8_0"))
