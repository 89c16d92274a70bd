"""A trained policy that takes and gives NumPy arrays, and keeps its own memory."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from marl.compiler.tape import Tape, Work, can_record
from marl.core.action_form import ActionForm
from marl.core.device import torch_threads
from marl.core.errors import UserError, suggest
from marl.core.spaces import Array
from marl.networks.policy import Policy
from marl.networks.saving import restore_policy
from marl.networks.stored import load_arrays
from marl.runs.folder import Run


class Actor:
    """Acts on the CPU, for one group's agents in a fixed number of worlds.

    With a `form`, masks and actions are those of the outside environment itself. If `taped`, it
    runs on the compiled kernels, whose actions differ from torch's by rounding.
    """

    def __init__(
        self,
        policy: Policy,
        worlds: int,
        form: ActionForm | None = None,
        seed: int | np.random.Generator | None = None,  # for a policy that draws its actions
        taped: bool = False,
    ) -> None:
        self.policy = policy
        self.form = form
        self.generator = np.random.default_rng(seed)
        self.memory: Array = policy.blank_memory(worlds).numpy()  # [agent, world, size]
        self._act: Work = partial(_act, policy, form)
        if taped and not policy.architecture.network and can_record():
            self._act = Tape(self._act, built_in=True)

    def act(self, observation: ArrayLike, valid_actions: ArrayLike | None = None) -> Array:
        """From observations [world, agent, size] to actions [world, agent, ...]."""
        agents, worlds, _ = self.memory.shape
        expected = (worlds, agents, self.policy.group.observation_size)
        if np.shape(observation) != expected:
            raise UserError(f"Observations should be {expected}, not {np.shape(observation)}.")
        valid = self._masks(valid_actions, (worlds, agents))
        inputs = np.array(observation, np.float32), self.memory, np.array(valid)
        with torch_threads(1), self._own_draws() if self.policy.samples else nullcontext():
            action, memory = self._act(*map(torch.from_numpy, inputs))
        self.memory[:] = memory.numpy()
        return np.array(action.numpy(), order="C")

    def reset(self, which: Array | None = None) -> None:
        """Forget the past when an episode begins: in every world, or in a boolean mask of them."""
        self.memory[:, slice(None) if which is None else which] = 0

    def load(self, weights: Mapping[str, Array]) -> None:
        """Become another saved policy of the same architecture."""
        load_arrays(self.policy, weights)

    @contextmanager
    def _own_draws(self) -> Iterator[None]:
        """So that the program round it, which may be training, keeps its random numbers."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(self.generator.integers(2**63)))
            yield

    def _masks(self, valid_actions: ArrayLike | None, rows: tuple[int, int]) -> Array:
        if valid_actions is None or not np.size(valid_actions):
            return np.ones((*rows, 0), np.bool_)
        expected = (*rows, self.form.mask_size if self.form else self.policy.group.action_size)
        try:
            return np.broadcast_to(np.asarray(valid_actions, np.bool_), expected)
        except ValueError:
            raise UserError(f"Masks should be {expected}, not {np.shape(valid_actions)}.") from None


@torch.no_grad()
def _act(
    policy: Policy, form: ActionForm | None, observation: Tensor, memory: Tensor, valid: Tensor
) -> tuple[Tensor, Tensor]:
    """`act_in_form`, with worlds first in all but the memory."""
    observation, valid = observation.transpose(0, 1), valid.transpose(0, 1)
    action, memory = act_in_form(policy, form, observation, memory, valid)
    return action.transpose(0, 1), memory


def act_in_form(
    policy: Policy, form: ActionForm | None, observation: Tensor, memory: Tensor, valid: Tensor
) -> tuple[Tensor, Tensor]:
    """`Policy.forward`, with the mask and the action as the environment itself has them."""
    if form and valid.shape[-1]:
        valid = form.policy_mask(valid, torch.tensor)
    action, memory = policy(observation, memory, valid)
    return form.decode(action, constant=torch.tensor) if form else action, memory


def load_policy(
    run: str | Path,
    group: str | None = None,
    *,
    checkpoint: str | int | None = None,
    worlds: int = 1,
    sample: bool | None = None,
    seed: int | None = None,
) -> Actor:
    """The policy of one of a run's groups. No code that the run names is imported.

    It draws its actions if `sample` or else its checkpoint says so, and `seed` repeats the draws.
    """
    opened = Run.open(run)
    policies = opened.read(opened.find(checkpoint), ["policies"])["policies"]
    policy = restore_policy(policies[choose_group("group", group, policies)], sample=sample)
    return Actor(policy, worlds, policy.group.action_form, seed)


def choose_group(key: str, group: str | None, learned: Collection[str]) -> str:
    """The group that was named, or else the only one."""
    if group is None and len(learned) == 1:
        (group,) = learned
    if group is None or group not in learned:
        raise UserError(f"{key}: name a group that learned. {suggest(group or '', learned)}")
    return group
