"""Seeds of the model formats. Each function takes the program and a scratch folder."""

import json
import subprocess

import gguf
import numpy as np
import onnx
import onnx_models
import quantized_ops
import tiny_models
import transformers_models
from conftest import ROOT
from seeds.bundles import bundle, file_part
from test_onnx_suite import SUITE

SMALL = {
    "vocab_size": 8,
    "hidden_size": 64,
    "intermediate_size": 64,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
}
SMALL_GPT2 = {"vocab_size": 8, "n_embd": 64, "n_layer": 1, "n_head": 2, "n_positions": 16}
MOE = tiny_models.QWEN3_MOE | {"num_experts": 2, "num_experts_per_tok": 1, "head_dim": 32}
STORED = ROOT / "tests" / "data" / "formats"
LARGEST_ONNX_BYTES = 8192


def architectures(scratch):
    for name, (model_type, settings) in transformers_models.MODELS.items():
        small = SMALL_GPT2 if model_type == "gpt2" else settings | SMALL
        yield transformers_models.write(scratch / name, model_type, small)


def small_model(folder, vocabulary=8, **changes):
    config = tiny_models.DEFAULT_CONFIG | changes | SMALL | {"vocab_size": vocabulary}
    config |= {"num_hidden_layers": 1, "eos_token_id": 2, "moe_intermediate_size": 64}
    return tiny_models.write_model(folder, config, tiny_models.random_weights(config, 0))


def safetensors(ingot, scratch):
    from test_quantized_checkpoints import CHECKPOINTS, WRITERS

    for folder in architectures(scratch):
        yield bundle(folder)
    transformers_models.publish_qwen35(scratch / "qwen35moe", scratch / "with images")
    transformers_models.publish_gpt_oss(scratch / "gpt-oss", scratch / "mxfp4")
    yield from map(bundle, [scratch / "with images", scratch / "mxfp4"])

    for name, (changes, recipe) in CHECKPOINTS.items():
        source = small_model(scratch / f"{name} source", vocabulary=64, **changes)
        (scratch / name).mkdir()
        recipe = {key: (32, 32) if type(value) is tuple else value for key, value in recipe.items()}
        if "FP8_2D_BLOCKWISE_WEIGHT_ONLY" in recipe.values():  # which needs a width of 128
            recipe = {"mlp": "NVFP4_DEFAULT", "self_attn": "FP8_PER_CHANNEL_PER_TOKEN"}
        WRITERS[name.split()[0]](source, scratch / name, recipe)
        yield bundle(scratch / name)

    folder = small_model(scratch / "sharded")
    names = transformers_models.read(folder)[1]
    (folder / "model.safetensors").rename(folder / "a.safetensors")
    index = {"weight_map": dict.fromkeys(names, "a.safetensors")}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    yield bundle(folder)


def gguf_files(ingot, scratch):
    path = scratch / "model.gguf"
    for folder in architectures(scratch):
        for type_name in ("bf16", "nvfp4"):
            ingot("quantize", folder, path, "--type", type_name)
            yield file_part(path)

    ingot("quantize", small_model(scratch / "whole"), path, "--type", "f32")
    reader = gguf.GGUFReader(path)
    (scratch / "split").mkdir()
    writer = gguf.GGUFWriter(scratch / "split" / path.name, "llama", split_max_tensors=8)
    for key, field in reader.fields.items():
        if key.startswith("llama."):
            writer.add_key_value(key, field.contents(), *field.types)
    for tensor in reader.tensors:
        writer.add_tensor(tensor.name, tensor.data)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    yield bundle(scratch / "split")
    yield (STORED / "sample.gguf").read_bytes()


def node_tests():
    """The suite's models, with all inputs but the first as constants, and with all as constants."""
    for case in sorted(SUITE.iterdir()):
        model = onnx.load(case / "model.onnx")
        for kept in (1, 0):
            while len(model.graph.input) > kept and model.graph.input[-1].type.HasField(
                "tensor_type"
            ):
                name = model.graph.input.pop().name
                data = case / "test_data_set_0" / f"input_{len(model.graph.input)}.pb"
                model.graph.initializer.append(onnx.load_tensor(data))
                model.graph.initializer[-1].name = name
            if model.ByteSize() < LARGEST_ONNX_BYTES:
                yield model.SerializeToString()


