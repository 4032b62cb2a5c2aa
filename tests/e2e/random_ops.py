"""Recipes for the ops that compute, beyond those of random_patterns.py."""

import math

import numpy as np
from graph_builder import element_type
from random_draws import is_fixed, least, most, require
from random_patterns import activate, image, pool_window, window, write_out

TYPES = [np.float32] * 4 + [np.float64, np.float16, np.int64, np.int32, np.int16, np.int8, np.bool_]


def unary(g):
    anywhere = """Abs Neg Sign Ceil Floor Round Exp Sin Cos Atan Sinh Cosh Asinh Erf Softplus
        Softsign Mish Identity Dropout IsNaN IsInf""".split()  # noqa: SIM905
    return g.op(g.choice(*anywhere), g.choice(g.floats, g.operand)())


def unary_within_its_domain(g):
    x = g.floats()
    if g.chance(0.5):
        inside = g.op("Mul", g.op("Tanh", x), g.scalar(0.9))
        return g.op(g.choice("Asin", "Acos", "Atanh", "Tan"), inside)
    positive = g.op("Add", g.op("Abs", x), g.scalar(1.1))
    if g.chance(0.3):
        return g.op("Pow", positive, g.uniform(g.broadcasting_to(x.shape), -2, 2))
    return g.op(g.choice("Log", "Sqrt", "Reciprocal", "Acosh"), positive)


def unary_with_settings(g):
    op_type, *names = g.choice(
        ["Elu", "alpha"],
        ["Celu", "alpha"],
        ["Selu", "alpha", "gamma"],
        ["Shrink", "bias", "lambd"],
        ["ThresholdedRelu", "alpha"],
    )
    return g.op(op_type, g.floats(), **{name: g.maybe(g.real(0.2, 2)) for name in names})


def cast(g):
    x = g.operand()
    dtype = g.choice(*TYPES)
    require(x.magnitude < 100)  # what overflows is undefined
    if g.opset >= 15 and g.chance(0.2):
        return g.op("CastLike", x, g.constant([0], dtype))
    return g.op("Cast", x, to=element_type(dtype))


def binary(g):
    x = g.operand()
    op_types = {
        "b": ["And", "Or", "Xor", "Equal"],
        "f": ["Add", "Sub", "Mul", "Min", "Max", "Sum", "Mean"],
    }.get(x.dtype.kind, ["Add", "Sub", "Mul", "Min", "Max", "BitwiseAnd", "BitwiseXor"])
    op_type = g.choice(*op_types)
    count = g.integer(0, 3) if op_type in ("Min", "Max", "Sum", "Mean") else 1
    return g.op(op_type, x, *(g.partner(x) for _ in range(count)))


def division(g):
    x = g.operand()
    shape, limits = g.broadcasting_to(x.shape), g.choice((2, 5), (-5, -2))
    if x.dtype.kind == "f":
        return g.op("Mod", x, g.uniform(shape, *limits), fmod=1)
    require(x.dtype.kind == "i")
    divisors = g.whole(shape, *limits, x.dtype)
    return g.op("Div", x, divisors) if g.chance(0.5) else g.op("Mod", x, divisors, fmod=g.flag())


def condition_on(g, x):
    op_type = g.choice("Less", "Greater", "Equal", "LessOrEqual", "GreaterOrEqual")
    condition = g.op(op_type, x, g.partner(x))
    return g.op("Not", condition) if g.chance(0.2) else condition


def where(g):
    x = g.operand()
    condition = condition_on(g, x)
    return condition if g.chance(0.2) else g.op("Where", condition, x, g.partner(x))


def reduce_with(g, op_type, x):
    since = 13 if op_type == "ReduceSum" else 18
    axes = g.axes(x.rank) if x.rank and g.chance(0.85) else None
    return g.op_with(op_type, x, since, "axes", axes, keepdims=g.flag())


def plain_reduction(g):
    return reduce_with(g, g.choice("ReduceSum", "ReduceMean", "ReduceMax"), g.floats())


def reduction(g):
    kind = g.choice("Min", "Max", "Sum", "Mean", "Prod", "L1", "L2", "LogSumExp", "SumSquare")
    return reduce_with(g, "Reduce" + kind, g.operand())


def ranking(g):
    x = g.operand(least_rank=1)
    axis = g.axis(x.rank)
    require(least(x.shape[axis]) > 0)
    if g.chance(0.5):
        settings = {"keepdims": g.flag(), "select_last_index": g.flag(since=12)}
        return g.op(g.choice("ArgMax", "ArgMin"), x, axis=axis, **settings)
    count = g.integer(1, min(least(x.shape[axis]), 5))
    if g.opset < 10:
        return g.op("TopK", x, k=count, axis=axis, outputs=2)
    return g.op("TopK", x, g.setting([count]), axis=axis, largest=g.flag(since=11), outputs=2)


