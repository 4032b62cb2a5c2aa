"""The programs that a wheel brings."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

from ingot._library import NATIVE
from ingot.errors import IngotError


def become(name: str) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(NATIVE / name, [name, *sys.argv[1:]])


def run_ingot() -> NoReturn:
    become("ingot")


def run_device() -> NoReturn:
    become("ingot-npud")


def pull(name: str) -> Path:
    """Downloads a model into the Hugging Face cache, as `ingot pull` does, and gives its path."""
    program = shutil.which(NATIVE / "ingot") or shutil.which("ingot")
    if not program:
        raise IngotError("the program `ingot` is not on the PATH")
    result = subprocess.run([program, "pull", "--", name], capture_output=True, check=False)
    if result.returncode != 0:
        raise IngotError(result.stderr.decode(errors="replace").split("ingot: ", 1)[-1].strip())
    return Path(os.fsdecode(result.stdout.removesuffix(b"\n")))
