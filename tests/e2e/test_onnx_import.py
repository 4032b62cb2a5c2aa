"""What the ONNX suite leaves out: files, refusals, dynamic shapes and seeded random layers."""

import numpy as np
import onnx
import pytest
from onnx_models import (
    check_against_onnxruntime,
    noise,
    run_ingot,
    run_onnxruntime,
    save,
    write_list,
)

MATMUL = "g (float[2, 40] x) => (float[2, 30] y) { y = MatMul(x, w) }"
EXTERNAL = {"save_as_external_data": True, "location": "the weights.bin"}


def refusal(ingot, model):
    return ingot("compile", model, "-o", model.with_suffix(".ingot"), status=1).stderr


def test_external_data(ingot, tmp_path):
    model = save(tmp_path / "m.onnx", MATMUL, {"w": noise(0, 40, 30)}, **EXTERNAL)
    check_against_onnxruntime(ingot, model, {"x": noise(1, 2, 40)})


@pytest.mark.parametrize("location", ["../the weights.bin", "{}/the weights.bin", "a/../../w"])
def test_external_data_stays_in_the_models_folder(ingot, tmp_path, location):
    path = save(tmp_path / "m.onnx", MATMUL, {"w": noise(0, 40, 30)}, **EXTERNAL)
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location.format(tmp_path)
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "m.onnx").write_bytes(model.SerializeToString())
    assert "not inside the model's folder" in refusal(ingot, tmp_path / "inner" / "m.onnx")


def test_one_message_lists_all_that_is_missing(ingot, tmp_path):
    text = "g (float[2] x) => (float[2] y) { a = example.One(x) b = Relu(a) y = example.Two(b) }"
    message = refusal(ingot, save(tmp_path / "m.onnx", text))
    assert "example.One" in message and "example.Two" in message


def test_a_truncated_model_is_refused(ingot, network, tmp_path):
    whole = network.read_bytes()
    for size in np.random.default_rng(0).integers(1, len(whole) - 60, 20):
        (tmp_path / "cut.onnx").write_bytes(whole[:size])
        assert "cut.onnx" in refusal(ingot, tmp_path / "cut.onnx")


def test_a_loop_with_a_branch_and_shapes_that_depend_on_the_data(ingot, tmp_path):
    text = """g (float[N] x, int64 n) => (float[M] y, float[K] sums) {
        positive = Greater(x, zero)
        kept = Compress(x, positive)
        y, sums = Loop(n, yes, kept) <body = b (int64 i, bool go, float[M] v)
                                          => (bool on, float[M] w, float s) {
            on = Identity(go)
            s = ReduceSum<keepdims = 0>(v)
            large = Greater(s, ten)
            w = If(large) <then_branch = t () => (float[M] r) { r = Sqrt(v) },
                           else_branch = e () => (float[M] q) { q = Add(v, v) }>
        }>
    }"""
    weights = {"zero": np.float32(0), "ten": np.float32(10), "yes": True}
    model = save(tmp_path / "m.onnx", text, weights)
    check_against_onnxruntime(ingot, model, {"x": noise(0, 11), "n": np.array(5)})


def test_patches_become_tokens_without_a_transposition_back(ingot, tmp_path):
    text = """g (float[2, 3, 8, 12] x) => (float[2, 6, 5] y) {
        patches = Conv<strides = [4, 4]>(x, w)
        flat = Reshape(patches, shape)
        tokens = Transpose<perm = [0, 2, 1]>(flat)
        y = Softmax(tokens)
    }"""
    model = save(tmp_path / "m.onnx", text, {"w": noise(0, 5, 3, 4, 4), "shape": [2, 5, 6]})
    check_against_onnxruntime(ingot, model, {"x": noise(1, 2, 3, 8, 12)})
    assert " 1 transpose" in ingot("inspect", model).stdout


def test_matmul_n_bits(ingot, tmp_path):
    text = """g (float[3, 64] x) => (float[3, 20] y) {
        y = com.microsoft.MatMulNBits<K = 64, N = 20, bits = 4, block_size = 32>(x, codes, scales)
    }"""
    codes = np.random.default_rng(0).integers(0, 256, (20, 2, 16), np.uint8)
    model = save(tmp_path / "m.onnx", text, {"codes": codes, "scales": noise(1, 40)})
    check_against_onnxruntime(ingot, model, {"x": noise(2, 3, 64)})


