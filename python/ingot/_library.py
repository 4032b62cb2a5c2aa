"""Loading the C library, and calling it. ctypes releases the GIL for every call."""

import ctypes
import logging
import operator
import os
import weakref
from collections.abc import Iterable
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int32, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

from ingot import _structs as c
from ingot.errors import BY_STATUS, BadArgumentError, IngotError

NATIVE = Path(__file__).parent / "_native"  # what a wheel brings

StrPath = str | os.PathLike[str]
Option = tuple[int, int | str | ctypes.Structure | None]

STATUS = object()  # as a result: an ingot_status, which becomes an exception
P = c_void_p  # any pointer but a string

# Each function's result, and then its parameters.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "library_version": (c.Version,),
    "last_error": (c_char_p,),
    "type_name": (c_char_p, c_int),
    "backend_create": (STATUS, c_char_p, P, P),
    "backend_free": (None, P),
    "context_create": (STATUS, P, P, P),
    "context_free": (None, P),
    "context_load": (STATUS, P, c_char_p, P),
    "context_save": (STATUS, P, c_char_p),
    "context_graph": (P, P, c_size_t),
    "context_find_graph": (P, P, c_char_p),
    "graph_input_at": (P, P, c_size_t),
    "graph_output_at": (P, P, c_size_t),
    "graph_resolve_shape": (STATUS, P, P, c_size_t, P, P),
    "graph_execute": (STATUS, P, P, c_size_t),
    "graph_result": (STATUS, P, P, P),
    "tensor_name": (c_char_p, P),
    "tensor_type": (c_int, P),
    "tensor_shape": (c.Shape, P),
    "tokenizer_open": (STATUS, c_char_p, P),
    "tokenizer_free": (None, P),
    "tokenizer_encode": (STATUS, P, c_char_p, c_size_t, c_uint32, P),
    "tokenizer_encode_chat": (STATUS, P, P, c_size_t, c_bool, P),
    "tokenizer_bytes": (P, P, c_int32, P),
    "tokenizer_vocabulary_size": (c_size_t, P),
    "tokenizer_bos": (c_int32, P),
    "tokenizer_adds_bos": (c_bool, P),
    "tokenizer_is_control": (c_bool, P, c_int32),
    "token_list_free": (None, P),
    "model_open": (STATUS, c_char_p, P, P),
    "model_free": (None, P),
    "model_get_info": (POINTER(c.ModelInfo), P),
    "model_tokenizer": (STATUS, P, P),
    "session_create": (STATUS, P, P, P),
    "session_free": (None, P),
    "session_decode": (STATUS, P, P, c_size_t, P, c_size_t),
    "session_rewind": (STATUS, P, c_int32, c_size_t),
    "session_generate": (STATUS, P, P),
    "session_report": (POINTER(c.GenerationReport), P),
}


def text_of(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")


def raise_for(status: int, *_: object) -> None:
    if status != 0:
        raise BY_STATUS.get(status, IngotError)(text_of(lib.ingot_last_error()))


def load() -> ctypes.CDLL:
    own = NATIVE / "libingot.so"
    name = os.environ.get("INGOT_LIBRARY") or (str(own) if own.exists() else "libingot.so.0")
    try:
        library = ctypes.CDLL(name)
    except OSError as error:
        raise ImportError(f"{error}; INGOT_LIBRARY may name Ingot's shared library") from None
    if (NATIVE / "ingot-npud").exists():
        os.environ.setdefault("INGOT_NPUD", str(NATIVE / "ingot-npud"))
    for short_name, (result, *parameters) in PROTOTYPES.items():
        function = getattr(library, f"ingot_{short_name}")
        function.argtypes = parameters
        function.restype = c_int if result is STATUS else result
        if result is STATUS:
            function.errcheck = raise_for
    return library


lib = load()


def version() -> str:
    found = lib.ingot_library_version()
    return f"{found.major}.{found.minor}.{found.patch}"


def c_string(text: StrPath) -> bytes:
    """C would take a NUL for its end."""
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise BadArgumentError(f"{text!r:.80} holds a NUL")
    return encoded


def in_range(name: str, value: int, least: int, bits: int) -> int:
    """ctypes would wrap a number that does not fit."""
    if not least <= operator.index(value) < 1 << bits:
        raise BadArgumentError(f"{name}: {value} is out of range")
    return operator.index(value)


def configs(options: Iterable[Option]) -> ctypes.Array[c.Config]:
    """Leaves out those that are None. The caller keeps the structs alive."""
    given = [(key, value) for key, value in options if value is not None]
    array = (c.Config * (len(given) + 1))()
    for config, (key, value) in zip(array, given, strict=False):
        config.key = key
        if isinstance(value, str):
            config.value.text = c_string(value)
        elif isinstance(value, ctypes.Structure):
            config.value.pointer = ctypes.addressof(value)
        else:
            config.value.integer = in_range("an option", value, 0, 63)
    return array


def write_log(_: int, level: int, message: bytes) -> None:
    severity = logging.INFO if level == c.LOG_INFO else logging.WARNING
    logging.getLogger("ingot").log(severity, "%s", text_of(message))


LOGGER = c.Logger(c.WriteLog(write_log), None, c.LOG_INFO)


class Handle:
    """An object of the library's, which is freed when the last reference goes.

    It keeps `needs` alive until then, such as the object that it was made from.
    """

    def __init__(self, create: Any, free: Any, *arguments: object, needs: object = None) -> None:
        self._as_parameter_ = c_void_p()
        create(*arguments, ctypes.byref(self._as_parameter_))
        finalizer = weakref.finalize(self, lambda own, _: free(own), self._as_parameter_, needs)
        finalizer.atexit = False  # another thread may still be using it
