"""An answer as it is generated. The library calls back, so a thread makes an iterator of that."""

import collections
import ctypes
import secrets
import threading
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

from ingot import _structs as c
from ingot._library import Handle, in_range, lib

PIECES_AHEAD = 16  # of the reader; then generating waits
FINISHES: tuple[Literal["stop", "length", "cancelled"], ...] = ("stop", "length", "cancelled")


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """The defaults are those of `ingot run`. A temperature of 0 takes the likeliest token."""

    temperature: float = 0.8
    top_k: int = 40  # 0 keeps all
    top_p: float = 0.95
    min_p: float = 0.05
    repeat_penalty: float = 1.0
    frequency_penalty: float = 0.0
    presence_penalty: float = 0.0
    penalty_window: int = 64  # 0 counts all tokens
    seed: int | None = None  # a new one for each answer

    def _struct(self) -> c.Sampling:
        return c.Sampling(
            struct_size=ctypes.sizeof(c.Sampling),
            temperature=self.temperature,
            top_k=in_range("top_k", self.top_k, 0, 63) if self.top_p else 1,  # C reads 0 as unset
            top_p=self.top_p,
            min_p=self.min_p,
            repeat_penalty=self.repeat_penalty,
            frequency_penalty=self.frequency_penalty,
            presence_penalty=self.presence_penalty,
            penalty_window=in_range("penalty_window", self.penalty_window, 0, 63),
            seed=secrets.randbits(64) if self.seed is None else in_range("seed", self.seed, 0, 64),
        )


@dataclass(frozen=True)
class Report:
    finish: Literal["stop", "length", "cancelled"]
    prompt_tokens: int
    reused_tokens: int  # of the prompt, found in the session's cache
    generated_tokens: int
    prefill_seconds: float
    decode_seconds: float


class Worker(threading.Thread):
    """It holds no reference to the iterator, so dropping that can cancel it."""

    def __init__(self, session: Handle, request: c.Generation) -> None:
        super().__init__(name="ingot generation", daemon=True)
        self.job: tuple[Handle, c.Generation] | None = session, request
        self.changed = threading.Condition()
        self.pieces: collections.deque[str] = collections.deque()
        self.is_cancelled = False
        self.error: Exception | None = None
        self.report: Report | None = None

    def on_text(self, _: int, text: int, size: int) -> bool:
        with self.changed:
            if size > 0:
                self.pieces.append(ctypes.string_at(text, size).decode())
                self.changed.notify_all()
            self.changed.wait_for(lambda: self.is_cancelled or len(self.pieces) < PIECES_AHEAD)
            return not self.is_cancelled

    def run(self) -> None:
        assert self.job
        session, request = self.job
        request.on_text = c.OnText(self.on_text)
        try:
            lib.ingot_session_generate(session, ctypes.byref(request))
            own = lib.ingot_session_report(session).contents
            counts = own.prompt_tokens, own.reused_tokens, own.generated_tokens
            self.report = Report(
                FINISHES[own.finish], *counts, own.prefill_ns / 1e9, own.decode_ns / 1e9
            )
        except Exception as error:
            self.error = error.with_traceback(None)  # which would keep the session
        with self.changed:
            self.job = None
            self.changed.notify_all()

    def cancel(self) -> None:
        with self.changed:
            self.is_cancelled = True
            self.changed.notify_all()

    def take(self) -> str | None:
        with self.changed:
            self.changed.wait_for(lambda: self.pieces or not self.job)
            self.changed.notify_all()
            return self.pieces.popleft() if self.pieces else None


class Generation(Iterator[str]):
    """Yields an answer's text in pieces. Closing it or dropping it cancels the rest."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        weakref.finalize(self, worker.cancel)

    def __next__(self) -> str:
        if (piece := self._worker.take()) is not None:
            return piece
        if error := self._worker.error:
            self._worker.error = None
            raise error
        raise StopIteration

    @property
    def report(self) -> Report | None:
        """Once it has ended."""
        return self._worker.report

    def text(self) -> str:
        """Waits for all that was not read yet."""
        return "".join(self)

    def close(self) -> None:
        self._worker.cancel()
        self._worker.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
