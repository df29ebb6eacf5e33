"""Draws a run of `compare`: dots, since bars mislead on a logarithmic axis."""

from pathlib import Path
from typing import Any

from .contenders import Group

OURS, TABLES, YARDSTICK = "#0b62c4", "#c4570b", "#555555"


def _dot(axes: Any, value: float, line: float, colour: str, side: int, label: str = "") -> None:
    """Marks a value, and writes it on the left (-1) or on the right (1)."""
    axes.plot(value, line, "o", color=colour, label=label)
    axes.annotate(
        f"{value:,.0f}" if value >= 100 else f"{value:.1f}",
        (value, line),
        xytext=(7 * side, 0),
        textcoords="offset points",
        horizontalalignment="left" if side > 0 else "right",
        verticalalignment="center_baseline",
        color=colour,
    )


def draw(path: Path, ciphers: list[Group], yardsticks: Group, machine: str) -> None:
    """Each cipher beside its first rival, which is table-based, and then the yardsticks."""
    # Imported late, so that only drawing needs matplotlib.
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    labels: dict[float, str] = {}
    for line, group in enumerate(ciphers):
        ours, tables = group.ours.nanoseconds, group.rivals[0].nanoseconds
        axes.plot([ours, tables], [line, line], color="#cccccc")
        _dot(axes, ours, line, OURS, -1, "" if line else "ltbulk")
        _dot(axes, tables, line, TABLES, 1, "" if line else "table-based C")
        labels[line] = group.title
    for line, each in enumerate(yardsticks.rivals, len(ciphers)):
        _dot(axes, each.nanoseconds, line + 0.5, YARDSTICK, 1)
        labels[line + 0.5] = each.label

    axes.set_xscale("log")
    axes.margins(x=0.12, y=0.07)
    axes.invert_yaxis()
    axes.set_yticks(list(labels), list(labels.values()))
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.tick_params(which="both", length=0)
    axes.grid(color="#eeeeee")
    axes.spines[:].set_visible(False)
    axes.set_xlabel(f"nanoseconds per block; less is better\n{machine}")
    axes.set_title("Decrypting with a key per block, on one thread", loc="left", weight="bold")
    figure.legend(loc="lower left", frameon=False)
    # Text stays text and the ids stay fixed, so that the file is small and its diffs are too.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ltbulk"}):
        figure.savefig(path, metadata={"Date": None})
