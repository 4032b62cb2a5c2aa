"""What this machine is, and what it can do at most."""

import json
import re
from pathlib import Path

from processes import run
from results import Results


def cpu_generation() -> str:
    """Virtual machines often give several generations one name."""
    information = Path("/proc/cpuinfo").read_text()
    fields = re.findall(r"^(?:cpu|CPU)? ?(family|model|part)\s*: (\w+)$", information, re.MULTILINE)
    return ", ".join(f"{name} {value}" for name, value in dict(fields).items())


def empty_results(ingot: Path, threads: int, model: str) -> Results:
    cpu = json.loads(run([ingot, "devices", "--json"]).output)["cpu"]
    name = f"{cpu['name']} ({cpu_generation()})"
    return Results(name, cpu["isa"], cpu["best_isa"], threads, model)


def measure_ceilings(ingot: Path, threads: int) -> dict[str, float]:
    report = json.loads(run([ingot, "devices", "--ceilings", "-t", threads, "--json"]).output)
    return {name: round(rate, 1) for name, rate in report["ceilings"].items()}
