"""The message that a vehicle broadcasts: who and where it is, and its latest ranges.

A message is a few words of 48 bits. On the wire a CRC-32 follows them, for 64 bytes at most.

    word 0   sender (6 bits), its target (6), the heading it will steer (8), ranges (4), time (24)
    word 1   x (24), y (24)
    a range  target (6), age (8), where it was taken, from (x, y) (10 each), slant range (14)

Time and position wrap round, and a receiver takes the value that is nearest to its own.
"""

import math
import zlib

import numpy as np

from marl.core.kernel import kernel
from marl.core.records import Record
from marl.core.spaces import Array
from marl.onboard.mission import Mission

HEADER, MOST_RANGES = 2, 8
WORDS, WORD_BYTES, CHECKSUM_BYTES = HEADER + MOST_RANGES, 6, 4
TICK, GRID = 0.1, 0.1  # the units of time and position, which wrap at 19 days and 1,678 km


def range_units(mission: Mission) -> dict[str, float]:
    """The finest units in which the ranges of one message still fit their bits."""
    oldest = (mission.message_every + 3) * mission.step_seconds
    return {
        "age_unit": oldest / 2**8,
        "offset_unit": 1.5 * mission.vehicle_speed * oldest / 2**9,
        "slant_unit": 3 * mission.range_limit / 2**14,
    }


def to_bytes(words: Array, mission: Mission) -> bytes:
    used = words[: HEADER + range_count(words)]
    body = b"".join(int(word).to_bytes(WORD_BYTES) for word in used)
    return body + _checksum(body, mission)


def from_bytes(message: bytes, mission: Mission) -> Array | None:
    """A message's words, or None if it is damaged or was written for another mission."""
    body, checksum = message[:-CHECKSUM_BYTES], message[-CHECKSUM_BYTES:]
    fits = HEADER * WORD_BYTES <= len(body) <= WORDS * WORD_BYTES
    if not fits or checksum != _checksum(body, mission):
        return None
    starts = range(0, WORDS * WORD_BYTES, WORD_BYTES)
    return np.array([int.from_bytes(body[at : at + WORD_BYTES]) for at in starts])


def _checksum(body: bytes, mission: Mission) -> bytes:
    units = np.array(list(range_units(mission).values()), ">f4").tobytes()
    return zlib.crc32(body + units).to_bytes(CHECKSUM_BYTES)


@kernel
def bits(word: int, lowest: int, count: int) -> int:
    return (word >> lowest) & ((1 << count) - 1)


@kernel
def unwrap(value: int, near: int) -> int:
    """The number nearest to `near` that has these 24 lowest bits."""
    return near + bits(value - near + 2**23, 0, 24) - 2**23


@kernel
def write_header(words: Array, sender: int, report: Record) -> None:
    heading = bits(round(report.heading / math.tau * 2**8), 0, 8)
    words[0] = sender << 42 | report.target << 36 | heading << 28 | bits(report.tick, 0, 24)
    words[1] = bits(round(report.x / GRID), 0, 24) << 24 | bits(round(report.y / GRID), 0, 24)


@kernel
def sender_of(words: Array) -> int:
    return bits(words[0], 42, 6)


@kernel
def tick_of(words: Array, now: int) -> int:
    return unwrap(bits(words[0], 0, 24), now)


@kernel
def range_count(words: Array) -> int:
    return min(bits(words[0], 24, 4), MOST_RANGES)


@kernel
def read_header(words: Array, now: int, receiver: Record, report: Record) -> None:
    report.tick, report.target = tick_of(words, now), bits(words[0], 36, 6)
    report.heading = bits(words[0], 28, 8) * math.tau / 2**8
    report.x = GRID * unwrap(bits(words[1], 24, 24), round(receiver.x / GRID))
    report.y = GRID * unwrap(bits(words[1], 0, 24), round(receiver.y / GRID))


@kernel
def append_range(words: Array, units: Record, report: Record, taken: Record) -> None:
    """Add a range, unless it is too old, too far off or too long for its bits."""
    age = round((report.tick - taken.tick) * TICK / units.age_unit)
    x = round((taken.x - report.x) / units.offset_unit) + 2**9
    y = round((taken.y - report.y) / units.offset_unit) + 2**9
    slant = round(taken.slant / units.slant_unit)
    if 0 <= age < 2**8 and 0 <= x < 2**10 and 0 <= y < 2**10 and 0 <= slant < 2**14:
        word = taken.target << 42 | age << 34 | x << 24 | y << 14 | slant
        words[HEADER + range_count(words)] = word
        words[0] += 1 << 24


@kernel
def target_of(words: Array, index: int) -> int:
    return bits(words[HEADER + index], 42, 6)


@kernel
def read_range(
    words: Array, index: int, units: Record, report: Record, now: int, ping: Record
) -> None:
    word = words[HEADER + index]
    ping.source = sender_of(words)
    ping.age = max((now - report.tick) * TICK + bits(word, 34, 8) * units.age_unit, 0.0)
    ping.x = report.x + (bits(word, 24, 10) - 2**9) * units.offset_unit
    ping.y = report.y + (bits(word, 14, 10) - 2**9) * units.offset_unit
    ping.slant = bits(word, 0, 14) * units.slant_unit
