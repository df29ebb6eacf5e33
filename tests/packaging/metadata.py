"""Prints the oldest or the newest versions that pyproject.toml allows.

metadata.py oldest|newest python|packages
"""

import re
import sys
from pathlib import Path

from packaging.requirements import Requirement

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

PROJECT = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]


def python(end):
    if end == "oldest":
        return [PROJECT["requires-python"].removeprefix(">=")]
    return re.findall(r"Python :: (3\.\d+)", " ".join(PROJECT["classifiers"]))[-1:]


def packages(end):
    for text in [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["tables"]]:
        requirement = Requirement(text)
        (floor,) = requirement.specifier
        yield f"{requirement.name}=={floor.version}" if end == "oldest" else requirement.name


if __name__ == "__main__":
    end, subject = sys.argv[1:]
    print(*{"python": python, "packages": packages}[subject](end))
