"""The manual's blocks that install things, in a new environment and a clone of the last commit."""

import os
import subprocess
import venv

import pytest
from manual import BLOCKS, ROOT


@pytest.mark.parametrize(
    "block", [block for block in BLOCKS if block.installs], ids=lambda block: block.page
)
def test_it_runs(block, tmp_path):
    clone, scripts = tmp_path / "clone", tmp_path / "env" / "bin"
    subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
    subprocess.run(["git", "checkout", "--quiet", "-B", "main"], cwd=clone, check=True)
    venv.create(scripts.parent, with_pip=True)

    # CI runs the `make` lines itself, so here they would only run all the tests a second time.
    commands = [line.partition(" #")[0].strip() for line in block.code.splitlines()]
    in_ci = [command for command in commands if command.startswith("make ")]
    assert set(in_ci) <= set((ROOT / ".ci" / "run").read_text().splitlines())

    script = "\n".join(command for command in commands if command not in in_ci)
    done = subprocess.run(
        ["bash", "-eu", "-c", script],
        cwd=clone,
        env=os.environ | {"PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
