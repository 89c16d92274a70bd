"""The built wheel is all that a user gets."""

import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_the_wheel_holds_every_file_and_trains_far_from_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet", "wheel", "--no-deps", "--wheel-dir", tmp_path]
    subprocess.run([*pip, ROOT], check=True)
    (wheel,) = tmp_path.glob("marl-*.whl")
    with ZipFile(wheel) as archive:
        archive.extractall(site := tmp_path / "site")

    def listing(folder):
        paths = (x for x in folder.rglob("*") if x.is_file() and "__pycache__" not in x.parts)
        return {path.relative_to(folder) for path in paths}

    presets = {"presets" / path for path in listing(ROOT / "configs")}
    assert listing(site / "marl") == listing(ROOT / "src/marl") | presets

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}  # ahead of the checkout's own install
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=empty, env=environment, text=True)

    (empty := tmp_path / "empty é").mkdir()
    assert python("-c", "import marl; print(marl.__file__)").startswith(str(site))
    short = ["train.steps=12000", "eval.episodes=4"]
    assert python("-m", "marl", "train", "tracking", *short).startswith("Finished at step 12,")
    assert list(empty.glob("logs/tracking/*/checkpoints/best.safetensors"))
    assert listing(site / "marl") == listing(ROOT / "src/marl") | presets
    assert not list(site.rglob("*.nbi")), "kernels were cached among the installed files"
