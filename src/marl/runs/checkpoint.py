"""A checkpoint is one safetensors file: a tree of JSON values and arrays, with no code in it.

The tree is in the file's metadata. Each array in it is replaced by its key and its CRC-32.
safetensors itself writes and reads only whole arrays, so replay goes by this file's own code.
"""

import json
import math
import weakref
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from safetensors import SafetensorError, safe_open

from marl.core.errors import DamagedCheckpointError as DamagedCheckpointError
from marl.core.files import replacing
from marl.core.slices import DistantArray, bytes_of
from marl.core.spaces import Array

Tree: TypeAlias = dict[str, Any]
Place: TypeAlias = tuple[str, ...]  # a path through a tree
ARRAY = "$array"
DTYPES = {"BOOL": np.dtype(np.bool_), "C64": np.dtype(np.complex64)} | {
    f"{code[0].upper()}{8 * int(code[1])}": np.dtype(f"<{code}")
    for code in ("f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")
}


def write_checkpoint(path: Path, tree: Tree) -> None:
    arrays: dict[str, Array | DistantArray] = {}

    def set_aside(array: Any) -> Tree:
        key = str(len(arrays))
        arrays[key] = array if isinstance(array, DistantArray) else np.asarray(array)
        if arrays[key].dtype not in DTYPES.values():
            raise OSError(f"a checkpoint cannot hold values of type {arrays[key].dtype}")
        return {ARRAY: key, "crc": _checksum(arrays[key])}

    with replacing(path) as partial, partial.open("wb") as file:
        text = json.dumps(tree, default=set_aside)
        # With the widest types first, every array is aligned.
        ordered = dict(sorted(arrays.items(), key=lambda item: -item[1].dtype.itemsize))
        file.write(_header(ordered, {"tree": text, "crc": str(zlib.crc32(text.encode()))}))
        for array in ordered.values():
            file.writelines(bytes_of(array))


def _header(arrays: dict[str, Array | DistantArray], metadata: dict[str, str]) -> bytes:
    names = {dtype: name for name, dtype in DTYPES.items()}
    entries: Tree = {"__metadata__": metadata}
    end = 0
    for key, array in arrays.items():
        span = [end, end := end + array.dtype.itemsize * math.prod(array.shape)]
        entries[key] = {"dtype": names[array.dtype], "shape": array.shape, "data_offsets": span}
    text = json.dumps(entries, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text


def read_checkpoint(
    path: Path, parts: Collection[str] | None = None, on_disk: Collection[Place] = ()
) -> Tree:
    """The whole tree, or only some of its top-level entries.

    The arrays at or under the places `on_disk` are checked, but come as `DistantArray`s.
    """
    try:
        with safe_open(path, "numpy") as file:

            def fetch(node: Any, place: Place) -> Any:
                if not isinstance(node, dict):
                    return node
                if ARRAY not in node:
                    return {key: fetch(child, (*place, key)) for key, child in node.items()}
                key = node[ARRAY]
                stays = any(place[: len(start)] == start for start in on_disk)
                array = _on_disk(path, key) if stays else file.get_tensor(key)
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


def _on_disk(path: Path, key: str) -> DistantArray:
    """The file stays open, so a later save in its place changes nothing."""
    file = path.open("rb")
    header_size = int.from_bytes(file.read(8), "little")
    entry = json.loads(file.read(header_size))[key]
    shape, dtype = tuple(entry["shape"]), DTYPES[entry["dtype"]]
    first, width = 8 + header_size + entry["data_offsets"][0], math.prod(shape[1:])

    def fetch(start: int, stop: int) -> Array:
        file.seek(first + start * width * dtype.itemsize)
        return np.fromfile(file, dtype, (stop - start) * width).reshape(stop - start, *shape[1:])

    weakref.finalize(fetch, file.close)
    return DistantArray(shape, dtype, fetch)


def _checksum(array: Array | DistantArray) -> int:
    crc = zlib.crc32(f"{array.dtype} {array.shape}".encode())
    for piece in bytes_of(array):
        crc = zlib.crc32(piece, crc)
    return crc
