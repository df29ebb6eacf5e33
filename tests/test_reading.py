"""Reading tables: every format, files as people save them, and what is refused."""

import csv
import gzip
import io
import json
import re
import traceback

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pa = pytest.importorskip("pyarrow")

import pyarrow.parquet as pq  # noqa: E402

from ltbulk._formats import lines  # noqa: E402
from ltbulk._formats.headers import looks_like_name  # noqa: E402
from ltbulk._formats.locations import locate  # noqa: E402
from ltbulk._formats.reading import open_table  # noqa: E402

SECRET = "8f3a9c1e5b7d2046aa51"
COLUMNS = ["device_id", "payload"]
CLEAN = "device_id,payload,note\n0012,12E3,1.50\nb,00ff,NA\nc,,é\n"
ROWS = [("0012", "12E3", "1.50"), ("b", "00ff", "NA"), ("c", "", "é")]


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def save(name, content):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return save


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


@pytest.mark.parametrize(
    ("name", "format", "gzipped"),
    [
        ("a.PQ", "parquet", False),
        ("a.b.feather", "arrow", False),
        ("12:30.Csv.GZ", "csv", True),
        ("a.ndjson", "jsonl", False),
        ("a.parquet.gz", None, True),
        ("csv", None, False),
    ],
)
def test_the_extension_gives_the_format(name, format, gzipped):
    location = locate("folder").child(name)
    assert (location.name, location.format, location.gzipped) == (name, format, gzipped)
    assert location.is_local


def test_unusable_locations_are_refused(save, tmp_path):
    refusal(save("a.xlsx", ""), r"\.parquet .* \.csv")
    refusal(tmp_path / "absent.csv", "No such file", FileNotFoundError)
    (tmp_path / "folder.csv").mkdir()
    refusal(tmp_path / "folder.csv", "directory", IsADirectoryError)
    with pytest.raises(ValueError, match=r"^ftp:// is not supported; give a path or an s3:// add"):
        locate("ftp://folder/a.csv")


SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no final break": CLEAN.rstrip(),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank lines": "\n" + CLEAN.replace("\n", '\n\n,,\n \n;;;;\n"","",""\n,,,,,\n'),
    "title": 'The "device_id, by day\ndevice_id,,\n\n' + CLEAN,
    "padded": CLEAN.replace("\n", ",,\n"),
    "padded header": CLEAN.replace("\n", ",\n", 1),
    "padded rows": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "quoted": re.sub(r"([^,\n]+)", r'"\1"', CLEAN),
    "header in words": CLEAN.replace("device_id,payload", " Device ID ,PAYLOAD"),
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_saved_forms_give_the_same_rows(save, name, form):
    assert rows_of(read(save(name, SAVED_AS[form]))[0]) == ROWS


def test_gzip_may_have_several_members(save):
    packed = gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode())
    assert rows_of(read(save("a.csv.gz", packed))[0]) == ROWS
    refusal(save("a.csv.gz", packed[:-12]), "not a whole gzipped CSV file")


def test_names_match_exactly_first(save):
    path = save("a.csv", "Payload,payload,Device Id,other\n1,2,3,4\n")
    with open_table(locate(path), COLUMNS, only=True, optional=["OTHER", "absent"]) as reader:
        assert reader.names == {"device_id": "Device Id", "payload": "payload", "OTHER": "other"}
        assert reader.schema.names == ["payload", "Device Id", "other"]
    refusal(path, "ambiguous.*'Payload' or 'payload'", columns=["PAYLOAD"])
    refusal(save("a.csv", "device_id,payload,payload\n"), "ambiguous")


def test_unnamed_and_repeated_columns_are_kept(save):
    table, _ = read(save("a.csv", ",device_id,payload,x,x\n0,a,b,c,d\n"))
    assert table.column_names == ["column_1", "device_id", "payload", "x", "x_5"]
    assert rows_of(table) == [("0", "a", "b", "c", "d")]


def test_a_missing_column_gets_a_suggestion(save):
    path = save("a.csv", "Export\nDeviceID;payload;AppSKey\n")
    message = refusal(path, r"line 2: there is no column 'device_id' \(did you mean 'DeviceID'")
    assert "'DeviceID', 'payload', 'AppSKey'" in message


def test_data_is_never_shown_as_a_header(save):
    refusal(save("a.csv", f"sensor,{SECRET}\n"), "no header")
    refusal(save("a.csv", f"payload,{SECRET}\n"), "20 characters, not shown")
    refusal(save("a.jsonl", json.dumps({SECRET: 1})), "not shown")
    refusal(save("a.csv", CLEAN), "no header|not shown", columns=[SECRET])


@given(st.binary(min_size=10, max_size=32), st.sampled_from(["", " ", ":", "-", ", 0x"]))
def test_no_key_looks_like_a_name(key, separator):
    text = separator.join(f"{byte:02x}" for byte in key)
    assert not any(map(looks_like_name, [text, text.upper(), "0x" + text]))


