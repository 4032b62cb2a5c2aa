"""The raw results of one CPU class, and their JSON file."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Entry:
    """One contender in one case."""

    program: str
    weight_type: str
    flags: str
    values: list[float] = field(default_factory=list)  # one for each round
    peak_bytes: int = 0


@dataclass
class CaseResult:
    entries: list[Entry]
    sizes: dict[str, int]  # of the work, for holding it against the ceilings


@dataclass
class GroupResult:
    date: str
    rounds: int
    fingerprints: dict[str, str]
    cases: dict[str, CaseResult]
    versions: dict[str, str] = field(default_factory=dict)
    ceilings: dict[str, float] = field(default_factory=dict)  # the best of the rounds

    @property
    def is_complete(self) -> bool:
        entries = (entry for case in self.cases.values() for entry in case.entries)
        return all(len(entry.values) >= self.rounds for entry in entries)


@dataclass
class Choice:
    """The flags that won a peer's trial."""

    fingerprint: str
    flags: str
    tokens_per_second: float


@dataclass
class Results:
    cpu: str
    isa: str
    best_isa: str
    threads: int
    model: str
    groups: dict[str, GroupResult] = field(default_factory=dict)
    choices: dict[str, Choice] = field(default_factory=dict)

    @property
    def stem(self) -> str:
        words = f"{self.cpu} {self.isa} {self.model} t{self.threads}".lower()
        return "-".join(re.findall(r"[a-z0-9]+", re.sub(r"\((r|tm)\)", "", words)))

    def save(self, path: Path) -> None:
        text = json.dumps(asdict(self), indent=1)
        # An innermost object, such as an entry, takes one line.
        text = re.sub(r"\{[^{}]*\}", lambda match: re.sub(r"\n *", " ", match[0]), text)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(text + "\n")
        partial.replace(path)


def read_group(fields: dict[str, Any]) -> GroupResult:
    cases = {
        name: CaseResult([Entry(**entry) for entry in case["entries"]], case["sizes"])
        for name, case in fields.pop("cases").items()
    }
    return GroupResult(**fields, cases=cases)


def load(path: Path) -> Results:
    fields = json.loads(path.read_text())
    groups = {name: read_group(group) for name, group in fields.pop("groups").items()}
    choices = {name: Choice(**choice) for name, choice in fields.pop("choices").items()}
    return Results(**fields, groups=groups, choices=choices)
