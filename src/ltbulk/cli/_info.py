"""``ltbulk info``, ``selftest`` and ``bench``, which need no pyarrow."""

import argparse
import itertools
import json
import platform
from importlib import metadata

from .. import _native
from .._arrays.backends import backends, choose_backend
from .._arrays.cipher import ciphers
from .._arrays.threads import thread_limit
from .._base.cpus import usable_cpus
from ._bench import measure as _bench
from ._parser import Parser, whole_number
from ._selftest import checks as _selftest

_BENCH_SECONDS = 0.2
_BENCH_EPILOG = """\
examples:
  ltbulk bench
  ltbulk bench --cipher gift-cofb --threads 1 --backend portable
"""


def version(package: str = "ltbulk") -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _default_threads() -> int:
    return thread_limit(None) or usable_cpus()


def add_info(parser: Parser) -> None:
    command = parser.add_command(
        "info",
        _info,
        "show versions, back ends and ciphers",
        epilog="example:\n  ltbulk info --json",
    )
    command.add_argument("--json", action="store_true", help="print JSON")


def _info(arguments: argparse.Namespace) -> int:
    facts = {
        "version": version(),
        "python": platform.python_version(),
        "numpy": version("numpy"),
        "pyarrow": version("pyarrow"),
        "machine": f"{platform.system()} {platform.machine()}",
        "backend": choose_backend(None),
        "backends": backends(),
        "threads": _default_threads(),
    }
    if arguments.json:
        print(json.dumps({**facts, "ciphers": [cipher.name for cipher in ciphers()]}))
        return 0
    for name, value in facts.items():
        shown = " ".join(value) if isinstance(value, list) else value
        print(f"{name:10}{shown or 'not installed'}")
    print(f"\n{'cipher':16}key  block (bytes)")
    for info in _native.CIPHERS:
        kind = "" if info.mode == _native.SINGLE_BLOCK else "  authenticated"
        print(f"{info.name:16}{info.key_size:3}{info.block_size:7}{kind}")
    return 0


def add_selftest(parser: Parser) -> None:
    parser.add_command(
        "selftest",
        _run_selftest,
        "check every cipher on every back end against known answers",
        epilog="The exit code is 1 if a check fails.\n\nexample:\n  ltbulk selftest",
    )


def _run_selftest(_: argparse.Namespace) -> int:
    checks = list(_selftest.run_checks())
    for cipher, group in itertools.groupby(checks, lambda check: check.cipher):
        faults = [f"FAILED on {check.backend}: {check.fault}" for check in group if check.fault]
        for line in faults or ["ok"]:
            print(f"{cipher:16}{line}")
    failed = sum(check.fault is not None for check in checks)
    print(f"{len(checks) - failed} of {len(checks)} checks passed, on {', '.join(backends())}")
    return 1 if failed else 0


def add_bench(parser: Parser) -> None:
    command = parser.add_command(
        "bench", _run_bench, "time decryption in memory, a key per record", epilog=_BENCH_EPILOG
    )
    option = command.add_argument
    option("--cipher", action="append", metavar="NAME", help="may be repeated; default: all")
    option("--rows", type=whole_number(1), default=1 << 19, metavar="N", help="records per call")
    option("--threads", type=whole_number(1), metavar="N", help="default: the usable CPUs")
    option("--backend", metavar="NAME", help="default: the fastest")
    option("--json", action="store_true", help="print JSON")


def _run_bench(arguments: argparse.Namespace) -> int:
    backend, threads = choose_backend(arguments.backend), arguments.threads or _default_threads()
    speeds = [
        _bench.measure(name, arguments.rows, _BENCH_SECONDS, threads, backend)
        for name in arguments.cipher or [cipher.name for cipher in ciphers()]
    ]
    if arguments.json:
        results = [speed._asdict() for speed in speeds]
        print(json.dumps({"backend": backend, "threads": threads, "results": results}))
        return 0
    print(f"{backend}, {threads} thread(s), {arguments.rows:,} records with a key each\n")
    print(f"{'cipher':16}{'bytes':>5}{'ns/record':>11}{'M records/s':>13}{'MB/s':>8}")
    for cipher, size, rate in speeds:
        print(f"{cipher:16}{size:5}{1e9 / rate:11.1f}{rate / 1e6:13.1f}{rate * size / 1e6:8.0f}")
    return 0
