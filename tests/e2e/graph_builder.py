"""Builds an ONNX graph node by node, and has onnxruntime compute each node as it is added.

So the builder knows every value's shape and elements, for each of a few samples whose symbols
differ. It also keeps the graph well-conditioned, by computing twins of each value in which every
rounding errs on purpose. A node whose twins stray too far is rejected, be it a cancellation or a
comparison near a tie.
"""

import functools
from dataclasses import dataclass

import numpy as np
import onnxruntime
from onnx import AttributeProto, helper, numpy_helper

TOLERANCE = 1e-4  # of floats, as for the published models in docs/onnx.md
FLOAT_ERROR = 2e-6  # of one op, which may sum hundreds of terms in any order
WINOGRAD_ERROR = 1e-5
FIXED_POINT_ERROR = 4 / 2**16  # one step of 16 bits, over twice a range that spans both signs
MOST_COARSE_DRIFT = 0.08  # of a value's magnitude; a wrong index must still stand out
MODERATE = 1e3  # anything larger is a mask
MOST_ELEMENTS = 40000

# A value's arrays for one sample. The fine twins err as floats do, in opposite directions, so one
# of them crosses any threshold that is near. Only graphs of codes or of halves have coarse twins,
# in which each of those is one step off.
EXACT, FINE, COARSE = 0, slice(1, 3), slice(3, 7)

# These make no new numbers, so equal elements stay equal.
EXACT_OPS = """Abs Cast CastLike Ceil CenterCropPad Clip Compress Concat ConstantOfShape
    DepthToSpace DequantizeLinear Dropout Expand EyeLike Flatten Floor Gather GatherElements
    GatherND GlobalMaxPool Hardmax Identity Max MaxPool MaxUnpool Min Neg OneHot Pad ReduceMax
    ReduceMin Relu Reshape ReverseSequence Round Sign Slice SpaceToDepth Split Squeeze
    ThresholdedRelu Tile TopK Transpose Trilu Unsqueeze Where""".split()  # noqa: SIM905


class Rejected(Exception):
    """The node is invalid here, or would be ill-conditioned."""


@dataclass(eq=False)
class Value:
    name: str
    arrays: list  # by sample, then by twin
    is_shaky: bool = False  # it follows from a code or a half that floats may round either way
    reach: float = 0  # the magnitude that its codes would span in fixed point

    @property
    def samples(self):
        return [twins[EXACT] for twins in self.arrays]

    @property
    def dtype(self):
        return self.arrays[0][EXACT].dtype

    @property
    def rank(self):
        return self.arrays[0][EXACT].ndim

    @functools.cached_property
    def shape(self):
        """A size that varies is a tuple, with an item for each sample."""
        by_axis = zip(*(array.shape for array in self.samples), strict=True)
        return [sizes[0] if len(set(sizes)) == 1 else sizes for sizes in by_axis]

    @functools.cached_property
    def bounds(self):
        """They include zero."""
        low = min(float(array.min(initial=0)) for array in self.samples)
        return low, max(float(array.max(initial=0)) for array in self.samples)

    @property
    def magnitude(self):
        return max(-self.bounds[0], self.bounds[1])

    @functools.cached_property
    def coarse_drift(self):
        drifts = (distance(twin, twins[EXACT]) for twins in self.arrays for twin in twins[COARSE])
        return max((drift.max(initial=0) for drift in drifts), default=0)


def distance(a, b):
    with np.errstate(invalid="ignore"):
        return np.where(a == b, 0, np.abs(a.astype(np.float64) - b))


def scale_of(array):
    """What each element's error is relative to: itself, and the terms that may have cancelled."""
    sizes = np.abs(array.astype(np.float64))
    moderate = sizes[sizes < MODERATE]
    typical = np.sqrt(np.mean(moderate**2)) if moderate.size else 0
    return np.where(np.isfinite(sizes), sizes, 0) + max(typical, 0.1)


def allowed_error(array):
    return TOLERANCE * scale_of(array) if array.dtype.kind == "f" else 0


def size_in(size, sample):
    return size[sample] if isinstance(size, tuple) else size


