"""A checkpoint is one safetensors file: a tree of JSON values and arrays, with no code in it.

The tree is in the file's metadata. Each array in it is replaced by its key and its CRC-32.
"""

import json
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from marl.core.errors import RunError
from marl.core.files import replacing

Tree: TypeAlias = dict[str, Any]
ARRAY = "$array"


class DamagedCheckpointError(RunError):
    pass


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
        partial.chmod(mode)


def read_checkpoint(path: Path, parts: Collection[str] | None = None) -> Tree:
    """The whole tree, or only some of its top-level entries."""
    try:
        with safe_open(path, "numpy") as file:

            def fetch(node: Any) -> Any:
                if not isinstance(node, dict):
                    return node
                if ARRAY not in node:
                    return {key: fetch(child) for key, child in node.items()}
                array = file.get_tensor(node[ARRAY])
                if _checksum(array) != node["crc"]:
                    raise ValueError("an array fails its checksum")
                return array

            metadata = file.metadata() or {}
            if str(zlib.crc32(metadata["tree"].encode())) != metadata["crc"]:
                raise ValueError("its index fails its checksum")
            tree = json.loads(metadata["tree"])
            return {key: fetch(tree[key]) for key in tree if parts is None or key in parts}
    except (SafetensorError, KeyError, ValueError) as error:
        raise DamagedCheckpointError(f"{path} is damaged: {error}.") from error


def _checksum(array: np.ndarray[Any, Any]) -> int:
    layout = f"{array.dtype} {array.shape}".encode()
    return zlib.crc32(array.reshape(-1).view(np.uint8).data, zlib.crc32(layout))
