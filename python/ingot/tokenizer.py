"""Text to token ids and back."""

import ctypes
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from ingot import _structs as c
from ingot._library import Handle, StrPath, c_string, in_range, lib
from ingot.errors import BadArgumentError

Message = Mapping[str, str]
"""A chat's message, with the keys "role" and "content"."""


def c_messages(messages: Sequence[Message]) -> ctypes.Array[c.ChatMessage]:
    array = (c.ChatMessage * len(messages))()
    for number, (own, given) in enumerate(zip(array, messages, strict=True), start=1):
        is_plain = isinstance(given, Mapping) and set(given) == {"role", "content"}
        if not is_plain or not all(isinstance(value, str) for value in given.values()):
            raise BadArgumentError(f'message {number}: expected just a "role" and a "content" text')
        own.role, own.content = c_string(given["role"]), c_string(given["content"])
    return array


def c_token(token: int) -> int:
    return in_range("a token id", token, 0, 31)


class Tokenizer:
    """Any number of threads may use one."""

    def __init__(self, path: StrPath) -> None:
        """Opens that of a GGUF file or a Hugging Face folder, without the weights."""
        self._handle = Handle(lib.ingot_tokenizer_open, lib.ingot_tokenizer_free, c_string(path))

    @classmethod
    def _of_model(cls, model: Handle) -> Self:
        borrowed = cls.__new__(cls)
        borrowed._handle = Handle(lib.ingot_model_tokenizer, lambda _: None, model, needs=model)
        return borrowed

    def __len__(self) -> int:
        return int(lib.ingot_tokenizer_vocabulary_size(self._handle))

    def _collect(self, function: Any, *arguments: object) -> list[int]:
        tokens = c.TokenList()
        try:
            function(self._handle, *arguments, ctypes.byref(tokens))
            return list(tokens.ids[: tokens.count])
        finally:
            lib.ingot_token_list_free(ctypes.byref(tokens))

    def encode(
        self, text: str, *, add_special: bool = True, parse_special: bool = False
    ) -> list[int]:
        """Adds BOS if the model does. Control tokens in the text stay text unless parsed."""
        flags = add_special * c.ENCODE_ADD_SPECIAL | parse_special * c.ENCODE_PARSE_SPECIAL
        data = text.encode(errors="surrogatepass")  # the library then names the place
        return self._collect(lib.ingot_tokenizer_encode, data, len(data), flags)

    def encode_chat(
        self, messages: Sequence[Message], *, add_generation_prompt: bool = True
    ) -> list[int]:
        """The prompt that the model's chat template makes."""
        arguments = c_messages(messages), len(messages), add_generation_prompt
        return self._collect(lib.ingot_tokenizer_encode_chat, *arguments)

    def _encode_raw(self, text: str) -> list[int]:
        """As `ingot run --raw`: a text that spells BOS out gets no second one."""
        ids = self.encode(text, parse_special=True)
        adds_bos = lib.ingot_tokenizer_adds_bos(self._handle)
        return ids[1:] if adds_bos and ids[1:2] == [lib.ingot_tokenizer_bos(self._handle)] else ids

    def token_bytes(self, token: int) -> bytes:
        """They may be part of a character. A control token gives its name."""
        size = ctypes.c_size_t()
        data = lib.ingot_tokenizer_bytes(self._handle, c_token(token), ctypes.byref(size))
        return ctypes.string_at(data, size.value)

    def decode(self, tokens: Iterable[int], *, keep_special: bool = False) -> str:
        """The tokens' bytes, joined. Those that are no UTF-8 become U+FFFD.

        A word keeps its space even at the start. Models pad their vocabularies, so an unknown id
        is no error, and has no bytes.
        """
        pieces = [
            self.token_bytes(token)
            for token in tokens
            if keep_special or not lib.ingot_tokenizer_is_control(self._handle, c_token(token))
        ]
        return b"".join(pieces).decode(errors="replace")
