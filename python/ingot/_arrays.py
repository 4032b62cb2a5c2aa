"""NumPy arrays as the library's tensors."""

import ctypes
from typing import Any

import numpy as np
import numpy.typing as npt

from ingot import _structs as c
from ingot._library import lib, text_of
from ingot.errors import BadArgumentError, UnsupportedError

Array = npt.NDArray[Any]

KINDS = {"f": "float", "i": "int", "u": "uint"}


def dtype_of(type_code: int) -> np.dtype[Any]:
    """NumPy knows bfloat16 once ml_dtypes is imported. Until then it is its bits, as uint16."""
    name = text_of(lib.ingot_type_name(type_code))
    if name == "bf16":
        return np.dtype("bfloat16" if "bfloat16" in np.sctypeDict else np.uint16)
    if name[0] in KINDS and name[1:].isdigit():
        return np.dtype(KINDS[name[0]] + name[1:])
    if name == "bool":
        return np.dtype(np.bool_)
    raise UnsupportedError(f"NumPy has no type for {name}")


def sizes_of(shape: c.Shape) -> tuple[int, ...]:
    return tuple(shape.dims[: shape.rank])


def bind(tensor: int, array: Array) -> c.Binding:
    """The caller keeps the array alive."""
    if array.ndim > c.MAX_RANK:
        raise BadArgumentError(f"an array has {array.ndim} axes, and the most is {c.MAX_RANK}")
    return c.Binding(tensor, array.ctypes.data, array.nbytes, (array.ndim, array.shape))


def copy_of(data: int | None, shape: c.Shape, dtype: np.dtype[Any]) -> Array:
    array = np.empty(sizes_of(shape), dtype)
    if data:
        ctypes.memmove(array.ctypes.data, data, array.nbytes)
    return array
