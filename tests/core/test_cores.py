import os

import pytest

from marl.core import cores


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("memberships", "files", "usable"),
    [
        (None, {}, 16),
        ("0::/", {"cpu.max": "max 100000\n"}, 16),
        ("0::/", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/", {"cpu.max": "20000 100000\n"}, 1),
        ("0::/", {"cpu.max": "6400000 100000\n"}, 16),
        ("0::/job/step", {"job/cpu.max": "125000 50000\n", "job/step/cpu.max": "max 100000\n"}, 3),
        ("0::/job", {"other/cpu.max": "100000 100000\n"}, 16),
        ("3:cpuset:/\n2:cpu,cpuacct:/job", version_1("cpu/job", 400000), 4),
        ("2:cpu,cpuacct:/docker/abc", version_1("cpu", 500000), 5),
        ("2:cpu:/", version_1("cpu", -1), 16),
    ],
)
def test_the_tightest_quota_limits_the_cores(memberships, files, usable, tmp_path, monkeypatch):
    for name, text in (files | ({"memberships": memberships} if memberships else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cores, "MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(cores, "CGROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)), raising=False)
    assert cores.usable_cores() == usable