def networks(scratch):
    """Files of several nodes, which the passes work on."""
    from test_stored_accelerator_files import every_kernel

    noise = onnx_models.noise
    image = """g (float[N, 2, 6, 6] x) => (y) {
        c = Conv<pads = [1, 1, 1, 1]>(x, w, b)
        n = BatchNormalization(c, b, b, b, v)
        s = Add(n, x)
        r = Relu(s)
        p = MaxPool<kernel_shape = [2, 2]>(r)
        m = GlobalAveragePool(p)
        f = Flatten(m)
        y = Gemm<transB = 1>(f, u)
    }"""
    weights = {"w": noise(0, 2, 2, 3, 3), "b": noise(1, 2), "u": noise(2, 3, 2)}
    yield onnx_models.save(scratch / "image.onnx", image, weights | {"v": abs(noise(3, 2))})
    attention = """g (int64[N, T] ids) => (y) {
        x = Gather(table, ids)
        n = LayerNormalization(x, b, b)
        size = Shape(x)
        q = MatMul(n, w)
        k = Transpose<perm = [0, 2, 1]>(q)
        scores = MatMul(q, k)
        shares = Softmax(scores)
        mixed = MatMul(shares, n)
        bent = Erf(mixed)
        y = Reshape(bent, size)
    }"""
    weights = {"table": noise(0, 5, 4), "b": noise(1, 4), "w": noise(2, 4, 4)}
    yield onnx_models.save(scratch / "attention.onnx", attention, weights)
    yield every_kernel(scratch / "coded.onnx")


def onnx_files(ingot, scratch):
    yield from node_tests()
    for path in networks(scratch):
        yield path.read_bytes()
        external = {"location": "weights", "size_threshold": 0, "save_as_external_data": True}
        (scratch / "weights").unlink(missing_ok=True)
        onnx.save(onnx.load(path), scratch / "external.onnx", **external)
        yield (scratch / "external.onnx").read_bytes()
    for op in quantized_ops.OPS:
        quantized_ops.quantized_op(scratch / "op.onnx", op, np.uint8)
        if (scratch / "op.onnx").stat().st_size < LARGEST_ONNX_BYTES:
            yield (scratch / "op.onnx").read_bytes()


def compiled(ingot, model, *options):
    """Yields nothing if it is refused."""
    path = model.with_suffix(".ingot")
    command = [ingot.path, "compile", model, "-o", path, *options]
    if subprocess.run(command, capture_output=True).returncode == 0:
        yield path.read_bytes()


def context_binaries(ingot, scratch):
    seen = set()
    for data in node_tests():
        model = onnx.load_from_string(data)
        ops = tuple(node.op_type for node in model.graph.node)
        if len(ops) == 1 and ops not in seen and model.graph.input:
            seen.add(ops)
            (scratch / "node.onnx").write_bytes(data)
            yield from compiled(ingot, scratch / "node.onnx")
    for path in networks(scratch):
        yield from compiled(ingot, path)
    for folder in [small_model(scratch / "dense"), small_model(scratch / "moe", **MOE)]:
        ingot("quantize", folder, scratch / "model.gguf", "--type", "nvfp4")
        yield from compiled(ingot, scratch / "model.gguf", "-ub", "4")
    for name in ("version1.ingot", "version2.ingot", "version1.image"):
        yield (STORED / name).read_bytes()


def blobs(ingot, scratch):
    bounds = {"image": ["N=2"], "attention": ["N=2", "T=2"], "coded": []}
    for path in networks(scratch):
        options = [word for bound in bounds[path.stem] for word in ("--bound", bound)]
        for target in ("vector", "fixed", "tile"):
            yield from compiled(ingot, path, "--backend", "npu", "--target", target, *options)
    for path in STORED.glob("*blob"):
        yield path.read_bytes()
