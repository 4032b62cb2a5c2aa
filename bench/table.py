"""Rows as a Markdown table."""

from contenders import INGOT, PEERS
from targets import Row

PROGRAMS = (INGOT, *PEERS)


def format_figure(row: Row, program: str) -> str:
    figure = row.figures.get(program)
    if not figure:
        return ""
    number = f"{figure.value:.1f}" if figure.value < 100 else f"{figure.value:.0f}"
    return f"{number} ({figure.setup})" if figure.setup else number


def format_score(row: Row) -> str:
    if row.score is None:
        return ""
    return f"{row.score:.1%}" if row.is_share else f"{row.score:.2f}×"


def format_verdict(row: Row) -> str:
    if not row.target:
        return ""
    if row.score is None:
        return "no peer"
    return "met" if row.target.is_met_by(row.score) else "**missed**"


def format_table(rows: list[Row]) -> str:
    lines = [
        ["Work", "Unit", *PROGRAMS, "Ratio or share", "Target", "Result"],
        ["---", "---", "---:", *["---"] * len(PEERS), "---:", "---", "---"],
    ]
    for row in rows:
        figures = [format_figure(row, program) for program in PROGRAMS]
        target = row.target.text if row.target else ""
        lines.append([row.work, row.unit, *figures, format_score(row), target, format_verdict(row)])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
