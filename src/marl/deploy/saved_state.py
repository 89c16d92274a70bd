"""A Pilot's state on disk: NumPy's .npz, with its many small arrays as the fields of one record."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from marl.core.errors import UserError
from marl.core.files import replacing
from marl.core.spaces import Array

MOST_HEADER_BYTES = 100_000  # the record's names and shapes


def write_state(path: Path, owner: str, arrays: Mapping[str, Array], fence: Array) -> None:
    record = np.zeros((), [(name, array.dtype, array.shape) for name, array in arrays.items()])
    for name, array in arrays.items():
        record[name] = array
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, owner=owner, state=record, fence=fence)


def read_state(
    path: Path, owner: str, arrays: Mapping[str, Array]
) -> tuple[Array, dict[str, Array]]:
    """Fill the arrays that the file holds. It gives its fence's edges, and all that it holds."""
    if not path.is_file():
        raise UserError(f"There is no saved state at {path}.")
    try:
        with np.load(path, max_header_size=MOST_HEADER_BYTES) as file:
            saved_by, record, fence = str(file["owner"]), file["state"], file["fence"]
    except Exception as error:  # damaged bytes can raise anything
        raise UserError(
            f"{path} is damaged, or is not a Pilot's state. Delete it to start afresh."
        ) from error
    if saved_by != owner:
        raise UserError(
            f"{path} was saved with another policy file or vehicle. Delete it to start afresh."
        )
    for name in arrays.keys() & record.dtype.names:
        arrays[name][...] = record[name]
    return np.array(fence), {name: record[name] for name in record.dtype.names}
