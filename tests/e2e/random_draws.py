"""What the recipes of random graphs draw: sizes, operands, weights and settings."""

import math

import numpy as np
from graph_builder import MODERATE, Builder, Rejected, size_in

SMALL_SIZES = [1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 12]
TILE_EDGES = [15, 16, 17, 23, 24, 25, 31, 32, 33, 47, 48, 49, 63, 64, 65, 96, 127, 129, 255, 257]
TILE_EDGES += [513, 1025]


def least(size):
    return min(size) if isinstance(size, tuple) else size


def most(size):
    return max(size) if isinstance(size, tuple) else size


def is_fixed(*sizes):
    return all(isinstance(size, int) for size in sizes)


def require(condition):
    if not condition:
        raise Rejected("the recipe does not suit its operand")


class Draws(Builder):
    def __init__(self, random, opset, sample_count, float_type=np.float32, is_quantized=False):
        super().__init__(random, opset, sample_count, float_type, is_quantized)
        self.pool = []  # the values that a recipe may read, oldest first
        self.has_empty_axes = self.chance(0.12)
        self.has_settings_as_inputs = not is_quantized and self.chance(0.2)
        self.symbols = []

    def chance(self, probability):
        return bool(self.random.random() < probability)

    def choice(self, *items):
        return items[self.random.integers(len(items))]

    def integer(self, low, high):
        """Both ends are included."""
        require(low <= high)
        return int(self.random.integers(low, high + 1))

    def integers(self, low, high, count):
        return [self.integer(low, high) for _ in range(count)]

    def real(self, low, high):
        return float(np.float32(self.random.uniform(low, high)))

    def maybe(self, item, since=0):
        """Often None, so that the default holds."""
        return item if self.opset >= since and self.chance(0.6) else None

    def flag(self, since=0):
        return self.maybe(self.integer(0, 1), since)

    def permutation(self, count):
        return self.random.permutation(count).tolist()

    def spelled(self, axis, rank):
        return axis - rank if self.opset >= 11 and self.chance(0.4) else axis

    def axis(self, rank):
        return self.spelled(self.integer(0, rank - 1), rank)

    def axes(self, rank):
        chosen = self.permutation(rank)[: self.integer(1, rank)]
        return [self.spelled(axis, rank) for axis in chosen]

    # ---- Shapes ----

    def fixed_size(self, limit=300):
        if self.has_empty_axes and self.chance(0.08):
            return 0
        sizes = TILE_EDGES if limit >= TILE_EDGES[0] and self.chance(0.4) else SMALL_SIZES
        return self.choice(*(size for size in sizes if size <= max(limit, 1)))

    def size(self, limit=300):
        if self.sample_count == 1 or self.chance(0.6):
            return self.fixed_size(limit)
        known = [symbol for symbol in self.symbols if most(symbol) <= limit]
        if known and self.chance(0.5):
            return self.choice(*known)
        sizes = tuple(self.fixed_size(limit) for _ in range(self.sample_count))
        if len(set(sizes)) == 1:
            return sizes[0]
        self.symbols.append(sizes)
        return sizes

    def shape(self, rank, fixed_axes=()):
        room = self.choice(100, 1000, 1000, 4000, 30000)
        shape = [1] * rank
        for axis in self.permutation(rank):
            must_be_fixed = axis in fixed_axes or axis - rank in fixed_axes
            shape[axis] = self.fixed_size(room) if must_be_fixed else self.size(room)
            room //= max(most(shape[axis]), 1)
        return shape

    def broadcasting_to(self, shape):
        kept = shape[self.integer(0, len(shape)) :] if self.chance(0.4) else shape
        return [1 if self.chance(0.3) else size for size in kept]

    # ---- Values ----

    def tensor(self, shape, draw, is_input):
        """`draw` makes the elements for a shape. Only an input's sizes can vary."""
        require(math.prod(map(most, shape)) <= 200000)
        if not is_input and is_fixed(*shape):
            return self.constant(draw(shape))
        shapes = ([size_in(size, i) for size in shape] for i in range(self.sample_count))
        return self.input_of([np.asarray(draw(sizes)) for sizes in shapes])

    def noise(self, shape, scale=1.0, is_input=False, dtype=None):
        def draw(sizes):
            return np.asarray(self.random.standard_normal(sizes) * scale, dtype or self.float_type)

        return self.tensor(shape, draw, is_input)

    def uniform(self, shape, low, high):
        def draw(sizes):
            return np.asarray(self.random.uniform(low, high, sizes), self.float_type)

        return self.tensor(shape, draw, is_input=False)

    def whole(self, shape, low, high, dtype=np.int64):
        require(low <= high)

        def draw(sizes):
            return np.asarray(self.random.integers(low, high + 1, sizes), dtype)

        return self.tensor(shape, draw, is_input=not self.is_quantized and self.chance(0.3))

    def scalar(self, number):
        return self.constant(number, self.float_type)

    def setting(self, numbers, dtype=np.int64):
        """Such as a list of axes, which a model may also take as an input."""
        if self.has_settings_as_inputs and self.chance(0.3):
            return self.input_of([np.asarray(numbers, dtype)] * self.sample_count)
        return self.constant(numbers, dtype)

    def op_with(self, op_type, x, since, name, numbers, **attributes):
        """For a list that was an attribute before the opset `since`."""
        if self.opset < since or numbers is None:
            return self.op(op_type, x, **{name: numbers}, **attributes)
        return self.op(op_type, x, self.setting(numbers), **attributes)

    def fresh(self, shape):
        self.pool.append(self.noise(shape, is_input=True))
        return self.pool[-1]

    def weight(self, shape, depth, channel_axis):
        """Of a product, whose results it keeps near 1."""
        return self.noise(shape, max(depth, 1) ** -0.5, is_input=self.chance(0.1))

    def bias(self, shape):
        return self.noise(shape, 0.5)

    def rounded(self, x):
        """Where a quantized graph may round a value."""
        return x

    def pick(self, suits):
        """Mostly the latest that suits, so that chains form. None if there is none."""
        found = [value for value in self.pool if suits(value)]
        if not found:
            return None
        return found[-1] if self.chance(0.7) else self.choice(*found)

    def floats(self, ranks=(0, 1, 2, 2, 3, 3, 4, 4, 5), fixed_axes=()):
        def suits(x):
            return (
                x.dtype == self.float_type
                and x.rank in ranks
                and x.magnitude < MODERATE
                and is_fixed(*(x.shape[axis] for axis in fixed_axes))
            )

        found = self.pick(suits) if self.chance(0.93) else None
        return found or self.fresh(self.shape(self.choice(*ranks), fixed_axes))

    def operand(self, least_rank=0):
        """Of any type."""
        found = self.pick(lambda x: x.rank >= least_rank and x.magnitude < MODERATE)
        return found or self.floats(range(least_rank, 5))

    def partner(self, x, shape=None):
        """Another value of its type, which has `shape` or else broadcasts with it."""

        def suits(other):
            if other.dtype != x.dtype or other.magnitude >= MODERATE:
                return False
            if shape is not None:
                return other.shape == shape
            pairs = zip(x.shape[::-1], other.shape[::-1], strict=False)
            return all(a == b or 1 in (a, b) for a, b in pairs)

        found = [value for value in self.pool if suits(value)]
        if found and self.chance(0.5):
            return self.choice(*found)
        if shape is None:
            shape = self.broadcasting_to(x.shape)
            if self.chance(0.15):  # then x is the one that grows
                shape = [self.size(5) if size == 1 else size for size in [1, *x.shape]]
        if x.dtype.kind != "f":
            low, high = {"b": (0, 1), "u": (0, 9), "i": (-9, 9)}[x.dtype.kind]
            return self.whole(shape, low, high, x.dtype)
        if x.dtype == self.float_type and (self.chance(0.4) or not is_fixed(*shape)):
            return self.fresh(shape)
        return self.noise(shape, dtype=x.dtype)

    def either_way(self, op_type, a, b):
        return self.op(op_type, *((a, b) if self.chance(0.6) else (b, a)))
