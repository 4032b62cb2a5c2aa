#!/usr/bin/env python3
"""Rewrites the marked part of the performance page, and its charts, from the raw results."""

import argparse
import sys
import textwrap
from pathlib import Path

from chart import chartable, draw_chart
from results import Results, load
from table import format_table
from targets import complete_groups, list_rows

ROOT = Path(__file__).resolve().parents[1]
BEGIN = "<!-- bench/report.py writes from here -->"
END = "<!-- to here -->"
PAGE_WIDTH = 104


def format_title(results: Results) -> str:
    isa = results.isa if results.isa == results.best_isa else f"held to {results.isa}"
    return f"{results.cpu}, {isa}: {results.model}, {results.threads} threads"


def format_provenance(results: Results) -> str:
    """Groups may have been measured on different days, with different builds."""
    names_by_origin: dict[str, list[str]] = {}
    for name, group in complete_groups(results).items():
        versions = ", ".join(f"{program} {version}" for program, version in group.versions.items())
        origin = f"best of {group.rounds} rounds on {group.date}, with {versions}"
        names_by_origin.setdefault(origin, []).append(f"`{name}`")
    items = [f"- {', '.join(names)}: {origin}." for origin, names in names_by_origin.items()]
    return "\n".join(textwrap.fill(item, PAGE_WIDTH, subsequent_indent="  ") for item in items)


def make_section(results: Results, page: Path) -> str:
    title = format_title(results)
    rows = list_rows(results)
    parts = [f"### {title}"]
    if charted := chartable(rows):
        chart = Path("charts") / f"{results.stem}.svg"
        draw_chart(title, charted, page.parent / chart)
        parts.append(f"![The rates of the table below as bars]({chart})")
    return "\n\n".join([*parts, format_table(rows), format_provenance(results)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=ROOT / "bench" / "results")
    parser.add_argument("--page", type=Path, default=ROOT / "docs" / "performance.md")
    arguments = parser.parse_args()

    before, _, rest = arguments.page.read_text().partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        sys.exit(f"{arguments.page}: expected {BEGIN} and then {END}")
    classes = [load(path) for path in arguments.results.glob("*.json")]
    classes.sort(key=lambda each: (each.cpu, each.isa != each.best_isa, each.stem))
    sections = [make_section(each, arguments.page) for each in classes if complete_groups(each)]
    body = "\n\n".join(sections) or "No results have been recorded."
    arguments.page.write_text(f"{before}{BEGIN}\n\n{body}\n\n{END}{after}")


if __name__ == "__main__":
    main()
