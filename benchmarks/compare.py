"""Decryption on one thread with a key per block: ltbulk beside AES, a copy and table-based code.

python -m benchmarks.compare [--backend NAME] [--seconds S] [--chart FILE]
"""

import argparse
from pathlib import Path

import ltbulk

from . import contenders
from .baselines import spend_cycles
from .chart import draw
from .contenders import Contender, Group
from .report import row
from .timing import cpu_name, in_turns

CLOCK_CYCLES = 1 << 20
LABEL_WIDTH = 36


def measure(everyone: list[Contender], seconds: float) -> None:
    running = [each for each in everyone if each.call]
    # Each goes twice, and the first only wakes the vector units and refills the caches.
    times = in_turns([each.call for each in running for _ in range(2)], seconds)
    for each, taken in zip(running, times[1::2], strict=True):
        # Other work interrupts long calls more often than short ones, so medians would flatter us.
        each.nanoseconds = min(taken) / each.blocks * 1e9


def print_group(group: Group, clock: Contender) -> None:
    print(group.title)
    block_size = ltbulk.Cipher(group.cipher).block_size
    for each in (group.ours, *group.rivals):
        label = f"  {each.label}".ljust(LABEL_WIDTH)
        if each.call:
            cycles = each.nanoseconds / clock.nanoseconds
            row(
                label,
                each.nanoseconds,
                cycles / block_size,
                each.nanoseconds / group.ours.nanoseconds,
            )
        else:
            row(label, "not run")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--backend", choices=ltbulk.backends(), default=ltbulk.backends()[0])
    parser.add_argument("--seconds", type=float, default=10, help="how long to measure")
    parser.add_argument("--chart", type=Path, help="also draw the run, to this .svg or .png file")
    arguments = parser.parse_args()

    backend = arguments.backend
    ciphers = [*contenders.table_ciphers(backend), contenders.fantomas(backend)]
    yardsticks = contenders.yardsticks(backend)
    groups = [yardsticks, *ciphers]
    clock = Contender("clock", spend_cycles(CLOCK_CYCLES), CLOCK_CYCLES)
    everyone = [each for group in groups for each in (group.ours, *group.rivals)]
    measure([clock, *everyone], arguments.seconds)

    machine = f"{cpu_name()}, {backend}"
    print(f"{machine}; {1 / clock.nanoseconds:.2f} GHz by dependent adds")
    print("Decryption on one thread with a key per block: the best of each contender's turns\n")
    row(" " * LABEL_WIDTH, "ns per block", "cycles/byte", "over ltbulk")
    for group in groups:
        print_group(group, clock)
    if arguments.chart:
        draw(arguments.chart, ciphers, yardsticks, machine)


if __name__ == "__main__":
    main()
