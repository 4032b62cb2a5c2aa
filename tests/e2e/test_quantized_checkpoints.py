"""Quantized safetensors, against the decoding of the libraries that wrote them."""

import functools
import json
import shutil
import subprocess
import sys

import gguf
import numpy as np
import pytest
import tiny_models
from test_logits import TOLERANCE, reference_logits, relative_error

torch = pytest.importorskip("torch")
import quantized_folders  # noqa: E402
from safetensors.torch import load_file, save_file  # noqa: E402

IDS = tiny_models.random_ids(70)
LAYER = "model.layers.0"

# The default's 192 and 320 make ragged tiles and FP8 blocks of 32. WIDE makes blocks of 128.
EXPERTS = tiny_models.QWEN3_MOE | tiny_models.WIDE | {"num_experts": 4, "num_experts_per_tok": 2}
WRITERS = {
    "modelopt": quantized_folders.write_with_modelopt,
    "compressed-tensors": quantized_folders.write_with_compressed_tensors,
    "transformers": quantized_folders.write_with_transformers,
}
# By the library and a name: the model, and the recipe. Layers that no pattern matches stay floats.
CHECKPOINTS = {
    "modelopt dense": (
        {},
        {
            "0.mlp": "NVFP4_DEFAULT",
            "1.mlp": "FP8_2D_BLOCKWISE_WEIGHT_ONLY",
            "0.self_attn": "FP8_PER_CHANNEL_PER_TOKEN",
            "1.self_attn.o_proj": "FP8_DEFAULT",
        },
    ),
    "modelopt experts": (EXPERTS, {"experts": "NVFP4_DEFAULT", "self_attn": "FP8_DEFAULT"}),
    "modelopt mxfp4": ({"num_hidden_layers": 1}, {"mlp": "MXFP4_DEFAULT"}),
    "compressed-tensors dense": (
        {},
        {
            "(up|down)_proj": "NVFP4",
            "gate_proj": "FP8_BLOCK",
            "q_proj": "FP8_DYNAMIC",
            "k_proj": "MXFP4",
            "o_proj": "FP8",
        },
    ),
    "compressed-tensors experts": (
        EXPERTS,
        {
            "0.mlp.*(gate|up)_proj": "NVFP4",
            "1.mlp.*(gate|up)_proj": "MXFP4",
            "down_proj": "FP8_DYNAMIC",
            "q_proj": "MXFP8",
        },
    ),
    "compressed-tensors odd sizes": (
        {"hidden_size": 60, "intermediate_size": 150, "num_hidden_layers": 1},
        {"mlp.*_proj": "FP8_BLOCK", "q_proj": "FP8_DYNAMIC"},
    ),
    "transformers experts": (EXPERTS, {"_proj": (128, 128)}),
    "transformers small tiles": ({"num_hidden_layers": 1}, {"_proj": (32, 64)}),
}
MIXED = ["modelopt dense", "modelopt experts", "compressed-tensors experts"]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    """Gives a quantized folder, and a float one with what the library decodes from it."""

    @functools.cache
    def write(name):
        changes, recipe = CHECKPOINTS[name]
        root = tmp_path_factory.mktemp("checkpoint")
        decoded = tiny_models.random_model(root / "decoded", **changes)
        packed = shutil.copytree(decoded, root / "packed")
        weights = WRITERS[name.split()[0]](decoded, packed, recipe)
        assert weights
        floats = {k: v.clone() for k, v in load_file(decoded / "model.safetensors").items()}
        save_file(
            floats | {k: v.contiguous() for k, v in weights.items()}, decoded / "model.safetensors"
        )
        return packed, decoded

    return write


def tensors_of(path):
    return {tensor.name: tensor.data for tensor in gguf.GGUFReader(path).tensors}


def changed_copy(folder, destination, change_tensors=None, change_config=None):
    shutil.copytree(folder, destination)
    if change_tensors:
        tensors = change_tensors(load_file(folder / "model.safetensors"))
        save_file(tensors, destination / "model.safetensors")
    if change_config:
        config = json.loads((folder / "config.json").read_text())
        (destination / "config.json").write_text(json.dumps(change_config(config)))
    return destination