def along_an_axis(g):
    x = g.floats((1, 2, 3, 4))
    axis = g.axis(x.rank)
    op_type = g.choice("LogSoftmax", "Hardmax", "CumSum", "LpNormalization")
    if op_type == "CumSum":
        return g.op("CumSum", x, g.setting(axis), exclusive=g.flag(), reverse=g.flag())
    norm = g.maybe(g.integer(1, 2)) if op_type == "LpNormalization" else None
    return g.op(op_type, x, axis=g.maybe(axis), p=norm)


def normalization(g):
    x = image(g)
    channels, epsilon = x.shape[1], g.maybe(g.real(1e-3, 0.5))
    kind = g.choice("instance", "group", "local", "rms")
    if kind == "local":
        settings = {name: g.maybe(g.real(0.5, 1)) for name in ("alpha", "beta", "bias")}
        return g.op("LRN", x, size=g.choice(1, 3, 5), **settings)
    if kind == "rms":
        axis = g.axis(x.rank)
        return g.op("RMSNormalization", x, g.noise(x.shape[axis:]), axis=axis, epsilon=epsilon)
    operands = [x, g.noise([channels]), g.noise([channels])]
    if kind == "instance":
        return g.op("InstanceNormalization", *operands, epsilon=epsilon)
    require(g.opset >= 21)
    groups = g.choice(*(n for n in range(1, 9) if channels % n == 0))
    return g.op("GroupNormalization", *operands, num_groups=groups, epsilon=epsilon)


