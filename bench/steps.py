"""The steps of one execution, from Ingot's profile."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from processes import Finished, run

Step = dict[str, Any]  # an event of the trace


def profile_last_execution(command: Sequence[object]) -> tuple[Finished, list[Step]]:
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "trace.json"
        finished = run([*command, "--profile", trace])
        events = [
            event for event in json.loads(trace.read_text())["traceEvents"] if event["ph"] == "X"
        ]
    start = max(event["ts"] for event in events if event["cat"] == "execution")
    steps = [event for event in events if event["ts"] >= start and event["cat"] != "execution"]
    return finished, steps
