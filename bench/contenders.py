"""Running a program that speaks llama-bench's flags and JSON."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Test:
    prompt: int
    generated: int

    @property
    def name(self) -> str:
        return f"pp{self.prompt}" if self.prompt else f"tg{self.generated}"

    @property
    def tokens(self) -> int:
        return self.prompt + self.generated

    @classmethod
    def parse(cls, name: str) -> "Test":
        kind, count = name[:2], int(name[2:])
        if kind not in ("pp", "tg") or count < 1:
            raise ValueError(name)
        return cls(count, 0) if kind == "pp" else cls(0, count)


@dataclass(frozen=True)
class Measurement:
    tokens_per_second: float
    peak_bytes: int


@dataclass
class Contender:
    program: str
    weight_type: str
    model: Path
    command: list[str]
    flag_sets: list[list[str]]  # each is tried, and the best counts
    results: dict[Test, list[Measurement]] = field(default_factory=dict)

    def measure(self, test: Test, threads: int, repetitions: int) -> None:
        shared = ["-m", self.model, "-t", threads, "-p", test.prompt, "-n", test.generated]
        shared += ["-r", repetitions, "-o", "json"]
        for flags in self.flag_sets:
            output, peak_bytes = run([*self.command, *map(str, shared), *flags])
            (row,) = json.loads(output)
            rate = test.tokens * 1e9 / min(row["samples_ns"])
            self.results.setdefault(test, []).append(Measurement(rate, peak_bytes))

    def best_rate(self, test: Test) -> float:
        return max(result.tokens_per_second for result in self.results[test])

    def peak_bytes(self, test: Test) -> int:
        return max(result.peak_bytes for result in self.results[test])


def run(command: list[str]) -> tuple[bytes, int]:
    """Returns the output and the peak resident memory, mapped files included."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            raise SystemExit(f"{command[0]} failed:\n{errors.read().decode(errors='replace')}")
        return output.read(), usage.ru_maxrss * 1024
