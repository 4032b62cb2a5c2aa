"""Holding raw results against the targets: the rows of a CPU class's table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from contenders import INGOT, PEERS
from results import CaseResult, Entry, GroupResult, Results

VNNI_SETS = ("avxvnni", "avx512vnni")
RATE = "tokens/s"


@dataclass(frozen=True)
class Figure:
    value: float
    setup: str = ""  # a peer's type and flags


@dataclass(frozen=True)
class Target:
    text: str
    is_met_by: Callable[[float], bool]


@dataclass(frozen=True)
class Row:
    work: str
    unit: str = ""
    figures: dict[str, Figure] = field(default_factory=dict)  # by program
    score: float | None = None  # what the target judges; None if there is nothing to compare with
    is_share: bool = False  # the score is a share, not a ratio
    target: Target | None = None


def ratio_of_at_least(least: float) -> Target:
    return Target(f"≥ {least:g}×", lambda ratio: ratio >= least)


def share_of_at_least(least: float) -> Target:
    return Target(f"≥ {least:.0%}", lambda share: share >= least)


NOT_BEHIND = ratio_of_at_least(1)
AHEAD = Target("> 1×", lambda ratio: ratio > 1)
SAME_FILE = ratio_of_at_least(1.15)


def nvfp4_target(isa: str) -> Target:
    return ratio_of_at_least(1.4 if isa in (*VNNI_SETS, "amx") else 1.15)


def figure_of(entry: Entry, value: float) -> Figure:
    setup = f"{entry.weight_type} `{entry.flags}`" if entry.program in PEERS else ""
    return Figure(value, setup)


def against_peers(work: str, case: CaseResult, target: Target | None, unit: str = RATE) -> Row:
    """The ratio is to the better peer, and above 1 where Ingot is ahead."""
    best = max if unit == RATE else min
    figures: dict[str, Figure] = {}
    for entry in case.entries:
        figure = figure_of(entry, best(entry.values))
        rival = figures.get(entry.program, figure)
        figures[entry.program] = best(figure, rival, key=lambda each: each.value)
    peers = [figures[name].value for name in PEERS if name in figures]
    if not peers:
        return Row(work, unit, figures, target=target)
    ratio = figures[INGOT].value / best(peers)
    return Row(work, unit, figures, ratio if unit == RATE else 1 / ratio, target=target)


def ingot_rate(case: CaseResult) -> float:
    return max(case.entries[0].values)


def peak_memory(test: str, case: CaseResult) -> Row:
    file_mb, cache_mb = case.sizes["file_bytes"] / 1e6, case.sizes["cache_bytes"] / 1e6
    work = f"Peak memory in {test} (NVFP4 file {file_mb:.0f} MB, KV cache {cache_mb:.0f} MB)"
    figures = {entry.program: figure_of(entry, entry.peak_bytes / 1e6) for entry in case.entries}
    return Row(work, "MB", figures)


def prefill_rows(group: GroupResult, isa: str) -> Iterator[Row]:
    case = group.cases["NVFP4"]
    yield against_peers("NVFP4 pp512", case, nvfp4_target(isa))
    units, key = ("AMX", "amx_int8_gmacs") if isa == "amx" else ("int8", "int8_gmacs")
    ceiling = group.ceilings[key]
    yield Row(
        f"NVFP4 pp512, of the {units} ceiling ({ceiling:.0f} GMAC/s)",
        score=ingot_rate(case) * case.sizes["multiply_adds"] / (ceiling * 1e9),
        is_share=True,
        target=share_of_at_least(0.6) if isa in VNNI_SETS else None,
    )
    if "same file" in group.cases:
        yield against_peers("NVFP4 pp512, same file", group.cases["same file"], None)


def decode_rows(group: GroupResult) -> Iterator[Row]:
    read_gbs = {
        name: ingot_rate(case) * case.sizes["bytes_read"] / 1e9
        for name, case in group.cases.items()
    }
    # A decode that outruns the probe shows that memory can go at least that fast.
    ceiling = max(group.ceilings["read_gbs"], *read_gbs.values())
    for name, case in group.cases.items():
        yield against_peers(f"{name} tg128", case, NOT_BEHIND)
        yield Row(
            f"{name} tg128, of the read ceiling ({ceiling:.1f} GB/s)",
            score=read_gbs[name] / ceiling,
            is_share=True,
            target=share_of_at_least(0.9),
        )


def fusion_row(test: str, case: CaseResult) -> Row:
    fused, unfused = (max(entry.values) for entry in case.entries[:2])
    work = f"NVFP4 {test}, against `--no-fuse` ({unfused:.1f} {RATE})"
    return Row(work, RATE, {INGOT: Figure(fused)}, fused / unfused, target=NOT_BEHIND)


def gain_rows(test: str, case: CaseResult) -> Iterator[Row]:
    """A fusion's own gain is against a run that has all the others."""
    for entry in case.entries[2:]:
        work = f"NVFP4 {test}, gain from `{entry.flags.split()[-1]}` alone"
        yield Row(work, score=ingot_rate(case) / max(entry.values))


def small_ops_row(case: CaseResult) -> Row:
    return Row(
        "NVFP4 pp512, time outside matmul and attention",
        score=min(case.entries[0].values) / 100,
        is_share=True,
        target=Target("< 5%", lambda share: share < 0.05),
    )


def complete_groups(results: Results) -> dict[str, GroupResult]:
    return {name: group for name, group in results.groups.items() if group.is_complete}


def list_rows(results: Results) -> list[Row]:
    groups = complete_groups(results)

    def cases(*names: str) -> list[tuple[str, CaseResult]]:
        return [case for name in names if name in groups for case in groups[name].cases.items()]

    rows: list[Row] = []
    if "prefill" in groups:
        rows += prefill_rows(groups["prefill"], results.isa)
    for test, case in cases("8k", "16k"):
        rows.append(against_peers(f"NVFP4 {test} -ub 2048", case, nvfp4_target(results.isa)))
    for name, case in cases("formats"):
        rows.append(against_peers(f"{name} pp512", case, SAME_FILE))
    for name, case in cases("moe"):
        rows.append(against_peers(f"MoE {name} pp512", case, SAME_FILE))
    if "decode" in groups:
        rows += decode_rows(groups["decode"])
    for name, case in cases("chunks"):
        rows.append(against_peers(f"{name} pp512 -ub 16", case, AHEAD))
    for test, case in cases("fusion"):
        rows += [fusion_row(test, case), *gain_rows(test, case)]
    rows += [small_ops_row(case) for _, case in cases("ops")]
    for name, case in cases("start"):
        rows.append(against_peers(f"{name} start to first token", case, NOT_BEHIND, "ms"))
    if "prefill" in groups:
        rows.append(peak_memory("pp512", groups["prefill"].cases["NVFP4"]))
    rows += [peak_memory(test, case) for test, case in cases("16k")]
    return rows
