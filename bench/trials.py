"""Finding a peer's best flags and type on a short test. The results keep what was found."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from contenders import ATTENTION_FLAGS, Contender, Flags, Program
from meters import Test, tokens_per_second
from results import Choice
from session import Session
from shapes import Shape


@dataclass(frozen=True)
class Trial:
    test: Test
    passes: int = 2


@dataclass(frozen=True)
class Winner:
    contender: Contender
    tokens_per_second: float


def all_flags(peer: Program) -> list[Flags]:
    return [attention + weights for weights in peer.weight_flags for attention in ATTENTION_FLAGS]


def find_best(session: Session, shape: Shape, trial: Trial, candidates: list[Contender]) -> Winner:
    """The candidates are one peer's. A type that has had this trial is not run again."""
    peer = candidates[0].program
    fingerprint = peer.fingerprint()
    choices = session.results.choices
    keys = {
        each.weight_type: f"{peer.name}, {shape.name} {each.weight_type}, {trial.test}"
        for each in candidates
    }
    known = {key for key, choice in choices.items() if choice.fingerprint == fingerprint}
    untried = [each for each in candidates if keys[each.weight_type] not in known]
    if untried:
        print(f"finding the best flags of {peer.name}", file=sys.stderr)
        readings = [
            (session.read(tokens_per_second, each, shape, trial.test).value, each)
            for each in untried * trial.passes
        ]
        for rate, each in sorted(readings, key=lambda reading: reading[0]):  # the fastest stays
            flags = " ".join(each.flags)
            choices[keys[each.weight_type]] = Choice(fingerprint, flags, round(rate, 2))
        session.save()
    weight_type = max(keys, key=lambda name: choices[keys[name]].tokens_per_second)
    choice = choices[keys[weight_type]]
    contender = Contender(peer, weight_type, tuple(choice.flags.split()))
    return Winner(contender, choice.tokens_per_second)


def at_its_best(
    session: Session, peer: Program, shape: Shape, trial: Trial, weight_types: Sequence[str]
) -> Contender:
    candidates = [
        Contender(peer, weight_type, flags)
        for weight_type in weight_types
        for flags in all_flags(peer)
    ]
    return find_best(session, shape, trial, candidates).contender


def with_best_attention(session: Session, contender: Contender, trial: Trial) -> Winner:
    """Flash attention can lose on a short prompt and win on a long one."""
    weight_flags = contender.flags[len(ATTENTION_FLAGS[0]) :]
    candidates = [
        Contender(contender.program, contender.weight_type, attention + weight_flags)
        for attention in ATTENTION_FLAGS
    ]
    return find_best(session, session.dense, trial, candidates)
