"""What is measured: groups of cases, each of which can be run by itself."""

from collections.abc import Callable, Sequence
from functools import partial

from contenders import LLAMA_CPP, Contender
from meters import Test, percent_in_small_ops, process_milliseconds
from session import Case, Session
from shapes import Shape
from trials import Trial, at_its_best, with_best_attention

FOUR_BIT_TYPES = ("Q4_0", "Q4_K_M", "IQ4_XS")
COMMON_TYPES = ("Q4_K_M", "Q4_0", "Q8_0")
FUSIONS = ("glu", "quantize", "merge", "write-out")

PREFILL = Test(prompt=512)
DECODE = Test(generated=128)
SMALL_CHUNKS = Test(prompt=512, chunk=16)
FIRST_TOKEN = Test(prompt=16, repetitions=1)

PREFILL_TRIAL = Trial(Test(prompt=512, repetitions=1))
DECODE_TRIAL = Trial(Test(generated=16))
SMALL_CHUNKS_TRIAL = Trial(Test(prompt=64, chunk=16))
LONG_TRIAL = Trial(Test(prompt=4096, chunk=2048, repetitions=1), passes=1)

# A long prompt takes minutes and only the faster peer sets the target, so a peer that is this far
# behind in LONG_TRIAL is left out.
HOPELESS_RATIO = 1.5


def ingot_and_peers(
    session: Session, shape: Shape, trial: Trial, own_type: str, peer_types: Sequence[str]
) -> list[Contender]:
    peers = [at_its_best(session, peer, shape, trial, peer_types) for peer in session.peers]
    return [Contender(session.ingot, own_type), *peers]


def prefill_sizes(session: Session, test: Test) -> dict[str, int]:
    return {
        "multiply_adds": session.dense.multiply_adds,
        "file_bytes": session.store.get(session.dense, "NVFP4").stat().st_size,
        "cache_bytes": session.dense.cache_bytes(test.tokens),
    }


def prefill(session: Session) -> list[Case]:
    shape = session.dense
    contenders = ingot_and_peers(session, shape, PREFILL_TRIAL, "NVFP4", FOUR_BIT_TYPES)
    cases = [Case("NVFP4", shape, PREFILL, contenders, sizes=prefill_sizes(session, PREFILL))]
    for peer in session.peers:
        if peer.name == LLAMA_CPP:  # the only one that reads NVFP4
            same_file = at_its_best(session, peer, shape, PREFILL_TRIAL, ["NVFP4"])
            cases.append(Case("same file", shape, PREFILL, [contenders[0], same_file]))
    return cases


def long_prompt(tokens: int, session: Session) -> list[Case]:
    shape = session.dense
    ingot, *peers = ingot_and_peers(session, shape, PREFILL_TRIAL, "NVFP4", FOUR_BIT_TYPES)
    winners = [with_best_attention(session, peer, LONG_TRIAL) for peer in peers]
    fastest = max((winner.tokens_per_second for winner in winners), default=0)
    rivals = [
        winner.contender
        for winner in winners
        if winner.tokens_per_second * HOPELESS_RATIO >= fastest
    ]
    test = Test(prompt=tokens, chunk=2048, repetitions=1)
    return [Case(f"pp{tokens}", shape, test, [ingot, *rivals], sizes=prefill_sizes(session, test))]


def same_file_prefill(session: Session, shape: Shape, weight_type: str) -> Case:
    contenders = ingot_and_peers(session, shape, PREFILL_TRIAL, weight_type, [weight_type])
    return Case(weight_type, shape, PREFILL, contenders)


def formats(session: Session) -> list[Case]:
    return [same_file_prefill(session, session.dense, name) for name in COMMON_TYPES]


def mixture(session: Session) -> list[Case]:
    return [same_file_prefill(session, session.mixture, "Q4_K_M")]


def decode(session: Session) -> list[Case]:
    shape = session.dense
    mean_cache_bytes = shape.cache_bytes(DECODE.generated // 2)
    cases = []
    for name in ("NVFP4", *COMMON_TYPES):
        peer_types = FOUR_BIT_TYPES if name == "NVFP4" else [name]
        contenders = ingot_and_peers(session, shape, DECODE_TRIAL, name, peer_types)
        sizes = {"bytes_read": session.store.bytes_read_by_a_token(shape, name) + mean_cache_bytes}
        cases.append(Case(name, shape, DECODE, contenders, sizes=sizes))
    return cases


def small_chunks(session: Session) -> list[Case]:
    shape = session.dense
    contenders = ingot_and_peers(session, shape, SMALL_CHUNKS_TRIAL, "NVFP4", FOUR_BIT_TYPES)
    return [Case("NVFP4", shape, SMALL_CHUNKS, contenders)]


def fusion(session: Session) -> list[Case]:
    flag_sets = [(), ("--no-fuse",), *(("--skip-fusion", name) for name in FUSIONS)]
    contenders = [Contender(session.ingot, "NVFP4", flags) for flags in flag_sets]
    tests = (PREFILL, SMALL_CHUNKS, DECODE)
    return [Case(str(test), session.dense, test, contenders) for test in tests]


def small_ops(session: Session) -> list[Case]:
    ingot = Contender(session.ingot, "NVFP4")
    return [Case("NVFP4", session.dense, PREFILL, [ingot], percent_in_small_ops)]


def start(session: Session) -> list[Case]:
    cases = []
    for name in ("NVFP4", "Q4_K_M", "Q4_0"):
        contenders = [Contender(session.ingot, name)]
        contenders += [
            Contender(peer, name, ("--repack", repack))  # it starts sooner without repacking
            for peer in session.peers
            if peer.name == LLAMA_CPP
            for repack in ("1", "0")
        ]
        cases.append(Case(name, session.dense, FIRST_TOKEN, contenders, process_milliseconds))
    return cases


# The slowest come last.
GROUPS: dict[str, Callable[[Session], list[Case]]] = {
    "prefill": prefill,
    "formats": formats,
    "decode": decode,
    "chunks": small_chunks,
    "fusion": fusion,
    "ops": small_ops,
    "start": start,
    "moe": mixture,
    "8k": partial(long_prompt, 8192),
    "16k": partial(long_prompt, 16384),
}
ALIASES = {"long": ["8k", "16k"]}
NEED_LLAMA_QUANTIZE = ("formats", "decode", "start", "moe")
