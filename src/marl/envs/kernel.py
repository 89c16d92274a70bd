"""Compiling simulator functions with Numba, behind a disk cache that cannot go stale."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def source_digest(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:16]


@cache
def cache_folder() -> Path | None:
    """A folder for this exact source, as Numba misses an edit to a callee in another file.

    None if it cannot be written: Numba would then cache beside the source, and could go stale.
    """
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or home / "marl")
    folder = root / f"kernels-{source_digest(Path(__file__).parent)}"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None


def kernel(function: F) -> F:
    """Compile a function on its first call. Dividing by zero gives inf or NaN, as in NumPy."""
    folder = cache_folder()
    # Numba picks the cache's place as it decorates, so other code keeps its own setting.
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        # Inlining spares the calls between kernels, which would cost as much as their arithmetic.
        jit = numba.njit(cache=folder is not None, error_model="numpy", forceinline=True)
        return cast(F, jit(function))
    finally:
        numba.config.CACHE_DIR = usual
