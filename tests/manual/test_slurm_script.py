"""The job script for Slurm, with stand-ins for the trainer and for `scontrol`."""

import os
import signal
import subprocess

import pytest
from manual_text import EXAMPLES
from sweeps import wait_until

STAND_INS = {
    "marl": "trap 'sleep 0.2; echo saved >>events; exit 143' TERM\n"
    "sleep 0.1; touch started; for _ in $(seq 200); do sleep 0.05; done",
    "scontrol": 'echo "$@" >>events',
}


@pytest.mark.skipif(os.name != "posix", reason="Slurm is for Unix")
@pytest.mark.parametrize(
    ("name", "events"), [("USR1", "saved\nrequeue 7_2\n"), ("TERM", "saved\n")]
)
def test_the_job_ends_only_after_the_save(name, events, tmp_path):
    for program, text in STAND_INS.items():
        (tmp_path / program).write_text(f"#!/bin/bash\n{text}\n")
        (tmp_path / program).chmod(0o755)
    script = (EXAMPLES / "train.sbatch").read_text(encoding="utf-8")
    environment = {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "SLURM_ARRAY_JOB_ID": "7",
        "SLURM_ARRAY_TASK_ID": "2",
    }
    job = subprocess.Popen(["bash", "-c", script], cwd=tmp_path, env=environment)
    wait_until((tmp_path / "started").exists)
    job.send_signal(getattr(signal, f"SIG{name}"))
    job.wait(60)
    assert (tmp_path / "events").read_text() == events
