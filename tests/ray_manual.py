"""A program that starts Ray as the manual does, and then an open cluster, and tries to join each.

test_cluster.py runs it in namespaces, with which Ray's processes end. Its argument is a config.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import psutil
from manual_text import blocks
from ray_cluster import keep_ray_quiet, keep_to_loopback
from sweeps import finish, start

RAY = f'ray() {{ {shlex.quote(sys.executable)} -m ray.scripts.scripts "$@"; }}'
ADDRESS, OPEN_ADDRESS = "127.0.0.1:6379", "127.0.0.1:6380"
WIDE = ["env.worlds=4096", "env.agents=10", "replay.capacity=5e4", "train.warmup=1e9", "seed=1"]
WIDE += ["eval.every=1e9", "checkpoint.every=1e9", "log.every=1e9"]
LENGTHS = ["train.steps=5e4", "train.steps=6e4"]


def shell(commands):
    """Into a file, as Ray's daemons would hold a pipe open."""
    with Path("shell.log").open("a") as log:
        done = subprocess.run(["bash", "-ec", f"{RAY}\n{commands}"], stdout=log, stderr=log)
    assert done.returncode == 0, Path("shell.log").read_text()


def refused(address):
    output = finish(start("sweep", sys.argv[1], "--out", "refused", "--ray", address), 2)
    assert "wants a token that this machine lacks, or is open" in output, output
    return output


def main():
    keep_to_loopback()
    # Only the head's: `ray start` adds no node to a cluster that is kept to loopback.
    shell(next(x for x in blocks("studies.md", "sh") if "--head" in x))
    path = Path.home() / ".ray" / "auth_token"
    token = path.read_text().strip()
    assert path.stat().st_mode & 0o077 == 0
    sweep, seen = ["sweep", sys.argv[1], *WIDE, "--out"], []
    for steps in LENGTHS:
        seen.append(finish(start(*sweep, "private", steps, "--ray", "auto")))
        finish(start(*sweep, "here", steps))

    path.write_text(token[::-1])
    seen.append(refused(ADDRESS))
    path.rename(aside := path.with_name("aside"))
    seen.append(refused(ADDRESS))
    aside.rename(path)

    logs = [*Path(os.environ["TMPDIR"]).rglob("*"), *Path("private").rglob("*"), Path("shell.log")]
    seen += [log.read_text(errors="replace") for log in logs if log.is_file()]
    seen += [" ".join(x.info["cmdline"] or ()) for x in psutil.process_iter(["cmdline"])]
    assert not any(token in text for text in seen)
    assert any("Usage reporting is disabled" in text for text in seen)

    keep_ray_quiet()
    shell("RAY_AUTH_MODE=disabled ray start --head --port 6380 --include-dashboard=false")
    refused(OPEN_ADDRESS)


if __name__ == "__main__":
    main()
