"""Which files a run reads and writes. All that could harm a file is refused here, up front."""

import os
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace

from .._base.message import Message
from .._formats import atomic
from .._formats.locations import Location, format_of
from .._formats.stores import Found


@dataclass(frozen=True)
class Task:
    source: Location
    target: Location
    size: int


@dataclass
class Plan:
    overwrite: bool
    tasks: list[Task] = field(default_factory=list)
    #: How many files an earlier run has finished.
    finished: int = 0
    #: Files of the input folder that are not decrypted, and why.
    left_out: list[tuple[Location, str]] = field(default_factory=list)


def plan(
    source: Location,
    target: Location,
    key_file: Location | None = None,
    *,
    overwrite: bool = False,
    resume: bool = False,
) -> Plan:
    result = Plan(overwrite)
    info = source.entry()
    if info.found == Found.NOTHING:
        raise FileNotFoundError(f"the input {source} does not exist")
    keys = None if key_file is None else _identity(key_file)
    is_folder = info.found == Found.FOLDER
    if is_folder:
        tasks = _folder_tasks(source, target, keys, result.left_out)
    else:
        _check_single_target(source, target)
        tasks = [Task(source, target, info.size or 0)]

    inputs = {_identity(task.source) for task in tasks}
    for task in tasks:
        identity = _identity(task.target)
        if identity in inputs or identity == keys:
            what = "the key file" if identity == keys else "the input"
            raise ValueError(f"the output {task.target} is {what}; choose another name")
        if not atomic.exists(task.target):
            result.tasks.append(task)
        elif _type(task.target) == Found.FOLDER:
            raise IsADirectoryError(f"the output {task.target} is a folder")
        elif resume:
            result.finished += 1
        elif overwrite:
            result.tasks.append(task)
        else:
            advice = Message(", or {resume} to keep finished files" if is_folder else "")
            raise FileExistsError(
                Message("{} already exists; give {overwrite} to replace it{}", task.target, advice)
            )
    return result


def _type(location: Location) -> Found:
    return location.entry().found


def _identity(location: Location) -> Hashable:
    """Equal for two names of one file, through symbolic and hard links too."""
    if not location.is_local:
        return str(location)
    try:
        found = os.stat(location.path)
    except OSError:
        return location.path
    return (found.st_dev, found.st_ino) if found.st_ino else os.path.realpath(location.path)


def _check_single_target(source: Location, target: Location) -> None:
    if _type(target) == Found.FOLDER:
        raise IsADirectoryError(
            f"the input is a file, and the output {target} is a folder; name a file in it"
        )
    _ = source.format, target.format
    folder = os.path.dirname(target.path)
    if target.is_local and not os.path.isdir(folder):
        raise FileNotFoundError(f"the output's folder {folder} does not exist")


def _folder_tasks(
    source: Location, target: Location, keys: Hashable, left_out: list[tuple[Location, str]]
) -> list[Task]:
    if _type(target) == Found.FILE:
        raise NotADirectoryError(f"the input is a folder, and the output {target} is a file")
    tasks = []
    folders = {_identity(source)}
    for name, size in _walk(source, "", folders):
        file = source.child(name)
        if _is_hidden(file.name):
            if format_of(file.name) is not None:
                left_out.append((file, "its name starts with _ or ."))
        elif format_of(file.name) is None:
            left_out.append((file, "its extension is no table format's"))
        elif _identity(file) == keys:
            left_out.append((file, "it is the key file"))
        else:
            tasks.append(Task(file, target.child(name), size))
    for folder in {target, *(_parent(task.target) for task in tasks)}:
        if not folders.isdisjoint(map(_identity, _with_ancestors(folder))):
            raise ValueError(
                f"the output {folder} lies in the input folder, where the next run would take it "
                "for input; choose a folder beside it"
            )
    if not tasks:
        raise FileNotFoundError(
            f"the folder {source} has no Parquet, Arrow, CSV, TSV or JSON Lines file to decrypt; "
            "formats go by extension"
        )
    return tasks


def _is_hidden(name: str) -> bool:
    """As engines see it: _SUCCESS, _temporary and .crc files, but not a partition like _day=1."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _walk(root: Location, prefix: str, seen: set[Hashable]) -> Iterator[tuple[str, int]]:
    """Relative names and sizes, in order. A folder that links reach twice is entered once."""
    listing = root.store.listing(root.child(prefix).path)
    for base, info in sorted(listing.items()):
        name = prefix + base
        if info.found != Found.FOLDER:
            yield name, info.size or 0
        elif not _is_hidden(base) and (folder := _identity(root.child(name))) not in seen:
            seen.add(folder)
            yield from _walk(root, f"{name}/", seen)


def _parent(location: Location) -> Location:
    return location.parent()


def _with_ancestors(location: Location) -> Iterator[Location]:
    if location.is_local:
        location = replace(location, path=os.path.realpath(location.path).replace(os.sep, "/"))
    yield location
    while (parent := _parent(location)).path != location.path:
        yield (location := parent)
