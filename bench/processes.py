"""Running a program to its end."""

import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass


class BenchError(Exception):
    """A failure whose message is all that the user needs."""


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    cpu_seconds: float  # with those of the children that it waited for
    peak_bytes: int  # resident, mapped files included


def run(words: Sequence[object]) -> Finished:
    command = [str(word) for word in words]
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            cause = errors.read().decode(errors="replace")[-2000:]
            raise BenchError(f"{shlex.join(command)} ended with {process.returncode}:\n{cause}")
        text = output.read().decode(errors="replace")
        return Finished(text, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
