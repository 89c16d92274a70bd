"""TensorBoard's files of scalars.

tensorboardX's `SummaryWriter` has a thread that dies on a full disk, and then blocks training for
ever. So only its record writer is used. It is slow to import, and only training needs it.
"""

import struct
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from marl.core.files import writing

Row: TypeAlias = dict[str, float]
PREFIX = "events.out.tfevents."


class EventFile:
    """A new file, which tells TensorBoard to forget what older ones hold from a step on."""

    def __init__(self, folder: Path, first_step: int) -> None:
        from tensorboardX.record_writer import RecordWriter

        self.path = folder / f"{PREFIX}{time.time_ns()}"
        with writing(self.path):
            folder.mkdir(exist_ok=True)
            self.records = RecordWriter(str(self.path.absolute()))
        start = {"step": first_step, "session_log": {"status": "START"}}
        # Twice, as TensorBoard passes over the first start that it sees in a folder.
        self._write([{"file_version": "brain.Event:2"}, start, start])

    def extend(self, rows: Iterable[Row]) -> None:
        events = []
        for row in rows:
            values = [{"tag": name, "simple_value": row[name]} for name in row if name != "step"]
            events.append({"step": int(row["step"]), "summary": {"value": values}})
        self._write(events)

    def close(self) -> None:
        with suppress(OSError):  # a write that failed has said so already
            self.records.close()

    def _write(self, events: Iterable[dict[str, Any]]) -> None:
        from tensorboardX.proto.event_pb2 import Event

        with writing(self.path):
            for fields in events:
                self.records.write(Event(wall_time=time.time(), **fields).SerializeToString())
            self.records.flush()


def read_events(folder: Path) -> list[Row]:
    """The rows that TensorBoard shows. Their figures have float32's precision."""
    from tensorboardX.proto.event_pb2 import Event

    rows: list[Row] = []
    for path in sorted(folder.glob(f"{PREFIX}*")):
        for event in map(Event.FromString, _sound_records(path.read_bytes())):
            if event.HasField("session_log"):
                rows = [row for row in rows if row["step"] < event.step]
            elif event.HasField("summary"):
                figures = {value.tag: value.simple_value for value in event.summary.value}
                rows.append({"step": event.step, **figures})
    return rows


def _sound_records(content: bytes) -> Iterator[bytes]:
    """Each is a length of 8 bytes, a checksum of 4, the record, and the record's checksum."""
    from tensorboardX.record_writer import masked_crc32c

    start = 0
    while len(content) >= start + 16:
        end = start + 12 + struct.unpack_from("<Q", content, start)[0]
        record = content[start + 12 : end]
        if content[end : end + 4] != struct.pack("<I", masked_crc32c(record)):
            return
        yield record
        start = end + 4
