"""The preallocated ring that holds transitions."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from marl.core.device import require_gpu_memory
from marl.core.memory import require_memory
from marl.core.spaces import Array
from marl.replay.storage import for_saving, load, writable


def require_room(floats: int, what: str, device: torch.device) -> None:
    (require_gpu_memory if device.type == "cuda" else require_memory)(4 * floats, what)


class Ring:
    """Rows of named float32 fields, packed side by side so that a batch is one gather.

    Row number `time * worlds + world` is that world's step at that time, so the same world's
    next step is always `worlds` rows on. Numbers only grow; storage wraps round.
    """

    def __init__(
        self,
        fields: Mapping[str, tuple[int, ...]],
        capacity: int,
        worlds: int,
        device: torch.device,
        key: str,  # the setting to name if it does not fit
    ) -> None:
        self.worlds = worlds
        self.size = capacity // worlds * worlds
        self.written = 0
        # The first and last row numbers again, as a tensor, so that a taped read follows them.
        self.held = torch.zeros(2, dtype=torch.long, device=device)
        self.fields: dict[str, tuple[slice, tuple[int, ...]]] = {}
        width = 0
        for name, shape in fields.items():
            self.fields[name] = slice(width, width + math.prod(shape)), shape
            width += math.prod(shape)
        require_room(self.size * width, f"{key}: {capacity:,} transitions", device)
        if device.type == "cpu":  # NumPy asks for huge pages, which make scattered reads cheaper
            self.table = torch.from_numpy(np.empty((self.size, width), np.float32))
        else:
            self.table = torch.empty(self.size, width, device=device)
        self._table, self._held = writable(self.table), writable(self.held)
        self._staged = np.zeros((worlds, width), np.float32)
        # Fill these, each [world, ...], then call `append`.
        self.staged: dict[str, Array] = {
            name: self._staged[:, columns].reshape(worlds, *shape)
            for name, (columns, shape) in self.fields.items()
        }

    @property
    def oldest(self) -> int:
        return max(0, self.written - self.size)

    def append(self) -> None:
        start = self.written % self.size
        self._table[start : start + self.worlds] = self._staged
        self._move_to(self.written + self.worlds)

    def _move_to(self, written: int) -> None:
        self.written = written
        self._held[:] = self.oldest, written - 1

    def read(self, rows: Tensor) -> "Rows":
        """Copies of rows. A number that is not held gives the nearest that is: mask it."""
        slots = rows.clamp(*self.held).flatten() % self.size
        values = self.table.index_select(0, slots)
        if rows.dim() > 1:
            return Rows(self, values.view(*rows.shape, -1))
        # With a batch's rows last in memory, arithmetic on a narrow field is vectorised.
        strides = 1, len(rows) + 16 * (len(rows) % 256 == 0)  # or columns would share cache sets
        return Rows(self, values.new_empty_strided(values.shape, strides).copy_(values))

    def column(self, name: str, rows: Tensor) -> Tensor:
        """One field of single numbers, as `read(rows)[name]`, without copying the others."""
        return self.columns(rows, name)[0]

    def columns(self, rows: Tensor, *names: str) -> list[Tensor]:
        slots, places = rows.clamp(*self.held) % self.size, [self.fields[x] for x in names]
        return [self.table.T[at, slots].view(*shape, *rows.shape) for at, shape in places]

    def state(self) -> dict[str, Any]:
        return {"written": self.written, "table": for_saving(self.table[: self.written])}

    def load_state(self, state: dict[str, Any]) -> None:
        self._move_to(state["written"])
        load(self.table, state["table"])


class Rows:
    """Rows that were read, from which fields are taken by name."""

    def __init__(self, ring: Ring, values: Tensor) -> None:
        self.ring = ring
        self.values = values  # [*the shape of the row numbers, column]

    def __getitem__(self, name: str) -> Tensor:
        """A field of shape (agents, ...) comes as [agent, *the shape of the row numbers, ...]."""
        columns, shape = self.ring.fields[name]
        *leading, _ = self.values.shape
        *strides, step = self.values.stride()
        # One operation in place of slicing, splitting and moving a dimension.
        sizes = (*shape[:1], *leading, *shape[1:])
        own = [step * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        return self.values.as_strided(sizes, (*own[:1], *strides, *own[1:]), columns.start * step)