def element_type(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def port(value):
    return helper.make_tensor_value_info(value.name, element_type(value.dtype), None)


def make_model(graph, opset):
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


@functools.lru_cache(maxsize=512)
def session_for(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_cpu_mem_arena = False
    # Without this, its 8-bit products saturate on processors that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(model, options, enable_fallback=False)


def names_read(nodes):
    names = set()
    for node in nodes:
        names.update(node.input)
        for attribute in node.attribute:
            names |= names_read(attribute.g.node)
    return names - {""}


def make_attribute(name, value):
    is_empty_list = isinstance(value, list) and not value
    return helper.make_attribute(
        name, value, attr_type=AttributeProto.INTS if is_empty_list else None
    )


class Builder:
    def __init__(self, random, opset, sample_count, float_type, is_quantized):
        self.random = random
        self.opset = opset
        self.sample_count = sample_count
        self.float_type = float_type
        self.is_quantized = is_quantized
        self.has_ranges = True  # the model will hold what calibration saw of each value
        self.is_coarse = is_quantized or float_type == np.float16
        self.twin_count = COARSE.stop if self.is_coarse else FINE.stop
        self.values = {}
        self.inputs = []
        self.constants = []
        self.nodes = []

    def define(self, arrays, is_shaky=False):
        value = Value(f"v{len(self.values)}", arrays, is_shaky)
        self.values[value.name] = value
        return value

    def input_of(self, samples):
        self.inputs.append(self.define([[array] * self.twin_count for array in samples]))
        return self.inputs[-1]

    def constant(self, array, dtype=None):
        twins = [np.asarray(array, dtype)] * self.twin_count
        self.constants.append(self.define([twins] * self.sample_count))
        return self.constants[-1]

    def op(self, op_type, *inputs, outputs=1, **attributes):
        """Inputs and attributes may be None. Gives a list if there are several outputs."""
        domain, _, op_type = op_type.rpartition(".")
        names = [value.name if value else "" for value in inputs]
        while names and not names[-1]:
            names.pop()
        results = [f"out{i}" for i in range(outputs)]
        node = helper.make_node(op_type, names, results, domain=domain)
        node.attribute.extend(make_attribute(k, v) for k, v in attributes.items() if v is not None)
        made_inside = {n for a in node.attribute for inner in a.g.node for n in inner.output}
        made_inside |= {given.name for a in node.attribute for given in a.g.input}
        read = [self.values[name] for name in sorted(names_read([node]) - made_inside)]
        is_mean = op_type in ("ReduceMean", "GlobalAveragePool")
        if is_mean and not all(array.size for array in inputs[0].samples):
            raise Rejected("ONNX leaves the mean of nothing undefined")
        computed = self.compute(node, read)
        is_shaky = any(value.is_shaky for value in read)
        values = [self.admit(node, arrays, is_shaky) for arrays in computed]
        node.output[:] = [value.name for value in values]
        self.nodes.append(node)
        return values if outputs > 1 else values[0]

    def compute(self, node, read):
        """Gives arrays by output, sample and twin."""
        results = [helper.make_empty_tensor_value_info(name) for name in node.output]
        graph = helper.make_graph([node], "node", [port(value) for value in read], results)
        try:
            session = session_for(make_model(graph, self.opset).SerializeToString())
            runs = [
                [
                    session.run(None, {value.name: value.arrays[sample][twin] for value in read})
                    for twin in range(self.twin_count)
                ]
                for sample in range(self.sample_count)
            ]
        except Exception as error:  # its exceptions have no base of their own
            raise Rejected(f"{node.op_type}: {error}") from None
        return [[[run[i] for run in twins] for twins in runs] for i in range(len(results))]

    def admit(self, node, arrays, is_shaky):
        rounds = node.op_type == "QuantizeLinear" or node.op_type.startswith("QLinear")
        rounds |= arrays[0][EXACT].dtype == np.float16 and node.op_type not in EXACT_OPS
        sizes = (np.abs(twins[EXACT].astype(np.float64)) for twins in arrays)
        reach = max(size[size < MODERATE].max(initial=0) for size in sizes)
        if not self.has_ranges:
            reach = max(reach, self.reach_by_operands(node))
        for twins in arrays:
            exact = twins[EXACT]
            if exact.size > MOST_ELEMENTS or exact.ndim > 6 or exact.ndim != arrays[0][0].ndim:
                raise Rejected(f"{node.op_type}: the shape {exact.shape}")
            if any(twin.shape != exact.shape or np.isnan(twin).any() for twin in twins):
                raise Rejected(f"{node.op_type}: NaN, or a shape that hangs on a tie")
            if exact.dtype.kind == "f" and node.op_type not in EXACT_OPS:
                self.shake_floats(twins, node, reach)
            elif rounds and self.is_quantized:
                self.shake_codes(twins)
            limit = allowed_error(exact) / 2
            if any((distance(twin, exact) > limit).any() for twin in twins[FINE]):
                if not (self.is_coarse and (rounds or is_shaky)):
                    raise Rejected(f"{node.op_type}: ill-conditioned")
                is_shaky = True
        value = self.define(arrays, is_shaky)
        value.reach = reach
        if value.coarse_drift > MOST_COARSE_DRIFT * value.magnitude:
            raise Rejected(f"{node.op_type}: too sensitive to its codes")
        return value

    def reach_by_operands(self, node):
        """Without a calibrated range, a fixed-point value's codes span all that it could be."""
        if node.op_type not in ("Add", "Sub", "Mul", "Pow", "ReduceMean"):
            return 0
        operands = [self.values[name] for name in node.input]
        a, *_, b = [value.reach or value.magnitude for value in operands] * 2
        reach = {"Mul": a * b, "Pow": a * a, "ReduceMean": a}.get(node.op_type, a + b)
        return reach if reach < MODERATE else 0

    def shake_floats(self, twins, node, reach):
        exact = twins[EXACT]
        error = WINOGRAD_ERROR if node.op_type.startswith("Conv") else FLOAT_ERROR
        error = max(error, np.finfo(exact.dtype).eps)
        fine = error * scale_of(exact) * self.signs(exact.shape)
        shifts = [0, fine, -fine]
        step = error * scale_of(exact) if exact.dtype == np.float16 else FIXED_POINT_ERROR * reach
        shifts += [step * self.signs(exact.shape) for _ in twins[COARSE]]
        with np.errstate(over="ignore"):
            twins[:] = [np.asarray(t + s, exact.dtype) for t, s in zip(twins, shifts, strict=True)]

    def shake_codes(self, twins):
        codes = np.iinfo(twins[EXACT].dtype)
        moved = (twin + self.signs(twin.shape) for twin in twins[COARSE])
        twins[COARSE] = [np.asarray(np.clip(m, codes.min, codes.max), codes.dtype) for m in moved]

    def signs(self, shape):
        return np.asarray(self.random.integers(0, 2, shape) * 2 - 1)

    def subgraph(self, first_node, inputs, outputs):
        """Takes the nodes from `first_node` on out of the graph. `inputs` need shapes."""
        nodes = self.nodes[first_node:]
        del self.nodes[first_node:]
        ports = [
            helper.make_tensor_value_info(v.name, element_type(v.dtype), [None] * v.rank)
            for v in inputs
        ]
        return helper.make_graph(nodes, "body", ports, [port(value) for value in outputs])

    def input_port(self, value):
        """Equal sizes share a symbol, but for some that have none."""
        shape = [
            size
            if isinstance(size, int)
            else (None if self.random.random() < 0.15 else "s" + "_".join(map(str, size)))
            for size in value.shape
        ]
        return helper.make_tensor_value_info(value.name, element_type(value.dtype), shape)

    def stored(self, value):
        """In either of a tensor's two encodings."""
        array = value.samples[0]
        if array.size < 100 and self.random.random() < 0.3:
            return helper.make_tensor(value.name, element_type(array.dtype), array.shape, array)
        return numpy_helper.from_array(array, value.name)

    def model(self, outputs):
        used = names_read(self.nodes) | {value.name for value in outputs}
        inputs = [self.input_port(value) for value in self.inputs if value.name in used]
        initializers, nodes = [], []
        for tensor in (self.stored(value) for value in self.constants if value.name in used):
            if self.random.random() < 0.2:
                nodes.append(helper.make_node("Constant", [], [tensor.name], value=tensor))
            else:
                initializers.append(tensor)
        ports = [port(value) for value in outputs]
        graph = helper.make_graph(nodes + self.nodes, "random", inputs, ports, initializers)
        return make_model(graph, self.opset)
