"""Recipes for what src/passes/ rewrites, and for near misses that it must leave alone."""

import math

import numpy as np
from random_draws import is_fixed, least, most, require


def by_channel(g, x, axis):
    """A shape for factors or biases, which now and then lies along another axis."""
    if x.rank == 0 or g.chance(0.15):
        return g.choice([], [1], [1] * x.rank, [1] * (x.rank + 1))
    if g.chance(0.1):
        return g.broadcasting_to(x.shape)
    axis %= x.rank
    shape = [x.shape[axis]] + [1] * (x.rank - 1 - axis)
    return [1] * axis + shape if g.chance(0.3) else shape


def product_of(g, *factors):
    """In any order and grouping."""
    factors = [factors[i] for i in g.permutation(len(factors))]
    result = factors[0]
    for factor in factors[1:]:
        result = g.either_way("Mul", result, factor)
    return result


def nearly(g, number):
    """A pattern's constant, which is seldom another or of a higher rank."""
    number = number * 1.1 if g.chance(0.04) else number
    return g.constant(np.full([1] * g.choice(*[0] * 12, 1, 1, 4), number, g.float_type))


def expanded_gelu(g, x):
    if g.chance(0.5):
        is_divided = g.chance(0.5)
        root = nearly(g, 2**0.5 if is_divided else 0.5**0.5)
        gate = g.op("Erf", g.op("Div" if is_divided else "Mul", x, root))
    else:
        cube = g.op("Pow", x, g.scalar(3)) if g.chance(0.5) else product_of(g, x, x, x)
        inner = g.either_way("Add", x, product_of(g, cube, nearly(g, 0.044715)))
        gate = g.op("Tanh", product_of(g, inner, nearly(g, (2 / math.pi) ** 0.5)))
    return product_of(g, x, g.either_way("Add", gate, nearly(g, 1)), nearly(g, 0.5))


def clip(g, x):
    low, high = g.maybe(g.real(-1, 0.2)), g.maybe(g.choice(6.0, g.real(0.3, 2)))
    if g.opset < 11:
        return g.op("Clip", x, min=low, max=high)
    return g.op("Clip", x, *(None if b is None else g.setting(b, x.dtype) for b in (low, high)))


def activate(g, x):
    kinds = [
        lambda: g.op("Relu", x),
        lambda: g.op("Relu", x),
        lambda: clip(g, x),
        lambda: g.op(g.choice("Sigmoid", "Tanh"), x),
        lambda: g.op("LeakyRelu", x, alpha=g.maybe(g.real(-0.5, 1.5))),
        lambda: g.op("HardSigmoid", x, alpha=g.maybe(g.real(-1, 1)), beta=g.maybe(g.real(0, 1))),
        lambda: g.either_way("Mul", x, g.op("Sigmoid", x)),
        lambda: g.either_way("Mul", x, g.op("HardSigmoid", x, alpha=g.maybe(1 / 6))),
        lambda: g.op("PRelu", x, g.uniform(g.broadcasting_to(x.shape), -0.5, 0.5)),
    ]
    if g.opset >= 9:
        kinds += [lambda: expanded_gelu(g, x)] * 2
    if g.opset >= 14:
        kinds.append(lambda: g.op("HardSwish", x))
    if g.opset >= 20:
        kinds.append(lambda: g.op("Gelu", x, approximate=g.maybe(g.choice("none", "tanh"))))
    return g.choice(*kinds)()


def activation(g):
    return activate(g, g.floats())


def normalize_batch(g, x):
    shape = x.shape[1:2]
    factors, variances = g.uniform(shape, -1.5, 1.5), g.uniform(shape, 0.5, 2)
    statistics = [factors, g.noise(shape, 0.5), g.noise(shape, 0.5), variances]
    return g.op("BatchNormalization", x, *statistics, epsilon=g.maybe(g.real(1e-3, 0.5)))


def batch_norm(g):
    return normalize_batch(g, g.floats((2, 3, 4, 5), fixed_axes=[1]))


def write_out(g, y, source, axis):
    """What follows a product: factors and biases, a residual and an activation."""
    for _ in range(g.choice(0, 0, 1, 1, 2, 3)):
        kind = g.choice("Mul", "Add", "Add", "Sub", "Div", "norm", "reshape")
        if kind == "norm" and y.rank >= 2 and is_fixed(y.shape[1]):
            y = normalize_batch(g, y)
        elif kind == "reshape" and 2 <= y.rank <= 4 and axis == -1:
            y = g.op("Flatten", y, axis=y.rank - 1)
        elif kind in ("Mul", "Add", "Sub"):
            y = g.either_way(kind, y, g.noise(by_channel(g, y, axis)))
        elif kind == "Div":
            y = g.op("Div", y, g.uniform(by_channel(g, y, axis), 0.5, 2))
    if g.chance(0.7 if source.shape == y.shape else 0.3):
        y = g.rounded(y) if g.chance(0.6) else y
        residual = source if source.shape == y.shape and g.chance(0.6) else g.partner(y, y.shape)
        y = g.either_way("Add", y, y if g.chance(0.05) else residual)
    return activate(g, y) if g.chance(0.6) else y


