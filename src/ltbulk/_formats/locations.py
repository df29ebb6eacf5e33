"""Where a table is, on disk or in S3, and which format its name promises."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote

import pyarrow as pa
import pyarrow.fs

from .._base.describe import is_name

_FORMATS = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arrow": "arrow",
    ".feather": "arrow",
    ".ipc": "arrow",
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}
_TEXT_FORMATS = ("csv", "tsv", "jsonl")
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")
# A secret key may hold "/", so "name:secret@" is told from a bucket by its colon.
_S3_PARTS = re.compile(r"(?P<login>[^/:@]*:[^@]*@|[^/@]*@)?(?P<path>[^?]*)(?P<options>\?.*)?", re.S)


@dataclass(frozen=True)
class Location:
    """A file or folder, which need not exist. `str` shows it without credentials."""

    filesystem: pyarrow.fs.FileSystem = field(repr=False, hash=False)
    path: str
    typed: str = field(default="", repr=False, compare=False)

    def __str__(self) -> str:
        if not self.is_local:
            return f"s3://{self.path}"
        typed, known = self.typed or self.path, self.path
        while not os.path.lexists(known) and known != os.path.dirname(known):
            known = os.path.dirname(known)
        # What does not exist and has no known extension could be a key in the wrong place.
        if self.format or is_name(min(typed, self.path[len(known.rstrip("/")) :], key=len)):
            return typed
        return f"<{len(typed)} characters, not shown>"

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, pyarrow.fs.LocalFileSystem)

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def gzipped(self) -> bool:
        return self.name.lower().endswith(".gz")

    @property
    def format(self) -> str | None:
        """What the extension stands for, or None."""
        return format_of(self.name)

    @property
    def is_text(self) -> bool:
        return self.format in _TEXT_FORMATS

    def require_format(self) -> str:
        """`format`, or a ValueError that lists the known extensions."""
        if self.format is None:
            raise ValueError(
                f"{self}: the name does not tell the format. End it in one of "
                f"{' '.join(_FORMATS)}; CSV, TSV and JSON Lines may have .gz after that"
            )
        return self.format

    def child(self, name: str) -> Location:
        """The file `name` in this folder."""
        typed = os.path.join(self.typed, name) if self.typed else ""
        return Location(self.filesystem, f"{self.path.rstrip('/')}/{name}", typed)


def format_of(where: str) -> str | None:
    """What the extension of a path or an address stands for, or None."""
    name = (where.partition("?")[0] if _SCHEME.match(where) else where).lower()
    found = _FORMATS.get(os.path.splitext(name.removesuffix(".gz"))[1])
    return None if name.endswith(".gz") and found not in _TEXT_FORMATS else found


def locate(where: str | os.PathLike[str]) -> Location:
    """Resolve a local path or an s3:// address."""
    text = os.fsdecode(where)
    if not text:
        raise ValueError("the location is empty; give a path or an s3:// address")
    scheme = _SCHEME.match(text)
    if scheme is None:
        return Location(pyarrow.fs.LocalFileSystem(), _absolute(text), text)
    if scheme[1].lower() in ("s3", "s3a"):
        return _locate_in_s3(text[scheme.end() :])
    if scheme[1].lower() == "file":
        return Location(*pyarrow.fs.FileSystem.from_uri(text))
    raise ValueError(f"{scheme[0]} is not supported; give a path or an s3:// address")


def _absolute(path: str) -> str:
    # pyarrow takes a relative name with a colon, such as a time of day, for a URI.
    return os.path.abspath(os.path.expanduser(path)).replace(os.sep, "/")


def _locate_in_s3(address: str) -> Location:
    parts = _S3_PARTS.fullmatch(address)
    assert parts is not None
    login, path, options = parts["login"] or "", parts["path"].strip("/"), parts["options"] or ""
    bucket = path.partition("/")[0]
    if not bucket:
        raise ValueError("an s3:// address needs a bucket, as in s3://bucket/keys.parquet")
    if "region=" not in options and (_has_own_endpoint() or "endpoint_override=" in options):
        # Without a region, pyarrow would ask Amazon about a bucket that is elsewhere.
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
        options += f"{'&' if options else '?'}region={quote(region)}"
    # Only the bucket goes through the URI parser: names are literal, as in the AWS tools.
    uri = f"s3://{quote(login, safe=':@%')}{quote(bucket)}{options}"
    try:
        return Location(pyarrow.fs.FileSystem.from_uri(uri)[0], path)
    except (OSError, pa.ArrowException) as error:
        # pyarrow may quote the address, credentials and all.
        cause = "check its credentials and options" if login or parts["options"] else str(error)
    raise OSError(f"cannot reach s3://{path}: {cause}")


def _has_own_endpoint() -> bool:
    return bool(os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"))
