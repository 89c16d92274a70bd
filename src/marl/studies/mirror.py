"""Copying a run's folder between machines as it changes, so that the copy can always resume."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from marl.core.files import replacing, writing
from marl.core.slices import SLICE_BYTES, row_slices
from marl.runs.folder import Run

# By relative path: a file's content, its size if it is to go in pieces, or None if it was deleted.
Changes: TypeAlias = dict[str, bytes | int | None]

# A resume needs every other file to be at least as new as this one.
LAST = Run(Path()).checkpoint_path("last").as_posix()


def pieces(changes: Changes) -> Iterator[tuple[str, slice]]:
    """Replay may fit in neither machine's memory."""
    for name, size in changes.items():
        if isinstance(size, int):
            yield from ((name, part) for part in row_slices(size, 1))


class Mirror:
    """One end of the copy. Take `changes`, `send` and `receive` its `pieces`, then `apply`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.shared: dict[str, tuple[int, ...]] = {}  # the stamps of files that both ends have
        self._sending: dict[str, BinaryIO] = {}  # open, so that a new save changes no piece

    def changes(self) -> Changes:
        """What the other end lacks."""
        self.close()
        changes: Changes = {}
        self._read(LAST, changes)
        paths = (path for path in self.folder.rglob("[!.]*") if path.is_file())
        names = {path.relative_to(self.folder).as_posix() for path in paths}
        for name in (names | set(self.shared)) - {LAST}:
            self._read(name, changes)
        return changes

    def send(self, name: str, part: slice) -> bytes:
        self._sending[name].seek(part.start)
        return self._sending[name].read(part.stop - part.start)

    def receive(self, name: str, part: slice, content: bytes) -> None:
        with writing(self.folder / name):
            self.folder.mkdir(parents=True, exist_ok=True)
            with self._arriving(name).open("ab" if part.start else "wb") as file:
                file.write(content)

    def close(self) -> None:
        while self._sending:
            self._sending.popitem()[1].close()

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
                    if isinstance(content, int):
                        self._arriving(name).replace(partial)
                    else:
                        partial.write_bytes(content)
                self.shared[name] = _stamp(path)

    def _arriving(self, name: str) -> Path:
        return self.folder / f".arriving-{name.replace('/', '-')}.partial"

    def _read(self, name: str, changes: Changes) -> None:
        path = self.folder / name
        with suppress(FileNotFoundError):
            if (stamp := _stamp(path)) != self.shared.get(name):
                if stamp[-1] > SLICE_BYTES:
                    file = self._sending[name] = path.open("rb")
                    changes[name] = file.seek(0, os.SEEK_END)
                else:
                    changes[name] = path.read_bytes()
                self.shared[name] = stamp
            return
        if self.shared.pop(name, None):
            changes[name] = None


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size