@pytest.mark.parametrize("seed", range(60))
def test_random_convolutions(ingot, tmp_path, seed):
    random = np.random.default_rng(seed)
    kinds = [(1, 48, 37), (1, 5, 70), (3, 7, 9), (21, 1, 1), (1, 300, 17), (1, 32, 32)]
    groups, channels, columns = kinds[seed % len(kinds)]
    is_plain = seed % 4 < 2  # as Winograd needs it
    kernel = [3, 3] if is_plain else random.integers(1, 5, 2).tolist()
    strides, dilations = ([1, 1], [1, 1]) if is_plain else random.integers(1, 3, (2, 2)).tolist()
    text = f"""g (float[N, {groups * channels}, H, W] x) => (float[N, C, P, Q] y) {{
        c = Conv<group = {groups}, strides = {strides}, dilations = {dilations},
                 pads = {random.integers(0, 3, 4).tolist()}>(x, w, b)
        y = {random.choice(["Relu", "Sigmoid", "HardSwish", "Identity"])}(c)
    }}"""
    w = noise(seed, groups * columns, channels, *kernel, scale=0.1)
    model = save(tmp_path / "m.onnx", text, {"w": w, "b": noise(1, groups * columns)})
    x = noise(2, random.integers(1, 3), groups * channels, *random.integers(7, 24, 2))
    fixed = ["--shape", "x=" + "x".join(map(str, x.shape))] if random.integers(2) else []
    check_against_onnxruntime(ingot, model, {"x": x}, *fixed)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_attention_to_nothing_gives_zeros(ingot, tmp_path, backend):
    text = """g (float[1, 1, 2, 4] q, bool[2, 2] m) => (float[1, 1, 2, 4] y) {
        y = Attention(q, q, q, m)
    }"""
    sample = {"q": noise(0, 1, 1, 2, 4), "m": np.array([[False, False], [True, True]])}
    model = save(tmp_path / "m.onnx", text, opset=23)
    check_against_onnxruntime(ingot, model, sample, "--backend", backend)


@pytest.mark.parametrize(("span", "step"), [(5, 1), (-5, -2), (5, -1), (2**50 + 8, 2**48)])
@pytest.mark.parametrize("inputs", ["", "int64 a, int64 b, int64 s"])
def test_a_range_of_timestamps(ingot, tmp_path, span, step, inputs):
    start = 1_700_000_000_000_000
    values = {"a": np.array(start), "b": np.array(start + span), "s": np.array(step)}
    text = f"g ({inputs}) => (int64[N] y) {{ y = Range(a, b, s) }}"
    model = save(tmp_path / "m.onnx", text, None if inputs else values)
    found = run_ingot(ingot, model, values if inputs else {})["y"]
    assert found.tolist() == list(range(start, start + span, step))


@pytest.mark.parametrize("is_constant", [True, False])
def test_nearest_resize_of_opset_10(ingot, tmp_path, is_constant):
    scales = {"s": np.float32([1, 1, 1.5, 0.7])}
    text = f"""g (float[1, 1, 5, 20] x {"" if is_constant else ", float[4] s"})
               => (float[1, 1, H, W] y) {{ y = Resize<mode = "nearest">(x, s) }}"""
    model = save(tmp_path / "m.onnx", text, scales if is_constant else None, opset=10)
    sample = {"x": noise(0, 1, 1, 5, 20)} | ({} if is_constant else scales)
    check_against_onnxruntime(ingot, model, sample)


def test_upsample_of_opset_7(ingot, tmp_path):
    text = """g (float[1, 1, 2, 3] x) => (float[1, 1, 4, 6] y) {
        y = Upsample<scales = [1.0, 1.0, 2.0, 2.0]>(x)
    }"""
    model = save(tmp_path / "m.onnx", text, opset=7)
    check_against_onnxruntime(ingot, model, {"x": noise(0, 1, 1, 2, 3)})


@pytest.mark.parametrize("mode", ["wrap", "reflect", "edge"])
def test_a_negative_pad_crops_first(ingot, tmp_path, mode):
    text = f"""g (float[6, 10] x, int64[4] p) => (float[H, W] y, float[H, W] z) {{
        y = Pad<mode = "{mode}">(x, p)
        z = Pad<mode = "{mode}">(x, fixed)
    }}"""
    pads = np.int64([2, -2, -1, 3])
    model = save(tmp_path / "m.onnx", text, {"fixed": pads}, opset=19)
    check_against_onnxruntime(ingot, model, {"x": noise(0, 6, 10), "p": pads})


def test_no_result_replaces_external_data(ingot, tmp_path):
    model = save(tmp_path / "m.onnx", MATMUL, {"w": noise(0, 40, 30)}, **EXTERNAL)
    data = tmp_path / EXTERNAL["location"]
    inputs = write_list(tmp_path, [{"x": noise(1, 2, 40)}])
    for command in (["compile", model, "-o"], ["quantize", "--input_list", inputs, model]):
        assert "replace the external data" in ingot(*command, data, status=1).stderr
    assert data.read_bytes() == noise(0, 40, 30).tobytes()


