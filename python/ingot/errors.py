"""The library's failures, with its messages."""


class IngotError(Exception):
    """The base of them all."""


class BadArgumentError(IngotError, ValueError):
    """The call itself is wrong: a shape, an index, an option."""


class BadFileError(IngotError):
    """A model, a tokenizer or a template is malformed."""


class UnsupportedError(IngotError):
    """It is well formed, but beyond this release or this backend."""


class InputOutputError(IngotError, OSError):
    """The operating system refused."""


class OutOfMemoryError(IngotError, MemoryError):
    """An allocation failed."""


class LimitError(IngotError):
    """It is past a stated limit, such as the context's length."""


class DeviceError(IngotError):
    """A GPU or an NPU has failed. Opening the model again may work."""


BY_STATUS: dict[int, type[IngotError]] = {
    1: BadArgumentError,
    2: BadFileError,
    3: UnsupportedError,
    4: InputOutputError,
    5: OutOfMemoryError,
    6: LimitError,
    9: DeviceError,
}
