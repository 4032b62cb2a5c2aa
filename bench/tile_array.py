"""Compares the software NPU's tile array with its vector cores and with the CPU backend.

docs/npu-designs.md has the method.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from accelerators import Workshop, make_parser, open_workshop, print_head, print_row
from processes import run

DEVICES = {
    "CPU": ["--backend", "cpu"],
    "Vector": ["--backend", "npu", "--target", "vector"],
    "Tile, 4×8": ["--backend", "npu", "--target", "tile", "--array", "4x8"],
    "Tile, 4×5": ["--backend", "npu", "--target", "tile", "--array", "4x5"],
}


@dataclass(frozen=True)
class Work:
    label: str
    model: Path
    options: list[object]  # of `bench`


def count_traffic(shop: Workshop, blob: Path, options: list[object]) -> tuple[int, int]:
    """Bytes moved and bytes of code fetched in one execution, as the device reports them."""
    trace = shop.folder / "trace.json"
    once = ["-r", 1, "--no-warmup", "--profile", trace]
    run([shop.ingot, "bench", "-m", blob, *options, *once])
    events = [event.get("args", {}) for event in json.loads(trace.read_text())["traceEvents"]]
    steps = [event for event in events if "node" in event and "code_bytes_fetched" in event]
    return sum(s["bytes_moved"] for s in steps), sum(s["code_bytes_fetched"] for s in steps)


def count_submitted(graph: Any) -> int:
    return int(graph.get("submit_bytes") or sum(stage["batch_bytes"] for stage in graph["stages"]))


def describe(shop: Workshop, blob: Path, options: list[object]) -> list[int]:
    facts = shop.inspect(blob)
    (graph,) = facts["graphs"]
    sizes = [kernel["size"] for kernel in facts["kernels"]]
    resident = [graph.get("control_bytes", 0), sum(sizes), max(sizes)]
    return [count_submitted(graph), *resident, *count_traffic(shop, blob, options)]


def print_bytes(shop: Workshop, work: Work, blobs: dict[str, Path]) -> None:
    names = [name for name in DEVICES if name != "CPU"]
    columns = [describe(shop, blobs[name], [*DEVICES[name], *work.options]) for name in names]
    print_head(f"{work.label}, kB", *names)
    rows = ["Submitted", "Control code resident", "Kernels resident", "The largest kernel"]
    rows += ["Moved", "Code fetched, modelled"]
    for row, sizes in zip(rows, zip(*columns, strict=True), strict=True):
        print_row(row, *(f"{size / 1000:,.1f}" for size in sizes))


def print_times(shop: Workshop, work: Work, blobs: dict[str, Path], rounds: int) -> None:
    times = [
        [shop.time(blobs[name], *DEVICES[name], *work.options)[0] for name in DEVICES]
        for _ in range(rounds)
    ]
    best = list(map(min, zip(*times, strict=True)))
    print_row(work.label, f"{best[0]:.1f}", *(f"{ms:.1f} ({best[0] / ms:.0%})" for ms in best[1:]))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("demo", type=Path, help="the demo model, quantized")
    options = parser.parse_args()
    with open_workshop(options.ingot) as shop:
        resnet, demo = shop.quantize("resnet18", 8), options.demo
        works = [
            Work("ResNet-18, INT8", resnet, ["-r", 20, "--no-fallback"]),
            Work("Demo model, pp512", demo, ["-r", 1, "-p", 512, "-n", 0]),
            Work("Demo model, tg32", demo, ["-r", 1, "-p", 0, "-n", 32]),
        ]
        blobs = {
            model: {name: shop.compile(model, name, *DEVICES[name]) for name in DEVICES}
            for model in (resnet, demo)
        }
        print_bytes(shop, works[0], blobs[resnet])
        print_head("Software devices, ms", *DEVICES)
        for work in works:
            print_times(shop, work, blobs[work.model], options.rounds)


if __name__ == "__main__":
    main()