def refusal(ingot, folder):
    return ingot("logits", folder, "--ids", 1, "-o", folder / "x.npy", status=1).stderr


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_weights_equal_the_librarys_decoding(quantized, checkpoint, name):
    """compressed-tensors decodes to BF16, so its results are one rounding from the exact ones."""
    tolerance = 2**-8 if name.startswith("compressed-tensors") else 2**-22
    found, expected = (tensors_of(quantized(folder, "f32")) for folder in checkpoint(name))
    assert found.keys() == expected.keys()
    for tensor, values in expected.items():
        np.testing.assert_allclose(found[tensor], values, rtol=tolerance, err_msg=tensor)


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_a_folder_runs_as_its_weights_do(logits, quantized, checkpoint, name):
    packed, _ = checkpoint(name)
    exact = logits(quantized(packed, "f32"), IDS)
    assert relative_error(logits(packed, IDS, "--act", "f32"), exact) <= TOLERANCE


@pytest.mark.parametrize("name", ["modelopt dense", "transformers experts"])
def test_logits_match_transformers(logits, checkpoint, name):
    packed, decoded = checkpoint(name)
    found = logits(packed, IDS, "--act", "f32")
    assert relative_error(found, reference_logits(decoded, IDS)) <= TOLERANCE


@pytest.mark.parametrize("name", MIXED)
def test_decode_and_the_npu_give_prefills_bits(logits, checkpoint, name):
    packed, _ = checkpoint(name)
    expected = logits(packed, IDS)
    for options in (["-ub", 1], ["--backend", "npu", "--no-fallback"]):
        assert np.array_equal(logits(packed, IDS, *options), expected)


@pytest.mark.parametrize("name", MIXED)
def test_on_opencl(logits, checkpoint, opencl, name):
    packed, _ = checkpoint(name)
    ids, options = IDS[:21], ["--act", "f32", "-ub", 20]  # the last token is decoded
    found = logits(packed, ids, *options, *opencl)
    assert relative_error(found, logits(packed, ids, *options)) <= TOLERANCE


def test_a_context_binary_keeps_the_weights_for_other_backends(ingot, logits, checkpoint, tmp_path):
    packed, _ = checkpoint("modelopt experts")
    ingot("compile", packed, "-o", tmp_path / "model.ingot")
    found, expected = (
        logits(model, IDS[:4], "--backend", "reference")
        for model in (tmp_path / "model.ingot", packed)
    )
    assert np.array_equal(found, expected)


def test_input_scales_reach_a_gguf_file(quantized, checkpoint):
    packed, _ = checkpoint("compressed-tensors dense")
    tensors = tensors_of(quantized(packed, "nvfp4"))
    expected = quantized_folders.LARGEST_INPUT / 2688
    assert tensors["blk.1.ffn_down.input_scale"] == pytest.approx([expected])
    assert "blk.1.attn_output.input_scale" not in tensors  # FP8's has another meaning

    packed, _ = checkpoint("modelopt experts")
    stored = load_file(packed / "model.safetensors")
    scales = [stored[f"{LAYER}.mlp.experts.{i}.down_proj.input_scale"].item() for i in range(4)]
    found = tensors_of(quantized(packed, "nvfp4"))["blk.0.ffn_down_exps.input_scale"]
    assert found.tolist() == scales


def test_calibration_reads_fp8_experts(ingot, checkpoint, tmp_path):
    """The library's floats are exactly ours, so the two results must be the same."""
    (tmp_path / "text").write_text("The quick brown fox jumps over the lazy dog. " * 12)
    results = []
    for folder in checkpoint("transformers experts"):
        path = tmp_path / f"{folder.name}.gguf"
        ingot("quantize", folder, path, "--type", "nvfp4", "--calibration", tmp_path / "text")
        results.append(tensors_of(path))
    assert "blk.0.ffn_up_exps.input_scale" in results[0]
    np.testing.assert_equal(*results)


