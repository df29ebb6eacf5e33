"""The command against an S3 server on loopback, which these tests start."""

import json
import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from command import OPTIONS, run_process, signal_while_writing, write_keys, write_telemetry

pytestmark = pytest.mark.engines

EXAMPLE = Path(__file__).parents[2] / "examples" / "s3_job.py"


@pytest.fixture(scope="module")
def s3():
    """A client, and an environment in which no process can find another endpoint or account."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("AWS_") or name.lower().endswith("_proxy"):
                patch.delenv(name)
        for name, value in {
            "ACCESS_KEY_ID": "testing",
            "SECRET_ACCESS_KEY": "testing",
            "REGION": "us-east-1",
            "DEFAULT_REGION": "us-east-1",
            "EC2_METADATA_DISABLED": "true",
            "CONFIG_FILE": os.devnull,
            "SHARED_CREDENTIALS_FILE": os.devnull,
        }.items():
            patch.setenv(f"AWS_{name}", value)
        moto = pytest.importorskip("moto.server")
        server = moto.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        patch.setenv("AWS_ENDPOINT_URL", endpoint)
        client = pytest.importorskip("boto3").client("s3", endpoint_url=endpoint)
        yield client
        client.close()
        server.stop()


@pytest.fixture
def bucket(s3, tmp_path):
    name = uuid.uuid4().hex
    s3.create_bucket(Bucket=name)
    files = {"keys.csv": write_keys(tmp_path / "keys.csv"), "in/_SUCCESS": Path(os.devnull)}
    files["in/a.csv"] = files["in/day=2/b.csv"] = write_telemetry(tmp_path / "in.csv")
    for key, path in files.items():
        s3.put_object(Bucket=name, Key=key, Body=path.read_bytes())
    return name


def objects(s3, bucket, prefix):
    listing = s3.list_objects_v2(Bucket=bucket, Prefix=prefix).get("Contents", [])
    keys = [item["Key"] for item in listing]
    return {key: s3.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}


def decrypt(bucket, source, target, *words, before=""):
    source, target, keys = (f"s3://{bucket}/{name}" for name in (source, target, "keys.csv"))
    return run_process("decrypt", source, target, "--keys", keys, *OPTIONS, *words, before=before)


def test_the_example(s3, bucket):
    command = [sys.executable, EXAMPLE, f"s3://{bucket}/job"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, "{'ok': 10000}\n"), done.stderr
    assert list(objects(s3, bucket, "job/plain")) == ["job/plain/telemetry.parquet"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_upload_is_never_published(s3, bucket, number):
    outcome = decrypt(bucket, "in", "out", before=signal_while_writing(number, 2))
    assert outcome.code == (130 if number == signal.SIGINT else -number)
    assert list(objects(s3, bucket, "out")) == ["out/a.csv"]
    assert json.loads(decrypt(bucket, "in", "out", "--resume", "--json").out)["files"] == 1
    assert [data.count(b",ok\n") for data in objects(s3, bucket, "out").values()] == [6, 6]


@pytest.mark.parametrize("target", ["old.parquet", "old.csv.gz"])
def test_a_failed_run_leaves_the_old_object(s3, bucket, target):
    s3.put_object(Bucket=bucket, Key=target, Body=b"old")
    failing = "import ltbulk.tables; ltbulk.tables.Decryptor.__call__ = lambda *_: 1 / 0"
    code, _, err = decrypt(bucket, "in/a.csv", target, "--overwrite", before=failing)
    assert (code, err) == (2, "ltbulk: error: ZeroDivisionError: division by zero\n")
    assert objects(s3, bucket, "old") == {target: b"old"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("in/a.csv in/day=2/b.csv", "already exists"),
        ("in/a.csv keys.csv --overwrite", "is the key file"),
        ("in in/out", "lies in the input folder"),
    ],
)
def test_refusals(s3, bucket, words, cause):
    before = objects(s3, bucket, "")
    code, _, err = decrypt(bucket, *words.split())
    assert (code, objects(s3, bucket, "")) == (2, before)
    assert cause in err
