"""Decrypts a folder in S3, as a scheduled job would.

python examples/s3_job.py s3://BUCKET/PREFIX

It puts made-up keys and telemetry under the prefix first. Credentials, the region and any endpoint
come from the usual AWS_* variables.
"""

import json
import subprocess
import sys


def ltbulk(*words: str) -> str:
    command = [sys.executable, "-m", "ltbulk", *words]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def main(prefix: str) -> None:
    ltbulk("sample", f"{prefix}/raw", "--format=parquet")
    # With --resume, running the job again after a failure finishes what is left.
    summary = ltbulk(
        "decrypt",
        f"{prefix}/raw",
        f"{prefix}/plain",
        f"--keys={prefix}/raw/keys.parquet",
        "--cipher=gift-cofb",
        "--nonce=device_id,counter:u32be,0x00000000",
        "--fields=temperature:i16le,humidity:u16le",
        "--max-failures=0.1%",
        "--resume",
        "--json",
    )
    print(json.loads(summary)["by_status"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1].rstrip("/"))
