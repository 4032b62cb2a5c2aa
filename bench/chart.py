"""The rates of one CPU class as a bar chart."""

from pathlib import Path

import matplotlib
from contenders import IK_LLAMA_CPP, INGOT, LLAMA_CPP, PEERS
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.typing import RcKeyType
from targets import RATE, Row

COLORS = {INGOT: "#c8641b", IK_LLAMA_CPP: "#44617e", LLAMA_CPP: "#a9b6c2"}
BAR_HEIGHT = 0.27
STYLE: dict[RcKeyType, object] = {
    "font.size": 9,
    "svg.fonttype": "none",  # text stays text, which keeps the file small
    "svg.hashsalt": "ingot",  # the same figures give the same file
}


def chartable(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row.unit == RATE and any(name in row.figures for name in PEERS)]


def draw_panel(axes: Axes, title: str, rows: list[Row]) -> None:
    for place, row in enumerate(rows):
        programs = [name for name in COLORS if name in row.figures]
        for index, program in enumerate(programs):
            rate = row.figures[program].value
            offset = (index - (len(programs) - 1) / 2) * BAR_HEIGHT
            bar = axes.barh(place + offset, rate, BAR_HEIGHT * 0.9, color=COLORS[program])
            label = f"{rate:.0f}  ({row.score:.2f}×)" if program == INGOT else f"{rate:.0f}"
            axes.bar_label(bar, [label], padding=3, fontsize=8)
    axes.set_yticks(range(len(rows)), [row.work for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xticks([])
    axes.margins(x=0.18)
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.set_title(f"{title}, {RATE}", loc="left", fontsize=10, fontweight="bold")


def draw_chart(title: str, rows: list[Row], path: Path) -> None:
    """Takes chartable rows. The path's suffix gives the format."""
    panels = {
        "Prefill": [row for row in rows if " pp" in row.work],
        "Decode": [row for row in rows if " tg" in row.work],
    }
    panels = {name: members for name, members in panels.items() if members}
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(8, 1.2 + 0.55 * len(rows)), layout="constrained")
        heights = [len(members) for members in panels.values()]
        grid = figure.add_gridspec(len(panels), height_ratios=heights)
        for index, (name, members) in enumerate(panels.items()):
            draw_panel(figure.add_subplot(grid[index]), name, members)
        shown = [name for name in COLORS if any(name in row.figures for row in rows)]
        keys = [Patch(color=COLORS[name], label=name) for name in shown]
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
        figure.suptitle(title, fontsize=10)
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, metadata={"Date": None})
