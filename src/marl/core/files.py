"""Writing a file so that a crash at any moment leaves the old one or the new one, whole."""

import errno
import os
import secrets
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from marl.core.errors import RunError, UserError
from marl.core.paths import typed_path

RENAME_TRIES = 20

_leases: dict[Path, bytes] = {}  # the markers that this process has made, and what they said


@contextmanager
def leasing(marker: Path) -> Iterator[None]:
    """Nothing is written in the marker's folder, or below it, once the marker has changed.

    A process that was suspended may wake up long after another has taken its lease over.
    """
    marker = marker.absolute()
    _leases[marker] = marker.read_bytes()
    try:
        yield
    finally:
        del _leases[marker]


def _check_leases(path: Path) -> None:
    for marker, own in list(_leases.items()):
        if path.absolute().is_relative_to(marker.parent):
            with suppress(FileNotFoundError):
                if marker.read_bytes() == own:
                    continue
            raise RunError(
                f"Another process took over {quoted(marker.parent)} while this one was suspended"
                " or cut off. This one has stopped, and writes nothing more there."
            )


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file in a failure, which the system does not do for a full disk."""
    try:
        _check_leases(path)
        try:
            yield
        except OSError:
            _check_leases(path)  # a successor clears away partial files
            raise
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to. Afterwards it is synced, and takes the place of `path`."""
    own = f".{secrets.token_hex(4)}" if _leases else ""  # a successor may be writing the same file
    partial = path.with_name(f".{path.name}{own}.partial")
    with writing(path):
        try:
            yield partial
            _sync(partial, os.O_RDWR)
            _check_leases(path)
            _rename(partial, path)
            with suppress(OSError):  # Windows, SMB and WSL cannot sync a folder
                _sync(path.parent, os.O_RDONLY)
        finally:
            if partial.exists():
                partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def append_bytes(path: Path, content: bytes) -> None:
    with writing(path), path.open("ab") as file:
        file.write(content)


def _rename(partial: Path, path: Path) -> None:
    for _ in range(RENAME_TRIES - 1):
        with suppress(PermissionError):  # on Windows, while any program is reading the file
            partial.replace(path)
            return
        time.sleep(0.05)
    partial.replace(path)


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP):  # it has no sync
            raise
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
