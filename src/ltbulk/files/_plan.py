"""Which files a run reads and writes. All that could harm a file is refused here, up front."""

import os
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace

from .._base.message import Message
from .._formats import atomic
from .._formats.locations import Format, Location, format_of
from .._formats.stores import Found
from ._folders import Folder, identity
from ._settings import Settings


@dataclass(frozen=True)
class Task:
    source: Location
    target: Location
    size: int


@dataclass
class Plan:
    is_folder: bool
    tasks: list[Task] = field(default_factory=list)
    #: How many files an earlier run has finished.
    finished: int = 0
    #: What in the input folder is not decrypted, and why.
    skipped: dict[str, str] = field(default_factory=dict)


def plan(source: Location, target: Location, key_file: Location | None, settings: Settings) -> Plan:
    entry = source.entry()
    if entry.found is Found.NOTHING:
        raise FileNotFoundError(f"the input {source} does not exist")
    result, keys = Plan(entry.found is Found.FOLDER), key_file and identity(key_file)
    input_format, output_format = settings.formats()
    if result.is_folder:
        folder = Folder(source, input_format, keys)
        tasks, result.skipped = _folder_tasks(source, folder, target, output_format), folder.skipped
    else:
        source = replace(source, given_format=input_format)
        tasks = [Task(source, _single_target(source, target, output_format), entry.size)]

    inputs = {identity(task.source) for task in tasks}
    for task in tasks:
        if (own := identity(task.target)) in inputs or own == keys:
            what = "the key file" if own == keys else "the input"
            raise ValueError(f"the output {task.target} is {what}; choose another name")
        if not atomic.exists(task.target):
            result.tasks.append(task)
        elif task.target.entry().found is Found.FOLDER:
            raise IsADirectoryError(f"the output {task.target} is a folder")
        elif settings.resume:
            result.finished += 1
        elif settings.overwrite:
            result.tasks.append(task)
        else:
            advice = Message(", or {resume} to keep finished files" if result.is_folder else "")
            raise FileExistsError(
                Message("{} already exists; give {overwrite} to replace it{}", task.target, advice)
            )
    return result


def _single_target(source: Location, target: Location, given: Format | None) -> Location:
    if target.entry().found is Found.FOLDER:
        raise IsADirectoryError(
            f"the input is a file, and the output {target} is a folder; name a file in it"
        )
    target = replace(target, given_format=given)
    for location, option in ((source, "{input_format}"), (target, "{output_format}")):
        try:
            _ = location.format
        except ValueError as error:
            raise ValueError(Message("{}. Or give {}", error, Message(option))) from None
    folder = os.path.dirname(target.path)
    if target.is_local and not os.path.isdir(folder):
        raise FileNotFoundError(f"the output's folder {folder} does not exist")
    return target


def _folder_tasks(
    source: Location, folder: Folder, target: Location, given: Format | None
) -> list[Task]:
    if target.entry().found not in (Found.NOTHING, Found.FOLDER):
        raise NotADirectoryError(f"the input is a folder, and the output {target} is a file")
    tasks = []
    for name, size in folder.tables.items():
        file = folder.source(name)
        tasks.append(Task(file, target.child(_output_name(name, given, file.format)), size))
    parents = {task.target.parent() for task in tasks}
    for parent in {target, *parents}:
        if not folder.identities.isdisjoint(map(identity, _with_ancestors(parent))):
            raise ValueError(
                f"the output {parent} lies in the input folder, where the next run would take it "
                "for input; choose a folder beside it"
            )
    if not tasks:
        raise FileNotFoundError(
            Message(
                "the folder {} has no Parquet, Arrow, CSV, TSV or JSON file to decrypt; formats go "
                "by extension, and files without one need {input_format}",
                source,
            )
        )
    if given is None and (promised := format_of(target.name)):
        _refuse_other_formats(tasks, target, promised)
    _refuse_shared_outputs(tasks, {parent: identity(parent) for parent in parents})
    return tasks


def _output_name(name: str, given: Format | None, read_as: Format) -> str:
    own = format_of(name)
    if own and not given:
        return name
    packed = os.path.splitext(read_as.extension)[1] if read_as.codec else ""
    ending = f".{own.extension}" if own else packed if name.lower().endswith(packed) else ""
    return f"{name[: len(name) - len(ending)]}.{(given or read_as).extension}"


def _refuse_other_formats(tasks: list[Task], target: Location, promised: Format) -> None:
    for task in tasks:
        if task.target.format.kind != promised.kind:
            raise ValueError(
                Message(
                    "the input is a folder, so the output {} would be one too, with each file in "
                    "its input's format, such as {}. Give {output_format}, or another name",
                    target,
                    task.target.format.extension,
                )
            )


def _refuse_shared_outputs(tasks: list[Task], parents: dict[Location, Hashable]) -> None:
    owners: dict[Hashable, Task] = {}
    folders = {above for parent in parents for above in _with_ancestors(parent)}
    for task in tasks:
        first = owners.setdefault((parents[task.target.parent()], task.target.name), task)
        if first is not task:
            raise ValueError(
                f"{first.source} and {task.source} would have the same output, {task.target}. "
                "Rename one, or decrypt them in runs of their own"
            )
        if task.target.is_local and task.target in folders:
            raise ValueError(f"the output {task.target} would be both a file and a folder")


def _with_ancestors(location: Location) -> Iterator[Location]:
    if location.is_local:
        location = replace(location, path=os.path.realpath(location.path).replace(os.sep, "/"))
    yield location
    while (parent := location.parent()).path != location.path:
        yield (location := parent)
