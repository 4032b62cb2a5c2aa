"""Ingot behind the interface of `onnx.backend`. This module needs the package `onnx`.

outputs = ingot.onnx_backend.prepare(model).run([pixels])
"""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from ingot.errors import BadArgumentError, IngotError, UnsupportedError
from ingot.network import Network

BACKENDS = {"CPU": "cpu", "CUDA": "cuda"}


class PreparedModel(base.BackendRep):  # type: ignore[misc]
    def __init__(self, network: Network) -> None:
        self.network = network
        self.results = base.namedtupledict("Outputs", [info.name for info in network.outputs])

    def run(self, inputs: Any, **_: Any) -> Any:
        """Takes an array, or several by position or by name. The result is indexed either way."""
        if not isinstance(inputs, Mapping):
            arrays = list(inputs) if isinstance(inputs, Sequence) else [inputs]
            names = [info.name for info in self.network.inputs]
            if len(arrays) != len(names):
                raise BadArgumentError(f"expected the inputs {names}, found {len(arrays)}")
            inputs = dict(zip(names, arrays, strict=True))
        return self.results(*self.network.run(inputs).values())


class IngotBackend(base.Backend):  # type: ignore[misc]
    @classmethod
    def prepare(cls, model: Any, device: str = "CPU", **options: Any) -> PreparedModel:
        """Takes Network's `threads`, and ignores other options, as the interface expects."""
        device = device.removesuffix(":0")
        if device not in BACKENDS:
            raise UnsupportedError(f"expected the device CPU or CUDA, found {device!r}")
        with tempfile.TemporaryDirectory() as folder:  # the library's mapping outlasts the name
            path = Path(folder) / "model.onnx"
            path.write_bytes(model.SerializeToString())
            return PreparedModel(
                Network(path, backend=BACKENDS[device], threads=options.get("threads"))
            )

    @classmethod
    def run_node(
        cls,
        node: Any,
        inputs: Sequence[Any],
        device: str = "CPU",
        outputs_info: Any = None,
        **options: Any,
    ) -> Any:
        names = [name for name in node.input if name]
        arrays = {name: np.asarray(value) for name, value in zip(names, inputs, strict=True)}
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
            for name, a in arrays.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = helper.make_opsetid(
            "", options.get("opset_version", onnx.defs.onnx_opset_version())
        )
        graph = helper.make_graph([node], node.op_type, declared, results)
        return cls.prepare(helper.make_model(graph, opset_imports=[opset]), device, **options).run(
            arrays
        )

    @classmethod
    def supports_device(cls, device: str) -> bool:
        try:
            cls.run_node(helper.make_node("Relu", ["x"], ["y"]), [np.zeros(1, np.float32)], device)
        except IngotError:
            return False
        return True


prepare = IngotBackend.prepare
run_model = IngotBackend.run_model
run_node = IngotBackend.run_node
supports_device = IngotBackend.supports_device
