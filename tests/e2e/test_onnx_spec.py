"""Corners of the ONNX specification that its node tests do not reach."""

import re

import numpy as np
import onnx
import pytest
from conftest import ROOT
from onnx import AttributeProto, helper
from onnx.reference import ReferenceEvaluator
from onnx_models import check_against_onnxruntime, noise, run_ingot, save, write_list
from test_onnx_import import refusal


def check_against_the_reference(ingot, model, sample):
    (expected,) = ReferenceEvaluator(str(model)).run(None, sample)
    found = run_ingot(ingot, model, sample)["y"]
    assert found.dtype == expected.dtype and np.array_equal(found, expected)


def test_every_attribute_of_every_opset_is_known(ingot, tmp_path):
    supported = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "ops.md").read_text()))
    nodes = []
    for opset in range(7, 28):
        for name in sorted(name for name in supported if onnx.defs.has(name, opset)):
            attributes = onnx.defs.get_schema(name, opset).attributes.values()
            for given in (attributes, [a for a in attributes if a.required]):
                nodes.append(helper.make_node(name, [], []))
                nodes[-1].attribute.extend(
                    AttributeProto(name=a.name, type=int(a.type)) for a in given
                )
    model = helper.make_model(
        helper.make_graph(nodes, "g", [], []), opset_imports=[helper.make_opsetid("", 27)]
    )
    onnx.save(model, tmp_path / "m.onnx")
    lacking = refusal(ingot, tmp_path / "m.onnx").partition("Ingot lacks ")[2].strip().split(", ")
    assert sorted(lacking) == [
        "the attribute 'directions' of Scan",
        "the attribute 'sparse_value' of Constant",
        "the attribute 'value_string' of Constant",
        "the attribute 'value_strings' of Constant",
    ]


def test_no_attribute_passes_as_its_default(ingot, tmp_path):
    text = """g (float[2] x) => (float[2] y) {
        a = LeakyRelu<alpha = 2>(x)
        b = Softmax<axes = [0], __note = 1>(a)
        y = Concat(b, b)
    }"""
    assert refusal(ingot, save(tmp_path / "m.onnx", text)).endswith(
        "LeakyRelu with 'alpha' as int (it must be float), the attribute 'axes' of Softmax, "
        "Concat without 'axis'\n"
    )


def test_a_functions_caller_must_give_an_attribute_its_type(ingot, tmp_path):
    text = """g (float[2] x) => (float[2] y) { y = example.Leak<slope = 2>(x) }
        <domain: "example", opset_import: ["" : 17]>
        Leak <slope> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }"""
    assert "'alpha' must be float" in refusal(ingot, save(tmp_path / "m.onnx", text))


def test_the_highest_of_two_opsets_holds(ingot, tmp_path):
    path = save(tmp_path / "m.onnx", "g (float[2, 3, 4] x) => (y) { y = Softmax(x) }", opset=13)
    model = onnx.load(path)
    model.opset_import.add(domain="ai.onnx", version=11)
    onnx.save(model, path)
    assert np.allclose(run_ingot(ingot, path, {"x": noise(0, 2, 3, 4)})["y"].sum(-1), 1)


def test_a_graph_in_two_pieces_is_not_cut_to_the_last(ingot, tmp_path):
    first = save(tmp_path / "a.onnx", "g (float[2] x) => (float[2] y) { y = Neg(x) }")
    second = save(tmp_path / "b.onnx", "g (float[2] u) => (float[2] v) { v = Abs(u) }")
    first.write_bytes(first.read_bytes() + second.read_bytes())
    assert "in several pieces" in refusal(ingot, first)


@pytest.mark.parametrize("is_fixed", [True, False])
@pytest.mark.parametrize(
    ("equation", "left", "right"),
    [("ij,jk", (2, 1), (5, 3)), ("aij,ijb->ba", (2, 1, 6), (6, 1, 3)), ("ij,ij->", (4, 3), (1, 3))],
)
def test_einsum_broadcasts_a_summed_axis(ingot, tmp_path, equation, left, right, is_fixed):
    a, b = (list(s) if is_fixed else f"[{', '.join('?' * len(s))}]" for s in (left, right))
    text = f'g (float{a} a, float{b} b) => (y) {{ y = Einsum<equation = "{equation}">(a, b) }}'
    sample = {"a": noise(0, *left), "b": noise(1, *right)}
    found = run_ingot(ingot, save(tmp_path / "m.onnx", text), sample)["y"]
    np.testing.assert_allclose(found, np.einsum(equation, *sample.values()), atol=1e-5)