@pytest.mark.parametrize(
    ("body", "match"),
    [
        (f"a,b,c\n\n{SECRET},b\n", "line 4: expected 3 cells separated by ',', got 2"),
        (f'a,b,"c\nc"\na,{SECRET},c,d\n', "line 4: expected 3 cells .* got 4"),
        (f'a,b,c\na,b,"{SECRET}\na,b,c\n', "line 3: a quote .* never closed"),
        (f'a,"{SECRET},c\na,b,c\n', "line 2: a quote .* never closed"),
        (f'a,b,"{SECRET}\na,b,c\na,b,"c\n', "line 2: a quote .* runs into the rows below"),
        (f"a,b,c\n{SECRET},b,\xe9\n", "line 3: this is not UTF-8"),
    ],
)
def test_broken_rows_are_refused_with_their_line(save, body, match):
    refusal(save("a.csv", ("device_id,payload,note\n" + body).encode("latin-1")), match)


def test_a_late_value_in_a_padding_column_is_not_dropped(save):
    path = save("a.csv", "device_id,payload,\n" + "a,b,\n" * 50 + "a,b,c\n")
    refusal(path, "line 52: column 3 has a value but no name", block_bytes=64)


def test_a_first_cell_may_start_with_a_line_break(save):
    assert rows_of(read(save("a.csv", 'device_id,payload\n"\n,0",\n'))[0]) == [("\n,0", "")]


def test_files_without_rows(save):
    assert read(save("a.csv", "device_id,payload"))[0].shape == (0, 2)
    assert read(save("a.jsonl", "\n"))[0].shape == (0, 2)
    refusal(save("a.csv", ""), "empty")


def test_limits(save):
    long = "0" * ((16 << 20) + 1)
    refusal(save("a.csv", f"device_id,payload\na,b\n{long}\n"), "line 3: .* limit of 16 MiB")
    refusal(save("a.jsonl", long), "line 1: .* limit of 16 MiB")
    tall = 'device_id,payload\na,"' + f"{long[:999]}\n" * 17000
    refusal(save("a.csv", tall), "line 2: .* limit of 16 MiB")
    refusal(save("a.csv", "device_id,payload" + "," * 20000), "limit of 16,384 columns")
    assert read(save("a.csv", f"device_id,payload\na,{long[3:]}\n"))[0].num_rows == 1
    path = save("a.parquet", "")
    pq.write_table(pa.table({"device_id": [1, 2], "payload": ["", long]}), path)
    refusal(path, "row 2: .*'payload' .* limit of 16 MiB")


CELLS = st.text('a0 é€,;\t"\r\n', max_size=6)


@settings(max_examples=75)
@given(
    rows=st.lists(st.tuples(CELLS, CELLS, CELLS), max_size=25),
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    block_bytes=st.integers(60, 200),
)
def test_csv_round_trips_across_blocks(save, rows, separator, ending, encoding, block_bytes):
    text, expected = separator.join([*COLUMNS, "n"]) + ending, []
    for row in rows:
        if "".join(row).strip():
            expected.append((row, f"line {len(text.splitlines()) + 1}"))
        written = io.StringIO()
        csv.writer(written, delimiter=separator).writerow(row)
        text += written.getvalue()[:-2] + ending
    table, places = read(save("a.csv", text.encode(encoding)), block_bytes=block_bytes)
    assert list(zip(rows_of(table), places, strict=True)) == expected


@settings(max_examples=150)
@given(st.text('x,,""\r\n\n ', max_size=30), st.integers(20, 60))
def test_any_csv_is_read_as_python_reads_it_or_refused_with_a_line(save, body, block_bytes):
    body = "x,x\n" + body
    try:
        table, _ = read(save("a.csv", "a,b\n" + body), ["a", "b"], block_bytes)
    except ValueError as error:
        assert re.search(r"a\.csv, line \d+: ", str(error))  # noqa: PT017
        return
    expected = [tuple(row) for row in csv.reader(io.StringIO(body, newline=""))]
    assert [row for row in rows_of(table) if "x" in "".join(row)] == [
        row for row in expected if "x" in "".join(row)
    ]


def json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("block_bytes", [16, 1 << 20])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2**63 - 1], [1, 2**63 - 1]),
        ([1, 2**64 - 1], ["1", "18446744073709551615"]),
        ([1, 2**127], ["1", str(2**127)]),
        ([2**53 + 1, 0.5], ["9007199254740993", "0.5"]),
        ([12, "0012", True, None], ["12", "0012", "true", None]),
        (["2024-01-02", "2024-01-02 03:04:05"], None),
        (["2024-01-02", "later"], None),
        ([None, 1, 2.5], None),
        ([{"at": ["2024-01-02"]}, {"at": []}], None),
        ([{"a/b": 1}, {"a/b": "x"}], [{"a/b": "1"}, {"a/b": "x"}]),
        ([{"a": 1}, {"b": 2}], [{"a": 1, "b": None}, {"a": None, "b": 2}]),
    ],
)
def test_json_values_are_kept(save, values, expected, block_bytes):
    path = save("a.jsonl", json_lines(*({"id": value} for value in values)))
    assert read(path, ["id"], block_bytes)[0]["id"].to_pylist() == (expected or values)


