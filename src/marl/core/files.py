"""Writing a file so that a crash at any moment leaves the old one or the new one, whole."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from marl.core.errors import RunError, UserError
from marl.core.paths import typed_path


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file in a failure, which the system does not do for a full disk."""
    try:
        yield
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to. Afterwards it is synced, and takes the place of `path`."""
    partial = path.with_name(f".{path.name}.partial")
    with writing(path):
        try:
            yield partial
            _sync(partial, os.O_RDWR)
            partial.replace(path)
            if os.name == "posix":  # Windows cannot open a folder
                _sync(path.parent, os.O_RDONLY)
        finally:
            if partial.exists():
                partial.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def append_bytes(path: Path, content: bytes) -> None:
    with writing(path), path.open("ab") as file:
        file.write(content)


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def quoted(path: Path) -> str:
    """For a message, from which it may be pasted into a shell."""
    return shlex.quote(str(path))


def new_file(name: str | Path, flag: str, *suffixes: str) -> Path:
    """Check a path for a command's output, before the work is done. Nothing is overwritten."""
    path = typed_path(name)
    if path.suffix.lower() not in suffixes:
        raise UserError(f"{flag}: '{name}' should end in {' or '.join(suffixes)}.")
    if path.exists():
        raise UserError(f"{flag}: {path} exists. Delete it, or choose another name.")
    if not path.parent.is_dir():
        raise UserError(f"{flag}: there is no folder {path.parent}.")
    return path


def unused(path: Path) -> Path:
    """The first of `name.ext`, `name-2.ext`, `name-3.ext`... that is not taken."""
    paths = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(path for path in paths if not path.exists())
