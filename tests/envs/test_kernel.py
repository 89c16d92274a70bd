import os
import shutil
import subprocess
import sys
from pathlib import Path

import marl

CALLER = """
from marl.envs.callee import speed
from marl.envs.kernel import kernel

@kernel
def twice():
    return 2 * speed()
"""
CALLEE = "from marl.envs.kernel import kernel\n@kernel\ndef speed():\n    return {}\n"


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


def test_nothing_is_cached_if_the_cache_cannot_be_written(tmp_path):
    assert twice(tmp_path, 1, Path(os.devnull) / "cache") == 2
    assert not list(tmp_path.rglob("*.nbi"))