def test_compile_gives_each_model_its_own_settings_and_name(ingot, tmp_path):
    (tmp_path / "other").mkdir()
    first = save(tmp_path / "m.onnx", "g (float[N, ?] x) => (float[N, ?] y) { y = Relu(x) }")
    second = save(tmp_path / "other" / "m.onnx", "g (float[T] t) => (float[T] y) { y = Neg(t) }")
    command = ["compile", first, "--with", f"decoder:={second}", "-o", tmp_path / "both.ingot"]
    ingot(*command, "--bound", "N=4", "--bound", "x[1]=5", "--shape", "t=77")
    shown = ingot("inspect", tmp_path / "both.ingot").stdout
    assert "decoder" in shown and "[77]" in shown
    assert "no free symbol 'Q'" in ingot(*command, "--bound", "Q=4", status=1).stderr


def test_nested_names_stay_short(ingot, tmp_path):
    header, name = '<domain: "example", opset_import: ["" : 17, "example" : 1]>', "n" * 2000
    text = f"""g (float[2] x) => (float[2] y) {{ y = example.Outer(x) }}
        {header} Outer (a) => ({name}) {{ {name} = example.Inner(a) }}
        {header} Inner (a) => (last) {{ last = Flatten<axis = 5>(a) }}"""
    assert "n/last': a tensor of rank 1" in refusal(ingot, save(tmp_path / "m.onnx", text))


def test_boxes_of_80_classes_are_joined(ingot, tmp_path):
    classes = range(80)
    nodes = " ".join(f"kept{i} = NonMaxSuppression(b, s, most, overlap, t{i})" for i in classes)
    text = f"""g (float[1, 9, 4] b, float[1, 1, 9] s) => (int64[N, 3] y) {{
        {nodes}
        all = Concat<axis = 0>({", ".join(f"kept{i}" for i in classes)})
        y = Slice(all, first, last)
    }}"""
    weights = {"most": [5], "overlap": np.float32([0.5]), "first": [1], "last": [-1]}
    model = save(
        tmp_path / "m.onnx", text, weights | {f"t{i}": np.float32([i / 50]) for i in classes}
    )
    sample = {"b": noise(0, 1, 9, 4), "s": noise(1, 1, 1, 9)}
    ingot("compile", model, "-o", tmp_path / "m.ingot")
    expected = run_onnxruntime(model, sample)["y"]
    for path in (model, tmp_path / "m.ingot"):
        assert np.array_equal(run_ingot(ingot, path, sample)["y"], expected)


@pytest.mark.parametrize("options", [[], ["--debug"]])
def test_outputs_that_repeat_a_name(ingot, tmp_path, options):
    text = "g (float[2] x) => (float[2] y, float[2] x, float[2] y) { y = Neg(x) }"
    found = run_ingot(ingot, save(tmp_path / "m.onnx", text), {"x": np.float32([1, 2])}, *options)
    assert {name: y.tolist() for name, y in found.items()} == {"y": [-1, -2], "x_out": [1, 2]}


def test_scanned_inputs_are_equally_long(ingot, tmp_path):
    text = """g (float[3] a, float[5] b) => (float[3] y) {
        y = Scan(a, b) <num_scan_inputs = 2, body = s (float p, float q) => (float r) {
            r = Add(p, q)
        }>
    }"""
    assert "equally long: found 3 and 5" in refusal(ingot, save(tmp_path / "m.onnx", text))


@pytest.mark.parametrize(
    "call",
    [
        "QLinearSigmoid(q, s, z, fine, low)",
        "QLinearLeakyRelu<alpha = 0.2>(q, s, z, s, z)",
        "QLinearSoftmax<axis = 1, opset = 13>(q, s, z, fine, low)",
        "QLinearSoftmax<axis = 2, opset = 11>(q, s, z, fine, low)",
        "QLinearAveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(q, s, z, s, z)",
        "QLinearAveragePool<kernel_shape = [3, 1], channels_last = 1>(q, s, z, s, z)",
        "QLinearConcat<axis = -1>(s, z, q, s, z, q, fine, low)",
        "DynamicQuantizeMatMul(x, w, scales, , bias)",
        "MatMulIntegerToFloat(q, w, s, scales, z, , bias)",
    ],
)
def test_onnxruntimes_quantized_operators(ingot, tmp_path, call):
    random = np.random.default_rng(0)
    result = "float" if "MatMul" in call else "uint8"
    text = f"""g (uint8[1, 3, 4, 8] q, float[1, 3, 4, 8] x) => ({result}[A, B, C, D] y) {{
        y = com.microsoft.{call}
    }}"""
    weights = {"s": np.float32(0.03), "z": np.uint8(120), "fine": np.float32(1 / 256)}
    weights |= {"low": np.uint8(0), "w": random.integers(-60, 60, (8, 5), np.int8)}
    weights |= {"scales": abs(noise(1, 5)), "bias": noise(2, 5)}
    model = save(tmp_path / "m.onnx", text, weights)
    sample = {"q": random.integers(0, 256, (1, 3, 4, 8), np.uint8), "x": noise(3, 1, 3, 4, 8)}
    found, expected = run_ingot(ingot, model, sample)["y"], run_onnxruntime(model, sample)["y"]
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert np.abs(found.astype(float) - expected).max() <= (1 if result == "uint8" else 1e-3)
