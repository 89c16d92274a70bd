"""Compiling functions with Numba, behind a disk cache that cannot go stale or stop a run."""

import ast
import hashlib
import importlib
import os
import re
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.errors import NumbaError
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from marl.core.errors import LIBRARIES

F = TypeVar("F", bound=Callable[..., Any])
PACKAGE = Path(__file__).parents[1]
KEPT_DAYS = 14  # since a cache was last used
# Inlining spares the calls between kernels, which would cost as much as their arithmetic.
OPTIONS = {"nopython": True, "error_model": "numpy", "forceinline": True}


def kernel(function: F) -> F:
    """Compile a function on its first call. Dividing by zero gives inf or NaN, as in NumPy."""
    if numba.config.DISABLE_JIT:
        return function
    return cached(_Kernel(function, targetoptions=dict(OPTIONS)))


def cached(compiled: F, under: Any = None, version: object = None) -> F:
    """Keep on disk what a Numba function compiles to, if there is anywhere to keep it.

    A wrapper is kept `under` the Python function that it wraps, and by its `version`.
    """
    dispatcher = cast(Any, compiled)
    function = under or getattr(compiled, "py_func", None)
    source = function and Path(function.__code__.co_filename)
    if source and source.is_file() and (folder := cache_folder(source)):
        # Numba picks the cache's place as it makes one, so other code keeps its own setting.
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            dispatcher._cache = _ForgivingCache(function)
            dispatcher._cache.version = version
        finally:
            numba.config.CACHE_DIR = usual
    return compiled


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """To other kernels it stands for a twin, which is quicker to compile."""

    @cached_property
    def _numba_type_(self) -> Any:
        unwrapped = OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        self.twin = _Callee(self.py_func, targetoptions=unwrapped)  # its type holds it only weakly
        return self.twin._numba_type_


class _Callee(CPUDispatcher):  # type: ignore[misc]
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Numba would compile it anew for each constant that it is given. Few need that."""
        with suppress(NumbaError):
            return super().get_call_template([*map(numba.types.unliteral, arguments)], keywords)
        return super().get_call_template(arguments, keywords)


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A damaged entry is compiled again, and one that does not fit on the disk is not kept."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), self.version

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba would first load all that it needs to compile. Compiled code needs only these.
            importlib.import_module("numba.cpython.hashing")
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


@cache
def cache_folder(source: Path) -> Path | None:
    """A folder for one file's kernels, or None if it cannot be written.

    Numba misses an edit to a callee in another file, so the name covers all that the file imports.
    """
    files, pending = set(), [source]
    while pending:
        if (file := pending.pop()) not in files:
            files.add(file)
            pending += _imported_by(file)
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()
    try:
        folder = _cache_root() / f"kernels-{digest[:16]}"
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder)
    except (OSError, RuntimeError):  # the latter if there is no home folder
        return None
    return folder if os.access(folder, os.W_OK) else None


@cache
def _imported_by(file: Path) -> list[Path]:
    """The files that a file imports from: this package's, and a user's own."""
    files = [] if file.is_relative_to(PACKAGE) else _own_modules(file)
    for module, names in re.findall(
        rb"^from marl(\S*) import (\([^)]*|.*)", file.read_bytes(), re.M
    ):
        path = PACKAGE.joinpath(*module.decode().split("."))
        inside = [path / f"{name.decode()}.py" for name in re.findall(rb"\w+", names)]
        files += [path.with_suffix(".py"), path / "__init__.py", *inside]
    return [file for file in files if file.is_file()]


def _own_modules(file: Path) -> list[Path]:
    """Those that a user's file imports, which by now are loaded. Installed libraries are not."""
    files = []
    for node in ast.walk(ast.parse(file.read_bytes())):
        names = (
            [x.name for x in node.names] if isinstance(node, ast.Import | ast.ImportFrom) else []
        )
        if isinstance(node, ast.ImportFrom):
            names = [".".join(filter(None, [node.module, name])) for name in ("", *names)]
            if node.level:
                paths = [file.parents[node.level - 1].joinpath(*x.split(".")) for x in names]
                files += [x for path in paths for x in (Path(f"{path}.py"), path / "__init__.py")]
                continue
        loaded = [getattr(sys.modules.get(name), "__file__", None) or "" for name in names]
        files += [Path(x) for x in loaded if x.endswith(".py") and not x.startswith(LIBRARIES)]
    return files


@cache
def _cache_root() -> Path:
    """Where the caches are. Those that have long gone unused are removed."""
    root = Path(
        os.environ.get("NUMBA_CACHE_DIR")
        or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "marl")
    )
    for folder in root.glob("kernels-" + "[0-9a-f]" * 16):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > KEPT_DAYS * 86_400:
                shutil.rmtree(folder)
    return root
