"""`scripts/run` in a mock checkout, whose Pythons only say which environment they are."""

import shutil
import subprocess
from pathlib import Path

import pytest

RAIL = "env:\n  name: rail\n"
FILES = {
    "scripts/setup": "#!/bin/sh\n",
    ".venv/bin/python": "#!/bin/sh\necho core\n",
    ".venv-rail/bin/python": "#!/bin/sh\necho rail\n",
    "mine.yml": "extends: rail\n",
    "run/config.yaml": RAIL,
    "sweep/algorithm.priming=0,seed=1/config.yaml": RAIL,
    "other/config.yaml": "name: rail\nenv:\n  name: tracking\n",
}


@pytest.mark.parametrize(
    ("argument", "environment"),
    [
        *((x, "rail") for x in ("rail", "--env=rail-benchmark", "mine.yml", "run", "sweep")),
        *((x, "core") for x in ("tracking", "other")),
    ],
)
def test_whatever_names_rail_gets_its_environment(argument, environment, tmp_path):
    for name, text in FILES.items():
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
    script = shutil.copy(Path(__file__).parents[1] / "scripts/run", tmp_path / "scripts")
    chosen = subprocess.check_output([script, "eval", argument], cwd=tmp_path, text=True)
    assert chosen.strip() == environment
