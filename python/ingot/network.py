"""ONNX models and context binaries."""

import ctypes
import itertools
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from ingot import _structs as c
from ingot._arrays import Array, bind, copy_of, dtype_of, sizes_of
from ingot._library import LOGGER, Handle, Option, StrPath, c_string, configs, lib, text_of
from ingot.errors import BadArgumentError, IngotError, UnsupportedError

FIRST_FORMULA = 1 << 62


@dataclass(frozen=True)
class TensorInfo:
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]  # None for a size that varies


@dataclass(frozen=True)
class DebugOutput:
    """One output of a node that has just run."""

    node: str
    op: str
    name: str  # in an ONNX model, the value's
    is_intermediate: bool  # an op became several nodes, and this is not its result
    value: Array  # a copy


class Debugger:
    """An exception cannot pass through C, so it ends the run and waits here."""

    def __init__(self, on_output: Callable[[DebugOutput], object]) -> None:
        self.on_output = on_output
        self.error: BaseException | None = None
        self.struct = c.DebugCallback(ctypes.sizeof(c.DebugCallback), c.OnOutput(self.receive))

    def receive(self, _: int, pointer: Any) -> bool:
        try:
            own = pointer.contents
            names = text_of(own.node), text_of(own.op), text_of(own.name)
            value = copy_of(own.data, own.shape, dtype_of(own.type))
            self.on_output(DebugOutput(*names, own.is_intermediate, value))
        except BaseException as error:
            self.error = error
        return self.error is None


def list_tensors(graph: int, tensor_at: Any) -> dict[TensorInfo, int]:
    found = {}
    for tensor in itertools.takewhile(bool, (tensor_at(graph, i) for i in itertools.count())):
        sizes = sizes_of(lib.ingot_tensor_shape(tensor))
        shape = tuple(size if size < FIRST_FORMULA else None for size in sizes)
        name, dtype = (
            text_of(lib.ingot_tensor_name(tensor)),
            dtype_of(lib.ingot_tensor_type(tensor)),
        )
        found[TensorInfo(name, dtype, shape)] = tensor
    return found


def check_names(role: str, given: Mapping[str, object], known: Sequence[TensorInfo]) -> None:
    names = [info.name for info in known]
    if unknown := [name for name in given if name not in names]:
        raise BadArgumentError(f"there is no {role} {unknown[0]!r}; the model has {names}")


def as_input(info: TensorInfo, given: Mapping[str, npt.ArrayLike]) -> Array:
    """An array is never converted to another type, which would be slow or lossy in silence."""
    if info.name not in given:
        raise BadArgumentError(f"the input {info.name!r} is missing")
    value = given[info.name]
    array = np.asarray(value)
    is_lossy = array.dtype.kind == "f" and info.dtype.kind in "iub" and array.size > 0
    if not hasattr(value, "dtype") and not is_lossy:
        array = np.asarray(value, info.dtype)
    if array.dtype != info.dtype:
        raise BadArgumentError(f"input {info.name!r}: expected {info.dtype}, found {array.dtype}")
    return np.require(array, requirements=["C_CONTIGUOUS", "ALIGNED"])


def check_target(info: TensorInfo, array: Array, shape: tuple[int, ...] | None) -> None:
    if shape is None:
        raise BadArgumentError(f"output {info.name!r}: its shape depends on the data")
    if (array.dtype, array.shape) != (info.dtype, shape) or not array.flags.carray:
        expected = f"a writable, contiguous array of {info.dtype}{list(shape)}"
        raise BadArgumentError(f"output {info.name!r}: expected {expected}")


