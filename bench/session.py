"""Taking readings in rounds, and saving each one so that a run can be resumed."""

import datetime
import sys
from dataclasses import dataclass, field
from pathlib import Path

from contenders import Contender, Program
from machine import measure_ceilings
from meters import Job, Meter, Reading, Test, tokens_per_second
from models import ModelStore
from results import CaseResult, Entry, GroupResult, Results
from shapes import Shape


@dataclass(frozen=True)
class Case:
    name: str
    shape: Shape
    test: Test
    contenders: list[Contender]
    meter: Meter = tokens_per_second
    sizes: dict[str, int] = field(default_factory=dict)

    def empty_result(self) -> CaseResult:
        entries = [
            Entry(contender.program.name, contender.weight_type, " ".join(contender.flags))
            for contender in self.contenders
        ]
        return CaseResult(entries, self.sizes)


def setup_of(group: GroupResult) -> object:
    """What must be the same for rounds to belong together."""
    contenders = [
        (name, entry.program, entry.weight_type, entry.flags)
        for name, case in group.cases.items()
        for entry in case.entries
    ]
    return group.fingerprints, contenders


@dataclass(frozen=True)
class Session:
    ingot: Program
    peers: list[Program]
    store: ModelStore
    dense: Shape
    mixture: Shape
    results: Results
    results_path: Path

    def save(self) -> None:
        self.results.save(self.results_path)

    def read(self, meter: Meter, contender: Contender, shape: Shape, test: Test) -> Reading:
        model = self.store.get(shape, contender.weight_type)
        reading = meter(Job(contender, model, test, self.results.threads))
        print(f"  {shape.name} {test}, {contender}: {reading.value:.1f}", file=sys.stderr)
        return reading

    def begin_group(self, name: str, cases: list[Case], rounds: int, resume: bool) -> GroupResult:
        programs = {contender.program for case in cases for contender in case.contenders}
        group = GroupResult(
            date=datetime.date.today().isoformat(),
            rounds=rounds,
            fingerprints=dict(sorted((each.name, each.fingerprint()) for each in programs)),
            cases={case.name: case.empty_result() for case in cases},
        )
        earlier = self.results.groups.get(name)
        if resume and earlier and setup_of(earlier) == setup_of(group):
            earlier.rounds = max(earlier.rounds, rounds)
            return earlier
        self.results.groups[name] = group
        return group

    def run_round(self, group: GroupResult, cases: list[Case], number: int) -> None:
        pending = [
            (case, contender, entry)
            for case in cases
            for contender, entry in zip(
                case.contenders, group.cases[case.name].entries, strict=True
            )
            if len(entry.values) < number
        ]
        if not pending:
            return
        for name, rate in measure_ceilings(self.ingot.executable, self.results.threads).items():
            group.ceilings[name] = max(rate, group.ceilings.get(name, 0))
        for case, contender, entry in pending:
            reading = self.read(case.meter, contender, case.shape, case.test)
            entry.values.append(round(reading.value, 2))
            entry.peak_bytes = max(entry.peak_bytes, reading.peak_bytes)
            group.versions[entry.program] = reading.version
            self.save()

    def run_group(self, name: str, cases: list[Case], rounds: int, resume: bool) -> None:
        for case in cases:  # making a model amid a round would part its contenders
            for contender in case.contenders:
                self.store.get(case.shape, contender.weight_type)
        group = self.begin_group(name, cases, rounds, resume)
        for number in range(1, group.rounds + 1):
            print(f"{name}: round {number} of {group.rounds}", file=sys.stderr)
            self.run_round(group, cases, number)
