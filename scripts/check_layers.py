#!/usr/bin/env python3
"""Checks that each folder of src/ includes only itself, the public headers and lower layers."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = "include"
LIBRARY = [  # lowest first
    "base",
    "dtype",
    "kernels",
    "graph",
    "passes",
    "plan",
    "backends",
    "runtime",
    "formats",
    "text",
    "llm",
    "quantize",
]
PROGRAMS = ["server", "cli", "npud"]
LAYERS = [PUBLIC, *LIBRARY, *PROGRAMS]

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)[">]')


def layer_of(path: Path, root: Path) -> str | None:
    """None for a file that belongs to no layer."""
    if path.is_relative_to(root / PUBLIC):
        return PUBLIC
    return next((name for name in LAYERS if path.is_relative_to(root / "src" / name)), None)


def resolve(name: str, is_quoted: bool, source: Path, root: Path) -> Path | None:
    """Searches as the compiler does. None for a header from outside the project."""
    folders = [source.parent] if is_quoted else []
    for folder in [*folders, root / PUBLIC, root / "src"]:
        if (folder / name).is_file():
            return Path(os.path.normpath(folder / name))
    return None


def check_file(source: Path, root: Path) -> Iterator[str]:
    shown = source.relative_to(root)
    layer = layer_of(source, root)
    if layer is None:
        yield f"{shown}: its folder is not a known layer; add it to {Path(__file__).name}"
        return
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    lines = source.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    for number, line in enumerate(lines, start=1):
        match = INCLUDE.match(line)
        target = resolve(match[2], match[1] == '"', source, root) if match else None
        if target and layer_of(target, root) not in allowed:
            yield f"{shown}:{number}: {layer} may not include {os.path.relpath(target, root)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path(__file__).resolve().parents[1])
    root = parser.parse_args().root.resolve()
    if not (root / "src").is_dir():
        parser.error(f"{root} has no src folder")
    paths = sorted([*(root / PUBLIC).rglob("*"), *(root / "src").rglob("*")])
    sources = [path for path in paths if path.is_file() and not path.name.startswith(".")]
    problems = [problem for source in sources for problem in check_file(source, root)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
