#!/usr/bin/env python3
"""Checks that objects, taken together, need no outside symbol and hold no writable data."""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

LINKER_SYMBOLS = {"_GLOBAL_OFFSET_TABLE_"}

# The rows of `readelf --wide`, which reads objects of any architecture.
SECTION_ROW = re.compile(
    r"\s*\[\s*\d+\] (?P<name>\S+) +\S+ +[0-9a-f]+ [0-9a-f]+ (?P<size>[0-9a-f]+) [0-9a-f]+"
    r" +(?P<flags>[A-Za-z]*) +\d+ +\d+ +\d+$"
)
SYMBOL_ROW = re.compile(
    r"\s*\d+: [0-9a-f]+ +\w+ \w+ +(?:GLOBAL|WEAK|UNIQUE) .* (?P<section>\w+) (?P<name>\S+)$"
)


@dataclass
class Symbol:
    owner: str
    name: str
    section: str  # a number, UND if undefined, or COM if the linker will put it in .bss


def read_rows(path: Path) -> Iterator[tuple[str, str]]:
    """Yields each line that readelf prints with the object it describes."""
    command = ["readelf", "--wide", "--section-headers", "--syms", "--", str(path)]
    environment = {**os.environ, "LC_ALL": "C"}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    if result.returncode != 0:
        sys.exit(f"{path}: {result.stderr.strip()}")
    owner = str(path)
    for line in result.stdout.splitlines():
        if line.startswith("File: "):
            owner = line.removeprefix("File: ")
        yield owner, line


def is_writable(section: str, flags: str) -> bool:
    """Constant tables of pointers are written once, by the loader."""
    return "W" in flags and not f"{section}.".startswith(".data.rel.ro.")


def find_problems(paths: list[Path]) -> Iterator[str]:
    symbols = []
    for path in paths:
        for owner, line in read_rows(path):
            if row := SECTION_ROW.match(line):
                size = int(row["size"], 16)
                if size > 0 and is_writable(row["name"], row["flags"]):
                    yield f"{owner}: {size} bytes of writable data in {row['name']}"
                elif row["name"].startswith(".gnu.lto_.opts"):
                    yield f"{owner}: built with -flto, so its machine code cannot be checked"
            elif row := SYMBOL_ROW.match(line):
                symbols.append(Symbol(owner, row["name"], row["section"]))
    defined = {symbol.name for symbol in symbols if symbol.section != "UND"}
    if not defined:
        yield "no symbol is defined, so there is nothing to check"
    for symbol in symbols:
        if symbol.section == "COM":
            yield f"{symbol.owner}: writable data in the common symbol {symbol.name}"
        elif symbol.name not in defined and symbol.name not in LINKER_SYMBOLS:
            yield f"{symbol.owner}: undefined symbol {symbol.name}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="ARCHIVE_OR_OBJECT")
    problems = list(find_problems(parser.parse_args().paths))
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
