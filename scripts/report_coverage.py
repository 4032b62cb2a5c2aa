#!/usr/bin/env python3
"""Prints the share of src/'s lines that ran, from the profiles of coverage builds."""

import argparse
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "src"
LEAST_PERCENT = 90


@dataclass
class Source:
    """By line number. What any build, instruction set or includer ran has run."""

    has_run: dict[int, bool] = field(default_factory=lambda: defaultdict(bool))
    functions: dict[int, str] = field(default_factory=dict)


def export(build: Path) -> Iterator[str]:
    """Yields an lcov report for each CMake target, as llvm-cov reads a function only once."""
    profile = build / "profiles" / "merged.profdata"
    raw = sorted(profile.parent.glob("*.profraw"))
    subprocess.run(["llvm-profdata", "merge", "--output", profile, *raw], check=True)
    for target in sorted(build.glob("CMakeFiles/*.dir")):
        objects = [path for path in target.rglob("*.o") if b"__llvm_covmap" in path.read_bytes()]
        if objects:
            command = ["llvm-cov", "export", "--format=lcov", f"--instr-profile={profile}"]
            command += [str(objects[0]), *(f"--object={path}" for path in objects[1:])]
            # It warns of each inline function that only one of two files of the same name uses.
            result = subprocess.run(command, capture_output=True, text=True)
            if result.returncode != 0:
                sys.exit(result.stderr)
            yield result.stdout


def add_report(report: str, sources: dict[Path, Source]) -> None:
    for record in report.splitlines():
        kind, _, text = record.partition(":")
        first, _, second = text.partition(",")
        if kind == "SF":
            path = Path(text).resolve()
            source = sources[path] if path.is_relative_to(SOURCES) else Source()
        elif kind == "DA":
            source.has_run[int(first)] |= second != "0"
        elif kind == "FN":
            source.functions[int(first)] = second.rpartition(":")[2]


def list_missed(sources: dict[Path, Source]) -> Iterator[str]:
    """Yields each line that did not run, and the name of a function that starts there."""
    for path, source in sorted(sources.items()):
        for line, has_run in sorted(source.has_run.items()):
            if not has_run:
                place = f"{path.relative_to(SOURCES.parent)}:{line}"
                yield f"{place} {source.functions.get(line, '')}".rstrip() + "\n"


def print_row(name: str, lines: list[bool]) -> float:
    percent = 100 * sum(lines) / len(lines)
    print(f"| {name} | {len(lines):,} | {percent:.1f}% |")
    return percent


def main() -> int | str:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", type=Path, nargs="+", help="the first gets missed.txt")
    builds = parser.parse_args().builds
    sources: dict[Path, Source] = defaultdict(Source)
    for build in builds:
        for report in export(build):
            add_report(report, sources)
    (builds[0] / "missed.txt").write_text("".join(list_missed(sources)))

    folders: dict[str, list[bool]] = defaultdict(list)
    for path, source in sources.items():
        folders[path.relative_to(SOURCES).parts[0]] += source.has_run.values()
    print("| Folder | Lines | Run |\n|---|--:|--:|")
    for name, lines in sorted(folders.items()):
        print_row(f"`{name}`", lines)
    percent = print_row("All", [line for lines in folders.values() for line in lines])
    return 0 if percent >= LEAST_PERCENT else f"expected at least {LEAST_PERCENT}%"


if __name__ == "__main__":
    sys.exit(main())
