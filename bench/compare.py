#!/usr/bin/env python3
"""Times Ingot and its peers in turns, and saves the raw results. Run nothing else meanwhile."""

import argparse
import os
import sys
from pathlib import Path

import contenders
from groups import ALIASES, GROUPS, NEED_LLAMA_QUANTIZE
from machine import empty_results
from models import ModelStore
from processes import BenchError
from results import load
from session import Session
from shapes import DENSE_SHAPES, MIXTURE, TOY, TOY_MIXTURE
from table import format_table
from targets import list_rows

ROOT = Path(__file__).resolve().parents[1]
LEAST_ROUNDS = 3


def parse_groups(text: str) -> list[str]:
    names = [name for word in text.split(",") for name in ALIASES.get(word, [word])]
    for name in names:
        if name not in GROUPS:
            known = ", ".join([*GROUPS, *ALIASES])
            raise argparse.ArgumentTypeError(f"expected some of {known}; found '{name}'")
    return names


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--ingot", type=Path, default=ROOT / "build" / "ingot")
    add("--llama-cpp", type=Path, metavar="FOLDER", help="with llama-bench and llama-quantize")
    add("--ik-llama-cpp", type=Path, metavar="FOLDER", help="with llama-bench")
    add("--isa", help="caps Ingot's instruction set; pass peers that were built for the same")
    add("--folder", type=Path, default=ROOT / ".cache" / "bench", help="for the models")
    add("--results", type=Path, metavar="FOLDER", help="default: bench/results")
    add("--model", choices=DENSE_SHAPES, default="1B")
    add("--only", type=parse_groups, metavar="GROUPS", help=",".join([*GROUPS, *ALIASES]))
    add("--resume", action="store_true", help="keep the rounds that the same builds have run")
    add("--retune", action="store_true", help="find the peers' best flags anew")
    add("--threads", type=int, default=2)
    add("--rounds", type=int, default=LEAST_ROUNDS)
    arguments = parser.parse_args()

    is_toy = arguments.model == TOY.name
    least_rounds = 1 if is_toy else LEAST_ROUNDS
    if arguments.rounds < least_rounds:
        parser.error(f"--rounds: expected at least {least_rounds}")
    for folder in filter(None, [arguments.llama_cpp, arguments.ik_llama_cpp]):
        if not (folder / "llama-bench").is_file():
            parser.error(f"{folder} has no llama-bench")
    if not arguments.results:  # a toy's figures must not reach the docs
        arguments.results = (arguments.folder if is_toy else ROOT / "bench") / "results"
    return arguments


def open_session(arguments: argparse.Namespace) -> Session:
    peers = []
    llama_quantize = None
    if arguments.llama_cpp:
        peers.append(contenders.llama_cpp(arguments.llama_cpp.resolve()))
        llama_quantize = arguments.llama_cpp.resolve() / "llama-quantize"
    if arguments.ik_llama_cpp:
        peers.append(contenders.ik_llama_cpp(arguments.ik_llama_cpp.resolve()))

    ingot = arguments.ingot.resolve()
    results = empty_results(ingot, arguments.threads, arguments.model)
    path = arguments.results / f"{results.stem}.json"
    if path.exists():
        results = load(path)
    if arguments.retune:
        results.choices.clear()
    dense = DENSE_SHAPES[arguments.model]
    return Session(
        ingot=contenders.ingot(ingot),
        peers=peers,
        store=ModelStore(arguments.folder, ingot, llama_quantize),
        dense=dense,
        mixture=TOY_MIXTURE if dense is TOY else MIXTURE,
        results=results,
        results_path=path,
    )


def default_groups(session: Session) -> list[str]:
    if session.store.llama_quantize:
        return list(GROUPS)
    print(f"without llama.cpp, leaving out {', '.join(NEED_LLAMA_QUANTIZE)}", file=sys.stderr)
    return [name for name in GROUPS if name not in NEED_LLAMA_QUANTIZE]


def main() -> None:
    arguments = parse_arguments()
    if arguments.isa:
        os.environ["INGOT_ISA"] = arguments.isa
    session = open_session(arguments)
    failed = []
    for name in arguments.only or default_groups(session):
        try:
            session.run_group(name, GROUPS[name](session), arguments.rounds, arguments.resume)
        except BenchError as error:  # the other groups may be an hour's work that can still be done
            print(f"{name}: {error}", file=sys.stderr)
            failed.append(name)
    print(format_table(list_rows(session.results)))
    if failed:
        raise BenchError(f"these groups failed: {','.join(failed)}")


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("interrupted; --resume goes on from here")
