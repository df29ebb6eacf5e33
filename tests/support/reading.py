"""What the tests of reading tables share."""

import traceback

import pyarrow as pa
import pytest

from ltbulk._formats import lines
from ltbulk._formats.locations import locate
from ltbulk._formats.reading import open_table

SECRET = "8f3a9c1e5b7d2046aa51"
COLUMNS = ["device_id", "payload"]


def read(path, columns=COLUMNS, block_bytes=lines.BLOCK_BYTES, **options):
    """The table, and each row's place."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK_BYTES", block_bytes)
        with open_table(locate(path), columns, **options) as reader:
            table = pa.Table.from_batches(reader, reader.schema)
    table.validate(full=True)
    return table, [reader.place(row) for row in range(table.num_rows)]


def rows_of(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def refusal(path, match, error=ValueError, **options):
    """Checks the message, and that nothing in the chain of exceptions holds the secret."""
    with pytest.raises(error, match=match) as caught:
        read(path, **options)
    assert path.name in str(caught.value)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    link = caught.value
    while link is not None:
        assert SECRET not in repr(link)
        link = link.__cause__ or link.__context__
    return str(caught.value)
