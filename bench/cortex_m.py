"""Runs a low-power image bare-metal, on the Cortex-M4 that qemu emulates."""

import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

# With -icount an instruction takes 1 ns, and the board's timer ticks at 25 MHz.
INSTRUCTIONS_PER_TICK = 40


@dataclass
class Outcome:
    outputs: bytes  # each frame's ports, one after the other
    instructions: int  # of the longest frame
    stack_bytes: int


def run_bare_metal(firmware: Path, image: Path, inputs: bytes) -> Outcome:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(image, folder / "image")
        (folder / "inputs").write_bytes(inputs)
        board = ["-machine", "mps2-an386", "-icount", "shift=0", "-semihosting", "-nic", "none"]
        quiet = ["-display", "none", "-monitor", "none", "-serial", "none"]
        command = ["qemu-system-arm", *board, *quiet, "-kernel", str(firmware.resolve())]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
        if result.returncode != 0:
            raise RuntimeError(result.stderr)
        counts = {key: int(n) for key, n in re.findall(r"(ticks|stack) (\d+)", result.stderr)}
        outputs = (folder / "outputs").read_bytes()
    return Outcome(outputs, counts["ticks"] * INSTRUCTIONS_PER_TICK, counts["stack"])


def runner_bytes(firmware: Path) -> int:
    """The code and constants of the runner, its kernels and what they take from libgcc."""
    listing = subprocess.check_output(["readelf", "--wide", "--sections", firmware], text=True)
    (size,) = re.findall(r"\] \.runner +\S+ +\w+ \w+ (\w+)", listing)
    return int(size, 16)
