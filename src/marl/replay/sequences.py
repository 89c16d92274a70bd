"""Where recurrent sequences start, and the actors' memory there: stored once for each sequence."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from marl.core.spaces import Array, any_of
from marl.replay.ring import require_room
from marl.replay.storage import as_array, for_saving, load, writable


class SequenceShape(NamedTuple):
    """`length` steps are trained on, after `burn_in` steps that only refresh the stored state.

    Sequences tile an episode so that each step is trained on in exactly one. The first has no
    burn-in, as its state is exact.
    """

    length: int
    burn_in: int


class SequenceTable:
    """A queue of sequences, numbered in the order in which they begin."""

    def __init__(
        self,
        shape: SequenceShape,
        memories: Mapping[str, tuple[int, int]],  # group -> agents, memory size
        size: int,
        device: torch.device,
        key: str,  # the setting to name if it does not fit
    ) -> None:
        self.shape = shape
        self.size = size
        self.begun = 0
        width = sum(agents * memory for agents, memory in memories.values())
        require_room(size * width, f"{key}: {size:,} recurrent states", device)
        self._first_rows = np.zeros(size, np.int64)  # with a GPU, a copy to search with no wait
        on_host = torch.from_numpy(self._first_rows)
        self.first_rows = (
            on_host if device.type == "cpu" else on_host.new_zeros(size, device=device)
        )
        self.memories = {
            name: torch.empty(size, *memory, device=device) for name, memory in memories.items()
        }
        self._memories = {name: writable(x) for name, x in self.memories.items()}

    def begin(self, row: int, ages: Array, memories: Mapping[str, Tensor]) -> None:
        """Note the sequences that begin with this step, whose first world has the number `row`."""
        length, burn_in = self.shape
        starts = (ages == 0) | (ages % length == -burn_in % length)
        if not any_of(starts):
            return
        (worlds,) = starts.nonzero()
        first = self.begun % self.size
        slots: slice | Array = slice(first, last := first + len(worlds))
        if last > self.size:
            slots = np.arange(first, last) % self.size
        self._first_rows[slots] = row + worlds
        if not self.first_rows.is_cpu:
            writable(self.first_rows)[slots] = row + worlds
        for name, stored in self._memories.items():
            stored[slots] = as_array(memories[name]).swapaxes(0, 1)[worlds]
        self.begun += len(worlds)

    def starting_before(self, row: int) -> int:
        """How many sequences began before a row, counting all that have left the table."""
        oldest = max(0, self.begun - self.size)
        if not row:
            return oldest
        split = oldest % self.size  # the table is sorted on either side of its oldest entry
        older, newer = self._first_rows[split : self.begun], self._first_rows[:split]
        return oldest + int(older.searchsorted(row)) + (split and int(newer.searchsorted(row)))

    def state(self) -> dict[str, Any]:
        memories = {name: for_saving(x[: self.begun]) for name, x in self.memories.items()}
        first_rows = self._first_rows[: self.begun]
        return {"begun": self.begun, "first_rows": first_rows, "memories": memories}

    def load_state(self, state: dict[str, Any]) -> None:
        self.begun = state["begun"]
        self._first_rows[: self.begun] = state["first_rows"]
        self.first_rows[: self.begun] = torch.from_numpy(state["first_rows"])
        for name, stored in self.memories.items():
            load(stored, state["memories"][name])
