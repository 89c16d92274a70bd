"""Installing the peers, each in an environment of its own that every checkout shares."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from benchmarks.worker import BenchmarkError

FOLDER = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "marl" / "peers"
TORCH = "torch==2.13.0"  # as in constraints.txt
MPE2 = ("mpe2==1.2.0", "pettingzoo==1.28.0")
BOX2D = "box2d==2.3.10"


class Peer(NamedTuple):
    packages: tuple[str, ...]
    bare: tuple[str, ...] = ()  # installed without their dependencies


PEERS = {
    # BenchMARL also asks for Hydra and two video libraries, which training does not need.
    "benchmarl": Peer(
        (TORCH, "torchrl==0.11.1", "tensordict==0.11.0", "vmas==1.5.2", "pyyaml", "tqdm", *MPE2),
        bare=("benchmarl==1.5.2",),
    ),
    # AgileRL imports the last two whatever it trains, though it lists them as extras.
    "agilerl": Peer(
        (TORCH, "agilerl==2.58.0", "mpe2==1.2.0", "peft==0.21.0", "transformers==5.14.1")
    ),
    "jaxmarl": Peer(("jaxmarl==0.2.0", "jax==0.10.2")),
    "rltools": Peer(
        ("rltools==2.2.1", "mkl==2026.2.2", "mkl-include==2026.2.2", "gymnasium==1.4.0")
    ),
    "mpe2": Peer(MPE2),
    # SBX is built on Stable-Baselines3, so this holds both.
    "sbx": Peer(
        (
            *(TORCH, "stable-baselines3==2.9.2", "sbx-rl==0.28.0", "jax==0.10.2", "flax==0.12.8"),
            *("optax==0.2.9", "tfp-nightly==0.26.0.dev20261216"),
            *("gymnasium==1.4.0", BOX2D, "pygame-ce==2.5.9"),
        )
    ),
    "box2d": Peer((BOX2D,)),  # lent to marl for LunarLander, as nothing else here needs it
}


def python_of(contestant: str) -> Path:
    return FOLDER / contestant / "bin" / "python" if contestant in PEERS else Path(sys.executable)


def packages_of(name: str) -> str:
    return sysconfig.get_path("platlib", "venv", {"platbase": str(FOLDER / name)})


def install(name: str) -> None:
    """It does nothing if the same versions are there already."""
    peer, stamp = PEERS[name], FOLDER / name / "installed.txt"
    wanted = "\n".join([*peer.packages, *peer.bare])
    FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(FOLDER / f"{name}.lock"):
        if stamp.exists() and stamp.read_text() == wanted and python_of(name).exists():
            return
        print(f"Installing {name} in {FOLDER / name}, once.", file=sys.stderr)
        pip = [str(python_of(name)), "-m", "pip", "install", "-q", "--disable-pip-version-check"]
        commands = [[sys.executable, "-m", "venv", str(FOLDER / name)], [*pip, *peer.packages]]
        commands += [[*pip, "--no-deps", package] for package in peer.bare]
        for command in commands:
            if subprocess.run(command, stdout=sys.stderr).returncode:
                raise BenchmarkError(f"Could not install {name}.")
        stamp.write_text(wanted)
