"""The ways to take one reading of one contender."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from contenders import Contender
from models import warm_file_cache
from processes import run
from steps import profile_last_execution


@dataclass(frozen=True)
class Test:
    prompt: int = 0
    generated: int = 0
    chunk: int = 512
    repetitions: int = 2  # the best counts, so the first serves as the warm-up

    @property
    def tokens(self) -> int:
        return self.prompt + self.generated

    def __str__(self) -> str:
        name = f"pp{self.prompt}" if self.prompt else f"tg{self.generated}"
        return name if self.chunk == Test.chunk else f"{name} -ub {self.chunk}"


@dataclass(frozen=True)
class Job:
    contender: Contender
    model: Path
    test: Test
    threads: int

    def command(self) -> list[object]:
        program, test = self.contender.program, self.test
        return [
            *(program.executable, *program.fixed_arguments),
            *("-m", self.model, "-t", self.threads, "-o", "json"),
            *("-p", test.prompt, "-n", test.generated, "-ub", test.chunk, "-r", test.repetitions),
            *self.contender.flags,
        ]


@dataclass(frozen=True)
class Reading:
    value: float
    peak_bytes: int
    version: str


Meter = Callable[[Job], Reading]


def read_version(job: Job, output: str) -> str:
    (row,) = json.loads(output)
    return job.contender.program.version or str(row["build_commit"])


def tokens_per_second(job: Job) -> Reading:
    finished = run(job.command())
    (row,) = json.loads(finished.output)
    rate = job.test.tokens * 1e9 / min(row["samples_ns"])
    return Reading(rate, finished.peak_bytes, read_version(job, finished.output))


def process_milliseconds(job: Job) -> Reading:
    """From start to exit."""
    warm_file_cache(job.model)
    finished = run(job.command())
    return Reading(finished.seconds * 1e3, finished.peak_bytes, read_version(job, finished.output))


def percent_in_small_ops(job: Job) -> Reading:
    """The time of Ingot's last execution that is outside matmul and attention."""
    finished, steps = profile_last_execution(job.command())
    small = sum(step["dur"] for step in steps if step["cat"] == "other")
    percent = 100 * small / sum(step["dur"] for step in steps)
    return Reading(percent, finished.peak_bytes, read_version(job, finished.output))
