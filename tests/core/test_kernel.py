import errno
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import marl
from marl.core import kernel as kernels

CALLER = """
from marl.envs.callee import speed
from marl.core.kernel import kernel

@kernel
def twice():
    return 2 * speed()
"""
CALLEE = "from marl.core.kernel import kernel\n@kernel\ndef speed():\n    return {}\n"


def twice(tmp_path, speed, cache):
    """What a new process computes, in a copy of the package whose callee returns `speed`."""
    package = tmp_path / "marl"
    if not package.exists():
        caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(marl.__file__).parent, package, ignore=caches)
        (package / "envs/caller.py").write_text(CALLER)
    (package / "envs/callee.py").write_text(CALLEE.format(speed))
    code = "from marl.envs.caller import twice; print(twice())"
    variables = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    return int(subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, env=variables))


def test_an_edit_to_a_callee_in_another_file_is_not_hidden_by_the_cache(tmp_path):
    assert twice(tmp_path, 1, tmp_path / "cache") == 2
    assert list((tmp_path / "cache").rglob("caller.twice*"))
    assert twice(tmp_path, 5, tmp_path / "cache") == 10


@pytest.mark.parametrize(
    "line", ["from mine.sizes import", "from .sizes import", "from mine import"]
)
def test_nor_is_an_edit_to_another_of_a_users_own_files(line, tmp_path):
    (package := tmp_path / "mine").mkdir()
    (package / "__init__.py").write_text("from .sizes import SIZE")
    (package / "task.py").write_text(
        f"from marl.core.kernel import kernel\n{line} SIZE\n@kernel\ndef size(): return SIZE"
    )
    command = [sys.executable, "-Bc", "from mine.task import size; print(size())"]
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for size in (1, 2):
        (package / "sizes.py").write_text(f"SIZE = {size}")
        assert int(subprocess.check_output(command, cwd=tmp_path, env=variables)) == size


def test_a_cached_kernel_runs_in_a_process_that_has_compiled_nothing(tmp_path):
    (tmp_path / "task.py").write_text(
        "import numpy as np\nfrom marl.core.kernel import kernel\n@kernel\ndef work():\n"
        "    sizes = {'a': 2.0 + np.random.random() // 1, 'b': len({1, 2, 2})}\n"
        "    return np.linalg.inv(sizes['a'] * np.eye(2)).sum() + sizes['b']"
    )
    code = "from task import work; print(work(), len(work.stats.cache_hits))"
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for hits in (0, 1):
        said = subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, env=variables)
        assert said.decode().split() == ["3.0", str(hits)]


def test_nothing_is_cached_if_the_cache_cannot_be_written(tmp_path):
    assert twice(tmp_path, 1, Path(os.devnull) / "cache") == 2
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.parametrize("kind", ["nbi", "nbc"])
@pytest.mark.parametrize("content", [b"", b"\0" * 64, b"\x80\x04garbage"])
def test_a_damaged_cache_is_replaced(tmp_path, monkeypatch, kind, content):
    monkeypatch.setattr(kernels, "cache_folder", lambda source: tmp_path)
    assert kernels.kernel(seven)() == 7
    (entry,) = tmp_path.rglob(f"*.{kind}")
    entry.write_bytes(content)
    assert kernels.kernel(seven)() == 7
    again = kernels.kernel(seven)
    assert again() == 7
    assert again.stats.cache_hits


def test_a_full_disk_or_no_home_folder_stops_nothing(tmp_path, monkeypatch):
    def fail(error):
        def call(*arguments):
            raise error

        return call

    with monkeypatch.context() as full:
        full.setattr(kernels, "cache_folder", lambda source: tmp_path)
        full.setattr(os, "replace", fail(OSError(errno.ENOSPC, "No space left on device")))
        assert kernels.kernel(seven)() == 7
    assert not list(tmp_path.rglob("*.nbi"))
    monkeypatch.setattr(kernels, "_cache_root", kernels._cache_root.__wrapped__)
    for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(Path, "home", fail(RuntimeError("Could not determine home directory.")))
    assert kernels.cache_folder.__wrapped__(Path(__file__)) is None


def test_only_our_caches_that_have_long_gone_unused_are_removed(tmp_path, monkeypatch):
    ages = {"kernels-" + "a" * 16: 15, "kernels-" + "b" * 16: 13, "kernels-of-mine": 400}
    for name, days in ages.items():
        (tmp_path / name / "inner").mkdir(parents=True)
        os.utime(tmp_path / name, (time.time() - days * 86_400,) * 2)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    kernels._cache_root.__wrapped__()
    assert sorted(path.name for path in tmp_path.iterdir()) == list(ages)[1:]


def test_a_callee_may_need_a_constant_call_itself_and_be_called_from_python_too():
    assert combined(5) == 1.5 + 120
    assert factorial(4) == 24


@kernels.kernel
def pick(pair, index):
    return pair[index]  # its type depends on the index


@kernels.kernel
def factorial(number):
    return 1 if number < 2 else number * factorial(number - 1)


@kernels.kernel
def combined(number):
    pair = 1.5, (number,)
    return pick(pair, 0) + factorial(pick(pair, 1)[0])


def seven():
    return 7
