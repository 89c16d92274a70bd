"""Copying a run's folder between machines as it changes, so that the copy can always resume."""

from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from marl.core.files import replacing, writing
from marl.runs.folder import Run

Changes: TypeAlias = dict[str, bytes | None]  # by relative path; None: it was deleted

# A resume needs every other file to be at least as new as this one.
LAST = Run(Path()).checkpoint_path("last").as_posix()


class Mirror:
    """One end of the copy."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.shared: dict[str, tuple[int, ...]] = {}  # the stamps of files that both ends have

    def changes(self) -> Changes:
        """What the other end lacks."""
        changes: Changes = {}
        self._read(LAST, changes)
        paths = (path for path in self.folder.rglob("[!.]*") if path.is_file())
        names = {path.relative_to(self.folder).as_posix() for path in paths}
        for name in (names | set(self.shared)) - {LAST}:
            self._read(name, changes)
        return changes

    def apply(self, changes: Changes) -> None:
        # run.json marks the folder as a run's, so it is first. Nothing is deleted until the end.
        for name in sorted(changes, key=lambda x: (changes[x] is None, x == LAST, x != "run.json")):
            path, content = self.folder / name, changes[name]
            if content is None:
                with writing(path):
                    path.unlink(missing_ok=True)
                self.shared.pop(name, None)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path) as partial:
                    partial.write_bytes(content)
                self.shared[name] = _stamp(path)

    def _read(self, name: str, changes: Changes) -> None:
        path = self.folder / name
        with suppress(FileNotFoundError):
            if (stamp := _stamp(path)) != self.shared.get(name):
                changes[name], self.shared[name] = path.read_bytes(), stamp
            return
        if self.shared.pop(name, None):
            changes[name] = None


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size
