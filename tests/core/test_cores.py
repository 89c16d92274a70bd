import os
from types import SimpleNamespace

import psutil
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


@pytest.mark.parametrize(
    ("own", "idle", "quota", "used", "free"),
    [
        (1.0, [0.0, 1.0, 1.0, 0.9], "max", 0, 4),
        (1.0, [0.0, 0.0, 0.0, 0.0], "max", 0, 1),
        (1.5, [0.0, 0.0, 0.0, 0.0], "max", 0, 1),  # its second thread shares a core
        (2.9, [0.0, 0.0, 0.0, 0.0], "max", 0, 3),
        (0.2, [0.0, 0.0, 0.0, 0.0], "max", 0, 1),
        (1.0, [0.0, 1.0, 1.0, 1.0], "300000", 1.0, 3),
        (1.0, [0.0, 1.0, 1.0, 1.0], "300000", 2.0, 2),  # another process draws on the quota
        (1.0, [0.0, 1.0, 1.0, 1.0], "150000", 1.0, 1),
    ],
)
def test_free_cores_are_those_that_others_leave(
    own, idle, quota, used, free, tmp_path, monkeypatch
):
    times = []

    def after(seconds):
        clocks = SimpleNamespace(monotonic=lambda: seconds, process_time=lambda: own * seconds)
        times[:] = [SimpleNamespace(idle=x * seconds) for x in (*idle, 1.0)]  # one is not allowed
        monkeypatch.setattr(cores, "time", clocks)
        (tmp_path / "cpu.stat").write_text(f"usage_usec {round(used * seconds * 1e6)}\n")

    (tmp_path / "memberships").write_text("0::/")
    (tmp_path / "cpu.max").write_text(f"{quota} 100000\n")
    monkeypatch.setattr(cores, "MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(cores, "CGROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(4)), raising=False)
    monkeypatch.setattr(psutil, "cpu_count", lambda logical: 5)
    monkeypatch.setattr(psutil, "cpu_times", lambda percpu: times)
    after(10)
    watch = cores.FreeCores()
    after(12)
    assert watch.count() == free
