"""The default number of threads follows affinity and a container's quota."""

import os

import pytest

from ltbulk._base.cpus import usable_cpus

V1 = "5:memory:/other\n4:cpu,cpuacct:/pod/job\n"
V2 = "0::/pod/job\n"


def v1(folder, quota):
    return {f"cpu/{folder}cpu.cfs_quota_us": quota, f"cpu/{folder}cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        (V2, {"pod/job/cpu.max": "300000 100000\n"}, 3),
        (V2, {"pod/job/cpu.max": "210000 100000\n"}, 3),
        (V2, {"pod/job/cpu.max": "1000 100000\n"}, 1),
        (V2, {"pod/job/cpu.max": "6400000 100000\n"}, 8),
        (V2, {"pod/job/cpu.max": "max 100000\n"}, 8),
        (V2, {"pod/job/cpu.max": "100000 0\n"}, 8),
        (V2, {"pod/job/cpu.max": "500000 100000\n", "pod/cpu.max": "200000 100000\n"}, 2),
        (V2, {"cpu.max": "400000 100000\n"}, 4),
        (V2, {"pod/other/cpu.max": "100000 100000\n"}, 8),
        (V1, v1("pod/job/", "300000\n"), 3),
        (V1, v1("pod/job/", "-1\n"), 8),
        (V1, v1("", "200000\n"), 2),
        (V1, v1("other/", "200000\n"), 8),
        ("4:cpuset:/pod/job\n", v1("pod/job/", "300000\n"), 8),
        (None, {"cpu.max": "100000 100000\n"}, 8),
    ],
)
def test_the_tightest_quota_rounded_up(container, membership, files, expected):
    container(files, membership)
    assert usable_cpus() == expected


@pytest.mark.parametrize(("count", "expected"), [(5, 5), (None, 1)])
def test_a_system_without_affinity(container, monkeypatch, count, expected):
    container({})
    monkeypatch.delattr(os, "sched_getaffinity")
    monkeypatch.setattr(os, "cpu_count", lambda: count)
    assert usable_cpus() == expected