@pytest.mark.parametrize("misfit", ["MatMul(x, x)", "Softmax<axis = 2>(x)", "Gather(w, far)"])
@pytest.mark.parametrize(("good", "bad"), [("then", "else"), ("else", "then")])
def test_a_branch_need_fit_only_when_it_is_taken(ingot, tmp_path, misfit, good, bad):
    text = f"""g (float[2, 3] x, bool c) => (float[2, 3] y) {{
        y = If(c) <{good}_branch = a () => (r) {{ r = Add(x, w) }},
                   {bad}_branch = b () => (q) {{ q = {misfit} }}>
    }}"""
    model = save(tmp_path / "m.onnx", text, {"w": noise(1, 3), "far": np.int64(7)})
    x = noise(0, 2, 3)
    ingot("compile", model, "-o", tmp_path / "m.ingot")
    for path in (model, tmp_path / "m.ingot"):
        found = run_ingot(ingot, path, {"x": x, "c": np.array(good == "then")})["y"]
        assert np.array_equal(found, x + noise(1, 3))
        inputs = write_list(tmp_path, [{"x": x, "c": np.array(bad == "then")}])
        files = ["--input-list", inputs, "--output-dir", tmp_path]
        assert f"its {bad}_branch cannot run (" in ingot("exec", path, *files, status=1).stderr


def test_one_branch_must_fit(ingot, tmp_path):
    text = """g (float[2, 3] x, bool c) => (float[2, 3] y) {
        y = If(c) <then_branch = a () => (r) { r = MatMul(x, x) },
                   else_branch = b () => (q) { q = Softmax<axis = 2>(x) }>
    }"""
    assert "has no axis 2" in refusal(ingot, save(tmp_path / "m.onnx", text))


def test_a_body_that_declares_its_iteration_as_a_list(ingot, tmp_path):
    text = """g (int64[1] n, bool[1] yes) => (int64[N, 1] y) {
        y = Loop(n, yes) <body = b (int64[1] i, bool[1] go) => (bool[1] on, int64[1] s) {
            on = Identity(go)
            s = Neg(i)
        }>
    }"""
    sample = {"n": np.int64([3]), "yes": np.array([True])}
    check_against_onnxruntime(ingot, save(tmp_path / "m.onnx", text), sample)


@pytest.mark.parametrize(
    ("dtype", "call", "opset"),
    [
        ("float", "Clip<min = 0.0>(x)", 7),
        ("float", "Clip(x, low)", 13),
        ("float16", "Clip(x)", 13),
        ("double", "Clip(x, , low)", 13),
    ],
)
def test_an_absent_bound_clips_infinities(ingot, tmp_path, dtype, call, opset):
    text = f"g ({dtype}[3] x, {dtype} low) => ({dtype}[3] y) {{ y = {call} }}"
    x = np.array([-np.inf, 0, np.inf], {"float": "float32"}.get(dtype, dtype))
    found = run_ingot(ingot, save(tmp_path / "m.onnx", text, opset=opset), {"x": x, "low": x[1]})
    largest = np.finfo(x.dtype).max
    low, high = 0 if dtype == "float" else -largest, 0 if dtype == "double" else largest
    assert found["y"].tolist() == [low, 0, high]


@pytest.mark.parametrize(("opset", "hot"), [(9, 0), (11, 1)])
def test_one_hot_counts_from_the_end_since_opset_11(ingot, tmp_path, opset, hot):
    text = "g (int64[2] i) => (float[2, 3] y) { y = OneHot(i, depth, values) }"
    model = save(tmp_path / "m.onnx", text, {"depth": 3, "values": np.float32([0, 1])}, opset)
    found = run_ingot(ingot, model, {"i": np.int64([-1, 1])})["y"]
    assert found.tolist() == [[0, 0, hot], [0, 1, 0]]


def test_attention_of_opset_23_broadcasts_a_mask_over_the_keys(ingot, tmp_path):
    text = """g (float[1, 1, 3, 4] q, float[3, 1] m) => (y, plain) {
        y = Attention(q, q, q, m)
        plain = Attention(q, q, q)
    }"""
    sample = {"q": noise(0, 1, 1, 3, 4), "m": noise(1, 3, 1)}
    found = run_ingot(ingot, save(tmp_path / "m.onnx", text, opset=23), sample)
    np.testing.assert_allclose(found["y"], found["plain"], atol=1e-5)


