"""Draws docs/leakage.svg: `python -m tests.leakage.plot [FILE]`."""

import sys

import matplotlib as mpl
from matplotlib.figure import Figure

from .assessment import assess, leaking_orders
from .build import ROOT
from .recorder import Stretch
from .welch import ORDERS, threshold

TRACES, GATES = 102_400, 48
ROWS = [
    ("fantomas\nunmasked", "fantomas", 1, "isw"),
    ("fantomas\n2 shares", "fantomas", 2, "isw"),
    ("fantomas\n3 shares", "fantomas", 3, "isw"),
    ("fantomas\n4 shares", "fantomas", 4, "isw"),
    ("aes128\n4 shares", "aes128", 4, "parallel"),
]


def main(path=ROOT / "docs/leakage.svg"):
    mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure = Figure(figsize=(8, 6), layout="constrained")
    grid = figure.subplots(len(ROWS), ORDERS, sharex=True, sharey=True)
    for panels, (label, *machine) in zip(grid, ROWS, strict=True):
        alone, together = assess(Stretch(*machine, gates=GATES), TRACES)
        for how, t in [("alone", alone), ("together", together)]:
            print(*machine, how, "largest |t| by order:", abs(t).max(1).round(1), end=" ")
            print(f"threshold: {threshold(t.size):.2f}")
        for order, (panel, t) in enumerate(zip(panels, abs(together), strict=True), 1):
            panel.plot(t, color="#c0392b" if order in leaking_orders(together) else "#2471a3", lw=1)
            panel.axhline(threshold(together.size), color="black", ls="--", lw=0.7)
            panel.set_yscale("symlog", linthresh=5)
            panel.set_yticks([0, 5, 50, 500], ["0", "5", "50", "500"])
            panel.set_ylim(0, 700)
            panel.minorticks_off()
            panel.spines[["top", "right"]].set_visible(False)
        panels[0].set_ylabel(label)
    for order, panel in enumerate(grid[0], 1):
        panel.set_title(f"order {order}")
    figure.suptitle(f"|t| with each value's shares observed together, {TRACES:,} traces a class")
    figure.supxlabel("Gates from the first AND on. Red crosses the dashed threshold.", size=9)
    figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
