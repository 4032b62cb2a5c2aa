"""How processor time and peak memory grow from a usual size of each job to ten times that.

Exits with 1 if either grows much faster than its job. docs/limits.md has the method.
"""

import argparse
import contextlib
import http.client
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import servers
from processes import BenchError
from scaling_jobs import Command, Files, Job, all_jobs

FOLDER = Path(__file__).resolve().parent
GROWTH = 10
SMALLEST_SIZE = 2  # its cost is the fixed start

# Caches miss more in a larger job, and arrays grow by doubling. A square would be ten times.
ALLOWED_EXCESS = 2.5


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


NOISE = Cost(0.01, 2)  # a smaller cost counts as this in a ratio


def request_completion(launcher: "subprocess.Popen[str]", port: int, request: object) -> None:
    deadline = time.monotonic() + servers.START_SECONDS
    while not servers.is_healthy(port):
        if launcher.poll() is not None:
            return  # its status tells why
        if time.monotonic() > deadline:
            raise BenchError("the server did not start")
        time.sleep(0.02)
    with contextlib.closing(http.client.HTTPConnection(servers.HOST, port)) as connection:
        connection.request("POST", "/v1/completions", json.dumps(request))
        response = connection.getresponse()
        answer = response.read().decode()
        if response.status != http.HTTPStatus.OK:
            raise BenchError(f"the server answered {answer}")


def measure(ingot: Path, command: Command) -> Cost:
    port = servers.free_port() if command.request else 0
    address = ["--host", servers.HOST, "--port", port] if port else []
    words = [str(word) for word in (ingot, *command.arguments, *address)]
    launch = [sys.executable, "-I", "-S", str(FOLDER / "measured_run.py"), *words]
    with tempfile.TemporaryFile("w+") as log:
        with subprocess.Popen(launch, stdout=subprocess.PIPE, stderr=log, text=True) as launcher:
            assert launcher.stdout
            child = int(launcher.stdout.readline())
            if port:
                try:
                    request_completion(launcher, port, command.request)
                finally:
                    if launcher.poll() is None:
                        os.kill(child, signal.SIGTERM)
            status, seconds, peak_bytes = launcher.stdout.readline().split()
        if status != "0":
            log.seek(0)
            raise BenchError(f"{shlex.join(words)} ended with {status}:\n{log.read()[-2000:]}")
    return Cost(float(seconds), int(peak_bytes) / 1e6)


def least_cost(job: Job, files: Files, size: int, rounds: int) -> Cost:
    command = job.command(files, size)
    costs = [measure(files.ingot, command) for _ in range(rounds)]
    return Cost(min(cost.seconds for cost in costs), min(cost.megabytes for cost in costs))


@dataclass(frozen=True)
class Growth:
    """Of one figure, less its fixed start."""

    usual: float
    large: float
    noise: float
    expected_ratio: int

    @property
    def ratio(self) -> float:
        return self.large / max(self.usual, self.noise)

    @property
    def is_excessive(self) -> bool:
        return self.ratio > ALLOWED_EXCESS * self.expected_ratio

    def cells(self, scale: int) -> list[str]:
        ratio = f"**{self.ratio:.1f}**" if self.is_excessive else f"{self.ratio:.1f}"
        return [f"{self.usual * scale:,.0f}", f"{self.large * scale:,.0f}", ratio]


def find_growth(job: Job, start: Cost, usual: Cost, large: Cost) -> tuple[Growth, Growth]:
    """Of time, and of memory."""
    seconds = [max(cost.seconds - start.seconds, 0) for cost in (usual, large)]
    megabytes = [max(cost.megabytes - start.megabytes, 0) for cost in (usual, large)]
    return (
        Growth(seconds[0], seconds[1], NOISE.seconds, GROWTH**job.time_exponent),
        Growth(megabytes[0], megabytes[1], NOISE.megabytes, GROWTH),
    )


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def report(job: Job, files: Files, size: int, rounds: int) -> bool:
    """Prints the job's row, and tells whether it grew too fast."""
    costs = [least_cost(job, files, n, rounds) for n in (SMALLEST_SIZE, size, GROWTH * size)]
    seconds, memory = find_growth(job, *costs)
    print_row(job.name, f"{size:,}", *seconds.cells(1000), *memory.cells(1))
    return seconds.is_excessive or memory.is_excessive


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ingot", type=Path, default=FOLDER.parent / "build" / "ingot")
    parser.add_argument("--rounds", type=int, default=3, help="runs, of which the least counts")
    parser.add_argument("--only", default="", metavar="REGEX", help="the jobs whose names match")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the usual sizes")
    parser.add_argument("--folder", default="/dev/shm", help="for its files; a disk is far slower")
    options = parser.parse_args()
    jobs = [job for job in all_jobs() if re.search(options.only, job.name)]
    if not jobs:
        parser.error(f"no job matches '{options.only}'")

    print_row("Job", "Usual size", "ms", "ms at 10×", "Ratio", "MB", "MB at 10×", "Ratio")
    print_row("---", *["---:"] * 7)
    excessive = []
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        files = Files(options.ingot, Path(folder))
        for job in jobs:
            size = max(round(job.usual_size * options.scale), SMALLEST_SIZE)
            if report(job, files, size, options.rounds):
                excessive.append(job.name)
    if excessive:
        sys.exit("these grow faster than their jobs:\n" + "\n".join(excessive))


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(str(error))
