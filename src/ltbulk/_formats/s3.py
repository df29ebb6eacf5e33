"""Objects in S3, through pyarrow."""

import contextlib
import ctypes
import os
import re
from collections.abc import Iterator
from urllib.parse import quote

import pyarrow as pa
import pyarrow.fs

from .stores import Entry, Found

# A secret key may hold "/", so "name:secret@" is told from a bucket by its colon.
_PARTS = re.compile(r"(?P<login>[^/:@]*:[^@]*@|[^/@]*@)?(?P<path>[^?]*)(?P<options>\?.*)?", re.S)
_FOUND = {pyarrow.fs.FileType.File: Found.FILE, pyarrow.fs.FileType.Directory: Found.FOLDER}


class S3:
    def __init__(self, filesystem: pyarrow.fs.FileSystem) -> None:
        self._filesystem = filesystem

    def entry(self, path: str) -> Entry:
        return _entry(self._filesystem.get_file_info(path))

    def listing(self, folder: str) -> dict[str, Entry]:
        found = self._filesystem.get_file_info(pyarrow.fs.FileSelector(folder))
        return {info.base_name: _entry(info) for info in found}

    def open(self, path: str) -> pa.NativeFile:
        return self._filesystem.open_input_file(path)

    @contextlib.contextmanager
    def upload(self, path: str) -> Iterator[pa.NativeFile]:
        """The object appears only if the block raises nothing."""
        stream = self._filesystem.open_output_stream(path, compression=None)
        # pyarrow cannot abort an upload, and closes a stream that is collected, even at exit. So a
        # reference is held outside the collector's sight, and a failed upload is never closed.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(stream))
        yield stream
        stream.close()
        ctypes.pythonapi.Py_DecRef(ctypes.py_object(stream))


def _entry(info: pyarrow.fs.FileInfo) -> Entry:
    return Entry(_FOUND.get(info.type, Found.NOTHING), info.size or 0, info.mtime_ns)


def connect(address: str) -> tuple[S3, str]:
    """The store and the path in it, for what follows ``s3://``."""
    parts = _PARTS.fullmatch(address)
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
        return S3(pyarrow.fs.FileSystem.from_uri(uri)[0]), path
    except (OSError, pa.ArrowException) as error:
        # pyarrow may quote the address, credentials and all.
        cause = "check its credentials and options" if login or parts["options"] else str(error)
    raise OSError(f"cannot reach s3://{path}: {cause}")


def _has_own_endpoint() -> bool:
    return bool(os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"))
