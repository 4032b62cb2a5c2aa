"""Compiles a kernel's CUDA source, from stdin, into a shared library that the emulator runs.

The source is not adapted to the emulator. Each `asm` statement keeps its text and its operands, so
a wrong instruction or a wrong order shows as it would on a GPU.
"""

import os
import re
import subprocess
import sys

STRING = r'"(?:[^"\\]|\\.)*"'
STATEMENT = re.compile(rf"\basm(?: volatile)?\(((?:\s*{STRING})+)([^;]*)\);")
CONSTRAINT = re.compile(r'"([=+]?)[a-z]"\(')
SECTION = re.compile(r":(?=\s*(?:asm_|:|$))")

# A bundle's load from a wrong address traps, as it does on a GPU.
FLAGS = "-std=c++17 -O1 -w -shared -fPIC -nostdlib -fno-exceptions -fno-strict-aliasing"
CHECKS = "-fsanitize=alignment,bounds -fsanitize-undefined-trap-on-error"


def emulate(statement):
    text, operands = statement[1], statement[2].replace('"memory"', "")
    operands = CONSTRAINT.sub(lambda c: "asm_output(" if c[1] else "asm_input(", operands)
    listed = ", ".join(part for part in SECTION.split(operands) if part.strip())
    return (
        f"{{ static emulated_statement statement = {{{text}}}; "
        f"const emulated_operand operands[] = {{{listed}}}; "
        "emulated_asm(&statement, operands); }"
    )


def main(architecture, output):
    source = sys.stdin.read()
    entry = re.search(r"KERNEL void (\w+)", source)[1]
    prelude = os.path.join(os.path.dirname(__file__), "prelude.hpp")
    temporary = f"{output}.{os.getpid()}"
    os.makedirs(os.path.dirname(output), exist_ok=True)
    compiler = ["c++", *FLAGS.split(), *CHECKS.split(), "-x", "c++", "-"]
    expanded = subprocess.run(  # first, since macros make some statements
        [*compiler, "-E", f"-D__CUDA_ARCH__={architecture}", "-include", prelude],
        input=f"{source}\nEXPORT_KERNEL({entry})\n",
        stdout=subprocess.PIPE,
        text=True,
    )
    if expanded.returncode != 0:
        return expanded.returncode
    emulated = STATEMENT.sub(emulate, expanded.stdout)
    status = subprocess.run([*compiler, "-o", temporary], input=emulated, text=True)
    if status.returncode == 0:
        os.rename(temporary, output)
    return status.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
