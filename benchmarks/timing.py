"""Timing on a noisy machine: contenders take turns, and are compared within each turn."""

import platform
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path

Call = Callable[[], object]


def in_turns(calls: list[Call], seconds: float) -> list[list[float]]:
    """For each call, the seconds that it took in each turn."""
    for call in calls:
        call()
    times: list[list[float]] = [[] for _ in calls]
    deadline = time.perf_counter() + seconds
    while len(times[0]) < 5 or time.perf_counter() < deadline:
        for call, taken in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            taken.append(time.perf_counter() - start)
    return times


def ratio(times: list[float], *others: list[float]) -> float:
    """The median over the turns of one call's time, divided by the sum of the others'."""
    return statistics.median(mine / sum(rest) for mine, *rest in zip(times, *others, strict=True))


def cpu_name() -> str:
    try:
        found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    except OSError:
        found = None
    return found[1] if found else platform.processor() or platform.machine()
