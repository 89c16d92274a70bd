import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from pilots import script_file

ROOT = Path(__file__).parents[2]


def test_it_is_the_same_release_with_the_same_floors():
    full, light = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT, ROOT / "onboard")
    )
    for key in ("name", "version", "requires-python", "scripts"):
        assert light[key] == full[key]
    offered = full["dependencies"] + full["optional-dependencies"]["export"]
    assert set(light["dependencies"]) <= set(offered)


@pytest.mark.slow
def test_a_fresh_environment_flies_without_the_trainers_packages(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)

    def run(program, *arguments, **options):
        command = [tmp_path / "venv/bin" / program, *arguments]
        return subprocess.check_output(command, env=environment, text=True, **options)

    run("pip", "install", "--no-compile", "-c", ROOT / "constraints.txt", ROOT / "onboard")
    installed = {x["name"].lower() for x in json.loads(run("pip", "list", "--format=json"))}
    assert not installed & {"torch", "pandas", "matplotlib", "gymnasium", "scipy"}
    line = {"time": 0, "lat": 41.38, "lon": 2.19, "course": 270, "range": [415.2, None, None]}
    policy = script_file(tmp_path, "sea-fleet", "planner")
    answer = run("marl", "pilot", policy, "--state", tmp_path / "state", input=json.dumps(line))
    assert [target is None for target in json.loads(answer)["targets"]] == [False, True, True]
