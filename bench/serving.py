"""Times `ingot serve` against llama-server under load, and a follow-up against a cold start."""

import argparse
import itertools
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from accelerators import ROOT, print_head, print_row
from models import ModelStore, warm_file_cache
from processes import BenchError
from servers import Answer, complete, serve
from shapes import DENSE_SHAPES, Shape

CLIENTS = 8
PROMPT_TOKENS = 512
ANSWER_TOKENS = 128
CONVERSATION_TOKENS = 4096
QUESTION_TOKENS = 32
FIRST_WORD = 259  # the tokens before it are control tokens and bytes
PEER_TYPES = ("Q4_0", "Q4_K_M", "IQ4_XS", "IQ4_NL")


@dataclass(frozen=True)
class Contender:
    label: str
    model: Path
    command: tuple[object, ...]


@dataclass(frozen=True)
class Load:
    answer_rate: float  # generated tokens a second, over all clients
    first_tokens: list[float]
    longest_pause: float


def random_prompt(shape: Shape, random: np.random.Generator, count: int) -> list[int]:
    return [int(token) for token in random.integers(FIRST_WORD, shape.vocabulary, count)]


def apply_load(contender: Contender, shape: Shape, turns: int) -> Load:
    """Each client sends its next prompt when its answer ends. No two prompts begin alike."""
    random = np.random.default_rng(0)
    prompts = [
        [random_prompt(shape, random, PROMPT_TOKENS) for _ in range(turns)] for _ in range(CLIENTS)
    ]
    warm_file_cache(contender.model)
    with serve(contender.command) as port, ThreadPoolExecutor(CLIENTS) as pool:

        def client(own: list[list[int]]) -> list[Answer]:
            return [complete(port, prompt, ANSWER_TOKENS) for prompt in own]

        complete(port, random_prompt(shape, random, QUESTION_TOKENS), 4)
        start = time.perf_counter()
        answers = list(itertools.chain.from_iterable(pool.map(client, prompts)))
        seconds = time.perf_counter() - start
    load = Load(
        len(answers) * ANSWER_TOKENS / seconds,
        [answer.first_token_seconds for answer in answers],
        max(answer.longest_pause_seconds for answer in answers),
    )
    print(f"{contender.label}: {load.answer_rate:.1f} tokens/s", file=sys.stderr)
    return load


def follow_up(contender: Contender, shape: Shape) -> tuple[float, float]:
    """The times to the first token of a long prompt, and of it with a turn added.

    The turn's answer is made up, so it is computed too, as if a template had rewritten it.
    """
    random = np.random.default_rng(1)
    prompt = random_prompt(shape, random, CONVERSATION_TOKENS)
    with serve(contender.command) as port:
        cold = complete(port, prompt, QUESTION_TOKENS)
        prompt += random_prompt(shape, random, 2 * QUESTION_TOKENS)
        return cold.first_token_seconds, complete(port, prompt, 1).first_token_seconds


def peers(store: ModelStore, shape: Shape, options: argparse.Namespace) -> list[Contender]:
    room = ["-np", CLIENTS, "-c", CLIENTS * 2 * PROMPT_TOKENS, "-t", options.threads]
    return [
        Contender(
            f"llama-server, {weight_type} `-fa {attention}`",
            model := store.get(shape, weight_type),
            (options.llama_cpp / "llama-server", "-m", model, "-fa", attention, *room),
        )
        for weight_type in options.peer_types
        for attention in options.peer_attention
    ]


def report_loads(contenders: list[Contender], shape: Shape, options: argparse.Namespace) -> None:
    rounds = [
        [apply_load(contender, shape, options.turns) for contender in contenders]
        for _ in range(options.rounds)
    ]
    best = [max(loads, key=lambda load: load.answer_rate) for loads in zip(*rounds, strict=True)]
    waits = ["First token, median", "First token, 95th percentile", "Longest pause"]
    print_head("Server", "Generated tokens/s", "Ratio", *waits)
    for contender, load in zip(contenders, best, strict=True):
        seconds = [*np.percentile(load.first_tokens, [50, 95]), load.longest_pause]
        ratio = load.answer_rate / best[-1].answer_rate
        cells = [f"{load.answer_rate:.1f}", f"{ratio:.2f}×", *(f"{s:.1f} s" for s in seconds)]
        print_row(contender.label, *cells)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--ingot", type=Path, default=ROOT / "build" / "ingot")
    add("--llama-cpp", type=Path, help="the folder with llama-server and llama-quantize")
    add("--peer-types", nargs="+", default=PEER_TYPES, help="of which the fastest counts")
    add("--peer-attention", nargs="+", default=["on", "off"], help="its -fa, likewise")
    add("--model", choices=DENSE_SHAPES, default="1B")
    add("--threads", type=int, default=2)
    add("--rounds", type=int, default=3)
    add("--turns", type=int, default=2, help="requests of each client in a round")
    add("--folder", type=Path, default=ROOT / ".cache" / "bench", help="for the models")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    shape = DENSE_SHAPES[options.model].served()
    quantizer = options.llama_cpp / "llama-quantize" if options.llama_cpp else None
    store = ModelStore(options.folder, options.ingot, quantizer)
    model = store.get(shape, "NVFP4")
    command = (options.ingot, "serve", model, "--backend", "cpu", "-t", options.threads)
    ours = Contender("Ingot, NVFP4", model, command)
    others = peers(store, shape, options) if options.llama_cpp else []
    if len(others) > 1:
        others = [max(others, key=lambda peer: apply_load(peer, shape, 1).answer_rate)]
    report_loads([ours, *others], shape, options)

    times = [follow_up(ours, shape) for _ in range(options.rounds)]
    cold, warm = map(min, zip(*times, strict=True))
    print_head("Conversation", "First token, cold", "Of a follow-up", "Ratio")
    print_row(
        f"{CONVERSATION_TOKENS} tokens", f"{cold:.1f} s", f"{warm:.2f} s", f"{cold / warm:.0f}×"
    )


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(str(error))
