"""A checkpoint is one safetensors file: a tree of JSON values and arrays, with no code in it.

The tree is in the file's metadata. Each array in it is replaced by its key and its CRC-32.
"""

import json
import math
import weakref
import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from marl.core.errors import DamagedCheckpointError as DamagedCheckpointError
from marl.core.files import replacing

Tree: TypeAlias = dict[str, Any]
ARRAY = "$array"
CHUNK_BYTES = 1 << 24


def write_checkpoint(path: Path, tree: Tree) -> None:
    arrays: dict[str, np.ndarray[Any, Any]] = {}

    def set_aside(array: np.ndarray[Any, Any]) -> Tree:
        key = str(len(arrays))
        arrays[key] = np.asarray(array, order="C")
        return {ARRAY: key, "crc": _checksum(arrays[key])}

    text = json.dumps(tree, default=set_aside)
    with replacing(path) as partial:
        partial.touch()
        mode = partial.stat().st_mode  # safetensors would leave it readable by its owner alone
        try:
            save_file(arrays, partial, {"tree": text, "crc": str(zlib.crc32(text.encode()))})
        except SafetensorError as error:
            raise OSError(str(error)) from error
        with suppress(OSError):  # an SMB share has no modes
            partial.chmod(mode)


def read_checkpoint(
    path: Path, parts: Collection[str] | None = None, on_disk: tuple[str, ...] = ()
) -> Tree:
    """The whole tree, or only some of its top-level entries.

    `on_disk` is the path through the tree to an array that is checked, but comes as `StoredRows`.
    """
    try:
        with safe_open(path, "numpy") as file:

            def fetch(node: Any, place: tuple[str, ...]) -> Any:
                if not isinstance(node, dict):
                    return node
                if ARRAY not in node:
                    return {key: fetch(child, (*place, key)) for key, child in node.items()}
                key = node[ARRAY]
                array = StoredRows(path, key) if place == on_disk else file.get_tensor(key)
                if _checksum(array) != node["crc"]:
                    raise ValueError("an array fails its checksum")
                return array

            metadata = file.metadata() or {}
            if str(zlib.crc32(metadata["tree"].encode())) != metadata["crc"]:
                raise ValueError("its index fails its checksum")
            tree = json.loads(metadata["tree"])
            return {key: fetch(tree[key], (key,)) for key in tree if parts is None or key in parts}
    except (SafetensorError, KeyError, ValueError) as error:
        raise DamagedCheckpointError(f"{path} is damaged: {error}.") from error


class StoredRows:
    """A float32 array that is read a slice at a time, so that a resume never holds replay twice.

    safetensors' own slices bring the whole array into memory.
    """

    dtype = np.dtype(np.float32)

    def __init__(self, path: Path, key: str) -> None:
        self._file = path.open("rb")
        weakref.finalize(self, self._file.close)
        header_size = int.from_bytes(self._file.read(8), "little")
        entry = json.loads(self._file.read(header_size))[key]
        self.shape: tuple[int, ...] = tuple(entry["shape"])
        self._offset: int = 8 + header_size + entry["data_offsets"][0]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> np.ndarray[Any, Any]:
        start, stop, _ = rows.indices(len(self))
        width = math.prod(self.shape[1:])
        self._file.seek(self._offset + start * width * self.dtype.itemsize)
        values = np.fromfile(self._file, self.dtype, (stop - start) * width)
        return values.reshape(stop - start, *self.shape[1:])


def _checksum(array: np.ndarray[Any, Any] | StoredRows) -> int:
    crc = zlib.crc32(f"{array.dtype} {array.shape}".encode())
    rows = array if array.shape or isinstance(array, StoredRows) else array.reshape(1)
    stride = 1 + CHUNK_BYTES // (1 + array.dtype.itemsize * math.prod(array.shape[1:]))
    for start in range(0, len(rows), stride):
        crc = zlib.crc32(rows[start : start + stride].reshape(-1).view(np.uint8).data, crc)
    return crc
