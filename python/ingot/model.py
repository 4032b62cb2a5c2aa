"""Language models."""

import ctypes
import functools
import threading
from collections.abc import Mapping, Sequence
from typing import Literal, NoReturn, cast

import numpy as np
import numpy.typing as npt

from ingot import _structs as c
from ingot._library import LOGGER, Handle, StrPath, c_string, configs, in_range, lib, text_of
from ingot.errors import BadArgumentError
from ingot.generation import Generation, Sampling, Worker
from ingot.tokenizer import Message, Tokenizer, c_messages, c_token

Tokens = Sequence[int] | npt.NDArray[np.integer]
Prompt = str | Sequence[Message] | Tokens

ACTIVATIONS = {None: None, "a8": 0, "f32": 1, "a4": 2, "a16": 3}


class Model:
    """Weights and a compiled graph, which any number of sessions and threads may share."""

    def __init__(
        self,
        path: StrPath,
        *,
        backend: str = "cpu",
        threads: int | None = None,
        chunk: int | None = None,
        activations: Literal["a8", "a4", "a16", "f32"] | None = None,
        gpu_layers: int | None = None,
    ) -> None:
        """Opens a GGUF file, a Hugging Face folder or a context binary."""
        if activations not in ACTIVATIONS:
            raise BadArgumentError(f"activations: expected a8, a4 or f32, found {activations!r}")
        options = configs(
            [
                (c.BACKEND_LOGGER, LOGGER),
                (c.MODEL_BACKEND, backend),
                (c.CPU_THREADS, threads),
                (c.MODEL_CHUNK, chunk),
                (c.GRAPH_ACTIVATIONS, ACTIVATIONS[activations]),
                (c.MODEL_GPU_LAYERS, gpu_layers),
            ]
        )
        self._handle = Handle(lib.ingot_model_open, lib.ingot_model_free, c_string(path), options)
        info = lib.ingot_model_get_info(self._handle).contents
        self.architecture = text_of(info.architecture)
        self.weight_type = text_of(info.type_label)
        self.parameters: int = info.parameters
        self.vocabulary: int = info.vocabulary
        self.context: int = info.context

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer._of_model(self._handle)

    def generate(
        self,
        prompt: Prompt,
        *,
        max_tokens: int | None = None,
        stop: str | Sequence[str] = (),
        sampling: Sampling | None = None,
    ) -> Generation:
        """As `Session.generate`, in a session of its own."""
        return Session(self).generate(prompt, max_tokens=max_tokens, stop=stop, sampling=sampling)


class Session:
    """A KV cache for one text. Using it again cancels a generation that is still under way."""

    def __init__(self, model: Model, *, context: int | None = None) -> None:
        """The default context is the model's, or what fits in memory."""
        self.model = model
        arguments = model._handle, configs([(c.SESSION_CONTEXT, context)])
        self._handle = Handle(
            lib.ingot_session_create, lib.ingot_session_free, *arguments, needs=model._handle
        )
        self._lock = threading.Lock()
        self._worker: Worker | None = None

    def __reduce__(self) -> NoReturn:
        raise TypeError("a session cannot be copied or pickled")

    def _stop_generating(self) -> None:
        if self._worker:
            self._worker.cancel()
            self._worker.join()

    def _set_prompt(self, request: c.Generation, prompt: Prompt) -> None:
        if isinstance(prompt, bytes | bytearray):
            raise BadArgumentError("the prompt is bytes; decode it, or give a list of token ids")
        if isinstance(prompt, str):
            prompt = self.model.tokenizer._encode_raw(prompt)
        if len(prompt) > 0 and isinstance(next(iter(prompt)), Mapping):
            request.messages = c_messages(cast(Sequence[Message], prompt))
            request.message_count = len(prompt)
        else:
            ids = [c_token(token) for token in cast(Sequence[int], prompt)]
            request.prompt = (ctypes.c_int32 * len(ids))(*ids)
            request.prompt_count = len(ids)

    def generate(
        self,
        prompt: Prompt,
        *,
        max_tokens: int | None = None,
        stop: str | Sequence[str] = (),
        sampling: Sampling | None = None,
    ) -> Generation:
        """Answers a list of messages, or continues a text or token ids.

        The prompt is the whole text so far. What the session holds of it is not computed again. One
        that is longer than the context raises LimitError when the answer is read.
        """
        stops = [c_string(text) for text in ([stop] if isinstance(stop, str) else stop)]
        request = c.Generation(
            struct_size=ctypes.sizeof(c.Generation),
            max_tokens=0 if max_tokens is None else in_range("max_tokens", max_tokens, 1, 63),
            sampling=ctypes.pointer((sampling or Sampling())._struct()),
            stops=(ctypes.c_char_p * len(stops))(*stops),
            stop_count=len(stops),
        )
        self._set_prompt(request, prompt)
        with self._lock:
            self._stop_generating()
            self._worker = Worker(self._handle, request)
            self._worker.start()
            return Generation(self._worker)

    def logits(self, tokens: Tokens, *, last_only: bool = False) -> npt.NDArray[np.float32]:
        """Appends the tokens, and gives the logits after each: [tokens, vocabulary]."""
        batch = (c.BatchToken * len(tokens))()
        for index, token in enumerate(cast(Sequence[int], tokens)):
            batch[index] = c.BatchToken(
                c_token(token), 0, not last_only or index + 1 == len(tokens)
            )
        rows = min(len(tokens), 1) if last_only else len(tokens)
        logits = np.empty((rows, self.model.vocabulary), np.float32)
        with self._lock:
            self._stop_generating()
            lib.ingot_session_decode(
                self._handle, batch, len(batch), logits.ctypes.data, logits.size
            )
        return logits

    def rewind(self, length: int = 0) -> None:
        """Forgets all but the first tokens."""
        with self._lock:
            self._stop_generating()
            lib.ingot_session_rewind(self._handle, 0, in_range("length", length, 0, 63))
