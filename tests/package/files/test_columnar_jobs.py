"""Types and footers of Parquet and Arrow: each value comes out the same, or is refused by name."""

import datetime
import json
import struct
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from one_device import SEALED, json_rows, table_with, write

duckdb = pytest.importorskip("duckdb")

SPARK_SCHEMA = "org.apache.spark.sql.parquet.row.metadata"


def sql(query):
    with duckdb.connect() as db:
        return db.execute(query).fetchall()


def by_duckdb(value):
    sql(f"COPY (SELECT 'd1' device_id, '{SEALED}' payload, {value} v) TO 'in.parquet'")
    return "in.parquet"


def as_int96(**columns):
    table = table_with(**columns)
    pq.write_table(table, "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    return "in.parquet"


def test_int96_keeps_its_range(job):
    # Before 1970, pyarrow 18 writes only midnight correctly.
    times = [datetime.datetime(9999, 12, 31, 0, 0, 0, 1), datetime.datetime(1, 1, 1), None]
    as_int96(v=times, inside=[[{"at": time}] for time in times])
    assert job("in.parquet", "out.parquet").code == job("in.parquet", "out.jsonl").code == 0
    assert sql("SELECT v, inside[1].at FROM 'out.parquet'") == [(time, time) for time in times]
    assert pq.read_table("out.parquet")["v"][0].as_py().year == 9999
    assert json_rows("out.jsonl")[0]["v"] == "9999-12-31 00:00:00.000001"


def test_int96_keeps_its_nanoseconds_or_is_refused(job):
    fine = pa.array([[1_700_000_000_123_456_789]], pa.list_(pa.timestamp("ns")))
    assert job(as_int96(v=fine), "out.jsonl").code == 0
    assert json_rows("out.jsonl")[0]["v"] == ["2023-11-14 22:13:20.123456789"]
    err = job(as_int96(v=fine, end=[datetime.datetime(9999, 12, 31)]), "out.parquet").err
    assert "nanoseconds, and 'end' has some outside" in err


@pytest.mark.parametrize(
    "value",
    [
        "INTERVAL 3 DAY",
        "[{'i': INTERVAL 3 DAY}]",
        "'12:00:00+00'::TIMETZ",
        "'12:00:00'::TIME",
        "'infinity'::DATE",
        "'{\"a\": 1}'::JSON",
        "'0b7a1b5e-3c1c-4e3b-9f39-111111111111'::UUID",
        "MAP {'a': 1.5::DECIMAL(4, 2)}",
    ],
)
def test_parquet_keeps_its_logical_types(job, value):
    assert job(by_duckdb(value), "out.parquet").code == 0
    query = "SELECT typeof(v), v::VARCHAR FROM '{}.parquet'"
    assert sql(query.format("out")) == sql(query.format("in"))


def test_variant_stays_in_parquet(job):
    if not sql("FROM duckdb_types() WHERE type_name = 'variant'"):
        pytest.skip("this DuckDB has no VARIANT")
    try:
        pq.read_metadata(by_duckdb("1::VARIANT"))
    except OSError:
        pytest.skip("this pyarrow cannot open a file with VARIANT")
    test_parquet_keeps_its_logical_types(job, "{'a': [1, 2]}::VARIANT")
    assert "column 'v', since only Parquet has its type, VARIANT" in job("in.parquet", "o.csv").err


@pytest.mark.parametrize("target", ["out.csv", "out.jsonl"])
@pytest.mark.parametrize(
    "value",
    [
        "INTERVAL 3 DAY",
        "[{'n': 1, 'i': INTERVAL 3 DAY}]",
        "['12:00:00+00'::TIMETZ]",
        "'24:00:00'::TIME",
        "'infinity'::DATE",
        "['-infinity'::TIMESTAMP]",
        "'infinity'::TIMESTAMPTZ",
    ],
)
def test_what_text_cannot_hold_is_refused_by_name(job, value, target):
    code, _, err = job(by_duckdb(value), target)
    assert (code, Path(target).exists()) == (2, False)
    assert f"{target} cannot hold the column 'v'" in err


def test_a_time_in_utc_says_so(job):
    assert job(by_duckdb("'12:00:00+00'::TIMETZ"), "out.jsonl").code == 0
    assert json_rows("out.jsonl")[0]["v"] == "12:00:00.000000+00:00"


def test_zones_are_applied_only_where_their_rules_are_known(job):
    seconds = [1_720_000_000, 2_540_000_000, -3_000_000_000]
    pq.write_table(table_with(v=pa.array(seconds, pa.timestamp("s", "Europe/Berlin"))), "in.pq")
    assert job("in.pq", "out.jsonl").code == 0
    assert [row["v"][:19] + row["v"][23:] for row in json_rows("out.jsonl")] == [
        "2024-07-03 11:46:40+0200",
        "2050-06-28 03:33:20Z",
        "1874-12-07 18:40:00Z",
    ]


def test_other_programs_schemas_leave_the_footer(job):
    stale = dict.fromkeys([SPARK_SCHEMA, "parquet.avro.schema", "iceberg.schema"], "{}")
    table = table_with(v=[1]).replace_schema_metadata({**stale, "site": "barn"})
    pq.write_table(table, "in.parquet")
    assert job("in.parquet", "out.parquet").code == 0
    assert set(pq.read_metadata("out.parquet").metadata) == {b"site", b"ARROW:schema"}
    assert pq.read_schema("out.parquet").metadata == {b"site": b"barn"}


def test_spark_s_schema_is_completed_where_it_alone_has_a_type(job):
    types = {"device_id": "string", "payload": "string", "v": "interval year to month"}
    fields = [{"name": name, "type": kind} for name, kind in types.items()]
    metadata = {SPARK_SCHEMA: json.dumps({"type": "struct", "fields": fields})}
    pq.write_table(table_with(v=[1]).replace_schema_metadata(metadata), "in.parquet")
    assert job("in.parquet", "out.parquet", "--fields", "n:u8").code == 0
    fields = json.loads(pq.read_metadata("out.parquet").metadata[SPARK_SCHEMA.encode()])["fields"]
    added = {"plaintext": "binary", "n": "short", "status": "string"}
    assert {field["name"]: field["type"] for field in fields} == types | added


@pytest.mark.parametrize("plain_footer", [False, True])
def test_encrypted_parquet_is_named(job, plain_footer):
    encryption = pytest.importorskip("pyarrow.parquet.encryption")

    class Unwrapped(encryption.KmsClient):
        def wrap_key(self, key, _):
            return key.hex()

    properties = encryption.CryptoFactory(lambda _: Unwrapped()).file_encryption_properties(
        encryption.KmsConnectionConfig(),
        encryption.EncryptionConfiguration(
            "f", column_keys={"c": ["v"]}, plaintext_footer=plain_footer
        ),
    )
    pq.write_table(table_with(v=[1]), "in.parquet", encryption_properties=properties)
    assert "uses Parquet's own encryption" in job("in.parquet", "out.csv").err


@pytest.mark.parametrize("target", ["out.parquet", "out.arrow", "out.jsonl"])
def test_views_and_their_dictionaries_are_read(job, target):
    words = pa.array(["a long word that is not inlined", "b", None], pa.string_view())
    coded = pa.DictionaryArray.from_arrays(pa.array([1, 0, None], pa.uint32()), words)
    table = table_with(v=words, coded=coded, inside=pa.StructArray.from_arrays([coded], ["c"]))
    with pa.ipc.new_file("in.arrow", table.schema) as writer:
        writer.write_table(table)
    assert job("in.arrow", target).code == 0
    if target == "out.jsonl":
        got = json_rows(target)
    else:
        got = (pq.read_table(target) if "parquet" in target else read_arrow(target)).to_pylist()
    assert [{name: row[name] for name in table.column_names} for row in got] == table.to_pylist()


def read_arrow(name):
    return pa.ipc.open_file(Path(name).read_bytes()).read_all()


def test_a_slice_of_views_leaves_the_other_rows_behind(job):
    table = table_with(v=pa.array(np.char.zfill(np.arange(300_000).astype(str), 100)))
    table = table.set_column(2, "v", table["v"].cast(pa.string_view()))
    with pa.ipc.new_file("in.arrow", table.schema) as writer:
        writer.write_table(table)
    assert job("in.arrow", "out.arrow").code == 0
    assert Path("out.arrow").stat().st_size < 1.3 * Path("in.arrow").stat().st_size
    assert read_arrow("out.arrow")["v"].equals(table["v"])


def test_row_groups_that_were_encoded_apart_make_one_file(job):
    count = 200_000
    table = table_with(n=np.arange(count), v=[[{"a": "x"}], None] * (count // 2))
    pq.write_table(table, "in.parquet", row_group_size=70_000)
    assert job("in.parquet", "out.parquet", "--workers", 3).code == 0
    assert pq.read_metadata("out.parquet").num_row_groups > 3
    assert pq.read_table("out.parquet").select(table.column_names).equals(table)
    found = sql("SELECT n, v, status FROM 'out.parquet' WHERE n = 150000")
    assert found == [(150_000, [{"a": "x"}], "ok")]


def test_int96_before_1970_as_older_pyarrow_writes_it(job):
    table = table_with(v=[datetime.datetime(1969, 12, 31, 23)])
    pq.write_table(table, "in.parquet", flavor="spark", compression="none")
    hour, day = 3600 * 10**9, 2_440_588  # 1970-01-01
    right, negative = struct.pack("<qi", 23 * hour, day - 1), struct.pack("<qi", -hour, day)
    stored = Path("in.parquet").read_bytes().replace(right, negative)
    assert negative in stored
    assert job(write("in.parquet", stored), "out.jsonl").code == 0
    assert json_rows("out.jsonl")[0]["v"] == "1969-12-31 23:00:00.000000000"


def test_many_ordered_categories_keep_their_order(job):
    categories = pa.array([f"c{n}" for n in range(300)])
    ranks = pa.DictionaryArray.from_arrays(pa.array([299, 0], "int32"), categories, ordered=True)
    pq.write_table(table_with(v=ranks), "in.parquet")
    assert job("in.parquet", "out.parquet").code == 0
    assert pq.read_table("out.parquet")["v"].chunk(0).equals(ranks)


def test_json_cannot_hold_two_columns_of_one_name(job):
    pq.write_table(table_with(v=[1]).append_column("v", pa.array([2])), "in.parquet")
    code, _, err = job("in.parquet", "out.jsonl")
    assert (code, "cannot hold the column 'v'" in err) == (2, True)
