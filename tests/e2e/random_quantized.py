"""Random graphs in the forms that quantizers write."""

import math

import numpy as np
from graph_builder import MODERATE
from quantized_ops import coding_for
from random_draws import Draws, is_fixed, least, require
from random_patterns import image, pool_window, window


class QuantizedDraws(Draws):
    """Writes the same recipes as a QDQ model."""

    def __init__(self, random, opset, sample_count):
        super().__init__(random, opset, sample_count, is_quantized=True)
        wide = [np.uint16, np.int16] if opset >= 21 else []
        self.code_type = self.choice(np.uint8, np.uint8, np.int8, *wide)
        self.has_ranges = self.chance(0.8)
        self.codes, self.codings = {}, {}  # of the values that are decoded

    def decoded(self, codes, coding):
        value = self.op("DequantizeLinear", codes, *coding)
        self.codes[value], self.codings[value] = codes, coding
        return value

    def coding(self, low, high):
        return [self.constant(part) for part in coding_for(low, high, self.code_type)]

    def rounded(self, x):
        if x.dtype != np.float32 or x in self.codings:
            return x
        require(x.magnitude < MODERATE)
        low, high = x.bounds if x.magnitude > 1e-3 else (-1, 1)
        coding = self.coding(low * self.real(0.9, 1.2), high * self.real(0.9, 1.2))
        return self.decoded(self.op("QuantizeLinear", x, *coding), coding)

    def moved(self, x):
        """A quantizer gives the result of a move its source's coding."""
        sources = (self.values.get(name) for name in self.nodes[-1].input)
        coding = next((self.codings[value] for value in sources if value in self.codings), None)
        if not coding or x.dtype != np.float32 or self.chance(0.3):
            return self.rounded(x)
        return self.decoded(self.op("QuantizeLinear", x, *coding), coding)

    def fresh(self, shape):
        if self.chance(0.5):
            x = self.rounded(self.noise(shape, is_input=True))
        else:
            codes = np.iinfo(self.code_type)

            def draw(sizes):
                return self.random.integers(codes.min, codes.max + 1, sizes, self.code_type)

            coding = self.coding(self.choice(0, -self.real(1, 2)), self.real(1, 2))
            x = self.decoded(self.tensor(shape, draw, is_input=True), coding)
        self.pool.append(x)
        return x

    def weight(self, shape, depth, channel_axis):
        if not is_fixed(*shape):
            return self.fresh(shape)
        if self.chance(0.15):  # a layer that the quantizer was told to leave
            return super().weight(shape, depth, channel_axis)
        axis = int(channel_axis) if self.opset >= 13 and self.chance(0.6) else None
        channels = [] if axis is None else [shape[axis]]
        step = max(depth, 1) ** -0.5 / 64
        if self.chance(0.8):
            codes, zero = self.whole(shape, -128, 127, np.int8), self.whole(channels, 0, 0, np.int8)
        else:
            codes = self.whole(shape, 0, 255, np.uint8)
            zero = self.whole(channels, 110, 140, np.uint8)
        scale = self.uniform(channels, step / 2, step)
        return self.op("DequantizeLinear", codes, scale, zero, axis=axis)

    def bias(self, shape):
        if self.chance(0.5):
            return super().bias(shape)
        codes = self.whole(shape, -9000, 9000, np.int32)
        return self.op("DequantizeLinear", codes, self.scalar(1e-4))

    def coded(self, x):
        """Its codes, its scale and its zero point, as the QLinear operators take them."""
        x = self.rounded(x)
        return [self.codes[x], *self.codings[x]]


def weight_codes(g, shape, depth, columns):
    channels, step = g.choice([], [columns]), depth**-0.5 / 64
    zero = g.whole(channels, 0, 0, np.int8)
    return [g.whole(shape, -128, 127, np.int8), g.uniform(channels, step / 2, step), zero]


def qlinear_product(g):
    x, columns = image(g), max(g.fixed_size(65), 1)
    require(all(map(least, x.shape)))
    coding = g.coding(-3 * x.magnitude - 0.1, 3 * x.magnitude + 0.1)
    if is_fixed(x.shape[-1]) and g.chance(0.4):
        weight = weight_codes(g, [x.shape[-1], columns], x.shape[-1], columns)
        return g.decoded(g.op("QLinearMatMul", *g.coded(x), *weight, *coding), coding)
    attributes = window(g, x)
    shape = [columns, x.shape[1], *attributes["kernel_shape"]]
    weight = weight_codes(g, shape, math.prod(shape[1:]), columns)
    bias = g.maybe(g.whole([columns], -999, 999, np.int32))
    y = g.op("QLinearConv", *g.coded(x), *weight, *coding, bias, **attributes)
    return g.decoded(g.op("MaxPool", y, **pool_window(g, y, False)) if g.chance(0.3) else y, coding)


def qlinear_arithmetic(g):
    x = g.floats((1, 2, 3, 4))
    operands = [*g.coded(x), *g.coded(g.partner(x))]
    coding = g.coding(-2 * x.magnitude - 2, 2 * x.magnitude + 2)
    op_type = "com.microsoft.QLinear" + g.choice("Add", "Mul")
    return g.decoded(g.op(op_type, *operands, *coding), coding)


RECIPES = [qlinear_product, qlinear_product, qlinear_arithmetic]
