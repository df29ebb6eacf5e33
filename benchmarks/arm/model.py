"""Modelled cycles a block on Arm CPUs: `make model-arm`.

QEMU lists the instructions that one tile executes, and llvm-mca schedules them. The model takes
every load to hit the cache and every branch to be predicted. A block of Ascon is one permutation
of 12 rounds.
"""

import argparse
import functools
import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

CPUS = ["neoverse-v1", "neoverse-n1"]


class Instruction(NamedTuple):
    function: str
    text: str


class Tile(NamedTuple):
    name: str
    lanes: int
    executed: list[Instruction]


def output_of(*command: str, given: str | None = None, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(
        command, input=given, env=env, stdout=subprocess.PIPE, text=True, check=True
    )
    return done.stdout


@functools.cache
def for_mca(text: str) -> str:
    """Drops addresses. Calls and returns become jumps, as llvm-mca charges 100 cycles a call."""
    text = re.sub(r"\b[0-9a-f]+ <.*>", ".", text.partition("//")[0])
    return re.sub(r"^bl(r?)\b", r"b\1", text).strip().replace("ret", "br x30")


def disassemble(program: str) -> dict[int, Instruction]:
    listing = output_of("aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", program)
    instructions, function = {}, ""
    for name, address, text in re.findall(r"(?m)^\w+ <(.*)>:$|^ +(\w+):\t(.*)", listing):
        if name:
            function = name
        else:
            instructions[int(address, 16)] = Instruction(function, text)
    return instructions


def trace(program: str) -> list[Tile]:
    # QEMU 8.1 renamed the option, and ignores a variable that it does not know.
    stepping = os.environ | {"QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"}
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        qemu = ["qemu-aarch64", "-cpu", "neoverse-n1", "-d", "exec,nochain", "-D", str(log)]
        labels = output_of(*qemu, program, env=stepping).splitlines()
        addresses = re.findall(r"(?m)^Trace .*?\[\w+/(\w+)/", log.read_text(encoding="utf-8"))
    instructions = disassemble(program)
    stretches: list[list[Instruction]] = [[]]
    for address in addresses:
        instruction = instructions[int(address, 16)]
        if instruction == ("boundary", "ret"):
            stretches.append([])
        else:
            stretches[-1].append(instruction)
    return [
        Tile(name, int(lanes), executed)
        for (name, lanes), executed in zip(map(str.split, labels), stretches[1::2], strict=True)
    ]


def cycles(mca: str, cpu: str, executed: list[Instruction]) -> int:
    options = ["-mtriple=aarch64", f"-mcpu={cpu}", "-iterations=1"]
    views = ["-instruction-info=false", "-resource-pressure=false"]
    source = "\n".join(for_mca(text) for _, text in executed)
    summary = output_of(mca, *options, *views, given=source)
    figures = dict(re.findall(r"(?m)^([\w ]+): +(\d+)$", summary))
    if int(figures["Instructions"]) != len(executed):
        raise SystemExit(f"{mca} left out some instructions")
    return int(figures["Total Cycles"])


def print_profile(mca: str, tile: Tile) -> None:
    for function in dict.fromkeys(function for function, _ in tile.executed):
        own = [instruction for instruction in tile.executed if instruction.function == function]
        counts = Counter(text.split()[0] for _, text in own).most_common(10)
        print(f"  {function}: {cycles(mca, CPUS[0], own) / tile.lanes:.1f};", end=" ")
        print(", ".join(f"{count} {operation}" for operation, count in counts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="one_tile.c, linked statically for AArch64")
    parser.add_argument("--mca", default="llvm-mca")
    parser.add_argument("--only", nargs="+", metavar="KERNEL", help="all by default")
    parser.add_argument(
        "--profile", action="store_true", help="each function's cycles and commonest instructions"
    )
    arguments = parser.parse_args()
    tiles = trace(arguments.program)
    if unknown := set(arguments.only or ()) - {tile.name for tile in tiles}:
        parser.error(f"no such kernel: {', '.join(sorted(unknown))}")
    print(f"{'for each block':16}" + "".join(f"{title:>14}" for title in ["instructions", *CPUS]))
    for tile in tiles:
        if arguments.only and tile.name not in arguments.only:
            continue
        totals = [len(tile.executed), *(cycles(arguments.mca, cpu, tile.executed) for cpu in CPUS)]
        cells = "".join(f"{total / tile.lanes:14.1f}" for total in totals)
        print(f"{tile.name:16}{cells}", flush=True)
        if arguments.profile:
            print_profile(arguments.mca, tile)


if __name__ == "__main__":
    main()
