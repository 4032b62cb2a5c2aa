#!/usr/bin/env python3
"""Holds what programs rely on against a recorded baseline.

That is the libraries' symbols, the headers' types, layouts and constants, the commands' flags and
the server's routes, each as one line. No recorded line may go, and --record adds the new ones.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BASELINE = ROOT / "tests" / "data" / "interface.txt"

Declaration = dict[str, Any]

# The library makes these and hands out a pointer to one, so they may gain members at their end, as
# may a struct that starts with struct_size.
OWNED_BY_LIBRARY = re.compile(r"ingot_\w+_(info|event)|ingot_generation_report")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def type_of(declaration: Declaration) -> str:
    """An unnamed struct or union is spelled with its place, which may move."""
    return re.sub(r" ?\((unnamed|anonymous)[^)]*\)", "", declaration["type"]["qualType"])


def members_of(record: Declaration, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Paths and types, with those inside an unnamed struct or union."""
    inner: Declaration = {}
    for part in record.get("inner", []):
        if part["kind"] == "RecordDecl":
            inner = part
        elif part["kind"] == "FieldDecl":
            path = prefix + part["name"] if "name" in part else ""
            if path:
                yield path, type_of(part)
            yield from members_of(inner, f"{path}." if path else prefix)
            inner = {}


def questions_about(declaration: Declaration) -> Iterator[tuple[str, str | None]]:
    """Lines, each with the C expression whose value ends it, if it has one."""
    kind, name = declaration["kind"], declaration.get("name", "")
    if kind == "EnumDecl":
        for constant in (part.get("name", "") for part in declaration["inner"]):
            if constant.startswith("INGOT_"):
                yield f"constant {constant} =", constant
    elif not name.startswith("ingot_"):
        return
    elif kind in ("FunctionDecl", "TypedefDecl"):
        word = "function" if kind == "FunctionDecl" else "type"
        yield f"{word} {name}: {type_of(declaration)}", None
    elif kind == "RecordDecl" and (members := list(members_of(declaration))):
        record = f"{declaration['tagUsed']} {name}"
        if members[0][0] != "struct_size" and not OWNED_BY_LIBRARY.fullmatch(name):
            yield f"{record} has the size", f"sizeof({record})"
        for path, member_type in members:
            yield f"{record}.{path}: {member_type} at", f"offsetof({record}, {path})"


def describe_headers(include: Path) -> list[str]:
    includes = "".join(f'#include "{path}"\n' for path in sorted(include.glob("ingot/*.h")))
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder) / "interface.c", Path(folder) / "interface"
        source.write_text(includes)
        tree = output_of(
            "clang", f"-I{include}", "-fsyntax-only", "-Xclang", "-ast-dump=json", source
        )
        statements = [
            f'printf("%s %lld\\n", "{line}", (long long){value});' if value else f'puts("{line}");'
            for declaration in json.loads(tree)["inner"]
            for line, value in questions_about(declaration)
        ]
        source.write_text(f"{includes}#include <stdio.h>\nint main(void) {{{''.join(statements)}}}")
        output_of("cc", f"-I{include}", source, "-o", program)
        return output_of(program).splitlines()


def describe_build(build: Path) -> Iterator[str]:
    for symbol in re.findall(
        r" [^A] (\S+)", output_of("nm", "-D", "--defined-only", build / "libingot.so")
    ):
        yield f"symbol {symbol}"
    commands = re.findall(r"^  (\w+)  ", output_of(build / "ingot", "--help"), re.MULTILINE)
    for words in [["ingot-npud"], *(["ingot", command] for command in commands)]:
        usage = output_of(build / words[0], *words[1:], "--help")
        for spellings in re.findall(r"^  (-[\w-]+(?:, -[\w-]+)?)", usage, re.MULTILINE):
            yield from (f"flag {' '.join(words)} {flag}" for flag in spellings.split(", "))
    table = (ROOT / "src" / "server" / "routes.c").read_text()
    for method, path in re.findall(r'\{"([A-Z]+)", "(/[^"]*)"', table):
        yield f"route {method} {path}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--include", type=Path, default=ROOT / "include")
    arguments = parser.parse_args()
    found = {*describe_headers(arguments.include.resolve()), *describe_build(arguments.build)}
    recorded = set(BASELINE.read_text().splitlines())
    for line in sorted(recorded - found):
        print(f"gone or changed, which breaks programs: {line}")
    if arguments.record and recorded <= found:
        BASELINE.write_text("".join(f"{line}\n" for line in sorted(found)))
        return 0
    for line in sorted(found - recorded):
        print(f"new; `make record-interface` promises to keep it: {line}")
    return 0 if found == recorded else 1


if __name__ == "__main__":
    sys.exit(main())
