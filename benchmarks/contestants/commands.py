"""Whole commands, each in a new process."""

import subprocess
import tempfile

from benchmarks.peers import python_of
from benchmarks.timing import Trial, duration


def python(words: list[str], status: int, peer: str | None, warm: bool) -> Trial:
    """Seconds until it exits, in an empty folder that takes whatever it writes."""
    command = [str(python_of(peer or "ours")), "-P", *words]

    def work() -> None:
        with tempfile.TemporaryDirectory() as folder:
            result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if result.returncode != status:
            raise RuntimeError(f"{result.stderr}\nIt exited with {result.returncode}.")

    return duration(work, warm=warm)