def test_joint_matrices_keep_their_row_scales(logits, tmp_path):
    """Phi-3 is a Llama whose projections share matrices."""
    source = tiny_models.random_model(tmp_path / "float", num_hidden_layers=1)
    llama = shutil.copytree(source, tmp_path / "llama")
    quantized_folders.write_with_compressed_tensors(source, llama, {"_proj": "FP8_DYNAMIC"})

    def join(tensors):
        for joint, parts in (
            ("self_attn.qkv", ["self_attn.q", "self_attn.k", "self_attn.v"]),
            ("mlp.gate_up", ["mlp.gate", "mlp.up"]),
        ):
            for suffix in ("weight", "weight_scale"):
                rows = [tensors.pop(f"{LAYER}.{part}_proj.{suffix}") for part in parts]
                tensors[f"{LAYER}.{joint}_proj.{suffix}"] = torch.cat(rows)
        return tensors

    phi3 = changed_copy(llama, tmp_path / "phi3", join, lambda c: c | {"model_type": "phi3"})
    assert np.array_equal(logits(phi3, IDS), logits(llama, IDS))


def test_wrapped_names_and_parts_that_are_left_out(logits, checkpoint, tmp_path):
    def wrap(tensors):
        wrapped = {k.replace("model.", "model.language_model."): v for k, v in tensors.items()}
        for name in ("mtp.fc.weight", "model.visual.proj.weight"):
            wrapped[name] = torch.ones(4, 4).to(torch.float8_e4m3fn)  # without a scale
        return wrapped | {f"{LAYER}.self_attn.k_proj.k_scale": torch.tensor(1.0)}

    packed, _ = checkpoint("modelopt experts")
    wrapped = changed_copy(packed, tmp_path / "model", wrap)
    assert np.array_equal(logits(wrapped, IDS), logits(packed, IDS))


def test_inspect_supports_and_measures_fp8(ingot, checkpoint):
    packed, _ = checkpoint("transformers experts")
    report = json.loads(ingot("inspect", packed, "--json").stdout)
    assert all(each["supported"] for each in report["types"].values())
    stored = sum(each["bytes"] for each in report["types"].values())
    block_scales = report["types"]["F8_E4M3"]["bytes"] // 128 * 4
    assert report["memory"]["weight_bytes"] == stored + block_scales


@pytest.fixture(scope="module")
def large_folder(tmp_path_factory):
    """FP8 matrices of 17 MB, which load in more than one batch of rows."""
    folder = tmp_path_factory.mktemp("large")
    config = tiny_models.DEFAULT_CONFIG | tiny_models.WIDE | {"intermediate_size": 520 * 128}
    (folder / "config.json").write_text(json.dumps(config))
    torch.manual_seed(0)
    tensors = {}
    for name, shape in tiny_models.weight_shapes(config).items():
        if ".mlp." in name:
            codes = torch.empty(shape, dtype=torch.uint8)
            codes.view(torch.int64).random_(-(2**63), None)
            tensors[name] = (codes & 0xBF).view(torch.float8_e4m3fn)  # below 2 in size
            tensors[f"{name}_scale"] = torch.rand(shape[0]) * 4 / shape[1] ** 0.5
        else:
            tensors[name] = torch.randn(shape) / (shape[1] ** 0.5 if len(shape) == 2 else 1)
    save_file(tensors, folder / "model.safetensors")
    return folder


