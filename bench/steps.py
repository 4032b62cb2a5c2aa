"""The steps of executions, from Ingot's profile."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from processes import Finished, run

Step = dict[str, Any]  # an event of the trace


def profile(command: Sequence[object]) -> tuple[Finished, list[Step]]:
    """The executions themselves are among the events."""
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "trace.json"
        finished = run([*command, "--profile", trace])
        events = json.loads(trace.read_text())["traceEvents"]
    return finished, [event for event in events if event["ph"] == "X"]


def profile_last_execution(command: Sequence[object]) -> tuple[Finished, list[Step]]:
    finished, events = profile(command)
    start = max(event["ts"] for event in events if event["cat"] == "execution")
    steps = [event for event in events if event["ts"] >= start and event["cat"] != "execution"]
    return finished, steps