class Network:
    """A compiled graph. Threads may share one, and their runs take turns."""

    def __init__(
        self,
        path: StrPath,
        *,
        backend: str = "cpu",
        threads: int | None = None,
        shapes: Mapping[str, Sequence[int]] | None = None,
        fallback: bool = True,
        graph: str | None = None,
        on_output: Callable[[DebugOutput], object] | None = None,
    ) -> None:
        """Loads an ONNX model or a context binary, whose file must not change meanwhile.

        `shapes` fixes those of inputs. `graph` chooses among a binary's. `on_output` sees each
        node's outputs on the CPU, where nothing is fused then; it must not use the network.
        """
        self._debugger = Debugger(on_output) if on_output else None
        self._lock = threading.Lock()
        settings = configs([(c.BACKEND_LOGGER, LOGGER), (c.CPU_THREADS, threads)])
        device = Handle(
            lib.ingot_backend_create, lib.ingot_backend_free, c_string(backend), settings
        )
        self._context = Handle(
            lib.ingot_context_create, lib.ingot_context_free, device, None, needs=device
        )
        options: list[Option] = [
            (c.GRAPH_FALLBACK, None if fallback else 0),
            (c.CPU_GRAPH_DEBUG, self._debugger.struct if self._debugger else None),
        ]
        for name, sizes in (shapes or {}).items():
            options.append((c.LOAD_SHAPE, f"{name}={'x'.join(map(str, sizes))}"))
        lib.ingot_context_load(self._context, c_string(path), configs(options))
        if graph is None:
            self._graph = lib.ingot_context_graph(self._context, 0)
        else:
            self._graph = lib.ingot_context_find_graph(self._context, c_string(graph))
        if not self._graph:
            raise BadArgumentError(f"{path} has no graph {graph!r}")
        self._inputs = list_tensors(self._graph, lib.ingot_graph_input_at)
        self._outputs = list_tensors(self._graph, lib.ingot_graph_output_at)
        self.inputs = tuple(self._inputs)
        self.outputs = tuple(self._outputs)

    def save(self, path: StrPath) -> None:
        """Writes a context binary, which loads faster."""
        with self._lock:
            lib.ingot_context_save(self._context, c_string(path))

    def run(
        self, inputs: Mapping[str, npt.ArrayLike], *, out: Mapping[str, Array] | None = None
    ) -> dict[str, Array]:
        """Gives the outputs by name, in new arrays or in those of `out`.

        The library reads and writes the arrays' own memory. Copied are only an input that is not
        contiguous, and an output whose shape depends on the data.
        """
        out = out or {}
        check_names("input", inputs, self.inputs)
        check_names("output", out, self.outputs)
        arrays = [as_input(info, inputs) for info in self.inputs]
        for index, target in enumerate(out.values()):
            others = [*arrays, *itertools.islice(out.values(), index)]
            if any(np.may_share_memory(target, other) for other in others):
                raise BadArgumentError("an array of `out` overlaps an input or another output")
        bindings = list(map(bind, self._inputs.values(), arrays))
        with self._lock:
            targets = {info: self._target(info, bindings, out) for info in self.outputs}
            for info, array in targets.items():
                tensor = self._outputs[info]
                own_memory = c.Binding(tensor, None, c.GRAPH_MEMORY)
                bindings.append(own_memory if array is None else bind(tensor, array))
            self._execute(bindings)
            return {
                info.name: self._result(info) if array is None else array
                for info, array in targets.items()
            }

    def _target(
        self, info: TensorInfo, bindings: list[c.Binding], out: Mapping[str, Array]
    ) -> Array | None:
        """None if only the run can tell its shape."""
        found = c.Shape()
        try:
            array = (c.Binding * len(bindings))(*bindings)
            lib.ingot_graph_resolve_shape(
                self._graph, array, len(array), self._outputs[info], ctypes.byref(found)
            )
            shape = sizes_of(found)
        except UnsupportedError:
            shape = None
        if info.name in out:
            check_target(info, out[info.name], shape)
            return out[info.name]
        return None if shape is None else np.empty(shape, info.dtype)

    def _execute(self, bindings: list[c.Binding]) -> None:
        try:
            lib.ingot_graph_execute(
                self._graph, (c.Binding * len(bindings))(*bindings), len(bindings)
            )
        except IngotError:
            if not self._debugger or not self._debugger.error:
                raise
            error, self._debugger.error = self._debugger.error, None
            raise error from None

    def _result(self, info: TensorInfo) -> Array:
        result = c.Binding()
        lib.ingot_graph_result(self._graph, self._outputs[info], ctypes.byref(result))
        return copy_of(result.data, result.shape, info.dtype)
