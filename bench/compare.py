#!/usr/bin/env python3
"""Times Ingot and its peers in turns and prints a Markdown table. Run nothing else meanwhile."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from contenders import Contender, Test
from models import SHAPES, ModelStore, Shape

ROOT = Path(__file__).resolve().parents[1]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ingot", type=Path, default=ROOT / "build" / "ingot")
    parser.add_argument("--llama-cpp", type=Path, help="the bin folder of a native build")
    parser.add_argument("--folder", type=Path, default=ROOT / ".cache" / "bench", help="for models")
    parser.add_argument("--model", choices=SHAPES, default="1B")
    parser.add_argument(
        "--tests", type=Test.parse, nargs="+", default=[Test(512, 0), Test(0, 32)], metavar="pp512"
    )
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--repetitions", type=int, default=2, help="timed runs in each round")
    return parser.parse_args()


def list_contenders(arguments: argparse.Namespace, shape: Shape) -> Iterator[Contender]:
    """Ingot's default path comes first; the ratios are to it."""
    llama_cpp = arguments.llama_cpp
    store = ModelStore(
        arguments.folder, arguments.ingot, llama_cpp and llama_cpp / "llama-quantize"
    )
    ingot = [str(arguments.ingot), "bench"]
    nvfp4 = store.get(shape, "NVFP4")
    yield Contender("Ingot", "NVFP4", nvfp4, ingot, [[]])
    yield Contender("Ingot, `--no-fuse`", "NVFP4", nvfp4, ingot, [["--no-fuse"]])
    if llama_cpp:
        for weight_type in ("NVFP4", "Q4_0"):
            model = store.get(shape, weight_type)
            command = [str(llama_cpp / "llama-bench")]
            yield Contender("llama.cpp", weight_type, model, command, [["-fa", "1"], ["-fa", "0"]])


def print_table(contenders: list[Contender], tests: list[Test]) -> None:
    header = ["Program", "Weights"]
    for test in tests:
        header += [f"{test.name}, tokens/s", "Ingot's ratio"]
    rows = [header, ["---", "---"] + ["---:"] * (len(header) - 2)]
    for contender in contenders:
        row = [contender.program, contender.weight_type]
        for test in tests:
            rate = contender.best_rate(test)
            row += [f"{rate:.1f}", f"{contenders[0].best_rate(test) / rate:.2f}"]
        rows.append(row)
    for row in rows:
        print(f"| {' | '.join(row)} |")


def print_memory(ingot: Contender, shape: Shape, test: Test) -> None:
    print(
        f"\nIngot's peak memory in {test.name}: {ingot.peak_bytes(test) / 1e6:.0f} MB,"
        f" for a file of {ingot.model.stat().st_size / 1e6:.0f} MB"
        f" and a KV cache of {shape.cache_bytes(test.tokens) / 1e6:.0f} MB."
    )


def main() -> None:
    arguments = parse_arguments()
    shape = SHAPES[arguments.model]
    contenders = list(list_contenders(arguments, shape))
    for number in range(1, arguments.rounds + 1):
        print(f"round {number} of {arguments.rounds}", file=sys.stderr)
        for test in arguments.tests:
            for contender in contenders:
                contender.measure(test, arguments.threads, arguments.repetitions)
    print_table(contenders, arguments.tests)
    print_memory(contenders[0], shape, arguments.tests[0])


if __name__ == "__main__":
    main()
