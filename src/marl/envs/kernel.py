"""Compiling simulator functions with Numba, behind a disk cache that cannot go stale."""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def source_digest(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:16]


@cache
def cache_folder() -> Path:
    """A folder for this exact source, as Numba misses an edit to a callee in another file."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or home / "marl")
    return root / f"kernels-{source_digest(Path(__file__).parent)}"


def kernel(function: F) -> F:
    """Compile a function on its first call. Dividing by zero gives inf or NaN, as in NumPy."""
    # Numba picks the cache's place as it decorates, so other code keeps its own setting.
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
    try:
        return cast(F, numba.njit(cache=True, error_model="numpy", forceinline=True)(function))
    finally:
        numba.config.CACHE_DIR = usual