def conv_transpose(g):
    x = image(g)
    channels, count = x.shape[1], x.rank - 2
    require(all(map(least, x.shape[1:])))
    groups = g.choice(1, *(n for n in (2, 3, channels) if channels % n == 0))
    kernel, strides = g.integers(1, 4, count), g.integers(1, 3, count)
    settings = {"strides": strides, "dilations": g.maybe(g.integers(1, 2, count))}
    if all(k >= s for k, s in zip(kernel, strides, strict=True)) and g.chance(0.4):
        settings["auto_pad"] = g.choice("SAME_UPPER", "SAME_LOWER", "VALID")
    else:
        settings["pads"] = g.maybe([g.integer(0, size // 2) for size in kernel * 2])
        settings["output_padding"] = g.maybe([g.integer(0, stride - 1) for stride in strides])
    shape = [channels, g.integer(1, 5), *kernel]
    require(math.prod(map(most, [*x.shape, *shape[1:], *strides])) < 2e7)
    weight = g.weight(shape, channels // groups * math.prod(kernel), 1)
    bias = g.maybe(g.noise([groups * shape[1]]))
    return g.op("ConvTranspose", x, weight, bias, group=groups, **settings)


def other_pools(g):
    x = image(g)
    kind = g.choice("indices", "LpPool", "GlobalLpPool")
    if kind == "GlobalLpPool":
        return g.op(kind, x, p=g.maybe(g.integer(1, 3)))
    if kind == "LpPool":
        return g.op(kind, x, p=g.maybe(g.integer(1, 3)), **pool_window(g, x, g.opset >= 18))
    return g.op("MaxPool", x, outputs=2, storage_order=g.flag(), **pool_window(g, x, g.opset >= 10))


def resize(g):
    """Its scales are exact in binary, so that no nearest neighbour hangs on a rounding."""
    x = g.floats([4])
    require(all(map(least, x.shape)))
    mode = g.choice(None, "nearest", "linear", "cubic" if g.opset >= 11 else "linear")
    choices = [1, 2, 2, 4] + [0.5] * (g.opset >= 10) + [1.5, 0.75] * (mode in ("linear", "cubic"))
    scales = [1.0, 1.0, float(g.choice(*choices)), float(g.choice(*choices))]
    if g.opset < 9:
        return g.op("Upsample", x, mode=mode, scales=scales)
    if g.opset < 11:
        op_type = "Upsample" if g.opset == 9 else "Resize"
        return g.op(op_type, x, g.setting(scales, np.float32), mode=mode)
    alignments = ["half_pixel", "asymmetric", "pytorch_half_pixel"]
    settings = {"mode": mode, "coordinate_transformation_mode": g.maybe(g.choice(*alignments))}
    if mode == "cubic":
        settings |= {"cubic_coeff_a": g.maybe(-0.5), "exclude_outside": g.flag()}
    elif mode != "linear":
        settings["nearest_mode"] = g.maybe(g.choice("round_prefer_ceil", "floor", "ceil"))
    nothing = g.constant([], np.float32) if g.opset < 13 else None
    if mode in ("linear", "cubic") and g.chance(0.5):
        settings["coordinate_transformation_mode"] = g.choice("align_corners", *alignments)
        leading = g.op("Gather", g.op("Shape", x), g.setting([0, 1]))
        sizes = g.op("Concat", leading, g.setting(g.integers(2, 12, 2)), axis=0)
        return g.op("Resize", x, nothing, nothing, sizes, **settings)
    return g.op("Resize", x, nothing, g.setting(scales, np.float32), **settings)


def resize_to_sizes(g):
    require(g.opset >= 19)
    x = g.floats([4])
    require(all(map(least, x.shape)))
    axes, roi = g.choice([2, 3], [3, 2], [3]), None
    alignment = g.choice("half_pixel", "half_pixel_symmetric", "tf_crop_and_resize")
    settings = {"coordinate_transformation_mode": alignment, "mode": g.choice("linear", "cubic")}
    if alignment == "tf_crop_and_resize":
        edges = [g.real(-0.2, 0.4) for _ in axes] + [g.real(0.6, 1.2) for _ in axes]
        roi = g.setting(edges, np.float32)
        settings["extrapolation_value"] = g.maybe(2.5)
    else:
        settings["antialias"] = g.flag()
    y = g.op("Resize", x, roi, None, g.setting(g.integers(2, 12, len(axes))), axes=axes, **settings)
    # Where the shape stays, onnxruntime copies its input and forgets to crop.
    require(all(a.shape != b.shape for a, b in zip(x.samples, y.samples, strict=True)))
    return y


def roi_align(g):
    x, count = g.floats([4]), g.size(5)
    require(all(map(least, x.shape)) and x.dtype != np.float64)
    corners = g.uniform([count, 2], -1, 4)
    boxes = g.op("Concat", corners, g.op("Add", corners, g.uniform([count, 2], 0.2, 5)), axis=1)
    settings = {name: g.maybe(g.integer(1, 3)) for name in ("output_height", "output_width")}
    settings |= {"sampling_ratio": g.maybe(g.integer(0, 3)), "spatial_scale": g.maybe(0.5)}
    return g.op("RoiAlign", x, boxes, g.whole([count], 0, least(x.shape[0]) - 1), **settings)


def suppress_boxes(g):
    batch, count = g.size(2), g.size(17)
    boxes, scores = g.uniform([batch, count, 4], 0.1, 2), g.fresh([batch, g.size(3), count])
    thresholds = [g.maybe(g.setting([g.real(0, 0.6)], np.float32)) for _ in range(2)]
    limit = g.setting([g.integer(1, 9)])
    return g.op("NonMaxSuppression", boxes, scores, limit, *thresholds, center_point_box=g.flag())


def loss(g):
    x = g.floats((2, 3, 4), fixed_axes=[1])
    require(all(map(least, x.shape)))
    labels = g.whole([x.shape[0], *x.shape[2:]], 0, x.shape[1] - 1)
    settings = {"reduction": g.maybe(g.choice("sum", "none")), "ignore_index": g.maybe(1)}
    op_type = g.choice("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
    return g.op(op_type, x, labels, g.maybe(g.uniform([x.shape[1]], 0.5, 2)), **settings)


def rotary_embedding(g):
    require(g.opset >= 23)
    batch, length, heads, pairs = g.size(3), g.size(17), g.integer(1, 3), g.integer(1, 9)
    require(least(batch) and least(length))
    spare = g.choice(0, 0, 4)
    x = g.fresh([batch, length, heads * (2 * pairs + spare)])
    tables = [g.uniform([20, pairs], -1, 1) for _ in range(2)]
    settings = {"rotary_embedding_dim": 2 * pairs if spare else None, "interleaved": g.flag()}
    positions = g.whole([batch, length], 0, 19)
    return g.op("RotaryEmbedding", x, *tables, positions, num_heads=heads, **settings)


def dynamically_quantized(g):
    """As onnxruntime's quantizer writes it."""
    x, columns = g.floats((2, 3), fixed_axes=[-1]), max(g.fixed_size(65), 1)
    require(all(map(least, x.shape)))
    codes, scale, zero = g.op("DynamicQuantizeLinear", x, outputs=3)
    weight = g.whole([x.shape[-1], columns], -127, 127, np.int8)
    sums = g.op("MatMulInteger", codes, weight, zero, g.maybe(g.constant(0, np.int8)))
    factors = g.op("Mul", scale, g.uniform(g.choice([], [columns]), 1e-3, 2e-3))
    return write_out(g, g.op("Mul", g.op("Cast", sums, to=1), factors), x, -1)


def grid_sample(g):
    x = g.floats([4])
    require(all(map(least, x.shape)) and x.dtype != np.float64)
    grid = g.uniform([x.shape[0], g.size(5), g.size(5), 2], -1.3, 1.3)
    mode = g.choice("nearest", *(("" if g.opset >= 20 else "bi") + m for m in ("linear", "cubic")))
    border = g.maybe(g.choice("zeros", "border", "reflection"))
    return g.op("GridSample", x, grid, mode=mode, padding_mode=border, align_corners=g.flag())


def einsum(g):
    x = g.floats((1, 2, 3, 4))
    sizes = dict(zip("abcd", x.shape, strict=False)) | {"y": g.size(5), "z": g.size(5)}
    terms, operands = ["abcd"[: x.rank]], [x]
    for _ in range(g.choice(0, 1, 1, 1, 2)):
        labels = [list(sizes)[i] for i in g.permutation(len(sizes))[: g.integer(1, 3)]]
        terms.append("".join(labels))
        shape = [1 if g.chance(0.15) else sizes[label] for label in labels]
        operands.append(g.noise(shape, 0.5, is_input=g.chance(0.5)))
    require(all(least(size) for operand in operands for size in operand.shape))
    used = sorted(set("".join(terms)))
    output = "".join(used[i] for i in g.permutation(len(used))[: g.integer(0, 4)])
    return g.op("Einsum", *operands, equation=",".join(terms) + g.choice("", *["->" + output] * 3))


def attention_op(g):
    require(g.opset >= 23)
    batch, length, keys = g.size(3), g.size(33), g.size(65)
    kv_heads, size = g.integer(1, 2), g.choice(4, 16, 17, 64)
    heads = kv_heads * g.integer(1, 3)
    require(all(map(least, [batch, length, keys])))
    settings = {"is_causal": g.flag(), "scale": g.maybe(0.2), "softcap": g.choice(None, None, 2.0)}
    parts = [(heads, length), (kv_heads, keys), (kv_heads, keys)]
    if g.chance(0.5):
        operands = [g.fresh([batch, count, tokens, size]) for count, tokens in parts]
    else:
        operands = [g.fresh([batch, tokens, count * size]) for count, tokens in parts]
        settings |= {"q_num_heads": heads, "kv_num_heads": kv_heads}
    if g.chance(0.7):
        return g.op("Attention", *operands, g.maybe(g.noise([length, keys])), **settings)
    past = [batch, kv_heads, g.size(17), size]
    return g.op("Attention", *operands, None, g.fresh(past), g.fresh(past), outputs=3, **settings)


def recurrent(g):
    x = g.floats([3], fixed_axes=[-1])
    require(all(map(least, x.shape)) and most(x.shape[0]) < 20)
    op_type, gates = g.choice(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    direction = g.choice(None, "reverse", "bidirectional")
    sides, width, depth = 2 if direction == "bidirectional" else 1, g.integer(1, 17), x.shape[2]
    weights = [g.weight([sides, gates * width, n], 4 * n, 1) for n in (depth, width)]
    bias = g.maybe(g.noise([sides, 2 * gates * width], 0.3))
    lengths = g.maybe(g.whole([x.shape[1]], 1, least(x.shape[0]), np.int32))
    states = [g.maybe(g.noise([sides, x.shape[1], width])) for _ in range(1 + (gates == 4))]
    settings = {"hidden_size": width, "direction": direction, "clip": g.choice(None, None, 0.8)}
    if op_type == "GRU":
        settings["linear_before_reset"] = g.flag()
    if op_type == "LSTM":
        states.append(g.maybe(g.noise([sides, 3 * width], 0.3)))
        settings["input_forget"] = g.flag()
    return g.op(op_type, x, *weights, bias, lengths, *states, outputs=2 + (gates == 4), **settings)


def shaped_by_the_data(g):
    x = g.floats((1, 2, 3))
    if g.chance(0.5):
        return g.op("NonZero", g.op("Greater", x, g.scalar(0.5)))
    axis = g.axis(x.rank)
    return g.op("Compress", x, g.whole([x.shape[axis]], 0, 1, np.bool_), axis=g.maybe(axis))


def one_hot(g):
    depth, shape = g.integer(1, 9), [g.size(5) for _ in range(g.integer(1, 2))]
    indices = g.whole(shape, -depth - 1 if g.opset >= 11 else 0, depth + 1)
    axis = g.maybe(g.axis(len(shape) + 1))
    return g.op("OneHot", indices, g.setting(depth), g.noise([2]), axis=axis)


def integer_product(g):
    dtype = g.choice(np.uint8, np.int8)
    codes = np.iinfo(dtype)
    depth, columns = max(g.fixed_size(65), 1), max(g.fixed_size(65), 1)
    zeros = [g.maybe(g.whole([], 0, 255, np.uint8)), g.maybe(g.whole([], 0, 127, dtype))]
    if g.chance(0.5):
        a = g.whole([g.size(3), g.size(33), depth], 0, 255, np.uint8)
        b = g.whole([depth, columns], codes.min, codes.max, dtype)
        return g.op("MatMulInteger", a, b, *zeros)
    x = g.whole([g.size(2), depth, g.size(12), g.size(12)], 0, 255, np.uint8)
    attributes = window(g, x)
    weight = g.whole([columns, depth, *attributes["kernel_shape"]], codes.min, codes.max, dtype)
    return g.op("ConvInteger", x, weight, *zeros, **attributes)


def step_from(g, x, outer):
    """Keeps the shape, and reads a value of the graph around it."""
    y = activate(g, g.either_way(g.choice("Add", "Sub"), x, outer))
    require(y.rank == x.rank)
    return y


def branch(g):
    x = g.floats()
    outer = g.partner(x, x.shape)
    if x.rank and g.chance(0.4):
        size = g.op("Gather", g.op("Shape", x), g.setting(g.integer(0, x.rank - 1)))
        condition = g.op("Greater", size, g.constant(4, np.int64))
    else:
        condition = g.whole(g.choice([], [1]), 0, 1, np.bool_)
    branches = {}
    for name in ("then_branch", "else_branch"):
        first = len(g.nodes)
        y = step_from(g, x, outer)
        y = g.op("Concat", y, x, axis=0) if x.rank and g.chance(0.3) else y
        branches[name] = g.subgraph(first, [], [y])
    return g.op("If", condition, **branches)


def stand_in(g, arrays):
    """A body's input, with the elements of its first iteration."""
    return g.define([[np.asarray(array)] * g.twin_count for array in arrays])


def loop(g):
    x = g.floats()
    outer, first = g.partner(x, x.shape), len(g.nodes)
    iteration, goes_on = (stand_in(g, [n] * g.sample_count) for n in (np.int64(0), np.True_))
    carried = stand_in(g, x.samples)
    y = g.op("Tanh", step_from(g, carried, outer))
    results = [g.op("Identity", goes_on), y, g.op("Neg", carried)]
    body = g.subgraph(first, [iteration, goes_on, carried], results)
    return g.op("Loop", g.whole([], 1, 3), g.maybe(g.constant(True)), x, body=body, outputs=2)


def scan(g):
    x = g.floats((1, 2, 3))
    axis = g.integer(0, x.rank - 1)
    require(g.opset >= 9 and all(map(least, x.shape)) and most(x.shape[axis]) < 20)
    require(is_fixed(*x.shape) or g.chance(0.5))
    initial, first = g.noise(x.shape[:axis] + x.shape[axis + 1 :]), len(g.nodes)
    state, item = stand_in(g, initial.samples), stand_in(g, [a.take(0, axis) for a in x.samples])
    y = g.op("Tanh", g.op("Add", state, item))
    body = g.subgraph(first, [state, item], [y, g.op("Neg", y)])
    settings = {f"scan_{side}_directions": [g.integer(0, 1)] for side in ("input", "output")}
    settings |= {"scan_input_axes": [axis], "scan_output_axes": g.maybe([g.axis(x.rank)])}
    return g.op("Scan", initial, x, body=body, num_scan_inputs=1, outputs=2, **settings)


RECIPES = [unary, cast, binary, where, reduction] * 2 + [unary_within_its_domain, division]
RECIPES += [unary_with_settings, ranking, along_an_axis, normalization, conv_transpose, other_pools]
RECIPES += [resize, grid_sample, einsum, attention_op, recurrent, shaped_by_the_data, one_hot]
RECIPES += [integer_product, dynamically_quantized, branch, loop, scan, resize_to_sizes]
RECIPES += [roi_align, suppress_boxes, loss, rotary_embedding]
