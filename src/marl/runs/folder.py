"""A run's folder: its config, its record of where it ran, and its checkpoints."""

import difflib
import json
import os
import platform
import re
import shlex
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from marl.config.layers import Layer, overlay, parse_overrides
from marl.config.load import outside_class, to_yaml, validate
from marl.config.settings import Experiment
from marl.config.yaml_text import parse_yaml, read_text
from marl.errors import UserError, notice, suggest
from marl.runs.checkpoint import DamagedCheckpointError, Tree, read_checkpoint, write_checkpoint
from marl.runs.files import write_text

FORMAT = 1
LOGS = Path("logs")
PACKAGES = ("marl", "torch", "numpy", "numba", "gymnasium")
# What a start that was killed may leave behind, and a job script's own output.
LEFTOVERS = (".lock", ".*.partial", "*.out", "*.log")


@dataclass(frozen=True)
class Run:
    path: Path

    @classmethod
    def open(cls, path: str | Path) -> "Run":
        run = cls(Path(path).expanduser())
        if not run.exists:
            hint = suggest(path, nearby) if (nearby := run.neighbours()) else ""
            raise UserError(f"There is no run in {path}. {hint}".strip())
        try:
            written = int(json.loads(read_text(run.path / "run.json"))["format"])
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{run.path / 'run.json'} is damaged: {error}.") from error
        if written > FORMAT:
            raise UserError(f"{path} has format {written}, and this marl reads up to {FORMAT}.")
        return run

    @classmethod
    def in_logs(cls, experiment: Experiment) -> "Run":
        time = datetime.now().strftime("%Y%m%d-%H%M%S")
        return cls(LOGS / experiment.name / f"{time}-seed{experiment.seed}")

    @classmethod
    def latest_in_logs(cls, experiment: Experiment) -> "Run | None":
        folders = [record.parent for record in (LOGS / experiment.name).glob("*/run.json")]
        own = [x for x in folders if re.fullmatch(rf"[\d-]+seed{experiment.seed}(-\d+)?", x.name)]
        return cls(max(own)) if own else None

    def claim(self) -> "Run":
        """Create this folder or, if it is taken, the first free one of NAME-2, NAME-3..."""
        path, number = self.path, 1
        while True:
            try:
                path.mkdir(parents=True)
            except FileExistsError:
                path = self.path.with_name(f"{self.path.name}-{(number := number + 1)}")
            except OSError as error:
                raise UserError(f"Cannot write in {self}: {error.strerror}.") from error
            else:
                return Run(path)

    def command(self, verb: str, *arguments: str) -> str:
        """A command on this run, ready to paste."""
        trust = ["--trust"] if self.names_outside_code() else []
        return shlex.join(["marl", verb, str(self.path), *arguments, *trust])

    def __str__(self) -> str:
        """The path, quoted for a shell."""
        return shlex.quote(str(self.path))

    @property
    def exists(self) -> bool:
        return (self.path / "run.json").is_file()

    def neighbours(self) -> list[str]:
        """A few runs in or beside this folder, which a mistyped path may have meant."""
        records = [*self.path.glob("*/run.json"), *self.path.parent.glob("*/run.json")]
        folders = [str(record.parent) for record in records]
        return difflib.get_close_matches(str(self.path), folders, cutoff=0)

    def check_vacant(self) -> None:
        if self.exists:
            raise UserError(f"{self} holds a run. Add --resume to continue it, or change --out.")
        if self.path.is_file():
            raise UserError(f"{self} is a file. Choose another --out.")
        names = [path for path in self.path.glob("*") if not any(map(path.match, LEFTOVERS))]
        if names:
            raise UserError(f"{self} is not empty ({names[0].name}). Choose another --out.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the folder's only writer. The system frees the lock if the process dies."""
        lock = FileLock(self.path / ".lock", timeout=0)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout as error:
            raise UserError(f"Another process is training in {self}.") from error
        except OSError as error:
            raise UserError(f"Cannot write in {self}: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    def prepare(self, experiment: Experiment, device: str) -> None:
        """Write the config, and whatever else of the folder is not there yet."""
        if not self.exists:
            record = {
                "format": FORMAT,
                "started": datetime.now().astimezone().isoformat(timespec="seconds"),
                "packages": {name: version(name) for name in PACKAGES},
                "machine": {
                    "platform": platform.platform(),
                    "python": platform.python_version(),
                    "cores": os.cpu_count(),
                    "device": device,
                },
            }
            write_text(self.path / "run.json", json.dumps(record, indent=2) + "\n")
        write_text(self.config_path, to_yaml(experiment))
        for folder in ("checkpoints", "media"):
            (self.path / folder).mkdir(exist_ok=True)
        for pattern in (".tmp*", ".*.partial"):  # what a kill in mid-save leaves
            for leftover in self.path.glob(f"checkpoints/{pattern}"):
                leftover.unlink()

    @property
    def config_path(self) -> Path:
        return self.path / "config.yaml"

    def config_values(self) -> Layer:
        """The stored config as plain values. Reading them imports nothing."""
        values = parse_yaml(read_text(self.config_path), str(self.config_path))
        if not isinstance(values, dict):
            raise UserError(f"{self.config_path} is damaged: it holds no settings.")
        return values

    def names_outside_code(self) -> str | None:
        """Code from outside marl that training or scoring this run would import."""
        values = self.config_values()
        return outside_class(values) or validate(values).env.outside_code()

    def experiment(self, overrides: Iterable[str] = (), trust: bool = False) -> Experiment:
        if not trust and (name := self.names_outside_code()):
            raise UserError(f"The run in {self} would import '{name}'. If it is safe, add --trust.")
        return validate(overlay(self.config_values(), parse_overrides(overrides)))

    def checkpoint_path(self, which: str | int) -> Path:
        """`which` is "last", "best" or a snapshot's step."""
        name = which if isinstance(which, str) else f"step-{which}"
        return self.path / "checkpoints" / f"{name}.safetensors"

    def has(self, which: str | int) -> bool:
        return self.checkpoint_path(which).is_file()

    def snapshots(self) -> list[int]:
        paths = self.path.glob("checkpoints/step-*.safetensors")
        steps = (path.stem.removeprefix("step-") for path in paths)
        return sorted(int(step) for step in steps if step.isdecimal())

    def checkpoints(self) -> list[str | int]:
        return [*filter(self.has, ("best", "last")), *self.snapshots()]

    def find(self, which: str | int | None) -> str | int:
        """The checkpoint that `--from` means. None is `best`, or `last` until there is a best."""
        held = self.checkpoints()
        if not held:
            raise UserError(f"The run in {self} has no checkpoint.")
        if which is None:
            if held[0] != "best":
                notice(f"The run in {self} has no best checkpoint yet, so this is `{held[0]}`.")
            return held[0]
        wanted: str | int = str(which).lower()
        with suppress(ValueError):
            wanted = int(number) if (number := float(which)).is_integer() else wanted
        if wanted not in held:
            choices = ", ".join(map(str, held))
            raise UserError(f"The run in {self} has no checkpoint '{which}'. It has: {choices}.")
        return wanted

    def read(self, which: str | int, parts: Collection[str] | None = None) -> Tree:
        try:
            return read_checkpoint(self.checkpoint_path(which), parts)
        except DamagedCheckpointError as error:
            sound = self._sound_steps()
            if not sound:
                raise
            newest = max(sound, key=lambda name: (sound[name], name == "last"))
            advice = f"Use --from {newest}, as in: {self.command('resume', '--from', str(newest))}"
            raise DamagedCheckpointError(f"{error}\n{advice}") from error

    def _sound_steps(self) -> dict[str | int, int]:
        steps = {}
        for which in self.checkpoints():
            with suppress(DamagedCheckpointError):
                steps[which] = read_checkpoint(self.checkpoint_path(which))["step"]
        return steps

    def write(self, which: str | int, tree: Tree) -> None:
        write_checkpoint(self.checkpoint_path(which), tree)

    def prune(self, keep: int) -> None:
        for step in self.snapshots()[: -keep or None]:
            self.checkpoint_path(step).unlink()