def image(g):
    if g.chance(0.75) and g.pick(lambda x: 3 <= x.rank <= 5 and is_fixed(x.shape[1])):
        return g.floats((3, 4, 5), fixed_axes=[1])
    if g.chance(0.25):  # as Winograd's transform needs it
        return g.fresh([g.size(2), g.choice(32, 48, 64), g.size(17), g.choice(5, 9, 12, 13)])
    most_channels, *limits = g.choice(
        [33, 65], [33, 25, 17], [9, 65, 33], [300, 7, 7], [33, 5, 6, 7]
    )
    return g.fresh([g.size(3), max(g.fixed_size(most_channels), 1), *map(g.size, limits)])


def window(g, x, dilates=True):
    """Attributes with which at least one window fits."""
    count = x.rank - 2
    kernel = g.integers(1, g.choice(1, 3, 3, 5), count)
    dilations = g.integers(1, 3, count) if dilates and g.chance(0.25) else None
    attributes = {"strides": g.maybe(g.integers(1, 3, count)), "dilations": dilations}
    pads = [g.integer(0, size - 1) for size in kernel * 2] if g.chance(0.6) else None
    if not dilations and g.chance(0.2):
        attributes["auto_pad"], pads = g.choice("SAME_UPPER", "SAME_LOWER", "VALID"), None
    for i in range(count):
        room = least(x.shape[2 + i]) + (pads[i] + pads[count + i] if pads else 0)
        require(least(x.shape[2 + i]) > 0)
        kernel[i] = min(kernel[i], (room - 1) // (dilations[i] if dilations else 1) + 1)
    return attributes | {"kernel_shape": kernel, "pads": pads}


def pool_window(g, x, dilates):
    """Where SAME needs less than no padding, onnxruntime's pools crop, and ONNX's do not."""
    attributes = window(g, x, dilates)
    pairs = zip(attributes["kernel_shape"], attributes["strides"] or [], strict=False)
    require("auto_pad" not in attributes or all(kernel >= stride for kernel, stride in pairs))
    return attributes


def conv(g):
    x = image(g)
    channels, count = x.shape[1], x.rank - 2
    require(channels > 0)
    attributes = window(g, x)
    groups = g.choice(1, 1, 1, channels, *(n for n in (2, 3, 4) if channels % n == 0))
    columns = groups * max(g.fixed_size(65 // groups), 1)
    if g.chance(0.5 if channels % 16 == 0 else 0.25):  # it keeps the shape, as a residual needs
        side = g.choice(1, 3, 3, 3)
        attributes = {"kernel_shape": [side] * count, "pads": [side // 2] * 2 * count}
        columns = channels
    shape = [columns, channels // groups, *attributes["kernel_shape"]]
    require(math.prod(map(most, [x.shape[0], *x.shape[2:], *shape])) < 2e7)
    attributes["kernel_shape"] = g.maybe(attributes["kernel_shape"])
    weight, bias = g.weight(shape, math.prod(shape[1:]), 0), g.maybe(g.bias([columns]))
    y = g.op("Conv", x, weight, bias, group=groups if groups > 1 else g.maybe(1), **attributes)
    return write_out(g, y, x, 1)


def pool(g):
    x, op_type = image(g), g.choice("MaxPool", "AveragePool")
    attributes = pool_window(g, x, g.opset >= (10 if op_type == "MaxPool" else 19))
    if "auto_pad" not in attributes:
        attributes["ceil_mode"] = g.flag(since=10)
    if op_type == "AveragePool":
        attributes["count_include_pad"] = g.flag()
    return g.op(op_type, x, **attributes)


def global_pool(g):
    return g.op(g.choice("GlobalAveragePool", "GlobalMaxPool"), image(g))


def squeeze_and_excite(g):
    x = image(g)
    channels = x.shape[1]
    weight = g.weight([channels, channels] + [1] * (x.rank - 2), channels, 0)
    gate = g.op("Conv", g.rounded(g.op("GlobalAveragePool", x)), weight)
    return g.either_way("Mul", x, g.rounded(g.op("Sigmoid", gate)))


def project(g, x, columns):
    depth = x.shape[-1]
    if g.chance(0.2):
        weight = g.op("Transpose", g.weight([columns, depth], most(depth), 0))
    else:
        weight = g.weight([depth, columns], most(depth), 1)
    return g.op("MatMul", x, weight)


def linear(g):
    x = g.floats((1, 2, 3, 4), fixed_axes=[-1] if g.chance(0.9) else [])
    y = project(g, x, x.shape[-1] if g.chance(0.3) else g.fixed_size())
    return write_out(g, y, x, -1)


def gemm(g):
    x, flips_a, flips_b = g.floats([2]), g.chance(0.2) or None, g.flag()
    rows, depth = x.shape[::-1] if flips_a else x.shape
    columns = g.fixed_size()
    weight = g.weight([columns, depth] if flips_b else [depth, columns], most(depth), not flips_b)
    bias = g.bias([columns] if g.chance(0.7) else g.broadcasting_to([rows, columns]))
    factors = {name: g.real(-2, 2) if g.chance(0.3) else None for name in ("alpha", "beta")}
    bias = bias if g.opset < 11 else g.maybe(bias)
    y = g.op("Gemm", x, weight, bias, transA=flips_a and 1, transB=flips_b, **factors)
    return write_out(g, y, x, -1)


def batched_matmul(g):
    x = g.floats((1, 2, 3, 4, 5))
    batch = g.broadcasting_to(x.shape[:-2]) if g.chance(0.7) else [g.size(3), *x.shape[:-2]]
    shape = [x.shape[-1]] if g.chance(0.1) else [*batch, x.shape[-1], g.size(65)]
    other = g.partner(x, shape)
    y = g.op("Mul", g.op("MatMul", x, other), g.scalar(max(most(x.shape[-1]), 1) ** -0.5))
    return write_out(g, y, x, -1)


def mean_along(g, x, axis):
    return g.op_with("ReduceMean", x, 18, "axes", [axis], keepdims=g.maybe(1))


def layer_norm(g):
    x = g.floats((1, 2, 3, 4), fixed_axes=[-1])
    epsilon = g.choice(1e-5, 1e-12, 0.1)
    if g.opset >= 17 and g.chance(0.4):
        axis = g.axis(x.rank) if g.chance(0.3) else None
        shape = x.shape[-1 if axis is None else axis :]
        factors, bias = g.noise(shape), g.maybe(g.noise(shape))
        return g.op("LayerNormalization", x, factors, bias, axis=axis, epsilon=g.maybe(epsilon))
    axis = g.spelled(x.rank - 1, x.rank) if g.chance(0.7) else g.axis(x.rank)
    centered = g.op("Sub", x, mean_along(g, x, axis))
    again = centered if g.chance(0.7) else g.op("Sub", x, mean_along(g, x, axis))
    squares = g.op("Pow", again, nearly(g, 2)) if g.chance(0.5) else g.op("Mul", again, again)
    variance = g.either_way("Add", mean_along(g, squares, axis), nearly(g, epsilon))
    y = g.op("Div", centered, g.op("Sqrt", variance))
    y = g.either_way("Mul", y, g.noise(by_channel(g, y, -1)))
    return g.either_way("Add", y, g.noise(by_channel(g, y, -1)))


def attention_mask(g, scores):
    """It never hides the first key."""
    hidden = g.choice(-np.inf, -1e4, np.finfo(g.float_type).min, -3)

    def draw(sizes):
        mask = np.where(g.random.random(sizes) < 0.3, hidden, 0).astype(g.float_type)
        mask[..., :1] = 0
        return mask

    shape = [*g.broadcasting_to(scores.shape[:-1]), g.choice(*[scores.shape[-1]] * 5, 1)]
    return g.tensor([2, *shape] if g.chance(0.05) else shape, draw, is_input=g.chance(0.5))


def scaled(g, x, factor):
    if g.chance(0.5):
        return g.op("Div", x, nearly(g, 1 / factor))
    return g.either_way("Mul", x, nearly(g, factor))


def heads_of(g, x, heads, size, order):
    flat = g.rounded(project(g, x, heads * size))
    split = g.op("Reshape", flat, g.setting([0, 0, heads, size]))
    return g.op("Transpose", split, perm=order)


def attention(g):
    size = g.choice(1, 4, 8, 15, 16, 17, 32, 64, 80, 128, 130, 260)
    if g.chance(0.5):
        x, heads = g.floats([3], fixed_axes=[-1]), g.integer(1, 3)
        queries, values = (heads_of(g, x, heads, size, [0, 2, 1, 3]) for _ in range(2))
        keys = heads_of(g, x, heads, size, [0, 2, 3, 1])
    else:
        batch, length = [g.size(3) for _ in range(g.choice(0, 1, 2, 2, 2, 3))], g.size(129)
        shared = g.broadcasting_to(batch) if g.chance(0.2) else batch
        queries = g.fresh([*batch, g.size(65), size])
        values = g.fresh([*shared, length, g.choice(size, g.fixed_size(65))])
        keys = g.partner(queries, [*shared, length, size])
        order = [*range(len(shared)), len(shared) + 1, len(shared)]
        keys = g.op("Transpose", keys, perm=order)
    place = g.choice("scores", "scores", "queries", "both")
    if place != "scores":
        queries = scaled(g, queries, size ** (-0.5 if place == "queries" else -0.25))
        keys = scaled(g, keys, size**-0.25) if place == "both" else keys
    scores = g.op("MatMul", queries, keys)
    scores = scaled(g, scores, size**-0.5) if place == "scores" else scores
    if g.chance(0.5):
        scores = g.either_way("Add", scores, attention_mask(g, scores))
    weights = g.op("Softmax", scores, axis=scores.rank - 1)
    if g.opset >= 9 and not g.is_quantized and g.chance(0.3):
        weights = g.op("Where", g.op("IsNaN", weights), g.scalar(0), weights)
    y = g.op("MatMul", g.rounded(weights), values)
    if y.rank == 4 and g.chance(0.6):
        y = g.op("Transpose", y, perm=g.choice([0, 2, 1, 3], g.permutation(4)))
    return y


def softmax(g):
    x = g.floats((1, 2, 3, 4))
    return g.op("Softmax", x, axis=g.choice(x.rank - 1, g.axis(x.rank), None))


def transposes(g):
    x = g.operand()
    for _ in range(g.integer(1, 3)):
        last_to_second = [0, x.rank - 1, *range(1, x.rank - 1)]
        second_to_last = [0, *range(2, x.rank), 1]
        orders = [last_to_second, second_to_last] if x.rank >= 3 else []
        x = g.op("Transpose", x, perm=g.choice(None, g.permutation(x.rank) or None, *orders))
        if x.dtype == g.float_type and g.chance(0.4):
            x = g.either_way(g.choice("Add", "Mul", "Sub"), x, g.partner(x))
    return x


def size_of(g, x, axis):
    """As exporters read it: a list of one number."""
    if g.opset >= 15 and g.chance(0.3):
        return g.op("Shape", x, start=axis, end=axis + 1)
    size = g.op("Gather", g.op("Shape", x), g.constant(axis, np.int64))
    return g.op_with("Unsqueeze", size, 13, "axes", [0])


def reshape_to(g, x, sizes):
    """Each size is a number or a list of one."""
    if is_fixed(*sizes):
        return g.op("Reshape", x, g.setting(sizes))
    parts = [g.constant([size], np.int64) if is_fixed(size) else size for size in sizes]
    return g.op("Reshape", x, g.op("Concat", *parts, axis=0))


def sizes_of(g, x):
    return [size if is_fixed(size) else size_of(g, x, i) for i, size in enumerate(x.shape)]


def transpose_of_a_batch(g):
    x = g.floats((3, 4, 5))
    require(all(map(least, x.shape)))
    *batch, rows, columns = sizes_of(g, x)
    swapped = g.op("Transpose", reshape_to(g, x, [-1, rows, columns]), perm=[0, 2, 1])
    return reshape_to(g, swapped, [*batch, columns, rows])


def pixels_to_tokens(g):
    flat = g.op("Reshape", image(g), g.setting([0, 0, -1]))
    return g.op("Transpose", flat, perm=[0, 2, 1])


def arithmetic(g):
    x = g.floats()
    if g.chance(0.15):
        return g.op("Div", x, g.uniform(g.broadcasting_to(x.shape), 0.5, 2))
    return g.either_way(g.choice("Add", "Sub", "Mul"), x, g.partner(x))


def concat(g):
    x = g.operand(least_rank=1)
    axis = g.choice(min(1, x.rank - 1), g.axis(x.rank))
    parts = [x]
    for _ in range(g.choice(0, 1, 1, 1, 2, 4)):
        shape = list(x.shape)
        shape[axis] = shape[axis] if g.chance(0.5) else g.size(17)
        parts.insert(g.integer(0, len(parts)), g.partner(x, shape))
    return g.op("Concat", *parts, axis=axis)


RECIPES = [conv] * 6 + [linear] * 3 + [attention, layer_norm, pool, transposes, arithmetic] * 2
RECIPES += [activation, batch_norm, global_pool, squeeze_and_excite, gemm, batched_matmul]
RECIPES += [softmax, transpose_of_a_batch, pixels_to_tokens, concat]
