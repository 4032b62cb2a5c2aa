"""Runs programs, and tells the CPU time and the peak memory of each.

A child's peak starts at its parent's size, so this file is also a small program that starts them.
"""

import json
import os
import subprocess
import sys
from typing import NamedTuple


class Outcome(NamedTuple):
    status: int
    message: str
    seconds: float
    megabytes: float


class Launcher(subprocess.Popen):
    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        super().__init__([sys.executable, __file__], text=True, **pipes)

    def run(self, *command):
        print(json.dumps([list(map(str, command)), dict(os.environ)]), file=self.stdin, flush=True)
        return Outcome(*json.loads(self.stdout.readline()))


def measure(command, env):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=env, **pipes) as child:
        message = child.stderr.read().decode(errors="replace")
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    seconds = usage.ru_utime + usage.ru_stime
    return Outcome(child.returncode, message, seconds, usage.ru_maxrss * 1024 / 1e6)


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(measure(*json.loads(line))), flush=True)
