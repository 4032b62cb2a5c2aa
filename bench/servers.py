"""Starting a server on loopback, and asking it for completions."""

import contextlib
import http.client
import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from processes import BenchError

HOST = "127.0.0.1"
START_SECONDS = 120


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def is_healthy(port: int) -> bool:
    with contextlib.closing(http.client.HTTPConnection(HOST, port, timeout=5)) as connection:
        try:
            connection.request("GET", "/health")
            return connection.getresponse().status == http.HTTPStatus.OK
        except OSError:
            return False


@contextlib.contextmanager
def serve(words: Sequence[object]) -> Iterator[int]:
    """Runs `ingot serve` or llama-server, and gives its port once it is ready."""
    port = free_port()
    command = [str(word) for word in (*words, "--host", HOST, "--port", port)]
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + START_SECONDS
            while not is_healthy(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise BenchError(f"{command[0]} did not start:\n{log.read().decode()[-2000:]}")
                time.sleep(0.1)
            yield port
        finally:
            process.kill()
            process.wait()


@dataclass(frozen=True)
class Answer:
    first_token_seconds: float
    longest_pause_seconds: float  # between two chunks


def complete(port: int, prompt: list[int], tokens: int) -> Answer:
    """Streams exactly so many tokens, and checks that by the server's own count."""
    request = {"prompt": prompt, "max_tokens": tokens, "temperature": 0, "ignore_eos": True}
    request |= {"stream": True, "stream_options": {"include_usage": True}}
    times, chunks = [time.perf_counter()], []
    with contextlib.closing(http.client.HTTPConnection(HOST, port)) as connection:
        connection.request("POST", "/v1/completions", json.dumps(request))
        for line in connection.getresponse():
            if line.startswith(b"data: {"):
                times.append(time.perf_counter())
                chunks.append(json.loads(line.removeprefix(b"data: ")))
    usage = chunks[-1].get("usage") if chunks else None
    if not usage or (usage["prompt_tokens"], usage["completion_tokens"]) != (len(prompt), tokens):
        raise BenchError(f"expected {len(prompt)} and {tokens} tokens, found {chunks[-1:]}")
    waits = [after - before for before, after in zip(times, times[1:], strict=False)]
    return Answer(waits[0], max(waits[1:], default=0))
