#!/usr/bin/env python3
"""Runs clang-tidy over the sources of some build folders, without repeating itself."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

GCC_ONLY_FLAG = re.compile(r"-fno-tree-.*|-fvect-cost-model=.*|-Winvalid-pch")
PRECOMPILED_HEADER = re.compile(r" -include \S*cmake_pch\.h")

# A kernel's source is compiled for every instruction set, but checked for one. The exceptions are
# the file that includes all of each set's headers, and those that are empty for most sets.
USUAL_VARIANT = "avx2"
CHECKED_FOR_ALL = {"int8_loops.c", "amx.c"}


def list_jobs(folders: list[Path]) -> Iterator[tuple[str, list[str]]]:
    """Yields each source with its compiler's flags."""
    seen = set()
    for folder in folders:
        for entry in json.loads((folder / "compile_commands.json").read_text()):
            source = entry["file"]
            compiler, *words = shlex.split(PRECOMPILED_HEADER.sub("", entry["command"]))
            flags = [w for w in words[: words.index("-o")] if not GCC_ONLY_FLAG.fullmatch(w)]
            if "aarch64" in compiler:
                flags.append("--target=aarch64-linux-gnu")
            if "arm-none-eabi" in compiler:
                flags.append("--target=arm-none-eabi")
            found = re.search(r"-DINGOT_VARIANT=(\w+)", entry["command"])
            variant = found[1] if found else USUAL_VARIANT
            wanted = variant == USUAL_VARIANT or Path(source).name in CHECKED_FOR_ALL
            wanted &= not Path(source).name.startswith("cmake_pch")
            if wanted and (source, variant) not in seen:
                seen.add((source, variant))
                yield source, flags


def check(steps: int, job: tuple[str, list[str]]) -> bool:
    source, flags = job
    command = ["clang-tidy", "--quiet", source, "--", *flags]
    command += ["-Xclang", "-analyzer-config", "-Xclang", f"max-nodes={steps}"]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--only", default="", help="a pattern that a source's path must match")
    parser.add_argument("--steps", type=int, required=True, help="the analyzer's, in a function")
    arguments = parser.parse_args()
    jobs = [job for job in list_jobs(arguments.folders) if re.search(arguments.only, job[0])]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(partial(check, arguments.steps), jobs))
    print(f"clang-tidy: {passed} of {len(jobs)} clean")
    return 0 if 0 < passed == len(jobs) else 1


if __name__ == "__main__":
    sys.exit(main())