def peak_bytes(*command):
    """From a small parent, since a child's count starts at its parent's size."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, *map(str, command)])
    return 1024 * int(output.split()[-1])


def test_no_weight_is_in_memory_twice(ingot, large_folder, tmp_path):
    size = (large_folder / "model.safetensors").stat().st_size
    running = peak_bytes(ingot.path, "logits", large_folder, "--ids", 1, "-o", tmp_path / "x.npy")
    assert size < running < 1.75 * size
    assert peak_bytes(ingot.path, "quantize", large_folder, "/dev/null", "--type", "bf16") < size


def test_batches_of_rows_make_the_whole_matrix(logits, large_folder, opencl):
    expected = logits(large_folder, [1], "--backend", "reference")
    for options in ([], opencl):
        assert relative_error(logits(large_folder, [1], *options), expected) <= TOLERANCE


def negated(tensor):
    return (-tensor.float()).to(tensor.dtype)


def with_a_nan(tensor):
    values = tensor.float()
    values.view(-1)[-1] = torch.nan
    return values.to(tensor.dtype)


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("0.mlp.up_proj.weight_scale", lambda t: t[:, :4], "weight_scale of F8_E4M3 [320, 12]"),
        ("0.mlp.up_proj.weight_scale", negated, "up_proj.weight_scale': block scale 0 is negative"),
        (
            "0.mlp.up_proj.weight_scale_2",
            lambda t: t.repeat(2),
            "_scale_2' must be one positive float",
        ),
        ("0.mlp.up_proj.weight_scale_2", None, "only as NVFP4, with a weight_scale_2 beside it"),
        ("0.mlp.up_proj.weight", lambda t: t[:, :80], "a multiple of 64 inputs, found 160"),
        ("0.mlp.up_proj.pre_quant_scale", lambda _: torch.ones(192), "pre_quant_scale' is no part"),
        ("1.mlp.up_proj.weight_scale", None, "up_proj.weight': F8_E4M3 needs a weight_scale"),
        (
            "1.mlp.up_proj.weight_scale",
            lambda t: t.transpose(0, 2),
            "[3, 2] for tiles of 128 by 128",
        ),
        ("1.mlp.up_proj.weight_scale", with_a_nan, "up_proj.weight_scale': a scale is nan"),
        (
            "1.mlp.up_proj.weight",
            with_a_nan,
            "up_proj.weight': a weight of row 319 is not a number",
        ),
        ("1.mlp.up_proj.weight", lambda t: t.to(torch.float8_e5m2), "has type F8_E5M2"),
    ],
)
def test_a_wrong_tensor(ingot, checkpoint, tmp_path, name, spoil, cause):
    def change(tensors):
        original = tensors.pop(f"model.layers.{name}", None)
        return tensors | ({f"model.layers.{name}": spoil(original).contiguous()} if spoil else {})

    folder = changed_copy(checkpoint("modelopt dense")[0], tmp_path / "model", change)
    assert cause in refusal(ingot, folder)


def test_experts_of_two_types_are_refused(ingot, checkpoint, tmp_path):
    stem = f"{LAYER}.mlp.experts.2.up_proj"

    def change(tensors):
        others = {name: values for name, values in tensors.items() if stem not in name}
        return others | {f"{stem}.weight": torch.ones(256, 256)}

    folder = changed_copy(checkpoint("modelopt experts")[0], tmp_path / "model", change)
    assert f"'{stem}.weight' is F32, and the experts before it are NVFP4" in refusal(ingot, folder)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"transform_config": {"config_groups": {"u": {}}}}, "transform_config"),
        ({"quant_method": "gptq"}, "the quant_method 'gptq' is not supported"),
        ({"quant_method": "awq"}, "the quant_method 'awq' is not supported"),
        ({"quant_algo": "NVFP4_AWQ"}, "the quant_algo 'NVFP4_AWQ' is not supported"),
        (
            {"config_groups": {"w4": {"weights": {"type": "int", "num_bits": 4}}}},
            "config_groups: w4: weights of the type 'int' with 4 bits",
        ),
        ({"weight_block_size": [0, 128]}, "weight_block_size: expected the size of a tile"),
        ({"weight_block_size": [64, 64]}, "FP8 tiles of several sizes"),
    ],
)
def test_an_unsupported_setting(ingot, checkpoint, tmp_path, settings, cause):
    def change(config):
        return config | {"quantization_config": config["quantization_config"] | settings}

    packed, _ = checkpoint("compressed-tensors dense")
    assert cause in refusal(ingot, changed_copy(packed, tmp_path / "model", None, change))
