"""Runs a command. Prints its process id, and at its end its status, CPU seconds and peak bytes.

A child's peak memory starts at its parent's, so this program stands between and stays small.
"""

import os
import sys

if __name__ == "__main__":
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=silence)
    print(child, flush=True)
    _, status, usage = os.wait4(child, 0)
    seconds = usage.ru_utime + usage.ru_stime
    print(os.waitstatus_to_exitcode(status), seconds, usage.ru_maxrss * 1024)
