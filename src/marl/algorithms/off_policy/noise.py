"""Exploration noise for deterministic actors."""

import torch
from torch import Tensor, nn

from marl.algorithms.off_policy.settings import NoiseSettings
from marl.core.errors import UserError


class Noise(nn.Module):
    """Gaussian or Ornstein–Uhlenbeck noise, independent for each [agent, world, action]."""

    sigma: Tensor
    mu: Tensor
    theta: Tensor
    dt: Tensor
    x0: Tensor

    def __init__(self, settings: NoiseSettings, agents: int, worlds: int, size: int) -> None:
        super().__init__()
        self.settings = settings
        for name in ("sigma", "mu", "theta", "dt", "x0"):
            values = torch.tensor(getattr(settings, name)).view(-1, 1, 1)
            if len(values) not in (1, agents):
                raise UserError(f"algorithm.noise.{name}: {len(values)} values, {agents} agents.")
            self.register_buffer(name, values, persistent=False)
        self.value = nn.Buffer(self.x0.expand(agents, worlds, size).clone())
        self.level = nn.Buffer(torch.tensor(self.scale(0)), persistent=False)

    def check_settles(self) -> None:
        """Each step multiplies the distance from the mean by 1 − theta × dt."""
        if self.settings.kind == "ou" and (pull := float((self.theta * self.dt).max())) > 2:
            raise UserError(
                f"algorithm.noise.dt: theta × dt is {pull:g}, and above 2 the noise grows without"
                " bound. dt is the noise's own time step, not the world's: 1 is usual."
            )

    def scale(self, step: int) -> float:
        settings = self.settings
        progress = step / settings.decay_steps
        left: dict[str, float] = {
            "constant": 1.0,
            "linear": max(0.0, 1 - progress),
            "geometric": 0.5**progress,
        }
        return settings.final_scale + left[settings.decay] * (settings.scale - settings.final_scale)

    def move_to(self, step: int) -> None:
        self.level.fill_(self.scale(step))

    def draw(self) -> Tensor:
        shock = self.sigma * torch.randn_like(self.value)
        if self.settings.kind == "gaussian":
            return self.level * (self.mu + shock)
        self.value.add_(self.theta * (self.mu - self.value) * self.dt + self.dt.sqrt() * shock)
        return self.level * self.value

    def restart(self, done: Tensor) -> None:
        self.value.copy_(torch.where(done[:, None], self.x0, self.value))
