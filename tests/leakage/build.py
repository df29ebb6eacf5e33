"""Compiles the checks' C on first use, into build/leakage."""

import functools
import hashlib
import os
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
CSRC = ROOT / "csrc"
WARNINGS = ["-Wall", "-Wextra", "-Werror"]


@functools.cache
def _sources():
    paths = sorted([*CSRC.rglob("*.[ch]"), *HERE.glob("*.c")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


@functools.cache
def _version(compiler):
    return subprocess.check_output([compiler, "--version"])


def build(name, command, source=""):
    """The output of a compiler's command, which gets `source` on its standard input."""
    command = [*map(str, command), f"-I{CSRC}"]
    recipe = repr((_sources(), _version(command[0]), command, source))
    path = ROOT / "build/leakage" / f"{hashlib.sha256(recipe.encode()).hexdigest()[:12]}-{name}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        part = f"{path}.{os.getpid()}"
        subprocess.run([*command, "-o", part], input=source, text=True, check=True)
        os.replace(part, path)
    return path
