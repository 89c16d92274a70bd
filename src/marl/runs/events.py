"""A TensorBoard file of scalars.

tensorboardX's own writer has a thread that dies on a full disk, and then blocks training for ever.
So only its formats are used here.
"""

import struct
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from marl.core.files import append_bytes, writing


class EventFile:
    def __init__(self, folder: Path) -> None:
        self.path = folder / f"events.out.tfevents.{time.time_ns()}"
        with writing(folder):
            folder.mkdir(exist_ok=True)
        append_bytes(self.path, _record(file_version="brain.Event:2"))

    def extend(self, rows: Iterable[Mapping[str, float]]) -> None:
        records = []
        for row in rows:
            values = [{"tag": name, "simple_value": row[name]} for name in row if name != "step"]
            records.append(_record(step=int(row["step"]), summary={"value": values}))
        append_bytes(self.path, b"".join(records))


def _record(**fields: Any) -> bytes:
    """An event's length and then its bytes, each followed by a checksum."""
    from tensorboardX.proto.event_pb2 import Event  # slow to import, and only training needs it
    from tensorboardX.record_writer import masked_crc32c

    event = Event(wall_time=time.time(), **fields).SerializeToString()
    parts = struct.pack("<Q", len(event)), event
    return b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in parts)