def test_a_batch_norm_that_is_not_spatial(ingot, tmp_path):
    text = """g (float[2, 3, 4] x) => (float[2, 3, 4] y) {
        y = BatchNormalization<spatial = 0>(x, a, b, b, v)
    }"""
    weights = {"a": noise(1, 3, 4), "b": noise(2, 3, 4), "v": 1 + abs(noise(3, 3, 4))}
    model = save(tmp_path / "m.onnx", text, weights, opset=7)
    check_against_onnxruntime(ingot, model, {"x": noise(0, 2, 3, 4)})


def test_a_batch_norms_statistics_may_have_another_type(ingot, tmp_path):
    text = "g (float[1, 1] x) => (y) { y = BatchNormalization<epsilon = 0.0>(x, a, a, m, v) }"
    weights = {"a": np.float32([3]), "m": np.float64([1]), "v": np.float64([4])}
    found = run_ingot(ingot, save(tmp_path / "m.onnx", text, weights), {"x": np.float32([[5]])})
    assert found["y"].item() == 9


@pytest.mark.parametrize("size", [11, 12, 13])
def test_an_output_shape_grows_at_the_end(ingot, tmp_path, size):
    text = f"""g (float[1, 2, 3] x) => (float[1, 1, {size}] y) {{
        y = ConvTranspose<strides = [4], output_shape = [{size}]>(x, w)
    }}"""
    model = save(tmp_path / "m.onnx", text, {"w": noise(1, 2, 1, 2)})
    check_against_onnxruntime(ingot, model, {"x": noise(0, 1, 2, 3)})


@pytest.mark.parametrize("pads", [[-5, 3], [3, -5]])
def test_a_pad_crops_into_the_other_margin(ingot, tmp_path, pads):
    model = save(tmp_path / "m.onnx", "g (float[4] x) => (y) { y = Pad(x, p) }", {"p": pads})
    assert run_ingot(ingot, model, {"x": noise(0, 4)})["y"].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("mode", "x"),
    [
        ("nearest", np.int32([2**24 + 1, -(2**31) + 1, 7])),
        ("nearest", np.float64([1 + 2**-40, 1e300, 7])),
        ("cubic", np.uint8([0, 0, 255, 255])),
    ],
)
def test_resizing_keeps_what_a_type_holds(ingot, tmp_path, mode, x):
    dtype = x.dtype.name.replace("float64", "double")
    text = f'g ({dtype}[N] x) => (y) {{ y = Resize<mode = "{mode}">(x, , s) }}'
    model = save(tmp_path / "m.onnx", text, {"s": np.float32([2])}, opset=19)
    check_against_the_reference(ingot, model, {"x": x})


@pytest.mark.parametrize("mode", ["floor", "round_prefer_ceil"])
@pytest.mark.parametrize("alignment", ["asymmetric", "half_pixel"])
def test_nearest_neighbours_at_scales_that_floats_round(ingot, tmp_path, alignment, mode):
    text = f"""g (float[20, 20, 20, 20] x) => (y) {{
        y = Resize<coordinate_transformation_mode = "{alignment}", nearest_mode = "{mode}">(x, , s)
    }}"""
    model = save(tmp_path / "m.onnx", text, {"s": np.float32([0.6, 1.2, 1 / 3, 0.3])})
    check_against_onnxruntime(ingot, model, {"x": noise(0, 20, 20, 20, 20)}, limit=0)


@pytest.mark.parametrize(
    ("call", "x"),
    [
        ("Gemm<alpha = 0.5, beta = 1.5>(x, x, x)", np.int32([[2, 4], [6, -8]])),
        ("Shrink<lambd = -1.0, bias = 0.25>(x)", np.float32([[-2, -0.5], [0.5, 2]])),
    ],
)
def test_unusual_factors(ingot, tmp_path, call, x):
    text = f"g ({x.dtype.name.replace('float32', 'float')}[2, 2] x) => (y) {{ y = {call} }}"
    check_against_the_reference(ingot, save(tmp_path / "m.onnx", text), {"x": x})