def test_nan_as_python_writes_it_is_read(save):
    table, _ = read(save("a.jsonl", json_lines({"t": 1.5}, {"t": float("nan")})), ["t"])
    assert [str(value).lower() for value in table["t"].to_pylist()] == ["1.5", "nan"]


def test_late_json_fields_are_kept(save):
    text = json_lines({"ID": "a"}) * 40 + " \n" + json_lines({"ID": "b", "late": 1})
    path = save("a.jsonl.gz", gzip.compress(text.replace("\n", "\r\n").encode("utf-16")))
    table, places = read(path, ["id"], 64)
    assert table["late"].to_pylist() == [None] * 40 + [1]
    assert places[-2:] == ["line 40", "line 42"]


@pytest.mark.parametrize("block_bytes", [16, 1 << 20])
@pytest.mark.parametrize(
    ("line", "match"),
    [
        (f'{{"id": {SECRET}}}', "line 3: expected one whole JSON object"),
        (f'{{"id": "{SECRET}', "line 3: expected one"),
        ("null", "line 3: expected one"),
        ('{"id": "a"} {"id": "b"}', "line 3: expected one"),
        ('{"id": "a", "id": "b"}', "line 3: expected one"),
        (f'{{"id": {{"{SECRET}": 1}}}}', "line.*'id' changes its type"),
        ('{"x": [1, "a"]}', "line 3: the field 'x' changes its type"),
        pytest.param('{"x":' + "[" * 10**5 + "]" * 10**5 + "}", "line 3: .* nested", id="deep"),
    ],
)
def test_broken_json_is_refused_with_its_line(save, line, match, block_bytes):
    path = save("a.jsonl", f'{{"id": "a"}}\n\n{line}\n{{"id": "a"}}\n')
    refusal(path, match, columns=["id"], block_bytes=block_bytes)


def test_data_as_field_names_is_refused(save):
    rows = ({f"device{number}": SECRET} for number in range(50000))
    refusal(save("a.jsonl", json_lines(*rows)), "limit of 1,000 different fields")


SCALARS = (
    st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.text('a1{,":\\é', max_size=8)
)


@settings(max_examples=50)
@given(
    st.lists(st.dictionaries(st.sampled_from(["a", "é", "b c", "[x]"]), SCALARS), max_size=12),
    st.integers(8, 200),
)
def test_json_scalars_come_back_as_they_are_or_as_their_text(save, rows, block_bytes):
    rows = [{"id": number, **row} for number, row in enumerate(rows)]
    table, _ = read(save("a.jsonl", json_lines(*rows)), ["id"], block_bytes)
    for written, got in zip(rows, table.to_pylist(), strict=True):
        assert set(written) <= set(got)
        for name, value in got.items():
            original = written.get(name)
            assert repr(value) in (repr(original), repr(json.dumps(original)))


def write_columnar(path, table, rows):
    if path.suffix == ".parquet":
        pq.write_table(table, path, row_group_size=rows)
        return
    with (pa.ipc.new_stream if path.suffix == ".ipc" else pa.ipc.new_file)(
        str(path), table.schema
    ) as writer:
        writer.write_table(table, rows)


@pytest.mark.parametrize("rows", [1000, 150000])
@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.ipc"])
def test_columnar_files_come_in_large_batches(tmp_path, name, rows):
    ids = pa.array(range(150000), pa.uint64())
    kinds = pa.array(["x", "y"] * 75000).dictionary_encode()
    table = pa.table({"kind": kinds, "Device_ID": ids, "payload": ids.cast("string")})
    write_columnar(tmp_path / name, table, rows)
    with open_table(locate(tmp_path / name), COLUMNS) as reader:
        batches, shares = zip(*((batch, reader.progress()) for batch in reader), strict=True)
    assert pa.Table.from_batches(batches, reader.schema).equals(table)
    assert len(batches) <= 5
    assert max(map(len, batches)) <= 65536
    assert 0 < shares[0] < shares[1] <= shares[-1] <= reader.progress() == 1
    assert reader.place(11) == "row 12"
    assert read(tmp_path / name, only=True)[0].equals(table.drop_columns("kind"))


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.ipc"])
def test_damaged_columnar_files_are_refused(save, name):
    refusal(save(name, f"{SECRET},{SECRET}\n"), "not a whole")
    path = save(name, "")
    refusal(path, "not a whole")
    write_columnar(path, pa.table({"device_id": [1], "payload": [SECRET]}), 1)
    refusal(save(name, path.read_bytes()[:-20]), "not a whole")
