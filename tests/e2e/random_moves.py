"""Recipes for the ops that move elements, of any type."""

import math

import numpy as np
from graph_builder import element_type
from onnx import numpy_helper
from random_draws import is_fixed, least, most, require
from random_patterns import reshape_to, size_of, sizes_of

LARGEST = np.iinfo(np.int64).max


def reshape(g):
    x = g.operand()
    require(all(map(least, x.shape)))  # a size of 0 would mean "as it was"
    sizes = sizes_of(g, x)
    first = g.integer(0, x.rank)
    end = g.integer(first, x.rank)
    middle = [-1]
    if is_fixed(*x.shape[first:end]):
        count = math.prod(x.shape[first:end])
        factor = g.choice(*(n for n in range(1, 17) if count % n == 0))
        middle = g.choice([count], [-1], [factor, count // factor], [-1, factor])
    leading = [0 if g.chance(0.3) else size for size in sizes[:first]]
    return reshape_to(g, x, leading + middle + sizes[end:])


def flatten(g):
    x = g.operand(least_rank=1)
    return g.op("Flatten", x, axis=g.choice(None, x.rank, g.axis(x.rank)))


def squeeze(g):
    x = g.operand(least_rank=1)
    ones = [g.spelled(axis, x.rank) for axis, size in enumerate(x.shape) if size == 1]
    require(ones)
    is_implied = is_fixed(*x.shape) and not g.has_settings_as_inputs and g.chance(0.3)
    return g.op_with("Squeeze", x, 13, "axes", None if is_implied else ones[: g.integer(1, 3)])


def unsqueeze(g):
    x, count = g.operand(), g.integer(1, 2)
    axes = [g.spelled(axis, x.rank + count) for axis in g.permutation(x.rank + count)[:count]]
    return g.op_with("Unsqueeze", x, 13, "axes", axes)


def slices(g):
    x = g.operand(least_rank=1)
    axes = g.axes(x.rank)[: g.integer(1, 3)]
    starts, ends, steps = [], [], []
    for axis in axes:
        size = most(x.shape[axis])
        step = g.choice(1, 1, 1, 2, 3, -1, -2) if g.opset >= 10 else 1
        low = g.choice(0, 1, g.integer(0, size // 2), -g.integer(1, size + 2), -LARGEST)
        high = g.choice(-1, size, g.integer(size // 2, size + 2), LARGEST)
        starts.append(low if step > 0 else high)
        ends.append(high if step > 0 else low)
        steps.append(step)
    if g.opset < 10:
        return g.op("Slice", x, starts=starts, ends=ends, axes=axes)
    if len(axes) == 1 and g.chance(0.3):
        half = g.op("Div", size_of(g, x, axes[0] % x.rank), g.constant([2], np.int64))
        bounds = g.choice([half, g.setting([LARGEST])], [g.setting([0]), half])
        return g.op("Slice", x, *bounds, g.setting(axes))
    lists = [starts, ends, axes] + ([steps] if set(steps) != {1} or g.chance(0.5) else [])
    return g.op("Slice", x, *map(g.setting, lists))


def split(g):
    x, count = g.operand(least_rank=1), g.integer(2, 3)
    axis = g.axis(x.rank)
    if is_fixed(x.shape[axis]) and g.chance(0.6):
        cuts = sorted(g.integers(0, x.shape[axis], count - 1))
        sizes = np.diff([0, *cuts, x.shape[axis]]).tolist()
        return g.op_with("Split", x, 13, "split", sizes, axis=axis, outputs=count)
    return g.op("Split", x, axis=axis, outputs=count, num_outputs=count if g.opset >= 18 else None)


def pad(g):
    x = g.operand(least_rank=1)
    mode = g.choice(None, "constant", "reflect", "edge", "wrap" if g.opset >= 19 else None)
    axes = g.axes(x.rank) if g.opset >= 18 and g.chance(0.4) else None
    sizes = [least(x.shape[axis]) for axis in axes or range(x.rank)]
    if mode in (None, "constant"):
        pads = [g.choice(0, 0, g.integer(-min(size // 2, 2), 3)) for size in sizes * 2]
    else:
        pads = [g.choice(0, g.integer(0, min(size - 1, 3))) for size in sizes * 2]
    filler = g.maybe(g.real(0, 2))
    if g.opset < 11:
        return g.op("Pad", x, mode=mode, pads=pads, value=filler)
    filler = None if filler is None else g.setting(filler, x.dtype)
    return g.op("Pad", x, g.setting(pads), filler, axes and g.setting(axes), mode=mode)


def center_crop_pad(g):
    x = g.operand(least_rank=1)
    axes = g.axes(x.rank)
    sizes = [max(1, most(x.shape[axis]) + g.integer(-3, 3)) for axis in axes]
    return g.op("CenterCropPad", x, g.setting(sizes), axes=axes)


def expand(g):
    x = g.operand()
    if g.chance(0.3):
        return g.op("Expand", x, g.op("Shape", g.partner(x)))
    sizes = [g.fixed_size(5) if size == 1 else 1 for size in [1] * g.integer(0, 1) + x.shape]
    return g.op("Expand", x, g.setting(sizes))


def tile(g):
    x = g.operand(least_rank=1)
    return g.op("Tile", x, g.setting([g.choice(1, 1, 2, g.fixed_size(3)) for _ in x.shape]))


def depth_and_space(g):
    x, side = g.floats([4]), g.integer(1, 3)
    if g.chance(0.5):
        return g.op("SpaceToDepth", x, blocksize=side)
    x = g.op("Tile", x, g.setting([1, side * side, 1, 1])) if g.chance(0.5) else x
    return g.op("DepthToSpace", x, blocksize=side, mode=g.maybe(g.choice("DCR", "CRD"), since=11))


def indices_into(g, size, shape, dtype=np.int64):
    return g.whole(shape, -least(size) if g.opset >= 11 else 0, least(size) - 1, dtype)


def gather(g):
    x = g.operand(least_rank=1)
    axis, shape = g.axis(x.rank), [g.size(9) for _ in range(g.integer(0, 2))]
    indices = indices_into(g, x.shape[axis], shape, g.choice(np.int32, np.int64))
    return g.op("Gather", x, indices, axis=axis)


def embedding(g):
    rows, width = max(g.fixed_size(), 1), g.fixed_size(65)
    return g.op("Gather", g.weight([rows, width], 1, 0), indices_into(g, rows, [g.size(9), 3]))


def gather_elements(g):
    x = g.operand(least_rank=1)
    axis = g.axis(x.rank)
    shape = [size if g.chance(0.7) else g.integer(0, least(size)) for size in x.shape]
    shape[axis] = g.size(9)
    return g.op("GatherElements", x, indices_into(g, x.shape[axis], shape), axis=axis)


def gather_nd(g):
    x = g.operand(least_rank=1)
    batch = g.integer(0, x.rank - 1) if g.opset >= 12 else 0
    depth = g.integer(1, x.rank - batch)
    smallest = min(map(least, x.shape[batch : batch + depth]))
    indices = indices_into(g, smallest, [*x.shape[:batch], g.size(5), depth])
    return g.op("GatherND", x, indices, batch_dims=batch or None)


def scatter(g):
    """Without a reduction, no place may be named twice."""
    x = g.operand(least_rank=1)
    reductions = ["add", "mul"] * (g.opset >= 16) + ["min", "max"] * (g.opset >= 18)
    reduction = g.choice(None, *reductions)
    if g.chance(0.5):
        rows = g.permutation(least(x.shape[0]))[:3] * (2 if reduction else 1)
        require(rows)
        updates = g.partner(x, [len(rows), *x.shape[1:]])
        return g.op("ScatterND", x, g.setting([[r] for r in rows]), updates, reduction=reduction)
    axis = g.axis(x.rank)
    shape = list(x.shape)
    shape[axis] = 3 if reduction else 1
    operands = [x, indices_into(g, x.shape[axis], shape), g.partner(x, shape)]
    op_type = "ScatterElements" if g.opset >= 11 else "Scatter"
    return g.op(op_type, *operands, axis=axis, reduction=reduction)


def trilu(g):
    edge = g.maybe(g.setting(g.integer(-4, 4)))
    return g.op("Trilu", g.operand(least_rank=2), edge, upper=g.flag())


def reverse_sequence(g):
    x, time = g.operand(least_rank=2), g.integer(0, 1)
    lengths = g.whole([x.shape[1 - time]], 1, least(x.shape[time]))
    return g.op("ReverseSequence", x, lengths, time_axis=time, batch_axis=1 - time)


def made_from_a_shape(g):
    x = g.operand(least_rank=1)
    dtype = g.choice(np.float32, np.int64, np.int32)
    kind = g.choice("fill", "range", "eye", "size")
    if kind == "fill":
        value = g.maybe(numpy_helper.from_array(np.asarray([g.integer(-3, 3)], dtype)))
        return g.op("ConstantOfShape", g.op("Shape", x), value=value)
    if kind == "eye":
        return g.op("EyeLike", x, k=g.maybe(g.integer(-2, 2)), dtype=g.maybe(element_type(dtype)))
    if kind == "size":
        return g.op("Size", x)
    size = g.op("Gather", g.op("Shape", x), g.setting(g.axis(x.rank)))
    size = g.op("Cast", size, to=element_type(dtype))
    other, step = g.setting(g.integer(-2, 2), dtype), g.choice(1, 1, 2, -1, -3)
    return g.op("Range", *((other, size) if step > 0 else (size, other)), g.setting(step, dtype))


def arithmetic_on_sizes(g):
    """The importer turns this into formulas."""
    sizes = g.op("Shape", g.operand(least_rank=1))
    for _ in range(g.integer(1, 4)):
        op_type = g.choice("Add", "Sub", "Mul", "Div", "Mod", "Min", "Max")
        if op_type in ("Div", "Mod"):
            sizes = g.op(op_type, sizes, g.constant(g.choice(-3, 2, 3, 4), np.int64))
        else:
            other = g.choice(sizes, g.constant(g.integer(-5, 5), np.int64))
            sizes = g.either_way(op_type, sizes, other)
    return sizes


RECIPES = [reshape, slices, split, pad, gather] * 2 + [flatten, squeeze, unsqueeze, embedding]
RARER_RECIPES = [center_crop_pad, expand, tile, depth_and_space, gather_elements, gather_nd]
RARER_RECIPES += [scatter, trilu, reverse_sequence, made_from_a_shape, arithmetic_on_sizes]