@pytest.mark.parametrize("precision", ["", "<precision = 1>"])
def test_quantizing_divides_in_the_scales_type(ingot, tmp_path, precision):
    text = f"g (float16[999] x) => (y) {{ y = QuantizeLinear{precision}(x, s, z) }}"
    model = save(tmp_path / "m.onnx", text, {"s": np.float16(0.013), "z": np.int8(0)}, opset=23)
    x = noise(0, 999).astype(np.float16)
    steps = x.astype(np.float32 if precision else np.float16) / np.float16(0.013)
    assert np.array_equal(run_ingot(ingot, model, {"x": x})["y"], np.rint(steps).clip(-128, 127))


def test_a_cubic_sample_beyond_the_border_repeats_each_tap(ingot, tmp_path):
    text = """g (float[1, 1, 3, 4] x, float[1, 9, 9, 2] at) => (float[1, 1, 9, 9] y) {
        y = GridSample<mode = "bicubic", padding_mode = "border">(x, at)
    }"""
    sample = {"x": noise(0, 1, 1, 3, 4), "at": noise(1, 1, 9, 9, 2)}
    check_against_onnxruntime(ingot, save(tmp_path / "m.onnx", text), sample)


def test_a_norm_other_than_1_or_2_is_refused(ingot, tmp_path):
    text = "g (float[2] x) => (y) { y = LpNormalization<p = 3>(x) }"
    assert "p must be 1 or 2" in refusal(ingot, save(tmp_path / "m.onnx", text))


@pytest.mark.parametrize("encoding", ["", ", step, zero"], ids=["floats", "codes"])
@pytest.mark.parametrize("transposed", [0, 1])
def test_qgemm(ingot, tmp_path, transposed, encoding):
    text = f"""g (uint8[3, 4] x) => (y) {{
        y = com.microsoft.QGemm<alpha = 0.5, transB = {transposed}>(
            x, step, zero, w, w_steps, w_zeros, bias{encoding})
    }}"""
    draw = np.random.default_rng(0).integers
    weights = {"step": np.float32(0.25), "zero": np.uint8(120)}
    weights |= {"w": draw(0, 256, (4, 4), np.uint8), "bias": draw(-999, 999, 4, np.int32)}
    weights |= {"w_steps": np.float32([3, 5, 7, 9]) / 1000, "w_zeros": np.uint8([90, 128, 140, 99])}
    model = save(tmp_path / "m.onnx", text, weights)
    check_against_onnxruntime(ingot, model, {"x": draw(0, 256, (3, 4), np.uint8)})


@pytest.mark.parametrize("channels_last", [0, 1])
def test_a_quantized_global_average(ingot, tmp_path, channels_last):
    text = f"""g (uint8[2, 3, 5, 7] x) => (y) {{
        y = com.microsoft.QLinearGlobalAveragePool<channels_last = {channels_last}>(x, a, b, c, d)
    }}"""
    weights = {"a": np.float32(0.25), "b": np.uint8(120), "c": np.float32(0.125), "d": np.uint8(99)}
    x = np.random.default_rng(0).integers(0, 256, (2, 3, 5, 7), np.uint8)
    check_against_onnxruntime(ingot, save(tmp_path / "m.onnx", text, weights), {"x": x})


@pytest.mark.parametrize(("kind", "lowest"), [("INT4", -8), ("UINT4", 0)])
def test_an_odd_number_of_4_bit_weights(ingot, tmp_path, kind, lowest):
    text = "g (float x) => (y) { y = DequantizeLinear(w, x) }"
    model = onnx.load(save(tmp_path / "m.onnx", text, opset=21))
    codes = np.arange(17) % 16 + lowest
    model.graph.initializer.append(
        helper.make_tensor("w", getattr(onnx.TensorProto, kind), [17], codes)
    )
    onnx.save(model, tmp_path / "m.onnx")
    found = run_ingot(ingot, tmp_path / "m.onnx", {"x": np.float32(0.5)})["y"]
    assert np.array_equal(found, codes / 2)


@pytest.mark.parametrize("op", ["Abs", "Sign"])
def test_the_parts_of_an_integer(ingot, tmp_path, op):
    model = save(tmp_path / "m.onnx", f"g (int64[4] x) => (y) {{ y = {op}(x) }}")
    check_against_the_reference(ingot, model, {"x": np.int64([-(2**53) - 1, -1, 0, 7])})
